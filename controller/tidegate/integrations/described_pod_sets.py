"""Finds the pod sets of an object where its kind's description says that they are."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tidegate.api.codec import field_path
from tidegate.api.description import Description, PodSetDescription, all_hold
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.paths import Path, parse_path, value_at, with_value


class FoundPodSet(NamedTuple):
    name: str
    described: PodSetDescription
    place: Path
    replicas: int
    least_replicas: int  # that the operator would run
    most_replicas: int
    pods_per_replica: int
    template: Json  # as the object has it, or the operator's default
    charged_template: Json  # with the containers that the operator adds

    @property
    def template_path(self) -> Path:
        return self.place + parse_path(self.described.template)

    @property
    def replicas_path(self) -> Path:
        return self.place + parse_path(self.described.replicas or "")

    @property
    def pods_to_stop_path(self) -> Path | None:
        elastic = self.described.elastic
        return self.place + parse_path(elastic.pods_to_stop) if elastic and elastic.pods_to_stop else None

    @property
    def most_pods(self) -> int:
        """The most pods that the operator would run, whatever its replicas say."""
        return self.most_replicas * self.pods_per_replica

    def own_value(self, data: Json, inner: str | None) -> Any:
        """The value at a path that begins at this pod set's place, or None."""
        if not inner:
            return None
        return value_at(data, self.place + parse_path(inner))

    def field(self, inner: str | None) -> str:
        """A path that begins at this pod set's place, as a message names it."""
        return field_path(self.place + parse_path(inner or ""))

    @property
    def can_be_elastic(self) -> bool:
        elastic = self.described.elastic
        return elastic is not None and (not elastic.names or self.name in elastic.names)


def find_pod_sets(description: Description, data: Json, faults: list[str]) -> list[FoundPodSet]:
    """The object's pod sets, in order. What cannot be read is added to `faults`, and read as if it were unset."""
    found = []
    for described in description.pod_sets:
        if all_hold(described.when, data):
            for name, place in _places(described, data, faults):
                found.append(_read(name, described, place, data, faults))
    return found


def _places(described: PodSetDescription, data: Json, faults: list[str]) -> Iterator[tuple[str, Path]]:
    """The name and the place of each pod set. Names are in lower case, as a Workload's must be."""
    place = parse_path(described.each or described.at or "spec")
    found = value_at(data, place)
    if found is None:
        if described.required:
            faults.append(f"{field_path(place)}: must be given")
        return
    if described.name:
        yield described.name, place
    elif described.name_from and isinstance(found, list):
        for index, item in enumerate(found):
            yield str(value_at(item, parse_path(described.name_from)) or "").lower(), (*place, index)
    elif not described.name_from and isinstance(found, dict):
        ranks = {name: rank for rank, name in enumerate(described.order)}
        for key in sorted(found, key=lambda key: (ranks.get(key.lower(), len(ranks)), key)):
            yield key.lower(), (*place, key)
    else:
        faults.append(f"{field_path(place)}: must be {'a list' if described.name_from else 'an object'}")


def _read(name: str, described: PodSetDescription, place: Path, data: Json, faults: list[str]) -> FoundPodSet:
    def count(inner: str | None, unset: int) -> int:
        if not inner:
            return unset
        path = place + parse_path(inner)
        value = value_at(data, path)
        if value is None:
            return unset
        if type(value) is int and 0 <= value <= INT32_MAX:
            return value
        faults.append(f"{field_path(path)}: must be a whole number from 0 to {INT32_MAX}")
        return unset

    first, *caps = described.pods_per_replica or (None,)
    per_replica = max(1, count(first, 1))
    for cap in caps:
        per_replica = min(per_replica, count(cap, INT32_MAX))
    least = count(described.min_replicas, 0)
    most = max(least, count(described.max_replicas, INT32_MAX))
    if described.suspend and value_at(data, place + parse_path(described.suspend)) is True:
        most = 0
    path = place + parse_path(described.template)
    template = value_at(data, path) or _default_template(described, data)
    if not isinstance(value_at(template, ("spec",)), dict):
        faults.append(f"{field_path(path)}: must be a pod template, with a spec")
        template = {"spec": {}}
    replicas = max(least, count(described.replicas, 1))
    return FoundPodSet(
        name, described, place, replicas, least, most, per_replica, template, _charged(described, template, data)
    )


def _default_template(described: PodSetDescription, data: Json) -> Any:
    template = described.default_template
    if not template or not described.default_image:
        return template
    image = value_at(data, parse_path(described.default_image))
    if not image:
        return template
    return with_value(template, ("spec", "containers", 0, "image"), image)


def _charged(described: PodSetDescription, template: Json, data: Json) -> Json:
    """The template with the containers that the operator adds."""
    for addition in described.additions:
        if not all_hold(addition.when, data):
            continue
        for field in ("initContainers", "containers"):
            present = value_at(template, ("spec", field)) or []
            added = value_at(addition.template, ("spec", field)) or []
            if added and isinstance(present, list):
                template = with_value(template, ("spec", field), present + [c for c in added if c not in present])
    return template
