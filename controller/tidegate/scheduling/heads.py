"""Finds a queue's head, the first of its Workloads that could start, and holds the rules of StrictFIFO."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tidegate.scheduling.assign import Assignment, Fit, FlavorAssigner, Mode, minimum_usage
from tidegate.scheduling.cache import Nominations
from tidegate.scheduling.model import FlavorResource, Policy, Usage, WorkloadInfo, units_to_cover
from tidegate.scheduling.preemption.bounds import bounds_of, preemptible_within
from tidegate.scheduling.preemption.policy import Neighbour
from tidegate.scheduling.queue import CohortTree, EquivalenceClass, Needs, Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.reservation import assign_around, reservations_over, with_a_chance
from tidegate.scheduling.simulation import Simulation

FAILURES_REMEMBERED = 8

_UNASSIGNED = [Assignment((), (), {}, Fit(Mode.FREE, borrowing_height)) for borrowing_height in (0, 1)]


def next_head(
    queue: Queue, nominations: Nominations, policy: Policy, *, lazily: bool = False
) -> Iterator[tuple[WorkloadInfo, Assignment] | None]:
    """Find the first Workload that could start, and yield it last. Each that was tried in vain yields None.

    Found `lazily`, one that surely starts may come with an empty assignment, which is enough for a place in line.
    """
    epoch, classes = queue.tree.epoch, queue.in_order()[:1] if queue.rules.strict else queue.pending
    if not (classes and queue.active) or strictly_ahead(classes[0].entries[0], queue, nominations):
        return
    bounds = bounds_of(queue.tree)
    # The bound only falls with priority, so that of an earlier class will do for turning a later one away.
    # A reservation counts as one more, as in `max_obtainable_by`.
    top = classes[0].entries[0].priority + (queue in queue.tree.reserved)
    all_barred = queue.tree.history.bars(queue.name, queue.last_queued_at)
    most = bounds.max_obtainable(queue, top, policy, barred=all_barred)
    if _is_too_little_for_any(most, queue):
        for alike in classes:
            alike.inadmissible_at = epoch
        return
    if queue.ledger or queue.tree.reserved:
        yield from _next_head_by_time(queue, classes if queue.rules.strict else queue.in_order(), policy)
        return
    lazily &= not (policy.fair_strategies or queue.rules.strict or queue.rules.topologies)  # those need its usage
    failures: list[EquivalenceClass] = []
    for alike in classes:
        if alike.inadmissible_at == epoch:
            continue
        needs = alike.needs or queue.least_needs(alike)
        if _is_within(needs, most):
            entry = alike.entries[0]
            barred = all_barred or queue.tree.history.is_barred(entry)
            own = bounds.max_obtainable(queue, entry.priority, policy, barred=barred)
            is_within = own is most or _is_within(needs, own)
            most = own if barred == all_barred else most
            if is_within and not any(map(alike.needs_no_less_than, failures)):
                assignment = _unassigned(entry, needs, queue) if lazily else None
                if assignment := assignment or (yield from FlavorAssigner(entry, queue, policy).search()):
                    yield entry, assignment
                    return
                # The others may not be barred. And on nodes, many small pods can fit where a few large ones do not.
                if not barred and not queue.rules.topologies:
                    failures = [alike, *failures[: FAILURES_REMEMBERED - 1]]
                alike.inadmissible_at = epoch
                yield None
        alike.inadmissible_at = epoch


def _next_head_by_time(
    queue: Queue, classes: list[EquivalenceClass], policy: Policy
) -> Iterator[tuple[WorkloadInfo, Assignment] | None]:
    """The same where one failure says little of the next, because of past usage or of reservations."""
    bounds, epoch = bounds_of(queue.tree), queue.tree.epoch
    reserved_class = queue.class_of(reserved) if (reserved := queue.tree.reserved.get(queue)) else None
    head: tuple[WorkloadInfo, Assignment] | None = None
    for alike in classes:
        if head and queue.order(head[0]) < queue.order(alike.entries[0]):
            break
        if alike.inadmissible_at == epoch:
            continue
        most = bounds.max_obtainable(queue, alike.entries[0].priority + (alike is reserved_class), policy)
        for entry in with_a_chance(alike, queue) if _is_within(queue.least_needs(alike), most) else ():
            if reservations := reservations_over(entry, queue):
                found = assign_around(reservations, entry, queue, policy)  # which simulates, and so cannot pause
            else:
                found = yield from FlavorAssigner(entry, queue, policy).search()
            if found:
                head = head if head and queue.order(head[0]) < queue.order(entry) else (entry, found)
                break
            yield None
        else:
            alike.inadmissible_at = epoch
    if head:
        yield head


def assign(entry: WorkloadInfo, queue: Queue, policy: Policy) -> Assignment | None:
    """How a pending Workload could start, with reservations and the quota that is kept from borrowers respected."""
    found = assign_around(reservations_over(entry, queue), entry, queue, policy)
    return without_kept_quota(found, entry, queue, policy)


def _unassigned(entry: WorkloadInfo, needs: Needs, queue: Queue) -> Assignment | None:
    """An empty assignment that borrows no more than the real one will, if it is easy to see that there is one."""
    if len(needs) != 1:
        return None
    for option in map(dict, needs[0]):
        if queue.fits(option, PLANNED):
            own = preemptible_within(queue, entry.priority)
            unused = {slot: own.get(slot, 0) - queue.borrowed(slot) for slot in queue.quotas}
            return _UNASSIGNED[not _is_within(needs, unused)]
    return None


def _is_too_little_for_any(most: Usage, queue: Queue) -> bool:
    enough = {name for (_, name), amount in most.items() if amount >= queue.smallest.get(name, 0)}
    return not enough.issuperset(queue.smallest)


def _is_within(needs: Needs, most: Usage) -> bool:
    for options in needs:
        for option in options:
            for slot, amount in option:
                if amount > most[slot]:
                    break
            else:
                break
        else:
            return False
    return True


def strictly_ahead(entry: WorkloadInfo, queue: Queue, nominations: Nominations) -> WorkloadInfo | None:
    """The Workload that this one must wait behind, if the queue is StrictFIFO."""
    if not queue.rules.strict:
        return None
    nominated = [each.entry for each in nominations.of(queue.tree).values() if each.queue is queue]
    pending = [other for alike in queue.in_order()[:2] for other in alike.entries[:2]]
    others = (other for other in nominated + pending if other.key != entry.key)
    return next((other for other in others if queue.order(other) < queue.order(entry)), None)


def kept_from_borrowers(tree: CohortTree, policy: Policy, *, owners_only: bool = False) -> dict[Queue, Usage]:
    """The unused nominal quota that blocked StrictFIFO heads wait for, where it could not be taken back later."""
    return {
        queue: kept
        for queue in tree.queues
        if queue.rules.strict
        and queue.pending
        and queue.rules.preemption.reclaim_within_cohort != "Any"
        and _head_is_blocked(queue)
        and (kept := _wanted_by_head(queue, may_borrow=queue.preempts_to_borrow(policy) and not owners_only))
    }


def _head_is_blocked(queue: Queue) -> bool:
    """Whether the first pending Workload does not fit, or waits behind a nominated one."""
    head = queue.in_order()[0]
    nominated = (holder for holder in queue.holders if not holder.granted.held and holder.granted.planned)
    return head.inadmissible_at == queue.tree.epoch or any(
        queue.order(each) < queue.order(head.entries[0]) for each in nominated
    )


def _wanted_by_head(queue: Queue, *, may_borrow: bool) -> Usage:
    limit = queue.ceiling if may_borrow else queue.total
    need = minimum_usage(queue.in_order()[0].entries[0].demand.pod_sets, queue, limit.__getitem__).usage
    return {slot: min(amount, unused) for slot, amount in need.items() if (unused := -queue.borrowed(slot)) > 0}


def loans_of_kept_quota(kept: dict[Queue, Usage]) -> dict[WorkloadInfo, int]:
    """The units on loan that the blocked heads count on, since that much of what they keep is not free."""
    loans = {queue: bounds_of(queue.tree).loans_near(queue) for queue in kept}
    found: dict[WorkloadInfo, int] = {}
    with Simulation() as simulation:
        for queue, usage in kept.items():
            simulation.add(queue, usage)
            for holder, other in reversed(loans[queue]):
                grant, theirs = holder.granted, Neighbour(other, *queue.branches_to(other))
                short = {slot: over for slot in usage if grant.unit.get(slot) and (over := queue.overdraft(slot))}
                if short and other is not queue:
                    needed = max(units_to_cover(over, grant.unit[slot]) for slot, over in short.items())
                    count = simulation.count(holder)
                    if (units := min(needed, count - grant.floor, theirs.borrowed_units(grant.unit, short))) > 0:
                        simulation.resize(holder, other, count - units)
                        found[holder] = found.get(holder, 0) + units
    return found


@contextmanager
def keeping(kept: dict[Queue, Usage], borrower: Queue) -> Iterator[None]:
    """Simulate that the quota that other queues keep is in use, as far as it is free and not the borrower's own.

    Nobody is preempted to make up the rest.
    """
    others = {queue: usage for queue, usage in kept.items() if queue is not borrower}
    unused = _unused(borrower, borrower.quotas) if others else {}
    with Simulation() as simulation:
        simulation.add(borrower, unused)
        for queue, usage in others.items():
            left = _unused(queue, usage)  # less than it kept, once one of its own has been reprieved
            simulation.add(queue, {s: min(n, left[s], queue.available(s, PLANNED)) for s, n in usage.items()})
        simulation.add(borrower, unused, -1)
        yield


def _unused(queue: Queue, slots: Iterable[FlavorResource]) -> Usage:
    return {slot: max(0, -queue.borrowed(slot)) for slot in slots}


@contextmanager
def _keeping_loans(kept: dict[Queue, Usage], tree: CohortTree) -> Iterator[None]:
    """Simulate that nobody can take over a loan of the kept quota."""
    tree.kept_loans = loans_of_kept_quota(kept)
    try:
        yield
    finally:
        tree.bounds, tree.kept_loans = None, {}


def without_kept_quota(
    found: Assignment | None, entry: WorkloadInfo, queue: Queue, policy: Policy
) -> Assignment | None:
    """The assignment, made again if it borrows while other queues keep quota from borrowers."""
    if found and found.fit.borrowing_height:
        # A head that must borrow may be waiting for this one's reservation, so it keeps nothing from it.
        kept = kept_from_borrowers(queue.tree, policy, owners_only=queue.tree.reserved.get(queue) is entry)
        kept.pop(queue, None)
        if kept:
            reservations = reservations_over(entry, queue)
            with _keeping_loans(kept, queue.tree), keeping(kept, queue):
                found = assign_around(reservations, entry, queue, policy)
            if not (found and found.fit.borrowing_height):  # nothing is kept from one that stays within its own quota
                return assign_around(reservations, entry, queue, policy, may_borrow=False) or found
    return found
