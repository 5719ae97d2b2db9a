"""Every reason other than preemption for which a Workload loses its quota, and its way back into line."""

from dataclasses import replace

from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import find_condition
from tidegate.api.names import HOLD_ANNOTATION
from tidegate.api.timestamps import from_seconds
from tidegate.api.workload import RequeueState
from tidegate.lifecycle import grants
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.conditions import Fact, moment, since
from tidegate.lifecycle.placement import clash
from tidegate.lifecycle.writes import Write, patch, set_status

HELD_MESSAGE = f"The Job is held by its annotation {HOLD_ANNOTATION}"
_TARGET = "DeactivationTarget"  # true until `spec.active` follows; then false, as a record of the cause


def evict(case: Case, reason: str, message: str, requeue: RequeueState | None = None) -> Write | None:
    status = grants.evicted(case, reason, message)
    status = replace(status, requeue_state=requeue or status.requeue_state)
    return set_status(case.workload, status, case.notice("Stopped", message))


def _deactivate(case: Case, cause: str, message: str) -> Write | None:
    return set_status(case.workload, case.stating(Fact(_TARGET, True, cause, message)))


def carry_out_deactivation(case: Case) -> Write | None:
    target = case.has(_TARGET)
    if case.workload.spec.active:
        return patch(WORKLOAD, case.workload.metadata, {"spec": {"active": False}}) if target else None
    eviction = case.has("Evicted")
    if eviction and eviction.reason == "Deactivated" and not target:
        return None
    message = f"The Workload is deactivated: {target.message if target else 'spec.active is false'}"
    status = grants.evicted(case, "Deactivated", message, cause=target.reason if target else "")
    facts = [Fact(_TARGET, False, target.reason, target.message)] if target else []
    if not case.reserved:
        facts.append(Fact("Requeued", False, "Deactivated", message))
    status = case.stating(*facts, status=replace(status, requeue_state=None))
    return set_status(case.workload, status, case.notice("Stopped", message, warning=target is not None))


def deactivated_by_us_at(case: Case) -> float | None:
    record = find_condition(case.status.conditions, _TARGET)
    return since(record) if record and not case.workload.spec.active else None


def obey_stops(case: Case) -> Write | None:
    if case.job and case.job.held:
        return evict(case, "Deactivated", HELD_MESSAGE)
    stop = case.world.stop_for(case.workload)
    if stop and (stop.drains or not case.has("Admitted")):
        return evict(case, stop.reason, stop.message)
    return None


def follow_checks(case: Case) -> Write | None:
    checks = case.status.admission_checks
    for check in checks:
        if check.state == "Rejected":
            return _deactivate(case, "AdmissionCheck", f"the admission check {check.name} rejected it: {check.message}")
    if retries := [check for check in checks if check.state == "Retry"]:
        until = max(moment(check.last_transition_time) + (check.requeue_after_seconds or 0) for check in retries)
        requeue = replace(case.status.requeue_state or RequeueState(), requeue_at=from_seconds(until))
        message = f"The admission check {retries[0].name} asks for a retry: {retries[0].message}"
        return evict(case, "AdmissionCheck", message, requeue if until > case.now else None)
    if case.has("Admitted") or case.status.admission is None:
        return None
    checks = grants.check_states(case, case.world.checks_for(case.status.admission))
    status = replace(case.status, admission_checks=checks)
    ready = all(check.state == "Ready" for check in checks)
    return set_status(case.workload, case.stating(grants.ADMITTED, status=status) if ready else status)


def refuse_clash(case: Case) -> Write | None:
    found = clash(case)
    return _deactivate(case, "AdmissionCheck", f"an admission check would change {found}") if found else None


def enforce_time_limit(case: Case) -> Write | None:
    limit, admitted = case.workload.spec.maximum_execution_time_seconds, case.has("Admitted")
    past = case.status.accumulated_past_execution_time_seconds or 0
    if limit and admitted and case.is_due(since(admitted) + limit - past):
        return _deactivate(case, "MaximumExecutionTimeExceeded", f"it has run for its maximum of {limit} s")
    return None


def enforce_readiness(case: Case) -> Write | None:
    settings, admitted = case.world.configuration.wait_for_pods_ready, case.has("Admitted")
    if settings is None or admitted is None or case.has("PodsReady"):
        return None
    unready = find_condition(case.status.conditions, "PodsReady")
    recovering = unready is not None and unready.reason == "WaitForRecovery"
    timeout = settings.recovery_timeout if recovering else settings.timeout
    if not timeout or not case.is_due(since(unready if recovering else admitted) + timeout):
        return None
    strategy, state = settings.requeuing_strategy, case.status.requeue_state
    count = (state.count or 0) if state else 0
    fault = f"pods were not ready{' again' if recovering else ''} within {timeout:g} s"
    if strategy.backoff_limit_count is not None and count >= strategy.backoff_limit_count:
        return _deactivate(case, "RequeuingLimitExceeded", f"its {fault}, in {count + 1} attempt(s)")
    backoff = min(strategy.backoff_base_seconds * 2 ** min(count, 32), strategy.backoff_max_seconds)
    requeue = RequeueState(count=count + 1, requeue_at=from_seconds(case.now + backoff))
    return evict(case, "PodsReadyTimeout", f"Its {fault}; it queues again in {backoff} s", requeue)


def in_backoff(case: Case) -> bool:
    state = case.status.requeue_state
    return state is not None and not case.is_due(moment(state.requeue_at))


def requeue(case: Case) -> Write | None:
    """Note that nothing keeps an evicted Workload out of line any more."""
    if not case.has("Evicted") or not case.workload.spec.active or (case.job and case.job.held):
        return None
    if in_backoff(case) or case.world.stop_for(case.workload):
        return None
    return set_status(case.workload, grants.back_in_line(case, case.status))
