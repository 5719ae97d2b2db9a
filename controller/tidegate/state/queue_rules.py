"""ClusterQueues and Cohorts, turned into the scheduler's rules."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.meta import is_true
from tidegate.api.quantity import QuantityError, exact_quantity, parse_quantity
from tidegate.api.quota import FairSharing, ResourceGroup, ResourceQuota
from tidegate.api.validation import faults
from tidegate.scheduling.demand import Slot
from tidegate.scheduling.quota import Quota
from tidegate.scheduling.rules import CohortRules, Group, QueueRules
from tidegate.state.catalog import Catalog


class Trouble(NamedTuple):
    """Why a ClusterQueue is inactive."""

    reason: str
    cause: str


def queue_rules(queue: ClusterQueue, catalog: Catalog) -> tuple[QueueRules, Trouble | None]:
    spec = queue.spec
    if found := faults(queue):
        # Its running Workloads still count against the cohort, which gets nothing from it.
        rules = QueueRules(cohort=spec.cohort_name, quotas=_unshared(spec.resource_groups), active=False)
        return rules, Trouble("Invalid", "; ".join(found))
    trouble = next(_troubles(queue, catalog), None)
    rules = QueueRules(
        cohort=spec.cohort_name,
        groups=tuple(
            Group(group.covered_resources, {flavor.name: catalog.flavor(flavor.name) for flavor in group.flavors})
            for group in spec.resource_groups
        ),
        quotas=(_unshared if queue.metadata.deletion_timestamp else _quotas)(spec.resource_groups),
        weight=_weight(spec.fair_sharing),
        priority=catalog.queue_priority(queue) or 0,
        max_wait=spec.max_wait_seconds,
        strict=spec.queueing_strategy == "StrictFIFO",
        preemption=spec.preemption,
        fungibility=spec.flavor_fungibility,
        active=trouble is None,
    )
    return rules, trouble


def cohort_rules(cohort: Cohort) -> CohortRules:
    spec = cohort.spec
    if found := faults(cohort):
        return CohortRules(fault="; ".join(found))
    return CohortRules(parent=spec.parent_name, quotas=_quotas(spec.resource_groups), weight=_weight(spec.fair_sharing))


def flavor_names(queue: ClusterQueue) -> list[str]:
    return [flavor.name for group in queue.spec.resource_groups for flavor in group.flavors]


def check_names(queue: ClusterQueue) -> list[str]:
    strategy = queue.spec.admission_checks_strategy
    return [rule.name for rule in strategy.admission_checks] if strategy else []


def _troubles(queue: ClusterQueue, catalog: Catalog) -> Iterator[Trouble]:
    if queue.metadata.deletion_timestamp:
        yield Trouble("Terminating", "it is being deleted")
    if queue.spec.stop_policy != "None":
        yield Trouble("Stopped", f"its stopPolicy is {queue.spec.stop_policy}")
    flavors, checks = catalog.all(kinds.RESOURCE_FLAVOR), catalog.all(kinds.ADMISSION_CHECK)
    if missing := [name for name in flavor_names(queue) if name not in flavors]:
        yield Trouble("FlavorNotFound", f"there is no ResourceFlavor {', '.join(missing)}")
    for name in flavor_names(queue):
        if found := faults(flavors[name]):
            yield Trouble("Invalid", f"ResourceFlavor {name}: {'; '.join(found)}")
    if missing := [name for name in check_names(queue) if name not in checks]:
        yield Trouble("AdmissionCheckNotFound", f"there is no AdmissionCheck {', '.join(missing)}")
    for name in check_names(queue):
        if found := faults(checks[name]):
            yield Trouble("AdmissionCheckInactive", f"AdmissionCheck {name}: {'; '.join(found)}")
        if not is_true(checks[name].status.conditions, "Active"):
            yield Trouble("AdmissionCheckInactive", f"AdmissionCheck {name} is not active")


def _entries(groups: tuple[ResourceGroup, ...]) -> Iterator[tuple[Slot, ResourceQuota]]:
    for group in groups:
        for flavor in group.flavors:
            for quota in flavor.resources:
                yield (flavor.name, quota.name), quota


def _quotas(groups: tuple[ResourceGroup, ...]) -> dict[Slot, Quota]:
    return {slot: _quota(given) for slot, given in _entries(groups)}


def _quota(given: ResourceQuota) -> Quota:
    nominal = parse_quantity(given.nominal_quota)
    borrowing, lending, guarantee, capability = (
        None if text is None else parse_quantity(text)
        for text in (given.borrowing_limit, given.lending_limit, given.guarantee, given.capability)
    )
    return Quota(
        nominal,
        borrowing if capability is None else capability - nominal,
        lending if guarantee is None else nominal - guarantee,
    )


def _unshared(groups: tuple[ResourceGroup, ...]) -> dict[Slot, Quota]:
    return {slot: Quota(_amount_or_zero(given.nominal_quota), 0, 0) for slot, given in _entries(groups)}


def _amount_or_zero(text: str) -> int:
    try:
        return max(0, parse_quantity(text))
    except QuantityError:
        return 0


def _weight(sharing: FairSharing | None) -> Fraction:
    return exact_quantity(sharing.weight) if sharing else Fraction(1)
