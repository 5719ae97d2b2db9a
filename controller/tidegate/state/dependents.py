"""Marks the Workloads and jobs that depend on a changed namespace, LimitRange, LocalQueue or class."""

from collections.abc import Mapping

from tidegate.api.core import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.state.store import Store, WorkloadState


def mark_dependents(store: Store, changed: Mapping[type[Object], set[str]]) -> None:
    """Mark all that must be read again. `changed` has the keys of the changed objects, by model."""
    classes = changed.get(WorkloadPriorityClass, set()) | changed.get(PriorityClass, set())
    namespaces = changed.get(Namespace, set()) | {_namespace_of(key) for key in changed.get(LimitRange, ())}
    local_queues = changed.get(LocalQueue, set())
    affects_all = RuntimeClass in changed
    affects_shapes = RuntimeClass in changed or LimitRange in changed
    if not (classes or namespaces or local_queues or affects_shapes):
        return
    for key, record in store.records.items():
        if affects_all or (namespaces and _namespace_of(key) in namespaces):
            if affects_shapes:
                record.shape = None
            store.dirty[key] = None
        elif _names_any(record, local_queues, classes):
            store.dirty[key] = None
    if namespaces:
        for uid, job in store.jobs.by_uid.items():
            if job.metadata.namespace in namespaces:
                store.mark(store.jobs.keys_of(uid))


def _namespace_of(key: str) -> str:
    return key.partition("/")[0]


def _names_any(record: WorkloadState, local_queues: set[str], classes: set[str]) -> bool:
    """Whether the Workload counts in a queue, and names one of these LocalQueues or priority classes."""
    if record.contribution is None:
        return False
    if record.contribution.local_queue in local_queues:
        return True
    if record.workload is None:
        return False
    priority_class = record.workload.spec.priority_class_ref
    return priority_class is not None and priority_class.name in classes
