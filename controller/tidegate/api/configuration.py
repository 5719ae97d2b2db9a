"""Kueue's Configuration file, plus `resize` and `podStopTimeout`. Durations are in seconds."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, WithJsonSchema, field_validator, model_validator

from tidegate.api import process_settings as process
from tidegate.api.codec import parse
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

_PODS_READY_GATE = "DisableWaitForPodsReady"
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
    "AdmissionFairSharing": False,
    "ConcurrentAdmission": False,
    "ElasticJobsViaWorkloadSlices": False,
    "LocalQueueMetrics": False,
    "MultiKueue": False,
    "TopologyAwareScheduling": False,
    "VisibilityOnDemand": False,
}


class RequeuingStrategy(Settings):
    timestamp: Literal["Eviction", "Creation"] = "Eviction"
    backoff_limit_count: NonNegativeInt | None = None
    backoff_base_seconds: NonNegativeInt = 60
    backoff_max_seconds: NonNegativeInt = 3600


class WaitForPodsReady(Settings):
    timeout: Seconds = 1800.0
    recovery_timeout: Seconds = Field(default_factory=lambda earlier: earlier.get("timeout"))  # 0 never times out
    block_admission: bool = False
    requeuing_strategy: RequeuingStrategy = Field(default_factory=RequeuingStrategy)

    @field_validator("timeout")
    @classmethod
    def _zero_is_unset(cls, timeout: float) -> float:
        return timeout or float(cls.model_fields["timeout"].default)


class FairSharing(Settings):
    preemption_strategies: tuple[PreemptionStrategy, ...] = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")

    @field_validator("preemption_strategies")
    @classmethod
    def _stricter_first(cls, given: tuple[PreemptionStrategy, ...]) -> tuple[PreemptionStrategy, ...]:
        both = cls.model_fields["preemption_strategies"].default
        if len(given) != 1 and given != both:
            raise ValueError(f"give one strategy, or {both[0]} and then {both[1]}")
        return given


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
        if repeated := sorted({name for name in inputs if inputs.count(name) > 1}):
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

    @field_validator("frameworks")
    @classmethod
    def _include_jobs(cls, frameworks: tuple[str, ...]) -> tuple[str, ...]:
        if frameworks and JOB_FRAMEWORK not in frameworks:
            raise ValueError(f"{JOB_FRAMEWORK} is missing, and it is the only framework that Tidegate manages")
        return frameworks

    @property
    def lacking(self) -> list[str]:
        return [name for name in self.frameworks + self.external_frameworks if name != JOB_FRAMEWORK]


class NamespaceRequirement(Settings):
    key: str = Field(min_length=1)
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _values_suit_the_operator(self) -> Self:
        if bool(self.values) != self.operator.endswith("In"):
            raise ValueError(f"the operator {self.operator} {'takes no' if self.values else 'needs'} values")
        return self


class NamespaceSelector(Settings):
    """A label selector that, unlike one read from the cluster, refuses a misspelt field."""

    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: tuple[NamespaceRequirement, ...] = ()


class Configuration(Settings):
    unsupported: ClassVar[Mapping[str, str]] = {
        "admissionFairSharing": "usage-based fair sharing",
        "multiKueue": "MultiKueue",
        "pprofBindAddress": "Go's profiler",
        "visibilityServer": "the visibility API",
    }

    api_version: Literal["config.kueue.x-k8s.io/v1beta2"] = "config.kueue.x-k8s.io/v1beta2"
    kind: Literal["Configuration"] = "Configuration"
    namespace: process.Name = "tidegate-system"

    manage_jobs_without_queue_name: bool = False
    given_selector: NamespaceSelector | None = Field(default=None, alias="managedJobsNamespaceSelector")
    wait_for_pods_ready: WaitForPodsReady | None = Field(default_factory=WaitForPodsReady)
    fair_sharing: FairSharing | None = None
    resources: Resources = Field(default_factory=Resources)
    object_retention_policies: ObjectRetentionPolicies = Field(default_factory=ObjectRetentionPolicies)
    resize: Resize = Field(default_factory=Resize)
    pod_stop_timeout: Seconds = 600.0
    integrations: Integrations = Field(default_factory=Integrations)
    feature_gates: dict[str, bool] = Field(default_factory=dict)

    webhook: process.Webhook = Field(default_factory=process.Webhook)
    internal_cert_management: process.InternalCertManagement = Field(default_factory=process.InternalCertManagement)
    tls: process.Tls = Field(default_factory=process.Tls)
    metrics: process.MetricsServer = Field(default_factory=process.MetricsServer)
    health: process.Health = Field(default_factory=process.Health)
    leader_election: process.LeaderElection = Field(default_factory=process.LeaderElection)
    controller: process.ControllerTuning = Field(default_factory=process.ControllerTuning)
    client_connection: process.ClientConnection = Field(default_factory=process.ClientConnection)

    @property
    def namespace_selector_json(self) -> dict[str, Any]:
        """The namespaces whose Jobs are managed: unless the file says otherwise, all but kube-system and our own."""
        if self.given_selector is not None:
            return self.given_selector.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        system = ["kube-system", self.namespace]
        return {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": system}]}

    @cached_property
    def managed_jobs_namespace_selector(self) -> LabelSelector:
        return parse(LabelSelector, self.namespace_selector_json)

    @model_validator(mode="before")
    @classmethod
    def _obey_the_pods_ready_gate(cls, given: Any) -> Any:
        match given:
            case {"featureGates": dict(gates)} if gates.get(_PODS_READY_GATE) is True:
                if "waitForPodsReady" in given:
                    raise ValueError(f"waitForPodsReady is set, but the feature gate {_PODS_READY_GATE} turns it off")
                return {**given, "waitForPodsReady": None}
        return given

    @field_validator("feature_gates")
    @classmethod
    def _refuse_other_gates(cls, gates: dict[str, bool]) -> dict[str, bool]:
        refused = [name for name, on in gates.items() if name != _PODS_READY_GATE and _FIXED_GATES.get(name) != on]
        if refused:
            named = ", ".join(f"{name}={str(gates[name]).lower()}" for name in refused)
            raise ValueError(f"Tidegate does not support {named}")
        return gates
