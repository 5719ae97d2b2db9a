"""Tells waiting Workloads, and their Jobs, why they wait. Most are admitted before it is worth a write."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tidegate.api.meta import find_condition
from tidegate.api.quantity import format_quantity
from tidegate.api.workload import PodSetRequest
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.conditions import Fact, since
from tidegate.lifecycle.writes import set_status
from tidegate.scheduling.explain import Wait, explain
from tidegate.state.agenda import Agenda, Task
from tidegate.state.notices import RETELL_AFTER
from tidegate.state.record import Record, Shape
from tidegate.state.shares import pod_share

PATIENCE = 1.0  # before the first reason is written
REFRESHES_PER_SECOND = 20  # the numbers in all reasons of a tree can change with every admission
LONGEST_SCAN = 100


class Reasons:
    def __init__(self, agenda: Agenda) -> None:
        self._state = agenda.state
        self._notices = agenda.notices
        self._stale_queues: dict[str, None] = {}
        self._sweep: Iterator[str] | None = None
        self._sweep_at = -math.inf
        self._retell_at = -math.inf

    def refresh(self, cluster_queue: str) -> None:
        self._stale_queues[cluster_queue] = None

    @property
    def due_at(self) -> float:
        first = next(iter(self._state.newly_waiting.values()), math.inf) + PATIENCE
        return min(first, self._sweep_at if self._sweep or self._stale_queues else self._retell_at)

    def next(self, now: float) -> Task | None:
        if now >= self._retell_at:
            self._retell_at = now + RETELL_AFTER / 2
            self._stale_queues |= dict.fromkeys(self._state.waiting)
        return self._next_newcomer(now) or self._next_refresh(now)

    def _next_newcomer(self, now: float) -> Task | None:
        newcomers = self._state.newly_waiting
        for _ in range(LONGEST_SCAN):
            key, came = next(iter(newcomers.items()), ("", math.inf))
            if now < came + PATIENCE:
                break
            del newcomers[key]
            if task := self._tell(key, now):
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
            if key not in self._state.newly_waiting and (task := self._tell(key, now)):
                break
        self._sweep_at = now + 1 / REFRESHES_PER_SECOND
        return task

    def _tell(self, key: str, now: float) -> Task | None:
        record = self._state.store.records.get(key)
        # One that is busy comes back as a newcomer when its request ends.
        if record is None or record.workload is None or record.busy or not (wait := self._wait_of(record)):
            return None
        stated = find_condition(record.workload.status.conditions, "QuotaReserved")
        current = stated is not None and (stated.status, stated.reason, stated.message) == ("False", *wait)
        if current and wait.message == record.told[0] and now < record.told[1] + RETELL_AFTER:
            return None
        case = self._state.case(record, record.workload, now)
        if wait.message != record.told[0] or now >= record.told[1] + RETELL_AFTER:
            record.told = wait.message, now
            eviction = case.has("Evicted")
            just_told = eviction and eviction.message == wait.message and now < since(eviction) + RETELL_AFTER
            if case.job and not just_told:
                warning = wait.reason in ("Misconfigured", "NoMatchingFlavor", "ExceedsMaxQuota")
                self._notices.add(case.notice("Pending", wait.message, warning=warning, topic="pending"), now)
        return None if current else self._task(record, case, wait)

    def _wait_of(self, record: Record) -> Wait | None:
        if record.contribution is None or record.contribution.usage is not None or record.decisions:
            return None
        books = self._state.scheduler.books
        entry = books.entries.get(record.key)
        return record.obstacle or (explain(entry, books) if entry else None)

    def _task(self, record: Record, case: Case, wait: Wait) -> Task | None:
        status = case.stating(Fact("QuotaReserved", False, *wait))
        if status == case.status or case.now < record.retry_at:
            return None
        shape = self._state.shape(record, case.workload)
        queue = self._state.scheduler.books.queues.get(self._state.catalog.cluster_queue_name(case.workload))
        status = replace(status, pod_share=pod_share(shape, queue), resource_requests=_requests(case, shape))
        write = set_status(case.workload, status)
        record.busy = write is not None
        return Task(record, write, before=case.workload) if write else None


def _requests(case: Case, shape: Shape) -> tuple[PodSetRequest, ...]:
    return tuple(
        PodSetRequest(
            name=spec.name, resources={name: format_quantity(n * case.left(spec), name) for name, n in pods.requests}
        )
        for spec, pods in zip(case.workload.spec.pod_sets, shape.pod_sets, strict=True)
    )
