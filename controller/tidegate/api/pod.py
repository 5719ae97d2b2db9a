"""The parts of a pod and its template that decide what it is charged and where it may run."""

from dataclasses import dataclass, field

from tidegate.api.fields import Resources, Timestamp
from tidegate.api.meta import Requirement


@dataclass(slots=True, kw_only=True)
class Taint:
    """A taint that nodes carry."""

    key: str
    """The taint's key."""
    value: str = ""
    """The taint's value."""
    effect: str
    """NoSchedule, PreferNoSchedule or NoExecute."""
    time_added: Timestamp = ""
    """When the taint was added."""


@dataclass(slots=True, kw_only=True)
class Toleration:
    """Lets a pod run on nodes with a matching taint."""

    key: str = ""
    """The key of the taints that it matches. Empty, with the operator Exists, it matches every key."""
    operator: str = ""
    """Equal, which is the default, or Exists."""
    value: str = ""
    """The value that Equal compares with."""
    effect: str = ""
    """The effect of the taints that it matches. Empty matches every effect."""
    toleration_seconds: int | None = None
    """How long a pod may stay on a node with a NoExecute taint."""

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value))
        )


@dataclass(slots=True, kw_only=True)
class ResourceRequirements:
    requests: Resources = field(default_factory=dict)
    limits: Resources = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Container:
    name: str = ""
    resources: ResourceRequirements = field(default_factory=ResourceRequirements)
    restart_policy: str = ""


@dataclass(slots=True, kw_only=True)
class NodeSelectorTerm:
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


@dataclass(slots=True, kw_only=True)
class NodeSelector:
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


@dataclass(slots=True, kw_only=True)
class NodeAffinity:
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None


@dataclass(slots=True, kw_only=True)
class Affinity:
    node_affinity: NodeAffinity | None = None


@dataclass(slots=True, kw_only=True)
class SchedulingGate:
    name: str


@dataclass(slots=True, kw_only=True)
class PodSpec:
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    overhead: Resources = field(default_factory=dict)
    resources: ResourceRequirements | None = None
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity | None = None
    runtime_class_name: str = ""
    priority_class_name: str = ""
    termination_grace_period_seconds: int | None = None
    scheduling_gates: tuple[SchedulingGate, ...] = ()

    @property
    def required_node_terms(self) -> tuple[NodeSelectorTerm, ...]:
        """The terms of the required node affinity. A node must match one, unless there are none."""
        nodes = self.affinity.node_affinity if self.affinity else None
        required = nodes.required_during_scheduling_ignored_during_execution if nodes else None
        return required.node_selector_terms if required else ()


@dataclass(slots=True, kw_only=True)
class TemplateMeta:
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class PodTemplate:
    metadata: TemplateMeta = field(default_factory=TemplateMeta)
    spec: PodSpec = field(default_factory=PodSpec)


@dataclass(slots=True, kw_only=True)
class PodCondition:
    type: str
    status: str = ""
