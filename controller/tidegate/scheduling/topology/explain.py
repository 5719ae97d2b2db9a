"""Why the nodes do not hold a pod set, in numbers."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tidegate.api.quantity import by_scarcity, format_quantity
from tidegate.scheduling.model import WorkloadInfo, pods_text
from tidegate.scheduling.topology.apart import needs_of_more
from tidegate.scheduling.topology.capacity import Capacity
from tidegate.scheduling.topology.domains import Domain, Node, Room, When, free_of
from tidegate.scheduling.topology.exclusive import is_exclusive
from tidegate.scheduling.topology.model import NodeInfo, PlacedPods, Places, Requests
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.placement import can_place, domain_around

ONE_NODE = "node"
NODES_SAMPLED = 200  # to tell which resource runs out in a large domain


class NodeShortage(NamedTuple):
    """What the pods need in one domain, and what the domain that comes closest has."""

    message: str  # such as "it needs 8 nvidia.com/gpu on one node; the most on any is 3, on gpu-07"
    level: str = ""  # or ONE_NODE; with none, any nodes would do
    domain: str = ""
    pods: int = 0
    room: int = 0  # in pods
    resource: str = ""  # the one that runs out
    needed: int = 0
    within: tuple[Room, Domain | Node] | None = None

    def nodes(self) -> list[Node]:
        """The nodes of the domain that the pods may use."""
        return list(_usable(*self.within)) if self.within else []

    def free(self, when: When = "now") -> int:
        return sum(free_of(node, self.resource, when) for node in self.nodes())

    def holdings(self) -> list[tuple[WorkloadInfo, int]]:
        """The Workloads that have some of the resource in the domain, the largest first."""
        nodes, amounts = {node.name: node for node in self.nodes()}, Counter[WorkloadInfo]()
        for holder in {holder: None for node in nodes.values() for holder in node.holders}:
            for placed in holder.granted.places:
                pods = sum(count for name, count in placed.nodes if name in nodes)
                amounts[holder] += pods * dict(placed.needs.requests).get(self.resource, 0)
        return sorted((+amounts).items(), key=lambda each: (-each[1], each[0].key))

    def of_other_pods(self) -> int:
        """How much of the resource pods outside the queues have in the domain."""
        allocatable = sum(node.info.allocatable.get(self.resource, 0) for node in self.nodes() if node.info)
        return allocatable - self.free("empty")


def node_shortage(nodes: Nodes, places: Places, when: When = "now") -> NodeShortage | None:
    """Why the missing pods cannot be placed, or None if they can."""
    if can_place(nodes, places, when):
        return None
    for placed in places:
        if placed.missing > 0 and not can_place(nodes, (placed,), when):
            room = nodes.room(placed.needs, when)
            if not any(_usable(room, room.topology.root)):
                return NodeShortage(_no_node(nodes, room))
            if kept_apart := _kept_apart(nodes, placed, when):
                return kept_apart
            return _in_domain(nodes, room, placed, when) if room.counts or placed.nodes else _on_one_node(room, when)
    return _together(nodes, places, when)


def _kept_apart(nodes: Nodes, placed: PlacedPods, when: When) -> NodeShortage | None:
    """The shortage of pods that would have room, but for their host ports or their anti-affinity."""
    needs = placed.needs
    causes = [f"their {resource}" for resource, _ in needs.requests if is_exclusive(resource)]
    causes += [f"their anti-affinity by {label}" for label in needs.apart]
    unhindered = placed._replace(needs=needs._replace(requests=_real(needs.requests), apart=()))
    if not causes or not can_place(nodes, (unhindered,), when):
        return None
    capacity = Capacity(nodes.room(needs_of_more(nodes, placed), when), placed)
    domains = capacity.topology.at_depth[capacity.required_depth].values()
    best = domain_around(nodes, [placed], capacity.required_depth) or max(domains, key=capacity.of)
    level = placed.request.level if best.path else ""
    where = f" in one {level}" if level else ""
    room = capacity.of(best)
    need = f"it needs room for {pods_text(placed.missing)}{where}"
    message = f"{need}, and with {' and '.join(causes)} there is room for {room}"
    return NodeShortage(message, level, "/".join(best.path), placed.missing, room)


def _real(requests: Requests) -> Requests:
    return tuple(request for request in requests if not is_exclusive(request[0]))


def _together(nodes: Nodes, places: Places, when: When) -> NodeShortage:
    """Each pod set fits alone. Name a resource of which no domain has enough for a group, or the nodes for all."""
    apart = "its pod sets have room one by one, but not together"
    names = dict.fromkeys(each.request.group for each in places if each.request.group and each.request.required)
    for name in (*names, None):
        group = [each for each in places if name in (None, each.request.group)]
        rooms = [nodes.room(each.needs, when) for each in group]
        level, topology = group[0].request.level if name else "", rooms[0].topology
        domains = sorted(topology.at_depth[topology.depth_of(level)].values(), key=lambda domain: domain.path)
        usable = {domain: {node for room in rooms for node in _usable(room, domain)} for domain in domains}
        needs = Counter[str]()
        for each in group:
            needs.update({resource: amount * each.missing for resource, amount in _real(each.needs.requests)})
        for resource in sorted(needs, key=by_scarcity):
            free = {domain: sum(free_of(node, resource, when) for node in usable[domain]) for domain in domains}
            if free[best := max(free, key=free.__getitem__)] < needs[resource]:
                need, has = (format_quantity(amount, resource) for amount in (needs[resource], free[best]))
                domain, pods = "/".join(best.path), sum(each.missing for each in group)
                where = (
                    f" in one {level}; the most in any is {has}, in {domain}" if level else f"; the nodes have {has}"
                )
                message = f"{apart}: they need {need} {resource}{where}"
                return NodeShortage(message, level, domain, pods, 0, resource, needs[resource], (rooms[0], best))
    return NodeShortage(f"{apart}, as they would need the same nodes")


def _usable(room: Room, part: Domain | Node) -> Iterator[Node]:
    nodes = part.nodes() if isinstance(part, Domain) else (part,)
    return (node for node in nodes if node.info and room.filter.allows(node.info))


def _no_node(nodes: Nodes, room: Room) -> str:
    def cause(node: NodeInfo) -> str:
        if lacking := [level for level in room.topology.levels if level not in node.labels]:
            return f"without the label {lacking[0]}"
        if not node.schedulable:
            return "cordoned or not Ready"
        if room.filter.avoids(node):
            return "where kube-scheduler has turned its pods down"
        return "with a taint that the pods do not tolerate"

    selected = (node.info for node in nodes.by_name.values() if node.info and room.filter.selects(node.info))
    if not (counts := Counter(map(cause, selected))):
        return "no node has the labels that the flavor and the pods select"
    return f"none of its nodes can be used: {', '.join(f'{count} {cause}' for cause, count in sorted(counts.items()))}"


def _on_one_node(room: Room, when: When) -> NodeShortage:
    """Not one pod fits. Name a resource of which no node has enough, or else what one of the roomiest lacks."""

    def shortage(message: str, node: Node, resource: str, needed: int) -> NodeShortage:
        need, has = (format_quantity(amount, resource) for amount in (needed, free_of(node, resource, when)))
        text = message.format(need=f"{need} {resource}", has=has, node=node.name)
        return NodeShortage(text, ONE_NODE, node.name, 1, 0, resource, needed, (room, node))

    requests, roomiest = sorted(_real(room.requests), key=lambda request: by_scarcity(request[0])), []
    for resource, needed in requests:
        roomiest.append(node := _roomiest(room, resource, needed, when))
        if free_of(node, resource, when) < needed:
            return shortage("it needs {need} on one node; the most on any is {has}, on {node}", node, resource, needed)
    node = roomiest[0]
    if lacking := next((request for request in requests if free_of(node, request[0], when) < request[1]), None):
        return shortage("no node has all that one pod needs: {node}, for one, has {has} of {need}", node, *lacking)
    if taken := [name for name, amount in room.requests if free_of(node, name, when) < amount]:
        return NodeShortage(f"no node has all that one pod needs: {node.name}, for one, is ruled out by its {taken[0]}")
    return shortage("the room on {node} is kept for another Workload until a shrink has ended", node, *requests[0])


def _roomiest(room: Room, resource: str, enough: int, when: When) -> Node:
    """The first usable node that has enough of the resource free, or else the one with the most."""
    best, most = None, -1
    for node in room.topology.leaf_of:
        if (free := free_of(node, resource, when)) > most and node.info and room.filter.allows(node.info):
            best, most = node, free
            if most >= enough:
                break
    assert best
    return best


def _in_domain(nodes: Nodes, room: Room, placed: PlacedPods, when: When) -> NodeShortage:
    capacity, pods, requests = Capacity(room, placed), placed.missing, _real(placed.needs.requests)
    domains = sorted(room.topology.at_depth[capacity.required_depth].values(), key=lambda domain: domain.path)
    own = domain_around(nodes, [placed], capacity.required_depth)
    best = own or max(domains, key=capacity.of)
    usable, name, has = [*islice(_usable(room, best), NODES_SAMPLED)], "/".join(best.path), capacity.of(best)
    resource, amount = min(requests, key=lambda ask: sum(free_of(node, ask[0], when) // ask[1] for node in usable))
    slices = "".join(f", {size} to a {level}" for level, size in placed.request.slices)
    need = f"it needs room for {pods_text(pods)} of {format_quantity(amount, resource)} {resource}{slices}"
    level = placed.request.level if best.path else ""
    if not level:
        message = f"{need}; the nodes have room for {has}"
    elif own:
        message = f"{need} in {name}, which has room for {has}"
    else:
        message = f"{need} in one {level}; the most in any is {has}, in {name}"
    return NodeShortage(message, level, name, pods, has, resource, amount * pods, (room, best))
