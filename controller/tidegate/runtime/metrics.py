"""Prometheus metrics. Those that Kueue has keep its names and labels, so that dashboards go on working."""

import platform
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily

from tidegate.state.report import QueueReport

Role = Literal["leader", "follower", "standalone"]

_ROLE = "replica_role"
_BY_CLASS = ("cluster_queue", "priority_class", _ROLE)
_BY_QUOTA = ("cohort", "cluster_queue", "flavor", "resource")
_WAIT_BUCKETS = (1, *(2.5 * 2**n for n in range(15)))
_REVIEW_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2)

# name: (help, labels)
_QUEUE_GAUGES = {
    "kueue_pending_workloads": ("Workloads that wait for quota.", ("cluster_queue", "status")),
    "kueue_reserving_active_workloads": ("Unfinished Workloads that hold quota.", ("cluster_queue",)),
    "kueue_admitted_active_workloads": ("Unfinished Workloads that are admitted.", ("cluster_queue",)),
    "kueue_cluster_queue_status": ("1 for the status that the queue is in.", ("cluster_queue", "status")),
    "kueue_cluster_queue_weighted_share": ("The queue's fair share.", ("cluster_queue", "cohort")),
    "kueue_cluster_queue_nominal_quota": ("The queue's own quota.", _BY_QUOTA),
    "kueue_cluster_queue_borrowing_limit": ("The most that the queue may borrow, if it has a limit.", _BY_QUOTA),
    "kueue_cluster_queue_lending_limit": ("The most that the queue lends, if it has a limit.", _BY_QUOTA),
    "kueue_cluster_queue_resource_reservation": ("Quota that Workloads hold.", _BY_QUOTA),
    "kueue_cluster_queue_resource_usage": ("Quota that admitted Workloads hold.", _BY_QUOTA),
    "tidegate_pods_short": ("Pods that running Jobs want and have not been granted.", ("cluster_queue",)),
    "tidegate_cluster_queue_allocated": ("Quota held, summed over flavors.", ("cluster_queue", "resource")),
    "tidegate_cluster_queue_idle": ("What a new Workload could get now.", ("cluster_queue", "resource")),
}


class Metrics:
    """Events are counted as they happen. Levels cost nothing until a scrape reads them from `queues`."""

    def __init__(self) -> None:
        self.queues: Callable[[], Iterable[QueueReport]] = tuple
        self.role: Role = "standalone"
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._build = [f"v{version('tidegate')}", platform.python_implementation(), platform.machine()]

        self._attempts = self._counter("kueue_admission_attempts", "Scheduling passes.", "result", _ROLE)
        self._reserved = self._counter("kueue_quota_reserved_workloads", "Workloads given quota.", *_BY_CLASS)
        self._admitted = self._counter("kueue_admitted_workloads", "Workloads admitted.", *_BY_CLASS)
        self._evicted = self._counter(
            "kueue_evicted_workloads", "Workloads evicted.", "reason", "underlying_cause", *_BY_CLASS
        )
        self._preempted = self._counter(
            "kueue_preempted_workloads", "Workloads preempted.", "preempting_cluster_queue", "reason", _ROLE
        )
        self._resized = self._counter("tidegate_resizes", "Running Jobs grown or shrunk.", "cluster_queue", "direction")
        self._failed = self._counter("tidegate_write_failures", "Writes that the API server did not take.", "kind")
        self._attempt_time = Histogram(
            "kueue_admission_attempt_duration_seconds",
            "How long a scheduling pass takes.",
            ("result", _ROLE),
            registry=self._registry,
        )
        self._wait_time = Histogram(
            "kueue_admission_wait_time_seconds",
            "From a Workload's creation or requeueing to its admission.",
            _BY_CLASS,
            buckets=_WAIT_BUCKETS,
            registry=self._registry,
        )
        self._review_time = Histogram(
            "tidegate_webhook_duration_seconds",
            "How long the review of an object takes.",
            buckets=_REVIEW_BUCKETS,
            registry=self._registry,
        )

    def attempt(self, seconds: float, admitted: bool) -> None:
        result = "success" if admitted else "inadmissible"
        self._attempts.labels(result, self.role).inc()
        self._attempt_time.labels(result, self.role).observe(seconds)

    def quota_reserved(self, cluster_queue: str, priority_class: str) -> None:
        self._reserved.labels(cluster_queue, priority_class, self.role).inc()

    def admitted(self, cluster_queue: str, priority_class: str, waited_seconds: float) -> None:
        self._admitted.labels(cluster_queue, priority_class, self.role).inc()
        self._wait_time.labels(cluster_queue, priority_class, self.role).observe(waited_seconds)

    def evicted(self, cluster_queue: str, reason: str, underlying_cause: str, priority_class: str) -> None:
        self._evicted.labels(reason, underlying_cause, cluster_queue, priority_class, self.role).inc()

    def preempted(self, preempting_cluster_queue: str, reason: str) -> None:
        self._preempted.labels(preempting_cluster_queue, reason, self.role).inc()

    def resized(self, cluster_queue: str, direction: str) -> None:
        self._resized.labels(cluster_queue, direction).inc()

    def write_failed(self, kind: str) -> None:
        self._failed.labels(kind).inc()

    def reviewed(self, seconds: float) -> None:
        self._review_time.observe(seconds)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        build = GaugeMetricFamily(
            "kueue_build_info", "What is running.", labels=("git_version", "compiler", "platform")
        )
        build.add_metric(self._build, 1)
        yield build
        yield GaugeMetricFamily("tidegate_leader", "1 on the replica that admits.", value=self.role != "follower")
        gauges = {
            name: GaugeMetricFamily(name, text, labels=(*labels, _ROLE))
            for name, (text, labels) in _QUEUE_GAUGES.items()
        }
        # A standby reports no queues, or a sum over replicas would count each of them twice.
        for queue in self.queues() if self.role != "follower" else ():
            for name, labels, value in _levels(queue):
                gauges[name].add_metric((*labels, self.role), value)
        yield from gauges.values()

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(name, text, labels, registry=self._registry)


def _levels(queue: QueueReport) -> Iterator[tuple[str, tuple[str, ...], float]]:
    name, cohort = queue.name, queue.cohort or ""
    yield "kueue_pending_workloads", (name, "active"), queue.pending_active
    yield "kueue_pending_workloads", (name, "inadmissible"), queue.pending_inadmissible
    yield "kueue_reserving_active_workloads", (name,), queue.reserving
    yield "kueue_admitted_active_workloads", (name,), queue.admitted
    yield "kueue_cluster_queue_weighted_share", (name, cohort), queue.weighted_share
    yield "tidegate_pods_short", (name,), queue.pods_short
    for status in ("active", "pending", "terminating"):
        yield "kueue_cluster_queue_status", (name, status), status == queue.status
    for level, amounts in (("allocated", queue.allocated), ("idle", queue.idle)):
        for resource, milli in amounts.items():
            yield f"tidegate_cluster_queue_{level}", (name, resource), milli / 1000
    levels = ("nominal_quota", "borrowing_limit", "lending_limit", "resource_reservation", "resource_usage")
    for flavor, resource, *row in queue.quotas:
        for level, amount in zip(levels, row, strict=True):
            if amount is not None:
                yield f"kueue_cluster_queue_{level}", (cohort, name, flavor, resource), amount / 1000
