"""Every reason other than preemption for which a Workload loses its quota, and its way back into the queue."""

from dataclasses import replace

from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import find_condition
from tidegate.api.names import HOLD_ANNOTATION
from tidegate.api.timestamps import from_seconds
from tidegate.api.workload import RequeueState
from tidegate.api.writes import Write, patch, set_status
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at, seconds_of
from tidegate.lifecycle.context import ReconcileContext

ON_HOLD_MESSAGE = f"The Job is held by its annotation {HOLD_ANNOTATION}"


def evict(
    context: ReconcileContext, reason: str, message: str, requeue: RequeueState | None = None, cause: str = ""
) -> Write | None:
    status = admission.evicted(context, reason, message, cause=cause)
    status = replace(status, requeue_state=requeue or status.requeue_state)
    return set_status(context.workload, status, context.event("Stopped", message))


def _begin_deactivation(context: ReconcileContext, cause: str, message: str) -> Write | None:
    update = ConditionUpdate("DeactivationTarget", True, cause, message)
    return set_status(context.workload, context.with_conditions(update))


def deactivate(context: ReconcileContext) -> Write | None:
    """Take a deactivation one write further: DeactivationTarget, then `spec.active` false, then the eviction.

    The condition then turns false, and stays as the record that the controller did it, and why.
    """
    target, eviction = context.has("DeactivationTarget"), context.has("Evicted")
    if context.workload.spec.active:
        if not target and (rejected := context.checks_in("Rejected")):
            message = f"the admission check {rejected[0].name} rejected it: {rejected[0].message}"
            return _begin_deactivation(context, "AdmissionCheck", message)
        return patch(WORKLOAD, context.workload.metadata, {"spec": {"active": False}}) if target else None
    if eviction and eviction.reason.startswith("Deactivated") and not target:
        return None
    message = f"The Workload is deactivated: {target.message if target else 'spec.active is false'}"
    status = admission.evicted(context, "Deactivated", message, cause=target.reason if target else "")
    updates = [ConditionUpdate(target.type, False, target.reason, target.message)] if target else []
    if not context.has_quota:
        updates.append(ConditionUpdate("Requeued", False, "Deactivated", message))
    status = context.with_conditions(*updates, status=replace(status, requeue_state=None))
    return set_status(context.workload, status, context.event("Stopped", message, warning=target is not None))


def obey_stops(context: ReconcileContext) -> Write | None:
    """Evict for a hold, a revoked reservation, or a stopped queue."""
    if context.job and context.job.on_hold:
        return evict(context, "Deactivated", ON_HOLD_MESSAGE)
    if context.quota_revoked:
        return evict(context, "OutOfSync", "Somebody else has set its QuotaReserved to false, so it queues again")
    stop = context.cluster.stop_for(context.workload)
    return evict(context, stop.reason, stop.message) if stop and (stop.drains or not context.has("Admitted")) else None


def follow_checks(context: ReconcileContext) -> Write | None:
    """Evict if an admission check asks for a retry, and admit once all have passed."""
    if retries := context.checks_in("Retry"):
        message = f"The admission check {retries[0].name} asks for a retry: {retries[0].message}"
        return evict(context, "AdmissionCheck", message, _after_retries(context))
    if context.has("Admitted") or context.status.admission is None:
        return None
    checks = admission.check_states(context, context.cluster.checks_for(context.status.admission))
    updates = [admission.ADMITTED] if admission.may_admit(context.status.admission, checks) else []
    status = context.with_conditions(*updates, status=replace(context.status, admission_checks=checks))
    return set_status(context.workload, status)


def _after_retries(context: ReconcileContext) -> RequeueState | None:
    """The backoff that the checks in Retry ask for, or the present one if that is longer."""
    state, retries = context.status.requeue_state, context.checks_in("Retry")
    until = max(seconds_of(check.last_transition_time) + (check.requeue_after_seconds or 0) for check in retries)
    longer = until > max(context.now, seconds_of(state.requeue_at if state else None))
    return replace(state or RequeueState(), requeue_at=from_seconds(until)) if longer else state


def refuse_conflict(context: ReconcileContext) -> Write | None:
    found = conflicting_update(context)
    return _begin_deactivation(context, "AdmissionCheck", f"an admission check would change {found}") if found else None


def conflicting_update(context: ReconcileContext) -> str:
    """Name a value that an admission check would overwrite: one of the owner's, a flavor's, or another check's."""
    for pods in context.workload.spec.pod_sets if context.status.admission_checks else ():
        metadata, selector = pods.template.metadata, dict(pods.template.spec.node_selector)
        parts = {"label": dict(metadata.labels), "annotation": dict(metadata.annotations), "node selector": selector}
        for update in admission.flavor_updates(context, pods):
            selector |= update.node_selector
        for update in admission.check_updates(context, pods):
            for what, added in zip(parts, (update.labels, update.annotations, update.node_selector), strict=True):
                for key, value in added.items():
                    if parts[what].setdefault(key, value) != value:
                        return f"the pods' {what} {key} from {parts[what][key]!r} to {value!r}"
    return ""


def enforce_time_limit(context: ReconcileContext) -> Write | None:
    limit, admitted = context.workload.spec.maximum_execution_time_seconds, context.has("Admitted")
    past = context.status.accumulated_past_execution_time_seconds or 0
    if limit and admitted and context.check_timer(changed_at(admitted) + limit - past):
        return _begin_deactivation(context, "MaximumExecutionTimeExceeded", f"it has run for its maximum of {limit} s")
    return None


def enforce_readiness(context: ReconcileContext) -> Write | None:
    """Evict with a backoff if the pods are not ready in time, and deactivate after too many attempts."""
    settings, admitted = context.cluster.configuration.wait_for_pods_ready, context.has("Admitted")
    if settings is None or admitted is None or context.has("PodsReady"):
        return None
    stage = context.job.stage if context.job else ""
    if stage and not context.has_lasted("stage", (admitted.last_transition_time, stage), settings.timeout):
        return None  # each stage has the whole timeout, from when its turn came
    unready = find_condition(context.status.conditions, "PodsReady")
    recovering = unready is not None and unready.reason == "WaitForRecovery"
    timeout = settings.recovery_timeout if recovering else settings.timeout
    if not timeout or not context.check_timer(changed_at(unready if recovering else admitted) + timeout):
        return None
    strategy, state = settings.requeuing_strategy, context.status.requeue_state
    count = (state.count or 0) if state else 0
    fault = f"pods were not ready{' again' if recovering else ''} within {timeout:g} s"
    if strategy.backoff_limit_count is not None and count >= strategy.backoff_limit_count:
        return _begin_deactivation(context, "RequeuingLimitExceeded", f"its {fault}, in {count + 1} attempt(s)")
    backoff = admission.doubled(strategy.backoff_base_seconds, count, strategy.backoff_max_seconds)
    state = RequeueState(count=count + 1, requeue_at=from_seconds(context.now + backoff))
    cause = "WaitForRecovery" if recovering else "WaitForStart"
    return evict(context, "PodsReadyTimeout", f"Its {fault}; it queues again in {backoff} s", state, cause)


def in_backoff(context: ReconcileContext) -> bool:
    state = context.status.requeue_state
    return state is not None and not context.check_timer(seconds_of(state.requeue_at))


def requeue(context: ReconcileContext) -> Write | None:
    """Tidy the status of a Workload without quota, and mark it Requeued once nothing keeps it out of the queue."""
    workload, status = context.workload, context.status
    if context.has("Admitted"):  # somebody else cleared its admission
        updates = [admission.NOT_READY] if find_condition(status.conditions, "PodsReady") else []
        return set_status(workload, context.with_conditions(admission.NOT_ADMITTED, *updates))
    if context.checks_in("Retry"):  # it came during the eviction or after it
        checks = admission.reset_checks(context)
        return set_status(workload, replace(status, admission_checks=checks, requeue_state=_after_retries(context)))
    if not context.has("Evicted") or not workload.spec.active or (context.job and context.job.on_hold):
        return None
    kept_out = in_backoff(context) or context.cluster.stop_for(workload)
    return None if kept_out else set_status(workload, admission.requeued(context, status))
