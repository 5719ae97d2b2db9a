"""A ClusterQueue with its Workloads."""

import math
from bisect import insort

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.flavors import EligibleFlavors, eligible_flavors
from tidegate.scheduling.memo import Memo
from tidegate.scheduling.model import Grant, PodSet, QueueOrder, Rank, WorkloadInfo
from tidegate.scheduling.pending import EquivalenceClass, Needs, Pending, delete_sorted
from tidegate.scheduling.quota import HELD, LASTING, PLANNED, QuotaNode
from tidegate.scheduling.rules import Policy, QueueRules
from tidegate.scheduling.scale_up import narrowed
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.tree import CohortTree
from tidegate.scheduling.usage import UsageLedger

SPARE_POD_SETS = 256  # whose eligible flavors are remembered, beyond those of the pending Workloads


class Queue(QuotaNode):
    """A ClusterQueue: a leaf of the quota tree, with its pending Workloads and those that have a grant."""

    def __init__(self, name: str, nodes: Nodes) -> None:
        super().__init__(name)
        self.nodes = nodes
        self.pending = Pending(by_local_queue=False)
        self.holders: list[WorkloadInfo] = []  # in victim order
        self.with_loans: dict[WorkloadInfo, None] = {}
        self.nominated: dict[WorkloadInfo, None] = {}
        self.secured: Usage = {}  # the part of its held usage that is free, and waits for a nominated preemptor
        self.services: dict[WorkloadInfo, None] = {}
        self.last_queued_at = -math.inf  # of any Workload that it has had
        self.past_usage: UsageLedger | None = None
        self.configure(QueueRules(active=False))
        self.join(CohortTree(self, Policy()))

    def configure(self, rules: QueueRules) -> None:
        """Take new rules, and leave the tree until `join`."""
        self.reset(rules.quotas, rules.weight)
        self.rules = rules
        self.fault = ""  # what is wrong with the cohorts above it
        self.memo = Memo()  # until one of its grants changes
        self._flavors: dict[PodSet, EligibleFlavors] = {}
        if self.past_usage and rules.by_usage:
            self.past_usage.configure(rules.by_usage)
        elif self.past_usage or rules.by_usage:
            self._switch_order()

    def _switch_order(self) -> None:
        """Begin or cease to go by past usage."""
        by_usage = self.rules.by_usage
        self.past_usage = UsageLedger(by_usage) if by_usage else None
        entries = list(self.pending)
        self.pending = Pending(by_local_queue=by_usage is not None)
        for entry in entries:
            self.pending.add(entry)

    def join(self, tree: CohortTree) -> None:
        """Become a part of a new tree, whose claimants are already listed."""
        self.tree = tree
        tree.queues.append(self)
        if self.past_usage:
            tree.by_usage.append(self)
            self.past_usage.set_quota({slot: self.ceiling.get(slot, 0) for slot in self.quotas})
        for alike in self.pending.classes:
            alike.forget_failure()
            alike.needs = None
        for holder in self.holders:
            self._book(holder, +1)
            self._index(holder)

    @property
    def active(self) -> bool:
        return self.rules.active and not self.fault

    def untried(self, *, is_due: bool) -> int:
        """How many of its pending Workloads are not known to be inadmissible, given whether a cycle `is_due`."""
        waiting = sum(len(alike.entries) for alike in self.pending.classes)
        if is_due and (self.tree.has_changed or self in self.tree.arrivals):
            return waiting
        if self.rules.strict and waiting:
            return waiting - len(self.classes_in_order()[0].entries)  # those behind the head never get a try
        return 0

    @property
    def may_claim(self) -> bool:
        """Whether quota can be kept for one of its waiting Workloads. See `claims`."""
        return self.rules.strict or self.rules.reserve_after is not None

    @property
    def preempts_to_borrow(self) -> bool:
        preemption = self.rules.preemption
        if self.tree.policy.fair_strategies and preemption.reclaim_within_cohort != "Never":
            return True
        return preemption.borrow_within_cohort.policy != "Never"

    def order(self, entry: WorkloadInfo) -> tuple[float, QueueOrder]:
        """A sort key among its Workloads. Past usage changes with time, so no list is kept in this order."""
        past_usage = self.past_usage.score(entry.local_queue) if self.past_usage else 0
        return past_usage, entry.queue_order()

    def classes_in_order(self) -> list[EquivalenceClass]:
        """The classes of pending Workloads, in the `order` of the first of each."""
        past_usage = self.past_usage
        if past_usage is None:
            return self.pending.classes
        return sorted(self.pending.classes, key=lambda alike: past_usage.score(alike.first.local_queue))

    def contending_classes(self) -> list[EquivalenceClass]:
        """The classes, in order, whose Workloads may have a try. Under StrictFIFO that is only the first."""
        if not self.active:
            return []
        classes = self.classes_in_order()
        return classes[:1] if self.rules.strict else classes

    def protected_until(self, holder: WorkloadInfo) -> float:
        """When its minimum run time is up. A nominated Workload has none."""
        if self.rules.min_run and holder.granted.held:
            return holder.admitted_at + self.rules.min_run
        return -math.inf

    def rank(self, entry: WorkloadInfo) -> Rank:
        return self.rules.priority, entry.demand.priority

    def flavors_for(self, pods: PodSet) -> EligibleFlavors:
        flavors = self._flavors.get(pods)
        if flavors is None:
            if len(self._flavors) > SPARE_POD_SETS + 2 * len(self.pending.classes):
                self._flavors.clear()
            groups = narrowed(self.rules.groups, pods.placement.flavors)
            flavors = self._flavors[pods] = eligible_flavors(pods, groups, self.rules.topologies)
        return flavors

    def needs_of(self, alike: EquivalenceClass) -> Needs:
        if alike.needs is None:
            alike.needs = [
                [option.need(pods.minimum, {}) for option in options]
                for pods in alike.first.demand.pod_sets
                for options in self.flavors_for(pods).choices
            ]
        return alike.needs

    def add(self, entry: WorkloadInfo) -> None:
        self.last_queued_at = max(self.last_queued_at, entry.queued_at)
        if entry.grant is None:
            alike = self.pending.add(entry)
            may_do_better = entry is alike.first or self.tree.history.is_barred(alike.first)
            self._note_line_change(alike if may_do_better else None)
            return
        insort(self.holders, entry, key=WorkloadInfo.victim_order)
        self._book(entry, +1)
        self._index(entry)
        if entry.grant.places:
            self.nodes.book(entry, +1)

    def remove(self, entry: WorkloadInfo) -> None:
        if entry.grant is None:
            self._note_line_change(self.pending.remove(entry))
            return
        delete_sorted(self.holders, entry, WorkloadInfo.victim_order)
        self._book(entry, -1)
        self._unindex(entry)
        if entry.grant.places:
            self.nodes.book(entry, -1)

    def regrant(self, entry: WorkloadInfo, grant: Grant | None) -> None:
        self.remove(entry)
        entry.grant = grant
        self.add(entry)

    def _note_line_change(self, to_try_again: EquivalenceClass | None) -> None:
        """Note that a Workload has begun or ceased to wait. Only through a claim can that matter to other classes."""
        if to_try_again:
            to_try_again.forget_failure()
            self.tree.arrivals[self] = None
        if self.tree.claimants:
            self.tree.note_change()

    def _book(self, holder: WorkloadInfo, sign: int) -> None:
        """Add a grant to the usage, or with -1 take it out."""
        self.tree.note_change()
        self.memo.clear()
        grant = holder.granted
        held = grant.usage(grant.held)
        planned = held if grant.planned == grant.held else grant.usage(grant.planned)
        self.add_usage(held, sign, HELD)
        self.add_usage(grant.stopping, sign, HELD)
        self.add_usage(planned, sign, PLANNED)
        if holder.timing.is_service:
            self.add_usage(planned, sign, LASTING)
        if self.past_usage:
            self.past_usage.book(holder.local_queue, held, sign)

    def _index(self, holder: WorkloadInfo) -> None:
        if _could_grow(holder):
            self.tree.add_grower(holder, self)
        if holder.granted.room_since < math.inf:
            self.tree.pausing[holder] = None
        if _has_deadline(holder, self.tree):
            self.tree.add_deadline(holder, self)
        if _has_loan(holder):
            self.with_loans[holder] = None
        if not holder.granted.held:
            self.nominated[holder] = None
        if holder.timing.is_service:
            self.services[holder] = None
        if holder.granted.lingers:
            self.tree.lingering[holder] = self

    def _unindex(self, holder: WorkloadInfo) -> None:
        if _could_grow(holder):
            self.tree.remove_grower(holder, self)
        if _has_deadline(holder, self.tree):
            self.tree.remove_deadline(holder)
        self.with_loans.pop(holder, None)
        self.nominated.pop(holder, None)
        self.services.pop(holder, None)
        self.tree.pausing.pop(holder, None)
        self.tree.lingering.pop(holder, None)


def _could_grow(holder: WorkloadInfo) -> bool:
    grant = holder.granted
    if not (holder.demand.resizable and grant.has_ready_pod) or grant.held != grant.planned:
        return False
    return holder.elastic_pods_in(grant.held) < holder.demand.elastic_pods.wanted


def _has_deadline(holder: WorkloadInfo, tree: CohortTree) -> bool:
    """Whether a claim could count on its limit, which is enforced by an eviction."""
    return bool(tree.claimants) and holder.timing.limit < math.inf and holder.granted.evictable


def _has_loan(holder: WorkloadInfo) -> bool:
    """Whether it has pods on loan that it could return, by a shrink or by an eviction."""
    grant = holder.granted
    if grant.planned <= grant.floor:
        return False
    return holder.demand.resizable or (grant.evictable and not grant.floor)
