"""Stops chosen pods of a Job, which has no field for that. Its controller would take the newest, index 0 included.

1. Set `podReplacementPolicy: Failed`, so that a pod is not replaced while it stops. An annotation keeps the old one.
2. Take the Job's finalizer off each chosen pod, as its controller does in a shrink. The pod then counts as no failure.
3. Delete those pods.
4. Once the Job's controller has seen that, lower `parallelism`. It then finds no pod to stop.
5. Undo what is left of the first two steps once no pod is left to stop, even if the shrink was called off.
"""

from collections.abc import Sequence

from tidegate.api import names
from tidegate.api.job import Job
from tidegate.api.kinds import JOB, POD
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.generic import ChosenPods, PodCounts, RunningPod, tracked, untracked

_USUAL_POLICY = "TerminatingOrFailed"


def next_writes(job: Job, pods: ChosenPods, most_pods: int, lowering: list[Write]) -> list[Write]:
    """The next of the first four steps. The Job runs `most_pods` at its present size, and `lowering` is the fourth."""
    running = len(pods.chosen) + len(pods.staying)
    tracking = _tracking(pods.staying)  # those that were chosen, before others ended
    if tracking and stops_no_pod(job, running, most_pods):
        return tracking
    to_delete = [] if lowering and _is_kubernetes_choice(job, pods) else pods.chosen
    bound = [pod for pod in to_delete if pod.node]
    if bound:
        return _prepare(job, bound) or _deletions(bound)
    # Its controller watches Jobs and pods apart. If it saw the lower size first, it would stop other pods.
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


def _tracking(pods: Sequence[RunningPod]) -> list[Write]:
    """Give the finalizer back to pods that run on, or their success would not be counted."""
    tracking = (tracked(POD, pod.metadata) for pod in pods)
    return [write for write in tracking if write]


def stops_no_pod(job: Job, running: int, most_pods: int) -> bool:
    """Whether the Job's controller has no pod to stop. One that got its finalizer back just then would be a failure."""
    return max(running, job.status.active) <= most_pods


def undoing(job: Job, counts: PodCounts) -> list[Write]:
    """The last step."""
    return _tracking(counts.running_pods) or [_set_policy(job, own_policy(job), note=None)]


def own_policy(job: Job) -> str:
    """The `podReplacementPolicy` that the Job has outside a shrink."""
    noted = job.metadata.annotations.get(names.SHRINKING_ANNOTATION)
    can_be_put_back = noted == _USUAL_POLICY and job.spec.pod_failure_policy is None
    return _USUAL_POLICY if can_be_put_back else job.spec.pod_replacement_policy
