"""Whether a claim could ever be met. A service never ends, so its quota comes back only if it is preempted."""

from collections.abc import Iterator

from tidegate.scheduling.amounts import FlavorResource, Usage
from tidegate.scheduling.memo import remembered
from tidegate.scheduling.minimum import minimum_within
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.preemption.candidates import InQueue
from tidegate.scheduling.preemption.policy import Neighbour, Preemptor
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import LASTING
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import NO_PODS, Counts
from tidegate.scheduling.tree import CohortTree

Victims = dict[tuple[WorkloadInfo, Queue], Counts]  # services, and the size that each would keep


def minimum_beside_services(entry: WorkloadInfo, queue: Queue, most: Usage) -> Usage | None:
    """What the Workload's minimum would take once all but services have ended, or None if it would not fit even then.

    Only the flavors count in which it needs no more than `most`.
    """
    return next((found for found in _tries(entry, queue, most) if found is not None), None)


def _tries(entry: WorkloadInfo, queue: Queue, most: Usage) -> Iterator[Usage | None]:
    """Yield its minimum beside all services, and then without more and more of those that it may preempt."""
    yield _minimum_without({}, entry, queue, most)
    if not _with_services(queue.tree):
        return
    preemptor = Preemptor(entry, queue, {}, at_minimum=True)
    loans = _own_loans(preemptor)
    if loans:
        yield _minimum_without(loans, entry, queue, most)

    outranked = _outranked(preemptor)
    most_by_preempting = most if queue.preempts_to_borrow else queue.total
    yield _minimum_without(loans | _unbarred(outranked, preemptor), entry, queue, most_by_preempting)

    yield _minimum_without(loans | outranked | _reclaimable(preemptor), entry, queue, most, within_own_quota=True)


@remembered
def _with_services(tree: CohortTree) -> list[Queue]:
    return [queue for queue in tree.queues if queue.services]


def _grown_services(queue: Queue) -> Iterator[WorkloadInfo]:
    return (holder for holder in queue.services if holder in queue.with_loans and holder.granted.floor)


def _own_loans(preemptor: Preemptor) -> Victims:
    """The services of its queue that would shrink to return a loan to it."""
    queue = preemptor.queue
    grown = _grown_services(queue)
    return {(holder, queue): holder.granted.floor for holder in grown if preemptor.for_loan(holder, queue)}


def _outranked(preemptor: Preemptor) -> Victims:
    """The services of its queue that it may evict."""
    queue = preemptor.queue
    if queue.rules.preemption.within_cluster_queue == "Never":
        return {}
    evictable = (holder for holder in queue.services if holder.granted.evictable)
    return {(holder, queue): NO_PODS for holder in evictable if preemptor.outranks_in_queue(holder)}


def _unbarred(victims: Victims, preemptor: Preemptor) -> Victims:
    """Those that it may evict in order to borrow. A ring's bar is never lifted if only services run."""
    barred = preemptor.queue.tree.history.barred_to(preemptor.entry.key)
    return {(holder, queue): keeps for (holder, queue), keeps in victims.items() if holder.key not in barred}


def _reclaimable(preemptor: Preemptor) -> Victims:
    """The services that it may take its quota back from, in the queues whose services take more than those own."""
    if preemptor.queue.rules.preemption.reclaim_within_cohort == "Never":
        return {}
    victims: Victims = {}
    for queue in _with_services(preemptor.queue.tree):
        borrows = any(queue.borrowed(slot, LASTING) > 0 for slot in queue.used[LASTING])
        if queue is preemptor.queue or not borrows:
            continue
        for holder in queue.services:
            if holder.granted.evictable and preemptor.may_reclaim_from(holder):
                victims[holder, queue] = NO_PODS
    return victims


def _minimum_without(
    victims: Victims, entry: WorkloadInfo, queue: Queue, most: Usage, *, within_own_quota: bool = False
) -> Usage | None:
    """The minimum beside what is left of the services. To take quota back `within_own_quota`, it must not borrow."""

    def limit(slot: FlavorResource) -> int:
        room = min(most[slot], queue.available(slot, LASTING))
        if within_own_quota:
            return min(room, -queue.borrowed(slot, LASTING))
        return room

    evicted = {holder for (holder, _), keeps in victims.items() if not keeps}
    loans = [each for each in _loans_of_neighbours(entry, queue, within_own_quota) if each not in victims]
    with Simulation() as simulation, queue.nodes.with_services(but=evicted):
        for (holder, other), keeps in victims.items():
            grant = holder.granted
            simulation.add(other, grant.change(grant.planned, keeps), book=LASTING)
        for holder, other in loans:
            simulation.add(other, _borrowed_part(holder, Neighbour.of(queue, other)), -1, LASTING)
        return minimum_within(entry.demand, queue, limit, "empty")


def _loans_of_neighbours(entry: WorkloadInfo, queue: Queue, is_owner: bool) -> list[InQueue]:
    """The grown services of other queues that would return their loan. To an owner they do, whatever their rank."""
    loans = []
    for other in _with_services(queue.tree):
        for holder in _grown_services(other):
            if other is not queue and (is_owner or other.rank(holder) <= queue.rank(entry)):
                loans.append((holder, other))
    return loans


def _borrowed_part(holder: WorkloadInfo, theirs: Neighbour) -> Usage:
    """How much of a service's loan its queue would still borrow with only services left. It keeps the rest."""
    grant = holder.granted
    loan = grant.change(grant.floor, grant.planned)
    return {slot: min(amount, max(0, theirs.borrowed(slot, LASTING))) for slot, amount in loan.items()}
