"""Tells a stop that is happening from one that is not, and says what a user can do about that or an eviction.

The controller waits a minute before it gives a stop up. An answer does not: it calls a stop *stalled* as soon as the
pods show that nothing is deleting them.
"""

from collections.abc import Iterable, Iterator, Sequence

from tidegate.answers.readiness import selection_of
from tidegate.answers.snapshot import Model
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.workload import STOP_OVERDUE
from tidegate.integrations.pods.group import PodGroup
from tidegate.lifecycle import excess, stopping
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import pods_text
from tidegate.scheduling.view import WorkloadView

REACTION = 10  # seconds, in which a healthy operator begins to delete pods


def stall_of(context: ReconcileContext, model: Model) -> str:
    """Say why the stop that was asked of the Workload is not happening, or "" if it is, or if none was asked."""
    keep = stopping.pods_to_keep(context)
    if keep is None:
        return ""
    if overdue := context.has(STOP_OVERDUE):
        return overdue.message
    asked_at = _asked_at(context)
    if not asked_at or context.now - asked_at < REACTION or context.pods.stopping:
        return ""
    left = _running_pods(context, model) - keep
    if left <= 0:
        return ""
    outlook = "Once the controller has waited for a minute, no other Workload counts on its quota"
    return f"It was told to stop {pods_text(left)} at {from_seconds(asked_at)}, and none is stopping. {outlook}"


def _asked_at(context: ReconcileContext) -> float:
    """When its pods were last told to stop, or 0 if nothing says."""
    moments = [changed_at(context.has("Evicted")), seconds_of(context.workload.metadata.deletion_timestamp)]
    if context.resize.target is not None:
        moments.append(seconds_of(context.resize.since))
    if context.job:
        moments.append(context.job.ended_at)
    return max(moments)


def _running_pods(context: ReconcileContext, model: Model) -> int:
    """Count the pods that have not been deleted. If they are hidden, take the job's own count."""
    if model.snapshot.has_pods_of(context.workload.metadata.namespace):
        return context.pods.running
    if context.job is None:
        return 0
    return context.job.active_pods or 0


def is_undecided(context: ReconcileContext, entry: WorkloadView) -> bool:
    """Whether it has pods to lose by a decision that the controller has yet to make."""
    is_told = stopping.pods_to_keep(context) is not None
    return context.has_quota and entry.is_losing_pods and not is_told and not context.lingers


def leaving_beside(entry: WorkloadView, model: Model) -> list[WorkloadView]:
    """List the Workloads of its cohort tree that the scheduler expects to give up quota."""
    tree = model.view.queue(entry.queue).tree
    return [holder for holder in model.view.losing_pods(tree) if holder.key in model.records]


def stalled_among(holders: Iterable[WorkloadView], model: Model) -> list[WorkloadView]:
    return [holder for holder in holders if stall_of(model.context(holder.key), model)]


def wait_for_stops(entry: WorkloadView, is_preemptor: bool, model: Model) -> str:
    """Say what holds up a Workload that counts on other pods' quota. If those pods are stopping, return ""."""
    leaving = leaving_beside(entry, model)
    if is_preemptor:
        leaving = [holder for holder in leaving if holder.granted.freed_for == entry.key]
    if stalled := stalled_among(leaving, model):
        return f"It waits for the quota of {_names(stalled, model)}, whose pods were told to stop and have not"
    due = [holder for holder in leaving if is_undecided(model.context(holder.key), holder)]
    if due:
        return f"It waits for the controller to preempt {_names(due, model)}"
    return ""


def _names(holders: Sequence[WorkloadView], model: Model) -> str:
    first = model.name(holders[0].key)
    return f"{first} and {len(holders) - 1} more" if len(holders) > 1 else first


def stall_remedies(context: ReconcileContext) -> Iterator[str]:
    """Say what to look into, and give the command that frees the quota."""
    job = context.job
    overdue = context.has(STOP_OVERDUE)
    if not context.job_uid:
        yield "Whoever made this Workload must stop its pods, and then clear its admission."
        return
    pods = selection_of(context)
    if context.pods.stopping and not context.pods.running:
        yield f"Its pods are within their grace period, or their node is lost: kubectl get pods {pods} -o wide"
        return
    has_operator = job is not None and not isinstance(job, PodGroup)  # Tidegate deletes a group's pods itself
    if overdue and overdue.reason == "Refused":
        yield "Have an administrator exempt Tidegate from the webhook or policy that refuses its writes."
    elif job and has_operator:
        yield f"Check that Tidegate and the controller of {job.kind.resource} run, and that its version obeys a stop."
    target = f"pods {pods}"
    if job and has_operator:  # which would make the pods again
        target = f"{job.kind.resource} {job.metadata.name} -n {job.metadata.namespace}"
    yield f"To free the quota now, at the cost of its work: kubectl delete {target}"


def eviction_remedies(context: ReconcileContext) -> Iterator[str]:
    """Say how to keep the last eviction from happening again, where the owner can."""
    eviction = context.has("Evicted")
    reason = eviction.reason if eviction else ""
    if reason == excess.REASON:
        yield (
            "Ask for more or larger pods in the job's own manifest, where they get quota. Do not resize its pods in "
            "place, or edit or delete the objects that its operator has made."
        )
    elif reason == "StartRefused":
        yield "Change what the refusal names, in the job or in the policy that refuses. It is tried again by itself."
    elif reason == "PodsReadyTimeout":
        yield "While it next has quota, tidegate why shows what keeps its pods from being ready."


def extra_request_causes(context: ReconcileContext) -> Iterator[str]:
    """Say what the Workload is charged beyond its templates."""
    for extra in context.status.extra_requests:
        amounts = " and ".join(f"{amount} {resource}" for resource, amount in extra.resources.items())
        yield f"Each pod of {extra.name} counts {amounts} more than its template, as its real pods have requested that"
