"""The description of a kind with a suspend field: where that field, its pod sets and its outcome are.

Tidegate's own are in integrations/descriptions, and an operator's in the Configuration.
"""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from tidegate.api.codec import describe_error, parse
from tidegate.api.paths import EVERY, parse_path, value_at, values_at
from tidegate.api.pod import PodTemplate
from tidegate.api.settings import Settings

_SHORT_NAME = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"


def _checked(text: str, *, roots: tuple[str, ...] = (), one: bool = True) -> str:
    path = parse_path(text)
    if one and EVERY in path:
        raise ValueError(f"{text!r} must lead to one value, so it cannot have a {EVERY}")
    if roots and (not path or path[0] not in roots):
        raise ValueError(f"{text!r} must begin with {' or '.join(roots)}")
    return text


def _not_empty(items: tuple[Any, ...]) -> tuple[Any, ...]:
    """Refuse an empty list. `min_length` would also call a list too short whose only item is faulty."""
    if not items:
        raise ValueError("must have at least one item")
    return items


def _readable(template: dict[str, Any]) -> dict[str, Any]:
    try:
        parse(PodTemplate, template)
    except ValidationError as error:
        raise ValueError(describe_error(error)) from None
    return template


_AnyPath = Annotated[str, AfterValidator(partial(_checked, roots=("metadata", "spec", "status"), one=False))]
_SpecPath = Annotated[str, AfterValidator(partial(_checked, roots=("spec",)))]
_InnerPath = Annotated[str, Field(min_length=1), AfterValidator(_checked)]  # from the pod set's own place
_Template = Annotated[dict[str, Any], AfterValidator(_readable)]
_Label = Annotated[str, Field(pattern=r"^([-.a-z0-9]+/)?[-.\w]+$", max_length=317)]
_Values = tuple[str | bool | int, ...]


class SimpleTest(Settings):
    """A test of an object: either that a `condition` is true, or of the value at a `path`.

    That value must be `in` a list, or `notIn` one. With neither, it must be set, and not false or 0.
    """

    condition: str = ""
    path: _AnyPath | None = None
    among: _Values | None = Field(default=None, alias="in")
    not_in: _Values | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        comparisons = [values for values in (self.among, self.not_in) if values is not None]
        tests_a_condition = self.condition and not self.path and not comparisons
        tests_a_path = self.path and not self.condition and len(comparisons) <= 1
        if not (tests_a_condition or tests_a_path):
            raise ValueError("give either a condition, or a path with at most one of in and notIn")
        return self

    def holds(self, data: Any) -> bool:
        if not self.path:
            return self.true_condition(data) is not None
        found = values_at(data, parse_path(self.path))
        if self.not_in is not None:
            return all(value not in self.not_in for value in found)
        if self.among is not None:
            return any(value in self.among for value in found)
        return any(found)

    def true_condition(self, data: Any) -> Any:
        """The object's condition that this test names, if it is true, or None."""
        if not self.condition:
            return None
        for condition in values_at(data, ("status", "conditions", EVERY)):
            if value_at(condition, ("type",)) == self.condition and condition.get("status") == "True":
                return condition
        return None


class Test(SimpleTest):
    """A simple test, which also holds if the one under `or` does."""

    alternative: SimpleTest | None = Field(default=None, alias="or")

    def holds(self, data: Any) -> bool:
        if super().holds(data):
            return True
        return self.alternative is not None and self.alternative.holds(data)


def all_hold(tests: Iterable[Test], data: Any) -> bool:
    return all(test.holds(data) for test in tests)


_Tests = Annotated[tuple[Test, ...], AfterValidator(_not_empty)]


class Rule(Settings):
    when: _Tests
    because: str = Field(min_length=1)


class Addition(Settings):
    """Containers that the operator adds to a pod set's pods, and that are charged with them."""

    when: tuple[Test, ...] = ()
    template: _Template


class Elastic(Settings):
    """The pod set may start with fewer replicas than it asks for."""

    names: tuple[str, ...] = ()  # which of the pod sets that `each` gives; all if empty
    resizes: bool = True  # whether the operator follows a change of replicas while it runs
    resizes_when: tuple[Test, ...] = ()  # when it is resized without an annotation that asks for it
    ranks: bool = False  # its pods work as one group, and a shrink stops those with the highest indexes
    pods_to_stop: _InnerPath | None = None  # the list that tells the operator which pods a shrink stops
    # The sizes that the program was told to expect. Where only one of the two is set, it stands for both.
    at_least: _SpecPath | None = None
    at_most: _SpecPath | None = None


class Progress(Settings):
    """The list or map in the status that counts replicas, with one item for each pod set."""

    each: _AnyPath
    name_from: _InnerPath = "name"  # in a list; in a map the key is the name
    ready: _InnerPath
    succeeded: _InnerPath
    failed: _InnerPath | None = None
    active: _InnerPath | None = None  # those that have pods, ready or not
    restarts_when: tuple[Test, ...] | None = None  # replicas that have succeeded may run again, so keep their quota
    in_order_when: _Tests | None = None  # a pod set starts only once those before it are ready


class IgnoresSuspend(Settings):
    """The states in which the operator may overlook the suspend field, and the status that makes it stop."""

    when: _Tests
    set_status: Annotated[dict[str, str | bool | int], Field(min_length=1)]


class Children(Settings):
    """The objects through which the operator runs pods. If one is deleted, it makes it again from the present spec."""

    framework: str = ""  # of their kind, unless they are Jobs; it is then watched even if it is not queued
    pod_set: str = ""  # the pod set that a child runs
    pod_set_label: _Label | None = None  # or the child's label that names it
    stay_suspended: bool = False  # the operator may not resume them when the job starts


class PodSetDescription(Settings):
    """One pod set `at` a place, or one for `each` item of a list or map. The other paths begin there."""

    name: str | None = Field(default=None, pattern=_SHORT_NAME, max_length=63)
    at: _SpecPath | None = None
    each: _SpecPath | None = None
    name_from: _InnerPath | None = None  # in a list; in a map the key is the name
    order: tuple[str, ...] = ()  # of a map's names
    when: tuple[Test, ...] = ()
    required: bool = False
    template: _InnerPath = "template"
    default_template: _Template | None = None
    default_image: _SpecPath | None = None
    replicas: _InnerPath | None = None
    min_replicas: _InnerPath | None = None  # the operator runs at least these, whatever `replicas` says
    max_replicas: _InnerPath | None = None  # and at most these
    suspend: _InnerPath | None = None  # while this is true, it runs none
    depends_on: _InnerPath | None = None  # a list of the pod sets, by `name`, whose `status` must be Ready or Complete
    ttl: _InnerPath | None = None  # if this is set, a replica that has succeeded is deleted, and then runs again
    pods_per_replica: tuple[_InnerPath, ...] = ()  # the first, which is 1 if unset, capped by the others
    additions: tuple[Addition, ...] = ()
    elastic: Elastic | None = None
    index_label: _Label | None = None  # of a pod: its index in the pod set, or else in its replica
    replica_index_label: _Label | None = None  # and that replica's index
    indexed_from_one: dict[str, _Tests] = Field(default_factory=dict)  # by pod set: when another pod has the index 0

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        is_one = self.name is not None and self.each is None
        is_many = self.each is not None and self.name is None and not self.at
        if not (is_one or is_many):
            raise ValueError("give either a name, with the place that it is at, or a list or map with each")
        if not self.each and (self.name_from or self.order):
            raise ValueError("nameFrom and order go with each")
        if self.elastic and not self.replicas:
            raise ValueError("an elastic pod set needs the path of its replicas")
        return self


class Description(Settings):
    api_version: str = Field(pattern=r"^[a-z0-9][-a-z0-9]*(\.[-a-z0-9]+)+/[a-z0-9]+$")
    kind: str = Field(pattern=r"^[A-Z][A-Za-z0-9]*$", max_length=63)
    plural: str = Field(pattern=_SHORT_NAME, max_length=63)
    suspend: _SpecPath
    pod_sets: Annotated[tuple[PodSetDescription, ...], AfterValidator(_not_empty)]
    priority_class: _SpecPath | None = None
    succeeded: _Tests | None = None
    failed: _Tests | None = None
    message: _AnyPath | None = None  # why it ended, where no condition says
    ended_at: _AnyPath | None = None  # when it ended, where no condition says
    ready: tuple[Test, ...] = ()
    active: _Tests | None = None
    progress: Progress | None = None
    ignores_suspend: IgnoresSuspend | None = None
    strands: dict[str, _Tests] = Field(default_factory=dict)  # by pod set: when a stop will delete no more of its pods
    children: Children | None = None
    restarts_on: tuple[_SpecPath, ...] = ()  # a change here would run a second set of pods beside the first
    refuse: tuple[Rule, ...] = ()
    warn: tuple[Rule, ...] = ()
    leave_alone: tuple[Rule, ...] = ()

    @property
    def group(self) -> str:
        return self.api_version.partition("/")[0]

    @property
    def framework(self) -> str:
        return f"{self.group}/{self.kind.lower()}"

    @field_validator("api_version")
    @classmethod
    def _is_an_operators(cls, given: str) -> str:
        if given.startswith("kueue.x-k8s.io/"):
            raise ValueError("the kinds of kueue.x-k8s.io run no pods")
        return given

    @field_validator("suspend")
    @classmethod
    def _is_in_no_list(cls, given: str) -> str:
        path = parse_path(given)
        if len(path) < 2 or any(isinstance(step, int) for step in path):
            raise ValueError(f"{given!r} must be a field under spec that is in no list")
        return given

    @field_validator("pod_sets")
    @classmethod
    def _names_differ(cls, given: tuple[PodSetDescription, ...]) -> tuple[PodSetDescription, ...]:
        names = [pods.name for pods in given if pods.name]
        repeated = sorted({name for name in names if names.count(name) > 1})
        if repeated:
            raise ValueError(f"more than one has the name {', '.join(repeated)}")
        return given
