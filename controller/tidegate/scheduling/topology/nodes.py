"""The ledger of nodes, which all cohort trees share."""

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.quota import HELD, PLANNED, Book
from tidegate.scheduling.sizes import NO_PODS, Counts, pods_in
from tidegate.scheduling.topology.domains import EMPTY, Node, NodeFilter, Room, Topology, When, free_of, pods_within
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import Levels, NodeInfo, NodeNeeds, Places, Requests

ROOMS_KEPT = 64
ALL_BOOKS = (HELD, PLANNED, EMPTY)


class Nodes:
    """What each node has, less the places of Workloads, whether or not their pods exist yet, and all other pods.

    Kubernetes chooses which pods a shrink stops, so each node is planned with as many as could stay on it.
    """

    def __init__(self) -> None:
        self.by_name: dict[str, Node] = {}
        self.changed = False  # so that what did not fit might fit now
        self.shrinking: dict[WorkloadInfo, Counts] = {}  # those with more places than planned pods, and those pods
        self._services: dict[WorkloadInfo, None] = {}
        self.incomplete: dict[WorkloadInfo, None] = {}  # those with pods that have no place
        self._tried: set[Requests] = set()  # since the last change was followed
        self._topologies: dict[Levels, Topology] = {}
        self._rooms: dict[tuple[NodeNeeds, When], Room] = {}  # the least recently used first

    def put(self, info: NodeInfo) -> bool:
        """State a node. Returns whether that is news."""
        node = self._node(info.name)
        if is_news := node.info != info:
            self._replace(node, info)
        return is_news

    def remove(self, name: str) -> None:
        if node := self.by_name.get(name):
            self._replace(node, None)

    def add_other_pods(self, name: str, requests: Requests, pods: int) -> None:
        """Count pods that have no place of ours, or with a negative number stop counting them."""
        node = self._node(name)
        before = {resource: free_of(node, resource, "now") for resource, _ in requests} if pods < 0 else {}
        self.take(((name, pods),), requests)
        if before and not self.changed:
            self.changed = self._was_short(node, before)

    def _was_short(self, node: Node, free: Mapping[str, int]) -> bool:
        """Whether one of these amounts could limit how many pods of a sort that has been tried fit on the node."""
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
        """Fill an empty ledger with the other's nodes. All Workloads but these stay on them, as other pods do."""
        self._topologies.clear()
        for name, theirs in other.by_name.items():
            node = self._node(name)
            node.info, node.awaited, node.free = theirs.info, theirs.awaited, tuple(map(Free, theirs.free))
        for holder in without:
            self.book(holder, -1)

    def topology(self, levels: Levels) -> Topology:
        if levels not in self._topologies:
            self._topologies[levels] = Topology(levels, self.by_name.values())
        return self._topologies[levels]

    def room(self, needs: NodeNeeds, when: When) -> Room:
        room = self._rooms.pop((needs, when), None) or Room(self.topology(needs.levels), needs, when)
        self._rooms[needs, when] = room
        self._tried.add(needs.requests)
        if len(self._rooms) > ROOMS_KEPT:
            del self._rooms[next(iter(self._rooms))]
        if room.stale:
            room.refresh()
        return room

    def book(self, holder: WorkloadInfo, sign: int) -> None:
        """Book a grant's places, or with -1 give them up."""
        grant = holder.granted
        for placed in grant.places:
            for name, _ in placed.nodes:
                if sign > 0:
                    self._node(name).holders[holder] = None
                else:
                    self._node(name).holders.pop(holder, None)
            for name in placed.awaits:
                self._node(name).awaited += sign
            self.take(((name, 0) for name in placed.awaits), ())
            if grant.held:
                self.take(placed.nodes, placed.needs.requests, sign, (HELD,))
        if sign > 0:
            self.replan(holder, NO_PODS, grant.planned)
        else:
            self.replan(holder, grant.planned, NO_PODS)
        if sign > 0 and holder.timing.is_service and grant.floor:
            self._services[holder] = None
        else:
            self._services.pop(holder, None)
        is_steady = grant.evictable and grant.held == grant.planned
        if sign > 0 and is_steady and any(placed.missing > 0 for placed in grant.places):
            self.incomplete[holder] = None
        else:
            self.incomplete.pop(holder, None)

    def replan(self, holder: WorkloadInfo, before: Counts, after: Counts) -> None:
        """Plan with the holder at another size."""
        self.shrinking.pop(holder, None)
        for placed in holder.granted.places:
            had = pods_in(before, placed.pod_set)
            keeps = pods_in(after, placed.pod_set)
            changes = ((name, min(pods, keeps) - min(pods, had)) for name, pods in placed.nodes)
            self.take(changes, placed.needs.requests, books=(PLANNED,))
            if 0 < keeps < placed.placed:
                self.shrinking[holder] = after

    def holders_beside(self, places: Places) -> list[WorkloadInfo]:
        """The Workloads that have a place on any of these nodes."""
        nodes = (self.by_name.get(name) for placed in places for name, _ in placed.nodes)
        return list({holder: None for node in nodes if node for holder in node.holders})

    def with_services(self, but: Container[WorkloadInfo]) -> AbstractContextManager[None]:
        """Simulate that the services keep their places even on "empty" nodes."""
        staying = (holder for holder in self._services if holder not in but)
        return self.taking(tuple(placed for holder in staying for placed in holder.granted.places), (EMPTY,))

    def take(
        self, nodes: Iterable[tuple[str, int]], requests: Requests, sign: int = 1, books: tuple[int, ...] = ALL_BOOKS
    ) -> None:
        """Take the requests of so many pods from each node."""
        touched = []
        for name, pods in nodes:
            touched.append(node := self._node(name))
            for book in books:
                free = node.free[book]
                for resource, amount in requests:
                    free.add(resource, -amount * pods * sign)
            if node.info is None and not (node.holders or node.awaited or any(map(any, map(dict.values, node.free)))):
                del self.by_name[name]
        for room in self._rooms.values():
            room.stale.update(touched)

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
            taken.append((name, tuple((resource, max(0, free[resource] - n)) for resource, n in most.items())))
            self.take(((name, 1),), taken[-1][1])
        try:
            yield
        finally:
            for name, amounts in taken:
                self.take(((name, -1),), amounts)

    def are_sound(self, places: Places, book: Book) -> bool:
        """Whether places that are taken are no guess, and on nodes that their pods may use and do not overfill."""
        for placed in places:
            topology, allows = self.topology(placed.needs.levels), NodeFilter(placed.needs).allows
            for node in (self.by_name[name] for name, _ in placed.nodes):
                if not (node.info and node in topology.leaf_of and allows(node.info)):
                    return False
                if any(node.free[book][resource] < 0 for resource, _ in placed.needs.requests):
                    return False
        return not any(placed.awaits for placed in places)

    def path_of(self, levels: Levels, name: str) -> tuple[str, ...]:
        """The node's value for each level, or nothing if it is not in the Topology."""
        leaf = self.topology(levels).leaf_of.get(self.by_name[name]) if name in self.by_name else None
        return leaf.path if leaf else ()

    def in_order(self, levels: Levels, pods: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
        """Pods by node, in the order of the nodes' paths."""
        return tuple(sorted(pods.items(), key=lambda place: (self.path_of(levels, place[0]), place)))

    def _node(self, name: str) -> Node:
        return self.by_name.get(name) or self.by_name.setdefault(name, Node(name))

    def _replace(self, node: Node, info: NodeInfo | None) -> None:
        old, node.info = node.info, info
        if not (old and info and old.labels == info.labels):
            for room in self._rooms.values():
                room.forget(node)
            for topology in self._topologies.values():
                topology.remove(node)
                topology.add(node)
        self.take(((node.name, +1),), tuple(old.allocatable.items()) if old else ())
        self.take(((node.name, -1),), tuple(info.allocatable.items()) if info else ())
        self.changed = True
