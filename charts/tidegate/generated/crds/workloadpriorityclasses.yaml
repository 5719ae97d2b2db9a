# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    singular: workloadpriorityclass
    shortNames:
    - wpc
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Value
      type: integer
      jsonPath: .value
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A priority for queueing and preemption that leaves the pods' own priority alone.
        properties:
          metadata:
            type: object
          value:
            description: The priority. Higher goes first.
            format: int32
            maximum: 2147483647
            minimum: -2147483648
            type: integer
          description:
            description: When to use the class, for people.
            maxLength: 2048
            type: string
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - value
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Value
      type: integer
      jsonPath: .value
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A priority for queueing and preemption that leaves the pods' own priority alone.
        properties:
          metadata:
            type: object
          value:
            description: The priority. Higher goes first.
            format: int32
            maximum: 2147483647
            minimum: -2147483648
            type: integer
          description:
            description: When to use the class, for people.
            maxLength: 2048
            type: string
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - value
        type: object
