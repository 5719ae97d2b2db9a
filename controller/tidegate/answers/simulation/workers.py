"""The pods of a simulated job of another kind than Job: they share one piece of work, and end together."""

from tidegate.scheduling import Demand


class Workers:
    """It stands in for `Work`. Half the workers take twice as long, a resize loses nothing, and an eviction all."""

    def __init__(self, run: int, size: int) -> None:
        self._size, self._total = size, run * size
        self._done = self._at = 0
        self.running = self.succeeded = self.lost = 0

    @property
    def complete(self) -> bool:
        return self.succeeded > 0

    @property
    def wanted(self) -> int:
        return 0 if self.complete else self._size

    @property
    def next_change(self) -> int | None:
        return self._at - (self._done - self._total) // self.running if self.running else None

    def demand_left(self, demand: Demand, most: int | None = None) -> Demand:
        if most is None or not demand.resizable or most >= demand.elastic_pods.wanted:
            return demand
        pod_sets = (
            pods._replace(wanted=most) if n == demand.elastic else pods for n, pods in enumerate(demand.pod_sets)
        )
        return demand._replace(pod_sets=tuple(pod_sets))

    def advance(self, now: int) -> None:
        self._done, self._at = self._done + (now - self._at) * self.running, now
        if self.running and self._done >= self._total:
            self.running, self.succeeded = 0, self._size

    def scale(self, count: int, now: int) -> int:
        """Returns how many pods must stop."""
        self.advance(now)
        if self.complete:
            return 0
        if not count:
            self.lost, self._done = self.lost + self._done, 0
        stopping, self.running = max(0, self.running - count), count
        return stopping
