"""Running totals for each queue, from what is stored on the Workloads."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tidegate.scheduling.demand import Slot, Usage


class Contribution(NamedTuple):
    local_queue: str
    cluster_queue: str
    phase: Literal["aside", "pending", "reserved", "admitted"]  # aside: deactivated, held or on its way out
    usage: Usage | None = None
    pods_short: int = 0


@dataclass(slots=True)
class Tally:
    pending: int = 0
    reserving: int = 0  # the admitted included
    admitted: int = 0
    pods_short: int = 0
    reserved: Counter[Slot] = field(default_factory=Counter)
    used: Counter[Slot] = field(default_factory=Counter)

    def add(self, part: Contribution, sign: int) -> None:
        self.pods_short += sign * part.pods_short
        if part.phase == "pending":
            self.pending += sign
        elif part.phase != "aside":
            admitted = part.phase == "admitted"
            self.reserving += sign
            self.admitted += sign * admitted
            for slot, amount in (part.usage or {}).items():
                self.reserved[slot] += sign * amount
                self.used[slot] += sign * amount * admitted


class Tallies:
    def __init__(self) -> None:
        self.of_cluster_queue: dict[str, Tally] = defaultdict(Tally)
        self.of_local_queue: dict[str, Tally] = defaultdict(Tally)
        # Those whose statuses may be out of date.
        self.changed_cluster_queues: set[str] = set()
        self.changed_local_queues: set[str] = set()

    def move(self, old: Contribution | None, new: Contribution | None) -> None:
        for part, sign in ((old, -1), (new, +1)):
            if part:
                self.of_cluster_queue[part.cluster_queue].add(part, sign)
                self.of_local_queue[part.local_queue].add(part, sign)
                self.changed_cluster_queues.add(part.cluster_queue)
                self.changed_local_queues.add(part.local_queue)
