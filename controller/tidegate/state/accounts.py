"""Adds up the Workloads' resource-seconds for the metrics, and makes each Workload's usage record when it ends."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tidegate.api import names
from tidegate.api.evictions import total_evictions
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.usage import RecordedPodSet, UsageRecord, to_amount
from tidegate.api.workload import PodSet, Workload
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.conditions import true_condition
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.metering import MeterReading, reading_of
from tidegate.state.catalog import Catalog
from tidegate.state.trimming import is_stub

Series = tuple[str, str, str, str]  # namespace, LocalQueue, flavor, resource


def usage_record(workload: Workload, catalog: Catalog, deleted_at: float | None = None) -> UsageRecord:
    """The record of what the Workload has used. If it has not finished, it ends at `deleted_at`, or not at all."""
    metadata = workload.metadata
    spec = workload.spec
    reading = reading_of(workload)
    finished = true_condition(workload.status.conditions, "Finished")
    ended_at = None
    outcome = ""
    if finished:
        ended_at = finished.last_transition_time
        outcome = finished.reason
    elif deleted_at is not None:
        ended_at = from_seconds(deleted_at)
        outcome = "Deleted"
        if reading:
            reading = reading.changed(deleted_at, {})
    owner = next(iter(metadata.owner_references), None)
    job_name = owner.name if owner else ""
    if names.GROUP_WORKLOAD_ANNOTATION in metadata.annotations:  # its owners are its pods
        job_name = metadata.name
    return UsageRecord(
        uid=metadata.uid,
        namespace=metadata.namespace,
        workload=metadata.name,
        kind=owner.kind if owner else "",
        job=job_name,
        user=metadata.annotations.get(names.SUBMITTER_ANNOTATION, ""),
        local_queue=spec.queue_name,
        cluster_queue=catalog.cluster_queue_name(workload),
        priority=spec.priority or 0,
        limit_seconds=spec.maximum_execution_time_seconds,
        created_at=metadata.creation_timestamp,
        ended_at=ended_at,
        outcome=outcome,
        evictions=total_evictions(workload.status),
        pod_sets=tuple(_recorded(pods, metadata.namespace, catalog) for pods in spec.pod_sets),
        usage=reading.stored() if reading else None,
    )


def _recorded(pods: PodSet, namespace: str, catalog: Catalog) -> RecordedPodSet:
    requests = catalog.pod_requests(namespace, pods.template)
    amounts = {resource: to_amount(amount) for resource, amount in requests.items()}
    return RecordedPodSet(count=pods.count, min_count=pods.min_count, requests=amounts)


@dataclass(slots=True)
class _Total:
    """A total that grows steadily: at time t it is `base + rate * t`."""

    base: int = 0
    rate: int = 0
    reported: int = 0

    def add(self, reading: MeterReading, slot: tuple[str, str], sign: int) -> None:
        """Add what a Workload uses of one flavor and resource, or with a sign of -1 take it out again."""
        held = reading.held.get(slot, 0)
        self.base += sign * (reading.totals.get(slot, 0) - held * reading.until)
        self.rate += sign * held


@dataclass(slots=True)
class _WorkloadAccount:
    workload: Workload
    reading: MeterReading | None = None
    is_recorded: bool = False
    live_pods: int | None = None  # when this leader last looked, if it has
    missed_end: float = 0  # when its job ended, if that was before the first look and no pod has stopped since


class Accounts:
    """Follows the stored Workloads. Every replica counts, from its own start; only the leader makes records."""

    def __init__(self, catalog: Catalog) -> None:
        self.records: list[UsageRecord] = []  # to be logged before the next write is sent
        self.leading = False
        self._catalog = catalog
        self._accounts: dict[str, _WorkloadAccount] = {}
        self._closed: dict[str, str] = {}  # the uids of the Workloads of which only a stub is kept, by key
        self._totals: dict[Series, _Total] = defaultdict(_Total)
        self._began: int | None = None

    def follow(self, key: str, workload: Workload | None, now: float) -> None:
        """Take in what is now stored under the key."""
        if self._began is None:
            self._began = int(now)
        if workload and self._closed.get(key) == workload.metadata.uid:
            return
        self._closed.pop(key, None)
        account = self._accounts.get(key)
        if account and (workload is None or workload.metadata.uid != account.workload.metadata.uid):
            del self._accounts[key]
            if account.reading:
                self._move(account, account.reading.changed(account.missed_end or now, {}))
            self._record(account, now)
            account = None
        if workload is None:
            return
        if is_stub(workload):
            self._closed[key] = workload.metadata.uid
            self._accounts.pop(key, None)
            return
        if account is None:
            account = self._accounts[key] = self._opened(workload, self._began)
        elif account.workload is not workload:
            account.workload = workload
            self._move(account, reading_of(workload))
        if true_condition(workload.status.conditions, "Finished"):
            # The leader drops its finalizer only after it has logged the record.
            if not self.leading and names.FINALIZER not in workload.metadata.finalizers:
                account.is_recorded = True
            self._record(account, now)

    def missed_end(self, context: ReconcileContext, job: GenericJob | None) -> float:
        """When the Workload's job ended or was deleted, if no controller saw that happen, or else 0.

        Call it at every reconcile, with the job even if that is on its way out. Pods that outlive their job are
        counted up to when they are seen to stop.
        """
        account = self._accounts.get(context.workload.metadata.key)
        if account is None:
            return 0
        if context.job and not context.job.outcome:
            account.missed_end = 0
        elif account.live_pods is None:
            account.missed_end = min(_end_of(context, job), context.now)
        elif context.pods.live != account.live_pods:
            account.missed_end = 0
        account.live_pods = context.pods.live
        return account.missed_end

    def release(self, key: str, now: float) -> None:
        """Make the record of a Workload that is about to lose our finalizer, and perhaps to vanish."""
        account = self._accounts.get(key)
        if account:
            self._record(account, now)

    def totals(self, now: float) -> Iterator[tuple[Series, float]]:
        """The resource-seconds so far. They never fall, though an end may be dated before it was seen."""
        for series, total in list(self._totals.items()):
            total.reported = max(total.reported, total.base + total.rate * int(now))
            yield series, total.reported / 1000
            namespace, queue, _flavor, _resource = series
            if not total.rate and f"{namespace}/{queue}" not in self._catalog.local_queues:
                del self._totals[series]

    def _opened(self, workload: Workload, began: int) -> _WorkloadAccount:
        account = _WorkloadAccount(workload)
        reading = reading_of(workload)
        if reading and reading.since < began:  # what it used before this process began is not counted
            account.reading = reading.changed(began, {})
        self._move(account, reading)
        return account

    def _move(self, account: _WorkloadAccount, new: MeterReading | None) -> None:
        """Give the account a new reading, and change the totals by the difference."""
        old = account.reading
        if new is None or new == old:
            return
        account.reading = new
        namespace = account.workload.metadata.namespace
        queue = account.workload.spec.queue_name
        for slot in new.totals | new.held:
            total = self._totals[namespace, queue, *slot]
            if old:
                total.add(old, slot, -1)
            total.add(new, slot, +1)

    def _record(self, account: _WorkloadAccount, now: float) -> None:
        if self.leading and not account.is_recorded:
            account.is_recorded = True
            self.records.append(usage_record(account.workload, self._catalog, deleted_at=account.missed_end or now))


def _end_of(context: ReconcileContext, job: GenericJob | None) -> float:
    """When the job ended, by its own word. If it is gone, its Workload was deleted along with it."""
    if job and job.ended_at:
        return job.ended_at
    if context.job or not context.job_uid:
        return 0
    return seconds_of(context.workload.metadata.deletion_timestamp)
