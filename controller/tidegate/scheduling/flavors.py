"""Which flavors of a queue a pod set could use at all, whatever is free."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice, product
from typing import NamedTuple

from tidegate.api.meta import Requirement
from tidegate.api.names import PODS_RESOURCE
from tidegate.api.pod import Toleration
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.amounts import ONE_POD, Usage
from tidegate.scheduling.model import Demand, Placement, PodSet
from tidegate.scheduling.rules import FlavorGroup
from tidegate.scheduling.topology.flavors import requests_on_node, topology_objection
from tidegate.scheduling.topology.model import Levels

MAX_COMBINATIONS = 256


class Option(NamedTuple):
    flavor: str
    unit: Usage  # what one pod takes from it

    def need(self, pods: int, usage: Usage) -> Usage:
        """What a Workload with this usage so far takes of the flavor, with that many such pods added."""
        return {slot: amount * pods + usage.get(slot, 0) for slot, amount in self.unit.items()}


Choices = tuple[tuple[Option, ...], ...]  # for each resource group that the pods draw on, the flavors that suit them


class EligibleFlavors(NamedTuple):
    """The flavors that a pod set may have, or in `misfit` why it can have none.

    A pod gets the node labels of all its flavors, so those must agree. Within one of the `combinations`, any do.
    """

    choices: Choices = ()
    misfit: str = ""
    combinations: tuple[Choices, ...] = ()
    quota_only: frozenset[str] = frozenset()  # those that only keep a count, and so need no Topology

    def unit_with(self, flavor: str) -> Usage:
        """One pod's usage on that flavor if it may have it, and otherwise on the first that it may."""
        combinations = _only(self, flavor).combinations or self.combinations
        unit: Usage = {}
        if combinations:
            for options in combinations[0]:
                unit.update(options[0].unit)
        return unit


def eligible_flavors(
    pods: PodSet, groups: tuple[FlavorGroup, ...], topologies: Mapping[str, Levels]
) -> EligibleFlavors:
    """Find the flavors of these resource groups that suit the pods."""
    covered = {resource for group in groups for resource in group.resources}
    lacking = [resource for resource, _ in pods.requests if resource not in covered]
    if lacking:
        return EligibleFlavors(misfit=f"has no quota for {', '.join(lacking)}")
    requests = dict(pods.requests) | {PODS_RESOURCE: ONE_POD}
    choices = []
    quota_only: set[str] = set()
    for group in groups:
        asked = {resource: requests[resource] for resource in group.resources if resource in requests}
        if not asked:
            continue
        if _is_quota_only(pods, group, topologies):
            quota_only.update(group.flavors)
        objections = _objections(pods, group, topologies)
        if all(objections.values()):
            causes = _listed(objections)
            return EligibleFlavors(misfit=f"has no flavor of {', '.join(asked)} that suits the pods: {causes}")
        choices.append(tuple(_option(name, asked) for name, objection in objections.items() if not objection))
    if all(option.flavor in quota_only for option in chain(*choices)):
        options, objections = _free_of_charge(pods, groups, topologies)
        if options:
            choices.append(options)
        elif pods.placement.topology:
            causes = _listed(objections) or "none has a Topology"
            return EligibleFlavors(misfit=f"has no flavor that suits the pods' topology request: {causes}")
    if len(choices) < 2:
        return EligibleFlavors(tuple(choices), combinations=(tuple(choices),))
    labels = {name: flavor.node_labels for group in groups for name, flavor in group.flavors.items()}
    return _combine(tuple(choices), labels, pods.placement)._replace(quota_only=frozenset(quota_only))


def _is_quota_only(pods: PodSet, group: FlavorGroup, topologies: Mapping[str, Levels]) -> bool:
    """Whether pods with a topology request may use the group without one, as they ask no node for its resources."""
    if pods.placement.topology is None or any(name in topologies for name in group.flavors):
        return False
    return not any(resource in group.resources for resource, _ in requests_on_node(pods))


def _objections(pods: PodSet, group: FlavorGroup, topologies: Mapping[str, Levels]) -> dict[str, str]:
    """For each flavor of the group, why the pods cannot have it, or ""."""
    request = pods.placement.topology
    if _is_quota_only(pods, group, topologies):
        request = None
    has_a_choice = not all(name in topologies for name in group.flavors)
    return {
        name: _objection(pods.placement, flavor)
        or topology_objection(request, topologies.get(name), has_a_choice=has_a_choice)
        for name, flavor in group.flavors.items()
    }


def _listed(objections: Mapping[str, str]) -> str:
    return "; ".join(f"{name} {objection}" for name, objection in objections.items())


def _free_of_charge(
    pods: PodSet, groups: tuple[FlavorGroup, ...], topologies: Mapping[str, Levels]
) -> tuple[tuple[Option, ...], dict[str, str]]:
    """The flavors that could give nodes to pods whose requests lead to none, and the objections to the others.

    They are those of the resources that the pods request 0 of. With a topology request, any other will do too.
    """
    options = []
    objections: dict[str, str] = {}
    zeros = set(pods.placement.zero_requests)
    for group in sorted(groups, key=lambda group: zeros.isdisjoint(group.resources)):
        named = [resource for resource in group.resources if resource in zeros]
        if (named or pods.placement.topology) and not _is_quota_only(pods, group, topologies):
            found = _objections(pods, group, topologies)
            asked = dict.fromkeys(named or group.resources[:1], 0)
            options += [_option(name, asked) for name, objection in found.items() if not objection]
            objections |= found
    return tuple(options), objections


def with_shared_flavors(demand: Demand, flavors: list[EligibleFlavors]) -> list[list[EligibleFlavors]] | None:
    """Each way to narrow the pod sets' flavors so that those of a group share one, or None if there is no group."""
    groups = [_pod_set_group(pods) for pods in demand.pod_sets]
    shared: dict[str, list[str]] = {}  # by group: the flavors that suit all its pod sets
    for group, eligible in zip(groups, flavors, strict=True):
        if group:
            own = [option.flavor for option in chain(*eligible.choices) if option.flavor not in eligible.quota_only]
            shared[group] = [flavor for flavor in shared.get(group, own) if flavor in own]
    if not shared:
        return None
    ways = []
    for picked in islice(product(*shared.values()), MAX_COMBINATIONS):
        flavor_of = dict(zip(shared, picked, strict=True))
        ways.append([_only(eligible, flavor_of.get(group)) for group, eligible in zip(groups, flavors, strict=True)])
    return ways


def _pod_set_group(pods: PodSet) -> str:
    request = pods.placement.topology
    return request.group if request else ""


def _only(eligible: EligibleFlavors, flavor: str | None) -> EligibleFlavors:
    """Keep the combinations that have that flavor, and in them drop the other flavors of its resource group."""
    if not flavor:
        return eligible
    combinations = []
    for choices in eligible.combinations:
        if any(option.flavor == flavor for option in chain(*choices)):
            combinations.append(tuple(_narrowed_to(flavor, options) for options in choices))
    return eligible._replace(combinations=tuple(combinations))


def _narrowed_to(flavor: str, options: tuple[Option, ...]) -> tuple[Option, ...]:
    """That flavor's option alone, or all the options if it is not among them."""
    return tuple(option for option in options if option.flavor == flavor) or options


def _combine(choices: Choices, labels: Mapping[str, dict[str, str]], placement: Placement) -> EligibleFlavors:
    """Split the choices by the values of the labels that two resource groups set, or that the affinity tests."""
    labels = _deciding_labels(choices, labels, placement)
    nodes: list[dict[str, str]] = [{}]  # each set of labels that the resource groups so far can agree on
    for options in choices:
        nodes = _extended(nodes, [labels[option.flavor] for option in options], placement)
        if not nodes:
            names = ", ".join(option.flavor for option in chain(*choices))
            return EligibleFlavors(misfit=f"has no flavors whose node labels go together for the pods, among {names}")
        if len(nodes) > MAX_COMBINATIONS:
            return EligibleFlavors(misfit=f"has flavors whose node labels combine in more than {MAX_COMBINATIONS} ways")
    combinations = []
    for node in nodes:
        combinations.append(tuple(_matching(node, options, labels) for options in choices))
    return EligibleFlavors(choices, combinations=tuple(combinations))


def _deciding_labels(
    choices: Choices, labels: Mapping[str, dict[str, str]], placement: Placement
) -> dict[str, dict[str, str]]:
    """Of each flavor's labels, those that two resource groups set or that the affinity tests."""
    groups_with: Counter[str] = Counter()
    for options in choices:
        groups_with.update({key for option in options for key in labels[option.flavor]})
    keys = {key for key, groups in groups_with.items() if groups > 1}
    keys.update(key for key, _, _ in chain(*placement.affinity))
    deciding = {}
    for flavor, own in labels.items():
        deciding[flavor] = {key: value for key, value in own.items() if key in keys}
    return deciding


def _extended(
    nodes: list[dict[str, str]], additions: list[dict[str, str]], placement: Placement
) -> list[dict[str, str]]:
    """Each distinct union of a node's labels with an addition that agrees with them, if it passes the affinity."""
    distinct = {}
    for node, addition in product(nodes, additions):
        if _differ(node, addition):
            continue
        union = node | addition
        if _has_affinity(placement, union):
            distinct[frozenset(union.items())] = union
    return list(distinct.values())


def _matching(
    node: dict[str, str], options: tuple[Option, ...], labels: Mapping[str, dict[str, str]]
) -> tuple[Option, ...]:
    """The options all of whose labels the node has."""
    return tuple(option for option in options if labels[option.flavor].items() <= node.items())


def _option(flavor: str, asked: dict[str, int]) -> Option:
    return Option(flavor, {(flavor, resource): amount for resource, amount in asked.items()})


def _objection(placement: Placement, flavor: ResourceFlavorSpec) -> str:
    labels = flavor.node_labels
    for key, value in placement.selector:
        if labels.get(key, value) != value:
            return f"has {key}={labels[key]}, not {value}"
    if not _has_affinity(placement, labels):
        return "does not match their node affinity"
    for taint in flavor.node_taints:
        if taint.effect != "PreferNoSchedule" and not any(t.tolerates(taint) for t in _tolerations(placement, flavor)):
            return f"has the taint {taint.key}, which they do not tolerate"
    return ""


def _differ(ours: dict[str, str], theirs: dict[str, str]) -> bool:
    return any(ours.get(key, value) != value for key, value in theirs.items())


def _has_affinity(placement: Placement, labels: dict[str, str]) -> bool:
    """Whether the labels pass the pods' node affinity. Tests of other labels are left to kube-scheduler."""
    if not placement.affinity:
        return True
    for term in placement.affinity:
        tests = (Requirement(key=key, operator=op, values=values) for key, op, values in term if key in labels)
        if all(test.matches(labels) for test in tests):
            return True
    return False


def _tolerations(placement: Placement, flavor: ResourceFlavorSpec) -> Iterator[Toleration]:
    yield from flavor.tolerations
    for key, operator, value, effect in placement.tolerations:
        yield Toleration(key=key, operator=operator, value=value, effect=effect)
