"""One Job's pods, as Kubernetes' Job controller would run them, for the forecast and for `simulate`.

Pods that started together are one batch. Time is in whole milliseconds, so that ties are exact.
"""

import math
from collections import deque
from dataclasses import dataclass

from tidegate.scheduling.model import Demand

SECOND = 1000


def first_moment_from(seconds: float) -> float:
    """The first whole millisecond that is no earlier. An infinite time stays as it is."""
    if math.isinf(seconds):
        return seconds
    moment = round(seconds * SECOND)
    return moment + (moment / SECOND < seconds)


@dataclass(slots=True)
class _Batch:
    count: int
    began: int


class Work:
    def __init__(self, run: int, size: int, completions: int | None, *, is_work_queue: bool) -> None:
        """Each pod takes `run`. Without `completions`, there are as many as pods are started."""
        self._run, self._size, self._completions, self._is_work_queue = run, size, completions, is_work_queue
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

    def demand_left(self, demand: Demand, most: int | None = None) -> Demand:
        """The Job's demand for no more pods than it can still use, nor than `most`."""
        (pods,) = demand.pod_sets
        wanted = self.wanted if most is None else min(self.wanted, most)
        if wanted >= pods.wanted and not self.winding_down:
            return demand
        pods = pods._replace(wanted=wanted, minimum=min(wanted, pods.minimum))
        return demand._replace(pod_sets=(pods,), resizable=demand.resizable and not self.winding_down)

    def advance(self, now: int) -> None:
        """Let the pods run until `now`, which is no later than `next_change`."""
        if not self._batches or self._batches[0].began + self._run > now:
            return
        for batch in self._batches:
            runs = max(0, (now - batch.began - 1) // self._run)
            batch.began += runs * self._run
            self.succeeded += runs * batch.count
        self._batches = deque(sorted(self._batches, key=lambda batch: batch.began))
        while self._batches and self._batches[0].began + self._run == now:
            count = self._batches.popleft().count
            self.running -= count
            self.succeeded += count
        self._fill(now)

    def scale(self, parallelism: int, now: int) -> int:
        """Set the parallelism, and return how many pods must stop. The newest go first."""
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
