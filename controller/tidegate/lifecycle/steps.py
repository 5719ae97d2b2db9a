"""Given how things stand, the one next step. Nothing here remembers anything, so a restart loses nothing.

Each change is first intent on the Workload's status, then carried out on the Job, then settled:

    start    admission            -> unsuspend
    grow     higher count         -> raise parallelism
    shrink   resize.target        -> lower parallelism -> pods stop -> lower count
    evict    Evicted condition    -> suspend           -> pods stop -> no admission -> restore the Job
"""

from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.workload import Workload
from tidegate.lifecycle import endings, evictions, grants, job_writes, mirror, progress, resizing
from tidegate.lifecycle.case import Case, Surroundings, job_uid_of
from tidegate.lifecycle.conditions import holding
from tidegate.lifecycle.job_rules import standing_faults
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.stopping import once_down_to
from tidegate.lifecycle.writes import Notice, Step, Write, set_finalizer, set_status


def first_step(job: ManagedJob, prebuilt: Workload | None, world: Surroundings) -> Step | None:
    """For a Job that has no Workload."""
    if job.outcome or job.metadata.deletion_timestamp:
        return None
    if write := job_writes.suspend(job) or job_writes.restore(job, None):
        return write
    if faults := standing_faults(job):
        return _stuck(job, f"The Job is invalid: {'; '.join(faults)}")
    if not job.prebuilt_name:
        return mirror.create(job, world)
    if prebuilt is None:
        return _stuck(job, f"Its prebuilt Workload {job.prebuilt_name} does not exist")
    if job_uid_of(prebuilt) or holding(prebuilt.status.conditions, "Finished"):
        return _stuck(job, f"Its prebuilt Workload {job.prebuilt_name} has served another Job")
    return mirror.adopt(job, prebuilt, world)


def _stuck(job: ManagedJob, message: str) -> Notice:
    return Notice(JOB, job.metadata, "Pending", message, warning=True, topic="stuck")


def next_step(case: Case) -> Step | None:
    job = case.job
    case.is_due(case.pods.next_expiry)
    if finished := case.has("Finished"):
        if job is None or job.outcome:
            return endings.tidy_finished(case, finished)
        if job.prebuilt_name:
            return job_writes.suspend(job) or endings.tidy_finished(case, finished)
        return endings.discard(case, job)
    if job:
        return _step_with_job(case, job)
    return endings.job_gone(case) if job_uid_of(case.workload) else _step_without_job(case)


def _step_without_job(case: Case) -> Step | None:
    if case.workload.metadata.deletion_timestamp and not case.reserved:
        return set_finalizer(WORKLOAD, case.workload.metadata, False)
    if write := evictions.carry_out_deactivation(case):
        return write
    if not case.reserved:
        if case.has("Evicted") and case.has("QuotaReserved"):  # its owner cleared the admission, and nothing else
            return set_status(case.workload, grants.released(case))
        return evictions.requeue(case) or endings.tidy_deactivated(case)
    if not case.has("Evicted"):
        return _cause_to_stop(case) or evictions.enforce_readiness(case)
    # Its owner ends the eviction, unless the owner was never told to start.
    return None if case.has("Admitted") else set_status(case.workload, grants.released(case))


def _step_with_job(case: Case, job: ManagedJob) -> Step | None:
    if outcome := job.outcome:
        return endings.job_ended(case, outcome)
    if case.workload.metadata.deletion_timestamp or not case.workload.spec.pod_sets:
        return endings.discard(case, job)
    if write := evictions.carry_out_deactivation(case):
        return write
    if not case.reserved:
        return _wait(case, job)
    if write := job_writes.note_wish(case, job):
        return write
    if case.has("Evicted"):
        return job_writes.suspend(job) or once_down_to(
            case, 0, lambda: set_status(case.workload, grants.released(case))
        )
    return _run(case, job)


def _wait(case: Case, job: ManagedJob) -> Step | None:
    if write := job_writes.suspend(job) or job_writes.restore(job, case.workload.spec.pod_sets[0].template):
        return write
    if job.prebuilt_name and (changed := mirror.difference(case, job)):
        message = f"The prebuilt Workload {case.workload.metadata.name} does not match the Job's {changed}"
        return endings.finish(case, "OutOfSync", message, case.notice("Stopped", message, warning=True))
    return (
        mirror.update(case, job)
        or progress.report(case, job)
        or evictions.requeue(case)
        or endings.tidy_deactivated(case)
    )


def _run(case: Case, job: ManagedJob) -> Step | None:
    if changed := mirror.difference(case, job):
        return evictions.evict(case, "OutOfSync", f"The Job's {changed} has changed, so it queues again")
    return (
        _cause_to_stop(case)
        or resizing.follow_wish(case, job)
        or _carry_out(case, job)
        or progress.report(case, job)
        or mirror.update(case, job)
        or evictions.enforce_readiness(case)
        or resizing.settle(case, job)
    )


def _cause_to_stop(case: Case) -> Write | None:
    return evictions.obey_stops(case) or evictions.follow_checks(case) or evictions.enforce_time_limit(case)


def _carry_out(case: Case, job: ManagedJob) -> Write | None:
    if not case.has("Admitted"):
        return job_writes.suspend(job)
    if job.spec.suspend:
        # A start that keeps being refused must not keep its quota for ever.
        return evictions.enforce_readiness(case) or evictions.refuse_clash(case) or job_writes.start(case, job)
    return job_writes.fit_to_grant(case, job)
