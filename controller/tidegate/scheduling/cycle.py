"""One tree's scheduling cycle: claims first, then heads and growers by turns, until nothing more fits."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from tidegate.scheduling.books import Books
from tidegate.scheduling.claims import Claim, grant_for
from tidegate.scheduling.decisions import Admit, Decision, GiveWay, Grow
from tidegate.scheduling.demand import scaled
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.growth import next_growth
from tidegate.scheduling.heads import find_head, kept_from_borrowers, set_aside
from tidegate.scheduling.order import Turn, turn_of
from tidegate.scheduling.planner import Mode, Plan, Planner
from tidegate.scheduling.queue import Kin, Queue, Tree
from tidegate.scheduling.quota import HELD

STORM = 16  # preemptions in one cycle

Steps = Iterator[Decision | None]  # None marks a point where the books are whole and the caller may pause


class _Head(NamedTuple):
    turn: Turn
    entry: Entry
    queue: Queue
    plan: Plan
    planned_at: int


class _Grower(NamedTuple):
    turn: Turn
    entry: Entry
    kin: Kin
    pods: int
    planned_at: int

    @property
    def queue(self) -> Queue:
        return self.kin[0]


class Cycle:
    """A plan goes stale with each change to the books, and is made anew only when its turn comes."""

    def __init__(self, books: Books, tree: Tree, now: float) -> None:
        self._books = books
        self._policy = books.policy
        self._claims = books.claims
        self._tree = tree
        self._now = now
        self._changes = self._preemptions = 0
        self._goes_round_again = False
        self._heads: list[_Head] = []
        self._growers: list[_Grower] = []
        self._grown: dict[str, Grow] = {}

    def run(self) -> Steps:
        tree = self._tree
        while tree.touched or tree.settled_at != tree.epoch:
            self._goes_round_again = False
            self._heads, self._growers = [], []
            if tree.settled_at != tree.epoch:
                yield from self._honour_claims()
                tree.settled_at = tree.epoch
                tree.touched = {queue: None for queue in tree.queues if queue.lines}
                for kin in tree.kin:
                    self._nominate_grower(kin)
            for queue in list(tree.touched):
                yield from self._nominate_head(queue)
            yield from self._take_turns()
            tree.touched.clear()
            if self._goes_round_again:
                tree.wake()

    def _honour_claims(self) -> Steps:
        claims = self._claims.of(self._tree)
        for claim in reversed(list(claims.values())):
            # A claim on stops that were not made for it is no promise: it competes for them anew.
            if claim.entry.key not in self._claims.favoured or claim.is_overdrawn():
                self._claims.close(claim.entry, claim.queue)
        for entry, queue in self._books.favoured_in(self._tree):
            if queue.active and (plan := Planner(entry, queue, self._policy).best(patient=True)):
                yield from self._claim(entry, queue, plan)
            else:
                del self._claims.favoured[entry.key]
        for claim in claims.values():
            self._claims.update(claim)
        for claim in list(claims.values()):
            yield from self._redeem(claim)

    def _redeem(self, claim: Claim) -> Steps:
        entry, queue, plan = claim.entry, claim.queue, claim.plan
        secured = claim.secured
        claim.secure({})
        if self._books.may_start and queue.fits(plan.usage, HELD):
            self._claims.close(entry, queue)
            yield self._admit(entry, queue, plan)
        else:
            claim.secure(secured)

    def _nominate_head(self, queue: Queue) -> Steps:
        if not self._books.may_start:
            return
        for found in find_head(queue, self._claims, self._policy):
            if found:
                self._push_head(found[0], queue, found[1])
            yield None

    def _push_head(self, entry: Entry, queue: Queue, plan: Plan) -> None:
        turn = turn_of(entry, queue, plan.usage, plan.fit.borrowing_height, self._policy, self._now)
        heapq.heappush(self._heads, _Head(turn, entry, queue, plan, self._changes))

    def _nominate_grower(self, kin: Kin) -> None:
        if growth := next_growth(kin, self._policy):
            (entry, pods), queue = growth, kin[0]
            usage = scaled(entry.granted.unit, pods)
            turn = turn_of(entry, queue, usage, queue.borrowing_height(usage), self._policy, self._now)
            heapq.heappush(self._growers, _Grower(turn, entry, kin, pods, self._changes))

    def _take_turns(self) -> Steps:
        tree = self._tree
        while (self._heads or self._growers) and tree.settled_at == tree.epoch:
            if self._growers and self._growers[0].planned_at != self._changes:
                self._nominate_grower(heapq.heappop(self._growers).kin)
            elif head := self._pop_head():
                if head.planned_at == self._changes:
                    yield from self._start(head)
                yield from self._nominate_head(head.queue)
            else:
                self._grow(heapq.heappop(self._growers))
                yield None
        yield from self._announce_growth()

    def _pop_head(self) -> _Head | None:
        """The head that goes before the best grower: one with an earlier turn, or else one of no lower rank."""
        if not self._growers or (self._heads and self._heads[0].turn < self._growers[0].turn):
            return heapq.heappop(self._heads)
        rank = self._growers[0].queue.rank(self._growers[0].entry)
        head = min((head for head in self._heads if head.queue.rank(head.entry) >= rank), default=None)
        if head:
            self._heads.remove(head)
            heapq.heapify(self._heads)
        return head

    def _start(self, head: _Head) -> Steps:
        entry, queue = head.entry, head.queue
        plan: Plan | None = head.plan
        if head.plan.fit.borrowing_height and (kept := kept_from_borrowers(self._tree, self._policy)):
            with set_aside(kept):
                plan = Planner(entry, queue, self._policy).best()
        if plan is None:
            queue.line_of(entry).blocked_at = self._tree.epoch
        elif plan.fit.mode is Mode.FREE:
            yield self._admit(entry, queue, plan)
        else:
            yield from self._announce_growth()
            yield from self._claim(entry, queue, plan)

    def _admit(self, entry: Entry, queue: Queue, plan: Plan) -> Admit:
        self._changes += 1
        self._books.admit(entry, queue, grant_for(plan, self._now))
        self._note_borrowing(queue)
        return Admit(entry.key, queue.name, plan.counts, plan.units, self._now)

    def _claim(self, entry: Entry, queue: Queue, plan: Plan) -> Steps:
        self._changes += 1
        decisions = []
        for holder, left, reason in plan.fit.takes:
            self._tree.feuds.note(entry.key, holder.key, evicted=not left)
            if self._books.give_way(holder, left, entry.key):
                decisions.append(GiveWay(holder.key, left, reason, entry.key, queue.name))
        if plan.fit.takes:
            self._claims.favoured[entry.key] = None
            self._reconsider()
        self._claims.open(entry, queue, plan, self._now)
        yield from decisions

    def _reconsider(self) -> None:
        """An eviction can free more than was needed, so all heads are found anew: in a storm, only once at its end."""
        self._preemptions += 1
        if self._preemptions <= STORM:
            self._tree.wake()
        else:
            self._goes_round_again = True

    def _grow(self, grower: _Grower) -> None:
        self._changes += 1
        entry, queue = grower.entry, grower.queue
        pods = entry.granted.held + grower.pods
        self._grown[entry.key] = Grow(entry.key, pods, entry.granted.unit)
        self._books.regrant(entry, entry.granted._replace(held=pods, planned=pods))
        self._note_borrowing(queue)
        self._nominate_grower(grower.kin)

    def _note_borrowing(self, queue: Queue) -> None:
        """The more a queue borrows, the more of what it holds is within reach of those who were turned away."""
        if self._tree.reclaims or queue.debtors:
            self._goes_round_again |= any(node.is_borrowing() for node in queue.path[:-1])

    def _announce_growth(self) -> Steps:
        """One decision for each Job, however many turns it had."""
        grown, self._grown = self._grown, {}
        return iter(grown.values())
