"""Reservations (`reserveAfterSeconds`), and the backfill that may pass them.

Who holds a reservation follows from the queue's order and the time, and its start from the limits of what runs.
Those that have passed it run too, so they count against the next that tries.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.claims.claim import Claim, SetAside
from tidegate.scheduling.claims.services import minimum_beside_services
from tidegate.scheduling.memo import remembered
from tidegate.scheduling.minimum import minimum_on_nodes, minimum_within
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.pending import EquivalenceClass
from tidegate.scheduling.preemption.candidates import loans_near
from tidegate.scheduling.preemption.policy import Neighbour
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import NO_PODS
from tidegate.scheduling.topology.placement import place
from tidegate.scheduling.tree import CohortTree

Loans = dict[WorkloadInfo, Queue]


@dataclass(frozen=True, slots=True)
class Reservation(Claim):
    lends = True

    start: float  # infinite if the limits give none
    spare: Mapping[Queue, Usage]  # what each queue could have beside it at that start
    spare_on_nodes: Mapping[str, Mapping[str, int]]  # what would stay free on each node that it would get
    unused: Mapping[Queue, Usage]  # what each could have then without borrowing from outside its branch

    @property
    def gap(self) -> float:
        """The longest limit with which a Workload that is admitted now ends in time."""
        if self.start == math.inf:
            return 0
        return self.start - self.queue.tree.now // 1

    def keeps_off_its_nodes(self, entry: WorkloadInfo) -> bool:
        """Whether the Workload would still run at the reserved start, and so gets only the spare room on its nodes."""
        return bool(self.spare_on_nodes) and entry.timing.limit > self.gap

    def binds(self, entry: WorkloadInfo, queue: Queue) -> bool:
        return queue.rank(entry) <= self.queue.rank(self.entry)

    def set_aside(self, entry: WorkloadInfo, queue: Queue, simulation: SetAside) -> None:
        if self.keeps_off_its_nodes(entry):
            simulation.on_nodes.enter_context(queue.nodes.limiting(self.spare_on_nodes.items()))

    def allows(self, entry: WorkloadInfo, queue: Queue, usage: Usage, borrows: bool) -> bool:
        contested = {slot: amount for slot, amount in usage.items() if amount and self.usage.get(slot)}
        if not contested:
            return True
        if queue is not self.queue and not borrows:
            return True
        if self.start == math.inf:
            return False
        if entry.timing.limit <= self.gap:
            return True
        spare = self.spare[queue]
        return all(amount <= spare[slot] for slot, amount in contested.items())

    def allows_loan(self, entry: WorkloadInfo, queue: Queue, usage: Usage, borrows: bool) -> bool:
        """Whether the Workload may start as a loan. The part that would not come back must pass in another way.

        That is what its queue would not borrow at the start. Of a loan in the reserving queue, all comes back.
        """
        unused = self.unused.get(queue, {})  # with no start, nothing is known
        stays = {slot: min(unused[slot], usage[slot]) for slot in unused.keys() & usage}
        borrows_then = all(usage[slot] > amount for slot, amount in stays.items())
        # A shrink, or the return of another loan, could end the queue's borrowing first.
        is_evicted_whole = borrows_then and not (entry.demand.resizable or queue.with_loans)
        return is_evicted_whole or self.allows(entry, queue, stays, borrows)


class _Chosen(NamedTuple):
    entry: WorkloadInfo
    usage: Usage


def reserved_workload(queue: Queue) -> WorkloadInfo | None:
    chosen = _choose(queue.tree, queue)
    return chosen.entry if chosen else None


def has_reservation(entry: WorkloadInfo, queue: Queue) -> bool:
    reserved = reserved_workload(queue)
    return reserved is not None and reserved.key == entry.key


def reservation_of(queue: Queue) -> Reservation | None:
    chosen = _choose(queue.tree, queue)
    return _reserve(chosen.entry, queue, chosen.usage) if chosen else None


def next_reservation_at(queue: Queue) -> float:
    """When the next of the queue's Workloads will have waited long enough for a reservation."""
    if queue.rules.reserve_after is None:
        return math.inf
    moment = math.inf
    for alike in queue.contending_classes():
        for entry in _longest_waiting(alike, queue):
            due = _due_at(entry, queue)
            if due <= queue.tree.now:
                break
            moment = min(moment, due)
    return moment


@remembered
def _choose(tree: CohortTree, queue: Queue) -> _Chosen | None:
    """The queue's first Workload that has waited long enough, and could start beside the services."""
    if queue.rules.reserve_after is None:
        return None
    chosen = None
    for alike in queue.contending_classes():
        if chosen and queue.order(chosen.entry) < queue.order(alike.first):
            break
        entry = next((each for each in _longest_waiting(alike, queue) if _due_at(each, queue) <= tree.now), None)
        if entry is None or (chosen and queue.order(chosen.entry) < queue.order(entry)):
            continue
        usage = minimum_beside_services(entry, queue, queue.ceiling)
        if usage:
            chosen = _Chosen(entry, usage)
    return chosen


def _due_at(entry: WorkloadInfo, queue: Queue) -> float:
    """When the Workload will have waited long enough for a reservation."""
    assert queue.rules.reserve_after is not None
    return entry.waiting_since + queue.rules.reserve_after


def _longest_waiting(alike: EquivalenceClass, queue: Queue) -> Iterator[WorkloadInfo]:
    """Those of a class that could be its first to have waited long enough. An eviction begins the wait anew."""
    for entry in alike.entries:
        yield entry
        was_never_evicted = entry.waiting_since <= entry.queued_at
        if was_never_evicted or queue.rules.strict:
            return


def _reserve(entry: WorkloadInfo, queue: Queue, preferred: Usage) -> Reservation:
    """End what runs in the order of its limits, until the Workload fits with the loans that it can then take back."""
    tree = queue.tree
    loans = {holder: other for holder, other in loans_near(tree, queue) if other is not queue}
    with Simulation() as simulation:
        for holder in queue.with_loans:
            if holder.priority <= entry.priority:
                keeps = holder.after_returning_loan(down_to=0) if holder.granted.floor else NO_PODS
                simulation.resize(holder, queue, keeps)
        start = tree.now
        usage = _usage_if_it_fits(entry, queue, preferred, loans)
        for deadline in tree.deadlines:
            if usage and deadline.at > start:
                break
            start = max(start, deadline.at)
            loans.pop(deadline.holder, None)
            simulation.resize(deadline.holder, deadline.queue, NO_PODS)
            usage = usage or _usage_if_it_fits(entry, queue, preferred, loans)
        if not usage:
            return Reservation(entry, queue, preferred, math.inf, {}, {}, {})
        _take_back_borrowed(loans, entry, queue, usage, simulation)
        simulation.add(queue, usage)
        spare = {other: {slot: other.available(slot, PLANNED) for slot in usage} for other in tree.queues}
        spare_on_nodes = _spare_on_nodes(entry, queue, usage)
        return Reservation(entry, queue, usage, start, spare, spare_on_nodes, _unused_by_neighbours(queue, usage))


def _usage_if_it_fits(entry: WorkloadInfo, queue: Queue, preferred: Usage, loans: Loans) -> Usage | None:
    """The Workload's minimum, on flavors that have room for it in the simulation that is under way."""
    if loans:
        with Simulation() as simulation:
            _take_back_borrowed(loans, entry, queue, preferred, simulation)
            return _usage_if_it_fits(entry, queue, preferred, {})
    if not queue.rules.topologies:
        if queue.fits(preferred, PLANNED):
            return preferred
        if len(preferred) == len(queue.quotas):  # there is no other flavor
            return None
    return minimum_within(entry.demand, queue, lambda slot: queue.available(slot, PLANNED), "later")


def _take_back_borrowed(loans: Loans, entry: WorkloadInfo, queue: Queue, usage: Usage, simulation: Simulation) -> None:
    """Let other queues return loans as far as they borrow what is short. All shrink before any is evicted."""
    needs = {resource: amount for (_, resource), amount in usage.items()}
    owned = {} if queue.borrowing_height(usage) else usage

    def borrowed_pods(holder: WorkloadInfo, other: Queue, unit: Usage) -> int:
        theirs = Neighbour.of(queue, other)
        is_outranked = other.rank(holder) > queue.rank(entry)  # then only its queue's own quota comes back
        ours = unit.keys() & (owned if is_outranked else queue.quotas)
        short = {slot: 1 for slot in ours if queue.available(slot, PLANNED) < needs.get(slot[1], 0)}
        if any(theirs.borrowed(slot) <= 0 for slot in short):
            return 0
        return theirs.borrowed_pods(unit, short)

    for holder, other in loans.items():
        borrowed = borrowed_pods(holder, other, holder.elastic_unit)
        if borrowed > 0:
            planned = holder.elastic_pods_in(holder.granted.planned)
            simulation.resize(holder, other, holder.after_returning_loan(down_to=planned - borrowed))
    for holder, other in loans.items():
        grant = holder.granted
        if not grant.floor and borrowed_pods(holder, other, grant.usage(grant.planned)) > 0:
            simulation.resize(holder, other, NO_PODS)


def _unused_by_neighbours(queue: Queue, usage: Usage) -> dict[Queue, Usage]:
    """How far each queue is from borrowing the reserved resources, in the simulation that is under way."""
    neighbours = (Neighbour.of(queue, other) for other in queue.tree.queues)
    return {theirs.queue: {slot: theirs.unused(slot) for slot in usage} for theirs in neighbours}


def _spare_on_nodes(entry: WorkloadInfo, queue: Queue, usage: Usage) -> dict[str, Mapping[str, int]]:
    """What would stay free on the nodes that the Workload gets, in the simulation that is under way."""
    if not queue.rules.topologies:
        return {}
    nodes = queue.nodes
    pods = next(places for same, places in minimum_on_nodes(entry.demand, queue) if same == usage)
    places = place(nodes, pods, "later") or ()
    names = {name for placed in places for name in placed.node_names}
    with nodes.taking(places):
        return {name: dict(nodes.by_name[name].free[PLANNED]) for name in names}
