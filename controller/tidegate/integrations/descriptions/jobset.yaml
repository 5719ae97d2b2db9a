- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  plural: jobsets
  suspend: spec.suspend
  podSets:
    - each: spec.replicatedJobs
      nameFrom: name
      template: template.spec.template
      replicas: replicas
      podsPerReplica: [template.spec.parallelism, template.spec.completions]
      indexLabel: batch.kubernetes.io/job-completion-index
      replicaIndexLabel: jobset.sigs.k8s.io/job-index
      dependsOn: dependsOn
      ttl: template.spec.ttlSecondsAfterFinished
  succeeded: [{condition: Completed}]
  failed: [{condition: Failed}]
  active: [{path: status.replicatedJobsStatus.*.active}]
  progress:
    each: status.replicatedJobsStatus
    ready: ready
    succeeded: succeeded
    failed: failed
    active: active
    restartsWhen: [{path: spec.failurePolicy}]
    inOrderWhen: [{path: spec.startupPolicy.startupPolicyOrder, in: [InOrder]}]
  children: {podSetLabel: jobset.sigs.k8s.io/replicatedjob-name}
  refuse:
    - when: [{path: spec.managedBy, in: [kueue.x-k8s.io/multikueue]}]
      because: asks for MultiKueue, which Tidegate does not support
