"""Reads a Workload's places: as places on nodes for the scheduler, and beside its pods for the lifecycle."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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
from tidegate.state.stop_order import with_stop_order


def is_on_nodes(context: ReconcileContext) -> bool:
    """Whether a pod set of the Workload has places, or a flavor that has a Topology by now."""
    admission = context.status.admission
    if admission is None:
        return False
    assignments = admission.pod_set_assignments
    return any(each.has_topology or context.cluster.levels_of(each.flavors.values()) for each in assignments)


class PlaceReader:
    """Reads the places of a Workload with quota. `pod_sets` are those of its Shape."""

    def __init__(self, context: ReconcileContext, pod_sets: Sequence[scheduling.PodSet], catalog: Catalog) -> None:
        self._context = context
        self._pod_sets = avoiding(context.status, tuple(pod_sets))
        self._catalog = catalog
        self._ledger = catalog.nodes.ledger
        self._pods = catalog.nodes.pods_of(context.workload.metadata.key)

    def book(self, earlier: Places) -> Places:
        """Read the places, and let its pods take room by themselves only where those do not cover them."""
        nodes = self._catalog.nodes
        workload = self._context.workload
        nodes.placed.add(workload.metadata.key)
        maker = self._context.replacement.maker
        if maker and workload.status.refused_places:
            nodes.refusals.add(maker, workload.status.refused_places, self._context.now)
        places: Places = ()
        if not nodes.unlisted:
            places = self._places(earlier)
        named = {workload.spec.pod_sets[placed.pod_set].name: placed for placed in places}
        observed = any(placed.observed for placed in places)
        nodes.count_unplaced(workload.metadata.key, named, self._job_key if observed else "")
        return places

    @property
    def _job_key(self) -> str:
        return f"{self._context.workload.metadata.namespace}/{self._context.job_uid}"

    def _places(self, earlier: Places) -> Places:
        """The stored places. Empty ones on unhealthy nodes are missing, as are those that waited for new nodes."""
        context = self._context
        are_provisioned = all(check.state == "Ready" for check in context.status.admission_checks)
        can_wait = waits_for_room(context)
        places = []
        for index, pods, assignment, needs in self._with_topology():
            request = self._pod_sets[index].placement.topology or TopologyRequest()
            count = context.charged(pods)
            stored = assignment.topology_assignment
            if not assignment.has_topology:
                bound_to = self._observed(pods, needs)
                places.append(PlacedPods(index, needs, TopologyRequest(), count, bound_to, observed=True))
            elif stored:
                before = next((dict(placed.nodes) for placed in earlier if placed.pod_set == index), {})
                nodes = self._ledger.in_order(needs.levels, self._stored_nodes(pods, stored, needs, Counter(before)))
                placed = PlacedPods(index, needs, request, count, nodes, provisioned=can_wait)
                if context.resizable and pods is context.elastic:
                    seen = context.on_nodes.get(pods.name) or self._pods_on_nodes(pods, stored, needs)
                    placed = with_stop_order(context, placed, seen)
                places.append(placed)
            elif are_provisioned:  # the nodes have come, and all its places are yet to be found
                places.append(PlacedPods(index, needs, request, count, (), provisioned=True))
        return tuple(places)

    def _stored_nodes(
        self, pods: PodSet, stored: api.TopologyAssignment, needs: NodeNeeds, before: Counter[str]
    ) -> Counter[str]:
        """A pod set's stored places by node. `before` is how they were last read."""
        bound = Counter(pod.node for pod in self._pods if pod.node and pod.pod_set == pods.name)
        nodes: Counter[str] = Counter()
        for domain, count in stored.domains().items():
            if self._context.status.unhealthy_nodes:
                count = self._kept(stored.levels, domain, count, pods)
            if count:
                nodes.update(self._on_nodes(stored.levels, domain, count, needs, (bound, before)))
        return nodes

    def _observed(self, pods: PodSet, needs: NodeNeeds) -> tuple[tuple[str, int], ...]:
        """Where kube-scheduler has put the pods of a pod set that started before its flavor had a Topology."""
        bound = self._catalog.nodes.bound_pods(self._context.workload.metadata.key, self._job_key)
        return self._ledger.in_order(needs.levels, Counter(pod.node for pod in bound if pod.pod_set == pods.name))

    def _has_room(self, status: WorkloadStatus) -> bool:
        """Whether the places that this status would give up could be replaced now."""
        context = self._context.with_status(status)
        places = PlaceReader(context, self._pod_sets, self._catalog)._places(())
        return scheduling.can_place(self._ledger, places, "now")

    def pods_on_nodes(self) -> dict[str, PodsOnNodes]:
        """For each pod set with stored places, its pods and what has become of their nodes."""
        found = {}
        for _, pods, assignment, needs in self._with_topology():
            if assignment.topology_assignment:
                found[pods.name] = self._pods_on_nodes(pods, assignment.topology_assignment, needs)
        return found

    def _pods_on_nodes(self, pods: PodSet, stored: api.TopologyAssignment, needs: NodeNeeds) -> PodsOnNodes:
        own = [self._in_domain(pod, stored.levels) for pod in self._pods if pod.pod_set == pods.name]
        domains = {*stored.domains(), *(pod.domain for pod in own if pod.domain)}
        members = {domain: self._members(stored.levels, domain) for domain in domains}
        path_of = partial(self._path, needs.levels, members)
        node_of = partial(self._only_node, stored.levels)
        if stored.levels[-1] != HOSTNAME_LABEL:  # kube-scheduler picks among the nodes, so no one of them matters
            return PodsOnNodes(own, set(), set(), path_of, node_of, self._has_room)
        if self._context.replacement.in_workload:
            # A node that has turned one pod down keeps the places of the others, whose volumes may be there.
            needs = needs._replace(avoided=())
        is_open = NodeFilter(needs).is_open
        unusable = {host for host, nodes in members.items() if not any(map(is_open, nodes))}
        gone = {host for host, nodes in members.items() if not nodes}
        return PodsOnNodes(own, unusable, gone, path_of, node_of, self._has_room)

    def _with_topology(self) -> Iterator[tuple[int, PodSet, PodSetAssignment, NodeNeeds]]:
        """The pod sets that have places or a flavor with a Topology, each with its index and its needs."""
        context = self._context
        for index, pods in enumerate(context.workload.spec.pod_sets):
            assignment = context.assignment(pods)
            if assignment is None:
                continue
            flavors = set(assignment.flavors.values())
            levels = self._catalog.levels_of(flavors)
            if not levels and assignment.topology_assignment:  # its flavor has lost its Topology
                levels = assignment.topology_assignment.levels
            if not levels:
                continue
            specs = [self._catalog.flavor(name) for name in flavors]
            for update in check_updates(context, pods):
                specs.append(ResourceFlavorSpec(node_labels=update.node_selector, tolerations=update.tolerations))
            yield index, pods, assignment, scheduling.node_needs(self._pod_sets[index], specs, levels)

    def _kept(self, levels: tuple[str, ...], domain: api.Domain, count: int, pods: PodSet) -> int:
        """How many of a domain's places stay while unhealthy nodes are replaced."""
        members = {node.name for node in self._members(levels, domain)}
        if not members:
            return 0  # the status has room for only a few, and a rack that is gone is best replaced in one go
        if all(node.name != domain[-1] for node in self._context.status.unhealthy_nodes):
            return count
        running = sum(pod.node in members and pod.pod_set == pods.name and not pod.stopping for pod in self._pods)
        return min(count, running)

    def _members(self, levels: tuple[str, ...], domain: api.Domain) -> list[scheduling.NodeInfo]:
        return self._ledger.topology(levels).members(domain)

    def _only_node(self, levels: tuple[str, ...], domain: api.Domain) -> str:
        members = self._members(levels, domain) if domain else []
        return members[0].name if len(members) == 1 else scheduling.ANY_NODE

    def _path(
        self, levels: tuple[str, ...], members: Mapping[api.Domain, list[scheduling.NodeInfo]], domain: api.Domain
    ) -> api.Domain:
        """A domain's value for every level. That of one without nodes is not known, so it stands for itself."""
        if not members[domain]:
            return domain
        return self._ledger.path_of(levels, members[domain][0].name) or domain

    def _in_domain(self, pod: GatedPod, levels: tuple[str, ...]) -> GatedPod:
        """The pod with the domain of its node or, until it is bound, the domain that it was sent to."""
        path = self._ledger.path_of(levels, pod.node) if pod.node else None
        if path:
            return pod._replace(domain=path)
        if not pod.is_gated and all(level in pod.selector for level in levels):
            return pod._replace(domain=tuple(pod.selector[level] for level in levels))
        return pod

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
