"""The room that shrinks free in a domain, whichever pods Kubernetes stops.

Node by node a shrink may free nothing for sure: of 3 + 3 pods, any 2 can go. Together the two nodes still gain room
for 2 pods of that size. So this plays the choice that frees the least.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil

from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.topology.domains import Counts, Domain, Node, Room, Topology, add_up, pods_within
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import PlacedPods
from tidegate.scheduling.topology.nodes import Nodes


def domains_with_shrinks(nodes: Nodes, topology: Topology, depth: int) -> list[Domain]:
    names = (name for placed, _ in _shrinks(nodes) for name, _ in placed.nodes)
    domains = {topology.domain_of(nodes.by_name[name], depth) for name in names}
    return sorted(filter(None, domains), key=lambda domain: domain.path)


def least_gain(nodes: Nodes, room: Room, domain: Domain) -> tuple[Counts, tuple[str, ...]]:
    """The room that the domain gains beyond what is planned, and the nodes that it could come from.

    The total is sure, but how it is spread is only a guess.
    """
    gain: Counts = {}
    sources: dict[Node, None] = {}
    for placed, planned in _shrinks(nodes):
        pods = {nodes.by_name[name]: min(count, planned) for name, count in placed.nodes}
        useful = {node: count for node, count in pods.items() if _is_useful(node, room, domain)}
        stopping = sum(useful.values()) - planned  # since those elsewhere stop first
        if stopping <= 0:
            continue
        steps = [
            (slope, node.name, length, node)
            for node, count in useful.items()
            for slope, length in _lower_hull(_gains(node, count, placed, room, shared=node in sources))
        ]
        sources |= dict.fromkeys(useful)
        for slope, _, length, node in sorted(steps, key=lambda step: step[:2]):
            if more := ceil(slope * min(length, stopping)):
                add_up(gain, node, room.topology.leaf_of[node], more)
            if (stopping := stopping - length) <= 0:
                break
    return gain, tuple(node.name for node in sources)


def _shrinks(nodes: Nodes) -> Iterator[tuple[PlacedPods, int]]:
    for holder in sorted(nodes.shrinking, key=lambda holder: holder.key):
        for placed in holder.granted.places:
            planned = nodes.shrinking[holder][placed.pod_set]
            if 0 < planned < placed.placed:
                yield placed, planned


def _is_useful(node: Node, room: Room, domain: Domain) -> bool:
    is_inside = room.topology.domain_of(node, len(domain.path)) is domain
    return is_inside and node.info is not None and room.filter.allows(node.info)


def _gains(node: Node, pods: int, placed: PlacedPods, room: Room, *, shared: bool) -> list[int]:
    """The gain if none, one, two... of the pods stop. On a `shared` node, another shrink counts on what is free."""
    free = Free(node.free[PLANNED])
    if shared:
        free.update({resource: min(free[resource], 0) for resource, _ in room.requests})
    counts = []
    for _ in range(pods + 1):
        counts.append(pods_within(free, room.requests))
        for resource, amount in placed.needs.requests:
            free[resource] += amount
    return [count - counts[0] for count in counts]


def _lower_hull(gains: list[int]) -> Iterator[tuple[Fraction, int]]:
    """The slope and length of each piece of the highest convex line that is nowhere above the gains."""
    start = 0
    while start < len(gains) - 1:
        end = min(range(start + 1, len(gains)), key=lambda at: ((gains[at] - gains[start]) / (at - start), -at))
        yield Fraction(gains[end] - gains[start], end - start), end - start
        start = end
