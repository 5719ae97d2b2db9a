"""What the controller makes of the queues, and of each Job that is sent to them."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Literal, NamedTuple

from tidegate.answers.simulation.past_job import ReplayedJob, ReplayedPodSets
from tidegate.answers.simulation.submission import TIMINGS
from tidegate.api import names
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.meta import Condition, Object
from tidegate.api.node import Node
from tidegate.api.workload import Workload
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.suspending import creation_faults
from tidegate.lifecycle import workload_sync
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import UNTIMED, Demand, Timing
from tidegate.state.cluster import ClusterState
from tidegate.state.workload_info import obstacle, pending_info, shape_of, why_inactive

_ACTIVE = (Condition(type="Active", status="True"),)
_OURS = (names.GROUP, names.OWN_GROUP)


class QueueResult(NamedTuple):
    """The Job's ClusterQueue and demand, or why it is not queued."""

    queue: str = ""
    demand: Demand | None = None
    state: Literal["Waiting", "Skipped"] = "Waiting"
    reason: str = ""
    timing: Timing = UNTIMED
    local_queue: str = ""


def empty_cluster(objects: Iterable[Object], configuration: Configuration) -> ClusterState:
    state, objects = ClusterState(configuration), list(objects)
    if not any(isinstance(obj, Node) for obj in objects):
        state.catalog.ignore_nodes()
    for obj in objects:
        if isinstance(obj, AdmissionCheck):
            obj = replace(obj, status=replace(obj.status, conditions=_ACTIVE))
        state.store.put(obj)
    state.catch_up(0.0)
    return state


class QueueResolver:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._catalog = state.catalog
        self._results: dict[object, QueueResult] = {}

    def resolve(self, job: GenericJob) -> QueueResult:
        if job not in self._results:  # the rows of a history share a few readings
            likeness = _likeness(job) if isinstance(job, BatchJob) else job
            if likeness not in self._results:
                self._results[likeness] = self._judge(self._as_created(job))
            self._results[job] = self._results[likeness]
        return self._results[job]

    def _as_created(self, job: GenericJob) -> GenericJob:
        """The job as the webhook leaves it: suspended, and in the default queue if it names none."""
        job = copy(job)
        job.suspended = True  # type: ignore[misc]  # each subclass has the slot
        if added := self._catalog.default_labels(job.metadata, job.kind):
            job.metadata = replace(job.metadata, labels=added | job.metadata.labels)
        return job

    def _judge(self, job: GenericJob) -> QueueResult:
        if reason := self._why_skipped(job):
            return QueueResult(state="Skipped", reason=reason)
        if faults := creation_faults(job, "parallelism"):
            return QueueResult(reason=f"The {job.kind.kind} is invalid: {'; '.join(faults)}")
        catalog = self._catalog
        workload = parse(Workload, workload_sync.create(job, catalog).body)
        workload.metadata.namespace = job.metadata.namespace
        context, shape = ReconcileContext(workload, job, catalog, now=0.0), shape_of(workload, catalog)
        queue = catalog.cluster_queue_name(workload)
        if wait := why_inactive(context) or obstacle(context, shape, catalog, self._state.inactive):
            return QueueResult(queue, reason=wait.message)
        entry = pending_info(context, shape, queue)
        return QueueResult(queue, entry.demand, timing=entry.timing, local_queue=entry.local_queue)

    def _why_skipped(self, job: GenericJob) -> str:
        if job.exemption:
            return f"It is not queued: {job.exemption}"
        if cause := self._catalog.frameworks.why_not_queued(job.kind.api_version, job.kind.kind):
            return "" if isinstance(job, ReplayedJob | ReplayedPodSets) else f"It is not queued: {cause}"
        if not self._catalog.manages(job):
            cause = "Its namespace is not managed" if job.queue_name else f"It has no label {names.QUEUE_LABEL}"
            return f"{cause}, so it would run outside every quota"
        if job.prebuilt_name:
            return "Prebuilt Workloads are not simulated"
        return "" if job.total > 0 else "It asks for no pods"


def _likeness(job: BatchJob) -> object:
    """A key that is equal for Jobs with the same result. Large inputs repeat a few Jobs under many names."""
    spec, pods = job.spec, job.template.metadata
    marks = tuple(
        tuple(pair for pair in given.items() if pair[0].startswith(_OURS) and pair[0] not in TIMINGS)
        for given in (job.metadata.labels, job.metadata.annotations, pods.labels, pods.annotations)
    )
    sizes = spec.parallelism, job.size, spec.completions == spec.parallelism, spec.completion_mode
    return type(job), job.metadata.namespace, marks, sizes, spec.managed_by, job.resizable, repr(job.template.spec)
