"""Who may be made to give way to a waiting Workload. Every test reads the books of a trial, newcomer included."""

from typing import NamedTuple

from tidegate.api.configuration import PreemptionStrategy
from tidegate.scheduling.demand import Slot, Usage, units_to_cover
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED, Node, Share
from tidegate.scheduling.rules import Policy
from tidegate.scheduling.trial import Warrant

IN_QUEUE = Warrant("InClusterQueue")
LOAN = Warrant("Loan")
WHILE_BORROWING = Warrant("InCohortReclaimWhileBorrowing")


class Neighbour(NamedTuple):
    """Another queue of the tree, with the paths up from ours and from it to just below where they meet."""

    queue: Queue
    ours: tuple[Node, ...]
    theirs: tuple[Node, ...]

    def borrowed(self, slot: Slot) -> int:
        return min(node.borrowed(slot) for node in self.theirs)

    def borrowed_units(self, unit: Usage, short: Usage) -> int:
        """How many units it borrows, of what is short."""
        return max((units_to_cover(self.borrowed(slot), unit[slot]) for slot in short if slot in unit), default=0)

    def share_without(self, unit: Usage, units: int) -> Share:
        self.queue.book(unit, -units, PLANNED)
        share = self.theirs[-1].share()
        self.queue.book(unit, units, PLANNED)
        return share


class Claimant(NamedTuple):
    """A waiting Workload at one size."""

    entry: Entry
    queue: Queue
    usage: Usage
    at_minimum: bool

    def may_preempt_for(self, slot: Slot, policy: Policy) -> bool:
        """Only a queue that may preempt while borrowing does so for more than its own part of the tree has."""
        if self.queue.preempts_to_borrow(policy):
            return True
        inner_cohorts = self.queue.path[1:-1]
        return self.usage[slot] <= self.queue.total[slot] or any(node.borrowed(slot) <= 0 for node in inner_cohorts)

    def outranks_in_queue(self, holder: Entry) -> bool:
        policy = self.queue.rules.preemption.within_cluster_queue
        if holder.priority == self.entry.priority:
            return policy == "LowerOrNewerEqualPriority" and holder.queued_at > self.entry.queued_at
        return policy != "Never" and holder.priority < self.entry.priority

    def may_reclaim_from(self, holder: Entry) -> bool:
        policy = self.queue.rules.preemption.reclaim_within_cohort
        return policy == "Any" or (policy == "LowerPriority" and holder.priority < self.entry.priority)

    def stays_within(self, nodes: tuple[Node, ...]) -> bool:
        """Whether one of these nodes has room for it in its own quota."""
        for node in nodes:
            for slot, amount in self.usage.items():
                if amount and node.borrowed(slot) > 0:
                    break
            else:
                return True
        return False

    def as_owner(self, neighbour: Neighbour) -> Warrant | None:
        warrant = Warrant("InCohortReclamation", lambda: self.stays_within(neighbour.ours))
        return warrant if warrant.holds() else None

    def as_borrower(self, holder: Entry, queue: Queue) -> Warrant | None:
        policy = self.queue.rules.preemption.borrow_within_cohort
        cheap = policy.max_priority_threshold is None or holder.priority <= policy.max_priority_threshold
        outranked = queue.rank(holder) < self.queue.rank(self.entry)
        return WHILE_BORROWING if policy.policy == "LowerPriority" and cheap and outranked else None

    def for_loan(self, holder: Entry, queue: Queue) -> Warrant | None:
        ours, theirs = self.queue.rank(self.entry), queue.rank(holder)
        if ours > theirs or (ours == theirs and self.at_minimum):
            return LOAN
        warrant = Warrant("Loan", lambda: self.stays_within((self.queue,)))
        return warrant if queue is not self.queue and warrant.holds() else None

    def has_smaller_share_than(self, neighbour: Neighbour) -> bool:
        in_reach = neighbour.queue.rules.priority <= self.queue.rules.priority
        return in_reach and neighbour.ours[-1].share() < neighbour.theirs[-1].share()

    def for_fairness(
        self, neighbour: Neighbour, before: Share, after: Share, rule: PreemptionStrategy
    ) -> Warrant | None:
        """Given the neighbour's shares. Under either rule ours stays below `before`, or the two could swap for ever."""

        def holds() -> bool:
            share = neighbour.ours[-1].share()
            return share < before and (rule == "LessThanInitialShare" or share <= after)

        return Warrant("InCohortFairSharing", holds) if holds() else None
