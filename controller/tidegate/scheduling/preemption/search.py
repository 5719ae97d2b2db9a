"""The search for victims: loans, then other queues' borrowers, then the own queue, and no more than needed.

Pods that are already stopping come before all of those, because planned usage no longer has them.
"""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple, Self

from tidegate.api.configuration import PreemptionStrategy
from tidegate.scheduling.model import Policy, Reason, Usage, WorkloadInfo, units_to_cover
from tidegate.scheduling.preemption.bounds import InQueue, bounds_of, victim_order
from tidegate.scheduling.preemption.policy import FOR_FAIRNESS, Allowed, Neighbour, Preemptor, Refused, may_preempt
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import NO_SHARE, Share
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.model import Places


class Candidate(NamedTuple):
    """A holder could shrink as far as `least`, or be evicted if that is 0."""

    holder: WorkloadInfo
    queue: Queue
    least: int


class Target(NamedTuple):
    """A victim, and how many units it keeps."""

    holder: WorkloadInfo
    left: int
    reason: Reason


class SearchResult(NamedTuple):
    targets: list[Target]
    borrowing_height: int
    places: Places = ()


def find_targets(
    preemptor: Preemptor, policy: Policy, simulate: "Callable[[], PreemptionSimulation] | None" = None
) -> SearchResult | None:
    """The fewest victims that let the preemptor start, or None if it cannot."""
    found = _Search(preemptor, policy, simulate and simulate()).run()
    if found and found.borrowing_height:
        barred = preemptor.queue.tree.history.barred_to(preemptor.entry.key)
        if any(target.holder.key in barred for target in found.targets):
            return _Search(preemptor._replace(barred=barred), policy, simulate and simulate()).run()
    return found


def smallest_size(holder: WorkloadInfo) -> int:
    """How far a resizable Workload can be shrunk."""
    return max(1, holder.demand.elastic_pods.minimum)


def loan_floor(holder: WorkloadInfo) -> int:
    """How many units a Workload with a loan keeps when it has returned all that it can."""
    return holder.granted.floor and max(holder.granted.floor, smallest_size(holder))


@dataclass(slots=True)
class _Cut:
    holder: WorkloadInfo
    queue: Queue
    before: int
    after: int
    allowed: Allowed


class PreemptionSimulation(Simulation):
    """A simulation in which a preemptor is added, and victims are cut until nothing is `short`."""

    def __init__(self, queue: Queue, usage: Usage) -> None:
        super().__init__()
        self._queue = queue
        self._usage = usage
        self._cuts: list[_Cut] = []
        self.short: Usage = {}

    def __enter__(self) -> Self:
        self.add(self._queue, self._usage)
        self._measure()
        return self

    def stages(self) -> Iterator[None]:
        """Yields before each search for victims. Quota alone takes one."""
        yield None

    def places(self) -> Places:
        """Where the preemptor's pods would go."""
        return ()

    def helps(self, holder: WorkloadInfo) -> bool:
        grant, short = holder.granted, self.short.keys()
        return not (short.isdisjoint(grant.unit) and short.isdisjoint(grant.base))

    def needed(self, holder: WorkloadInfo, unit: Usage | None = None) -> int:
        """How many of the holder's units would cover all of the shortfall that they can help with."""
        unit = unit or holder.granted.unit
        return max([units_to_cover(self.short[slot], unit[slot]) for slot in self.short if unit.get(slot)], default=0)

    def cut(self, holder: WorkloadInfo, queue: Queue, units: int, allowed: Allowed) -> None:
        before = self.count(holder)
        self._cuts.append(_Cut(holder, queue, before, before, allowed))
        self._move(self._cuts[-1], before - units)

    def reprieve(self) -> list[Target]:
        """Give back what turned out not to be needed, the last cut first, and return what stays cut."""
        returned = True
        while returned:
            returned = False
            for cut in reversed(self._cuts):
                if cut.before > cut.after == self.count(cut.holder):
                    returned |= self._return_most(cut)
        last = {cut.holder: cut for cut in self._cuts if cut.before > cut.after}
        return [Target(holder, cut.after, cut.allowed.reason) for holder, cut in last.items()]

    def _return_most(self, cut: _Cut) -> bool:
        def too_many(left: int) -> bool:
            self._move(cut, left)
            return bool(self.short) or not all(c.allowed.holds() for c in self._cuts if c.before > c.after)

        cut_to = cut.after
        sizes = range(cut_to + 1 if cut_to else cut.before, cut.before + 1)  # an eviction is undone whole or not at all
        possible = bisect_left(sizes, True, key=too_many)
        self._move(cut, sizes[possible - 1] if possible else cut_to)
        return bool(possible)

    def _move(self, cut: _Cut, left: int) -> None:
        cut.after = left
        self.resize(cut.holder, cut.queue, left)
        self._measure()

    def _measure(self) -> None:
        queue = self._queue
        self.short = {slot: over for slot, amount in self._usage.items() if amount and (over := queue.overdraft(slot))}


class _Search:
    """One search for victims. Each `_take` method cuts some in the simulation, and returns whether that is enough."""

    def __init__(self, preemptor: Preemptor, policy: Policy, simulation: PreemptionSimulation | None) -> None:
        self._preemptor = preemptor
        self._queue = preemptor.queue
        self._policy = policy
        self._simulation = simulation or PreemptionSimulation(preemptor.queue, preemptor.usage)
        self._bounds = bounds_of(self._queue.tree)
        self._by_share = self._bounds.by_share if policy.fair_strategies else []  # before the simulation changes it

    def run(self) -> SearchResult | None:
        whole, path = self._preemptor, self._queue.path
        with self._simulation as simulation:
            for _ in simulation.stages():
                if self._policy.fair_strategies:
                    self._preemptor = whole._replace(contested=simulation.short)
                if not (self._done or self._take_in_order()):
                    return None
            targets = simulation.reprieve()
            height = next((node for node in path if whole.stays_within((node,))), path[-1]).height
            return SearchResult(targets, height, simulation.places())

    @property
    def _done(self) -> bool:
        return not self._simulation.short

    def _take_in_order(self) -> bool:
        return self._take_loans() or self._take_from_neighbours() or self._take_from_own_queue()

    def _take_loans(self) -> bool:
        """Shrink those that have grown, and then evict those that started as a loan."""
        loans, kept = self._bounds.loans_near(self._queue), self._queue.tree.kept_loans
        for holder, queue in loans:
            if holder.demand.resizable and (allowed := self._preemptor.for_loan(holder, queue)):
                least = max(holder.granted.floor + kept.get(holder, 0), smallest_size(holder))
                self._cut(Candidate(holder, queue, least), allowed)
                if self._done:
                    return True
        for holder, queue in loans:
            if holder not in kept and (allowed := self._preemptor.for_whole_loan(holder, queue)):
                self._cut(Candidate(holder, queue, 0), allowed)
                if self._done:
                    return True
        return False

    def _take_from_own_queue(self) -> bool:
        # Each victim here lowers what the queue borrows, which can give it rights over its neighbours.
        return any(
            self._preempt(candidate) and (self._done or self._take_loans() or self._take_from_neighbours())
            for candidate in _candidates(self._victims(self._neighbour(self._queue)))
        )

    def _take_from_neighbours(self) -> bool:
        queue, strategies = self._queue, self._policy.fair_strategies
        if queue.rules.preemption.reclaim_within_cohort == "Never" or not self._bounds.borrowers:
            return False
        # These tests only save time: `may_preempt` would refuse the victims that they leave out.
        is_owner = self._preemptor.stays_within(queue.path[:-1])
        if not strategies:
            return (is_owner or queue.preempts_to_borrow(self._policy)) and self._take_by_rank()
        ours = min([node.share() for node in queue.path[:-1]], default=NO_SHARE)
        if not is_owner and (ours >= self._bounds.top_share or queue.tree.history.is_barred(self._preemptor.entry)):
            return False
        within_reach = [other for _, other in takewhile(lambda each: is_owner or each[0] > ours, self._by_share)]
        return any(self._take_by_share(strategy, within_reach) for strategy in strategies)

    def _take_by_rank(self) -> bool:
        victims = heapq.merge(*map(self._victims, self._borrowers(self._bounds.borrowers)), key=victim_order)
        return any(self._preempt(candidate) and self._done for candidate in _candidates(victims))

    def _take_by_share(self, strategy: PreemptionStrategy, queues: list[Queue]) -> bool:
        """Take from whoever has the highest share, a little at a time."""
        ours = self._preemptor
        others = [each for each in self._borrowers(queues) if ours.has_smaller_share_than(each) or ours.as_owner(each)]
        while others and not self._done:
            for richest in self._richest_first(others):
                candidates = _candidates(self._victims(richest))
                if any(self._preempt_fairly(each, richest, strategy, len(others)) for each in candidates):
                    break
                others.remove(richest)
        return self._done

    def _richest_first(self, neighbours: list[Neighbour]) -> Iterator[Neighbour]:
        """By share, and between equal shares by the rank of each one's first victim."""

        def shares(neighbour: Neighbour) -> list[Share]:
            return [node.share() for node in neighbour.queue.path[-2::-1]]

        for _, group in groupby(sorted(neighbours, key=shares, reverse=True), key=shares):
            tied = list(group)
            yield from sorted(tied, key=self._first_victim) if tied[1:] else tied

    def _first_victim(self, neighbour: Neighbour) -> tuple[object, ...]:
        simulation, queue = self._simulation, neighbour.queue
        useful = (each for each in queue.holders if simulation.needed(each, each.granted.usage(1)))
        first = next((each for each in useful if simulation.count(each)), None)
        return (0, victim_order((first, queue))) if first else (1,)

    def _borrowers(self, queues: list[Queue]) -> list[Neighbour]:
        """Those of the other queues that borrow something that is short."""
        short, ours = self._simulation.short.keys(), self._queue
        return [self._neighbour(each) for each in queues if not short.isdisjoint(each.borrowing()) and each is not ours]

    def _neighbour(self, queue: Queue) -> Neighbour:
        return Neighbour(queue, *self._queue.branches_to(queue))

    def _victims(self, neighbour: Neighbour) -> Iterator[InQueue]:
        return possible_victims(self._preemptor, neighbour, self._simulation, self._policy)

    def _verdict(self, candidate: Candidate, neighbour: Neighbour) -> Allowed | Refused:
        """Ask again just before a cut, since earlier cuts have changed who borrows."""
        return may_preempt(self._preemptor, candidate.holder, neighbour, self._simulation.short, self._policy)

    def _preempt(self, candidate: Candidate) -> bool:
        if not (units := self._size(candidate)):
            return False
        verdict = self._verdict(candidate, self._neighbour(candidate.queue))
        return isinstance(verdict, Allowed) and self._cut(candidate, verdict, units)

    def _preempt_fairly(self, candidate: Candidate, other: Neighbour, rule: PreemptionStrategy, rivals: int) -> bool:
        if not (units := self._size(candidate)) or isinstance(verdict := self._verdict(candidate, other), Refused):
            return False
        if candidate.least and rivals > 1:
            units = max(1, units // (2 * rivals))
        if verdict is not FOR_FAIRNESS:
            return self._cut(candidate, verdict, units)
        grant = candidate.holder.granted
        unit, units = (grant.unit, units) if candidate.least else (grant.usage(units), 1)

        def allow(units: int) -> Allowed | None:  # a shrink is judged pod by pod, so its last pod decides
            before, after = other.share_without(unit, units - 1), other.share_without(unit, units)
            return self._preemptor.for_fairness(other, before, after, rule)

        units = _most(units, allow) if candidate.least else 1
        allowed = allow(units) if units else None
        return allowed is not None and self._cut(candidate, allowed, units if candidate.least else 0)

    def _cut(self, candidate: Candidate, allowed: Allowed, units: int = 0) -> bool:
        if units := units or self._size(candidate):
            self._simulation.cut(candidate.holder, candidate.queue, units, allowed)
        return units > 0

    def _size(self, candidate: Candidate) -> int:
        """How many units to take. Of another queue's pods, only borrowed ones are within reach."""
        holder, queue, least = candidate
        grant, simulation = holder.granted, self._simulation
        unit = grant.usage(1) if grant.base and not least else grant.unit  # only an eviction frees the base
        if (spare := simulation.count(holder) - least) <= 0 or not (useful := simulation.needed(holder, unit)):
            return 0
        if queue is not self._queue:
            useful = min(useful, self._neighbour(queue).borrowed_units(unit, simulation.short))
        return 0 if useful <= 0 else min(useful, spare) if least else spare


def possible_victims(
    preemptor: Preemptor, neighbour: Neighbour, simulation: PreemptionSimulation, policy: Policy
) -> Iterator[InQueue]:
    """The holders that help and may be preempted. What a policy refuses, it refuses of all higher priorities."""
    refused_at = None
    reaches_newer = preemptor.queue.rules.preemption.within_cluster_queue == "LowerOrNewerEqualPriority"
    for holder in neighbour.queue.holders:
        if refused_at is not None and holder.priority > refused_at:
            return
        if not simulation.helps(holder):
            continue
        verdict = may_preempt(preemptor, holder, neighbour, simulation.short, policy)
        if isinstance(verdict, Allowed):
            yield holder, neighbour.queue
        elif verdict is Refused.WITHIN_QUEUE_POLICY and reaches_newer and holder.priority == preemptor.entry.priority:
            refused_at = holder.priority  # a newer one of this priority may follow
        elif verdict is Refused.MIN_RUN_TIME:
            neighbour.queue.tree.wake_by(neighbour.queue.protected_until(holder))
        elif verdict not in (Refused.NOT_EVICTABLE, Refused.RING):
            return


def _candidates(ordered: Iterable[InQueue]) -> Iterator[Candidate]:
    """Rank by rank: nominated Workloads, which have no pods to lose, then shrinks, then evictions."""
    for _, peers in groupby(ordered, key=lambda pair: pair[1].rank(pair[0])):
        group = list(peers)
        yield from (Candidate(holder, queue, 0) for holder, queue in group if not holder.granted.held)
        yield from (Candidate(each, queue, smallest_size(each)) for each, queue in group if each.demand.resizable)
        yield from (Candidate(holder, queue, 0) for holder, queue in group)


def _most(limit: int, allowed: Callable[[int], object]) -> int:
    return bisect_left(range(1, limit + 1), True, key=lambda units: not allowed(units))
