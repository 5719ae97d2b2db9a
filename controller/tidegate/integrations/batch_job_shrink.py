"""Stops chosen pods of a Job, which has no field for that. Its controller would take the newest, index 0 included.

1. Set `podReplacementPolicy: Failed`, so that a pod is not replaced while it stops. An annotation keeps the old one.
2. Take the Job's finalizer off each chosen pod, as its controller does in a shrink. The pod then counts as no failure.
3. Delete those pods.
4. Once the Job's controller has seen that, lower `parallelism`. It then finds no pod to stop.
5. When the shrink is over, however it has ended, undo what is left of the first two steps.
"""

from collections.abc import Sequence

from tidegate.api import names
from tidegate.api.job import Job
from tidegate.api.kinds import JOB, POD
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.generic import ChosenPods, PodCounts, RunningPod, untracked

_USUAL_POLICY = "TerminatingOrFailed"


def next_writes(job: Job, pods: ChosenPods, most_pods: int, lowering: list[Write]) -> list[Write]:
    """The next of the first four steps. The Job runs `most_pods` at its present size, and `lowering` is the fourth."""
    to_delete = [] if lowering and _is_kubernetes_choice(job, pods) else pods.chosen
    bound = [pod for pod in to_delete if pod.node]
    if bound:
        return _prepare(job, bound) or _deletions(bound)
    # Its controller watches Jobs and pods apart. If it saw the lower size first, it would stop other pods.
    running = len(pods.chosen) + len(pods.staying)
    has_seen_the_stops = job.status.active <= running
    would_replace_a_pod = running + len(pods.stopping) < most_pods
    if not (has_seen_the_stops or would_replace_a_pod):
        return []
    # An unbound pod goes at once, and would be replaced. So those are deleted along with the fourth step.
    return _prepare(job, to_delete) or [*lowering, *_deletions(to_delete)]


def _is_kubernetes_choice(job: Job, pods: ChosenPods) -> bool:
    """Whether the Job's controller would stop the same pods. It takes the unbound first, then those not ready."""
    if len(pods.staying) != pods.target or not pods.chosen:
        return False
    if job.spec.completion_mode != "Indexed" and not any(pod.node for pod in pods.chosen):
        return True  # of unbound pods with no index, any will do
    furthest = max(map(_progress, pods.chosen))
    return all(_progress(pod) > furthest for pod in pods.staying)


def _progress(pod: RunningPod) -> tuple[bool, bool]:
    return bool(pod.node), pod.is_ready


def _prepare(job: Job, pods: Sequence[RunningPod]) -> list[Write]:
    """The next of the first two steps. All pods lose the finalizer before any is deleted."""
    noted = job.metadata.annotations.get(names.SHRINKING_ANNOTATION)
    if pods and not (noted and job.spec.pod_replacement_policy == "Failed"):
        return [_set_policy(job, "Failed", note=noted or job.spec.pod_replacement_policy or _USUAL_POLICY)]
    untracking = (untracked(POD, pod.metadata) for pod in pods)
    return [write for write in untracking if write]


def _set_policy(job: Job, policy: str, note: str | None) -> Write:
    metadata = {"annotations": {names.SHRINKING_ANNOTATION: note}}
    return patch(JOB, job.metadata, {"metadata": metadata, "spec": {"podReplacementPolicy": policy}})


def _deletions(pods: Sequence[RunningPod]) -> list[Write]:
    return [delete(POD, pod.metadata) for pod in pods]


def undoing(job: Job, counts: PodCounts) -> list[Write]:
    """The last step. A pod that runs on gets its finalizer back, or its success would not be counted."""
    writes = []
    for pod in counts.running_pods:
        finalizers = pod.metadata.finalizers
        if names.JOB_TRACKING_FINALIZER not in finalizers:
            body = {"metadata": {"finalizers": [*finalizers, names.JOB_TRACKING_FINALIZER]}}
            writes.append(patch(POD, pod.metadata, body))
    return writes or [_set_policy(job, own_policy(job), note=None)]


def own_policy(job: Job) -> str:
    """The `podReplacementPolicy` that the Job has outside a shrink."""
    noted = job.metadata.annotations.get(names.SHRINKING_ANNOTATION)
    can_be_put_back = noted == _USUAL_POLICY and job.spec.pod_failure_policy is None
    return _USUAL_POLICY if can_be_put_back else job.spec.pod_replacement_policy
