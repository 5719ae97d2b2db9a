"""Integration: how the objects of one queued kind are watched, read and reviewed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tidegate.api.codec import dump, parse
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta, OwnerReference
from tidegate.api.paths import Path, with_value
from tidegate.api.workload import Workload
from tidegate.api.writes import merged
from tidegate.integrations.generic import GenericJob


@dataclass
class Verdict:
    """What the webhook does with a write."""

    changes: dict[Path, Any] = field(default_factory=dict)  # None removes the field
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    waiting: GenericJob | None = None  # the job, if its owner should hear what would keep it from starting
    defaults: dict[Path, Any] = field(default_factory=dict)  # further changes, but not of a field that the writer set


class ReviewContext(Protocol):
    """What a review needs to know of the other objects."""

    configuration: Configuration

    def manages(self, job: GenericJob) -> bool: ...
    def queues(self, kind: Kind[Any], metadata: ObjectMeta) -> bool: ...
    def is_child(self, kind: Kind[Any], metadata: ObjectMeta) -> bool | None: ...
    def default_labels(self, job: ObjectMeta, kind: Kind[Any]) -> dict[str, str]: ...


class Integration(ABC):
    """One entry of `integrations.frameworks`. The watches, the rights and the webhooks follow from its attributes."""

    framework: str
    kind: Kind[Any]
    short_name: str = ""  # kubectl's
    needs: tuple[str, ...] = ()  # the frameworks that it turns on with itself
    child_frameworks: tuple[str, ...] = ()  # those that it runs its pods through; they are watched, but not queued
    watched: bool = True  # False if only the webhook has work to do
    label_selector: str = ""  # of its watch: KEY or KEY=VALUE
    outline: type[Any] | None = None  # a model of the fields that it relies on, to check files against
    patches_status: bool = False
    guards_scale: bool = False  # its scale subresource must not get round the review
    makes_jobs: bool = False  # its grant covers the objects that it owns, of any kind, and not only its pods
    makes_pods: bool = True

    @abstractmethod
    def read(self, source: Any, earlier: GenericJob | None = None) -> GenericJob:
        """Read an object that is in no group. `earlier` is a reading of an older version, to save work with."""

    @abstractmethod
    def review(self, old: Any, new: Any, cluster: ReviewContext) -> Verdict:
        """Review a write by anyone but the controller. `old` is None on creation.

        The API server may show us our own amendments again, so reviewing an amended object must change nothing.
        """

    def created(self, source: Object, cluster: ReviewContext) -> tuple[Object, Verdict]:
        """The object as the webhook would leave it on its creation, and the verdict."""
        data = dump(source)
        verdict = self.review(None, parse(self.kind.model, data), cluster)
        for path, value in verdict.changes.items():
            if value is None:
                removal = with_value({}, path, None)
                data = merged(data, removal)
            else:
                data = with_value(data, path, value)
        return parse(self.kind.model, data), verdict

    def is_selected(self, metadata: ObjectMeta) -> bool:
        """Whether its watch reports the object."""
        key, _, value = self.label_selector.partition("=")
        if not key:
            return True
        return key in metadata.labels and value in ("", metadata.labels[key])

    def group_of(self, source: Any) -> str:
        """The key of the job that the object is a member of, or "" if it is a job by itself."""
        return ""

    def read_group(self, members: Sequence[Any], earlier: GenericJob | None = None) -> GenericJob:
        """Read the job that these objects make up together. This must not raise."""
        raise NotImplementedError

    def job_uid(self, workload: Workload, owner: OwnerReference) -> str:
        """The uid of the job that a Workload serves, given its owner of this kind."""
        return owner.uid
