"""What `tidegate check` finds by looking at several objects together."""

from collections.abc import Iterator
from typing import TypeVar

from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.advice import Known, missing_flavors
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.configuration import Configuration
from tidegate.api.core import PriorityClass
from tidegate.api.job import Job
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.quantity import exact_quantity, parse_quantity
from tidegate.api.quota import ResourceQuota
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.validation import faults
from tidegate.api.workload import Workload
from tidegate.cli.manifests import Document, Finding
from tidegate.state.cluster import ClusterState

T = TypeVar("T", bound=Object)


class Collection:
    """The objects of all the files. As with kubectl apply, the last one of a name counts."""

    def __init__(self, loaded: list[tuple[Document, Object]], documents: list[Document]) -> None:
        self._loaded = loaded
        self._documents = documents
        self._latest = {(type(obj), obj.metadata.key): document for document, obj in loaded}

    def of(self, model: type[T]) -> dict[str, T]:
        return {obj.metadata.key: obj for _, obj in self._loaded if isinstance(obj, model)}

    def names(self, model: type[Object]) -> set[str]:
        """Objects too faulty to be read count too, so that one fault is not reported twice."""
        return {document.name for document in self._documents if document.kind == model.__name__}

    def document(self, obj: Object) -> Document:
        return self._latest[type(obj), obj.metadata.key]

    def repeats(self) -> Iterator[Finding]:
        for document, obj in self._loaded:
            last = self.document(obj)
            if obj.metadata.name and last.data != document.data:
                yield document.warning(f"metadata.name: is defined again at {last.file}:{last.line}, which wins")

    def empty_cluster(self) -> ClusterState:
        """The controller's model of these queues, with nothing in them."""
        state = ClusterState(Configuration())
        for _, obj in self._loaded:
            if not isinstance(obj, Job | Workload):
                state.store.put(obj)
        state.catch_up(0)
        return state

    def known(self, namespace: str) -> Known:
        """Files with no ClusterQueue are taken to lean on a cluster, for every kind that they have none of."""

        def listed(model: type[Object]) -> set[str] | None:
            return self.names(model) if self.names(model) or self.names(ClusterQueue) else None

        local_queues = {
            f"{document.get('metadata', 'namespace') or namespace}/{document.name}"
            for document in self._documents
            if document.kind == LocalQueue.__name__
        }
        return Known(
            local_queues=None if listed(LocalQueue) is None else local_queues,
            cluster_queues=listed(ClusterQueue),
            admission_checks=listed(AdmissionCheck),
            workload_priority_classes=listed(WorkloadPriorityClass),
            priority_classes=listed(PriorityClass),
            cohorts=self.names(Cohort),
            cohort_of_queue={name: queue.spec.cohort_name for name, queue in self.of(ClusterQueue).items()},
        )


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
            yield document.error(fault) if flavors else document.warning(f"{fault} in these files")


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
        if chain and parents.get(chain[-1]) == name == min(chain):
            cycle = " -> ".join([*chain, name])
            yield objects.document(cohort).error(f"spec.parentName: the cycle {cycle} stops every queue under it")


def _starvation_findings(objects: Collection, parents: dict[str, str]) -> Iterator[Finding]:
    """A queue always gets its nominal quota in the end. What it can only borrow, others can keep from it for ever."""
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
            if member.queue.spec.max_wait_seconds is None and (cause := member.starved_by(members)):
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
        for rival in rivals if needs else ():
            if (edge := rival._edge_over(self)) and (contested := needs & rival.borrows):
                resources = ", ".join(sorted({resource for _, resource in contested}))
                return f"it must borrow all its {resources}, and {rival.queue.metadata.name!r} borrows first {edge}"
        return None

    def _edge_over(self, other: "_Borrower") -> str | None:
        if self.priority > other.priority:
            return f"with a queue priority of {self.priority} against {other.priority}"
        if self.priority == other.priority and other.weightless and not self.weightless:
            return "under fair sharing, against a weight of 0"
        return None


def _may_borrow(quota: ResourceQuota) -> bool:
    if quota.capability is not None:
        return parse_quantity(quota.capability) > parse_quantity(quota.nominal_quota)
    return quota.borrowing_limit is None or parse_quantity(quota.borrowing_limit) > 0
