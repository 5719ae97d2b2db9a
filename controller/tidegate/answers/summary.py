"""Where one Workload stands: running or waiting, with how many pods, and for what reason."""

from collections.abc import Iterable

from tidegate.answers.readiness import readiness
from tidegate.answers.snapshot import Model
from tidegate.answers.stops import is_undecided, stall_of, wait_for_stops
from tidegate.api.meta import find_condition
from tidegate.api.names import SUBMITTER_ANNOTATION
from tidegate.api.quantity import format_quantity
from tidegate.api.timestamps import seconds_of
from tidegate.api.visibility.jobs import JobSummary, State
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling.view import Wait, WorkloadView

_OUT_OF_LINE = ("Misconfigured", "Suspended")
_UNTOLD = Wait("Pending", "The controller has not yet said why it waits")


def summary_of(key: str, model: Model) -> JobSummary:
    context = model.context(key)
    entry = model.view.workload(key)
    spec = context.workload.spec
    wanted = sum(context.unreclaimed(pods) for pods in spec.pod_sets)
    priority = entry.priority if entry else spec.priority
    standing = JobSummary(
        job=model.name(key),
        workload=key,
        local_queue=spec.queue_name,
        cluster_queue=model.catalog.cluster_queue_name(context.workload),
        state="waiting",
        granted=0,
        wanted=wanted,
        minimum=min(wanted, sum(pods.min_count or pods.count for pods in spec.pod_sets)),
        priority=priority or 0,
        age_seconds=max(0, int(model.now - seconds_of(context.workload.metadata.creation_timestamp))),
        series=model.series(key),
        user=context.workload.metadata.annotations.get(SUBMITTER_ANNOTATION, ""),
    )
    if entry and entry.grant and (entry.held_pods or context.has_quota):
        _describe_holder(standing, entry, context, model)
    else:
        _describe_waiter(standing, entry, context, model)
    return standing


def _describe_holder(standing: JobSummary, entry: WorkloadView, context: ReconcileContext, model: Model) -> None:
    standing.state = _holder_state(context, entry, model)
    standing.flavors = entry.flavors
    standing.granted = entry.held_pods
    standing.requests = totals_of((resource, amount) for (_, resource), amount in entry.held_usage.items())
    if standing.state == "stalled":
        standing.message = stall_of(context, model)
    elif standing.state == "running":
        standing.ready, standing.not_ready = readiness(context, standing.granted, model)


def _describe_waiter(standing: JobSummary, entry: WorkloadView | None, context: ReconcileContext, model: Model) -> None:
    """Fill in what it wants and why it waits. It has no `entry` if something keeps it out of the queue."""
    pod_sets = entry.demand.pod_sets if entry else model.shape(standing.workload).pod_sets
    standing.requests = totals_of((name, amount * pods.wanted) for pods in pod_sets for name, amount in pods.requests)
    standing.reason, standing.message = _wait(context, model)
    if entry:
        standing.possible_flavors = model.view.possible_flavors(entry.key)
        is_preemptor = standing.reason == "WaitingForPreemptedWorkloads"
        if entry.is_nominated or is_preemptor:
            standing.message = wait_for_stops(entry, is_preemptor, model) or standing.message
    if context.job and context.job.on_hold:
        standing.state = "held"
    elif standing.reason in _OUT_OF_LINE:
        standing.state = "blocked"


def totals_of(amounts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """Add the amounts up by resource, as quantities."""
    totals: dict[str, int] = {}
    for resource, amount in amounts:
        totals[resource] = totals.get(resource, 0) + amount
    return {resource: format_quantity(total, resource) for resource, total in totals.items()}


def _holder_state(context: ReconcileContext, entry: WorkloadView, model: Model) -> State:
    if stall_of(context, model):
        return "stalled"
    if context.is_left_running:
        return "lingering"
    if entry.is_losing_pods and not is_undecided(context, entry):
        return "shrinking" if entry.planned_pods else "stopping"
    if context.has_quota and not context.has("Admitted"):
        return "checking"
    if not context.has_quota or (context.job and context.job.suspended):
        return "starting"
    return "running"


def _wait(context: ReconcileContext, model: Model) -> Wait:
    """Say why it waits. With part of the cluster hidden, the controller's condition is the better answer."""
    record = model.records[context.workload.metadata.key]
    if model.visibility == "cluster" or (record.contribution and record.contribution.phase == "aside"):
        return record.obstacle or model.view.why_waiting(record.key, model.shows) or _UNTOLD
    stated = find_condition(context.status.conditions, "QuotaReserved")
    return Wait(stated.reason, stated.message) if stated else _UNTOLD
