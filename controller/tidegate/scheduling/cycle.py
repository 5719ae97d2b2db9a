"""One tree's scheduling cycle.

A cycle is a series of passes. A pass admits the nominated Workloads whose victims have stopped, and then lets the
heads and the growths go in order until nothing more fits. Whatever one Workload gains can change what another may
have, so a pass in which anyone gained is followed by another. Nobody is told anything before the last has ended.
"""

from collections.abc import Callable, Iterator
from functools import partial

from tidegate.scheduling.assign import Assignment, Mode, completed
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.claims.reservation import next_reservation_at
from tidegate.scheduling.claims.respect import assign, assign_preemptor
from tidegate.scheduling.decisions import Decision, Pause
from tidegate.scheduling.growth import Growth, follow_pauses, next_growth
from tidegate.scheduling.heads import Head, Prospect, next_head
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.order import Line
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.transaction import Transaction
from tidegate.scheduling.tree import CohortTree, GrowthGroup

Tries = Iterator[None]  # one for each Workload that is tried; the caller may suspend the cycle there


class Cycle:
    """Go through `tries`, at once or in several turns, and then `commit`."""

    def __init__(self, cache: Cache, tree: CohortTree, now: float) -> None:
        self._cache = cache
        self._nominations = cache.nominations
        self.tree = tree
        self._now = now
        self._suspended_version = -1  # the tree's version when it was last suspended
        self._nominated_before = set(cache.nominations.of(tree))
        self.transaction = Transaction(cache, tree)
        self.tries = self._passes()

    def resume(self) -> None:
        """Go on after a suspension, in which other trees and other pods may have taken room on the nodes."""
        self.tree.memo.clear()
        self._suspended_version = self.tree.version

    def commit(self, without: list[WorkloadInfo]) -> list[Decision]:
        """The decisions, `without` those for or about the Workloads whose facts have changed while it was suspended."""
        self.transaction.leave_out([entry for entry in without if self._cache.tree_of(entry) is self.tree])
        self.tree.advance_to(self._now)  # so that past usage counts what is held from now on
        self._set_alarms()
        undone = self.transaction.undo_early_growths()
        self.transaction.undo_early_shrinks()  # last, since a reprieve can turn an eviction into a shrink
        decisions = self.transaction.commit()
        return [*decisions, *follow_pauses(self._cache, self.tree, undone, told={each.key for each in decisions})]

    def has_held_anyone_back(self, decisions: list[Decision]) -> bool:
        """Whether the committed cycle refused something that the next one would allow."""
        if self.transaction.left_out:
            return True
        if self.transaction.had_exempt:
            # With no other decision, the next cycle would go round the same ring.
            return any(not isinstance(each, Pause) for each in decisions)
        return bool(self.transaction.admitted) and any(map(next_growth, self.tree.growers))

    def has_dropped_nominations(self) -> bool:
        return not self._nominated_before <= self._nominations.of(self.tree).keys()

    def _passes(self) -> Tries:
        self.tree.advance_to(self._now)
        while True:
            gains_before = self.transaction.gains
            yield from self._pass()
            if self.transaction.gains == gains_before:
                return
            self.transaction.reprieve()

    def _pass(self) -> Tries:
        tree = self.tree
        # Those that count on others' stops compete for that quota anew. If there are any, that changes the tree.
        self._nominations.close_tentative(tree)
        has_changed = tree.has_changed
        arrivals = list(tree.arrivals)
        tree.begin_pass()
        if has_changed:
            yield from self._review_nominations()
            queues = tree.queues
            groups = list(tree.growers)
        else:  # all but the newcomers have been tried in vain on the tree as it is
            queues = arrivals
            groups = []
        line = Line(tree)
        for queue in queues:
            yield from self._find_head(queue, line, is_first_in_line=False)
        if groups:
            top_rank = max(group.queue.rank(tree.growers[group][0]) for group in groups)
            while line.begins_with_head_of(top_rank):  # it goes before any growth, and often leaves no room for one
                yield from self._let_go(line.pop(), line)
        for group in groups:
            self._find_growth(group, line)
        while line:
            yield from self._let_go(line.pop(), line)

    def _review_nominations(self) -> Tries:
        """Withdraw the nominations that no longer fit, renew those that are missing, and admit those that are ready."""
        self.transaction.withdraw_overdrawn()
        for entry in self._cache.pending_preemptors(self.tree):
            if entry.key in self._nominations.preemptors:  # an earlier one may have displaced it
                self._nominate_preemptor(entry)
                yield None
        nominations = list(self._nominations.of(self.tree).values())
        for nomination in nominations:
            self._nominations.refresh(nomination)
        for nomination in nominations:
            may_start = self._cache.may_start or nomination.entry.demand.has_started
            if may_start and nomination.is_ready():
                self.transaction.admit(nomination.entry, nomination.queue, nomination.assignment)

    def _nominate_preemptor(self, entry: WorkloadInfo) -> None:
        """Give a preemptor its quota again, as after a restart. If there is none, it waits like any other."""
        queue = self._cache.queues[entry.queue]
        find = partial(assign_preemptor, entry, queue)
        assignment = self._evicting_no_preemptor(find(), find) if queue.active else None
        if assignment:
            self.transaction.nominate(entry, queue, assignment)
        else:
            del self._nominations.preemptors[entry.key]

    def _find_head(self, queue: Queue, line: Line, *, is_first_in_line: bool) -> Tries:
        if not self._cache.may_start:
            return
        head = yield from next_head(queue, is_first_in_line=is_first_in_line)
        if head:
            line.add_head(head)
            yield None

    def _find_growth(self, group: GrowthGroup, line: Line) -> None:
        growth = next_growth(group)
        # One that was just admitted grows in the next cycle. It takes a decision of its own, as only that is a loan.
        if growth and growth.entry not in self.transaction.admitted:
            line.add_growth(growth)

    def _let_go(self, contender: Prospect | Head | Growth, line: Line) -> Tries:
        """Take the first in line a step further. One that was found before the last change is found anew."""
        if isinstance(contender, Growth):
            if contender.found_at == self.tree.version:
                self._grow(contender)
            self._find_growth(contender.group, line)
            yield None
        elif isinstance(contender, Head) and contender.found_at == self.tree.version and self._cache.may_start:
            self._start(contender)
            yield from self._find_head(contender.queue, line, is_first_in_line=False)
        else:
            yield from self._find_head(contender.queue, line, is_first_in_line=True)

    def _may_predate_a_suspension(self, found: Head | Growth) -> bool:
        """Whether its places may have been taken since. A change of the nodes meanwhile makes no new version."""
        return found.found_at == self._suspended_version

    def _grow(self, found: Growth) -> None:
        growth = next_growth(found.group) if self._may_predate_a_suspension(found) else found
        if growth and growth.entry is found.entry:
            self.transaction.grow(growth.entry, growth.size)

    def _start(self, head: Head) -> None:
        """Admit the Workload if its quota is free, and otherwise nominate it."""
        entry = head.entry
        queue = head.queue

        def find() -> Assignment | None:
            return completed(assign(entry, queue))  # at one go, so that the places are sure

        may_have_lost_places = self._may_predate_a_suspension(head) and head.assignment.fit.places
        found = find() if may_have_lost_places else head.assignment
        assignment = self._evicting_no_preemptor(found, find)
        if assignment is None:
            return
        if assignment.fit.mode is Mode.FREE:
            self.transaction.admit(entry, queue, assignment)
        else:
            self.transaction.nominate(entry, queue, assignment)

    def _evicting_no_preemptor(
        self, assignment: Assignment | None, find_again: Callable[[], Assignment | None]
    ) -> Assignment | None:
        """Undo the preemptions of those that the assignment evicts, and find it again, until none is left to undo."""
        while assignment and self.transaction.undo_preemptions_of_victims(assignment):
            assignment = find_again()
        return assignment

    def _set_alarms(self) -> None:
        """Ask for a cycle when time alone gives a claim to another Workload."""
        tree = self.tree
        for queue in tree.claimants:
            tree.wake_by(next_reservation_at(queue))
            if queue.past_usage and len(queue.pending.classes) > 1:
                tree.wake_by(queue.past_usage.next_sample)
