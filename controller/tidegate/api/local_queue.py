"""The LocalQueue kind."""

from dataclasses import dataclass, field
from typing import Annotated

from tidegate.api.cluster_queue import QueueStatus, StopPolicy
from tidegate.api.fields import Name, Quantity, Resources, Timestamp, keyed
from tidegate.api.meta import Object
from tidegate.api.quota import FairSharing, FairSharingStatus


@dataclass(slots=True, kw_only=True)
class LocalQueueSpec:
    cluster_queue: Name = ""
    """The ClusterQueue that provides the quota. It cannot be changed."""
    stop_policy: StopPolicy = "None"
    """Hold admits nothing more. HoldAndDrain also evicts what runs."""
    fair_sharing: FairSharing | None = None
    """Under usage-based fair sharing, the queue's past usage is divided by this weight."""


@dataclass(slots=True, kw_only=True)
class LocalResourceUsage:
    """How much of one resource the queue's Workloads hold."""

    name: str
    """The resource."""
    total: Quantity = "0"
    """The amount."""


@dataclass(slots=True, kw_only=True)
class LocalFlavorUsage:
    """How much of one flavor the queue's Workloads hold."""

    name: Name
    """The ResourceFlavor."""
    resources: Annotated[tuple[LocalResourceUsage, ...], keyed("name", most=64)]
    """The amounts, by resource."""


@dataclass(slots=True, kw_only=True)
class AdmissionFairSharingStatus:
    consumed_resources: Resources
    """The quota that was held, as an average in which older samples count for less."""
    last_update: Timestamp
    """When the last of those samples was taken."""


@dataclass(slots=True, kw_only=True)
class LocalFairSharingStatus(FairSharingStatus):
    admission_fair_sharing_status: AdmissionFairSharingStatus | None = None
    """What the queue has used. A controller that starts goes on from here."""


@dataclass(slots=True, kw_only=True)
class LocalQueueStatus(QueueStatus):
    flavors_reservation: Annotated[tuple[LocalFlavorUsage, ...], keyed("name", most=64)] = ()
    """The quota that is held through this queue, by flavor."""
    flavors_usage: Annotated[tuple[LocalFlavorUsage, ...], keyed("name", most=64)] = ()
    """The quota that this queue's admitted Workloads hold, by flavor."""
    fair_sharing: LocalFairSharingStatus | None = None
    """The queue's past usage, under usage-based fair sharing."""


@dataclass(slots=True, kw_only=True)
class LocalQueue(Object):
    """A namespace's way into a ClusterQueue. A Job names it in the label kueue.x-k8s.io/queue-name."""

    spec: LocalQueueSpec = field(default_factory=LocalQueueSpec)
    """Where the queue leads."""
    status: LocalQueueStatus = field(default_factory=LocalQueueStatus)
    """What is in use and what waits."""
