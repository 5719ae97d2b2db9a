"""A pod of a queued job: what it requests, and how it is doing."""

from dataclasses import dataclass, field

from tidegate.api.fields import Resources
from tidegate.api.meta import Object
from tidegate.api.pod import Container, ResourceRequirements


@dataclass(slots=True, kw_only=True)
class LivePodSpec:
    node_name: str = ""
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    overhead: Resources = field(default_factory=dict)
    resources: ResourceRequirements | None = None


@dataclass(slots=True, kw_only=True)
class LivePodCondition:
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""


@dataclass(slots=True, kw_only=True)
class Waiting:
    reason: str = ""
    message: str = ""


@dataclass(slots=True, kw_only=True)
class Terminated:
    exit_code: int = 0
    reason: str = ""


@dataclass(slots=True, kw_only=True)
class ContainerState:
    waiting: Waiting | None = None
    terminated: Terminated | None = None


@dataclass(slots=True, kw_only=True)
class ContainerStatus:
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState | None = None


@dataclass(slots=True, kw_only=True)
class PodStatus:
    phase: str = ""
    conditions: tuple[LivePodCondition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()


@dataclass(slots=True, kw_only=True)
class Pod(Object):
    spec: LivePodSpec = field(default_factory=LivePodSpec)
    status: PodStatus = field(default_factory=PodStatus)
