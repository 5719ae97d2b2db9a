"""The loop of virtual time: state the facts of one instant, let the scheduler decide, and jump to the next."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from tidegate.answers.simulation.queueing import QueueResolver, empty_cluster
from tidegate.answers.simulation.simulated_job import SimulatedJob
from tidegate.answers.simulation.submission import SECOND, Submission
from tidegate.api.configuration import Configuration
from tidegate.api.meta import Object
from tidegate.scheduling import Admit, CycleError, Decision, Grow, Preempt, first_moment_from


class Meter:
    """An amount over virtual time."""

    def __init__(self) -> None:
        self.level = 0
        self.steps: list[tuple[int, int]] = []  # from this moment on, this level

    def add(self, change: int, now: int) -> None:
        self.level += change
        if self.steps and self.steps[-1][0] == now:
            self.steps.pop()
        self.steps.append((now, self.level))

    @property
    def area(self) -> int:
        return sum(level * (end - start) for (start, level), (end, _) in pairwise(self.steps))


class Simulator:
    def __init__(self, objects: Iterable[Object], jobs: Sequence[Submission], configuration: Configuration) -> None:
        self.state = empty_cluster(objects, configuration)
        resolver = QueueResolver(self.state)
        stop_timeout = configuration.pod_stop_timeout
        longest_stop = sys.maxsize if stop_timeout is None else round(stop_timeout * SECOND)
        in_order = sorted(jobs, key=lambda job: job.arrival)
        self.jobs = {job.key: SimulatedJob(job, resolver.resolve(job.job), longest_stop) for job in in_order}
        self.meters: dict[tuple[str, str], Meter] = defaultdict(Meter)  # by ClusterQueue and resource
        self.flavor_meters: dict[tuple[str, str], Meter] = defaultdict(Meter)  # by flavor and resource
        self.charges: dict[str, Meter] = defaultdict(Meter)  # in pods, by Job
        self.began = self.now = in_order[0].arrival if in_order else 0
        self._scheduler = self.state.scheduler
        self._on_end: Callable[[], None] | None = None
        self._timers: list[tuple[int, str]] = []
        self._due: dict[str, int | None] = {}

    def run(self, on_end: Callable[[], None] | None = None) -> "Simulator":
        """Play all Jobs, calling `on_end` as each ends. Those of one instant arrive one by one, as from kubectl."""
        self._on_end = on_end
        for job in self.jobs.values():
            self._run_until(job.submission.arrival)
            self.now = job.submission.arrival
            self._tell(job)
            self._decide()
        self._run_until(float("inf"))
        for key, job in self.jobs.items():
            if wait := self._scheduler.explain(key):
                job.reason = wait.message
        return self

    def _run_until(self, moment: float) -> None:
        """Play up to that moment. It stops early once nothing runs and nothing is left to arrive."""
        timers = self._timers
        while timers or moment < math.inf:
            wake = max(self.now, first_moment_from(self._scheduler.next_wake))
            if (at := min(timers[0][0], wake) if timers else wake) > moment:
                break
            if at == wake:
                self.now = int(wake)
            while timers and timers[0][0] == at:
                key = heapq.heappop(timers)[1]
                if self._due[key] == at:
                    self.now, self._due[key] = int(at), None
                    self.jobs[key].advance(self.now)
                    self._tell(self.jobs[key])
            self._decide()

    def _decide(self) -> None:
        while self._scheduler.next_wake <= self.now / SECOND:
            for decision in list(filter(None, self._scheduler.take_turns(self.now / SECOND))):
                if isinstance(decision, CycleError):
                    raise decision.error
                self._carry_out(decision)
                self._tell(self.jobs[decision.key])

    def _carry_out(self, decision: Decision) -> None:
        job = self.jobs[decision.key]
        match decision:
            case Admit():
                job.start(decision, self.now, checked=self._is_checked(decision))
            case Grow():
                job.grow(decision, self.now)
            case Preempt():
                job.preempt(decision, self.now)

    def _is_checked(self, decision: Admit) -> bool:
        return bool(
            self.state.catalog.checks_on(decision.queue, {flavor for unit in decision.units for flavor, _ in unit})
        )

    def _tell(self, job: SimulatedJob) -> None:
        if entry := job.entry():
            self._scheduler.put(entry)
        else:
            self._scheduler.remove(job.key)
            if self._on_end:
                self._on_end()
        charge = self.charges[job.key]
        if change := job.held - charge.level:
            for usage, times in (job.unit, change), (job.base, bool(job.held) - bool(charge.level)):
                for (flavor, resource), amount in usage.items():
                    self.flavor_meters[flavor, resource].add(times * amount, self.now)
                    self.meters[job.queue, resource].add(times * amount, self.now)
            charge.add(change, self.now)
        if (at := job.next_change) != self._due.get(job.key):
            self._due[job.key] = at
            if at is not None:
                heapq.heappush(self._timers, (at, job.key))
