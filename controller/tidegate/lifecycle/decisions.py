"""Turns the scheduler's decisions about a Workload into its next status, and into the Events that tell of them."""

from dataclasses import replace
from typing import NamedTuple

from tidegate.api.workload import Resize, WorkloadStatus
from tidegate.api.writes import Event
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import ConditionUpdate
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.growth_pause import pause_of, stored_time, with_pause
from tidegate.lifecycle.topology import with_places
from tidegate.scheduling import Admit, Decision, Grow, Pause, Preempt, Reassign, mention, pods_text, rounded_to_a_step

_PREEMPTION_CAUSES = {
    "Loan": "which takes back pods that were on loan",
    "JobEnded": "which needs the quota of pods that have outlived their job",
    "InClusterQueue": "which goes before it in ClusterQueue {queue}",
    "InCohortReclamation": "as ClusterQueue {queue} takes back quota that it lent",
    "InCohortFairSharing": "as ClusterQueue {queue} has less than its fair share",
    "InCohortReclaimWhileBorrowing": "which outranks it as a borrower, in ClusterQueue {queue}",
}


class _Change(NamedTuple):
    status: WorkloadStatus
    event: Event | None = None


def with_decisions(context: ReconcileContext, decisions: tuple[Decision, ...]) -> tuple[WorkloadStatus, list[Event]]:
    """The status after the scheduler's decisions, and the Events that tell of them."""
    events = []
    for decision in decisions:
        change = _change_for(context, decision)
        context = context.with_status(change.status)
        if change.event:
            events.append(change.event)
    return context.status, events


def _change_for(context: ReconcileContext, decision: Decision) -> _Change:
    match decision:
        case Admit():
            return _admit(context, decision)
        case Grow():
            return _grow(context, decision)
        case Pause():
            resize = replace(context.resize, room_since=stored_time(decision.room_since))
            return _Change(replace(context.status, resize=resize))
        case Preempt():
            status, event = _preempt(context, decision)
            return _Change(with_pause(status, pause_of(context).after_preemption(context.now)), event)
        case Reassign():
            return _reassign(context, decision)


def _admit(context: ReconcileContext, decision: Admit) -> _Change:
    status = admission.reserved(context, decision)
    awaited = ", ".join(check.name for check in status.admission_checks if check.state != "Ready")
    if not awaited:
        return _Change(status)  # its start will tell of it
    return _Change(status, context.event("Pending", f"Quota is reserved; waiting for the admission checks {awaited}"))


def _grow(context: ReconcileContext, decision: Grow) -> _Change:
    message = f"Grew to {_size(context, decision.pods)}"
    if decision.loan:
        resize = replace(context.resize.settled(), for_workload=None, since=None, room_since=None)
        resize = replace(resize, loan_above=context.loan_above)
        status = admission.regranted(context, decision.pods, decision.unit, resize)
        status = with_pause(status, pause_of(context).after_growth(context.now))
    else:  # a scale-up, which has waited in the queue
        message += ", as its owner asked"
        status = admission.regranted(context, decision.pods, decision.unit, Resize(backfill=context.resize.backfill))
        status = replace(status, reclaimable_pods=())
    return _Change(with_places(context, status, decision.places), context.resize_event("Grew", message, decision.pods))


def _preempt(context: ReconcileContext, decision: Preempt) -> _Change:
    cause = _PREEMPTION_CAUSES[decision.reason].format(queue=decision.for_queue)
    taker = context.cluster.references.to(decision.for_key, stored_on=decision.key)
    is_named = taker == decision.for_key
    whom = mention(taker, is_named=is_named)
    why = f"for {whom}, {cause}" if is_named else f"for {whom} (uid {taker}), {cause}"
    if decision.pods:
        event = context.resize_event("Shrunk", f"Shrunk to {_size(context, decision.pods)} {why}", decision.pods)
        status = admission.shrinking(context, decision.pods, taker)
        assert status.resize
        resize = replace(status.resize, most_on_nodes=dict(decision.most_on_nodes))
        return _Change(replace(status, resize=resize), event)
    message = f"Preempted {why}"
    status = admission.evicted(context, "Preempted", message, for_workload=taker)
    status = context.with_conditions(ConditionUpdate("Preempted", True, decision.reason, message), status=status)
    return _Change(status, context.event("Stopped", message))


def _reassign(context: ReconcileContext, decision: Reassign) -> _Change:
    """Store new places. Where a failed node cannot be replaced, the job goes on without it if it may, or is evicted."""
    failed = ", ".join(node.name for node in context.status.unhealthy_nodes)
    lost = f"the failed node {failed}".strip()
    status = replace(with_places(context, context.status, decision.places), unhealthy_nodes=())
    short = [placed for placed in decision.places if placed.missing > 0]
    if not short:
        if not failed:  # no pod has lost a place, as when it gets its first on new nodes
            return _Change(status)
        return _Change(status, context.event("Reassigned", f"The pods of {lost} have new places"))
    context = context.with_status(status)
    left = short[0].total - short[0].missing
    left = rounded_to_a_step(left, context.steps)
    are_elastic = all(context.workload.spec.pod_sets[placed.pod_set] is context.elastic for placed in short)
    if context.resizable and are_elastic and left >= (context.elastic.min_count or 1):
        message = f"Shrunk to {_size(context, left)}, as nothing can replace {lost}"
        return _Change(admission.shrinking(context, left, None), context.resize_event("Shrunk", message, left))
    message = f"Nothing can replace {lost}, so it queues again"
    return _Change(admission.evicted(context, "NodeFailures", message), context.event("Stopped", message))


def _size(context: ReconcileContext, pods: int) -> str:
    return f"{pods} of {pods_text(context.elastic.count)}"
