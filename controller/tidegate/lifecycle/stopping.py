"""Tells a job's pods to stop, and notices when they do not.

An operator may ignore a stop, and the API server may refuse it. Such a stop is *overdue*: its pods stay charged, but
the scheduler no longer counts on their quota, and so a preemptor takes other victims.
"""

from dataclasses import replace

from tidegate.api.kinds import POD
from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import STOP_OVERDUE
from tidegate.api.writes import Step, Write, delete, set_status
from tidegate.integrations.generic import GenericJob, PodCounts
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at, without
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import JOB_CONTROLLER_LAG, once_counted
from tidegate.lifecycle.job_context import ContextForJob
from tidegate.scheduling import mention, pods_text

FIRST_POD_PATIENCE = 60.0
LAST_POD_PATIENCE = 600.0


def stop(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Tell the job to stop, and then the children that its operator leaves running."""
    cause = _cause(context)
    # The operator would suspend a child that cannot be resumed, and so complete it. Those are made to fail first.
    writes: list[Write] = []
    for child in context.children:
        if not child.resumable:
            writes += child.stop(cause)
    if not writes and job.suspended:
        writes = stop_children(context)
    return writes or job.stop_step(ContextForJob(context), cause)


def _cause(context: ReconcileContext) -> str:
    eviction = context.has("Evicted")
    return eviction.message if eviction else "It has no quota"


def running_children(context: ReconcileContext) -> list[GenericJob]:
    """The children that would make pods again, and can be suspended."""
    unsettled = [child for child in context.children if not child.outcome and not child.is_gone]
    return [child for child in unsettled if child.resumable and not child.suspended]


def stop_children(context: ReconcileContext) -> list[Write]:
    """Suspend the job's children, once its operator has had a moment to do that itself."""
    running = running_children(context)
    if context.has_quota and not context.has_lasted("running children", bool(running), JOB_CONTROLLER_LAG):
        return []
    writes = []
    for child in running:
        writes += child.stop(_cause(context))
    return writes


def delete_pods(context: ReconcileContext) -> Step | None:
    """Delete the running pods of a job that has ended. Its children would make them again, so those stop first."""

    def deletions(counted: PodCounts) -> list[Write]:
        overdue = context.has(STOP_OVERDUE)
        pods = [pod.metadata for pod in counted.running_pods]
        if overdue:  # whatever has made pods since then would only make more
            pods = [pod for pod in pods if seconds_of(pod.creation_timestamp) < changed_at(overdue)]
        return [delete(POD, pod) for pod in pods]

    if running_children(context):
        return stop_children(context)
    return once_counted(context, lambda pods: pods.running > 0, deletions)


def pods_to_keep(context: ReconcileContext) -> int | None:
    """How many pods will be left once the stop that is under way has ended, or None if there is no stop."""
    if not context.has_quota:
        return None
    if context.is_leaving:
        return 0
    if context.resize.target is None:
        return None
    pod_sets = context.workload.spec.pod_sets
    return context.target + sum(context.granted_to(pods) for pods in pod_sets if pods is not context.elastic)


def is_overdue(context: ReconcileContext) -> bool:
    return context.has(STOP_OVERDUE) is not None and pods_to_keep(context) is not None


def follow_stop(context: ReconcileContext) -> Write | None:
    """Set the condition StopOverdue while a stop is not happening, and remove it afterwards."""
    keep = None if context.has("Finished") else pods_to_keep(context)
    under_way = None
    not_told = 0  # the pods that should be stopping, and are not
    if keep is not None:
        under_way = keep, context.resize.since
        not_told = max(0, context.pods.running - keep)
    is_old = context.has_lasted("stop", under_way, FIRST_POD_PATIENCE)
    is_too_old = context.has_lasted("stop", under_way, LAST_POD_PATIENCE)

    overdue = context.has(STOP_OVERDUE)
    if overdue:
        has_begun = overdue.reason != "TookTooLong" and not not_told and not is_too_old
        if keep is None or has_begun:
            conditions = without(context.status.conditions, STOP_OVERDUE)
            return set_status(context.workload, replace(context.status, conditions=conditions))
        return None
    if not_told and context.refusal and context.is_leaving:
        return _overdue(context, "Refused", f"The API server refuses to stop its pods: {context.refusal}")
    if not_told and is_old and not context.pods.stopping:
        return _overdue(context, "NoPodStopped", f"A minute after the stop, nothing has deleted {pods_text(not_told)}")
    if is_too_old:
        return _overdue(context, "TookTooLong", "Its pods have not stopped in ten minutes")
    return None


def _overdue(context: ReconcileContext, reason: str, cause: str) -> Write | None:
    message = f"{cause}. Its quota stays charged, and no other Workload counts on it"
    events = [context.event(STOP_OVERDUE, message, warning=True)]
    if context.preemptor:
        own = context.workload.metadata
        victim = mention(own.key, is_named=own.namespace == context.preemptor.about.namespace)
        told = f"It looks elsewhere, as {victim} was preempted for it but does not stop"
        events.append(context.preemptor._replace(reason=STOP_OVERDUE, message=told, warning=True))
    status = context.with_conditions(ConditionUpdate(STOP_OVERDUE, True, reason, message))
    return set_status(context.workload, status, *events)
