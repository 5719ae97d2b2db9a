"""The kinds that Tidegate works with, and where the API server serves them."""

from dataclasses import dataclass, make_dataclass
from functools import cache
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from tidegate.api import node
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import dump
from tidegate.api.cohort import Cohort
from tidegate.api.core import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.api.job import Job
from tidegate.api.live_pod import Pod
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, Unstructured
from tidegate.api.names import API_VERSION
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.provisioning import PodTemplate, ProvisioningRequest, ProvisioningRequestConfig
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.topology import Topology
from tidegate.api.workload import Workload

T = TypeVar("T", bound=Object)


@dataclass(frozen=True)
class Kind(Generic[T]):
    model: type[T]
    plural: str
    api_version: str = API_VERSION
    namespaced: bool = False

    @property
    def kind(self) -> str:
        return self.model.__name__

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        """Its name as kubectl prints it: `job.batch`, `pod`."""
        return f"{self.kind.lower()}.{self.group}".removesuffix(".")

    def path(self, namespace: str = "", name: str = "") -> str:
        """The URL path of one object or, without a name, of the collection."""
        root = "apis" if self.group else "api"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}/{quote(name, safe='')}".removesuffix("/")

    def manifest(self, obj: T) -> dict[str, Any]:
        return {"apiVersion": self.api_version, "kind": self.kind} | dump(obj)


RESOURCE_FLAVOR = Kind(ResourceFlavor, "resourceflavors")
CLUSTER_QUEUE = Kind(ClusterQueue, "clusterqueues")
LOCAL_QUEUE = Kind(LocalQueue, "localqueues", namespaced=True)
COHORT = Kind(Cohort, "cohorts")
WORKLOAD = Kind(Workload, "workloads", namespaced=True)
WORKLOAD_PRIORITY_CLASS = Kind(WorkloadPriorityClass, "workloadpriorityclasses")
ADMISSION_CHECK = Kind(AdmissionCheck, "admissionchecks")
TOPOLOGY = Kind(Topology, "topologies")

JOB = Kind(Job, "jobs", "batch/v1", namespaced=True)
POD = Kind(Pod, "pods", "v1", namespaced=True)
NAMESPACE = Kind(Namespace, "namespaces", "v1")
LIMIT_RANGE = Kind(LimitRange, "limitranges", "v1", namespaced=True)
RUNTIME_CLASS = Kind(RuntimeClass, "runtimeclasses", "node.k8s.io/v1")
PRIORITY_CLASS = Kind(PriorityClass, "priorityclasses", "scheduling.k8s.io/v1")

KUEUE_KINDS: tuple[Kind[Any], ...] = (
    RESOURCE_FLAVOR,
    CLUSTER_QUEUE,
    LOCAL_QUEUE,
    COHORT,
    WORKLOAD,
    WORKLOAD_PRIORITY_CLASS,
    ADMISSION_CHECK,
    TOPOLOGY,
)
KINDS: tuple[Kind[Any], ...] = (*KUEUE_KINDS, JOB, POD, NAMESPACE, LIMIT_RANGE, RUNTIME_CLASS, PRIORITY_CLASS)

# Read only while a Topology is in use.
NODE = Kind(node.Node, "nodes", "v1")
ANY_POD = Kind(node.Pod, "pods", "v1", namespaced=True)
ON_NODES: tuple[Kind[Any], ...] = (NODE, ANY_POD)

# Read only while a ProvisioningRequest admission check exists.
PROVISIONING_REQUEST_CONFIG = Kind(ProvisioningRequestConfig, "provisioningrequestconfigs")
PROVISIONING_REQUEST = Kind(ProvisioningRequest, "provisioningrequests", "autoscaling.x-k8s.io/v1", namespaced=True)
POD_TEMPLATE = Kind(PodTemplate, "podtemplates", "v1", namespaced=True)
PROVISIONING: tuple[Kind[Any], ...] = (PROVISIONING_REQUEST_CONFIG, PROVISIONING_REQUEST, POD_TEMPLATE)

CUSTOM_KINDS: tuple[Kind[Any], ...] = (*KUEUE_KINDS, PROVISIONING_REQUEST_CONFIG)  # those whose CRDs we install

BY_MODEL: dict[type[Object], Kind[Any]] = {kind.model: kind for kind in (*KINDS, *ON_NODES, *PROVISIONING)}
BY_NAME: dict[str, Kind[Any]] = {kind.kind: kind for kind in (*KINDS, NODE, *PROVISIONING)}


@cache
def unstructured(api_version: str, kind: str, plural: str) -> Kind[Unstructured]:
    """A namespaced kind that has no model of its own. It gets an empty subclass, so that `BY_MODEL` finds it."""
    model = make_dataclass(kind, (), bases=(Unstructured,), slots=True, kw_only=True)
    return BY_MODEL.setdefault(model, Kind(model, plural, api_version, namespaced=True))
