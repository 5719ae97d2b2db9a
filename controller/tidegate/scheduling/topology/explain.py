"""Why the nodes do not hold a pod set, in numbers."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tidegate.api.quantity import by_scarcity, format_quantity
from tidegate.scheduling.model import pods_text
from tidegate.scheduling.topology.apart import needs_of_more
from tidegate.scheduling.topology.capacity import Capacity
from tidegate.scheduling.topology.domains import Domain, NodeState, Room, When, free_of
from tidegate.scheduling.topology.exclusive import is_exclusive
from tidegate.scheduling.topology.model import NodeInfo, PlacedPods, Places, Requests
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.placement import can_place, domain_around

ONE_NODE = "node"
NODES_SAMPLED = 200  # to tell which resource runs out in a large domain
_NOT_TOGETHER = "its pod sets have room one by one, but not together"


class LackOfRoom(NamedTuple):
    """What the pods need in one domain, and what the domain that comes closest has."""

    message: str  # such as "it needs 8 nvidia.com/gpu on one node; the most on any is 3, on gpu-07"
    level: str = ""  # or ONE_NODE; with none, any nodes would do
    domain: str = ""
    pods: int = 0
    room: int = 0  # in pods
    resource: str = ""  # the one that runs out
    needed: int = 0
    within: tuple[Room, Domain | NodeState] | None = None  # to find the usable nodes of the domain, if anyone asks

    def nodes(self) -> list[NodeState]:
        """The nodes of the domain that the pods may use."""
        return list(_usable(*self.within)) if self.within else []

    def free(self, when: When) -> int:
        return sum(free_of(node, self.resource, when) for node in self.nodes())

    def holders(self) -> tuple[tuple[str, int], ...]:
        """List the key and the amount of each Workload that has some of the resource there, the largest first."""
        nodes = self.nodes()
        names = {node.name for node in nodes}
        amounts = Counter[str]()
        for holder in {holder for node in nodes for holder in node.holders}:
            for placed in holder.granted.places:
                pods = sum(count for name, count in placed.nodes if name in names)
                amounts[holder.key] += pods * dict(placed.needs.requests).get(self.resource, 0)
        keys = sorted((key for key in amounts if amounts[key]), key=lambda key: (-amounts[key], key))
        return tuple((key, amounts[key]) for key in keys)

    def of_other_pods(self) -> int:
        """How much of the resource pods outside the queues have in the domain."""
        allocatable = sum(node.info.allocatable.get(self.resource, 0) for node in self.nodes() if node.info)
        return allocatable - self.free("empty")


def lack_of_room(nodes: Nodes, places: Places, when: When) -> LackOfRoom | None:
    """Say why the missing pods cannot be placed, or return None if they can."""
    if can_place(nodes, places, when):
        return None
    for placed in places:
        if placed.missing > 0 and not can_place(nodes, (placed,), when):
            room = nodes.room(placed.needs, when)
            if not any(_usable(room, room.topology.root)):
                return LackOfRoom(_no_node(nodes, room))
            if kept_apart := _kept_apart(nodes, placed, when):
                return kept_apart
            if room.counts or placed.nodes:
                return _in_domain(nodes, room, placed, when)
            return _on_one_node(room, when)
    return _together(nodes, places, when)


def _kept_apart(nodes: Nodes, placed: PlacedPods, when: When) -> LackOfRoom | None:
    """Explain pods that would have room, but for their host ports or their anti-affinity."""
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
    return LackOfRoom(message, level, "/".join(best.path), placed.missing, room)


def _real(requests: Requests) -> Requests:
    """Leave out what only stands for a host port or an anti-affinity."""
    return tuple(request for request in requests if not is_exclusive(request[0]))


def _together(nodes: Nodes, places: Places, when: When) -> LackOfRoom:
    """Explain pod sets that each fit alone: first each group that must share a domain, and then all of them."""
    groups = dict.fromkeys(
        placed.request.group for placed in places if placed.request.group and placed.request.required
    )
    for name in groups:
        members = tuple(placed for placed in places if placed.request.group == name)
        if lack := _lack_in_sum(nodes, members, members[0].request.level, when):
            return lack
    return _lack_in_sum(nodes, places, "", when) or LackOfRoom(f"{_NOT_TOGETHER}, as they would need the same nodes")


def _lack_in_sum(nodes: Nodes, places: Places, level: str, when: When) -> LackOfRoom | None:
    """Find a resource of which no domain of the level has enough for all these pods. With no level, all nodes count."""
    rooms = [nodes.room(placed.needs, when) for placed in places]
    topology = rooms[0].topology
    domains = sorted(topology.at_depth[topology.depth_of(level)].values(), key=lambda domain: domain.path)
    usable = {}
    for domain in domains:
        usable[domain] = {node for room in rooms for node in _usable(room, domain)}
    totals = Counter[str]()
    for placed in places:
        for resource, amount in _real(placed.needs.requests):
            totals[resource] += amount * placed.missing

    for resource in sorted(totals, key=by_scarcity):
        free = {domain: sum(free_of(node, resource, when) for node in usable[domain]) for domain in domains}
        best = max(domains, key=free.__getitem__)
        needed = totals[resource]
        if free[best] >= needed:
            continue
        name = "/".join(best.path)
        has = format_quantity(free[best], resource)
        where = f" in one {level}; the most in any is {has}, in {name}" if level else f"; the nodes have {has}"
        message = f"{_NOT_TOGETHER}: they need {format_quantity(needed, resource)} {resource}{where}"
        pods = sum(placed.missing for placed in places)
        return LackOfRoom(message, level, name, pods, room=0, resource=resource, needed=needed, within=(rooms[0], best))
    return None


def _usable(room: Room, part: Domain | NodeState) -> Iterator[NodeState]:
    nodes = part.nodes() if isinstance(part, Domain) else (part,)
    return (node for node in nodes if node.info and room.filter.allows(node.info))


def _no_node(nodes: Nodes, room: Room) -> str:
    """Say why the pods may use no node at all, however empty."""

    def cause(node: NodeInfo) -> str:
        for level in room.topology.levels:
            if level not in node.labels:
                return f"without the label {level}"
        if not node.schedulable:
            return "cordoned or not Ready"
        if room.filter.avoids(node):
            return "where kube-scheduler has turned its pods down"
        return "with a taint that the pods do not tolerate"

    selected = (node.info for node in nodes.by_name.values() if node.info and room.filter.selects(node.info))
    counts = Counter(map(cause, selected))
    if not counts:
        return "no node has the labels that the flavor and the pods select"
    causes = ", ".join(f"{count} {words}" for words, count in sorted(counts.items()))
    return f"none of its nodes can be used: {causes}"


def _on_one_node(room: Room, when: When) -> LackOfRoom:
    """Explain why not one pod fits. Name a resource of which no node has enough, or else what one node lacks."""

    def lack(wording: str, node: NodeState, resource: str, needed: int) -> LackOfRoom:
        need = f"{format_quantity(needed, resource)} {resource}"
        has = format_quantity(free_of(node, resource, when), resource)
        message = wording.format(need=need, has=has, node=node.name)
        return LackOfRoom(
            message, ONE_NODE, node.name, 1, room=0, resource=resource, needed=needed, within=(room, node)
        )

    requests = sorted(_real(room.requests), key=lambda request: by_scarcity(request[0]))
    for resource, needed in requests:
        node = _roomiest(room, resource, needed, when)
        if free_of(node, resource, when) < needed:
            return lack("it needs {need} on one node; the most on any is {has}, on {node}", node, resource, needed)

    scarcest, amount = requests[0]
    node = _roomiest(room, scarcest, amount, when)
    for resource, needed in requests:
        if free_of(node, resource, when) < needed:
            return lack(
                "no node has all that one pod needs: {node}, for one, has {has} of {need}", node, resource, needed
            )
    for exclusive, needed in room.requests:  # by now, only a host port or an anti-affinity can lack
        if free_of(node, exclusive, when) < needed:
            return LackOfRoom(
                f"no node has all that one pod needs: {node.name}, for one, is ruled out by its {exclusive}"
            )
    return lack("the room on {node} is kept for another Workload until a shrink has ended", node, scarcest, amount)


def _roomiest(room: Room, resource: str, enough: int, when: When) -> NodeState:
    """The first usable node that has enough of the resource free, or else the one with the most."""
    best = None
    most = -1
    for node in room.topology.leaf_of:
        free = free_of(node, resource, when)
        if free > most and node.info and room.filter.allows(node.info):
            best = node
            most = free
            if most >= enough:
                break
    assert best
    return best


def _in_domain(nodes: Nodes, room: Room, placed: PlacedPods, when: When) -> LackOfRoom:
    """Explain pods of which some would fit, but not all in the domain that they must share."""
    capacity = Capacity(room, placed)
    pods = placed.missing
    domains = sorted(room.topology.at_depth[capacity.required_depth].values(), key=lambda domain: domain.path)
    own = domain_around(nodes, [placed], capacity.required_depth)
    best = own or max(domains, key=capacity.of)
    name = "/".join(best.path)
    has = capacity.of(best)
    sample = list(islice(_usable(room, best), NODES_SAMPLED))

    def pods_that_fit(request: tuple[str, int]) -> int:
        resource, amount = request
        return sum(free_of(node, resource, when) // amount for node in sample)

    resource, amount = min(_real(placed.needs.requests), key=pods_that_fit)
    slices = "".join(f", {size} to a {level}" for level, size in placed.request.slices)
    need = f"it needs room for {pods_text(pods)} of {format_quantity(amount, resource)} {resource}{slices}"
    level = placed.request.level if best.path else ""
    if not level:
        message = f"{need}; the nodes have room for {has}"
    elif own:
        message = f"{need} in {name}, which has room for {has}"
    else:
        message = f"{need} in one {level}; the most in any is {has}, in {name}"
    return LackOfRoom(message, level, name, pods, has, resource, amount * pods, (room, best))
