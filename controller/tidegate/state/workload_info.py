"""Reads a stored Workload into the scheduler's WorkloadInfo."""

import math
from collections.abc import Callable
from functools import lru_cache

from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import Admission
from tidegate.lifecycle import stopping
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.growth_pause import pause_of
from tidegate.lifecycle.refused_places import avoiding
from tidegate.scheduling import (
    NO_PAUSE,
    UNTIMED,
    Demand,
    Grant,
    PodSet,
    Timing,
    WorkloadInfo,
)
from tidegate.state.grant import elastic_index, grant_of
from tidegate.state.growth import growth_limit
from tidegate.state.shape import Shape

# One object for all equal demands, as most Workloads ask for the same as many others.
_shared_demand: Callable[[Demand], Demand] = lru_cache(4096)(lambda demand: demand)


def pending_info(context: ReconcileContext, shape: Shape, queue: str) -> WorkloadInfo:
    """Read a Workload that waits for quota in that ClusterQueue."""
    eviction = context.has("Evicted")
    if eviction:
        waiting_since = changed_at(eviction)
    else:
        waiting_since = seconds_of(context.workload.metadata.creation_timestamp)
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
    grant = grant_of(context, pod_sets, admission, writable=writable, is_overdue=is_overdue)
    is_ending = context.is_leaving or context.lingers
    resizable = context.resizable and grant.evictable and not is_overdue and not is_ending
    if resizable:
        elastic = elastic_index(context)
        most, _ = growth_limit(context, grant.held[elastic])
        if most < pod_sets[elastic].wanted:
            pod_sets = _with_pod_set(pod_sets, elastic, pod_sets[elastic]._replace(wanted=most))
        if grant.held[elastic] < pod_sets[elastic].wanted:
            grant = grant._replace(has_ready_pod=context.has_ready_pod)
    return _info(context, admission.cluster_queue, _demand(context, pod_sets, resizable), 0.0, grant)


def _info(context: ReconcileContext, queue: str, demand: Demand, since: float, grant: Grant | None) -> WorkloadInfo:
    metadata = context.workload.metadata
    local_queue = ""
    if context.cluster.configuration.admission_fair_sharing:
        local_queue = context.workload.local_queue_key
    timing = _timing(context, queue, grant)
    return WorkloadInfo(metadata.key, queue, demand, _queued_at(context), since, grant, timing, local_queue)


def _timing(context: ReconcileContext, queue: str, grant: Grant | None) -> Timing:
    """Read its time limit. That runs from the admission, so it counts as none while a check may put that off."""
    limit = context.workload.spec.maximum_execution_time_seconds
    job = context.job
    backfill = job is not None and job.backfills
    is_service = job is not None and job.is_service and not limit
    pause = pause_of(context)
    if not (limit or backfill or is_service or context.status.admission_checks or pause != NO_PAUSE):
        return UNTIMED
    delay = 0.0
    if grant is None:
        limit_counts = not context.cluster.has_checks(queue)
    else:
        admitted = context.has("Admitted")
        limit_counts = admitted is not None
        if admitted:
            delay = max(0, changed_at(admitted) - grant.since)
    left = context.time_left if limit_counts else math.inf
    return Timing(left, backfill, delay, is_service, pause)


def priority_of(context: ReconcileContext) -> int | None:
    """The Workload's priority, or None while the class that it names does not exist."""
    spec = context.workload.spec
    if spec.priority is not None:
        return spec.priority
    if spec.priority_class_ref:
        return context.cluster.priority_value(spec.priority_class_ref)
    return 0


def _demand(context: ReconcileContext, pod_sets: tuple[PodSet, ...], resizable: bool) -> Demand:
    with_a_minimum = [index for index, pods in enumerate(pod_sets) if pods.minimum < pods.wanted]
    if with_a_minimum and not resizable:
        elastic = with_a_minimum[0]  # the one that may start in part
    else:
        elastic = elastic_index(context)
    steps = context.steps if with_a_minimum else ()
    if steps:
        pod_sets = _with_pod_set(pod_sets, elastic, pod_sets[elastic].in_steps(steps))
    return _shared_demand(Demand(avoiding(context.status, pod_sets), priority_of(context) or 0, resizable, elastic))


def _with_pod_set(pod_sets: tuple[PodSet, ...], index: int, pods: PodSet) -> tuple[PodSet, ...]:
    return (*pod_sets[:index], pods, *pod_sets[index + 1 :])


def _queued_at(context: ReconcileContext) -> float:
    """The time that orders it in its queue: its creation, or an eviction that it brought on itself."""
    eviction = context.has("Evicted")
    if eviction and not context.has_quota:
        settings = context.cluster.configuration.wait_for_pods_ready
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
    pod_sets = _with_work_left(context, shape)
    job = context.job
    if job is None or len(job.pod_sets) != len(pod_sets):
        return pod_sets
    left = (job.work_left(pods.count, index) for index, pods in enumerate(context.workload.spec.pod_sets))
    return tuple(map(PodSet.at_most, pod_sets, left))
