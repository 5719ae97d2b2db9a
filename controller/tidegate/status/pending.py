"""Tells waiting Workloads, and their Jobs, why they wait. Most are admitted before it is worth a write."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tidegate import scheduling
from tidegate.api.meta import find_condition
from tidegate.api.quantity import format_quantity
from tidegate.api.workload import PodSet, PodSetRequest
from tidegate.api.writes import set_status
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.state.counters import pod_share
from tidegate.state.events import REPEAT_AFTER
from tidegate.state.reconciler import Reconciler, Task
from tidegate.state.store import WorkloadState

PATIENCE = 1.0  # before the first reason is written
REFRESHES_PER_SECOND = 20  # the numbers in all reasons of a tree can change with every admission
LONGEST_SCAN = 100


class PendingReasonWriter:
    def __init__(self, reconciler: Reconciler) -> None:
        self._state, self._events = reconciler.state, reconciler.events
        self._stale_queues: dict[str, None] = {}
        self._sweep: Iterator[str] | None = None
        self._sweep_at = self._repeat_at = -math.inf

    def refresh(self, cluster_queue: str) -> None:
        """Have the reasons of all that wait in this queue checked again."""
        self._stale_queues[cluster_queue] = None

    @property
    def due_at(self) -> float:
        first = next(iter(self._state.newly_waiting.values()), math.inf) + PATIENCE
        return min(first, self._sweep_at if self._sweep or self._stale_queues else self._repeat_at)

    def next(self, now: float) -> Task | None:
        if now >= self._repeat_at:
            self._repeat_at = now + REPEAT_AFTER / 2
            self._stale_queues |= dict.fromkeys(self._state.waiting)
        return self._next_newcomer(now) or self._next_refresh(now)

    def _next_newcomer(self, now: float) -> Task | None:
        newcomers = self._state.newly_waiting
        for _ in range(LONGEST_SCAN):
            key, came = next(iter(newcomers.items()), ("", math.inf))
            if now < came + PATIENCE:
                break
            del newcomers[key]
            if (task := self._tell(key, now)) or self._looks_at_nodes(key):
                return task
        return None

    def _next_refresh(self, now: float) -> Task | None:
        if now < self._sweep_at:
            return None
        if self._sweep is None:
            queues, self._stale_queues = self._stale_queues, {}
            self._sweep = (key for queue in queues for key in list(self._state.waiting.get(queue, ())))
        task = None
        for _ in range(LONGEST_SCAN):
            if (key := next(self._sweep, None)) is None:
                self._sweep = None
                break
            if key not in self._state.newly_waiting and ((task := self._tell(key, now)) or self._looks_at_nodes(key)):
                break
        self._sweep_at = now + 1 / REFRESHES_PER_SECOND
        return task

    def _looks_at_nodes(self, key: str) -> bool:
        """Whether the reason may take a look at every node, which is work enough for one scan."""
        scheduler = self._state.scheduler
        return key in scheduler.workloads and bool(scheduler.queues[scheduler.workloads[key].queue].rules.topologies)

    def _tell(self, key: str, now: float) -> Task | None:
        record = self._state.store.records.get(key)
        # One with a request in flight comes back as a newcomer when that is answered.
        if record is None or record.workload is None or record.in_flight or not (wait := self._wait_of(record)):
            return None
        stated = find_condition(record.workload.status.conditions, "QuotaReserved")
        current = stated is not None and (stated.status, stated.reason, stated.message) == ("False", *wait)
        is_new = record.note_event(wait.message, now)
        if current and not is_new:
            return None
        context = self._state.context(record, record.workload, now)
        if is_new:
            eviction = context.has("Evicted")
            just_told = eviction and eviction.message == wait.message and now < changed_at(eviction) + REPEAT_AFTER
            if context.job and not just_told:
                warning = wait.reason in ("Misconfigured", "NoMatchingFlavor", "ExceedsMaxQuota")
                self._events.add(context.event("Pending", wait.message, warning=warning, topic="pending"), now)
        return None if current else self._task(record, context, wait)

    def _wait_of(self, record: WorkloadState) -> scheduling.Wait | None:
        if record.contribution is None or record.contribution.usage is not None or record.decisions:
            return None
        scheduler = self._state.scheduler
        if not record.obstacle and scheduler.is_deciding(record.contribution.cluster_queue):
            self.refresh(record.contribution.cluster_queue)
            return None
        return record.obstacle or (scheduler.explain(record.key) if record.key in scheduler.workloads else None)

    def _task(self, record: WorkloadState, context: ReconcileContext, wait: scheduling.Wait) -> Task | None:
        status = context.with_conditions(ConditionUpdate("QuotaReserved", False, *wait))
        if status == context.status or context.now < record.retry_at:
            return None
        shape = self._state.shape(record, context.workload)
        queue = self._state.scheduler.queues.get(self._state.catalog.cluster_queue_name(context.workload))
        requests = tuple(map(partial(_request, context), context.workload.spec.pod_sets, shape.pod_sets))
        status = replace(status, pod_share=pod_share(shape, queue), resource_requests=requests)
        write = set_status(context.workload, status)
        record.in_flight = int(write is not None)
        return Task(record, write, before=context.workload) if write else None


def _request(context: ReconcileContext, spec: PodSet, pods: scheduling.PodSet) -> PodSetRequest:
    totals = {name: format_quantity(amount * context.unreclaimed(spec), name) for name, amount in pods.requests}
    return PodSetRequest(name=spec.name, resources=totals)
