"""Takes in a job that started without an admission, as in an outage of ours, and leaves its pods running.

The template of a running job cannot change, so the labels by which pods are counted are put on the pods themselves.
"""

from tidegate.api import names
from tidegate.api.kinds import POD
from tidegate.api.meta import ObjectMeta
from tidegate.api.writes import Write
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.context import ReconcileContext, Step, recount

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
        return recount(context) if context.is_due("look for unlabelled pods", LOOK_INTERVAL) else None
    return [_label(job, pod) for pod in context.recounted.running_pods if names.POD_SET_LABEL not in pod.labels]


def _label(job: GenericJob, pod: ObjectMeta) -> Write:
    labels = {names.POD_SET_LABEL: _pod_set_of(job, pod)}
    if job.needs_uid_label:
        labels[names.JOB_UID_LABEL] = job.metadata.uid
    # Right for any version of the pod, so it does not race the kubelet's status writes.
    return Write("patch", POD, pod, {"metadata": {"uid": pod.uid, "labels": labels}})


def _pod_set_of(job: GenericJob, pod: ObjectMeta) -> str:
    """The pod set that one of the pod's labels names, as operators label a pod with its role. Or else the first."""
    values = {value.lower() for value in pod.labels.values()}
    pod_sets = [pods.name for pods in job.pod_sets]
    return next((name for name in pod_sets if name in values), pod_sets[0])
