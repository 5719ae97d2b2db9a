"""A ClusterQueue with its Workloads, and the tree of queues that share quota."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, TypeVar

from tidegate.scheduling.flavors import EligibleFlavors, eligible_flavors
from tidegate.scheduling.model import (
    UNTIMED,
    Demand,
    FlavorResource,
    Grant,
    PodSet,
    Policy,
    QueueRules,
    Rank,
    Usage,
    WorkloadInfo,
)
from tidegate.scheduling.preemption.history import PreemptionHistory
from tidegate.scheduling.quota import HELD, PLANNED, QuotaNode
from tidegate.scheduling.scale_up import narrowed
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.usage import UsageLedger

T = TypeVar("T")
Needs = list[list[list[tuple[FlavorResource, int]]]]  # for each choice of flavor, what each option takes at the least
GrowthGroup = tuple["Queue", tuple[tuple[FlavorResource, int], ...]]  # Workloads of one queue whose pods cost the same

SPARE_POD_SETS = 256  # whose eligible flavors are remembered, beyond those of the pending Workloads


class EquivalenceClass:
    """The pending Workloads of one queue with equal demands, oldest first. If the first does not fit, none does.

    Under usage-based fair sharing they are of one LocalQueue too.
    """

    __slots__ = ("backfills", "entries", "inadmissible_at", "kind", "least", "minimum", "needs", "shortest_limit")

    def __init__(self, first: WorkloadInfo) -> None:
        self.entries = [first]
        self.inadmissible_at = -1  # the tree's epoch in which the first was found not to fit
        self.needs: Needs | None = None
        self.minimum: Usage | Literal[False] | None = False  # see `minimum_of`; false until that is asked
        self.shortest_limit, self.backfills = first.timing.limit, first.timing.backfill  # these may outlast an entry
        pod_sets = first.demand.pod_sets
        self.kind = tuple((pods.placement, *dict(pods.requests)) for pods in pod_sets)
        self.least = [amount * pods.minimum for pods in pod_sets for amount in (1, *dict(pods.requests).values())]

    def queue_order(self) -> tuple[int, float, str]:
        return self.entries[0].queue_order()

    def needs_no_less_than(self, other: "EquivalenceClass") -> bool:
        return all(map(int.__ge__, self.least, other.least)) and self.kind == other.kind


class CohortTree:
    """The queues under one root. Nothing that happens in one tree matters to another."""

    def __init__(self, root: QuotaNode) -> None:
        self.root = root
        self.queues: list[Queue] = []
        self.reclaims = False  # whether any queue may preempt in another
        self.has_strict_queues = False
        self.epoch = 0  # rises whenever what did not fit might fit now
        self.last_pass_at = -1  # the epoch in which the last pass began
        self.has_stops = False  # pods have stopped, which changes no planned usage: the inadmissible stay so
        self.had_exempt = False  # a Workload was out of reach when the inadmissible were judged
        self.history = PreemptionHistory()
        # Dicts serve as sets with a fixed order, so that ties break the same way every time.
        self.touched: dict[Queue, None] = {}  # the queues whose heads are yet to be tried in this epoch
        self.growers: dict[WorkloadInfo, GrowthGroup] = {}  # the Workloads that have fewer pods than they want
        self.growth_groups: dict[GrowthGroup, list[WorkloadInfo]] = {}  # the same, each list in queue order
        self.lingering: dict[WorkloadInfo, Queue] = {}  # the holders whose pods outlive their job
        self.bounds: object = None  # cached until a grant changes
        self.kept_loans: dict[WorkloadInfo, int] = {}  # while a borrower is tried: the units that it may not take over
        self.just_admitted: list[str] = []  # since the last cycle that was not cut short
        self.idle_turns = 0  # turns in a row that were cut short with nothing decided
        self.failed_at = -math.inf  # when its last cycle raised, if it did
        self.now = -math.inf  # when its last cycle began
        self.wake_at = math.inf  # when time alone may let a Workload start
        self.timed: list[Queue] = []  # the queues that reserve, or that go by usage
        self.reserves = False
        self.reserved: dict[Queue, WorkloadInfo] = {}  # who holds each queue's reservation
        self.reservations: object = None  # cached until a grant changes
        self.limited: list[tuple[float, str, WorkloadInfo, Queue]] = []  # if it reserves: the holders, by deadline

    def wake_by(self, moment: float) -> None:
        if self.now < moment < self.wake_at:
            self.wake_at = moment

    def wake(self) -> None:
        """Ask for a pass that tries every pending Workload again."""
        self.epoch += 1

    @property
    def is_due(self) -> bool:
        return bool(self.touched) or self.has_stops or self.last_pass_at != self.epoch

    @cached_property
    def borrowing_reaches_further(self) -> bool:
        """Whether some queue may preempt more as a borrower, which goes by rank, than as an owner, by priority."""
        lowest = min(queue.rules.priority for queue in self.queues)
        policies = (queue.rules.preemption for queue in self.queues if queue.rules.priority > lowest)
        return any(p.reclaim_within_cohort == p.borrow_within_cohort.policy == "LowerPriority" for p in policies)

    def add_grower(self, entry: WorkloadInfo, queue: "Queue") -> None:
        group = self.growers[entry] = queue, tuple(entry.granted.unit.items())
        insort(self.growth_groups.setdefault(group, []), entry, key=WorkloadInfo.queue_order)

    def discard_grower(self, entry: WorkloadInfo) -> None:
        if group := self.growers.pop(entry, None):
            _delete(self.growth_groups[group], entry, WorkloadInfo.queue_order)
            if not self.growth_groups[group]:
                del self.growth_groups[group]


class Queue(QuotaNode):
    """A ClusterQueue: a leaf of the quota tree, with its pending Workloads and those that have a grant."""

    def __init__(self, name: str, nodes: Nodes | None = None) -> None:
        super().__init__(name)
        self.nodes = nodes or Nodes()
        self.pending: list[EquivalenceClass] = []  # in queue order
        self.smallest: dict[str, int] = {}  # of each resource, no pending Workload needs less
        self.last_queued_at = -math.inf  # of any Workload that it has had
        self.holders: list[WorkloadInfo] = []  # in victim order
        self.with_loans: dict[WorkloadInfo, None] = {}
        self.ledger: UsageLedger | None = None
        self._classes: dict[Demand | tuple[Demand, str], EquivalenceClass] = {}
        self.configure(QueueRules(active=False))
        self.join(CohortTree(self))

    def configure(self, rules: QueueRules) -> None:
        """Take new rules, and leave the tree until `join`."""
        self.reset(rules.quotas, rules.weight)
        self.rules = rules
        self.fault = ""  # what is wrong with the cohorts above it
        self.preemptible: dict[int, Usage] = {}  # by the preemptor's priority; cached until a grant changes
        self._flavors: dict[PodSet, EligibleFlavors] = {}
        if self.ledger and rules.by_usage:
            self.ledger.configure(rules.by_usage)
        elif self.ledger or rules.by_usage:
            self.ledger = UsageLedger(rules.by_usage) if rules.by_usage else None
            entries, self.pending, self._classes = list(self.entries()), [], {}
            for entry in entries:
                self._enqueue(entry)

    def join(self, tree: CohortTree) -> None:
        self.tree = tree
        tree.queues.append(self)
        tree.reclaims |= self.rules.preemption.reclaim_within_cohort != "Never"
        tree.has_strict_queues |= self.rules.strict
        if self.ledger or self.rules.reserve_after is not None:
            tree.timed.append(self)
        if self.ledger:
            self.ledger.set_quota({slot: self.ceiling.get(slot, 0) for slot in self.quotas})
        for alike in self.pending:
            alike.inadmissible_at, alike.needs, alike.minimum = -1, None, False
        for holder in self.holders:
            self._charge(holder)

    @property
    def active(self) -> bool:
        return self.rules.active and not self.fault

    @property
    def untried(self) -> int:
        """How many pending Workloads have not been found inadmissible since the tree last changed."""
        return sum(len(alike.entries) for alike in self.pending if alike.inadmissible_at != self.tree.epoch)

    def entries(self) -> Iterator[WorkloadInfo]:
        """The pending Workloads, class by class."""
        return (entry for alike in self.pending for entry in alike.entries)

    def order(self, entry: WorkloadInfo) -> tuple[float, tuple[int, float, str]]:
        """A sort key among its Workloads. Past usage changes with time, so no list is kept in this order."""
        return self.ledger.score(entry.local_queue) if self.ledger else 0, entry.queue_order()

    def in_order(self) -> list[EquivalenceClass]:
        """The classes in the `order` of their first Workloads."""
        if (ledger := self.ledger) is None:
            return self.pending
        return sorted(self.pending, key=lambda alike: ledger.score(alike.entries[0].local_queue))

    def is_reserved_for(self, entry: WorkloadInfo) -> bool:
        return (reserved := self.tree.reserved.get(self)) is not None and reserved.key == entry.key

    def protected_until(self, holder: WorkloadInfo) -> float:
        """When its minimum run time is up. A nominated Workload has none."""
        return holder.admitted_at + self.rules.min_run if self.rules.min_run and holder.granted.held else -math.inf

    def rank(self, entry: WorkloadInfo) -> Rank:
        return self.rules.priority, entry.demand.priority

    def preempts_to_borrow(self, policy: Policy) -> bool:
        preemption = self.rules.preemption
        fairly = bool(policy.fair_strategies) and preemption.reclaim_within_cohort != "Never"
        return fairly or preemption.borrow_within_cohort.policy != "Never"

    def least_needs(self, alike: EquivalenceClass) -> Needs:
        if alike.needs is None:
            alike.needs = [
                [[(slot, amount * pods.minimum) for slot, amount in option.unit.items()] for option in options]
                for pods in alike.entries[0].demand.pod_sets
                for options in self.flavors_for(pods).choices
            ]
        return alike.needs

    def class_of(self, entry: WorkloadInfo) -> EquivalenceClass:
        return self._classes[self._class_key(entry)]

    def _class_key(self, entry: WorkloadInfo) -> Demand | tuple[Demand, str]:
        return (entry.demand, entry.local_queue) if self.ledger else entry.demand

    def flavors_for(self, pods: PodSet) -> EligibleFlavors:
        flavors = self._flavors.get(pods)
        if flavors is None:
            if len(self._flavors) > SPARE_POD_SETS + 2 * len(self.pending):
                self._flavors.clear()
            groups = narrowed(self.rules.groups, pods.placement.flavors)
            flavors = self._flavors[pods] = eligible_flavors(pods, groups, self.rules.topologies)
        return flavors

    def add(self, entry: WorkloadInfo) -> None:
        self.last_queued_at = max(self.last_queued_at, entry.queued_at)
        if entry.grant is None:
            self._enqueue(entry)
        else:
            insort(self.holders, entry, key=WorkloadInfo.victim_order)
            self._charge(entry)
            if entry.grant.places:
                self.nodes.book(entry, +1)

    def remove(self, entry: WorkloadInfo) -> None:
        if entry.grant is None:
            self._dequeue(entry)
        else:
            _delete(self.holders, entry, WorkloadInfo.victim_order)
            self._book(entry.grant, -1)
            if self.ledger or self.tree.reserves:
                self._book_time(entry, -1)
            self.tree.discard_grower(entry)
            self.tree.lingering.pop(entry, None)
            self.with_loans.pop(entry, None)
            if entry.grant.places:
                self.nodes.book(entry, -1)

    def regrant(self, entry: WorkloadInfo, grant: Grant | None) -> None:
        self.remove(entry)
        entry.grant = grant
        self.add(entry)

    def _charge(self, entry: WorkloadInfo) -> None:
        grant = entry.granted
        self._book(grant, +1)
        if self.ledger or self.tree.reserves:
            self._book_time(entry, +1)
        if entry.demand.resizable and grant.held == grant.planned < entry.demand.elastic_pods.wanted:
            self.tree.add_grower(entry, self)
        if grant.planned > grant.floor and (entry.demand.resizable or (grant.evictable and not grant.floor)):
            self.with_loans[entry] = None
        if grant.lingers:
            self.tree.lingering[entry] = self

    def _book_time(self, entry: WorkloadInfo, sign: int) -> None:
        grant, tree = entry.granted, self.tree
        tree.reservations = None
        if self.ledger:
            self.ledger.book(entry.local_queue, grant, sign)
        if tree.reserves and entry.timing.limit < math.inf and grant.evictable:
            if sign > 0:
                insort(tree.limited, (entry.deadline, entry.key, entry, self))
            else:
                del tree.limited[bisect_left(tree.limited, (entry.deadline, entry.key))]

    def _book(self, grant: Grant, sign: int) -> None:
        self.tree.bounds = None
        self.preemptible.clear()
        self.add_usage(grant.unit, sign * grant.held, HELD)
        self.add_usage(grant.unit, sign * grant.planned, PLANNED)
        if grant.base:
            self.add_usage(grant.base, sign * bool(grant.held), HELD)
            self.add_usage(grant.base, sign * bool(grant.planned), PLANNED)
        if grant.stopping:
            self.add_usage(grant.stopping, sign, HELD)

    def _enqueue(self, entry: WorkloadInfo) -> None:
        alike = self._classes.get(key := self._class_key(entry))
        if alike and entry.timing is not UNTIMED:
            alike.shortest_limit = min(alike.shortest_limit, entry.timing.limit)
            alike.backfills |= entry.timing.backfill
        if alike is None:
            alike = self._classes[key] = EquivalenceClass(entry)
            self._note_smallest(entry.demand)
        elif alike.queue_order() < entry.queue_order():
            insort(alike.entries, entry, key=WorkloadInfo.queue_order)
            return
        else:
            _delete(self.pending, alike, EquivalenceClass.queue_order)
            alike.entries.insert(0, entry)
            alike.inadmissible_at = -1
        insort(self.pending, alike, key=EquivalenceClass.queue_order)
        self.tree.touched[self] = None

    def _note_smallest(self, demand: Demand) -> None:
        least = {name: amount * pods.minimum for pods in demand.pod_sets for name, amount in pods.requests}
        if self.pending:
            least = {name: min(amount, least[name]) for name, amount in self.smallest.items() if name in least}
        self.smallest = least

    def _dequeue(self, entry: WorkloadInfo) -> None:
        alike = self._classes[key := self._class_key(entry)]
        if alike.entries[0] is not entry:
            _delete(alike.entries, entry, WorkloadInfo.queue_order)
            return
        _delete(self.pending, alike, EquivalenceClass.queue_order)
        del alike.entries[0]
        if alike.entries:
            insort(self.pending, alike, key=EquivalenceClass.queue_order)
        else:
            del self._classes[key]


def _delete(ordered: list[T], item: T, order: Callable[[T], Any]) -> None:
    del ordered[0 if ordered[0] is item else bisect_left(ordered, order(item), key=order)]
