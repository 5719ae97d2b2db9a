{{- /* Hooks, because their kinds do not exist until the CRDs of this same release do. */}}
{{- if .Values.starterQueue.enabled }}
{{- $api := "kueue.x-k8s.io/v1beta2" }}
{{- $name := .Values.starterQueue.name }}
{{- $quotas := list }}
{{- range $resource, $amount := .Values.starterQueue.quota }}
{{- $quotas = append $quotas (dict "name" $resource "nominalQuota" (toJson $amount | trimAll "\"")) }}
{{- end }}
{{- $group := dict
  "coveredResources" (keys .Values.starterQueue.quota | sortAlpha)
  "flavors" (list (dict "name" $name "resources" $quotas)) }}
{{- $objects := list
  (dict "kind" "ResourceFlavor" "namespace" "" "spec" dict)
  (dict "kind" "ClusterQueue" "namespace" "" "spec" (dict "namespaceSelector" dict "resourceGroups" (list $group))) }}
{{- range .Values.starterQueue.namespaces }}
{{- $objects = append $objects (dict "kind" "LocalQueue" "namespace" . "spec" (dict "clusterQueue" $name)) }}
{{- end }}
{{- range $objects }}
{{- /* Helm would delete one that exists, to create it again. */}}
{{- if not (and ($.Capabilities.APIVersions.Has $api) (lookup $api .kind .namespace $name)) }}
---
apiVersion: {{ $api }}
kind: {{ .kind }}
metadata:
  name: {{ $name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  {{- toYaml .spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
