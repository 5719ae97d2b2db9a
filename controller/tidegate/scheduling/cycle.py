"""One tree's scheduling cycle.

A cycle is a series of passes. A pass admits the nominated Workloads whose victims have stopped, and then lets the
heads and the growing Workloads go in order until nothing more fits. A preemption, a new borrower, and an admission or a
growth beside a reservation can change what others may have, so another pass follows those. Nobody is told anything
before the last pass has ended. A cycle that runs out of tries ends early, and the tree's next turn carries on.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tidegate.scheduling.assign import Assignment, FlavorAssigner, Mode
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.growth import first_growth
from tidegate.scheduling.heads import assign, kept_from_borrowers, next_head, without_kept_quota
from tidegate.scheduling.model import Decision, Usage, WorkloadInfo, scaled
from tidegate.scheduling.order import Contenders, SortKey, first, sort_key
from tidegate.scheduling.queue import CohortTree, GrowthGroup, Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.reservation import choose_reserved
from tidegate.scheduling.transaction import Transaction

Tries = Iterator[None]  # one for each Workload that is tried; the caller may pause there


class _Head(NamedTuple):
    found_at: int  # it is stale once anything has changed since, and is then found anew when its place comes up
    entry: WorkloadInfo
    queue: Queue
    assignment: Assignment


class _Grower(NamedTuple):
    found_at: int
    entry: WorkloadInfo
    group: GrowthGroup
    pods: int


class Cycle:
    def __init__(self, cache: Cache, tree: CohortTree, now: float) -> None:
        self._cache, self._policy, self._nominations = cache, cache.policy, cache.nominations
        self._tree, self._now = tree, now
        self._transaction = Transaction(cache, tree, now)
        self._heads: Contenders[_Head] = Contenders(tree, self._policy)
        self._growers: Contenders[_Grower] = Contenders(tree, self._policy)
        self._groups: list[GrowthGroup] = []  # whose growers are yet to be found in this pass
        self._changes = 0
        self._expected: dict[WorkloadInfo, Usage] = {}  # nominations that the inadmissible were judged beside
        self._has_preempted = self._has_borrowed = self._has_overtaken = False  # in this pass

    def run(self, max_tries: int | None = None) -> Iterator[Decision | None]:
        """Run the cycle, yielding None for each try and then the decisions. If cut short, it leaves its tree due."""
        tree, transaction = self._tree, self._transaction
        try:
            self._follow_time()
            yield from islice(self._passes(), max_tries)
            self._end_pass()  # in case it was cut short
            decisions = transaction.commit()
            tree.just_admitted += (entry.key for entry in transaction.admitted)
            if not tree.is_due:
                self._end_cycle()
            self._follow_time()
        except Exception:
            transaction.roll_back()
            raise
        yield from decisions

    def _follow_time(self) -> None:
        """Bring the tree and its past usage to the present, and ask to be woken when the order could change."""
        tree = self._tree
        if tree.now != self._now:
            tree.now, tree.reservations = self._now, None
        for queue in tree.timed:
            if queue.ledger:
                queue.ledger.sample(self._now)
                if queue.pending[1:2] and (queue.rules.strict or queue in tree.reserved):
                    tree.wake_by(queue.ledger.next_sample)

    def _choose_reserved(self) -> None:
        for queue in self._tree.timed:
            if queue.rules.reserve_after is not None:
                choose_reserved(queue)

    def _passes(self) -> Tries:
        tree = self._tree
        while tree.is_due:
            if tree.last_pass_at != tree.epoch or tree.has_stops:
                yield from self._review_nominations()
                self._choose_reserved()
                tree.had_exempt &= tree.last_pass_at == tree.epoch
                tree.last_pass_at, tree.has_stops = tree.epoch, False
                tree.touched = {queue: None for queue in tree.queues if queue.pending}
                self._groups = list(tree.growth_groups)
            for queue in list(tree.touched):
                yield from self._find_head(queue, lazily=True)
            yield from self._go_in_order()
            tree.touched.clear()
            self._end_pass()

    def _end_pass(self) -> None:
        """Reprieve the victims that are not needed, and ask for another pass if this one may let others start."""
        if self._has_preempted:
            self._transaction.reprieve(kept_from_borrowers(self._tree, self._policy))
        has_moved = any(not e.grant or e.grant.usage(e.grant.planned) != usage for e, usage in self._expected.items())
        has_growers_left = bool(self._groups or self._growers.items)
        if self._has_preempted or self._has_borrowed or self._has_overtaken or has_moved or has_growers_left:
            self._tree.wake()
        self._has_preempted, self._has_borrowed, self._has_overtaken, self._expected = False, False, False, {}

    def _end_cycle(self) -> None:
        """Ask for another cycle if a Workload that was just admitted could grow, or was out of others' reach."""
        tree = self._tree
        for entry in filter(None, map(self._cache.workloads.get, tree.just_admitted)):
            group = tree.growers.get(entry)
            if tree.history.is_exempt(entry.key) or (group and first_growth(group, self._policy)):
                tree.wake()
        tree.had_exempt |= any(map(tree.history.is_exempt, tree.history.losses))
        tree.just_admitted.clear()
        if tree.history.losses:
            tree.history.losses.clear()
            tree.bounds = None  # the exempt were left out of them

    def _review_nominations(self) -> Tries:
        """Nominate the preemptors that are not, and admit the nominated whose victims have stopped."""
        tree, nominated = self._tree, self._nominations.of(self._tree)
        if tree.last_pass_at == tree.epoch:
            self._expected = {each.entry: each.assignment.usage for each in nominated.values()}
        self._transaction.withdraw_overdrawn()
        for entry, queue in self._cache.preemptors_in(self._tree):
            if not (queue.active and self._start(entry, queue, self._assign(entry, queue, patient=True), patient=True)):
                self._nominations.preemptors.pop(entry.key, None)
            yield None
        nominations = list(nominated.values())
        for nomination in nominations:
            self._nominations.refresh(nomination)
        for nomination in nominations:
            may_start = self._cache.may_start or nomination.entry.demand.has_started
            if may_start and nomination.is_ready():
                self._transaction.admit(nomination.entry, nomination.queue, nomination.assignment)

    def _find_head(self, queue: Queue, *, lazily: bool = False) -> Tries:
        """Put the queue's head in line. If `lazily`, it may be assigned only once its turn has come."""
        lazily &= len(self._tree.touched) > 1
        for found in next_head(queue, self._nominations, self._policy, lazily=lazily) if self._cache.may_start else ():
            if found:
                entry, assignment = found
                key = sort_key(entry, queue, assignment.usage, assignment.fit.borrowing_height, self._policy, self._now)
                self._heads.push(key, _Head(self._changes if assignment.counts else -1, entry, queue, assignment))
            yield None

    def _find_grower(self, group: GrowthGroup) -> None:
        # An admission and a growth are two decisions, since only the growth is a loan.
        if (growth := first_growth(group, self._policy)) and growth[0] not in self._transaction.admitted:
            (entry, pods), queue = growth, group[0]
            usage = scaled(entry.granted.unit, pods)
            key = sort_key(entry, queue, usage, queue.borrowing_height(usage), self._policy, self._now)
            self._growers.push(key, _Grower(self._changes, entry, group, pods))

    def _go_in_order(self) -> Tries:
        heads, groups = self._heads, self._tree.growth_groups
        if self._groups and heads.items:  # heads of no lower rank go first anyway, and often leave nothing
            rank = max(group[0].rank(groups[group][0]) for group in self._groups)
            while heads.items and (head := heads.peek()[1]).queue.rank(head.entry) >= rank:
                yield from self._let_go(self._pop())
        for group in self._groups:
            self._find_grower(group)
        self._groups = []
        while heads.items or self._growers.items:
            yield from self._let_go(self._pop())

    def _let_go(self, contender: _Head | _Grower) -> Tries:
        """Start or grow it, unless it is stale, and find who comes after it."""
        is_fresh = contender.found_at == self._changes
        if isinstance(contender, _Grower):
            if is_fresh:
                self._grow(contender)
            self._find_grower(contender.group)
            yield None
            return
        _, entry, queue, assignment = contender
        if is_fresh and assignment.fit.borrowing_height:
            yield from self._find_blocked_heads()
        if is_fresh and not self._start(entry, queue, without_kept_quota(assignment, entry, queue, self._policy)):
            queue.class_of(entry).inadmissible_at = self._tree.epoch
        yield from self._find_head(queue, lazily=is_fresh)

    def _find_blocked_heads(self) -> Tries:
        """Try the StrictFIFO heads again that have lost their room, since a blocked one keeps quota from borrowers."""
        for item in [item for item in self._heads.items if item[1].queue.rules.strict]:
            found_at, _, queue, assignment = item[1]
            if found_at != self._changes and not queue.fits(assignment.usage, PLANNED):
                self._heads.remove(item)
                yield from self._find_head(queue)

    def _pop(self) -> _Head | _Grower:
        """Take the first in order, but a head goes before a growth of no higher rank, and before a whole loan."""
        heads, growers = self._heads, self._growers
        is_a_loan = self._tree.reserved and heads.items and heads.peek()[1].assignment.loan
        if is_a_loan and (others := [item for item in heads.items if not item[1].assignment.loan]):
            return heads.remove(first(others))
        if not growers.items:
            return heads.remove(heads.peek())
        key, grower = best = self._first_grower()
        if heads.items and grower.found_at == self._changes:
            if first([(heads.peek()[0], True), (key, False)])[1]:
                return heads.remove(heads.peek())
            rank = grower.group[0].rank(grower.entry)
            if no_lower := [item for item in heads.items if item[1].queue.rank(item[1].entry) >= rank]:
                return heads.remove(first(no_lower))
        return growers.remove(best)

    def _first_grower(self) -> tuple[SortKey, _Grower]:
        """Sort keys compare queues, and know nothing of the past usage that orders the growers of one."""
        key, grower = best = self._growers.peek()
        if not (queue := grower.group[0]).ledger:
            return best
        own = (each for each in self._growers.items if each[1].group[0] is queue)
        peers = (each for each in own if each[0].borrowing_height == key.borrowing_height)
        return min(peers, key=lambda each: queue.order(each[1].entry))

    def _assign(self, entry: WorkloadInfo, queue: Queue, *, patient: bool) -> Assignment | None:
        if patient:  # what was freed for it is its own, whoever has a reservation
            return FlavorAssigner(entry, queue, self._policy).best(patient=True)
        return assign(entry, queue, self._policy)

    def _start(self, entry: WorkloadInfo, queue: Queue, found: Assignment | None, *, patient: bool = False) -> bool:
        """Admit or nominate the Workload. Returns whether that was possible."""
        # Nobody is evicted for a preemptor that loses its quota in the same cycle. So undo those first, and look again.
        while found and self._transaction.displace_preemptors(found):
            self._changes += 1
            self._has_preempted = True
            self._choose_reserved()
            found = self._assign(entry, queue, patient=patient)
        if found and found.fit.mode is Mode.FREE and not patient:
            self._transaction.admit(entry, queue, found)
            self._note_gain(queue)
        elif found:
            self._changes += 1
            self._has_preempted |= bool(found.fit.targets)
            self._transaction.nominate(entry, queue, found)
        if found and self._tree.reserves and (found.fit.targets or self._tree.reserved.get(queue) is entry):
            self._choose_reserved()  # it has left the queue, and a victim without pods may be back in its own
        return found is not None

    def _grow(self, grower: _Grower) -> None:
        self._transaction.grow(grower.entry, grower.entry.granted.held + grower.pods)
        self._note_gain(grower.group[0])

    def _note_gain(self, queue: Queue) -> None:
        """Note that a queue holds more. The more it borrows, the more of that is within others' reach."""
        self._changes += 1
        self._has_overtaken |= bool(self._tree.reserved)  # a reserved start may have moved, and with it who may pass
        if self._tree.reclaims or queue.with_loans:
            self._has_borrowed |= any(node.is_borrowing() for node in queue.path[:-1])
            self._has_borrowed |= self._tree.borrowing_reaches_further  # those that wait may have to borrow now
