"""The rules for resource groups and fair-sharing weights."""

from collections.abc import Iterator
from fractions import Fraction

from tidegate.api.codec import dump
from tidegate.api.quantity import exact_quantity, parse_quantity
from tidegate.api.quota import FairSharing, FlavorQuotas, ResourceGroup, ResourceQuota
from tidegate.api.validation.syntax import Faults, amount_faults, key_faults, name_faults, repeat_faults

MAX_FLAVORS = 256
MAX_RESOURCES = 256
MAX_QUOTAS_IN_GROUP = 512
MIN_WEIGHT = Fraction(1, 10**9)

_GROUPS = "spec.resourceGroups"


def quotas(groups: tuple[ResourceGroup, ...]) -> list[tuple[str, ResourceQuota]]:
    """Every quota, with its path."""
    found = []
    for path, flavor in _flavor_quotas(groups):
        found += [(f"{path}.resources[{index}]", quota) for index, quota in enumerate(flavor.resources)]
    return found


def flavors(groups: tuple[ResourceGroup, ...]) -> list[tuple[str, str]]:
    """The name of every flavor, with its path."""
    return [(f"{path}.name", flavor.name) for path, flavor in _flavor_quotas(groups)]


def _flavor_quotas(groups: tuple[ResourceGroup, ...]) -> Iterator[tuple[str, FlavorQuotas]]:
    for group_index, group in enumerate(groups):
        for index, flavor in enumerate(group.flavors):
            yield f"{_GROUPS}[{group_index}].flavors[{index}]", flavor


def amounts(quota: ResourceQuota) -> dict[str, str]:
    """The quantities that are set, by field name."""
    return {field: amount for field, amount in dump(quota).items() if field != "name"}


def group_faults(groups: tuple[ResourceGroup, ...]) -> Faults:
    covered = [
        (f"{_GROUPS}[{g}].coveredResources[{r}]", resource)
        for g, group in enumerate(groups)
        for r, resource in enumerate(group.covered_resources)
    ]
    for named, what, limit, syntax_faults in (
        (covered, "resources", MAX_RESOURCES, key_faults),
        (flavors(groups), "flavors", MAX_FLAVORS, name_faults),
    ):
        if len(named) > limit:
            yield f"{_GROUPS}: there are {len(named)} {what} in all, and the limit is {limit}"
        for path, name in named:
            yield from syntax_faults(path, name)
        yield from repeat_faults(named)
    for index, group in enumerate(groups):
        yield from _coverage_faults(f"{_GROUPS}[{index}]", group)
    for path, quota in quotas(groups):
        for field, amount in amounts(quota).items():
            yield from amount_faults(f"{path}.{field}", amount)


def _coverage_faults(path: str, group: ResourceGroup) -> Faults:
    count = sum(len(flavor.resources) for flavor in group.flavors)
    if count > MAX_QUOTAS_IN_GROUP:
        yield f"{path}: there are {count} quotas in the group, and the limit is {MAX_QUOTAS_IN_GROUP}"
    for index, flavor in enumerate(group.flavors):
        listed = [quota.name for quota in flavor.resources]
        covered = list(group.covered_resources)
        if listed != covered:
            yield f"{path}.flavors[{index}].resources: must list the coveredResources {covered} in order, not {listed}"


def queue_quota_faults(path: str, quota: ResourceQuota, *, in_cohort: bool) -> Faults:
    given = amounts(quota)
    for lower, upper in (
        ("guarantee", "capability"),
        ("guarantee", "nominalQuota"),
        ("nominalQuota", "capability"),
        ("lendingLimit", "nominalQuota"),
    ):
        if _exceeds(given.get(lower), given.get(upper)):
            yield f"{path}.{lower}: the {quota.name} {lower} {given[lower]} is above the {upper} {given[upper]}"
    for absolute, relative in (("guarantee", "lendingLimit"), ("capability", "borrowingLimit")):
        if absolute in given and relative in given:
            yield (
                f"{path}.{absolute}: {quota.name} has both the {absolute} {given[absolute]} and the {relative} "
                f"{given[relative]}, which set the same limit; keep one"
            )
    if not in_cohort:
        yield from _needless_limit_faults(path, quota, "cohortName")


def cohort_quota_faults(path: str, quota: ResourceQuota, *, has_parent: bool) -> Faults:
    for absolute, relative in (("guarantee", "lendingLimit"), ("capability", "borrowingLimit")):
        if absolute in amounts(quota):
            yield f"{path}.{absolute}: only a ClusterQueue can have a {absolute}; use {relative} here"
    if not has_parent:
        yield from _needless_limit_faults(path, quota, "parentName")


def _needless_limit_faults(path: str, quota: ResourceQuota, missing: str) -> Faults:
    for field, amount in amounts(quota).items():
        if field.endswith("Limit"):
            yield f"{path}.{field}: the {quota.name} {field} {amount} has no meaning without spec.{missing}"


def _exceeds(first: str | None, second: str | None) -> bool:
    # An amount that is faulty by itself has been reported, and says nothing about the other.
    if first is None or second is None or any(amount_faults("", first)) or any(amount_faults("", second)):
        return False
    return parse_quantity(first) > parse_quantity(second)


def weight_faults(sharing: FairSharing | None) -> Faults:
    if sharing is None:
        return
    path = "spec.fairSharing.weight"
    faults = list(amount_faults(path, sharing.weight))
    if faults:
        yield from faults
    elif 0 < exact_quantity(sharing.weight) <= MIN_WEIGHT:
        yield f"{path}: must be 0 or above 1n, not {sharing.weight}"
