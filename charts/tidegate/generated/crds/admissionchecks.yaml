# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    singular: admissioncheck
    shortNames:
    - ac
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Controller
      type: string
      jsonPath: .spec.controllerName
    - name: Active
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A test by another controller that a Workload must pass between getting quota and starting.
        properties:
          metadata:
            type: object
          spec:
            properties:
              controllerName:
                description: The controller that decides the check. It cannot be changed.
                maxLength: 253
                type: string
              parameters:
                properties:
                  apiGroup:
                    description: The object's API group.
                    maxLength: 253
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 63
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
                description: An object with settings for that controller.
            required:
            - controllerName
            type: object
            description: Who decides the check.
          status:
            properties:
              conditions:
                description: The check's controller sets Active. Until then, queues that use the check admit nothing.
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
            type: object
            description: Whether the check is in service.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Controller
      type: string
      jsonPath: .spec.controllerName
    - name: Active
      type: string
      jsonPath: .status.conditions[?(@.type=='Active')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A test by another controller that a Workload must pass between getting quota and starting.
        properties:
          metadata:
            type: object
          spec:
            properties:
              controllerName:
                description: The controller that decides the check. It cannot be changed.
                maxLength: 253
                type: string
              parameters:
                properties:
                  apiGroup:
                    description: The object's API group.
                    maxLength: 253
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 63
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
                description: An object with settings for that controller.
              retryDelayMinutes:
                description: Accepted, and not stored.
                x-kubernetes-preserve-unknown-fields: true
            required:
            - controllerName
            type: object
            description: Who decides the check.
          status:
            properties:
              conditions:
                description: The check's controller sets Active. Until then, queues that use the check admit nothing.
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
            type: object
            description: Whether the check is in service.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
