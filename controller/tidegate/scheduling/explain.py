"""Why a Workload waits, in a sentence with numbers."""

from typing import NamedTuple

from tidegate.api.quantity import format_quantity
from tidegate.scheduling.books import Books
from tidegate.scheduling.demand import Demand, Slot, Usage
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.heads import claimant_ahead, kept_from_borrowers
from tidegate.scheduling.queue import Queue


class Wait(NamedTuple):
    reason: str  # of the QuotaReserved condition
    message: str


class Need(NamedTuple):
    """What a Workload's minimum takes of one resource in one flavor."""

    slot: Slot
    amount: int
    free: int
    ceiling: int


def explain(entry: Entry, books: Books) -> Wait:
    queue = books.queues[entry.queue]
    if hopeless := never_fits(entry.demand, queue):
        return hopeless
    if not books.may_start:
        return Wait("WaitingForPodsReady", "Waiting for the pods of the admitted Workloads to be ready")
    if claim := books.claims.of(queue.tree).get(entry.key):
        size = pods_text(sum(claim.plan.counts))
        if entry.key in books.claims.favoured:
            return Wait(
                "WaitingForPreemptedWorkloads", f"Quota is kept for {size}; the pods that give way are stopping"
            )
        return Wait("WaitingForQuota", f"There is room for {size} once the pods that are stopping have stopped")
    if ahead := _strictly_ahead(entry, queue, books):
        return Wait("WaitingForQuota", f"Waiting behind Workload {ahead.key} in StrictFIFO ClusterQueue {queue.name}")
    if lacks := _lacking(entry.demand, queue, ever=False):
        return Wait("WaitingForQuota", f"ClusterQueue {queue.name} lacks quota for {_least(entry.demand)}: {lacks}")
    if keepers := ", ".join(other.name for other in kept_from_borrowers(queue.tree, books.policy)):
        return Wait("WaitingForQuota", f"The quota that it would borrow is kept for the head of ClusterQueue {keepers}")
    return Wait("WaitingForQuota", f"Waiting for its turn in ClusterQueue {queue.name}")


def never_fits(demand: Demand, queue: Queue) -> Wait | None:
    for pods in demand.pod_sets:
        if misfit := queue.menu(pods).misfit:
            return Wait("NoMatchingFlavor", f"ClusterQueue {queue.name} {misfit}")
    if lacks := _lacking(demand, queue, ever=True):
        return Wait("ExceedsMaxQuota", f"ClusterQueue {queue.name} can never fit {_least(demand)}: {lacks}")
    return None


def shortfalls(demand: Demand, queue: Queue, *, ever: bool) -> list[Need]:
    """What each flavor lacks, in the first resource group where no flavor has enough: now, or `ever`."""
    so_far: Usage = {}
    for pods in demand.pod_sets:
        for options in queue.menu(pods).choices:
            lacking: list[Need] = []
            for option in options:
                usage = {slot: so_far.get(slot, 0) + amount * pods.minimum for slot, amount in option.unit.items()}
                needs = (Need(slot, amount, queue.free(slot), queue.ceiling[slot]) for slot, amount in usage.items())
                short = [need for need in needs if need.amount > (need.ceiling if ever else need.free)]
                if not short:
                    so_far |= usage
                    break
                lacking += short
            else:
                return lacking
    return []


def pods_text(count: int) -> str:
    return f"{count} pod{'' if count == 1 else 's'}"


def _strictly_ahead(entry: Entry, queue: Queue, books: Books) -> Entry | None:
    if not queue.rules.strict:
        return None
    head = queue.lines[0].entries[0]
    return claimant_ahead(entry, queue, books.claims) or (None if head is entry else head)


def _least(demand: Demand) -> str:
    pods = pods_text(sum(pods.minimum for pods in demand.pod_sets))
    return f"its minimum of {pods}" if demand.slack else pods


def _lacking(demand: Demand, queue: Queue, *, ever: bool) -> str:
    return "; ".join(_sentence(need, ever) for need in shortfalls(demand, queue, ever=ever))


def _sentence(need: Need, ever: bool) -> str:
    flavor, resource = need.slot
    amount, free, ceiling = (format_quantity(value, resource) for value in (need.amount, need.free, need.ceiling))
    has = f"offers at most {ceiling}" if ever else f"has {free} free"
    return f"it needs {amount} {resource}, and flavor {flavor} {has}"
