"""Prometheus metrics. Those that Kueue has keep its names and labels, so that dashboards go on working."""

import asyncio
import math
import platform
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from itertools import chain
from types import SimpleNamespace
from typing import Literal, NoReturn

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Info,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from tidegate.kube.watch import LONGEST_STALL
from tidegate.status.queues import QueueReport

Role = Literal["leader", "follower", "standalone"]

_ROLE = "replica_role"
_BY_CLASS = ("cluster_queue", "priority_class", _ROLE)
_BY_QUOTA = ("cohort", "cluster_queue", "flavor", "resource")
_WAIT_BUCKETS = (1, *(2.5 * 2**n for n in range(15)))
_REVIEW_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2)
_LAG_BUCKETS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2, 10)
_SAMPLES_AT_ONCE = 200
_LAG_INTERVAL = 0.025  # a stall may begin at any point of it, and so be this much longer than the lag that it causes

# name: (help, labels)
_QUEUE_GAUGES = {
    "kueue_pending_workloads": ("Workloads that wait for quota.", ("cluster_queue", "status")),
    "kueue_reserving_active_workloads": ("Unfinished Workloads that hold quota.", ("cluster_queue",)),
    "kueue_admitted_active_workloads": ("Unfinished Workloads that are admitted.", ("cluster_queue",)),
    "kueue_cluster_queue_status": ("1 for the status that the queue is in.", ("cluster_queue", "status")),
    "kueue_cluster_queue_weighted_share": ("The queue's fair share.", ("cluster_queue", "cohort")),
    "kueue_cluster_queue_nominal_quota": ("The queue's own quota.", _BY_QUOTA),
    "kueue_cluster_queue_borrowing_limit": ("The most that the queue may borrow; +Inf if unset.", _BY_QUOTA),
    "kueue_cluster_queue_lending_limit": ("The most that the queue lends; +Inf if unset.", _BY_QUOTA),
    "kueue_cluster_queue_resource_reservation": ("Quota that Workloads hold.", _BY_QUOTA),
    "kueue_cluster_queue_resource_usage": ("Quota that admitted Workloads hold.", _BY_QUOTA),
    "tidegate_pods_short": ("Pods that running Jobs want and have not been granted.", ("cluster_queue",)),
    "tidegate_cluster_queue_allocated": ("Quota held, summed over flavors.", ("cluster_queue", "resource")),
    "tidegate_cluster_queue_idle": ("What a new Workload could get now.", ("cluster_queue", "resource")),
}


class Metrics:
    """Counters move as things happen. Gauges cost nothing until a scrape reads them from `queues`."""

    def __init__(self) -> None:
        self.queues: Callable[[], Iterable[QueueReport]] = tuple
        self.usage: Callable[[], Iterable[tuple[tuple[str, ...], float]]] = tuple
        self.role: Role = "standalone"
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        build = {"compiler": platform.python_implementation(), "platform": platform.machine()}
        build["git_version"] = f"v{version('tidegate')}"
        Info("kueue_build", "What is running.", registry=self._registry).info(build)

        self._attempts = self._counter(
            "kueue_admission_attempts", "Rounds in which the scheduler ran.", "result", _ROLE
        )
        self._reserved = self._counter("kueue_quota_reserved_workloads", "Workloads given quota.", *_BY_CLASS)
        self._admitted = self._counter("kueue_admitted_workloads", "Workloads admitted.", *_BY_CLASS)
        self._evicted = self._counter(
            "kueue_evicted_workloads", "Workloads evicted.", "reason", "underlying_cause", *_BY_CLASS
        )
        self._preempted = self._counter(
            "kueue_preempted_workloads", "Workloads preempted.", "preempting_cluster_queue", "reason", _ROLE
        )
        self._resized = self._counter("tidegate_resizes", "Running Jobs grown or shrunk.", "cluster_queue", "direction")
        self._cycle_errors = self._counter("tidegate_scheduling_errors", "Scheduling cycles that raised.", "root")
        self._cycle_errors.labels("")  # so that a healthy controller shows a zero, and not nothing
        self._failed = self._counter("tidegate_write_failures", "Writes that the API server did not take.", "kind")
        histogram = partial(Histogram, registry=self._registry)
        self._attempt_time = histogram(
            "kueue_admission_attempt_duration_seconds", "How long such a round takes.", ("result", _ROLE)
        )
        self._wait_time = histogram(
            "kueue_admission_wait_time_seconds", "From being queued to admission.", _BY_CLASS, buckets=_WAIT_BUCKETS
        )
        self._review_time = histogram(
            "tidegate_webhook_duration_seconds", "How long the review of an object takes.", buckets=_REVIEW_BUCKETS
        )
        self._lag = histogram(
            "tidegate_event_loop_lag_seconds", "How late a timer fires. Webhooks wait as long.", buckets=_LAG_BUCKETS
        )

    async def time_the_loop(self) -> NoReturn:
        """Measure the event loop's lag, until cancelled."""
        while True:
            due = time.monotonic() + _LAG_INTERVAL
            await asyncio.sleep(_LAG_INTERVAL)
            self._lag.observe(max(0.0, time.monotonic() - due))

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

    def cycle_failed(self, root: str) -> None:
        self._cycle_errors.labels(root).inc()

    def write_failed(self, kind: str) -> None:
        self._failed.labels(kind).inc()

    def reviewed(self, seconds: float) -> None:
        self._review_time.observe(seconds)

    def forget(self, cluster_queue: str) -> None:
        """Drop the series of a deleted queue."""
        for metric in (self._reserved, self._admitted, self._wait_time, self._evicted, self._resized):
            metric.remove_by_labels({"cluster_queue": cluster_queue})
        self._cycle_errors.remove_by_labels({"root": cluster_queue})
        self._preempted.remove_by_labels({"preempting_cluster_queue": cluster_queue})

    async def scrape(self) -> bytes:
        """Write out all metrics as text, in short steps: with 300 queues of 30 flavors it takes a second or two."""
        texts: dict[str, bytearray] = {}
        rested = time.monotonic()
        for part in self._parts():
            text = generate_latest(SimpleNamespace(collect=partial(tuple, [part])))
            if part.name in texts:
                texts[part.name] += text.split(b"\n", 2)[2]  # without its HELP and TYPE lines
            else:
                texts[part.name] = bytearray(text)
            if time.monotonic() - rested > LONGEST_STALL:
                await asyncio.sleep(0)
                rested = time.monotonic()
        return b"".join(texts.values())

    def _parts(self) -> Iterator[Metric]:
        """Every family, in parts of few samples. The state may change between two."""
        yield self._leader()
        yield from self._empty_gauges().values()  # so that each has its HELP and TYPE lines, even with no queue
        if self.role != "follower":  # a sum over replicas would otherwise count each queue twice
            for queue in self.queues():
                yield from self._gauges_of(queue)
        for family in chain([self._used()], self._registry.collect()):
            samples = family.samples
            for first in range(0, len(samples) or 1, _SAMPLES_AT_ONCE):
                family.samples = samples[first : first + _SAMPLES_AT_ONCE]
                yield family

    def _leader(self) -> Metric:
        return GaugeMetricFamily("tidegate_leader", "1 on the replica that admits.", value=self.role != "follower")

    def _empty_gauges(self) -> dict[str, GaugeMetricFamily]:
        return {
            name: GaugeMetricFamily(name, text, labels=(*labels, _ROLE))
            for name, (text, labels) in _QUEUE_GAUGES.items()
        }

    def _gauges_of(self, queue: QueueReport) -> Iterable[Metric]:
        gauges = self._empty_gauges()
        for name, labels, value in _gauge_samples(queue):
            gauges[name].add_metric((*labels, self.role), value)
        return gauges.values()

    def _used(self) -> Metric:
        # A standby does report these, so that the largest increase over the replicas has no gap at a failover.
        used = CounterMetricFamily(
            "tidegate_resource_seconds",
            "What admitted Workloads held, times the seconds for which they held it.",
            labels=("namespace", "local_queue", "flavor", "resource"),
        )
        for labels, value in self.usage():
            used.add_metric(labels, value)
        return used

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(name, text, labels, registry=self._registry)


def _gauge_samples(queue: QueueReport) -> Iterator[tuple[str, tuple[str, ...], float]]:
    """Yield the metric, the labels and the value of each of a queue's samples."""
    name = queue.name
    cohort = queue.cohort or ""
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
    for row in queue.quotas:
        levels = {
            "nominal_quota": row.nominal,
            "borrowing_limit": row.borrowing_limit,
            "lending_limit": row.lending_limit,
            "resource_reservation": row.reserved,
            "resource_usage": row.used,
        }
        for level, amount in levels.items():
            value = math.inf if amount is None else amount / 1000
            yield f"kueue_cluster_queue_{level}", (cohort, name, row.flavor, row.resource), value
