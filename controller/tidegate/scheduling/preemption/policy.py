"""Whom a pending Workload may preempt, and why not. Every test expects the preemptor to be added in a simulation."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from tidegate.api.configuration import PreemptionStrategy
from tidegate.scheduling.amounts import FlavorResource, Usage, pods_to_cover
from tidegate.scheduling.decisions import Reason
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED, Book, QuotaNode, Share
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import NO_PODS, Counts


@dataclass(slots=True)
class Allowed:
    """The reason for a preemption, and a test of whether it still holds as victims are given back."""

    reason: Reason
    holds: Callable[[], bool] = field(default=lambda: True, compare=False)


class Refused(Enum):
    """Why a Workload may not be preempted."""

    WITHIN_QUEUE_POLICY = auto()  # withinClusterQueue does not reach it
    RECLAIM_POLICY = auto()  # reclaimWithinCohort does not reach it
    BORROW_POLICY = auto()  # the preemptor would borrow too, and borrowWithinCohort does not reach it
    NOT_BORROWING = auto()  # its queue borrows none of what is short
    NO_LARGER_SHARE = auto()
    ABOVE_NOMINAL_QUOTA = auto()  # the preemptor asks for more than its queue owns
    NOT_EVICTABLE = auto()  # writes to it fail, or its Job is gone
    RING = auto()  # see `history`
    MIN_RUN_TIME = auto()  # it has not had its `minRunSeconds`


IN_QUEUE = Allowed("InClusterQueue")
LOAN = Allowed("Loan")
WHILE_BORROWING = Allowed("InCohortReclaimWhileBorrowing")
FOR_FAIRNESS = Allowed("InCohortFairSharing")


class Neighbour(NamedTuple):
    """A queue of the preemptor's tree, with the paths up from ours and from it to just below where they meet."""

    queue: Queue
    ours: tuple[QuotaNode, ...]
    theirs: tuple[QuotaNode, ...]

    @classmethod
    def of(cls, ours: Queue, theirs: Queue) -> "Neighbour":
        return cls(theirs, *ours.branches_to(theirs))

    def borrowed(self, slot: FlavorResource, book: Book = PLANNED) -> int:
        """How much it borrows from outside its branch. What a cohort lends within itself is not ours to take."""
        return min([node.borrowed(slot, book) for node in self.theirs])

    def unused(self, slot: FlavorResource) -> int:
        """How much more it could use before it borrows from outside its branch."""
        most = 0
        unlent_below = 0
        for node in self.theirs:
            most = max(most, unlent_below - node.borrowed(slot))
            unlent_below += node.unused_and_unlent(slot)
        return most

    def borrowed_pods(self, unit: Usage, short: Usage) -> int:
        """For how many such pods it borrows, of what is short."""
        return pods_to_cover({slot: self.borrowed(slot) for slot in short}, unit)

    def share_with(self, change: Usage) -> Share:
        """The share of its branch, if its usage changed by so much."""
        top = self.theirs[-1]
        if top is self.queue:
            return top.share_with(change)
        with Simulation() as simulation:
            simulation.add(self.queue, change)
            return top.share()


class Preemptor(NamedTuple):
    """A pending Workload at one size."""

    entry: WorkloadInfo
    queue: Queue
    usage: Usage
    at_minimum: bool
    has_reservation: bool = False
    claimed_loans: Mapping[WorkloadInfo, int] = {}  # the pods on loan that another's claim counts on, by holder
    contested: Usage | None = None  # under fair sharing, what is short: only that need be its queue's own
    barred: Set[str] = frozenset()  # the keys of those that it may not preempt again

    def may_preempt_for(self, slot: FlavorResource) -> bool:
        """Whether it may preempt for that much. More than its own part of the tree has takes a policy for borrowing."""
        queue = self.queue
        if self.usage[slot] <= queue.total[slot] or queue.preempts_to_borrow:
            return True
        return any(node.borrowed(slot) <= 0 for node in queue.path[1:-1])

    def outranks_in_queue(self, holder: WorkloadInfo) -> bool:
        policy = self.queue.rules.preemption.within_cluster_queue
        if holder.priority == self.entry.priority:
            return policy == "LowerOrNewerEqualPriority" and holder.queued_at > self.entry.queued_at
        return policy != "Never" and holder.priority < self.entry.priority

    def may_reclaim_from(self, holder: WorkloadInfo) -> bool:
        policy = self.queue.rules.preemption.reclaim_within_cohort
        return policy == "Any" or (policy == "LowerPriority" and holder.priority < self.entry.priority)

    def stays_within(self, nodes: tuple[QuotaNode, ...]) -> bool:
        """Whether one of these nodes has room for it in its own quota."""
        for node in nodes:
            for slot, amount in (self.contested or self.usage).items():
                if amount and node.borrowed(slot) > 0:
                    break
            else:
                return True
        return False

    def within_own_quota(self, neighbour: Neighbour) -> Allowed | None:
        """Whether it takes back quota that its own branch of the tree has lent."""
        if not self.stays_within(neighbour.ours):
            return None
        return Allowed("InCohortReclamation", lambda: self.stays_within(neighbour.ours))

    def as_borrower(self, holder: WorkloadInfo, queue: Queue) -> Allowed | None:
        """Whether `borrowWithinCohort` lets it take from another borrower."""
        policy = self.queue.rules.preemption.borrow_within_cohort
        if policy.policy != "LowerPriority" or queue.rank(holder) >= self.queue.rank(self.entry):
            return None
        if policy.max_priority_threshold is not None and holder.priority > policy.max_priority_threshold:
            return None
        return WHILE_BORROWING

    def for_loan(self, holder: WorkloadInfo, queue: Queue) -> Allowed | None:
        """Whether the holder must shrink to return a loan to it. No policy has a say in that."""
        ours = self.queue.rank(self.entry)
        theirs = queue.rank(holder)
        if ours > theirs or (ours == theirs and self.at_minimum):
            return LOAN
        return self._for_loan_within_own_quota(queue)

    def for_whole_loan(self, holder: WorkloadInfo, queue: Queue) -> Allowed | None:
        """Whether a holder that started as a loan is evicted for it. At equal rank that takes a reservation."""
        if holder.granted.floor or not holder.granted.evictable or queue.tree.history.is_exempt(holder.key):
            return None
        if self.queue.rank(self.entry) == queue.rank(holder) and not self.has_reservation:
            return self._for_loan_within_own_quota(queue)
        return self.for_loan(holder, queue)

    def size_left_to(self, holder: WorkloadInfo, queue: Queue) -> Counts:
        """The holder's size once it has returned all of its loan that it must."""
        if self.for_whole_loan(holder, queue):
            return NO_PODS
        if self.for_loan(holder, queue):
            return holder.after_returning_loan(down_to=0)
        return holder.granted.planned

    def _for_loan_within_own_quota(self, queue: Queue) -> Allowed | None:
        if queue is self.queue or not self.stays_within((self.queue,)):
            return None
        return Allowed("Loan", lambda: self.stays_within((self.queue,)))

    def has_smaller_share_than(self, neighbour: Neighbour) -> bool:
        in_reach = neighbour.queue.rules.priority <= self.queue.rules.priority
        return in_reach and neighbour.ours[-1].share() < neighbour.theirs[-1].share()

    def for_fairness(
        self, neighbour: Neighbour, before: Share, after: Share, rule: PreemptionStrategy
    ) -> Allowed | None:
        """Whether a strategy allows the neighbour's share to fall from `before` to `after`."""

        def holds() -> bool:
            share = neighbour.ours[-1].share()  # below `before` under either strategy, or the two could swap for ever
            return share < before and (rule == "LessThanInitialShare" or share <= after)

        return Allowed("InCohortFairSharing", holds) if holds() else None


def may_preempt(preemptor: Preemptor, victim: WorkloadInfo, theirs: Neighbour, short: Usage) -> Allowed | Refused:
    """Whether the victim, of the queue `theirs`, may be shrunk or evicted to make up what is short.

    Under fair sharing, the strategies then say by how many pods.
    """
    queue = theirs.queue
    if queue is preemptor.queue:
        verdict = IN_QUEUE if preemptor.outranks_in_queue(victim) else Refused.WITHIN_QUEUE_POLICY
    else:
        verdict = _across_queues(preemptor, victim, theirs, short)
    if isinstance(verdict, Refused):
        return verdict
    if not all(map(preemptor.may_preempt_for, short)):
        return Refused.ABOVE_NOMINAL_QUOTA
    if not victim.granted.evictable:
        return Refused.NOT_EVICTABLE
    if queue.protected_until(victim) > queue.tree.now:
        return Refused.MIN_RUN_TIME
    if victim.key in preemptor.barred or queue.tree.history.is_exempt(victim.key):
        return Refused.RING
    return verdict


def _across_queues(preemptor: Preemptor, victim: WorkloadInfo, theirs: Neighbour, short: Usage) -> Allowed | Refused:
    tree = preemptor.queue.tree
    if all(theirs.borrowed(slot) <= 0 for slot in short):
        return Refused.NOT_BORROWING
    if preemptor.queue.rules.preemption.reclaim_within_cohort == "Never":  # no search gets here, but `why` does
        return Refused.RECLAIM_POLICY
    within_own_quota = preemptor.within_own_quota(theirs)
    if (within_own_quota or tree.policy.fair_strategies) and not preemptor.may_reclaim_from(victim):
        return Refused.RECLAIM_POLICY
    if within_own_quota:
        return within_own_quota
    if tree.history.is_barred(preemptor.entry):
        return Refused.RING
    if tree.policy.fair_strategies:
        return FOR_FAIRNESS if preemptor.has_smaller_share_than(theirs) else Refused.NO_LARGER_SHARE
    return preemptor.as_borrower(victim, theirs.queue) or Refused.BORROW_POLICY
