"""Deals with what an operator leaves behind from an earlier spec or an earlier run: pods, and child objects."""

from collections.abc import Sequence
from functools import partial

from tidegate.api.kinds import POD
from tidegate.api.names import POD_SET_LABEL
from tidegate.api.writes import Write, delete
from tidegate.integrations.generic import GenericJob, PodSetInfo, StartFacts
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext, Step, once_counted
from tidegate.lifecycle.pods import PodCounts

RESUME_PATIENCE = 5.0  # for an operator that does resume its children


def delete_stranded_pods(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Delete the pods that the operator has overlooked in a stop. It makes none again while the job is suspended."""
    stranded = job.stranded_pod_sets
    if not stranded:
        return None

    def has_any(pods: PodCounts) -> bool:
        return any(size.pod_set in stranded for size in pods.running_sizes)

    def deletions() -> list[Write]:
        assert context.recounted
        running = context.recounted.running_pods
        return [delete(POD, pod) for pod in running if pod.labels.get(POD_SET_LABEL) in stranded]

    return once_counted(context, has_any, deletions)


def renew_children(context: ReconcileContext, job: GenericJob, infos: Sequence[PodSetInfo]) -> list[Write]:
    """Before a start, see to it that the job's children would run the pods that were admitted."""
    if not context.children:
        return []
    used = context.status.usage.resources if context.status.usage else ()
    facts = StartFacts(
        infos=infos,
        admitted_at=changed_at(context.has("Admitted")),
        pod_requests=partial(context.cluster.pod_requests, job.metadata.namespace),
        flavor_labels={key for each in used for key in context.cluster.flavor(each.flavor).node_labels},
    )
    return job.renew_children(context.children, facts)


def replace_suspended_children(context: ReconcileContext, job: GenericJob) -> list[Write]:
    """After a start, delete the children that the operator will not resume. It then makes them from the new spec."""
    if job.resumes_children:
        return []
    left = [child for child in context.children if child.suspended and not child.is_gone]
    uids = sorted(child.metadata.uid for child in left)
    if not context.has_lasted("suspended children", uids and (job.metadata.generation, uids), RESUME_PATIENCE):
        return []
    return [delete(child.kind, child.metadata, if_unchanged=True) for child in left]
