"""A ClusterQueue with its Workloads, and the tree of queues that share quota."""

from bisect import bisect_left, insort
from collections.abc import Callable
from typing import Any, TypeVar

from tidegate.scheduling.demand import Demand, PodSet, Slot
from tidegate.scheduling.entry import Entry, Grant
from tidegate.scheduling.feuds import Feuds
from tidegate.scheduling.options import Menu, menu_for
from tidegate.scheduling.quota import HELD, PLANNED, Node
from tidegate.scheduling.rules import Policy, QueueRules

T = TypeVar("T")
Rank = tuple[int, int]  # (queue priority, Workload priority)

Needs = list[list[list[tuple[Slot, int]]]]  # for each choice to make, what each option takes at the least
Kin = tuple["Queue", tuple[tuple[Slot, int], ...]]  # running Jobs of one queue whose pods cost the same

SPARE_MENUS = 256


class Line:
    """The waiting Workloads of one shape, oldest first."""

    __slots__ = ("blocked_at", "entries", "kind", "least", "needs")

    def __init__(self, first: Entry) -> None:
        self.entries = [first]
        self.blocked_at = -1  # the tree's epoch in which the first was found not to fit
        self.needs: Needs | None = None
        pod_sets = first.demand.pod_sets
        self.kind = tuple((pods.placement, *dict(pods.requests)) for pods in pod_sets)
        self.least = [amount * pods.minimum for pods in pod_sets for amount in (1, *dict(pods.requests).values())]

    def place(self) -> tuple[int, float, str]:
        return self.entries[0].place_in_line()

    def needs_no_less_than(self, other: "Line") -> bool:
        return all(map(int.__ge__, self.least, other.least)) and self.kind == other.kind


class Tree:
    """The queues under one root. Nothing that happens in one tree matters to another."""

    def __init__(self, root: Node) -> None:
        self.root = root
        self.queues: list[Queue] = []
        self.reclaims = False  # whether any queue may preempt in another
        self.epoch = 0  # rises whenever what did not fit might fit now
        self.settled_at = -1
        self.feuds = Feuds()
        # Dicts serve as sets with a fixed order, so that ties break the same way every time.
        self.touched: dict[Queue, None] = {}
        self.growers: dict[Entry, Kin] = {}
        self.kin: dict[Kin, list[Entry]] = {}  # the growers, each list in the order of the line
        self.memo: object = None  # dropped whenever a grant changes

    def wake(self) -> None:
        self.epoch += 1

    def add_grower(self, entry: Entry, queue: "Queue") -> None:
        kin = self.growers[entry] = queue, tuple(entry.granted.unit.items())
        insort(self.kin.setdefault(kin, []), entry, key=Entry.place_in_line)

    def discard_grower(self, entry: Entry) -> None:
        if kin := self.growers.pop(entry, None):
            _delete(self.kin[kin], entry, Entry.place_in_line)
            if not self.kin[kin]:
                del self.kin[kin]


class Queue(Node):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.lines: list[Line] = []  # in the order of their first entries
        self.smallest: dict[str, int] = {}  # of each resource, no waiting Workload needs less
        self.holders: list[Entry] = []  # in the order in which they would be victims
        self.debtors: dict[Entry, None] = {}  # the holders with pods on loan
        self._line_of: dict[Demand, Line] = {}
        self.configure(QueueRules(active=False))
        self.join(Tree(self))

    def configure(self, rules: QueueRules) -> None:
        """Take new rules, and leave the tree until `join`."""
        self.reset(rules.quotas, rules.weight)
        self.rules = rules
        self.fault = ""  # what is wrong with the cohorts above it
        self._menus: dict[PodSet, Menu] = {}

    def join(self, tree: Tree) -> None:
        self.tree = tree
        tree.queues.append(self)
        tree.reclaims |= self.rules.preemption.reclaim_within_cohort != "Never"
        for line in self.lines:
            line.blocked_at, line.needs = -1, None
        for holder in self.holders:
            self._charge(holder)

    @property
    def active(self) -> bool:
        return self.rules.active and not self.fault

    def rank(self, entry: Entry) -> Rank:
        return self.rules.priority, entry.demand.priority

    def preempts_to_borrow(self, policy: Policy) -> bool:
        preemption = self.rules.preemption
        fairly = bool(policy.fair_strategies) and preemption.reclaim_within_cohort != "Never"
        return fairly or preemption.borrow_within_cohort.policy != "Never"

    def needs_of(self, line: Line) -> Needs:
        if line.needs is None:
            line.needs = [
                [[(slot, amount * pods.minimum) for slot, amount in option.unit.items()] for option in options]
                for pods in line.entries[0].demand.pod_sets
                for options in self.menu(pods).choices
            ]
        return line.needs

    def line_of(self, entry: Entry) -> Line:
        return self._line_of[entry.demand]

    def menu(self, pods: PodSet) -> Menu:
        menu = self._menus.get(pods)
        if menu is None:
            if len(self._menus) > SPARE_MENUS + 2 * len(self.lines):
                self._menus.clear()
            menu = self._menus[pods] = menu_for(pods, self.rules.groups)
        return menu

    def add(self, entry: Entry) -> None:
        if entry.grant is None:
            self._enqueue(entry)
        else:
            insort(self.holders, entry, key=Entry.place_as_victim)
            self._charge(entry)

    def remove(self, entry: Entry) -> None:
        if entry.grant is None:
            self._dequeue(entry)
        else:
            _delete(self.holders, entry, Entry.place_as_victim)
            self._book(entry.grant, -1)
            self.tree.discard_grower(entry)
            self.debtors.pop(entry, None)

    def regrant(self, entry: Entry, grant: Grant | None) -> None:
        self.remove(entry)
        entry.grant = grant
        self.add(entry)

    def _charge(self, entry: Entry) -> None:
        grant = entry.granted
        self._book(grant, +1)
        if entry.demand.resizable:
            if grant.held == grant.planned < entry.demand.pod_sets[0].wanted:
                self.tree.add_grower(entry, self)
            if grant.planned > grant.floor:
                self.debtors[entry] = None

    def _book(self, grant: Grant, sign: int) -> None:
        self.tree.memo = None
        self.book(grant.unit, sign * grant.held, HELD)
        self.book(grant.unit, sign * grant.planned, PLANNED)

    def _enqueue(self, entry: Entry) -> None:
        line = self._line_of.get(entry.demand)
        if line is None:
            line = self._line_of[entry.demand] = Line(entry)
            self._note_smallest(entry.demand)
        elif line.place() < entry.place_in_line():
            insort(line.entries, entry, key=Entry.place_in_line)
            return
        else:
            _delete(self.lines, line, Line.place)
            line.entries.insert(0, entry)
            line.blocked_at = -1
        insort(self.lines, line, key=Line.place)
        self.tree.touched[self] = None

    def _note_smallest(self, demand: Demand) -> None:
        least = {name: amount * pods.minimum for pods in demand.pod_sets for name, amount in pods.requests}
        if self.lines:
            least = {name: min(amount, least[name]) for name, amount in self.smallest.items() if name in least}
        self.smallest = least

    def _dequeue(self, entry: Entry) -> None:
        line = self._line_of[entry.demand]
        if line.entries[0] is not entry:
            _delete(line.entries, entry, Entry.place_in_line)
            return
        _delete(self.lines, line, Line.place)
        del line.entries[0]
        if line.entries:
            insort(self.lines, line, key=Line.place)
        else:
            del self._line_of[entry.demand]


def _delete(ordered: list[T], item: T, place: Callable[[T], Any]) -> None:
    del ordered[0 if ordered[0] is item else bisect_left(ordered, place(item), key=place)]
