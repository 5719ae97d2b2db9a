"""Cheap bounds on what a Workload could get, so that most that cannot start are turned away without a search."""

from functools import cached_property

from tidegate.scheduling.demand import Usage
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.quota import NO_SHARE, PLANNED, Share
from tidegate.scheduling.rules import Policy

Held = tuple[Entry, Queue]


def survey(tree: Tree) -> "Survey":
    """Call it outside a trial. A trial only lowers what others borrow, so the bounds hold within it."""
    if not isinstance(tree.memo, Survey):
        tree.memo = Survey(tree)
    return tree.memo


def place_as_victim(held: Held) -> tuple[object, ...]:
    holder, queue = held
    return queue.rules.priority, holder.place_as_victim()


class Survey:
    """Of one tree, until a grant in it changes."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._reach: dict[tuple[Queue, int], Usage] = {}
        self._loans: dict[Queue, list[Held]] = {}
        self.borrowers = [queue for queue in tree.queues if queue.is_borrowing()]
        self._borrowed_loans = [(holder, queue) for queue in self.borrowers for holder in queue.debtors]

    @cached_property
    def top_share(self) -> Share:
        return max((node.share() for queue in self.borrowers for node in queue.path[:-1]), default=NO_SHARE)

    def loans_near(self, queue: Queue) -> list[Held]:
        """The queue's own debtors and those of borrowing queues, in the order in which they pay."""
        if queue not in self._loans:
            own = [] if queue in self.borrowers else [(holder, queue) for holder in queue.debtors]
            self._loans[queue] = sorted(own + self._borrowed_loans, key=place_as_victim)
        return self._loans[queue]

    def reach(self, queue: Queue, priority: int, policy: Policy) -> Usage:
        """No Workload of this priority can get more, even if all who might give way to it do."""
        reach = self._reach.get((queue, priority))
        if reach is None:
            reach = self._reach[queue, priority] = self._work_out_reach(queue, priority, policy)
        return reach

    def _work_out_reach(self, queue: Queue, priority: int, policy: Policy) -> Usage:
        at_home = _at_home(queue, priority)
        reach = {slot: queue.available(slot, PLANNED) + at_home.get(slot, 0) for slot in queue.quotas}
        reclaims = queue.rules.preemption.reclaim_within_cohort != "Never"
        if not (self._borrowed_loans or (reclaims and self.borrowers)):
            return reach
        if reclaims and (queue.preempts_to_borrow(policy) or len(queue.path) > 2):
            return queue.ceiling
        rank = queue.rules.priority, priority
        for holder, other in self._borrowed_loans:
            if other is not queue and other.rank(holder) <= rank:
                _add(reach, holder, holder.granted.planned - holder.granted.floor)
        for slot in queue.quotas:  # what is its own it may get back from anyone
            reach[slot] = max(reach[slot], at_home.get(slot, 0) - queue.borrowed(slot))
        return reach


def _at_home(queue: Queue, priority: int) -> Usage:
    usage: Usage = {}
    policy = queue.rules.preemption.within_cluster_queue
    below = priority + (policy == "LowerOrNewerEqualPriority")
    for holder in queue.holders if policy != "Never" else ():
        if holder.demand.priority >= below:
            break
        _add(usage, holder, holder.granted.floor if holder in queue.debtors else holder.granted.planned)
    for holder in queue.debtors:
        if holder.demand.priority <= priority:
            _add(usage, holder, holder.granted.planned - holder.granted.floor)
    return usage


def _add(usage: Usage, holder: Entry, units: int) -> None:
    for slot, amount in holder.granted.unit.items():
        usage[slot] = usage.get(slot, 0) + amount * units
