"""Stops chosen pods of a Job, which has no field for that. Its controller would take the newest, index 0 included.

1. Set `podReplacementPolicy: Failed`, so that a pod is not replaced while it stops. An annotation notes that we did.
2. Take the Job's finalizer off each chosen pod, as its controller does in a shrink. The pod then counts as no failure.
3. Delete those pods.
4. Once the Job's controller has seen that, lower `parallelism`, and put the policy back. It finds no pod to stop.
"""

from collections.abc import Sequence

from tidegate.api import names
from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.kinds import JOB, POD
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.generic import RunningPod, shrinking_patch, untracked


def is_kubernetes_choice(job: Job, chosen: Sequence[RunningPod], staying: Sequence[RunningPod]) -> bool:
    """Whether the Job's controller would stop the same pods. It takes the unbound first, then those not ready."""
    if job.spec.completion_mode != "Indexed" and not any(pod.node for pod in chosen):
        return True  # of unbound pods with no index, any will do
    furthest = max(map(_progress, chosen))
    return all(_progress(pod) > furthest for pod in staying)


def _progress(pod: RunningPod) -> tuple[bool, bool]:
    return bool(pod.node), pod.is_ready


def stop_pods(job: Job, chosen: Sequence[RunningPod]) -> list[Write]:
    """The next of the first three steps."""
    if job.spec.pod_replacement_policy != "Failed":
        body = shrinking_patch(is_shrinking=True) | {"spec": {"podReplacementPolicy": "Failed"}}
        return [patch(JOB, job.metadata, body)]
    # All lose the finalizer first, so that all are deleted in the same moment.
    untracking = (untracked(POD, pod.metadata) for pod in chosen)
    return [write for write in untracking if write] or [delete(POD, pod.metadata) for pod in chosen]


def policy_put_back(job: Job) -> Json:
    """The patch that undoes the first step. It is empty if there is nothing to undo."""
    if names.SHRINKING_ANNOTATION not in job.metadata.annotations:
        return {}
    return shrinking_patch(is_shrinking=False) | {"spec": {"podReplacementPolicy": "TerminatingOrFailed"}}
