"""Ends rings of preemption.

Each rule is sound alone, but together they can go round: a small Workload reclaims from a borrower, a larger one of
its own queue replaces it and borrows, and the first borrower takes that back. So a Workload that has been preempted
does not preempt the same victim a second time in order to borrow, until something ends in the tree. The pairs are
finite, and so is the ring.
"""

from collections import defaultdict
from collections.abc import Set


class Feuds:
    def __init__(self) -> None:
        self._victims: dict[str, set[str]] = defaultdict(set)
        self._barred: dict[str, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._barred)

    def note(self, preemptor: str, victim: str, evicted: bool) -> None:
        self._victims[preemptor].add(victim)
        if evicted and victim in self._victims:
            self._barred[victim] |= self._victims.pop(victim)

    def barred_to(self, preemptor: str) -> Set[str]:
        return self._barred.get(preemptor, frozenset())

    def forget(self) -> None:
        self._victims.clear()
        self._barred.clear()
