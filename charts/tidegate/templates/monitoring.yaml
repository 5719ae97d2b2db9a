{{- $metricsPort := include "tidegate.port" (include "tidegate.settings" . | fromYaml).metrics.bindAddress | int }}
{{- range $needsMetrics := list "serviceMonitor" "alerts" }}
{{- if and (get $.Values $needsMetrics).enabled (not $metricsPort) }}
{{- fail (print $needsMetrics ".enabled: it needs the metrics, which configuration.metrics.bindAddress turns off") }}
{{- end }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "tidegate.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  # The alerts and the dashboard look for job="tidegate".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "tidegate.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      honorLabels: true # or the namespace that used a resource would be replaced by Tidegate's own
      {{- if include "tidegate.secureMetrics" . }}
      scheme: https
      tlsConfig:
        serverName: {{ include "tidegate.serverName" . }}
        ca:
          secret: {name: {{ include "tidegate.secretName" . }}, key: ca.crt}
      {{- with .Values.serviceMonitor.tokenSecret }}
      authorization:
        credentials: {name: {{ . | quote }}, key: token}
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tidegate.metadata" (list . "" .Values.alerts.labels) | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidegate.metadata" (list . "-dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  tidegate.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
