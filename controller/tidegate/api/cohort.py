"""The Cohort kind."""

from dataclasses import dataclass, field

from tidegate.api.fields import Name
from tidegate.api.meta import Object
from tidegate.api.quota import FairSharing, FairSharingStatus, ResourceGroups


@dataclass(slots=True, kw_only=True)
class CohortSpec:
    parent_name: Name = ""
    """The cohort above this one. A cycle stops admission in the whole tree."""
    resource_groups: ResourceGroups = ()
    """Quota that the members share on top of their own, and limits on what they lend to and borrow from the parent."""
    fair_sharing: FairSharing | None = None
    """The cohort's weight in its parent's spare quota, where fair sharing is on."""


@dataclass(slots=True, kw_only=True)
class CohortStatus:
    fair_sharing: FairSharingStatus | None = None
    """The cohort's weighted share, where fair sharing is on."""


@dataclass(slots=True, kw_only=True)
class Cohort(Object):
    """A group of ClusterQueues and other cohorts that lend each other the quota that they do not use."""

    spec: CohortSpec = field(default_factory=CohortSpec)
    """The cohort's place in its tree, and its own quota."""
    status: CohortStatus = field(default_factory=CohortStatus)
    """What the cohort borrows."""
