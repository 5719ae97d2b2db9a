"""Quota moves only once pods have stopped. This is where that is established."""

from collections.abc import Callable

from tidegate.lifecycle.case import Case, job_uid_of, owner_of
from tidegate.lifecycle.conditions import moment
from tidegate.lifecycle.writes import Recheck, Step

# Job status has no observedGeneration, so nothing says that the Job controller has seen our latest write.
JOB_CONTROLLER_LAG = 2.0  # for this long after a start or a growth it may still be creating pods
STATUS_PATIENCE = 30.0  # for this long we also wait until the Job's status agrees with its pods
RECHECK_AGAIN = 1.0


def once_down_to(case: Case, pods: int, step: Callable[[], Step | None]) -> Step | None:
    """The step, as soon as the Job surely has no more than that many pods."""
    job, seen = case.job, case.pods
    if seen.live > pods:
        return None
    if job and job.spec.suspend and not job.dressed and not job.status.start_time and not case.pods_added_at:
        return step()  # it never started
    if job and not case.is_due(case.pods_added_at + JOB_CONTROLLER_LAG):
        return None
    told_at = max(moment(case.resize.since), case.pods_added_at)
    if job and job.status.active != seen.running and not case.is_due(told_at + STATUS_PATIENCE):
        return None
    if case.rechecked is None:
        owner = owner_of(case.workload)
        return Recheck(case.workload.metadata.namespace, owner.name if owner else "", job_uid_of(case.workload))
    if case.rechecked.live > pods:
        case.is_due(case.now + RECHECK_AGAIN)
        return None
    return step()
