"""Holds a step back until a fresh count of the job's pods allows it. Watches lag, so they alone free no quota."""

from collections.abc import Callable

from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import PodSet
from tidegate.api.writes import Recount, Step
from tidegate.integrations.generic import GenericJob, PodCounts
from tidegate.integrations.pod_templates import pod_selector
from tidegate.lifecycle.context import ReconcileContext

# A job's status has no observedGeneration, so nothing says that its controller has seen our latest write.
JOB_CONTROLLER_LAG = 2.0  # for this long after a start or a growth it may still be creating pods
STATUS_PATIENCE = 30.0  # for this long we also wait until the job's status agrees with its pods
RECOUNT_INTERVAL = 1.0


def once_down_to(
    context: ReconcileContext, pods: int, step: Callable[[], Step | None], of: PodSet | None = None
) -> Step | None:
    """Return the step as soon as the job, or one pod set `of` it, surely has no more than that many pods.

    The watch and a fresh count must agree, and the job's status too unless it lags long.
    """

    def is_down(counts: PodCounts) -> bool:
        # A pod set that runs on fills up to its size beside a stopping pod, as when another has just succeeded.
        return context.live(counts, of) <= pods and not (of and counts.stopping)

    job = context.job
    if not is_down(context.pods):
        return None
    if _has_never_run(context):
        return step()
    if job and not context.check_timer(context.pods_added_at + JOB_CONTROLLER_LAG):
        return None
    told_at = max(seconds_of(context.resize.since), context.pods_added_at)
    if job and not job.status_agrees(context.pods.running) and not context.check_timer(told_at + STATUS_PATIENCE):
        return None
    return once_counted(context, is_down, lambda _: step())


def _has_never_run(context: ReconcileContext) -> bool:
    """Whether the job surely has had no pods. One that was found running may show no trace of that after a stop."""
    job = context.job
    if job is None or job.has_run or context.pods_added_at:
        return False
    return not (context.has_quota and _eludes_selectors(job))


def _eludes_selectors(job: GenericJob) -> bool:
    """Whether the job may have pods that no label ties to it."""
    return job.makes_unlabelled_pods and job.needs_uid_label


def once_counted(
    context: ReconcileContext, holds: Callable[[PodCounts], bool], step: Callable[[PodCounts], Step | None]
) -> Step | None:
    """Return the step for a fresh count of the job's pods, once one passes the test. Until then, ask or wait."""
    if context.recounted is not None:
        if holds(context.recounted):
            return step(context.recounted)
        context.check_timer(context.now + RECOUNT_INTERVAL)
    elif holds(context.pods):
        return recount(context)
    return None


def recount(context: ReconcileContext) -> Recount:
    """The request for a fresh count of the job's pods, which also reads the job again."""
    namespace = context.workload.metadata.namespace
    selector = _selector(context)
    owner = context.owner
    if owner is None:
        return Recount(namespace, context.job_uid, selector, kind=None, job_name="")
    return Recount(namespace, context.job_uid, selector, context.cluster.frameworks.kind_of(owner), owner.name)


def _selector(context: ReconcileContext) -> str:
    job = context.job
    if job is None:
        return pod_selector((pods.template for pods in context.workload.spec.pod_sets), context.job_uid)
    if _eludes_selectors(job):
        return ""
    return pod_selector((pods.template for pods in job.pod_sets), context.job_uid)
