"""The ends of a Workload: finished, abandoned by its Job, deleted, or past its retention."""

from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.meta import Condition
from tidegate.api.names import FINALIZER
from tidegate.lifecycle import job_writes
from tidegate.lifecycle.case import Case, owner_of
from tidegate.lifecycle.conditions import Fact, since
from tidegate.lifecycle.evictions import deactivated_by_us_at
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.progress import charge, with_work_left
from tidegate.lifecycle.stopping import once_down_to
from tidegate.lifecycle.writes import Notice, Step, Write, delete, set_finalizer, set_status


def finish(case: Case, reason: str, message: str, *notices: Notice) -> Write | None:
    return set_status(case.workload, case.stating(Fact("Finished", True, reason, message)), *notices)


def job_ended(case: Case, outcome: Condition) -> Step | None:
    if outcome.type == "Complete" and not case.pods.live:
        return finish(case, "Succeeded", "The Job is complete")
    reason = "Succeeded" if outcome.type == "Complete" else "Failed"
    return once_down_to(case, 0, lambda: finish(case, reason, outcome.message or "The Job has ended"))


def job_gone(case: Case) -> Step | None:
    """Its pods count for as long as they live."""
    live = case.pods.live
    if not case.reserved:
        return once_down_to(case, live, lambda: _let_go(case))
    if not live:
        return once_down_to(case, 0, lambda: _let_go(case))
    pods = case.workload.spec.pod_sets[0]
    status = with_work_left(case.status, pods.name, pods.count, live)
    return once_down_to(case, live, lambda: set_status(case.workload, status)) if live < charge(case) else None


def _let_go(case: Case) -> Write | None:
    if owner_of(case.workload) or case.workload.metadata.deletion_timestamp:
        return _remove(case)
    return finish(case, "OwnerNotFound", "Its Job is gone")


def _remove(case: Case) -> Write | None:
    metadata = case.workload.metadata
    if not metadata.deletion_timestamp:
        return delete(WORKLOAD, metadata)
    # Someone else's finalizer may keep the object, but must not keep its quota.
    lingers = metadata.finalizers != (FINALIZER,) and not case.has("Finished")
    return (
        finish(case, "OwnerNotFound", "The Workload is deleted")
        if lingers
        else set_finalizer(WORKLOAD, metadata, False)
    )


def discard(case: Case, job: ManagedJob) -> Step | None:
    """Stop the Job and remove this Workload, so that the Job gets a new one."""
    original = next((pods.template for pods in case.workload.spec.pod_sets), None)
    return job_writes.suspend(job) or once_down_to(case, 0, lambda: job_writes.restore(job, original) or _remove(case))


def tidy_finished(case: Case, finished: Condition) -> Write | None:
    metadata = case.workload.metadata
    if release := set_finalizer(WORKLOAD, metadata, False):
        return release
    keep = case.world.configuration.object_retention_policies.workloads.after_finished
    expired = keep is not None and not metadata.deletion_timestamp and case.is_due(since(finished) + keep)
    return delete(WORKLOAD, metadata) if expired else None


def tidy_deactivated(case: Case) -> Write | None:
    keep = case.world.configuration.object_retention_policies.workloads.after_deactivated_by_kueue
    if keep is None or (at := deactivated_by_us_at(case)) is None or not case.is_due(at + keep):
        return None
    return delete(JOB, case.job.metadata) if case.job else delete(WORKLOAD, case.workload.metadata)
