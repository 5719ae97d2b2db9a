# Written by hack/generate_chart.py. Do not edit.
builtIn:
- framework: batch/job
  needs: []
  children: []
  webhook:
    apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    - UPDATE
  scale: []
  rights: {}
- framework: pod
  needs: []
  children: []
  webhook:
    apiGroups:
    - ''
    apiVersions:
    - v1
    resources:
    - pods
    - pods/resize
    operations:
    - CREATE
    - UPDATE
  scale: []
  rights:
    controller:
    - apiGroups:
      - ''
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - ''
      resources:
      - pods/finalizers
      verbs:
      - update
    - apiGroups:
      - ''
      resources:
      - pods/status
      verbs:
      - patch
    user:
    - apiGroups:
      - ''
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
    viewer:
    - apiGroups:
      - ''
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
- framework: deployment
  needs:
  - pod
  children: []
  webhook:
    apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments
    operations:
    - CREATE
    - UPDATE
  scale: []
  rights:
    controller:
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - get
    user:
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - get
      - list
      - watch
    viewer:
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - get
      - list
      - watch
- framework: statefulset
  needs:
  - pod
  children: []
  webhook:
    apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - statefulsets
    operations:
    - CREATE
    - UPDATE
  scale: []
  rights:
    controller:
    - apiGroups:
      - apps
      resources:
      - statefulsets
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - apps
      resources:
      - statefulsets/finalizers
      verbs:
      - update
    user:
    - apiGroups:
      - apps
      resources:
      - statefulsets
      verbs:
      - get
      - list
      - watch
    viewer:
    - apiGroups:
      - apps
      resources:
      - statefulsets
      verbs:
      - get
      - list
      - watch
- framework: jobset.x-k8s.io/jobset
  needs: []
  children: []
  webhook:
    apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - jobset.x-k8s.io
      resources:
      - jobsets
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - jobset.x-k8s.io
      resources:
      - jobsets/finalizers
      verbs:
      - update
    - apiGroups:
      - jobset.x-k8s.io
      resources:
      - jobsets/status
      verbs:
      - patch
    user:
    - apiGroups:
      - jobset.x-k8s.io
      resources:
      - jobsets
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - jobset.x-k8s.io
      resources:
      - jobsets
      verbs:
      - get
      - list
      - watch
- framework: kubeflow.org/pytorchjob
  needs: []
  children: []
  webhook:
    apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - kubeflow.org
      resources:
      - pytorchjobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - kubeflow.org
      resources:
      - pytorchjobs/finalizers
      verbs:
      - update
    - apiGroups:
      - kubeflow.org
      resources:
      - pytorchjobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - kubeflow.org
      resources:
      - pytorchjobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - kubeflow.org
      resources:
      - pytorchjobs
      verbs:
      - get
      - list
      - watch
- framework: kubeflow.org/tfjob
  needs: []
  children: []
  webhook:
    apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - kubeflow.org
      resources:
      - tfjobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - kubeflow.org
      resources:
      - tfjobs/finalizers
      verbs:
      - update
    - apiGroups:
      - kubeflow.org
      resources:
      - tfjobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - kubeflow.org
      resources:
      - tfjobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - kubeflow.org
      resources:
      - tfjobs
      verbs:
      - get
      - list
      - watch
- framework: kubeflow.org/xgboostjob
  needs: []
  children: []
  webhook:
    apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - kubeflow.org
      resources:
      - xgboostjobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - kubeflow.org
      resources:
      - xgboostjobs/finalizers
      verbs:
      - update
    - apiGroups:
      - kubeflow.org
      resources:
      - xgboostjobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - kubeflow.org
      resources:
      - xgboostjobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - kubeflow.org
      resources:
      - xgboostjobs
      verbs:
      - get
      - list
      - watch
- framework: kubeflow.org/paddlejob
  needs: []
  children: []
  webhook:
    apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - kubeflow.org
      resources:
      - paddlejobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - kubeflow.org
      resources:
      - paddlejobs/finalizers
      verbs:
      - update
    - apiGroups:
      - kubeflow.org
      resources:
      - paddlejobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - kubeflow.org
      resources:
      - paddlejobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - kubeflow.org
      resources:
      - paddlejobs
      verbs:
      - get
      - list
      - watch
- framework: kubeflow.org/jaxjob
  needs: []
  children: []
  webhook:
    apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - kubeflow.org
      resources:
      - jaxjobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - kubeflow.org
      resources:
      - jaxjobs/finalizers
      verbs:
      - update
    - apiGroups:
      - kubeflow.org
      resources:
      - jaxjobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - kubeflow.org
      resources:
      - jaxjobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - kubeflow.org
      resources:
      - jaxjobs
      verbs:
      - get
      - list
      - watch
- framework: kubeflow.org/mpijob
  needs: []
  children: []
  webhook:
    apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - kubeflow.org
      resources:
      - mpijobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - kubeflow.org
      resources:
      - mpijobs/finalizers
      verbs:
      - update
    - apiGroups:
      - kubeflow.org
      resources:
      - mpijobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - kubeflow.org
      resources:
      - mpijobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - kubeflow.org
      resources:
      - mpijobs
      verbs:
      - get
      - list
      - watch
- framework: ray.io/raycluster
  needs: []
  children: []
  webhook:
    apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - ray.io
      resources:
      - rayclusters
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - ray.io
      resources:
      - rayclusters/finalizers
      verbs:
      - update
    - apiGroups:
      - ray.io
      resources:
      - rayclusters/status
      verbs:
      - patch
    user:
    - apiGroups:
      - ray.io
      resources:
      - rayclusters
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - ray.io
      resources:
      - rayclusters
      verbs:
      - get
      - list
      - watch
- framework: ray.io/rayjob
  needs: []
  children:
  - ray.io/raycluster
  webhook:
    apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - ray.io
      resources:
      - rayjobs
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - ray.io
      resources:
      - rayjobs/finalizers
      verbs:
      - update
    - apiGroups:
      - ray.io
      resources:
      - rayjobs/status
      verbs:
      - patch
    user:
    - apiGroups:
      - ray.io
      resources:
      - rayjobs
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - ray.io
      resources:
      - rayjobs
      verbs:
      - get
      - list
      - watch
- framework: ray.io/rayservice
  needs: []
  children:
  - ray.io/raycluster
  webhook:
    apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - ray.io
      resources:
      - rayservices
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - ray.io
      resources:
      - rayservices/finalizers
      verbs:
      - update
    - apiGroups:
      - ray.io
      resources:
      - rayservices/status
      verbs:
      - patch
    user:
    - apiGroups:
      - ray.io
      resources:
      - rayservices
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - ray.io
      resources:
      - rayservices
      verbs:
      - get
      - list
      - watch
described:
  framework: $API.GROUP/any
  needs: []
  children: []
  webhook:
    apiGroups:
    - $API.GROUP
    apiVersions:
    - $VERSION
    resources:
    - $PLURAL
    operations:
    - CREATE
    - UPDATE
  scale:
  - apiGroups:
    - $API.GROUP
    apiVersions:
    - $VERSION
    resources:
    - $PLURAL/scale
    operations:
    - UPDATE
  rights:
    controller:
    - apiGroups:
      - $API.GROUP
      resources:
      - $PLURAL
      verbs:
      - get
      - list
      - watch
      - patch
      - delete
    - apiGroups:
      - $API.GROUP
      resources:
      - $PLURAL/finalizers
      verbs:
      - update
    - apiGroups:
      - $API.GROUP
      resources:
      - $PLURAL/status
      verbs:
      - patch
    user:
    - apiGroups:
      - $API.GROUP
      resources:
      - $PLURAL
      verbs:
      - get
      - list
      - watch
      - create
      - update
      - patch
      - delete
      - deletecollection
    viewer:
    - apiGroups:
      - $API.GROUP
      resources:
      - $PLURAL
      verbs:
      - get
      - list
      - watch
