"""The scheduler's decisions, as intent on a Workload's status."""

from dataclasses import replace

from tidegate.api.workload import Resize, WorkloadStatus
from tidegate.lifecycle import grants
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.conditions import Fact
from tidegate.lifecycle.writes import Notice
from tidegate.scheduling.decisions import Admit, Decision, GiveWay, Grow
from tidegate.scheduling.explain import pods_text

_WHY = {
    "Loan": "which takes back pods that were on loan",
    "InClusterQueue": "which goes before it in ClusterQueue {queue}",
    "InCohortReclamation": "as ClusterQueue {queue} takes back quota that it lent",
    "InCohortFairSharing": "as ClusterQueue {queue} has less than its fair share",
    "InCohortReclaimWhileBorrowing": "which outranks it as a borrower, in ClusterQueue {queue}",
}


def with_decisions(case: Case, decisions: tuple[Decision, ...]) -> tuple[WorkloadStatus, list[Notice]]:
    status, notices = _with_decision(case, decisions[0])
    if len(decisions) == 1:
        return status, notices
    status, later = with_decisions(replace(case, workload=replace(case.workload, status=status)), decisions[1:])
    return status, notices + later


def _with_decision(case: Case, decision: Decision) -> tuple[WorkloadStatus, list[Notice]]:
    match decision:
        case Admit():
            return _admitted(case, decision)
        case Grow():
            return _grown(case, decision)
        case GiveWay():
            return _shrunk(case, decision) if decision.pods else _preempted(case, decision)


def _admitted(case: Case, decision: Admit) -> tuple[WorkloadStatus, list[Notice]]:
    status = grants.reserved(case, decision)
    if awaited := ", ".join(check.name for check in status.admission_checks if check.state != "Ready"):
        return status, [case.notice("Pending", f"Quota is reserved; waiting for the admission checks {awaited}")]
    return status, []


def _grown(case: Case, decision: Grow) -> tuple[WorkloadStatus, list[Notice]]:
    loan_above = case.granted if case.resize.loan_above is None else case.resize.loan_above
    status = grants.regranted(
        case, decision.pods, decision.unit, Resize(loan_above=loan_above, checked=case.resize.checked)
    )
    wanted = pods_text(case.workload.spec.pod_sets[0].count)
    return status, [case.notice("Grew", f"Grew to {decision.pods} of {wanted}")]


def _shrunk(case: Case, decision: GiveWay) -> tuple[WorkloadStatus, list[Notice]]:
    wanted = pods_text(case.workload.spec.pod_sets[0].count)
    notice = case.notice("Shrunk", f"Shrunk to {decision.pods} of {wanted} {_for_whom(decision)}")
    return grants.shrinking(case, decision.pods, decision.for_key), [notice]


def _preempted(case: Case, decision: GiveWay) -> tuple[WorkloadStatus, list[Notice]]:
    message = f"Preempted {_for_whom(decision)}"
    status = grants.evicted(case, "Preempted", message, cause=decision.reason, for_workload=decision.for_key)
    status = case.stating(Fact("Preempted", True, decision.reason, message), status=status)
    return status, [case.notice("Stopped", message)]


def _for_whom(decision: GiveWay) -> str:
    return f"for Workload {decision.for_key}, {_WHY[decision.reason].format(queue=decision.for_queue)}"
