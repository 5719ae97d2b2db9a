"""A what-if on the planned books: a newcomer is in, and holders give way step by step until no limit is crossed."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

from tidegate.scheduling.decisions import Reason
from tidegate.scheduling.demand import Slot, Usage, units_to_cover
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED


class Warrant(NamedTuple):
    """Why a holder may be made to give way, and a test of whether that still holds as the trial goes on."""

    reason: Reason
    holds: Callable[[], bool] = lambda: True


class Take(NamedTuple):
    holder: Entry
    left: int
    reason: Reason


@dataclass(slots=True)
class _Step:
    holder: Entry
    queue: Queue
    before: int
    after: int
    warrant: Warrant


class Trial:
    """A context manager: the books are as before once it ends."""

    def __init__(self, queue: Queue, usage: Usage) -> None:
        self._queue = queue
        self._usage = usage
        self._steps: list[_Step] = []
        self._left: dict[Entry, int] = {}
        self.short: dict[Slot, int] = {}

    def __enter__(self) -> Self:
        self._queue.book(self._usage, +1, PLANNED)
        self._measure()
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.book(self._usage, -1, PLANNED)
        for step in self._steps:
            step.queue.book(step.holder.granted.unit, step.before - step.after, PLANNED)

    def left(self, holder: Entry) -> int:
        return self._left.get(holder, holder.granted.planned)

    def needed(self, holder: Entry) -> int:
        """How many of the holder's units would cover all of the shortfall that it can help with."""
        unit = holder.granted.unit
        return max((units_to_cover(short, unit[slot]) for slot, short in self.short.items() if slot in unit), default=0)

    def take(self, holder: Entry, queue: Queue, units: int, warrant: Warrant) -> None:
        before = self.left(holder)
        step = _Step(holder, queue, before, before, warrant)
        self._steps.append(step)
        self._move(step, before - units)

    def hand_back(self) -> list[Take]:
        """Return what turned out not to be needed, the last taken first, and say what stays taken."""
        returned = True
        while returned:
            returned = False
            for step in reversed(self._steps):
                if step.before > step.after == self._left[step.holder]:
                    returned |= self._return_most(step)
        last = {step.holder: step for step in self._steps if step.before > step.after}
        return [Take(holder, step.after, step.warrant.reason) for holder, step in last.items()]

    def _return_most(self, step: _Step) -> bool:
        def too_many(left: int) -> bool:
            self._move(step, left)
            return bool(self.short) or not all(s.warrant.holds() for s in self._steps if s.before > s.after)

        taken_to = step.after
        # An eviction is undone whole or not at all.
        sizes = range(taken_to + 1 if taken_to else step.before, step.before + 1)
        allowed = bisect_left(sizes, True, key=too_many)
        self._move(step, sizes[allowed - 1] if allowed else taken_to)
        return bool(allowed)

    def _move(self, step: _Step, left: int) -> None:
        step.queue.book(step.holder.granted.unit, left - step.after, PLANNED)
        step.after = self._left[step.holder] = left
        self._measure()

    def _measure(self) -> None:
        queue = self._queue
        self.short = {slot: over for slot, amount in self._usage.items() if amount and (over := queue.overdraft(slot))}
