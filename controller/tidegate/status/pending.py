"""Tells waiting Workloads, and their Jobs, why they wait. Most are admitted before it is worth a write."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from tidegate.api import workload as api
from tidegate.api.meta import find_condition
from tidegate.api.quantity import format_quantity
from tidegate.api.writes import set_status
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import PodSet
from tidegate.scheduling.view import Wait
from tidegate.state.counters import pod_share
from tidegate.state.events import REPEAT_AFTER
from tidegate.state.reconciler import Reconciler
from tidegate.state.store import WorkloadState
from tidegate.state.tasks import Task

PATIENCE = 1.0  # before the first reason is written
REFRESHES_PER_SECOND = 20  # the numbers in all reasons of a tree can change with every admission
LONGEST_SCAN = 100

_WARNINGS = ("Misconfigured", "NoMatchingFlavor", "ExceedsMaxQuota")


class PendingReasonWriter:
    """Tells newcomers first. Then it sweeps, at a limited rate, through the queues in which something has changed."""

    def __init__(self, reconciler: Reconciler) -> None:
        self._state = reconciler.state
        self._events = reconciler.events
        self._stale_queues: dict[str, None] = {}
        self._sweep: Iterator[str] | None = None
        self._sweep_at = -math.inf  # when the sweep may take its next step
        self._repeat_at = -math.inf  # when all are checked again, so that their Events do not expire

    def refresh(self, cluster_queue: str) -> None:
        """Have the reasons of all that wait in this queue checked again."""
        self._stale_queues[cluster_queue] = None

    @property
    def due_at(self) -> float:
        first_came = next(iter(self._state.newly_waiting.values()), math.inf)
        refresh_at = self._sweep_at if self._sweep or self._stale_queues else self._repeat_at
        return min(first_came + PATIENCE, refresh_at)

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
            task = self._tell(key, now)
            if task or self._looks_at_nodes(key):
                return task
        return None

    def _next_refresh(self, now: float) -> Task | None:
        if now < self._sweep_at:
            return None
        self._sweep_at = now + 1 / REFRESHES_PER_SECOND
        if self._sweep is None:
            self._sweep = self._waiting_in(self._stale_queues)
            self._stale_queues = {}
        for _ in range(LONGEST_SCAN):
            key = next(self._sweep, None)
            if key is None:
                self._sweep = None
                break
            if key in self._state.newly_waiting:
                continue
            task = self._tell(key, now)
            if task or self._looks_at_nodes(key):
                return task
        return None

    def _waiting_in(self, queues: Iterable[str]) -> Iterator[str]:
        for queue in queues:
            yield from list(self._state.waiting.get(queue, ()))  # a copy, since the sweep lasts many rounds

    def _looks_at_nodes(self, key: str) -> bool:
        """Whether the reason may take a look at every node, which is work enough for one scan."""
        return self._state.readout.uses_nodes(key)

    def _tell(self, key: str, now: float) -> Task | None:
        """Record an Event if the Workload's reason is news. Return the write of its condition, if that is stale."""
        record = self._state.store.records.get(key)
        # One with a request in flight comes back as a newcomer when that is answered.
        if record is None or record.workload is None or record.in_flight:
            return None
        wait = self._wait_of(record)
        if wait is None:
            return None
        stated = find_condition(record.workload.status.conditions, "QuotaReserved")
        is_stated = stated is not None and (stated.status, stated.reason, stated.message) == ("False", *wait)
        is_news = record.note_event(wait.message, now)
        if is_stated and not is_news:
            return None
        context = self._state.context(record, record.workload, now)
        if is_news and context.job and not _eviction_has_just_said(wait.message, context):
            warning = wait.reason in _WARNINGS
            self._events.add(context.event("Pending", wait.message, warning=warning, topic="pending"), now)
        return None if is_stated else self._task(record, context, wait)

    def _wait_of(self, record: WorkloadState) -> Wait | None:
        if record.contribution is None or record.contribution.usage is not None or record.decisions:
            return None
        if record.obstacle:
            return record.obstacle
        queue = record.contribution.cluster_queue
        if self._state.readout.is_deciding(queue):
            self.refresh(queue)  # ask again once the cycle has ended
            return None
        return self._state.readout.why_waiting(record.key)

    def _task(self, record: WorkloadState, context: ReconcileContext, wait: Wait) -> Task | None:
        status = context.with_conditions(ConditionUpdate("QuotaReserved", False, *wait))
        if status == context.status or context.now < record.retry_at:
            return None
        shape = self._state.shape(record, context.workload)
        queue = self._state.readout.find_queue(self._state.catalog.cluster_queue_name(context.workload))
        requests = tuple(map(partial(_request, context), context.workload.spec.pod_sets, shape.pod_sets))
        status = replace(status, pod_share=pod_share(shape, queue), resource_requests=requests)
        write = set_status(context.workload, status)
        if write is None:
            return None
        record.in_flight = 1
        return Task(record, write, before=context.workload)


def _eviction_has_just_said(message: str, context: ReconcileContext) -> bool:
    eviction = context.has("Evicted")
    if eviction is None or eviction.message != message:
        return False
    return context.now < changed_at(eviction) + REPEAT_AFTER


def _request(context: ReconcileContext, spec: api.PodSet, pods: PodSet) -> api.PodSetRequest:
    totals = {name: format_quantity(amount * context.unreclaimed(spec), name) for name, amount in pods.requests}
    return api.PodSetRequest(name=spec.name, resources=totals)
