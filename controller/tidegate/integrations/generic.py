"""GenericJob, which is all that the lifecycle knows of a job, and the labels and annotations that every kind has."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

from tidegate.api import names
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.kinds import JOB, Kind
from tidegate.api.meta import Condition, Object, ObjectMeta, OwnerReference
from tidegate.api.pod import PodTemplate
from tidegate.api.timestamps import latest
from tidegate.api.validation.syntax import name_faults
from tidegate.api.validation.templates import unsupported_key_faults
from tidegate.api.validation.topology import pod_sets_faults
from tidegate.api.workload import PodSetUpdate, Workload
from tidegate.api.writes import Write
from tidegate.integrations.pod_templates import has_pod_set_info

POD_GROUP = "podgroup"  # what stands for the kind in the name of a group

_BATCH_JOBS = {(JOB.group, JOB.kind)}
_FLAGS = (
    names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION,
    names.RESIZE_ANNOTATION,
    names.HOLD_ANNOTATION,
    names.BACKFILL_ANNOTATION,
)
_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_FALSE = ("false", "False", "FALSE", "f", "F", "0")


class JobPodSet(NamedTuple):
    name: str
    wanted: int  # the most pods that it can use at once, at the size that its owner asks for
    current: int  # the size that the object has now
    template: PodTemplate
    raw_template: Json  # to copy it, use the job's `whole_template`


class PodSetInfo(NamedTuple):
    """What an admission gives one pod set: a count, and additions to its template."""

    granted: int
    updates: Sequence[PodSetUpdate]


class StartFacts(NamedTuple):
    """What tells whether a child of a job that is about to start is left over from an earlier spec or run."""

    infos: Sequence[PodSetInfo]  # what the start will add to its templates
    admitted_at: float
    pod_requests: Callable[[PodTemplate], Mapping[str, int]]
    flavor_labels: Set[str]  # the keys of the node labels of the flavors that it has had


class TemplateDropped(Exception):
    """The job must be read again for its whole template."""

    def __init__(self, job: "GenericJob") -> None:
        self.job = job


class GenericJob(ABC):
    """An immutable reading of one job. A malformed annotation reads as unset, and `faults` names it.

    A method that returns writes returns none once its work is done. They are sent together, in any order.
    """

    __slots__ = ("metadata", "minimum", "source", "wanted_parallelism")

    kind: Kind[Any]
    pod_sets: tuple[JobPodSet, ...]
    elastic: int = 0  # the index of the pod set that a minimum is for. The others never change size.
    suspended: bool
    has_run: bool  # it runs, or has not been restored since it did
    resizable: bool  # while it runs
    winding_down: bool  # it makes no more pods, whatever its size
    active_pods: int | None  # according to its own status, which can lag; None if that does not say
    ready_pods: int | None
    outcome: Condition | None  # set once it is settled how it ends; its last pods may still be stopping
    succeeded: bool
    stops_its_pods: bool = True  # once it has an outcome
    ends_at_first_success: bool = False  # it makes no more pods once one has succeeded, and ends with the last
    size_is_final: bool = False  # a new size would now change its outcome, or be ignored
    exemption: str = ""  # why it is not queued, whatever its labels say, as "field: cause"
    is_group: bool = False  # it is several objects, and its Workload has its name

    def __init__(self, source: Object) -> None:
        self.source, self.metadata = source, source.metadata
        self.minimum = read_count(source.metadata.annotations.get(names.MIN_PARALLELISM_ANNOTATION)) or None
        # The owner's size, kept in an annotation while the size field holds the granted one.
        self.wanted_parallelism = read_count(source.metadata.annotations.get(names.WANTED_PARALLELISM_ANNOTATION))

    @abstractmethod
    def start(self, infos: Sequence[PodSetInfo]) -> list[Write]:
        """Let it run as granted. Each write must fail if the object has changed since this reading."""

    @abstractmethod
    def resize(self, granted: int) -> list[Write]:
        """Fit the running elastic pod set to this count. A write that raises its size has `adds_pods`."""

    @abstractmethod
    def stop(self) -> list[Write]:
        """Tell all its pods to stop."""

    @abstractmethod
    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]:
        """Undo `start` on a stopped job. Without the original templates, only our labels can be removed."""

    @abstractmethod
    def work_left(self, size: int, pod_set: int = 0) -> int:
        """For how many pods of that pod set there is still work. `size` stands in where the total is not fixed."""

    @abstractmethod
    def pods_ready(self, needed: int) -> bool:
        """Whether the fixed pod sets, and that many pods of the elastic one, are ready or have succeeded."""

    @property
    def was_found_running(self) -> bool:
        """Whether it started without an admission, as in an outage of ours."""
        return not self.suspended and self.makes_unlabelled_pods

    @property
    def makes_unlabelled_pods(self) -> bool:
        """Whether any pods that it has are from templates without our labels. A stop does not change that."""
        return not (self.prebuilt_name or self.has_pod_set_info)

    @property
    def has_pod_set_info(self) -> bool:
        """Whether its templates have what a start adds to them."""
        return any(has_pod_set_info(pods.template) for pods in self.pod_sets)

    @property
    def resumable(self) -> bool:
        """Whether it would go on after a stop. If not, Kubernetes would take the stop for its success."""
        return not self.winding_down or self.outcome is not None or self.is_gone

    def fail(self, message: str) -> list[Write]:
        """End it as failed, with this message. Only a job that `ends_at_first_success` is asked to."""
        raise NotImplementedError

    def status_agrees(self, running: int) -> bool:
        """Whether its status shows that its controller has caught up with that many running pods."""
        return self.active_pods in (None, running)

    def first_index(self, pod_set: str) -> int:
        """The index that the first pod of that pod set has in its labels."""
        return 0

    def rank_labels(self, pod_set: int) -> Json:
        """The fields of that pod set's `topologyRequest` that name the labels with its pods' indexes."""
        return {}

    @property
    def stage(self) -> str:
        """Where its pod sets start one after another, those whose turn has come. Otherwise ""."""
        return ""

    @property
    def stranded_pod_sets(self) -> Sequence[str]:
        """The pod sets of which its operator, having been told to stop, will delete no more pods."""
        return ()

    @property
    def resumes_children(self) -> bool:
        """Whether its operator surely passes a start on to the children that exist."""
        return True

    def renew_children(self, children: Collection["GenericJob"], facts: StartFacts) -> list[Write]:
        """Mend or delete the suspended children that would run other pods than its own templates and sizes say."""
        return []

    @property
    def is_trimmed(self) -> bool:
        """Whether the parts of its templates that no decision rests on have been dropped."""
        return False

    def whole_template(self, pods: JobPodSet) -> Json:
        """All of that pod set's template, for a copy."""
        if self.is_trimmed:
            raise TemplateDropped(self)
        return pods.raw_template

    @property
    def templates(self) -> dict[str, PodTemplate]:
        """Its pod templates by their paths, for warnings."""
        return {"spec.template": self.pod_sets[0].template} if self.pod_sets else {}

    @property
    def members(self) -> Sequence[ObjectMeta]:
        """The objects that it consists of. They own its Workload."""
        return (self.metadata,)

    @property
    def least_minimum(self) -> int | None:
        """The lowest minimum that it could be given, or None if it cannot start with fewer pods."""
        return None

    @property
    def subject(self) -> ObjectMeta:
        """The object that Events about it go to."""
        return self.metadata

    @property
    def is_gone(self) -> bool:
        """Whether it will have no more pods, whatever it is granted. Its Workload goes with the last of them."""
        return self.metadata.deletion_timestamp is not None

    @property
    def ended_at(self) -> float:
        """When it ended, by its own status, or 0 if that does not say."""
        return latest([self.outcome.last_transition_time]) if self.outcome else 0

    @property
    def lacking(self) -> str:
        """A sentence that says which of its members are missing, or "". Without them it is not admitted."""
        return ""

    @property
    def needs_uid_label(self) -> bool:
        """Whether its pods must get the label that names their Workload, in order to be counted."""
        return True

    @property
    def key(self) -> str:
        return job_key(self.kind, self.metadata.key, self.is_group)

    @property
    def reference(self) -> str:
        """How to name it in a command: `train`, or `jobset/train`."""
        return self.key.partition("/")[2]

    @property
    def size(self) -> int:
        """The wanted count of the elastic pod set."""
        return self.pod_sets[self.elastic].wanted

    @property
    def total(self) -> int:
        """The wanted count of all pod sets."""
        return sum(pods.wanted for pods in self.pod_sets)

    @property
    def queue_name(self) -> str:
        return self.metadata.labels.get(names.QUEUE_LABEL, "")

    @property
    def prebuilt_name(self) -> str:
        key = names.PREBUILT_WORKLOAD_LABEL  # also an annotation, for names too long for a label
        return self.metadata.labels.get(key) or self.metadata.annotations.get(key, "")

    @property
    def pod_priority_class(self) -> str:
        return next(filter(None, (pods.template.spec.priority_class_name for pods in self.pod_sets)), "")

    @property
    def time_limit(self) -> int | None:
        return read_count(self.metadata.labels.get(names.MAX_EXEC_TIME_LABEL)) or None

    @property
    def on_hold(self) -> bool:
        return bool(read_flag(self.metadata.annotations.get(names.HOLD_ANNOTATION)))

    @property
    def backfills(self) -> bool:
        return bool(read_flag(self.metadata.annotations.get(names.BACKFILL_ANNOTATION)))

    def faults(self) -> list[str]:
        """What keeps the job from getting a Workload, each as "field: cause"."""
        return list(self._metadata_faults())

    def _metadata_faults(self) -> Iterator[str]:
        labels, given = self.metadata.labels, self.metadata.annotations
        for key in (names.QUEUE_LABEL, names.PREBUILT_WORKLOAD_LABEL):
            if labels.get(key):
                yield from name_faults(label(key), labels[key])
        if (key := names.MAX_EXEC_TIME_LABEL) in labels and self.time_limit is None:
            yield f"{label(key)}: must be a whole number of seconds above 0, not {labels[key]!r}"
        for key, least in ((names.MIN_PARALLELISM_ANNOTATION, 1), (names.WANTED_PARALLELISM_ANNOTATION, 0)):
            if key in given and ((count := read_count(given[key])) is None or count < least):
                yield f"{annotation(key)}: must be a whole number of pods, at least {least}, not {given[key][:64]!r}"
        if prebuilt := given.get(names.PREBUILT_WORKLOAD_LABEL):
            yield from name_faults(annotation(names.PREBUILT_WORKLOAD_LABEL), prebuilt)
        for key in _FLAGS:
            if key in given and read_flag(given[key]) is None:
                yield f'{annotation(key)}: must be "true" or "false", not {given[key][:64]!r}'
        yield from unsupported_key_faults("metadata", self.metadata)
        yield from pod_sets_faults(self.metadata, {pods.name: pods.template for pods in self.pod_sets})


def job_key(kind: Kind[Any], key: str, is_group: bool = False) -> str:
    """What tells a job from all others: namespace/name, with its kind before the name unless it is a Job."""
    return key if kind is JOB else key.replace("/", f"/{POD_GROUP if is_group else kind.kind.lower()}/", 1)


def group_uid(namespace: str, name: str) -> str:
    """What stands for the uid of a group, which is no object."""
    return "group-" + hashlib.sha256(f"{namespace}/{name}".encode()).hexdigest()[:32]


def owner_of(workload: Workload, queued: Container[tuple[str, str]] = _BATCH_JOBS) -> OwnerReference | None:
    """The reference to the Workload's job, if its API group and kind are `queued`. See `Frameworks.owner_of`."""
    for owner in workload.metadata.owner_references:
        if (owner.group, owner.kind) in queued:
            return owner
    return None


def job_uid_of(workload: Workload, queued: Container[tuple[str, str]] = _BATCH_JOBS) -> str:
    """The uid of the job that the Workload serves or served, or "". Orphaning leaves only the label."""
    metadata = workload.metadata
    if owner := owner_of(workload, queued):
        is_group = owner.kind == "Pod" and read_flag(metadata.annotations.get(names.GROUP_WORKLOAD_ANNOTATION))
        return group_uid(metadata.namespace, metadata.name) if is_group else owner.uid
    return "" if metadata.owner_references else metadata.labels.get(names.JOB_UID_LABEL, "")


def earlier_job_uids(workload: Workload | None) -> list[str]:
    """The uids that the Workload's adopted pods may still carry."""
    return workload.metadata.annotations.get(names.EARLIER_JOBS_ANNOTATION, "").split() if workload else []


def wanted_parallelism_patch(wanted: int | None) -> Json:
    return {"metadata": {"annotations": {names.WANTED_PARALLELISM_ANNOTATION: None if wanted is None else str(wanted)}}}


def read_count(text: str | None) -> int | None:
    readable = text is not None and text.isascii() and text.isdecimal() and len(text) <= len(str(INT32_MAX))
    return int(text) if text and readable and int(text) <= INT32_MAX else None


def read_flag(text: str | None) -> bool | None:
    return True if text in _TRUE else False if text in _FALSE else None


def label(key: str) -> str:
    return f"metadata.labels[{key}]"


def annotation(key: str) -> str:
    return f"metadata.annotations[{key}]"
