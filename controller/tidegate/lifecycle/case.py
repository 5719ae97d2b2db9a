"""Everything that bears on one Workload at one moment."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from tidegate.api import names
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.meta import Condition, OwnerReference
from tidegate.api.pod import PodTemplate
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.api.workload import Admission, PodSet, PriorityClassRef, Resize, Workload, WorkloadStatus
from tidegate.lifecycle.conditions import Fact, holding, stating
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.writes import Notice

_NO_RESIZE = Resize()


class Pods(NamedTuple):
    """A Job's pods that occupy quota."""

    running: int = 0  # those that have not started included
    stopping: int = 0
    next_expiry: float = math.inf  # when a stopping one is given up on

    @property
    def live(self) -> int:
        return self.running + self.stopping


class Stop(NamedTuple):
    """A stop policy that is in force."""

    reason: str
    message: str
    drains: bool


class Surroundings(Protocol):
    """What the lifecycle needs to know of the other objects."""

    configuration: Configuration

    def flavor(self, name: str) -> ResourceFlavorSpec: ...
    def priority_class_for(self, job: ManagedJob) -> PriorityClassRef | None: ...
    def priority_value(self, ref: PriorityClassRef) -> int | None: ...
    def checks_for(self, admission: Admission) -> list[str]: ...
    def stop_for(self, workload: Workload) -> Stop | None: ...
    def pod_requests(self, namespace: str, template: PodTemplate) -> dict[str, int]: ...


@dataclass(slots=True)
class Case:
    workload: Workload
    job: ManagedJob | None
    world: Surroundings
    now: float
    pods: Pods = Pods()  # noqa: RUF009 (a tuple)
    rechecked: Pods | None = None  # the answer to a `Recheck` just made
    pods_added_at: float = 0.0  # when we last let the Job have more pods
    wake_at: float = math.inf  # set by `is_due`

    def is_due(self, moment: float) -> bool:
        """Whether the moment has come. If not, the case is looked at again when it has."""
        if moment > self.now:
            self.wake_at = min(self.wake_at, moment)
        return moment <= self.now

    @property
    def status(self) -> WorkloadStatus:
        return self.workload.status

    @property
    def resize(self) -> Resize:
        return self.workload.status.resize or _NO_RESIZE

    @property
    def reserved(self) -> bool:
        return self.workload.status.admission is not None

    @property
    def granted(self) -> int:
        """The pods granted to the first pod set, which is the only one of a Job."""
        admission = self.workload.status.admission
        count = admission.pod_set_assignments[0].count if admission and admission.pod_set_assignments else 0
        return self.workload.spec.pod_sets[0].count if count is None else count

    @property
    def resizable(self) -> bool:
        return self.job is not None and self.world.configuration.resize.enabled and self.job.resizable

    @property
    def behind_checks(self) -> bool:
        admission = self.status.admission
        return bool(self.status.admission_checks or (admission and self.world.checks_for(admission)))

    def has(self, type_: str) -> Condition | None:
        return holding(self.workload.status.conditions, type_)

    def left(self, pods: PodSet) -> int:
        """How many of a pod set's pods still have work to do."""
        for entry in self.workload.status.reclaimable_pods:
            if entry.name == pods.name:
                return max(0, pods.count - entry.count)
        return pods.count

    def stating(self, *facts: Fact, status: WorkloadStatus | None = None) -> WorkloadStatus:
        status = status or self.workload.status
        conditions = stating(status.conditions, self.now, self.workload.metadata.generation, *facts)
        return replace(status, conditions=conditions)

    def notice(self, reason: str, message: str, *, warning: bool = False, topic: str = "") -> Notice:
        """Where its owner looks: on the Job, if there is one."""
        kind, about = (JOB, self.job.metadata) if self.job else (WORKLOAD, self.workload.metadata)
        return Notice(kind, about, reason, message, warning, topic)


def owner_of(workload: Workload) -> OwnerReference | None:
    for owner in workload.metadata.owner_references:
        if owner.kind == JOB.kind and owner.api_version == JOB.api_version:
            return owner
    return None


def job_uid_of(workload: Workload) -> str:
    """Of the Job that it serves or served. Deleting a Job and orphaning its dependents leaves only the label."""
    if owner := owner_of(workload):
        return owner.uid
    return "" if workload.metadata.owner_references else workload.metadata.labels.get(names.JOB_UID_LABEL, "")
