# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    singular: localqueue
    shortNames:
    - lq
    - queue
    - queues
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: ClusterQueue
      type: string
      jsonPath: .spec.clusterQueue
    - name: Pending
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted
      type: integer
      jsonPath: .status.admittedWorkloads
    - name: Allocated
      type: string
      jsonPath: .status.summary.allocated
    - name: Active
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
      priority: 1
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A namespace's way into a ClusterQueue. A Job names it in the label kueue.x-k8s.io/queue-name.
        properties:
          metadata:
            type: object
          spec:
            properties:
              clusterQueue:
                description: The ClusterQueue that provides the quota. It cannot be changed.
                maxLength: 253
                type: string
              stopPolicy:
                default: None
                description: Hold admits nothing more. HoldAndDrain also evicts what runs.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
              fairSharing:
                description: Under usage-based fair sharing, the queue's past usage is divided by this weight.
                properties:
                  weight:
                    anyOf:
                    - type: integer
                    - type: string
                    default: '1'
                    description: What is borrowed is divided by this to give the share. With 0, everyone else comes first.
                    x-kubernetes-int-or-string: true
                type: object
            type: object
            description: Where the queue leads.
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
                description: The quota that is held through this queue, by flavor.
                items:
                  description: How much of one flavor the queue's Workloads hold.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource the queue's Workloads hold.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount.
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
                description: The quota that this queue's admitted Workloads hold, by flavor.
                items:
                  description: How much of one flavor the queue's Workloads hold.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource the queue's Workloads hold.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount.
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
              fairSharing:
                properties:
                  weightedShare:
                    format: int64
                    type: integer
                  admissionFairSharingStatus:
                    properties:
                      consumedResources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          x-kubernetes-int-or-string: true
                        description: The quota that was held, as an average in which older samples count for less.
                        type: object
                      lastUpdate:
                        description: When the last of those samples was taken.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                    description: What the queue has used. A controller that starts goes on from here.
                required:
                - weightedShare
                type: object
                description: The queue's past usage, under usage-based fair sharing.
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
    - name: ClusterQueue
      type: string
      jsonPath: .spec.clusterQueue
    - name: Pending
      type: integer
      jsonPath: .status.pendingWorkloads
    - name: Admitted
      type: integer
      jsonPath: .status.admittedWorkloads
    - name: Allocated
      type: string
      jsonPath: .status.summary.allocated
    - name: Active
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
      priority: 1
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A namespace's way into a ClusterQueue. A Job names it in the label kueue.x-k8s.io/queue-name.
        properties:
          metadata:
            type: object
          spec:
            properties:
              clusterQueue:
                description: The ClusterQueue that provides the quota. It cannot be changed.
                maxLength: 253
                type: string
              stopPolicy:
                default: None
                description: Hold admits nothing more. HoldAndDrain also evicts what runs.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
              fairSharing:
                description: Under usage-based fair sharing, the queue's past usage is divided by this weight.
                properties:
                  weight:
                    anyOf:
                    - type: integer
                    - type: string
                    default: '1'
                    description: What is borrowed is divided by this to give the share. With 0, everyone else comes first.
                    x-kubernetes-int-or-string: true
                type: object
            type: object
            description: Where the queue leads.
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
                description: The quota that is held through this queue, by flavor.
                items:
                  description: How much of one flavor the queue's Workloads hold.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource the queue's Workloads hold.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount.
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
              fairSharing:
                properties:
                  weightedShare:
                    format: int64
                    type: integer
                  admissionFairSharingStatus:
                    properties:
                      consumedResources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          x-kubernetes-int-or-string: true
                        description: The quota that was held, as an average in which older samples count for less.
                        type: object
                      lastUpdate:
                        description: When the last of those samples was taken.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                    description: What the queue has used. A controller that starts goes on from here.
                required:
                - weightedShare
                type: object
                description: The queue's past usage, under usage-based fair sharing.
              flavorUsage:
                description: The quota that this queue's admitted Workloads hold, by flavor.
                items:
                  description: How much of one flavor the queue's Workloads hold.
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      type: string
                    resources:
                      description: The amounts, by resource.
                      items:
                        description: How much of one resource the queue's Workloads hold.
                        properties:
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount.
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
              flavors:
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
