"""The kinds that Tidegate works with, and where the API server serves them."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import dump
from tidegate.api.cohort import Cohort
from tidegate.api.core import LimitRange, Namespace, PriorityClass, RuntimeClass
from tidegate.api.job import Job
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object
from tidegate.api.names import API_VERSION
from tidegate.api.pod import Pod
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.resource_flavor import ResourceFlavor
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
)
KINDS: tuple[Kind[Any], ...] = (*KUEUE_KINDS, JOB, POD, NAMESPACE, LIMIT_RANGE, RUNTIME_CLASS, PRIORITY_CLASS)

BY_MODEL: dict[type[Object], Kind[Any]] = {kind.model: kind for kind in KINDS}
BY_NAME: dict[str, Kind[Any]] = {kind.kind: kind for kind in KINDS}
