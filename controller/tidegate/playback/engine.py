"""The loop of virtual time: let the pods of one moment end, let the scheduler decide, and jump to the next moment."""

import heapq
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Protocol

from tidegate.playback.clock import NEVER, SECOND, first_moment_from
from tidegate.playback.workload import PlayedWorkload, Script
from tidegate.scheduling import MEETING, Admit, CycleError, Decision, Grow, Preempt, Scheduler, WorkloadInfo

# The admission checks of a ClusterQueue on these flavors.
ChecksOn = Callable[[str, Collection[str]], Sequence[str]]


class Director(Protocol):
    """Whoever runs a playback. It says how each Workload behaves, and keeps what it needs of the outcome."""

    def script_of(self, entry: WorkloadInfo) -> Script:
        """Say how to play a Workload that has quota from the beginning, or one that is about to get its first."""

    def note(self, workload: PlayedWorkload, now: int) -> None:
        """Hear that a Workload has changed."""


class Playback:
    """Drives a scheduler, which it uses up. Pods start at once, and admission checks pass at once."""

    def __init__(self, scheduler: Scheduler, now: int, director: Director, checks_on: ChecksOn) -> None:
        self.now = now
        self.changed_at = now  # when a Workload last arrived or changed
        self.workloads: dict[str, PlayedWorkload] = {}  # all that have had quota
        self._scheduler = scheduler
        self._director = director
        self._checks_on = checks_on
        self._holders: set[str] = set()
        self._timers: list[tuple[float, str]] = []  # a heap, in which only those that agree with `_due` count
        self._due: dict[str, float] = {}
        self._longest_wait = _longest_wait(scheduler)
        for entry in list(scheduler.workloads.values()):
            if entry.grant:
                workload = self._take_on(entry)
                workload.resume(entry, now)
                self._report(workload)

    def submit(self, entry: WorkloadInfo | None, at: int) -> None:
        """Play up to that moment, and let a Workload arrive. None is for a job that never reaches the scheduler."""
        self.play(until=at)
        self.now = self.changed_at = at
        if entry:
            self._scheduler.put(entry)

    def play(self, until: float = NEVER) -> None:
        """Play all that happens up to that moment, and at it."""
        self._settle()
        while self.advance(until):
            self._settle()

    def _settle(self) -> None:
        while self.is_turn_due:
            self.take_turn()

    def advance(self, until: float = NEVER) -> bool:
        """Jump to the next moment at which anything happens, and let its pods end. Return False if there is none."""
        timer = self._next_timer()
        wake = first_moment_from(self._scheduler.next_wake)
        if timer == NEVER and until == NEVER and not self._may_start_by_waiting(wake):
            return False
        moment = max(self.now, min(timer, wake))
        if moment > until:
            return False
        self.now = int(moment)
        while self._next_timer() <= self.now:
            _, key = heapq.heappop(self._timers)
            del self._due[key]
            workload = self.workloads[key]
            workload.advance(self.now)
            self._report(workload)
        return True

    @property
    def is_turn_due(self) -> bool:
        return self._scheduler.next_wake <= self.now / SECOND

    def take_turn(self) -> int:
        """Give the scheduler one turn, and carry out its decisions. Return how many steps it took."""
        steps = list(self._scheduler.take_turns(self.now / SECOND))
        for step in steps:
            if isinstance(step, CycleError):
                raise step.error
            if step:
                self._carry_out(step)
        return len(steps)

    def _next_timer(self) -> float:
        """When the next Workload changes by itself. Timers that have been replaced are dropped on the way."""
        while self._timers:
            moment, key = self._timers[0]
            if self._due.get(key) == moment:
                return moment
            heapq.heappop(self._timers)
        return NEVER

    def _may_start_by_waiting(self, wake: float) -> bool:
        """Whether the scheduler's next wake can still matter, although no pod will end and nothing will arrive.

        It can if a minimum run time ends then, or a reservation begins. But samples of usage wake it for ever.
        """
        if wake <= self.now:
            return True
        return bool(self._holders) and wake <= self.changed_at + self._longest_wait

    def _carry_out(self, decision: Decision) -> None:
        entry = self._scheduler.workloads[decision.key]
        grant = entry.granted._replace(is_starting=False)  # the scheduler has already assumed its decision
        workload = self.workloads.get(entry.key) or self._take_on(replace(entry, grant=None))
        match decision:
            case Admit():
                flavors = {flavor for unit in decision.units for flavor, _ in unit}
                workload.start(grant, self.now, is_checked=bool(self._checks_on(decision.queue, flavors)))
            case Grow():
                workload.grow(grant, self.now)
            case Preempt():
                workload.give_way(grant, self.now, decision)
            case _:
                workload.grant = grant  # only its places have changed, or its pause
        self._report(workload)

    def _take_on(self, entry: WorkloadInfo) -> PlayedWorkload:
        workload = PlayedWorkload(entry, self._director.script_of(entry))
        self.workloads[entry.key] = workload
        return workload

    def _report(self, workload: PlayedWorkload) -> None:
        """Tell the scheduler and the director of a Workload's new state, and set its timer."""
        key = workload.key
        self.changed_at = self.now
        if entry := workload.entry():
            self._scheduler.put(entry)
        else:
            self._scheduler.remove(key)
        if workload.grant:
            self._holders.add(key)
        else:
            self._holders.discard(key)
        due = workload.next_change
        if due == NEVER:
            self._due.pop(key, None)
        elif due != self._due.get(key):
            self._due[key] = due
            heapq.heappush(self._timers, (due, key))
        self._director.note(workload, self.now)


def _longest_wait(scheduler: Scheduler) -> float:
    """A time after which no minimum run time, no meeting of ranks and no wait for a reservation is still going on."""
    longest: float = MEETING
    for queue in scheduler.queues.values():
        longest = max(longest, queue.rules.min_run, queue.rules.reserve_after or 0)
    return (longest + 1) * SECOND
