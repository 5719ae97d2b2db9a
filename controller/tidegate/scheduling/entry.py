"""A Workload as the scheduler sees it: waiting in line, or holding a grant."""

from dataclasses import dataclass
from typing import NamedTuple

from tidegate.scheduling.demand import Demand, Usage


class Grant(NamedTuple):
    """Quota, counted in units. A unit is one pod, or the whole Workload if it has several pod sets.

    running    held == planned
    shrinking  held > planned > 0
    evicted    held > planned == 0
    claiming   held == 0 < planned: waiting for other pods to stop
    """

    unit: Usage
    held: int  # charged now, stopping pods included
    planned: int  # charged once every stop that is under way has ended
    floor: int  # units above this are a loan
    since: float
    freed_for: str = ""  # whom the stopping pods make room for
    evictable: bool = True


@dataclass(slots=True, eq=False)
class Entry:
    key: str
    queue: str
    demand: Demand
    queued_at: float  # its age in line
    waiting_since: float  # for `maxWaitSeconds`
    grant: Grant | None = None

    @property
    def priority(self) -> int:
        return self.demand.priority

    @property
    def granted(self) -> Grant:
        assert self.grant is not None, f"{self.key} is waiting"
        return self.grant

    def place_in_line(self) -> tuple[int, float, str]:
        return -self.demand.priority, self.queued_at, self.key

    def place_as_victim(self) -> tuple[int, float, float, str]:
        return self.demand.priority, -self.granted.since, -self.queued_at, self.key

    def facts(self) -> tuple[object, ...]:
        """Equal for two entries that the scheduler would treat alike."""
        return self.queue, self.demand, self.queued_at, self.grant or self.waiting_since
