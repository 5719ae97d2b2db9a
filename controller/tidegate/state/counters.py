"""Running totals for each queue, from what is stored on the Workloads, and shares of a queue's ceiling."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tidegate.api.quantity import format_quantity
from tidegate.scheduling import FlavorResource, Usage, units_to_cover
from tidegate.scheduling.view import QueueView
from tidegate.state.shape import Shape


class Contribution(NamedTuple):
    """What one Workload adds to the totals of its queues."""

    local_queue: str
    cluster_queue: str
    phase: Literal["aside", "pending", "reserved", "admitted"]  # aside: deactivated or on hold, so not pending
    usage: Usage | None = None
    pods_short: int = 0


@dataclass(slots=True)
class QueueTotals:
    pending: int = 0
    reserving: int = 0  # the admitted included
    admitted: int = 0
    pods_short: int = 0
    reserved: Counter[FlavorResource] = field(default_factory=Counter)
    used: Counter[FlavorResource] = field(default_factory=Counter)

    def add(self, part: Contribution, sign: int) -> None:
        self.pods_short += sign * part.pods_short
        if part.phase == "pending":
            self.pending += sign
        elif part.phase != "aside":
            usage = part.usage or {}
            self.reserving += sign
            for slot, amount in usage.items():
                self.reserved[slot] += sign * amount
            if part.phase == "admitted":
                self.admitted += sign
                for slot, amount in usage.items():
                    self.used[slot] += sign * amount


class QueueCounters:
    def __init__(self) -> None:
        self.of_cluster_queue: dict[str, QueueTotals] = defaultdict(QueueTotals)
        self.of_local_queue: dict[str, QueueTotals] = defaultdict(QueueTotals)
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


def by_resource(queue: QueueView, amounts: Mapping[FlavorResource, int]) -> dict[str, int]:
    """The amounts summed over the queue's flavors, with a zero for each covered resource that has nothing."""
    totals: dict[str, int] = {}
    for flavor, resource in queue.rules.quotas:
        totals[resource] = totals.get(resource, 0) + amounts.get((flavor, resource), 0)
    return totals


def largest_share(amounts: Iterable[tuple[str, int]], queue: QueueView) -> str:
    """The largest fraction of the queue's ceiling among the amounts. What is shown is capped at 1, never a charge."""
    ceilings = by_resource(queue, queue.ceiling)
    shares = (units_to_cover(1000 * amount, ceilings.get(resource) or 1) for resource, amount in amounts)
    return format_quantity(min(1000, max(shares, default=0)))


def pod_share(shape: Shape, queue: QueueView | None) -> str | None:
    """The largest fraction of the queue's cpu or memory that one of the pods asks for."""
    if queue is None:
        return None
    asked = []
    for pods in shape.pod_sets:
        asked += [(resource, amount) for resource, amount in pods.requests if resource in ("cpu", "memory")]
    return largest_share(asked, queue)
