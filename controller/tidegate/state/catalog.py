"""The objects that operators set up, and the answers to the lifecycle's questions about them (its ClusterView)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from tidegate.api import kinds, names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration
from tidegate.api.core import LimitRangeItem
from tidegate.api.kinds import Kind
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, ObjectMeta, find_condition, is_true
from tidegate.api.pod import PodTemplate
from tidegate.api.provisioning import ProvisioningRequestConfigSpec
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.api.topology import TopologyAssignment
from tidegate.api.workload import Admission, PriorityClassRef, RefusedPlaces, Workload
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.context import QueueStop
from tidegate.scheduling import Levels, PlacedPods, Requests, levels_of
from tidegate.state.children import ChildIndex
from tidegate.state.nodes import NodeIndex
from tidegate.state.owners import OwnerIndex
from tidegate.state.pod_requests import charged, effective_requests
from tidegate.state.provisioning import ProvisioningIndex
from tidegate.state.references import WorkloadReferences

T = TypeVar("T", bound=Object)

CATALOGUED = tuple(kind for kind in kinds.KINDS if kind not in (kinds.WORKLOAD, kinds.JOB, kinds.POD))
CATALOGUED += (kinds.PROVISIONING_REQUEST_CONFIG,)
_PLAIN_FLAVOR = ResourceFlavorSpec()


class Catalog:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.frameworks = Frameworks(configuration.integrations)
        self.owners = OwnerIndex(self.frameworks)
        self.children = ChildIndex()
        self.references = WorkloadReferences()
        self.charged: Callable[[Requests], Mapping[str, int]] = lru_cache(4096)(self._charged)
        self.nodes = NodeIndex()
        self.ignores_nodes = False
        self.has_cluster_queues = True  # if they are hidden from a reader, none is known to be deleted
        self.topologies: dict[str, Levels] = {}  # by flavor
        self._objects: dict[type[Object], dict[str, Any]] = {kind.model: {} for kind in CATALOGUED}
        self.provisioning = ProvisioningIndex()
        self._limits: dict[str, list[LimitRangeItem]] | None = None
        self.cluster_queues = self.all(kinds.CLUSTER_QUEUE)
        self.local_queues = self.all(kinds.LOCAL_QUEUE)
        self.cohort_of_queue: dict[str, str] = {}

    def all(self, kind: Kind[T]) -> Mapping[str, T]:
        return self._objects[kind.model]

    def replace(self, kind: Kind[T], key: str, obj: T | None) -> T | None:
        """Store the object, or remove it if None, and return what was there."""
        objects = self._objects[kind.model]
        old: T | None = objects.get(key)
        if obj:
            objects[key] = obj
        else:
            objects.pop(key, None)
        if isinstance(obj, ClusterQueue):
            self.cohort_of_queue[key] = obj.spec.cohort_name
        elif kind is kinds.CLUSTER_QUEUE:
            self.cohort_of_queue.pop(key, None)
        if kind is kinds.LIMIT_RANGE:
            self._limits = None
        elif kind in (kinds.TOPOLOGY, kinds.RESOURCE_FLAVOR) and self._places_pods:
            self.topologies = self._levels_by_flavor()
        return old

    def _levels_by_flavor(self) -> dict[str, Levels]:
        known = self.all(kinds.TOPOLOGY)
        if not known:
            return {}
        levels = {}
        for name, flavor in self.all(kinds.RESOURCE_FLAVOR).items():
            if flavor.spec.topology_name in known:
                levels[name] = known[flavor.spec.topology_name].levels
        return levels

    def ignore_nodes(self) -> None:
        """Go by quota alone, for a reader who has no nodes to go by. Call it before anything is stored."""
        self.ignores_nodes = True
        self.nodes.unlisted.update(kinds.ON_NODES)

    @property
    def _places_pods(self) -> bool:
        return self.configuration.is_topology_aware and not self.ignores_nodes

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.all(kinds.NAMESPACE).get(name)
        labels = {"kubernetes.io/metadata.name": name}
        if namespace:
            labels |= namespace.metadata.labels
        return labels

    def limits(self, namespace: str) -> list[LimitRangeItem]:
        if self._limits is None:
            self._limits = {}
            for _, limit_range in sorted(self.all(kinds.LIMIT_RANGE).items()):
                self._limits.setdefault(limit_range.metadata.namespace, []).extend(limit_range.spec.limits)
        return self._limits.get(namespace, [])

    def asks(self, kind: Kind[Any], metadata: ObjectMeta) -> bool:
        """Whether the object names a queue, or is queued without one."""
        if not self.frameworks.queues(kind):
            return False
        if metadata.labels.get(names.QUEUE_LABEL):
            return True
        return self.configuration.manage_jobs_without_queue_name and kind in self.frameworks.listed

    def is_child(self, kind: Kind[Any], metadata: ObjectMeta) -> bool | None:
        return self.owners.is_child(kind, metadata)

    def queues(self, kind: Kind[Any], metadata: ObjectMeta) -> bool:
        """Whether the object must wait for an admission of its own, as far as is known."""
        if not self.asks(kind, metadata) or self.is_child(kind, metadata):
            return False
        return self.configuration.managed_namespaces.matches(self.namespace_labels(metadata.namespace))

    def manages(self, job: GenericJob) -> bool:
        """Whether the job gets a Workload. One whose owner has not been seen is left as it is until then."""
        queued = not job.exemption and self.queues(job.kind, job.metadata)
        return queued and self.is_child(job.kind, job.metadata) is not None

    def default_labels(self, job: ObjectMeta, kind: Kind[Any]) -> dict[str, str]:
        """The labels to give a new job if it names no queue, and its namespace has one called `default`."""
        default = f"{job.namespace}/{names.DEFAULT_LOCAL_QUEUE}"
        if job.labels.get(names.QUEUE_LABEL) or default not in self.local_queues:
            return {}
        if kind not in self.frameworks.listed or self.is_child(kind, job):
            return {}
        return {names.QUEUE_LABEL: names.DEFAULT_LOCAL_QUEUE}

    def local_queue_of(self, workload: Workload) -> LocalQueue | None:
        return self.local_queues.get(workload.local_queue_key)

    def cluster_queue_name(self, workload: Workload) -> str:
        if workload.status.admission:
            return workload.status.admission.cluster_queue
        local = self.local_queue_of(workload)
        return local.spec.cluster_queue if local else ""

    def queue_priority(self, queue: ClusterQueue) -> int | None:
        """The queue's priority, or None if the class that it names does not exist."""
        name = queue.spec.priority_class_name
        found = self.all(kinds.WORKLOAD_PRIORITY_CLASS).get(name) or self.all(kinds.PRIORITY_CLASS).get(name)
        if found:
            return found.value
        return None if name else 0

    def flavor(self, name: str) -> ResourceFlavorSpec:
        flavor = self.all(kinds.RESOURCE_FLAVOR).get(name)
        return flavor.spec if flavor else _PLAIN_FLAVOR

    def levels_of(self, flavors: Collection[str]) -> Levels:
        if not self.topologies:
            return ()
        return levels_of(flavors, self.topologies)

    def stored(self, placed: PlacedPods) -> TopologyAssignment:
        return self.nodes.stored(placed)

    def refused_places_of(self, maker: str) -> RefusedPlaces | None:
        return self.nodes.refusals.get(maker)

    def priority_class_for(self, job: GenericJob) -> PriorityClassRef | None:
        name = job.metadata.labels.get(names.PRIORITY_CLASS_LABEL)
        if name:
            return PriorityClassRef(group="kueue.x-k8s.io", kind="WorkloadPriorityClass", name=name)
        defaults = (key for key, found in self.all(kinds.PRIORITY_CLASS).items() if found.global_default)
        name = job.pod_priority_class or next(defaults, None)
        if not name:
            return None
        return PriorityClassRef(group="scheduling.k8s.io", kind="PriorityClass", name=name)

    def priority_value(self, ref: PriorityClassRef) -> int | None:
        found = self.all(kinds.BY_NAME[ref.kind]).get(ref.name)
        return found.value if found else None

    def checks_for(self, admission: Admission) -> list[str]:
        flavors: set[str] = set()
        for assignment in admission.pod_set_assignments:
            flavors.update(assignment.flavors.values())
        return self.checks_on(admission.cluster_queue, flavors)

    def checks_on(self, cluster_queue: str, flavors: Collection[str]) -> list[str]:
        queue = self.cluster_queues.get(cluster_queue)
        if queue is None or queue.spec.admission_checks_strategy is None:
            return []
        rules = queue.spec.admission_checks_strategy.admission_checks
        return [rule.name for rule in rules if not rule.on_flavors or any(name in flavors for name in rule.on_flavors)]

    def has_checks(self, cluster_queue: str) -> bool:
        queue = self.cluster_queues.get(cluster_queue)
        return bool(queue and queue.spec.admission_checks_strategy)

    def provisioning_config(self, check: str) -> ProvisioningRequestConfigSpec | None:
        """The settings of an active ProvisioningRequest check, once its requests have been read. Otherwise None."""
        found = self.all(kinds.ADMISSION_CHECK).get(check)
        if not (found and found.spec.controller_name == names.PROVISIONING_CONTROLLER and found.spec.parameters):
            return None
        config = self.all(kinds.PROVISIONING_REQUEST_CONFIG).get(found.spec.parameters.name)
        usable = self.provisioning.is_complete and is_true(found.status.conditions, "Active")
        if config and usable:
            return config.spec
        return None

    def provisioning_fault(self, check: str) -> str:
        """Why a ProvisioningRequest check is inactive, or ""."""
        found = self.all(kinds.ADMISSION_CHECK).get(check)
        if not (found and found.spec.controller_name == names.PROVISIONING_CONTROLLER):
            return ""
        active = find_condition(found.status.conditions, "Active")
        if active and active.status == "False":
            return active.message or active.reason
        return ""

    def provisioning_objects(self, workload: Workload) -> list[Object]:
        return [*self.provisioning.by_workload.get(workload.metadata.key, {}).values()]

    def stop_for(self, workload: Workload) -> QueueStop | None:
        """Why the Workload's queues admit nothing, or None. Of several causes, one that evicts comes first."""
        cluster_queue = self.cluster_queues.get(self.cluster_queue_name(workload))
        queues = (self.local_queue_of(workload), cluster_queue)
        stops = [_stop(queue) for queue in queues if queue and queue.spec.stop_policy != "None"]
        admission = workload.status.admission
        is_deleted = cluster_queue.metadata.deletion_timestamp if cluster_queue else self.has_cluster_queues
        if admission and is_deleted:
            stops.append(QueueStop("ClusterQueueStopped", f"ClusterQueue {admission.cluster_queue} is deleted", False))
        return max(stops, key=lambda stop: stop.drains, default=None)

    def pod_requests(self, namespace: str, template: PodTemplate) -> dict[str, int]:
        """What one pod is charged."""
        return charged(self.node_requests(namespace, template), self.configuration.resources)

    def _charged(self, requests: Requests) -> Mapping[str, int]:
        """What a live pod with these requests is charged."""
        return charged(dict(requests), self.configuration.resources)

    def flavors_with(self, workload: Workload, resource: str) -> Sequence[str]:
        """The flavors in which the Workload's ClusterQueue has a quota of that resource."""
        queue = self.cluster_queues.get(self.cluster_queue_name(workload))
        if queue is None:
            return ()
        for group in queue.spec.resource_groups:
            if resource in group.covered_resources:
                return [flavor.name for flavor in group.flavors]
        return ()

    def node_requests(self, namespace: str, template: PodTemplate) -> dict[str, int]:
        """What one pod takes of its node."""
        runtime_class = self.all(kinds.RUNTIME_CLASS).get(template.spec.runtime_class_name)
        overhead = runtime_class.overhead.pod_fixed if runtime_class else {}
        return effective_requests(template.spec, self.limits(namespace), overhead)


def _stop(queue: LocalQueue | ClusterQueue) -> QueueStop:
    kind = type(queue).__name__
    policy = queue.spec.stop_policy
    message = f"{kind} {queue.metadata.name} is stopped: its stopPolicy is {policy}"
    return QueueStop(f"{kind}Stopped", message, drains=policy != "Hold")
