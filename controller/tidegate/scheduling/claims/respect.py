"""Finds the assignment that the claims allow."""

from collections.abc import Callable

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.assign import (
    Assignment,
    Fit,
    FlavorAssigner,
    Mode,
    Suspendable,
    Terms,
    borrows_nothing,
    completed,
)
from tidegate.scheduling.claims.claim import Claim, SetAside
from tidegate.scheduling.claims.order import binding, claims_in, claims_over, reservations_over
from tidegate.scheduling.claims.reservation import Reservation, has_reservation
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue


def assign(entry: WorkloadInfo, queue: Queue) -> Suspendable[Assignment | None]:
    """How a pending Workload could start, or None if it could not."""
    if queue.tree.history.sits_out(entry.key):
        return None
    own = binding(claims_in(queue.tree, queue), entry, queue)
    if own:
        found = _beside(own, entry, queue)
    else:
        terms = Terms(has_reservation=has_reservation(entry, queue))
        found = yield from FlavorAssigner(entry, queue, terms).soonest()
    if found and (found.fit.borrowing_height or found.fit.places):  # only then do other queues' claims matter
        claims = claims_over(entry, queue)
        if len(claims) > len(own):
            found = _beside(claims, entry, queue) or _beside(own, entry, queue, only=_borrows_nothing)
    return found or _as_loan(entry, queue)


def assign_preemptor(entry: WorkloadInfo, queue: Queue) -> Assignment | None:
    """How a Workload for which pods were stopped could start. What was freed for it is its own, whoever has a claim."""
    terms = Terms(has_reservation=has_reservation(entry, queue))
    return completed(FlavorAssigner(entry, queue, terms).largest())


def passes_reservations(entry: WorkloadInfo, queue: Queue, found: Assignment) -> bool:
    """Whether the reservations still leave a pending Workload the quota of an assignment that was found earlier."""
    allows = Reservation.allows_loan if found.loan else Reservation.allows
    borrows = queue.borrowing_height(found.usage) > 0
    return all(allows(each, entry, queue, found.usage, borrows) for each in reservations_over(entry, queue))


def _as_loan(entry: WorkloadInfo, queue: Queue) -> Assignment | None:
    """A backfill Workload may borrow reserved quota. It preempts nobody for that, or two could take turns."""
    if not entry.timing.backfill:
        return None
    reservations = reservations_over(entry, queue)
    if not reservations:
        return None

    def can_be_lent(usage: Usage, fit: Fit) -> bool:
        borrows = fit.borrowing_height > 0
        return fit.mode is Mode.FREE and all(each.allows_loan(entry, queue, usage, borrows) for each in reservations)

    unlent = [claim for claim in claims_over(entry, queue) if not claim.lends]
    found = _beside(unlent, entry, queue, only=can_be_lent)
    return found._replace(loan=True) if found else None


def _borrows_nothing(_usage: Usage, fit: Fit) -> bool:
    return borrows_nothing(fit)


def _beside(
    claims: list[Claim], entry: WorkloadInfo, queue: Queue, only: Callable[[Usage, Fit], bool] = lambda *_: True
) -> Assignment | None:
    """The best assignment that these claims allow. It is found in a simulation, and so at one go."""

    def allows(usage: Usage, fit: Fit) -> bool:
        borrows = fit.borrowing_height > 0
        return only(usage, fit) and all(claim.allows(entry, queue, usage, borrows) for claim in claims)

    is_reserved = has_reservation(entry, queue)
    with SetAside(claims, entry, queue) as set_aside:
        terms = Terms(allows, is_reserved, set_aside.loans)
        return completed(FlavorAssigner(entry, queue, terms).soonest())
