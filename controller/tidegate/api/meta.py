"""What all Kubernetes objects share: metadata, conditions and label selectors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from tidegate.api.fields import ALWAYS_WRITTEN, Message, Timestamp, keyed


@dataclass(slots=True, kw_only=True)
class OwnerReference:
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool | None = None
    block_owner_deletion: bool | None = None

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


@dataclass(slots=True, kw_only=True)
class ObjectMeta:
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int | None = None
    creation_timestamp: Timestamp = ""
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    owner_references: tuple[OwnerReference, ...] = ()
    finalizers: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def version(self) -> int:
        return int(self.resource_version or 0)

    @property
    def controller(self) -> OwnerReference | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


@dataclass(slots=True, kw_only=True)
class Object:
    """The base of every top-level object."""

    metadata: ObjectMeta = field(default_factory=ObjectMeta)


@dataclass(slots=True, kw_only=True)
class Unstructured(Object):
    """An object whose spec and status stay JSON data. `kinds.unstructured` makes a subclass for each such kind."""

    spec: dict[str, Any] = field(default_factory=dict)
    status: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Condition:
    """One aspect of an object's state."""

    type: str
    """What the condition is about."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str = ""
    """Why, as one word for programs."""
    message: Annotated[Message, ALWAYS_WRITTEN] = ""
    """Why, for people."""
    last_transition_time: Timestamp = ""
    """When the status last changed."""
    observed_generation: int | None = None
    """The generation of the object that was judged."""


Conditions = Annotated[tuple[Condition, ...], keyed("type", most=16)]


def find_condition(conditions: Iterable[Condition], type: str) -> Condition | None:
    for condition in conditions:
        if condition.type == type:
            return condition
    return None


def is_true(conditions: Iterable[Condition], type: str) -> bool:
    condition = find_condition(conditions, type)
    return condition is not None and condition.status == "True"


@dataclass(slots=True, kw_only=True)
class Requirement:
    """A test of one label."""

    key: str
    """The label's key."""
    operator: str
    """In, NotIn, Exists or DoesNotExist."""
    values: tuple[str, ...] = ()
    """The values for In and NotIn."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt":  # only in node affinity
                return self._compares(value)
        return False

    def _compares(self, value: str | None) -> bool:
        try:
            (bound,) = self.values
            difference = int(value or "") - int(bound)
        except ValueError:
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0


@dataclass(slots=True, kw_only=True)
class LabelSelector:
    """Selects the objects that pass all of its tests. An empty selector selects everything."""

    match_labels: dict[str, str] = field(default_factory=dict)
    """Labels that must have exactly these values."""
    match_expressions: tuple[Requirement, ...] = ()
    """Further tests of labels."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.matches(labels) for requirement in self.match_expressions
        )
