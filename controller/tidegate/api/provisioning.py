"""The ProvisioningRequestConfig kind, and the parts of an autoscaler's ProvisioningRequest that Tidegate reads."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from tidegate.api.fields import DEFAULTED, Count, Message, Name
from tidegate.api.meta import Condition, Object


@dataclass(slots=True, kw_only=True)
class RetryStrategy:
    backoff_limit_count: Count = 3
    """How often a failed request is made again before the Workload is deactivated."""
    backoff_base_seconds: Count = 60
    """The pause after the first failure. It doubles with each further one."""
    backoff_max_seconds: Count = 1800
    """The longest pause."""


@dataclass(slots=True, kw_only=True)
class NodeSelectorUpdate:
    key: Annotated[str, Field(max_length=317)]
    """The node label."""
    value_from_provisioning_class_detail: Message
    """The key, in the request's status.provisioningClassDetails, of the label's value."""


@dataclass(slots=True, kw_only=True)
class PodSetUpdates:
    node_selector: Annotated[tuple[NodeSelectorUpdate, ...], Field(max_length=8)] = ()
    """Node labels that the pods must require, so that they land on the new nodes."""


@dataclass(slots=True, kw_only=True)
class ProvisioningRequestConfigSpec:
    provisioning_class_name: Name
    """How the autoscaler is to provide the nodes. The autoscaler defines the classes."""
    parameters: Annotated[dict[str, Annotated[str, Field(max_length=255)]], Field(max_length=100)] = field(
        default_factory=dict
    )
    """Settings for that class. A Job's annotation provreq.kueue.x-k8s.io/NAME overrides one."""
    managed_resources: Annotated[tuple[str, ...], Field(max_length=100)] = ()
    """Nodes are requested only for pod sets that ask for one of these. Empty means for all."""
    retry_strategy: Annotated[RetryStrategy, DEFAULTED] = field(default_factory=RetryStrategy)
    """What to do when a request fails."""
    pod_set_updates: PodSetUpdates | None = None
    """What to add to the pods once their nodes are there."""
    pod_set_merge_policy: Literal["IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"] | None = None
    """Which pod sets are requested as one. Unset, none are."""


@dataclass(slots=True, kw_only=True)
class ProvisioningRequestConfig(Object):
    """The settings of an AdmissionCheck that asks an autoscaler for nodes."""

    spec: ProvisioningRequestConfigSpec = field(
        default_factory=lambda: ProvisioningRequestConfigSpec(provisioning_class_name="")
    )
    """What to ask for, and how."""


@dataclass(slots=True, kw_only=True)
class ProvisioningRequestStatus:
    conditions: tuple[Condition, ...] = ()
    provisioning_class_details: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class ProvisioningRequest(Object):
    status: ProvisioningRequestStatus = field(default_factory=ProvisioningRequestStatus)


@dataclass(slots=True, kw_only=True)
class PodTemplate(Object):
    """The core kind, by which a request says what its pods are."""
