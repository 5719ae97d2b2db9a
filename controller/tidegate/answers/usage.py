"""Who used what: resource-hours in a period, added up from usage records or from the Workloads that still exist."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from tidegate.answers.snapshot import Snapshot
from tidegate.answers.unnamed import all_unnamed, is_unnamed
from tidegate.api import kinds
from tidegate.api.fields import ALWAYS_WRITTEN
from tidegate.api.local_queue import LocalQueue
from tidegate.api.names import POD_GROUP
from tidegate.api.quantity import by_scarcity, is_bytes
from tidegate.api.spelling import suggestion
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.usage import UsageRecord
from tidegate.api.workload import Workload
from tidegate.errors import CommandError
from tidegate.lifecycle.metering import MeterReading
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

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AGO = re.compile(r"(\d{1,9}(?:\.\d+)?)([smhdw])")


@dataclass(frozen=True)
class UsageRow:
    group: dict[str, str]  # by what the report is grouped by; "" where it is not known
    workloads: int
    resource_seconds: dict[str, float]  # by resource, in whole units such as cores or bytes

    def hours(self, resources: Sequence[str]) -> list[float]:
        """Return the usage of each resource as people count it: in GPU-hours, core-hours or GiB-hours."""
        return [_hours(resource, self.resource_seconds.get(resource, 0)) for resource in resources]


@dataclass(frozen=True, kw_only=True)
class UsageReport:
    since: str | None = None
    until: str | None = None
    by: list[str]
    resources: Annotated[list[str], ALWAYS_WRITTEN]
    rows: Annotated[list[UsageRow], ALWAYS_WRITTEN]
    notes: Annotated[list[str], ALWAYS_WRITTEN]  # what it cannot see, and what is not exact


def _hours(resource: str, seconds: float) -> float:
    unit = GIB if is_bytes(resource) else 1
    return seconds / 3600 / unit


def hours_title(resource: str) -> str:
    return f"{resource} {'GiB-hours' if is_bytes(resource) else 'hours'}"


def groups_in(text: str) -> list[str]:
    """Read what to group by, such as `namespace,user`."""
    groups = list(dict.fromkeys(word.strip().lower() for word in text.split(",")))
    for name in groups:
        if name not in GROUPS:
            raise CommandError(f"--by: {name!r} is none of {', '.join(GROUPS)}{suggestion(name, GROUPS)}")
    return groups


def period_of(since: str | None, until: str | None, now: float) -> tuple[float | None, float | None]:
    """Read the start and the end of a period. None is no limit."""
    start = _moment("--since", since, now)
    end = _moment("--until", until, now)
    if start is not None and start >= (end or now):
        latest = f"--until {until}" if until else "now"
        raise CommandError(f"--since {since} must be before {latest}")
    return start, end


def _moment(option: str, text: str | None, now: float) -> float | None:
    """Read a time ago, such as 1d12h, or a date. The result is at least 1, since 0 would mean no limit."""
    if text is None:
        return None
    if text and not _AGO.sub("", text):
        ago = sum(float(count) * _UNITS[unit] for count, unit in _AGO.findall(text))
        return max(1, int(now - ago))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise CommandError(f"{option}: must be like 7d, 12h, 2026-12-01 or 2026-12-01T09:00Z, not {text!r}") from None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return max(1, moment.timestamp())


def job_name(record: UsageRecord) -> str:
    """Return the name by which `status` and `why` know the record's job, such as team/jobset/train."""
    if is_unnamed(record.job):
        return record.job
    if not record.job:
        return f"{record.namespace}/{record.workload}"
    kind = record.kind.lower()
    if kind in ("", "job"):
        return f"{record.namespace}/{record.job}"
    if kind == "pod" and record.job == record.workload:
        kind = POD_GROUP
    return f"{record.namespace}/{kind}/{record.job}"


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
    workloads = (obj for obj in snapshot.objects if isinstance(obj, Workload))
    live = [usage_record(each, catalog) for each in workloads if each.status.usage or each.status.admission]
    records = [record if snapshot.shows(record.namespace) else _unnamed(record) for record in (*live, *logged)]
    notes = []
    if "Workload" in snapshot.hidden:
        notes.append(f"Hidden from you: the Workloads outside namespace {snapshot.namespace}.")
    if len(records) == len(live):
        notes.append(
            "Workloads that have been deleted are missing; the usage records in the controller's log have them."
        )
    end = min(until or math.inf, snapshot.now)
    return usage(records, by, since, end, namespace=namespace, notes=notes)


def _unnamed(record: UsageRecord) -> UsageRecord:
    """Return the record with one phrase for each name, so that it adds up with the others of its ClusterQueue."""
    phrase = all_unnamed(record.cluster_queue)
    return replace(record, namespace=phrase, workload=phrase, job=phrase, user=phrase, local_queue=phrase)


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
    workloads = Counter[tuple[str, ...]]()
    doubts = Counter[str]()
    for record in distinct(records):
        if not record.usage or namespace not in (None, record.namespace):
            continue
        part = _part_in_period(MeterReading.of(record.usage), since, until)
        groups = set()
        for (flavor, resource), used in part.seconds.items():
            group = _group_of(record, flavor, by)
            seconds[group][resource] += used
            groups.add(group)
        workloads.update(groups)
        if groups:
            doubts["partial"] += part.is_partial
            doubts["estimated"] += part.is_estimated
            doubts["anonymous"] += "user" in by and not record.user

    rows = []
    for group, by_resource in sorted(seconds.items()):
        rounded = {resource: round(used, 3) for resource, used in sorted(by_resource.items())}
        rows.append(UsageRow(dict(zip(by, group, strict=True)), workloads[group], rounded))
    resources = {resource for row in rows for resource in row.resource_seconds}
    return UsageReport(
        since=None if since is None else from_seconds(since),
        until=None if until is None else from_seconds(until),
        by=list(by),
        resources=sorted(resources, key=by_scarcity),
        rows=rows,
        notes=[*notes, *_doubt_notes(doubts)],
    )


class _PartInPeriod(NamedTuple):
    """What one Workload used within the period of a report."""

    seconds: dict[tuple[str, str], float]  # by flavor and resource, in whole units, without zeros
    is_partial: bool  # some of its total lies outside the period
    is_estimated: bool


def _part_in_period(meter: MeterReading, since: float | None, until: float | None) -> _PartInPeriod:
    """Take the period's share of the metered totals, and add what has been held since the meter was last read."""
    start = since or -math.inf
    end = until or meter.until
    share = _overlap(meter.since, meter.until, start, end) / max(1, meter.until - meter.since)
    unmetered_seconds = _overlap(meter.until, end, start, end)
    seconds = {}
    for slot, total in meter.totals.items():
        used = total * share + meter.held.get(slot, 0) * unmetered_seconds
        if used:
            seconds[slot] = used / 1000
    return _PartInPeriod(seconds, is_partial=0 < share < 1, is_estimated=meter.estimated)


def _group_of(record: UsageRecord, flavor: str, by: Sequence[str]) -> tuple[str, ...]:
    def value(column: str) -> str:
        if column == "flavor":
            return flavor
        if column == "job" and "namespace" in by:
            return job_name(record).removeprefix(f"{record.namespace}/")
        if column == "job":
            return job_name(record)
        return str(getattr(record, GROUPS[column]))

    return tuple(map(value, by))


def _doubt_notes(doubts: Counter[str]) -> Iterator[str]:
    for doubt, count in doubts.items():
        if count:
            yield _DOUBTS[doubt].format("1 Workload" if count == 1 else f"{count} Workloads")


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
