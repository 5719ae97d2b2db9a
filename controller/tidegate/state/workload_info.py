"""Reads a stored Workload into the scheduler's WorkloadInfo, or says what keeps it out of the queue."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from tidegate import scheduling
from tidegate.api import kinds
from tidegate.api.meta import find_condition
from tidegate.api.names import PODS_RESOURCE, QUEUE_LABEL, RESIZE_ANNOTATION
from tidegate.api.pod import PodSpec
from tidegate.api.validation import faults
from tidegate.api.workload import Admission, PodSetAssignment, Workload
from tidegate.api.workload import PodSet as PodSetSpec
from tidegate.lifecycle import stopping
from tidegate.lifecycle.charge import granted_pods, unit_of
from tidegate.lifecycle.conditions import changed_at, seconds_of
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.eviction import ON_HOLD_MESSAGE, in_backoff
from tidegate.lifecycle.excess import Excess, excess_of, expected_requests, has_outgrown_its_grant, is_here_to_stay
from tidegate.lifecycle.refused_places import avoiding
from tidegate.lifecycle.scale_up import SCALE_UP
from tidegate.lifecycle.stopping import LAST_POD_PATIENCE
from tidegate.scheduling import (
    NO_PODS,
    UNTIMED,
    Counts,
    Demand,
    Grant,
    PodSet,
    Timing,
    Usage,
    WorkloadInfo,
    combined,
    with_pods,
)
from tidegate.scheduling.view import Wait
from tidegate.state.catalog import Catalog
from tidegate.state.limit_ranges import limit_faults
from tidegate.state.placement import placement_of
from tidegate.state.pod_requests import requests_above_limits
from tidegate.state.queue_rules import InactiveReason

LINGERING_PATIENCE = 5.0  # workers often end a moment after their master, and operators delete them


class Shape(NamedTuple):
    """A Workload's pod sets in the scheduler's terms, and why they cannot run, if that is so."""

    pod_sets: tuple[PodSet, ...]
    fault: str = ""


# One object for all equal values, as most Workloads ask for the same as many others.
_shared_shape: Callable[[Shape], Shape] = lru_cache(4096)(lambda shape: shape)
_shared_demand: Callable[[Demand], Demand] = lru_cache(4096)(lambda demand: demand)


def shape_of(workload: Workload, catalog: Catalog) -> Shape:
    namespace, specs = workload.metadata.namespace, workload.spec.pod_sets
    # A priority that waits for its class is no fault: the missing class is reported by name.
    ranked = replace(workload, spec=replace(workload.spec, priority=0)) if workload.spec.priority is None else workload
    if found := faults(ranked):
        # It may hold quota all the same, and is then charged what its admission says.
        return Shape(tuple(PodSet((), pods.count, pods.count) for pods in specs), f"It is invalid: {'; '.join(found)}")
    fault = next(filter(None, (_refusal(pods.template.spec, namespace, catalog) for pods in specs)), "")
    return _shared_shape(Shape(tuple(_pod_set(workload, pods, catalog) for pods in specs), fault))


def _refusal(spec: PodSpec, namespace: str, catalog: Catalog) -> str:
    """Why the API server would refuse these pods, or ""."""
    runtime_class = catalog.all(kinds.RUNTIME_CLASS).get(spec.runtime_class_name)
    if spec.runtime_class_name and runtime_class is None:
        return f"There is no RuntimeClass {spec.runtime_class_name}"
    for key, value in runtime_class.scheduling.node_selector.items() if runtime_class else ():
        if spec.node_selector.get(key, value) != value:
            return f"Its pods select {key}={spec.node_selector[key]}, but their RuntimeClass needs {key}={value}"
    if above := "; ".join(requests_above_limits(spec)):
        return f"The API server would refuse its pods: {above}"
    found = "; ".join(limit_faults(spec, limits)) if (limits := catalog.limits(namespace)) else ""
    return found and f"A LimitRange would refuse its pods: {found}"


def _pod_set(workload: Workload, pods: PodSetSpec, catalog: Catalog) -> PodSet:
    requests = expected_requests(workload, pods, catalog)
    placement = placement_of(workload, pods, catalog)
    return PodSet(tuple(sorted(requests.items())), pods.count, pods.min_count or pods.count, placement)


def why_inactive(context: ReconcileContext) -> Wait | None:
    """Why the Workload is on hold or deactivated, or None. Such Workloads are left out of `pendingWorkloads`."""
    if context.job and context.job.on_hold:
        return Wait("Suspended", ON_HOLD_MESSAGE)
    if context.workload.spec.active and not context.has("DeactivationTarget") and not context.checks_in("Rejected"):
        return None
    if (eviction := context.has("Evicted")) and eviction.reason.startswith("Deactivated"):
        return Wait("Suspended", eviction.message)
    return Wait("Suspended", "The Workload is deactivated")


def obstacle(
    context: ReconcileContext, shape: Shape, catalog: Catalog, inactive: Mapping[str, InactiveReason]
) -> Wait | None:
    """What keeps a pending Workload from being considered at all, or None."""
    if fault := shape.fault or _misconfiguration(context, catalog):
        return Wait("Misconfigured", fault)
    if context.job and context.job.lacking:
        return Wait("Suspended", context.job.lacking)
    if stop := catalog.stop_for(context.workload):
        return Wait("Suspended", stop.message)
    if why := inactive.get(queue := catalog.cluster_queue_name(context.workload)):
        return Wait("Misconfigured", f"ClusterQueue {queue} is inactive: {why.cause}")
    if retries := context.checks_in("Retry"):
        return Wait("Suspended", f"The admission check {retries[0].name} asks for a retry")
    if in_backoff(context) and (state := context.status.requeue_state):
        return Wait("Suspended", f"After its eviction it stays out of its queue until {state.requeue_at}")
    return None


def _misconfiguration(context: ReconcileContext, catalog: Catalog) -> str:
    spec, namespace = context.workload.spec, context.workload.metadata.namespace
    if not spec.queue_name:
        return f"It names no queue: set the label {QUEUE_LABEL}" if context.job else "It names no queue"
    if (local := catalog.local_queue_of(context.workload)) is None:
        return f"There is no LocalQueue {spec.queue_name} in namespace {namespace}"
    if (queue := catalog.cluster_queues.get(name := local.spec.cluster_queue)) is None:
        return f"There is no ClusterQueue {name or '(none is named)'}, which LocalQueue {spec.queue_name} leads to"
    if spec.priority_class_ref and priority_of(context) is None:
        return f"There is no {spec.priority_class_ref.kind} {spec.priority_class_ref.name}"
    if queue.spec.namespace_selector is None:
        return f"ClusterQueue {name} has no namespaceSelector, so it admits nobody"
    if not queue.spec.namespace_selector.matches(catalog.namespace_labels(namespace)):
        return f"Namespace {namespace} does not match the namespaceSelector of ClusterQueue {name}"
    return ""


def pending_info(context: ReconcileContext, shape: Shape, queue: str) -> WorkloadInfo:
    eviction, metadata = context.has("Evicted"), context.workload.metadata
    waiting_since = changed_at(eviction) if eviction else seconds_of(metadata.creation_timestamp)
    demand = _demand(context, _with_work_left_in_job(context, shape), context.resizable)
    if context.job and context.job.was_found_running:
        demand = _as_it_runs(demand)
    return _info(context, queue, demand, waiting_since, None)


def _as_it_runs(demand: Demand) -> Demand:
    """The demand of a job that runs already. It keeps all its pods, or is stopped."""
    pod_sets = tuple(pods._replace(minimum=pods.wanted) for pods in demand.pod_sets)
    return demand._replace(pod_sets=pod_sets, has_started=True)


def reserving_info(context: ReconcileContext, shape: Shape, admission: Admission, *, writable: bool) -> WorkloadInfo:
    """Read a Workload that has quota. While it is not `writable`, it is neither resized nor preempted."""
    pod_sets = _with_work_left(context, shape)
    is_overdue = stopping.is_overdue(context)
    grant = _grant(context, pod_sets, admission, writable=writable, is_overdue=is_overdue)
    is_ending = context.is_leaving or context.lingers
    resizable = context.resizable and grant.evictable and not is_overdue and not is_ending
    if resizable:
        elastic = _elastic_index(context)
        most, _ = growth_limit(context, grant.held[elastic])
        if most < pod_sets[elastic].wanted:
            pod_sets = (*pod_sets[:elastic], pod_sets[elastic]._replace(wanted=most), *pod_sets[elastic + 1 :])
    return _info(context, admission.cluster_queue, _demand(context, pod_sets, resizable), 0.0, grant)


def _grant(
    context: ReconcileContext, pod_sets: tuple[PodSet, ...], admission: Admission, *, writable: bool, is_overdue: bool
) -> Grant:
    units, held, of_no_pod_set = _charge(context, pod_sets, admission)
    excess = _excess(context, is_overdue=is_overdue)
    planned = held if is_overdue else _planned(context, held)
    is_for_another = planned < held and not context.is_left_running
    return Grant(
        units,
        held,
        planned,
        _floor(context, planned),
        since=changed_at(find_condition(context.status.conditions, "QuotaReserved")),
        freed_for=(context.resize.for_workload or "") if is_for_another else "",
        evictable=writable and not context.is_abandoned and not (is_overdue and context.is_leaving),
        excess=combined(of_no_pod_set, excess.running),
        stopping=excess.stopping,
        resumable=context.resumable,
        lingers=context.has_lasted("lingering", context.is_left_running, LINGERING_PATIENCE) and writable,
        is_starting=_blocks_admission(context) and not is_overdue,
    )


def _blocks_admission(context: ReconcileContext) -> bool:
    """Whether others must wait until its pods are ready."""
    settings = context.cluster.configuration.wait_for_pods_ready
    if not (settings and settings.block_admission):
        return False
    return context.has_quota and not context.has("PodsReady") and not context.lingers


def _excess(context: ReconcileContext, *, is_overdue: bool) -> Excess:
    """The excess, with as `stopping` the part that is expected to go, so that nobody is preempted for it."""
    running, going = excess_of(context, context.pods)
    stays = is_here_to_stay(context, running)
    if is_overdue or (going and context.check_timer(context.pods.stopping_since + LAST_POD_PATIENCE)):
        return Excess(running=combined(running, going))
    if running and not stays:
        return Excess(stopping=combined(running, going))
    return Excess(running, going)


def _planned(context: ReconcileContext, held: Counts) -> Counts:
    """The pods that it will have once those that are stopping, or that anyone may stop, have done so."""
    if context.is_leaving or context.lingers:
        return NO_PODS
    if context.resize.target is None:
        return held
    return _with_at_most(context.resize.target, held, context)


def _floor(context: ReconcileContext, planned: Counts) -> Counts:
    """The size above which its pods are a loan."""
    if context.resize.backfill or not planned:
        return NO_PODS
    if context.resize.loan_above is None:
        return planned
    return _with_at_most(max(1, context.resize.loan_above), planned, context)


def _with_at_most(pods: int, counts: Counts, context: ReconcileContext) -> Counts:
    """The counts with no more than that many pods in the elastic pod set."""
    elastic = _elastic_index(context)
    return with_pods(counts, elastic, min(pods, counts[elastic]))


def _elastic_index(context: ReconcileContext) -> int:
    elastic = context.elastic
    return next(index for index, pods in enumerate(context.workload.spec.pod_sets) if pods is elastic)


def _info(context: ReconcileContext, queue: str, demand: Demand, since: float, grant: Grant | None) -> WorkloadInfo:
    metadata, by_usage = context.workload.metadata, context.cluster.configuration.admission_fair_sharing
    local_queue = f"{metadata.namespace}/{context.workload.spec.queue_name}" if by_usage else ""
    timing = _timing(context, queue, grant)
    return WorkloadInfo(metadata.key, queue, demand, _queued_at(context), since, grant, timing, local_queue)


def _timing(context: ReconcileContext, queue: str, grant: Grant | None) -> Timing:
    """Read its time limit. That runs from the admission, so it counts as none while a check may put that off."""
    limit = context.workload.spec.maximum_execution_time_seconds
    job = context.job
    backfill = job is not None and job.backfills
    is_service = job is not None and job.is_service and not limit
    if not (limit or backfill or is_service or context.status.admission_checks):
        return UNTIMED
    admitted = context.has("Admitted") if grant else None
    delay = 0.0
    if grant and admitted:
        delay = max(0, changed_at(admitted) - grant.since)
    starts_at_once = grant is None and not context.cluster.has_checks(queue)
    left = math.inf
    if limit and (admitted or starts_at_once):
        left = max(0, limit - (context.status.accumulated_past_execution_time_seconds or 0))
    return Timing(left, backfill, delay, is_service)


def priority_of(context: ReconcileContext) -> int | None:
    """The Workload's priority, or None while the class that it names does not exist."""
    spec = context.workload.spec
    if spec.priority is not None:
        return spec.priority
    return context.cluster.priority_value(spec.priority_class_ref) if spec.priority_class_ref else 0


def _demand(context: ReconcileContext, pod_sets: tuple[PodSet, ...], resizable: bool) -> Demand:
    with_a_minimum = [index for index, pods in enumerate(pod_sets) if pods.minimum < pods.wanted]
    elastic = with_a_minimum[0] if with_a_minimum and not resizable else _elastic_index(context)
    return _shared_demand(Demand(avoiding(context.status, pod_sets), priority_of(context) or 0, resizable, elastic))


def _queued_at(context: ReconcileContext) -> float:
    """The time that orders it in its queue: its creation, or an eviction that it brought on itself."""
    eviction, settings = context.has("Evicted"), context.cluster.configuration.wait_for_pods_ready
    if eviction and not context.has_quota:
        by_eviction = settings is not None and settings.requeuing_strategy.timestamp == "Eviction"
        if eviction.reason == "AdmissionCheck" or (eviction.reason == "PodsReadyTimeout" and by_eviction):
            return changed_at(eviction) + 1  # behind all that were created within that second
    if context.job and context.job.was_found_running and not context.has_quota:
        return seconds_of(context.job.metadata.creation_timestamp)
    return seconds_of(context.workload.metadata.creation_timestamp)


def _with_work_left(context: ReconcileContext, shape: Shape) -> tuple[PodSet, ...]:
    if not context.status.reclaimable_pods:
        return shape.pod_sets
    return tuple(map(PodSet.at_most, shape.pod_sets, map(context.unreclaimed, context.workload.spec.pod_sets)))


def _with_work_left_in_job(context: ReconcileContext, shape: Shape) -> tuple[PodSet, ...]:
    """The pod sets with no more pods than the job would run. `reclaimablePods` says so only after a first write."""
    pod_sets, job = _with_work_left(context, shape), context.job
    if job is None or len(job.pod_sets) != len(pod_sets):
        return pod_sets
    left = (job.work_left(pods.count, index) for index, pods in enumerate(context.workload.spec.pod_sets))
    return tuple(map(PodSet.at_most, pod_sets, left))


def growth_limit(context: ReconcileContext, held: int) -> tuple[int, str]:
    """The count up to which a job with `held` pods may grow now, and a sentence that says why."""
    job, cluster = context.job, context.cluster
    if request := context.has(SCALE_UP):
        return held, request.message
    if not cluster.configuration.resize.enabled:
        return held, "It will not grow: resizing is turned off"
    if job and job.winding_down:
        return held, "It will not grow: it has no completions, and one of its pods has succeeded"
    if job and job.size_is_final:
        return held, "It will not grow: its completions follow its parallelism, and one of its pods has succeeded"
    if context.resize.refused_above is not None and held >= context.resize.refused_above:
        return held, "It will not grow: the API server has refused a larger size"
    if job and job.resizable and not context.resizable:
        return held, "It will not grow: pods in slices are not resized"
    if not (job and context.resizable):
        return held, f'It will not grow: that takes a minimum, and the annotation {RESIZE_ANNOTATION}: "true"'
    if stop := cluster.stop_for(context.workload):
        return held, f"It does not grow while {stop.message}"
    most = min(job.size, job.work_left(job.size, job.elastic))
    if most > held and context.granted and has_outgrown_its_grant(context, context.elastic):
        return held, "It does not grow until its pods are replaced: a new one is charged more than those that run"
    if context.resize.refused_above is not None:
        most = min(most, context.resize.refused_above)
    if context.behind_checks and (checked := context.resize.checked or held) < most:
        most = checked
        if most <= held:
            return most, "It grows no further than the size that its admission checks approved"
    may_grow = context.workload.spec.active and held >= context.granted
    return most if may_grow else held, "It grows when quota is free, and never by preempting"


def _charge(
    context: ReconcileContext, pod_sets: tuple[PodSet, ...], admission: Admission
) -> tuple[tuple[Usage, ...], Counts, Usage]:
    """What the admission charges: one pod's usage and a count for each pod set, and what it names no pod set for."""
    assignments = {assignment.name: assignment for assignment in admission.pod_set_assignments}
    units = []
    counts = []
    for spec, pods in zip(context.workload.spec.pod_sets, pod_sets, strict=True):
        assignment = assignments.pop(spec.name, None)
        granted = granted_pods(context.workload, spec)
        units.append(_unit(assignment, granted, pods) if assignment else {})
        counts.append(min(granted, pods.wanted))
    rest: Usage = {}
    for assignment in assignments.values():
        rest = combined(rest, unit_of(assignment, 1))
    return tuple(units), tuple(counts), rest


def _unit(assignment: PodSetAssignment, count: int, pods: PodSet) -> Usage:
    if count and assignment.resource_usage:
        return unit_of(assignment, count)
    requests = dict(pods.requests) | {PODS_RESOURCE: scheduling.ONE_POD}
    return {(flavor, name): requests[name] for name, flavor in assignment.flavors.items() if name in requests}
