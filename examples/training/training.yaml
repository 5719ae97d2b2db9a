# An elastic PyTorch training. It wants 4 workers, can do with 2, and loses no step when it grows or shrinks.
# Set the image and the volume at the two lines marked CHANGE. Then, with the queue of ../queue.yaml:
#   kubectl create configmap trainer-code --from-file=examples/training/train.py
#   kubectl apply -f examples/training/training.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: trainer-settings
data:
  STEPS: "3000"
---
# Gives index 0 the name trainer-0.trainer, at which the workers meet.
apiVersion: v1
kind: Service
metadata:
  name: trainer
spec:
  clusterIP: None
  selector:
    batch.kubernetes.io/job-name: trainer
  publishNotReadyAddresses: true  # the name then exists as soon as the pod has an address
---
apiVersion: batch/v1
kind: Job
metadata:
  name: trainer
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    kueue.x-k8s.io/job-min-parallelism: "2"
    # Each index is a worker, not a piece of work: one that a shrink takes away must not be run later.
    kueue.x-k8s.io/job-completions-equal-parallelism: "true"
    # Such a Job is resized only if it says that its program copes.
    tidegate.dev/resize: "true"
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      subdomain: trainer  # the Service above
      # As process 1, torchrun would ignore a SIGTERM that comes while it starts. It would join, and then be killed.
      shareProcessNamespace: true
      containers:
        - name: worker
          image: pytorch/pytorch  # CHANGE: any image with torchrun and sh; tested with torch 2.13
          command:
            - sh
            - -c
            - |
              # Index 0 hosts the meeting. Left to itself, torchrun would ask DNS, which may still name an earlier pod.
              if [ "$JOB_COMPLETION_INDEX" = 0 ]; then conf=is_host=1; else conf=is_host=0; fi
              # With fewer than 4 workers, wait 3 s for more and not 30. Every shrink stalls for that long.
              conf=$conf,last_call_timeout=3
              # A worker that has gone is missed after three heartbeats: 6 s and not 15.
              conf=$conf,keep_alive_interval=2
              # Without exec, SIGTERM would reach only the shell.
              exec torchrun --rdzv-conf="$conf" "$@"
            - sh
            - --nnodes=2:4  # job-min-parallelism and parallelism
            - --nproc-per-node=1
            - --rdzv-backend=c10d
            - --rdzv-endpoint=trainer-0.trainer
            - --local-addr=$(POD_IP)  # the others reach this worker without waiting for DNS
            - --max-restarts=1000  # each resize may use one up
            - /code/train.py
          envFrom:
            - configMapRef: {name: trainer-settings}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # Gives the workers a new store after each change. With the shared one, they crash when the Job grows.
            - name: TORCH_DISABLE_SHARE_RDZV_TCP_STORE
              value: "1"
            # torch would start a thread for each core of the node, whatever the pod asks for.
            - name: OMP_NUM_THREADS
              value: "1"
          resources:
            requests: {cpu: 250m, memory: 768Mi}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: output, mountPath: /output}
      volumes:
        - name: code
          configMap: {name: trainer-code}
        - name: output
          persistentVolumeClaim: {claimName: trainer-output}  # CHANGE: all pods must be able to write to it
