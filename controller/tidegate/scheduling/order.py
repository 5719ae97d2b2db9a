"""The order among the heads of a tree's queues, and among the Workloads that could grow."""

import heapq
from collections import defaultdict
from collections.abc import Callable
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.growth import Growth
from tidegate.scheduling.heads import Head, Prospect
from tidegate.scheduling.model import QueueOrder, Rank, WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import Share
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.tree import CohortTree

T = TypeVar("T")


class BranchShares(list[Share]):
    """The shares that a queue and the cohorts above it would have with some new usage, from the top down.

    `cohorts_borrow` says for each of those cohorts whether it would borrow any of that usage.
    """

    __slots__ = ("cohorts_borrow", "nodes")

    def __init__(self, queue: Queue, usage: Usage) -> None:
        self.nodes = queue.from_the_top
        with Simulation() as simulation:
            simulation.add(queue, usage)
            self.extend([node.share() for node in self.nodes])
            self.cohorts_borrow = [any(node.borrowed(slot) > 0 for slot in usage) for node in self.nodes[:-1]]


class SortKey(NamedTuple):
    """The lowest goes first. Under fair sharing in nested cohorts, use `first` to compare."""

    borrowing_height: int
    in_time: bool  # false once it is overdue
    minus_queue_priority: int
    shares: BranchShares | None  # under fair sharing
    queue_order: QueueOrder

    def at_depth(self, depth: int) -> tuple[object, ...]:
        """The key by which it is compared with one whose branch parts from its own at that depth of the tree.

        Take the queues root/lab/vision and root/web. They part at depth 0, so vision stands there with the share of
        lab, and borrows only if lab does. The node of web at that depth is the queue itself, whose assignment has
        said whether it borrows.
        """
        assert self.shares
        cohorts_borrow = self.shares.cohorts_borrow
        borrows = cohorts_borrow[depth] if depth < len(cohorts_borrow) else bool(self.borrowing_height)
        return borrows, self.in_time, self.minus_queue_priority, self.shares[depth], self.queue_order


def sort_key(entry: WorkloadInfo, queue: Queue, usage: Usage, borrowing_height: int, now: float) -> SortKey:
    shares = None
    if queue.tree.policy.fair_strategies:
        shares = BranchShares(queue, usage)
        borrowing_height = min(borrowing_height, 1)
    max_wait = queue.rules.max_wait
    is_overdue = entry.grant is None and max_wait is not None and now - entry.waiting_since > max_wait
    queue_priority = 0 if is_overdue else queue.rules.priority  # it has no say among the overdue
    return SortKey(borrowing_height, not is_overdue, -queue_priority, shares, entry.queue_order())


def first(items: list[tuple[SortKey, T]], depth: int = 0) -> tuple[SortKey, T]:
    """The item that goes first. Under fair sharing it is a tournament: two are compared where their branches meet."""
    if len(items) == 1:
        return items[0]
    branches = defaultdict(list)
    for key, item in items:
        if key.shares is None or depth >= len(key.shares.nodes):
            return min(items, key=itemgetter(0))
        branches[key.shares.nodes[depth]].append((key, item))
    winners = [first(branch, depth + 1) for branch in branches.values()]
    return min(winners, key=lambda winner: winner[0].at_depth(depth))


class Contenders(Generic[T]):
    """A priority queue of items with sort keys."""

    def __init__(self, tree: CohortTree) -> None:
        self.items: list[tuple[SortKey, T]] = []
        self._is_tournament = bool(tree.policy.fair_strategies) and tree.root.height > 1

    def push(self, key: SortKey, item: T) -> None:
        heapq.heappush(self.items, (key, item))

    def peek(self) -> tuple[SortKey, T]:
        return first(self.items) if self._is_tournament else self.items[0]

    def first_of(self, wanted: Callable[[T], bool]) -> tuple[SortKey, T] | None:
        best = self.peek()
        if wanted(best[1]):
            return best
        others = [(key, item) for key, item in self.items if wanted(item)]
        return first(others) if others else None

    def remove(self, key: SortKey) -> None:
        if key is self.items[0][0]:
            heapq.heappop(self.items)
        else:
            self.items = [each for each in self.items if each[0] is not key]
            heapq.heapify(self.items)


class Line:
    """The heads and the growths of one pass, in the order in which they get quota."""

    def __init__(self, tree: CohortTree) -> None:
        self._now = tree.now
        self._heads: Contenders[Head | Prospect] = Contenders(tree)
        self._growths: Contenders[Growth] = Contenders(tree)

    def __bool__(self) -> bool:
        return bool(self._heads.items or self._growths.items)

    def add_head(self, head: Head | Prospect) -> None:
        """Put a head in line. A prospect gets the earliest place that it could have."""
        if isinstance(head, Prospect):
            usage: Usage = {}
            borrowing_height = 1 if head.must_borrow else 0
        else:
            usage = head.assignment.usage
            borrowing_height = head.assignment.fit.borrowing_height
        self._heads.push(sort_key(head.entry, head.queue, usage, borrowing_height, self._now), head)

    def add_growth(self, growth: Growth) -> None:
        usage = growth.usage
        key = sort_key(growth.entry, growth.queue, usage, growth.queue.borrowing_height(usage), self._now)
        self._growths.push(key, growth)

    def begins_with_head_of(self, rank: Rank) -> bool:
        """Whether the first head has at least that rank."""
        if not self._heads.items:
            return False
        _, head = self._first_head()
        return head.queue.rank(head.entry) >= rank

    def pop(self) -> Head | Prospect | Growth:
        """Take the first in order, with two exceptions.

        A growth waits for the heads of at least its rank. Heads that would start as a loan go after the other heads.
        """
        if not self._growths.items:
            return self._pop_head(self._first_head())
        key, growth = self._first_growth()
        if self._heads.items:
            head = self._head_before(key, growth)
            if head:
                return self._pop_head(head)
        self._growths.remove(key)
        return growth

    def _pop_head(self, chosen: tuple[SortKey, Head | Prospect]) -> Head | Prospect:
        key, head = chosen
        self._heads.remove(key)
        return head

    def _first_head(self) -> tuple[SortKey, Head | Prospect]:
        return (
            self._heads.first_of(lambda head: isinstance(head, Prospect) or not head.assignment.loan)
            or self._heads.peek()
        )

    def _head_before(self, growth_key: SortKey, growth: Growth) -> tuple[SortKey, Head | Prospect] | None:
        """The head that goes before this growth, if any does."""
        head_key, head = self._first_head()
        winner, _ = first([(head_key, None), (growth_key, None)])
        if winner is head_key:
            return head_key, head
        rank = growth.queue.rank(growth.entry)
        return self._heads.first_of(lambda head: head.queue.rank(head.entry) >= rank)

    def _first_growth(self) -> tuple[SortKey, Growth]:
        """The first growth. Sort keys compare queues, so within one that goes by past usage, that usage decides."""
        best_key, best = self._growths.peek()
        queue = best.queue
        if not queue.past_usage:
            return best_key, best
        peers = [
            (key, growth)
            for key, growth in self._growths.items
            if growth.queue is queue and key.borrowing_height == best_key.borrowing_height
        ]
        return min(peers, key=lambda peer: queue.order(peer[1].entry))
