"""Changes of a Workload's status that give quota or take it away."""

from dataclasses import replace

from tidegate.api.meta import find_condition
from tidegate.api.quantity import format_quantity, parse_quantity
from tidegate.api.timestamps import from_seconds
from tidegate.api.workload import (
    Admission,
    AdmissionCheckState,
    EvictionCount,
    PodSetAssignment,
    SchedulingStats,
    WorkloadStatus,
)
from tidegate.api.workload import Resize as ResizeState
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.conditions import Fact, since, without
from tidegate.scheduling.decisions import Admit
from tidegate.scheduling.demand import Usage

ADMITTED = Fact("Admitted", True, "Admitted", "The Workload is admitted")
NOT_READY = Fact("PodsReady", False, "WaitForStart", "Not all pods are ready yet")
BACK_IN_LINE_AT_ONCE = ("Preempted", "OutOfSync")


def reserved(case: Case, decision: Admit) -> WorkloadStatus:
    status = case.status
    assignments = tuple(
        _assignment(pods.name, count, unit)
        for pods, count, unit in zip(case.workload.spec.pod_sets, decision.counts, decision.units, strict=True)
    )
    admission = Admission(cluster_queue=decision.queue, pod_set_assignments=assignments)
    checks = check_states(case, case.world.checks_for(admission))
    facts = [Fact("QuotaReserved", True, "QuotaReserved", f"Quota is reserved in ClusterQueue {decision.queue}")]
    if all(check.state == "Ready" for check in checks):
        facts.append(ADMITTED)
    else:
        facts.append(Fact("Admitted", False, "UnsatisfiedAdmissionChecks", "Waiting for the admission checks"))
    for type_ in ("Evicted", "Preempted"):
        if earlier := case.has(type_):
            facts.append(Fact(type_, False, "QuotaReserved", f"Earlier: {earlier.message}"))
    if case.has("PodsReady"):
        facts.append(NOT_READY)
    status = replace(
        status,
        admission=admission,
        admission_checks=checks,
        resize=None,
        requeue_state=status.requeue_state and replace(status.requeue_state, requeue_at=None),
    )
    return case.stating(*facts, status=back_in_line(case, status))


def check_states(case: Case, names: list[str]) -> tuple[AdmissionCheckState, ...]:
    known = {check.name: check for check in case.status.admission_checks}
    return tuple(known.get(name) or _pending_check(case, name, "") for name in names)


def _pending_check(case: Case, name: str, message: str) -> AdmissionCheckState:
    return AdmissionCheckState(name=name, state="Pending", last_transition_time=from_seconds(case.now), message=message)


def _assignment(name: str, count: int, unit: Usage) -> PodSetAssignment:
    return PodSetAssignment(
        name=name,
        count=count,
        flavors={resource: flavor for flavor, resource in unit},
        resource_usage={resource: format_quantity(amount * count, resource) for (_, resource), amount in unit.items()},
    )


def unit_of(assignment: PodSetAssignment, count: int) -> Usage:
    """One pod's usage, given the count above 0 that the assignment is for."""
    totals = ((resource, parse_quantity(total)) for resource, total in assignment.resource_usage.items())
    return {
        (assignment.flavors.get(resource, ""), resource): -(-total // count) for resource, total in totals if total > 0
    }


def regranted(case: Case, pods: int, unit: Usage, resize: ResizeState) -> WorkloadStatus:
    admission = case.status.admission
    assert admission
    assignment = _assignment(admission.pod_set_assignments[0].name, pods, unit)
    return replace(case.status, admission=replace(admission, pod_set_assignments=(assignment,)), resize=resize)


def shrinking(case: Case, target: int, for_workload: str | None) -> WorkloadStatus:
    """The grant stays until the pods above the target have stopped."""
    resize = case.resize
    loan_above = case.granted if resize.loan_above is None else resize.loan_above
    return replace(
        case.status,
        resize=ResizeState(
            target=target,
            for_workload=for_workload,
            loan_above=min(target, loan_above),
            checked=resize.checked or (case.granted if case.behind_checks else None),
            since=from_seconds(case.now),
        ),
    )


def evicted(
    case: Case, reason: str, message: str, *, cause: str = "", for_workload: str | None = None
) -> WorkloadStatus:
    """The grant stays until the pods have stopped."""
    checks = tuple(
        replace(
            _pending_check(case, check.name, f"Reset by an eviction; it was {check.state}"),
            retry_count=(check.retry_count or 0) + 1 if check.state == "Retry" else check.retry_count,
        )
        for check in case.status.admission_checks
    )
    status = replace(
        case.status,
        conditions=without(case.status.conditions, "Evicted"),  # so that its time is this eviction's
        admission_checks=checks,
        resize=ResizeState(for_workload=for_workload, since=from_seconds(case.now)) if case.reserved else None,
        scheduling_stats=_counting(case.status.scheduling_stats, reason, cause),
    )
    return case.stating(Fact("Evicted", True, reason, message), status=status)


def _counting(stats: SchedulingStats | None, reason: str, cause: str) -> SchedulingStats:
    counts = {(entry.reason, entry.underlying_cause): entry.count for entry in (stats.evictions if stats else ())}
    counts[reason, cause] = counts.get((reason, cause), 0) + 1
    evictions = (EvictionCount(reason=why, underlying_cause=under, count=n) for (why, under), n in counts.items())
    return SchedulingStats(evictions=tuple(evictions))


def released(case: Case) -> WorkloadStatus:
    """The end of an eviction."""
    eviction, status = case.has("Evicted"), case.status
    assert eviction
    facts = [
        Fact("QuotaReserved", False, "WaitingForQuota", eviction.message),
        Fact("Admitted", False, "NoReservation", "The Workload has no quota"),
        Fact("Requeued", eviction.reason in BACK_IN_LINE_AT_ONCE, eviction.reason, eviction.message),
        *([NOT_READY] if find_condition(status.conditions, "PodsReady") else []),
    ]
    admitted, past = case.has("Admitted"), status.accumulated_past_execution_time_seconds
    if admitted and since(admitted):
        past = (past or 0) + max(0, int(case.now - since(admitted)))
    target = find_condition(status.conditions, "DeactivationTarget")
    if target and target.reason == "MaximumExecutionTimeExceeded":
        past = None  # whoever reactivates it gives it its full time again
    status = replace(status, admission=None, accumulated_past_execution_time_seconds=past)
    return case.stating(*facts, status=status)


_RETURNS = {
    "Deactivated": "Reactivated",
    "ClusterQueueStopped": "ClusterQueueRestarted",
    "LocalQueueStopped": "LocalQueueRestarted",
}


def back_in_line(case: Case, status: WorkloadStatus) -> WorkloadStatus:
    if find_condition(status.conditions, "DeactivationTarget"):
        status = replace(status, conditions=without(status.conditions, "DeactivationTarget"))
    requeued = find_condition(status.conditions, "Requeued")
    if requeued is None or requeued.status == "True":
        return status
    reason = _RETURNS.get(requeued.reason, "BackoffFinished")
    return case.stating(Fact("Requeued", True, reason, "The Workload is back in line"), status=status)
