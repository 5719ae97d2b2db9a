"""Keeps pods apart by a label that several nodes share, as an anti-affinity by zone does."""

from collections.abc import Iterator

from tidegate.scheduling.topology.domains import Domain, NodeState, Opening, RoomCounts
from tidegate.scheduling.topology.model import NodeNeeds, PlacedPods
from tidegate.scheduling.topology.nodes import Nodes


def needs_of_more(nodes: Nodes, placed: PlacedPods) -> NodeNeeds:
    """What one more pod of the pod set needs. If they must be apart by zone, it avoids the zones of the others."""
    needs = placed.needs
    if not needs.apart:
        return needs
    avoided = set(needs.avoided)
    for name, _ in placed.nodes:
        if name in nodes.by_name:
            avoided |= _values(nodes.by_name[name], needs.apart)
    return needs._replace(avoided=tuple(sorted(avoided)))


def rooms_apart(domain: Domain, counts: RoomCounts, labels: tuple[str, ...]) -> Iterator[Opening]:
    """Choose nodes of the domain that share no value of these labels, for one pod each, the least room first.

    As for kube-scheduler, a node with none of the labels takes any number of pods.
    """
    taken: set[tuple[str, str]] = set()
    roomy = [node for node in domain.nodes() if node in counts]
    for node in sorted(roomy, key=lambda node: (counts[node], node.name)):
        values = _values(node, labels)
        if not values:
            yield Opening(counts[node], node.name)
        elif taken.isdisjoint(values):
            taken |= values
            yield Opening(1, node.name)


def _values(node: NodeState, labels: tuple[str, ...]) -> set[tuple[str, str]]:
    """The (label, value) of each of these labels that the node has."""
    own = node.info.labels if node.info else {}
    return {(label, own[label]) for label in labels if label in own}
