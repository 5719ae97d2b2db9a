"""The changes of a Workload's status that give it quota or take quota away."""

from dataclasses import replace

from tidegate.api import workload as api
from tidegate.api.evictions import doubled, evictions_for
from tidegate.api.meta import find_condition
from tidegate.api.quantity import format_quantity
from tidegate.api.timestamps import from_seconds
from tidegate.api.workload import Admission, AdmissionCheckState, PodSetAssignment, Resize, WorkloadStatus
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at, without
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.topology import with_places
from tidegate.scheduling import Admit, Usage

ADMITTED = ConditionUpdate("Admitted", True, "Admitted", "The Workload is admitted")
NOT_ADMITTED = ConditionUpdate("Admitted", False, "NoReservation", "The Workload has no quota")
UNCHECKED = ConditionUpdate("Admitted", False, "UnsatisfiedAdmissionChecks", "Waiting for the admission checks")
NOT_READY = ConditionUpdate("PodsReady", False, "WaitForStart", "Not all pods are ready yet")
REQUEUED_AT_ONCE = ("Preempted", "OutOfSync", "NodeFailures")
FIRST_BACKOFF = 5
LONGEST_BACKOFF = 3600
_REQUEUE_REASONS = {
    "Deactivated": "Reactivated",
    "ClusterQueueStopped": "ClusterQueueRestarted",
    "LocalQueueStopped": "LocalQueueRestarted",
}


def reserved(context: ReconcileContext, decision: Admit) -> WorkloadStatus:
    """The status with quota reserved. It is also admitted, unless an admission check has yet to pass."""
    grants = zip(context.workload.spec.pod_sets, decision.counts, decision.units, strict=True)
    assignments = tuple(_assignment(pods.name, count, unit) for pods, count, unit in grants)
    for index, assignment in enumerate(assignments):
        if _needs_places(context, assignment) and all(placed.pod_set != index for placed in decision.places):
            assignment.delayed_topology_request = "Pending"
    admission = Admission(cluster_queue=decision.queue, pod_set_assignments=assignments)
    checks = check_states(context, context.cluster.checks_for(admission))
    updates = [
        ConditionUpdate("QuotaReserved", True, "QuotaReserved", f"Quota is reserved in ClusterQueue {decision.queue}"),
        ADMITTED if may_admit(admission, checks) else UNCHECKED,
    ]
    for type_ in ("Evicted", "Preempted"):
        earlier = context.has(type_)
        if earlier:
            updates.append(ConditionUpdate(type_, False, "QuotaReserved", f"Earlier: {earlier.message}"))
    if context.has("PodsReady") or context.cluster.configuration.wait_for_pods_ready:
        updates.append(NOT_READY)
    resize = Resize(backfill=True) if decision.loan else None
    status = replace(context.status, admission=admission, admission_checks=checks, resize=resize, unhealthy_nodes=())
    if decision.places:
        status = with_places(context, status, decision.places)
    return context.with_conditions(*updates, status=requeued(context, status))


def _needs_places(context: ReconcileContext, assignment: PodSetAssignment) -> bool:
    if context.job and context.job.was_found_running:
        return False  # it gets them from its pods
    return bool(context.cluster.levels_of(assignment.flavors.values()))


def may_admit(admission: Admission, checks: tuple[AdmissionCheckState, ...]) -> bool:
    """Whether every check has passed, and no pod set still waits for its places."""
    is_delayed = any(each.delayed_topology_request == "Pending" for each in admission.pod_set_assignments)
    return not is_delayed and all(check.state == "Ready" for check in checks)


def regranted(context: ReconcileContext, pods: int, unit: Usage, resize: Resize) -> WorkloadStatus:
    """The status with a new count for the elastic pod set. The other pod sets keep theirs."""
    return replace(with_grant(context.status, context.elastic.name, pods, unit), resize=resize)


def with_grant(status: WorkloadStatus, name: str, pods: int, unit: Usage) -> WorkloadStatus:
    """The status with one pod set granted that many pods, of which each uses `unit`."""
    assert status.admission
    new = _assignment(name, pods, unit)
    assignments = []
    for old in status.admission.pod_set_assignments:
        if old.name == name:
            flavors = old.flavors | new.flavors
            assignments.append(replace(old, count=pods, flavors=flavors, resource_usage=new.resource_usage))
        else:
            assignments.append(old)
    return replace(status, admission=replace(status.admission, pod_set_assignments=tuple(assignments)))


def shrinking(context: ReconcileContext, target: int, for_workload: str | None) -> WorkloadStatus:
    """The status that begins a shrink. The grant stays until the pods above the target have stopped."""
    checked = context.resize.checked or None
    if checked is None and context.behind_checks:
        checked = context.granted  # the size that its checks approved, to which it may grow back
    resize = replace(
        context.resize,
        target=target,
        for_workload=for_workload,
        loan_above=min(target, context.loan_above),
        checked=checked,
        since=from_seconds(context.now),
        room_since=None,
    )
    return replace(context.status, resize=resize)


def evicted(
    context: ReconcileContext, reason: str, message: str, *, cause: str = "", for_workload: str | None = None
) -> WorkloadStatus:
    """The status that begins an eviction. The grant stays until the pods have stopped."""
    deactivating = reason == "Deactivated" and not context.workload.spec.active
    if context.has("Evicted") or context.resize.target is not None:  # pods that are stopping already were promised
        for_workload = for_workload or context.resize.for_workload
    conditions = without(context.status.conditions, "Evicted")  # so that its time is this eviction's
    if not context.has("Evicted"):
        conditions = without(conditions, api.STOP_OVERDUE)  # a job that ignored a shrink may still obey this
    resize = None
    if context.has_quota:
        resize = Resize(for_workload=for_workload, since=from_seconds(context.now))
    status = replace(
        context.status,
        conditions=conditions,
        admission_checks=reset_checks(context, deactivating=deactivating),
        resize=resize,
        scheduling_stats=_with_one_more_eviction(context.status.scheduling_stats, reason, cause),
    )
    if deactivating and cause:
        reason = f"{reason}DueTo{cause}"
    return context.with_conditions(ConditionUpdate("Evicted", True, reason, message), status=status)


def _with_one_more_eviction(stats: api.SchedulingStats | None, reason: str, cause: str) -> api.SchedulingStats:
    counts = {}
    if stats:
        counts = {(entry.reason, entry.underlying_cause): entry.count for entry in stats.evictions}
    counts[reason, cause] = counts.get((reason, cause), 0) + 1
    evictions = (api.EvictionCount(reason=why, underlying_cause=under, count=n) for (why, under), n in counts.items())
    return api.SchedulingStats(evictions=tuple(evictions))


def backed_off(context: ReconcileContext, reason: str, message: str) -> WorkloadStatus:
    """The status that begins an eviction, after which it stays out of its queue for twice as long as the last time."""
    pause = doubled(FIRST_BACKOFF, evictions_for(context.status, reason), LONGEST_BACKOFF)
    return paused(context, reason, message, pause)


def paused(context: ReconcileContext, reason: str, message: str, seconds: float) -> WorkloadStatus:
    """The status that begins an eviction, after which it stays out of its queue for that long."""
    state = replace(context.status.requeue_state or api.RequeueState(), requeue_at=from_seconds(context.now + seconds))
    return replace(evicted(context, reason, message), requeue_state=state)


def released(context: ReconcileContext) -> WorkloadStatus:
    """The status that ends an eviction, once its pods have stopped."""
    eviction = context.has("Evicted")
    assert eviction
    status = context.status
    updates = [
        ConditionUpdate("QuotaReserved", False, "WaitingForQuota", eviction.message),
        NOT_ADMITTED,
        ConditionUpdate("Requeued", eviction.reason in REQUEUED_AT_ONCE, eviction.reason, eviction.message),
    ]
    if find_condition(status.conditions, "PodsReady"):
        updates.append(NOT_READY)
    past = status.accumulated_past_execution_time_seconds
    admitted_at = changed_at(context.has("Admitted"))
    if admitted_at:
        past = (past or 0) + max(0, int(context.now - admitted_at))
    target = find_condition(status.conditions, "DeactivationTarget")
    if target and target.reason == "MaximumExecutionTimeExceeded":
        past = None  # whoever reactivates it gives it its full time again
    if context.job and context.job.size_is_final:
        status = replace(status, reclaimable_pods=())  # they were counted from the size that it ran at
    status = replace(status, conditions=without(status.conditions, api.STOP_OVERDUE))
    status = replace(status, admission=None, unhealthy_nodes=(), accumulated_past_execution_time_seconds=past)
    return context.with_conditions(*updates, status=status)


def requeued(context: ReconcileContext, status: WorkloadStatus) -> WorkloadStatus:
    """The status without its deactivation and its backoff, and with Requeued true if it has that condition."""
    if find_condition(status.conditions, "DeactivationTarget"):
        status = replace(status, conditions=without(status.conditions, "DeactivationTarget"))
    state = status.requeue_state
    if state and state.requeue_at:
        kept = replace(state, requeue_at=None) if state.count else None
        status = replace(status, requeue_state=kept)
    old = find_condition(status.conditions, "Requeued")
    if old is None or old.status == "True":
        return status
    reason = _REQUEUE_REASONS.get(old.reason.partition("DueTo")[0], "BackoffFinished")
    update = ConditionUpdate("Requeued", True, reason, "The Workload is back in its queue")
    return context.with_conditions(update, status=status)


def with_work_left(status: WorkloadStatus, name: str, count: int, left: int) -> WorkloadStatus:
    """The status with all but `left` of a pod set's `count` pods reclaimable."""
    reclaimable = [entry for entry in status.reclaimable_pods if entry.name != name]
    if left < count:
        reclaimable.append(api.ReclaimablePod(name=name, count=count - left))
    return replace(status, reclaimable_pods=tuple(reclaimable))


def check_states(context: ReconcileContext, names: list[str]) -> tuple[AdmissionCheckState, ...]:
    """The states of these admission checks. One that the status lacks is Pending."""
    known = {check.name: check for check in context.status.admission_checks}
    return tuple(known.get(name) or _pending_check(context, name, "", None) for name in names)


def reset_checks(context: ReconcileContext, *, deactivating: bool = False) -> tuple[AdmissionCheckState, ...]:
    """The checks, all Pending. Retries are counted until a check has passed or has rejected the Workload."""

    def reset(check: AdmissionCheckState) -> AdmissionCheckState:
        if check.state == "Rejected" and not deactivating:
            return check  # the deactivation is yet to follow from it
        retries = None
        if check.state == "Retry":
            retries = (check.retry_count or 0) + 1
        elif check.state == "Pending":
            retries = check.retry_count
        pending = _pending_check(context, check.name, f"Reset by an eviction; it was {check.state}", retries)
        return replace(pending, requeue_after_seconds=check.requeue_after_seconds)

    return tuple(map(reset, context.status.admission_checks))


def _pending_check(context: ReconcileContext, name: str, message: str, retries: int | None) -> AdmissionCheckState:
    at = from_seconds(context.now)
    return AdmissionCheckState(
        name=name, state="Pending", last_transition_time=at, message=message, retry_count=retries
    )


def _assignment(name: str, count: int, unit: Usage) -> PodSetAssignment:
    flavors = {resource: flavor for flavor, resource in unit}
    usage = {resource: format_quantity(amount * count, resource) for (_, resource), amount in unit.items()}
    return PodSetAssignment(name=name, count=count, flavors=flavors, resource_usage=usage)


def flavor_updates(context: ReconcileContext, pods: api.PodSet) -> list[api.PodSetUpdate]:
    """What a pod set's flavors add to its template."""
    assignment = context.assignment(pods)
    if assignment is None:
        return []
    flavors = map(context.cluster.flavor, sorted(set(assignment.flavors.values())))
    return [api.PodSetUpdate(name="", node_selector=spec.node_labels, tolerations=spec.tolerations) for spec in flavors]


def check_updates(context: ReconcileContext, pods: api.PodSet) -> list[api.PodSetUpdate]:
    """What the admission checks add to a pod set's template."""
    updates = []
    for check in context.status.admission_checks:
        updates += [update for update in check.pod_set_updates if update.name == pods.name]
    return updates
