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
    """Say why pods cannot have a flavor whose Topology has these levels, or return "" if they can.

    `has_a_choice` is true if another flavor of the resource group has no Topology.
    """
    if request is None:
        return "has a Topology, and they ask for none" if levels and has_a_choice else ""
    if not levels:
        return "has no Topology"
    asked = [request.level] if request.level else []
    asked += [level for level, _ in request.slices if level]
    for level in asked:
        if level not in levels:
            return f"has no level {level} in its Topology"
    if asked != sorted(asked, key=levels.index):
        return f"has the levels {', '.join(levels)}, and each layer of slices must be within the one before"
    return ""


def node_needs(pods: PodSet, flavors: Iterable[ResourceFlavorSpec], levels: Levels) -> NodeNeeds:
    """What one of these pods needs of a node, once it has these flavors."""
    placement = pods.placement
    selector = set(placement.selector)
    tolerations = set(placement.tolerations)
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
    if pods.placement.on_node is None:
        return pods.requests
    return pods.placement.on_node


def levels_of(flavors: Iterable[str], topologies: Mapping[str, Levels]) -> Levels:
    """The levels by which pods with these flavors are placed: those of the first, by name, that has a Topology."""
    for name in sorted(flavors):
        if name in topologies:
            return topologies[name]
    return ()


def to_place(demand: Demand, counts: Counts, units: Sequence[Usage], rules: QueueRules) -> Places:
    """List the pod sets that need places, with no nodes chosen yet.

    `units` has one pod's usage, and so its flavors, for each pod set that has been given flavors so far. Pods that wait
    for an autoscaler's nodes need no place yet.
    """
    if demand.has_started:
        return ()
    specs = {name: spec for group in rules.groups for name, spec in group.flavors.items()}
    levels_of_group: dict[str, Levels] = {}
    places = []
    for index, (pods, count, unit) in enumerate(zip(demand.pod_sets, counts, units, strict=False)):
        flavors = {flavor for flavor, _ in unit}
        levels = levels_of(flavors, rules.topologies)
        if not levels or not flavors.isdisjoint(rules.provisioned):
            continue
        request = pods.placement.topology or UNCONSTRAINED
        if request.group:  # its pod sets share a domain, so all go by the levels of the first
            levels = levels_of_group.setdefault(request.group, levels)
        needs = node_needs(pods, (specs[name] for name in flavors), levels)
        places.append(PlacedPods(index, needs, request, count))
    return tuple(places)
