"""The order among the heads of a tree's queues, and among the Jobs that could grow."""

from typing import NamedTuple

from tidegate.scheduling.demand import Usage
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import Share
from tidegate.scheduling.rules import Policy


class Turn(NamedTuple):
    """The lowest goes first."""

    borrowing_height: int
    in_time: bool
    minus_queue_priority: int
    shares: tuple[Share, ...]  # from the top cohort down
    place_in_line: tuple[int, float, str]


def turn_of(entry: Entry, queue: Queue, usage: Usage, borrowing_height: int, policy: Policy, now: float) -> Turn:
    max_wait = queue.rules.max_wait
    overdue = entry.grant is None and max_wait is not None and now - entry.waiting_since > max_wait
    shares = (
        (*(node.share() for node in queue.path[-2:0:-1]), queue.share_with(usage)) if policy.fair_strategies else ()
    )
    # Under fair sharing the shares weigh one borrower against another, however far up each borrows.
    height = min(borrowing_height, 1) if policy.fair_strategies else borrowing_height
    return Turn(height, not overdue, 0 if overdue else -queue.rules.priority, shares, entry.place_in_line())
