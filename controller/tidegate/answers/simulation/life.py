"""One Job's way from its arrival to its end, and the entry that the scheduler has for it at each moment."""

from typing import Literal, NamedTuple

from tidegate.answers.simulation.intake import Ticket
from tidegate.answers.simulation.pods import Pods
from tidegate.answers.simulation.submission import SECOND, Submission
from tidegate.scheduling.decisions import Admit, GiveWay, Grow
from tidegate.scheduling.demand import Demand, Usage
from tidegate.scheduling.entry import Entry, Grant

State = Literal["Waiting", "Running", "Finished", "TimedOut", "Skipped"]
Happening = Literal["Started", "Grew", "Shrunk", "Preempted", "Finished", "TimedOut"]


class Event(NamedTuple):
    at: int
    what: Happening
    pods: int = 0
    for_job: str = ""
    reason: str = ""


class Life:
    def __init__(self, submission: Submission, ticket: Ticket, longest_stop: int) -> None:
        self.submission, self.key, self.queue = submission, submission.key, ticket.queue
        self.state: State = ticket.state
        self.reason = ticket.reason  # why it was skipped, or is left waiting
        self.pods = Pods(submission)
        self.events: list[Event] = []
        self.unit: Usage = {}
        self.held = 0  # pods that it is charged for
        self.waited = 0  # in line, before its first start and after preemptions
        self._demand = ticket.demand
        self._stop_time = min(submission.stop, longest_stop)
        self._time_left = (submission.job.time_limit or 0) * SECOND or None
        self._waiting_since = submission.arrival
        self._admitted_at = self._target = self._floor = self._most = self._stopping = 0
        self._stopped_at: int | None = None
        self._freed_for = ""
        self._timed_out = False

    @property
    def next_change(self) -> int | None:
        moments = self.pods.next_change, self._stopped_at, self._deadline
        return min((moment for moment in moments if moment is not None), default=None)

    @property
    def _deadline(self) -> int | None:
        return self._admitted_at + self._time_left if self._time_left is not None and self._target else None

    def entry(self) -> Entry | None:
        if self._demand is None or self.state not in ("Waiting", "Running"):
            return None
        demand, queued_at = self._demand_now(self._demand), self.submission.arrival // SECOND
        if self.state == "Waiting":
            return Entry(self.key, self.queue, demand, queued_at, self._waiting_since // SECOND)
        planned = min(self.held, self._target)
        freed_for = self._freed_for if planned < self.held else ""
        grant = Grant(self.unit, self.held, planned, min(planned, self._floor), self._admitted_at // SECOND, freed_for)
        return Entry(self.key, self.queue, demand, queued_at, 0.0, grant)

    def _demand_now(self, demand: Demand) -> Demand:
        (pods,) = demand.pod_sets
        wanted = min(self.pods.wanted, self._most) if self.state == "Running" else self.pods.wanted
        if wanted == pods.wanted and not self.pods.winding_down:
            return demand
        pods = pods._replace(wanted=wanted, minimum=min(wanted, pods.minimum))
        return Demand((pods,), demand.priority, demand.resizable and not self.pods.winding_down)

    def start(self, decision: Admit, now: int, *, checked: bool) -> None:
        """A Job behind an admission check grows no further than the size that was checked."""
        (count,), (self.unit,) = decision.counts, decision.units
        self.state, self._admitted_at = "Running", now
        self.waited += now - self._waiting_since
        self.held = self._floor = count
        self._most = count if checked else self.submission.job.size
        self._scale(Event(now, "Started", count))

    def grow(self, decision: Grow, now: int) -> None:
        self.held = decision.pods
        self._scale(Event(now, "Grew", decision.pods))

    def give_way(self, decision: GiveWay, now: int) -> None:
        self._floor, self._freed_for = min(self._floor, decision.pods), decision.for_key
        what: Happening = "Shrunk" if decision.pods else "Preempted"
        self._scale(Event(now, what, decision.pods, decision.for_key, decision.reason))
        self._stopped_at = max(now, self._stopped_at or 0)
        if not decision.pods:
            self._waiting_since = now
            if self._time_left is not None:
                self._time_left -= now - self._admitted_at

    def _scale(self, event: Event) -> None:
        self.events.append(event)
        self._target = event.pods
        self.pods.advance(event.at)
        if stopping := self.pods.scale(event.pods, event.at):
            self._stopping += stopping
            self._stopped_at = event.at + self._stop_time

    def advance(self, now: int) -> None:
        """Let pods succeed and stop. Quota is given up only once they have."""
        pods = self.pods
        pods.advance(now)
        if self._deadline == now and not pods.complete:
            self._timed_out = True
            self._scale(Event(now, "TimedOut"))
        if self._stopped_at == now:
            self._stopped_at, self._stopping = None, 0
            self.held = min(self.held, self._target)
        self.held = min(self.held, max(pods.wanted, pods.running + self._stopping))
        if not pods.running and self._stopped_at is None:
            self._release(now)

    def _release(self, now: int) -> None:
        self.held = self._target = 0
        if self._timed_out:
            self.state = "TimedOut"
        elif self.pods.complete:
            self.state = "Finished"
            self.events.append(Event(now, "Finished"))
        else:
            self.state = "Waiting"
