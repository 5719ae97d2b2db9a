"""Quota that is kept for a Workload while the pods that make room for it stop."""

from collections import defaultdict
from dataclasses import dataclass, field

from tidegate.scheduling.demand import Usage
from tidegate.scheduling.entry import Entry, Grant
from tidegate.scheduling.planner import Plan
from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.quota import HELD


@dataclass(slots=True)
class Claim:
    entry: Entry
    queue: Queue
    plan: Plan
    secured: Usage = field(default_factory=dict)  # the part that is free already, booked as held so that it stays so

    def is_overdrawn(self) -> bool:
        return any(self.queue.overdraft(slot) for slot, amount in self.plan.usage.items() if amount)

    def secure(self, usage: Usage) -> None:
        self.queue.book(self.secured, -1, HELD)
        self.secured = usage
        self.queue.book(usage, +1, HELD)


class Claims:
    def __init__(self) -> None:
        self._by_tree: dict[Tree, dict[str, Claim]] = defaultdict(dict)
        self._stopping_for: dict[str, dict[str, Grant]] = {}
        # Those for whom others gave way. If a claim is lost, as in a restart, its owner is the first to plan anew.
        self.favoured: dict[str, None] = {}

    def of(self, tree: Tree) -> dict[str, Claim]:
        return self._by_tree[tree]

    def has_contestable(self, tree: Tree) -> bool:
        return any(key not in self.favoured for key in self._by_tree[tree])

    def open(self, entry: Entry, queue: Queue, plan: Plan, now: float) -> None:
        queue.regrant(entry, grant_for(plan, now)._replace(held=0))
        claim = self._by_tree[queue.tree][entry.key] = Claim(entry, queue, plan)
        self.update(claim)

    def close(self, entry: Entry, queue: Queue) -> None:
        """Send the entry back to its place in line, if it has a claim."""
        if claim := self._by_tree[queue.tree].pop(entry.key, None):
            claim.secure({})
            queue.regrant(entry, None)

    def close_all(self) -> None:
        for claim in [claim for claims in self._by_tree.values() for claim in claims.values()]:
            self.close(claim.entry, claim.queue)
        self._by_tree.clear()

    def update(self, claim: Claim) -> None:
        """Secure all of the claim but what its own victims have yet to free."""
        if claim.entry.key in self.favoured:
            stopping = self._stopping_for.get(claim.entry.key, {}).values()
            claim.secure(
                {
                    slot: max(0, amount - sum(g.unit.get(slot, 0) * (g.held - g.planned) for g in stopping))
                    for slot, amount in claim.plan.usage.items()
                }
            )

    def note(self, key: str, before: Grant | None, after: Grant | None) -> None:
        """Follow a holder's grant, to know whom its stopping pods are for."""
        if before and before.freed_for:
            del self._stopping_for[before.freed_for][key]
            if not self._stopping_for[before.freed_for]:
                del self._stopping_for[before.freed_for]
        if after and after.freed_for:
            self._stopping_for.setdefault(after.freed_for, {})[key] = after


def grant_for(plan: Plan, now: float) -> Grant:
    unit, count = (plan.units[0], plan.counts[0]) if len(plan.counts) == 1 else (plan.usage, 1)
    return Grant(unit, held=count, planned=count, floor=count, since=now // 1)  # a status keeps whole seconds
