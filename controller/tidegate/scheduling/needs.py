"""What a Workload lacks of quota and of room on nodes, who holds that, and whether they may be preempted."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tidegate.api.quantity import by_scarcity
from tidegate.scheduling.amounts import FlavorResource, Usage, scaled
from tidegate.scheduling.claims.order import reservations_over
from tidegate.scheduling.claims.reservation import Reservation, has_reservation
from tidegate.scheduling.minimum import Limit, minimum_on_nodes, minimum_usage
from tidegate.scheduling.model import Demand, WorkloadInfo
from tidegate.scheduling.preemption.policy import Neighbour, Preemptor, Refused, may_preempt
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.domains import When
from tidegate.scheduling.topology.explain import LackOfRoom, lack_of_room


class Need(NamedTuple):
    """What a Workload's minimum, or its next growth, takes of one resource in one flavor."""

    slot: FlavorResource
    amount: int
    free: int
    ceiling: int

    @property
    def flavor(self) -> str:
        return self.slot[0]

    @property
    def resource(self) -> str:
        return self.slot[1]


class Holding(NamedTuple):
    """What another Workload has of something that is needed."""

    key: str
    queue: str
    priority: int
    amount: int
    refusal: Refused | None  # why it may not be preempted
    loan: int  # the pods that it would return even so
    protected_until: float  # by its queue's minimum run time


def needs_of(entry: WorkloadInfo, queue: Queue) -> list[Need]:
    """List what a pending Workload lacks to start, or one with a grant to grow."""
    if entry.grant is None:
        return shortfalls(entry.demand, queue, queue.free)
    growth = scaled(entry.elastic_unit, entry.demand.step_from(entry.grant.held))
    return [
        Need(slot, amount, queue.free(slot), queue.ceiling.get(slot, 0))
        for slot, amount in growth.items()
        if amount > queue.free(slot)
    ]


def shortfalls(demand: Demand, queue: Queue, limit: Limit) -> list[Need]:
    """List what each flavor lacks within the limit, in the first resource group where no flavor has enough."""
    needs = []
    for slot, amount in minimum_usage(demand.pod_sets, queue, limit).lacking.items():
        # `lacking` stops counting at the first pod set that does not fit, and later ones may need the slot too.
        unavoidable = _unavoidable_use(slot, demand, queue, limit) if len(demand.pod_sets) > 1 else 0
        needs.append(Need(slot, max(amount, unavoidable), queue.free(slot), queue.ceiling[slot]))
    return needs


def _unavoidable_use(slot: FlavorResource, demand: Demand, queue: Queue, limit: Limit) -> int:
    """Sum what those pod sets would take of the slot that fit no other flavor."""
    flavor, _ = slot
    total = 0
    for pods in demand.pod_sets:
        for options in queue.flavors_for(pods).choices:
            others = (option for option in options if option.flavor != flavor)
            if not any(_is_within(option.unit, pods.minimum, limit) for option in others):
                total += pods.minimum * sum(option.unit.get(slot, 0) for option in options)
    return total


def _is_within(unit: Usage, times: int, limit: Limit) -> bool:
    return all(amount * times <= limit(slot) for slot, amount in unit.items())


def main_needs(needs: Iterable[Need]) -> list[Need]:
    """Pick the needs that are the real cause: the worst of each flavor, among the flavors that come closest."""
    by_flavor: dict[str, list[Need]] = defaultdict(list)
    for need in sorted(needs, key=lambda need: by_scarcity(need.resource)):  # so that the scarcest wins a tie
        by_flavor[need.flavor].append(need)
    worst = [max(by_flavor[flavor], key=_distance) for flavor in sorted(by_flavor)]
    closest = min(map(_distance, worst), default=0)
    return [need for need in worst if _distance(need) == closest]


def _distance(need: Need) -> int:
    """Rank how far a flavor is from meeting the need: it is only full, it is too small, or it has none at all."""
    if need.amount <= need.ceiling:
        return 0
    return 1 if need.ceiling else 2


def possible_flavors(demand: Demand, queue: Queue) -> tuple[str, ...]:
    """List the flavors that suit the pods, and could ever hold a pod set's minimum."""
    flavors = set()
    for pods in demand.pod_sets:
        for options in queue.flavors_for(pods).choices:
            for option in options:
                if _is_within(option.unit, pods.minimum, queue.ceiling.__getitem__):
                    flavors.add(option.flavor)
    return tuple(sorted(flavors))


def holdings(entry: WorkloadInfo, queue: Queue, need: Need) -> list[Holding]:
    """List who has what the Workload needs, the largest first."""
    if need.amount > need.ceiling:
        return []  # it would not fit if they all left
    usage = {need.slot: need.amount}
    preemptor = Preemptor(entry, queue, usage, at_minimum=True, has_reservation=has_reservation(entry, queue))
    found = []
    with Simulation() as simulation:
        simulation.add(queue, usage)
        for other in queue.tree.queues:
            neighbour = Neighbour.of(queue, other)
            for holder in other.holders:
                grant = holder.granted
                amount = grant.usage(max(grant.held, grant.planned)).get(need.slot)
                if amount and holder is not entry:
                    found.append(_holding(holder, amount, neighbour, preemptor))
    return sorted(found, key=lambda holding: (-holding.amount, holding.key))


def _holding(holder: WorkloadInfo, amount: int, neighbour: Neighbour, preemptor: Preemptor) -> Holding:
    queue = neighbour.queue
    verdict = may_preempt(preemptor, holder, neighbour, preemptor.usage)
    loan = 0
    if holder in queue.with_loans and verdict is not Refused.NOT_BORROWING:
        loan = sum(holder.granted.planned) - sum(preemptor.size_left_to(holder, queue))
    return Holding(
        key=holder.key,
        queue=holder.queue,
        priority=holder.priority,
        amount=amount,
        refusal=verdict if isinstance(verdict, Refused) else None,
        loan=loan,
        protected_until=queue.protected_until(holder),
    )


def reservations_in_the_way(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    """List the reservations that would refuse a pending Workload's minimum, if that were free."""
    reservations = reservations_over(entry, queue)
    if not reservations:
        return []
    usage, borrows = _minimum_once_free(entry, queue)
    return [reservation for reservation in reservations if not reservation.allows(entry, queue, usage, borrows)]


def would_lend(reservation: Reservation, entry: WorkloadInfo, queue: Queue) -> bool:
    """Whether the reservation would allow a pending Workload's minimum as a loan, if that were free."""
    return reservation.allows_loan(entry, queue, *_minimum_once_free(entry, queue))


def _minimum_once_free(entry: WorkloadInfo, queue: Queue) -> tuple[Usage, bool]:
    """What the minimum would take, on free flavors if it can, and whether it would borrow."""
    pod_sets = entry.demand.pod_sets
    usage = minimum_usage(pod_sets, queue, queue.free).usage
    if not usage:
        usage = minimum_usage(pod_sets, queue, queue.ceiling.__getitem__).usage
    return usage, queue.borrowing_height(usage) > 0


def lacks_of_room(demand: Demand, queue: Queue, when: When) -> dict[str, LackOfRoom]:
    """Say by flavor why the nodes do not hold the minimum. Nothing lacks if one flavor has room, or no Topology.

    Where some flavors have the quota, only those count.
    """
    if not queue.rules.topologies:
        return {}
    limit = queue.free if when == "now" else queue.ceiling.__getitem__
    ways = list(minimum_on_nodes(demand, queue))
    ways_with_quota = [(usage, places) for usage, places in ways if _is_within(usage, 1, limit)]
    lacks = {}
    for usage, places in ways_with_quota or ways:
        lack = lack_of_room(queue.nodes, places, when) if places else None
        if lack is None:
            return {}
        lacks[_flavor_names(usage)] = lack
    return lacks


def lacks_of_room_to_grow(entry: WorkloadInfo, queue: Queue) -> dict[str, LackOfRoom]:
    """Say why the nodes do not hold a running Workload's pods that have no place, or else its next growth."""
    places = list(entry.granted.places)
    if not places:
        return {}
    if not any(placed.missing > 0 for placed in places):
        for index, placed in enumerate(places):
            if placed.pod_set == entry.demand.elastic:
                places[index] = placed._replace(total=placed.total + entry.demand.step_from(entry.granted.held))
    lack = lack_of_room(queue.nodes, tuple(places), "now")
    return {_flavor_names(entry.elastic_unit): lack} if lack else {}


def _flavor_names(usage: Usage) -> str:
    return " and ".join(sorted({flavor for flavor, _ in usage}))
