# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    shortNames:
    - topo
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Widest level
      type: string
      jsonPath: .spec.levels[0].nodeLabel
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: How nodes are grouped. On a ResourceFlavor that names it, pods are admitted only if nodes have room for them.
        properties:
          metadata:
            type: object
          spec:
            properties:
              levels:
                description: The levels, the widest first. kubernetes.io/hostname can only be the last.
                items:
                  description: One level of domains, such as racks.
                  properties:
                    nodeLabel:
                      description: The node label whose value names a node's domain at this level.
                      maxLength: 316
                      minLength: 1
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
            required:
            - levels
            type: object
            description: The levels of domains.
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Widest level
      type: string
      jsonPath: .spec.levels[0].nodeLabel
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: How nodes are grouped. On a ResourceFlavor that names it, pods are admitted only if nodes have room for them.
        properties:
          metadata:
            type: object
          spec:
            properties:
              levels:
                description: The levels, the widest first. kubernetes.io/hostname can only be the last.
                items:
                  description: One level of domains, such as racks.
                  properties:
                    nodeLabel:
                      description: The node label whose value names a node's domain at this level.
                      maxLength: 316
                      minLength: 1
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
            required:
            - levels
            type: object
            description: The levels of domains.
          apiVersion:
            type: string
          kind:
            type: string
        required:
        - spec
        type: object
