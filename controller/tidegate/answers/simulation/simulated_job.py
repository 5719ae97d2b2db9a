"""One simulated Job from its arrival to its end, and what the scheduler is told of it at each moment."""

import math
from typing import Literal, NamedTuple

from tidegate.answers.simulation.pods import Pods
from tidegate.answers.simulation.queueing import QueueResult
from tidegate.answers.simulation.submission import SECOND, Submission
from tidegate.answers.simulation.workers import Workers
from tidegate.api.kinds import JOB
from tidegate.scheduling import NO_PODS, Admit, Counts, Grant, Grow, PodSet, Preempt, Usage, WorkloadInfo, with_pods

State = Literal["Waiting", "Running", "Finished", "TimedOut", "Skipped"]
Happening = Literal["Started", "Grew", "Shrunk", "Preempted", "Finished", "TimedOut"]


class Event(NamedTuple):
    at: int
    what: Happening
    pods: int = 0
    for_job: str = ""
    reason: str = ""


class SimulatedJob:
    def __init__(self, submission: Submission, result: QueueResult, longest_stop: int) -> None:
        self.submission, self.key, self.queue = submission, submission.key, result.queue
        self.state: State = result.state
        self.reason = result.reason  # why it was skipped, or is left waiting
        self.pods = Pods(submission) if submission.job.kind is JOB else Workers(submission.run, submission.size)
        self.events: list[Event] = []
        self.unit: Usage = {}
        self.base: Usage = {}  # charged besides, as long as any pod is
        self._fixed_count = 0  # its pods, if its grant is one unit for them all
        self.waited = 0  # in line, before its first start and after preemptions
        self._demand, self._timing, self._local_queue = result.demand, result.timing, result.local_queue
        self._stop_time = min(submission.stop, longest_stop)
        self._time_left = (submission.job.time_limit or 0) * SECOND or None
        self._waiting_since = submission.arrival
        self._grant: Grant | None = None
        self._admitted_at = self._most = self._stopping = 0
        self._stopped_at: int | None = None
        self._timed_out = False

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        """What it asks for. If it is not queued, only the count is known."""
        return self._demand.pod_sets if self._demand else (PodSet((), self.submission.size, self.submission.size),)

    @property
    def held(self) -> int:
        """How many pods it is charged for."""
        return (self._fixed_count or self._pods_in(self._grant.held)) if self._grant else 0

    def _pods_in(self, counts: Counts) -> int:
        assert self._demand
        return counts[self._demand.elastic] if counts else 0

    def _size(self, pods: int) -> Counts:
        assert self._demand
        assert self._grant
        if not pods:
            return NO_PODS
        return self._grant.held if self._fixed_count else with_pods(self._grant.held, self._demand.elastic, pods)

    @property
    def next_change(self) -> int | None:
        moments = self.pods.next_change, self._stopped_at, self._deadline
        return min((moment for moment in moments if moment is not None), default=None)

    @property
    def _deadline(self) -> int | None:
        runs = self._grant and self._grant.planned
        return self._admitted_at + self._time_left if runs and self._time_left is not None else None

    def entry(self) -> WorkloadInfo | None:
        if self._demand is None or self.state not in ("Waiting", "Running"):
            return None
        demand = self.pods.demand_left(self._demand, self._most if self.state == "Running" else None)
        queued_at, since, timing = self.submission.arrival // SECOND, self._waiting_since // SECOND, self._timing
        if self._time_left is not None and self._grant and timing.limit == math.inf:  # its checks have passed
            timing = timing._replace(limit=self._time_left // SECOND)
        return WorkloadInfo(self.key, self.queue, demand, queued_at, since, self._grant, timing, self._local_queue)

    def start(self, decision: Admit, now: int, *, checked: bool) -> None:
        """Start its pods. If it was `checked` by an admission check, it grows no further than this size."""
        assert self._demand
        is_elastic = self.submission.is_elastic
        count = decision.counts[self.submission.job.elastic] if is_elastic else sum(decision.counts)
        self.state, self._admitted_at = "Running", now
        self.waited += now - self._waiting_since
        self._grant = Grant.of(decision.counts, decision.units, decision.at, decision.places)
        self._grant = self._grant.as_loan() if decision.loan else self._grant
        self.unit, self.base = (
            self._grant.units[self._demand.elastic],
            self._grant.usage(with_pods(decision.counts, self._demand.elastic, 0)),
        )
        if len(decision.counts) > 1 and not (is_elastic and self._demand.resizable):
            self.unit, self.base, self._fixed_count = {}, self._grant.usage(decision.counts), count
        self._most = count if checked else self.submission.size
        self._scale(Event(now, "Started", count))

    def grow(self, decision: Grow, now: int) -> None:
        self._grant = self._grant and self._grant.grown(self._size(decision.pods))._replace(places=decision.places)
        self._scale(Event(now, "Grew", decision.pods))

    def preempt(self, decision: Preempt, now: int) -> None:
        self._grant = self._grant and self._grant.preempted(self._size(decision.pods), decision.for_key)
        what: Happening = "Shrunk" if decision.pods else "Preempted"
        self._scale(Event(now, what, decision.pods, decision.for_key, decision.reason))
        self._stopped_at = max(now, self._stopped_at or 0)
        if not decision.pods:
            self._waiting_since = now
            if self._time_left is not None:
                self._time_left -= now - self._admitted_at

    def _scale(self, event: Event) -> None:
        self.events.append(event)
        self.pods.advance(event.at)
        if stopping := self.pods.scale(event.pods, event.at):
            self._stopping += stopping
            self._stopped_at = event.at + self._stop_time

    def advance(self, now: int) -> None:
        """Let pods succeed and stop. Quota is given up only once they have."""
        pods, grant = self.pods, self._grant
        assert grant
        pods.advance(now)
        if self._deadline == now and not pods.complete:
            self._timed_out, grant = True, grant.preempted(NO_PODS, "")
            self._scale(Event(now, "TimedOut"))
        if self._stopped_at == now:
            self._stopped_at, self._stopping, grant = None, 0, grant.released(grant.planned)
        self._grant = grant.released(min(grant.held, self._size(max(pods.wanted, pods.running + self._stopping))))
        if not pods.running and self._stopped_at is None:
            self._release(now)

    def _release(self, now: int) -> None:
        self._grant = None
        if self._timed_out:
            self.state = "TimedOut"
        elif self.pods.complete:
            self.state = "Finished"
            self.events.append(Event(now, "Finished"))
        else:
            self.state = "Waiting"
            if self._time_left is not None and self._timing.limit < math.inf:
                self._timing = self._timing._replace(limit=-(-self._time_left // SECOND))
