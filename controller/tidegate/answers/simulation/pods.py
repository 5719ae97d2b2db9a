"""One Job's pods, as Kubernetes' Job controller would run them. Pods that started together are one batch."""

from collections import deque
from dataclasses import dataclass

from tidegate.answers.simulation.submission import Submission


@dataclass(slots=True)
class _Batch:
    count: int
    began: int


class Pods:
    def __init__(self, submission: Submission) -> None:
        job = submission.job
        self._run, self._size = submission.run, job.size
        self._is_work_queue = job.spec.completions is None
        self._completions = None if job.completions_follow else job.spec.completions
        self._batches: deque[_Batch] = deque()  # oldest first
        self._parallelism = 0
        self.running = 0
        self.succeeded = 0
        self.lost = 0  # the time that stopped pods had run, summed over them

    @property
    def winding_down(self) -> bool:
        return self._is_work_queue and self.succeeded > 0

    @property
    def wanted(self) -> int:
        """How many pods it could use now."""
        if self.winding_down:
            return self.running
        return max(0, min(self._size, (self._completions or self._size) - self.succeeded))

    @property
    def complete(self) -> bool:
        return not self.running and (not self.wanted or self._parallelism > 0)

    @property
    def next_change(self) -> int | None:
        """When a success may next lower `wanted`. Until then each pod that ends is replaced, and needs no event."""
        if not self._batches:
            return None
        spare = max(0, (self._completions or 0) - self.succeeded - self._size)
        return self._batches[0].began + (spare // self.running + 1) * self._run

    def advance(self, now: int) -> None:
        """`now` is no later than `next_change`."""
        if not self._batches or self._batches[0].began + self._run > now:
            return
        for batch in self._batches:
            rounds = max(0, (now - batch.began - 1) // self._run)
            batch.began += rounds * self._run
            self.succeeded += rounds * batch.count
        self._batches = deque(sorted(self._batches, key=lambda batch: batch.began))
        while self._batches and self._batches[0].began + self._run == now:
            count = self._batches.popleft().count
            self.running -= count
            self.succeeded += count
        self._fill(now)

    def scale(self, parallelism: int, now: int) -> int:
        """Returns how many pods must stop. The newest go first."""
        self._parallelism = parallelism
        excess = max(0, self.running - parallelism)
        while self.running > parallelism:
            batch = self._batches[-1]
            count = min(batch.count, self.running - parallelism)
            self.lost += count * (now - batch.began)
            self.running -= count
            batch.count -= count
            if not batch.count:
                self._batches.pop()
        self._fill(now)
        return excess

    def _fill(self, now: int) -> None:
        left = (self._completions or self._parallelism) - self.succeeded
        if not self.winding_down and (missing := min(self._parallelism, left) - self.running) > 0:
            self._batches.append(_Batch(missing, now))
            self.running += missing
