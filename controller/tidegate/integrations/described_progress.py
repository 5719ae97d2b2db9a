"""Reads from a described job's status how far each of its pod sets has got, and whose turn it is."""

from collections.abc import Sequence
from typing import Any

from tidegate.api.description import Progress, all_hold
from tidegate.api.fields import Json
from tidegate.api.paths import EVERY, parse_path, value_at, values_at
from tidegate.integrations.described_pod_sets import FoundPodSet


class JobProgress:
    """The progress of one job. All counts are of replicas, each of which may have several pods."""

    def __init__(self, described: Progress, data: Json, found: Sequence[FoundPodSet]) -> None:
        self._described = described
        self._data = data
        self._found = found
        self._counts = _counts_by_name(described, data)
        self._in_order = described.in_order_when is not None and all_hold(described.in_order_when, data)

    def done_for_good(self, pods: FoundPodSet) -> int:
        """The replicas that have succeeded and will not run again."""
        restarts_when = self._described.restarts_when
        if restarts_when is not None and all_hold(restarts_when, self._data):
            return 0
        if pods.own_value(self._data, pods.described.ttl) is not None:
            return 0
        return self._count(pods, self._described.succeeded)

    def has_successes(self) -> bool:
        return any(self._count(pods, self._described.succeeded) for pods in self._found)

    def started(self, pods: FoundPodSet) -> int:
        """The replicas that are ready or have ended. What a failure means is for the operator to say."""
        described = self._described
        return sum(self._count(pods, field) for field in (described.ready, described.succeeded, described.failed))

    @property
    def has_stages(self) -> bool:
        return self._in_order or any(map(self._dependencies, self._found))

    def due(self) -> list[FoundPodSet]:
        """The pod sets whose turn has come. The operator makes no pod for the others yet."""
        return [pods for index, pods in enumerate(self._found) if self._has_begun(pods) or self._may_begin(index)]

    def _has_begun(self, pods: FoundPodSet) -> bool:
        return self.started(pods) > 0 or self._count(pods, self._described.active) > 0

    def _may_begin(self, index: int) -> bool:
        if self._in_order and any(self.started(earlier) < earlier.replicas for earlier in self._found[:index]):
            return False
        return all(map(self._is_met, self._dependencies(self._found[index])))

    def _dependencies(self, pods: FoundPodSet) -> list[Any]:
        return [*values_at(pods.own_value(self._data, pods.described.depends_on), (EVERY,))]

    def _is_met(self, dependency: Any) -> bool:
        name = str(value_at(dependency, ("name",))).lower()
        awaited = next((pods for pods in self._found if pods.name == name), None)
        if awaited is None:
            return True  # so that a stage which can never begin does not escape the timeout
        if value_at(dependency, ("status",)) == "Complete":
            return self._count(awaited, self._described.succeeded) >= awaited.replicas
        return self.started(awaited) >= awaited.replicas

    def _count(self, pods: FoundPodSet, field: str | None) -> int:
        if not field:
            return 0
        count = value_at(self._counts.get(pods.name), parse_path(field))
        return count if isinstance(count, int) else 0


def _counts_by_name(described: Progress, data: Json) -> Json:
    items = value_at(data, parse_path(described.each))
    if isinstance(items, dict):
        return {name.lower(): item for name, item in items.items()}
    name_path = parse_path(described.name_from)
    return {str(value_at(item, name_path)).lower(): item for item in values_at(items, (EVERY,))}
