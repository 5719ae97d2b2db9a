"""Chooses the resources that the terminal and the report show. A history of GPUs alone says nothing of cpu."""

from collections.abc import Sequence

from tidegate.api.fields import Json
from tidegate.api.quantity import by_scarcity


def shown_resources(scenarios: Sequence[Json]) -> list[str]:
    """Those that a Job held in some scenario. If there are none, all that the queues cover."""
    covered = _covered(scenarios)
    unused = unused_resources(scenarios)
    return [name for name in covered if name not in unused] or covered


def unused_resources(scenarios: Sequence[Json]) -> list[str]:
    """Those that no Job held in any scenario."""
    used = {each["name"] for scenario in scenarios for each in scenario["total"]["resources"] if each["used"]}
    return [name for name in _covered(scenarios) if name not in used]


def resource_of(row: Json, name: str) -> Json | None:
    """The figures of one resource in a queue, a flavor or the whole cluster, if it covers that resource."""
    return next((each for each in row["resources"] if each["name"] == name), None)


def quota_of(row: Json, name: str) -> float:
    resource = resource_of(row, name)
    return resource["nominalQuota"] if resource else 0


def _covered(scenarios: Sequence[Json]) -> list[str]:
    names = {each["name"] for scenario in scenarios for each in scenario["total"]["resources"]}
    return sorted(names, key=by_scarcity)
