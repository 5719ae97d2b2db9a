"""Quotas and their usage, as ClusterQueues and Cohorts spell them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from tidegate.api.fields import Name, Quantity, keyed


@dataclass(slots=True, kw_only=True)
class ResourceQuota:
    """The quota of one resource in one flavor."""

    name: str
    """The resource, such as cpu, memory, pods or example.com/gpu."""
    nominal_quota: Quantity
    """How much is owned here. What is not in use can be lent within the cohort."""
    borrowing_limit: Quantity | None = None
    """The most that may be borrowed on top of the nominal quota. Unset, there is no limit."""
    lending_limit: Quantity | None = None
    """The most of the nominal quota that may be lent. Unset, all of it may."""
    guarantee: Quantity | None = None
    """The part of the nominal quota that is never lent. Use either this or lendingLimit."""
    capability: Quantity | None = None
    """The most that may ever be in use, borrowing included. Use either this or borrowingLimit."""


@dataclass(slots=True, kw_only=True)
class FlavorQuotas:
    """The quotas in one flavor."""

    name: Name
    """The ResourceFlavor. Nothing is admitted while it does not exist."""
    resources: Annotated[tuple[ResourceQuota, ...], keyed("name", least=1, most=64)]
    """One quota for each covered resource, in the same order."""


@dataclass(slots=True, kw_only=True)
class ResourceGroup:
    """Resources that a pod must get from one and the same flavor."""

    covered_resources: Annotated[tuple[str, ...], Field(min_length=1, max_length=64)]
    """The resources of this group. A resource belongs to one group only."""
    flavors: Annotated[tuple[FlavorQuotas, ...], keyed("name", least=1, most=64)]
    """The flavors that offer them, in the order in which they are tried."""


ResourceGroups = Annotated[tuple[ResourceGroup, ...], Field(max_length=16)]


@dataclass(slots=True, kw_only=True)
class FairSharing:
    """How much of the spare quota is due, where fair sharing is on."""

    weight: Quantity = "1"
    """What is borrowed is divided by this to give the share. With 0, everyone else comes first."""


@dataclass(slots=True, kw_only=True)
class FairSharingStatus:
    """The share under fair sharing."""

    weighted_share: int
    """The largest borrowed fraction of any lendable resource, divided by the weight, times 1000. Lower goes first."""


@dataclass(slots=True, kw_only=True)
class ResourceUsage:
    """How much of one resource is held."""

    name: str
    """The resource."""
    total: Quantity = "0"
    """All that is held, borrowed or not."""
    borrowed: Quantity = "0"
    """The part above the nominal quota."""


@dataclass(slots=True, kw_only=True)
class FlavorUsage:
    """How much of one flavor is held."""

    name: Name
    """The ResourceFlavor."""
    resources: Annotated[tuple[ResourceUsage, ...], keyed("name", most=64)]
    """The amounts, by resource."""
