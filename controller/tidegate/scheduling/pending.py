"""A queue's pending Workloads, in classes of those that ask for the same."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.model import Demand, QueueOrder, WorkloadInfo

T = TypeVar("T")

Needs = list[list[Usage]]  # for each pod set and resource group: what its minimum takes of each flavor that suits it


class EquivalenceClass:
    """The pending Workloads of one queue with equal demands, oldest first. If the first does not fit, none does."""

    __slots__ = ("any_backfills", "entries", "failed_at", "failed_in_pass", "needs", "shortest_limit")

    def __init__(self) -> None:
        self.entries: list[WorkloadInfo] = []
        self.failed_at = -1  # the tree's version in which none of them could start
        self.failed_in_pass = -1
        self.needs: Needs | None = None  # see `Queue.needs_of`

        # What could get one of them past a reservation. These may still tell of a Workload that has left.
        self.shortest_limit = math.inf
        self.any_backfills = False

    @property
    def first(self) -> WorkloadInfo:
        return self.entries[0]

    def queue_order(self) -> QueueOrder:
        return self.entries[0].queue_order()

    def forget_failure(self) -> None:
        self.failed_at = -1
        self.failed_in_pass = -1

    def note_timing(self, entry: WorkloadInfo) -> None:
        self.shortest_limit = min(self.shortest_limit, entry.timing.limit)
        self.any_backfills |= entry.timing.backfill

    def recount_timings(self) -> None:
        self.shortest_limit = min(entry.timing.limit for entry in self.entries)
        self.any_backfills = any(entry.timing.backfill for entry in self.entries)


class Pending:
    """The pending Workloads of one queue. With `by_local_queue`, no class has those of two LocalQueues."""

    def __init__(self, *, by_local_queue: bool) -> None:
        self.classes: list[EquivalenceClass] = []  # in the queue order of their first Workloads
        self.smallest: dict[str, int] = {}  # by resource: an amount that every one of them needs
        self._by_local_queue = by_local_queue
        self._by_key: dict[tuple[Demand, str], EquivalenceClass] = {}

    def __bool__(self) -> bool:
        return bool(self.classes)

    def __iter__(self) -> Iterator[WorkloadInfo]:
        """The Workloads, class by class."""
        for alike in self.classes:
            yield from alike.entries

    def class_of(self, entry: WorkloadInfo) -> EquivalenceClass:
        return self._by_key[self._key(entry)]

    def add(self, entry: WorkloadInfo) -> EquivalenceClass:
        """Add a Workload, and return its class."""
        key = self._key(entry)
        alike = self._by_key.get(key)
        if alike is None:
            alike = self._by_key[key] = EquivalenceClass()
            self._lower_smallest(entry.demand)
        alike.note_timing(entry)
        if alike.entries and alike.queue_order() < entry.queue_order():
            insort(alike.entries, entry, key=WorkloadInfo.queue_order)
            return alike
        if alike.entries:
            delete_sorted(self.classes, alike, EquivalenceClass.queue_order)
        alike.entries.insert(0, entry)
        insort(self.classes, alike, key=EquivalenceClass.queue_order)
        return alike

    def remove(self, entry: WorkloadInfo) -> EquivalenceClass | None:
        """Remove a Workload. Returns its class, if another has become the first of that."""
        key = self._key(entry)
        alike = self._by_key[key]
        if entry is not alike.first:
            delete_sorted(alike.entries, entry, WorkloadInfo.queue_order)
            return None
        delete_sorted(self.classes, alike, EquivalenceClass.queue_order)
        del alike.entries[0]
        if not alike.entries:
            del self._by_key[key]
            return None
        insort(self.classes, alike, key=EquivalenceClass.queue_order)
        return alike

    def _key(self, entry: WorkloadInfo) -> tuple[Demand, str]:
        return entry.demand, entry.local_queue if self._by_local_queue else ""

    def _lower_smallest(self, demand: Demand) -> None:
        needed = {name: amount * pods.minimum for pods in demand.pod_sets for name, amount in pods.requests}
        if self.classes:
            needed = {name: min(amount, needed[name]) for name, amount in self.smallest.items() if name in needed}
        self.smallest = needed


def delete_sorted(items: list[T], item: T, order: Callable[[T], Any]) -> None:
    """Delete an item from a list that is sorted by `order`."""
    if items[0] is item:
        del items[0]
    else:
        del items[bisect_left(items, order(item), key=order)]


def are_within(needs: Needs, most: Usage) -> bool:
    """Whether each choice of flavor has one in which no more than `most` is needed."""
    # Plain loops, since this is the hottest path, and `all` and `any` cost three times as much.
    for by_flavor in needs:
        for need in by_flavor:
            for slot, amount in need.items():
                if amount > most[slot]:
                    break
            else:
                break  # this flavor will do
        else:
            return False
    return True
