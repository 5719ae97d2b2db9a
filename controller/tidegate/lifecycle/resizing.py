"""The rest of a shrink, after the decision: follow the owner's wish, wait for the pods, and settle the grant."""

from dataclasses import replace

from tidegate.lifecycle import grants
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.stopping import once_down_to
from tidegate.lifecycle.writes import Step, Write, set_status
from tidegate.scheduling.explain import pods_text


def follow_wish(case: Case, job: ManagedJob) -> Write | None:
    resize = case.resize
    if job.winding_down or job.size >= (case.granted if resize.target is None else resize.target):
        return None
    status = grants.shrinking(case, job.size, None if resize.target is None else resize.for_workload)
    return set_status(
        case.workload, status, case.notice("Shrunk", f"Shrunk to {pods_text(job.size)}, as its owner asked")
    )


def settle(case: Case, job: ManagedJob) -> Step | None:
    target, admission = case.resize.target, case.status.admission
    if target is None or admission is None:
        return None
    settled = replace(case.resize, target=None)
    if job.winding_down:
        # Kubernetes now ignores its parallelism, so the shrink may never happen; its charge falls with its pods.
        return set_status(case.workload, replace(case.status, resize=settled))
    unit = grants.unit_of(admission.pod_set_assignments[0], max(1, case.granted))
    return once_down_to(case, target, lambda: set_status(case.workload, grants.regranted(case, target, unit, settled)))
