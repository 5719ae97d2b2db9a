"""Reads what a running Workload's owner asks for beyond its grant, as a request that waits in the same queue."""

import math

from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.scale_up import SCALE_UP, pods_asked_for
from tidegate.scheduling import Demand, Grant, Placement, Scheduler, Timing, WorkloadInfo, scale_up_key

NodeTest = tuple[str, str, tuple[str, ...]]


def request_of(context: ReconcileContext, holder: WorkloadInfo, scheduler: Scheduler) -> WorkloadInfo | None:
    """The request, or None if there is none that could be granted now."""
    grant = holder.grant
    if grant is None:
        return None
    asked = context.has(SCALE_UP)
    if not asked:
        return None
    more = pods_asked_for(context)
    if not more or not _may_grow(context, grant):
        return None
    pods = holder.demand.pod_sets[0]
    placement = pods.placement._replace(
        selector=(*pods.placement.selector, *_required_domain(grant, scheduler)),
        affinity=_away_from_own(pods.placement, grant, scheduler),
        flavors=frozenset(flavor for flavor, _ in holder.elastic_unit),
    )
    in_slices = placement.topology is not None and bool(placement.topology.slices)
    minimum = more if in_slices else 1
    pods = pods._replace(wanted=more, minimum=minimum, placement=placement)
    # It must never preempt its own Workload: not as the older of two, nor as a reservation that calls in a loan.
    queued_at = max(changed_at(asked), holder.queued_at)
    is_loan = bool(context.resize.backfill)
    may_reserve = not is_loan and _could_hold(scheduler, holder, grant.held[0] + pods.minimum)
    return WorkloadInfo(
        scale_up_key(holder.key),
        holder.queue,
        Demand((pods,), holder.priority),
        queued_at,
        waiting_since=queued_at if may_reserve else math.inf,
        timing=Timing(backfill=is_loan, is_service=holder.timing.is_service),
        local_queue=holder.local_queue,
    )


def _may_grow(context: ReconcileContext, grant: Grant) -> bool:
    if context.behind_checks or context.cluster.stop_for(context.workload) or not context.workload.spec.active:
        return False
    if context.resize.target is not None or not grant.evictable or not any(grant.held) or grant.held != grant.planned:
        return False
    assignment = context.assignment(context.elastic)
    if assignment and assignment.has_topology:  # the new places are added to the old, so those must be settled
        return bool(grant.places) and not grant.places[0].missing and not context.status.unhealthy_nodes
    return True


def _could_hold(scheduler: Scheduler, holder: WorkloadInfo, count: int) -> bool:
    """Whether the Workload's queue could have that many of its pods, if nothing else ran."""
    queue = scheduler.queues.get(holder.queue)
    ceiling = queue.ceiling if queue else {}
    return all(amount <= ceiling.get(slot, 0) for slot, amount in holder.granted.usage((count,)).items())


def _required_domain(grant: Grant, scheduler: Scheduler) -> tuple[tuple[str, str], ...]:
    """The node labels of the domain that the Workload's pods must share, if there is one."""
    if not (grant.places and grant.places[0].request.required):
        return ()
    placed = grant.places[0]
    levels = placed.needs.levels
    if placed.request.level not in levels:
        return ()
    depth = levels.index(placed.request.level) + 1
    first_node, _ = placed.nodes[0]
    path = scheduler.nodes.path_of(levels, first_node) or ()
    return tuple(zip(levels[:depth], path, strict=False))


def _away_from_own(placement: Placement, grant: Grant, scheduler: Scheduler) -> tuple[tuple[NodeTest, ...], ...]:
    """The node affinity, less the zones and the like that an anti-affinity leaves to the pods that run."""
    if not (placement.apart and grant.places):
        return placement.affinity
    nodes = (scheduler.nodes.by_name.get(name) for name, _ in grant.places[0].nodes)
    labels = [node.info.labels for node in nodes if node and node.info]
    tests: list[NodeTest] = []
    for key in dict.fromkeys(placement.apart):
        taken = {of_node[key] for of_node in labels if key in of_node}
        tests.append((key, "NotIn", tuple(sorted(taken))))
    if not placement.affinity:
        return (tuple(tests),)
    return tuple((*term, *tests) for term in placement.affinity)
