"""Checks the minimum of a described job against what its operator allows."""

from collections.abc import Iterator, Sequence

from tidegate.api import names
from tidegate.api.codec import field_path
from tidegate.api.description import Elastic
from tidegate.api.fields import Json
from tidegate.api.paths import parse_path, value_at
from tidegate.integrations.described_pod_sets import FoundPodSet
from tidegate.integrations.generic import GenericJob, annotation, minimum_key, read_flag

_CHOICE = annotation(names.ELASTIC_POD_SET_ANNOTATION)


def minimum_faults(
    job: GenericJob, found: Sequence[FoundPodSet], elastic_set: FoundPodSet | None, data: Json
) -> Iterator[str]:
    given = job.metadata.annotations
    able = [pods.name for pods in found if pods.can_be_elastic]
    chosen = given.get(names.ELASTIC_POD_SET_ANNOTATION, "")
    source = minimum_key(job.metadata)
    choices = ", ".join(able)
    if chosen and chosen.lower() not in able:
        yield f"{_CHOICE}: {chosen[:64]!r} is not among the pod sets that can be elastic: {choices or 'none'}"
    elif elastic_set and job.minimum:
        yield from _bound_faults(job, job.minimum, elastic_set, data)
    elif elastic_set or not source:
        return
    elif not able:
        yield f"{annotation(source)}: no pod set of this {job.kind.kind} can run with fewer pods than it asks for"
    elif len(able) > 1 and not chosen:
        yield f"{_CHOICE}: must say which pod set the minimum is for: {choices}"
    else:
        yield f"{annotation(source)}: a pod set whose replicas have several pods each cannot be elastic"


def bounds_on(pods: FoundPodSet, data: Json) -> dict[str, int]:
    """The operator's own lower bounds on the elastic pod set, by their paths."""
    elastic = pods.described.elastic
    if elastic is None:
        return {}
    bounds = _first_number(data, elastic.at_least, elastic.at_most)
    if pods.least_replicas and pods.described.min_replicas:
        bounds[pods.field(pods.described.min_replicas)] = pods.least_replicas
    return bounds


def _bound_faults(job: GenericJob, minimum: int, pods: FoundPodSet, data: Json) -> Iterator[str]:
    elastic = pods.described.elastic
    if elastic is None:
        return
    for path, least in bounds_on(pods, data).items():
        if minimum < least:
            yield f"{annotation(minimum_key(job.metadata))}: {minimum} is below the {least} of {path}"
    if elastic.at_most:
        yield from _upper_bound_faults(max(job.size, pods.replicas), pods, elastic, data)
    if not elastic.resizes and read_flag(job.metadata.annotations.get(names.RESIZE_ANNOTATION)):
        cause = f"a {job.kind.kind} can start with fewer pods, but its operator does not resize it while it runs"
        yield f"{annotation(names.RESIZE_ANNOTATION)}: {cause}"


def _upper_bound_faults(wanted: int, pods: FoundPodSet, elastic: Elastic, data: Json) -> Iterator[str]:
    for path, most in _first_number(data, elastic.at_most, elastic.at_least).items():
        if wanted > most:
            cause = f"must not be above the {most} of {path}, as no more can take part"
            cure = "" if path == elastic.at_most else f"; set {elastic.at_most} too"
            yield f"{field_path(pods.replicas_path)}: {cause}{cure}"


def _first_number(data: Json, *paths: str | None) -> dict[str, int]:
    """The first of these paths that leads to a number, with that number. It is empty if none does."""
    for path in paths:
        if not path:
            continue
        value = value_at(data, parse_path(path))
        if isinstance(value, int):
            return {path: value}
    return {}
