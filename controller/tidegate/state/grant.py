"""Reads the admission of a stored Workload into the scheduler's Grant."""

import math

from tidegate.api.meta import find_condition
from tidegate.api.names import PODS_RESOURCE
from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import Admission, PodSetAssignment
from tidegate.lifecycle.charge import granted_pods, unit_of
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.excess import Excess, excess_of, is_here_to_stay
from tidegate.lifecycle.stopping import LAST_POD_PATIENCE
from tidegate.scheduling import (
    NO_PODS,
    ONE_POD,
    Counts,
    Grant,
    PodSet,
    Usage,
    combined,
    with_pods,
)

LINGERING_PATIENCE = 5.0  # workers often end a moment after their master, and operators delete them


def grant_of(
    context: ReconcileContext, pod_sets: tuple[PodSet, ...], admission: Admission, *, writable: bool, is_overdue: bool
) -> Grant:
    """Read what the Workload holds now, and what it will hold once its stopping pods have stopped."""
    units, held, of_no_pod_set = _charge(context, pod_sets, admission)
    excess = _excess(context, is_overdue=is_overdue)
    planned = held
    if not is_overdue:
        planned = _planned(context, held)
    freed_for = ""
    if planned < held and not context.is_left_running:
        freed_for = context.cluster.references.resolve(context.resize.for_workload)
    return Grant(
        units,
        held,
        planned,
        _floor(context, planned),
        since=changed_at(find_condition(context.status.conditions, "QuotaReserved")),
        freed_for=freed_for,
        evictable=writable and not context.is_abandoned and not (is_overdue and context.is_leaving),
        excess=combined(of_no_pod_set, excess.running),
        stopping=excess.stopping,
        resumable=context.resumable,
        lingers=context.has_lasted("lingering", context.is_left_running, LINGERING_PATIENCE) and writable,
        is_starting=_blocks_admission(context) and not is_overdue,
        room_since=seconds_of(context.resize.room_since) or math.inf,
    )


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
        units.append(_unit(assignment, granted, pods))
        counts.append(min(granted, pods.wanted))
    rest: Usage = {}
    for assignment in assignments.values():
        rest = combined(rest, unit_of(assignment, 1))
    return tuple(units), tuple(counts), rest


def _unit(assignment: PodSetAssignment | None, count: int, pods: PodSet) -> Usage:
    """One pod's usage: as the assignment states it, or else by the pod's requests."""
    if assignment is None:
        return {}
    if count and assignment.resource_usage:
        return unit_of(assignment, count)
    requests = dict(pods.requests) | {PODS_RESOURCE: ONE_POD}
    return {(flavor, name): requests[name] for name, flavor in assignment.flavors.items() if name in requests}


def _blocks_admission(context: ReconcileContext) -> bool:
    """Whether others must wait until its pods are ready."""
    settings = context.cluster.configuration.wait_for_pods_ready
    if not (settings and settings.block_admission):
        return False
    return context.has_quota and not context.has("PodsReady") and not context.lingers


def _excess(context: ReconcileContext, *, is_overdue: bool) -> Excess:
    """What its pods use beyond the grant. The part that should go is `stopping`, so that nobody is preempted for it."""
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
    elastic = elastic_index(context)
    return with_pods(counts, elastic, min(pods, counts[elastic]))


def elastic_index(context: ReconcileContext) -> int:
    """The index of the pod set whose size may change."""
    elastic = context.elastic
    return next(index for index, pods in enumerate(context.workload.spec.pod_sets) if pods is elastic)
