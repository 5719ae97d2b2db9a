"""Finishes a Workload whose job has ended or is gone, and deletes it when it is no longer to be kept."""

from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import Condition, find_condition
from tidegate.api.names import FINALIZER
from tidegate.api.writes import Event, Step, Write, delete, patch, set_finalizer, set_status
from tidegate.integrations.generic import GenericJob, PodCounts
from tidegate.lifecycle import admission, eviction, excess, stopping, topology, workload_sync
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import once_down_to


def finish(context: ReconcileContext, reason: str, message: str, *events: Event) -> Write | None:
    status = context.with_conditions(ConditionUpdate("Finished", True, reason, message))
    return set_status(context.workload, status, *events)


def finish_if_unlike(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Finish a prebuilt Workload that does not match its job. It is not ours to change."""
    if not job.prebuilt_name:
        return None
    changed = workload_sync.difference(context, job)
    if not changed:
        return None
    message = f"The prebuilt Workload {context.workload.metadata.name} does not match the Job's {changed}"
    return finish(context, "OutOfSync", message, context.event("Stopped", message, warning=True))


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


def follow_kept(context: ReconcileContext) -> Step | None:
    """Let a Workload outlive its job for as long as its kind says, so that the next job of that name gets it.

    It gives up its owners, or the garbage collector would delete it. It is deleted if no job comes in that time.
    """
    metadata = context.workload.metadata
    if _is_kept(context):
        if metadata.owner_references:
            return patch(WORKLOAD, metadata, {"metadata": {"ownerReferences": None}})
        if context.job is None and context.has_quota:
            return once_down_to(context, 0, lambda: set_status(context.workload, admission.released(context)))
        return None
    is_left_over = context.job is None and not metadata.owner_references and not context.has_quota
    if is_left_over and context.cluster.frameworks.kept_until(context.workload) is not None:
        return delete(WORKLOAD, metadata, if_unchanged=True)
    return None


def _is_kept(context: ReconcileContext) -> bool:
    until = context.cluster.frameworks.kept_until(context.workload)
    return until is not None and not context.check_timer(until)


def job_gone(context: ReconcileContext) -> Step | None:
    """Charge a Workload whose job was deleted for the pods that remain, and remove it after the last."""
    if _is_kept(context):
        return None
    live = context.pods.live
    if not live or not context.has_quota:
        if context.owner or context.workload.metadata.deletion_timestamp:
            return once_down_to(context, live, lambda: _remove(context))
        return once_down_to(context, live, lambda: finish(context, "OwnerNotFound", "Its Job is gone"))
    return _charge_remaining(context)


def _charge_remaining(context: ReconcileContext) -> Step | None:
    """Lower the charge to the pods that remain. A fresh count may find as many as the watch, but of other pod sets."""
    if _charged_for(context, context.pods) is None:
        return None
    return once_down_to(context, context.pods.live, lambda: _charged_for(context, context.recounted or context.pods))


def _charged_for(context: ReconcileContext, counts: PodCounts) -> Write | None:
    status = context.status
    for pods in context.workload.spec.pod_sets:
        left = context.live(counts, pods)
        if left < context.charged(pods):
            status = admission.with_work_left(status, pods.name, pods.count, left)
    return set_status(context.workload, topology.trimmed(context, status))


def discard(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Stop the job and remove this Workload, so that the job gets a new one."""

    def restore_and_remove() -> Step | None:
        return workload_sync.restore(context, job) or _remove(context)

    return stopping.stop(context, job) or once_down_to(context, 0, restore_and_remove)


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
    if FINALIZER in metadata.finalizers:
        return set_finalizer(WORKLOAD, metadata, False)
    keep = context.cluster.configuration.object_retention_policies.workloads.after_finished
    if keep is None or metadata.deletion_timestamp or not context.check_timer(changed_at(finished) + keep):
        return None
    return delete(WORKLOAD, metadata)


def clean_up_deactivated(context: ReconcileContext) -> Step | None:
    """Delete a Workload that the controller deactivated, by way of its job, once its retention is over."""
    keep = context.cluster.configuration.object_retention_policies.workloads.after_deactivated_by_kueue
    target = find_condition(context.status.conditions, "DeactivationTarget")
    if keep is None or not target or context.workload.spec.active or not context.check_timer(changed_at(target) + keep):
        return None
    if context.job is None:
        return delete(WORKLOAD, context.workload.metadata)
    return [delete(context.job.kind, member) for member in context.job.members]
