{{/* Starts with a letter, has no dot, and leaves room for a suffix, whatever the release is called. */}}
{{- define "tidegate.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (hasPrefix "tidegate" $name) }}{{ $name = print "tidegate-" $name }}{{ end -}}
{{- $name | trunc 43 | trimAll "-" -}}
{{- end }}

{{/* The webhooks' Service and both of their configurations. */}}
{{- define "tidegate.webhookName" }}{{ include "tidegate.name" . }}-webhook{{ end }}

{{- define "tidegate.secretName" -}}
{{ include "tidegate.webhookName" . }}-{{ .Values.certManager.enabled | ternary "tls" "cert" }}
{{- end }}

{{- define "tidegate.leaseName" -}}
{{ dig "leaderElection" "resourceName" (include "tidegate.name" .) (include "tidegate.settings" . | fromYaml) }}
{{- end }}

{{- define "tidegate.selector" -}}
app.kubernetes.io/name: tidegate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tidegate.labels" -}}
{{ include "tidegate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of a namespaced object, from (list $ suffix) or (list $ suffix extra-labels). */}}
{{- define "tidegate.metadata" -}}
{{- $root := first . -}}
name: {{ include "tidegate.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "tidegate.labels" $root | nindent 2 }}
  {{- range slice . 2 }}{{ with . }}{{ toYaml . | nindent 2 }}{{ end }}{{ end }}
{{- end }}

{{- define "tidegate.image" -}}
{{- $tagged := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) -}}
{{ list $tagged .Values.image.digest | compact | join "@" }}
{{- end }}

{{- define "tidegate.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{/* What the user has set: `configuration`, and the file in Kueue's `managerConfig`. */}}
{{- define "tidegate.settings" -}}
{{- $file := (.Values.managerConfig).controllerManagerConfigYaml | default "" | fromYaml -}}
{{- with $file.Error }}{{ fail (print "managerConfig.controllerManagerConfigYaml: " .) }}{{ end -}}
{{- /* The chart has defaults for the three listeners, which the file overrides. */ -}}
{{- range $key, $_ := omit .Values.configuration "webhook" "health" "metrics" -}}
{{- if hasKey $file $key }}{{ fail (print $key " is set in both configuration and managerConfig; keep one") }}{{ end -}}
{{- end -}}
{{- mergeOverwrite (deepCopy .Values.configuration) $file | toYaml -}}
{{- end }}

{{/* "true" if the metrics are served, and only to readers. That is also so where `--reuse-values` lacks the setting. */}}
{{- define "tidegate.secureMetrics" -}}
{{- $metrics := (include "tidegate.settings" . | fromYaml).metrics -}}
{{- if and (include "tidegate.port" $metrics.bindAddress | int) (dig "secure" true $metrics) }}true{{ end -}}
{{- end }}

{{/* The port of the visibility API, or nothing if that is turned off. */}}
{{- define "tidegate.visibilityPort" -}}
{{- $settings := include "tidegate.settings" . | fromYaml -}}
{{- if dig "featureGates" "VisibilityOnDemand" true $settings }}{{ dig "visibilityServer" "bindPort" 8082 $settings }}{{ end -}}
{{- end }}

{{/* The name that the certificate is for. */}}
{{- define "tidegate.serverName" }}{{ include "tidegate.webhookName" . }}.{{ .Release.Namespace }}.svc{{ end }}

{{- define "tidegate.configuration" -}}
{{- $given := include "tidegate.settings" . | fromYaml -}}
{{- if or $given.namespace $given.internalCertManagement (dig "leaderElection" "resourceNamespace" "" $given) -}}
{{- fail "configuration: the chart sets namespace, internalCertManagement and leaderElection.resourceNamespace; use --namespace and certManager.enabled" -}}
{{- end -}}
{{- if not (dig "leaderElection" "leaderElect" true $given) -}}
{{- fail "configuration.leaderElection.leaderElect: even one replica needs it, since pods overlap in an upgrade" -}}
{{- end -}}
{{- $certificates := dict
  "enable" (not .Values.certManager.enabled)
  "webhookServiceName" (include "tidegate.webhookName" .)
  "webhookSecretName" (include "tidegate.secretName" .) -}}
{{- $_ := set $given "internalCertManagement" $certificates -}}
{{- $_ := set $given.metrics "secure" (eq (include "tidegate.secureMetrics" .) "true") -}}
{{- $rest := dict
  "apiVersion" "config.kueue.x-k8s.io/v1beta2"
  "kind" "Configuration"
  "namespace" .Release.Namespace
  "webhook" (dict "certDir" "/certificate")
  "leaderElection" (dict "resourceName" (include "tidegate.leaseName" .)) -}}
{{- merge $given $rest | toYaml -}}
{{- end }}

{{/* The port of an address such as ":8080"; 0 if the listener is off. */}}
{{- define "tidegate.port" }}{{ splitList ":" . | last }}{{ end }}

{{/* Whatever is selected, kube-system and our own namespace are left alone. */}}
{{- define "tidegate.namespaceSelector" -}}
{{- $given := (include "tidegate.settings" . | fromYaml).managedJobsNamespaceSelector | default dict -}}
{{- $others := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (list "kube-system" .Release.Namespace) -}}
{{- merge (dict "matchExpressions" (append ($given.matchExpressions | default list) $others)) $given | toYaml -}}
{{- end }}

{{/* Without the first, AKS rewrites each namespaceSelector, and the next server-side upgrade meets a conflict. */}}
{{- define "tidegate.webhookAnnotations" -}}
admissions.enforcer/disabled: "true"
{{ include "tidegate.trustAnnotations" . }}
{{- end }}

{{- define "tidegate.trustAnnotations" -}}
{{- if .Values.certManager.enabled -}}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "tidegate.name" . }}-ca
{{- end -}}
{{- end }}

{{/* Helm creates the starter queue before any replica is up, or with --wait, before kube-proxy may know of one. */}}
{{- define "tidegate.starterExemption" -}}
{{- if .Values.starterQueue.enabled -}}
!(request.operation == "CREATE" && request.name == {{ .Values.starterQueue.name | quote }} && request.kind.kind != "Workload" && has(object.metadata.annotations) && "helm.sh/resource-policy" in object.metadata.annotations)
{{- else -}}
true
{{- end -}}
{{- end }}
