- apiVersion: ray.io/v1
  kind: RayCluster
  plural: rayclusters
  suspend: spec.suspend
  podSets:
    - name: head
      at: spec.headGroupSpec
      required: true
      additions:
        # With GCS fault tolerance a Job cleans up Redis once the head has gone. An init container is charged just so.
        - &fault-tolerant
          when: [{path: "metadata.annotations[ray.io/ft-enabled]", in: ["true", "True", "TRUE"]}]
          template: &cleanup
            spec:
              initContainers:
                - {name: redis-cleanup, resources: {requests: &small {cpu: 200m, memory: 256Mi}, limits: *small}}
        - {when: [{path: spec.gcsFaultToleranceOptions}], template: *cleanup}
    - each: spec.workerGroupSpecs
      elastic: {podsToStop: scaleStrategy.workersToDelete}
      <<: &workers
        nameFrom: groupName
        replicas: replicas
        minReplicas: minReplicas
        maxReplicas: maxReplicas
        suspend: suspend
        podsPerReplica: [numOfHosts]
  ready: [{path: status.state, in: [ready]}]
  active: [{path: status.state, in: [ready]}]
  refuse:
    - when: [{path: spec.enableInTreeAutoscaling}]
      because: &autoscaler >-
        Ray's autoscaler would add workers that have no quota; set the annotation kueue.x-k8s.io/job-min-parallelism,
        and a RayCluster's workers follow the free quota
    - &multikueue
      when: [{path: spec.managedBy, in: [kueue.x-k8s.io/multikueue]}]
      because: asks for MultiKueue, which Tidegate does not support

- apiVersion: ray.io/v1
  kind: RayJob
  plural: rayjobs
  suspend: spec.suspend
  podSets:
    - name: head
      at: spec.rayClusterSpec.headGroupSpec
      required: true
      additions:
        - *fault-tolerant
        - {when: [{path: spec.rayClusterSpec.gcsFaultToleranceOptions}], template: *cleanup}
        - when: [{path: spec.submissionMode, in: [SidecarMode]}]
          template:
            spec:
              containers:
                - &submitter
                  name: ray-job-submitter
                  resources: {requests: {cpu: 500m, memory: 200Mi}, limits: {cpu: "1", memory: 1Gi}}
    # KubeRay does not pass a change of replicas on to the RayCluster that it has made.
    - {each: spec.rayClusterSpec.workerGroupSpecs, elastic: {resizes: false}, <<: *workers}
    - name: submitter
      when: [{path: spec.submissionMode, notIn: [HTTPMode, InteractiveMode, SidecarMode]}]
      template: submitterPodTemplate
      defaultTemplate: {spec: {restartPolicy: Never, containers: [*submitter]}}
      defaultImage: spec.rayClusterSpec.headGroupSpec.template.spec.containers[0].image
  succeeded: [{path: status.jobDeploymentStatus, in: [Complete]}, {path: status.jobStatus, in: [SUCCEEDED]}]
  failed: [{path: status.jobDeploymentStatus, in: [Complete, Failed, ValidationFailed]}]
  message: status.message
  endedAt: status.endTime
  ready:
    - path: status.rayClusterStatus.state
      in: [ready]
      or: {path: status.jobDeploymentStatus, in: [Waiting]}  # the cluster is ready, but its status is not copied yet
  active: [{path: status.jobDeploymentStatus, in: [Initializing, Running, Suspending, Retrying, Waiting]}]
  children: {framework: ray.io/raycluster}
  # KubeRay does not look at suspend while it is Waiting for a jobId, and misses a stop that is over before it looks.
  # From Suspending it goes through with the stop, whatever suspend then says.
  ignoresSuspend:
    when: [{path: status.jobDeploymentStatus, in: [Initializing, Waiting, Running]}]
    setStatus: {jobDeploymentStatus: Suspending}
  leaveAlone:
    - when: [{path: spec.clusterSelector}]
      because: it runs on a RayCluster that exists already, so queue that one
  refuse:
    - {when: [{path: spec.rayClusterSpec.enableInTreeAutoscaling}], because: *autoscaler}
    - when: [{path: spec.shutdownAfterJobFinishes, notIn: [true]}]
      because: must be true, as KubeRay suspends no other RayJob
    - *multikueue

- apiVersion: ray.io/v1
  kind: RayService
  plural: rayservices
  suspend: spec.rayClusterConfig.suspend
  podSets:
    - name: head
      at: spec.rayClusterConfig.headGroupSpec
      required: true
      additions:
        - *fault-tolerant
        - {when: [{path: spec.rayClusterConfig.gcsFaultToleranceOptions}], template: *cleanup}
    - {each: spec.rayClusterConfig.workerGroupSpecs, elastic: {resizes: false}, <<: *workers}
  ready: [{condition: Ready}]
  active: [{condition: Ready}]
  # Only KubeRay 1.5.2, 1.6.1 and 1.6.2 pass a change of suspend on to a cluster that exists.
  children: {framework: ray.io/raycluster, staySuspended: true}
  # KubeRay would upgrade by running a second cluster beside the first.
  restartsOn: [spec.rayClusterConfig]
  refuse:
    - {when: [{path: spec.rayClusterConfig.enableInTreeAutoscaling}], because: *autoscaler}
    - *multikueue
