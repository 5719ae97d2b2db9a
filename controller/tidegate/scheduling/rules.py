"""What the scheduler is told about queues and cohorts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from tidegate.api.cluster_queue import FlavorFungibility, Preemption
from tidegate.api.configuration import PreemptionStrategy
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.amounts import FlavorResource
from tidegate.scheduling.topology.model import Levels


class Policy(NamedTuple):
    """The settings that hold for every queue."""

    fair_strategies: tuple[PreemptionStrategy, ...] = ()  # none turns fair sharing off
    one_start_at_a_time: bool = False  # `blockAdmission`


class Quota(NamedTuple):
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class FlavorGroup(NamedTuple):
    """A resource group: resources that a pod takes from one flavor, and the flavors in the order to try them."""

    resources: tuple[str, ...]
    flavors: Mapping[str, ResourceFlavorSpec]


class Consumption(NamedTuple):
    """A LocalQueue's past usage by resource, as of one sample."""

    resources: Mapping[str, float]
    at: float


class UsageRules(NamedTuple):
    """Usage-based fair sharing among a ClusterQueue's LocalQueues."""

    half_life: float
    interval: float
    resource_weights: Mapping[str, float]  # 1 where there is none; with none at all, shares of the quota count
    weights: Mapping[str, float]  # of each LocalQueue
    stored: Mapping[str, Consumption] = {}  # what they had consumed before this scheduler began


@dataclass(frozen=True, slots=True, kw_only=True)
class CohortRules:
    parent: str = ""
    quotas: Mapping[FlavorResource, Quota] = field(default_factory=dict)
    weight: Fraction = Fraction(1)
    fault: str = ""  # stops the queues below it


@dataclass(frozen=True, slots=True, kw_only=True)
class QueueRules:
    cohort: str = ""
    groups: tuple[FlavorGroup, ...] = ()
    quotas: Mapping[FlavorResource, Quota] = field(default_factory=dict)
    weight: Fraction = Fraction(1)
    priority: int = 0
    max_wait: float | None = None
    strict: bool = False  # StrictFIFO
    preemption: Preemption = field(default_factory=Preemption)
    fungibility: FlavorFungibility = field(default_factory=FlavorFungibility)
    active: bool = True
    topologies: Mapping[str, Levels] = field(default_factory=dict)  # by flavor, for those that have one
    provisioned: frozenset[str] = frozenset()  # the flavors whose nodes are asked for only once there is quota
    reserve_after: float | None = None
    min_run: float = 0
    by_usage: UsageRules | None = None
