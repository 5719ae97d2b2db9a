"""Tells a job's pods to stop, and notices when they do not.

An operator may ignore a stop, and the API server may refuse it. Such a stop is *overdue*: its pods stay charged, but
the scheduler no longer counts on their quota, and so a preemptor takes other victims.
"""

from dataclasses import replace

from tidegate.api.kinds import POD
from tidegate.api.workload import STOP_OVERDUE
from tidegate.api.writes import Write, delete, set_status
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle import leftovers
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at, seconds_of, without
from tidegate.lifecycle.context import JOB_CONTROLLER_LAG, ReconcileContext, Step, once_counted
from tidegate.scheduling import pods_text

FIRST_POD_PATIENCE = 60.0
LAST_POD_PATIENCE = 600.0

_CANNOT_RESUME = "it has no completions and one of its pods has succeeded, so it cannot be suspended and resumed"


def stop(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Tell the job to stop, and then the children that its operator leaves running."""
    doomed = [child for child in context.children if not child.resumable]
    if failures := [write for child in doomed for write in fail(child, _cause(context))]:
        return failures
    if not job.resumable or (job.ends_at_first_success and not job.suspended):
        return _stop_unless_a_pod_has_succeeded(context, job)
    return job.stop() or stop_children(context) or leftovers.delete_stranded_pods(context, job)


def fail(job: GenericJob, cause: str) -> list[Write]:
    """End as failed a job that a suspension would complete. With no pod left, it has really succeeded."""
    if not job.active_pods:
        return []
    return job.fail(f"{cause}. The {job.kind.kind} has failed, as {_CANNOT_RESUME}")


def _cause(context: ReconcileContext) -> str:
    eviction = context.has("Evicted")
    return eviction.message if eviction else "It has no quota"


def _stop_unless_a_pod_has_succeeded(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Ask the pods themselves, since the job's status tells of a success up to a second late."""

    def step() -> Step | None:
        assert context.recounted
        if job.resumable and not context.recounted.succeeded:
            return job.stop()
        return fail(job, _cause(context)) if context.recounted.running else None

    return once_counted(context, lambda _: True, step)


def running_children(context: ReconcileContext) -> list[GenericJob]:
    """The children that would make pods again, and can be suspended."""
    unsettled = [child for child in context.children if not child.outcome and not child.is_gone]
    return [child for child in unsettled if child.resumable and not child.suspended]


def stop_children(context: ReconcileContext) -> list[Write]:
    """Suspend the job's children, once its operator has had a moment to do that itself."""
    running = running_children(context)
    if context.has_quota and not context.has_lasted("running children", bool(running), JOB_CONTROLLER_LAG):
        return []
    return [write for child in running for write in child.stop()]


def delete_pods(context: ReconcileContext) -> Step | None:
    """Delete the running pods of a job that has ended. Its children would make them again, so those stop first."""

    def deletions() -> list[Write]:
        assert context.recounted
        overdue = context.has(STOP_OVERDUE)
        pods = context.recounted.running_pods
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
    under_way = keep is not None and (keep, context.resize.since)
    is_old = context.has_lasted("stop", under_way, FIRST_POD_PATIENCE)
    is_too_old = context.has_lasted("stop", under_way, LAST_POD_PATIENCE)
    not_told = 0 if keep is None else max(0, context.pods.running - keep)

    if overdue := context.has(STOP_OVERDUE):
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
    if preemptor := context.preemptor:
        told = f"Workload {context.workload.metadata.key} was preempted for it but does not stop, so it looks elsewhere"
        events.append(preemptor._replace(reason=STOP_OVERDUE, message=told, warning=True))
    status = context.with_conditions(ConditionUpdate(STOP_OVERDUE, True, reason, message))
    return set_status(context.workload, status, *events)
