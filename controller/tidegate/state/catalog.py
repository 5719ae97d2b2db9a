"""The objects that operators set up, and the questions that the lifecycle asks of them."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from tidegate.api import kinds, names
from tidegate.api.cluster_queue import ClusterQueue, StopPolicy
from tidegate.api.configuration import Configuration
from tidegate.api.core import LimitRangeItem
from tidegate.api.kinds import Kind
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.pod import PodTemplate
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.api.workload import Admission, PriorityClassRef, Workload
from tidegate.lifecycle.case import Stop
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.state.requests import charged, effective_requests

T = TypeVar("T", bound=Object)

CATALOGUED = tuple(kind for kind in kinds.KINDS if kind not in (kinds.WORKLOAD, kinds.JOB, kinds.POD))
_PLAIN_FLAVOR = ResourceFlavorSpec()


class Catalog:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self._objects: dict[type[Object], dict[str, Any]] = {kind.model: {} for kind in CATALOGUED}
        self._limits: dict[str, list[LimitRangeItem]] | None = None
        self.cluster_queues = self.all(kinds.CLUSTER_QUEUE)
        self.local_queues = self.all(kinds.LOCAL_QUEUE)

    def all(self, kind: Kind[T]) -> Mapping[str, T]:
        return self._objects[kind.model]

    def replace(self, kind: Kind[T], key: str, obj: T | None) -> T | None:
        """Store the object, or remove it if None, and return what was there."""
        objects = self._objects[kind.model]
        old: T | None = objects.get(key)
        if obj is None:
            objects.pop(key, None)
        else:
            objects[key] = obj
        if kind is kinds.LIMIT_RANGE:
            self._limits = None
        return old

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        namespace = self.all(kinds.NAMESPACE).get(name)
        return {"kubernetes.io/metadata.name": name} | (namespace.metadata.labels if namespace else {})

    def limits(self, namespace: str) -> list[LimitRangeItem]:
        if self._limits is None:
            self._limits = {}
            for _, limit_range in sorted(self.all(kinds.LIMIT_RANGE).items()):
                self._limits.setdefault(limit_range.metadata.namespace, []).extend(limit_range.spec.limits)
        return self._limits.get(namespace, [])

    def manages(self, job: ManagedJob) -> bool:
        configuration = self.configuration
        return bool(job.queue_name or configuration.manage_jobs_without_queue_name) and (
            configuration.managed_jobs_namespace_selector.matches(self.namespace_labels(job.metadata.namespace))
        )

    def default_labels(self, job: ObjectMeta) -> dict[str, str]:
        """What a new Job is given if it names no queue, and its namespace has one called `default`."""
        if names.QUEUE_LABEL in job.labels or f"{job.namespace}/{names.DEFAULT_LOCAL_QUEUE}" not in self.local_queues:
            return {}
        return {names.QUEUE_LABEL: names.DEFAULT_LOCAL_QUEUE}

    def local_queue_of(self, workload: Workload) -> LocalQueue | None:
        return self.local_queues.get(f"{workload.metadata.namespace}/{workload.spec.queue_name}")

    def cluster_queue_name(self, workload: Workload) -> str:
        if workload.status.admission:
            return workload.status.admission.cluster_queue
        local = self.local_queue_of(workload)
        return local.spec.cluster_queue if local else ""

    def queue_priority(self, queue: ClusterQueue) -> int | None:
        """None if the class that it names does not exist."""
        name = queue.spec.priority_class_name
        found = self.all(kinds.WORKLOAD_PRIORITY_CLASS).get(name) or self.all(kinds.PRIORITY_CLASS).get(name)
        return found.value if found else None if name else 0

    def flavor(self, name: str) -> ResourceFlavorSpec:
        flavor = self.all(kinds.RESOURCE_FLAVOR).get(name)
        return flavor.spec if flavor else _PLAIN_FLAVOR

    def priority_class_for(self, job: ManagedJob) -> PriorityClassRef | None:
        if name := job.metadata.labels.get(names.PRIORITY_CLASS_LABEL):
            return PriorityClassRef(group="kueue.x-k8s.io", kind="WorkloadPriorityClass", name=name)
        defaults = (key for key, found in self.all(kinds.PRIORITY_CLASS).items() if found.global_default)
        name = job.template.spec.priority_class_name or next(defaults, None)
        return PriorityClassRef(group="scheduling.k8s.io", kind="PriorityClass", name=name) if name else None

    def priority_value(self, ref: PriorityClassRef) -> int | None:
        found = self.all(kinds.BY_NAME[ref.kind]).get(ref.name)
        return found.value if found else None

    def checks_for(self, admission: Admission) -> list[str]:
        flavors = {flavor for pods in admission.pod_set_assignments for flavor in pods.flavors.values()}
        return self.checks_on(admission.cluster_queue, flavors)

    def checks_on(self, cluster_queue: str, flavors: Collection[str]) -> list[str]:
        queue = self.cluster_queues.get(cluster_queue)
        if queue is None or queue.spec.admission_checks_strategy is None:
            return []
        rules = queue.spec.admission_checks_strategy.admission_checks
        return [rule.name for rule in rules if not rule.on_flavors or any(name in flavors for name in rule.on_flavors)]

    def stop_for(self, workload: Workload) -> Stop | None:
        queues = (self.local_queue_of(workload), self.cluster_queues.get(self.cluster_queue_name(workload)))
        stops = [_stop(queue, queue.spec.stop_policy) for queue in queues if queue and queue.spec.stop_policy != "None"]
        return max(stops, key=lambda stop: stop.drains) if stops else None

    def pod_requests(self, namespace: str, template: PodTemplate) -> dict[str, int]:
        runtime_class = self.all(kinds.RUNTIME_CLASS).get(template.spec.runtime_class_name)
        overhead = runtime_class.overhead.pod_fixed if runtime_class else {}
        requests = effective_requests(template.spec, self.limits(namespace), overhead)
        return charged(requests, self.configuration.resources)


def _stop(queue: Object, policy: StopPolicy) -> Stop:
    kind = type(queue).__name__
    return Stop(
        f"{kind}Stopped", f"{kind} {queue.metadata.name} is stopped: its stopPolicy is {policy}", policy != "Hold"
    )
