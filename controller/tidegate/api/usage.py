"""What a Workload has used: as its status keeps it, and as the record that is logged when it ends."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from tidegate.api.fields import Count, Int32, LongName, Name, Timestamp, keyed

RECORD_EVENT = "workload usage"  # the `event` of a record's line in the log

# In whole units such as cores or bytes. It is no quantity, since byte-seconds outgrow those within months.
Amount = Annotated[str, Field(pattern=r"^[0-9]{1,40}(\.[0-9]{1,3})?$")]


def to_amount(thousandths: int) -> str:
    units, rest = divmod(thousandths, 1000)
    return f"{units}.{rest:03}".rstrip("0") if rest else str(units)


def from_amount(amount: str) -> int:
    units, _, rest = amount.partition(".")
    return int(units + rest.ljust(3, "0"))


@dataclass(slots=True, kw_only=True)
class ResourceSeconds:
    """The use of one resource in one flavor."""

    flavor: Name
    """The ResourceFlavor."""
    resource: LongName
    """The resource."""
    seconds: Amount = "0"
    """The amount held, times the seconds for which it was held, up to `until`."""
    held: Amount = "0"
    """The amount held since then."""


@dataclass(slots=True, kw_only=True)
class WorkloadUsage:
    since: Timestamp
    """When the Workload was first admitted."""
    until: Timestamp
    """When its charge last changed."""
    resources: Annotated[tuple[ResourceSeconds, ...], keyed("flavor", "resource", most=1024)] = ()
    """The totals, over all of its admissions."""
    estimated: bool | None = None
    """True if it ran before its usage was counted, and that time is reckoned from the size that it then had."""


@dataclass(slots=True, kw_only=True)
class RecordedPodSet:
    count: Count
    min_count: Count | None = None
    requests: dict[str, Amount] = field(default_factory=dict)  # of one pod


@dataclass(slots=True, kw_only=True)
class UsageRecord:
    """What one Workload has used. It has no `ended_at` until it ends, and no `usage` if it never ran."""

    uid: str
    namespace: str
    workload: str
    kind: str = ""
    job: str = ""
    user: str = ""
    local_queue: str = ""
    cluster_queue: str = ""
    priority: Int32 = 0
    limit_seconds: Count | None = None
    created_at: Timestamp
    ended_at: Timestamp | None = None
    outcome: str = ""
    evictions: Count = 0
    pod_sets: tuple[RecordedPodSet, ...] = ()
    usage: WorkloadUsage | None = None
