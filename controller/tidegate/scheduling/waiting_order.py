"""The order in which all the Workloads that wait in a tree would be offered quota, for those who ask."""

from collections import Counter, deque

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.minimum import minimum_within
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.order import Contenders, sort_key
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.tree import CohortTree


def pending_order(tree: CohortTree, now: float) -> list[WorkloadInfo]:
    """The tree's pending Workloads, in the order in which they would be offered quota.

    A head's place depends on what its queue uses by then. So each is taken to start at its minimum, and Workloads to
    end in the order in which they started. One that can never fit is left out.
    """
    waiting = {queue: deque(_with_minimums(queue)) for queue in tree.queues}
    running = deque(_by_start(tree))
    heads: Contenders[tuple[int, Queue]] = Contenders(tree)
    versions = Counter[Queue]()  # a head is stale once its queue has changed again
    order = []

    def put_head_in_line(queue: Queue) -> None:
        versions[queue] += 1
        if waiting[queue]:
            entry, need = waiting[queue][0]
            key = sort_key(entry, queue, need, queue.borrowing_height(need), now)
            heads.push(key, (versions[queue], queue))

    with Simulation() as simulation:
        for queue in tree.queues:
            put_head_in_line(queue)
        while heads.items:
            key, (version, queue) = heads.peek()
            if version != versions[queue]:
                heads.remove(key)
                continue
            entry, need = waiting[queue][0]
            if running and not queue.fits(need, PLANNED):
                ended_in, usage = running.popleft()
                simulation.add(ended_in, usage, -1)
                put_head_in_line(ended_in)
            else:
                waiting[queue].popleft()
                order.append(entry)
                running.append((queue, need))
                simulation.add(queue, need)
                put_head_in_line(queue)
    return order


def _by_start(tree: CohortTree) -> list[tuple[Queue, Usage]]:
    """The planned usage of each holder, in the order in which they started."""
    grants = [(queue, holder.granted) for queue in tree.queues for holder in queue.holders]
    grants.sort(key=lambda each: each[1].since)
    return [(queue, grant.usage(grant.planned)) for queue, grant in grants]


def _with_minimums(queue: Queue) -> list[tuple[WorkloadInfo, Usage]]:
    """The queue's Workloads that could ever start, in its order, each with its minimum."""
    found = []
    for alike in queue.pending.classes:
        need = minimum_within(alike.first.demand, queue, queue.ceiling.__getitem__, "empty")
        if need is not None:
            found += [(entry, need) for entry in alike.entries]
    found.sort(key=lambda each: each[0].queue_order())
    return queue.past_usage.interleave(found) if queue.past_usage else found
