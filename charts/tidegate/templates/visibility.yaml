{{- if and (include "tidegate.visibilityPort" .) .Values.replicas }}
# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels: {{ include "tidegate.labels" . | fromYaml | toJson }}
  annotations: {{ include "tidegate.trustAnnotations" . | fromYaml | toJson }}
  name: v1beta1.visibility.tidegate.dev
spec:
  group: visibility.tidegate.dev
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: {{ include "tidegate.webhookName" . | toJson }}
    namespace: {{ .Release.Namespace | toJson }}
    port: {{ include "tidegate.visibilityPort" . }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels: {{ include "tidegate.labels" . | fromYaml | toJson }}
  annotations: {{ include "tidegate.trustAnnotations" . | fromYaml | toJson }}
  name: v1beta2.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: {{ include "tidegate.webhookName" . | toJson }}
    namespace: {{ .Release.Namespace | toJson }}
    port: {{ include "tidegate.visibilityPort" . }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  labels: {{ include "tidegate.labels" . | fromYaml | toJson }}
  annotations: {{ include "tidegate.trustAnnotations" . | fromYaml | toJson }}
  name: v1beta1.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 99
  service:
    name: {{ include "tidegate.webhookName" . | toJson }}
    namespace: {{ .Release.Namespace | toJson }}
    port: {{ include "tidegate.visibilityPort" . }}
{{- end }}
