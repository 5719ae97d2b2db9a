"""What operators have set up: the scheduler's input, other than the Workloads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from tidegate.api.cluster_queue import FlavorFungibility, Preemption
from tidegate.api.configuration import PreemptionStrategy
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.demand import Slot
from tidegate.scheduling.quota import Quota


class Policy(NamedTuple):
    """The settings that hold for every queue."""

    fair_strategies: tuple[PreemptionStrategy, ...] = ()  # none turns fair sharing off
    one_start_at_a_time: bool = False


class Group(NamedTuple):
    """Resources that a pod takes from one and the same flavor, and the flavors in the order to try them."""

    resources: tuple[str, ...]
    flavors: Mapping[str, ResourceFlavorSpec]


@dataclass(frozen=True, slots=True, kw_only=True)
class CohortRules:
    parent: str = ""
    quotas: Mapping[Slot, Quota] = field(default_factory=dict)
    weight: Fraction = Fraction(1)
    fault: str = ""  # stops the queues below it


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueRules:
    cohort: str = ""
    groups: tuple[Group, ...] = ()
    quotas: Mapping[Slot, Quota] = field(default_factory=dict)
    weight: Fraction = Fraction(1)
    priority: int = 0
    max_wait: float | None = None
    strict: bool = False
    preemption: Preemption = field(default_factory=Preemption)
    fungibility: FlavorFungibility = field(default_factory=FlavorFungibility)
    active: bool = True
