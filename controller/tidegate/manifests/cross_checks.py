"""Finds the faults between objects: repeats, missing flavors, cycles, starving queues, and quotas beyond the Nodes."""

from collections.abc import Iterator

from tidegate.api.advice import missing_flavors
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.configuration import Configuration
from tidegate.api.core import PriorityClass
from tidegate.api.node import Node
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.quantity import exact_quantity, parse_quantity
from tidegate.api.quota import ResourceQuota
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.validation import faults
from tidegate.manifests.capacity import quotas_above_capacity
from tidegate.manifests.collection import Collection
from tidegate.manifests.documents import Finding


def cross_findings(objects: Collection) -> Iterator[Finding]:
    yield from objects.repeats()
    yield from _flavor_findings(objects)
    parents = {name: cohort.spec.parent_name for name, cohort in objects.of(Cohort).items()}
    yield from _cycle_findings(objects, parents)
    yield from _starvation_findings(objects, parents)


def _flavor_findings(objects: Collection) -> Iterator[Finding]:
    flavors = objects.names(ResourceFlavor)
    holders: list[ClusterQueue | Cohort] = [*objects.of(ClusterQueue).values(), *objects.of(Cohort).values()]
    for holder in holders:
        document = objects.document(holder)
        for fault in missing_flavors(holder.spec.resource_groups, flavors):
            if flavors:
                yield document.error(fault)
            else:  # they may all be in the cluster
                yield document.warning(f"{fault} in these files")


def capacity_findings(objects: Collection, configuration: Configuration) -> Iterator[Finding]:
    nodes = list(objects.of(Node).values())
    if not nodes:
        return
    holders: list[ClusterQueue | Cohort] = [*objects.of(ClusterQueue).values(), *objects.of(Cohort).values()]
    valid = [holder for holder in holders if not faults(holder)]
    flavors = list(objects.of(ResourceFlavor).values())
    made_up = {output for rule in configuration.resources.transformations for output in rule.outputs}
    for flavor, warning in quotas_above_capacity(flavors, valid, nodes, exempt=made_up):
        yield objects.document(flavor).warning(warning)


def _ancestry(cohort: str, parents: dict[str, str]) -> list[str]:
    """The cohort and those above it, up to the root or until the next would repeat."""
    chain: dict[str, None] = {}
    while cohort and cohort not in chain:
        chain[cohort] = None
        cohort = parents.get(cohort, "")
    return list(chain)


def _cycle_findings(objects: Collection, parents: dict[str, str]) -> Iterator[Finding]:
    for name, cohort in objects.of(Cohort).items():
        chain = _ancestry(name, parents)
        is_in_cycle = bool(chain) and parents.get(chain[-1]) == name
        if is_in_cycle and name == min(chain):  # one finding for each cycle
            cycle = " -> ".join([*chain, name])
            yield objects.document(cohort).error(f"spec.parentName: the cycle {cycle} stops every queue under it")


def _starvation_findings(objects: Collection, parents: dict[str, str]) -> Iterator[Finding]:
    """Warn of each queue that must borrow all of a resource, while another always borrows first."""
    classes: list[PriorityClass | WorkloadPriorityClass] = [*objects.of(PriorityClass).values()]
    classes += objects.of(WorkloadPriorityClass).values()
    priorities = {priority.metadata.name: priority.value for priority in classes}
    trees: dict[str, list[_Borrower]] = {}
    for queue in objects.of(ClusterQueue).values():
        if queue.spec.cohort_name and not faults(queue):
            borrower = _Borrower(queue, priorities.get(queue.spec.priority_class_name, 0))
            trees.setdefault(_ancestry(queue.spec.cohort_name, parents)[-1], []).append(borrower)
    for members in trees.values():
        for member in members:
            if member.queue.spec.max_wait_seconds is not None:
                continue
            cause = member.starved_by(members)
            if cause:
                cure = "give it a nominalQuota or maxWaitSeconds"
                yield objects.document(member.queue).warning(f"spec: the queue can starve: {cause}; {cure}")


class _Borrower:
    def __init__(self, queue: ClusterQueue, priority: int) -> None:
        self.queue = queue
        self.priority = priority
        self.weightless = queue.spec.fair_sharing is not None and exact_quantity(queue.spec.fair_sharing.weight) == 0
        flavors = [flavor for group in queue.spec.resource_groups for flavor in group.flavors]
        quotas = {(flavor.name, quota.name): quota for flavor in flavors for quota in flavor.resources}
        self.borrows = {key for key, quota in quotas.items() if _may_borrow(quota)}
        self.owns = {quota.name for quota in quotas.values() if parse_quantity(quota.nominal_quota) > 0}

    def starved_by(self, rivals: list["_Borrower"]) -> str | None:
        needs = {(flavor, resource) for flavor, resource in self.borrows if resource not in self.owns}
        if not needs:
            return None
        for rival in rivals:
            why = rival._precedence_over(self)
            contested = needs & rival.borrows
            if why and contested:
                resources = ", ".join(sorted({resource for _, resource in contested}))
                return f"it must borrow all its {resources}, and {rival.queue.metadata.name!r} borrows first {why}"
        return None

    def _precedence_over(self, other: "_Borrower") -> str | None:
        if self.priority > other.priority:
            return f"with a queue priority of {self.priority} against {other.priority}"
        if self.priority == other.priority and other.weightless and not self.weightless:
            return "under fair sharing, against a weight of 0"
        return None


def _may_borrow(quota: ResourceQuota) -> bool:
    if quota.capability is not None:
        return parse_quantity(quota.capability) > parse_quantity(quota.nominal_quota)
    return quota.borrowing_limit is None or parse_quantity(quota.borrowing_limit) > 0
