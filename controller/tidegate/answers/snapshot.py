"""What one reader could see of a cluster at one moment, and the controller's own model built from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.job import Job
from tidegate.api.meta import LabelSelector, Object
from tidegate.api.quantity import parse_quantity
from tidegate.api.workload import Workload
from tidegate.lifecycle.case import Case, owner_of
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.steps import first_step
from tidegate.lifecycle.writes import Notice, Write
from tidegate.scheduling.decisions import Decision
from tidegate.scheduling.demand import Demand, PodSet
from tidegate.scheduling.entry import Entry, Grant
from tidegate.state.cluster import ClusterState

# Everything; the queues, and one namespace's Jobs; or that namespace alone.
Sight = Literal["cluster", "queues", "namespace"]

_QUEUE_KINDS = {"ClusterQueue", "Cohort", "ResourceFlavor", "AdmissionCheck"}
_JOB_KINDS = {"Job", "Workload", "LocalQueue"}
_HIDDEN_HOLDERS = "hidden:"


@dataclass(frozen=True)
class Snapshot:
    objects: Sequence[Object]
    configuration: Configuration
    now: float
    namespace: str = "default"
    hidden: frozenset[str] = frozenset()  # the kinds that could not be listed across the cluster

    @property
    def sight(self) -> Sight:
        if self.hidden & _QUEUE_KINDS:
            return "namespace"
        unsure = any(self.hides_who_may_use(obj) for obj in self.objects if isinstance(obj, ClusterQueue))
        return "queues" if unsure or self.hidden & _JOB_KINDS else "cluster"

    def hides_who_may_use(self, queue: ClusterQueue) -> bool:
        return "Namespace" in self.hidden and queue.spec.namespace_selector not in (None, LabelSelector())

    def job(self, key: str) -> Job | None:
        return next((obj for obj in self.objects if isinstance(obj, Job) and obj.metadata.key == key), None)


class Model:
    """The controller's state, once it has made the decisions that are due. Questions may use it up."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.now, self.sight = snapshot, snapshot.now, snapshot.sight
        self.state = ClusterState(snapshot.configuration)
        self.store, self.catalog, self.books = self.state.store, self.state.catalog, self.state.scheduler.books
        self.stuck: dict[str, str] = {}  # why a Job gets no Workload, by its key
        for obj in filter(self._is_usable, snapshot.objects):
            self.store.put(self._with_benefit_of_doubt(obj))
        for job in list(self.store.jobs.by_key.values()):
            self.give_workload(job)
        self.state.catch_up(self.now)
        if self.sight == "cluster":
            self.decide()
        elif self.sight == "queues":
            self._book_hidden_holders()

    def decide(self) -> list[Decision]:
        self.state.catch_up(self.now)
        return [decision for decision in self.state.scheduler.decide(self.now) if decision]

    def give_workload(self, job: ManagedJob) -> None:
        """Make the Workload that the controller is about to make, if any."""
        if self.store.jobs.workloads_of(job.metadata.uid) or not self.catalog.manages(job):
            return
        prebuilt = self.workload(f"{job.metadata.namespace}/{job.prebuilt_name}")
        step = first_step(job, prebuilt, self.catalog)
        if isinstance(step, Notice):
            self.stuck[job.metadata.key] = step.message
        elif isinstance(step, Write) and step.verb == "create" and step.body:
            stored = {"namespace": job.metadata.namespace, "creationTimestamp": job.metadata.creation_timestamp}
            self.store.put(parse(Workload, step.body | {"metadata": step.body["metadata"] | stored}))

    def workload(self, key: str) -> Workload | None:
        return record.workload if (record := self.store.records.get(key)) else None

    def case(self, key: str) -> Case:
        record = self.store.records[key]
        assert record.workload
        return self.state.case(record, record.workload, self.now)

    def case_of(self, job: Job) -> Case | None:
        cases = map(self.case, self.store.jobs.workloads_of(job.metadata.uid))
        return next((case for case in cases if case.job), None)

    def name(self, key: str) -> str:
        """People know a Workload by its Job."""
        if is_hidden(key):
            return "Jobs that are hidden from you"
        owner = owner_of(workload) if (workload := self.workload(key)) else None
        return f"{key.partition('/')[0]}/{owner.name}" if owner else key

    def _is_usable(self, obj: Object) -> bool:
        """Another namespace's Workloads mean little without its Jobs and LocalQueues."""
        if self.sight == "namespace" and isinstance(obj, ClusterQueue):
            return False
        return self.sight == "cluster" or obj.metadata.namespace in ("", self.snapshot.namespace)

    def _with_benefit_of_doubt(self, obj: Object) -> Object:
        if isinstance(obj, ClusterQueue) and self.snapshot.hides_who_may_use(obj):
            return replace(obj, spec=replace(obj.spec, namespace_selector=LabelSelector()))
        return obj

    def _book_hidden_holders(self) -> None:
        """A ClusterQueue's status says how much is held, though not by whom."""
        for name, queue in self.catalog.all(kinds.CLUSTER_QUEUE).items():
            rows = ((flavor.name, row) for flavor in queue.status.flavors_reservation for row in flavor.resources)
            stated = Counter({(flavor, row.name): parse_quantity(row.total) for flavor, row in rows})
            if usage := dict(stated - self.state.tallies.of_cluster_queue[name].reserved):
                grant = Grant(usage, held=1, planned=1, floor=1, since=0, evictable=False)
                self.state.scheduler.put(Entry(_HIDDEN_HOLDERS + name, name, Demand((PodSet((), 1, 1),)), 0, 0, grant))


def is_hidden(key: str) -> bool:
    return key.startswith(_HIDDEN_HOLDERS)
