"""Which flavors suit a topology request, and which pods of an assignment need a place on nodes."""

from collections.abc import Iterable, Mapping, Sequence

from tidegate.api.names import HOSTNAME_LABEL, PODS_RESOURCE
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.amounts import ONE_POD, Usage
from tidegate.scheduling.model import Demand, PodSet
from tidegate.scheduling.rules import QueueRules
from tidegate.scheduling.sizes import Counts
from tidegate.scheduling.topology.model import Levels, NodeNeeds, PlacedPods, Places, Requests, TopologyRequest

UNCONSTRAINED = TopologyRequest()


def topology_objection(request: TopologyRequest | None, levels: Levels | None, *, has_a_choice: bool) -> str:
    """Why pods cannot have a flavor whose Topology has these levels, or "". Another may have no Topology."""
    if request is None:
        return "has a Topology, and they ask for none" if levels and has_a_choice else ""
    if not levels:
        return "has no Topology"
    asked = [level for level in (request.level, *(level for level, _ in request.slices)) if level]
    if unknown := [level for level in asked if level not in levels]:
        return f"has no level {unknown[0]} in its Topology"
    if asked != sorted(asked, key=levels.index):
        return f"has the levels {', '.join(levels)}, and each layer of slices must be within the one before"
    return ""


def node_needs(pods: PodSet, flavors: Iterable[ResourceFlavorSpec], levels: Levels) -> NodeNeeds:
    placement = pods.placement
    selector, tolerations = {*placement.selector}, {*placement.tolerations}
    for flavor in flavors:
        selector.update(flavor.node_labels.items())
        tolerations.update((each.key, each.operator, each.value, each.effect) for each in flavor.tolerations)
    requests = (*requests_on_node(pods), (PODS_RESOURCE, ONE_POD))
    avoided = tuple((HOSTNAME_LABEL, host) for host in placement.refused_by)
    return NodeNeeds(
        levels,
        requests,
        tuple(sorted(selector)),
        placement.affinity,
        tuple(sorted(tolerations)),
        placement.apart,
        avoided,
    )


def requests_on_node(pods: PodSet) -> Requests:
    """What one pod takes of its node, which need not be what it is charged."""
    return pods.requests if pods.placement.on_node is None else pods.placement.on_node


def levels_of(flavors: Iterable[str], topologies: Mapping[str, Levels]) -> Levels:
    """The levels by which pods with these flavors are placed: those of the first, by name, that has a Topology."""
    return next((topologies[name] for name in sorted(flavors) if name in topologies), ())


def to_place(demand: Demand, counts: Counts, units: Sequence[Usage], rules: QueueRules) -> Places:
    """The pods that need a place, of as many pod sets as have `units`. Those that wait for new nodes need none yet."""
    if demand.has_started:
        return ()
    specs = {name: spec for group in rules.groups for name, spec in group.flavors.items()}
    places, by_group = [], dict[str, Levels]()
    for index, (pods, count, unit) in enumerate(zip(demand.pod_sets, counts, units, strict=False)):
        flavors, request = {flavor for flavor, _ in unit}, pods.placement.topology or UNCONSTRAINED
        if (levels := levels_of(flavors, rules.topologies)) and flavors.isdisjoint(rules.provisioned):
            levels = by_group.setdefault(request.group, levels) if request.group else levels
            needs = node_needs(pods, (specs[name] for name in flavors), levels)
            places.append(PlacedPods(index, needs, request, count))
    return tuple(places)
