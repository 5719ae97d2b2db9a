"""Which flavors of a queue a pod set could use at all, whatever is free."""

from collections.abc import Iterator
from typing import NamedTuple

from tidegate.api.meta import Requirement
from tidegate.api.names import PODS_RESOURCE
from tidegate.api.pod import Toleration
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.demand import NodeTest, Placement, PodSet, Usage
from tidegate.scheduling.rules import Group

ONE_POD = 1000


class Option(NamedTuple):
    flavor: str
    unit: Usage  # what one pod takes from it


class Menu(NamedTuple):
    """For each resource group that the pods draw on, the flavors that suit them. Nothing can be had if `misfit`."""

    choices: tuple[tuple[Option, ...], ...] = ()
    misfit: str = ""


def menu_for(pods: PodSet, groups: tuple[Group, ...]) -> Menu:
    covered = {resource for group in groups for resource in group.resources}
    if lacking := [resource for resource, _ in pods.requests if resource not in covered]:
        return Menu(misfit=f"has no quota for {', '.join(lacking)}")
    requests = dict(pods.requests) | {PODS_RESOURCE: ONE_POD}
    choices = []
    for group in groups:
        if asked := {resource: requests[resource] for resource in group.resources if resource in requests}:
            objections = {name: _objection(pods.placement, flavor) for name, flavor in group.flavors.items()}
            if all(objections.values()):
                causes = "; ".join(f"{name} {objection}" for name, objection in objections.items())
                return Menu(misfit=f"has no flavor of {', '.join(asked)} that suits the pods: {causes}")
            choices.append(tuple(_option(name, asked) for name, objection in objections.items() if not objection))
    return Menu(tuple(choices))


def _option(flavor: str, asked: dict[str, int]) -> Option:
    return Option(flavor, {(flavor, resource): amount for resource, amount in asked.items()})


def _objection(placement: Placement, flavor: ResourceFlavorSpec) -> str:
    labels = flavor.node_labels
    for key, value in placement.selector:
        if labels.get(key, value) != value:
            return f"has {key}={labels[key]}, not {value}"
    if placement.affinity and not any(_passes(term, labels) for term in placement.affinity):
        return "does not match their node affinity"
    for taint in flavor.node_taints:
        if taint.effect != "PreferNoSchedule" and not any(t.tolerates(taint) for t in _tolerations(placement, flavor)):
            return f"has the taint {taint.key}, which they do not tolerate"
    return ""


def _passes(term: tuple[NodeTest, ...], labels: dict[str, str]) -> bool:
    """A flavor says nothing about labels that it does not list, so tests of those are left to kube-scheduler."""
    known = (Requirement(key=key, operator=operator, values=values) for key, operator, values in term if key in labels)
    return all(test.matches(labels) for test in known)


def _tolerations(placement: Placement, flavor: ResourceFlavorSpec) -> Iterator[Toleration]:
    yield from flavor.tolerations
    for key, operator, value, effect in placement.tolerations:
        yield Toleration(key=key, operator=operator, value=value, effect=effect)
