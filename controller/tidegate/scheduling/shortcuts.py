"""Quick tests that spare most pending Workloads an assignment. They change no decision, and a test shows that."""

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.model import Demand
from tidegate.scheduling.pending import EquivalenceClass, Needs
from tidegate.scheduling.preemption.bounds import Rights, max_obtainable, rights_of
from tidegate.scheduling.queue import Queue

FAILURES_REMEMBERED = 8


def nobody_can_start(queue: Queue) -> bool:
    """Whether the most that any of the queue's Workloads could get is less than the least that any needs."""
    top_priority = queue.pending.classes[0].first.priority
    if queue.rules.reserve_after is not None:
        top_priority += 1  # as in `rights_of`
    all_are_barred = queue.tree.history.bars(queue.name, queue.last_queued_at)
    most = max_obtainable(queue.tree, queue, Rights(top_priority, all_are_barred))
    smallest = queue.pending.smallest
    enough = {resource for (_, resource), amount in most.items() if amount >= smallest.get(resource, 0)}
    return not enough.issuperset(smallest)


def is_out_of_reach(alike: EquivalenceClass, queue: Queue) -> bool:
    """Whether the class needs more than it could get, in every flavor of some resource group."""
    if alike.needs is None:
        alike.needs = _needs_of(alike.first.demand, queue)
    rights = rights_of(alike.first, queue, has_reservation=queue.rules.reserve_after is not None)
    return not _are_within(alike.needs, max_obtainable(queue.tree, queue, rights))


def _needs_of(demand: Demand, queue: Queue) -> Needs:
    needs = []
    for pods in demand.pod_sets:
        for options in queue.flavors_for(pods).choices:
            needs.append([list(option.need(pods.minimum, {}).items()) for option in options])
    return needs


def _are_within(needs: Needs, most: Usage) -> bool:
    # Plain loops, since this is the hottest path, and `all` and `any` cost three times as much.
    for by_flavor in needs:
        for need in by_flavor:
            for slot, amount in need:
                if amount > most[slot]:
                    break
            else:
                break  # this flavor will do
        else:
            return False
    return True
