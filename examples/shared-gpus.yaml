# A notebook, a served model and a training run share one queue of 8 GPUs. Try it in `tidegate sandbox`:
#   kubectl apply -f examples/shared-gpus.yaml     the notebook gets 1 GPU, the model 2, and training the other 5
#   kubectl scale deployment/model --replicas=4    training shrinks to 3
#   kubectl delete pod/notebook                    and grows to 4
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: gpu
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: gpus
spec:
  namespaceSelector: {}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: gpu
          resources:
            - name: nvidia.com/gpu
              nominalQuota: 8
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: gpus
spec:
  clusterQueue: gpus
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: interactive
value: 100
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  labels:
    kueue.x-k8s.io/queue-name: gpus
    kueue.x-k8s.io/priority-class: interactive
spec:
  containers:
    - name: jupyter
      image: jupyter/base-notebook
      resources:
        limits: {nvidia.com/gpu: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model
  labels:
    kueue.x-k8s.io/queue-name: gpus
    kueue.x-k8s.io/priority-class: interactive
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}  # a rollout then needs no spare GPU
  selector:
    matchLabels: {app: model}
  template:
    metadata:
      labels: {app: model}
    spec:
      containers:
        - name: server
          image: vllm/vllm-openai
          resources:
            limits: {nvidia.com/gpu: 1}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: training
  labels:
    kueue.x-k8s.io/queue-name: gpus
  annotations:
    kueue.x-k8s.io/job-min-parallelism: "2"
spec:
  parallelism: 8
  completions: 100
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: pytorch/pytorch
          resources:
            limits: {nvidia.com/gpu: 1}
