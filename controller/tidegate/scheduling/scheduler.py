"""The Scheduler: tell it what is, and ask it what should be."""

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace

from tidegate.scheduling import scale_up
from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.cycle import Cycle
from tidegate.scheduling.decisions import CycleError, Decision, Reassign
from tidegate.scheduling.hierarchy import changed_trees, link
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import QuotaNode
from tidegate.scheduling.rules import CohortRules, Policy, QueueRules
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.placement import place
from tidegate.scheduling.tree import CohortTree

TRIES_IN_A_TURN = 1000
RETRY_AFTER_ERROR = 10.0  # seconds

_UNKNOWN = QueueRules(active=False)


class Scheduler:
    """Takes facts about queues and Workloads, and returns decisions, each of which is already assumed.

    Its `queues`, `cohorts` and `workloads` are for those who state the facts to read; questions go to the `view`. Facts
    about nodes, and about the pods on them that have no place of ours, are stated to `nodes`.

    A long cycle takes several turns, so that the other trees get theirs. Facts about its Workloads wait until it has
    ended, so that the suspension changes no decision.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.cohorts: dict[str, QuotaNode] = {}
        self.cycles = 0
        self.cache = Cache()  # all that it knows, which the `view` reads too
        self.nodes = self.cache.nodes
        self._queue_rules: Mapping[str, QueueRules] = {}
        self._cohort_rules: Mapping[str, CohortRules] = {}
        self._on_nodes: list[CohortTree] = []  # the trees that have a flavor with a Topology
        self._due: dict[CohortTree, None] = {}  # the trees that need a new cycle
        self._alarms: dict[CohortTree, None] = {}  # the trees that have a `wake_at`
        self._suspended: dict[CohortTree, Cycle] = {}
        self._postponed: dict[str, WorkloadInfo | None] = {}  # the facts that wait for those cycles, by key

    @property
    def queues(self) -> Mapping[str, Queue]:
        return self.cache.queues

    @property
    def workloads(self) -> Mapping[str, WorkloadInfo]:
        return self.cache.workloads

    def configure(self, queues: Mapping[str, QueueRules], cohorts: Mapping[str, CohortRules]) -> list[str]:
        """Replace all rules. Workloads stay, and a queue that has gone stays too, inactive, while it has any.

        Only the trees in which something has changed are built anew. Returns the names of their queues.
        """
        cache = self.cache
        in_use = {name: _UNKNOWN for name, queue in cache.queues.items() if queue.pending or queue.holders}
        rules = dict(sorted((in_use | dict(queues)).items()))
        stale_queues, stale_cohorts = changed_trees(self._queue_rules, rules, self._cohort_rules, cohorts)
        self._queue_rules = {}  # so that after an error here, all is built anew
        for tree in dict.fromkeys(queue.tree for name, queue in cache.queues.items() if name in stale_queues):
            self._take_apart(tree)
        cache.queues = {name: cache.queues.get(name) or Queue(name, self.nodes) for name in rules}
        rebuilt = [queue for name, queue in cache.queues.items() if name in stale_queues]
        for queue in rebuilt:
            queue.configure(rules[queue.name])
        stale_rules = {name: each for name, each in cohorts.items() if name in stale_cohorts}
        new_trees, new_cohorts = link(rebuilt, stale_rules, self.policy)
        self.cohorts = {name: node for name, node in self.cohorts.items() if name not in stale_cohorts} | new_cohorts
        self._follow_trees(new_trees)
        self._queue_rules = rules
        self._cohort_rules = dict(cohorts)
        self._state_postponed()
        return [queue.name for queue in rebuilt]

    def put(self, entry: WorkloadInfo) -> None:
        """State a fact. It replaces whatever was known or assumed about that Workload."""
        if self.is_deciding(entry.queue) and _needs_room_on_nodes(entry):
            self._give_up(self.cache.tree_of(entry))
            self._state_postponed()
        self._state(entry.key, entry)

    def remove(self, key: str) -> None:
        """State that a Workload has ended, or is gone."""
        self._state(key, None)

    def keep_out(self, key: str) -> None:
        """State that a Workload has no quota, and may not ask for any now. It has not ended, so it lifts no bar."""
        if key in self.workloads:
            self._state(key, replace(self.workloads[key], grant=None))
        self._state(key, None)

    def put_scale_up(self, key: str, request: WorkloadInfo | None) -> None:
        """State what the owner of that running Workload asks for beyond its grant, if anything. See `scale_up`."""
        self._state(scale_up.scale_up_key(key), request)

    def mark_preemptor(self, key: str) -> None:
        """Say that others were preempted for this pending Workload, so that it gets what they free."""
        entry = self.cache.workloads.get(key)
        if entry and entry.grant is None:
            self.cache.nominations.preemptors[key] = None
            self._wake(self.cache.tree_of(entry))

    def is_deciding(self, queue: str) -> bool:
        """Whether the queue's tree is in the middle of a cycle. Its state is then neither what is, nor what will be."""
        return queue in self.queues and self.queues[queue].tree in self._suspended

    def is_due(self, queue: str) -> bool:
        """Whether the queue's tree waits for a cycle, or for the rest of one."""
        return self.queues[queue].tree in self._due or self.is_deciding(queue)

    @property
    def next_wake(self) -> float:
        """When `take_turns` has work to do, if no new fact comes first."""
        if self.nodes.changed or self._suspended:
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
        """Give each tree that has work one bounded turn. Run it to its end before stating another fact.

        It yields None after each try, so that the caller can keep an event loop alive.
        """
        self._follow_nodes()
        self._follow_alarms(now)
        reassigned = list(self._replace_missing_places())
        yield from reassigned
        if any(isinstance(each, Reassign) for each in reassigned):
            return  # so that nobody is told two things at once; the trees stay due
        for tree in list(self._due | self._suspended):
            is_backing_off = tree.failed_at <= now < tree.failed_at + RETRY_AFTER_ERROR
            if not is_backing_off:
                yield from self._take_turn(tree, now)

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

    def _take_turn(self, tree: CohortTree, now: float) -> Iterator[Decision | CycleError | None]:
        cycle = self._cycle_of(tree, now)
        try:
            for tries, _ in enumerate(cycle.tries, start=1):
                yield None
                if tries >= TRIES_IN_A_TURN:
                    self._suspended[tree] = cycle
                    return
            outdated = [self.workloads[key] for key in self._postponed if key in self.workloads]
            decisions = cycle.commit(without=outdated)
            if cycle.has_held_anyone_back(decisions):
                self._wake(tree)
        except Exception as error:
            self._roll_back(cycle)
            tree.failed_at = now
            self._wake(tree)
            yield CycleError(tree.root.name, error)
        else:
            tree.failed_at = -math.inf
            yield from (each for each in decisions if each.key not in self._postponed)  # such as lingering ones
        self._end(cycle)

    def _cycle_of(self, tree: CohortTree, now: float) -> Cycle:
        """The tree's suspended cycle, or else a new one."""
        if tree in self._suspended:
            cycle = self._suspended[tree]
            cycle.resume()
            return cycle
        self.cycles += 1
        del self._due[tree]
        return Cycle(self.cache, tree, now)

    def _end(self, cycle: Cycle) -> None:
        tree = cycle.tree
        was_suspended = self._suspended.pop(tree, None) is not None
        if tree.wake_at < math.inf:
            self._alarms[tree] = None
        # Other trees may have met places that were taken, and are free now.
        if tree in self._on_nodes and (cycle.has_dropped_nominations() or (was_suspended and cycle.transaction.gains)):
            for other in self._on_nodes:
                if other is not tree:
                    self._wake(other)
        if was_suspended:
            if tree in self._due:  # it was woken meanwhile
                tree.note_change()
            self._state_postponed()

    def _roll_back(self, cycle: Cycle) -> None:
        was_blocked = not self.cache.may_start
        cycle.transaction.roll_back()
        self._wake_all_if_unblocked(was_blocked)

    def _give_up(self, tree: CohortTree) -> None:
        """Undo the tree's suspended cycle, if it has one."""
        cycle = self._suspended.pop(tree, None)
        if cycle:
            self._roll_back(cycle)
            self._due[tree] = None
            self.nodes.changed |= tree in self._on_nodes  # the places that it gave are free

    def _take_apart(self, tree: CohortTree) -> None:
        """Drop all that was assumed about a tree whose rules change."""
        self._give_up(tree)
        nominations = self.cache.nominations
        self.nodes.changed |= any(nomination.places for nomination in nominations.of(tree).values())
        nominations.close_all(tree)

    def _follow_trees(self, new_trees: list[CohortTree]) -> None:
        """Forget the trees that were taken apart, and give the new ones a cycle."""
        living = dict.fromkeys(queue.tree for queue in self.queues.values())
        self._due = {tree: None for tree in (*self._due, *new_trees) if tree in living}
        self._alarms = {tree: None for tree in self._alarms if tree in living}
        self._on_nodes = [tree for tree in living if any(queue.rules.topologies for queue in tree.queues)]
        for tree in new_trees:
            for queue in tree.queues:
                for levels in queue.rules.topologies.values():
                    self.nodes.topology(levels)  # so that it is built node by node, and not at the first placement

    def _state(self, key: str, entry: WorkloadInfo | None) -> None:
        """State what a Workload is now, or with None that it is gone."""
        cache = self.cache
        known = cache.workloads.get(key)
        self._postponed.pop(key, None)
        versions = [each for each in (known, entry) if each]
        if self._suspended and any(self.is_deciding(each.queue) for each in versions):
            self._postponed[key] = entry
            return
        if known and entry and known.facts() == entry.facts():
            return
        was_blocked = not cache.may_start
        if any(each.has_places for each in versions):
            self.nodes.changed = True
        cache.replace(known, entry)
        for each in versions:
            tree = cache.tree_of(each)
            if tree.has_changed or tree.arrivals:
                self._due[tree] = None
        if entry and entry.demand.has_started:
            self.mark_preemptor(key)  # only a lack of quota stops what runs already
        self._wake_all_if_unblocked(was_blocked)

    def _state_postponed(self) -> None:
        for key, entry in list(self._postponed.items()):
            self._state(key, entry)

    def _follow_nodes(self) -> None:
        """If the nodes have changed, wake every tree that uses them. Those with a nomination go first."""
        if not self.nodes.changed:
            return
        self.nodes.clear_change()
        for tree in self._on_nodes:
            self._wake(tree)
        self._due = {tree: None for tree in self._on_nodes if self.cache.nominations.of(tree)} | self._due

    def _follow_alarms(self, now: float) -> None:
        for tree in [tree for tree in self._alarms if tree.wake_at <= now]:
            del self._alarms[tree]
            tree.wake_at = math.inf
            self._wake(tree)

    def _replace_missing_places(self) -> Iterator[Reassign | CycleError]:
        """Find places for the pods that have none, as after the loss of a node, before any cycle takes that room."""
        for holder in list(self.nodes.incomplete):
            tree = self.cache.tree_of(holder)
            if tree not in self._due or holder.key in self._postponed:
                continue
            if tree in self._suspended and self._suspended[tree].transaction.has_changed(holder):
                continue
            grant = holder.granted
            try:
                found = place(self.nodes, grant.places)
            except Exception as error:
                yield CycleError(tree.root.name, error)
                continue
            if found:
                self.cache.regrant(holder, grant._replace(places=found))
                yield Reassign(holder.key, found)
            elif not any(placed.provisioned for placed in grant.places):
                self.cache.regrant(holder, grant._replace(evictable=False))  # until we are told what became of it
                yield Reassign(holder.key, grant.places)

    def _wake_all_if_unblocked(self, was_blocked: bool) -> None:
        if was_blocked and self.cache.may_start:
            for queue in self.queues.values():
                self._wake(queue.tree)

    def _wake(self, tree: CohortTree) -> None:
        """Ask for a cycle that tries every Workload of the tree again."""
        self._due[tree] = None
        if tree not in self._suspended:  # or constant changes could keep its cycle from ever ending
            tree.note_change()

    def fork(self, queue_name: str, now: float) -> "Scheduler":
        """Make a scheduler of that queue's tree alone, as a new leader would. Pods are ready at once in it."""
        tree = self.queues[queue_name].tree
        copy = Scheduler(self.policy._replace(one_start_at_a_time=False))
        copy.configure({queue.name: _rules_to_copy(queue, now) for queue in tree.queues}, self._cohort_rules)
        copy.queues[tree.queues[0].name].tree.history = deepcopy(tree.history)
        nominated = self.cache.nominations.of(tree)
        if tree in self._on_nodes:
            copy.nodes.copy_from(self.nodes, (holder for queue in tree.queues for holder in queue.holders))
        for queue in tree.queues:
            for entry in (*queue.holders, *queue.pending):
                grant = None
                if entry.grant and entry.key not in nominated:
                    grant = entry.grant._replace(is_starting=False, has_ready_pod=True)
                copy.cache.add(replace(entry, grant=grant))
        for key in self.cache.nominations.preemptors:
            copy.mark_preemptor(key)
        return copy


def _rules_to_copy(queue: Queue, now: float) -> QueueRules:
    """Return the queue's rules, with its past usage as if the last leader had stored it."""
    by_usage = queue.rules.by_usage
    if queue.past_usage is None or by_usage is None:
        return queue.rules
    stored = {name: queue.past_usage.consumption(name, now) for name in by_usage.weights}
    return replace(queue.rules, by_usage=by_usage._replace(stored=stored))


def _needs_room_on_nodes(entry: WorkloadInfo) -> bool:
    """Whether its pods have lost places, or go where kube-scheduler puts them. No cycle may give that room away."""
    return entry.has_places and any(placed.missing > 0 or placed.observed for placed in entry.granted.places)
