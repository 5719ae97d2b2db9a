# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    singular: clusterqueue
    shortNames:
    - cq
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Cohort
      type: string
      jsonPath: .spec.cohortName
    - name: Pending
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted
      type: integer
      jsonPath: .status.admittedWorkloads
    - name: Allocated
      type: string
      jsonPath: .status.summary.allocated
    - name: Idle
      type: string
      jsonPath: .status.summary.idle
    - name: Share
      type: string
      jsonPath: .status.summary.share
    - name: Strategy
      type: string
      jsonPath: .spec.queueingStrategy
      priority: 1
    - name: Active
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
      priority: 1
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A pool of quota, with the rules for who gets it. Jobs reach it through a LocalQueue.
        properties:
          metadata:
            type: object
          spec:
            properties:
              resourceGroups:
                description: The queue's quotas.
                items:
                  description: Resources that a pod must get from one and the same flavor.
                  properties:
                    coveredResources:
                      description: The resources of this group. A resource belongs to one group only.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      description: The flavors that offer them, in the order in which they are tried.
                      items:
                        description: The quotas in one flavor.
                        properties:
                          name:
                            description: The ResourceFlavor. Nothing is admitted while it does not exist.
                            maxLength: 253
                            type: string
                          resources:
                            description: One quota for each covered resource, in the same order.
                            items:
                              description: The quota of one resource in one flavor.
                              properties:
                                name:
                                  description: The resource, such as cpu, memory, pods or example.com/gpu.
                                  type: string
                                nominalQuota:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: How much is owned here. What is not in use can be lent within the cohort.
                                  x-kubernetes-int-or-string: true
                                borrowingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that may be borrowed on top of the nominal quota. Unset, there is no limit.
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most of the nominal quota that may be lent. Unset, all of it may.
                                  x-kubernetes-int-or-string: true
                                guarantee:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The part of the nominal quota that is never lent. Use either this or lendingLimit.
                                  x-kubernetes-int-or-string: true
                                capability:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that may ever be in use, borrowing included. Use either this or borrowingLimit.
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                maxItems: 16
                type: array
              cohortName:
                description: The cohort in which the queue lends and borrows. No Cohort object of that name has to exist.
                maxLength: 253
                type: string
              namespaceSelector:
                description: The namespaces that may use the queue. {} means all of them; unset means none.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must have exactly these values.
                    type: object
                  matchExpressions:
                    description: Further tests of labels.
                    items:
                      description: A test of one label.
                      properties:
                        key:
                          description: The label's key.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                type: object
              queueingStrategy:
                default: BestEffortFIFO
                description: Under StrictFIFO, a Workload that does not fit holds up those behind it. Under BestEffortFIFO they pass it.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              preemption:
                properties:
                  withinClusterQueue:
                    default: Never
                    description: Which Workloads of this queue may be preempted.
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                  reclaimWithinCohort:
                    default: Never
                    description: Which Workloads of borrowing queues may be preempted for one that fits in this queue's nominal quota.
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  borrowWithinCohort:
                    properties:
                      policy:
                        default: Never
                        description: With LowerPriority, borrowers of a lower rank are preempted. It needs reclaimWithinCohort.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                      maxPriorityThreshold:
                        description: Only Workloads of at most this priority are preempted for a borrower.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                    default: {}
                    description: Which Workloads of borrowing queues may be preempted for one that must borrow too.
                type: object
                default: {}
                description: Who is shrunk or evicted for a Workload of this queue that does not fit.
              flavorFungibility:
                properties:
                  whenCanBorrow:
                    default: MayStopSearch
                    description: Whether to settle for a flavor in which the Workload has to borrow.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: Whether to settle for a flavor in which the Workload has to preempt.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                  preference:
                    description: Whether to borrow or to preempt, if whenCanBorrow and whenCanPreempt are both TryNextFlavor. Unset, borrow.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                type: object
                default: {}
                description: When the search through the flavors stops.
              fairSharing:
                description: The queue's weight in its cohort's spare quota, where fair sharing is on.
                properties:
                  weight:
                    anyOf:
                    - type: integer
                    - type: string
                    default: '1'
                    description: What is borrowed is divided by this to give the share. With 0, everyone else comes first.
                    x-kubernetes-int-or-string: true
                type: object
              priorityClassName:
                description: A WorkloadPriorityClass, or else a PriorityClass. Higher queues get spare quota first. Unset is 0.
                maxLength: 253
                type: string
              maxWaitSeconds:
                description: A Workload that has waited for longer goes ahead of those in higher queues.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              stopPolicy:
                default: None
                description: Hold admits nothing more. HoldAndDrain also evicts what runs.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
              admissionChecksStrategy:
                properties:
                  admissionChecks:
                    description: The checks.
                    items:
                      description: An admission check, and where it applies.
                      properties:
                        name:
                          description: The AdmissionCheck.
                          maxLength: 316
                          type: string
                        onFlavors:
                          description: It applies to Workloads that get one of these flavors. Empty, it applies to all.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 64
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - admissionChecks
                type: object
                description: Checks that a Workload must pass between getting quota and starting.
              admissionScope:
                properties:
                  admissionMode:
                    description: Under UsageBasedAdmissionFairSharing, the least-using LocalQueue goes first. It needs admissionFairSharing.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
                description: Whether past usage orders the queue.
              concurrentAdmissionPolicy:
                properties:
                  migration:
                    properties:
                      mode:
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                      constraints:
                        properties:
                          lastAcceptableFlavorName:
                            maxLength: 253
                            type: string
                        type: object
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
                description: Concurrent admission, which is not supported.
              reserveAfterSeconds:
                description: The first Workload that has waited this long gets a reservation, which only backfill passes. Unset is never.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              minRunSeconds:
                description: A Workload is not preempted until it has been admitted for this long. It still returns its loans.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
            type: object
            description: The quotas and policies.
          status:
            properties:
              conditions:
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
              pendingWorkloads:
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              reservingWorkloads:
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              admittedWorkloads:
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              allocated:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                type: object
              summary:
                properties:
                  allocated:
                    description: The quota that is held.
                    type: string
                  idle:
                    description: What a new Workload could get now. Only a ClusterQueue has it.
                    type: string
                  share:
                    description: The share, in percent. Only a ClusterQueue has it.
                    type: string
                type: object
              flavorsReservation:
                description: The quota that is held, by flavor.
                items:
                  description: How much of one flavor is held.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource is held.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: All that is held, borrowed or not.
                            x-kubernetes-int-or-string: true
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: The quota that admitted Workloads hold, by flavor.
                items:
                  description: How much of one flavor is held.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource is held.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: All that is held, borrowed or not.
                            x-kubernetes-int-or-string: true
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              idle:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                description: What a new Workload could get now, borrowing included, without preemption.
                type: object
              share:
                anyOf:
                - type: integer
                - type: string
                description: What is allocated, as a fraction of the most that the queue could ever get, for its fullest resource. Up to 1.
                x-kubernetes-int-or-string: true
              fairSharing:
                description: The queue's weighted share, where fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest borrowed fraction of any lendable resource, divided by the weight, times 1000. Lower goes first.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
            description: What is in use and what waits.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Cohort
      type: string
      jsonPath: .spec.cohort
    - name: Pending
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted
      type: integer
      jsonPath: .status.admittedWorkloads
    - name: Allocated
      type: string
      jsonPath: .status.summary.allocated
    - name: Idle
      type: string
      jsonPath: .status.summary.idle
    - name: Share
      type: string
      jsonPath: .status.summary.share
    - name: Strategy
      type: string
      jsonPath: .spec.queueingStrategy
      priority: 1
    - name: Active
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
      priority: 1
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A pool of quota, with the rules for who gets it. Jobs reach it through a LocalQueue.
        properties:
          metadata:
            type: object
          spec:
            properties:
              resourceGroups:
                description: The queue's quotas.
                items:
                  description: Resources that a pod must get from one and the same flavor.
                  properties:
                    coveredResources:
                      description: The resources of this group. A resource belongs to one group only.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                    flavors:
                      description: The flavors that offer them, in the order in which they are tried.
                      items:
                        description: The quotas in one flavor.
                        properties:
                          name:
                            description: The ResourceFlavor. Nothing is admitted while it does not exist.
                            maxLength: 253
                            type: string
                          resources:
                            description: One quota for each covered resource, in the same order.
                            items:
                              description: The quota of one resource in one flavor.
                              properties:
                                name:
                                  description: The resource, such as cpu, memory, pods or example.com/gpu.
                                  type: string
                                nominalQuota:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: How much is owned here. What is not in use can be lent within the cohort.
                                  x-kubernetes-int-or-string: true
                                borrowingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that may be borrowed on top of the nominal quota. Unset, there is no limit.
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most of the nominal quota that may be lent. Unset, all of it may.
                                  x-kubernetes-int-or-string: true
                                guarantee:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The part of the nominal quota that is never lent. Use either this or lendingLimit.
                                  x-kubernetes-int-or-string: true
                                capability:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that may ever be in use, borrowing included. Use either this or borrowingLimit.
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                maxItems: 16
                type: array
              namespaceSelector:
                description: The namespaces that may use the queue. {} means all of them; unset means none.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must have exactly these values.
                    type: object
                  matchExpressions:
                    description: Further tests of labels.
                    items:
                      description: A test of one label.
                      properties:
                        key:
                          description: The label's key.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                type: object
              queueingStrategy:
                default: BestEffortFIFO
                description: Under StrictFIFO, a Workload that does not fit holds up those behind it. Under BestEffortFIFO they pass it.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              preemption:
                properties:
                  withinClusterQueue:
                    default: Never
                    description: Which Workloads of this queue may be preempted.
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                  reclaimWithinCohort:
                    default: Never
                    description: Which Workloads of borrowing queues may be preempted for one that fits in this queue's nominal quota.
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  borrowWithinCohort:
                    properties:
                      policy:
                        default: Never
                        description: With LowerPriority, borrowers of a lower rank are preempted. It needs reclaimWithinCohort.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                      maxPriorityThreshold:
                        description: Only Workloads of at most this priority are preempted for a borrower.
                        format: int32
                        maximum: 2147483647
                        minimum: -2147483648
                        type: integer
                    type: object
                    default: {}
                    description: Which Workloads of borrowing queues may be preempted for one that must borrow too.
                type: object
                default: {}
                description: Who is shrunk or evicted for a Workload of this queue that does not fit.
              flavorFungibility:
                properties:
                  whenCanBorrow:
                    default: MayStopSearch
                    description: Whether to settle for a flavor in which the Workload has to borrow.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Borrow
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: Whether to settle for a flavor in which the Workload has to preempt.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Preempt
                    type: string
                  preference:
                    description: Whether to borrow or to preempt, if whenCanBorrow and whenCanPreempt are both TryNextFlavor. Unset, borrow.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                type: object
                default: {}
                description: When the search through the flavors stops.
              fairSharing:
                description: The queue's weight in its cohort's spare quota, where fair sharing is on.
                properties:
                  weight:
                    anyOf:
                    - type: integer
                    - type: string
                    default: '1'
                    description: What is borrowed is divided by this to give the share. With 0, everyone else comes first.
                    x-kubernetes-int-or-string: true
                type: object
              priorityClassName:
                description: A WorkloadPriorityClass, or else a PriorityClass. Higher queues get spare quota first. Unset is 0.
                maxLength: 253
                type: string
              maxWaitSeconds:
                description: A Workload that has waited for longer goes ahead of those in higher queues.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              stopPolicy:
                default: None
                description: Hold admits nothing more. HoldAndDrain also evicts what runs.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
              admissionChecksStrategy:
                properties:
                  admissionChecks:
                    description: The checks.
                    items:
                      description: An admission check, and where it applies.
                      properties:
                        name:
                          description: The AdmissionCheck.
                          maxLength: 316
                          type: string
                        onFlavors:
                          description: It applies to Workloads that get one of these flavors. Empty, it applies to all.
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 64
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - admissionChecks
                type: object
                description: Checks that a Workload must pass between getting quota and starting.
              admissionScope:
                properties:
                  admissionMode:
                    description: Under UsageBasedAdmissionFairSharing, the least-using LocalQueue goes first. It needs admissionFairSharing.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
                description: Whether past usage orders the queue.
              concurrentAdmissionPolicy:
                properties:
                  migration:
                    properties:
                      mode:
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                      constraints:
                        properties:
                          lastAcceptableFlavorName:
                            maxLength: 253
                            type: string
                        type: object
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
                description: Concurrent admission, which is not supported.
              reserveAfterSeconds:
                description: The first Workload that has waited this long gets a reservation, which only backfill passes. Unset is never.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              minRunSeconds:
                description: A Workload is not preempted until it has been admitted for this long. It still returns its loans.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              cohort:
                description: The cohort in which the queue lends and borrows. No Cohort object of that name has to exist.
                maxLength: 253
                type: string
              admissionChecks:
                type: array
                maxItems: 64
                items:
                  type: string
                  maxLength: 316
                description: AdmissionChecks that apply to every flavor.
            type: object
            description: The quotas and policies.
            x-kubernetes-validations:
            - rule: '!has(self.admissionChecksStrategy) || !has(self.admissionChecks) || size(self.admissionChecks) == 0'
              message: give admissionChecks or admissionChecksStrategy, not both
          status:
            properties:
              conditions:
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
              pendingWorkloads:
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              reservingWorkloads:
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              admittedWorkloads:
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              allocated:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                type: object
              summary:
                properties:
                  allocated:
                    description: The quota that is held.
                    type: string
                  idle:
                    description: What a new Workload could get now. Only a ClusterQueue has it.
                    type: string
                  share:
                    description: The share, in percent. Only a ClusterQueue has it.
                    type: string
                type: object
              flavorsReservation:
                description: The quota that is held, by flavor.
                items:
                  description: How much of one flavor is held.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource is held.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: All that is held, borrowed or not.
                            x-kubernetes-int-or-string: true
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: The quota that admitted Workloads hold, by flavor.
                items:
                  description: How much of one flavor is held.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource is held.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: All that is held, borrowed or not.
                            x-kubernetes-int-or-string: true
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              idle:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  x-kubernetes-int-or-string: true
                description: What a new Workload could get now, borrowing included, without preemption.
                type: object
              share:
                anyOf:
                - type: integer
                - type: string
                description: What is allocated, as a fraction of the most that the queue could ever get, for its fullest resource. Up to 1.
                x-kubernetes-int-or-string: true
              fairSharing:
                description: The queue's weighted share, where fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest borrowed fraction of any lendable resource, divided by the weight, times 1000. Lower goes first.
                    format: int64
                    type: integer
                  admissionFairSharingStatus:
                    description: Accepted, and not stored.
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - weightedShare
                type: object
              pendingWorkloadsStatus:
                description: Accepted, and not stored.
                x-kubernetes-preserve-unknown-fields: true
            type: object
            description: What is in use and what waits.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions:
      - v1
      clientConfig:
        service:
          namespace: tidegate-system
          name: tidegate-webhook
          port: 443
          path: /convert
        url: null
