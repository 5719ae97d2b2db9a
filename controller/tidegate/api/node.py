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
class SchedulingCondition:
    type: str
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None


@dataclass(slots=True, kw_only=True)
class PodPhase:
    phase: str = ""
    conditions: tuple[SchedulingCondition, ...] = ()
    nominated_node_name: str = ""

    @property
    def refusal(self) -> SchedulingCondition | None:
        """The condition by which kube-scheduler has turned the pod down, unless it is making room for it."""
        for condition in self.conditions:
            if (condition.type, condition.reason) == ("PodScheduled", "Unschedulable"):
                return None if self.nominated_node_name else condition
        return None


@dataclass(slots=True, kw_only=True)
class Pod(Object):
    """Any pod of the cluster, with its requests. `live_pod.Pod` is slimmer, for counting those of queued jobs."""

    spec: PodSpec = field(default_factory=PodSpec)
    status: PodPhase = field(default_factory=PodPhase)
