"""Quick tests that spare most pending Workloads an assignment. They change no decision, and a test shows that."""

from collections import deque

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.model import Demand
from tidegate.scheduling.pending import EquivalenceClass, are_within
from tidegate.scheduling.preemption.bounds import max_obtainable
from tidegate.scheduling.queue import Queue

FAILURES_REMEMBERED = 8


def nobody_can_start(queue: Queue) -> bool:
    """Whether the most that any of the queue's Workloads could get is less than the least that any needs."""
    top_priority = queue.pending.classes[0].first.priority
    all_are_barred = queue.tree.history.bars(queue.name, queue.last_queued_at)
    return _is_too_little(max_obtainable(queue.tree, queue, top_priority, all_are_barred), queue)


def _is_too_little(most: Usage, queue: Queue) -> bool:
    """Whether no flavor has enough of some resource that all of the queue's pending Workloads need."""
    for resource, least in queue.pending.smallest.items():
        for slot, amount in most.items():
            if slot[1] == resource and amount >= least:
                break
        else:
            return True
    return False


def is_out_of_reach(alike: EquivalenceClass, queue: Queue) -> bool:
    """Whether the class needs more than it could get, in every flavor of some resource group."""
    tree = queue.tree
    all_are_barred = tree.history.bars(queue.name, alike.entries[-1].queued_at)
    most = max_obtainable(tree, queue, alike.first.priority, all_are_barred)
    return not are_within(queue.needs_of(alike), most)


class Failures:
    """The last few classes that failed, as a queue's are tried in order. One that asks for more would fail too."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._demands: deque[Demand] = deque(maxlen=FAILURES_REMEMBERED)

    def add(self, alike: EquivalenceClass) -> None:
        queue = self._queue
        if queue.past_usage or queue.tree.history.is_barred(alike.first):
            return  # a later Workload may have more rights
        if queue.rules.topologies or queue.tree.claimants:
            return  # nodes and claims can refuse a smaller Workload, and let a larger one pass
        self._demands.appendleft(alike.first.demand)

    def rule_out(self, alike: EquivalenceClass) -> bool:
        return bool(self._demands) and any(_asks_no_less(alike.first.demand, failed) for failed in self._demands)


def _asks_no_less(demand: Demand, other: Demand) -> bool:
    """Whether one pod set's minimum needs all that the other's does, of the same resources and flavors."""
    if len(demand.pod_sets) > 1 or len(other.pod_sets) > 1:
        return False
    ours = demand.pod_sets[0]
    theirs = other.pod_sets[0]
    if ours.minimum < theirs.minimum or len(ours.requests) != len(theirs.requests):
        return False
    for (resource, amount), (other_resource, other_amount) in zip(ours.requests, theirs.requests, strict=True):
        if resource != other_resource or amount * ours.minimum < other_amount * theirs.minimum:
            return False
    return ours.placement == theirs.placement
