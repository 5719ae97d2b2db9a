"""How a Workload's pods get through their work. Times are in milliseconds.

Completions  a Job: each pod does one piece, and a pod that is stopped loses its piece
SharedWork   ranks that are resized, and any other kind: the workers share one piece, so half take twice as long
FixedTime    only a total is known, which holds at any size; it may be for ever
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.playback.clock import NEVER
from tidegate.scheduling import Counts, Demand, units_to_cover


class Work(ABC):
    """The progress of one Workload. Its workers are the pods of one pod set, or all its pods."""

    __slots__ = ("_stalled_until", "lost", "pod_set", "running", "succeeded")

    def __init__(self, pod_set: int | None) -> None:
        self.pod_set = pod_set  # the index of the workers' pod set, or None if all pods are workers
        self.running = 0
        self.succeeded = 0
        self.lost = 0  # the time that workers have run for nothing, summed over them
        self._stalled_until = 0

    def workers_in(self, counts: Counts) -> int:
        """How many of these pods, which are counted by pod set, are workers."""
        if self.pod_set is None or not counts:
            return sum(counts)
        return counts[self.pod_set]

    def demand_left(self, demand: Demand) -> Demand:
        """The demand without the pods for which no work is left."""
        return demand

    @property
    def wanted(self) -> float:
        """The most workers that it could use now."""
        return 0 if self.is_complete else math.inf

    @property
    def is_complete(self) -> bool:
        return self.succeeded > 0

    @property
    def is_resumable(self) -> bool:
        """Whether it would go on after an eviction."""
        return True

    @property
    @abstractmethod
    def next_change(self) -> float:
        """When it may next be complete or want fewer workers, at its present size."""

    @abstractmethod
    def advance(self, now: int) -> None:
        """Let the workers run until `now`, which is no later than `next_change`."""

    @abstractmethod
    def scale(self, workers: int, now: int) -> None:
        """Start or stop workers, so that there are no more than that many. It must have advanced to `now`."""

    def stall(self, now: int, until: int) -> None:
        """Let no worker get on until then, as after a resize. It must have advanced to `now`."""
        self._stalled_until = until


def at_most(demand: Demand, count: int) -> Demand:
    """The demand with no more than that many pods in its elastic pod set."""
    pods = demand.elastic_pods
    if count >= pods.wanted:
        return demand
    pod_sets = list(demand.pod_sets)
    pod_sets[demand.elastic] = pods.at_most(count)
    return demand._replace(pod_sets=tuple(pod_sets))


def work_of(job: GenericJob, run: int) -> Work:
    """The work that a job has left, given its `tidegate.dev/run-seconds`."""
    size = full_size(job)
    if not isinstance(job, BatchJob) or (job.has_ranks and job.resizable):
        return SharedWork(run, size, workers_pod_set(job))
    is_work_queue = job.spec.completions is None
    if is_work_queue or job.completions_follow:
        return Completions(run, size, None, is_work_queue=is_work_queue)
    return Completions(run, size, job.work_left(job.size, 0), is_work_queue=False)


def workers_pod_set(job: GenericJob) -> int | None:
    """The index of the pod set that the job's minimum is for. None if it has no minimum, or that set runs no pod."""
    if job.minimum and _pods_that_run(job, job.elastic):
        return job.elastic
    return None


def full_size(job: GenericJob) -> int:
    """How many workers the job has if it gets all that it wants."""
    pod_set = workers_pod_set(job)
    if pod_set is not None:
        return _pods_that_run(job, pod_set)
    return sum(_pods_that_run(job, index) for index in range(len(job.pod_sets)))


def _pods_that_run(job: GenericJob, pod_set: int) -> int:
    wanted = job.pod_sets[pod_set].wanted
    return min(wanted, job.work_left(wanted, pod_set))


@dataclass(slots=True)
class _Wave:
    """Pods that started together."""

    count: int
    began: int


class Completions(Work):
    """A Job's pods, as Kubernetes' Job controller runs them."""

    __slots__ = ("_completions", "_is_work_queue", "_parallelism", "_run", "_size", "_waves")

    def __init__(self, run: int, size: int, completions: int | None, *, is_work_queue: bool) -> None:
        """Each pod takes `run`. Without `completions`, the Job needs as many successes as its parallelism."""
        super().__init__(pod_set=0)
        self._run = run
        self._size = size
        self._completions = completions
        self._is_work_queue = is_work_queue
        self._waves: list[_Wave] = []  # oldest first
        self._parallelism = 0

    @property
    def _is_winding_down(self) -> bool:
        """Whether it starts no more pods. A work queue is empty once one of its pods has succeeded."""
        return self._is_work_queue and self.succeeded > 0

    @property
    def is_resumable(self) -> bool:
        return not self._is_winding_down

    @property
    def wanted(self) -> int:
        if self._is_winding_down:
            return self.running
        left = (self._completions or self._size) - self.succeeded
        return max(0, min(self._size, left))

    @property
    def is_complete(self) -> bool:
        if self.running:
            return False
        # A Job that may run pods and has none has no work left, even if it ran below its full size.
        return self._parallelism > 0 or not self.wanted

    @property
    def next_change(self) -> float:
        """Skips the rounds in which every pod that ends is replaced, since nobody need hear of those."""
        if not self._waves:
            return NEVER
        left = (self._completions or 0) - self.succeeded
        quiet_rounds = max(0, left - self._size) // self.running
        return self._waves[0].began + (quiet_rounds + 1) * self._run

    def demand_left(self, demand: Demand) -> Demand:
        size_is_final = self._completions is None and self.succeeded > 0
        if size_is_final:
            demand = demand._replace(resizable=False)
        return at_most(demand, self.wanted)

    def advance(self, now: int) -> None:
        if not self._waves or self._waves[0].began + self._run > now:
            return
        # The rounds that ended before `now`. Their pods were replaced at once.
        for wave in self._waves:
            rounds = max(0, (now - wave.began - 1) // self._run)
            wave.began += rounds * self._run
            self.succeeded += rounds * wave.count
        self._waves.sort(key=lambda wave: wave.began)
        # The pods that end at `now`. They are replaced only if there is work left.
        while self._waves and self._waves[0].began + self._run == now:
            ended = self._waves.pop(0)
            self.running -= ended.count
            self.succeeded += ended.count
        self._start_missing_pods(now)

    def scale(self, workers: int, now: int) -> None:
        """The newest pods stop first."""
        self._parallelism = workers
        while self.running > workers:
            newest = self._waves[-1]
            stopped = min(newest.count, self.running - workers)
            self.lost += stopped * (now - newest.began)
            self.running -= stopped
            newest.count -= stopped
            if not newest.count:
                self._waves.pop()
        self._start_missing_pods(now)

    def stall(self, now: int, until: int) -> None:
        delay = max(0, until - max(now, self._stalled_until))
        for wave in self._waves:
            wave.began += delay
        self.lost += self.running * delay  # `scale` takes back what a stopped pod does not live to lose
        super().stall(now, until)

    def _start_missing_pods(self, now: int) -> None:
        left = (self._completions or self._parallelism) - self.succeeded
        missing = min(self._parallelism, left) - self.running
        if missing > 0 and not self._is_winding_down:
            began = max(now, self._stalled_until)
            self.lost += missing * (began - now)
            self._waves.append(_Wave(missing, began))
            self.running += missing


class SharedWork(Work):
    """Workers that share one piece of work, and end together. A resize keeps it, and an eviction loses all."""

    __slots__ = ("_counted_until", "_done", "_size", "_total")

    def __init__(self, run: int, size: int, pod_set: int | None) -> None:
        """It takes `run` with `size` workers."""
        super().__init__(pod_set)
        self._size = size
        self._total = run * size  # in workers times milliseconds, as is `_done`
        self._done = 0
        self._counted_until = 0

    @property
    def next_change(self) -> float:
        if not self.running:
            return NEVER
        return max(self._counted_until, self._stalled_until) + units_to_cover(self._total - self._done, self.running)

    def advance(self, now: int) -> None:
        works_from = min(now, max(self._counted_until, self._stalled_until))
        self.lost += (works_from - self._counted_until) * self.running
        self._done += (now - works_from) * self.running
        self._counted_until = now
        if self.running and self._done >= self._total:
            self.running = 0
            self.succeeded = self._size

    def scale(self, workers: int, now: int) -> None:
        if self.is_complete:
            return
        if not workers:
            self.lost += self._done
            self._done = 0
        self.running = workers
        self._counted_until = now


class FixedTime(Work):
    """Work that takes the same time from its last start, whatever its size."""

    __slots__ = ("_ends_at", "_total")

    def __init__(self, total: float) -> None:
        super().__init__(pod_set=None)
        self._total = total
        self._ends_at = NEVER

    @property
    def next_change(self) -> float:
        return self._ends_at

    def advance(self, now: int) -> None:
        if now >= self._ends_at:
            self.succeeded = self.running
            self.scale(0, now)

    def scale(self, workers: int, now: int) -> None:
        if not workers:
            self._ends_at = NEVER
        elif not self.running:
            self._ends_at = now + self._total
        self.running = workers
