"""An owner's scale-up. The pods that a running Workload lacks wait in its queue as if they were another Workload.

So they are ordered, reserve, preempt and start in part by the same rules as any. Only their admission differs: it is
stored as a growth of the Workload, and the next fact about that replaces the request.
"""

from collections import Counter
from collections.abc import Mapping

from tidegate.scheduling.decisions import Admit, Decision, Grow
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.rules import FlavorGroup
from tidegate.scheduling.topology.model import PlacedPods

_SUFFIX = "/scale-up"  # no name has a slash


def scale_up_key(key: str) -> str:
    """The key of that Workload's request."""
    return key + _SUFFIX


def is_request(key: str) -> bool:
    return key.endswith(_SUFFIX) and key.count("/") > 1


def workload_key(key: str) -> str:
    """The key of the Workload, given its own or its request's."""
    if is_request(key):
        return key.removesuffix(_SUFFIX)
    return key


def narrowed(groups: tuple[FlavorGroup, ...], names: frozenset[str]) -> tuple[FlavorGroup, ...]:
    """The resource groups with only those flavors, or with all if none is named."""
    if not names:
        return groups
    kept = []
    for group in groups:
        flavors = {name: spec for name, spec in group.flavors.items() if name in names}
        kept.append(group._replace(flavors=flavors))
    return tuple(kept)


def as_stored(decision: Decision, workloads: Mapping[str, WorkloadInfo]) -> Decision:
    """The decision, with the admission of a request turned into the growth of its Workload."""
    if not (isinstance(decision, Admit) and is_request(decision.key)):
        return decision
    key = workload_key(decision.key)
    grant = workloads[key].granted
    places = tuple(map(_joined, grant.places, decision.places))
    return Grow(key, grant.held[0] + decision.counts[0], decision.units[0], places, loan=False)


def _joined(old: PlacedPods, new: PlacedPods) -> PlacedPods:
    nodes = Counter(dict(old.nodes)) + Counter(dict(new.nodes))
    return old._replace(total=old.total + new.total, nodes=tuple(nodes.items()))
