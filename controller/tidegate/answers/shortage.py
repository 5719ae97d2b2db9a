"""What a Workload lacks, who holds it, and whether they may be preempted."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.answers.snapshot import Model, is_hidden
from tidegate.answers.stops import is_undecided, stall_of
from tidegate.api.quantity import format_quantity
from tidegate.api.timestamps import from_seconds
from tidegate.scheduling import Holding, Need, Refused, WorkloadInfo, main_needs, pods_text, workload_key


@dataclass(slots=True, kw_only=True)
class Holder:
    job: str
    cluster_queue: str
    holds: str
    verdict: str  # whether it may be preempted, or which policy forbids that
    outlook: str = ""  # why it is not preempted, in few words that fit several Jobs as well as one
    series: str = ""


@dataclass(slots=True, kw_only=True)
class Shortage:
    flavor: str
    resource: str
    needed: str
    free: str
    short: str
    capability: str
    holders: tuple[Holder, ...]  # the largest first
    main: bool = True  # it is the real cause, and not one that comes with it


def shortages(
    needs: Iterable[Need], entry: WorkloadInfo, model: Model, *, growing: bool = False
) -> tuple[Shortage, ...]:
    needs = list(needs)
    main = main_needs(needs)
    return tuple(_shortage(need, entry, model, growing, need in main) for need in needs)


def _shortage(need: Need, entry: WorkloadInfo, model: Model, growing: bool, main: bool) -> Shortage:
    flavor, resource = need.slot
    holders = tuple(
        Holder(
            job=model.name(each.holder.key),
            cluster_queue=each.holder.queue,
            holds=format_quantity(each.amount, resource),
            verdict="" if growing or is_hidden(each.holder.key) else _verdict(each, entry, model),
            outlook="" if growing or is_hidden(each.holder.key) else _outlook(each, entry, model),
            series=model.series(each.holder.key),
        )
        for each in model.scheduler.holdings(entry, need, model.now)
        if each.holder.key != workload_key(entry.key)  # a scale-up does not wait for its own Workload
    )
    amounts = {"needed": need.amount, "free": need.free, "short": need.amount - need.free, "capability": need.ceiling}
    texts = {key: format_quantity(amount, resource) for key, amount in amounts.items()}
    return Shortage(flavor=flavor, resource=resource, holders=holders, main=main, **texts)


class _Leaving(NamedTuple):
    verdict: str
    outlook: str


def _leaving(holder: WorkloadInfo, model: Model) -> _Leaving | None:
    """Words for a holder that is on its way out, or should be."""
    if holder.key not in model.store.records:
        return None
    context = model.context(holder.key)
    if stall_of(context, model):
        return _Leaving("was told to stop, and has not", "told to stop, but the pods are still there")
    if holder.granted.planned:
        return None
    if context.is_left_running:
        return _Leaving("has ended, and its pods go once that lets a Job start", "ended, but that frees too little")
    if is_undecided(context, holder):
        return _Leaving("is due to be preempted for another", "due to be preempted for another")
    return _Leaving("is stopping already", "stopping already")


def _verdict(holding: Holding, entry: WorkloadInfo, model: Model) -> str:
    if leaving := _leaving(holding.holder, model):
        return leaving.verdict
    if not isinstance(holding.verdict, Refused):
        return "could be preempted, but that would not free enough"
    objection = _objection(holding, holding.verdict, entry, model)
    if holding.loan:
        return f"could return {pods_text(holding.loan)} on loan, which is not enough; {objection}"
    return f"is safe: {objection}"


def _outlook(holding: Holding, entry: WorkloadInfo, model: Model) -> str:
    if leaving := _leaving(holding.holder, model):
        return leaving.outlook
    if not isinstance(holding.verdict, Refused):
        return "preempting would not free enough"
    policies = model.scheduler.queues[entry.queue].rules.preemption
    policy = {
        Refused.WITHIN_QUEUE_POLICY: policies.within_cluster_queue,
        Refused.RECLAIM_POLICY: policies.reclaim_within_cohort,
    }.get(holding.verdict, "Never")
    if policy != "Never":
        why = f"priority not below {entry.priority}"
    elif holding.verdict is Refused.NOT_BORROWING:
        why = "their own quota, not borrowed"
    else:
        why = _objection(holding, holding.verdict, entry, model)
    return why + (", and the pods on loan are too few" if holding.loan else "")


def _objection(holding: Holding, refusal: Refused, entry: WorkloadInfo, model: Model) -> str:
    policies = model.scheduler.queues[entry.queue].rules.preemption
    priorities = f"its priority of {holding.holder.priority} is not below {entry.priority}"

    def named(field: str, policy: str, otherwise: str) -> str:
        return f"{field} is {policy}" + ("" if policy == "Never" else f", and {otherwise}")

    holder = holding.holder
    protected_until = from_seconds(max(0, model.scheduler.queues[holder.queue].protected_until(holder)))
    borrowing = named("borrowWithinCohort", policies.borrow_within_cohort.policy, "it ranks too high for that")
    return {
        Refused.WITHIN_QUEUE_POLICY: named("withinClusterQueue", policies.within_cluster_queue, priorities),
        Refused.RECLAIM_POLICY: named("reclaimWithinCohort", policies.reclaim_within_cohort, priorities),
        Refused.BORROW_POLICY: f"this Job would borrow too, and {borrowing}",
        Refused.NOT_BORROWING: "its queue does not borrow",
        Refused.NO_LARGER_SHARE: "under fair sharing its queue has a higher priority, or no larger a share",
        Refused.ABOVE_NOMINAL_QUOTA: "this Job needs more than the nominal quota, and borrowWithinCohort is Never",
        Refused.NOT_EVICTABLE: "its Job is gone, or cannot be written to",
        Refused.MIN_RUN_TIME: f"minRunSeconds of ClusterQueue {holder.queue} protects it until {protected_until}",
        Refused.RING: "this Job or its queue has preempted and then been preempted, so it waits for a Job to end",
    }[refusal]
