"""What the statuses of queues and cohorts should say, and the same for the metrics."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from tidegate.api.cluster_queue import ClusterQueue, ClusterQueueStatus
from tidegate.api.cohort import Cohort, CohortStatus
from tidegate.api.local_queue import LocalFlavorUsage, LocalQueue, LocalQueueStatus, LocalResourceUsage
from tidegate.api.quantity import format_quantity
from tidegate.api.quota import FairSharingStatus, FlavorUsage, ResourceUsage
from tidegate.lifecycle.conditions import Conditions, Fact, stating, without
from tidegate.scheduling.demand import Slot
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import Node
from tidegate.state.cluster import ClusterState
from tidegate.state.report import QueueReport, QuotaRow
from tidegate.state.shares import by_resource, largest_share

_READY = Fact("Active", True, "Ready", "It can admit Workloads")
_WEIGHTLESS_SHARE = 2**63 - 1
_PRIORITY_FOUND = "PriorityClassFound"


def cluster_queue_status(source: ClusterQueue, state: ClusterState, now: float) -> ClusterQueueStatus:
    name = source.metadata.name
    queue, tally = state.scheduler.books.queues[name], state.tallies.of_cluster_queue[name]
    allocated = _allocated(queue, tally.reserved)
    return ClusterQueueStatus(
        conditions=_cluster_queue_conditions(source, state, now),
        pending_workloads=tally.pending,
        reserving_workloads=tally.reserving,
        admitted_workloads=tally.admitted,
        flavors_reservation=_flavor_usage(queue, tally.reserved),
        flavors_usage=_flavor_usage(queue, tally.used),
        allocated=_quantities(allocated),
        idle=_quantities(idle(queue)),
        share=largest_share(by_resource(queue, tally.reserved).items(), queue),
        fair_sharing=_fair_sharing(queue, state),
    )


def local_queue_status(source: LocalQueue, state: ClusterState, now: float) -> LocalQueueStatus:
    tally = state.tallies.of_local_queue[source.metadata.key]
    queue = state.scheduler.books.queues.get(source.spec.cluster_queue) or Queue("")
    return replace(
        source.status,
        conditions=stating(source.status.conditions, now, source.metadata.generation, _local_activity(source, state)),
        pending_workloads=tally.pending,
        reserving_workloads=tally.reserving,
        admitted_workloads=tally.admitted,
        flavors_reservation=_local_usage(queue, tally.reserved),
        flavors_usage=_local_usage(queue, tally.used),
        allocated=_quantities(_allocated(queue, tally.reserved)),
    )


def cohort_status(source: Cohort, state: ClusterState, _now: float) -> CohortStatus:
    node = state.scheduler.cohorts.get(source.metadata.name)
    return CohortStatus(fair_sharing=_fair_sharing(node, state) if node else None)


def idle(queue: Queue) -> dict[str, int]:
    return by_resource(queue, {slot: queue.free(slot) for slot in queue.quotas} if queue.active else {})


def reports(state: ClusterState) -> Iterator[QueueReport]:
    for name, source in state.catalog.cluster_queues.items():
        if (queue := state.scheduler.books.queues.get(name)) is None:
            continue
        tally, share = state.tallies.of_cluster_queue[name], queue.share()
        untried = sum(len(line.entries) for line in queue.lines if line.blocked_at != queue.tree.epoch)
        yield QueueReport(
            name=name,
            cohort=source.spec.cohort_name,
            status="terminating" if source.metadata.deletion_timestamp else "active" if queue.active else "pending",
            pending_active=min(untried, tally.pending),
            pending_inadmissible=max(0, tally.pending - untried),
            reserving=tally.reserving,
            admitted=tally.admitted,
            pods_short=tally.pods_short,
            weighted_share=math.inf if share.weightless else 1000 * share.rough,
            allocated=_allocated(queue, tally.reserved),
            idle=idle(queue),
            quotas=tuple(
                QuotaRow(*slot, q.nominal, q.borrowing_limit, q.lending_limit, tally.reserved[slot], tally.used[slot])
                for slot, q in queue.quotas.items()
            ),
        )


def _cluster_queue_conditions(source: ClusterQueue, state: ClusterState, now: float) -> Conditions:
    trouble, conditions = state.troubles.get(source.metadata.name), source.status.conditions
    facts = [Fact("Active", False, trouble.reason, f"It admits nothing: {trouble.cause}") if trouble else _READY]
    if state.catalog.queue_priority(source) is None:
        message = (
            f"There is no WorkloadPriorityClass or PriorityClass {source.spec.priority_class_name}: its priority is 0"
        )
        facts.append(Fact(_PRIORITY_FOUND, False, "PriorityClassNotFound", message))
    else:
        conditions = without(conditions, _PRIORITY_FOUND)
    return stating(conditions, now, source.metadata.generation, *facts)


def _local_activity(source: LocalQueue, state: ClusterState) -> Fact:
    name = source.spec.cluster_queue
    if source.spec.stop_policy != "None":
        return Fact("Active", False, "Stopped", f"It admits nothing: its stopPolicy is {source.spec.stop_policy}")
    if name not in state.catalog.cluster_queues:
        return Fact("Active", False, "ClusterQueueDoesNotExist", f"There is no ClusterQueue {name}")
    if trouble := state.troubles.get(name):
        return Fact("Active", False, "ClusterQueueIsInactive", f"ClusterQueue {name} is inactive: {trouble.cause}")
    return _READY


def _allocated(queue: Queue, reserved: Mapping[Slot, int]) -> dict[str, int]:
    """Quota in a flavor that has been taken out of the queue is still held."""
    totals = by_resource(queue, {})
    for (_, resource), amount in reserved.items():
        if amount:
            totals[resource] = totals.get(resource, 0) + amount
    return totals


def _quantities(amounts: Mapping[str, int]) -> dict[str, str]:
    return {resource: format_quantity(amount, resource) for resource, amount in amounts.items()}


def _flavor_usage(queue: Queue, amounts: Mapping[Slot, int]) -> tuple[FlavorUsage, ...]:
    def usage(slot: Slot) -> ResourceUsage:
        total, resource = amounts.get(slot, 0), slot[1]
        borrowed = max(0, total - queue.quotas[slot].nominal) if queue.parent else 0
        return ResourceUsage(
            name=resource, total=format_quantity(total, resource), borrowed=format_quantity(borrowed, resource)
        )

    flavors = groupby(sorted(queue.quotas), key=lambda slot: slot[0])
    return tuple(FlavorUsage(name=flavor, resources=tuple(map(usage, slots))) for flavor, slots in flavors)


def _local_usage(queue: Queue, amounts: Mapping[Slot, int]) -> tuple[LocalFlavorUsage, ...]:
    return tuple(
        LocalFlavorUsage(
            name=flavor.name,
            resources=tuple(LocalResourceUsage(name=row.name, total=row.total) for row in flavor.resources),
        )
        for flavor in _flavor_usage(queue, amounts)
    )


def _fair_sharing(node: Node, state: ClusterState) -> FairSharingStatus | None:
    if state.configuration.fair_sharing is None:
        return None
    share = node.share()
    weighted = _WEIGHTLESS_SHARE if share.weightless else min(math.ceil(1000 * share.exact), _WEIGHTLESS_SHARE)
    return FairSharingStatus(weighted_share=weighted)
