# Two teams that lend each other their idle quota, and take it back when they need it.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: standard
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  cohortName: company
  namespaceSelector: {}
  preemption:
    reclaimWithinCohort: Any
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - name: cpu
              nominalQuota: 6
              capability: 8  # never more than this, whatever is idle
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: research
  namespace: default
spec:
  clusterQueue: research
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: production
spec:
  cohortName: company
  namespaceSelector: {}
  preemption:
    reclaimWithinCohort: Any
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - name: cpu
              nominalQuota: 4
              guarantee: 1  # never lent
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: production
  namespace: default
spec:
  clusterQueue: production
