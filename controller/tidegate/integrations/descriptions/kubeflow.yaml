- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  plural: pytorchjobs
  podSets:
    - each: spec.pytorchReplicaSpecs
      order: [master, worker]
      <<: &roles
        replicas: replicas
        indexLabel: training.kubeflow.org/replica-index
      elastic:
        names: [worker]
        ranks: true
        resizesWhen: [{path: spec.elasticPolicy.minReplicas}]  # or torchrun gets a fixed number of nodes
        atLeast: spec.elasticPolicy.minReplicas
        atMost: spec.elasticPolicy.maxReplicas
  <<: &training
    suspend: spec.runPolicy.suspend
    priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
    succeeded: [{condition: Succeeded}]
    failed: [{condition: Failed}]
    # The condition Running is no test of readiness: the master alone makes it true.
    progress:
      each: status.replicaStatuses
      ready: active
      succeeded: succeeded
      failed: failed
      restartsWhen: []  # after an eviction, every pod runs again
    active: [{path: status.replicaStatuses.*.active}]
    refuse:
      - when: [{path: spec.runPolicy.managedBy, in: [kueue.x-k8s.io/multikueue]}]
        because: asks for MultiKueue, which Tidegate does not support
      - when: [{path: spec.elasticPolicy.metrics}]
        because: >-
          an autoscaler would add workers that have no quota; set the annotation kueue.x-k8s.io/job-min-parallelism,
          and the workers follow the free quota

- apiVersion: kubeflow.org/v1
  kind: TFJob
  plural: tfjobs
  podSets:
    - {each: spec.tfReplicaSpecs, order: [chief, master, ps, worker, evaluator], <<: *roles}
  warn:
    - when: [&keeps-pods {path: spec.runPolicy.cleanPodPolicy, notIn: [Running, All]}, {path: spec.tfReplicaSpecs.PS}]
      because: unless it is Running or All, the parameter servers run on after the end, until their quota is needed
  <<: *training

- apiVersion: kubeflow.org/v1
  kind: XGBoostJob
  plural: xgboostjobs
  podSets:
    - {each: spec.xgbReplicaSpecs, order: [master, worker], <<: *roles}
  <<: *training

- apiVersion: kubeflow.org/v1
  kind: PaddleJob
  plural: paddlejobs
  podSets:
    - {each: spec.paddleReplicaSpecs, order: [master, worker], <<: *roles}
  <<: *training

- apiVersion: kubeflow.org/v1
  kind: JAXJob
  plural: jaxjobs
  podSets:
    - {each: spec.jaxReplicaSpecs, <<: *roles}
  <<: *training

- apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  plural: mpijobs
  podSets:
    - each: spec.mpiReplicaSpecs
      order: [launcher, worker]
      <<: *roles
      elastic: {names: [worker], ranks: true}
      indexedFromOne: {worker: [{path: spec.runLauncherAsWorker}]}
  # The launcher's Job is made at once, and a start copies no requests to it.
  children: {podSet: launcher}
  # A stop deletes only the workers below the present replicas, and so not those of a shrink that it has overtaken.
  strands: {worker: [{condition: Suspended}]}
  failed:
    - condition: Failed
    # An evicted worker sets Failed too, but the launcher then runs on, and the operator still makes workers.
    - {path: status.conditions.*.reason, notIn: [MPIJobEvicted], or: {path: status.completionTime}}
  warn:
    - when: [*keeps-pods, {path: spec.mpiReplicaSpecs.Worker}]
      because: unless it is Running or All, the workers run on after the end, until their quota is needed
  <<: *training
