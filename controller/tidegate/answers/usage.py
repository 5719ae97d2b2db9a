"""Who used what: resource-hours in a period, added up from usage records or from the Workloads that still exist."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from tidegate.answers.snapshot import Snapshot
from tidegate.api import kinds
from tidegate.api.fields import ALWAYS_WRITTEN
from tidegate.api.local_queue import LocalQueue
from tidegate.api.quantity import by_scarcity, is_bytes
from tidegate.api.timestamps import from_seconds
from tidegate.api.usage import UsageRecord
from tidegate.api.workload import Workload
from tidegate.lifecycle.conditions import seconds_of
from tidegate.lifecycle.metering import Reading
from tidegate.state.accounts import usage_record
from tidegate.state.catalog import Catalog

# What a report can be grouped by, and the record's field for each. A flavor belongs to a resource, not to a record.
GROUPS = {
    "namespace": "namespace",
    "user": "user",
    "queue": "local_queue",
    "clusterqueue": "cluster_queue",
    "flavor": "",
    "kind": "kind",
    "job": "job",
    "outcome": "outcome",
}
GIB = 2**30


@dataclass(frozen=True)
class UsageRow:
    group: dict[str, str]  # by what the report is grouped by; "" where it is not known
    workloads: int
    resource_seconds: dict[str, float]  # by resource, in whole units such as cores or bytes


@dataclass(frozen=True)
class UsageReport:
    since: str | None
    until: str | None
    by: list[str]
    resources: Annotated[list[str], ALWAYS_WRITTEN]
    rows: Annotated[list[UsageRow], ALWAYS_WRITTEN]
    notes: Annotated[list[str], ALWAYS_WRITTEN]  # what it cannot see, and what is not exact


def hours(resource: str, seconds: float) -> float:
    """Resource-seconds as people count them: GPU-hours, core-hours or GiB-hours."""
    return seconds / 3600 / (GIB if is_bytes(resource) else 1)


def hours_title(resource: str) -> str:
    return f"{resource} {'GiB-hours' if is_bytes(resource) else 'hours'}"


def cluster_usage(
    snapshot: Snapshot,
    by: Sequence[str] = ("namespace",),
    since: float | None = None,
    until: float | None = None,
    *,
    namespace: str | None = None,
    logged: Iterable[UsageRecord] = (),
) -> UsageReport:
    """The usage of the snapshot's Workloads, and of any `logged` records of others, in one namespace or in all."""
    catalog = Catalog(snapshot.configuration)
    for obj in snapshot.objects:
        if isinstance(obj, LocalQueue):
            catalog.replace(kinds.LOCAL_QUEUE, obj.metadata.key, obj)
    live = [usage_record(obj, catalog) for obj in snapshot.objects if isinstance(obj, Workload)]
    records, notes = [*live, *logged], []
    if "Workload" in snapshot.hidden:
        notes.append(f"Hidden from you: the Workloads outside namespace {snapshot.namespace}.")
    if len(records) == len(live):
        notes.append(
            "Workloads that have been deleted are missing; the usage records in the controller's log have them."
        )
    return usage(records, by, since, min(until or math.inf, snapshot.now), namespace=namespace, notes=notes)


def usage(
    records: Iterable[UsageRecord],
    by: Sequence[str] = ("namespace",),
    since: float | None = None,
    until: float | None = None,
    *,
    namespace: str | None = None,
    notes: Sequence[str] = (),
) -> UsageReport:
    """Add the records up. Each Workload counts once, and one that still runs counts up to `until`."""
    seconds: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    workloads, doubts = Counter[tuple[str, ...]](), Counter[str]()
    for record in distinct(records):
        if not record.usage or namespace not in (None, record.namespace):
            continue
        reading, groups = Reading.of(record.usage), set()
        start, end = since or -math.inf, until or reading.until
        share = _overlap(reading.since, reading.until, start, end) / max(1, reading.until - reading.since)
        running = _overlap(reading.until, end, start, end)
        for (flavor, resource), total in reading.totals.items():
            if used := total * share + reading.held.get((flavor, resource), 0) * running:
                group = tuple(flavor if name == "flavor" else getattr(record, GROUPS[name]) for name in by)
                seconds[group][resource] += used / 1000
                groups.add(group)
        workloads.update(groups)
        if groups:
            doubts.update(
                partial=0 < share < 1, estimated=reading.estimated, anonymous="user" in by and not record.user
            )
    rows = [
        UsageRow(dict(zip(by, group, strict=True)), workloads[group], {k: round(v, 3) for k, v in sorted(used.items())})
        for group, used in sorted(seconds.items())
    ]
    resources = sorted({resource for row in rows for resource in row.resource_seconds}, key=by_scarcity)
    said = [_DOUBTS[doubt].format(f"{n} Workload{'s' * (n > 1)}") for doubt, n in doubts.items() if n]
    first, last = (None if moment is None else from_seconds(moment) for moment in (since, until))
    return UsageReport(first, last, list(by), resources, rows, [*notes, *said])


def distinct(records: Iterable[UsageRecord]) -> list[UsageRecord]:
    """One record for each Workload. A failover may log one twice; the earliest end is the true one."""
    first: dict[str, UsageRecord] = {}
    for record in sorted(records, key=lambda record: seconds_of(record.ended_at) or math.inf):
        first.setdefault(record.uid, record)
    return list(first.values())


def _overlap(start: float, end: float, other_start: float, other_end: float) -> float:
    return max(0, min(end, other_end) - max(start, other_start))


_DOUBTS = {
    "partial": "{} ran across an edge of the period. The part inside is taken in proportion to time.",
    "estimated": "{} ran before usage was counted. That time is estimated from the last admission alone.",
    "anonymous": "No submitter is known for {}.",
}
