"""The one list of a tree's claims."""

from collections.abc import Iterable

from tidegate.scheduling.claims.claim import Claim
from tidegate.scheduling.claims.head import blocked_head_of
from tidegate.scheduling.claims.reservation import Reservation, reservation_of
from tidegate.scheduling.memo import remembered
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.tree import CohortTree


@remembered
def claims_in(tree: CohortTree, queue: Queue) -> list[Claim]:
    """The claims of one queue's Workloads."""
    return [claim for claim in (blocked_head_of(queue), reservation_of(queue)) if claim]


@remembered
def claims_of(tree: CohortTree) -> list[Claim]:
    """All claims, in order: the heads that need only their own queue's quota, and then by rank and age."""
    claims = [claim for queue in tree.claimants for claim in claims_in(tree, queue)]
    return sorted(claims, key=_order)


def _order(claim: Claim) -> tuple[object, ...]:
    return not claim.goes_first(), -claim.queue.rules.priority, claim.entry.queue_order()


def binding(claims: Iterable[Claim], entry: WorkloadInfo, queue: Queue) -> list[Claim]:
    """Those of the ordered claims that a Workload must respect. If it has one itself, that ends the list."""
    found = []
    for claim in claims:
        if claim.entry.key == entry.key:
            break
        if claim.binds(entry, queue):
            found.append(claim)
    return found


def claims_over(entry: WorkloadInfo, queue: Queue) -> list[Claim]:
    """All claims that a Workload must respect."""
    return binding(claims_of(queue.tree), entry, queue)


def reservations_over(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    """The reservations that a Workload must respect."""
    return [claim for claim in claims_over(entry, queue) if isinstance(claim, Reservation)]
