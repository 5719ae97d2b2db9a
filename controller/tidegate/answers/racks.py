"""The nodes of each Topology, by the narrowest domain above a single node, and the Jobs that have a place on them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.answers.room import FlavorNodes, covered_by_flavor, obstacle, usable
from tidegate.answers.snapshot import Model
from tidegate.answers.unnamed import all_unnamed
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.quantity import by_scarcity, format_quantity
from tidegate.api.visibility.racks import NodeRoom, RackReport
from tidegate.errors import NotFoundError
from tidegate.scheduling import Levels
from tidegate.scheduling.view import NodeView


@dataclass(slots=True, kw_only=True)
class Tenant:
    """What one Job has on one node. Jobs that the viewer may not see can share a name, and so a Tenant."""

    job: str
    pods: int = 0
    amount: int = 0


@dataclass(slots=True, kw_only=True)
class NodeSummary:
    """Amounts are in thousandths, of the scarcest resource that the node's flavors have quota for."""

    name: str
    resource: str
    allocatable: int
    used: int  # by any pod, queued or not
    free: int  # what a new pod could use now
    obstacle: str  # why a new pod could use none of the rest, such as "cordoned"
    tenants: list[Tenant]


@dataclass(slots=True, kw_only=True)
class Rack:
    levels: Levels
    path: tuple[str, ...]  # its value for each level
    nodes: list[NodeSummary]


class _Flavor(NamedTuple):
    """A flavor with a Topology."""

    nodes: FlavorNodes
    resources: frozenset[str]  # those for which a queue has quota in it


class _Placement(NamedTuple):
    """The pods of one pod set on one node."""

    job: str
    pods: int
    requests: dict[str, int]  # of each pod


def topologies(model: Model) -> list[Levels]:
    """List the levels of each Topology that a queue uses."""
    return sorted({levels for queue in model.view.queues() for levels in queue.rules.topologies.values()})


def racks(model: Model) -> list[Rack]:
    """List the racks. Each node is in one, however many Topologies it has the labels for."""
    flavors = _flavors(model)
    placements = _placements_by_node(model)
    nodes_by_rack: dict[tuple[Levels, tuple[str, ...]], list[NodeSummary]] = defaultdict(list)
    for levels, node in _each_node_once(flavors, model):
        rack_levels = levels[:-1] if levels[-1] == HOSTNAME_LABEL else levels
        path = node.path[: len(rack_levels)]
        nodes_by_rack[rack_levels, path].append(_node_summary(node, flavors, placements[node.info.name]))

    found = []
    for levels, path in sorted(nodes_by_rack, key=lambda rack: (not rack[0], rack)):  # nodes without a rack last
        nodes = nodes_by_rack[levels, path]
        nodes.sort(key=lambda node: (len(node.name), node.name))  # gpu-9 before gpu-10
        found.append(Rack(levels=levels, path=path, nodes=nodes))
    return found


def rack_report(name: str, model: Model) -> RackReport:
    """Report on the nodes in the domain of that name, on that node, or with "all" on every node."""
    nodes = [_room_of(node, rack) for rack in racks(model) for node in rack.nodes]
    chosen = tuple(node for node in nodes if name in ("all", node.name, *node.domain))
    if not chosen and name != "all":
        raise NotFoundError(f"no Topology has a domain or a node {name!r}; ask for all")
    return RackReport(nodes=chosen)


def _room_of(node: NodeSummary, rack: Rack) -> NodeRoom:
    return NodeRoom(
        name=node.name,
        levels=rack.levels,
        domain=rack.path,
        resource=node.resource,
        allocatable=format_quantity(node.allocatable, node.resource),
        used=format_quantity(node.used, node.resource),
        free=format_quantity(node.free, node.resource),
        obstacle=node.obstacle,
        pods={tenant.job: tenant.pods for tenant in node.tenants},
    )


def _flavors(model: Model) -> list[_Flavor]:
    covered = covered_by_flavor(model.view.queues())
    return [_Flavor(FlavorNodes(name, model), frozenset(covered[name])) for name in sorted(covered)]


def _each_node_once(flavors: list[_Flavor], model: Model) -> Iterator[tuple[Levels, NodeView]]:
    """Yield each node with one Topology: one of its own flavors' if it can, and of those the most detailed."""
    choices: dict[str, list[tuple[Levels, NodeView]]] = defaultdict(list)
    for levels in topologies(model):
        for node in model.view.nodes(levels):
            choices[node.info.name].append((levels, node))

    def merit(choice: tuple[Levels, NodeView]) -> tuple[bool, int]:
        levels, node = choice
        is_own = any(flavor.nodes.levels == levels and flavor.nodes.has(node) for flavor in flavors)
        return is_own, len(levels)

    for of_node in choices.values():
        yield max(of_node, key=merit)


def _placements_by_node(model: Model) -> dict[str, list[_Placement]]:
    placements = defaultdict(list)
    for entry in model.view.workloads():
        if not entry.held_pods:
            continue
        for placed in entry.granted.places:
            job = model.name(entry.key) if model.shows(entry.key) else all_unnamed(entry.queue)
            requests = dict(placed.needs.requests)
            for node, pods in placed.nodes:
                placements[node].append(_Placement(job, pods, requests))
    return placements


def _node_summary(node: NodeView, flavors: list[_Flavor], placements: list[_Placement]) -> NodeSummary:
    own = [flavor for flavor in flavors if flavor.nodes.has(node)]
    resource = _scarcest(node, own or flavors)
    own_nodes = [flavor.nodes for flavor in own]
    tenants: dict[str, Tenant] = {}
    for placement in placements:
        tenant = tenants.setdefault(placement.job, Tenant(job=placement.job))
        tenant.pods += placement.pods
        tenant.amount += placement.pods * placement.requests.get(resource, 0)
    return NodeSummary(
        name=node.info.name,
        resource=resource,
        allocatable=node.info.allocatable.get(resource, 0),
        used=node.used.get(resource, 0),
        free=usable(node, own_nodes, resource),
        obstacle=obstacle(node, own_nodes, resource),
        tenants=[tenants[job] for job in sorted(tenants) if tenants[job].pods],
    )


def _scarcest(node: NodeView, flavors: list[_Flavor]) -> str:
    present = {resource for resource, amount in node.info.allocatable.items() if amount}
    covered = {resource for flavor in flavors for resource in flavor.resources}
    return min((present & covered) or present, key=by_scarcity, default="cpu")
