"""Writes the statuses and finalizers of queues, cohorts and what they refer to, in batches."""

import math
from collections.abc import Callable
from typing import Any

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


class QueueStatusWriter:
    def __init__(self, state: ClusterState, on_tree_changed: Callable[[str], None]) -> None:
        self._state, self._on_tree_changed = state, on_tree_changed
        self._batch: list[Identity] = []
        self._batched_at = -math.inf
        self._usage = UsageStatuses(state)
        self._failing: dict[Identity, tuple[int, float]] = {}  # how often, and when to try again
        self._shown: dict[str, object] = {}  # what LocalQueues show of each ClusterQueue

    @property
    def due_at(self) -> float:
        state = self._state
        if self._batch:
            return -math.inf
        stale = state.store.touched or state.counters.changed_cluster_queues or state.counters.changed_local_queues
        retry_at = min((at for _, at in self._failing.values()), default=math.inf)
        return max(self._batched_at + INTERVAL, -math.inf if stale else min(retry_at, self._usage.due_at))

    def next(self, now: float) -> Write | None:
        if not self._batch and now >= self.due_at:
            self._state.counters.changed_local_queues |= self._usage.stale(now)
            self._batched_at, self._batch = now, self._gather()
        for _ in range(min(len(self._batch), LONGEST_SCAN)):
            identity = model, key = self._batch.pop()
            failures, retry_at = self._failing.get(identity, (0, now))
            if now < retry_at:
                continue
            obj = self._state.catalog.all(kinds.BY_MODEL[model]).get(key)
            if obj and (write := self._write(obj, now)):
                # It counts as failed until the object changes.
                self._failing[identity] = failures + 1, now + backoff(failures + 1)
                return write
            self._failing.pop(identity, None)
        return None

    def _gather(self) -> list[Identity]:
        """List the objects of the next batch. It is taken from the end, so those with finalizers come last."""
        state, counters = self._state, self._state.counters
        due, state.store.touched = state.store.touched, set()
        self._failing = {identity: retry for identity, retry in self._failing.items() if identity not in due}
        due |= self._failing.keys()
        queues = state.scheduler.queues
        # What is idle in one queue depends on all others in its tree.
        trees = {queues[name].tree for name in counters.changed_cluster_queues if name in queues}
        for queue in (queue for tree in trees for queue in tree.queues):
            due.update([(ClusterQueue, queue.name), *((Cohort, node.name) for node in queue.path[1:])])
            self._on_tree_changed(queue.name)
        due.update((LocalQueue, key) for key in counters.changed_local_queues)
        counters.changed_cluster_queues, counters.changed_local_queues = set(), set()
        if any(model is ClusterQueue for model, _ in due):
            due.update(self._dependants())
            flavors = state.catalog.all(kinds.RESOURCE_FLAVOR).items()
            due.update((ResourceFlavor, name) for name, flavor in flavors if flavor.metadata.deletion_timestamp)
        if any(model is ResourceFlavor for model, _ in due):
            due.update((Topology, name) for name in state.catalog.all(kinds.TOPOLOGY))  # one may no longer be in use
        return sorted(due, key=lambda identity: (identity[0] in _WITH_FINALIZER, identity[1], identity[0].__name__))

    def _dependants(self) -> list[Identity]:
        """The LocalQueues of ClusterQueues that were redefined, and what may no longer be in use."""
        catalog, before = self._state.catalog, self._shown
        now = self._shown = {
            name: (queue.metadata.uid, queue.metadata.generation, self._state.inactive.get(name))
            for name, queue in catalog.cluster_queues.items()
        }
        if before == now:
            return []
        changed = {name for name, _ in before.items() ^ now.items()}
        local = (key for key, queue in catalog.local_queues.items() if queue.spec.cluster_queue in changed)
        found: list[Identity] = [(LocalQueue, key) for key in local]
        for kind in map(kinds.BY_MODEL.__getitem__, _WITH_FINALIZER):
            found += [(kind.model, key) for key, obj in catalog.all(kind).items() if obj.metadata.deletion_timestamp]
        return found

    def _write(self, obj: Any, now: float) -> Write | None:
        kind, metadata = kinds.BY_MODEL[type(obj)], obj.metadata
        if isinstance(obj, _WITH_FINALIZER) and (write := self._finalizer(obj)):
            return write
        status = status_of(obj, self._state, now) if (status_of := _STATUSES.get(type(obj))) else None
        if isinstance(status, LocalQueueStatus):
            status = self._usage.added_to(status, obj, now)
        if status and status != obj.status:
            # A count of 0 reads the same as one that was never written, but kubectl shows the difference.
            new = dump(status)
            changes = merge_patch(dump(obj.status), new) | {key: value for key, value in new.items() if value == 0}
            return patch(kind, metadata, {"status": changes}, status=True)
        return None

    def _finalizer(self, obj: Object) -> Write | None:
        deleted = obj.metadata.deletion_timestamp is not None
        if deleted and self._is_in_use(obj):
            return None
        return set_finalizer(kinds.BY_MODEL[type(obj)], obj.metadata, not deleted)

    def _is_in_use(self, obj: Object) -> bool:
        name = obj.metadata.name
        if isinstance(obj, ClusterQueue):
            return bool(self._state.scheduler.queues[name].holders)
        if isinstance(obj, Topology):
            return any(
                each.spec.topology_name == name for each in self._state.catalog.all(kinds.RESOURCE_FLAVOR).values()
            )
        if isinstance(obj, ResourceFlavor) and self._is_held(name):
            return True  # a replacement pod still needs its node labels
        names_in = flavor_names if isinstance(obj, ResourceFlavor) else check_names
        return any(name in names_in(queue) for queue in self._state.catalog.cluster_queues.values())

    def _is_held(self, flavor: str) -> bool:
        """Whether a Workload has quota of that flavor, which its ClusterQueue may no longer list."""
        totals = self._state.counters.of_cluster_queue.values()
        return any(amount and slot[0] == flavor for each in totals for slot, amount in each.reserved.items())
