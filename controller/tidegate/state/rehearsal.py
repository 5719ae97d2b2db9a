"""The controller's state for those who only ask questions: a copy, or one rebuilt from listed objects."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Self

from tidegate.api import kinds
from tidegate.api.codec import parse
from tidegate.api.meta import Object
from tidegate.api.quantity import parse_quantity
from tidegate.api.workload import STOP_OVERDUE, Workload
from tidegate.api.writes import Event, Write
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.conditions import ConditionUpdate
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.next_step import first_step
from tidegate.scheduling import Decision, Demand, Grant, PodSet, WorkloadInfo
from tidegate.scheduling.view import View
from tidegate.state.catalog import CATALOGUED
from tidegate.state.cluster import ClusterState
from tidegate.state.queue_rules import InactiveReason
from tidegate.state.reconciler import Reconciler
from tidegate.state.shape import Shape
from tidegate.state.store import WorkloadState

_HIDDEN_HOLDERS = "hidden:"


def is_hidden(key: str) -> bool:
    """Whether the key is that of a stand-in for Workloads that the reader may not see."""
    return key.startswith(_HIDDEN_HOLDERS)


def _exhaust(steps: Iterable[object]) -> None:
    for _ in steps:
        pass


class Rehearsal:
    """A private state at one moment, from which nothing is written. Its scheduler can be read only through a `view`."""

    def __init__(self, state: ClusterState, now: float) -> None:
        self._state = state
        self._store = self._state.store
        self.now = now
        self.catalog = self._state.catalog
        self.jobs = self._store.jobs
        self.cron_runs = self._store.cron_runs
        self.records: Mapping[str, WorkloadState] = self._store.records
        self.stuck: dict[str, str] = {}  # why a job gets no Workload, by its key

    @classmethod
    def taking_over(cls, reconciler: Reconciler, now: float) -> Self:
        """Use up a copy of a controller, leader or not, and make the decisions that are due.

        An object or a tree that fails is left as it is, as the controller leaves it.
        """
        rehearsal = cls(reconciler.state, now)
        for job in list(rehearsal.jobs.by_key.values()):
            with suppress(Exception):  # the leader meets the same fault, and reports it
                rehearsal.give_workload(job)
        _exhaust(reconciler.follow(now))
        if not reconciler.accounts.leading:
            reconciler.state.restore_usage()
            reconciler.state.restore_preemptors()
        scheduler = reconciler.state.scheduler
        while scheduler.next_wake <= now:
            _exhaust(scheduler.take_turns(now))
        return rehearsal

    def objects(self) -> list[Object]:
        """List the queues and their like, the queued jobs and the Workloads."""
        catalogued = [obj for kind in CATALOGUED for obj in self.catalog.all(kind).values()]
        workloads = [record.workload for record in self.records.values() if record.workload]
        return [*catalogued, *self.jobs.sources(), *workloads]

    def put(self, objects: Iterable[Object]) -> None:
        """Take in objects, as from a watch."""
        for obj in objects:
            self._store.put(obj)
        self._store.mark(self.jobs.read_groups())

    def give_workload(self, job: GenericJob) -> None:
        """Make the Workload that the controller is about to make for the job, if any."""
        if self.jobs.workloads_of(job.metadata.uid) or not self.catalog.manages(job):
            return
        if isinstance(job, BatchJob) and job.is_trimmed:
            job = job.untrimmed()
        prebuilt = self.workload(f"{job.metadata.namespace}/{job.prebuilt_name}")
        step = first_step(job, prebuilt, self.catalog)
        if isinstance(step, Event):
            self.stuck[job.key] = step.message
        elif isinstance(step, Write) and step.verb == "create" and step.body:
            stored = {"namespace": job.metadata.namespace, "creationTimestamp": job.metadata.creation_timestamp}
            self._store.put(parse(Workload, step.body | {"metadata": step.body["metadata"] | stored}))

    def take_nodes_as_listed(self) -> None:
        """Go by the nodes that are put, if none are watched as no Topology is in use."""
        for kind in list(self._store.nodes.unlisted):
            self._store.retain(kind, set())

    def give_up_stop(self, key: str, message: str) -> None:
        """Set the condition StopOverdue, as the controller is about to. Then nobody counts on the Workload's quota."""
        context = self.context(key)
        status = context.with_conditions(ConditionUpdate(STOP_OVERDUE, True, "NoPodStopped", message))
        self._store.put(replace(context.workload, status=status))

    def add_hidden_holders(self) -> None:
        """Add one stand-in Workload to each ClusterQueue, for the quota that its status shows and hidden jobs hold."""
        for name, queue in self.catalog.all(kinds.CLUSTER_QUEUE).items():
            stated = Counter[tuple[str, str]]()
            for flavor in queue.status.flavors_reservation:
                for resource in flavor.resources:
                    stated[flavor.name, resource.name] = parse_quantity(resource.total)
            usage = dict(stated - self._state.counters.of_cluster_queue[name].reserved)
            if usage:
                one_pod = Demand((PodSet((), wanted=1, minimum=1),))
                grant = Grant((usage,), held=(1,), planned=(1,), floor=(1,), since=0, evictable=False)
                self._state.scheduler.put(WorkloadInfo(_HIDDEN_HOLDERS + name, name, one_pod, 0, 0, grant))

    def catch_up(self) -> None:
        """Tell the scheduler of all that has been put."""
        self._state.catch_up(self.now)

    def decide(self) -> list[Decision]:
        """Catch up, and make the decisions that are due. They are assumed, and no Workload's status shows them."""
        self.catch_up()
        return [decision for decision in self._state.scheduler.decide(self.now) if decision]

    def view(self) -> View:
        return View(self._state.scheduler, self.now)

    def stored(self, kind: kinds.Kind[Object], key: str) -> Object | None:
        return self._store.get(kind, key)

    def has(self, kind: kinds.Kind[Object], key: str) -> bool:
        """Whether there is such a job, even one that is not queued, or has ended and been dropped."""
        return bool(self.stored(kind, key) or self.catalog.owners.uid_of(kind, key))

    def workload(self, key: str) -> Workload | None:
        record = self.records.get(key)
        return record.workload if record else None

    def context(self, key: str) -> ReconcileContext:
        record = self.records[key]
        assert record.workload
        context = self._state.context(record, record.workload, self.now)
        context.noticed = dict(context.noticed)  # a rule notes here what it has seen, and a question must not
        return context

    def shape(self, key: str) -> Shape:
        record = self.records[key]
        assert record.workload
        return self._state.shape(record, record.workload)

    def why_inactive(self, cluster_queue: str) -> InactiveReason | None:
        return self._state.inactive.get(cluster_queue)
