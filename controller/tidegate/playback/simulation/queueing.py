"""What the controller makes of the queues, and of each Job that is sent to them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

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
from tidegate.playback.simulation.submission import TIMINGS, Submission
from tidegate.scheduling import UNTIMED, Demand, Timing
from tidegate.state.cluster import ClusterState
from tidegate.state.obstacles import obstacle, why_inactive
from tidegate.state.shape import shape_of
from tidegate.state.workload_info import pending_info

_ACTIVE = (Condition(type="Active", status="True"),)
_OURS = (names.GROUP, names.OWN_GROUP)


class QueueResult(NamedTuple):
    """A job's ClusterQueue and demand. Without a demand it never reaches the scheduler, and `reason` says why."""

    queue: str = ""
    demand: Demand | None = None
    timing: Timing = UNTIMED
    local_queue: str = ""
    reason: str = ""
    is_skipped: bool = False  # the controller would not manage it, or it cannot be simulated


def empty_cluster(objects: Iterable[Object], configuration: Configuration) -> ClusterState:
    """The controller's state with these queues and no Workload. Every AdmissionCheck is taken to be active."""
    state = ClusterState(configuration)
    objects = list(objects)
    if not any(isinstance(obj, Node) for obj in objects):
        state.catalog.ignore_nodes()
    for obj in objects:
        if isinstance(obj, AdmissionCheck):
            obj = replace(obj, status=replace(obj.status, conditions=_ACTIVE))
        state.store.put(obj)
    state.catch_up(0.0)
    return state


class QueueResolver:
    """Takes jobs through the webhook and the lifecycle's first steps. Jobs that are alike share one result."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._catalog = state.catalog
        self._results: dict[object, QueueResult] = {}

    def resolve(self, submission: Submission) -> QueueResult:
        job = submission.job
        likeness: object = job  # the jobs of a history that are alike share one reading
        if submission.sources and isinstance(job, BatchJob):
            likeness = _likeness(job)
        if likeness not in self._results:
            self._results[likeness] = self._create(submission) if submission.sources else self._replay(job)
        return self._results[likeness]

    def _create(self, submission: Submission) -> QueueResult:
        """Send the job's objects to the webhook, which suspends them and may give them the default queue."""
        frameworks = self._catalog.frameworks
        job = submission.job
        if job.exemption:
            return _skipped(f"It is not queued: {job.exemption}")
        if cause := frameworks.why_not_queued(job.kind.api_version, job.kind.kind):
            return _skipped(f"It is not queued: {cause}")
        integration = frameworks.by_kind[job.kind]
        stored = []
        faults = []
        for source in submission.sources:
            created, verdict = integration.created(source, self._catalog)
            stored.append(created)
            faults += verdict.faults
        job = frameworks.read(stored)
        return self._why_skipped(job) or self._queue(job, faults)

    def _replay(self, job: GenericJob) -> QueueResult:
        """Queue a stand-in for a past job, even if the Configuration does not list the stand-in's kind."""
        is_listed = not self._catalog.frameworks.why_not_queued(job.kind.api_version, job.kind.kind)
        if is_listed and (skipped := self._why_skipped(job)):
            return skipped
        return self._queue(job, creation_faults(job, "parallelism"))

    def _why_skipped(self, job: GenericJob) -> QueueResult | None:
        if not self._catalog.manages(job):
            cause = "Its namespace is not managed" if job.queue_name else f"It has no label {names.QUEUE_LABEL}"
            return _skipped(f"{cause}, so it would run outside every quota")
        if job.prebuilt_name:
            return _skipped("Prebuilt Workloads are not simulated")
        if job.total <= 0:
            return _skipped("It asks for no pods")
        return None

    def _queue(self, job: GenericJob, faults: Iterable[str]) -> QueueResult:
        """Make the job's Workload, and read that as the controller does."""
        if causes := "; ".join(dict.fromkeys(faults)):
            return QueueResult(reason=f"The {job.kind.kind} is invalid: {causes}")
        catalog = self._catalog
        workload = parse(Workload, workload_sync.create(job, catalog).body)
        workload.metadata.namespace = job.metadata.namespace
        context = ReconcileContext(workload, job, catalog, now=0.0)
        shape = shape_of(workload, catalog)
        queue = catalog.cluster_queue_name(workload)
        wait = why_inactive(context) or obstacle(context, shape, catalog, self._state.inactive)
        if wait:
            return QueueResult(queue, reason=wait.message)
        entry = pending_info(context, shape, queue)
        return QueueResult(queue, entry.demand, entry.timing, entry.local_queue)


def _skipped(reason: str) -> QueueResult:
    return QueueResult(reason=reason, is_skipped=True)


def _likeness(job: BatchJob) -> object:
    """A key that is equal for Jobs with the same result. Large inputs repeat a few Jobs under many names."""
    spec = job.spec
    pods = job.template.metadata
    marks = tuple(map(_our_marks, (job.metadata.labels, job.metadata.annotations, pods.labels, pods.annotations)))
    sizes = (spec.parallelism, job.size, spec.completions == spec.parallelism, spec.completion_mode)
    return job.metadata.namespace, marks, sizes, spec.managed_by, job.resizable, repr(job.template.spec)


def _our_marks(given: dict[str, str]) -> tuple[tuple[str, str], ...]:
    """The labels or annotations that bear on how a Job is queued."""
    return tuple((key, value) for key, value in given.items() if key.startswith(_OURS) and key not in TIMINGS)
