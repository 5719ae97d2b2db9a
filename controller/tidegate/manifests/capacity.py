"""Compares the quotas in files with what the Nodes in those files have."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.node import Node
from tidegate.api.quantity import format_quantity, is_bytes, parse_quantity, rounded
from tidegate.api.resource_flavor import ResourceFlavor


def quotas_above_capacity(
    flavors: Sequence[ResourceFlavor],
    holders: Iterable[ClusterQueue | Cohort],
    nodes: Sequence[Node],
    exempt: Collection[str],
) -> Iterator[tuple[ResourceFlavor, str]]:
    """A warning for each flavor that has more nominal quota than its Nodes have allocatable.

    The quotas of flavors that use only some of the same Nodes count too. The `exempt` resources are on no Node.
    """
    quotas = _nominal_quotas(holders)
    selected = {flavor.metadata.name: _selected_by(flavor, nodes) for flavor in flavors}
    alike: dict[frozenset[int] | str, list[ResourceFlavor]] = {}  # a flavor without Nodes shares them with no other
    for flavor in flavors:
        alike.setdefault(selected[flavor.metadata.name] or flavor.metadata.name, []).append(flavor)
    for group in alike.values():
        names = [flavor.metadata.name for flavor in group]
        own = selected[names[0]]
        narrower = [name for name, theirs in selected.items() if theirs and theirs < own]
        resources = {resource for name in names for resource in quotas[name] if resource not in exempt}
        sharing = [name for name in (*names, *narrower) if resources.intersection(quotas[name])]
        total = sum((quotas[name] for name in sharing), Counter[str]())
        excesses = list(_excesses({each: total[each] for each in sorted(resources)}, [nodes[index] for index in own]))
        if excesses:
            yield group[0], _warning(excesses, sharing, len(own))


def _selected_by(flavor: ResourceFlavor, nodes: Sequence[Node]) -> frozenset[int]:
    labels = flavor.spec.node_labels.items()
    return frozenset(index for index, node in enumerate(nodes) if labels <= node.metadata.labels.items())


def _nominal_quotas(holders: Iterable[ClusterQueue | Cohort]) -> dict[str, Counter[str]]:
    """The sums by flavor and resource, without the quotas that are 0 or stand for no limit."""
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    groups = [group for holder in holders for group in holder.spec.resource_groups]
    flavors = [flavor for group in groups for flavor in group.flavors]
    for flavor in flavors:
        for quota in flavor.resources:
            amount = parse_quantity(quota.nominal_quota)
            if 0 < amount < parse_quantity("1Ei" if is_bytes(quota.name) else "1G"):
                sums[flavor.name][quota.name] += amount
    return sums


def _excesses(quotas: Mapping[str, int], nodes: Sequence[Node]) -> Iterator[str]:
    for resource, quota in quotas.items():
        capacity = sum(parse_quantity(node.status.allocatable.get(resource, "0")) for node in nodes)
        if quota > capacity:
            look_equal = rounded(quota, resource) == rounded(capacity, resource)
            show = format_quantity if look_equal else rounded
            yield f"{show(quota, resource)} {resource} against {show(capacity, resource)}"


def _warning(excesses: Sequence[str], flavors: Sequence[str], nodes: int) -> str:
    whose = f"the nominal quotas of {', '.join(flavors)}"
    where = f"the {nodes} Node{'' if nodes == 1 else 's'} that it selects"
    return (
        f"spec.nodeLabels: {whose} are more than is on {where}: {', '.join(excesses)}; "
        "unless an autoscaler adds Nodes, Jobs that fit the quota will wait for room"
    )
