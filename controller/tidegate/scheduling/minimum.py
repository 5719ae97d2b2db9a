"""What a pending Workload takes at its smallest size, within some limit and with no regard for what is free."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tidegate.scheduling.amounts import FlavorResource, Usage, add_to
from tidegate.scheduling.flavors import Choices
from tidegate.scheduling.model import Demand, PodSet
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.topology.domains import When
from tidegate.scheduling.topology.flavors import to_place
from tidegate.scheduling.topology.model import Places
from tidegate.scheduling.topology.placement import can_place

Limit = Callable[[FlavorResource], int]  # how much a queue can have of each slot


class Minimum(NamedTuple):
    usage: Usage
    lacking: Usage  # if not empty: what it would need in each flavor of the first resource group where none has enough


def minimum_within(demand: Demand, queue: Queue, limit: Limit, when: When) -> Usage | None:
    """What the minimum takes, on the first flavors where the limit and the nodes hold it, or None if none do."""
    if any(queue.flavors_for(pods).misfit for pods in demand.pod_sets):
        return None
    if not queue.rules.topologies:
        found = minimum_usage(demand.pod_sets, queue, limit)
        return None if found.lacking else found.usage
    for usage, places in minimum_on_nodes(demand, queue):
        is_within = all(amount <= limit(slot) for slot, amount in usage.items())
        if is_within and can_place(queue.nodes, places, when):
            return usage
    return None


def minimum_usage(pod_sets: Iterable[PodSet], queue: Queue, limit: Limit) -> Minimum:
    """What the pod sets take at their minimum, on the first flavors where that is within the limit."""
    usage: Usage = {}
    for pods in pod_sets:
        lacking: Usage = {}
        for choices in queue.flavors_for(pods).combinations:
            found = _first_within(choices, pods.minimum, usage, limit)
            if not found.lacking:
                usage = found.usage
                break
            lacking |= found.lacking
        else:
            return Minimum({}, lacking)
    return Minimum(usage, {})


def minimum_on_nodes(demand: Demand, queue: Queue) -> Iterator[tuple[Usage, Places]]:
    """What the demand's minimum would take of quota and of nodes, in each flavor that suits it."""
    eligible = [queue.flavors_for(pods) for pods in demand.pod_sets]
    counts = demand.sizes[0]
    seen = []
    for group in queue.rules.groups:
        for flavor in group.flavors:
            units = [each.unit_with(flavor) for each in eligible]
            if units in seen:
                continue
            seen.append(units)
            usage: Usage = {}
            for unit, pods in zip(units, counts, strict=True):
                add_to(usage, unit, pods)
            yield usage, to_place(demand, counts, units, queue.rules)


def _first_within(choices: Choices, pods: int, usage: Usage, limit: Limit) -> Minimum:
    """Add one pod set to the usage, in the first flavor of each resource group that has enough."""
    for options in choices:
        lacking: Usage = {}
        for option in options:
            need = option.need(pods, usage)
            short = {slot: amount for slot, amount in need.items() if amount > limit(slot)}
            if not short:
                usage = usage | need
                break
            lacking |= short
        else:
            return Minimum({}, lacking)
    return Minimum(usage, {})
