"""Turns ClusterQueues and Cohorts into the scheduler's rules, and says why a ClusterQueue is inactive."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.configuration import TOPOLOGY_FEATURE_GATE
from tidegate.api.core import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, is_true
from tidegate.api.names import PROVISIONING_CONTROLLER
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.quantity import QuantityError, exact_quantity, parse_quantity
from tidegate.api.quota import FairSharing, ResourceGroup, ResourceQuota
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.timestamps import seconds_of
from tidegate.api.validation import faults
from tidegate.scheduling import CohortRules, Consumption, FlavorGroup, FlavorResource, QueueRules, Quota, UsageRules
from tidegate.state.catalog import Catalog


class InactiveReason(NamedTuple):
    reason: str  # of the Active condition
    cause: str


class RuleCache:
    """The rules of all queues and cohorts. Each is read again only when something that it rests on has changed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.queues: dict[str, QueueRules] = {}
        self.cohorts: dict[str, CohortRules] = {}
        self.inactive: dict[str, InactiveReason | None] = {}

    def follow(self, changed: Mapping[type[Object], set[str]]) -> set[str]:
        """Take in the keys of changed objects, by model. Return the ClusterQueues that were read again or dropped."""
        queues: set[str] = set()
        for model, keys in changed.items():
            queues |= self._resting_on(model, keys)
        for name in sorted(queues):
            self._read_queue(name)
        for name in sorted(changed.get(Cohort, ())):
            self._read_cohort(name)
        return queues

    def _resting_on(self, model: type[Object], keys: set[str]) -> set[str]:
        """The ClusterQueues whose rules may change with these objects."""
        queues = self._catalog.cluster_queues
        local = self._catalog.local_queues
        if model is ClusterQueue:
            return keys
        if model in (Cohort, Namespace, LimitRange, RuntimeClass):
            return set()
        if model in (PriorityClass, WorkloadPriorityClass):
            return {name for name, queue in queues.items() if queue.spec.priority_class_name in keys}
        if model is ResourceFlavor:
            return {name for name, queue in queues.items() if not keys.isdisjoint(flavor_names(queue))}
        if model is LocalQueue:
            named = {local[key].spec.cluster_queue for key in keys if key in local}
            weights = {name: rules.by_usage.weights for name, rules in self.queues.items() if rules.by_usage}
            return {name for name, known in weights.items() if name in named or not keys.isdisjoint(known)}
        return set(queues)

    def _read_queue(self, name: str) -> None:
        queue = self._catalog.cluster_queues.get(name)
        if queue is None:
            self.queues.pop(name, None)
            self.inactive.pop(name, None)
            return
        try:
            self.queues[name], self.inactive[name] = queue_rules(queue, self._catalog)
        except Exception as error:  # a bug that one object sets off stops no other
            self.queues[name] = QueueRules(cohort=queue.spec.cohort_name, active=False)
            self.inactive[name] = InactiveReason("Invalid", f"Tidegate cannot read it: {error!r}")

    def _read_cohort(self, name: str) -> None:
        cohort = self._catalog.all(kinds.COHORT).get(name)
        if cohort is None:
            self.cohorts.pop(name, None)
            return
        try:
            self.cohorts[name] = cohort_rules(cohort)
        except Exception as error:
            self.cohorts[name] = CohortRules(fault=f"Tidegate cannot read it: {error!r}")


def queue_rules(queue: ClusterQueue, catalog: Catalog) -> tuple[QueueRules, InactiveReason | None]:
    spec = queue.spec
    found = faults(queue)
    if found:
        # Its running Workloads still count against the cohort, which gets nothing from it.
        rules = QueueRules(cohort=spec.cohort_name, quotas=_unshared(spec.resource_groups), active=False)
        return rules, InactiveReason("Invalid", "; ".join(found))
    inactive = next(_inactive_reasons(queue, catalog), None)
    topologies = {name: catalog.topologies[name] for name in flavor_names(queue) if name in catalog.topologies}
    if queue.metadata.deletion_timestamp:
        quotas = _unshared(spec.resource_groups)
    else:
        quotas = _quotas(spec.resource_groups)
    rules = QueueRules(
        cohort=spec.cohort_name,
        groups=tuple(
            FlavorGroup(group.covered_resources, {flavor.name: catalog.flavor(flavor.name) for flavor in group.flavors})
            for group in spec.resource_groups
        ),
        quotas=quotas,
        weight=_weight(spec.fair_sharing),
        priority=catalog.queue_priority(queue) or 0,
        max_wait=spec.max_wait_seconds,
        strict=spec.queueing_strategy == "StrictFIFO",
        preemption=spec.preemption,
        fungibility=spec.flavor_fungibility,
        active=inactive is None,
        reserve_after=spec.reserve_after_seconds,
        min_run=spec.min_run_seconds or 0,
        by_usage=_usage_rules(queue, catalog),
        topologies=topologies,
        provisioned=frozenset(name for name in topologies if _is_provisioned(queue, name, catalog)),
    )
    return rules, inactive


def _usage_rules(queue: ClusterQueue, catalog: Catalog) -> UsageRules | None:
    settings = catalog.configuration.admission_fair_sharing
    if not (queue.spec.goes_by_usage and settings):
        return None
    weights: dict[str, float] = {}
    stored = {}
    for key, local in catalog.local_queues.items():
        if local.spec.cluster_queue != queue.metadata.name:
            continue
        weights[key] = 1 if faults(local) else float(_weight(local.spec.fair_sharing))
        consumption = _stored_consumption(local)
        if consumption:
            stored[key] = consumption
    return UsageRules(
        settings.usage_half_life_time,
        settings.usage_sampling_interval,
        settings.resource_weights,
        weights=weights,
        stored=stored,
    )


def _stored_consumption(queue: LocalQueue) -> Consumption | None:
    if queue.status.fair_sharing is None:
        return None
    stored = queue.status.fair_sharing.admission_fair_sharing_status
    if stored is None:
        return None
    amounts = {resource: _amount_or_zero(text) for resource, text in stored.consumed_resources.items()}
    return Consumption(amounts, seconds_of(stored.last_update))


def cohort_rules(cohort: Cohort) -> CohortRules:
    spec = cohort.spec
    found = faults(cohort)
    if found:
        return CohortRules(fault="; ".join(found))
    return CohortRules(parent=spec.parent_name, quotas=_quotas(spec.resource_groups), weight=_weight(spec.fair_sharing))


def flavor_names(queue: ClusterQueue) -> list[str]:
    names = []
    for group in queue.spec.resource_groups:
        names += [flavor.name for flavor in group.flavors]
    return names


def check_names(queue: ClusterQueue) -> list[str]:
    strategy = queue.spec.admission_checks_strategy
    return [rule.name for rule in strategy.admission_checks] if strategy else []


def _is_provisioned(queue: ClusterQueue, flavor: str, catalog: Catalog) -> bool:
    checks = map(catalog.all(kinds.ADMISSION_CHECK).get, catalog.checks_on(queue.metadata.name, (flavor,)))
    return any(check and check.spec.controller_name == PROVISIONING_CONTROLLER for check in checks)


def _topology_reasons(flavor: str, name: str, catalog: Catalog) -> Iterator[InactiveReason]:
    uses = f"ResourceFlavor {flavor} names Topology {name}"
    topology = catalog.all(kinds.TOPOLOGY).get(name)
    if not catalog.configuration.is_topology_aware:
        yield InactiveReason("Invalid", f"{uses}, but the feature gate {TOPOLOGY_FEATURE_GATE} is off")
    elif topology is None:
        yield InactiveReason("TopologyNotFound", f"{uses}, which does not exist")
    elif faults(topology):
        yield InactiveReason("Invalid", f"Topology {name}: {'; '.join(faults(topology))}")
    elif catalog.nodes.unlisted:
        yield InactiveReason("NodesNotListed", f"{uses}, and the cluster's nodes and pods have not been listed yet")


def _inactive_reasons(queue: ClusterQueue, catalog: Catalog) -> Iterator[InactiveReason]:
    if queue.metadata.deletion_timestamp:
        yield InactiveReason("Terminating", "it is being deleted")
    if queue.spec.stop_policy != "None":
        yield InactiveReason("Stopped", f"its stopPolicy is {queue.spec.stop_policy}")
    yield from _flavor_reasons(flavor_names(queue), catalog)
    yield from _check_reasons(check_names(queue), catalog)


def _flavor_reasons(names: list[str], catalog: Catalog) -> Iterator[InactiveReason]:
    flavors = catalog.all(kinds.RESOURCE_FLAVOR)
    missing = [name for name in names if name not in flavors]
    if missing:
        yield InactiveReason("FlavorNotFound", f"there is no ResourceFlavor {', '.join(missing)}")
        return
    for name in names:
        found = faults(flavors[name])
        if found:
            yield InactiveReason("Invalid", f"ResourceFlavor {name}: {'; '.join(found)}")
        topology = flavors[name].spec.topology_name
        if topology and not catalog.ignores_nodes:
            yield from _topology_reasons(name, topology, catalog)


def _check_reasons(names: list[str], catalog: Catalog) -> Iterator[InactiveReason]:
    checks = catalog.all(kinds.ADMISSION_CHECK)
    missing = [name for name in names if name not in checks]
    if missing:
        yield InactiveReason("AdmissionCheckNotFound", f"there is no AdmissionCheck {', '.join(missing)}")
        return
    for name in names:
        found = faults(checks[name])
        if found:
            yield InactiveReason("AdmissionCheckInactive", f"AdmissionCheck {name}: {'; '.join(found)}")
        if not is_true(checks[name].status.conditions, "Active"):
            yield InactiveReason("AdmissionCheckInactive", f"AdmissionCheck {name} is not active")


def _entries(groups: tuple[ResourceGroup, ...]) -> Iterator[tuple[FlavorResource, ResourceQuota]]:
    for group in groups:
        for flavor in group.flavors:
            for quota in flavor.resources:
                yield (flavor.name, quota.name), quota


def _quotas(groups: tuple[ResourceGroup, ...]) -> dict[FlavorResource, Quota]:
    return {key: _quota(given) for key, given in _entries(groups)}


def _quota(given: ResourceQuota) -> Quota:
    nominal = parse_quantity(given.nominal_quota)
    borrowing = None
    if given.capability is not None:
        borrowing = parse_quantity(given.capability) - nominal
    elif given.borrowing_limit is not None:
        borrowing = parse_quantity(given.borrowing_limit)
    lending = None
    if given.guarantee is not None:
        lending = nominal - parse_quantity(given.guarantee)
    elif given.lending_limit is not None:
        lending = parse_quantity(given.lending_limit)
    return Quota(nominal, borrowing, lending)


def _unshared(groups: tuple[ResourceGroup, ...]) -> dict[FlavorResource, Quota]:
    """Quotas that neither borrow nor lend."""
    return {key: Quota(_amount_or_zero(given.nominal_quota), 0, 0) for key, given in _entries(groups)}


def _amount_or_zero(text: str) -> int:
    try:
        return max(0, parse_quantity(text))
    except QuantityError:
        return 0


def _weight(sharing: FairSharing | None) -> Fraction:
    return exact_quantity(sharing.weight) if sharing else Fraction(1)
