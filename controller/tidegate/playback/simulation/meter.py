"""An amount that changes in steps over virtual time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Self


class Meter:
    __slots__ = ("level", "steps")

    def __init__(self) -> None:
        self.level = 0
        self.steps: list[tuple[int, int]] = []  # (from this moment on, this level)

    @classmethod
    def of(cls, changes: Iterable[tuple[int, int]]) -> Self:
        """A meter that has had these changes, each a moment and a difference. They may be in any order."""
        meter = cls()
        for at, change in sorted(changes):
            meter.add(change, at)
        return meter

    def add(self, change: int, now: int) -> None:
        self.level += change
        if self.steps and self.steps[-1][0] == now:
            self.steps.pop()
        self.steps.append((now, self.level))

    def changes(self) -> Iterator[tuple[int, int]]:
        """The moment and the difference of each step."""
        before = 0
        for at, level in self.steps:
            yield at, level - before
            before = level

    @property
    def area(self) -> int:
        """The level times the time, up to the last step."""
        return sum(level * (end - start) for (start, level), (end, _) in pairwise(self.steps))

    def thinned(self, most: int) -> list[tuple[int, int]]:
        """About `most` steps at the most: the highest and the last in each of many equal stretches of time."""
        if len(self.steps) <= most:
            return list(self.steps)
        began, _ = self.steps[0]
        ended, _ = self.steps[-1]
        stretch = (ended - began) // (most // 2) + 1
        stretches: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for at, level in self.steps:
            stretches[(at - began) // stretch].append((at, level))
        kept = set()
        for steps in stretches.values():
            kept.add(highest(steps))
            kept.add(steps[-1])
        return sorted(kept)


def highest(steps: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """The first of the steps with the highest level."""
    return max(steps, key=lambda step: step[1], default=(0, 0))
