"""The scheduler's front door: tell it what is, and ask it what should be."""

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace

from tidegate.scheduling import scale_up
from tidegate.scheduling.assign import Assignment
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.cycle import Cycle
from tidegate.scheduling.explain import (
    Holding,
    Need,
    Wait,
    growth_shortage,
    holdings,
    in_the_way,
    needs_of,
    node_shortages,
    wait_of,
)
from tidegate.scheduling.forecast import EFFORT, Duration, Durations, Forecast, Forecaster
from tidegate.scheduling.heads import assign, strictly_ahead
from tidegate.scheduling.hierarchy import changed_trees, link
from tidegate.scheduling.model import (
    CohortRules,
    Consumption,
    CycleError,
    Decision,
    Policy,
    QueueRules,
    Reassign,
    Usage,
    WorkloadInfo,
)
from tidegate.scheduling.order import pending_order
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.quota import QuotaNode
from tidegate.scheduling.reservation import Reservation
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.explain import NodeShortage
from tidegate.scheduling.topology.placement import place

TRIES_IN_A_TURN = 1000
RETRY_AFTER_ERROR = 10.0  # seconds

_UNKNOWN = QueueRules(active=False)


class Scheduler:
    """Takes facts about queues and Workloads, and returns decisions, each of which is already assumed.

    Its `queues`, `cohorts` and `workloads` are for reading. Facts about nodes, and about the pods on them that have no
    place of ours, are stated to `nodes`.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.cohorts: dict[str, QuotaNode] = {}
        self.cycles = 0
        self._cache = Cache(policy)
        self.nodes = self._cache.nodes
        self._due: dict[CohortTree, None] = {}
        self._on_nodes: list[CohortTree] = []  # the trees that have a flavor with a Topology
        self._queue_rules: Mapping[str, QueueRules] = {}
        self._cohort_rules: Mapping[str, CohortRules] = {}
        self._alarms: dict[CohortTree, None] = {}  # the trees that have a `wake_at`

    @property
    def queues(self) -> Mapping[str, Queue]:
        return self._cache.queues

    @property
    def workloads(self) -> Mapping[str, WorkloadInfo]:
        return self._cache.workloads

    def configure(self, queues: Mapping[str, QueueRules], cohorts: Mapping[str, CohortRules]) -> list[str]:
        """Replace all rules. Workloads stay, and a queue that has gone lingers, inactive, while it has any.

        Only the trees in which something has changed are built anew. Returns the names of their queues.
        """
        cache, old_cohorts = self._cache, self._cohort_rules
        lingering = {name: _UNKNOWN for name, queue in cache.queues.items() if queue.pending or queue.holders}
        new = dict(sorted((lingering | dict(queues)).items()))
        old, self._queue_rules = self._queue_rules, {}  # so that after an error here, all is built anew
        stale_queues, stale_cohorts = changed_trees(old, new, old_cohorts, cohorts)
        for tree in dict.fromkeys(queue.tree for name, queue in cache.queues.items() if name in stale_queues):
            self.nodes.changed |= tree in self._on_nodes and bool(cache.nominations.of(tree))  # their places are free
            cache.nominations.close_all(tree)
        cache.queues = {name: cache.queues.get(name) or Queue(name, self.nodes) for name in new}
        rebuilt = [queue for name, queue in cache.queues.items() if name in stale_queues]
        for queue in rebuilt:
            queue.configure(new[queue.name])
        trees, nodes = link(rebuilt, {name: rules for name, rules in cohorts.items() if name in stale_cohorts})
        self.cohorts = {name: node for name, node in self.cohorts.items() if name not in stale_cohorts} | nodes
        living = dict.fromkeys(queue.tree for queue in cache.queues.values())
        self._due = {tree: None for tree in (*self._due, *trees) if tree in living}
        self._alarms = {tree: None for tree in self._alarms if tree in living}
        for levels in {levels for queue in rebuilt for levels in queue.rules.topologies.values()}:
            self.nodes.topology(levels)  # so that it is built node by node, and not at the first placement
        self._on_nodes = [tree for tree in living if any(queue.rules.topologies for queue in tree.queues)]
        self._queue_rules, self._cohort_rules = new, dict(cohorts)
        return [queue.name for queue in rebuilt]

    def put(self, entry: WorkloadInfo) -> None:
        """State a fact. It replaces whatever was known or assumed about that Workload."""
        known = self._cache.workloads.get(entry.key)
        if known and known.facts() == entry.facts():
            return
        if (entry.grant and entry.grant.places) or (known and known.has_places):
            self.nodes.changed = True
        if known and _has_only_stopped(known, entry) and not _must_try_all(self.queues[entry.queue].tree):
            self._cache.remove(known)
            tree = self._cache.add(entry).tree
            tree.has_stops, self._due[tree] = True, None
            return
        if known:
            self._take_out(known)
        if entry.grant or (known and known.queue != entry.queue):
            self._cache.nominations.preemptors.pop(entry.key, None)
        self._changed(entry, self._cache.add(entry), by_grant=entry.grant is not None)

    def remove(self, key: str) -> None:
        if known := self._cache.workloads.get(key):
            self.nodes.changed |= known.has_places
            if known.grant:
                self._cache.queues[known.queue].tree.history.forget()
            self._take_out(known)
            self._cache.nominations.preemptors.pop(key, None)

    def put_scale_up(self, key: str, request: WorkloadInfo | None) -> None:
        """State what the owner of that running Workload asks for beyond its grant, if anything. See `scale_up`."""
        own_key = scale_up.scale_up_key(key)
        self.set_starting(own_key, False)
        if request:
            self.put(request)
        else:
            self.remove(own_key)

    def mark_preemptor(self, key: str) -> None:
        """Say that others were preempted for this pending Workload, so that it gets what they free."""
        entry = self._cache.workloads.get(key)
        if entry and entry.grant is None:
            self._cache.nominations.preemptors[key] = None
            self._wake(self._cache.queues[entry.queue].tree)

    def set_starting(self, key: str, starting: bool) -> None:
        """Say whether an admitted Workload's pods are not yet ready, which under `blockAdmission` holds up the rest."""
        cache = self._cache
        if starting and self.policy.one_start_at_a_time:
            cache.starting.add(key)
        elif key in cache.starting:
            cache.starting.remove(key)
            for queue in cache.queues.values() if cache.may_start else ():
                self._wake(queue.tree)

    @property
    def next_wake(self) -> float:
        """When `take_turns` has work to do, if no new fact comes first."""
        if self.nodes.changed:
            return -math.inf
        moment = math.inf
        for tree in self._due:
            moment = min(moment, tree.failed_at + RETRY_AFTER_ERROR)
        for tree in self._alarms:
            moment = min(moment, tree.wake_at)
        return moment

    def woken_by_time(self, now: float) -> list[str]:
        """The queues in which time has passed a mark, such as the end of a minimum run time, since the last turn."""
        return [queue.name for tree in self._alarms if tree.wake_at <= now for queue in tree.queues]

    def take_turns(self, now: float) -> Iterator[Decision | CycleError | None]:
        """Give each tree that is due one bounded turn. Run it to its end before stating another fact.

        It yields None after each try, so that the caller can keep an event loop alive.
        """
        if self.nodes.changed and (reassigned := list(self._follow_nodes())):
            yield from reassigned
            return  # so that nobody is told two things at once; the trees stay due
        for tree in [tree for tree in self._alarms if tree.wake_at <= now] if self._alarms else ():
            del self._alarms[tree]
            tree.wake_at = math.inf
            self._wake(tree)
        for tree in [tree for tree in self._due if not tree.failed_at <= now < tree.failed_at + RETRY_AFTER_ERROR]:
            self.cycles += 1
            # A turn that decides nothing is followed by a longer one, so that constant changes cannot starve a tree.
            tries, decided = (TRIES_IN_A_TURN + 2 * len(tree.queues)) << tree.idle_turns, False
            nominated = {*self._cache.nominations.of(tree)} if self._on_nodes else None
            try:
                for decision in Cycle(self._cache, tree, now).run(tries):
                    decided |= decision is not None
                    if decision and scale_up.is_request(decision.key):
                        self._protect(self._cache.workloads[decision.key])
                    yield decision
            except Exception as error:
                tree.failed_at = now
                tree.wake()
                yield CycleError(tree.root.name, error)
                continue
            tree.failed_at, tree.idle_turns = -math.inf, tree.idle_turns + 1 if tree.is_due and not decided else 0
            del self._due[tree]
            if nominated and not nominated <= self._cache.nominations.of(tree).keys():
                self.nodes.changed = True  # places that were kept may be free for other trees
            if tree.is_due:
                self._due[tree] = None
            if tree.wake_at < math.inf:
                self._alarms[tree] = None

    def decide(self, now: float) -> Iterator[Decision | None]:
        """Take turns until no tree is due. An error in a cycle is raised."""
        while self.next_wake <= now:
            for found in self.take_turns(now):
                if isinstance(found, CycleError):
                    raise found.error
                yield found

    def has_room(self, queue: str, more: Usage) -> bool:
        """Whether the queue would be within its quota of these resources with that much more. Nothing changes."""
        with Simulation() as simulation:
            simulation.add(self.queues[queue], more)
            return not any(map(self.queues[queue].overdraft, more))

    def explain(self, key: str) -> Wait | None:
        """Why a Workload waits, or None if the scheduler does not know it."""
        entry = self._cache.workloads.get(key)
        return wait_of(entry, self._cache) if entry else None

    def needs(self, entry: WorkloadInfo) -> list[Need]:
        """What a pending Workload lacks to start, or a running one to grow."""
        return needs_of(entry, self.queues[entry.queue])

    def node_shortages(self, entry: WorkloadInfo) -> dict[str, NodeShortage]:
        """By flavor, why the nodes do not let a pending Workload start, or a running one grow."""
        queue = self.queues[entry.queue]
        if entry.grant is None:
            return node_shortages(entry.demand, queue, "empty") or node_shortages(entry.demand, queue)
        found = growth_shortage(entry, queue)
        return {" and ".join(sorted({flavor for flavor, _ in entry.grant.unit})): found} if found else {}

    def holdings(self, entry: WorkloadInfo, need: Need, now: float) -> list[Holding]:
        """Who has what a Workload needs, and whether it may preempt them."""
        self.queues[entry.queue].tree.now = now
        return holdings(entry, self.queues[entry.queue], need, self.policy)

    def reservations_over(self, entry: WorkloadInfo) -> list[Reservation]:
        """The reservations that keep quota from a pending Workload."""
        return in_the_way(entry, self.queues[entry.queue])

    def consumption(self, queue: str, local_queue: str, now: float) -> Consumption | None:
        """A LocalQueue's past usage, if its ClusterQueue goes by that."""
        ledger = self.queues[queue].ledger if queue in self.queues else None
        return ledger.consumption(local_queue, now) if ledger else None

    def pending(self, queue: str, now: float) -> list[WorkloadInfo]:
        """The Workloads that wait in the queue's whole tree, in the order in which they would be offered quota."""
        tree = self.queues[queue].tree
        nominated = [nomination.entry for nomination in self._cache.nominations.of(tree).values()]
        line = nominated + pending_order(tree, self.policy, now)
        return [entry for entry in line if not scale_up.is_request(entry.key)]

    def what_if(self, entry: WorkloadInfo) -> Assignment | None:
        """How a pending Workload would start now if it were as given, or None if it would not. Nothing changes."""
        cache, queue = self._cache, self.queues[entry.queue]
        if not (cache.may_start and queue.active) or strictly_ahead(entry, queue, cache.nominations):
            return None
        return assign(entry, queue, self.policy)

    def forecast(self, queue: str, now: float, durations: Durations, effort: int = EFFORT) -> Forecast:
        """When the Workloads of the queue's whole tree will start and end, if no other arrives. Nothing changes."""

        def duration_of(entry: WorkloadInfo) -> Duration | None:
            return None if scale_up.is_request(entry.key) else durations(entry)

        return Forecaster(self._copy(self.queues[queue].tree, now), duration_of, now).run(effort)

    def _copy(self, tree: CohortTree, now: float) -> "Scheduler":
        """A scheduler of this tree alone, as a new leader would rebuild it. Pods are ready at once in it."""
        copy = Scheduler(self.policy._replace(one_start_at_a_time=False))
        copy.configure({queue.name: _rules_to_copy(queue, now) for queue in tree.queues}, self._cohort_rules)
        copy.queues[tree.queues[0].name].tree.history = deepcopy(tree.history)
        nominated = self._cache.nominations.of(tree)
        if tree in self._on_nodes:
            copy.nodes.copy_from(self.nodes, (holder for queue in tree.queues for holder in queue.holders))
        for queue in tree.queues:
            for entry in (*queue.holders, *queue.entries()):
                copy._cache.add(replace(entry, grant=None if entry.key in nominated else entry.grant))
        for key in self._cache.nominations.preemptors:
            copy.mark_preemptor(key)
        return copy

    def _follow_nodes(self) -> Iterator[Reassign | CycleError]:
        """Find places for the pods that have none, and wake every tree that uses nodes, those with a promise first."""
        self.nodes.clear_change()
        for holder in list(self.nodes.incomplete):
            grant = holder.granted
            try:
                found = place(self.nodes, grant.places)
            except Exception as error:
                yield CycleError(self.queues[holder.queue].tree.root.name, error)
                continue
            if found:
                self._cache.regrant(holder, grant._replace(places=found))
                yield Reassign(holder.key, found)
            elif not any(placed.provisioned for placed in grant.places):
                self._cache.regrant(holder, grant._replace(evictable=False))  # until we are told what became of it
                yield Reassign(holder.key, grant.places)
        for tree in self._on_nodes:
            tree.reservations = None
            self._wake(tree)
        self._due = {tree: None for tree in self._on_nodes if self._cache.nominations.of(tree)} | self._due

    def _protect(self, request: WorkloadInfo) -> None:
        """Keep preemptors off a granted scale-up. Its pods can be stopped only once they are its Workload's."""
        self._cache.regrant(request, request.granted._replace(evictable=False))

    def _take_out(self, entry: WorkloadInfo) -> None:
        had_grant = entry.grant is not None
        self._changed(entry, self._cache.remove(entry), by_grant=had_grant)

    def _changed(self, entry: WorkloadInfo, queue: Queue, by_grant: bool) -> None:
        leads_a_strict_queue = queue.rules.strict and (
            queue.ledger or not queue.pending or entry.queue_order() <= queue.pending[0].queue_order()
        )
        if by_grant or leads_a_strict_queue or queue.tree.reserves or self._cache.nominations.has_tentative(queue.tree):
            self._wake(queue.tree)
        elif queue.tree.touched:
            self._due[queue.tree] = None

    def _wake(self, tree: CohortTree) -> None:
        tree.wake()
        self._due[tree] = None


def _rules_to_copy(queue: Queue, now: float) -> QueueRules:
    if not (queue.ledger and (by_usage := queue.rules.by_usage)):
        return queue.rules
    stored = {name: queue.ledger.consumption(name, now) for name in by_usage.weights}
    return replace(queue.rules, by_usage=by_usage._replace(stored=stored))


def _must_try_all(tree: CohortTree) -> bool:
    """Whether a Workload that was inadmissible may start once pods stop, though planned usage is as it was."""
    return tree.had_exempt or tree.has_strict_queues or tree.reserves


def _has_only_stopped(before: WorkloadInfo, after: WorkloadInfo) -> bool:
    """Whether the only news is that the pods of a shrink or an eviction have stopped."""
    grant = before.grant
    if not grant or grant.places or grant.lingers or grant.held <= grant.planned or before.queue != after.queue:
        return False
    if not grant.planned:
        return after.grant is None
    return after.grant == grant.released(grant.planned) and before.demand == after.demand
