"""Keeps the scheduler's model true to the stored objects, with work in proportion to what changed."""

import heapq
import math
from collections import OrderedDict
from collections.abc import Iterator

from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration
from tidegate.api.core import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import find_condition
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.workload import Workload
from tidegate.lifecycle.case import Case, Pods, job_uid_of
from tidegate.lifecycle.conditions import holding, moment, since
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.scheduling.demand import scaled
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.rules import Policy
from tidegate.scheduling.scheduler import Scheduler
from tidegate.state import entries, obstacles
from tidegate.state.queue_rules import Trouble, cohort_rules, queue_rules
from tidegate.state.record import Record, Shape
from tidegate.state.shapes import shape_of
from tidegate.state.store import Identity, Store
from tidegate.state.tallies import Contribution, Tallies

_NO_PODS = Pods()
_NOT_IN_RULES = (LocalQueue, Namespace, LimitRange, RuntimeClass)


class ClusterState:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.store = Store(configuration)
        self.catalog = self.store.catalog
        fair, readiness = configuration.fair_sharing, configuration.wait_for_pods_ready
        policy = Policy(fair.preemption_strategies if fair else (), bool(readiness and readiness.block_admission))
        self.scheduler = Scheduler(policy)
        self.tallies = Tallies()
        self.troubles: dict[str, Trouble] = {}  # by ClusterQueue
        self.waiting: dict[str, dict[str, None]] = {}  # the keys of Workloads without quota, by ClusterQueue
        self.newly_waiting: OrderedDict[str, float] = OrderedDict()  # and since when their reasons may be stale
        self._timers: list[tuple[float, str]] = []

    @property
    def next_wake(self) -> float:
        return self._timers[0][0] if self._timers else math.inf

    def wake(self, record: Record, at: float) -> None:
        if at < record.wake_at:
            record.wake_at = at
            heapq.heappush(self._timers, (at, record.key))

    def changes(self, now: float) -> Iterator[Record]:
        """The records that need another look. Call `sync` on each."""
        store = self.store
        while self._timers and self._timers[0][0] <= now:
            at, key = heapq.heappop(self._timers)
            if (record := store.records.get(key)) and record.wake_at == at:
                record.wake_at = math.inf
                store.dirty[key] = None
        if store.redefined:
            redefined, store.redefined = store.redefined, set()
            self._redefine(redefined)
        dirty, store.dirty = store.dirty, {}
        for key in dirty:
            yield store.records.get(key) or store.records.setdefault(key, Record(key))

    def catch_up(self, now: float) -> None:
        """For readers who only ask questions: bring the model up to date in one go."""
        for record in self.changes(now):
            self.sync(record, now)
        self.favour_preemptors()

    def case(self, record: Record, workload: Workload, now: float) -> Case:
        uid = job_uid_of(workload)
        job = self._job_served_by(record, uid) if uid else None
        pods = self.store.pods.of(uid, now) if uid else _NO_PODS
        return Case(workload, job, self.catalog, now, pods, record.rechecked, record.pods_added_at)

    def sync(self, record: Record, now: float) -> None:
        if record.deciding:  # the scheduler's assumption stands until the answer is in
            return
        case = self.case(record, record.workload, now) if record.workload else None
        entry, contribution = self._read(record, case) if case and not case.has("Finished") else (None, None)
        facts = entry.facts() if entry else ()
        if facts != record.facts:
            record.facts, record.decisions = facts, ()
            if entry:
                self.scheduler.put(entry)
            else:
                self.scheduler.remove(record.key)
        if self.scheduler.books.policy.one_start_at_a_time and not record.decisions:
            starting = case and contribution and case.reserved and not (case.has("PodsReady") or case.has("Evicted"))
            self.scheduler.set_starting(record.key, bool(starting))
        self._count(record, contribution, now)
        if case:
            self.wake(record, case.wake_at)

    def favour_preemptors(self) -> None:
        """After a restart: quota that was freed for a Workload is still its own."""
        records = self.store.records
        for key, record in records.items():
            if record.workload is None:
                continue
            status = record.workload.status
            reserved = find_condition(status.conditions, "QuotaReserved")
            if reserved and reserved.reason == "WaitingForPreemptedWorkloads":
                self.scheduler.favour(key)
            if status.resize and (other := records.get(status.resize.for_workload or "")) and other.workload:
                # If it has been evicted since, it has had what was freed for it.
                evicted = holding(other.workload.status.conditions, "Evicted")
                if since(evicted) <= moment(status.resize.since):
                    self.scheduler.favour(other.key)

    def _job_served_by(self, record: Record, uid: str) -> ManagedJob | None:
        job = self.store.jobs.by_uid.get(uid)
        if job is None or job.metadata.deletion_timestamp or not self.catalog.manages(job):
            return None
        keys = self.store.jobs.workloads_of(uid)
        same_namespace = record.key.partition("/")[0] == job.metadata.namespace
        return job if same_namespace and (len(keys) == 1 or record.key == min(keys, key=self._seniority)) else None

    def _seniority(self, key: str) -> tuple[object, ...]:
        workload = self.store.records[key].workload
        assert workload
        finished = holding(workload.status.conditions, "Finished") is not None
        return finished, workload.status.admission is None, workload.metadata.creation_timestamp, key

    def shape(self, record: Record, workload: Workload) -> Shape:
        if record.shape is None:
            record.shape = shape_of(workload, self.catalog)
        return record.shape

    def _read(self, record: Record, case: Case) -> tuple[Entry | None, Contribution | None]:
        workload, reachable = case.workload, case.is_due(record.retry_at)
        shape, queue = self.shape(record, workload), self.catalog.cluster_queue_name(workload)
        local_queue = f"{workload.metadata.namespace}/{workload.spec.queue_name}"
        record.obstacle = None
        if admission := workload.status.admission:
            entry = entries.holding_entry(case, shape, admission, reachable=reachable)
            grant = entry.granted
            short = case.left(workload.spec.pod_sets[0]) - grant.held if len(shape.pod_sets) == 1 else 0
            usage = scaled(grant.unit, grant.held)
            return entry, Contribution(
                local_queue, queue, "admitted" if case.has("Admitted") else "reserved", usage, short
            )
        if workload.metadata.deletion_timestamp or entries.is_abandoned(case) or (case.job and case.job.outcome):
            return None, None
        aside = obstacles.set_aside(case)
        record.obstacle = aside or obstacles.obstacle(case, shape, self.catalog, self.troubles)
        in_line = reachable and not record.obstacle
        contribution = Contribution(local_queue, queue, "aside" if aside else "pending")
        return entries.waiting_entry(case, shape, queue) if in_line else None, contribution

    def _count(self, record: Record, new: Contribution | None, now: float) -> None:
        old, record.contribution = record.contribution, new
        if old != new:
            self.tallies.move(old, new)
            if old and old.usage is None:
                del self.waiting[old.cluster_queue][record.key]
            if new and new.usage is None:
                self.waiting.setdefault(new.cluster_queue, {})[record.key] = None
        if new and new.usage is None:
            self.newly_waiting.setdefault(record.key, now)
        else:
            self.newly_waiting.pop(record.key, None)

    def _redefine(self, changed: set[Identity]) -> None:
        """Rebuild the rules, and mark the Workloads that the changed objects bear on."""
        names = {model: {key for other, key in changed if other is model} for model, _ in changed}
        queues = names.get(ClusterQueue, set())
        if any(model not in _NOT_IN_RULES for model in names):
            queues = queues | self._configure()
        namespaces = names.get(Namespace, set()) | {key.partition("/")[0] for key in names.get(LimitRange, ())}
        classes = names.get(WorkloadPriorityClass, set()) | names.get(PriorityClass, set())
        local_queues, reshaped = names.get(LocalQueue, set()), RuntimeClass in names or LimitRange in names
        for key, record in self.store.records.items():
            part, ref = record.contribution, record.workload and record.workload.spec.priority_class_ref
            if RuntimeClass in names or (namespaces and key.partition("/")[0] in namespaces):
                record.shape = None if reshaped else record.shape
                self.store.dirty[key] = None
            elif part and (
                part.cluster_queue in queues or part.local_queue in local_queues or (ref and ref.name in classes)
            ):
                self.store.dirty[key] = None
        for job in self.store.jobs.by_uid.values() if namespaces else ():
            if job.metadata.namespace in namespaces:
                self.store.mark(self.store.jobs.keys_of(job.metadata.uid))

    def _configure(self) -> set[str]:
        """Returns the ClusterQueues that have become active or inactive, or are so for another cause."""
        read = {name: queue_rules(queue, self.catalog) for name, queue in self.catalog.cluster_queues.items()}
        cohorts = {name: cohort_rules(cohort) for name, cohort in self.catalog.all(kinds.COHORT).items()}
        self.scheduler.configure({name: rules for name, (rules, _) in read.items()}, cohorts)
        before, self.troubles = self.troubles, {}
        for name, (_, trouble) in read.items():
            if trouble or (fault := self.scheduler.books.queues[name].fault):
                self.troubles[name] = trouble or Trouble("InvalidCohort", fault)
        self.tallies.changed_cluster_queues.update(read)
        return {name for name, _ in before.items() ^ self.troubles.items()}
