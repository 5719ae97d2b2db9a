# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
    shortNames:
    - kwl
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Queue
      type: string
      jsonPath: .spec.queueName
    - name: Reserved in
      type: string
      jsonPath: .status.admission.clusterQueue
    - name: Admitted
      type: string
      jsonPath: .status.conditions[?(@.type=='Admitted')].status
    - name: Granted
      type: integer
      jsonPath: .status.admission.podSetAssignments[0].count
    - name: Wanted
      type: integer
      jsonPath: .spec.podSets[0].count
    - name: Finished
      type: string
      jsonPath: .status.conditions[?(@.type=='Finished')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Priority
      type: integer
      jsonPath: .spec.priority
      priority: 1
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=='QuotaReserved')].reason
      priority: 1
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A request for quota. Tidegate makes one for each queued Job.
        properties:
          metadata:
            type: object
          spec:
            properties:
              queueName:
                description: The LocalQueue. It cannot change while the Workload holds quota.
                maxLength: 253
                type: string
              podSets:
                description: The pods that are admitted together. Users cannot change them while the Workload holds quota.
                items:
                  description: A number of identical pods.
                  properties:
                    name:
                      default: main
                      description: Tells the Workload's pod sets apart.
                      maxLength: 63
                      type: string
                    count:
                      default: 1
                      description: How many pods are wanted.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    minCount:
                      description: The fewest pods to start with, when not all fit. Only one pod set may have this.
                      format: int32
                      maximum: 2147483647
                      minimum: 1
                      type: integer
                    template:
                      description: The pods' template, as in a Job.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      properties:
                        required:
                          maxLength: 63
                          type: string
                        preferred:
                          maxLength: 63
                          type: string
                        unconstrained:
                          type: boolean
                        podIndexLabel:
                          maxLength: 317
                          type: string
                        subGroupIndexLabel:
                          maxLength: 317
                          type: string
                        subGroupCount:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        podSetGroupName:
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          items:
                            properties:
                              topology:
                                maxLength: 63
                                type: string
                              size:
                                format: int32
                                maximum: 2147483647
                                minimum: 1
                                type: integer
                            required:
                            - topology
                            - size
                            type: object
                          maxItems: 3
                          type: array
                      type: object
                      description: How close together the pods must be. It is copied from the annotations of their template.
                  type: object
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                description: Higher goes first. Unset is 0.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              priorityClassRef:
                properties:
                  group:
                    description: The API group of the class.
                    enum:
                    - kueue.x-k8s.io
                    - scheduling.k8s.io
                    type: string
                  kind:
                    description: The kind of the class.
                    enum:
                    - WorkloadPriorityClass
                    - PriorityClass
                    type: string
                  name:
                    description: The name of the class.
                    maxLength: 253
                    type: string
                required:
                - group
                - kind
                - name
                type: object
                description: The class that the priority comes from.
              active:
                default: true
                description: False evicts the Workload and keeps it out of its queue.
                type: boolean
              maximumExecutionTimeSeconds:
                description: The Workload is deactivated once it has been admitted for this long in total.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              preemptionGates:
                description: Preemption gates, which are not supported.
                items:
                  properties:
                    name:
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
            description: What is asked for.
          status:
            properties:
              conditions:
                description: QuotaReserved, Admitted, PodsReady, Evicted, Preempted, Requeued, StopOverdue and Finished.
                items:
                  description: One aspect of an object's state.
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, as one word for programs.
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      description: The generation of the object that was judged.
                      format: int64
                      type: integer
                  required:
                  - type
                  - status
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              admission:
                properties:
                  clusterQueue:
                    description: The ClusterQueue that is charged.
                    maxLength: 253
                    type: string
                  podSetAssignments:
                    description: One grant for each pod set.
                    items:
                      description: What one pod set was granted.
                      properties:
                        name:
                          default: main
                          description: The pod set.
                          maxLength: 63
                          type: string
                        count:
                          description: How many pods may run. It changes when the Job grows or shrinks.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                        flavors:
                          additionalProperties:
                            type: string
                          description: The flavor of each resource.
                          type: object
                        resourceUsage:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            x-kubernetes-int-or-string: true
                          description: What all of those pods request together.
                          type: object
                        topologyAssignment:
                          properties:
                            levels:
                              items:
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                            slices:
                              items:
                                properties:
                                  domainCount:
                                    format: int32
                                    maximum: 2147483647
                                    minimum: 1
                                    type: integer
                                  valuesPerLevel:
                                    items:
                                      properties:
                                        universal:
                                          maxLength: 63
                                          type: string
                                        individual:
                                          properties:
                                            prefix:
                                              maxLength: 63
                                              type: string
                                            suffix:
                                              maxLength: 63
                                              type: string
                                            roots:
                                              items:
                                                type: string
                                              maxItems: 100000
                                              minItems: 1
                                              type: array
                                          required:
                                          - roots
                                          type: object
                                      type: object
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                  podCounts:
                                    properties:
                                      universal:
                                        format: int32
                                        maximum: 2147483647
                                        minimum: 1
                                        type: integer
                                      individual:
                                        items:
                                          format: int32
                                          maximum: 2147483647
                                          minimum: -2147483648
                                          type: integer
                                        maxItems: 100000
                                        minItems: 1
                                        type: array
                                    type: object
                                required:
                                - domainCount
                                - valuesPerLevel
                                - podCounts
                                type: object
                              maxItems: 1000
                              type: array
                          required:
                          - levels
                          - slices
                          type: object
                          description: How many pods go to each domain, if the flavor has a Topology.
                        delayedTopologyRequest:
                          description: Pending while the pods wait for the nodes of a ProvisioningRequest, before they are given places.
                          enum:
                          - Pending
                          - Ready
                          type: string
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                description: The quota that the Workload holds.
              resize:
                properties:
                  target:
                    description: The count that the Job is being shrunk to, while its pods stop.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  forWorkload:
                    description: 'The Workload that a shrink or an eviction makes room for: as namespace/name, or in another namespace its uid.'
                    type: string
                  loanAbove:
                    description: Pods above this count are a loan, which is returned when that lets a waiting Workload start.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  checked:
                    description: The size that the admission checks approved. The Job grows no further.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  refusedAbove:
                    description: The size at which the API server refused to let the Job grow. It grows no further until it is admitted again.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  since:
                    description: When the pods were told to stop.
                    format: date-time
                    type: string
                  backfill:
                    description: True if the Workload started on reserved quota. All of its pods are then a loan.
                    type: boolean
                  roomSince:
                    description: Since when there has been room for the Job to grow. It does so once its pause is over.
                    format: date-time
                    type: string
                  mostOnNodes:
                    additionalProperties:
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    description: During a shrink, the most pods that stay on each of the nodes where it makes room.
                    type: object
                type: object
                description: The state of growing and shrinking.
              growth:
                properties:
                  lastAt:
                    description: When the Job last grew, unless that was taken back.
                    format: date-time
                    type: string
                  takenBackAt:
                    description: When its last growth was taken back, if it was.
                    format: date-time
                    type: string
                  resizedAt:
                    description: When the Job last grew, or the last pod of a shrink stopped. No preemptor shrinks it in the next 20 s.
                    format: date-time
                    type: string
                  pauseSeconds:
                    description: The pause before a growth that it has learned from being taken back.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                description: How the growths of a Job of ranks have fared.
              podShare:
                anyOf:
                - type: integer
                - type: string
                description: One pod's cpu or memory, whichever is larger, as a fraction of the most that its queue could get. Up to 1.
                x-kubernetes-int-or-string: true
              admissionChecks:
                description: The admission checks that apply, and their answers.
                items:
                  description: The state of one admission check for the Workload.
                  properties:
                    name:
                      description: The AdmissionCheck.
                      maxLength: 316
                      type: string
                    state:
                      description: Ready lets the Workload start, Retry requeues it, and Rejected deactivates it.
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                    lastTransitionTime:
                      description: When the state last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people. It may be empty.
                      maxLength: 32768
                      type: string
                    podSetUpdates:
                      description: What to add to the pods when they start.
                      items:
                        description: What an admission check adds to the pods of one pod set.
                        properties:
                          name:
                            description: The pod set.
                            maxLength: 63
                            type: string
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to add.
                            type: object
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to add.
                            type: object
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Node labels to require.
                            type: object
                          tolerations:
                            description: Tolerations to add.
                            items:
                              description: Lets a pod run on nodes with a matching taint.
                              properties:
                                key:
                                  description: The key of the taints that it matches. Empty, with the operator Exists, it matches every key.
                                  type: string
                                operator:
                                  description: Equal, which is the default, or Exists. A pod's own may also be Gt or Lt.
                                  type: string
                                value:
                                  description: The value that Equal compares with.
                                  type: string
                                effect:
                                  description: The effect of the taints that it matches. Empty matches every effect.
                                  type: string
                                tolerationSeconds:
                                  description: How long a pod may stay on a node with a NoExecute taint.
                                  format: int64
                                  type: integer
                              type: object
                            maxItems: 8
                            type: array
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                    requeueAfterSeconds:
                      description: After Retry, how long until the Workload is requeued.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                    retryCount:
                      description: How often the check has answered Retry.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reclaimablePods:
                description: Pods that are no longer charged, because too little work is left for them.
                items:
                  description: Pods of one pod set that are no longer needed.
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      type: string
                    count:
                      description: How many of its pods are no longer needed.
                      format: int32
                      maximum: 2147483647
                      minimum: 0
                      type: integer
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                properties:
                  count:
                    description: How often the Workload has been requeued because its pods were not ready.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  requeueAt:
                    description: When it is requeued.
                    format: date-time
                    type: string
                type: object
                description: The backoff after an eviction.
              resourceRequests:
                description: What a waiting Workload asks for.
                items:
                  description: What one pod set asks for.
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      type: string
                    resources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                      description: What all of its pods request together.
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              extraRequests:
                description: What its pods request beyond their templates, as when a webhook adds a container. It asks for that too.
                items:
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      type: string
                    resources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        x-kubernetes-int-or-string: true
                      description: What each of its pods was seen to request beyond its template.
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              accumulatedPastExecutionTimeSeconds:
                description: For how long the Workload was admitted before its present admission.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              schedulingStats:
                properties:
                  evictions:
                    description: The evictions so far, by reason.
                    items:
                      description: How often the Workload was evicted for one reason.
                      properties:
                        reason:
                          description: The reason of the Evicted condition.
                          maxLength: 316
                          type: string
                        underlyingCause:
                          description: A finer reason. It may be empty.
                          maxLength: 316
                          type: string
                        count:
                          description: The number of evictions.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
                description: Counts of what has happened to the Workload.
              usage:
                properties:
                  since:
                    description: When the Workload was first admitted.
                    format: date-time
                    type: string
                  until:
                    description: When its charge last changed.
                    format: date-time
                    type: string
                  resources:
                    description: The totals, over all of its admissions.
                    items:
                      description: The use of one resource in one flavor.
                      properties:
                        flavor:
                          description: The ResourceFlavor.
                          maxLength: 253
                          type: string
                        resource:
                          description: The resource.
                          maxLength: 316
                          type: string
                        seconds:
                          description: The amount held, times the seconds for which it was held, up to `until`.
                          pattern: ^[0-9]{1,40}(\.[0-9]{1,3})?$
                          type: string
                        held:
                          description: The amount held since then.
                          pattern: ^[0-9]{1,40}(\.[0-9]{1,3})?$
                          type: string
                      required:
                      - flavor
                      - resource
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-map-keys:
                    - flavor
                    - resource
                    x-kubernetes-list-type: map
                  estimated:
                    description: True if it ran before its usage was counted, and that time is reckoned from the size that it then had.
                    type: boolean
                required:
                - since
                - until
                type: object
                description: The resource-seconds for which the Workload has been charged while admitted.
              clusterName:
                description: For MultiKueue, which is not supported.
                maxLength: 256
                type: string
              nominatedClusterNames:
                description: For MultiKueue, which is not supported.
                items:
                  type: string
                maxItems: 20
                type: array
              preemptionGates:
                description: For preemption gates, which are not supported.
                items:
                  properties:
                    name:
                      maxLength: 63
                      type: string
                    position:
                      enum:
                      - Closed
                      - Open
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              unhealthyNodes:
                description: The nodes of its topology assignment that have failed, until they are replaced.
                items:
                  properties:
                    name:
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              refusedPlaces:
                properties:
                  hosts:
                    description: The hostnames of the nodes.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 256
                    type: array
                  message:
                    description: What kube-scheduler said last.
                    maxLength: 32768
                    type: string
                  since:
                    description: When the first node was added.
                    format: date-time
                    type: string
                  until:
                    description: When the nodes may be tried again.
                    format: date-time
                    type: string
                required:
                - hosts
                - message
                - since
                - until
                type: object
                description: The nodes on which kube-scheduler has turned its pods down. It gets no new place there for a while.
            type: object
            description: What was granted, or why nothing was.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
