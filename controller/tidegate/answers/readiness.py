"""How many of a started job's pods are ready, and why the others are not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tidegate.answers.snapshot import Model
from tidegate.api.names import CONTROLLER_UID_LABEL, JOB_UID_LABEL
from tidegate.api.visibility.jobs import NO_POD, NotReady
from tidegate.integrations.batch_job import BatchJob
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import pods_text

MOST_REASONS = 4
USUAL_START = 60  # seconds, in which pods with no fault are expected to start

_CRASHES = ("CrashLoopBackOff", "Error", "OOMKilled")
_MEANINGS = {
    "Unschedulable": "no node has room, or matches",
    "SchedulingGated": "a scheduling gate has not been removed",
    "ErrImagePull": "an image cannot be pulled",
    "ImagePullBackOff": "an image cannot be pulled",
    "CrashLoopBackOff": "a container keeps crashing",
    "Error": "a container has failed",
    "OOMKilled": "a container ran out of memory",
    "NotReady": "it runs, but a readiness probe or gate has not passed",
    "Pending": "no container has started",
}


def readiness(context: ReconcileContext, expected: int, model: Model) -> tuple[int | None, tuple[NotReady, ...]]:
    """The number of ready pods, or None if that is not known, and why the rest of those `expected` are not."""
    job = context.job
    pods = context.pods
    if job is None:
        return None, ()
    is_unlabelled = not pods.running and bool(job.ready_pods)  # as are pods that an old Kueue started
    if is_unlabelled or not model.snapshot.has_pods_of(job.metadata.namespace):
        return job.ready_pods, ()
    found = _troubles(context)
    if expected > pods.running:
        message = _stuck_pods(context) or _failures(context)
        found.append(NotReady(reason=NO_POD, pods=expected - pods.running, message=message))
    return pods.ready, merged(found)


def merged(found: Iterable[NotReady]) -> tuple[NotReady, ...]:
    """Merge the entries into one for each reason. Faults come first, and then the reason of the most pods."""
    counts = Counter[str]()
    messages: dict[str, str] = {}
    for each in sorted(found, key=lambda each: (-each.pods, each.message)):
        counts[each.reason] += each.pods
        messages.setdefault(each.reason, each.message)
    entries = [NotReady(reason=reason, pods=count, message=messages[reason]) for reason, count in counts.items()]
    return tuple(sorted(entries, key=lambda each: (not each.is_fault, -each.pods, each.reason)))


def makes_no_progress(context: ReconcileContext) -> bool:
    """Whether it has pods and none of them runs, so that its usual duration says nothing of its end."""
    troubles = _troubles(context)
    if context.pods.ready or not troubles or any(each.reason == "NotReady" for each in troubles):
        return False
    is_slow = context.now - changed_at(context.has("Admitted")) > USUAL_START
    return is_slow or any(each.is_fault for each in troubles)


def readiness_causes(not_ready: Sequence[NotReady]) -> Iterator[str]:
    """A sentence for each reason."""
    yield from map(_cause, not_ready[:MOST_REASONS])
    rest = sum(each.pods for each in not_ready[MOST_REASONS:])
    if rest:
        yield f"{rest} more {_are(rest)} not ready for other reasons"


def readiness_remedies(not_ready: Sequence[NotReady], context: ReconcileContext) -> Iterator[str]:
    """The commands that show more of the cause."""
    if any(each.reason == NO_POD for each in not_ready) and _stuck_pods(context):
        yield f"See which are Terminating: kubectl get pods {selection_of(context)} -o wide"
        yield "If their node is really down, have it deleted, or delete those pods with --force"
    reasons = {each.reason for each in not_ready} - {NO_POD}
    if not reasons:
        return
    pods = selection_of(context)
    if reasons.intersection(_CRASHES):
        yield f"See why it crashes: kubectl logs {pods} --all-containers --prefix"
    if reasons.difference(_CRASHES):
        yield f"See the pods' Events: kubectl describe pods {pods}"


def selection_of(context: ReconcileContext) -> str:
    """kubectl's flags for the job's pods, and for no others."""
    metadata = context.workload.metadata
    has_own_label = not context.job.needs_uid_label if context.job else metadata.name.startswith("job-")
    label = CONTROLLER_UID_LABEL if has_own_label else JOB_UID_LABEL
    return f"-n {metadata.namespace} -l {label}={context.job_uid}"


def _troubles(context: ReconcileContext) -> list[NotReady]:
    troubles = context.pods.troubles.items()
    return [NotReady(reason=trouble.reason, pods=count, message=trouble.message) for trouble, count in troubles]


def _stuck_pods(context: ReconcileContext) -> str:
    """Say that a Job waits for pods which should long have stopped, or ""."""
    job = context.job
    if not isinstance(job, BatchJob) or job.spec.pod_replacement_policy != "Failed":
        return ""
    stuck = job.status.terminating - context.pods.stopping
    if stuck <= 0:
        return ""
    return f"with podReplacementPolicy: Failed it waits for {pods_text(stuck)} that did not stop, as on a lost node"


def _failures(context: ReconcileContext) -> str:
    """Say how often a Job's pods have failed, or "". That explains missing pods, since a pause follows a failure."""
    job = context.job
    if not isinstance(job, BatchJob) or not job.status.failed:
        return ""
    return f"{job.status.failed} failed so far, and Kubernetes pauses after each failure"


def _cause(entry: NotReady) -> str:
    subject = f"{pods_text(entry.pods)} {_are(entry.pods)}"
    if entry.reason == NO_POD:
        return f"{subject} missing: {entry.message or 'not made yet, or ended'}"
    meaning = _MEANINGS.get(entry.reason)
    reason = f"{meaning} ({entry.reason})" if meaning else entry.reason
    cause = f"{subject} not ready: {reason}"
    if entry.message:
        cause += f'. Kubernetes says: "{entry.message}"'
    return cause


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
