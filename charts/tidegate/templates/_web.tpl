{{/* The values of the shared page. Their defaults are here too, as `--reuse-values` takes none from values.yaml. */}}
{{- define "tidegate.web" -}}
{{- $given := .Values.web | default dict -}}
{{- $defaults := dict
  "replicas" 1
  "tlsSecret" ""
  "plainHttp" false
  "service" (dict "type" "ClusterIP")
  "resources" (dict "requests" (dict "cpu" "50m" "memory" "128Mi")) -}}
{{- mergeOverwrite $defaults (deepCopy $given) | toYaml -}}
{{- end }}

{{- define "tidegate.webScheme" }}{{ (include "tidegate.web" . | fromYaml).plainHttp | ternary "http" "https" }}{{ end }}

{{- define "tidegate.webPort" }}{{ (include "tidegate.web" . | fromYaml).plainHttp | ternary 80 443 }}{{ end }}

{{/* The name differs from the controller's, so that neither's selectors match the other's pods. */}}
{{- define "tidegate.webSelector" -}}
app.kubernetes.io/name: tidegate-web
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tidegate.webLabels" -}}
{{ merge (include "tidegate.webSelector" . | fromYaml) (include "tidegate.labels" . | fromYaml) | toYaml }}
{{- end }}

{{- define "tidegate.webMetadata" -}}
name: {{ include "tidegate.name" . }}-web
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "tidegate.webLabels" . | nindent 2 }}
{{- end }}
