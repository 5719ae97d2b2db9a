"""The order among the heads of a tree's queues, and among the Jobs that could grow."""

from typing import NamedTuple

from tidegate.scheduling.demand import Usage
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.rules import Policy


class Standing:
    """The shares of a queue and its cohorts, with the newcomer in. Two are compared where their branches meet."""

    __slots__ = ("_shares",)

    def __init__(self, queue: Queue, usage: Usage) -> None:
        queue.book(usage, +1, PLANNED)
        self._shares = [(node, node.share()) for node in queue.path[-2::-1]]
        queue.book(usage, -1, PLANNED)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Standing) and not (self < other or other < self)

    def __lt__(self, other: "Standing") -> bool:
        for (ours, our_share), (theirs, their_share) in zip(self._shares, other._shares, strict=False):
            if ours is not theirs and our_share != their_share:
                return our_share < their_share
        return False


class Turn(NamedTuple):
    """The lowest goes first."""

    borrowing_height: int
    in_time: bool
    minus_queue_priority: int
    standing: Standing | None  # under fair sharing
    place_in_line: tuple[int, float, str]


def turn_of(entry: Entry, queue: Queue, usage: Usage, borrowing_height: int, policy: Policy, now: float) -> Turn:
    max_wait = queue.rules.max_wait
    overdue = entry.grant is None and max_wait is not None and now - entry.waiting_since > max_wait
    standing = Standing(queue, usage) if policy.fair_strategies else None
    # Under fair sharing the shares weigh one borrower against another, however far up each borrows.
    height = min(borrowing_height, 1) if standing else borrowing_height
    return Turn(height, not overdue, 0 if overdue else -queue.rules.priority, standing, entry.place_in_line())
