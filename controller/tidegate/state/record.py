"""What is remembered about one Workload, or about a Job that has none yet. All of it can be rebuilt."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.api.workload import Workload
from tidegate.lifecycle.case import Pods
from tidegate.scheduling.decisions import Decision
from tidegate.scheduling.demand import PodSet
from tidegate.scheduling.explain import Wait
from tidegate.state.tallies import Contribution

FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 60.0


def backoff(failures: int) -> float:
    return min(FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF)


class Shape(NamedTuple):
    """What a Workload's spec asks for, worked out once."""

    pod_sets: tuple[PodSet, ...]
    fault: str = ""


@dataclass(slots=True, eq=False)
class Record:
    key: str
    workload: Workload | None = None
    shape: Shape | None = None

    # What the scheduler and the statuses were last told.
    facts: tuple[object, ...] | None = None
    obstacle: Wait | None = None  # what keeps it out of line
    contribution: Contribution | None = None

    # Work under way. One request at a time, so that each is judged on the outcome of the last.
    decisions: tuple[Decision, ...] = ()  # assumed by the scheduler, not yet stored
    busy: bool = False
    deciding: bool = False  # the request under way carries decisions
    rechecked: Pods | None = None
    doubted: bool = False
    pods_added_at: float = 0.0

    wake_at: float = math.inf
    failures: int = 0
    retry_at: float = 0.0
    told: tuple[str, float] = ("", 0.0)  # the last thing that its owner was told about its wait, and when
