"""What the controller makes of the queues, and of each Job that is sent to them."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Literal, NamedTuple

from tidegate.answers.simulation.submission import TIMINGS
from tidegate.api import names
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.meta import Condition, Object
from tidegate.api.workload import Workload
from tidegate.lifecycle import mirror
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.job_rules import creation_faults
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.scheduling.demand import Demand
from tidegate.state import entries, obstacles
from tidegate.state.cluster import ClusterState
from tidegate.state.shapes import shape_of

_ACTIVE = (Condition(type="Active", status="True"),)
_OURS = (names.GROUP, names.OWN_GROUP)


class Ticket(NamedTuple):
    """A place in a queue's line, or why the Job gets none."""

    queue: str = ""
    demand: Demand | None = None
    state: Literal["Waiting", "Skipped"] = "Waiting"
    reason: str = ""


def empty_cluster(objects: Iterable[Object], configuration: Configuration) -> ClusterState:
    state = ClusterState(configuration)
    for obj in objects:
        if isinstance(obj, AdmissionCheck):
            obj = replace(obj, status=replace(obj.status, conditions=_ACTIVE))
        state.store.put(obj)
    state.catch_up(0.0)
    return state


class Intake:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._catalog = state.catalog
        self._tickets: dict[object, Ticket] = {}

    def ticket(self, job: ManagedJob) -> Ticket:
        likeness = _likeness(job)
        if likeness not in self._tickets:
            self._tickets[likeness] = self._judge(self._with_default_queue(job))
        return self._tickets[likeness]

    def _with_default_queue(self, job: ManagedJob) -> ManagedJob:
        if added := self._catalog.default_labels(job.metadata):
            job = copy(job)
            job.metadata = replace(job.metadata, labels=added | job.metadata.labels)
        return job

    def _judge(self, job: ManagedJob) -> Ticket:
        if reason := self._why_skipped(job):
            return Ticket(state="Skipped", reason=reason)
        if faults := creation_faults(job.source):
            return Ticket(reason=f"The Job is invalid: {'; '.join(faults)}")
        catalog = self._catalog
        workload = parse(Workload, mirror.create(job, catalog).body)
        workload.metadata.namespace = job.metadata.namespace
        case, shape = Case(workload, job, catalog, now=0.0), shape_of(workload, catalog)
        queue = catalog.cluster_queue_name(workload)
        if wait := obstacles.set_aside(case) or obstacles.obstacle(case, shape, catalog, self._state.troubles):
            return Ticket(queue, reason=wait.message)
        return Ticket(queue, entries.waiting_entry(case, shape, queue).demand)

    def _why_skipped(self, job: ManagedJob) -> str:
        if not self._catalog.manages(job):
            cause = "Its namespace is not managed" if job.queue_name else f"It has no label {names.QUEUE_LABEL}"
            return f"{cause}, so it would run outside every quota"
        if job.prebuilt_name:
            return "Prebuilt Workloads are not simulated"
        return "" if job.size > 0 else "It asks for no pods"


def _likeness(job: ManagedJob) -> object:
    """Equal for Jobs that get the same ticket. Large inputs repeat a few Jobs under many names and times."""
    spec, pods = job.spec, job.template.metadata
    marks = tuple(
        tuple(pair for pair in given.items() if pair[0].startswith(_OURS) and pair[0] not in TIMINGS)
        for given in (job.metadata.labels, job.metadata.annotations, pods.labels, pods.annotations)
    )
    sizes = spec.parallelism, job.size, spec.completions == spec.parallelism, spec.completion_mode
    return job.metadata.namespace, marks, sizes, spec.managed_by, job.resizable, repr(job.template.spec)
