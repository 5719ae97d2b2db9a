# Written by hack/generate_chart.py. Do not edit.
controller:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  - clusterqueues
  - resourceflavors
  - topologies
  verbs:
  - patch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues/status
  - cohorts/status
  - localqueues/status
  - workloads/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs/finalizers
  verbs:
  - update
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - provisioningrequestconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks/status
  verbs:
  - patch
- apiGroups:
  - autoscaling.x-k8s.io
  resources:
  - provisioningrequests
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - podtemplates
  verbs:
  - get
  - list
  - watch
  - create
  - delete
lease:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - patch
  resourceNames:
  - {{ include "tidegate.leaseName" . | toJson }}
secret:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - create
  - patch
  resourceNames:
  - {{ include "tidegate.secretName" . | toJson }}
trust:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - get
  - patch
  resourceNames:
  - {{ include "tidegate.webhookName" . | toJson }}
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - patch
  resourceNames:
  - clusterqueues.kueue.x-k8s.io
  - localqueues.kueue.x-k8s.io
- apiGroups:
  - apiregistration.k8s.io
  resources:
  - apiservices
  verbs:
  - get
  - patch
  resourceNames:
  - v1beta1.visibility.tidegate.dev
  - v1beta2.visibility.kueue.x-k8s.io
  - v1beta1.visibility.kueue.x-k8s.io
metricsGuard:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
visibilityServer:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  resourceNames:
  - extension-apiserver-authentication
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
metricsReader:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
batchAdmin:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  - clusterqueues
  - localqueues
  - cohorts
  - workloads
  - workloadpriorityclasses
  - admissionchecks
  - topologies
  - provisioningrequestconfigs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - queuestatuses
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - whys
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - fits
  verbs:
  - create
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - usages
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - racks
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - pages
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - clusterqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - localqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  resourceNames:
  - {{ include "tidegate.name" . | toJson }}
batchUser:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - queuestatuses
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - whys
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - fits
  verbs:
  - create
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - usages
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - racks
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - pages
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - clusterqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - localqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - ''
  resources:
  - limitranges
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
namespaceViewer:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - queuestatuses
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - whys
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - fits
  verbs:
  - create
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - usages
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - racks
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - pages
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - clusterqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - localqueues/pendingworkloads
  verbs:
  - get
clusterViewer:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - queuestatuses
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - whys
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - fits
  verbs:
  - create
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - usages
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - racks
  verbs:
  - get
- apiGroups:
  - visibility.tidegate.dev
  resources:
  - pages
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - clusterqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - visibility.kueue.x-k8s.io
  resources:
  - localqueues/pendingworkloads
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  resourceNames:
  - {{ include "tidegate.name" . | toJson }}
queueViewer:
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - admissionchecks
  - clusterqueues
  - cohorts
  - resourceflavors
  - topologies
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloadpriorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
