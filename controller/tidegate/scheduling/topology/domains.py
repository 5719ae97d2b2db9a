"""Nodes, the domains that a Topology groups them in, and how many pods of one sort each has room for."""

from collections.abc import Iterable, Iterator
from typing import Literal

from tidegate.api.fields import INT32_MAX
from tidegate.api.meta import Requirement
from tidegate.api.pod import Toleration
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import Levels, NodeInfo, NodeNeeds, Requests

When = Literal["now", "later", "empty"]  # later, all stops have ended; empty, no Workload has a place

EMPTY = 2  # beside the books HELD and PLANNED: one with only the pods that have no place
NAME_FIELD = "metadata.name"  # a node affinity may test this as if it were a label


class Node:
    """A node and what is free on it. Pods can be booked on one that is not known, which then has no `info`."""

    __slots__ = ("awaited", "free", "holders", "info", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self.info: NodeInfo | None = None
        self.free: tuple[Free, ...] = (Free(), Free(), Free())  # by book; below 0 if it is overfilled
        self.holders: dict[WorkloadInfo, None] = {}
        self.awaited = 0  # how many nominated Workloads count on a shrink here; nobody else starts here meanwhile


def free_of(node: Node, resource: str, when: When) -> int:
    free = node.free[EMPTY if when == "empty" else PLANNED][resource]
    if when == "now" and (held := node.free[HELD][resource]) < free:
        free = held
    return free if free > 0 else 0


class Domain:
    """The nodes that have the same values for the first levels. With no values it is the whole Topology."""

    __slots__ = ("children", "name", "parent", "path")

    def __init__(self, path: tuple[str, ...], parent: "Domain | None") -> None:
        self.path, self.parent = path, parent
        self.name = path[-1] if path else ""
        self.children: dict[str, Domain | Node] = {}  # nodes only below the last level

    def nodes(self) -> Iterator[Node]:
        for child in self.children.values():
            yield from child.nodes() if isinstance(child, Domain) else (child,)


class Topology:
    """The tree of domains, with the nodes that carry every level's label."""

    def __init__(self, levels: Levels, nodes: Iterable[Node]) -> None:
        self.levels = levels
        self.root = Domain((), None)
        self.at_depth: list[dict[tuple[str, ...], Domain]] = [{(): self.root}, *({} for _ in levels)]
        self.leaf_of: dict[Node, Domain] = {}
        for node in nodes:
            self.add(node)

    def depth_of(self, level: str) -> int:
        return self.levels.index(level) + 1 if level in self.levels else 0

    def domain_of(self, node: Node, depth: int) -> Domain | None:
        leaf = self.leaf_of.get(node)
        return leaf and self.at_depth[depth][leaf.path[:depth]]

    def domains_of(self, node: Node) -> Iterator[Domain]:
        """The domains that the node is in, from the narrowest up."""
        domain = self.leaf_of.get(node)
        while domain:
            yield domain
            domain = domain.parent

    def members(self, path: tuple[str, ...]) -> list[NodeInfo]:
        """The nodes of one domain of the last level."""
        leaf = self.at_depth[-1].get(path)
        return [node.info for node in leaf.children.values() if isinstance(node, Node) and node.info] if leaf else []

    def add(self, node: Node) -> None:
        labels, domain = node.info.labels if node.info else {}, self.root
        values = [labels[level] for level in self.levels if level in labels]
        if len(values) < len(self.levels):
            return
        for depth, value in enumerate(values, 1):
            child = domain.children.get(value)
            if not isinstance(child, Domain):
                child = domain.children[value] = Domain((*domain.path, value), domain)
                self.at_depth[depth][child.path] = child
            domain = child
        domain.children[node.name], self.leaf_of[node] = node, domain

    def remove(self, node: Node) -> None:
        if domain := self.leaf_of.pop(node, None):
            del domain.children[node.name]
            while domain.parent and not domain.children:
                del domain.parent.children[domain.name], self.at_depth[len(domain.path)][domain.path]
                domain = domain.parent


class NodeFilter:
    """Says which nodes pods may use, however full those are."""

    def __init__(self, needs: NodeNeeds) -> None:
        self._selector = frozenset(needs.selector)
        self._avoided = frozenset(needs.avoided)
        self._terms = [[Requirement(key=k, operator=op, values=vs) for k, op, vs in term] for term in needs.affinity]
        self._tolerations = [Toleration(key=k, operator=op, value=v, effect=e) for k, op, v, e in needs.tolerations]

    def allows(self, node: NodeInfo) -> bool:
        return self.is_open(node) and self.selects(node)

    def is_open(self, node: NodeInfo) -> bool:
        """Whether a node that the pods select takes a new one of them."""
        return node.schedulable and (not node.taints or self.tolerates(node)) and not self.avoids(node)

    def avoids(self, node: NodeInfo) -> bool:
        return bool(self._avoided) and not self._avoided.isdisjoint(node.labels.items())

    def selects(self, node: NodeInfo) -> bool:
        if not node.labels.items() >= self._selector:
            return False
        labels = {**node.labels, NAME_FIELD: node.name} if self._terms else {}
        return not self._terms or any(term and all(test.matches(labels) for test in term) for term in self._terms)

    def tolerates(self, node: NodeInfo) -> bool:
        taints = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
        return all(any(each.tolerates(taint) for each in self._tolerations) for taint in taints)


def pods_within(free: Free, requests: Requests) -> int:
    """How many such pods these resources hold."""
    most = INT32_MAX
    for resource, amount in requests:
        if (pods := free[resource] // amount) < most:
            most = pods
    return most if most > 0 else 0


Counts = dict[Domain | Node, int]  # of pods, without zeros


def add_up(counts: Counts, node: Node, leaf: Domain | None, pods: int) -> None:
    """Add pods to a node's count, and to those of the domains that it is in."""
    part: Domain | Node | None = node
    while part is not None:
        if total := counts.get(part, 0) + pods:
            counts[part] = total
        else:
            del counts[part]
        part, leaf = leaf, leaf and leaf.parent


class Room:
    """For how many pods of one sort each node and domain has room.

    It is kept between cycles, and only the `stale` nodes are counted again.
    """

    def __init__(self, topology: Topology, needs: NodeNeeds, when: When) -> None:
        self.topology, self.requests, self.filter = topology, needs.requests, NodeFilter(needs)
        self.counts: Counts = {}
        self.stale: set[Node] = set(topology.leaf_of)
        self._book, self._is_now = EMPTY if when == "empty" else PLANNED, when == "now"

    def refresh(self) -> None:
        counts, leaf_of = self.counts, self.topology.leaf_of
        for node in self.stale:
            if (leaf := leaf_of.get(node)) and (change := self._count(node) - counts.get(node, 0)):
                add_up(counts, node, leaf, change)
        self.stale = set()

    def forget(self, node: Node) -> None:
        """Take out a node that is about to leave its domain."""
        if pods := self.counts.get(node):
            add_up(self.counts, node, self.topology.leaf_of[node], -pods)

    def _count(self, node: Node) -> int:
        pods = pods_within(node.free[self._book], self.requests)
        if not (pods and node.info and self.filter.allows(node.info)):
            return 0
        if self._is_now:
            return 0 if node.awaited else min(pods, pods_within(node.free[HELD], self.requests))
        return pods
