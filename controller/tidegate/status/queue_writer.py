"""Writes the statuses and finalizers of queues, cohorts and what they refer to, in batches."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tidegate.api import kinds
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import dump
from tidegate.api.cohort import Cohort
from tidegate.api.local_queue import LocalQueue, LocalQueueStatus
from tidegate.api.meta import Object
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.topology import Topology
from tidegate.api.writes import Write, merge_patch, patch, set_finalizer
from tidegate.state.cluster import ClusterState
from tidegate.state.queue_rules import check_names, flavor_names
from tidegate.state.reconciler import backoff
from tidegate.state.store import Identity
from tidegate.status.checks import check_status
from tidegate.status.queues import cluster_queue_status, cohort_status, local_queue_status
from tidegate.status.usage import UsageStatuses

INTERVAL = 1.0  # between batches
LONGEST_SCAN = 10  # the status of a queue with 30 flavors takes a millisecond or two

_WITH_FINALIZER = (ClusterQueue, ResourceFlavor, AdmissionCheck, Topology)
_STATUSES: dict[type[Object], Callable[[Any, ClusterState, float], Any]] = {
    ClusterQueue: cluster_queue_status,
    LocalQueue: local_queue_status,
    Cohort: cohort_status,
    AdmissionCheck: check_status,
}


class _Retry(NamedTuple):
    failures: int
    at: float


class QueueStatusWriter:
    def __init__(self, state: ClusterState, on_tree_changed: Callable[[str], None]) -> None:
        self._state = state
        self._on_tree_changed = on_tree_changed
        self._batch: list[Identity] = []
        self._batched_at = -math.inf
        self._usage = UsageStatuses(state)
        self._failing: dict[Identity, _Retry] = {}
        self._shown: dict[str, object] = {}  # what LocalQueues show of each ClusterQueue

    @property
    def due_at(self) -> float:
        state = self._state
        if self._batch:
            return -math.inf
        next_batch_at = self._batched_at + INTERVAL
        if state.store.touched or state.counters.changed_cluster_queues or state.counters.changed_local_queues:
            return next_batch_at
        retry_at = min((retry.at for retry in self._failing.values()), default=math.inf)
        return max(next_batch_at, min(retry_at, self._usage.due_at))

    def next(self, now: float) -> Write | None:
        if not self._batch and now >= self.due_at:
            self._state.counters.changed_local_queues |= self._usage.stale(now)
            self._batched_at = now
            self._batch = self._gather()
        for _ in range(min(len(self._batch), LONGEST_SCAN)):
            identity = self._batch.pop()
            retry = self._failing.get(identity, _Retry(failures=0, at=now))
            if now < retry.at:
                continue
            model, key = identity
            obj = self._state.catalog.all(kinds.BY_MODEL[model]).get(key)
            write = self._write(obj, now) if obj else None
            if write:
                failures = retry.failures + 1  # it counts as failed until the object changes
                self._failing[identity] = _Retry(failures, now + backoff(failures))
                return write
            self._failing.pop(identity, None)
        return None

    def _gather(self) -> list[Identity]:
        """List the objects of the next batch."""
        state = self._state
        due = state.store.touched
        state.store.touched = set()
        self._failing = {identity: retry for identity, retry in self._failing.items() if identity not in due}
        due |= self._failing.keys()

        # What is idle in one queue depends on all others in its tree.
        for queue in state.readout.queues_in_trees_of(state.counters.changed_cluster_queues):
            due.add((ClusterQueue, queue.name))
            due.update((Cohort, name) for name in queue.cohorts)
            self._on_tree_changed(queue.name)
        due.update((LocalQueue, key) for key in state.counters.changed_local_queues)
        state.counters.changed_cluster_queues = set()
        state.counters.changed_local_queues = set()

        if any(model is ClusterQueue for model, _ in due):
            due.update(self._dependants())
            due.update(self._being_deleted(ResourceFlavor))
        if any(model is ResourceFlavor for model, _ in due):
            due.update((Topology, name) for name in state.catalog.all(kinds.TOPOLOGY))  # one may no longer be in use
        return sorted(due, key=_batch_order)

    def _dependants(self) -> list[Identity]:
        """List the LocalQueues of ClusterQueues that were redefined, and what may no longer be in use."""
        catalog = self._state.catalog
        before = self._shown
        self._shown = {
            name: (queue.metadata.uid, queue.metadata.generation, self._state.inactive.get(name))
            for name, queue in catalog.cluster_queues.items()
        }
        if before == self._shown:
            return []
        changed = {name for name, _ in before.items() ^ self._shown.items()}
        local = (key for key, queue in catalog.local_queues.items() if queue.spec.cluster_queue in changed)
        found: list[Identity] = [(LocalQueue, key) for key in local]
        for model in _WITH_FINALIZER:
            found += self._being_deleted(model)
        return found

    def _being_deleted(self, model: type[Object]) -> Iterator[Identity]:
        for key, obj in self._state.catalog.all(kinds.BY_MODEL[model]).items():
            if obj.metadata.deletion_timestamp:
                yield model, key

    def _write(self, obj: Any, now: float) -> Write | None:
        """Return the write that the object needs, if any. Its finalizer goes before its status."""
        if isinstance(obj, _WITH_FINALIZER) and (write := self._finalizer(obj)):
            return write
        status_of = _STATUSES.get(type(obj))
        if status_of is None:
            return None
        status = status_of(obj, self._state, now)
        if isinstance(status, LocalQueueStatus):
            status = self._usage.added_to(status, obj, now)
        if status == obj.status:
            return None
        new = dump(status)
        # A count of 0 reads the same as one that was never written, but kubectl shows the difference.
        zeros = {key: value for key, value in new.items() if value == 0}
        changes = merge_patch(dump(obj.status), new) | zeros
        return patch(kinds.BY_MODEL[type(obj)], obj.metadata, {"status": changes}, status=True)

    def _finalizer(self, obj: Object) -> Write | None:
        deleted = obj.metadata.deletion_timestamp is not None
        if deleted and self._is_in_use(obj):
            return None
        return set_finalizer(kinds.BY_MODEL[type(obj)], obj.metadata, not deleted)

    def _is_in_use(self, obj: Object) -> bool:
        name = obj.metadata.name
        if isinstance(obj, ClusterQueue):
            return self._state.readout.has_holders(name)
        if isinstance(obj, Topology):
            flavors = self._state.catalog.all(kinds.RESOURCE_FLAVOR).values()
            return any(flavor.spec.topology_name == name for flavor in flavors)
        if isinstance(obj, ResourceFlavor) and self._is_held(name):
            return True  # a replacement pod still needs its node labels
        names_in = flavor_names if isinstance(obj, ResourceFlavor) else check_names
        return any(name in names_in(queue) for queue in self._state.catalog.cluster_queues.values())

    def _is_held(self, flavor: str) -> bool:
        """Whether a Workload has quota of that flavor, which its ClusterQueue may no longer list."""
        for totals in self._state.counters.of_cluster_queue.values():
            if any(amount and name == flavor for (name, _), amount in totals.reserved.items()):
                return True
        return False


def _batch_order(identity: Identity) -> tuple[bool, str, str]:
    """Sort those with finalizers last. A batch is taken from its end, so they are written first."""
    model, key = identity
    return model in _WITH_FINALIZER, key, model.__name__
