"""Plays submissions against an empty cluster, and measures the quota that they hold."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tidegate.api.configuration import Configuration
from tidegate.api.meta import Object
from tidegate.playback.clock import SECOND
from tidegate.playback.engine import Playback
from tidegate.playback.simulation.meter import Meter
from tidegate.playback.simulation.queueing import QueueResolver, QueueResult, empty_cluster
from tidegate.playback.simulation.submission import Submission
from tidegate.playback.work import work_of
from tidegate.playback.workload import Milestone, PlayedWorkload, Script, is_made_anew
from tidegate.scheduling import Grant, Usage, WorkloadInfo
from tidegate.scheduling.view import Readout


@dataclass(slots=True)
class SimulatedJob:
    """A submission, and what has become of it."""

    submission: Submission
    queued: QueueResult
    reason: str  # why it was skipped, or is left waiting
    played: PlayedWorkload | None = None  # from its first start
    grant: Grant | None = None  # as the meters have it
    flavors: tuple[str, ...] = ()  # of its last start
    pods: Meter = field(default_factory=Meter)  # the workers that it is charged for

    @property
    def state(self) -> str:
        if self.played:
            return self.played.state
        return "Skipped" if self.queued.is_skipped else "Waiting"

    @property
    def milestones(self) -> Sequence[Milestone]:
        return self.played.milestones if self.played else ()

    @property
    def waited(self) -> int:
        """Its time in line, before its first start and between each eviction and the next start."""
        total = 0
        since = self.submission.arrival
        for milestone in self.milestones:
            if milestone.what == "Preempted":
                since = milestone.at
            elif milestone.what == "Started":
                total += milestone.at - since
        return total

    @property
    def useful(self) -> int:
        """The time that its workers ran for work that was finished, summed over them."""
        return self.played.work.succeeded * self.submission.run if self.played else 0

    @property
    def lost(self) -> int:
        return self.played.work.lost if self.played else 0

    def entry(self) -> WorkloadInfo | None:
        """What the scheduler is told at its arrival, or None if the controller keeps it out of the queue."""
        queued = self.queued
        if queued.demand is None:
            return None
        created = self.submission.arrival // SECOND  # Kubernetes keeps whole seconds
        key = self.submission.key
        return WorkloadInfo(key, queued.queue, queued.demand, created, created, None, queued.timing, queued.local_queue)


class Simulator:
    """Directs the playback of one scenario."""

    def __init__(
        self, objects: Iterable[Object], submissions: Sequence[Submission], configuration: Configuration, stall: int = 0
    ) -> None:
        """`stall` is for how many milliseconds a resize stalls a job that does not say."""
        self._stall = stall
        self.state = empty_cluster(objects, configuration)
        self.jobs: dict[str, SimulatedJob] = {}  # in the order of their arrival
        self.meters: dict[tuple[str, str], Meter] = defaultdict(Meter)  # by ClusterQueue and resource
        self.flavor_meters: dict[tuple[str, str], Meter] = defaultdict(Meter)  # by flavor and resource
        self.began = min((each.arrival for each in submissions), default=0)
        self.ended = self.began
        self._stop_timeout = configuration.pod_stop_timeout
        self._on_end: Callable[[], None] | None = None
        resolver = QueueResolver(self.state)
        for submission in sorted(submissions, key=lambda each: each.arrival):
            queued = resolver.resolve(submission)
            self.jobs[submission.key] = SimulatedJob(submission, queued, queued.reason)

    def run(self, on_end: Callable[[], None] | None = None) -> "Simulator":
        """Play all Jobs, calling `on_end` as each ends. Those of one instant arrive one by one, as from kubectl."""
        self._on_end = on_end
        scheduler = self.state.scheduler
        playback = Playback(scheduler, self.began, self, self.state.catalog.checks_on)
        for job in self.jobs.values():
            entry = job.entry()
            playback.submit(entry, job.submission.arrival)
            if entry is None and on_end:
                on_end()
        playback.play()
        self.ended = playback.changed_at
        for key, job in self.jobs.items():
            if wait := Readout(scheduler).why_waiting(key):
                job.reason = wait.message
        return self

    def script_of(self, entry: WorkloadInfo) -> Script:
        submission = self.jobs[entry.key].submission
        job = submission.job
        return Script(
            work_of(job, submission.run),
            entry.demand,
            entry.timing,
            limit=job.time_limit or math.inf,
            stop=submission.charged_stop(self._stop_timeout),
            is_made_anew=is_made_anew(job),
            stall=self._stall if submission.stall is None else submission.stall,
            stop_choice=job.stop_choice,
        )

    def note(self, workload: PlayedWorkload, now: int) -> None:
        job = self.jobs[workload.key]
        job.played = workload
        self._measure(job, workload, now)
        if self._on_end and workload.state in ("Finished", "TimedOut"):
            self._on_end()

    def _measure(self, job: SimulatedJob, workload: PlayedWorkload, now: int) -> None:
        """Bring the meters up to date with what the job is charged."""
        before = job.grant
        after = job.grant = workload.grant
        if before and after and before.held == after.held:
            return
        if before:
            self._add(workload.queue, before.usage(before.held), -1, now)
        workers = 0
        if after:
            usage = after.usage(after.held)
            self._add(workload.queue, usage, +1, now)
            workers = workload.work.workers_in(after.held)
            if not before:
                job.flavors = tuple({flavor for flavor, _ in usage})
        job.pods.add(workers - job.pods.level, now)

    def _add(self, queue: str, usage: Usage, sign: int, now: int) -> None:
        for (flavor, resource), amount in usage.items():
            self.flavor_meters[flavor, resource].add(sign * amount, now)
            self.meters[queue, resource].add(sign * amount, now)
