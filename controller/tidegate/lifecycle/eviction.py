"""Every reason other than preemption for which a Workload loses its quota, and its way back into the queue."""

from dataclasses import replace

from tidegate.api.evictions import doubled
from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import Condition, find_condition
from tidegate.api.names import HOLD_ANNOTATION
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.workload import PodSet, RequeueState
from tidegate.api.writes import Write, patch, set_status
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at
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
    target = context.has("DeactivationTarget")
    if not context.workload.spec.active:
        return _evict_inactive(context, target)
    if target:
        return patch(WORKLOAD, context.workload.metadata, {"spec": {"active": False}})
    rejected = context.checks_in("Rejected")
    if rejected:
        message = f"the admission check {rejected[0].name} rejected it: {rejected[0].message}"
        return _begin_deactivation(context, "AdmissionCheck", message)
    return None


def _evict_inactive(context: ReconcileContext, target: Condition | None) -> Write | None:
    """Evict a Workload whose `spec.active` is false. Without a `target`, its owner has done that."""
    eviction = context.has("Evicted")
    if eviction and eviction.reason.startswith("Deactivated") and not target:
        return None
    updates = []
    if target:
        message = f"The Workload is deactivated: {target.message}"
        status = admission.evicted(context, "Deactivated", message, cause=target.reason)
        updates.append(ConditionUpdate(target.type, False, target.reason, target.message))
    else:
        message = "The Workload is deactivated: spec.active is false"
        status = admission.evicted(context, "Deactivated", message)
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
    if stop and (stop.drains or not context.has("Admitted")):
        return evict(context, stop.reason, stop.message)
    return None


def follow_checks(context: ReconcileContext) -> Write | None:
    """Evict if an admission check asks for a retry, and admit once all have passed."""
    retries = context.checks_in("Retry")
    if retries:
        message = f"The admission check {retries[0].name} asks for a retry: {retries[0].message}"
        return evict(context, "AdmissionCheck", message, _after_retries(context))
    if context.has("Admitted") or context.status.admission is None:
        return None
    checks = admission.check_states(context, context.cluster.checks_for(context.status.admission))
    status = replace(context.status, admission_checks=checks)
    if admission.may_admit(context.status.admission, checks):
        status = context.with_conditions(admission.ADMITTED, status=status)
    return set_status(context.workload, status)


def _after_retries(context: ReconcileContext) -> RequeueState | None:
    """The backoff that the checks in Retry ask for, or the present one if that is longer."""
    state = context.status.requeue_state
    retries = context.checks_in("Retry")
    asked = max(seconds_of(check.last_transition_time) + (check.requeue_after_seconds or 0) for check in retries)
    present = seconds_of(state.requeue_at) if state else 0
    if asked <= max(context.now, present):
        return state
    return replace(state or RequeueState(), requeue_at=from_seconds(asked))


def refuse_conflict(context: ReconcileContext) -> Write | None:
    """Deactivate a Workload if an admission check would overwrite a value in one of its templates."""
    if not context.status.admission_checks:
        return None
    for pods in context.workload.spec.pod_sets:
        conflict = _conflicting_update(context, pods)
        if conflict:
            return _begin_deactivation(context, "AdmissionCheck", f"an admission check would change {conflict}")
    return None


def _conflicting_update(context: ReconcileContext, pods: PodSet) -> str:
    """Name a value that an admission check would overwrite: one of the owner's, a flavor's, or another check's."""
    labels = dict(pods.template.metadata.labels)
    annotations = dict(pods.template.metadata.annotations)
    selector = dict(pods.template.spec.node_selector)
    for update in admission.flavor_updates(context, pods):
        selector |= update.node_selector
    for update in admission.check_updates(context, pods):
        for what, present, added in (
            ("label", labels, update.labels),
            ("annotation", annotations, update.annotations),
            ("node selector", selector, update.node_selector),
        ):
            for key, value in added.items():
                if present.setdefault(key, value) != value:
                    return f"the pods' {what} {key} from {present[key]!r} to {value!r}"
    return ""


def enforce_time_limit(context: ReconcileContext) -> Write | None:
    limit = context.workload.spec.maximum_execution_time_seconds
    admitted = context.has("Admitted")
    if limit and admitted and context.check_timer(changed_at(admitted) + context.time_left):
        return _begin_deactivation(context, "MaximumExecutionTimeExceeded", f"it has run for its maximum of {limit} s")
    return None


def enforce_readiness(context: ReconcileContext) -> Write | None:
    """Evict with a backoff if the pods are not ready in time, and deactivate after too many attempts."""
    settings = context.cluster.configuration.wait_for_pods_ready
    admitted = context.has("Admitted")
    if settings is None or admitted is None or context.has("PodsReady"):
        return None
    job = context.job
    if job and job.stage:  # each stage has the whole timeout, from when its turn came
        turn = admitted.last_transition_time, job.stage
        if not context.has_lasted("stage", turn, settings.timeout):
            return None
    unready = find_condition(context.status.conditions, "PodsReady")
    if unready is None or unready.reason != "WaitForRecovery":
        if settings.timeout and context.check_timer(changed_at(admitted) + settings.timeout):
            return _time_out(context, "WaitForStart", f"pods were not ready within {settings.timeout:g} s")
        return None
    if job and not job.suspended and job.pods_ready(context.pods_needed):
        return None  # it has recovered, and the status is about to say so
    timeout = settings.recovery_timeout
    if timeout and context.check_timer(changed_at(unready) + timeout):
        return _time_out(context, "WaitForRecovery", f"pods were not ready again within {timeout:g} s")
    return None


def _time_out(context: ReconcileContext, cause: str, fault: str) -> Write | None:
    settings = context.cluster.configuration.wait_for_pods_ready
    assert settings
    strategy = settings.requeuing_strategy
    earlier = (context.status.requeue_state or RequeueState()).count or 0
    if strategy.backoff_limit_count is not None and earlier >= strategy.backoff_limit_count:
        return _begin_deactivation(context, "RequeuingLimitExceeded", f"its {fault}, in {earlier + 1} attempt(s)")
    backoff = doubled(strategy.backoff_base_seconds, earlier, strategy.backoff_max_seconds)
    state = RequeueState(count=earlier + 1, requeue_at=from_seconds(context.now + backoff))
    return evict(context, "PodsReadyTimeout", f"Its {fault}; it queues again in {backoff} s", state, cause)


def in_backoff(context: ReconcileContext) -> bool:
    state = context.status.requeue_state
    return state is not None and not context.check_timer(seconds_of(state.requeue_at))


def requeue(context: ReconcileContext) -> Write | None:
    """Tidy the status of a Workload without quota, and mark it Requeued once nothing keeps it out of the queue."""
    workload = context.workload
    status = context.status
    if context.has("Admitted"):  # somebody else cleared its admission
        updates = [admission.NOT_ADMITTED]
        if find_condition(status.conditions, "PodsReady"):
            updates.append(admission.NOT_READY)
        return set_status(workload, context.with_conditions(*updates))
    if context.checks_in("Retry"):  # it came during the eviction or after it
        checks = admission.reset_checks(context)
        return set_status(workload, replace(status, admission_checks=checks, requeue_state=_after_retries(context)))
    if not context.has("Evicted") or not workload.spec.active or (context.job and context.job.on_hold):
        return None
    if in_backoff(context) or context.cluster.stop_for(workload):
        return None
    return set_status(workload, admission.requeued(context, status))
