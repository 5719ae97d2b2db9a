# Written by hack/generate_chart.py. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "tidegate.webhookName" . | toJson }}
  labels: {{ include "tidegate.labels" . | fromYaml | toJson }}
  annotations: {{ include "tidegate.webhookAnnotations" . | fromYaml | toJson }}
webhooks:
- name: jobs.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/jobs
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    - UPDATE
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  namespaceSelector: {{ include "tidegate.namespaceSelector" . | fromYaml | toJson }}
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
  reinvocationPolicy: IfNeeded
- name: jobs-without-queue.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/jobs-without-queue
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations: {{ .Values.configuration.manageJobsWithoutQueueName | default false | ternary `["CREATE", "UPDATE"]` `["CREATE"]` }}
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  namespaceSelector: {{ include "tidegate.namespaceSelector" . | fromYaml | toJson }}
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: DoesNotExist
  reinvocationPolicy: IfNeeded
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "tidegate.webhookName" . | toJson }}
  labels: {{ include "tidegate.labels" . | fromYaml | toJson }}
  annotations: {{ include "tidegate.webhookAnnotations" . | fromYaml | toJson }}
webhooks:
- name: queues.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/queues
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - admissionchecks
    - clusterqueues
    - cohorts
    - localqueues
    - resourceflavors
    - workloads
    operations:
    - CREATE
    - UPDATE
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: not-the-starter-queue
    expression: {{ include "tidegate.starterExemption" . | toJson }}
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
