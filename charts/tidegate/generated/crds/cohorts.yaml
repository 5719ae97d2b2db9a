# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    singular: cohort
    shortNames:
    - co
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Parent
      type: string
      jsonPath: .spec.parentName
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A group of ClusterQueues and other cohorts that lend each other the quota that they do not use.
        properties:
          metadata:
            type: object
          spec:
            properties:
              parentName:
                description: The cohort above this one. A cycle stops admission in the whole tree.
                maxLength: 253
                type: string
              resourceGroups:
                description: Quota that the members share on top of their own, and limits on what they lend to and borrow from the parent.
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
              fairSharing:
                description: The cohort's weight in its parent's spare quota, where fair sharing is on.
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
            description: The cohort's place in its tree, and its own quota.
          status:
            properties:
              fairSharing:
                description: The cohort's weighted share, where fair sharing is on.
                properties:
                  weightedShare:
                    description: The largest borrowed fraction of any lendable resource, divided by the weight, times 1000. Lower goes first.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
            type: object
            description: What the cohort borrows.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Parent
      type: string
      jsonPath: .spec.parentName
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A group of ClusterQueues and other cohorts that lend each other the quota that they do not use.
        properties:
          metadata:
            type: object
          spec:
            properties:
              parentName:
                description: The cohort above this one. A cycle stops admission in the whole tree.
                maxLength: 253
                type: string
              resourceGroups:
                description: Quota that the members share on top of their own, and limits on what they lend to and borrow from the parent.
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
              fairSharing:
                description: The cohort's weight in its parent's spare quota, where fair sharing is on.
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
            description: The cohort's place in its tree, and its own quota.
          status:
            properties:
              fairSharing:
                description: The cohort's weighted share, where fair sharing is on.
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
            type: object
            description: What the cohort borrows.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
