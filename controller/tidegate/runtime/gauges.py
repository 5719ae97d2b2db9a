"""The gauges of ClusterQueues, LocalQueues and cohorts: their names, and their samples from a report."""

import math
from collections.abc import Iterator, Mapping

from tidegate.runtime.exposition import Family, Sample, labels
from tidegate.scheduling import FlavorResource
from tidegate.status.cohort_reports import CohortReport
from tidegate.status.local_queue_reports import LocalQueueReport
from tidegate.status.queues import QueueReport
from tidegate.status.reporter import Report

_HELP = {
    "kueue_pending_workloads": "Workloads that wait for quota.",
    "kueue_reserving_active_workloads": "Unfinished Workloads that hold quota.",
    "kueue_admitted_active_workloads": "Unfinished Workloads that are admitted.",
    "kueue_cluster_queue_status": "1 for the status that the queue is in.",
    "kueue_cluster_queue_weighted_share": "The queue's fair share.",
    "kueue_cluster_queue_nominal_quota": "The queue's own quota.",
    "kueue_cluster_queue_borrowing_limit": "The most that the queue may borrow; +Inf if unset.",
    "kueue_cluster_queue_lending_limit": "The most that the queue lends; +Inf if unset.",
    "kueue_cluster_queue_resource_reservation": "Quota that Workloads hold.",
    "kueue_cluster_queue_resource_usage": "Quota that admitted Workloads hold.",
    "tidegate_pods_short": "Pods that running Jobs want and have not been granted.",
    "tidegate_cluster_queue_allocated": "Quota held, summed over flavors.",
    "tidegate_cluster_queue_idle": "What a new Workload could get now.",
    "tidegate_cluster_queue_oldest_wait_seconds": "The longest that a pending Workload has waited so far; 0 if none.",
    "kueue_local_queue_pending_workloads": "Workloads that wait for quota.",
    "kueue_local_queue_unadmitted_workloads": "Unfinished Workloads that are not admitted, by cause.",
    "kueue_local_queue_reserving_active_workloads": "Unfinished Workloads that hold quota.",
    "kueue_local_queue_admitted_active_workloads": "Unfinished Workloads that are admitted.",
    "kueue_local_queue_finished_workloads": "Finished Workloads that still exist.",
    "kueue_local_queue_status": "1 for the status of the queue's condition Active.",
    "kueue_local_queue_resource_reservation": "Quota that Workloads hold.",
    "kueue_local_queue_resource_usage": "Quota that admitted Workloads hold.",
    "kueue_local_queue_admission_fair_sharing_usage": "Weighted past usage. The queue with the least goes first.",
    "kueue_cohort_info": "1, with the cohort's place in its tree.",
    "kueue_cohort_weighted_share": "The cohort's fair share.",
    "kueue_cohort_subtree_quota": "The cohort's own quota, and what its members lend.",
    "kueue_cohort_subtree_resource_reservations": "Quota that Workloads hold in the queues below.",
    "kueue_cohort_subtree_admitted_active_workloads": "Unfinished Workloads that are admitted in the queues below.",
}
GAUGES = {name: Family(name, text) for name, text in _HELP.items()}

_Levels = Iterator[tuple[str, str, float]]  # each with the gauge's name, its labels and its value


def gauge_samples(report: Report, shared: str) -> Iterator[Sample]:
    """Yield the samples of a queue or a cohort. Each also has the `shared` labels."""
    match report:
        case QueueReport():
            levels = _of_cluster_queue(report, shared)
        case LocalQueueReport():
            levels = _of_local_queue(report, shared)
        case CohortReport():
            levels = _of_cohort(report, shared)
    for name, written_labels, value in levels:
        yield Sample(GAUGES[name], written_labels, value)


def _of_cluster_queue(queue: QueueReport, shared: str) -> _Levels:
    own = labels(shared, cluster_queue=queue.name)
    in_cohort = labels(own, cohort=queue.cohort)
    yield "kueue_pending_workloads", labels(own, status="active"), queue.pending_active
    yield "kueue_pending_workloads", labels(own, status="inadmissible"), queue.pending_inadmissible
    yield "kueue_reserving_active_workloads", own, queue.reserving
    yield "kueue_admitted_active_workloads", own, queue.admitted
    yield "kueue_cluster_queue_weighted_share", in_cohort, queue.weighted_share
    yield "tidegate_pods_short", own, queue.pods_short
    yield "tidegate_cluster_queue_oldest_wait_seconds", own, queue.oldest_wait
    for status in ("active", "pending", "terminating"):
        yield "kueue_cluster_queue_status", labels(own, status=status), status == queue.status
    for level, amounts in (("allocated", queue.allocated), ("idle", queue.idle)):
        for resource, milli in amounts.items():
            yield f"tidegate_cluster_queue_{level}", labels(own, resource=resource), milli / 1000
    for row in queue.quotas:
        of_slot = labels(in_cohort, flavor=row.flavor, resource=row.resource)
        levels = {
            "nominal_quota": row.nominal,
            "borrowing_limit": row.borrowing_limit,
            "lending_limit": row.lending_limit,
            "resource_reservation": row.reserved,
            "resource_usage": row.used,
        }
        for level, amount in levels.items():
            value = math.inf if amount is None else amount / 1000
            yield f"kueue_cluster_queue_{level}", of_slot, value


def _of_local_queue(queue: LocalQueueReport, shared: str) -> _Levels:
    own = labels(shared, name=queue.name, namespace=queue.namespace)
    with_target = labels(own, cluster_queue=queue.cluster_queue)
    yield "kueue_local_queue_pending_workloads", labels(own, status="active"), queue.pending_active
    yield "kueue_local_queue_pending_workloads", labels(own, status="inadmissible"), queue.pending_inadmissible
    yield "kueue_local_queue_reserving_active_workloads", own, queue.reserving
    yield "kueue_local_queue_admitted_active_workloads", own, queue.admitted
    yield "kueue_local_queue_finished_workloads", own, queue.finished
    for status in ("True", "False", "Unknown"):
        yield "kueue_local_queue_status", labels(own, active=status), status == str(queue.active)
    for why, count in queue.unadmitted.items():
        of_cause = labels(with_target, reason=why.reason, underlying_cause=why.underlying_cause)
        yield "kueue_local_queue_unadmitted_workloads", of_cause, count
    yield from _by_slot("kueue_local_queue_resource_reservation", own, queue.reserved)
    yield from _by_slot("kueue_local_queue_resource_usage", own, queue.used)
    if queue.past_usage is not None:
        yield "kueue_local_queue_admission_fair_sharing_usage", with_target, queue.past_usage


def _of_cohort(cohort: CohortReport, shared: str) -> _Levels:
    own = labels(shared, cohort=cohort.name)
    reserved = dict.fromkeys(cohort.quota, 0) | cohort.reserved
    yield "kueue_cohort_info", labels(own, parent_cohort=cohort.parent, root_cohort=cohort.root), 1
    yield "kueue_cohort_weighted_share", own, cohort.weighted_share
    yield "kueue_cohort_subtree_admitted_active_workloads", own, cohort.admitted
    yield from _by_slot("kueue_cohort_subtree_quota", own, cohort.quota)
    yield from _by_slot("kueue_cohort_subtree_resource_reservations", own, reserved)


def _by_slot(name: str, shared: str, amounts: Mapping[FlavorResource, int]) -> _Levels:
    for (flavor, resource), milli in amounts.items():
        yield name, labels(shared, flavor=flavor, resource=resource), milli / 1000
