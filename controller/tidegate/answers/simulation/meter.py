"""An amount over virtual time."""

from itertools import pairwise


class Meter:
    def __init__(self) -> None:
        self.level = 0
        self.steps: list[tuple[int, int]] = []  # from this moment on, this level

    def add(self, change: int, now: int) -> None:
        self.level += change
        if self.steps and self.steps[-1][0] == now:
            self.steps.pop()
        self.steps.append((now, self.level))

    @property
    def area(self) -> int:
        return sum(level * (end - start) for (start, level), (end, _) in pairwise(self.steps))
