"""The ledger of nodes, which all cohort trees share."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.quota import HELD, PLANNED, Book
from tidegate.scheduling.sizes import NO_PODS, Counts, pods_in
from tidegate.scheduling.topology.domains import (
    EMPTY,
    DomainTree,
    NodeFilter,
    NodeState,
    Room,
    When,
    free_of,
    pods_within,
)
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import Levels, NodeInfo, NodeNeeds, PlacedPods, Places, Requests

ROOMS_KEPT = 64
ALL_BOOKS = (HELD, PLANNED, EMPTY)


class Shrink(NamedTuple):
    placed: PlacedPods  # without those that are sure to stop
    staying: int  # how many of them


class Nodes:
    """What is free on each node: its allocatable resources, less the Workloads' places and less all other pods.

    A place is booked whether or not its pod exists yet. Like quota, it is booked twice: in HELD while its pod may be
    running, and in PLANNED if it will still be taken once the pods that are stopping have stopped.

    PLANNED has on each node as many pods as could stay there. Unless it is known which are `leaving`, a Job that
    shrinks from 4 + 4 pods to 3 is planned with 3 + 3. `shrinks` works out what more is sure to be freed.
    """

    def __init__(self) -> None:
        self.by_name: dict[str, NodeState] = {}
        self.changed = False  # room was gained, so that what did not fit might fit now
        self.shrinking: dict[WorkloadInfo, Shrink] = {}  # where it is not known which pods stop
        self.incomplete: dict[WorkloadInfo, None] = {}  # the Workloads with pods that lack a place, as an ordered set
        self._services: dict[WorkloadInfo, None] = {}  # the Workloads that never end by themselves
        self._tried: set[Requests] = set()  # the sorts of pod that have asked for room since `clear_change`
        self._topologies: dict[Levels, DomainTree] = {}
        self._rooms: dict[tuple[NodeNeeds, When], Room] = {}  # the least recently used first

    def __getstate__(self) -> dict[str, object]:
        """Leave the domains and rooms out of a copy. They are quicker to work out again, if anyone asks."""
        return vars(self) | {"_topologies": {}, "_rooms": {}}

    def put(self, info: NodeInfo) -> bool:
        """Add or update a node. Returns whether anything changed."""
        node = self._node(info.name)
        if node.info == info:
            return False
        self._replace(node, info)
        return True

    def remove(self, name: str) -> None:
        node = self.by_name.get(name)
        if node:
            self._replace(node, None)

    def add_other_pods(self, name: str, requests: Requests, pods: int) -> None:
        """Book pods that have no place, such as a DaemonSet's. A negative number removes them."""
        node = self._node(name)
        free_before = {}
        if pods < 0:
            free_before = {resource: free_of(node, resource, "now") for resource, _ in requests}
        self.take(((name, pods),), requests)
        if free_before and not self.changed:
            self.changed = self._was_short(node, free_before)

    def _was_short(self, node: NodeState, free: Mapping[str, int]) -> bool:
        """Whether so little was free that it may have kept some pod that was tried off the node.

        If not, freeing more helps nobody. So the end of a cpu-only pod need not wake the Jobs that wait for GPUs.
        """
        for requests in self._tried:
            most = pods_within(node.free[EMPTY], requests)
            if any(free[resource] < most * amount for resource, amount in requests if resource in free):
                return True
        return False

    def clear_change(self) -> None:
        """Note that every Workload is about to be tried again."""
        self.changed = False
        self._tried.clear()

    def copy_from(self, other: "Nodes", without: Iterable[WorkloadInfo]) -> None:
        """Fill an empty ledger from another. The Workloads in `without` are removed, and all others stay for good."""
        self._topologies.clear()
        for name, theirs in other.by_name.items():
            node = self._node(name)
            node.info = theirs.info
            node.awaited = theirs.awaited
            node.free = tuple(Free(book) for book in theirs.free)
        for holder in without:
            self.book(holder, -1)

    def topology(self, levels: Levels) -> DomainTree:
        if levels not in self._topologies:
            self._topologies[levels] = DomainTree(levels, self.by_name.values())
        return self._topologies[levels]

    def room(self, needs: NodeNeeds, when: When) -> Room:
        """For how many pods with these needs each node and domain has room. Recent answers are kept and updated."""
        room = self._rooms.pop((needs, when), None)
        if room is None:
            room = Room(self.topology(needs.levels), needs, when)
        self._rooms[needs, when] = room
        self._tried.add(needs.requests)
        if len(self._rooms) > ROOMS_KEPT:
            least_recent = next(iter(self._rooms))
            del self._rooms[least_recent]
        if room.stale:
            room.refresh()
        return room

    def book(self, holder: WorkloadInfo, sign: int) -> None:
        """Book a grant's places, or with -1 give them up."""
        grant = holder.granted
        for placed in grant.places:
            for name, _ in placed.nodes:
                _list_if(sign > 0, holder, self._node(name).holders)
            for name in placed.awaits:
                self._node(name).awaited += sign
            self._touch(placed.awaits)
            if grant.held:
                self.take(placed.nodes, placed.needs.requests, sign, (HELD,))
        if sign > 0:
            self.replan(holder, grant.places, NO_PODS, grant.planned)
        else:
            self.replan(holder, grant.places, grant.planned, NO_PODS)

        stays_for_good = holder.timing.is_service and bool(grant.planned)
        _list_if(sign > 0 and stays_for_good, holder, self._services)
        is_steady = grant.evictable and grant.held == grant.planned
        lacks_places = any(placed.missing > 0 for placed in grant.places)
        _list_if(sign > 0 and is_steady and lacks_places, holder, self.incomplete)

    def replan(self, holder: WorkloadInfo, places: Places, before: Counts, after: Counts) -> None:
        """Change the PLANNED book for a Workload that goes from one size to another."""
        self.shrinking.pop(holder, None)
        for placed in places:
            staying = pods_in(after, placed.pod_set)
            had = placed.could_stay(pods_in(before, placed.pod_set))
            keeps = placed.could_stay(staying)
            changes = ((name, keeps.get(name, 0) - had.get(name, 0)) for name, _ in placed.nodes)
            self.take(changes, placed.needs.requests, books=(PLANNED,))
            undecided = placed.narrowed(staying)
            if 0 < staying < undecided.placed:
                self.shrinking[holder] = Shrink(undecided, staying)

    def holders_beside(self, places: Places) -> list[WorkloadInfo]:
        """The Workloads that have a place on any node of these places."""
        holders: dict[WorkloadInfo, None] = {}
        for placed in places:
            for name, _ in placed.nodes:
                if name in self.by_name:
                    holders |= self.by_name[name].holders
        return list(holders)

    def with_services(self, but: Container[WorkloadInfo]) -> AbstractContextManager[None]:
        """Simulate that the services, except those in `but`, keep their places even on "empty" nodes."""
        staying: list[PlacedPods] = []
        for holder in self._services:
            if holder not in but:
                staying += holder.granted.places
        return self.taking(tuple(staying), (EMPTY,))

    def take(
        self, nodes: Iterable[tuple[str, int]], requests: Requests, sign: int = 1, books: tuple[int, ...] = ALL_BOOKS
    ) -> None:
        """Book pods with these requests, given as (node name, pods). With `sign` -1, free that room instead."""
        touched = []
        for name, pods in nodes:
            node = self._node(name)
            touched.append(node)
            for book in books:
                free = node.free[book]
                for resource, amount in requests:
                    free.add(resource, -amount * pods * sign)
            if node.info is None and not _has_bookings(node):
                del self.by_name[name]
        for room in self._rooms.values():
            room.stale.update(touched)

    def _touch(self, names: Iterable[str]) -> None:
        """Have the room on these nodes counted again, by booking nothing on them."""
        self.take(((name, 0) for name in names), ())

    @contextmanager
    def taking(self, places: Places, books: tuple[int, ...] = ALL_BOOKS) -> Iterator[None]:
        """Simulate that these places are taken."""
        for placed in places:
            self.take(placed.nodes, placed.needs.requests, +1, books)
        try:
            yield
        finally:
            for placed in places:
                self.take(placed.nodes, placed.needs.requests, -1, books)

    @contextmanager
    def limiting(self, limits: Iterable[tuple[str, Mapping[str, int]]]) -> Iterator[None]:
        """Simulate that no more than these amounts are free on these nodes."""
        taken = []
        for name, most in limits:
            free = self._node(name).free[PLANNED]
            surplus = tuple((resource, max(0, free[resource] - limit)) for resource, limit in most.items())
            self.take(((name, 1),), surplus)  # as one pod that requests all of it
            taken.append((name, surplus))
        try:
            yield
        finally:
            for name, surplus in taken:
                self.take(((name, -1),), surplus)

    def are_sound(self, places: Places, book: Book) -> bool:
        """Whether booked places can be used: they await no shrink, and their nodes suit them and are not overfilled."""
        for placed in places:
            topology = self.topology(placed.needs.levels)
            allows = NodeFilter(placed.needs).allows
            for name, _ in placed.nodes:
                node = self.by_name[name]
                if not (node.info and node in topology.leaf_of and allows(node.info)):
                    return False
                if any(node.free[book][resource] < 0 for resource, _ in placed.needs.requests):
                    return False
        return not any(placed.awaits for placed in places)

    def path_of(self, levels: Levels, name: str) -> tuple[str, ...]:
        """The node's value for each level, or nothing if it is not in the Topology."""
        if name not in self.by_name:
            return ()
        leaf = self.topology(levels).leaf_of.get(self.by_name[name])
        return leaf.path if leaf else ()

    def in_order(self, levels: Levels, pods: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
        """Pods by node, in the order of the nodes' paths."""
        names = sorted(pods, key=lambda name: (self.path_of(levels, name), name))
        return tuple((name, pods[name]) for name in names)

    def _node(self, name: str) -> NodeState:
        node = self.by_name.get(name)
        if node is None:
            node = NodeState(name)
            self.by_name[name] = node
        return node

    def _replace(self, node: NodeState, info: NodeInfo | None) -> None:
        """Give a node new facts, or with None note that it is gone. What is booked on it stays."""
        old = node.info
        node.info = info
        stays_in_its_domains = old and info and old.labels == info.labels
        if not stays_in_its_domains:
            for room in self._rooms.values():
                room.forget(node)
            for topology in self._topologies.values():
                topology.remove(node)
                topology.add(node)
        # Swap the old allocatable resources for the new, as if each were the requests of one pod.
        had = tuple(old.allocatable.items()) if old else ()
        has = tuple(info.allocatable.items()) if info else ()
        self.take(((node.name, +1),), had)
        self.take(((node.name, -1),), has)
        self.changed = True


def _has_bookings(node: NodeState) -> bool:
    """Whether anything is still booked on a node that is gone, or is not known yet."""
    return bool(node.holders or node.awaited) or any(any(free.values()) for free in node.free)


def _list_if(belongs: bool, holder: WorkloadInfo, ordered_set: dict[WorkloadInfo, None]) -> None:
    """Add the holder to the set, or remove it."""
    if belongs:
        ordered_set[holder] = None
    else:
        ordered_set.pop(holder, None)
