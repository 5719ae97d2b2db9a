"""Takes in a job that started without an admission, as in an outage of ours, and leaves its pods running.

The template of a running job cannot change, so the labels by which pods are counted are put on the pods themselves.
"""

from collections import Counter

from tidegate.api import names
from tidegate.api.kinds import POD
from tidegate.api.meta import ObjectMeta
from tidegate.api.writes import Step, Write
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import recount

PATIENCE = 5.0  # for the scheduler to admit it. Then it is stopped
LOOK_INTERVAL = 30.0  # no watch tells of a pod that lacks the labels


def may_run_on(context: ReconcileContext, job: GenericJob) -> bool:
    """Whether a job without quota was found running, and the scheduler may still admit it as it is."""
    return job.was_found_running and not context.has_lasted("found running", True, PATIENCE)


def label_pods(context: ReconcileContext) -> Step | None:
    """Label the pods that the job has, and from time to time those that it has made since."""
    job = context.job
    if job is None or not job.was_found_running or context.has("Finished"):
        return None
    if context.recounted is None:
        if context.is_due("look for unlabelled pods", LOOK_INTERVAL):
            return recount(context)
        return None
    pods = [pod.metadata for pod in context.recounted.running_pods]
    mentions: Counter[str] = Counter()
    for pod in pods:
        mentions.update(_pod_sets_named_by(job, pod))
    unlabelled = [pod for pod in pods if names.POD_SET_LABEL not in pod.labels]
    return [_label(job, pod, _pod_set_of(job, pod, mentions)) for pod in unlabelled]


def _label(job: GenericJob, pod: ObjectMeta, pod_set: str) -> Write:
    labels = {names.POD_SET_LABEL: pod_set}
    if job.needs_uid_label:
        labels[names.JOB_UID_LABEL] = job.metadata.uid
    # Right for any version of the pod, so it does not race the kubelet's status writes.
    return Write("patch", POD, pod, {"metadata": {"uid": pod.uid, "labels": labels}})


def _pod_set_of(job: GenericJob, pod: ObjectMeta, mentions: Counter[str]) -> str:
    """The pod set that the pod's labels name. Of several, or if they name none, the one that the fewest pods name.

    Operators label a pod with its role, but also with what it shares with other roles, such as the name of its job.
    """
    candidates = _pod_sets_named_by(job, pod) or [pods.name for pods in job.pod_sets if pods.wanted]
    return min(candidates, key=lambda name: mentions[name], default=job.pod_sets[0].name)


def _pod_sets_named_by(job: GenericJob, pod: ObjectMeta) -> list[str]:
    values = {value.lower() for key, value in pod.labels.items() if key != names.POD_SET_LABEL}
    return [pods.name for pods in job.pod_sets if pods.name in values]
