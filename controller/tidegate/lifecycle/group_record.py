"""Keeps the Workload of a pod group that was deactivated, or is in a backoff, for a while after its pods have gone.

Stopping a group deletes its pods, and their owner makes new ones. With a new Workload, those would start at once. The
pods own the Workload, so it gives up its owners meanwhile, and the new pods find it by its label.
"""

from tidegate.api import names
from tidegate.api.kinds import POD, WORKLOAD
from tidegate.api.meta import find_condition
from tidegate.api.writes import delete, patch, set_status
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import changed_at, seconds_of
from tidegate.lifecycle.context import ReconcileContext, Step, once_down_to

KEPT_FOR = 600.0  # after its pods have stopped and its backoff has ended


def follow(context: ReconcileContext) -> Step | None:
    """Free the Workload from its pods, end its eviction once they are gone, and delete it if no new ones come."""
    metadata = context.workload.metadata
    if not _is_ours_to_keep(context):
        return None
    if not is_kept(context):
        is_left_over = context.job is None and not metadata.owner_references and not context.has_quota
        return delete(WORKLOAD, metadata, if_unchanged=True) if is_left_over else None
    if metadata.owner_references:
        return patch(WORKLOAD, metadata, {"metadata": {"ownerReferences": None}})
    if context.job is None and context.has_quota:
        return once_down_to(context, 0, lambda: set_status(context.workload, admission.released(context)))
    return None


def is_kept(context: ReconcileContext) -> bool:
    """Whether the Workload is to outlive its pods."""
    if not (_is_ours_to_keep(context) and context.has("Evicted")):
        return False
    backoff = context.status.requeue_state
    if context.workload.spec.active and backoff is None:
        return False
    if context.has_quota:
        return True
    stopped_at = changed_at(find_condition(context.status.conditions, "QuotaReserved"))
    backoff_ends = seconds_of(backoff.requeue_at) if backoff else 0
    requeued_at = changed_at(context.has("Requeued"))  # which clears `requeueAt`
    return not context.check_timer(max(stopped_at, backoff_ends, requeued_at) + KEPT_FOR)


def _is_ours_to_keep(context: ReconcileContext) -> bool:
    """Whether it is a pod group's, has no other owner, and is not being deleted."""
    metadata = context.workload.metadata
    if names.GROUP_WORKLOAD_ANNOTATION not in metadata.annotations or metadata.deletion_timestamp:
        return False
    is_labelled = bool(context.job_uid) and metadata.labels.get(names.JOB_UID_LABEL) == context.job_uid
    return is_labelled and all(owner.kind == POD.kind for owner in metadata.owner_references)
