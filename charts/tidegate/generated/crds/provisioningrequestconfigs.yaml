# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    singular: provisioningrequestconfig
    shortNames:
    - prc
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Class
      type: string
      jsonPath: .spec.provisioningClassName
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: The settings of an AdmissionCheck that asks an autoscaler for nodes.
        properties:
          metadata:
            type: object
          spec:
            properties:
              provisioningClassName:
                description: How the autoscaler is to provide the nodes. The autoscaler defines the classes.
                maxLength: 253
                type: string
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings for that class. A Job's annotation provreq.kueue.x-k8s.io/NAME overrides one.
                maxProperties: 100
                type: object
              managedResources:
                description: Nodes are requested only for pod sets that ask for one of these. Empty means for all.
                items:
                  type: string
                maxItems: 100
                type: array
              retryStrategy:
                properties:
                  backoffLimitCount:
                    default: 3
                    description: How often a failed request is made again before the Workload is deactivated.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  backoffBaseSeconds:
                    default: 60
                    description: The pause after the first failure. It doubles with each further one.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest pause.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                default: {}
                description: What to do when a request fails.
              podSetUpdates:
                properties:
                  nodeSelector:
                    description: Node labels that the pods must require, so that they land on the new nodes.
                    items:
                      properties:
                        key:
                          description: The node label.
                          maxLength: 317
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The key, in the request's status.provisioningClassDetails, of the label's value.
                          maxLength: 32768
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                type: object
                description: What to add to the pods once their nodes are there.
              podSetMergePolicy:
                description: Which pod sets are requested as one. Unset, none are.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
            required:
            - provisioningClassName
            type: object
            description: What to ask for, and how.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Class
      type: string
      jsonPath: .spec.provisioningClassName
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: The settings of an AdmissionCheck that asks an autoscaler for nodes.
        properties:
          metadata:
            type: object
          spec:
            properties:
              provisioningClassName:
                description: How the autoscaler is to provide the nodes. The autoscaler defines the classes.
                maxLength: 253
                type: string
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Settings for that class. A Job's annotation provreq.kueue.x-k8s.io/NAME overrides one.
                maxProperties: 100
                type: object
              managedResources:
                description: Nodes are requested only for pod sets that ask for one of these. Empty means for all.
                items:
                  type: string
                maxItems: 100
                type: array
              retryStrategy:
                properties:
                  backoffLimitCount:
                    default: 3
                    description: How often a failed request is made again before the Workload is deactivated.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  backoffBaseSeconds:
                    default: 60
                    description: The pause after the first failure. It doubles with each further one.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest pause.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                default: {}
                description: What to do when a request fails.
              podSetUpdates:
                properties:
                  nodeSelector:
                    description: Node labels that the pods must require, so that they land on the new nodes.
                    items:
                      properties:
                        key:
                          description: The node label.
                          maxLength: 317
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The key, in the request's status.provisioningClassDetails, of the label's value.
                          maxLength: 32768
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                type: object
                description: What to add to the pods once their nodes are there.
              podSetMergePolicy:
                description: Which pod sets are requested as one. Unset, none are.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
            required:
            - provisioningClassName
            type: object
            description: What to ask for, and how.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
