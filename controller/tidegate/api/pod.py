"""The parts of a pod and its template that decide what it is charged and where it may run."""

from dataclasses import dataclass, field

from tidegate.api.fields import Resources, Timestamp
from tidegate.api.meta import LabelSelector, Requirement

_ANY_ADDRESS = "0.0.0.0"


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
    """Equal, which is the default, or Exists. A pod's own may also be Gt or Lt."""
    value: str = ""
    """The value that Equal compares with."""
    effect: str = ""
    """The effect of the taints that it matches. Empty matches every effect."""
    toleration_seconds: int | None = None
    """How long a pod may stay on a node with a NoExecute taint."""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("Gt", "Lt"):
            comparison = Requirement(key=taint.key, operator=self.operator, values=(self.value,))
            return comparison.matches({taint.key: taint.value})
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)


@dataclass(slots=True, kw_only=True)
class ResourceRequirements:
    requests: Resources = field(default_factory=dict)
    limits: Resources = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class ContainerPort:
    container_port: int = 0
    host_port: int = 0
    host_i_p: str = ""  # so spelled that it is read and written as hostIP
    protocol: str = ""


@dataclass(slots=True, kw_only=True)
class Container:
    name: str = ""
    resources: ResourceRequirements = field(default_factory=ResourceRequirements)
    restart_policy: str = ""
    ports: tuple[ContainerPort, ...] = field(default=(), repr=False)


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
class PodAffinityTerm:
    label_selector: LabelSelector | None = None
    topology_key: str = ""
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


@dataclass(slots=True, kw_only=True)
class PodAntiAffinity:
    required_during_scheduling_ignored_during_execution: tuple[PodAffinityTerm, ...] = ()


@dataclass(slots=True, kw_only=True)
class Affinity:
    node_affinity: NodeAffinity | None = None
    pod_anti_affinity: PodAntiAffinity | None = field(default=None, repr=False)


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
    # A pod's stored role hash is a digest of the repr, so the fields that came later are left out of that.
    node_name: str = field(default="", repr=False)
    host_network: bool | None = field(default=None, repr=False)

    @property
    def anti_affinity_terms(self) -> tuple[PodAffinityTerm, ...]:
        """The terms of the required pod anti-affinity. All must hold."""
        if not self.affinity or not self.affinity.pod_anti_affinity:
            return ()
        return self.affinity.pod_anti_affinity.required_during_scheduling_ignored_during_execution

    @property
    def host_ports(self) -> set[tuple[str, int, str]]:
        """The ports that it takes on its node, as (address, number, protocol). No address stands for all."""
        sidecars = [container for container in self.init_containers if container.restart_policy == "Always"]
        taken = set()
        for container in (*sidecars, *self.containers):
            for port in container.ports:
                number = port.container_port if self.host_network else port.host_port
                address = "" if port.host_i_p == _ANY_ADDRESS else port.host_i_p
                if number > 0:
                    taken.add((address, number, port.protocol or "TCP"))
        return taken

    @property
    def required_node_terms(self) -> tuple[NodeSelectorTerm, ...]:
        """The terms of the required node affinity. A node must match one, unless there are none."""
        if not self.affinity or not self.affinity.node_affinity:
            return ()
        required = self.affinity.node_affinity.required_during_scheduling_ignored_during_execution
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
