"""What the scheduler is told about a Workload: what it asks for, and what it has.

Throughout the package, an `entry` is a WorkloadInfo, a `holder` is one that has a grant, and a `unit` is the usage of
one pod.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.scheduling.amounts import FlavorResource, Usage, add_to
from tidegate.scheduling.pause import MEETING, NO_PAUSE, GrowthPause
from tidegate.scheduling.sizes import NO_PODS, Counts, Sizes, fewest, pods_in
from tidegate.scheduling.topology.model import NodeTest, Places, Requests, TopologyRequest, trimmed

Rank = tuple[int, int]  # (queue priority, Workload priority)
QueueOrder = tuple[int, float, str]


def share_a_namespace(key: str, other: str) -> bool:
    """Whether two Workloads are of one namespace, so that what is said of one may name the other."""
    return key.partition("/")[0] == other.partition("/")[0]


def mention(key: str, *, is_named: bool) -> str:
    """Word a Workload for a message."""
    return f"Workload {key}" if is_named else "a Workload of another namespace"


def pods_text(count: int) -> str:
    return "1 pod" if count == 1 else f"{count} pods"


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
    steps: Sequence[int] = ()  # if any: the only counts below the wanted one that it can use. See `Sizes.between`

    def in_steps(self, steps: Sequence[int]) -> "PodSet":
        """The pod set that can use only these counts. Its minimum is rounded up to one of them."""
        if not steps:
            return self
        least = steps[bisect_left(steps, self.minimum)]
        return self._replace(minimum=min(least, self.wanted), steps=steps)

    def at_most(self, count: int) -> "PodSet":
        """The pod set with no more than that many pods. When fewer than its minimum are left, that is its minimum."""
        if count >= self.wanted:
            return self
        return self._replace(wanted=count, minimum=min(count, self.minimum))


class Demand(NamedTuple):
    """What a Workload asks for."""

    pod_sets: tuple[PodSet, ...]
    priority: int = 0
    resizable: bool = False  # it can shrink and grow while it runs
    elastic: int = 0  # the index of the only pod set that can have fewer pods than it wants
    has_started: bool = False  # it was found running, so it goes first, and its pods need no places

    @property
    def elastic_pods(self) -> PodSet:
        return self.pod_sets[self.elastic]

    @property
    def sizes(self) -> Sizes:
        """The sizes with which it can start."""
        wanted = tuple([pods.wanted for pods in self.pod_sets])
        pods = self.elastic_pods
        return Sizes.between(wanted, self.elastic, min(pods.minimum, pods.wanted), pods.wanted, pods.steps)

    def step_from(self, size: Counts) -> int:
        """How many pods the smallest growth from that size adds. That is 1 unless it can use only some sizes."""
        larger = self.sizes.above(size)
        return larger[0][self.elastic] - pods_in(size, self.elastic) if larger else 1


class Grant(NamedTuple):
    """The quota that a Workload has. Two sizes tell its state:

    running    held == planned
    shrinking  held > planned
    evicted    planned is NO_PODS
    lingering  planned is NO_PODS: its job has ended, and its pods run until somebody needs their quota
    nominated  held is NO_PODS: it waits for other pods to stop
    """

    units: tuple[Usage, ...]  # for each pod set
    held: Counts  # charged now, stopping pods included
    planned: Counts  # charged once every stop that is under way has ended
    floor: Counts  # the pods above this are a loan; NO_PODS if it started as one
    since: float
    freed_for: str = ""  # whom the stopping pods make room for
    evictable: bool = True
    places: Places = ()
    excess: Usage = {}  # noqa: RUF012 (what its pods use beyond their units, until it is evicted)
    stopping: Usage = {}  # noqa: RUF012 (beyond `held`: old pods that stop beside their replacements)
    resumable: bool = True  # if not, an eviction ends it
    lingers: bool = False
    is_starting: bool = False  # its pods are not ready, and under `blockAdmission` nobody else starts until they are
    has_ready_pod: bool = True  # without one it does not grow
    room_since: float = math.inf  # since when it could have grown, but for its pause

    @classmethod
    def of(cls, counts: Counts, units: tuple[Usage, ...], now: float, places: Places = ()) -> "Grant":
        """The grant of a Workload that is admitted now, with these pods."""
        charged = tuple(map(_without_zeros, units))
        since = now // 1  # a status keeps whole seconds
        return cls(charged, counts, counts, counts, since, places=places)

    def usage(self, counts: Counts) -> Usage:
        """What it takes at that size."""
        if not counts:
            return {}
        usage = dict(self.excess)
        for unit, pods in zip(self.units, counts, strict=True):
            if pods:
                add_to(usage, unit, pods)
        return usage

    def change(self, before: Counts, after: Counts) -> Usage:
        """By how much its usage changes between two sizes. An amount that stays the same is left out."""
        change: Usage = {}
        for index, unit in enumerate(self.units):
            pods = pods_in(after, index) - pods_in(before, index)
            if pods:
                add_to(change, unit, pods)
        if self.excess and bool(before) != bool(after):
            add_to(change, self.excess, +1 if after else -1)
        return change

    def uses_any(self, slots: Set[FlavorResource]) -> bool:
        for unit in self.units:
            if not slots.isdisjoint(unit):
                return True
        return not slots.isdisjoint(self.excess)

    def as_loan(self) -> "Grant":
        return self._replace(floor=NO_PODS)

    def running_at(self, counts: Counts) -> "Grant":
        return self._replace(held=counts, planned=counts)

    def preempted(self, counts: Counts, for_key: str) -> "Grant":
        return self._replace(planned=counts, floor=fewest(self.floor, counts), freed_for=for_key)

    def released(self, held: Counts) -> "Grant":
        """The grant once pods have ended, and only these are still charged."""
        planned = fewest(self.planned, held)
        return self._replace(
            held=held,
            planned=planned,
            floor=fewest(self.floor, planned),
            freed_for=self.freed_for if planned < held else "",
            places=trimmed(self.places, held),
        )


def _without_zeros(unit: Usage) -> Usage:
    """Leave out a flavor that was given for its nodes alone. It comes with an amount of 0, which is no charge."""
    return {slot: amount for slot, amount in unit.items() if amount}


class Timing(NamedTuple):
    """What bears on when a Workload ends or grows. It is no part of the Demand, so that more demands are equal."""

    limit: float = math.inf  # the seconds that were left of it when it was admitted, or that are left while it waits
    backfill: bool = False  # it takes reserved quota as a loan
    delay: float = 0  # from its grant to its admission, which admission checks put off
    is_service: bool = False  # it never ends, neither by itself nor by a limit
    pause: GrowthPause = NO_PAUSE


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
    def elastic_unit(self) -> Usage:
        """What one more pod would take, or one fewer would free."""
        return self.granted.units[self.demand.elastic]

    def elastic_pods_in(self, counts: Counts) -> int:
        return pods_in(counts, self.demand.elastic)

    @property
    def resizes(self) -> Sizes:
        """The sizes to which it can shrink or grow."""
        return self.resizes_from(self.granted.planned)

    def resizes_from(self, size: Counts) -> Sizes:
        """The sizes to which it could go from that one. There are none unless it is resizable, and has pods."""
        demand = self.demand
        if not (demand.resizable and size):
            return Sizes(size, demand.elastic, steps=(), most=0)
        pods = demand.elastic_pods
        most = max(pods.wanted, size[demand.elastic])
        return Sizes.between(size, demand.elastic, max(1, pods.minimum), most, pods.steps)

    def after_returning_loan(self, down_to: int) -> Counts:
        """The size nearest to that many elastic pods to which it can shrink by returning its loan."""
        grant = self.granted
        sizes = self.resizes.below(grant.planned).at_least(self.elastic_pods_in(grant.floor))
        return sizes.rounded_down(down_to) if sizes else grant.planned

    @property
    def admitted_at(self) -> float:
        return self.granted.since + self.timing.delay

    @property
    def deadline(self) -> float:
        """When its limit ends it."""
        return self.admitted_at + self.timing.limit

    @property
    def met_at(self) -> float:
        """When its ranks are taken to have met after their last resize. Until then, no preemptor shrinks them."""
        resized_at = self.timing.pause.resized_at
        is_of_this_admission = resized_at >= self.granted.since // 1
        return resized_at + MEETING if is_of_this_admission else -math.inf

    def is_pausing(self, now: float) -> bool:
        """Whether it may not grow yet, even if there is room."""
        pause = self.timing.pause
        return pause != NO_PAUSE and pause.ends_at(min(self.granted.room_since, now)) > now

    def queue_order(self) -> QueueOrder:
        """A sort key: the highest priority first, then the oldest."""
        return -self.demand.priority, self.queued_at, self.key

    def victim_order(self) -> tuple[int, bool, float, float, str]:
        """A sort key: the lowest priority first, then those that an eviction does not end, then the newest."""
        grant = self.granted
        return self.demand.priority, not grant.resumable, -grant.since, -self.queued_at, self.key

    def facts(self) -> tuple[object, ...]:
        """A value that is equal for two states of a Workload that the scheduler would treat alike."""
        return self.queue, self.demand, self.queued_at, self.grant or self.waiting_since, self.timing, self.local_queue
