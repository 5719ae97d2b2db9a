"""Reservations (`reserveAfterSeconds`), and the backfill that may pass them.

Nothing of a reservation is stored or booked. Who holds it follows from the queue's order and the time, and its start
from the limits of what runs. Those that have passed it run too, so they count against the next that tries.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from tidegate.scheduling.assign import Assignment, Fit, FlavorAssigner, Mode, minimum_on_nodes, minimum_usage
from tidegate.scheduling.model import FlavorResource, Policy, Usage, WorkloadInfo
from tidegate.scheduling.preemption.bounds import bounds_of
from tidegate.scheduling.preemption.policy import Neighbour
from tidegate.scheduling.preemption.search import loan_floor, smallest_size
from tidegate.scheduling.queue import CohortTree, EquivalenceClass, Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.domains import When
from tidegate.scheduling.topology.placement import can_place, place


class Reservation(NamedTuple):
    entry: WorkloadInfo
    queue: Queue
    usage: Usage  # its minimum
    start: float  # infinite if the limits give none
    spare: dict[Queue, Usage]  # what each queue could have beside it at that start
    spare_on_nodes: Mapping[str, Mapping[str, int]] = {}  # the same for the nodes that it would get

    def lets_pass(self, entry: WorkloadInfo, queue: Queue, usage: Usage, borrows: bool) -> bool:
        """Whether a Workload of no higher rank may start with this usage, other than as a loan."""
        wanted = [(slot, amount) for slot, amount in usage.items() if amount and self.usage.get(slot)]
        if not wanted or (queue is not self.queue and not borrows):
            return True
        if self.start == math.inf:
            return False
        return entry.timing.limit <= self.gap or all(amount <= self.spare[queue][slot] for slot, amount in wanted)

    @property
    def gap(self) -> float:
        """The longest limit with which a Workload that is admitted now ends in time."""
        return self.start - self.queue.tree.now // 1 if self.start < math.inf else 0


def choose_reserved(queue: Queue) -> None:
    """Give the queue's reservation to its first Workload that has waited long enough and could ever start."""
    tree, chosen = queue.tree, None
    classes = queue.in_order() if queue.active else []
    for alike in classes[:1] if queue.rules.strict else classes:
        if chosen and queue.order(chosen) < queue.order(alike.entries[0]):
            break
        if (entry := _first_overdue(alike, queue)) and minimum_of(alike, queue):
            chosen = min(entry, chosen or entry, key=queue.order)
    if tree.reserved.get(queue) is not chosen:
        tree.reservations = None
        if chosen:
            tree.reserved[queue] = chosen
        else:
            del tree.reserved[queue]


def _first_overdue(alike: EquivalenceClass, queue: Queue) -> WorkloadInfo | None:
    assert queue.rules.reserve_after is not None
    for entry in alike.entries[:1] if queue.rules.strict else alike.entries:
        if (due := entry.waiting_since + queue.rules.reserve_after) <= queue.tree.now:
            return entry
        queue.tree.wake_by(due)
        if entry.waiting_since <= entry.queued_at:  # it was never preempted, so none behind it has waited longer
            break
    return None


def minimum_of(alike: EquivalenceClass, queue: Queue) -> Usage | None:
    """What each of the class takes at the least in an empty cohort, or None if it could not start even there."""
    if queue.rules.topologies:  # not cached, since nodes come and go
        return _usage_on_nodes(alike.entries[0], queue, queue.ceiling.__getitem__, "empty") or None
    if alike.minimum is False:
        pod_sets = alike.entries[0].demand.pod_sets
        found = minimum_usage(pod_sets, queue, queue.ceiling.__getitem__)
        misfits = found.lacking or any(queue.flavors_for(pods).misfit for pods in pod_sets)
        alike.minimum = None if misfits else found.usage
    return alike.minimum


def _usage_on_nodes(entry: WorkloadInfo, queue: Queue, limit: Callable[[FlavorResource], int], when: When) -> Usage:
    """The Workload's minimum, on the first flavor where both the limit and the nodes hold it, or nothing."""
    if any(queue.flavors_for(pods).misfit for pods in entry.demand.pod_sets):
        return {}
    for usage, places in minimum_on_nodes(entry.demand, queue):
        if all(amount <= limit(slot) for slot, amount in usage.items()) and can_place(queue.nodes, places, when):
            return usage
    return {}


def _spare_on_nodes(entry: WorkloadInfo, queue: Queue, usage: Usage) -> dict[str, Mapping[str, int]]:
    """What would stay free on the nodes that the Workload gets, in the simulation that is under way."""
    nodes, ways = queue.nodes, minimum_on_nodes(entry.demand, queue) if queue.rules.topologies else ()
    places = place(nodes, next((places for same, places in ways if same == usage), ()), "later") or ()
    with nodes.taking(places):
        names = {name for placed in places for name in (*dict(placed.nodes), *placed.awaits)}
        return {name: dict(nodes.by_name[name].free[PLANNED]) for name in names}


def reservations_of(tree: CohortTree) -> list[Reservation]:
    """The tree's reservations, the senior first. They are cached, so do not ask during a simulation."""
    if not isinstance(tree.reservations, list):
        pending = [(entry, queue) for queue, entry in tree.reserved.items() if entry.grant is None]
        pending.sort(key=lambda held: (-held[1].rules.priority, held[0].queue_order()))
        tree.reservations = [_reserve(entry, queue) for entry, queue in pending]
    return tree.reservations


def reservations_over(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    """The reservations that a Workload must respect.

    One that holds a reservation itself respects only those before its own, or two could wait for each other.
    """
    found = []
    others = len(queue.tree.reserved) - queue.is_reserved_for(entry)
    for reservation in reservations_of(queue.tree) if others else ():
        if reservation.entry.key == entry.key or queue.rank(entry) > reservation.queue.rank(reservation.entry):
            break
        found.append(reservation)
    return found


def _reserve(entry: WorkloadInfo, queue: Queue) -> Reservation:
    """End what runs in the order of its limits, until the Workload fits with the loans that it can take back."""
    tree, preferred, rank = queue.tree, minimum_of(queue.class_of(entry), queue) or {}, queue.rank(entry)
    loans = {holder: other for holder, other in bounds_of(tree).loans_near(queue) if other.rank(holder) <= rank}
    with Simulation() as simulation:
        for holder in [holder for holder, other in loans.items() if other is queue]:
            simulation.resize(holder, loans.pop(holder), min(loan_floor(holder), holder.granted.planned))
        start, usage = tree.now, _usage_if_it_fits(entry, queue, preferred, loans)
        for deadline, _, holder, other in tree.limited:
            if usage and deadline > start:
                break
            loans.pop(holder, None)
            simulation.resize(holder, other, 0)
            start, usage = max(start, deadline), usage or _usage_if_it_fits(entry, queue, preferred, loans)
        if not usage:
            return Reservation(entry, queue, preferred, math.inf, {})
        _take_back_borrowed(loans, queue, usage, simulation)
        simulation.add(queue, usage)
        spare = {other: {slot: other.available(slot, PLANNED) for slot in usage} for other in tree.queues}
        return Reservation(entry, queue, usage, start, spare, _spare_on_nodes(entry, queue, usage))


def _take_back_borrowed(loans: dict[WorkloadInfo, Queue], queue: Queue, usage: Usage, simulation: Simulation) -> None:
    """Other queues return loans as far as they borrow what is short. All shrink before any is evicted."""
    needs = {resource: amount for (_, resource), amount in usage.items()}

    def borrowed_units(other: Queue, unit: Usage) -> int:
        theirs, ours = Neighbour(other, *queue.branches_to(other)), unit.keys() & queue.quotas.keys()
        short = {slot: 1 for slot in ours if queue.available(slot, PLANNED) < needs.get(slot[1], 0)}
        return theirs.borrowed_units(unit, short) if all(theirs.borrowed(slot) > 0 for slot in short) else 0

    for holder, other in loans.items():
        if holder.demand.resizable and (borrowed := borrowed_units(other, holder.granted.unit)) > 0:
            planned, least = holder.granted.planned, loan_floor(holder) or smallest_size(holder)
            simulation.resize(holder, other, min(planned, max(least, planned - borrowed)))
    for holder, other in loans.items():
        if not holder.granted.floor and borrowed_units(other, holder.granted.usage(1)) > 0:
            simulation.resize(holder, other, 0)


def _usage_if_it_fits(entry: WorkloadInfo, queue: Queue, preferred: Usage, loans: dict[WorkloadInfo, Queue]) -> Usage:
    """The Workload's minimum, on flavors that have room for it in the simulation that is under way, or nothing."""
    if loans:
        with Simulation() as simulation:
            _take_back_borrowed(loans, queue, preferred, simulation)
            return _usage_if_it_fits(entry, queue, preferred, {})
    if queue.rules.topologies:
        return _usage_on_nodes(entry, queue, lambda slot: queue.available(slot, PLANNED), "later")
    if queue.fits(preferred, PLANNED):
        return preferred
    if len(preferred) == len(queue.quotas):  # there is no other flavor
        return {}
    return minimum_usage(entry.demand.pod_sets, queue, lambda slot: queue.available(slot, PLANNED)).usage


def assign_around(
    reservations: list[Reservation], entry: WorkloadInfo, queue: Queue, policy: Policy, *, may_borrow: bool = True
) -> Assignment | None:
    """The best assignment that the reservations allow. One that is a loan preempts nobody, or two could take turns."""
    if may_borrow and not reservations:
        return FlavorAssigner(entry, queue, policy).best()

    def passes(usage: Usage, fit: Fit) -> bool:
        borrows = fit.borrowing_height > 0
        return (may_borrow or not borrows) and all(r.lets_pass(entry, queue, usage, borrows) for r in reservations)

    def passes_as_owner(usage: Usage, fit: Fit) -> bool:
        return not fit.borrowing_height and passes(usage, fit)

    with keeping_off(outlasted := outlasted_on_nodes(reservations, entry), queue):
        found = FlavorAssigner(entry, queue, policy, passes).best()
    if outlasted and not found and all(each.queue is not queue for each in outlasted):
        found = FlavorAssigner(entry, queue, policy, passes_as_owner).best()  # which may take any node
    if found or not (entry.timing.backfill and may_borrow):
        return found
    found = FlavorAssigner(entry, queue, policy, lambda _, fit: fit.mode is Mode.FREE).best()
    return found and found._replace(loan=True)


def outlasted_on_nodes(reservations: list[Reservation], entry: WorkloadInfo) -> list[Reservation]:
    """The reservations that count on particular nodes, and that would start before the Workload ends."""
    return [each for each in reservations if each.spare_on_nodes and entry.timing.limit > each.gap]


def keeping_off(reservations: list[Reservation], queue: Queue) -> AbstractContextManager[None]:
    """Simulate that their nodes have only the room that would be left beside them."""
    return queue.nodes.limiting(limit for each in reservations for limit in each.spare_on_nodes.items())


def with_a_chance(alike: EquivalenceClass, queue: Queue) -> Iterator[WorkloadInfo]:
    """The first of the class, and then each one that a reservation might treat better than all before it."""
    first, reserved = alike.entries[0], queue.tree.reserved.get(queue)
    yield first
    if queue.rules.strict or not (reservations := reservations_over(first, queue)):
        return
    gaps = sorted(reservation.gap for reservation in reservations)
    if not (alike.backfills or alike.shortest_limit <= gaps[-1] or (reserved and queue.class_of(reserved) is alike)):
        return
    tried = {(bisect_left(gaps, first.timing.limit), first.timing.backfill)}
    for entry in alike.entries[1:]:
        if (chance := (bisect_left(gaps, entry.timing.limit), entry.timing.backfill)) not in tried or entry is reserved:
            tried.add(chance)
            yield entry
    alike.shortest_limit = min(entry.timing.limit for entry in alike.entries)
    alike.backfills = any(backfill for _, backfill in tried)
