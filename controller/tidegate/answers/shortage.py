"""What a Workload lacks, who holds it, and whether they may be preempted."""

from collections import defaultdict
from typing import NamedTuple

from tidegate.answers.snapshot import Model
from tidegate.answers.stops import is_undecided, stall_of
from tidegate.answers.unnamed import times
from tidegate.api.cluster_queue import Preemption
from tidegate.api.quantity import format_quantity, parse_quantity
from tidegate.api.timestamps import from_seconds
from tidegate.api.visibility.why import Holder, Shortage
from tidegate.scheduling import pods_text, workload_key
from tidegate.scheduling.view import Holding, Need, Refused, WorkloadView, main_needs
from tidegate.state.rehearsal import is_hidden


def shortages(entry: WorkloadView, model: Model) -> tuple[Shortage, ...]:
    """Say what a pending Workload lacks to start, or a running one to grow."""
    needs = model.view.needs(entry.key)
    main = main_needs(needs)
    return tuple(_shortage(need, entry, model, is_main=need in main) for need in needs)


def _shortage(need: Need, entry: WorkloadView, model: Model, *, is_main: bool) -> Shortage:
    flavor, resource = need.slot
    return Shortage(
        flavor=flavor,
        resource=resource,
        needed=format_quantity(need.amount, resource),
        free=format_quantity(need.free, resource),
        short=format_quantity(need.amount - need.free, resource),
        capability=format_quantity(need.ceiling, resource),
        holders=_holders(need, entry, model),
        main=is_main,
    )


def _holders(need: Need, entry: WorkloadView, model: Model) -> tuple[Holder, ...]:
    """List who has what is needed. Those that are unnamed and fare alike are one holder."""
    alike: dict[tuple[str, _Words], list[Holding]] = defaultdict(list)
    for holding in model.view.holdings(entry.key, need):
        if holding.key != workload_key(entry.key):  # a scale-up does not wait for its own Workload
            who = holding.key if model.shows(holding.key) else holding.queue
            alike[who, _words_for(holding, entry, model)].append(holding)

    holders = []
    for (_, words), holdings in alike.items():
        first = holdings[0]
        holders.append(
            Holder(
                job=times(model.name(first.key), len(holdings)),
                cluster_queue=first.queue,
                holds=format_quantity(sum(holding.amount for holding in holdings), need.resource),
                verdict=words.verdict,
                outlook=words.outlook,
                series=model.series(first.key),
            )
        )
    return tuple(sorted(holders, key=lambda holder: -parse_quantity(holder.holds)))


class _Words(NamedTuple):
    """The fields of a `Holder` that say why it is not preempted."""

    verdict: str
    outlook: str


def _words_for(holding: Holding, entry: WorkloadView, model: Model) -> _Words:
    only_grows = entry.grant is not None  # and growth preempts nobody
    if only_grows or is_hidden(holding.key):
        return _Words("", "")
    if leaving := _words_if_leaving(holding.key, model):
        return leaving
    if holding.refusal is None:
        return _Words("could be preempted, but that would not free enough", "preempting would not free enough")

    policies = model.view.queue(entry.queue).rules.preemption
    objection = _objection(holding, entry, policies)
    if _is_refused_by_priority(holding.refusal, policies):
        outlook = f"priority not below {entry.priority}"
    elif holding.refusal is Refused.NOT_BORROWING:
        outlook = "their own quota, not borrowed"
    else:
        outlook = objection
    if holding.loan:
        verdict = f"could return {pods_text(holding.loan)} on loan, which is not enough; {objection}"
        return _Words(verdict, f"{outlook}, and the pods on loan are too few")
    return _Words(f"is safe: {objection}", outlook)


def _words_if_leaving(key: str, model: Model) -> _Words | None:
    """Return words for a holder that is on its way out, or should be."""
    holder = model.view.workload(key)
    if holder is None or key not in model.records:
        return None
    context = model.context(key)
    if stall_of(context, model):
        return _Words("was told to stop, and has not", "told to stop, but the pods are still there")
    if holder.planned_pods:
        return None
    if context.is_left_running:
        return _Words("has ended, and its pods go once that lets a Job start", "ended, but that frees too little")
    if is_undecided(context, holder):
        return _Words("is due to be preempted for another", "due to be preempted for another")
    return _Words("is stopping already", "stopping already")


def _is_refused_by_priority(refusal: Refused, policies: Preemption) -> bool:
    """Whether the policy that refuses does allow preemption, though only of lower priorities."""
    if refusal is Refused.WITHIN_QUEUE_POLICY:
        return policies.within_cluster_queue != "Never"
    if refusal is Refused.RECLAIM_POLICY:
        return policies.reclaim_within_cohort != "Never"
    return False


def _objection(holding: Holding, entry: WorkloadView, policies: Preemption) -> str:
    """Name the rule that protects the holder."""
    assert holding.refusal is not None

    def named(field: str, policy: str, unless_never: str) -> str:
        if policy == "Never":
            return f"{field} is Never"
        return f"{field} is {policy}, and {unless_never}"

    priorities = f"its priority of {holding.priority} is not below {entry.priority}"
    protected_until = from_seconds(max(0, holding.protected_until))
    borrowing = named("borrowWithinCohort", policies.borrow_within_cohort.policy, "it ranks too high for that")
    return {
        Refused.WITHIN_QUEUE_POLICY: named("withinClusterQueue", policies.within_cluster_queue, priorities),
        Refused.RECLAIM_POLICY: named("reclaimWithinCohort", policies.reclaim_within_cohort, priorities),
        Refused.BORROW_POLICY: f"this Job would borrow too, and {borrowing}",
        Refused.NOT_BORROWING: "its queue does not borrow",
        Refused.NO_LARGER_SHARE: "under fair sharing its queue has a higher priority, or no larger a share",
        Refused.ABOVE_NOMINAL_QUOTA: "this Job needs more than the nominal quota, and borrowWithinCohort is Never",
        Refused.NOT_EVICTABLE: "its Job is gone, or cannot be written to",
        Refused.MIN_RUN_TIME: f"minRunSeconds of ClusterQueue {holding.queue} protects it until {protected_until}",
        Refused.RING: "this Job or its queue has preempted and then been preempted, so it waits for a Job to end",
    }[holding.refusal]
