"""A Job's progress, reported on its Workload: the work left, and whether the pods are ready.

A Job is charged min(grant, spec count - reclaimable pods). The count and the reclaimable pods cannot change in one
write, so the rules here keep the charge from jumping, either way, between the two.
"""

from dataclasses import replace

from tidegate.api.workload import ReclaimablePod, WorkloadStatus
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.conditions import Fact
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.writes import Write, set_status


def charge(case: Case) -> int:
    return min(case.granted, case.left(case.workload.spec.pod_sets[0]))


def count_in_spec(case: Case, job: ManagedJob) -> int:
    """The wanted size; but the count stays while a shrink is under way, and once the work runs out."""
    if case.reserved and (charge(case) < case.granted or job.size < case.granted):
        return case.workload.spec.pod_sets[0].count
    return job.size


def with_work_left(status: WorkloadStatus, name: str, count: int, left: int) -> WorkloadStatus:
    return replace(status, reclaimable_pods=(ReclaimablePod(name=name, count=count - left),) if left < count else ())


def report(case: Case, job: ManagedJob) -> Write | None:
    pods = case.workload.spec.pod_sets[0]
    count = min(pods.count, count_in_spec(case, job))
    left = job.work_left(case.granted if job.winding_down and case.reserved else count)
    if case.reserved:
        left = max(left, min(case.pods.live, charge(case)))
        if charge(case) < case.granted:
            left = min(left, charge(case))  # only the scheduler raises a charge
    status = case.status
    if max(0, count - left) != pods.count - case.left(pods):
        status = with_work_left(status, pods.name, count, left)
    if readiness := _readiness(case, job):
        status = case.stating(readiness, status=status)
    return None if status is case.status else set_status(case.workload, status)


def _readiness(case: Case, job: ManagedJob) -> Fact | None:
    if case.world.configuration.wait_for_pods_ready is None or job.spec.suspend or not case.has("Admitted"):
        return None
    # Pods on loan are left out, so that growing cannot trip the timeout.
    needed = min(case.granted, job.size, case.granted if case.resize.loan_above is None else case.resize.loan_above)
    done = job.spec.completions - job.work_left(job.spec.completions) if job.spec.completions else 0
    ready = job.status.ready + max(job.successes, done) >= needed
    if ready == bool(case.has("PodsReady")):
        return None
    if not ready:
        return Fact("PodsReady", False, "WaitForRecovery", "A pod is no longer ready")
    recovered = any(c.type == "PodsReady" and c.reason == "WaitForRecovery" for c in case.status.conditions)
    return Fact("PodsReady", True, "Recovered" if recovered else "Started", "The pods are ready")
