"""Prometheus metrics. Those that Kueue has keep its names and labels, so that dashboards go on working."""

import asyncio
import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from itertools import chain
from types import SimpleNamespace
from typing import Literal, NamedTuple, NoReturn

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
from tidegate.runtime import tallies
from tidegate.runtime.exposition import Family, Page, Sample, labels
from tidegate.runtime.gauges import GAUGES, gauge_samples
from tidegate.runtime.tallies import Tally
from tidegate.status.cohort_reports import CohortReport
from tidegate.status.local_queue_reports import LocalQueueReport
from tidegate.status.reporter import Report, Reporter

Role = Literal["leader", "follower", "standalone"]

_ROLE = "replica_role"
_BY_CLASS = ("cluster_queue", "priority_class", _ROLE)
_WAIT_BUCKETS = (1, *(2.5 * 2**n for n in range(15)))
_REVIEW_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2)
_LAG_BUCKETS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2, 10)
_SAMPLES_AT_ONCE = 200
_LAG_INTERVAL = 0.025  # a stall may begin at any point of it, and so be this much longer than the lag that it causes


class Origin(NamedTuple):
    """What a Workload is counted under."""

    cluster_queue: str
    local_queue: str  # its key
    priority_class: str


class Metrics:
    """Counters move as things happen. Gauges cost nothing until a scrape reads them from `reports`."""

    def __init__(self) -> None:
        self.reports: Callable[[], Iterable[Report | None]] = tuple
        self.is_reported: Callable[[str], bool] = lambda _local_queue: False
        self.cohorts_above: Callable[[str], Iterable[str]] = lambda _cluster_queue: ()
        self.usage: Callable[[], Iterable[tuple[tuple[str, ...], float]]] = tuple
        self.role: Role = "standalone"
        self._of_local_queue: dict[str, Tally] = defaultdict(Tally)
        self._of_cohort: dict[str, Tally] = defaultdict(Tally)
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

    def read_from(self, reporter: Reporter, now: Callable[[], float]) -> None:
        self.reports = lambda: reporter.reports(now())
        self.is_reported = reporter.is_reported
        self.cohorts_above = reporter.cohorts_above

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

    def quota_reserved(self, origin: Origin, waited: float) -> None:
        self._reserved.labels(origin.cluster_queue, origin.priority_class, self.role).inc()
        self._tally(origin, tallies.RESERVED, {tallies.UNTIL_RESERVED: waited})

    def admitted(self, origin: Origin, waited: float, for_checks: float | None) -> None:
        """Count an admission. `for_checks` is the part of the wait that admission checks took, if there were any."""
        self._admitted.labels(origin.cluster_queue, origin.priority_class, self.role).inc()
        self._wait_time.labels(origin.cluster_queue, origin.priority_class, self.role).observe(waited)
        waits = {tallies.UNTIL_ADMITTED: waited}
        if for_checks is not None:
            waits[tallies.FOR_CHECKS] = for_checks
        self._tally(origin, tallies.ADMITTED, waits)
        of_class = labels(priority_class=origin.priority_class)
        for cohort in self.cohorts_above(origin.cluster_queue):
            self._of_cohort[cohort].count(tallies.ADMITTED_BELOW, of_class)

    def ready(self, origin: Origin, waited: float, for_pods: float) -> None:
        self._tally(origin, None, {tallies.UNTIL_READY: waited, tallies.FOR_PODS: for_pods})

    def finished(self, origin: Origin) -> None:
        self._tally(origin, tallies.FINISHED, {})

    def evicted(self, origin: Origin, reason: str, underlying_cause: str) -> None:
        self._evicted.labels(reason, underlying_cause, origin.cluster_queue, origin.priority_class, self.role).inc()
        self._tally(origin, tallies.EVICTED, {}, reason=reason, underlying_cause=underlying_cause)

    def _tally(self, origin: Origin, counter: Family | None, waits: dict[Family, float], **more_labels: str) -> None:
        """Count an event and its waits under the Workload's LocalQueue, if that has metrics."""
        if not self.is_reported(origin.local_queue):
            return
        tally = self._of_local_queue[origin.local_queue]
        own = labels(priority_class=origin.priority_class, **more_labels)
        if counter:
            tally.count(counter, own)
        for histogram, seconds in waits.items():
            tally.observe(histogram, own, seconds)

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

    def local_queue_changed(self, key: str) -> None:
        """Drop the series of a LocalQueue, if it is now deleted or no longer selected."""
        if not self.is_reported(key):
            self._of_local_queue.pop(key, None)

    async def texts(self) -> list[bytearray]:
        """Write out the text of each family, in short steps: with thousands of queues it takes a second or so."""
        page = Page([*GAUGES.values(), *tallies.COUNTERS, *tallies.HISTOGRAMS])
        rested = time.monotonic()
        for _ in chain(self._write_queues(page), self._write_the_rest(page)):
            if time.monotonic() - rested > LONGEST_STALL:
                await asyncio.sleep(0)
                rested = time.monotonic()
        return list(page.texts.values())

    def _write_queues(self, page: Page) -> Iterator[None]:
        """Write one queue or cohort with each step. The state may change between two."""
        if self.role == "follower":  # a sum over replicas would otherwise count each queue twice
            return
        role = labels(replica_role=self.role)
        unseen_cohorts = set(self._of_cohort)
        for report in self.reports():
            if report:
                page.add(gauge_samples(report, role))
                page.add(self._tallied(report, role))
            if isinstance(report, CohortReport):
                unseen_cohorts.discard(report.name)
            yield None
        for name in unseen_cohorts:  # a cohort needs no object, so no deletion tells of its end
            self._of_cohort.pop(name, None)

    def _tallied(self, report: Report, role: str) -> Iterator[Sample]:
        if isinstance(report, LocalQueueReport):
            tally = self._of_local_queue.get(f"{report.namespace}/{report.name}")
            if tally:
                yield from tally.samples(labels(role, name=report.name, namespace=report.namespace))
        elif isinstance(report, CohortReport) and report.name in self._of_cohort:
            yield from self._of_cohort[report.name].samples(labels(role, cohort=report.name))

    def _write_the_rest(self, page: Page) -> Iterator[None]:
        """Write the other families, a few samples with each step."""
        for family in chain([self._leader(), self._used()], self._registry.collect()):
            samples = family.samples
            for first in range(0, len(samples) or 1, _SAMPLES_AT_ONCE):
                family.samples = samples[first : first + _SAMPLES_AT_ONCE]
                page.add_text(family.name, generate_latest(SimpleNamespace(collect=partial(tuple, [family]))))
                yield None

    def _leader(self) -> Metric:
        return GaugeMetricFamily("tidegate_leader", "1 on the replica that admits.", value=self.role != "follower")

    def _used(self) -> Metric:
        # A standby does report these, so that the largest increase over the replicas has no gap at a failover.
        used = CounterMetricFamily(
            "tidegate_resource_seconds",
            "What admitted Workloads held, times the seconds for which they held it.",
            labels=("namespace", "local_queue", "flavor", "resource"),
        )
        for label_values, value in self.usage():
            used.add_metric(label_values, value)
        return used

    def _counter(self, name: str, text: str, *label_names: str) -> Counter:
        return Counter(name, text, label_names, registry=self._registry)
