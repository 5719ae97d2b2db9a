"""The nodes of each Topology, by the narrowest domain above a single node, and the Jobs that have a place on them."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from tidegate.answers.snapshot import Model
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.quantity import by_scarcity
from tidegate.scheduling import HELD, Levels


@dataclass(slots=True, kw_only=True)
class NodeSummary:
    """Amounts are in thousandths, of the node's scarcest resource."""

    name: str
    resource: str
    allocatable: int
    used: int  # by any pod, queued or not
    jobs: dict[str, int]  # the part of that which each Job has
    schedulable: bool


@dataclass(slots=True, kw_only=True)
class Rack:
    levels: Levels
    path: tuple[str, ...]  # its value for each level
    nodes: list[NodeSummary]


def topologies(model: Model) -> list[Levels]:
    """The levels of each Topology that a queue uses."""
    return sorted({levels for queue in model.scheduler.queues.values() for levels in queue.rules.topologies.values()})


def racks(model: Model) -> list[Rack]:
    nodes, found = model.scheduler.nodes, defaultdict(list)
    for levels in topologies(model):
        above = levels[:-1] if levels[-1] == HOSTNAME_LABEL else levels
        for name in sorted(nodes.by_name, key=lambda name: (len(name), name)):
            if path := nodes.path_of(levels, name):
                found[above, path[: len(above)]].append(name)
    return [
        Rack(levels=levels, path=path, nodes=[_node(name, model) for name in dict.fromkeys(names)])
        for (levels, path), names in sorted(found.items())
    ]


def _node(name: str, model: Model) -> NodeSummary:
    node = model.scheduler.nodes.by_name[name]
    assert node.info
    resource = min((key for key, amount in node.info.allocatable.items() if amount), key=by_scarcity, default="cpu")
    allocatable, jobs = node.info.allocatable.get(resource, 0), Counter[str]()
    for holder in node.holders:
        for placed in holder.granted.places if holder.granted.held else ():
            jobs[model.name(holder.key)] += dict(placed.nodes).get(name, 0) * dict(placed.needs.requests).get(
                resource, 0
            )
    return NodeSummary(
        name=name,
        resource=resource,
        allocatable=allocatable,
        used=allocatable - node.free[HELD].get(resource, 0),
        jobs=dict(sorted((+jobs).items())),
        schedulable=node.info.schedulable,
    )
