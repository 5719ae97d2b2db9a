"""Finds a queue's head: the first of its Workloads that could start."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from tidegate.scheduling import shortcuts
from tidegate.scheduling.assign import Assignment, Suspendable
from tidegate.scheduling.claims.order import reservations_over
from tidegate.scheduling.claims.reservation import reserved_workload
from tidegate.scheduling.claims.respect import assign
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.pending import EquivalenceClass, are_within
from tidegate.scheduling.preemption.bounds import preemptible_within
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.tree import CohortTree


class Head(NamedTuple):
    entry: WorkloadInfo
    queue: Queue
    assignment: Assignment
    found_at: int  # the tree's version. In any later one it is stale, and must be found anew


class Prospect(NamedTuple):
    """A head that plainly fits. It gets its size and flavors only once it is first in line, as others may go first."""

    entry: WorkloadInfo
    queue: Queue
    must_borrow: bool  # if not, it may still turn out to


def next_head(queue: Queue, *, is_first_in_line: bool) -> Suspendable[Head | Prospect | None]:
    """Find the queue's first Workload that could start. Unless it `is_first_in_line`, a Prospect will do."""
    if not (queue.pending and queue.active) or shortcuts.nobody_can_start(queue):
        return None
    failures = shortcuts.Failures(queue)
    head = None
    for alike in _classes_to_try(queue):
        if head and queue.order(head.entry) < queue.order(alike.first):
            break
        if not is_first_in_line and _plainly_fits(alike, queue):
            return Prospect(alike.first, queue, _must_borrow(alike, queue))
        if failures.rule_out(alike):
            _note_failure(alike, queue.tree)
            continue
        found = yield from _first_that_starts(alike, queue)
        if found is None:
            _note_failure(alike, queue.tree)
            failures.add(alike)
        elif found.entry is alike.first:
            return found
        elif head is None or queue.order(found.entry) < queue.order(head.entry):
            head = found  # it is from further back in its class, so the first of a later class may be before it
    return head


def _plainly_fits(alike: EquivalenceClass, queue: Queue) -> bool:
    """Whether the minimum takes one choice of flavor, one has room for it, and no claim or node has a say."""
    needs = queue.needs_of(alike)
    if len(needs) != 1 or queue.rules.topologies or queue.tree.claimants:
        return False
    return any(queue.fits(need, PLANNED) for need in needs[0])


def _must_borrow(alike: EquivalenceClass, queue: Queue) -> bool:
    """Whether the minimum is more than the queue has unused, together with all that it could preempt there."""
    within = preemptible_within(queue, alike.first.priority)
    own = {slot: within.get(slot, 0) - queue.borrowed(slot) for slot in queue.quotas}
    return not are_within(queue.needs_of(alike), own)


def _classes_to_try(queue: Queue) -> Iterator[EquivalenceClass]:
    """Yield the classes that have a chance, in order. One that has failed in this pass is not tried again."""
    classes = queue.contending_classes()
    if strictly_ahead(classes[0].first, queue):
        return
    tree = queue.tree
    for alike in classes:
        if alike.failed_in_pass == tree.passes:
            continue
        if alike.failed_at == tree.version or shortcuts.is_out_of_reach(alike, queue):
            _note_failure(alike, tree)
        else:
            yield alike


def _note_failure(alike: EquivalenceClass, tree: CohortTree) -> None:
    alike.failed_at = tree.version
    alike.failed_in_pass = tree.passes


def _first_that_starts(alike: EquivalenceClass, queue: Queue) -> Suspendable[Head | None]:
    for entry in _worth_trying(alike, queue):
        version = queue.tree.version
        assignment = yield from assign(entry, queue)
        if assignment:
            return Head(entry, queue, assignment, version)
        yield None
    return None


def _worth_trying(alike: EquivalenceClass, queue: Queue) -> Iterator[WorkloadInfo]:
    """Yield the first of the class, and then each that a reservation or a bar treats unlike all before it."""
    yield alike.first
    if queue.rules.strict:
        return
    history = queue.tree.history
    gaps = sorted(claim.gap for claim in reservations_over(alike.first, queue))
    if not (history.is_barred(alike.first) or _may_pass_reservations(alike, queue, gaps)):
        return
    reserved = reserved_workload(queue)

    def treatment(entry: WorkloadInfo) -> Hashable:
        reservations_outlasted = bisect_left(gaps, entry.timing.limit)
        bars = history.is_barred(entry), frozenset(history.barred_to(entry.key))
        return reservations_outlasted, entry.timing.backfill, entry is reserved, bars

    tried = {treatment(alike.first)}
    for entry in alike.entries:
        if treatment(entry) not in tried:
            tried.add(treatment(entry))
            yield entry
    alike.recount_timings()


def _may_pass_reservations(alike: EquivalenceClass, queue: Queue, gaps: list[float]) -> bool:
    """Whether any of the class has the reservation, takes loans, or could end within one of these gaps."""
    if not gaps:
        return False
    reserved = reserved_workload(queue)
    has_the_reserved = reserved is not None and queue.pending.class_of(reserved) is alike
    return has_the_reserved or alike.any_backfills or alike.shortest_limit <= gaps[-1]


def strictly_ahead(entry: WorkloadInfo, queue: Queue) -> WorkloadInfo | None:
    """The Workload that this one must wait behind, if the queue is StrictFIFO."""
    if not queue.rules.strict:
        return None
    first_pending = [other for alike in queue.classes_in_order()[:2] for other in alike.entries[:2]]
    for other in (*queue.nominated, *first_pending):
        if other.key != entry.key and queue.order(other) < queue.order(entry):
            return other
    return None
