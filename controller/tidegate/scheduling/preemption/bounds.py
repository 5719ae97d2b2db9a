"""Cheap upper bounds on what a Workload could get, so that most that cannot start need no search.

A bound may be too high, which only costs a search. One that is too low would turn away a Workload that could start.
"""

from itertools import islice

from tidegate.scheduling.amounts import Usage, add_to
from tidegate.scheduling.memo import remembered
from tidegate.scheduling.model import Rank, WorkloadInfo
from tidegate.scheduling.preemption.candidates import Borrower, borrowed_loans, borrowers, borrowers_by_share
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.tree import CohortTree


@remembered
def max_obtainable(tree: CohortTree, queue: Queue, priority: int, is_barred: bool) -> Usage:
    """The most that a Workload of this queue and priority could get, if it preempted all that it might.

    One that `is_barred` by the history may not preempt in order to borrow.
    """
    reclaims = queue.rules.preemption.reclaim_within_cohort != "Never" and bool(borrowers(tree))
    if reclaims and not _has_a_simple_bound(queue):
        return queue.ceiling
    has_loans_near = bool(borrowed_loans(tree))
    loans = _loans_up_to(tree, (queue.rules.priority, priority), _may_reserve(queue)) if has_loans_near else {}
    may_borrow = _fair_borrowing(tree, queue) if reclaims and tree.policy.fair_strategies and not is_barred else {}
    within = preemptible_within(queue, priority)
    most = {}
    for slot in queue.quotas:
        from_outside = queue.available(slot, PLANNED) + loans.get(slot, 0)
        if reclaims or has_loans_near:
            unused = -queue.borrowed(slot)  # of its own quota, which borrowers must return
            from_outside = max(from_outside, unused + may_borrow.get(slot, 0))
        most[slot] = from_outside + within.get(slot, 0)
    return most


def _has_a_simple_bound(queue: Queue) -> bool:
    """Whether all that it can take from other queues is its own quota, loans, and its fair share of one cohort."""
    is_nested = len(queue.path) > 2
    takes_by_rank = queue.preempts_to_borrow and not queue.tree.policy.fair_strategies
    return not (is_nested or takes_by_rank)


@remembered
def _loans_up_to(tree: CohortTree, rank: Rank, may_reserve: bool) -> Usage:
    """What borrowers would return of their loans to a Workload of this rank."""
    usage: Usage = {}
    for holder, queue in borrowed_loans(tree):
        if queue.rank(holder) <= rank:
            add_to(usage, _loan_of(holder, may_evict=may_reserve or queue.rank(holder) < rank))
    return usage


@remembered
def _fair_borrowing(tree: CohortTree, queue: Queue) -> Usage:
    """How much the queue could borrow before its share is above that of every other borrower of the flavor."""
    borrowed = queue.borrowing()
    if borrowed and any(len(holder.demand.pod_sets) > 1 for holder in queue.holders):
        borrowed = {}  # evicting one of those may lower what it borrows of other flavors too
    by_resource: dict[str, int] = {}
    for (_, resource), amount in borrowed.items():
        by_resource[resource] = by_resource.get(resource, 0) + amount
    most = {}
    for slot in queue.quotas:
        flavor, resource = slot
        rivals = [each for each in _two_richest(tree, flavor) if each.queue is not queue]
        if rivals:
            in_other_flavors = by_resource.get(resource, 0) - borrowed.get(slot, 0)
            most[slot] = max(0, queue.borrowing_at(rivals[0].share, resource) - in_other_flavors)
    return most


@remembered
def _two_richest(tree: CohortTree, flavor: str) -> list[Borrower]:
    """The borrowers of the flavor with the highest shares, of those that have anything to lose there."""
    with_something_to_lose = (each for each in borrowers_by_share(tree) if _may_lose(each.queue, flavor))
    return list(islice(with_something_to_lose, 2))


def _may_lose(queue: Queue, flavor: str) -> bool:
    slots = {slot for slot in queue.borrowing() if slot[0] == flavor}
    history = queue.tree.history
    if not (slots and history.losses):
        return bool(slots)
    return any(holder.granted.uses_any(slots) and not history.is_exempt(holder.key) for holder in queue.holders)


@remembered
def preemptible_within(queue: Queue, priority: int) -> Usage:
    """The most that a Workload of this priority could take from the others in its queue."""
    policy = queue.rules.preemption.within_cluster_queue

    def is_outranked(holder: WorkloadInfo) -> bool:
        if holder.priority == priority:
            return policy == "LowerOrNewerEqualPriority"
        return holder.priority < priority and policy != "Never"

    usage: Usage = {}
    for holder in queue.holders:
        if not is_outranked(holder):
            break  # they are in the order of priority
        add_to(usage, holder.granted.usage(holder.granted.planned))
    for holder in queue.with_loans:
        if holder.priority <= priority and not is_outranked(holder):
            add_to(usage, _loan_of(holder, may_evict=_may_reserve(queue) or holder.priority < priority))
    return usage


def _may_reserve(queue: Queue) -> bool:
    """Whether a Workload of the queue may have a reservation, with which it evicts the loans of its own rank too."""
    return queue.rules.reserve_after is not None


def _loan_of(holder: WorkloadInfo, *, may_evict: bool) -> Usage:
    """The most that a holder could return of its loan."""
    grant = holder.granted
    if holder.demand.resizable or may_evict:
        return grant.change(grant.floor, grant.planned)
    return {}
