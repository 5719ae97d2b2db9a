"""The view of the racks, their nodes, and the Jobs on them."""

from functools import cached_property

from tidegate.answers.page.listing import Listing
from tidegate.answers.page.query import Query
from tidegate.answers.racks import NodeSummary, Rack, racks, topologies
from tidegate.api.fields import Json
from tidegate.api.quantity import by_scarcity, rounded, short_name


class RacksView:
    def __init__(self, listing: Listing) -> None:
        self._model = listing.model

    def show(self, query: Query) -> Json:
        words = query.text("search").lower().split()
        limit = query.limit
        chosen = [rack for rack in self._racks if all(word in _rack_words(rack) for word in words)]
        return {
            "inUse": bool(topologies(self._model)),
            "hidden": self._model.visibility == "namespace" or "Node" in self._model.snapshot.hidden,
            "racks": [_rack(rack) for rack in chosen[:limit]],
            "more": len(chosen[limit:]),
        }

    @cached_property
    def _racks(self) -> list[Rack]:
        return racks(self._model)


def _rack_words(rack: Rack) -> str:
    """What a search looks through, for a rack."""
    words = list(rack.path)
    for node in rack.nodes:
        words += [node.name, *node.jobs]
    return " ".join(words).lower()


def _rack(rack: Rack) -> Json:
    resource = min((node.resource for node in rack.nodes), key=by_scarcity)
    alike = [node for node in rack.nodes if node.resource == resource]
    free = sum(max(0, node.allocatable - node.used) for node in alike if node.schedulable)
    total = sum(node.allocatable for node in alike)
    return {
        "path": rack.path,
        "levels": rack.levels,
        "free": f"{rounded(free, resource)} of {rounded(total, resource)} {short_name(resource)} free",
        "nodes": [_node(node) for node in rack.nodes],
    }


def _node(node: NodeSummary) -> Json:
    return {
        "name": node.name,
        "schedulable": node.schedulable,
        "allocatable": node.allocatable,
        "used": node.used,
        "words": f"{rounded(node.used, node.resource)}/{rounded(node.allocatable, node.resource)}",
        "jobs": [*node.jobs.items()],
    }
