"""When Workloads will start and end if no other arrives, found by running a copy of the scheduler forward.

Pods start and stop at once here. A Workload of unknown duration never ends, so no time rests on a guess.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from tidegate.scheduling.decisions import Admit, CycleError, Decision, Reassign
from tidegate.scheduling.model import Grant, WorkloadInfo
from tidegate.scheduling.work import SECOND, Work, first_moment_from

if TYPE_CHECKING:
    from tidegate.scheduling.scheduler import Scheduler

Basis = Literal["progress", "run-seconds", "earlier-jobs", "limit"]

EFFORT = 40_000  # how far a forecast goes: under a second of work, counted so that its result is the same every time


class Duration(NamedTuple):
    """How long a Workload runs: until its `work` is done, or for a `total` whatever its size. Its limit ends both."""

    basis: Basis
    work: Work | None = None  # used up by the forecast. Unless it has pods already, they started at its admission
    total: float = math.inf  # from its admission


@dataclass(slots=True)
class Times:
    """One Workload's future. A time that the forecast did not reach is None."""

    start: float | None = None  # of one that waits
    end: float | None = None
    start_rests_on: frozenset[Basis] = frozenset()  # the durations of all that gave up quota before it
    end_rests_on: Basis | None = None
    is_evicted: bool = False
    unknown: int = 0  # how many run at its start with no known duration; it starts sooner if they end


class Forecast(NamedTuple):
    times: dict[str, Times]
    is_whole: bool  # false if the effort ran out first
    unknown: int  # how many still run where it stops, with no known duration


Durations = Callable[[WorkloadInfo], Duration | None]


@dataclass(slots=True)
class _Run:
    """A Workload that has quota, or has had it. Moments are in milliseconds."""

    duration: Duration | None
    ends_at: float = math.inf  # by its total or its limit
    ended_by: Basis = "limit"
    due: float = math.inf


class Forecaster:
    def __init__(self, copy: "Scheduler", durations: Durations, now: float) -> None:
        self._scheduler, self._durations, self._now = copy, durations, int(first_moment_from(now))
        self._times: dict[str, Times] = {}
        self._runs: dict[str, _Run] = {}
        self._timers: list[tuple[float, str]] = []
        self._bases: frozenset[Basis] = frozenset()
        self._unknown: set[str] = set()
        self._effort, self._changed_at = 0, self._now

    def run(self, effort: int) -> Forecast:
        scheduler, self._effort = self._scheduler, effort
        for entry in [entry for entry in scheduler.workloads.values() if entry.grant]:
            self._times[entry.key] = Times()
            self._begin(entry, round(entry.admitted_at * SECOND))
            self._state(entry, entry.granted)
        rules = [queue.rules for queue in scheduler.queues.values()]
        longest_wait = SECOND * (1 + max(max(each.min_run, each.reserve_after or 0) for each in rules))
        while self._effort > 0:
            self._advance_all_that_are_due()
            self._decide()
            wake = first_moment_from(scheduler.next_wake)
            if not self._timers and wake > self._changed_at + longest_wait:  # samples of usage go on for ever
                break
            self._now = int(max(self._now, min(self._timers[0][0], wake) if self._timers else wake))
        for key, run in self._runs.items():
            self._run_alone(key, run)
        return Forecast(self._times, self._effort > 0, len(self._unknown))

    def _decide(self) -> None:
        scheduler, now = self._scheduler, self._now / SECOND
        queues = scheduler.queues.values()
        step_cost = (
            8 if any(q.rules.preemption.reclaim_within_cohort != "Never" for q in queues) else 4
        )  # against a look at one queue
        while scheduler.next_wake <= now and self._effort > 0:
            steps = list(scheduler.take_turns(now))
            self._changed_at = self._now if any(steps) else self._changed_at
            self._effort -= len(queues) + step_cost * len(steps) + 2
            for step in filter(None, steps):
                if isinstance(step, CycleError):
                    raise step.error
                self._carry_out(step)

    def _carry_out(self, decision: Decision) -> None:
        entry = self._scheduler.workloads[decision.key]
        if isinstance(decision, Admit):
            if entry.key not in self._times:
                self._times[entry.key] = Times(decision.at, start_rests_on=self._bases, unknown=len(self._unknown))
            self._begin(entry, self._now)
        elif isinstance(decision, Reassign):
            return
        elif work := self._work(entry.key):
            work.advance(self._now)
            work.scale(sum(entry.granted.planned), self._now)
        self._state(entry, entry.granted)

    def _begin(self, entry: WorkloadInfo, at: int) -> None:
        run = self._runs.get(entry.key) or self._runs.setdefault(entry.key, _Run(self._durations(entry)))
        total = run.duration.total if run.duration else math.inf
        limit = entry.timing.limit if entry.granted.evictable else math.inf  # it is enforced by an eviction
        run.ended_by = run.duration.basis if run.duration and total < limit else "limit"
        run.ends_at = at + min(total, limit) * SECOND
        if (work := self._work(entry.key)) and not work.running:
            work.scale(sum(entry.granted.planned), at)
        if run.duration is None and run.ends_at == math.inf:
            self._unknown.add(entry.key)

    def _work(self, key: str) -> Work | None:
        duration = self._runs[key].duration
        return duration.work if duration else None

    def _state(self, entry: WorkloadInfo, grant: Grant) -> None:
        """Tell the scheduler how many pods the Workload has and still wants, and set its timer."""
        run, work = self._runs[entry.key], self._work(entry.key)
        demand = work.demand_left(entry.demand) if work else entry.demand
        if demand is not entry.demand or grant is not entry.grant:
            self._scheduler.put(replace(entry, demand=demand, grant=grant))
        change = work.next_change if work else None
        stops = grant.held > grant.planned or not any(grant.held)
        due = self._now if stops else max(self._now, min(run.ends_at, math.inf if change is None else change))
        if due != run.due:
            run.due = due
            if due < math.inf:
                heapq.heappush(self._timers, (due, entry.key))

    def _advance_all_that_are_due(self) -> None:
        while self._timers and self._timers[0][0] < self._now + 1:
            at, key = heapq.heappop(self._timers)
            if (run := self._runs[key]).due == at:
                run.due, self._changed_at = math.inf, self._now
                self._advance(self._scheduler.workloads[key], run)

    def _advance(self, entry: WorkloadInfo, run: _Run) -> None:
        """Let its pods succeed and stop."""
        grant, work = entry.granted, self._work(entry.key)
        if work:
            work.advance(self._now)
        if work and work.complete and run.duration:
            self._end(entry, run.duration.basis)
        elif run.ends_at < self._now + 1:
            self._end(entry, run.ended_by)
        elif not any(grant.planned):
            self._evict(entry, run)
        else:
            held = min(grant.planned, (max(work.wanted, work.running),)) if work else grant.planned
            if held < grant.planned and run.duration:
                self._bases |= {run.duration.basis}
            self._state(entry, grant.released(held))

    def _end(self, entry: WorkloadInfo, basis: Basis) -> None:
        times = self._times[entry.key]
        times.end, times.end_rests_on = self._now / SECOND, basis
        self._bases |= {basis}
        self._scheduler.remove(entry.key)

    def _evict(self, entry: WorkloadInfo, run: _Run) -> None:
        """It queues again if it was preempted. Otherwise it was already on its way out when the forecast began."""
        self._unknown.discard(entry.key)
        run.ends_at, now = math.inf, self._now / SECOND
        if not entry.granted.freed_for:
            self._scheduler.remove(entry.key)
            return
        self._times[entry.key].is_evicted = True
        timing = entry.timing._replace(limit=entry.deadline - now // 1, delay=0)
        self._scheduler.put(replace(entry, grant=None, waiting_since=now // 1, timing=timing))

    def _run_alone(self, key: str, run: _Run) -> None:
        """Find the end of one that still runs where the forecast stops, at its present size."""
        if run.due == math.inf:
            return
        end, basis, work = run.ends_at, run.ended_by, self._work(key)
        while work and run.duration and (change := work.next_change) is not None and change <= run.ends_at:
            work.advance(change)
            if work.complete:
                end, basis = change, run.duration.basis
        if end < math.inf and self._scheduler.workloads[key].granted.planned:
            self._times[key].end, self._times[key].end_rests_on = end / SECOND, basis
