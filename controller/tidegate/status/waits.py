"""Counts the Workloads that wait or have finished, for the metrics. It runs at a scrape, so no admission pays."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tidegate.api.meta import find_condition, is_true
from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import Workload
from tidegate.lifecycle.admission import NOT_ADMITTED, UNCHECKED
from tidegate.lifecycle.conditions import changed_at, true_condition
from tidegate.state.cluster import ClusterState


class Unadmitted(NamedTuple):
    """Why a Workload is not admitted: the reasons of its conditions Admitted and QuotaReserved."""

    reason: str
    underlying_cause: str


class _InLine(NamedTuple):
    """A Workload that the scheduler may try. These sort by priority, and then by age."""

    negated_priority: int
    since: float
    local_queue: str


@dataclass
class Waits:
    """What one count has found. LocalQueues go by their keys."""

    oldest: dict[str, float] = field(default_factory=dict)  # in seconds, by ClusterQueue
    untried: Counter[str] = field(default_factory=Counter)  # by LocalQueue
    unadmitted: dict[str, Counter[Unadmitted]] = field(default_factory=lambda: defaultdict(Counter))  # likewise
    finished: Counter[str] = field(default_factory=Counter)  # likewise


def queued_at(workload: Workload) -> float:
    """When the Workload's present wait began: at its creation, its eviction or its return to the queue."""
    conditions = workload.status.conditions
    return max(
        seconds_of(workload.metadata.creation_timestamp),
        changed_at(true_condition(conditions, "Evicted")),
        changed_at(true_condition(conditions, "Requeued")),
    )


class WaitCounter:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        # When a count last found each Workload set aside. No condition tells when one that never ran was released.
        self._aside_at: dict[str, float] = {}

    def count_into(self, waits: Waits, now: float) -> Iterator[None]:
        """Count one Workload with each step. The state may change between two."""
        aside_at: dict[str, float] = {}
        lines: dict[str, list[_InLine]] = defaultdict(list)
        for record in list(self._state.store.records.values()):
            yield None
            workload = record.workload
            part = record.contribution
            if workload and is_true(workload.status.conditions, "Finished"):
                waits.finished[workload.local_queue_key] += 1
            if workload is None or part is None or part.phase == "admitted":
                continue
            waits.unadmitted[part.local_queue][_why_unadmitted(workload)] += 1
            if part.phase == "aside":
                aside_at[record.key] = now
            if part.phase != "pending":
                continue
            since = queued_at(workload)
            if record.key in self._aside_at:
                aside_at[record.key] = self._aside_at[record.key]
                since = max(since, aside_at[record.key])
            waits.oldest[part.cluster_queue] = max(waits.oldest.get(part.cluster_queue, 0), now - since)
            if record.obstacle is None:
                lines[part.cluster_queue].append(_InLine(-(workload.spec.priority or 0), since, part.local_queue))
        self._aside_at = aside_at
        for queue, line in lines.items():
            waits.untried.update(each.local_queue for each in self._untried(queue, line))
            yield None

    def _untried(self, queue: str, line: list[_InLine]) -> list[_InLine]:
        """The scheduler says only how many of a queue's Workloads are untried. Take those to be the last in line."""
        if self._state.readout.find_queue(queue) is None:
            return []
        count = self._state.readout.untried(queue)
        if count == 0:
            return []
        return sorted(line)[-count:]


def _why_unadmitted(workload: Workload) -> Unadmitted:
    if workload.status.admission:
        return Unadmitted(UNCHECKED.reason, "")
    reserved = find_condition(workload.status.conditions, "QuotaReserved")
    return Unadmitted(NOT_ADMITTED.reason, reserved.reason if reserved else "PendingEvaluation")
