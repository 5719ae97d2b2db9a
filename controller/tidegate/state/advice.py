"""Warnings that take knowledge of the cluster, for the webhooks and for `tidegate check`."""

from collections.abc import Iterator, Mapping

from tidegate.api import kinds
from tidegate.api.advice import Known
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.job import Job
from tidegate.api.meta import ObjectMeta
from tidegate.api.workload import PodSet, Workload, WorkloadSpec
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.scheduling import explain
from tidegate.scheduling.demand import Demand
from tidegate.state.catalog import Catalog
from tidegate.state.cluster import ClusterState
from tidegate.state.shapes import shape_of


def known_in(catalog: Catalog) -> Known:
    """A live view: it follows the catalog."""
    return Known(
        local_queues=catalog.local_queues,
        cluster_queues=catalog.cluster_queues,
        flavors=catalog.all(kinds.RESOURCE_FLAVOR),
        admission_checks=catalog.all(kinds.ADMISSION_CHECK),
        workload_priority_classes=catalog.all(kinds.WORKLOAD_PRIORITY_CLASS),
        priority_classes=catalog.all(kinds.PRIORITY_CLASS),
        cohorts=catalog.all(kinds.COHORT),
        cohort_of_queue=_CohortNames(catalog.cluster_queues),
    )


def never_fits(source: Job, state: ClusterState) -> list[str]:
    """A warning if the Job could not start even in an empty cluster. The state must have caught up."""
    job = ManagedJob(source)
    pods = PodSet(count=job.size, min_count=min(job.minimum or 0, job.size) or None, template=job.template)
    spec = WorkloadSpec(queue_name=job.queue_name, pod_sets=(pods,))
    workload = Workload(metadata=ObjectMeta(namespace=source.metadata.namespace), spec=spec)
    queue = state.scheduler.books.queues.get(state.catalog.cluster_queue_name(workload))
    if queue is None or not queue.active:
        return []
    shape = shape_of(workload, state.catalog)
    hopeless = explain.never_fits(Demand(shape.pod_sets), queue)
    cause = shape.fault or (hopeless and hopeless.message)
    return [f"the Job cannot start as things stand. {cause}"] if cause else []


class _CohortNames(Mapping[str, str]):
    def __init__(self, queues: Mapping[str, ClusterQueue]) -> None:
        self._queues = queues

    def __getitem__(self, name: str) -> str:
        return self._queues[name].spec.cohort_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._queues)

    def __len__(self) -> int:
        return len(self._queues)
