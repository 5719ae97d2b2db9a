"""Counts and logs what a write of ours has changed on a Workload."""

import structlog

from tidegate.api.meta import Condition, Object
from tidegate.api.workload import EvictionCount, Workload
from tidegate.lifecycle.conditions import changed_at, true_condition
from tidegate.runtime.metrics import Metrics, Origin
from tidegate.scheduling import Decision, Grow, Preempt
from tidegate.state.tasks import Task
from tidegate.status.waits import queued_at

log = structlog.get_logger()


def report_changes(task: Task, after: Object | None, metrics: Metrics, now: float) -> None:
    before = task.before
    if before is None or not isinstance(after, Workload):
        return
    origin = _origin(after)
    if _turned_true("Finished", before, after):
        metrics.finished(origin)
    if after.status.admission is None:
        return
    key = after.metadata.key
    queue = origin.cluster_queue
    _report_start(before, after, origin, metrics, now)
    eviction = _turned_true("Evicted", before, after)
    if eviction:
        reason = eviction.reason.partition("DueTo")[0]
        metrics.evicted(origin, reason, _underlying_cause(before, after))
        log.info("evicted", workload=key, queue=queue, cause=eviction.message)
    for decision in task.decisions:
        _report_decision(decision, key, queue, metrics)


def _report_start(before: Workload, after: Workload, origin: Origin, metrics: Metrics, now: float) -> None:
    """Report the steps towards running that the write has taken: quota, admission, and ready pods."""
    assert after.status.admission

    def seconds_since(condition: str) -> float:
        return max(0.0, now - changed_at(true_condition(after.status.conditions, condition)))

    waited = max(0.0, now - queued_at(before))
    if before.status.admission is None:
        metrics.quota_reserved(origin, waited)
    if _turned_true("Admitted", before, after):
        for_checks = seconds_since("QuotaReserved") if after.status.admission_checks else None
        metrics.admitted(origin, waited, for_checks)
        pods = sum(assignment.count or 0 for assignment in after.status.admission.pod_set_assignments)
        log.info("admitted", workload=after.metadata.key, queue=origin.cluster_queue, pods=pods)
    ready = _turned_true("PodsReady", before, after)
    if ready and ready.reason == "Started":
        metrics.ready(origin, waited, seconds_since("Admitted"))


def _origin(workload: Workload) -> Origin:
    admission = workload.status.admission
    priority_class = workload.spec.priority_class_ref
    return Origin(
        cluster_queue=admission.cluster_queue if admission else "",
        local_queue=workload.local_queue_key,
        priority_class=priority_class.name if priority_class else "",
    )


def _turned_true(condition: str, before: Workload, after: Workload) -> Condition | None:
    if true_condition(before.status.conditions, condition):
        return None
    return true_condition(after.status.conditions, condition)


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
