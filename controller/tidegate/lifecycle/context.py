"""ReconcileContext: everything that bears on one Workload at one moment."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from tidegate.api import workload as api
from tidegate.api.configuration import Configuration
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.kinds import WORKLOAD, Kind
from tidegate.api.meta import Condition, Object, OwnerReference, find_condition
from tidegate.api.pod import PodTemplate
from tidegate.api.provisioning import ProvisioningRequestConfigSpec
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.api.topology import TopologyAssignment, slice_size
from tidegate.api.workload import Admission, PodSet, PriorityClassRef, Resize, Workload, WorkloadStatus
from tidegate.api.writes import Event
from tidegate.integrations.generic import GenericJob, PodCounts, Replacement, StopChoice
from tidegate.lifecycle import charge
from tidegate.lifecycle.conditions import ConditionUpdate, set_conditions, true_condition
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes
from tidegate.scheduling import Levels, PlacedPods, Requests, Usage

_NO_RESIZE = Resize()


class RefusedCreation(NamedTuple):
    """The API server does not take a ProvisioningRequest or its PodTemplate."""

    metadata: Json  # of the object, as it was sent
    message: str
    since: float


class QueueStop(NamedTuple):
    """Why a Workload's queue admits nothing."""

    reason: str
    message: str
    drains: bool  # it also evicts admitted Workloads


class Noticed(NamedTuple):
    """A state that a rule is watching, and since when this controller has seen it."""

    state: object
    since: float


class QueueRoom(NamedTuple):
    """What the scheduler says of a Workload that needs more than it was granted."""

    fits: Callable[[Usage], bool]  # whether its queue stays within its quota with that much more
    gives_way_first: Callable[[], bool]  # of those in its queue that have an excess


_NO_QUEUE = QueueRoom(lambda _: True, lambda: True)


class EnabledKinds(Protocol):
    """What the lifecycle needs to know of a Workload's kind, even when its job is gone. See `Frameworks`."""

    def owner_of(self, workload: Workload) -> OwnerReference | None: ...
    def kind_of(self, owner: OwnerReference) -> Kind[Any]: ...
    def job_uid_of(self, workload: Workload) -> str: ...
    def kept_until(self, workload: Workload) -> float | None: ...


class References(Protocol):
    """How one Workload's status refers to another."""

    def to(self, key: str, stored_on: str) -> str: ...
    def resolve(self, reference: str | None) -> str: ...


class ClusterView(Protocol):
    """What the lifecycle needs to know of the other objects."""

    configuration: Configuration
    charged: Callable[[Requests], Mapping[str, int]]  # what a live pod with these requests is charged

    @property
    def frameworks(self) -> EnabledKinds: ...
    @property
    def references(self) -> References: ...

    def flavor(self, name: str) -> ResourceFlavorSpec: ...
    def priority_class_for(self, job: GenericJob) -> PriorityClassRef | None: ...
    def priority_value(self, ref: PriorityClassRef) -> int | None: ...
    def provisioning_config(self, check: str) -> ProvisioningRequestConfigSpec | None: ...
    def refused_places_of(self, maker: str) -> api.RefusedPlaces | None: ...
    def provisioning_fault(self, check: str) -> str: ...
    def provisioning_objects(self, workload: Workload) -> list[Object]: ...
    def checks_for(self, admission: Admission) -> list[str]: ...
    def has_checks(self, cluster_queue: str) -> bool: ...
    def stop_for(self, workload: Workload) -> QueueStop | None: ...
    def levels_of(self, flavors: Collection[str]) -> Levels: ...
    def stored(self, placed: PlacedPods) -> TopologyAssignment: ...
    def cluster_queue_name(self, workload: Workload) -> str: ...
    def flavors_with(self, workload: Workload, resource: str) -> Sequence[str]: ...
    def pod_requests(self, namespace: str, template: PodTemplate) -> dict[str, int]: ...


@dataclass(slots=True)
class ReconcileContext:
    workload: Workload
    job: GenericJob | None
    cluster: ClusterView
    now: float
    pods: PodCounts = PodCounts()  # noqa: RUF009 (a tuple)
    recounted: PodCounts | None = None  # the answer to a `Recount` just made
    pods_added_at: float = 0.0  # when we last let the job have more pods
    wake_at: float = math.inf  # an output: when to reconcile again even if nothing changes
    on_nodes: Mapping[str, PodsOnNodes] = field(default_factory=dict)  # by pod set
    gated_pods: Collection[GatedPod] = ()  # all that name the Workload, whether or not it has places
    refused_creation: RefusedCreation | None = None  # the last
    children: Collection[GenericJob] = ()  # the objects that its job's operator has made
    preemptor: Event | None = None  # an empty Event about the job for which its pods are stopping
    refusal: str = ""  # why the API server keeps refusing our writes to the job
    is_unwritable: bool = False  # those writes have failed for a minute, for whatever reason
    noticed: dict[str, Noticed] = field(default_factory=dict)  # see `has_lasted`
    room: QueueRoom = _NO_QUEUE

    def has_lasted(self, name: str, state: object, seconds: float) -> bool:
        """Return whether the state has been the same, and true, for that long. If not yet, ask to be reconciled then.

        The time runs from when this controller first noticed it, so that nobody is blamed for an outage of ours.
        """
        if not state:
            self.noticed.pop(name, None)
            return False
        if name not in self.noticed or self.noticed[name].state != state:
            self.noticed[name] = Noticed(state, self.now)
        return self.check_timer(self.noticed[name].since + seconds)

    def is_due(self, name: str, interval: float) -> bool:
        """Return True at the first call, and then once in each interval. Ask to be reconciled at the next of those."""
        is_due = name not in self.noticed or self.check_timer(self.noticed[name].since + interval)
        if is_due:
            self.noticed[name] = Noticed(True, self.now)
            self.check_timer(self.now + interval)
        return is_due

    def with_status(self, status: WorkloadStatus) -> "ReconcileContext":
        return replace(self, workload=replace(self.workload, status=status))

    def check_timer(self, moment: float) -> bool:
        """Return whether the moment has come. If not, ask to be reconciled again when it has."""
        if moment > self.now:
            self.wake_at = min(self.wake_at, moment)
        return moment <= self.now

    def has(self, type_: str) -> Condition | None:
        """The Workload's condition of that type, if it is true."""
        return true_condition(self.workload.status.conditions, type_)

    def checks_in(self, state: api.CheckState) -> list[api.AdmissionCheckState]:
        return [check for check in self.workload.status.admission_checks if check.state == state]

    @property
    def owner(self) -> OwnerReference | None:
        """The reference to its job, even if that is gone."""
        return self.cluster.frameworks.owner_of(self.workload)

    @property
    def replacement(self) -> Replacement:
        """What becomes of a pod that its job loses."""
        return self.job.replacement if self.job else Replacement()

    @property
    def time_left(self) -> float:
        """The seconds that were left of its time limit at its admission, or that are left while it waits."""
        limit = self.workload.spec.maximum_execution_time_seconds
        if not limit:
            return math.inf
        return max(0, limit - (self.status.accumulated_past_execution_time_seconds or 0))

    @property
    def job_uid(self) -> str:
        return self.cluster.frameworks.job_uid_of(self.workload)

    @property
    def status(self) -> WorkloadStatus:
        return self.workload.status

    @property
    def resize(self) -> Resize:
        return self.workload.status.resize or _NO_RESIZE

    @property
    def has_quota(self) -> bool:
        return self.workload.status.admission is not None

    @property
    def past_flavors(self) -> list[str]:
        """The flavors that it has had, in the order in which it got them."""
        usage = self.status.usage
        return [each.flavor for each in usage.resources] if usage else []

    @property
    def lingers(self) -> bool:
        """Whether the job has ended, and its operator leaves pods running. Nothing that we write would stop them."""
        return bool(self.job and self.job.outcome and not self.job.stops_its_pods and self.pods.running)

    @property
    def is_left_running(self) -> bool:
        """Whether its pods linger, and have not been told to stop."""
        return self.lingers and not self.has("Evicted")

    @property
    def is_abandoned(self) -> bool:
        """Whether the Workload's job is gone. Nothing can then stop its pods."""
        return self.job is None and bool(self.job_uid)

    @property
    def is_leaving(self) -> bool:
        """Whether all its pods have been told to stop."""
        if self.has("Evicted"):
            return True
        if self.job is None:
            return self.is_abandoned and not self.pods.running
        return bool(self.job.outcome or self.workload.metadata.deletion_timestamp) and not self.lingers

    @property
    def has_ready_pod(self) -> bool:
        """Whether a pod is ready, by the pods or else by the job's status, which is all that some users may read."""
        return bool(self.pods.ready or (self.job and self.job.ready_pods))

    @property
    def resumable(self) -> bool:
        return all(job.resumable for job in (self.job, *self.children) if job)

    @property
    def quota_revoked(self) -> bool:
        """Whether somebody else has set QuotaReserved to false, and left the admission."""
        condition = find_condition(self.status.conditions, "QuotaReserved")
        return self.has_quota and condition is not None and condition.status != "True"

    @property
    def behind_checks(self) -> bool:
        admission = self.status.admission
        return bool(self.status.admission_checks or (admission and self.cluster.checks_for(admission)))

    @property
    def resizable(self) -> bool:
        job = self.job
        pod_sets = self.workload.spec.pod_sets
        if not (job and job.resizable and job.elastic < len(pod_sets) and self.cluster.configuration.resize.enabled):
            return False
        return self.slice_size == 1 or job.stop_choice is not StopChoice.ANY  # which would break slices up

    @property
    def slice_size(self) -> int:
        return slice_size(self.elastic.topology_request)

    @property
    def steps(self) -> Sequence[int]:
        """The only counts that the elastic pod set can use, beside the wanted one. There are none if any will do."""
        size = self.slice_size
        if self.job and self.job.sizes:
            usable = [count for count in self.job.sizes if count % size == 0]
            return (*usable, INT32_MAX)  # the last step must reach the wanted count, whatever that is
        return range(size, INT32_MAX + size, size) if size > 1 else ()

    @property
    def elastic(self) -> PodSet:
        """The one pod set whose count may change. `granted`, `target` and `status.resize` are about it."""
        pod_sets = self.workload.spec.pod_sets
        if self.job and self.job.elastic < len(pod_sets):
            return pod_sets[self.job.elastic]
        return next((pods for pods in pod_sets if pods.min_count), pod_sets[0])

    @property
    def granted(self) -> int:
        return self.granted_to(self.elastic)

    @property
    def target(self) -> int:
        """The count to run with: the granted one, or less during a shrink."""
        return self.granted if self.resize.target is None else self.resize.target

    @property
    def loan_above(self) -> int:
        return self.granted if self.resize.loan_above is None else self.resize.loan_above

    @property
    def pods_needed(self) -> int:
        """How many elastic pods must be ready. Those on loan are left out, so a growth trips no timeout."""
        needed = min(self.granted, self.loan_above)
        return min(needed, self.job.size) if self.job else needed

    def assignment(self, pods: PodSet) -> api.PodSetAssignment | None:
        return charge.assignment_of(self.workload, pods)

    def granted_to(self, pods: PodSet) -> int:
        return charge.granted_pods(self.workload, pods)

    def unreclaimed(self, pods: PodSet) -> int:
        return charge.unreclaimed_pods(self.workload, pods)

    def charged(self, pods: PodSet) -> int:
        return charge.charged_pods(self.workload, pods)

    def live(self, counts: PodCounts, pods: PodSet | None) -> int:
        """The live pods of one pod set, or of all. A pod that has yet to be labelled may be of any."""
        if pods is None or len(self.workload.spec.pod_sets) <= 1:
            return counts.live
        return counts.by_pod_set.get(pods.name, 0) + counts.by_pod_set.get("", 0)

    def with_conditions(self, *updates: ConditionUpdate, status: WorkloadStatus | None = None) -> WorkloadStatus:
        """The status, or else the stored one, with these conditions."""
        status = status or self.workload.status
        conditions = set_conditions(status.conditions, self.now, self.workload.metadata.generation, *updates)
        return replace(status, conditions=conditions)

    def event(self, reason: str, message: str, *, warning: bool = False, topic: str = "") -> Event:
        """An Event on the job, where its owner looks, or else on the Workload."""
        pods = 0 if reason == "Stopped" else None
        if self.job:
            return Event(self.job.kind, self.job.subject, reason, message, warning, topic, pods=pods)
        return Event(WORKLOAD, self.workload.metadata, reason, message, warning, topic, pods=pods)

    def resize_event(self, reason: str, message: str, elastic_pods: int) -> Event:
        """An Event that tells of a new size for the elastic pod set. It carries the size of the whole job."""
        fixed_pods = sum(self.granted_to(pods) for pods in self.workload.spec.pod_sets if pods is not self.elastic)
        return self.event(reason, message)._replace(pods=fixed_pods + elastic_pods)
