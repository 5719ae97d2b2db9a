{{- if include "tidegate.secureMetrics" . }}
{{- $metadata := omit (include "tidegate.metadata" (list . "-metrics-reader") | fromYaml) "namespace" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- (include "tidegate.rules" . | fromYaml).metricsReader | toYaml | nindent 2 }}
{{- with .Values.metricsReaders }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $metadata.name }}}
subjects:
  {{- range . }}
  - {kind: ServiceAccount, name: {{ .name | quote }}, namespace: {{ .namespace | quote }}}
  {{- end }}
{{- end }}
{{- end }}
