{{- $name := include "tidegate.name" . }}
{{- $rules := include "tidegate.rules" . | fromYaml }}
{{- range $role, $rights := dict "batch-admin" $rules.batchAdmin "batch-user" $rules.batchUser "queue-viewer" $rules.queueViewer }}
---
# Bind this one. Any ClusterRole with the label below adds to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ $role }}
  labels:
    {{- include "tidegate.labels" $ | nindent 4 }}
  annotations:
    # Deleted along with its rules, it can be brought back without labels, and Helm then refuses the next install.
    helm.sh/resource-policy: keep
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        tidegate.dev/aggregate-to-{{ $role }}: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ $role }}-rules
  labels:
    {{- include "tidegate.labels" $ | nindent 4 }}
    tidegate.dev/aggregate-to-{{ $role }}: "true"
rules:
  {{- toYaml $rights | nindent 2 }}
{{- end }}
---
# Whoever may view, edit or administer a namespace can read its LocalQueues and Workloads, and ask about them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "tidegate.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  {{- toYaml $rules.namespaceViewer | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-cluster-viewer
  labels:
    {{- include "tidegate.labels" . | nindent 4 }}
rules:
  {{- toYaml $rules.clusterViewer | nindent 2 }}
