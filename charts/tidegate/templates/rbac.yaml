{{- $name := include "tidegate.name" . }}
{{- $rules := include "tidegate.rules" . | fromYaml }}
{{- $ownCertificate := not .Values.certManager.enabled }}
{{- $secureMetrics := eq (include "tidegate.secureMetrics" .) "true" }}
{{- $visibility := ne (include "tidegate.visibilityPort" .) "" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "tidegate.metadata" (list . "") | nindent 2 }}
{{- $granted := dict
  "ClusterRole" (concat $rules.controller ($ownCertificate | ternary $rules.trust list) ($secureMetrics | ternary $rules.metricsGuard list) ($visibility | ternary $rules.visibilityServer list))
  "Role" (concat $rules.lease ($ownCertificate | ternary $rules.secret list)) }}
{{- range $kind, $rights := $granted }}
{{- $metadata := include "tidegate.metadata" (list $ "-controller") | fromYaml }}
{{- if eq $kind "ClusterRole" }}{{ $metadata = omit $metadata "namespace" }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rights | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
