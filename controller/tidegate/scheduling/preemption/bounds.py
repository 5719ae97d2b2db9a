"""Cheap upper bounds on what a Workload could get, so that most that cannot start need no search."""

from functools import cached_property
from itertools import islice
from operator import itemgetter

from tidegate.scheduling.model import Policy, Rank, Usage, WorkloadInfo, combined
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.quota import NO_SHARE, PLANNED, Share

InQueue = tuple[WorkloadInfo, Queue]


def bounds_of(tree: CohortTree) -> "Bounds":
    """The tree's cached bounds. Get them before a search, which only lowers what others borrow, and not during one."""
    if not isinstance(tree.bounds, Bounds):
        tree.bounds = Bounds(tree)
    return tree.bounds


def victim_order(held: InQueue) -> tuple[object, ...]:
    """A sort key across queues: the lowest rank first, then the newest."""
    holder, queue = held
    return queue.rules.priority, holder.victim_order()


class Bounds:
    """What could be taken in one tree, until a grant in it changes. Its `borrowers` are those within reach."""

    def __init__(self, tree: CohortTree) -> None:
        self._obtainable: dict[tuple[Queue, int, bool], Usage] = {}
        self._outside: dict[tuple[Queue, bool, int | None], Usage] = {}
        self._loans_by_rank: dict[Rank, Usage] = {}
        self._richest: dict[str, list[tuple[Share, Queue]]] = {}
        self._loans: dict[Queue, list[InQueue]] = {}
        self.borrowers = [queue for queue in tree.queues if (tree.reclaims or queue.with_loans) and queue.borrowing()]
        self._borrowed_loans = [(holder, queue) for queue in self.borrowers for holder in queue.with_loans]

    @cached_property
    def by_share(self) -> list[tuple[Share, Queue]]:
        """The borrowers, each with the highest share on its way up to the root, and the highest of those first."""
        found = [(_highest_share(queue), queue) for queue in self.borrowers]
        return sorted(found, key=itemgetter(0), reverse=True)

    @property
    def top_share(self) -> Share:
        return self.by_share[0][0] if self.by_share else NO_SHARE

    def loans_near(self, queue: Queue) -> list[InQueue]:
        """The Workloads with loans in this queue and in borrowing queues, in victim order."""
        if queue not in self._loans:
            own = [] if queue in self.borrowers else [(holder, queue) for holder in queue.with_loans]
            self._loans[queue] = sorted(own + self._borrowed_loans, key=victim_order)
        return self._loans[queue]

    def max_obtainable(self, queue: Queue, priority: int, policy: Policy, *, barred: bool = False) -> Usage:
        """The most that a Workload of this priority could get, if it preempted all that it might.

        One that is `barred` by the history may not preempt in order to borrow.
        """
        most = self._obtainable.get(key := (queue, priority, barred))
        if most is None:
            most = self._obtainable[key] = self._compute(queue, priority, policy, barred)
        return most

    def max_obtainable_by(self, entry: WorkloadInfo, queue: Queue, policy: Policy) -> Usage:
        """The same for one Workload. With a reservation it evicts loans as if its priority were higher."""
        priority, barred = entry.priority + queue.is_reserved_for(entry), queue.tree.history.is_barred(entry)
        return self.max_obtainable(queue, priority, policy, barred=barred)

    def _compute(self, queue: Queue, priority: int, policy: Policy, barred: bool) -> Usage:
        reclaims = queue.rules.preemption.reclaim_within_cohort != "Never" and bool(self.borrowers)
        if reclaims and (len(queue.path) > 2 or (queue.preempts_to_borrow(policy) and not policy.fair_strategies)):
            return queue.ceiling
        fairly = reclaims and bool(policy.fair_strategies) and not barred
        loans = self._loans_up_to((queue.rules.priority, priority)) if self._borrowed_loans else {}
        if (outside := self._outside.get(key := (queue, fairly, priority if loans else None))) is None:
            outside = self._outside[key] = self._from_outside(queue, loans, reclaims, fairly)
        own = preemptible_within(queue, priority)
        return combined(outside, own) if own else outside

    def _from_outside(self, queue: Queue, loans: Usage, reclaims: bool, fairly: bool) -> Usage:
        """What is free, or could be taken from other queues."""
        most = {slot: queue.available(slot, PLANNED) + loans.get(slot, 0) for slot in queue.quotas}
        if reclaims or self._borrowed_loans:
            may_borrow = self._fair_borrowing(queue) if fairly else {}  # on top of its own, which anyone must return
            for slot, amount in most.items():
                if (owed := may_borrow.get(slot, 0) - queue.borrowed(slot)) > amount:
                    most[slot] = owed
        return most

    def _loans_up_to(self, rank: Rank) -> Usage:
        """What borrowers would return of their loans to a Workload of this rank."""
        if rank not in self._loans_by_rank:
            usage: Usage = {}
            for holder, queue in self._borrowed_loans:
                if queue.rank(holder) <= rank:
                    _add_loan(usage, holder, may_evict=queue.rank(holder) < rank)
            self._loans_by_rank[rank] = usage
        return self._loans_by_rank[rank]

    def _fair_borrowing(self, queue: Queue) -> Usage:
        """How much the queue could borrow before its share is above that of every other borrower of the flavor."""
        borrowed, most = queue.borrowing(), {}
        if borrowed and any(holder.demand.pod_sets[1:] for holder in queue.holders):
            borrowed = {}  # evicting one of those may lower what it borrows of other flavors too
        in_all: dict[str, int] = {}
        for (_, resource), amount in borrowed.items():
            in_all[resource] = in_all.get(resource, 0) + amount
        for slot in queue.quotas:
            for share, rival in self._two_richest(slot[0]):
                if rival is not queue:
                    elsewhere = in_all.get(slot[1], 0) - borrowed.get(slot, 0)
                    most[slot] = max(0, queue.borrowing_at(share, slot[1]) - elsewhere)
                    break
        return most

    def _two_richest(self, flavor: str) -> list[tuple[Share, Queue]]:
        """The borrowers of the flavor with the highest shares, of those that have anything to lose there."""
        if flavor not in self._richest:
            self._richest[flavor] = list(islice((each for each in self.by_share if _may_lose(each[1], flavor)), 2))
        return self._richest[flavor]


def _highest_share(queue: Queue) -> Share:
    return max([node.share() for node in queue.path[:-1]]) if queue.path[2:] else queue.share()


def _may_lose(queue: Queue, flavor: str) -> bool:
    if all(slot[0] != flavor for slot in queue.borrowing()):
        return False
    history = queue.tree.history
    grants = (holder.granted for holder in queue.holders if not history.is_exempt(holder.key))
    return not history.losses or any(slot[0] == flavor for grant in grants for slot in (*grant.unit, *grant.base))


def preemptible_within(queue: Queue, priority: int) -> Usage:
    """The most that a Workload of this priority could take from the others in its queue."""
    if (usage := queue.preemptible.get(priority)) is not None:
        return usage
    usage = queue.preemptible[priority] = {}
    policy = queue.rules.preemption.within_cluster_queue
    below = priority + (policy == "LowerOrNewerEqualPriority")
    for holder in queue.holders if policy != "Never" else ():
        if holder.demand.priority >= below:
            break
        grant = holder.granted
        _add(usage, grant.unit, grant.floor if holder in queue.with_loans else grant.planned)
        if grant.base and grant.planned:
            _add(usage, grant.base, 1)
    for holder in queue.with_loans:
        if holder.demand.priority < below and policy != "Never":
            _add_loan(usage, holder, may_evict=True)
        elif holder.demand.priority < priority or (holder.demand.priority == priority and holder.demand.resizable):
            _add_loan(usage, holder, may_evict=holder.demand.priority < priority)
    return usage


def _add_loan(usage: Usage, holder: WorkloadInfo, *, may_evict: bool) -> None:
    grant = holder.granted
    if may_evict and not grant.floor:
        _add(usage, grant.usage(grant.planned), 1)
    elif holder.demand.resizable:
        _add(usage, grant.unit, grant.planned - grant.floor)


def _add(usage: Usage, unit: Usage, times: int) -> None:
    for slot, amount in unit.items():
        usage[slot] = usage.get(slot, 0) + amount * times
