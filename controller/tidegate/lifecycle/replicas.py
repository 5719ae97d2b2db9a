"""Follows what a StatefulSet's owner does: more replicas, another template, and a new set over the old one's pods.

scale up    count in the spec -> ScaleUpPending -> the scheduler raises the grant -> `gates` starts those ordinals
scale down  the set deletes pods -> a shrink, as for any job -> lower count
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from tidegate.api import names
from tidegate.api.fields import Json
from tidegate.api.kinds import WORKLOAD
from tidegate.api.workload import Workload
from tidegate.api.writes import Write, delete, patch, set_status
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.stateful_set import STATEFUL_SET, StatefulSetPods
from tidegate.lifecycle import workload_sync
from tidegate.lifecycle.conditions import ConditionUpdate, true_condition, without
from tidegate.lifecycle.context import ReconcileContext, Step
from tidegate.scheduling import pods_text

SCALE_UP = "ScaleUpPending"  # its time is the request's place in the queue
WAITS_FOR_QUOTA = "WaitingForQuota"


def follow(context: ReconcileContext, job: StatefulSetPods) -> Step | None:
    return _delete_outdated(context, job) or _count_adopted(context, job) or _report_scale_up(context)


def _delete_outdated(context: ReconcileContext, job: StatefulSetPods) -> list[Write]:
    """Delete the gated pods of an older template. The set would wait for them to be ready before it replaced them."""
    writes = []
    for pod in job.outdated:
        told = context.event("PodDeleted", f"Deleted the waiting pod {pod.metadata.name}: its template has changed")
        writes.append(delete(QUEUED_POD, pod.metadata, told, if_unchanged=True))
    return writes


def _count_adopted(context: ReconcileContext, job: StatefulSetPods) -> list[Write]:
    return [pod.count_under(job.metadata.uid) for pod in job.adopted] if context.has_quota else []


def pods_asked_for(context: ReconcileContext) -> int:
    """How many pods the owner of an admitted Workload wants beyond those that it is charged for."""
    if context.job is None or not context.has("Admitted") or context.has("Evicted"):
        return 0
    wanted = min(context.job.size, context.elastic.count)
    return max(0, wanted - context.charged(context.elastic))


def _report_scale_up(context: ReconcileContext) -> Write | None:
    if not (more := pods_asked_for(context)):
        conditions = without(context.status.conditions, SCALE_UP)
        return set_status(context.workload, replace(context.status, conditions=conditions))
    if context.behind_checks:
        reason = "AdmissionChecks"
        cause = "its admission checks approved a smaller size; scale it to 0 and back to queue it at the new one"
        message = f"It gets no quota for {pods_text(more)} more: {cause}"
    else:
        reason = WAITS_FOR_QUOTA
        message = f"It was scaled up, and waits in its queue for quota for {pods_text(more)} more"
    status = context.with_conditions(ConditionUpdate(SCALE_UP, True, reason, message))
    told = context.event("Pending", message, warning=context.behind_checks, topic="pending")
    return set_status(context.workload, status, told)


def take_over(job: GenericJob, own: Workload | None, workloads_of: Callable[[str], Iterable[Workload]]) -> list[Write]:
    """Give a set that has no quota the Workload of the orphans that it has adopted, with its grant and its places."""
    if not isinstance(job, StatefulSetPods) or job.is_gone or (own and own.status.admission):
        return []
    earlier_uids = dict.fromkeys(pod.metadata.labels[names.JOB_UID_LABEL] for pod in job.adopted)
    for uid in earlier_uids:
        for workload in workloads_of(uid):
            if _is_orphaned(workload) and workload.metadata.namespace == job.metadata.namespace:
                owners = workload_sync.owner_references(job, job.members)
                metadata: Json = {"ownerReferences": owners, "labels": {names.JOB_UID_LABEL: job.metadata.uid}}
                metadata["annotations"] = {names.EARLIER_JOBS_ANNOTATION: " ".join(earlier_uids)}
                return [patch(WORKLOAD, workload.metadata, {"metadata": metadata})]
    return []


def _is_orphaned(workload: Workload) -> bool:
    """Whether it was a set's, and still holds quota. Our copy may not yet show that its owner is gone."""
    metadata = workload.metadata
    if metadata.deletion_timestamp or any(owner.kind != STATEFUL_SET.kind for owner in metadata.owner_references):
        return False
    return workload.status.admission is not None and not true_condition(workload.status.conditions, "Finished")
