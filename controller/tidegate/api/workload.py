"""The Workload kind."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from pydantic import Field

from tidegate.api.fields import (
    KEPT_WHOLE,
    Count,
    Int32,
    LongName,
    Message,
    Name,
    Positive,
    Quantity,
    Resources,
    ShortName,
    Timestamp,
    keyed,
)
from tidegate.api.meta import Conditions, Object
from tidegate.api.names import MAIN_POD_SET
from tidegate.api.pod import PodTemplate, Toleration
from tidegate.api.topology import TopologyAssignment, TopologyRequest, requested_by
from tidegate.api.usage import WorkloadUsage

STOP_OVERDUE = "StopOverdue"  # a condition: its pods were told to stop, and do not
MAX_POD_SETS = 18
MAX_REFUSED_HOSTS = 256

CheckState = Literal["Pending", "Ready", "Retry", "Rejected"]


@dataclass(slots=True, kw_only=True)
class PodSet:
    """A number of identical pods."""

    name: ShortName = MAIN_POD_SET
    """Tells the Workload's pod sets apart."""
    count: Count = 1
    """How many pods are wanted."""
    min_count: Positive | None = None
    """The fewest pods to start with, when not all fit. Only one pod set may have this."""
    template: Annotated[PodTemplate, KEPT_WHOLE] = field(default_factory=PodTemplate)
    """The pods' template, as in a Job."""
    topology_request: TopologyRequest | None = None
    """How close together the pods must be. It is copied from the annotations of their template."""

    @property
    def requested_topology(self) -> TopologyRequest | None:
        """The request of a valid pod set. A Workload that was made by hand may have only the annotations."""
        if self.topology_request and self.topology_request.asks:
            return self.topology_request
        annotated = requested_by(self.template.metadata.annotations)
        return annotated if annotated and annotated.asks else None


@dataclass(slots=True, kw_only=True)
class PriorityClassRef:
    group: Literal["kueue.x-k8s.io", "scheduling.k8s.io"]
    """The API group of the class."""
    kind: Literal["WorkloadPriorityClass", "PriorityClass"]
    """The kind of the class."""
    name: Name
    """The name of the class."""


@dataclass(slots=True, kw_only=True)
class PreemptionGate:
    name: ShortName


@dataclass(slots=True, kw_only=True)
class WorkloadSpec:
    queue_name: Name = ""
    """The LocalQueue. It cannot change while the Workload holds quota."""
    pod_sets: Annotated[tuple[PodSet, ...], keyed("name", least=1, most=MAX_POD_SETS)] = ()
    """The pods that are admitted together. Users cannot change them while the Workload holds quota."""
    priority: Int32 | None = None
    """Higher goes first. Unset is 0."""
    priority_class_ref: PriorityClassRef | None = None
    """The class that the priority comes from."""
    active: bool = True
    """False evicts the Workload and keeps it out of its queue."""
    maximum_execution_time_seconds: Positive | None = None
    """The Workload is deactivated once it has been admitted for this long in total."""
    preemption_gates: Annotated[tuple[PreemptionGate, ...], keyed("name", most=8)] = ()
    """Preemption gates, which are not supported."""


@dataclass(slots=True, kw_only=True)
class PodSetAssignment:
    """What one pod set was granted."""

    name: ShortName = MAIN_POD_SET
    """The pod set."""
    count: Count | None = None
    """How many pods may run. It changes when the Job grows or shrinks."""
    flavors: dict[str, str] = field(default_factory=dict)
    """The flavor of each resource."""
    resource_usage: Resources = field(default_factory=dict)
    """What all of those pods request together."""
    topology_assignment: TopologyAssignment | None = None
    """How many pods go to each domain, if the flavor has a Topology."""
    delayed_topology_request: Literal["Pending", "Ready"] | None = None
    """Pending while the pods wait for the nodes of a ProvisioningRequest, before they are given places."""

    @property
    def has_topology(self) -> bool:
        return bool(self.topology_assignment or self.delayed_topology_request)


@dataclass(slots=True, kw_only=True)
class Admission:
    cluster_queue: Name = ""
    """The ClusterQueue that is charged."""
    pod_set_assignments: Annotated[tuple[PodSetAssignment, ...], keyed("name", most=MAX_POD_SETS)] = ()
    """One grant for each pod set."""


@dataclass(slots=True, kw_only=True)
class PodSetUpdate:
    """What an admission check adds to the pods of one pod set."""

    name: ShortName
    """The pod set."""
    labels: dict[str, str] = field(default_factory=dict)
    """Labels to add."""
    annotations: dict[str, str] = field(default_factory=dict)
    """Annotations to add."""
    node_selector: dict[str, str] = field(default_factory=dict)
    """Node labels to require."""
    tolerations: Annotated[tuple[Toleration, ...], Field(max_length=8)] = ()
    """Tolerations to add."""


@dataclass(slots=True, kw_only=True)
class AdmissionCheckState:
    """The state of one admission check for the Workload."""

    name: LongName
    """The AdmissionCheck."""
    state: CheckState
    """Ready lets the Workload start, Retry requeues it, and Rejected deactivates it."""
    last_transition_time: Timestamp
    """When the state last changed."""
    message: Message
    """Why, for people. It may be empty."""
    pod_set_updates: Annotated[tuple[PodSetUpdate, ...], Field(max_length=MAX_POD_SETS)] = ()
    """What to add to the pods when they start."""
    requeue_after_seconds: Count | None = None
    """After Retry, how long until the Workload is requeued."""
    retry_count: Count | None = None
    """How often the check has answered Retry."""


@dataclass(slots=True, kw_only=True)
class ReclaimablePod:
    """Pods of one pod set that are no longer needed."""

    name: ShortName
    """The pod set."""
    count: Count
    """How many of its pods are no longer needed."""


@dataclass(slots=True, kw_only=True)
class RequeueState:
    count: Count | None = None
    """How often the Workload has been requeued because its pods were not ready."""
    requeue_at: Timestamp | None = None
    """When it is requeued."""


@dataclass(slots=True, kw_only=True)
class PodSetRequest:
    """What one pod set asks for."""

    name: ShortName
    """The pod set."""
    resources: Resources = field(default_factory=dict)
    """What all of its pods request together."""


@dataclass(slots=True, kw_only=True)
class EvictionCount:
    """How often the Workload was evicted for one reason."""

    reason: LongName
    """The reason of the Evicted condition."""
    underlying_cause: LongName
    """A finer reason. It may be empty."""
    count: Count
    """The number of evictions."""


@dataclass(slots=True, kw_only=True)
class SchedulingStats:
    evictions: Annotated[tuple[EvictionCount, ...], keyed("reason", "underlyingCause", most=256)] = ()
    """The evictions so far, by reason."""


@dataclass(slots=True, kw_only=True)
class Resize:
    target: Count | None = None
    """The count that the Job is being shrunk to, while its pods stop."""
    for_workload: str | None = None
    """The Workload that a shrink or an eviction makes room for: as namespace/name, or in another namespace its uid."""
    loan_above: Count | None = None
    """Pods above this count are a loan, which is returned when that lets a waiting Workload start."""
    checked: Count | None = None
    """The size that the admission checks approved. The Job grows no further."""
    refused_above: Count | None = None
    """The size at which the API server refused to let the Job grow. It grows no further until it is admitted again."""
    since: Timestamp | None = None
    """When the pods were told to stop."""
    backfill: bool | None = None
    """True if the Workload started on reserved quota. All of its pods are then a loan."""
    room_since: Timestamp | None = None
    """Since when there has been room for the Job to grow. It does so once its pause is over."""
    most_on_nodes: dict[str, Count] = field(default_factory=dict)
    """During a shrink, the most pods that stay on each of the nodes where it makes room."""

    def settled(self) -> "Resize":
        """The state once no shrink is under way."""
        return replace(self, target=None, most_on_nodes={})


@dataclass(slots=True, kw_only=True)
class Growth:
    last_at: Timestamp | None = None
    """When the Job last grew, unless that was taken back."""
    taken_back_at: Timestamp | None = None
    """When its last growth was taken back, if it was."""
    resized_at: Timestamp | None = None
    """When the Job last grew, or the last pod of a shrink stopped. No preemptor shrinks it in the next 20 s."""
    pause_seconds: Count | None = None
    """The pause before a growth that it has learned from being taken back."""


@dataclass(slots=True, kw_only=True)
class ExtraRequests:
    name: ShortName
    """The pod set."""
    resources: Resources = field(default_factory=dict)
    """What each of its pods was seen to request beyond its template."""


@dataclass(slots=True, kw_only=True)
class PreemptionGateState:
    name: ShortName
    position: Literal["Closed", "Open"]
    last_transition_time: Timestamp


@dataclass(slots=True, kw_only=True)
class UnhealthyNode:
    name: ShortName


@dataclass(slots=True, kw_only=True)
class RefusedPlaces:
    hosts: Annotated[tuple[ShortName, ...], Field(max_length=MAX_REFUSED_HOSTS)]
    """The hostnames of the nodes."""
    message: Message
    """What kube-scheduler said last."""
    since: Timestamp
    """When the first node was added."""
    until: Timestamp
    """When the nodes may be tried again."""


@dataclass(slots=True, kw_only=True)
class WorkloadStatus:
    conditions: Conditions = ()
    """QuotaReserved, Admitted, PodsReady, Evicted, Preempted, Requeued, StopOverdue and Finished."""
    admission: Admission | None = None
    """The quota that the Workload holds."""
    resize: Resize | None = None
    """The state of growing and shrinking."""
    growth: Growth | None = None
    """How the growths of a Job of ranks have fared."""
    pod_share: Quantity | None = None
    """One pod's cpu or memory, whichever is larger, as a fraction of the most that its queue could get. Up to 1."""
    admission_checks: Annotated[tuple[AdmissionCheckState, ...], keyed("name", most=8)] = ()
    """The admission checks that apply, and their answers."""
    reclaimable_pods: Annotated[tuple[ReclaimablePod, ...], keyed("name", most=MAX_POD_SETS)] = ()
    """Pods that are no longer charged, because too little work is left for them."""
    requeue_state: RequeueState | None = None
    """The backoff after an eviction."""
    resource_requests: Annotated[tuple[PodSetRequest, ...], keyed("name", most=MAX_POD_SETS)] = ()
    """What a waiting Workload asks for."""
    extra_requests: Annotated[tuple[ExtraRequests, ...], keyed("name", most=MAX_POD_SETS)] = ()
    """What its pods request beyond their templates, as when a webhook adds a container. It asks for that too."""
    accumulated_past_execution_time_seconds: Int32 | None = None
    """For how long the Workload was admitted before its present admission."""
    scheduling_stats: SchedulingStats | None = None
    """Counts of what has happened to the Workload."""
    usage: WorkloadUsage | None = None
    """The resource-seconds for which the Workload has been charged while admitted."""
    cluster_name: Annotated[str, Field(max_length=256)] | None = None
    """For MultiKueue, which is not supported."""
    nominated_cluster_names: Annotated[tuple[str, ...], Field(max_length=20)] = ()
    """For MultiKueue, which is not supported."""
    preemption_gates: Annotated[tuple[PreemptionGateState, ...], keyed("name", most=8)] = ()
    """For preemption gates, which are not supported."""
    unhealthy_nodes: Annotated[tuple[UnhealthyNode, ...], keyed("name", most=8)] = ()
    """The nodes of its topology assignment that have failed, until they are replaced."""
    refused_places: RefusedPlaces | None = None
    """The nodes on which kube-scheduler has turned its pods down. It gets no new place there for a while."""


@dataclass(slots=True, kw_only=True)
class Workload(Object):
    """A request for quota. Tidegate makes one for each queued Job."""

    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
    """What is asked for."""
    status: WorkloadStatus = field(default_factory=WorkloadStatus)
    """What was granted, or why nothing was."""

    @property
    def local_queue_key(self) -> str:
        return f"{self.metadata.namespace}/{self.spec.queue_name}"
