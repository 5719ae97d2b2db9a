"""The nodes of each Topology, by the narrowest domain above a single node, and the Jobs that have a place on them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from tidegate.answers.snapshot import Model
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.quantity import by_scarcity
from tidegate.scheduling import Levels
from tidegate.scheduling.view import NodeView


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
    """List the levels of each Topology that a queue uses."""
    return sorted({levels for queue in model.view.queues() for levels in queue.rules.topologies.values()})


def racks(model: Model) -> list[Rack]:
    nodes_by_rack: dict[tuple[Levels, tuple[str, ...]], dict[str, NodeView]] = defaultdict(dict)
    for levels in topologies(model):
        rack_levels = levels[:-1] if levels[-1] == HOSTNAME_LABEL else levels
        for node in model.view.nodes(levels):
            nodes_by_rack[rack_levels, node.path[: len(rack_levels)]][node.info.name] = node

    tenants = _tenants_by_node(model)
    found = []
    for (levels, path), nodes in sorted(nodes_by_rack.items()):
        names = sorted(nodes, key=lambda name: (len(name), name))  # gpu-9 before gpu-10
        summaries = [_node_summary(nodes[name], tenants[name]) for name in names]
        found.append(Rack(levels=levels, path=path, nodes=summaries))
    return found


class _Tenant(NamedTuple):
    """The pods of one pod set on one node."""

    job: str
    pods: int
    requests: dict[str, int]  # of each pod


def _tenants_by_node(model: Model) -> dict[str, list[_Tenant]]:
    tenants = defaultdict(list)
    for entry in model.view.workloads():
        if not entry.held_pods:
            continue
        for placed in entry.granted.places:
            job = model.name(entry.key)
            requests = dict(placed.needs.requests)
            for node, pods in placed.nodes:
                tenants[node].append(_Tenant(job, pods, requests))
    return tenants


def _node_summary(node: NodeView, tenants: list[_Tenant]) -> NodeSummary:
    allocatable = node.info.allocatable
    resource = min((name for name, amount in allocatable.items() if amount), key=by_scarcity, default="cpu")
    jobs = Counter[str]()
    for tenant in tenants:
        jobs[tenant.job] += tenant.pods * tenant.requests.get(resource, 0)
    return NodeSummary(
        name=node.info.name,
        resource=resource,
        allocatable=allocatable.get(resource, 0),
        used=node.used.get(resource, 0),
        jobs={job: amount for job, amount in sorted(jobs.items()) if amount},
        schedulable=node.info.schedulable,
    )
