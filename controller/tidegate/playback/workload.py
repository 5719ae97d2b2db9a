"""One Workload in virtual time, from its first grant to its end, and what the scheduler is told of it."""

import math
from typing import Literal, NamedTuple

from tidegate.integrations.generic import GenericJob, StopChoice
from tidegate.playback.clock import NEVER, SECOND
from tidegate.playback.work import Work, at_most
from tidegate.scheduling import NO_PODS, Counts, Demand, Grant, GrowthPause, Preempt, Timing, WorkloadInfo, with_pods

# "Left" is for one that was on its way out, as by a hold or a deletion, when the playback began.
State = Literal["Waiting", "Running", "Finished", "TimedOut", "Left"]
Happening = Literal["Started", "Grew", "Shrunk", "Preempted", "Finished", "TimedOut"]


class Script(NamedTuple):
    """How a Workload is to be played."""

    work: Work  # used up by the playback. If its workers run already, it has advanced to the first moment
    demand: Demand  # as the scheduler is told it while the Workload waits
    timing: Timing  # likewise. Behind admission checks it has no limit, since they may put the start off
    limit: float = math.inf  # the seconds that are left of its time limit
    stop: int = 0  # how long a pod that is told to stop keeps its quota, in milliseconds
    is_made_anew: bool = False  # an eviction ends its Workload, and its owner's new pods join the back of the queue
    stall: int = 0  # for how long a growth or a shrink keeps its workers from their work, in milliseconds
    stop_choice: StopChoice = StopChoice.ANY


def is_made_anew(job: GenericJob) -> bool:
    """Whether the job is no more than its pods, as a Pod and a pod group are, so that its Workload goes with them."""
    return job.is_group or not job.replacement.in_workload


class Milestone(NamedTuple):
    """Something that happened to a Workload."""

    at: int
    what: Happening
    pods: int = 0  # its workers from then on
    for_job: str = ""
    reason: str = ""


class PlayedWorkload:
    """Takes the scheduler's decisions and the passing of time, and says what the controller would then report."""

    __slots__ = (
        "_admitted_at", "_demand", "_local_queue", "_queued_at", "_ready_at", "_script", "_stopped_at",
        "_time_left", "_timed_out", "_waiting_since", "grant", "has_given_back", "key", "milestones", "queue", "state",
        "work",
    )  # fmt: skip

    def __init__(self, entry: WorkloadInfo, script: Script) -> None:
        self.key = entry.key
        self.queue = entry.queue
        self.work = script.work
        self.state: State = "Waiting"
        self.grant: Grant | None = None
        self.has_given_back = False  # whether it has given up quota because its work ran low
        self.milestones: list[Milestone] = []
        self._local_queue = entry.local_queue
        self._script = script
        self._demand = script.demand
        self._queued_at = entry.queued_at
        self._waiting_since = entry.waiting_since
        self._time_left = min(script.limit, entry.timing.limit) * SECOND  # as of its last admission
        self._admitted_at = 0
        self._timed_out = False
        self._ready_at = NEVER
        self._stopped_at = NEVER

    @property
    def next_change(self) -> float:
        """When `advance` next has something to do."""
        return min(self.work.next_change, self._ready_at, self._stopped_at, self._deadline)

    @property
    def _are_pods_stopping(self) -> bool:
        return self._stopped_at < NEVER

    @property
    def _deadline(self) -> float:
        """When its time limit ends it. That takes an eviction."""
        if self.grant and self.grant.planned and self.grant.evictable:
            return self._admitted_at + self._time_left
        return NEVER

    def entry(self) -> WorkloadInfo | None:
        """What to tell the scheduler, or None once it has ended."""
        if self.state not in ("Waiting", "Running"):
            return None
        grant = self.grant
        if grant and not self.work.is_resumable:
            grant = grant._replace(resumable=False)
        return WorkloadInfo(
            key=self.key,
            queue=self.queue,
            demand=self.work.demand_left(self._demand),
            queued_at=self._queued_at,
            waiting_since=self._waiting_since,
            grant=grant,
            timing=self._timing(),
            local_queue=self._local_queue,
        )

    def _timing(self) -> Timing:
        """What the scheduler is told of its time limit, in the whole seconds that a Workload's status has."""
        timing = self._script.timing
        if self.grant:
            delay = max(0, self._admitted_at // SECOND - self.grant.since)
        elif timing.limit < math.inf:
            delay = 0
        else:
            return timing  # it has no limit, or none that counts before its admission checks have passed
        limit = math.ceil(self._time_left / SECOND) if self._time_left < math.inf else math.inf
        return timing._replace(limit=limit, delay=delay)

    def resume(self, entry: WorkloadInfo, now: int) -> None:
        """Take up a Workload that already has quota when the playback begins. Stops that are under way end now."""
        grant = self.grant = entry.granted
        self.state = "Running"
        self._demand = entry.demand
        self._admitted_at = round(entry.admitted_at * SECOND)
        if self._script.limit < entry.timing.limit:  # its limit has not begun, since it waits for admission checks
            self._admitted_at = now
        if not self.work.running:
            self.work.scale(self.work.workers_in(grant.planned), now)
        if not grant.planned:
            self._note_eviction(now)
        if grant.held != grant.planned or not self.work.running:
            self._stopped_at = now

    def start(self, grant: Grant, now: int, *, is_checked: bool) -> None:
        """Start its pods. If an admission check approved this size, it will grow no further."""
        self.state = "Running"
        self._admitted_at = now
        if is_checked and self._demand.resizable:
            self._demand = at_most(self._demand, grant.planned[self._demand.elastic])
        if self._demand.resizable and grant.planned[self._demand.elastic] < self._demand.elastic_pods.wanted:
            grant = grant._replace(has_ready_pod=False)  # it grows only after all else that is decided at this moment
            self._ready_at = now
        self._follow(self._with_stop_order(grant), now, "Started")
        if not self.work.running:  # it asks for no pods, so it is over at once
            self._stopped_at = now

    def grow(self, grant: Grant, now: int) -> None:
        self._learn(self._script.timing.pause.after_growth(now / SECOND))
        self._follow(self._with_stop_order(grant), now, "Grew")

    def give_way(self, grant: Grant, now: int, decision: Preempt) -> None:
        """Tell some or all of its pods to stop. Their quota stays charged until they have."""
        self._learn(self._script.timing.pause.after_preemption(now / SECOND))
        what: Happening = "Shrunk" if grant.planned else "Preempted"
        self._follow(grant, now, what, decision.for_key, decision.reason)
        if not self._are_pods_stopping:  # the pods that it gives up had not started
            self._stopped_at = now
        if not grant.planned:
            self._note_eviction(now)

    def _learn(self, pause: GrowthPause) -> None:
        self._script = self._script._replace(timing=self._script.timing._replace(pause=pause))

    def _with_stop_order(self, grant: Grant) -> Grant:
        """The grant with the places that a shrink would give up. The indexes are taken to rise along the nodes."""
        choice = self._script.stop_choice
        if not (grant.places and self._demand.resizable) or choice is StopChoice.ANY:
            return grant
        places = []
        for placed in grant.places:
            if placed.pod_set != self._demand.elastic or not placed.nodes:
                places.append(placed)
            elif choice is StopChoice.HIGHEST_INDEXES or placed.request.slices:
                places.append(placed._replace(leaving=placed.nodes[::-1]))
            else:
                anchor = placed.nodes[0][0] if choice is StopChoice.OURS else ""
                places.append(placed._replace(is_choosable=True, anchor=anchor))
        return grant._replace(places=tuple(places))

    def _follow(self, grant: Grant, now: int, what: Happening, for_job: str = "", reason: str = "") -> None:
        """Bring the workers to the count that the new grant plans for."""
        self.grant = grant
        workers = self.work.workers_in(grant.planned)
        self.milestones.append(Milestone(now, what, workers, for_job, reason))
        self.work.advance(now)
        self.work.stall(now, now + self._script.stall if what in ("Grew", "Shrunk") else now)
        if self.work.running > workers:
            self._stopped_at = now + self._script.stop
        self.work.scale(workers, now)

    def _note_eviction(self, now: int) -> None:
        self._waiting_since = now // SECOND
        self._time_left = max(0, self._time_left - (now - self._admitted_at))

    def advance(self, now: int) -> None:
        """Let its pods succeed, run out of time and stop, and give up the quota of those that are gone."""
        assert self.grant
        if self._ready_at <= now:
            self._ready_at = NEVER
            self.grant = self.grant._replace(has_ready_pod=True)
        self.work.advance(now)
        if self._deadline <= now and not self.work.is_complete:
            self._timed_out = True
            self._follow(self.grant.preempted(NO_PODS, ""), now, "TimedOut")
        held = self.grant.held
        if self._stopped_at <= now:
            self._stopped_at = NEVER
            held = self.grant.planned
            if held and held != self.grant.held:
                self._learn(self._script.timing.pause.after_shrink(now / SECOND))
        if self.work.running or self._are_pods_stopping:
            needed = self._without_idle_workers(held)
            self.has_given_back |= needed != held
            self.grant = self.grant.released(needed)
        else:
            self._release(self.grant, now)

    def _without_idle_workers(self, held: Counts) -> Counts:
        """The counts less the workers for which no work is left. As under the controller, that waits for a stop."""
        pod_set = self.work.pod_set
        needed = max(self.work.wanted, self.work.running)
        if pod_set is None or self._are_pods_stopping or needed >= held[pod_set]:
            return held
        return with_pods(held, pod_set, int(needed))

    def _release(self, grant: Grant, now: int) -> None:
        """Give up all its quota, now that its last pod is gone."""
        self.grant = None
        if self._timed_out:
            self.state = "TimedOut"
        elif self.work.is_complete:
            self.state = "Finished"
            self.milestones.append(Milestone(now, "Finished"))
        elif grant.freed_for:
            self.state = "Waiting"
            self._demand = self._script.demand
            if self._script.is_made_anew:
                self._queued_at = self._waiting_since = now // SECOND
                self._time_left = self._script.limit * SECOND
        else:
            self.state = "Left"
