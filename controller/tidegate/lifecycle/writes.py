"""The steps that the lifecycle asks for, as data."""

from dataclasses import fields
from typing import Any, Literal, NamedTuple

from tidegate.api.codec import dump
from tidegate.api.kinds import WORKLOAD, Kind
from tidegate.api.meta import ObjectMeta
from tidegate.api.names import FINALIZER
from tidegate.api.workload import Workload, WorkloadStatus

Json = dict[str, Any]

_STATUS_FIELDS = tuple(field.name for field in fields(WorkloadStatus))


class Notice(NamedTuple):
    """An Event."""

    kind: Kind[Any]
    about: ObjectMeta
    reason: str
    message: str
    warning: bool = False
    topic: str = ""  # a notice with a topic replaces the last one on that topic


class Write(NamedTuple):
    verb: Literal["create", "patch", "status", "delete"]
    kind: Kind[Any]
    target: ObjectMeta
    body: Json
    notices: tuple[Notice, ...] = ()  # to publish once it has succeeded
    adds_pods: bool = False


class Recheck(NamedTuple):
    """Read a Job and its pods afresh: watches can lag, and quota is about to move."""

    namespace: str
    job_name: str  # empty if the name is no longer known
    job_uid: str


class Reread(NamedTuple):
    """Read an object afresh: a list did not have it, but may be older than it."""

    kind: Kind[Any]
    target: ObjectMeta


Step = Write | Recheck | Notice


def patch(kind: Kind[Any], target: ObjectMeta, body: Json, *notices: Notice, status: bool = False) -> Write:
    """A merge patch that fails if the object has changed since it was judged."""
    metadata = body.get("metadata", {}) | {"resourceVersion": target.resource_version}
    return Write("status" if status else "patch", kind, target, body | {"metadata": metadata}, notices)


def delete(kind: Kind[Any], target: ObjectMeta) -> Write:
    return Write("delete", kind, target, {"preconditions": {"uid": target.uid}, "propagationPolicy": "Background"})


def set_finalizer(kind: Kind[Any], target: ObjectMeta, wanted: bool) -> Write | None:
    if (FINALIZER in target.finalizers) == wanted:
        return None
    others = [name for name in target.finalizers if name != FINALIZER]
    return patch(kind, target, {"metadata": {"finalizers": [*others, FINALIZER] if wanted else others}})


def set_status(workload: Workload, status: WorkloadStatus, *notices: Notice) -> Write | None:
    """The write that turns the stored status into this one, if they differ."""
    changed = [name for name in _STATUS_FIELDS if getattr(status, name) != getattr(workload.status, name)]
    if not changed:
        return None
    old, new = (dump(WorkloadStatus(**{name: getattr(s, name) for name in changed})) for s in (workload.status, status))
    return patch(WORKLOAD, workload.metadata, {"status": merge_patch(old, new)}, *notices, status=True)


def merge_patch(old: Json, new: Json) -> Json:
    changes: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if old.get(key) != value:
            nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            changes[key] = merge_patch(old[key], value) if nested else value
    return changes
