"""Counts and logs what our own writes changed on a Workload."""

import time

import structlog

from tidegate.api.meta import Object
from tidegate.api.workload import Workload
from tidegate.lifecycle.conditions import holding, moment, since
from tidegate.runtime.metrics import Metrics
from tidegate.scheduling.decisions import GiveWay, Grow
from tidegate.state.agenda import Task

log = structlog.get_logger()


def observe(task: Task, after: Object | None, metrics: Metrics) -> None:
    before = task.before
    if before is None or not isinstance(after, Workload) or not (admission := after.status.admission):
        return
    queue, key, ref = admission.cluster_queue, after.metadata.key, after.spec.priority_class_ref
    priority_class, was, now = ref.name if ref else "", before.status.conditions, after.status.conditions
    if before.status.admission is None:
        metrics.quota_reserved(queue, priority_class)
    if holding(now, "Admitted") and not holding(was, "Admitted"):
        queued_at = since(holding(was, "Evicted")) or moment(after.metadata.creation_timestamp)
        metrics.admitted(queue, priority_class, max(0.0, time.time() - queued_at))
        log.info("admitted", workload=key, queue=queue, pods=sum(p.count or 0 for p in admission.pod_set_assignments))
    if (eviction := holding(now, "Evicted")) and not holding(was, "Evicted"):
        metrics.evicted(queue, eviction.reason, _underlying_cause(before, after), priority_class)
        log.info("evicted", workload=key, queue=queue, cause=eviction.message)
    for decision in task.decisions:
        if isinstance(decision, Grow):
            metrics.resized(queue, "grow")
            log.info("grown", workload=key, queue=queue, pods=decision.pods)
        elif isinstance(decision, GiveWay) and decision.pods:
            metrics.resized(queue, "shrink")
            log.info("shrinking", workload=key, queue=queue, pods=decision.pods, to_admit=decision.for_key)
        elif isinstance(decision, GiveWay):
            metrics.preempted(decision.for_queue, decision.reason)


def _underlying_cause(before: Workload, after: Workload) -> str:
    was, now = (stats.evictions if (stats := workload.status.scheduling_stats) else () for workload in (before, after))
    return next((count.underlying_cause for count in now if count not in was), "")
