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
      jsonPath: .status.allocated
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
                description: For usage-based fair sharing, which is not supported. Any weight but 1 is refused.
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
                  description: One fact about an object's state.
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
                        type: object
                      lastUpdate:
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                required:
                - weightedShare
                type: object
                description: For usage-based fair sharing, which is not supported.
            type: object
            description: What is in use and what waits.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
