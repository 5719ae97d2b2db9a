"""Says how long the Workload of a pod group that was deactivated, or is in a backoff, outlives the group's pods.

Stopping a group deletes its pods, and their owner makes new ones. With a new Workload, those would start at once. The
pods own the Workload, so it gives up its owners meanwhile, and the new pods find it by its label.
"""

import math

from tidegate.api import names
from tidegate.api.meta import find_condition, is_true
from tidegate.api.timestamps import latest
from tidegate.api.workload import Workload
from tidegate.integrations.pods.member import QUEUED_POD, group_uid

KEPT_FOR = 600.0  # after its pods have stopped and its backoff has ended


def kept_until(workload: Workload) -> float | None:
    """Until when the Workload is kept. That is 0 if there is no cause to keep it, and None if it is not ours to."""
    if not _is_ours_to_keep(workload):
        return None
    status = workload.status
    is_kept_out = not workload.spec.active or status.requeue_state is not None
    if not (is_kept_out and is_true(status.conditions, "Evicted")):
        return 0
    if status.admission:
        return math.inf
    moments: list[str | None] = []
    stopped = find_condition(status.conditions, "QuotaReserved")
    if stopped:
        moments.append(stopped.last_transition_time)
    if status.requeue_state:
        moments.append(status.requeue_state.requeue_at)
    requeued = find_condition(status.conditions, "Requeued")  # once it is true, `requeueAt` is cleared
    if requeued and requeued.status == "True":
        moments.append(requeued.last_transition_time)
    return latest(moments) + KEPT_FOR


def is_kept(workload: Workload, now: float) -> bool:
    until = kept_until(workload)
    return until is not None and now < until


def _is_ours_to_keep(workload: Workload) -> bool:
    """Whether it is a pod group's, has no other owner, and is not being deleted."""
    metadata = workload.metadata
    if names.GROUP_WORKLOAD_ANNOTATION not in metadata.annotations or metadata.deletion_timestamp:
        return False
    if metadata.labels.get(names.JOB_UID_LABEL) != group_uid(metadata.namespace, metadata.name):
        return False
    return all(owner.kind == QUEUED_POD.kind for owner in metadata.owner_references)
