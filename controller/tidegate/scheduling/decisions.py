"""What the scheduler decides. Each decision is already assumed in its books when it is handed out."""

from typing import Literal, NamedTuple

from tidegate.scheduling.demand import Counts, Usage

PreemptionReason = Literal[
    "InClusterQueue", "InCohortReclamation", "InCohortFairSharing", "InCohortReclaimWhileBorrowing"
]
Reason = PreemptionReason | Literal["Loan"]


class Admit(NamedTuple):
    key: str
    queue: str
    counts: Counts
    units: tuple[Usage, ...]  # one pod's usage, for each pod set
    at: float


class Grow(NamedTuple):
    key: str
    pods: int
    unit: Usage


class GiveWay(NamedTuple):
    """Shrink to `pods`. With 0 it is an eviction."""

    key: str
    pods: int
    reason: Reason
    for_key: str
    for_queue: str


Decision = Admit | Grow | GiveWay
