"""What the scheduler returns."""

from typing import Literal, NamedTuple

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.sizes import Counts
from tidegate.scheduling.topology.model import Places, PodsByNode

Reason = Literal[
    "InClusterQueue", "InCohortReclamation", "InCohortFairSharing", "InCohortReclaimWhileBorrowing", "Loan", "JobEnded"
]


class Admit(NamedTuple):
    key: str
    queue: str
    counts: Counts
    units: tuple[Usage, ...]  # one pod's usage, for each pod set
    at: float
    places: Places = ()
    loan: bool = False  # all of it


class Grow(NamedTuple):
    """Grow the elastic pod set to `pods`."""

    key: str
    pods: int
    unit: Usage
    places: Places = ()
    loan: bool = True  # false for a scale-up that its owner asked for


class Pause(NamedTuple):
    """Note since when there has been room for the Workload to grow. With infinity, there is none any more."""

    key: str
    room_since: float


class Preempt(NamedTuple):
    """Shrink the elastic pod set to `pods`. With 0, evict the Workload."""

    key: str
    pods: int
    reason: Reason
    for_key: str
    for_queue: str
    most_on_nodes: PodsByNode = ()  # the pods that may stay, on each node where some are to stop


class Reassign(NamedTuple):
    """Give places to the pods that had none, as after the loss of a node. Any that are still missing found no room."""

    key: str
    places: Places


Decision = Admit | Grow | Pause | Preempt | Reassign


class CycleError(NamedTuple):
    """A cycle raised. Its decisions are dropped, and its cohort tree is tried again later."""

    key: str  # the name of the tree's root
    error: Exception
