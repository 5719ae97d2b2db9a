"""Nodes, and pods as far as they take room on them. Both are read only while a Topology is in use."""

from dataclasses import dataclass, field

from tidegate.api.fields import Resources
from tidegate.api.meta import Object
from tidegate.api.pod import PodCondition, PodSpec, Taint


@dataclass(slots=True, kw_only=True)
class NodeSpec:
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


@dataclass(slots=True, kw_only=True)
class NodeStatus:
    allocatable: Resources = field(default_factory=dict)
    conditions: tuple[PodCondition, ...] = ()


@dataclass(slots=True, kw_only=True)
class Node(Object):
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)

    @property
    def is_ready(self) -> bool:
        return any(each.type == "Ready" and each.status == "True" for each in self.status.conditions)


@dataclass(slots=True, kw_only=True)
class BoundPodSpec(PodSpec):
    node_name: str = ""


@dataclass(slots=True, kw_only=True)
class PodPhase:
    phase: str = ""


@dataclass(slots=True, kw_only=True)
class Pod(Object):
    """Any pod of the cluster, with its requests. `live_pod.Pod` is slimmer, for counting those of queued jobs."""

    spec: BoundPodSpec = field(default_factory=BoundPodSpec)
    status: PodPhase = field(default_factory=PodPhase)
