"""The cohort trees with their quotas, and the tiles that say how full each tree is."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidegate.answers.brief import requests_in_brief
from tidegate.api.fields import Json
from tidegate.api.quantity import by_scarcity, parse_quantity, rounded, short_name
from tidegate.api.visibility.status import QueueSummary, QuotaSummary

MOST_TILES = 6


class _Amounts(NamedTuple):
    """The figures of a QuotaSummary, in thousandths."""

    used: int
    guarantee: int
    nominal: int
    borrowed: int
    capability: int
    idle: int

    @classmethod
    def of(cls, quota: QuotaSummary) -> "_Amounts":
        return cls(*(parse_quantity(getattr(quota, name)) for name in cls._fields))

    @property
    def unused(self) -> int:
        return max(0, self.nominal - self.used)


def trees(roots: Sequence[QueueSummary]) -> list[Json]:
    return [_tree(root) for root in roots]


def _tree(root: QueueSummary) -> Json:
    borrowed = _borrowed_in(root)
    loans = []
    for quota in _in_order(root.quotas):
        amount = borrowed[quota.flavor, quota.resource]
        if amount and quota.scarce:
            loans.append(f"{rounded(amount, quota.resource)} {quota.flavor} {short_name(quota.resource)}")
    return _queue(root, borrowed) | {"loans": loans}


def _borrowed_in(root: QueueSummary) -> Counter[tuple[str, str]]:
    """Sum what the tree's ClusterQueues borrow, by flavor and resource."""
    borrowed = Counter[tuple[str, str]]()
    for queue in _cluster_queues(root):
        for quota in queue.quotas:
            borrowed[quota.flavor, quota.resource] += parse_quantity(quota.borrowed)
    return borrowed


def _cluster_queues(queue: QueueSummary) -> Iterator[QueueSummary]:
    if queue.kind != "Cohort":
        yield queue
    for member in queue.members:
        yield from _cluster_queues(member)


def _queue(queue: QueueSummary, borrowed: Counter[tuple[str, str]]) -> Json:
    lends = queue.kind == "ClusterQueue" and not queue.trouble
    quotas = []
    for quota in _in_order(queue.quotas):
        most_lent = borrowed[quota.flavor, quota.resource] if lends else 0
        quotas.append(_quota(quota, most_lent))
    return {
        "kind": queue.kind,
        "name": queue.name,
        "trouble": queue.trouble,
        "allocated": None if queue.allocated is None else requests_in_brief(queue.allocated, every=True),
        "quotas": quotas,
        "members": [_queue(member, borrowed) for member in queue.members],
    }


def _in_order(quotas: Sequence[QuotaSummary]) -> list[QuotaSummary]:
    shown = [quota for quota in quotas if quota.matters]
    return sorted(shown, key=lambda quota: (by_scarcity(quota.resource), quota.flavor))


def _quota(quota: QuotaSummary, most_lent: int) -> Json:
    """One bar. Lent is the part of its own quota that the queue would have to take back from others to use."""
    figures = _Amounts.of(quota)
    out_of_reach = max(0, figures.unused - figures.idle)
    amounts = figures._asdict() | {"lent": min(out_of_reach, most_lent)}
    return {
        "flavor": quota.flavor,
        "resource": short_name(quota.resource),
        "scarce": quota.scarce,
        "amounts": amounts,
        "words": {name: rounded(amount, quota.resource) for name, amount in amounts.items()},
    }


def tiles(roots: Sequence[QueueSummary]) -> Json:
    """Return a tile for each scarce quota of each tree or, if those are too many, for the fullest."""
    scarce = [(root, quota) for root in roots for quota in _in_order(root.quotas) if quota.scarce]
    fullest_first = sorted(range(len(scarce)), key=lambda index: -_fullness(scarce[index][1]))
    shown = [scarce[index] for index in sorted(fullest_first[:MOST_TILES])]  # a tile keeps its place as usage moves
    return {
        "shown": [_tile(root, quota, names_tree=len(roots) > 1) for root, quota in shown],
        "more": len(scarce) - len(shown),
    }


def _fullness(quota: QuotaSummary) -> float:
    figures = _Amounts.of(quota)
    return figures.used / (figures.nominal or 1)


def _tile(root: QueueSummary, quota: QuotaSummary, *, names_tree: bool) -> Json:
    states = [
        {"state": state, "amount": rounded(amount, quota.resource)}
        for state, amount in _what_is_unused(root, quota).items()
        if amount
    ]
    return _quota(quota, most_lent=0) | {"tree": root.name if names_tree else "", "unused": states}


def _what_is_unused(root: QueueSummary, quota: QuotaSummary) -> dict[str, int]:
    """Divide a tree's unused quota by who could use it. If there is none, the tree is full."""
    active = []
    for queue in _cluster_queues(root):
        if not queue.trouble:
            active += _alike(queue, quota)
    whole = _Amounts.of(quota)
    if not active:
        return {"stopped": whole.unused}

    idle = min(whole.idle, whole.unused)
    guaranteed = min(whole.unused - idle, _unused_guarantees(root, quota))
    rest = whole.unused - idle - guaranteed
    stopped = 0
    for queue in _cluster_queues(root):
        if queue.trouble:
            stopped += sum(figures.unused for figures in _alike(queue, quota))
    stopped = min(rest, stopped)
    return {"idle": idle, "guaranteed": guaranteed, "stopped": stopped, "promised": rest - stopped}


def _unused_guarantees(cohort: QueueSummary, quota: QuotaSummary) -> int:
    """Sum what the active members below a cohort neither use nor lend."""
    total = 0
    for member in cohort.members:
        if not member.trouble:
            total += sum(max(0, figures.guarantee - figures.used) for figures in _alike(member, quota))
            total += _unused_guarantees(member, quota)
    return total


def _alike(queue: QueueSummary, quota: QuotaSummary) -> list[_Amounts]:
    """List the queue's figures for the same flavor and resource: one, or none if it has no such quota."""
    slot = (quota.flavor, quota.resource)
    return [_Amounts.of(each) for each in queue.quotas if (each.flavor, each.resource) == slot]
