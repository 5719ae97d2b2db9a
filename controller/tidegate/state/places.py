"""Reads a stored topology assignment: as places on nodes for the scheduler, and beside its pods for the lifecycle."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from tidegate import scheduling
from tidegate.api import topology as api
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.api.workload import PodSet, PodSetAssignment
from tidegate.lifecycle.admission import check_updates
from tidegate.lifecycle.context import GatedPod, PodsOnNodes, ReconcileContext
from tidegate.scheduling import NodeFilter, NodeNeeds, PlacedPods, Places, TopologyRequest
from tidegate.state.catalog import Catalog


def request_of(pods: PodSet) -> TopologyRequest | None:
    """What the pod set asks for, in the scheduler's terms."""
    if (request := pods.requested_topology) is None:
        return None
    level, group = request.required or request.preferred or "", request.pod_set_group_name or ""
    return TopologyRequest(level, bool(request.required), request.slices, group)


class PlaceReader:
    """Reads the places of a Workload with quota. `pod_sets` are those of its Shape."""

    def __init__(self, context: ReconcileContext, pod_sets: Sequence[scheduling.PodSet], catalog: Catalog) -> None:
        self._context, self._pod_sets, self._catalog = context, pod_sets, catalog
        self._ledger, self._pods = catalog.nodes.ledger, catalog.nodes.pods_of(context.workload.metadata.key)

    def places(self, by_pod: bool, earlier: Places) -> Places:
        """The stored places. Empty ones on unhealthy nodes are missing, as are those that waited for new nodes."""
        context, places = self._context, []
        unhealthy = context.status.unhealthy_nodes
        are_provisioned = all(check.state == "Ready" for check in context.status.admission_checks)
        for index, pods, assignment, needs in self._with_topology():
            if not ((stored := assignment.topology_assignment) or are_provisioned):
                continue
            before = next((dict(placed.nodes) for placed in earlier if placed.pod_set == index), {})
            bound = Counter(pod.node for pod in self._pods if pod.node and pod.pod_set == pods.name)
            nodes: Counter[str] = Counter()
            for domain, count in stored.domains().items() if stored else ():
                if stored and (kept := self._kept(stored.levels, domain, count, pods) if unhealthy else count):
                    nodes.update(self._on_nodes(stored.levels, domain, kept, needs, (bound, Counter(before))))
            request = self._pod_sets[index].placement.topology or TopologyRequest()
            elastic, in_order = by_pod and pods is context.elastic, self._ledger.in_order(needs.levels, nodes)
            places.append(PlacedPods(index, needs, request, context.charged(pods), elastic, in_order, (), not stored))
        return tuple(places)

    def pods_on_nodes(self) -> dict[str, PodsOnNodes]:
        found = {}
        for _, pods, assignment, needs in self._with_topology():
            if stored := assignment.topology_assignment:
                own = [self._in_domain(pod, stored.levels) for pod in self._pods if pod.pod_set == pods.name]
                domains = {*stored.domains(), *(pod.domain for pod in own if pod.domain)}
                members = {domain: self._members(stored.levels, domain) for domain in domains}
                hosts = members if stored.levels[-1] == HOSTNAME_LABEL else {}
                tolerates = NodeFilter(needs).tolerates
                usable = {host for host in hosts for node in hosts[host] if node.schedulable and tolerates(node)}
                gone, path_of = {host for host in hosts if not hosts[host]}, partial(self._path, needs.levels, members)
                found[pods.name] = PodsOnNodes(own, hosts.keys() - usable, gone, path_of)
        return found

    def _with_topology(self) -> Iterator[tuple[int, PodSet, PodSetAssignment, NodeNeeds]]:
        context, catalog = self._context, self._catalog
        for index, pods in enumerate(context.workload.spec.pod_sets):
            if not ((assignment := context.assignment(pods)) and assignment.has_topology):
                continue
            flavors, stored = {*assignment.flavors.values()}, assignment.topology_assignment
            if levels := catalog.levels_of(flavors) or (stored.levels if stored else ()):
                checks = check_updates(context, pods)
                added = [ResourceFlavorSpec(node_labels=up.node_selector, tolerations=up.tolerations) for up in checks]
                needs = scheduling.node_needs(self._pod_sets[index], [*map(catalog.flavor, flavors), *added], levels)
                yield index, pods, assignment, needs

    def _kept(self, levels: tuple[str, ...], domain: api.Domain, count: int, pods: PodSet) -> int:
        """How many of a domain's places stay while unhealthy nodes are replaced."""
        if not (members := {node.name for node in self._members(levels, domain)}):
            return 0  # the status has room for only a few, and a rack that is gone is best replaced in one go
        if all(node.name != domain[-1] for node in self._context.status.unhealthy_nodes):
            return count
        running = sum(pod.node in members and pod.pod_set == pods.name and not pod.stopping for pod in self._pods)
        return min(count, running)

    def _members(self, levels: tuple[str, ...], domain: api.Domain) -> list[scheduling.NodeInfo]:
        return self._ledger.topology(levels).members(domain)

    def _path(
        self, levels: tuple[str, ...], members: Mapping[api.Domain, list[scheduling.NodeInfo]], domain: api.Domain
    ) -> api.Domain:
        return (members[domain] and self._ledger.path_of(levels, members[domain][0].name)) or domain

    def _in_domain(self, pod: GatedPod, levels: tuple[str, ...]) -> GatedPod:
        if pod.node and (path := self._ledger.path_of(levels, pod.node)):
            return pod._replace(domain=path)
        is_sent = not pod.is_gated and all(level in pod.selector for level in levels)
        return pod._replace(domain=tuple(pod.selector[level] for level in levels)) if is_sent else pod

    def _on_nodes(
        self, levels: tuple[str, ...], domain: api.Domain, count: int, needs: NodeNeeds, known: Sequence[Counter[str]]
    ) -> Counter[str]:
        """Spread a domain's pods over its nodes: where they are `known` to be, and the rest where there is room.

        Below a last level that is not the hostname, kube-scheduler has the choice, and the places follow it.
        """
        names = sorted(node.name for node in self._members(levels, domain)) or [domain[-1]]
        nodes: Counter[str] = Counter()
        if len(names) > 1:
            room = self._ledger.room(needs, "later").counts
            roomy = Counter({name: room.get(self._ledger.by_name[name], 0) for name in names})
            for limits in (*known, roomy):
                for name in names:
                    nodes[name] += min(count - nodes.total(), max(0, limits[name] - nodes[name]))
        nodes[names[0]] += count - nodes.total()
        return +nodes
