apiVersion: v1
kind: Service
metadata:
  {{- include "tidegate.metadata" (list . "-webhook") | nindent 2 }}
spec:
  selector:
    {{- include "tidegate.selector" . | nindent 4 }}
  ports:
    - {name: webhooks, port: {{ .Values.webhookService.port }}, targetPort: webhooks}
    {{- with include "tidegate.visibilityPort" . }}
    - {name: visibility, port: {{ . }}, targetPort: visibility}
    {{- end }}
{{- with include "tidegate.port" (include "tidegate.settings" . | fromYaml).metrics.bindAddress | int }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidegate.metadata" (list $ "-metrics" (dict "app.kubernetes.io/component" "metrics")) | nindent 2 }}
spec:
  selector:
    {{- include "tidegate.selector" $ | nindent 4 }}
  ports:
    - {name: metrics, port: {{ . }}, targetPort: metrics}
{{- end }}
