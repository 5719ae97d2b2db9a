# Written by hack/generate_chart.py. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    singular: resourceflavor
    shortNames:
    - rf
    - flavor
    - flavors
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Node labels
      type: string
      jsonPath: .spec.nodeLabels
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A kind of node, such as spot instances or one model of GPU. Quotas are set per flavor.
        properties:
          metadata:
            type: object
          spec:
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: Labels of the flavor's nodes. Pods must not rule them out, and get them as a node selector.
                maxProperties: 8
                type: object
              nodeTaints:
                description: Taints of the flavor's nodes. Pods must tolerate those with the effect NoSchedule or NoExecute.
                items:
                  description: A taint that nodes carry.
                  properties:
                    key:
                      description: The taint's key.
                      type: string
                    value:
                      description: The taint's value.
                      type: string
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    timeAdded:
                      description: When the taint was added.
                      format: date-time
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                maxItems: 8
                type: array
              tolerations:
                description: Tolerations that are added to pods that get the flavor.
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
              topologyName:
                description: A Topology. With one, pods are admitted only if the flavor's nodes have room for them. It cannot change.
                maxLength: 253
                type: string
            type: object
            description: Which nodes are meant. Empty, it is any node.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
  - name: v1beta1
    served: true
    storage: false
    additionalPrinterColumns:
    - name: Node labels
      type: string
      jsonPath: .spec.nodeLabels
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A kind of node, such as spot instances or one model of GPU. Quotas are set per flavor.
        properties:
          metadata:
            type: object
          spec:
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: Labels of the flavor's nodes. Pods must not rule them out, and get them as a node selector.
                maxProperties: 8
                type: object
              nodeTaints:
                description: Taints of the flavor's nodes. Pods must tolerate those with the effect NoSchedule or NoExecute.
                items:
                  description: A taint that nodes carry.
                  properties:
                    key:
                      description: The taint's key.
                      type: string
                    value:
                      description: The taint's value.
                      type: string
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    timeAdded:
                      description: When the taint was added.
                      format: date-time
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                maxItems: 8
                type: array
              tolerations:
                description: Tolerations that are added to pods that get the flavor.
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
              topologyName:
                description: A Topology. With one, pods are admitted only if the flavor's nodes have room for them. It cannot change.
                maxLength: 253
                type: string
            type: object
            description: Which nodes are meant. Empty, it is any node.
          apiVersion:
            type: string
          kind:
            type: string
        type: object
