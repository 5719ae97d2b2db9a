"""What `status` answers: the queues, what they hold, and the Jobs that run and wait."""

from dataclasses import dataclass
from typing import Literal

from tidegate.api.visibility.jobs import JobSummary

# All that decisions rest on; the queues, but not all of the rest; or no ClusterQueues.
Visibility = Literal["cluster", "queues", "namespace"]


@dataclass(slots=True, kw_only=True)
class QuotaSummary:
    flavor: str
    resource: str
    used: str
    guarantee: str
    nominal: str  # a cohort's includes its members'
    borrowed: str
    capability: str  # the most that it could ever get
    idle: str  # what a new Job could get now, without preempting
    scarce: bool = False  # it is what limits this flavor, or it is a GPU or the like

    @property
    def matters(self) -> bool:
        """Whether the queue could get any of it, or holds some."""
        return self.capability != "0" or self.used != "0"


@dataclass(slots=True, kw_only=True)
class QueueSummary:
    kind: str
    name: str
    quotas: tuple[QuotaSummary, ...] = ()
    members: tuple["QueueSummary", ...] = ()
    allocated: dict[str, str] | None = None  # of a LocalQueue, whose quota is hidden
    trouble: str = ""
    own: bool = False  # the namespace that was asked about sends Jobs to it


@dataclass(slots=True, kw_only=True)
class DomainRoom:
    """A flavor's nodes, or those of them in one domain, by the flavor's scarcest resource."""

    flavor: str
    level: str  # empty for the whole flavor
    name: str
    nodes: int
    unusable: int  # cordoned, not Ready or tainted; the amounts leave them out
    resource: str
    allocatable: str
    free: str
    most_on_one_node: str
    fragmentation: float  # the part of what is free that is on nodes which are partly in use
    domains: tuple["DomainRoom", ...] = ()


@dataclass(slots=True, kw_only=True)
class OthersTotal:
    """The Jobs in one ClusterQueue whose names the asker may not know."""

    cluster_queue: str
    running: int
    waiting: int
    requests: dict[str, str]  # what those that run are charged for


@dataclass(slots=True, kw_only=True)
class Status:
    sight: Visibility
    queues: tuple[QueueSummary, ...]
    running: tuple[JobSummary, ...]
    waiting: tuple[JobSummary, ...]  # cohort by cohort, in order
    nodes: tuple[DomainRoom, ...] = ()  # of each flavor with a Topology
    others: tuple[OthersTotal, ...] = ()
