"""Built-in kinds that bear on a pod's request, a Job's priority, or who may use a queue."""

from dataclasses import dataclass, field

from tidegate.api.fields import Resources
from tidegate.api.meta import Object
from tidegate.api.pod import Toleration


@dataclass(slots=True, kw_only=True)
class Namespace(Object):
    pass


@dataclass(slots=True, kw_only=True)
class LimitRangeItem:
    type: str = ""
    default: Resources = field(default_factory=dict)
    default_request: Resources = field(default_factory=dict)
    min: Resources = field(default_factory=dict)
    max: Resources = field(default_factory=dict)
    max_limit_request_ratio: Resources = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class LimitRangeSpec:
    limits: tuple[LimitRangeItem, ...] = ()


@dataclass(slots=True, kw_only=True)
class LimitRange(Object):
    spec: LimitRangeSpec = field(default_factory=LimitRangeSpec)


@dataclass(slots=True, kw_only=True)
class Overhead:
    pod_fixed: Resources = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Scheduling:
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()


@dataclass(slots=True, kw_only=True)
class RuntimeClass(Object):
    overhead: Overhead = field(default_factory=Overhead)
    scheduling: Scheduling = field(default_factory=Scheduling)


@dataclass(slots=True, kw_only=True)
class PriorityClass(Object):
    value: int = 0
    global_default: bool = False
