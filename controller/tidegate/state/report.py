"""What a ClusterQueue looks like from outside, for the metrics. Amounts are integer milli-units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple


class QuotaRow(NamedTuple):
    flavor: str
    resource: str
    nominal: int
    borrowing_limit: int | None
    lending_limit: int | None
    reserved: int
    used: int


@dataclass(frozen=True, slots=True)
class QueueReport:
    name: str
    cohort: str
    status: Literal["active", "pending", "terminating"]
    pending_active: int
    pending_inadmissible: int
    reserving: int
    admitted: int
    pods_short: int
    weighted_share: float
    allocated: Mapping[str, int]
    idle: Mapping[str, int]
    quotas: tuple[QuotaRow, ...]
