"""Finishes a Workload whose job has ended or is gone, and deletes it when it is no longer to be kept."""

from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import Condition, find_condition
from tidegate.api.names import FINALIZER
from tidegate.api.writes import Event, Write, delete, set_finalizer, set_status
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle import admission, eviction, excess, stopping, topology, workload_sync
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at
from tidegate.lifecycle.context import ReconcileContext, Step, once_down_to


def finish(context: ReconcileContext, reason: str, message: str, *events: Event) -> Write | None:
    status = context.with_conditions(ConditionUpdate("Finished", True, reason, message))
    return set_status(context.workload, status, *events)


def job_ended(context: ReconcileContext, outcome: Condition) -> Step | None:
    """Finish the Workload of a job whose outcome is settled, once its pods have stopped. The job is left alone."""
    if outcome.type == "Complete" and not context.pods.live:  # this condition itself says that none is left
        return finish(context, "Succeeded", "The Job is complete")
    if context.lingers:
        return _follow_lingering(context)
    if stopping.running_children(context):  # they are only between one pod and the next
        return stopping.stop_children(context)
    reason = "Succeeded" if context.job and context.job.succeeded else "Failed"
    return once_down_to(context, 0, lambda: finish(context, reason, outcome.message or "The Job has ended"))


def _follow_lingering(context: ReconcileContext) -> Step | None:
    """Charge for the pods that outlive their job, until they are evicted. Then delete them, as nobody else will."""
    if context.has("Evicted") or not context.has_quota:
        return excess.charge_strays(context) or stopping.delete_pods(context)
    return eviction.deactivate(context) or eviction.obey_stops(context) or _charge_remaining(context)


def job_gone(context: ReconcileContext) -> Step | None:
    """Charge a Workload whose job was deleted for the pods that remain, and remove it after the last."""
    live = context.pods.live
    if not live or not context.has_quota:
        if context.owner or context.workload.metadata.deletion_timestamp:
            return once_down_to(context, live, lambda: _remove(context))
        return once_down_to(context, live, lambda: finish(context, "OwnerNotFound", "Its Job is gone"))
    return _charge_remaining(context)


def _charge_remaining(context: ReconcileContext) -> Step | None:
    live, status = context.pods.live, context.status
    for pods in context.workload.spec.pod_sets:
        if (left := context.live(context.pods, pods)) < context.charged(pods):
            status = admission.with_work_left(status, pods.name, pods.count, left)
    write = set_status(context.workload, topology.trimmed(context, status))
    return write and once_down_to(context, live, lambda: write)


def discard(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Stop the job and remove this Workload, so that the job gets a new one."""
    if step := stopping.stop(context, job):
        return step
    return once_down_to(context, 0, lambda: workload_sync.restore(context, job) or _remove(context))


def _remove(context: ReconcileContext) -> Write | None:
    metadata = context.workload.metadata
    if not metadata.deletion_timestamp:
        return delete(WORKLOAD, metadata)
    if metadata.finalizers != (FINALIZER,) and not context.has("Finished"):
        # Someone else's finalizer may keep the object, but must not keep its quota.
        return finish(context, "OwnerNotFound", "The Workload is deleted")
    return set_finalizer(WORKLOAD, metadata, False)


def clean_up_finished(context: ReconcileContext, finished: Condition) -> Write | None:
    """Drop our finalizer, and delete the Workload once its retention is over."""
    metadata = context.workload.metadata
    if write := set_finalizer(WORKLOAD, metadata, False):
        return write
    keep = context.cluster.configuration.object_retention_policies.workloads.after_finished
    expired = keep is not None and not metadata.deletion_timestamp and context.check_timer(changed_at(finished) + keep)
    return delete(WORKLOAD, metadata) if expired else None


def clean_up_deactivated(context: ReconcileContext) -> Step | None:
    """Delete a Workload that the controller deactivated, by way of its job, once its retention is over."""
    keep = context.cluster.configuration.object_retention_policies.workloads.after_deactivated_by_kueue
    target, job = find_condition(context.status.conditions, "DeactivationTarget"), context.job
    if keep is None or not target or context.workload.spec.active or not context.check_timer(changed_at(target) + keep):
        return None
    return [delete(job.kind, member) for member in job.members] if job else delete(WORKLOAD, context.workload.metadata)
