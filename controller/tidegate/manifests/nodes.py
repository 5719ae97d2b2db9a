"""Reads Nodes from files, as `kubectl get nodes -o yaml` prints them or as briefly as people write them."""

from collections.abc import Iterator
from dataclasses import replace

from tidegate.api.names import HOSTNAME_LABEL, PODS_RESOURCE
from tidegate.api.node import Node, NodeStatus
from tidegate.api.pod import PodCondition
from tidegate.api.validation.syntax import amount_faults

USUAL_POD_LIMIT = "110"


def as_registered(node: Node) -> Node:
    """The node with what its kubelet would add: two labels, a limit of pods, and a Ready condition."""
    metadata = node.metadata
    status = node.status
    allocatable = {PODS_RESOURCE: USUAL_POD_LIMIT} | status.allocatable
    conditions = status.conditions or (PodCondition(type="Ready", status="True"),)
    metadata = replace(metadata, labels={HOSTNAME_LABEL: metadata.name, "kubernetes.io/os": "linux"} | metadata.labels)
    return replace(node, metadata=metadata, status=NodeStatus(allocatable=allocatable, conditions=conditions))


def node_faults(node: Node) -> Iterator[str]:
    if not node.status.allocatable:
        yield "status.allocatable: is required, with the resources that pods may use"
    for resource, amount in node.status.allocatable.items():
        yield from amount_faults(f"status.allocatable[{resource}]", amount)
