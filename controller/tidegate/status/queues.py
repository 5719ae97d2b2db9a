"""Works out the statuses of queues and cohorts, and the metrics of ClusterQueues."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

from tidegate.api.advice import USAGE_NOT_COUNTED
from tidegate.api.cluster_queue import ClusterQueue, ClusterQueueStatus, Summary
from tidegate.api.cohort import Cohort, CohortStatus
from tidegate.api.local_queue import LocalFlavorUsage, LocalQueue, LocalQueueStatus, LocalResourceUsage
from tidegate.api.meta import Conditions
from tidegate.api.quantity import format_quantity, parse_quantity, summarize
from tidegate.api.quota import FairSharingStatus, FlavorUsage, ResourceUsage
from tidegate.lifecycle.conditions import ConditionUpdate, set_conditions, without
from tidegate.scheduling import FlavorResource, QueueRules
from tidegate.scheduling.view import QueueView, Share, TreeName
from tidegate.state.cluster import ClusterState
from tidegate.state.counters import by_resource, largest_share

_READY = ConditionUpdate("Active", True, "Ready", "It can admit Workloads")
_NO_QUEUE = QueueView("", TreeName("", ""), QueueRules(active=False), cohorts=(), active=False, ceiling={})
_WEIGHTLESS_SHARE = 2**63 - 1
_PRIORITY_FOUND = "PriorityClassFound"
_USAGE_COUNTED = "UsageCounted"


class QuotaRow(NamedTuple):
    flavor: str
    resource: str
    nominal: int
    borrowing_limit: int | None
    lending_limit: int | None
    reserved: int
    used: int


@dataclass(frozen=True, slots=True)
class QueueReport:
    """One ClusterQueue, for the metrics. Amounts are in thousandths."""

    name: str
    cohort: str
    status: Literal["active", "pending", "terminating"]
    pending_active: int
    pending_inadmissible: int
    reserving: int
    admitted: int
    pods_short: int
    oldest_wait: float  # in seconds
    weighted_share: float
    allocated: Mapping[str, int]
    idle: Mapping[str, int]
    quotas: tuple[QuotaRow, ...]


def cluster_queue_status(source: ClusterQueue, state: ClusterState, now: float) -> ClusterQueueStatus:
    name = source.metadata.name
    queue = state.readout.queue(name)
    totals = state.counters.of_cluster_queue[name]
    allocated = _allocated(queue, totals.reserved)
    free = _idle(queue, state)
    share = largest_share(by_resource(queue, totals.reserved).items(), queue)
    percent = f"{parse_quantity(share) / 1000:.0%}"
    fair_sharing = None
    if state.configuration.fair_sharing:
        fair_sharing = _fair_sharing(state.readout.share(name))
    return ClusterQueueStatus(
        conditions=_cluster_queue_conditions(source, state, now),
        pending_workloads=totals.pending,
        reserving_workloads=totals.reserving,
        admitted_workloads=totals.admitted,
        flavors_reservation=_flavor_usage(queue, totals.reserved),
        flavors_usage=_flavor_usage(queue, totals.used),
        allocated=_quantities(allocated),
        idle=_quantities(free),
        share=share,
        summary=Summary(allocated=summarize(allocated), idle=summarize(free), share=percent),
        fair_sharing=fair_sharing,
    )


def local_queue_status(source: LocalQueue, state: ClusterState, now: float) -> LocalQueueStatus:
    totals = state.counters.of_local_queue[source.metadata.key]
    active = local_activity(source, state)
    queue = state.readout.find_queue(source.spec.cluster_queue) or _NO_QUEUE
    allocated = _allocated(queue, totals.reserved)
    return replace(
        source.status,
        conditions=set_conditions(source.status.conditions, now, source.metadata.generation, active),
        pending_workloads=totals.pending,
        reserving_workloads=totals.reserving,
        admitted_workloads=totals.admitted,
        flavors_reservation=_local_usage(queue, totals.reserved),
        flavors_usage=_local_usage(queue, totals.used),
        allocated=_quantities(allocated),
        summary=Summary(allocated=summarize(allocated)),
    )


def cohort_status(source: Cohort, state: ClusterState, _now: float) -> CohortStatus:
    share = state.readout.cohort_share(source.metadata.name)
    if share is None or state.configuration.fair_sharing is None:
        return CohortStatus()
    return CohortStatus(fair_sharing=_fair_sharing(share))


def queue_reports(state: ClusterState, oldest_waits: Mapping[str, float]) -> Iterator[QueueReport]:
    """Yield a report of each ClusterQueue. The state may change between two."""
    for name, source in list(state.catalog.cluster_queues.items()):
        if queue := state.readout.find_queue(name):
            yield _report(source, queue, state, oldest_waits.get(name, 0))


def _report(source: ClusterQueue, queue: QueueView, state: ClusterState, oldest_wait: float) -> QueueReport:
    totals = state.counters.of_cluster_queue[queue.name]
    share = state.readout.share(queue.name)
    untried = state.readout.untried(queue.name)
    quotas = [
        QuotaRow(
            *slot, quota.nominal, quota.borrowing_limit, quota.lending_limit, totals.reserved[slot], totals.used[slot]
        )
        for slot, quota in queue.rules.quotas.items()
    ]
    return QueueReport(
        name=queue.name,
        cohort=source.spec.cohort_name,
        status=_phase(source, queue),
        pending_active=min(untried, totals.pending),
        pending_inadmissible=max(0, totals.pending - untried),
        reserving=totals.reserving,
        admitted=totals.admitted,
        pods_short=totals.pods_short,
        oldest_wait=oldest_wait,
        weighted_share=weighted_share(share),
        allocated=_allocated(queue, totals.reserved),
        idle=_idle(queue, state),
        quotas=tuple(quotas),
    )


def weighted_share(share: Share) -> float:
    """A fair share as the metrics give it."""
    return math.inf if share.weightless else 1000 * share.rough


def _phase(source: ClusterQueue, queue: QueueView) -> Literal["active", "pending", "terminating"]:
    if source.metadata.deletion_timestamp:
        return "terminating"
    return "active" if queue.active else "pending"


def _idle(queue: QueueView, state: ClusterState) -> dict[str, int]:
    """Sum by resource what a new Workload could get now."""
    free = state.readout.free(queue.name) if queue.active else {}
    return by_resource(queue, free)


def _cluster_queue_conditions(source: ClusterQueue, state: ClusterState, now: float) -> Conditions:
    why = state.inactive.get(source.metadata.name)
    conditions = source.status.conditions
    activity = _READY
    if why:
        activity = ConditionUpdate("Active", False, why.reason, f"It admits nothing: {why.cause}")
    updates = [activity]
    if state.catalog.queue_priority(source) is None:
        name = source.spec.priority_class_name
        message = f"There is no WorkloadPriorityClass or PriorityClass {name}: its priority is 0"
        updates.append(ConditionUpdate(_PRIORITY_FOUND, False, "PriorityClassNotFound", message))
    else:
        conditions = without(conditions, _PRIORITY_FOUND)
    if source.spec.goes_by_usage and not state.configuration.admission_fair_sharing:
        updates.append(ConditionUpdate(_USAGE_COUNTED, False, "NotConfigured", f"Its {USAGE_NOT_COUNTED}"))
    else:
        conditions = without(conditions, _USAGE_COUNTED)
    return set_conditions(conditions, now, source.metadata.generation, *updates)


def local_activity(source: LocalQueue, state: ClusterState) -> ConditionUpdate:
    name = source.spec.cluster_queue
    inactive = partial(ConditionUpdate, "Active", False)
    if source.spec.stop_policy != "None":
        return inactive("Stopped", f"It admits nothing: its stopPolicy is {source.spec.stop_policy}")
    if name not in state.catalog.cluster_queues:
        return inactive("ClusterQueueDoesNotExist", f"There is no ClusterQueue {name}")
    if why := state.inactive.get(name):
        return inactive("ClusterQueueIsInactive", f"ClusterQueue {name} is inactive: {why.cause}")
    return _READY


def _allocated(queue: QueueView, reserved: Counter[FlavorResource]) -> dict[str, int]:
    """The quota held of each resource, also in flavors that have been taken out of the queue."""
    totals = by_resource(queue, {})
    for (_, resource), amount in reserved.items():
        if amount > 0:
            totals[resource] = totals.get(resource, 0) + amount
    return totals


def _quantities(amounts: Mapping[str, int]) -> dict[str, str]:
    return {resource: format_quantity(amount, resource) for resource, amount in amounts.items()}


def _flavor_usage(queue: QueueView, amounts: Mapping[FlavorResource, int]) -> tuple[FlavorUsage, ...]:
    """List the amounts for each of the queue's quotas: flavors in its own order, and resources by name."""
    quotas = queue.rules.quotas

    def usage(slot: FlavorResource) -> ResourceUsage:
        _, name = slot
        total = amounts.get(slot, 0)
        borrowed = max(0, total - quotas[slot].nominal) if queue.cohorts else 0
        return ResourceUsage(name=name, total=format_quantity(total, name), borrowed=format_quantity(borrowed, name))

    slots_by_flavor: dict[str, list[FlavorResource]] = {}
    for flavor, resource in quotas:
        slots_by_flavor.setdefault(flavor, []).append((flavor, resource))
    return tuple(
        FlavorUsage(name=flavor, resources=tuple(map(usage, sorted(slots))))
        for flavor, slots in slots_by_flavor.items()
    )


def _local_usage(queue: QueueView, amounts: Mapping[FlavorResource, int]) -> tuple[LocalFlavorUsage, ...]:
    def rows(flavor: FlavorUsage) -> tuple[LocalResourceUsage, ...]:
        return tuple(LocalResourceUsage(name=row.name, total=row.total) for row in flavor.resources)

    return tuple(LocalFlavorUsage(name=flavor.name, resources=rows(flavor)) for flavor in _flavor_usage(queue, amounts))


def _fair_sharing(share: Share) -> FairSharingStatus:
    if share.weightless:
        return FairSharingStatus(weighted_share=_WEIGHTLESS_SHARE)
    return FairSharingStatus(weighted_share=min(math.ceil(1000 * share.exact), _WEIGHTLESS_SHARE))
