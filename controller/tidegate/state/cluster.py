"""Keeps the scheduler's model true to the stored objects, with work in proportion to what changed."""

import heapq
import math
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from functools import partial

from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.configuration import Configuration
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, find_condition
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.timestamps import seconds_of
from tidegate.api.topology import Topology
from tidegate.api.workload import Workload
from tidegate.api.writes import Event
from tidegate.integrations.generic import earlier_job_uids
from tidegate.integrations.pods.group import PodGroup
from tidegate.lifecycle import excess
from tidegate.lifecycle.conditions import changed_at, true_condition
from tidegate.lifecycle.context import Noticed, QueueRoom, ReconcileContext
from tidegate.scheduling import Policy, Scheduler, WorkloadInfo, combined, workload_key
from tidegate.scheduling.view import Readout
from tidegate.state import scale_up, workload_info
from tidegate.state.counters import Contribution, QueueCounters
from tidegate.state.dependents import mark_dependents
from tidegate.state.obstacles import obstacle, why_inactive
from tidegate.state.places import PlaceReader, is_on_nodes
from tidegate.state.queue_rules import InactiveReason, RuleCache
from tidegate.state.served_job import job_served_by
from tidegate.state.shape import Shape, shape_of
from tidegate.state.store import Identity, Store, WorkloadState

UNWRITABLE_AFTER = 60.0
FOUND_RUNNING_DELAY = 1.5


def _policy(configuration: Configuration) -> Policy:
    fair = configuration.fair_sharing
    readiness = configuration.wait_for_pods_ready
    strategies = fair.preemption_strategies if fair else ()
    return Policy(strategies, bool(readiness and readiness.block_admission))


class ClusterState:
    """The stored objects, and the scheduler and counters that follow them."""

    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.store = Store(configuration)
        self.catalog = self.store.catalog
        self.scheduler = Scheduler(_policy(configuration))
        self.counters = QueueCounters()
        self.readout = Readout(self.scheduler)  # all that `status` may read of it
        self.store.nodes.ledger = self.scheduler.nodes
        self.inactive: dict[str, InactiveReason] = {}  # by ClusterQueue
        self.waiting: dict[str, dict[str, None]] = {}  # the keys of Workloads without quota, by ClusterQueue
        self.newly_waiting: OrderedDict[str, float] = OrderedDict()  # and since when their reasons may be stale
        self._rules = RuleCache(self.catalog)
        self._timers: list[tuple[float, str]] = []

    @property
    def next_wake(self) -> float:
        if not self._timers:
            return math.inf
        at, _ = self._timers[0]
        return at

    @property
    def needs_nodes(self) -> bool:
        """Whether a Topology is in use, so that the nodes and all pods must be watched."""
        return bool(self.catalog.topologies or self.store.nodes.placed)

    def wake(self, record: WorkloadState, at: float) -> None:
        if at < record.wake_at:
            record.wake_at = at
            heapq.heappush(self._timers, (at, record.key))

    def clock_stepped(self, seconds: float) -> None:
        """Follow a jump of the API server's clock: keep the length of each pause, and check every timer again."""
        for record in self.store.records.values():
            record.retry_at += seconds
            if record.pods_added_at:
                record.pods_added_at += seconds
            record.job_failing_since += seconds
            record.noticed.update({name: Noticed(state, at + seconds) for name, (state, at) in record.noticed.items()})
        for _, key in self._timers:
            timed = self.store.records.get(key)
            if timed:
                timed.wake_at = math.inf
                self.store.dirty[key] = None
        self._timers = []
        self.newly_waiting.update({key: since + seconds for key, since in self.newly_waiting.items()})
        for kind in {*kinds.KUEUE_KINDS} - {kinds.WORKLOAD}:
            self.store.touched.update((kind.model, key) for key in self.catalog.all(kind))

    def changes(self, now: float) -> Iterator[WorkloadState]:
        """Yield the records that have changed or whose timer is due. Call `sync` on each."""
        store = self.store
        while self._timers and self.next_wake <= now:
            at, key = heapq.heappop(self._timers)
            record = store.records.get(key)
            if record and record.wake_at == at:
                record.wake_at = math.inf
                store.dirty[key] = None
        # To read a group again after each answer to a step of many writes would take quadratic time.
        store.mark(store.jobs.read_groups(can_wait=lambda key: store.records[key].in_flight > 1))
        if store.redefined:
            self._redefine(store.redefined)
            store.redefined = set()  # only now, so that nothing is decided on rules that were left half built
        dirty = store.dirty
        store.dirty = {}
        for key in dirty:
            if key not in store.records:
                store.records[key] = WorkloadState(key)
            yield store.records[key]
        if self.scheduler.nodes.changed:  # the reasons of those that wait have numbers of nodes in them
            queues = self.scheduler.queues.values()
            self.counters.changed_cluster_queues.update(queue.name for queue in queues if queue.rules.topologies)

    def catch_up(self, now: float) -> None:
        """Bring the model up to date in one go, for readers who only ask questions."""
        for record in self.changes(now):
            self.sync(record, now)
        self.restore_preemptors()

    def context(self, record: WorkloadState, workload: Workload, now: float) -> ReconcileContext:
        """Gather all that the lifecycle may know of one Workload."""
        uid = self.catalog.frameworks.job_uid_of(workload)
        job = job_served_by(self.store, record, uid)
        pods = self.store.pods.of(record.key, uid, now, earlier_job_uids(workload))
        if isinstance(job, PodGroup):
            job = job.served_by(workload, partial(self.catalog.pod_requests, job.metadata.namespace))
            pods = self.store.pods.with_members(pods, job, now)
        context = ReconcileContext(workload, job, self.catalog, now, pods, record.recounted, record.pods_added_at)
        context.refused_creation = record.refused_creation
        context.gated_pods = self.store.nodes.pods_of(record.key)
        context.noticed = record.noticed
        context.refusal = record.refusal
        context.is_unwritable = now - record.job_failing_since >= UNWRITABLE_AFTER
        if job:
            context.children = self.store.children.of(job.metadata)
        if workload.status.admission and excess.UNEXPLAINED in record.noticed:
            queue = workload.status.admission.cluster_queue
            first = partial(self._gives_way_first, record.key, queue)
            context.room = QueueRoom(partial(self.scheduler.has_room, queue), first)
        if context.resize.for_workload:
            taker = self.catalog.references.resolve(context.resize.for_workload)
            context.preemptor = self._event_about(workload_key(taker))
        if record.key in self.store.nodes.placed and not self.store.nodes.unlisted:
            context.on_nodes = PlaceReader(context, self.shape(record, workload).pod_sets, self.catalog).pods_on_nodes()
        return context

    def _gives_way_first(self, key: str, queue: str) -> bool:
        """Whether the Workload is the first victim among those of its queue whose pods exceed their grant."""
        for holder in self.scheduler.queues[queue].holders:
            record = self.store.records.get(holder.key)
            if record and excess.UNEXPLAINED in record.noticed and holder.granted.planned and holder.granted.evictable:
                return holder.key == key
        return True

    def _event_about(self, key: str) -> Event | None:
        """An empty Event about that Workload's job, or else about the Workload."""
        record = self.store.records.get(key)
        if record is None or record.workload is None:
            return None
        job = self.store.jobs.by_uid.get(self.catalog.frameworks.job_uid_of(record.workload))
        if job:
            return Event(job.kind, job.subject, "", "")
        return Event(kinds.WORKLOAD, record.workload.metadata, "", "")

    def sync(self, record: WorkloadState, now: float) -> None:
        """Tell the scheduler and the counters what is now stored of one Workload."""
        if record.writing_decisions:
            return
        context = info = contribution = request = None
        if record.workload:
            context = self.context(record, record.workload, now)
            if not context.has("Finished"):
                info, contribution = self._read(record, context)
        self._read_places(record, context, info)
        if context and info:
            request = scale_up.request_of(context, info, self.scheduler)
        self._tell_scheduler(record, info, request, has_ended=contribution is None)
        self._count(record, contribution, now)
        if context:
            self.wake(record, context.wake_at)

    def _tell_scheduler(
        self, record: WorkloadState, info: WorkloadInfo | None, request: WorkloadInfo | None, *, has_ended: bool
    ) -> None:
        """Pass on the Workload and its scale-up request if they have changed, which voids its unsent decisions."""
        facts: tuple[object, ...] = ()
        if info:
            request_facts = request.facts() if request else None
            facts = (*info.facts(), request_facts)
        if facts == record.facts:
            return
        record.facts = facts
        record.decisions = ()
        if info:
            self.scheduler.put(info)
        elif has_ended:
            self.scheduler.remove(record.key)
        else:
            self.scheduler.keep_out(record.key)
        self.scheduler.put_scale_up(record.key, request)

    def restore_preemptors(self) -> None:
        """Tell the scheduler, after a restart, for which Workloads quota was freed."""
        records = self.store.records
        for key, record in records.items():
            if record.workload is None:
                continue
            status = record.workload.status
            reserved = find_condition(status.conditions, "QuotaReserved")
            if reserved and reserved.reason == "WaitingForPreemptedWorkloads":
                self.scheduler.mark_preemptor(key)
            if not status.resize:
                continue
            taker = self.catalog.references.resolve(status.resize.for_workload)
            other = records.get(workload_key(taker))
            if other and other.workload:
                # If it has been evicted since, it has had what was freed for it.
                evicted = true_condition(other.workload.status.conditions, "Evicted")
                if changed_at(evicted) <= seconds_of(status.resize.since):
                    self.scheduler.mark_preemptor(taker)

    def restore_usage(self) -> None:
        """Tell the scheduler the past usage that the last leader has stored."""
        if self.configuration.admission_fair_sharing:
            self._configure({LocalQueue: set(self.catalog.local_queues)})

    def shape(self, record: WorkloadState, workload: Workload) -> Shape:
        if record.shape is None:
            record.shape = shape_of(workload, self.catalog)
        return record.shape

    def _read(
        self, record: WorkloadState, context: ReconcileContext
    ) -> tuple[WorkloadInfo | None, Contribution | None]:
        """Read an unfinished Workload: what the scheduler should know of it, and what it adds to its queues' totals."""
        workload = context.workload
        writable = context.check_timer(record.retry_at)
        shape = self.shape(record, workload)
        queue = self.catalog.cluster_queue_name(workload)
        local_queue = workload.local_queue_key
        record.obstacle = None
        if workload.status.admission:
            info = workload_info.reserving_info(context, shape, workload.status.admission, writable=writable)
            short = sum(context.unreclaimed(pods) - context.charged(pods) for pods in workload.spec.pod_sets)
            usage = combined(info.granted.usage(info.granted.held), info.granted.stopping)
            is_admitted = context.has("Admitted")
            return info, Contribution(local_queue, queue, "admitted" if is_admitted else "reserved", usage, short)
        ended = context.job.outcome if context.job else context.is_abandoned
        if ended or workload.metadata.deletion_timestamp:
            return None, None
        if context.job and context.job.was_found_running:
            # Those that are found together join the queue together, so that the oldest goes first.
            joins_at = seconds_of(workload.metadata.creation_timestamp) + FOUND_RUNNING_DELAY
            if not context.check_timer(joins_at):
                writable = False
        aside = why_inactive(context)
        record.obstacle = aside or obstacle(context, shape, self.catalog, self.inactive)
        local = self.catalog.local_queue_of(workload)
        is_stopped = local is not None and local.spec.stop_policy != "None"
        contribution = Contribution(local_queue, queue, "aside" if aside or is_stopped else "pending")
        if record.obstacle or not writable:
            return None, contribution
        return workload_info.pending_info(context, shape, queue), contribution

    def _read_places(self, record: WorkloadState, context: ReconcileContext | None, info: WorkloadInfo | None) -> None:
        """Add its places on nodes, if it has any, to a grant."""
        if not (context and info and info.grant and is_on_nodes(context)):
            self.store.nodes.drop_places(record.key)
            return
        known = self.scheduler.workloads.get(record.key)
        earlier = known.granted.places if known and known.grant else ()
        reader = PlaceReader(context, self.shape(record, context.workload).pod_sets, self.catalog)
        info.grant = info.granted._replace(places=reader.book(earlier))

    def _count(self, record: WorkloadState, new: Contribution | None, now: float) -> None:
        """Replace the Workload's contribution in the counters and in the lists of those that wait."""
        old = record.contribution
        record.contribution = new
        if old != new:
            self.counters.move(old, new)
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
        names: dict[type[Object], set[str]] = {}
        for model, key in changed:
            names.setdefault(model, set()).add(key)
        for name in sorted(names.get(ClusterQueue, set()) | self._configure(names)):
            self.store.mark(self.waiting.get(name, ()))
            queue = self.scheduler.queues.get(name)
            if queue:
                self.store.mark(holder.key for holder in queue.holders)
        if ResourceFlavor in names or Topology in names:  # those that run may have got a Topology, or lost it
            self.store.mark(key for key, entry in self.scheduler.workloads.items() if entry.grant)
        mark_dependents(self.store, names)

    def _configure(self, changed: Mapping[type[Object], set[str]]) -> set[str]:
        """Give the scheduler its rules. Return the ClusterQueues whose reason to be inactive has changed."""
        rules = self._rules
        reread = rules.follow(changed)
        if not reread and Cohort not in changed:
            return set()
        relinked = self.scheduler.configure(rules.queues, rules.cohorts)
        self.counters.changed_cluster_queues.update(reread, relinked)
        before = self.inactive
        self.inactive = {}
        for name, reason in rules.inactive.items():
            if reason:
                self.inactive[name] = reason
            elif self.scheduler.queues[name].fault:
                self.inactive[name] = InactiveReason("InvalidCohort", self.scheduler.queues[name].fault)
        return {name for name, _ in before.items() ^ self.inactive.items()}
