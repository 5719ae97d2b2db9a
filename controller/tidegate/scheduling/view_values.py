"""The values with which a `view` answers. None of them leads to the scheduler, and no later fact changes one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from tidegate.scheduling.amounts import FlavorResource, Usage
from tidegate.scheduling.model import Demand, Grant, Timing, WorkloadInfo
from tidegate.scheduling.rules import QueueRules, Quota
from tidegate.scheduling.sizes import Counts, pods_in
from tidegate.scheduling.topology.model import NodeInfo

Amounts = Mapping[FlavorResource, int]


class TreeName(NamedTuple):
    """Names a cohort tree. The root alone would not do, since a queue may be named like a cohort."""

    root: str
    first_queue: str


class QueueView(NamedTuple):
    """A ClusterQueue's rules, and its place among the cohorts."""

    name: str
    tree: TreeName
    rules: QueueRules
    cohorts: tuple[str, ...]  # from its own up to the root
    active: bool
    ceiling: Amounts  # the most that it could ever get


class QuotaView(NamedTuple):
    """The quota and usage of a ClusterQueue, or of a cohort with its members."""

    name: str
    is_queue: bool
    has_parent: bool
    active: bool
    members: tuple["QuotaView", ...]
    quotas: Mapping[FlavorResource, Quota]  # its own
    total: Amounts  # its own quota, and what its members lend
    ceiling: Amounts  # the most that it could ever get
    # These three have every slot in which it or a member has a quota.
    nominal: Amounts  # its members' included
    used: Amounts  # what pods occupy now
    free: Amounts  # what a newcomer can have at once


@dataclass(frozen=True, slots=True)
class WorkloadView:
    """A Workload that waits in its queue, or has a grant. Counts of pods are over all pod sets."""

    key: str
    queue: str
    demand: Demand
    timing: Timing
    grant: Grant | None

    @classmethod
    def of(cls, entry: WorkloadInfo) -> Self:
        return cls(entry.key, entry.queue, entry.demand, entry.timing, entry.grant)

    @property
    def priority(self) -> int:
        return self.demand.priority

    @property
    def granted(self) -> Grant:
        assert self.grant is not None, f"{self.key} is pending"
        return self.grant

    @property
    def held_pods(self) -> int:
        """The pods that it is charged for now."""
        return sum(self.grant.held) if self.grant else 0

    @property
    def held_elastic_pods(self) -> int:
        return pods_in(self.granted.held, self.demand.elastic)

    @property
    def planned_pods(self) -> int:
        """The pods that it will have once every stop that is under way has ended."""
        return sum(self.grant.planned) if self.grant else 0

    @property
    def pods_on_loan(self) -> int:
        return self.planned_pods - sum(self.granted.floor)

    @property
    def is_losing_pods(self) -> bool:
        return self.planned_pods < self.held_pods

    @property
    def is_nominated(self) -> bool:
        """Whether quota is kept for it while other pods stop."""
        return self.grant is not None and not self.grant.held

    @property
    def held_usage(self) -> Usage:
        return self.granted.usage(self.granted.held)

    @property
    def flavors(self) -> tuple[str, ...]:
        """The flavors of its grant, by name."""
        grant = self.granted
        usage = grant.usage(grant.held or grant.planned)  # a nominated Workload holds nothing yet
        return tuple(sorted({flavor for flavor, _ in usage}))


class Start(NamedTuple):
    """How a pending Workload would start, and at whose cost."""

    counts: Counts
    evicted: tuple[str, ...]
    shrunk: tuple[tuple[str, int], ...]  # each key, with the pods that it keeps of its elastic pod set


class NodeView(NamedTuple):
    """A node in a Topology. The amounts are by resource, for those that it has."""

    info: NodeInfo
    path: tuple[str, ...]  # its value for each level
    used: Mapping[str, int]  # by any pod, queued or not
    free: Mapping[str, int]  # what a new pod can have at once
    free_without_workloads: Mapping[str, int]  # what the pods outside the queues leave


class LackOnNodes(NamedTuple):
    """What a Workload needs in one domain of a flavor's nodes, and what the domain that comes closest has."""

    flavor: str
    message: str
    level: str  # ONE_NODE if not one pod fits, and empty if any nodes would do
    domain: str
    pods: int
    room: int  # in pods
    resource: str  # the one that runs out; the amounts below are of it
    needed: int
    free: int
    holders: tuple[tuple[str, int], ...]  # each Workload's key and amount, the largest first
    of_other_pods: int  # those outside the queues
