"""The arithmetic of a quota tree, whose leaves are ClusterQueues and whose other nodes are cohorts.

A node keeps the part of its quota that it does not lend, and its parent sees only the usage above that part.
Usage is booked twice, and a Workload starts only if it fits both ways: HELD is what pods occupy now, with the free
quota that is secured for a nominated preemptor, and PLANNED is what they will occupy once the stopping ones have
stopped and the nominated Workloads have started.
A third book, LASTING, has only what services use, since that never comes back by itself.
"""

import sys
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Final, Literal, NamedTuple

from tidegate.scheduling.amounts import FlavorResource, Usage
from tidegate.scheduling.rules import Quota

Book = Literal[0, 1, 2]  # which count of usage
HELD: Final = 0
PLANNED: Final = 1
LASTING: Final = 2


class Share(NamedTuple):
    """How much of its cohort a node borrows, for its weight. Shares compare exactly."""

    weightless: bool = False  # a borrower of weight 0 is above all others
    rough: float = 0.0  # settles most comparisons quickly, and never against `exact`
    exact: Fraction = Fraction(0)


NO_SHARE = Share()


@lru_cache(4096)  # equal shares are then one object, and compare at once
def _share(weightless: bool, part: int, whole: int) -> Share:
    return Share(weightless, part / whole, Fraction(part, whole))


class QuotaNode:
    """A ClusterQueue's or a cohort's quota and usage."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reset({}, Fraction(1))

    def reset(self, quotas: Mapping[FlavorResource, Quota], weight: Fraction) -> None:
        """Become a tree of one, with nothing in use."""
        self.quotas = quotas
        self.weight = weight
        self.parent: QuotaNode | None = None
        self.children: list[QuotaNode] = []
        self.path: tuple[QuotaNode, ...] = (self,)  # from here to the root
        self.height = 0
        self.total: Usage = {}  # its own quota, and what its children lend
        self.ceiling: Usage = {}  # the most that it could ever get
        self.used: tuple[Usage, Usage, Usage] = ({}, {}, {})  # by book
        self._kept: Usage = {}
        self._most: Usage = {}  # total + borrowing limit, where there is one
        self._pool: dict[str, int] = {}  # what its share is a share of, by resource
        self._share: Share | None = None  # these two are cached until planned usage changes
        self._borrowing: Usage | None = None

    @property
    def from_the_top(self) -> tuple["QuotaNode", ...]:
        """The path down to here, from just below the root."""
        return self.path[-2::-1]

    def add_child(self, child: "QuotaNode") -> None:
        child.parent = self
        self.children.append(child)

    def compute_limits(self) -> None:
        """Work out every node's total and ceiling. Call it on the root, once the tree is linked."""
        self._sum_up()
        self._hand_down()

    def _sum_up(self) -> None:
        self.total = {slot: quota.nominal for slot, quota in self.quotas.items()}
        for child in self.children:
            child._sum_up()
            self.height = max(self.height, child.height + 1)
            for slot, amount in child.total.items():
                self.total[slot] = self.total.get(slot, 0) + amount - child._kept.get(slot, 0)
        if self.parent is None:  # a root has nobody to lend to or borrow from
            return
        for slot, quota in self.quotas.items():
            if quota.lending_limit is not None:
                self._kept[slot] = max(0, self.total[slot] - quota.lending_limit)
            if quota.borrowing_limit is not None:
                self._most[slot] = self.total[slot] + quota.borrowing_limit

    def _hand_down(self) -> None:
        self.ceiling = self.total
        parent = self.parent
        if parent:
            self.path = (self, *parent.path)
            self.ceiling = {slot: self.available(slot, HELD) for slot in parent.ceiling}
            for (_, resource), amount in parent.ceiling.items():
                self._pool[resource] = self._pool.get(resource, 0) + amount
        for child in self.children:
            child._hand_down()

    def add_usage(self, unit: Usage, times: int, book: Book) -> None:
        for slot, amount in unit.items():
            node: QuotaNode | None = self
            change = amount * times
            while node and change:
                used = node.used[book]
                before = used.get(slot, 0)
                used[slot] = before + change
                if book == PLANNED:
                    node._share = node._borrowing = None
                kept = node._kept.get(slot)
                if kept:  # the parent sees only the usage above this
                    change = max(before + change, kept) - max(before, kept)
                node = node.parent

    def available(self, slot: FlavorResource, book: Book) -> int:
        """How much more it could use, borrowing included."""
        node = self
        while node.parent and not (node._kept or node._most):  # a node without limits has what its parent has
            node = node.parent
        used = node.used[book].get(slot, 0)
        if node.parent is None:
            free = node.total.get(slot, 0) - used
        else:
            free = node.parent.available(slot, book)
            if slot in node._kept:
                free += max(0, node._kept[slot] - used)
            if slot in node._most:
                free = min(free, node._most[slot] - used)
        return free if free > 0 else 0

    def free(self, slot: FlavorResource) -> int:
        """What a newcomer can have at once."""
        planned = self.available(slot, PLANNED)
        if not planned:
            return 0
        return min(planned, self.available(slot, HELD))

    def fits(self, usage: Usage, book: Book) -> bool:
        for slot, amount in usage.items():  # noqa: SIM110 (on the hottest path, where all() costs double)
            if amount > self.available(slot, book):
                return False
        return True

    def overdraft(self, slot: FlavorResource) -> int:
        """By how much planned usage crosses a limit that this node depends on."""
        used = self.used[PLANNED].get(slot, 0)
        if self.parent is None:
            return max(0, used - self.total.get(slot, 0))
        drawn = used - self._kept.get(slot, 0)
        if drawn <= 0:
            return 0
        return max(used - self._most.get(slot, used), min(drawn, self.parent.overdraft(slot)))

    def overdrafts(self, usage: Usage) -> Usage:
        """The overdraft of each slot that has one, and of which the usage has any."""
        found = {}
        for slot, amount in usage.items():
            if not amount:
                continue
            overdraft = self.overdraft(slot)
            if overdraft:
                found[slot] = overdraft
        return found

    def borrowed(self, slot: FlavorResource, book: Book = PLANNED) -> int:
        """Usage above its own quota. Negative while some of that is unused."""
        return self.used[book].get(slot, 0) - self.total.get(slot, 0)

    def borrowing(self) -> Usage:
        """All that it borrows. Do not change the result."""
        if self._borrowing is None:
            borrowing = {}
            for slot, used in self.used[PLANNED].items():
                over = used - self.total.get(slot, 0)
                if over > 0:
                    borrowing[slot] = over
            self._borrowing = borrowing
        return self._borrowing

    def unused(self) -> Usage:
        """All of its own quota that it does not plan to use."""
        return {slot: -self.borrowed(slot) for slot in self.quotas if self.borrowed(slot) < 0}

    def unused_and_unlent(self, slot: FlavorResource) -> int:
        """How much more it can use before its parent sees any, thanks to its lending limit."""
        return max(0, self._kept.get(slot, 0) - self.used[PLANNED].get(slot, 0))

    def borrowing_height(self, usage: Usage) -> int:
        """The height of the lowest node whose own quota has room for this usage on top: 0 is not borrowing."""
        height = 0
        for slot, amount in usage.items():
            node = self
            while amount and node.parent and node.borrowed(slot) + amount > 0:
                amount -= node.unused_and_unlent(slot)
                node = node.parent
            height = max(height, node.height)
        return height

    def share(self) -> Share:
        """Its dominant resource share, by planned usage."""
        if self._share is None:
            self._share = self.share_with({})
        return self._share

    def share_with(self, extra: Usage) -> Share:
        """Its dominant resource share if it had that usage on top."""
        by_slot = self.borrowing()
        if extra:
            by_slot = by_slot | {slot: self.borrowed(slot) + amount for slot, amount in extra.items()}
        borrowed: dict[str, int] = {}
        for slot, amount in by_slot.items():
            if amount > 0 and slot in self.total:
                _, resource = slot
                borrowed[resource] = borrowed.get(resource, 0) + amount
        # The largest fraction is part / whole, in integers since those are much quicker.
        part = 0
        whole = 1
        for resource, amount in borrowed.items():
            pool = self._pool.get(resource)
            if pool and amount * whole > part * pool:
                part = amount
                whole = pool
        if not part:
            return NO_SHARE
        weight = self.weight
        if not weight:
            return _share(True, part, whole)
        return _share(False, part * weight.denominator, whole * weight.numerator)

    def borrowing_at(self, share: Share, resource: str) -> int:
        """The most of a resource that it can borrow without a share above the given one."""
        if share.weightless:
            return sys.maxsize  # not just the pool: more is in use after a cut in quota
        numerator = share.exact.numerator * self.weight.numerator
        denominator = share.exact.denominator * self.weight.denominator
        return self._pool.get(resource, 0) * numerator // denominator

    def branches_to(self, other: "QuotaNode") -> tuple[tuple["QuotaNode", ...], tuple["QuotaNode", ...]]:
        """The paths up from this node and from the other, each ending just below the cohort where they meet."""
        if self.parent is other.parent and self is not other:
            return (self,), (other,)
        mine = self.path
        theirs = other.path
        while mine and theirs and mine[-1] is theirs[-1]:
            mine = mine[:-1]
            theirs = theirs[:-1]
        return mine, theirs
