"""A job that has run, here or on another scheduler, and the kind that stands in for one with several pod sets."""

from collections.abc import Sequence
from typing import NamedTuple

from tidegate.api import kinds, names
from tidegate.api.description import Description
from tidegate.api.fields import Json
from tidegate.api.meta import ObjectMeta
from tidegate.integrations.described import DescribedJob

_MAIN = "main"
_DESCRIPTION = Description.model_validate(
    {
        "apiVersion": f"{names.OWN_GROUP}/v1",
        "kind": "PastJob",
        "plural": "pastjobs",
        "suspend": "spec.suspend",
        "podSets": [{"each": "spec.podSets", "nameFrom": "name", "replicas": "count", "elastic": {"names": [_MAIN]}}],
    }
)
_KIND = kinds.unstructured(_DESCRIPTION.api_version, _DESCRIPTION.kind, _DESCRIPTION.plural)


class ReplayError(ValueError):
    """The history does not go with the queues."""


class PastPods(NamedTuple):
    """One pod set of a past job."""

    pods: int
    requests: tuple[tuple[str, int], ...]  # of one pod, in thousandths
    flavors: tuple[str, ...]


class PastShape(NamedTuple):
    """What a past job asked for. Jobs of one shape share one reading, which keeps a long history small."""

    namespace: str = ""
    queue: str = ""
    cluster_queue: str = ""  # where its queue led, in case that is not among the objects
    pods: int = 1
    requests: tuple[tuple[str, int], ...] = ()  # of one pod, in thousandths
    completions: int | None = None  # if not one for each pod
    minimum: int | None = None
    resize: bool | None = None
    priority: int | str | None = None  # a value, or the name of a class
    limit: int | None = None
    backfill: bool = False
    flavors: tuple[str, ...] = ()
    node_selector: tuple[tuple[str, str], ...] = ()
    other_pod_sets: tuple[PastPods, ...] = ()  # the minimum is not for these

    @property
    def pod_sets(self) -> tuple[PastPods, ...]:
        return PastPods(self.pods, self.requests, self.flavors), *self.other_pod_sets


class PastJob(NamedTuple):
    name: str
    arrival: float  # seconds, from any origin
    run: float  # of one pod
    shape: PastShape


class ReplayedPodSets(DescribedJob):
    """Stands in for a past job that had several pod sets. A minimum is for the first."""

    def __init__(self, metadata: ObjectMeta, counts: Sequence[int], templates: Sequence[Json]) -> None:
        pod_sets = []
        for index, (count, template) in enumerate(zip(counts, templates, strict=True)):
            name = f"other-{index}" if index else _MAIN
            pod_sets.append({"name": name, "count": count, "template": template})
        super().__init__(_DESCRIPTION, _KIND.model(metadata=metadata, spec={"suspend": True, "podSets": pod_sets}))
