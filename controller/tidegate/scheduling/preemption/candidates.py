"""Where a search looks for victims: the queues that borrow, and the Workloads that have pods on loan."""

from operator import attrgetter
from typing import NamedTuple

from tidegate.scheduling.memo import remembered
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import Share
from tidegate.scheduling.tree import CohortTree

InQueue = tuple[WorkloadInfo, Queue]


class Borrower(NamedTuple):
    queue: Queue
    share: Share  # the highest on its way up to the root


def victim_order(candidate: InQueue) -> tuple[object, ...]:
    """A sort key across queues: the lowest rank first, then the newest."""
    holder, queue = candidate
    return queue.rules.priority, holder.victim_order()


@remembered
def borrowers(tree: CohortTree) -> list[Queue]:
    return [queue for queue in tree.queues if queue.borrowing()]


@remembered
def borrowers_by_share(tree: CohortTree) -> list[Borrower]:
    """The queues that borrow, the highest share first."""
    found = []
    for queue in borrowers(tree):
        shares = [node.share() for node in queue.path[:-1]]
        found.append(Borrower(queue, max(shares, default=queue.share())))
    return sorted(found, key=attrgetter("share"), reverse=True)


@remembered
def borrowed_loans(tree: CohortTree) -> list[InQueue]:
    """The Workloads that have a loan, in the queues that borrow."""
    return [
        (holder, queue)
        for queue in tree.queues
        if queue.with_loans and queue.borrowing()
        for holder in queue.with_loans
    ]


@remembered
def loans_near(tree: CohortTree, queue: Queue) -> list[InQueue]:
    """The Workloads that could return a loan to one of this queue, in victim order."""
    loans = borrowed_loans(tree)
    if not queue.borrowing():
        loans = [*loans, *((holder, queue) for holder in queue.with_loans)]
    return sorted(loans, key=victim_order)
