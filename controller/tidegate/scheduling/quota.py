"""The arithmetic of a quota tree, whose leaves are ClusterQueues and whose other nodes are cohorts.

A node keeps the part of its quota that it does not lend, and its parent sees only the usage above that part.
Usage is booked twice, and a Workload starts only if it fits both ways: HELD is what pods occupy now, and PLANNED
is what they will occupy once the stopping ones have stopped and those that wait for that have started.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Final, Literal, NamedTuple

from tidegate.scheduling.demand import Slot, Usage

Book = Literal[0, 1]
HELD: Final = 0
PLANNED: Final = 1


class Quota(NamedTuple):
    nominal: int
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class Share(NamedTuple):
    """How much of its cohort a node borrows, for its weight. Shares compare exactly."""

    weightless: bool = False  # a borrower of weight 0 is above all others
    rough: float = 0.0  # settles most comparisons quickly, and never against `exact`
    exact: Fraction = Fraction(0)


NO_SHARE = Share()


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self.reset({}, Fraction(1))

    def reset(self, quotas: Mapping[Slot, Quota], weight: Fraction) -> None:
        """Become a tree of one, with nothing in use."""
        self.quotas = quotas
        self.weight = weight
        self.parent: Node | None = None
        self.children: list[Node] = []
        self.path: tuple[Node, ...] = (self,)  # from here to the root
        self.height = 0
        self.total: Usage = {}  # its own quota, and what its children lend
        self.ceiling: Usage = {}  # the most that it could ever get
        self.used: tuple[Usage, Usage] = ({}, {})
        self._kept: Usage = {}
        self._most: Usage = {}  # total + borrowing limit, where there is one
        self._pool: dict[str, int] = {}  # what its share is a share of, by resource
        self._share: Share | None = None

    def adopt(self, child: "Node") -> None:
        child.parent = self
        self.children.append(child)

    def work_out_limits(self) -> None:
        """Call this on the root, once the tree is linked."""
        self._sum_up()
        self._hand_down()

    def _sum_up(self) -> None:
        self.total = {slot: quota.nominal for slot, quota in self.quotas.items()}
        for child in self.children:
            child._sum_up()
            self.height = max(self.height, child.height + 1)
            for slot, amount in child.total.items():
                self.total[slot] = self.total.get(slot, 0) + amount - child._kept.get(slot, 0)
        for slot, quota in self.quotas.items() if self.parent else ():
            if quota.lending_limit is not None:
                self._kept[slot] = max(0, self.total[slot] - quota.lending_limit)
            if quota.borrowing_limit is not None:
                self._most[slot] = self.total[slot] + quota.borrowing_limit

    def _hand_down(self) -> None:
        self.ceiling = self.total
        if parent := self.parent:
            self.path = (self, *parent.path)
            self.ceiling = {slot: self.available(slot, HELD) for slot in parent.ceiling}
            for (_, resource), amount in parent.ceiling.items():
                self._pool[resource] = self._pool.get(resource, 0) + amount
        for child in self.children:
            child._hand_down()

    def book(self, unit: Usage, times: int, book: Book) -> None:
        for slot, amount in unit.items():
            node: Node | None = self
            change = amount * times
            while node and change:
                used = node.used[book]
                before = used.get(slot, 0)
                used[slot] = before + change
                if book == PLANNED:
                    node._share = None
                if kept := node._kept.get(slot):
                    change = max(before + change, kept) - max(before, kept)
                node = node.parent

    def available(self, slot: Slot, book: Book) -> int:
        """How much more it could use, borrowing included."""
        used = self.used[book].get(slot, 0)
        if self.parent is None:
            free = self.total.get(slot, 0) - used
        else:
            free = self.parent.available(slot, book)
            if slot in self._kept:
                free += max(0, self._kept[slot] - used)
            if slot in self._most:
                free = min(free, self._most[slot] - used)
        return free if free > 0 else 0

    def free(self, slot: Slot) -> int:
        """What a newcomer can have at once."""
        planned = self.available(slot, PLANNED)
        return planned and min(planned, self.available(slot, HELD))

    def fits(self, usage: Usage, book: Book) -> bool:
        for slot, amount in usage.items():  # noqa: SIM110 (on the hottest path, where all() costs double)
            if amount > self.available(slot, book):
                return False
        return True

    def overdraft(self, slot: Slot) -> int:
        """By how much planned usage crosses a limit that this node depends on."""
        used = self.used[PLANNED].get(slot, 0)
        if self.parent is None:
            return max(0, used - self.total.get(slot, 0))
        drawn = used - self._kept.get(slot, 0)
        if drawn <= 0:
            return 0
        return max(used - self._most.get(slot, used), min(drawn, self.parent.overdraft(slot)))

    def borrowed(self, slot: Slot) -> int:
        """Planned usage above its own quota. Negative while some of that is unused."""
        return self.used[PLANNED].get(slot, 0) - self.total.get(slot, 0)

    def is_borrowing(self) -> bool:
        total = self.total
        for slot, used in self.used[PLANNED].items():  # noqa: SIM110 (on the hottest path, where any() costs double)
            if used > total.get(slot, 0):
                return True
        return False

    def borrowing_height(self, usage: Usage) -> int:
        """The height of the lowest node whose own quota has room for this usage on top: 0 is not borrowing."""
        height = 0
        for slot, amount in usage.items():
            node = self
            while amount and node.parent and node.borrowed(slot) + amount > 0:
                amount -= max(0, node._kept.get(slot, 0) - node.used[PLANNED].get(slot, 0))
                node = node.parent
            height = max(height, node.height)
        return height

    def share(self) -> Share:
        if self._share is None:
            self._share = self.share_with({})
        return self._share

    def share_with(self, extra: Usage) -> Share:
        borrowed: dict[str, int] = {}
        for slot in self.total:
            if (amount := self.borrowed(slot) + extra.get(slot, 0)) > 0:
                borrowed[slot[1]] = borrowed.get(slot[1], 0) + amount
        ratios = [Fraction(amount, pool) for name, amount in borrowed.items() if (pool := self._pool.get(name))]
        if not ratios:
            return NO_SHARE
        exact = max(ratios) if self.weight in (0, 1) else max(ratios) / self.weight
        return Share(not self.weight, float(exact), exact)

    def branches_to(self, other: "Node") -> tuple[tuple["Node", ...], tuple["Node", ...]]:
        """The paths up from this node and from the other, each ending just below the cohort where they meet."""
        mine, theirs = self.path, other.path
        while mine and theirs and mine[-1] is theirs[-1]:
            mine, theirs = mine[:-1], theirs[:-1]
        return mine, theirs
