"""What the scheduler takes (rules and Workloads) and what it returns (decisions).

Amounts are integers, in thousandths. Throughout the package, `slot` is one FlavorResource, `entry` is a WorkloadInfo,
and `holder` is a WorkloadInfo that has a grant.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from tidegate.api.cluster_queue import FlavorFungibility, Preemption
from tidegate.api.configuration import PreemptionStrategy
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.topology.model import Levels, NodeTest, Places, Requests, TopologyRequest, trimmed

ONE_POD = 1000

FlavorResource = tuple[str, str]
Usage = dict[FlavorResource, int]
Counts = tuple[int, ...]  # pods, one number for each pod set
Rank = tuple[int, int]  # (queue priority, Workload priority)
Reason = Literal[
    "InClusterQueue", "InCohortReclamation", "InCohortFairSharing", "InCohortReclaimWhileBorrowing", "Loan", "JobEnded"
]


def scaled(unit: Usage, times: int) -> Usage:
    return {slot: amount * times for slot, amount in unit.items()}


def combined(first: Usage, second: Usage) -> Usage:
    return first | {slot: first.get(slot, 0) + amount for slot, amount in second.items()}


def units_to_cover(amount: int, unit: int) -> int:
    return -(-amount // unit)


def pods_text(count: int) -> str:
    return f"{count} pod{'' if count == 1 else 's'}"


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


class Placement(NamedTuple):
    """Where a pod may run."""

    selector: tuple[tuple[str, str], ...] = ()
    affinity: tuple[tuple[NodeTest, ...], ...] = ()  # a node must pass every test of any one term
    tolerations: tuple[tuple[str, str, str, str], ...] = ()  # (key, operator, value, effect)
    topology: TopologyRequest | None = None
    on_node: Requests | None = None  # what it takes of a node, if the Configuration charges something else
    zero_requests: tuple[str, ...] = ()  # the resources that it asks for 0 of
    apart: tuple[str, ...] = ()  # node labels, each of whose values takes only one of these pods
    refused_by: tuple[str, ...] = ()  # the hosts on which kube-scheduler has turned such pods down
    flavors: frozenset[str] = frozenset()  # the only ones that it may have, if any are named


class PodSet(NamedTuple):
    requests: tuple[tuple[str, int], ...]  # of one pod, by resource name, without zeros
    wanted: int
    minimum: int
    placement: Placement = Placement()


class Demand(NamedTuple):
    """What a Workload asks for."""

    pod_sets: tuple[PodSet, ...]
    priority: int = 0
    resizable: bool = False
    elastic: int = 0  # the index of the pod set that is resized
    has_started: bool = False  # it was found running, so its pods need no places and no turn to start

    @property
    def elastic_pods(self) -> PodSet:
        return self.pod_sets[self.elastic]

    @property
    def slack(self) -> int:
        """How many pods it can do without."""
        return sum(pods.wanted - pods.minimum for pods in self.pod_sets)

    def counts(self, fewer: int) -> Counts:
        """The wanted counts less `fewer` pods of the slack, which the pod sets give up in proportion."""
        slack = self.slack or 1
        return tuple(pods.wanted - (pods.wanted - pods.minimum) * fewer // slack for pods in self.pod_sets)


class Grant(NamedTuple):
    """The quota that a Workload has: a fixed `base`, and a count of units.

    A unit is one pod of the elastic pod set, or of the only one. Several pod sets that are all fixed are one unit.

    running    held == planned
    shrinking  held > planned > 0
    evicted    held > planned == 0
    nominated  held == 0 < planned: it waits for other pods to stop
    lingering  held > planned == 0: its job has ended, and its pods run until somebody needs their quota
    """

    unit: Usage
    held: int  # charged now, stopping pods included
    planned: int  # charged once every stop that is under way has ended
    floor: int  # units above this are a loan; 0 if it started as one
    since: float
    freed_for: str = ""  # whom the stopping pods make room for
    evictable: bool = True
    base: Usage = {}  # noqa: RUF012 (never changed in place)
    places: Places = ()
    stopping: Usage = {}  # noqa: RUF012 (held besides, by stopping pods that others have replaced)
    resumable: bool = True  # if not, an eviction ends it
    lingers: bool = False

    @classmethod
    def of(cls, demand: Demand, counts: Counts, units: tuple[Usage, ...], now: float, places: Places = ()) -> "Grant":
        """The grant of a Workload that is admitted now, with these pods."""
        elastic = demand.elastic if len(counts) == 1 or (demand.resizable and counts[demand.elastic]) else None
        # A flavor that is given for its nodes alone comes with an amount of 0, which is no charge.
        units = tuple({slot: amount for slot, amount in unit.items() if amount} for unit in units)
        base: Usage = {}
        for index, unit in enumerate(units):
            if index != elastic:
                base = combined(base, scaled(unit, counts[index]))
        since = now // 1  # a status keeps whole seconds
        if elastic is None:
            return cls(base, 1, 1, 1, since, places=places)
        count = counts[elastic]
        return cls(units[elastic], count, count, count, since, base=base, places=places)

    def usage(self, count: int) -> Usage:
        """What it takes with that many units. With none it is evicted, and takes nothing."""
        return combined(self.base, scaled(self.unit, count)) if count else {}

    def as_loan(self) -> "Grant":
        return self._replace(floor=0)

    def grown(self, count: int) -> "Grant":
        return self._replace(held=count, planned=count)

    def preempted(self, count: int, for_key: str) -> "Grant":
        return self._replace(planned=count, floor=min(self.floor, count), freed_for=for_key)

    def released(self, held: int) -> "Grant":
        """The grant once pods have ended, and only `held` units are still charged."""
        planned = min(self.planned, held)
        freed_for = self.freed_for if planned < held else ""
        floor, places = min(self.floor, planned), self.places and trimmed(self.places, held)
        return self._replace(held=held, planned=planned, floor=floor, freed_for=freed_for, places=places)


class Timing(NamedTuple):
    """What bears on when a Workload must end. It is no part of the Demand, or equal demands would differ."""

    limit: float = math.inf  # the seconds that were left of it when it was admitted, or that are left while it waits
    backfill: bool = False  # it takes reserved quota as a loan
    delay: float = 0  # from its grant to its admission, which admission checks put off


UNTIMED = Timing()


@dataclass(slots=True, eq=False)
class WorkloadInfo:
    """A Workload as the scheduler sees it: pending, or with a grant."""

    key: str
    queue: str
    demand: Demand
    queued_at: float  # for its order in the queue
    waiting_since: float  # for `maxWaitSeconds` and `reserveAfterSeconds`
    grant: Grant | None = None
    timing: Timing = UNTIMED
    local_queue: str = ""  # for usage-based fair sharing

    @property
    def priority(self) -> int:
        return self.demand.priority

    @property
    def granted(self) -> Grant:
        assert self.grant is not None, f"{self.key} is pending"
        return self.grant

    @property
    def has_places(self) -> bool:
        return self.grant is not None and bool(self.grant.places)

    @property
    def admitted_at(self) -> float:
        return self.granted.since + self.timing.delay

    @property
    def deadline(self) -> float:
        """When its limit ends it."""
        return self.admitted_at + self.timing.limit

    def queue_order(self) -> tuple[int, float, str]:
        return -self.demand.priority, self.queued_at, self.key

    def victim_order(self) -> tuple[int, bool, float, float, str]:
        grant = self.granted
        return self.demand.priority, not grant.resumable, -grant.since, -self.queued_at, self.key

    def facts(self) -> tuple[object, ...]:
        """A value that is equal for two states of a Workload that the scheduler would treat alike."""
        return self.queue, self.demand, self.queued_at, self.grant or self.waiting_since, self.timing, self.local_queue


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


class Preempt(NamedTuple):
    """Shrink the elastic pod set to `pods`. With 0, evict the Workload."""

    key: str
    pods: int
    reason: Reason
    for_key: str
    for_queue: str


class Reassign(NamedTuple):
    """Give places to the pods that had none, as after the loss of a node. Any that are still missing found no room."""

    key: str
    places: Places


Decision = Admit | Grow | Preempt | Reassign


class CycleError(NamedTuple):
    """A cycle raised. Its decisions are dropped, and its cohort tree is tried again later."""

    key: str  # the name of the tree's root
    error: Exception
