"""Deals with what a described kind's operator leaves behind from an earlier spec or run: pods, and child objects."""

from collections.abc import Collection

from tidegate.api.kinds import POD
from tidegate.api.names import POD_SET_LABEL
from tidegate.api.writes import Step, Write, delete
from tidegate.integrations.generic import GenericJob, JobContext, PodCounts

RESUME_PATIENCE = 5.0  # for an operator that does resume its children


def delete_stranded_pods(context: JobContext, pod_sets: Collection[str]) -> Step | None:
    """Delete the pods that the operator has overlooked in a stop. It makes none again while the job is suspended."""

    def has_any(pods: PodCounts) -> bool:
        return any(size.pod_set in pod_sets for size in pods.running_sizes)

    def deletions(pods: PodCounts) -> list[Write]:
        running = [pod.metadata for pod in pods.running_pods]
        return [delete(POD, pod) for pod in running if pod.labels.get(POD_SET_LABEL) in pod_sets]

    return context.once_counted(has_any, deletions)


def replace_suspended_children(context: JobContext, job: GenericJob) -> list[Write]:
    """After a start, delete the children that the operator will not resume. It then makes them from the new spec."""
    left = [child for child in context.children if child.suspended and not child.is_gone]
    state = None
    if left:
        state = job.metadata.generation, sorted(child.metadata.uid for child in left)
    if not context.has_lasted("suspended children", state, RESUME_PATIENCE):
        return []
    return [delete(child.kind, child.metadata, if_unchanged=True) for child in left]
