"""Works out the room that shrinks are sure to free in a domain, where it is not known which pods stop.

A Job has 4 + 4 one-GPU pods on two full nodes, and shrinks to 5. Either node could keep all its 4, so the ledger plans
with nothing free on either. Yet 3 pods will stop, and however they are chosen, one node loses at least 2. So the two
nodes together are sure to gain room for one pod that needs two GPUs.

To find that number, assume the choice of pods that frees the least:

1. For each node, list the room that it gains if 0, 1, 2... of its pods stop. Here that is 0, 0, 1, 1, 2.
2. Replace the list by straight stretches that get steeper and never lie above it. Here the first pod that stops gains
   nothing, the next two gain 1/2 each, and the last gains 1.
3. Spend the stopping pods on the flattest stretches of all nodes, and round up. Here the first pod of each node gains
   nothing, and the third pod gains 1/2, which makes 1.

Step 2 is what lets step 3 be greedy. It can only lower the result, so the room that is found is always there.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.topology.domains import Domain, DomainTree, NodeState, Room, RoomCounts, add_up, pods_within
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import PlacedPods
from tidegate.scheduling.topology.nodes import Nodes, Shrink


class SureGain(NamedTuple):
    """The room that a domain gains beyond what is planned."""

    counts: RoomCounts  # the domain's total is sure, but how it is spread over the nodes is only a guess
    sources: tuple[str, ...]  # the nodes that it could come from


class _Stretch(NamedTuple):
    """Some pods of one node, each of which is taken to free the same room when it stops."""

    node: NodeState
    pods: int
    gain_per_pod: Fraction


def domains_with_shrinks(nodes: Nodes, topology: DomainTree, depth: int) -> list[Domain]:
    """The domains of that depth in which a Workload that is being shrunk has pods."""
    domains = set()
    for shrink in _shrinks(nodes):
        for name, _ in shrink.placed.nodes:
            domain = topology.domain_of(nodes.by_name[name], depth)
            if domain:
                domains.add(domain)
    return sorted(domains, key=attrgetter("path"))


def least_gain(nodes: Nodes, room: Room, domain: Domain) -> SureGain:
    """The room for pods of the room's sort that the shrinks under way free in the domain, at the least."""
    gain: RoomCounts = {}
    sources: dict[NodeState, None] = {}
    for shrink in _shrinks(nodes):
        planned = _planned_pods(nodes, shrink, room, domain)
        # At worst, the pods on nodes that are of no use here are the first to stop.
        stopping = sum(planned.values()) - shrink.staying
        if stopping <= 0:
            continue

        stretches: list[_Stretch] = []
        for node, pods in planned.items():
            gains = _gains(node, pods, shrink.placed, room, shared=node in sources)
            stretches += _stretches(node, gains)
        sources |= dict.fromkeys(planned)

        for stretch in sorted(stretches, key=attrgetter("gain_per_pod", "node.name")):
            more = ceil(stretch.gain_per_pod * min(stretch.pods, stopping))
            if more:
                add_up(gain, stretch.node, room.topology.leaf_of[stretch.node], more)
            stopping -= stretch.pods
            if stopping <= 0:
                break
    return SureGain(gain, tuple(node.name for node in sources))


def _shrinks(nodes: Nodes) -> list[Shrink]:
    return [nodes.shrinking[holder] for holder in sorted(nodes.shrinking, key=attrgetter("key"))]


def _planned_pods(nodes: Nodes, shrink: Shrink, room: Room, domain: Domain) -> dict[NodeState, int]:
    """How many of the shrinking pods the ledger plans with, on each node of the domain that the new pods may use."""
    planned = {}
    for name, pods in shrink.placed.nodes:
        node = nodes.by_name[name]
        if room.topology.domain_of(node, len(domain.path)) is domain and room.may_use(node):
            planned[node] = min(pods, shrink.staying)
    return planned


def _gains(node: NodeState, pods: int, placed: PlacedPods, room: Room, *, shared: bool) -> list[int]:
    """The room that the node gains if 0, 1, 2... of these pods stop.

    On a `shared` node, an earlier shrink's gain has counted on what is free already, so this one must not.
    """
    free = Free(node.free[PLANNED])
    if shared:
        free.update({resource: min(free[resource], 0) for resource, _ in room.requests})
    room_before = pods_within(free, room.requests)
    gains = [0]
    for _ in range(pods):
        for resource, amount in placed.needs.requests:
            free[resource] += amount
        gains.append(pods_within(free, room.requests) - room_before)
    return gains


def _stretches(node: NodeState, gains: list[int]) -> Iterator[_Stretch]:
    """The lower convex hull of the gains: from each corner, the flattest line to any later point."""
    last = len(gains) - 1
    start = 0
    while start < last:
        # Backwards, so that of equally flat lines the longest wins.
        slopes = {end: (gains[end] - gains[start]) / (end - start) for end in range(last, start, -1)}
        end = min(slopes, key=slopes.__getitem__)
        yield _Stretch(node, end - start, Fraction(gains[end] - gains[start], end - start))
        start = end
