"""Requests to the API server, as data. The pure packages return them, and the runtime sends them."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, Literal, NamedTuple

from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.kinds import WORKLOAD, Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.names import FINALIZER
from tidegate.api.workload import Workload, WorkloadStatus

_STATUS_FIELDS = tuple(field.name for field in fields(WorkloadStatus))


class Event(NamedTuple):
    kind: Kind[Any]
    about: ObjectMeta
    reason: str
    message: str
    warning: bool = False
    topic: str = ""  # an Event with a topic replaces the object's last one on that topic
    pods: int | None = None  # the job's size from now on, over all pod sets, if the Event changes it


class Write(NamedTuple):
    verb: Literal["create", "patch", "status", "delete"]
    kind: Kind[Any]
    target: ObjectMeta
    body: Json
    events: tuple[Event, ...] = ()  # to publish once it has succeeded
    adds_pods: bool = False
    status: WorkloadStatus | None = None  # what a Workload's status becomes


class Recount(NamedTuple):
    """Read a job and its pods afresh: watches can lag, and quota is about to move."""

    namespace: str
    job_uid: str
    pod_selector: str  # selects at least the job's pods
    kind: Kind[Any] | None  # None if the Workload no longer names its job. Then only the pods are read.
    job_name: str


class Reread(NamedTuple):
    """Read an object afresh: a list did not have it but may be older than it, or its dropped template is needed."""

    kind: Kind[Any]
    target: ObjectMeta


# What a rule returns. An Event is only published. Several writes are sent together.
Step = Write | list[Write] | Recount | Event


def patch(kind: Kind[Any], target: ObjectMeta, body: Json, *events: Event, status: bool = False) -> Write:
    """A merge patch that fails if the object has changed since it was read."""
    metadata = body.get("metadata", {}) | {"resourceVersion": target.resource_version}
    return Write("status" if status else "patch", kind, target, body | {"metadata": metadata}, events)


def delete(kind: Kind[Any], target: ObjectMeta, *events: Event, if_unchanged: bool = False) -> Write:
    required = {"uid": target.uid}
    if if_unchanged:
        required["resourceVersion"] = target.resource_version
    return Write("delete", kind, target, {"preconditions": required, "propagationPolicy": "Background"}, events)


def set_finalizer(kind: Kind[Any], target: ObjectMeta, wanted: bool) -> Write | None:
    if (FINALIZER in target.finalizers) == wanted:
        return None
    finalizers = [name for name in target.finalizers if name != FINALIZER]
    if wanted:
        finalizers.append(FINALIZER)
    return patch(kind, target, {"metadata": {"finalizers": finalizers}})


def set_status(workload: Workload, status: WorkloadStatus, *events: Event) -> Write | None:
    """The write that turns the stored status into this one, if they differ."""
    changed = [name for name in _STATUS_FIELDS if getattr(status, name) != getattr(workload.status, name)]
    if not changed:
        return None
    old = dump(WorkloadStatus(**{name: getattr(workload.status, name) for name in changed}))
    new = dump(WorkloadStatus(**{name: getattr(status, name) for name in changed}))
    write = patch(WORKLOAD, workload.metadata, {"status": merge_patch(old, new)}, *events, status=True)
    return write._replace(status=status)


def merge_patch(old: Json, new: Json) -> Json:
    changes: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if old.get(key) == value:
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            changes[key] = merge_patch(old[key], value)
        else:
            changes[key] = value
    return changes


def merged(target: Any, changes: Any) -> Any:
    """The result of a merge patch."""
    if not isinstance(changes, dict):
        return changes
    old = target if isinstance(target, dict) else {}
    new = {key: merged(old.get(key), value) for key, value in changes.items() if value is not None}
    return {key: value for key, value in old.items() if key not in changes} | new


def undone_field(write: Write, result: Object) -> str:
    """What an accepted patch failed to change, or "". Another webhook may have changed it back."""
    if result.metadata.deletion_timestamp and not result.metadata.finalizers:
        return ""  # a patch that drops the last finalizer deletes the object, which gets no new version
    if write.body.get("metadata", {}).get("resourceVersion") == result.metadata.resource_version:
        return "anything"
    wanted = write.body.get("spec")
    if not wanted or write.verb != "patch":
        return ""
    stored = getattr(result, "spec", None)
    if not isinstance(stored, dict):
        stored = dump(stored)
    return next(_lacking(wanted, stored, "spec"), "")


def _lacking(wanted: Json, stored: Json, path: str) -> Iterator[str]:
    for key, value in wanted.items():
        found = stored.get(key)
        if isinstance(value, dict):
            yield from _lacking(value, found or {}, f"{path}.{key}")
        elif value != found and (value or found) and not isinstance(value, list):  # others may add to a list
            yield f"{path}.{key}"
