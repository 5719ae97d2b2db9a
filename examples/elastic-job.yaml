# Wants 6 pods and can work with 2. In the queue of queue.yaml it starts with 4; raise the cpu quota and it grows.
apiVersion: batch/v1
kind: Job
metadata:
  name: elastic
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    kueue.x-k8s.io/job-min-parallelism: "2"
spec:
  parallelism: 6
  completions: 60
  template:
    metadata:
      annotations:
        tidegate.dev/run-seconds: "60"  # for the sandbox, where no container runs
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
          resources:
            requests:
              cpu: 1
              memory: 100Mi
