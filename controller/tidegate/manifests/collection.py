"""The objects of all the files that are checked together."""

from collections.abc import Iterator
from typing import TypeVar

from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.advice import Known
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.configuration import Configuration
from tidegate.api.core import PriorityClass
from tidegate.api.job import Job
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, Unstructured
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.topology import Topology
from tidegate.api.workload import Workload
from tidegate.manifests.documents import Document, Finding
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
        """The names of a kind's objects, including unreadable ones, so that one fault is not reported twice."""
        return {document.name for document in self._documents if document.kind == model.__name__}

    def document(self, obj: Object) -> Document:
        return self._latest[type(obj), obj.metadata.key]

    def repeats(self) -> Iterator[Finding]:
        for document, obj in self._loaded:
            last = self.document(obj)
            if obj.metadata.name and last.data != document.data:
                yield document.warning(f"metadata.name: is defined again at {last.file}:{last.line}, which wins")

    def empty_cluster(self, configuration: Configuration | None) -> ClusterState:
        """The controller's model of these queues, with nothing in them."""
        state = ClusterState(configuration or Configuration())
        for _, obj in self._loaded:
            if not isinstance(obj, Job | Workload | Unstructured):
                state.store.put(obj)
        state.catch_up(0)
        return state

    def known(self, namespace: str) -> Known:
        """The names that exist. In files with no ClusterQueue, a kind that is absent may be in the cluster."""

        def listed(model: type[Object]) -> set[str] | None:
            found = self.names(model)
            if found or self.names(ClusterQueue):
                return found
            return None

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
            topologies=listed(Topology),
            cohorts=self.names(Cohort),
            cohort_of_queue={name: queue.spec.cohort_name for name, queue in self.of(ClusterQueue).items()},
        )
