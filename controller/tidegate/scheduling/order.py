"""The order among the heads of a tree's queues, and among the Workloads that could grow."""

import heapq
from collections import Counter, defaultdict, deque
from typing import Generic, NamedTuple, TypeVar

from tidegate.scheduling.model import Policy, Usage, WorkloadInfo
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.quota import PLANNED, Share
from tidegate.scheduling.reservation import minimum_of
from tidegate.scheduling.simulation import Simulation

T = TypeVar("T")


class BranchShares(list[Share]):
    """For a queue and the cohorts above it, from the top down: its share with a new usage, and whether it borrows."""

    __slots__ = ("borrows", "nodes")

    def __init__(self, queue: Queue, usage: Usage) -> None:
        self.nodes = queue.path[-2::-1]
        with Simulation() as simulation:
            simulation.add(queue, usage)
            self.extend([node.share() for node in self.nodes])
            self.borrows = [any(node.borrowed(slot) > 0 for slot in usage) for node in self.nodes[:-1]]


class SortKey(NamedTuple):
    """The lowest goes first. Under fair sharing in nested cohorts, use `first` to compare."""

    borrowing_height: int
    in_time: bool  # false once it is overdue
    minus_queue_priority: int
    shares: BranchShares | None  # under fair sharing
    queue_order: tuple[int, float, str]


def sort_key(
    entry: WorkloadInfo, queue: Queue, usage: Usage, borrowing_height: int, policy: Policy, now: float
) -> SortKey:
    max_wait = queue.rules.max_wait
    overdue = entry.grant is None and max_wait is not None and now - entry.waiting_since > max_wait
    shares = BranchShares(queue, usage) if policy.fair_strategies else None
    height = min(borrowing_height, 1) if shares else borrowing_height
    return SortKey(height, not overdue, 0 if overdue else -queue.rules.priority, shares, entry.queue_order())


def first(items: list[tuple[SortKey, T]], depth: int = 0) -> tuple[SortKey, T]:
    """The item that goes first. Under fair sharing it is a tournament: two are compared where their branches meet."""
    branches = defaultdict(list)
    for item in items:
        if (shares := item[0].shares) is None or depth >= len(shares.nodes):
            return min(items, key=lambda item: item[0])
        branches[shares.nodes[depth]].append(item)

    def at_this_depth(item: tuple[SortKey, T]) -> tuple[object, ...]:
        height, in_time, priority, shares, order = item[0]
        assert shares
        return [*shares.borrows, bool(height)][depth], in_time, priority, shares[depth], order

    return min((first(each, depth + 1) if each[1:] else each[0] for each in branches.values()), key=at_this_depth)


class Contenders(Generic[T]):
    """A priority queue of items with sort keys."""

    def __init__(self, tree: CohortTree, policy: Policy) -> None:
        self.items: list[tuple[SortKey, T]] = []
        self._is_tournament = bool(policy.fair_strategies) and tree.root.height > 1

    def push(self, key: SortKey, item: T) -> None:
        heapq.heappush(self.items, (key, item))

    def peek(self) -> tuple[SortKey, T]:
        return first(self.items) if self._is_tournament else self.items[0]

    def remove(self, item: tuple[SortKey, T]) -> T:
        if item is self.items[0]:
            heapq.heappop(self.items)
        else:
            self.items = [other for other in self.items if other is not item]
            heapq.heapify(self.items)
        return item[1]


def pending_order(tree: CohortTree, policy: Policy, now: float) -> list[WorkloadInfo]:
    """The tree's pending Workloads, in the order in which they would be offered quota.

    A head's place depends on what its queue uses by then. So each is taken to start at its minimum, and Workloads to
    end in the order in which they started. One that can never fit is left out.
    """
    waiting = {queue: deque(_in_order(queue)) for queue in tree.queues}
    grants = [(queue, holder.granted) for queue in tree.queues for holder in queue.holders]
    grants.sort(key=lambda pair: pair[1].since)
    running = deque((queue, grant.usage(grant.planned)) for queue, grant in grants)
    heads: Contenders[tuple[int, Queue]] = Contenders(tree, policy)
    changes = Counter[Queue]()  # an item of `heads` is stale once its queue has changed again
    order = []

    def change(queue: Queue, usage: Usage, sign: int) -> None:
        simulation.add(queue, usage, sign)
        changes[queue] += 1
        if waiting[queue]:
            entry, need = waiting[queue][0]
            heads.push(sort_key(entry, queue, need, queue.borrowing_height(need), policy, now), (changes[queue], queue))

    with Simulation() as simulation:
        for queue in waiting:
            change(queue, {}, 0)
        while heads.items:
            _, (number, queue) = head = heads.peek()
            if changes[queue] != number:
                heads.remove(head)
            elif running and not queue.fits(waiting[queue][0][1], PLANNED):
                change(*running.popleft(), -1)
            else:
                entry, need = waiting[queue].popleft()
                order.append(entry)
                running.append((queue, need))
                change(queue, need, +1)
    return order


def _in_order(queue: Queue) -> list[tuple[WorkloadInfo, Usage]]:
    """The queue's Workloads that could ever start, each with its minimum."""
    minimums = ((alike, minimum_of(alike, queue)) for alike in queue.pending)
    found = [(entry, need) for alike, need in minimums if need is not None for entry in alike.entries]
    found.sort(key=lambda each: each[0].queue_order())
    return queue.ledger.interleave(found) if queue.ledger else found
