"""Fractions of a queue's ceiling, as statuses show them. Only what is shown is capped at 1, never a charge."""

from collections.abc import Iterable, Mapping

from tidegate.api.quantity import format_quantity
from tidegate.scheduling.demand import Slot, units_to_cover
from tidegate.scheduling.queue import Queue
from tidegate.state.record import Shape


def by_resource(queue: Queue, amounts: Mapping[Slot, int]) -> dict[str, int]:
    """Summed over the queue's flavors, with a zero for each covered resource that has nothing."""
    totals: dict[str, int] = {}
    for slot in queue.quotas:
        totals[slot[1]] = totals.get(slot[1], 0) + amounts.get(slot, 0)
    return totals


def largest_share(amounts: Iterable[tuple[str, int]], queue: Queue) -> str:
    ceilings = by_resource(queue, queue.ceiling)
    shares = (
        min(1000, units_to_cover(1000 * amount, ceilings.get(resource) or 1)) for resource, amount in amounts if amount
    )
    return format_quantity(max(shares, default=0))


def pod_share(shape: Shape, queue: Queue | None) -> str | None:
    asked = (request for pods in shape.pod_sets for request in pods.requests if request[0] in ("cpu", "memory"))
    return largest_share(asked, queue) if queue else None
