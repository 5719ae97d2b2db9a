"""The search for who gives way: loans, then other queues' borrowers, then the own queue, and no more than needed.

Pods that are already stopping come before all of those, because the planned books no longer hold them.
"""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Set
from itertools import groupby, takewhile
from typing import NamedTuple

from tidegate.api.configuration import PreemptionStrategy
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import NO_SHARE
from tidegate.scheduling.rules import Policy
from tidegate.scheduling.survey import Held, place_as_victim, survey
from tidegate.scheduling.trial import Take, Trial, Warrant
from tidegate.scheduling.warrants import IN_QUEUE, Claimant, Neighbour


class Offer(NamedTuple):
    """A holder could shrink as far as `least`, or be evicted if that is 0."""

    holder: Entry
    queue: Queue
    least: int


class Room(NamedTuple):
    takes: list[Take]
    borrowing_height: int


def make_room(claimant: Claimant, policy: Policy) -> Room | None:
    room = _search(claimant, policy, frozenset())
    if room and room.borrowing_height:
        barred = claimant.queue.tree.feuds.barred_to(claimant.entry.key)
        if any(take.holder.key in barred for take in room.takes):
            return _search(claimant, policy, barred)
    return room


def _search(claimant: Claimant, policy: Policy, barred: Set[str]) -> Room | None:
    queue, trial = claimant.queue, Trial(claimant.queue, claimant.usage)
    search = _Search(claimant, trial, policy, barred)
    with trial:
        if not search.run():
            return None
        takes = trial.hand_back()
        lender = next((node for node in queue.path if claimant.stays_within((node,))), queue.path[-1])
        return Room(takes, lender.height)


class _Search:
    def __init__(self, claimant: Claimant, trial: Trial, policy: Policy, barred: Set[str]) -> None:
        self._claimant = claimant
        self._queue = claimant.queue
        self._trial = trial
        self._policy = policy
        self._survey = survey(self._queue.tree)
        self._top_share = self._survey.top_share if policy.fair_strategies else NO_SHARE
        self._barred = barred

    def run(self) -> bool:
        if self._take_loans():
            return True
        if not all(self._claimant.may_preempt_for(slot, self._policy) for slot in self._trial.short):
            return False
        if self._take_from_neighbours():
            return True
        for offer in self._own_offers():
            # Each victim at home lowers what the queue borrows, which can give it rights over its neighbours.
            if self._take(offer, IN_QUEUE) and (self._done or self._take_loans() or self._take_from_neighbours()):
                return True
        return False

    @property
    def _done(self) -> bool:
        return not self._trial.short

    def _take_loans(self) -> bool:
        for holder, queue in self._survey.loans_near(self._queue):
            if warrant := self._claimant.for_loan(holder, queue):
                self._take(Offer(holder, queue, max(holder.granted.floor, _minimum(holder))), warrant)
                if self._done:
                    return True
        return False

    def _own_offers(self) -> Iterator[Offer]:
        claimant, queue = self._claimant, self._queue
        low = takewhile(lambda holder: holder.priority <= claimant.entry.priority, queue.holders)
        return _offers((holder, queue) for holder in low if claimant.outranks_in_queue(holder))

    def _take_from_neighbours(self) -> bool:
        queue, strategies = self._queue, self._policy.fair_strategies
        if queue.rules.preemption.reclaim_within_cohort == "Never" or not self._survey.borrowers:
            return False
        branch = queue.path[:-1]
        is_owner = self._claimant.stays_within(branch)
        if not strategies:
            return (is_owner or queue.preempts_to_borrow(self._policy)) and self._reclaim()
        in_with_a_chance = is_owner or any(node.share() < self._top_share for node in branch)
        return in_with_a_chance and any(self._level_shares(strategy) for strategy in strategies)

    def _reclaim(self) -> bool:
        claimant = self._claimant
        owned = {neighbour.queue: claimant.as_owner(neighbour) for neighbour in self._borrowers()}
        reachable = (self._reclaimable(queue, as_owner=bool(warrant)) for queue, warrant in owned.items())
        for offer in _offers(heapq.merge(*reachable, key=place_as_victim)):
            warrant = owned[offer.queue] or claimant.as_borrower(offer.holder, offer.queue)
            if warrant and self._take(offer, warrant) and self._done:
                return True
        return False

    def _reclaimable(self, queue: Queue, as_owner: bool = True) -> Iterator[Held]:
        claimant = self._claimant
        in_reach = claimant.may_reclaim_from if as_owner else lambda holder: claimant.as_borrower(holder, queue)
        return ((holder, queue) for holder in takewhile(in_reach, queue.holders))

    def _borrowers(self) -> Iterator[Neighbour]:
        for queue in self._survey.borrowers:
            for slot in self._trial.short:
                if queue.borrowed(slot) > 0 and queue is not self._queue:
                    yield self._neighbour(queue)
                    break

    def _neighbour(self, queue: Queue) -> Neighbour:
        return Neighbour(queue, *self._queue.branches_to(queue))

    def _level_shares(self, strategy: PreemptionStrategy) -> bool:
        """Take from whoever has the highest share, a little at a time."""
        targets = [neighbour for neighbour in self._borrowers() if self._is_fair_game(neighbour)]
        while targets and not self._done:
            richest = max(targets, key=lambda neighbour: [node.share() for node in neighbour.queue.path[-2::-1]])
            offers = _offers(self._reclaimable(richest.queue)) if self._is_fair_game(richest) else ()
            if not any(self._take_fairly(offer, richest, strategy, len(targets)) for offer in offers):
                targets.remove(richest)
        return self._done

    def _is_fair_game(self, neighbour: Neighbour) -> bool:
        return self._claimant.has_smaller_share_than(neighbour) or self._claimant.stays_within(neighbour.ours)

    def _take_fairly(self, offer: Offer, neighbour: Neighbour, strategy: PreemptionStrategy, rivals: int) -> bool:
        units = self._size(offer)
        if not units:
            return False
        if offer.least and rivals > 1:
            units = max(1, units // (2 * rivals))
        if warrant := self._claimant.as_owner(neighbour):
            return self._take(offer, warrant, units)
        unit = offer.holder.granted.unit

        def warrant_for(units: int) -> Warrant | None:
            # A shrink is judged pod by pod, so its last pod decides.
            before = neighbour.share_without(unit, units - 1 if offer.least else 0)
            return self._claimant.for_fairness(neighbour, before, neighbour.share_without(unit, units), strategy)

        units = _most(units, warrant_for) if offer.least else units
        warrant = warrant_for(units) if units else None
        return warrant is not None and self._take(offer, warrant, units)

    def _take(self, offer: Offer, warrant: Warrant, units: int = 0) -> bool:
        if offer.holder.key in self._barred and warrant.reason != "Loan":
            return False
        if units := units or self._size(offer):
            self._trial.take(offer.holder, offer.queue, units, warrant)
        return units > 0

    def _size(self, offer: Offer) -> int:
        """How many units of the offer to take. Of another queue's pods, only borrowed ones are within reach."""
        holder, queue, least = offer
        useful = self._trial.needed(holder)
        if useful and queue is not self._queue:
            useful = min(useful, self._neighbour(queue).borrowed_units(holder.granted.unit, self._trial.short))
        spare = self._trial.left(holder) - least
        if useful <= 0 or spare <= 0:
            return 0
        return min(useful, spare) if least else spare


def _minimum(holder: Entry) -> int:
    return max(1, holder.demand.pod_sets[0].minimum)


def _offers(ordered: Iterable[Held]) -> Iterator[Offer]:
    """Rank by rank: claims, which have no pods to lose, then shrinks, then evictions."""
    for _, peers in groupby(ordered, key=lambda held: held[1].rank(held[0])):
        group = [(holder, queue) for holder, queue in peers if holder.granted.evictable]
        yield from (Offer(holder, queue, 0) for holder, queue in group if not holder.granted.held)
        for holder, queue in group:
            if holder.demand.resizable:
                yield Offer(holder, queue, _minimum(holder))
        yield from (Offer(holder, queue, 0) for holder, queue in group)


def _most(limit: int, allowed: Callable[[int], object]) -> int:
    return bisect_left(range(1, limit + 1), True, key=lambda units: not allowed(units))
