"""When Workloads will start and end if no other arrives, found by playing a copy of the scheduler forward.

Pods stop at once here. A Workload of unknown duration never ends, so no time rests on a guess.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.api.visibility.jobs import Basis
from tidegate.playback.clock import NEVER, SECOND, first_moment_from
from tidegate.playback.engine import ChecksOn, Playback
from tidegate.playback.work import FixedTime
from tidegate.playback.workload import PlayedWorkload, Script
from tidegate.scheduling import Scheduler, WorkloadInfo
from tidegate.scheduling.view import View, WorkloadView, fork

# How far a forecast goes: under a second of work. It is counted and not timed, so that the result is always the same.
# The unit is the cost of a look at one queue.
EFFORT = 40_000
_TURN_COST = 2
_STEP_COST = 4
_STEP_COST_WITH_RECLAIM = 8


class Expectation(NamedTuple):
    """How a Workload is expected to run, and where the duration of its work comes from."""

    script: Script
    basis: Basis = "limit"  # if its work never ends, nothing else can end it


def until_its_limit(entry: WorkloadView) -> Expectation:
    """The expectation for a Workload of which nothing is known but what the scheduler knows."""
    return Expectation(Script(FixedTime(NEVER), entry.demand, entry.timing))


@dataclass(slots=True)
class Times:
    """One Workload's future, in seconds. A time that the forecast did not reach is None."""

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


def forecast(
    view: View,
    queue: str,
    expect: Callable[[WorkloadView], Expectation],
    checks_on: ChecksOn,
    effort: int,
) -> Forecast:
    """Find when the Workloads of the queue's whole cohort tree will start and end. The view does not change."""
    return _Forecaster(fork(view, queue), int(first_moment_from(view.now)), expect, checks_on).run(effort)


class _Forecaster:
    """Directs the playback of one cohort tree, and notes each Workload's first start and its end."""

    def __init__(
        self, scheduler: Scheduler, now: int, expect: Callable[[WorkloadView], Expectation], checks_on: ChecksOn
    ) -> None:
        self._queues = list(scheduler.queues.values())
        self._expect = expect
        self._times = {key: Times() for key, entry in scheduler.workloads.items() if entry.grant}
        self._basis_of: dict[str, Basis] = {}
        self._bases_so_far: frozenset[Basis] = frozenset()  # of all that have given up quota by themselves
        self._endless: set[str] = set()  # those that run now, with no known duration
        self._playback = Playback(scheduler, now, self, checks_on)

    def run(self, effort: int) -> Forecast:
        playback = self._playback
        reclaims = any(queue.rules.preemption.reclaim_within_cohort != "Never" for queue in self._queues)
        step_cost = _STEP_COST_WITH_RECLAIM if reclaims else _STEP_COST
        while effort > 0 and playback.advance():
            while effort > 0 and playback.is_turn_due:
                steps = playback.take_turn()
                effort -= _TURN_COST + len(self._queues) + step_cost * steps
        for workload in playback.workloads.values():
            self._finish_alone(workload)
        return Forecast(self._times, effort > 0, len(self._endless))

    def script_of(self, entry: WorkloadInfo) -> Script:
        script, self._basis_of[entry.key] = self._expect(WorkloadView.of(entry))
        return script

    def note(self, workload: PlayedWorkload, now: int) -> None:
        key = workload.key
        if key not in self._times:
            self._times[key] = Times(now / SECOND, start_rests_on=self._bases_so_far, unknown=len(self._endless))
        if workload.state == "Waiting" and self._times[key].start == now / SECOND:
            del self._times[key]  # it was evicted in the moment of its start, so its real start is yet to come
        elif workload.state == "Waiting":
            self._times[key].is_evicted = True
        elif workload.state in ("Finished", "TimedOut"):
            self._bases_so_far |= {self._note_end(workload, now)}
        elif workload.has_given_back:
            self._bases_so_far |= {self._basis_of[key]}
        if workload.grant and workload.next_change == NEVER:
            self._endless.add(key)
        else:
            self._endless.discard(key)

    def _note_end(self, workload: PlayedWorkload, now: int) -> Basis:
        """Note the end of a Workload, and return what that rests on."""
        times = self._times[workload.key]
        times.end = now / SECOND
        times.end_rests_on = "limit" if workload.state == "TimedOut" else self._basis_of[workload.key]
        return times.end_rests_on

    def _finish_alone(self, workload: PlayedWorkload) -> None:
        """Find the end of a Workload that still runs where the forecast stops, at its present size."""
        if not (workload.grant and workload.grant.planned):
            return
        now = self._playback.now
        while workload.next_change < NEVER:
            now = int(max(now, workload.next_change))
            workload.advance(now)
        if workload.state in ("Finished", "TimedOut"):
            self._note_end(workload, now)
