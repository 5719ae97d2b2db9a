"""The one way to try something: change usage, look, and leave no trace."""

from typing import Self

from tidegate.scheduling.model import Usage, WorkloadInfo
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.quota import PLANNED, Book


class Simulation:
    """A context manager that undoes its changes on exit. It changes queues and nodes, and never a grant."""

    __slots__ = ("_added", "_resized")

    def __init__(self) -> None:
        self._added: list[tuple[Queue, Usage, int, Book]] = []
        self._resized: dict[WorkloadInfo, tuple[Queue, int]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for queue, usage, times, book in self._added:
            queue.add_usage(usage, -times, book)
        for holder, (queue, _count) in self._resized.items():
            self.resize(holder, queue, holder.granted.planned)

    def add(self, queue: Queue, usage: Usage, times: int = 1, book: Book = PLANNED) -> None:
        queue.add_usage(usage, times, book)
        self._added.append((queue, usage, times, book))

    def keep_lingering(self, tree: CohortTree) -> None:
        """Let the pods that outlive their job stay, though planned usage leaves them out."""
        for holder, queue in tree.lingering.items():
            self.add(queue, holder.granted.usage(holder.granted.held))

    def count(self, holder: WorkloadInfo) -> int:
        """How many units the holder has in this simulation."""
        return self._resized[holder][1] if holder in self._resized else holder.granted.planned

    def resize(self, holder: WorkloadInfo, queue: Queue, count: int) -> None:
        """Give the holder that many units. 0 evicts it."""
        grant, before = holder.granted, self.count(holder)
        self._resized[holder] = queue, count
        queue.add_usage(grant.unit, count - before, PLANNED)
        if grant.base:
            queue.add_usage(grant.base, bool(count) - bool(before), PLANNED)
        if grant.places:
            queue.nodes.replan(holder, before, count)
