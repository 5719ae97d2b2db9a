"""Whether a claim could ever be met. A service never ends, so its quota comes back only if it is preempted."""

from collections.abc import Iterator

from tidegate.scheduling.amounts import FlavorResource, Usage
from tidegate.scheduling.minimum import minimum_within
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.preemption.policy import Preemptor
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import LASTING
from tidegate.scheduling.simulation import Simulation


def minimum_beside_services(entry: WorkloadInfo, queue: Queue, most: Usage) -> Usage | None:
    """What the Workload's minimum would take once all but services have ended, or None if it would not fit even then.

    Only the flavors count in which it needs no more than `most`.
    """
    found = _minimum_without({}, entry, queue, most)
    if found is not None:
        return found
    preemptor = Preemptor(entry, queue, {}, at_minimum=True)
    victims = {holder: queue for holder in queue.services if preemptor.outranks_in_queue(holder)}
    if victims:
        found = _minimum_without(victims, entry, queue, most)
    if found is not None:
        return found
    borrowers = {holder: other for holder, other in _borrowing_services(queue) if preemptor.may_reclaim_from(holder)}
    if not borrowers:
        return None
    return _minimum_without(victims | borrowers, entry, queue, most, as_owner=True)


def _borrowing_services(ours: Queue) -> Iterator[tuple[WorkloadInfo, Queue]]:
    """The services of the other queues whose services alone take more than those queues own."""
    for queue in ours.tree.queues:
        borrows = any(amount > queue.total.get(slot, 0) for slot, amount in queue.used[LASTING].items())
        if borrows and queue is not ours:
            for holder in queue.services:
                yield holder, queue


def _minimum_without(
    victims: dict[WorkloadInfo, Queue], entry: WorkloadInfo, queue: Queue, most: Usage, *, as_owner: bool = False
) -> Usage | None:
    """The minimum beside all services but the victims. To take quota back `as_owner`, it must not borrow."""

    def limit(slot: FlavorResource) -> int:
        room = min(most[slot], queue.available(slot, LASTING))
        if as_owner:
            return min(room, queue.total[slot] - queue.used[LASTING].get(slot, 0))
        return room

    with Simulation() as simulation, queue.nodes.with_services(but=victims):
        for holder, other in victims.items():
            simulation.add(other, holder.granted.usage(holder.granted.floor), -1, LASTING)
        return minimum_within(entry.demand, queue, limit, "empty")
