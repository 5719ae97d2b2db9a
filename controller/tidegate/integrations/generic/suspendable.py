"""SuspendableJob: a job that is held by a suspend field, where other kinds have a gate on each pod."""

from abc import abstractmethod
from collections.abc import Sequence

from tidegate.api import names
from tidegate.api.fields import Json, read_count
from tidegate.api.meta import Object
from tidegate.api.pod import PodTemplate
from tidegate.api.writes import Write
from tidegate.integrations.generic.job import GenericJob, SizeChange
from tidegate.integrations.pod_templates import has_pod_set_info


class SuspendableJob(GenericJob):
    """One write starts all its pods. That write also changes its templates and its size, which a restore undoes."""

    __slots__ = ("wanted_parallelism",)

    def __init__(self, source: Object) -> None:
        super().__init__(source)
        # The owner's size, kept in an annotation while the size field holds the granted one.
        self.wanted_parallelism = read_count(source.metadata.annotations.get(names.WANTED_PARALLELISM_ANNOTATION))

    @abstractmethod
    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]: ...

    @property
    def awaits_start(self) -> bool:
        return self.suspended

    @property
    def size_change(self) -> SizeChange:
        if self.wanted_parallelism is None or self.suspended:
            return SizeChange.REQUEUES
        return SizeChange.RESIZES

    @property
    def makes_unlabelled_pods(self) -> bool:
        return not self.prebuilt_name and not any(has_pod_set_info(pods.template) for pods in self.pod_sets)


def wanted_parallelism_patch(wanted: int | None) -> Json:
    """The patch that notes the owner's size, or that removes the note."""
    text = None if wanted is None else str(wanted)
    return {"metadata": {"annotations": {names.WANTED_PARALLELISM_ANNOTATION: text}}}
