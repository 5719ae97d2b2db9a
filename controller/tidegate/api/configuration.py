"""Kueue's Configuration file, plus `resize` and `podStopTimeout`. Durations are in seconds."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from tidegate.api import settings as process
from tidegate.api.codec import parse
from tidegate.api.description import Description
from tidegate.api.meta import LabelSelector
from tidegate.api.quantity import parse_quantity
from tidegate.api.settings import Seconds, Settings

JOB_FRAMEWORK = "batch/job"
PreemptionStrategy = Literal["LessThanOrEqualToFinalShare", "LessThanInitialShare"]

_Milli = Annotated[
    NonNegativeInt,
    BeforeValidator(lambda given: parse_quantity(str(given))),
    WithJsonSchema({"type": ["string", "number"]}),
]

_NAME_LABEL = "kubernetes.io/metadata.name"
PODS_READY_GATE = "DisableWaitForPodsReady"
TOPOLOGY_FEATURE_GATE = "TopologyAwareScheduling"
_USAGE_GATE = "AdmissionFairSharing"
_VISIBILITY_GATE = "VisibilityOnDemand"
LOCAL_QUEUE_METRICS_GATE = "LocalQueueMetrics"
_FREE_GATES = (PODS_READY_GATE, TOPOLOGY_FEATURE_GATE, _USAGE_GATE, _VISIBILITY_GATE, LOCAL_QUEUE_METRICS_GATE)
# For a section of the Configuration: its gate, and the gate's value that turns it off.
_TURNED_OFF_BY = {"wait_for_pods_ready": (PODS_READY_GATE, True), "admission_fair_sharing": (_USAGE_GATE, False)}
# Kueue's other gates may be named only with the value that says what Tidegate does anyway.
_FIXED_GATES = {
    "ConfigurableResourceTransformations": True,
    "FlavorFungibility": True,
    "HierarchicalCohorts": True,
    "LendingLimit": True,
    "LocalQueueDefaulting": True,
    "ManagedJobsNamespaceSelectorAlwaysRespected": True,
    "ObjectRetentionPolicies": True,
    "PartialAdmission": True,
    "PrioritySortingWithinCohort": True,
    "ConcurrentAdmission": False,
    "ElasticJobsViaWorkloadSlices": False,
    "MultiKueue": False,
}


class RequeuingStrategy(Settings):
    timestamp: Literal["Eviction", "Creation"] = "Eviction"
    backoff_limit_count: NonNegativeInt | None = None
    backoff_base_seconds: NonNegativeInt = 60
    backoff_max_seconds: NonNegativeInt = 3600


class WaitForPodsReady(Settings):
    timeout: Annotated[Seconds, AfterValidator(lambda given: given or 1800.0)] = 1800.0  # 0 is unset
    recovery_timeout: Seconds = Field(default_factory=lambda earlier: earlier.get("timeout"))  # 0 never times out
    block_admission: bool = False
    requeuing_strategy: RequeuingStrategy = Field(default_factory=RequeuingStrategy)


class FairSharing(Settings):
    preemption_strategies: tuple[PreemptionStrategy, ...] = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")

    @field_validator("preemption_strategies")
    @classmethod
    def _stricter_first(cls, given: tuple[PreemptionStrategy, ...]) -> tuple[PreemptionStrategy, ...]:
        both = cls.model_fields["preemption_strategies"].default
        if len(given) != 1 and given != both:
            raise ValueError(f"give one strategy, or {both[0]} and then {both[1]}")
        return given


class AdmissionFairSharing(Settings):
    usage_half_life_time: Seconds = 0.0  # 0 counts the last sample alone
    usage_sampling_interval: Annotated[Seconds, AfterValidator(lambda given: given or 300.0)] = 300.0  # 0 is unset
    resource_weights: dict[str, Annotated[float, Field(ge=0, le=1e100)]] = Field(default_factory=dict)


class ResourceTransformation(Settings):
    input: str = Field(min_length=1)
    strategy: Literal["Retain", "Replace"] = "Retain"
    multiply_by: str = ""
    # Milli-units of each output for one whole unit of the input.
    outputs: dict[str, _Milli] = Field(default_factory=dict)


class Resources(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {"deviceClassMappings": "dynamic resource allocation"}

    quota_check_strategy: Literal["BlockUndeclared"] = "BlockUndeclared"
    exclude_resource_prefixes: tuple[str, ...] = ()
    transformations: tuple[ResourceTransformation, ...] = ()

    @model_validator(mode="after")
    def _one_rule_for_each_input(self) -> Self:
        inputs = [rule.input for rule in self.transformations]
        repeated = sorted({name for name in inputs if inputs.count(name) > 1})
        if repeated:
            raise ValueError(f"more than one transformation has the input {', '.join(repeated)}")
        return self


class WorkloadRetention(Settings):
    after_finished: Seconds | None = None
    after_deactivated_by_kueue: Seconds | None = None


class ObjectRetentionPolicies(Settings):
    workloads: WorkloadRetention = Field(default_factory=WorkloadRetention)


class Resize(Settings):
    enabled: bool = True


class Integrations(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {"labelKeysToCopy": "labels copied to Workloads"}

    frameworks: tuple[str, ...] = (JOB_FRAMEWORK,)
    external_frameworks: tuple[str, ...] = ()
    descriptions: tuple[Description, ...] = ()

    @field_validator("descriptions")
    @classmethod
    def _kinds_differ(cls, given: tuple[Description, ...]) -> tuple[Description, ...]:
        kinds = [each.kind.lower() for each in given]
        repeated = sorted({each.kind for each in given if kinds.count(each.kind.lower()) > 1})
        if repeated:
            raise ValueError(f"more than one describes a kind called {', '.join(repeated)}")
        return given

    def enables(self, framework: str) -> bool:
        return not self.is_listed or framework in self.frameworks

    @property
    def is_listed(self) -> bool:
        """Whether the file lists the frameworks. If not, every kind that Tidegate knows is queued."""
        return "frameworks" in self.model_fields_set

    @property
    def listed(self) -> tuple[str, ...]:
        return self.frameworks if self.is_listed else ()


def _default_wait_for_pods_ready(earlier_fields: dict[str, Any]) -> WaitForPodsReady | None:
    if earlier_fields.get("feature_gates", {}).get(PODS_READY_GATE):
        return None
    return WaitForPodsReady()


class Configuration(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {
        "multiKueue": "MultiKueue",
        "pprofBindAddress": "Go's profiler",
    }

    api_version: Literal["config.kueue.x-k8s.io/v1beta2"] = "config.kueue.x-k8s.io/v1beta2"
    kind: Literal["Configuration"] = "Configuration"
    namespace: process.Name = "tidegate-system"

    feature_gates: dict[str, bool] = Field(default_factory=dict)
    manage_jobs_without_queue_name: bool = False
    given_selector: process.Selector | None = Field(default=None, alias="managedJobsNamespaceSelector")
    wait_for_pods_ready: WaitForPodsReady | None = Field(default_factory=_default_wait_for_pods_ready)
    fair_sharing: FairSharing | None = None
    admission_fair_sharing: AdmissionFairSharing | None = None
    resources: Resources = Field(default_factory=Resources)
    object_retention_policies: ObjectRetentionPolicies = Field(default_factory=ObjectRetentionPolicies)
    resize: Resize = Field(default_factory=Resize)
    pod_stop_timeout: Seconds | None = None
    integrations: Integrations = Field(default_factory=Integrations)

    webhook: process.Webhook = Field(default_factory=process.Webhook)
    internal_cert_management: process.InternalCertManagement = Field(default_factory=process.InternalCertManagement)
    tls: process.Tls = Field(default_factory=process.Tls)
    metrics: process.MetricsServer = Field(default_factory=process.MetricsServer)
    visibility_server: process.VisibilityServer = Field(default_factory=process.VisibilityServer)
    health: process.Health = Field(default_factory=process.Health)
    leader_election: process.LeaderElection = Field(default_factory=process.LeaderElection)
    controller: process.ControllerTuning = Field(default_factory=process.ControllerTuning)
    client_connection: process.ClientConnection = Field(default_factory=process.ClientConnection)

    @property
    def namespace_selector_json(self) -> dict[str, Any]:
        """The namespaces whose Jobs are managed: those that the file selects, but never kube-system or our own."""
        given = self._given_selector_json
        others = {"key": _NAME_LABEL, "operator": "NotIn", "values": ["kube-system", self.namespace]}
        return given | {"matchExpressions": [*given.get("matchExpressions", ()), others]}

    @cached_property
    def managed_namespaces(self) -> LabelSelector:
        return parse(LabelSelector, self.namespace_selector_json)

    @property
    def managed_jobs_namespace_selector(self) -> LabelSelector:
        """The selector as the file gives it, or the default."""
        if self.given_selector:
            return parse(LabelSelector, self._given_selector_json)
        return self.managed_namespaces

    @property
    def selected_system_namespaces(self) -> list[str]:
        """The namespaces that the file selects although they are never managed: kube-system and our own."""
        selector = self.managed_jobs_namespace_selector
        return [name for name in ("kube-system", self.namespace) if selector.matches({_NAME_LABEL: name})]

    @property
    def _given_selector_json(self) -> dict[str, Any]:
        given = self.given_selector or process.Selector()
        return given.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    @field_validator("wait_for_pods_ready", "admission_fair_sharing")
    @classmethod
    def _obey_the_gate(cls, given: Settings | None, info: ValidationInfo) -> Settings | None:
        gate, off = _TURNED_OFF_BY[str(info.field_name)]
        if given and info.data.get("feature_gates", {}).get(gate) is off:
            raise ValueError(f"it is set, but the feature gate {gate} turns it off")
        return given

    @property
    def is_topology_aware(self) -> bool:
        return self.feature_gates.get(TOPOLOGY_FEATURE_GATE, True)

    @property
    def serves_visibility(self) -> bool:
        return self.feature_gates.get(_VISIBILITY_GATE, True)

    @field_validator("feature_gates")
    @classmethod
    def _refuse_other_gates(cls, gates: dict[str, bool]) -> dict[str, bool]:
        refused = [name for name, on in gates.items() if name not in _FREE_GATES and _FIXED_GATES.get(name) != on]
        if refused:
            named = ", ".join(f"{name}={str(gates[name]).lower()}" for name in refused)
            raise ValueError(f"Tidegate does not support {named}")
        return gates
