"""Warnings that take knowledge of the cluster, for the webhooks and for `tidegate check`."""

from tidegate import scheduling
from tidegate.api import kinds
from tidegate.api.advice import Known, job_warnings
from tidegate.api.meta import ObjectMeta
from tidegate.api.workload import PodSet, Workload, WorkloadSpec
from tidegate.integrations.generic import GenericJob
from tidegate.state.catalog import Catalog
from tidegate.state.cluster import ClusterState
from tidegate.state.shape import shape_of


def known_in(catalog: Catalog) -> Known:
    """The names that exist, as a view that follows the catalog."""
    return Known(
        local_queues=catalog.local_queues,
        cluster_queues=catalog.cluster_queues,
        flavors=catalog.all(kinds.RESOURCE_FLAVOR),
        admission_checks=catalog.all(kinds.ADMISSION_CHECK),
        workload_priority_classes=catalog.all(kinds.WORKLOAD_PRIORITY_CLASS),
        priority_classes=catalog.all(kinds.PRIORITY_CLASS),
        topologies=catalog.all(kinds.TOPOLOGY),
        cohorts=catalog.all(kinds.COHORT),
        cohort_of_queue=catalog.cohort_of_queue,
        counts_usage=catalog.configuration.admission_fair_sharing is not None,
    )


def advice_for(job: GenericJob | None, known: Known, state: ClusterState) -> list[str]:
    """Every warning about a job that is sent now."""
    if job is None:
        return []
    return [*job_warnings(job.source, job.templates, known), *start_warnings(job, state)]


def start_warnings(job: GenericJob, state: ClusterState) -> list[str]:
    """Why a Job that is sent now would not start, however little else runs."""
    local = state.catalog.local_queues.get(f"{job.metadata.namespace}/{job.queue_name}")
    if local is None:
        return size_warnings(job, state)
    warnings = []
    for queue in (local, state.catalog.cluster_queues.get(local.spec.cluster_queue)):
        if queue and queue.spec.stop_policy != "None":
            stopped = f"{type(queue).__name__} {queue.metadata.name} is stopped (stopPolicy: {queue.spec.stop_policy})"
            warnings.append(f"the {job.kind.kind} will wait: {stopped}")
    return warnings + size_warnings(job, state)


def size_warnings(job: GenericJob, state: ClusterState) -> list[str]:
    """A warning if the Job could not start even in an empty cluster. The state must have caught up."""
    pod_sets = [
        PodSet(name=pods.name, count=min(pods.wanted, job.work_left(pods.wanted, index)), template=pods.template)
        for index, pods in enumerate(job.pod_sets)
    ]
    if pod_sets and job.minimum:
        elastic = pod_sets[job.elastic]
        elastic.min_count = min(job.minimum, elastic.count) or None
    spec = WorkloadSpec(queue_name=job.queue_name, pod_sets=tuple(pod_sets))
    workload = Workload(metadata=ObjectMeta(namespace=job.metadata.namespace), spec=spec)
    queue = state.readout.find_queue(state.catalog.cluster_queue_name(workload))
    if queue is None or not queue.active:
        return []
    shape = shape_of(workload, state.catalog)
    cause = shape.fault or state.readout.why_never(queue.name, scheduling.Demand(shape.pod_sets))
    if not cause:
        return []
    subject = "pod group" if job.is_group else job.kind.kind
    return [f"the {subject} cannot start as things stand. {cause}"]
