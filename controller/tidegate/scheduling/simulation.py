"""The one way to try something: change usage, look, and leave no trace."""

from typing import Self

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED, Book
from tidegate.scheduling.sizes import Counts
from tidegate.scheduling.topology.model import Places
from tidegate.scheduling.tree import CohortTree


class Simulation:
    """A context manager that undoes its changes on exit. It changes queues and nodes, and never a grant."""

    def __init__(self) -> None:
        self._added: list[tuple[Queue, Usage, int, Book]] = []
        self._resized: dict[WorkloadInfo, Queue] = {}
        self._sizes: dict[WorkloadInfo, Counts] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for queue, usage, times, book in self._added:
            queue.add_usage(usage, -times, book)
        for holder, queue in self._resized.items():
            self.resize(holder, queue, holder.granted.planned)

    def add(self, queue: Queue, usage: Usage, times: int = 1, book: Book = PLANNED) -> None:
        queue.add_usage(usage, times, book)
        self._added.append((queue, usage, times, book))

    def keep_lingering(self, tree: CohortTree) -> None:
        """Let the pods that outlive their job stay, though planned usage leaves them out."""
        for holder, queue in tree.lingering.items():
            self.add(queue, holder.granted.usage(holder.granted.held))

    def size_of(self, holder: WorkloadInfo) -> Counts:
        """The holder's planned size in this simulation."""
        return self._sizes.get(holder, holder.granted.planned)

    def places_of(self, holder: WorkloadInfo) -> Places:
        """The holder's places, with those that a shrink gives up in this simulation."""
        return holder.granted.places

    def resize(self, holder: WorkloadInfo, queue: Queue, after: Counts) -> None:
        """Plan with the holder at another size. NO_PODS evicts it."""
        before = self.size_of(holder)
        if before == after:
            return
        self._resized[holder] = queue
        self._sizes[holder] = after
        grant = holder.granted
        queue.add_usage(grant.change(before, after), +1, PLANNED)
        if grant.places:
            queue.nodes.replan(holder, self.places_of(holder), before, after)
