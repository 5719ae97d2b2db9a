"""Reads a Workload's places: as places on nodes for the scheduler, and beside its pods for the lifecycle."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from tidegate import scheduling
from tidegate.api import topology as api
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.api.workload import PodSet, PodSetAssignment, WorkloadStatus
from tidegate.lifecycle.admission import check_updates
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes
from tidegate.lifecycle.refused_places import avoiding
from tidegate.lifecycle.topology import waits_for_room
from tidegate.scheduling import NodeFilter, NodeNeeds, PlacedPods, Places, TopologyRequest
from tidegate.state.catalog import Catalog


def is_on_nodes(context: ReconcileContext) -> bool:
    """Whether a pod set of the Workload has places, or a flavor that has a Topology by now."""
    admission = context.status.admission
    assignments = admission.pod_set_assignments if admission else ()
    return any(each.has_topology or context.cluster.levels_of(each.flavors.values()) for each in assignments)


class PlaceReader:
    """Reads the places of a Workload with quota. `pod_sets` are those of its Shape."""

    def __init__(self, context: ReconcileContext, pod_sets: Sequence[scheduling.PodSet], catalog: Catalog) -> None:
        self._context, self._pod_sets, self._catalog = context, avoiding(context.status, tuple(pod_sets)), catalog
        self._ledger, self._pods = catalog.nodes.ledger, catalog.nodes.pods_of(context.workload.metadata.key)

    def book(self, earlier: Places) -> Places:
        """Read the places, and let its pods take room by themselves only where those do not cover them."""
        nodes = self._catalog.nodes
        workload = self._context.workload
        nodes.placed.add(workload.metadata.key)
        if (refused := workload.status.refused_places) and (owner := self._context.replacement.maker):
            nodes.refusals.add(owner, refused, self._context.now)
        places = () if nodes.unlisted else self._places(earlier)
        named = {workload.spec.pod_sets[placed.pod_set].name: placed for placed in places}
        observed = any(placed.observed for placed in places)
        nodes.count_unplaced(workload.metadata.key, named, self._job_key if observed else "")
        return places

    @property
    def _job_key(self) -> str:
        return f"{self._context.workload.metadata.namespace}/{self._context.job_uid}"

    def _places(self, earlier: Places) -> Places:
        """The stored places. Empty ones on unhealthy nodes are missing, as are those that waited for new nodes."""
        context, places = self._context, []
        unhealthy = context.status.unhealthy_nodes
        are_provisioned = all(check.state == "Ready" for check in context.status.admission_checks)
        can_wait = waits_for_room(context)
        for index, pods, assignment, needs in self._with_topology():
            request = self._pod_sets[index].placement.topology or TopologyRequest()
            if not assignment.has_topology:
                bound_to = self._observed(pods, needs)
                placed = PlacedPods(index, needs, TopologyRequest(), context.charged(pods), bound_to)
                places.append(placed._replace(observed=True))
                continue
            if not ((stored := assignment.topology_assignment) or are_provisioned):
                continue
            before = next((dict(placed.nodes) for placed in earlier if placed.pod_set == index), {})
            bound = Counter(pod.node for pod in self._pods if pod.node and pod.pod_set == pods.name)
            nodes: Counter[str] = Counter()
            for domain, count in stored.domains().items() if stored else ():
                if stored and (kept := self._kept(stored.levels, domain, count, pods) if unhealthy else count):
                    nodes.update(self._on_nodes(stored.levels, domain, kept, needs, (bound, Counter(before))))
            in_order = self._ledger.in_order(needs.levels, nodes)
            placed = PlacedPods(index, needs, request, context.charged(pods), in_order)
            places.append(placed._replace(provisioned=can_wait or not stored))
        return tuple(places)

    def _observed(self, pods: PodSet, needs: NodeNeeds) -> tuple[tuple[str, int], ...]:
        """Where kube-scheduler has put the pods of a pod set that started before its flavor had a Topology."""
        bound = self._catalog.nodes.bound_pods(self._context.workload.metadata.key, self._job_key)
        return self._ledger.in_order(needs.levels, Counter(pod.node for pod in bound if pod.pod_set == pods.name))

    def _has_room(self, status: WorkloadStatus) -> bool:
        """Whether the places that this status would give up could be replaced now."""
        context = replace(self._context, workload=replace(self._context.workload, status=status))
        places = PlaceReader(context, self._pod_sets, self._catalog)._places(())
        return scheduling.can_place(self._ledger, places, "now")

    def pods_on_nodes(self) -> dict[str, PodsOnNodes]:
        found = {}
        for _, pods, assignment, needs in self._with_topology():
            if stored := assignment.topology_assignment:
                own = [self._in_domain(pod, stored.levels) for pod in self._pods if pod.pod_set == pods.name]
                domains = {*stored.domains(), *(pod.domain for pod in own if pod.domain)}
                members = {domain: self._members(stored.levels, domain) for domain in domains}
                hosts = members if stored.levels[-1] == HOSTNAME_LABEL else {}
                # A node that has turned one pod down keeps the places of the others, whose volumes may be there.
                is_open = NodeFilter(
                    needs._replace(avoided=()) if self._context.replacement.in_workload else needs
                ).is_open
                usable = {host for host in hosts for node in hosts[host] if is_open(node)}
                gone, path_of = {host for host in hosts if not hosts[host]}, partial(self._path, needs.levels, members)
                found[pods.name] = PodsOnNodes(own, hosts.keys() - usable, gone, path_of, self._has_room)
        return found

    def _with_topology(self) -> Iterator[tuple[int, PodSet, PodSetAssignment, NodeNeeds]]:
        context, catalog = self._context, self._catalog
        for index, pods in enumerate(context.workload.spec.pod_sets):
            if (assignment := context.assignment(pods)) is None:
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
