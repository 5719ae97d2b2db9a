"""Counts and logs what a write of ours has changed on a Workload."""

import structlog

from tidegate.api.meta import Object, is_true
from tidegate.api.timestamps import seconds_of
from tidegate.api.workload import EvictionCount, Workload
from tidegate.lifecycle.conditions import changed_at, true_condition
from tidegate.runtime.metrics import Metrics
from tidegate.scheduling import Decision, Grow, Preempt
from tidegate.state.tasks import Task

log = structlog.get_logger()


def report_changes(task: Task, after: Object | None, metrics: Metrics, now: float) -> None:
    before = task.before
    if before is None or not isinstance(after, Workload) or after.status.admission is None:
        return
    admission = after.status.admission
    queue = admission.cluster_queue
    key = after.metadata.key
    priority_class = after.spec.priority_class_ref.name if after.spec.priority_class_ref else ""
    if before.status.admission is None:
        metrics.quota_reserved(queue, priority_class)

    earlier_eviction = true_condition(before.status.conditions, "Evicted")
    if is_true(after.status.conditions, "Admitted") and not is_true(before.status.conditions, "Admitted"):
        queued_at = changed_at(earlier_eviction) or seconds_of(after.metadata.creation_timestamp)
        metrics.admitted(queue, priority_class, max(0.0, now - queued_at))
        pods = sum(assignment.count or 0 for assignment in admission.pod_set_assignments)
        log.info("admitted", workload=key, queue=queue, pods=pods)

    eviction = true_condition(after.status.conditions, "Evicted")
    if eviction and not earlier_eviction:
        reason = eviction.reason.partition("DueTo")[0]
        metrics.evicted(queue, reason, _underlying_cause(before, after), priority_class)
        log.info("evicted", workload=key, queue=queue, cause=eviction.message)
    for decision in task.decisions:
        _report_decision(decision, key, queue, metrics)


def _report_decision(decision: Decision, key: str, queue: str, metrics: Metrics) -> None:
    if isinstance(decision, Grow):
        metrics.resized(queue, "grow")
        log.info("grown", workload=key, queue=queue, pods=decision.pods)
    elif isinstance(decision, Preempt) and decision.pods:
        metrics.resized(queue, "shrink")
        log.info("shrinking", workload=key, queue=queue, pods=decision.pods, to_admit=decision.for_key)
    elif isinstance(decision, Preempt):
        metrics.preempted(decision.for_queue, decision.reason)


def _underlying_cause(before: Workload, after: Workload) -> str:
    """The cause of the eviction whose count has just gone up."""
    earlier = _eviction_counts(before)
    return next((count.underlying_cause for count in _eviction_counts(after) if count not in earlier), "")


def _eviction_counts(workload: Workload) -> tuple[EvictionCount, ...]:
    stats = workload.status.scheduling_stats
    return stats.evictions if stats else ()
