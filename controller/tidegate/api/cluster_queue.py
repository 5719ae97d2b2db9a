"""The ClusterQueue kind."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from tidegate.api.fields import DEFAULTED, Count, Int32, LongName, Name, Quantity, Resources, keyed
from tidegate.api.meta import Conditions, LabelSelector, Object
from tidegate.api.quota import FairSharing, FairSharingStatus, FlavorUsage, ResourceGroups

StopPolicy = Literal["None", "Hold", "HoldAndDrain"]
FlavorSearch = Literal["MayStopSearch", "TryNextFlavor"]


@dataclass(slots=True, kw_only=True)
class BorrowWithinCohort:
    policy: Literal["Never", "LowerPriority"] = "Never"
    """With LowerPriority, borrowers of a lower rank are preempted. It needs reclaimWithinCohort."""
    max_priority_threshold: Int32 | None = None
    """Only Workloads of at most this priority are preempted for a borrower."""


@dataclass(slots=True, kw_only=True)
class Preemption:
    within_cluster_queue: Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"] = "Never"
    """Which Workloads of this queue may be preempted."""
    reclaim_within_cohort: Literal["Never", "LowerPriority", "Any"] = "Never"
    """Which Workloads of borrowing queues may be preempted for one that fits in this queue's nominal quota."""
    borrow_within_cohort: Annotated[BorrowWithinCohort, DEFAULTED] = field(default_factory=BorrowWithinCohort)
    """Which Workloads of borrowing queues may be preempted for one that must borrow too."""


@dataclass(slots=True, kw_only=True)
class FlavorFungibility:
    when_can_borrow: FlavorSearch = "MayStopSearch"
    """Whether to settle for a flavor in which the Workload has to borrow."""
    when_can_preempt: FlavorSearch = "TryNextFlavor"
    """Whether to settle for a flavor in which the Workload has to preempt."""
    preference: Literal["BorrowingOverPreemption", "PreemptionOverBorrowing"] | None = None
    """Whether to borrow or to preempt, if whenCanBorrow and whenCanPreempt are both TryNextFlavor. Unset, borrow."""


@dataclass(slots=True, kw_only=True)
class AdmissionCheckRule:
    """An admission check, and where it applies."""

    name: LongName
    """The AdmissionCheck."""
    on_flavors: Annotated[tuple[Name, ...], Field(max_length=64)] = ()
    """It applies to Workloads that get one of these flavors. Empty, it applies to all."""


@dataclass(slots=True, kw_only=True)
class AdmissionChecksStrategy:
    admission_checks: Annotated[tuple[AdmissionCheckRule, ...], keyed("name", least=1, most=64)]
    """The checks."""


@dataclass(slots=True, kw_only=True)
class AdmissionScope:
    admission_mode: Literal["UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"]
    """Under UsageBasedAdmissionFairSharing, the least-using LocalQueue goes first. It needs admissionFairSharing."""


@dataclass(slots=True, kw_only=True)
class MigrationConstraints:
    last_acceptable_flavor_name: Name = ""


@dataclass(slots=True, kw_only=True)
class Migration:
    mode: Literal["TryPreferredFlavors", "RetainFirstAdmission"]
    constraints: MigrationConstraints | None = None


@dataclass(slots=True, kw_only=True)
class ConcurrentAdmissionPolicy:
    migration: Migration


@dataclass(slots=True, kw_only=True)
class ClusterQueueSpec:
    resource_groups: ResourceGroups = ()
    """The queue's quotas."""
    cohort_name: Name = ""
    """The cohort in which the queue lends and borrows. No Cohort object of that name has to exist."""
    namespace_selector: LabelSelector | None = None
    """The namespaces that may use the queue. {} means all of them; unset means none."""
    queueing_strategy: Literal["StrictFIFO", "BestEffortFIFO"] = "BestEffortFIFO"
    """Under StrictFIFO, a Workload that does not fit holds up those behind it. Under BestEffortFIFO they pass it."""
    preemption: Annotated[Preemption, DEFAULTED] = field(default_factory=Preemption)
    """Who is shrunk or evicted for a Workload of this queue that does not fit."""
    flavor_fungibility: Annotated[FlavorFungibility, DEFAULTED] = field(default_factory=FlavorFungibility)
    """When the search through the flavors stops."""
    fair_sharing: FairSharing | None = None
    """The queue's weight in its cohort's spare quota, where fair sharing is on."""
    priority_class_name: Name = ""
    """A WorkloadPriorityClass, or else a PriorityClass. Higher queues get spare quota first. Unset is 0."""
    max_wait_seconds: Count | None = None
    """A Workload that has waited for longer goes ahead of those in higher queues."""
    stop_policy: StopPolicy = "None"
    """Hold admits nothing more. HoldAndDrain also evicts what runs."""
    admission_checks_strategy: AdmissionChecksStrategy | None = None
    """Checks that a Workload must pass between getting quota and starting."""
    admission_scope: AdmissionScope | None = None
    """Whether past usage orders the queue."""
    concurrent_admission_policy: ConcurrentAdmissionPolicy | None = None
    """Concurrent admission, which is not supported."""
    reserve_after_seconds: Count | None = None
    """The first Workload that has waited this long gets a reservation, which only backfill passes. Unset is never."""
    min_run_seconds: Count | None = None
    """A Workload is not preempted until it has been admitted for this long. It still returns its loans."""

    @property
    def goes_by_usage(self) -> bool:
        return self.admission_scope is not None and self.admission_scope.admission_mode != "NoAdmissionFairSharing"


@dataclass(slots=True, kw_only=True)
class Summary:
    allocated: str = ""
    """The quota that is held."""
    idle: str = ""
    """What a new Workload could get now. Only a ClusterQueue has it."""
    share: str = ""
    """The share, in percent. Only a ClusterQueue has it."""


@dataclass(slots=True, kw_only=True)
class QueueStatus:
    """What both kinds of queue report."""

    conditions: Conditions = ()
    """Active says whether the queue admits Workloads, and if not, why."""
    pending_workloads: Int32 = 0
    """How many Workloads wait for quota."""
    reserving_workloads: Int32 = 0
    """How many Workloads hold quota."""
    admitted_workloads: Int32 = 0
    """How many Workloads hold quota and have passed their admission checks."""
    allocated: Resources = field(default_factory=dict)
    """The quota that is held, by resource, summed over the flavors."""
    summary: Summary | None = None
    """Rounded figures for the columns of kubectl get. Programs should read the exact ones."""


@dataclass(slots=True, kw_only=True)
class ClusterQueueStatus(QueueStatus):
    flavors_reservation: Annotated[tuple[FlavorUsage, ...], keyed("name", most=64)] = ()
    """The quota that is held, by flavor."""
    flavors_usage: Annotated[tuple[FlavorUsage, ...], keyed("name", most=64)] = ()
    """The quota that admitted Workloads hold, by flavor."""
    idle: Resources = field(default_factory=dict)
    """What a new Workload could get now, borrowing included, without preemption."""
    share: Quantity | None = None
    """What is allocated, as a fraction of the most that the queue could ever get, for its fullest resource. Up to 1."""
    fair_sharing: FairSharingStatus | None = None
    """The queue's weighted share, where fair sharing is on."""


@dataclass(slots=True, kw_only=True)
class ClusterQueue(Object):
    """A pool of quota, with the rules for who gets it. Jobs reach it through a LocalQueue."""

    spec: ClusterQueueSpec = field(default_factory=ClusterQueueSpec)
    """The quotas and policies."""
    status: ClusterQueueStatus = field(default_factory=ClusterQueueStatus)
    """What is in use and what waits."""
