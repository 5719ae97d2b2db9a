"""The loop of virtual time: state the facts of one instant, let the scheduler decide, and jump to the next."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tidegate.answers.simulation.intake import Intake, empty_cluster
from tidegate.answers.simulation.life import Life
from tidegate.answers.simulation.meter import Meter
from tidegate.answers.simulation.submission import SECOND, Submission
from tidegate.api.configuration import Configuration
from tidegate.api.meta import Object
from tidegate.scheduling.decisions import Admit, Decision, GiveWay, Grow
from tidegate.scheduling.explain import explain


class Simulation:
    def __init__(self, objects: Iterable[Object], jobs: Sequence[Submission], configuration: Configuration) -> None:
        self.state = empty_cluster(objects, configuration)
        intake, longest_stop = Intake(self.state), round(configuration.pod_stop_timeout * SECOND)
        in_order = sorted(jobs, key=lambda job: job.arrival)
        self.lives = {job.key: Life(job, intake.ticket(job.job), longest_stop) for job in in_order}
        self.meters: dict[tuple[str, str], Meter] = defaultdict(Meter)  # by ClusterQueue and resource
        self.charges: dict[str, Meter] = defaultdict(Meter)  # in pods, by Job
        self.began = self.now = in_order[0].arrival if in_order else 0
        self._scheduler = self.state.scheduler
        self._timers: list[tuple[int, str]] = []
        self._due: dict[str, int | None] = {}

    def run(self) -> "Simulation":
        """Jobs of one instant arrive one by one, as they do from `kubectl apply`."""
        for life in self.lives.values():
            self._run_until(life.submission.arrival)
            self.now = life.submission.arrival
            self._tell(life)
            self._decide()
        self._run_until(float("inf"))
        books = self._scheduler.books
        for key, entry in books.entries.items():
            self.lives[key].reason = explain(entry, books).message
        return self

    def _run_until(self, moment: float) -> None:
        timers = self._timers
        while timers and (at := timers[0][0]) <= moment:
            while timers and timers[0][0] == at:
                key = heapq.heappop(timers)[1]
                if self._due[key] == at:
                    self.now, self._due[key] = at, None
                    self.lives[key].advance(at)
                    self._tell(self.lives[key])
            self._decide()

    def _decide(self) -> None:
        while decisions := [decision for decision in self._scheduler.decide(self.now / SECOND) if decision]:
            for decision in decisions:
                self._carry_out(decision)
            for key in dict.fromkeys(decision.key for decision in decisions):
                self._scheduler.set_starting(key, False)  # pods are ready at once
                self._tell(self.lives[key])

    def _carry_out(self, decision: Decision) -> None:
        life = self.lives[decision.key]
        match decision:
            case Admit():
                life.start(decision, self.now, checked=self._is_checked(decision))
            case Grow():
                life.grow(decision, self.now)
            case GiveWay():
                life.give_way(decision, self.now)

    def _is_checked(self, decision: Admit) -> bool:
        return bool(self.state.catalog.checks_on(decision.queue, {flavor for flavor, _ in decision.units[0]}))

    def _tell(self, life: Life) -> None:
        if entry := life.entry():
            self._scheduler.put(entry)
        else:
            self._scheduler.remove(life.key)
        charge = self.charges[life.key]
        if change := life.held - charge.level:
            charge.add(change, self.now)
            for (_, resource), amount in life.unit.items():
                self.meters[life.queue, resource].add(change * amount, self.now)
        if (at := life.next_change) != self._due.get(life.key):
            self._due[life.key] = at
            if at is not None:
                heapq.heappush(self._timers, (at, life.key))
