"""The room on nodes, domain by domain, and what a Workload lacks of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tidegate.answers.folding import some_of
from tidegate.answers.room import FlavorNodes, covered_by_flavor, usable
from tidegate.answers.snapshot import Model
from tidegate.answers.unnamed import is_several, times
from tidegate.api.quantity import by_scarcity, format_quantity, parse_quantity, rounded
from tidegate.api.visibility.status import DomainRoom
from tidegate.api.visibility.why import NodeShortage
from tidegate.scheduling.view import ONE_NODE, LackOnNodes, NodeView, QueueView, WorkloadView


def room_by_domain(queues: Iterable[QueueView], model: Model) -> tuple[DomainRoom, ...]:
    """Return one tree of domains for each of these queues' flavors that has a Topology."""
    covered = covered_by_flavor(queues)
    return tuple(_of_flavor(flavor, covered[flavor], model) for flavor in sorted(covered) if covered[flavor])


def _of_flavor(flavor: str, covered: set[str], model: Model) -> DomainRoom:
    of_flavor = FlavorNodes(flavor, model)
    levels = of_flavor.levels
    members = of_flavor.members
    present = {resource for node in members for resource, amount in node.info.allocatable.items() if amount}
    resource = min((covered & present) or covered, key=by_scarcity)

    free_on = {
        node.info.name: usable(node, [of_flavor], resource)
        for node in members
        if not of_flavor.closed_by(node, resource)
    }

    def room(path: tuple[str, ...], nodes: list[NodeView]) -> DomainRoom:
        open_nodes = [node for node in nodes if node.info.name in free_on]
        free = [free_on[node.info.name] for node in open_nodes]
        fragmented = sum(free_on[node.info.name] for node in open_nodes if not _is_unused(node, resource))
        allocatable = sum(node.info.allocatable.get(resource, 0) for node in open_nodes)
        parts: dict[tuple[str, ...], list[NodeView]] = defaultdict(list)
        if len(path) < len(levels):
            for node in nodes:
                parts[node.path[: len(path) + 1]].append(node)
        return DomainRoom(
            flavor=flavor,
            level=levels[len(path) - 1] if path else "",
            name=path[-1] if path else "",
            nodes=len(nodes),
            unusable=len(nodes) - len(open_nodes),
            resource=resource,
            allocatable=format_quantity(allocatable, resource),
            free=format_quantity(sum(free), resource),
            most_on_one_node=format_quantity(max(free, default=0), resource),
            fragmentation=round(fragmented / (sum(free) or 1), 3),
            domains=tuple(room(part, parts[part]) for part in sorted(parts)),
        )

    return room((), members)


def _is_unused(node: NodeView, resource: str) -> bool:
    """Whether the node has all of the resource free that it ever has."""
    is_extended = "/" in resource  # every node gives some cpu and memory to its DaemonSets, but no GPU
    most = node.info.allocatable if is_extended else node.free_without_workloads
    return node.free.get(resource) == most.get(resource)


def node_shortages(entry: WorkloadView, model: Model) -> tuple[NodeShortage, ...]:
    """Say what keeps a pending Workload off the nodes, or a running one from growing on them."""
    return tuple(_shortage(lack, model) for lack in model.view.lacks_on_nodes(entry.key))


def _shortage(lack: LackOnNodes, model: Model) -> NodeShortage:
    resource = lack.resource
    held = Counter[str]()
    jobs = Counter[str]()
    for key, amount in lack.holders:
        held[model.name(key)] += amount
        jobs[model.name(key)] += 1
    return NodeShortage(
        flavor=lack.flavor,
        message=lack.message,
        level=lack.level,
        domain=lack.domain,
        pods=lack.pods,
        room=lack.room,
        resource=resource,
        needed=format_quantity(lack.needed, resource),
        free=format_quantity(lack.free, resource),
        holders={times(name, jobs[name]): format_quantity(amount, resource) for name, amount in held.most_common()},
        other_pods=format_quantity(lack.of_other_pods, resource),
    )


def occupants(shortages: Iterable[NodeShortage]) -> Iterator[str]:
    """Yield sentences on who has the rest of the nodes that come closest."""
    for shortage in shortages:
        resource = shortage.resource
        held = []
        for job, amount in shortage.holders.items():
            verb = "have" if is_several(job) else "has"
            held.append(f"{job} {verb} {rounded(parse_quantity(amount), resource)}")
        parts = []
        if held:
            parts.append(some_of(held, "more Jobs have some"))
        if other := parse_quantity(shortage.other_pods):
            parts.append(f"pods outside the queues have {rounded(other, resource)}")
        if parts:
            yield f"Of the {resource} {_where(shortage)}, {', '.join(parts)}"


def _where(shortage: NodeShortage) -> str:
    if not shortage.domain:
        return "on them"
    preposition = "on" if shortage.level == ONE_NODE else "in"
    return f"{preposition} {shortage.domain}"


def places_of(entry: WorkloadView) -> dict[str, int]:
    """Count a Workload's pods by node."""
    pods = Counter[str]()
    for placed in entry.granted.places:
        pods.update(dict(placed.nodes))
    return dict(+pods)


def places_text(places: Mapping[str, int]) -> str:
    return some_of([f"{pods} on {node}" for node, pods in places.items()], "more nodes")
