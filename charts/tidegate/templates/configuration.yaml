apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tidegate.metadata" (list . "") | nindent 2 }}
data:
  configuration.yaml: |
    {{- include "tidegate.configuration" . | nindent 4 }}
