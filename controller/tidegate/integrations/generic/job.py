"""GenericJob, which is all that the lifecycle knows of a job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from tidegate.api.fields import Json
from tidegate.api.kinds import Kind
from tidegate.api.meta import Condition, ObjectMeta
from tidegate.api.pod import PodTemplate
from tidegate.api.timestamps import latest
from tidegate.api.validation.topology import pod_sets_faults
from tidegate.api.workload import PodSet, PodSetUpdate, Workload
from tidegate.api.writes import Step, Write
from tidegate.integrations.generic.context import JobContext
from tidegate.integrations.generic.identity import job_key
from tidegate.integrations.generic.pod_counts import ChosenPods
from tidegate.integrations.generic.settings import QueueSettings

# The types of an `outcome` whose time, if it has one, is when the job's last pod stopped.
PODS_HAVE_STOPPED = ("Complete", "Failed")


class JobPodSet(NamedTuple):
    name: str
    wanted: int  # the most pods that it can use at once, at the size that its owner asks for
    current: int  # the size that the object has now
    template: PodTemplate
    raw_template: Json  # to copy it, use the job's `whole_template`
    is_from_pod: bool = False  # the template was read from a pod, so it has the tolerations that the API server adds


class PodSetInfo(NamedTuple):
    """What an admission gives one pod set. Each count is a total, which includes the pods that run already."""

    granted: int  # the size to run with
    charged: int  # the pods that quota is held for; fewer than were granted once some work is done
    live: int  # the pods that occupy that quota now, those that are stopping included
    updates: Sequence[PodSetUpdate]  # additions to its template

    @property
    def room(self) -> int:
        """How many more pods may start now."""
        return max(0, self.charged - self.live)


class SizeChange(Enum):
    """What follows when the owner changes the size of a job that has quota."""

    REQUEUES = auto()  # it needs a new admission
    RESIZES = auto()  # we shrink it, or let it grow when quota is free
    SCALES = auto()  # it makes or deletes the pods by itself, and the new ones queue for the difference


class StopChoice(Enum):
    """Who says which pods a shrink stops."""

    OURS = auto()
    NEWEST = auto()  # its controller, which takes those that are not ready and then the newest, as we would
    HIGHEST_INDEXES = auto()  # its controller, which always takes those
    ANY = auto()  # its controller, by rules of its own


class Replacement(NamedTuple):
    """What becomes of a pod that is lost, or that cannot run on its node."""

    in_workload: bool = True  # a new pod takes its place in the same Workload
    others_go_on: bool = False  # each pod is of use without the others, so they run on for however long that takes
    maker: str = ""  # if not `in_workload`: the uid of an owner that simply makes another, with a new Workload


class TemplateDropped(Exception):
    """The job must be read again for its whole template."""

    def __init__(self, job: "GenericJob") -> None:
        self.job = job


class GenericJob(QueueSettings, ABC):
    """An immutable reading of one job.

    A method that returns writes returns none once its work is done. They are sent together, in any order.
    """

    __slots__ = ()

    # What it is

    kind: Kind[Any]
    is_group: bool = False  # it is several objects, and its Workload has its name
    exemption: str = ""  # why it is not queued, whatever its labels say, as "field: cause"

    @property
    def key(self) -> str:
        return job_key(self.kind, self.metadata.key, self.is_group)

    @property
    def reference(self) -> str:
        """How to name it in a command: `train`, or `jobset/train`."""
        return self.key.partition("/")[2]

    @property
    def members(self) -> Sequence[ObjectMeta]:
        """The objects that it consists of. They own its Workload."""
        return (self.metadata,)

    @property
    def subject(self) -> ObjectMeta:
        """The object that Events about it go to."""
        return self.metadata

    @property
    def is_service(self) -> bool:
        """Whether it never ends by itself, so that nobody can wait for its quota."""
        return False

    # What it asks for

    pod_sets: tuple[JobPodSet, ...]
    elastic: int = 0  # the index of the pod set that a minimum is for. The others never change size.

    @property
    def size(self) -> int:
        """The wanted count of the elastic pod set."""
        return self.pod_sets[self.elastic].wanted

    @property
    def total(self) -> int:
        """The wanted count of all pod sets."""
        return sum(pods.wanted for pods in self.pod_sets)

    @abstractmethod
    def work_left(self, size: int, pod_set: int) -> int:
        """For how many pods of that pod set there is still work. `size` stands in where the total is not fixed."""

    @property
    def templates(self) -> dict[str, PodTemplate]:
        """Its pod templates by their paths, for warnings."""
        return {"spec.template": self.pod_sets[0].template}

    def whole_template(self, pods: JobPodSet) -> Json:
        """All of that pod set's template, for a copy. It raises TemplateDropped if this reading has only a part."""
        return pods.raw_template

    @property
    def pod_priority_class(self) -> str:
        for pods in self.pod_sets:
            if pods.template.spec.priority_class_name:
                return pods.template.spec.priority_class_name
        return ""

    def faults(self) -> list[str]:
        templates = {pods.name: pods.template for pods in self.pod_sets}
        return [*super().faults(), *pod_sets_faults(self.metadata, templates)]

    @property
    def lacking(self) -> str:
        """A sentence that says which of its members are missing, or "". Without them it is not admitted."""
        return ""

    # How its size may change

    resizable: bool = False  # by us, while it runs
    winding_down: bool = False  # it makes no more pods, whatever its size
    stop_choice: StopChoice = StopChoice.ANY
    has_ranks: bool = False  # its elastic pods work as one group, so that every resize restarts them all
    size_is_final: bool = False  # a new size would now change its outcome, or be ignored

    @property
    def size_change(self) -> SizeChange:
        return SizeChange.REQUEUES

    @property
    def least_minimum(self) -> int | None:
        """The lowest minimum that it could be given, or None if it cannot start with fewer pods."""
        return None

    # How it stands

    suspended: bool  # it is to run no pod
    has_run: bool  # it runs, or has not been restored since it did
    active_pods: int | None = None  # according to its own status, which can lag; None if that does not say
    ready_pods: int | None = None
    outcome: Condition | None = None  # set once it is settled how it ends; its last pods may still be stopping
    succeeded: bool = False
    stops_its_pods: bool = True  # once it has an outcome

    @property
    @abstractmethod
    def awaits_start(self) -> bool:
        """Whether any of its pods can run only after a `start`."""

    @abstractmethod
    def pods_ready(self, needed: int) -> bool:
        """Whether the fixed pod sets, and that many pods of the elastic one, are ready or have succeeded."""

    @property
    def stage(self) -> str:
        """Where its pod sets start one after another, those whose turn has come. Otherwise ""."""
        return ""

    def status_agrees(self, running: int) -> bool:
        """Whether its status shows that its controller has caught up with that many running pods."""
        return self.active_pods in (None, running)

    @property
    def resumable(self) -> bool:
        """Whether it would go on after a stop. If not, `stop` ends it as failed."""
        return not self.winding_down or self.outcome is not None or self.is_gone

    @property
    def is_gone(self) -> bool:
        """Whether it will have no more pods, whatever it is granted. Its Workload goes with the last of them."""
        return self.metadata.deletion_timestamp is not None

    @property
    def ended_at(self) -> float:
        """When it ended, by its own status, or 0 if that does not say."""
        if self.outcome is None:
            return 0
        return latest([self.outcome.last_transition_time])

    # How its pods are counted and placed

    @property
    def needs_uid_label(self) -> bool:
        """Whether its pods must get the label that names their Workload, in order to be counted."""
        return True

    @property
    def makes_unlabelled_pods(self) -> bool:
        """Whether any pods that it has are from templates without our labels. A stop does not change that."""
        return False

    @property
    def was_found_running(self) -> bool:
        """Whether it started without an admission, as in an outage of ours."""
        return not self.suspended and self.makes_unlabelled_pods

    def rank_labels(self, pod_set: int) -> Json:
        """The fields of that pod set's `topologyRequest` that name the labels with its pods' indexes."""
        return {}

    def first_index(self, pods: PodSet) -> int:
        """The index that the first pod of that pod set of its Workload has in its labels."""
        return 0

    @property
    def replacement(self) -> Replacement:
        return Replacement()

    # What the lifecycle asks of it

    @abstractmethod
    def start(self, context: JobContext, infos: Sequence[PodSetInfo]) -> Step | None:
        """Let it run as granted, or take a step that must come before that.

        A write that lets pods run has `adds_pods`, and must fail if the object has changed since this reading.
        """

    def resize(self, granted: int) -> list[Write]:
        """Fit the running elastic pod set to this count. A write that raises its size has `adds_pods`."""
        return []

    def shrink(self, pods: ChosenPods) -> list[Write]:
        """Take the next step of a `resize` that stops the chosen pods, where the `stop_choice` is ours."""
        return self.resize(pods.target)

    @abstractmethod
    def stop(self, cause: str) -> list[Write]:
        """Tell all its pods to stop, going by this reading alone. If it is not `resumable`, it fails with the cause."""

    def restore(self, originals: Sequence[PodTemplate]) -> list[Write]:
        """Undo `start` on a stopped job. Without the original templates, only our labels can be removed."""
        return []

    # The rules of its kind

    def stop_step(self, context: JobContext, cause: str) -> Step | None:
        """The next step of a stop, for a kind that needs more than `stop` before it or after it."""
        return self.stop(cause)

    def own_step(self, context: JobContext) -> Step | None:
        """The next step by the kind's own rules. It is asked for while the job goes on, after those of all kinds."""
        return None

    def tidy(
        self, workload: Workload | None, is_child: bool | None, workloads_of: Callable[[str], Iterable[Workload]]
    ) -> list[Write]:
        """The writes that are due even if it has ended, has no Workload, or is not queued after all.

        `is_child` says whether the grant of a parent covers it. `workloads_of` gives the Workloads of a job's uid.
        """
        return []


def owner_references(job: GenericJob, members: Iterable[ObjectMeta]) -> list[Json]:
    """The references by which these members of the job own its Workload."""
    owner: Json = {"apiVersion": job.kind.api_version, "kind": job.kind.kind}
    if not job.is_group:
        owner |= {"controller": True, "blockOwnerDeletion": True}
    return [owner | {"name": member.name, "uid": member.uid} for member in members]
