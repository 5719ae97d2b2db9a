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
  rules: {{ (include "tidegate.jobRules" . | fromYaml).labelled | toJson }}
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
    - key: kueue.x-k8s.io/queue-name
      operator: NotIn
      values:
      - ''
  reinvocationPolicy: IfNeeded
- name: jobs-without-queue.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/jobs-without-queue
  rules: {{ (include "tidegate.jobRules" . | fromYaml).unlabelled | toJson }}
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: unseen
    expression: object.metadata.?labels[?"kueue.x-k8s.io/queue-name"].orValue("") == "" || (oldObject == null && !object.metadata.?managedFields.orValue([]).exists(m, m.?fieldsV1[?"f:metadata"][?"f:labels"][?"f:kueue.x-k8s.io/queue-name"].hasValue()))
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  namespaceSelector: {{ include "tidegate.namespaceSelector" . | fromYaml | toJson }}
  reinvocationPolicy: IfNeeded
- name: cron-jobs.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/jobs
  rules: {{ (include "tidegate.jobRules" . | fromYaml).scheduled | toJson }}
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
    - key: kueue.x-k8s.io/queue-name
      operator: NotIn
      values:
      - ''
- name: stateful-set-pods.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/jobs-without-queue
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - CREATE
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: queued
    expression: object.metadata.?annotations[?"kueue.x-k8s.io/pod-suspending-parent"].orValue("") == "statefulset"
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  namespaceSelector: {{ include "tidegate.namespaceSelector" . | fromYaml | toJson }}
  objectSelector:
    matchExpressions:
    - key: statefulset.kubernetes.io/pod-name
      operator: Exists
    - key: kueue.x-k8s.io/queue-name
      operator: DoesNotExist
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
    - provisioningrequestconfigs
    - resourceflavors
    - topologies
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
- name: workload-status.tidegate.dev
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
    - workloads/status
    operations:
    - UPDATE
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: checked
    expression: object.?status.orValue({}).exists(k, k != "conditions" && oldObject.?status[?k] != object.?status[?k]) || oldObject.?status.?reclaimablePods.hasValue() || (object.?status.?conditions.orValue([]).exists(c, c.type == "QuotaReserved" && c.status == "True") && !oldObject.?status.?conditions.orValue([]).exists(c, c.type == "QuotaReserved" && c.status == "True"))
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
- name: starting-jobs.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/starting-jobs
  rules: {{ (include "tidegate.jobRules" . | fromYaml).starting | toJson }}
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: starting
    expression: '!object.spec.suspend && (oldObject == null || oldObject.spec.suspend || oldObject.metadata.?labels[?"kueue.x-k8s.io/queue-name"].orValue("") == "")'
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
    - key: kueue.x-k8s.io/queue-name
      operator: NotIn
      values:
      - ''
- name: starting-other-kinds.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/starting-jobs
  rules: {{ (include "tidegate.jobRules" . | fromYaml).created | toJson }}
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
    - key: kueue.x-k8s.io/queue-name
      operator: NotIn
      values:
      - ''
- name: resizing-pods.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/starting-jobs
  rules:
  - apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods/resize
    operations:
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
    - key: kueue.x-k8s.io/podset
      operator: Exists
- name: growing-children.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/starting-jobs
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - UPDATE
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: grows
    expression: has(object.metadata.ownerReferences) && object.spec.parallelism > oldObject.spec.parallelism
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  namespaceSelector: {{ include "tidegate.namespaceSelector" . | fromYaml | toJson }}
- name: scaling.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/jobs-without-queue
  rules: {{ (include "tidegate.jobRules" . | fromYaml).scaled | toJson }}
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
- name: unqueued.tidegate.dev
  clientConfig:
    service:
      name: {{ include "tidegate.webhookName" . | toJson }}
      namespace: {{ .Release.Namespace | toJson }}
      port: {{ .Values.webhookService.port | toJson }}
      path: /review/unqueued
  rules: {{ ternary "[{\"apiGroups\": [\"*\"], \"apiVersions\": [\"*\"], \"resources\": [\"*\"], \"operations\": [\"CREATE\", \"UPDATE\"], \"scope\": \"Namespaced\"}]" "[]" (dig "warnOfUnqueuedKinds" true (.Values.webhooks | default dict)) }}
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}"
  - name: not-being-deleted
    expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  - name: may-run-pods
    expression: '!(request.resource.group in ["", "kueue.x-k8s.io"]) || request.resource.resource in ["pods", "replicationcontrollers"]'
  - name: not-a-child
    expression: '!object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))'
  - name: not-a-queued-job
    expression: request.resource.group != "batch" || request.resource.resource != "jobs" || {{ include "tidegate.unmanagedNamespace" . }}
  admissionReviewVersions:
  - v1
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 2
  objectSelector:
    matchExpressions:
    - key: kueue.x-k8s.io/queue-name
      operator: Exists
    - key: kueue.x-k8s.io/queue-name
      operator: NotIn
      values:
      - ''
    - key: kueue.x-k8s.io/managed
      operator: DoesNotExist
