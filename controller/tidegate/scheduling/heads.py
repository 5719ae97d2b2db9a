"""Finds a queue's head: the first of its Workloads that could start."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tidegate.scheduling import shortcuts
from tidegate.scheduling.assign import Assignment, Pausable
from tidegate.scheduling.claims.order import claims_over
from tidegate.scheduling.claims.reservation import Reservation, holder_of_reservation
from tidegate.scheduling.claims.respect import assign
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.nominations import Nominations
from tidegate.scheduling.pending import EquivalenceClass
from tidegate.scheduling.queue import Queue


class Head(NamedTuple):
    entry: WorkloadInfo
    queue: Queue
    assignment: Assignment
    found_at: int  # the tree's version. In any later one it is stale, and must be found anew


def next_head(queue: Queue, nominations: Nominations) -> Pausable[Head | None]:
    """Find the queue's first Workload that could start. A class that has failed in this pass is not tried again."""
    if not (queue.pending and queue.active) or shortcuts.nobody_can_start(queue):
        return None
    classes = queue.classes_in_order()
    if queue.rules.strict:
        if strictly_ahead(classes[0].first, queue, nominations):
            return None
        classes = classes[:1]
    tree = queue.tree
    head = None
    for alike in classes:
        if head and queue.order(head.entry) < queue.order(alike.first):
            break
        if alike.failed_at >= tree.pass_began_at:
            continue
        version = tree.version
        found = None
        if not shortcuts.is_out_of_reach(alike, queue):
            found = yield from _first_that_starts(alike, queue)
        if found is None:
            alike.failed_at = version
        elif head is None or queue.order(found.entry) < queue.order(head.entry):
            head = found
    return head


def _first_that_starts(alike: EquivalenceClass, queue: Queue) -> Pausable[Head | None]:
    for entry in _worth_trying(alike, queue):
        version = queue.tree.version
        assignment = yield from assign(entry, queue)
        if assignment:
            return Head(entry, queue, assignment, version)
        yield None
    return None


def _worth_trying(alike: EquivalenceClass, queue: Queue) -> Iterator[WorkloadInfo]:
    """Yield the first of the class, and then each one that a reservation might treat better than all before it."""
    yield alike.first
    if queue.rules.strict:
        return
    gaps = sorted(claim.gap for claim in claims_over(alike.first, queue) if isinstance(claim, Reservation))
    if not gaps:
        return
    reserved = holder_of_reservation(queue)
    has_the_reserved = reserved is not None and queue.pending.class_of(reserved) is alike
    if not (has_the_reserved or alike.any_backfills or alike.shortest_limit <= gaps[-1]):
        return

    def treatment(entry: WorkloadInfo) -> tuple[int, bool, bool]:
        reservations_outlasted = bisect_left(gaps, entry.timing.limit)
        return reservations_outlasted, entry.timing.backfill, entry is reserved

    tried = {treatment(alike.first)}
    for entry in alike.entries:
        if treatment(entry) not in tried:
            tried.add(treatment(entry))
            yield entry
    alike.recount_timings()


def strictly_ahead(entry: WorkloadInfo, queue: Queue, nominations: Nominations) -> WorkloadInfo | None:
    """The Workload that this one must wait behind, if the queue is StrictFIFO."""
    if not queue.rules.strict:
        return None
    nominated = [each.entry for each in nominations.of(queue.tree).values() if each.queue is queue]
    first_pending = [other for alike in queue.classes_in_order()[:2] for other in alike.entries[:2]]
    for other in nominated + first_pending:
        if other.key != entry.key and queue.order(other) < queue.order(entry):
            return other
    return None
