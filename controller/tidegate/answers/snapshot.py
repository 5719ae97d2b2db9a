"""What one reader could see of a cluster at one moment, and the controller's own model built from it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.meta import LabelSelector, Object, ObjectMeta
from tidegate.api.quantity import parse_quantity
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Write
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.next_step import first_step
from tidegate.scheduling import Decision, Demand, Grant, PodSet, WorkloadInfo, workload_key
from tidegate.state.cluster import ClusterState

# All that decisions rest on; the queues, but not all of the rest; or no ClusterQueues.
Visibility = Literal["cluster", "queues", "namespace"]
PodsRead = Literal["all", "namespace", "none"]

_QUEUE_KINDS = {"ClusterQueue", "Cohort", "ResourceFlavor", "AdmissionCheck"}
_JOB_KINDS = {"Job", "Workload", "LocalQueue"}  # another namespace's Workloads mean little without the other two
_HIDDEN_HOLDERS = "hidden:"
_SERIAL = re.compile(r"(?<=[-.])[a-z]*\d.*|\d+$")  # from the first later word with a digit, or else the last digits


@dataclass(frozen=True)
class Snapshot:
    objects: Sequence[Object]
    configuration: Configuration
    now: float
    namespace: str = "default"
    hidden: frozenset[str] = frozenset()  # the kinds that could not be listed across the cluster
    pods_read: PodsRead = "none"  # of the pods of queued jobs

    @property
    def visibility(self) -> Visibility:
        if self.hidden & _QUEUE_KINDS:
            return "namespace"
        unsure = any(self.hides_who_may_use(obj) for obj in self.objects if isinstance(obj, ClusterQueue))
        return "queues" if unsure or "Node" in self.hidden or not self.has_every_job else "cluster"

    @property
    def has_every_job(self) -> bool:
        """Whether the Jobs of all namespaces are in sight, even if the decisions about them cannot be repeated."""
        return not self.hidden & _JOB_KINDS

    def has_pods_of(self, namespace: str) -> bool:
        """Whether a job there that has no pod in sight really has none."""
        return self.pods_read == "all" or (self.pods_read == "namespace" and namespace == self.namespace)

    def hides_who_may_use(self, queue: ClusterQueue) -> bool:
        return "Namespace" in self.hidden and queue.spec.namespace_selector not in (None, LabelSelector())


class ClusterReading(NamedTuple):
    """A snapshot, with notes for the user on what was hidden or assumed."""

    snapshot: Snapshot
    notes: list[str]


class Model:
    """The controller's state, once it has made the decisions that are due. Questions may use it up."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.now, self.visibility = snapshot, snapshot.now, snapshot.visibility
        self.state = ClusterState(snapshot.configuration)
        self.store, self.catalog, self.scheduler = self.state.store, self.state.catalog, self.state.scheduler
        self.stuck: dict[str, str] = {}  # why a Job gets no Workload, by its key
        self.frameworks = self.catalog.frameworks
        for integration in self.frameworks.enabled[1:]:
            if integration.kind.resource in snapshot.hidden:
                self.frameworks.overlook(integration.kind)
        if self.visibility != "cluster":
            self.catalog.ignore_nodes()
        for obj in filter(self._is_usable, snapshot.objects):
            self.store.put(self._with_benefit_of_doubt(obj))
        self.store.mark(self.store.jobs.read_groups())
        for job in list(self.store.jobs.by_key.values()):
            self.give_workload(job)
        self.state.catch_up(self.now)
        if self.visibility == "cluster":
            self.decide()
        elif self.visibility == "queues":
            self._add_hidden_holders()

    def decide(self) -> list[Decision]:
        self.state.catch_up(self.now)
        return [decision for decision in self.scheduler.decide(self.now) if decision]

    def give_workload(self, job: GenericJob) -> None:
        """Make the Workload that the controller is about to make, if any."""
        if self.store.jobs.workloads_of(job.metadata.uid) or not self.catalog.manages(job):
            return
        prebuilt = self.workload(f"{job.metadata.namespace}/{job.prebuilt_name}")
        step = first_step(job, prebuilt, self.catalog)
        if isinstance(step, Event):
            self.stuck[job.key] = step.message
        elif isinstance(step, Write) and step.verb == "create" and step.body:
            stored = {"namespace": job.metadata.namespace, "creationTimestamp": job.metadata.creation_timestamp}
            self.store.put(parse(Workload, step.body | {"metadata": step.body["metadata"] | stored}))

    def workload(self, key: str) -> Workload | None:
        return record.workload if (record := self.store.records.get(key)) else None

    def context(self, key: str) -> ReconcileContext:
        record = self.store.records[key]
        assert record.workload
        return self.state.context(record, record.workload, self.now)

    def job_of(self, source: Object) -> GenericJob:
        """The job that the object is or is a member of, whether or not it is queued."""
        integration = self.frameworks.by_model[type(source)]
        stored = self.store.jobs.job_of(integration.kind, source.metadata.key)
        return stored or integration.read(source)

    def context_of(self, job: Object) -> ReconcileContext | None:
        stored = self.store.jobs.job_of(kinds.BY_MODEL[type(job)], job.metadata.key)
        contexts = map(self.context, self.store.jobs.workloads_of((stored or job).metadata.uid))
        return next((context for context in contexts if context.job), None)

    def name(self, key: str) -> str:
        """The name to show for a Workload: its Job's, if it has one."""
        if is_hidden(key):
            return "Jobs that are hidden from you"
        key = workload_key(key)  # a scale-up goes by its Workload's name
        if (workload := self.workload(key)) is None:
            return key
        if job := self.store.jobs.by_uid.get(self.frameworks.job_uid_of(workload)):
            return job.key
        owner = self.frameworks.owner_of(workload)
        integration = self.frameworks.of_owner(owner) if owner else None
        return (
            job_key(integration.kind, f"{workload.metadata.namespace}/{owner.name}") if owner and integration else key
        )

    def metadata(self, key: str) -> ObjectMeta:
        """The metadata of a Workload's job or, without one, its own."""
        workload = self.workload(key)
        job = workload and self.store.jobs.by_uid.get(self.frameworks.job_uid_of(workload))
        return found.metadata if (found := job or workload) else ObjectMeta()

    def series(self, key: str) -> str:
        """A pattern for the Jobs that are named like this Workload's, such as `team/sweep-*`, or ""."""
        prefix, _, name = self.name(key).rpartition("/")
        stem = self.metadata(key).generate_name or _SERIAL.sub("", name, count=1)
        return f"{prefix}/{stem}*" if prefix and stem != name else ""

    def _is_usable(self, obj: Object) -> bool:
        """Whether to model the object."""
        if self.visibility == "namespace" and isinstance(obj, ClusterQueue):
            return False
        if (integration := self.frameworks.by_model.get(type(obj))) and not integration.watched:
            return False
        return self.snapshot.has_every_job or obj.metadata.namespace in ("", self.snapshot.namespace)

    def _with_benefit_of_doubt(self, obj: Object) -> Object:
        if isinstance(obj, ClusterQueue) and self.snapshot.hides_who_may_use(obj):
            return replace(obj, spec=replace(obj.spec, namespace_selector=LabelSelector()))
        return obj

    def _add_hidden_holders(self) -> None:
        """Add one stand-in Workload to each ClusterQueue, for the quota that its status shows and hidden Jobs hold."""
        for name, queue in self.catalog.all(kinds.CLUSTER_QUEUE).items():
            rows = ((flavor.name, row) for flavor in queue.status.flavors_reservation for row in flavor.resources)
            stated = Counter({(flavor, row.name): parse_quantity(row.total) for flavor, row in rows})
            if usage := dict(stated - self.state.counters.of_cluster_queue[name].reserved):
                grant = Grant((usage,), held=(1,), planned=(1,), floor=(1,), since=0, evictable=False)
                self.scheduler.put(WorkloadInfo(_HIDDEN_HOLDERS + name, name, Demand((PodSet((), 1, 1),)), 0, 0, grant))


def is_hidden(key: str) -> bool:
    return key.startswith(_HIDDEN_HOLDERS)
