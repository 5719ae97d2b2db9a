"""The room on nodes, domain by domain, and what a Workload lacks of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from tidegate import scheduling
from tidegate.answers.folding import some_of
from tidegate.answers.snapshot import Model
from tidegate.api.quantity import by_scarcity, format_quantity, parse_quantity, rounded
from tidegate.scheduling import Domain, Node, WorkloadInfo, free_of


@dataclass(slots=True, kw_only=True)
class DomainRoom:
    """A flavor's nodes, or those of them in one domain, by the flavor's scarcest resource."""

    flavor: str
    level: str  # empty for the whole flavor
    name: str
    nodes: int
    unusable: int  # cordoned or not Ready; the amounts leave them out
    resource: str
    allocatable: str
    free: str
    most_on_one_node: str
    fragmentation: float  # the part of what is free that is on nodes which are partly in use
    domains: tuple["DomainRoom", ...] = ()


@dataclass(slots=True, kw_only=True)
class NodeShortage:
    """What a Workload needs in one domain, and what the domain that comes closest has."""

    flavor: str
    message: str
    level: str  # "node" if not one pod fits, and empty if any nodes would do
    domain: str
    pods: int
    room: int  # in pods
    resource: str
    needed: str
    free: str
    holders: dict[str, str]  # by Job, the largest first
    other_pods: str  # what pods outside the queues have


def room_by_domain(queues: Iterable[scheduling.Queue], model: Model) -> tuple[DomainRoom, ...]:
    """One tree for each of these queues' flavors that has a Topology."""
    resources: dict[str, set[str]] = {}
    for queue in queues:
        for flavor, resource in queue.quotas:
            if flavor in queue.rules.topologies and queue.ceiling.get((flavor, resource)):
                resources.setdefault(flavor, set()).add(resource)
    return tuple(_of_flavor(flavor, resources[flavor], model) for flavor in sorted(resources))


def _of_flavor(flavor: str, resources: set[str], model: Model) -> DomainRoom:
    labels, levels = model.catalog.flavor(flavor).node_labels, model.catalog.topologies[flavor]
    root = model.scheduler.nodes.topology(levels).root
    members = {node: node.info for node in root.nodes() if node.info and labels.items() <= node.info.labels.items()}
    present = {resource for info in members.values() for resource, amount in info.allocatable.items() if amount}
    resource = min(resources & present or resources, key=by_scarcity)

    def is_whole(node: Node) -> bool:
        # Every node gives some cpu and memory to its DaemonSets, but no GPU.
        unused = members[node].allocatable.get(resource) if "/" in resource else free_of(node, resource, "empty")
        return free_of(node, resource, "now") == unused

    def room(domain: Domain) -> DomainRoom:
        nodes = [node for node in domain.nodes() if node in members]
        free = {node: free_of(node, resource, "now") for node in nodes if members[node].schedulable}
        total, parts = sum(free.values()), (part for _, part in sorted(domain.children.items()))
        return DomainRoom(
            flavor=flavor,
            level=levels[len(domain.path) - 1] if domain.path else "",
            name=domain.name,
            nodes=len(nodes),
            unusable=len(nodes) - len(free),
            resource=resource,
            allocatable=format_quantity(sum(members[node].allocatable.get(resource, 0) for node in free), resource),
            free=format_quantity(total, resource),
            most_on_one_node=format_quantity(max(free.values(), default=0), resource),
            fragmentation=round(sum(amount for node, amount in free.items() if not is_whole(node)) / (total or 1), 3),
            domains=tuple(found for part in parts if isinstance(part, Domain) and (found := room(part)).nodes),
        )

    return room(root)


def node_shortages(entry: WorkloadInfo, model: Model) -> tuple[NodeShortage, ...]:
    """What keeps a pending Workload off the nodes, or a running one from growing on them."""
    return tuple(_shortage(flavor, found, model) for flavor, found in model.scheduler.node_shortages(entry).items())


def _shortage(flavor: str, found: scheduling.NodeShortage, model: Model) -> NodeShortage:
    resource = found.resource
    return NodeShortage(
        flavor=flavor,
        message=found.message,
        level=found.level,
        domain=found.domain,
        pods=found.pods,
        room=found.room,
        resource=resource,
        needed=format_quantity(found.needed, resource),
        free=format_quantity(found.free(), resource),
        holders={model.name(holder.key): format_quantity(amount, resource) for holder, amount in found.holdings()},
        other_pods=format_quantity(found.of_other_pods(), resource),
    )


def occupants(shortages: Iterable[NodeShortage]) -> Iterator[str]:
    """Sentences on who has the rest of the nodes that come closest."""
    for each in shortages:
        held = [f"{job} has {rounded(parse_quantity(amount), each.resource)}" for job, amount in each.holders.items()]
        parts = [some_of(held, "more Jobs have some")] if held else []
        if other := parse_quantity(each.other_pods):
            parts.append(f"pods outside the queues have {rounded(other, each.resource)}")
        if parts:
            where = f"{'on' if each.level == scheduling.ONE_NODE else 'in'} {each.domain}" if each.domain else "on them"
            yield f"Of the {each.resource} {where}, {', '.join(parts)}"


def places_of(entry: WorkloadInfo) -> dict[str, int]:
    """A Workload's pods, by node."""
    return dict(sum((Counter(dict(placed.nodes)) for placed in entry.granted.places), Counter[str]()))


def places_text(places: Mapping[str, int]) -> str:
    return some_of([f"{pods} on {node}" for node, pods in places.items()], "more nodes")
