"""Nodes, the domains that a Topology groups them in, and how many pods of one sort each has room for."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tidegate.api.fields import INT32_MAX
from tidegate.api.meta import Requirement
from tidegate.api.pod import Toleration
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import Levels, NodeInfo, NodeNeeds, NodeTest, Requests

# The moment for which room is counted:
#   now    as things stand, without the room that is promised to a waiting Workload
#   later  once the pods that are stopping have stopped, and those that wait for them have started
#   empty  if no Workload had any place, so that only pods such as those of DaemonSets took room
When = Literal["now", "later", "empty"]

EMPTY = 2  # a third book beside HELD and PLANNED, in which only the pods that have no place are booked
NAME_FIELD = "metadata.name"  # a node affinity may test this as if it were a label


class NodeState:
    """A node and what is free on it. Pods can be booked on one that is not known, which then has no `info`."""

    __slots__ = ("awaited", "free", "holders", "info", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self.info: NodeInfo | None = None
        self.free: tuple[Free, ...] = (Free(), Free(), Free())  # by book; below 0 if it is overfilled
        self.holders: dict[WorkloadInfo, None] = {}  # the Workloads with a place here, as an ordered set
        self.awaited = 0  # how many nominated Workloads count on a shrink here; nobody else starts here meanwhile


def free_of(node: NodeState, resource: str, when: When) -> int:
    """How much of the resource a new pod could have on the node."""
    book = EMPTY if when == "empty" else PLANNED
    free = node.free[book][resource]
    if when == "now":
        free = min(free, node.free[HELD][resource])
    return free if free > 0 else 0


class Domain:
    """The nodes that have the same values for the first levels. With no values it is the whole Topology."""

    __slots__ = ("children", "name", "parent", "path")

    def __init__(self, path: tuple[str, ...], parent: "Domain | None") -> None:
        self.path = path  # such as ("block-1", "rack-3")
        self.parent = parent
        self.name = path[-1] if path else ""
        self.children: dict[str, Domain | NodeState] = {}  # nodes only below the last level

    def nodes(self) -> Iterator[NodeState]:
        for child in self.children.values():
            if isinstance(child, Domain):
                yield from child.nodes()
            else:
                yield child


class DomainTree:
    """A Topology's domains, with the nodes that carry every level's label.

    With the levels block and rack, the root has the depth 0, a block 1 and a rack 2. The racks are the leaves, and have
    the nodes as their children.
    """

    def __init__(self, levels: Levels, nodes: Iterable[NodeState]) -> None:
        self.levels = levels
        self.root = Domain((), None)
        self.at_depth: list[dict[tuple[str, ...], Domain]] = [{(): self.root}, *({} for _ in levels)]
        self.leaf_of: dict[NodeState, Domain] = {}
        for node in nodes:
            self.add(node)

    def depth_of(self, level: str) -> int:
        """The depth of the level's domains. With no level, as for unconstrained pods, it is that of the root."""
        return self.levels.index(level) + 1 if level in self.levels else 0

    def domain_of(self, node: NodeState, depth: int) -> Domain | None:
        """The domain of that depth that the node is in, or None if it is in none."""
        leaf = self.leaf_of.get(node)
        if leaf is None:
            return None
        return self.at_depth[depth][leaf.path[:depth]]

    def domains_of(self, node: NodeState) -> Iterator[Domain]:
        """The domains that the node is in, from the narrowest up."""
        domain = self.leaf_of.get(node)
        while domain:
            yield domain
            domain = domain.parent

    def members(self, path: tuple[str, ...]) -> list[NodeInfo]:
        """The nodes of one domain of the last level."""
        leaf = self.at_depth[-1].get(path)
        if leaf is None:
            return []
        return [node.info for node in leaf.children.values() if isinstance(node, NodeState) and node.info]

    def add(self, node: NodeState) -> None:
        """Put the node in its leaf, and create the domains on the way. A node that lacks a label is left out."""
        labels = node.info.labels if node.info else {}
        values = [labels[level] for level in self.levels if level in labels]
        if len(values) < len(self.levels):
            return
        domain = self.root
        for depth, value in enumerate(values, 1):
            child = domain.children.get(value)
            if not isinstance(child, Domain):
                child = Domain((*domain.path, value), domain)
                domain.children[value] = child
                self.at_depth[depth][child.path] = child
            domain = child
        domain.children[node.name] = node
        self.leaf_of[node] = domain

    def remove(self, node: NodeState) -> None:
        """Take the node out, along with the domains that this leaves empty."""
        domain = self.leaf_of.pop(node, None)
        if domain is None:
            return
        del domain.children[node.name]
        while domain.parent and not domain.children:
            del domain.parent.children[domain.name]
            del self.at_depth[len(domain.path)][domain.path]
            domain = domain.parent


class NodeFilter:
    """Says which nodes pods may use, however full those are."""

    def __init__(self, needs: NodeNeeds) -> None:
        self._selector = frozenset(needs.selector)
        self._avoided = frozenset(needs.avoided)
        self._terms = [_requirements(term) for term in needs.affinity]
        self._tolerations = [
            Toleration(key=key, operator=operator, value=value, effect=effect)
            for key, operator, value, effect in needs.tolerations
        ]

    def allows(self, node: NodeInfo) -> bool:
        return self.is_open(node) and self.selects(node)

    def is_open(self, node: NodeInfo) -> bool:
        """Whether the node takes a new pod of this sort, leaving aside the selector and the affinity."""
        return node.schedulable and (not node.taints or self.tolerates(node)) and not self.avoids(node)

    def avoids(self, node: NodeInfo) -> bool:
        return bool(self._avoided) and not self._avoided.isdisjoint(node.labels.items())

    def selects(self, node: NodeInfo) -> bool:
        """Whether the node matches the pods' node selector and required node affinity."""
        if not node.labels.items() >= self._selector:
            return False
        if not self._terms:
            return True
        labels = {**node.labels, NAME_FIELD: node.name}
        # As in Kubernetes, an empty term matches no node.
        return any(term and all(test.matches(labels) for test in term) for term in self._terms)

    def tolerates(self, node: NodeInfo) -> bool:
        for taint in node.taints:
            is_hard = taint.effect != "PreferNoSchedule"
            if is_hard and not any(each.tolerates(taint) for each in self._tolerations):
                return False
        return True


def _requirements(term: tuple[NodeTest, ...]) -> list[Requirement]:
    return [Requirement(key=key, operator=operator, values=values) for key, operator, values in term]


def pods_within(free: Free, requests: Requests) -> int:
    """How many pods with these requests fit in what is free."""
    most = INT32_MAX
    for resource, amount in requests:
        pods = free[resource] // amount
        if pods < most:  # faster than `min`, and this runs for every node
            most = pods
    return most if most > 0 else 0


RoomCounts = dict[Domain | NodeState, int]  # for how many pods each has room; those with none are left out


class Opening(NamedTuple):
    """A node or a domain with room for some pods. Openings sort by the least room, and then by name."""

    room: int
    name: str


def add_up(counts: RoomCounts, node: NodeState, leaf: Domain, pods: int) -> None:
    """Add pods to a node's count, and to those of its leaf and of every domain above."""
    part: Domain | NodeState | None = node
    above: Domain | None = leaf
    while part is not None:
        total = counts.get(part, 0) + pods
        if total:
            counts[part] = total
        else:
            del counts[part]
        part = above
        if above is not None:
            above = above.parent


class Room:
    """For how many pods of one sort each node and domain has room.

    It is kept between cycles. The ledger marks the nodes that change as `stale`, and only those are counted again.
    """

    def __init__(self, topology: DomainTree, needs: NodeNeeds, when: When) -> None:
        self.topology = topology
        self.requests = needs.requests
        self.filter = NodeFilter(needs)
        self.counts: RoomCounts = {}
        self.stale: set[NodeState] = set(topology.leaf_of)
        self._book = EMPTY if when == "empty" else PLANNED
        self._is_now = when == "now"

    def refresh(self) -> None:
        """Count the stale nodes again."""
        counts = self.counts
        leaf_of = self.topology.leaf_of
        for node in self.stale:
            leaf = leaf_of.get(node)
            if leaf is None:
                continue
            change = self._count(node) - counts.get(node, 0)
            if change:
                add_up(counts, node, leaf, change)
        self.stale = set()

    def forget(self, node: NodeState) -> None:
        """Take out a node that is about to leave its domain."""
        pods = self.counts.get(node)
        if pods:
            add_up(self.counts, node, self.topology.leaf_of[node], -pods)

    def may_use(self, node: NodeState) -> bool:
        """Whether the pods may run on the node, however full it is."""
        return node.info is not None and self.filter.allows(node.info)

    def _count(self, node: NodeState) -> int:
        pods = pods_within(node.free[self._book], self.requests)
        if not pods or not self.may_use(node):
            return 0
        if not self._is_now:
            return pods
        if node.awaited:
            return 0
        return min(pods, pods_within(node.free[HELD], self.requests))
