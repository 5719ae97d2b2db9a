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

{{- /* Under `helm template`, as Argo CD runs it, `lookup` finds nothing. */}}
{{- $seesCluster := lookup "v1" "Namespace" "" "kube-system" }}
{{- $served := .Capabilities.APIVersions.Has $api }}

{{- /*
Without --wait, Helm runs hooks a moment before new CRDs are served, and it has no way to wait but a Job's pod.
These hooks fill that moment. Each takes a few requests, so they take longer where the API server is slow.
*/}}
{{- range until (and (not (empty $seesCluster)) (not $served) | ternary 12 0) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidegate.metadata" (list $ "-pause") | nindent 2 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}

{{- range $objects }}
{{- /* Helm would delete one that exists, to create it again. */}}
{{- if not (and $served (lookup $api .kind .namespace $name)) }}
---
apiVersion: {{ $api }}
kind: {{ .kind }}
metadata:
  name: {{ $name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  annotations:
    helm.sh/resource-policy: keep
    {{- if $seesCluster }}
    {{- /* A hook, because its kind does not exist until the CRDs of this same release do. */}}
    helm.sh/hook: post-install,post-upgrade
    {{- else }}
    {{- /* No hook, because Argo CD deletes those at every sync. */}}
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/sync-options: Prune=false,Delete=false,SkipDryRunOnMissingResource=true
    {{- end }}
spec:
  {{- toYaml .spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
