"""The view of the racks: their nodes, the Jobs on them, and the Jobs that wait for room there."""

from collections import Counter
from functools import cached_property

from tidegate.answers.folding import fold
from tidegate.answers.page.listing import Listing
from tidegate.answers.page.rows import row_of
from tidegate.answers.page.search import Search
from tidegate.answers.query import Query
from tidegate.answers.racks import NodeSummary, Rack, Tenant, racks, topologies
from tidegate.answers.unnamed import is_unnamed
from tidegate.answers.wording import sentence
from tidegate.api.fields import Json
from tidegate.api.quantity import by_scarcity, rounded, short_name
from tidegate.api.visibility.jobs import JobSummary

RACKS_PER_WAITING_ROW = 10  # the Jobs that wait stand above the racks, and must not push them out of sight

_PROMISED = "kept for Jobs about to start"


class RacksView:
    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._model = listing.model

    def show(self, query: Query) -> Json:
        search = Search(query.text("search"), self._listing.index)
        limit = query.limit
        chosen = [rack for rack in self._racks if _is_found(rack, search)]
        return {
            "inUse": bool(topologies(self._model)),
            "hidden": self._model.visibility == "namespace" or "Node" in self._model.snapshot.hidden,
            "racks": [_rack(rack, search, limit) for rack in chosen[:limit]],
            "more": len(chosen[limit:]),
            "waiting": self._waiting_table(search, max(1, limit // RACKS_PER_WAITING_ROW)),
        }

    def _waiting_table(self, search: Search, limit: int) -> Json:
        jobs = [job for job in self._waiting if search.finds(job)]
        groups = fold(jobs)
        rows = [row_of(group) | {"message": sentence(group[0].message)} for group in groups[:limit]]
        return {"jobs": len(jobs), "rows": rows, "more": len(groups[limit:])}

    @cached_property
    def _racks(self) -> list[Rack]:
        return racks(self._model)

    @cached_property
    def _waiting(self) -> list[JobSummary]:
        """The Jobs that lack room on the nodes."""
        if not topologies(self._model):
            return []
        return [job for job in self._listing.status.waiting if job.reason == "TopologyPlacementFailed"]


def _is_found(rack: Rack, search: Search) -> bool:
    if not search:
        return True
    texts = list(rack.path)
    for node in rack.nodes:
        texts += [node.name, node.obstacle]
        texts += [search.index.names_of(tenant.job) for tenant in node.tenants]
    return search.finds_all_in(" ".join(texts))


def _rack(rack: Rack, search: Search, limit: int) -> Json:
    resource = min((node.resource for node in rack.nodes), key=by_scarcity)
    alike = [node for node in rack.nodes if node.resource == resource]
    free = sum(node.free for node in alike)
    total = sum(node.allocatable for node in alike)
    unusable = Counter[str]()
    for node in alike:
        unusable[node.obstacle or _PROMISED] += _unusable(node)

    nodes = rack.nodes
    if len(nodes) > limit:  # what was searched for must be among those shown
        nodes = sorted(nodes, key=lambda node: not _is_marked(node, search))
    return {
        "path": rack.path,
        "levels": rack.levels,
        "free": f"{rounded(free, resource)} of {rounded(total, resource)} {short_name(resource)} free",
        "unusable": [f"{rounded(amount, resource)} {why}" for why, amount in unusable.most_common() if amount],
        "nodes": [_node(node, search) for node in nodes[:limit]],
        "more": len(nodes[limit:]),
    }


def _unusable(node: NodeSummary) -> int:
    """What no pod has, and no new one could get."""
    return max(0, node.allocatable - node.used - node.free)


def _is_marked(node: NodeSummary, search: Search) -> bool:
    if search.finds_any_in(f"{node.name} {node.obstacle}"):
        return True
    return any(_is_marked_tenant(tenant, search) for tenant in node.tenants)


def _is_marked_tenant(tenant: Tenant, search: Search) -> bool:
    return bool(search) and search.finds_any_in(search.index.names_of(tenant.job))


def _node(node: NodeSummary, search: Search) -> Json:
    resource = node.resource
    others = max(0, node.used - sum(tenant.amount for tenant in node.tenants))
    return {
        "name": node.name,
        "obstacle": node.obstacle,
        "marked": _is_marked(node, search),
        "allocatable": node.allocatable,
        "others": others,
        "unusable": _unusable(node),
        "words": f"{rounded(node.used, resource)}/{rounded(node.allocatable, resource)} {short_name(resource)}",
        "tenants": [_tenant(tenant, search) for tenant in node.tenants],
    }


def _tenant(tenant: Tenant, search: Search) -> Json:
    return {
        "name": tenant.job,
        "named": not is_unnamed(tenant.job),
        "pods": tenant.pods,
        "amount": tenant.amount,
        "marked": _is_marked_tenant(tenant, search),
    }
