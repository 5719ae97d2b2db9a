"""What a Workload lacks, who holds it, and whether they could be made to give way."""

from collections.abc import Iterable
from dataclasses import dataclass

from tidegate.answers.snapshot import Model, is_hidden
from tidegate.api.quantity import format_quantity
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.explain import Need, pods_text
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.warrants import Claimant, Neighbour


@dataclass(slots=True, kw_only=True)
class Holder:
    job: str
    cluster_queue: str
    holds: str
    verdict: str  # whether it could be made to give way, or which policy forbids that


@dataclass(slots=True, kw_only=True)
class Shortage:
    flavor: str
    resource: str
    needed: str
    free: str
    short: str
    capability: str
    holders: tuple[Holder, ...]  # the largest first


def shortages(needs: Iterable[Need], entry: Entry, model: Model, *, growing: bool = False) -> tuple[Shortage, ...]:
    return tuple(_shortage(need, entry, model, growing) for need in needs)


def _shortage(need: Need, entry: Entry, model: Model, growing: bool) -> Shortage:
    queue, (flavor, resource) = model.books.queues[entry.queue], need.slot
    claimant = Claimant(entry, queue, {need.slot: need.amount}, True)
    held = [
        (amount, holder, other)
        for other in (queue.tree.queues if need.amount <= need.ceiling else ())
        for holder in other.holders
        if holder is not entry
        and (amount := holder.granted.unit.get(need.slot, 0) * max(holder.granted.held, holder.granted.planned))
    ]
    queue.book(claimant.usage, +1, PLANNED)  # a Claimant reads books that include it
    holders = tuple(
        Holder(
            job=model.name(holder.key),
            cluster_queue=other.name,
            holds=format_quantity(amount, resource),
            verdict="" if growing or is_hidden(holder.key) else _verdict(claimant, holder, other, model),
        )
        for amount, holder, other in sorted(held, key=lambda each: (-each[0], each[1].key))
    )
    queue.book(claimant.usage, -1, PLANNED)
    amounts = {"needed": need.amount, "free": need.free, "short": need.amount - need.free, "capability": need.ceiling}
    texts = {key: format_quantity(amount, resource) for key, amount in amounts.items()}
    return Shortage(flavor=flavor, resource=resource, holders=holders, **texts)


def _verdict(claimant: Claimant, holder: Entry, queue: Queue, model: Model) -> str:
    grant, (slot,) = holder.granted, claimant.usage
    if not grant.planned:
        return "is stopping already"
    if queue is claimant.queue:
        objection = _objection_at_home(claimant, holder)
    else:
        neighbour = Neighbour(queue, *claimant.queue.branches_to(queue))
        if neighbour.borrowed(slot) <= 0:
            return "is safe: its queue does not borrow"
        objection = _objection_next_door(claimant, holder, neighbour, bool(model.books.policy.fair_strategies))
    if not objection and not claimant.may_preempt_for(slot, model.books.policy):
        objection = "this Job needs more than the nominal quota, and borrowWithinCohort is Never"
    if not objection:
        return "could be preempted, but that would not free enough"
    if holder.demand.resizable and grant.planned > grant.floor and claimant.for_loan(holder, queue):
        return f"could return {pods_text(grant.planned - grant.floor)} on loan, which is not enough; {objection}"
    return f"is safe: {objection}"


def _objection_at_home(claimant: Claimant, holder: Entry) -> str:
    policy = claimant.queue.rules.preemption.within_cluster_queue
    if claimant.outranks_in_queue(holder):
        return ""
    return f"withinClusterQueue is {policy}" + ("" if policy == "Never" else _priorities(claimant, holder))


def _objection_next_door(claimant: Claimant, holder: Entry, neighbour: Neighbour, fair: bool) -> str:
    preemption = claimant.queue.rules.preemption
    policy = preemption.reclaim_within_cohort
    if policy != "Never" and not fair and claimant.as_borrower(holder, neighbour.queue):
        return ""
    if not claimant.may_reclaim_from(holder):
        return f"reclaimWithinCohort is {policy}" + ("" if policy == "Never" else _priorities(claimant, holder))
    if claimant.as_owner(neighbour) or (fair and claimant.has_smaller_share_than(neighbour)):
        return ""
    if fair:
        return "under fair sharing its queue has a higher priority, or no larger a share"
    borrowing = preemption.borrow_within_cohort.policy
    cause = "" if borrowing == "Never" else ", and it ranks too high for that"
    return f"this Job would borrow too, and borrowWithinCohort is {borrowing}{cause}"


def _priorities(claimant: Claimant, holder: Entry) -> str:
    return f", and its priority of {holder.priority} is not below {claimant.entry.priority}"
