# Two racks of two nodes, with 8 GPUs on each node. For `tidegate sandbox --nodes`, `simulate` and `check`.
apiVersion: v1
kind: Node
metadata:
  name: gpu-a1
  labels: {example.com/pool: gpu, example.com/rack: rack-a}
status:
  allocatable: {cpu: 96, memory: 768Gi, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-a2
  labels: {example.com/pool: gpu, example.com/rack: rack-a}
status:
  allocatable: {cpu: 96, memory: 768Gi, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-b1
  labels: {example.com/pool: gpu, example.com/rack: rack-b}
status:
  allocatable: {cpu: 96, memory: 768Gi, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-b2
  labels: {example.com/pool: gpu, example.com/rack: rack-b}
status:
  allocatable: {cpu: 96, memory: 768Gi, nvidia.com/gpu: 8}
