"""The search for victims: loans, then other queues' borrowers, then the own queue, and no more than needed.

Pods that are already stopping come before all of those, because planned usage no longer has them.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

from tidegate.api.configuration import PreemptionStrategy
from tidegate.scheduling.amounts import Usage, pods_to_cover
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.preemption.candidates import InQueue, borrowers, borrowers_by_share, loans_near, victim_order
from tidegate.scheduling.preemption.policy import Allowed, Neighbour, Preemptor, Refused, may_preempt
from tidegate.scheduling.preemption.reprieve import Cut, CutSimulation
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import NO_SHARE
from tidegate.scheduling.sizes import NO_PODS, Counts, Sizes
from tidegate.scheduling.topology.model import Places


class Candidate(NamedTuple):
    """A holder that could shrink to one of these sizes or, with None, be evicted."""

    holder: WorkloadInfo
    queue: Queue
    sizes: Sizes | None = None


class SearchResult(NamedTuple):
    cuts: list[Cut]
    borrowing_height: int
    places: Places = ()


class PreemptionSimulation(CutSimulation):
    """A simulation in which a preemptor is added, and victims are cut until nothing is `short`."""

    def __init__(self, preemptor: Preemptor) -> None:
        super().__init__()
        self._preemptor = preemptor
        self.short: Usage = {}

    def __enter__(self) -> Self:
        self.add(self._preemptor.queue, self._preemptor.usage)
        self._measure()
        return self

    def stages(self) -> Iterator[None]:
        """Yield before each search for victims. Quota alone takes one."""
        yield None

    def places(self) -> Places:
        """Where the preemptor's pods would go."""
        return ()

    def helps(self, holder: WorkloadInfo) -> bool:
        return holder.granted.uses_any(self.short.keys())

    def needed(self, holder: WorkloadInfo, unit: Usage) -> int:
        """How many of the holder's pods, each of that `unit`, would make up all that they can of the shortfall."""
        return pods_to_cover(self.short, unit)

    def cut(self, candidate: Candidate, size: Counts, allowed: Allowed) -> None:
        holder, queue, _ = candidate
        cut = Cut(holder, queue, self.size_of(holder), size, allowed, self._preemptor.entry, self.places_of(holder))
        self.cuts.append(cut)
        self.move(cut, size)

    def has_room(self, cut: Cut) -> bool:
        return not self.short

    def move(self, cut: Cut, size: Counts) -> None:
        super().move(cut, size)
        self._measure()

    def _measure(self) -> None:
        self.short = self._preemptor.queue.overdrafts(self._preemptor.usage)


Simulate = Callable[[Preemptor], PreemptionSimulation]


def find_victims(preemptor: Preemptor, simulate: Simulate = PreemptionSimulation) -> SearchResult | None:
    """The fewest cuts that let the preemptor start, or None if it cannot."""
    found = _Search(preemptor, simulate(preemptor)).run()
    if found is None or not found.borrowing_height:
        return found
    barred = preemptor.queue.tree.history.barred_to(preemptor.entry.key)
    if any(cut.holder.key in barred for cut in found.cuts):
        return _Search(preemptor._replace(barred=barred), simulate(preemptor)).run()
    return found


class _Search:
    """One search for victims. Each `_take` method cuts some in the simulation, and returns whether that is enough."""

    def __init__(self, preemptor: Preemptor, simulation: PreemptionSimulation) -> None:
        self._preemptor = preemptor
        self._queue = preemptor.queue
        self._simulation = simulation
        tree = self._queue.tree
        self._strategies = tree.policy.fair_strategies
        self._loans = loans_near(tree, self._queue)
        self._borrowers = borrowers(tree)
        self._by_share = borrowers_by_share(tree) if self._strategies else []

    def run(self) -> SearchResult | None:
        preemptor = self._preemptor
        with self._simulation as simulation:
            for _ in simulation.stages():
                if self._strategies:
                    self._preemptor = preemptor._replace(contested=simulation.short)
                if not (self._done or self._take_in_order()):
                    return None
            simulation.reprieve()
            return SearchResult(simulation.cuts, _borrowing_height(preemptor), simulation.places())

    @property
    def _done(self) -> bool:
        return not self._simulation.short

    def _take_in_order(self) -> bool:
        return self._take_loans() or self._take_from_neighbours() or self._take_from_own_queue()

    def _take_loans(self) -> bool:
        for candidate, allowed in self._loans_to_return():
            size = self._size_after(candidate)
            if size is not None:
                self._simulation.cut(candidate, size, allowed)
            if self._done:
                return True
        return False

    def _loans_to_return(self) -> Iterator[tuple[Candidate, Allowed]]:
        """Yield the shrinks of those that have grown, and then the evictions of those that started as a loan."""
        claimed = self._preemptor.claimed_loans
        for holder, queue in self._loans:
            allowed = holder.demand.resizable and self._preemptor.for_loan(holder, queue)
            if allowed:
                least = holder.elastic_pods_in(holder.granted.floor) + claimed.get(holder, 0)
                yield Candidate(holder, queue, holder.resizes.at_least(least)), allowed
        for holder, queue in self._loans:
            allowed = holder not in claimed and self._preemptor.for_whole_loan(holder, queue)
            if allowed:
                yield Candidate(holder, queue), allowed

    def _take_from_own_queue(self) -> bool:
        own = Neighbour.of(self._queue, self._queue)
        for candidate in _candidates(self._victims(own)):
            if not self._preempt(candidate):
                continue
            # Each victim here lowers what the queue borrows, which can give it rights over its neighbours.
            if self._done or self._take_loans() or self._take_from_neighbours():
                return True
        return False

    def _take_from_neighbours(self) -> bool:
        if self._queue.rules.preemption.reclaim_within_cohort == "Never":
            return False
        if not self._strategies:
            return self._take_by_rank()
        return any(map(self._take_by_share, self._strategies))

    def _within_reach(self) -> list[Queue]:
        """The borrowers that are worth a look. This only saves time: `may_preempt` would refuse the others' holders."""
        queue = self._queue
        is_within_own_quota = self._preemptor.stays_within(queue.path[:-1])
        if not self._strategies:
            return self._borrowers if is_within_own_quota or queue.preempts_to_borrow else []
        if is_within_own_quota:
            return [each.queue for each in self._by_share]
        if queue.tree.history.is_barred(self._preemptor.entry):
            return []
        ours = min([node.share() for node in queue.path[:-1]], default=NO_SHARE)
        richer = []
        for each in self._by_share:
            if each.share <= ours:
                break
            richer.append(each.queue)
        return richer

    def _take_by_rank(self) -> bool:
        by_queue = [self._victims(neighbour) for neighbour in self._borrowing_what_is_short()]
        for candidate in _candidates(heapq.merge(*by_queue, key=victim_order)):
            self._preempt(candidate)
            if self._done:
                return True
        return False

    def _take_by_share(self, strategy: PreemptionStrategy) -> bool:
        """Take from whoever has the highest share, a little at a time."""
        ours = self._preemptor
        neighbours = self._borrowing_what_is_short()
        rivals = [each for each in neighbours if ours.has_smaller_share_than(each) or ours.stays_within(each.ours)]
        while rivals and not self._done:
            for richest in self._richest_first(rivals):
                candidates = _candidates(self._victims(richest))
                if any(self._preempt_fairly(each, richest, strategy, len(rivals)) for each in candidates):
                    break  # the shares have changed
                rivals.remove(richest)
        return self._done

    def _richest_first(self, neighbours: list[Neighbour]) -> Iterator[Neighbour]:
        """By share, and between equal shares by the rank of each one's first victim."""
        by_shares = [([node.share() for node in each.queue.from_the_top], each) for each in neighbours]
        by_shares.sort(key=itemgetter(0), reverse=True)
        for _, group in groupby(by_shares, key=itemgetter(0)):
            tied = [neighbour for _, neighbour in group]
            if len(tied) > 1:
                tied.sort(key=self._first_victim)
            yield from tied

    def _first_victim(self, neighbour: Neighbour) -> tuple[object, ...]:
        """A sort key: the victim order of its first holder that helps. A queue with none comes last."""
        for holder in neighbour.queue.holders:
            if self._simulation.helps(holder) and self._simulation.size_of(holder):
                return 0, victim_order((holder, neighbour.queue))
        return (1,)

    def _borrowing_what_is_short(self) -> list[Neighbour]:
        short = self._simulation.short.keys()
        ours = self._queue
        others = (queue for queue in self._within_reach() if queue is not ours)
        return [Neighbour.of(ours, queue) for queue in others if not short.isdisjoint(queue.borrowing())]

    def _victims(self, neighbour: Neighbour) -> Iterator[InQueue]:
        return possible_victims(self._preemptor, neighbour, self._simulation)

    def _preempt(self, candidate: Candidate) -> bool:
        """Cut the candidate, if that helps and the policies allow it. Returns whether it was cut."""
        size = self._size_after(candidate)
        if size is None:
            return False
        # The policies are asked again, since earlier cuts have changed who borrows.
        neighbour = Neighbour.of(self._queue, candidate.queue)
        verdict = may_preempt(self._preemptor, candidate.holder, neighbour, self._simulation.short)
        if isinstance(verdict, Refused):
            return False
        self._simulation.cut(candidate, size, verdict)
        return True

    def _preempt_fairly(self, candidate: Candidate, other: Neighbour, rule: PreemptionStrategy, rivals: int) -> bool:
        """Cut one of the `possible_victims` as far as the strategy allows. Returns whether it was cut."""
        # Among several rivals, small steps keep their shares level.
        size = self._size_after(candidate, steps=2 * rivals if rivals > 1 else 1)
        if size is None:
            return False
        reclaiming = self._preemptor.within_own_quota(other)
        if reclaiming:
            self._simulation.cut(candidate, size, reclaiming)
            return True
        holder = candidate.holder
        has = self._simulation.size_of(holder)

        def judge(after: Counts) -> Allowed | None:
            # A shrink is judged size by size, so its last step decides.
            before = holder.resizes_from(has).above(after)[0] if after else has
            before = min(before, has)
            share_before = other.share_with(holder.granted.change(has, before))
            share_after = other.share_with(holder.granted.change(has, after))
            return self._preemptor.for_fairness(other, share_before, share_after, rule)

        if candidate.sizes is not None:
            sizes = candidate.sizes.below(has).at_least(holder.elastic_pods_in(size))
            size = sizes.smallest(lambda each: judge(each) is not None)
        if size is None:
            return False
        allowed = judge(size)
        if allowed is None:
            return False
        self._simulation.cut(candidate, size, allowed)
        return True

    def _size_after(self, candidate: Candidate, steps: int = 1) -> Counts | None:
        """The size to cut a candidate to, or None if no cut helps. A shrink goes one of that many steps of the way."""
        holder = candidate.holder
        has = self._simulation.size_of(holder)
        if candidate.sizes is None:
            helps = has and self._useful_pods(candidate, holder.granted.usage(has)) > 0
            return NO_PODS if helps else None
        smaller = candidate.sizes.below(has)
        if not smaller:
            return None
        useful = self._useful_pods(candidate, holder.elastic_unit)
        if useful <= 0:
            return None
        pods = holder.elastic_pods_in(has)
        spare = pods - holder.elastic_pods_in(smaller[0])
        return smaller.rounded_down(pods - min(useful, spare) // steps)

    def _useful_pods(self, candidate: Candidate, unit: Usage) -> int:
        """How many such pods are worth taking. Of another queue's, only borrowed ones are within reach."""
        needed = self._simulation.needed(candidate.holder, unit)
        if not needed or candidate.queue is self._queue:
            return needed
        neighbour = Neighbour.of(self._queue, candidate.queue)
        return min(needed, neighbour.borrowed_pods(unit, self._simulation.short))


def _borrowing_height(preemptor: Preemptor) -> int:
    """The height of the lowest node whose own quota has room for the preemptor, which is added in a simulation."""
    path = preemptor.queue.path
    for node in path[:-1]:
        if preemptor.stays_within((node,)):
            return node.height
    return path[-1].height


def possible_victims(preemptor: Preemptor, neighbour: Neighbour, simulation: PreemptionSimulation) -> Iterator[InQueue]:
    """The holders of one queue that help and may be preempted, in victim order."""
    queue = neighbour.queue
    for holder in queue.holders:
        if not simulation.helps(holder):
            continue
        verdict = may_preempt(preemptor, holder, neighbour, simulation.short)
        if isinstance(verdict, Allowed):
            yield holder, queue
        elif verdict is Refused.MIN_RUN_TIME:
            queue.tree.wake_by(queue.protected_until(holder))
        elif _holds_for_the_rest(verdict, preemptor, holder):
            return


def _holds_for_the_rest(refusal: Refused, preemptor: Preemptor, holder: WorkloadInfo) -> bool:
    """Whether all later holders of the queue would be refused too. None of them has a lower priority."""
    if refusal is Refused.WITHIN_QUEUE_POLICY and holder.priority == preemptor.entry.priority:
        # One that was admitted earlier may still have been queued later.
        return preemptor.queue.rules.preemption.within_cluster_queue != "LowerOrNewerEqualPriority"
    return refusal not in (Refused.NOT_EVICTABLE, Refused.RING)


def _candidates(ordered: Iterable[InQueue]) -> Iterator[Candidate]:
    """Rank by rank: nominated Workloads, which have no pods to lose, then shrinks, then evictions."""
    for _, same_rank in groupby(ordered, key=lambda each: each[1].rank(each[0])):
        peers = list(same_rank)
        for holder, queue in peers:
            if not holder.granted.held:
                yield Candidate(holder, queue)
        for holder, queue in peers:
            if holder.demand.resizable:
                yield Candidate(holder, queue, holder.resizes)
        for holder, queue in peers:
            yield Candidate(holder, queue)
