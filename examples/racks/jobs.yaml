# Takes 5 GPUs on each node of one rack.
apiVersion: batch/v1
kind: Job
metadata:
  name: serve
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: racks
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
        tidegate.dev/run-seconds: "120"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "120"]
          resources:
            limits: {nvidia.com/gpu: 5}
---
# Wants 6 pods in one rack. The other rack holds 4, so it starts with those.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: racks
  annotations:
    kueue.x-k8s.io/job-min-parallelism: "2"
spec:
  parallelism: 6
  completions: 24
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
        tidegate.dev/run-seconds: "60"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            limits: {nvidia.com/gpu: 3}
---
# Waits, although 10 GPUs of quota are free: no node has 8.
apiVersion: batch/v1
kind: Job
metadata:
  name: wide
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: racks
spec:
  parallelism: 1
  completions: 1
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "60"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            limits: {nvidia.com/gpu: 8}
