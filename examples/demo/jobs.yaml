# The Jobs of `tidegate demo`. The demo and `tidegate simulate` submit each after its arrival-seconds;
# the sandbox's pods, which run no container, succeed after their run-seconds.
---
# Takes 5 of the 8 cpu.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/priority-class: routine
  annotations:
    tidegate.dev/arrival-seconds: "0"
spec:
  parallelism: 5
  completions: 5
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "11"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "11"]
          resources:
            requests:
              cpu: 1
---
# Wants 8 pods and can work with 2, so it starts with the 3 that fit, and grows as room appears.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/priority-class: routine
  annotations:
    kueue.x-k8s.io/job-min-parallelism: "2"
    tidegate.dev/arrival-seconds: "4"
spec:
  parallelism: 8
  completions: 8
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "90"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "90"]
          resources:
            requests:
              cpu: 1
---
# Finds the queue full, and waits until report is done.
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/priority-class: routine
  annotations:
    tidegate.dev/arrival-seconds: "8"
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "6"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "6"]
          resources:
            requests:
              cpu: 1
---
# Needs 3 cpu at once. train shrinks by that much, and gets it back afterwards.
apiVersion: batch/v1
kind: Job
metadata:
  name: hotfix
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/priority-class: urgent
  annotations:
    tidegate.dev/arrival-seconds: "25"
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "6"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "6"]
          resources:
            requests:
              cpu: 1
---
# Needs everything. train is preempted, and comes back afterwards.
apiVersion: batch/v1
kind: Job
metadata:
  name: release
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: lab
    kueue.x-k8s.io/priority-class: urgent
  annotations:
    tidegate.dev/arrival-seconds: "38"
spec:
  parallelism: 8
  completions: 8
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "6"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "6"]
          resources:
            requests:
              cpu: 1
