"""The rules that a schema cannot state. Every fault is a line "field.path: cause", with values as they were typed."""

from collections.abc import Callable, Iterable
from typing import Any

from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object
from tidegate.api.provisioning import ProvisioningRequestConfig
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.topology import Topology
from tidegate.api.validation import queues, templates, topology, workloads
from tidegate.api.workload import Workload

_RULES: dict[type[Object], Callable[[Any], Iterable[str]]] = {
    ClusterQueue: queues.cluster_queue_faults,
    Cohort: queues.cohort_faults,
    LocalQueue: queues.local_queue_faults,
    AdmissionCheck: queues.admission_check_faults,
    ProvisioningRequestConfig: queues.provisioning_config_faults,
    ResourceFlavor: templates.flavor_faults,
    Topology: topology.topology_faults,
    Workload: workloads.workload_faults,
}
_UPDATE_RULES: dict[type[Object], Callable[[Any, Any], Iterable[str]]] = {
    LocalQueue: queues.local_queue_update_faults,
    AdmissionCheck: queues.admission_check_update_faults,
    ResourceFlavor: topology.flavor_update_faults,
    Topology: topology.topology_update_faults,
    Workload: workloads.workload_update_faults,
}


def faults(obj: Object) -> list[str]:
    """All that is wrong with what the object asks for. Kinds without rules here have no faults."""
    rules = _RULES.get(type(obj))
    return list(rules(obj)) if rules else []


def update_faults(old: Object, new: Object) -> list[str]:
    """What is wrong with a user's change, beyond `faults(new)`. The controller's own writes are exempt."""
    rules = _UPDATE_RULES.get(type(new))
    return list(rules(old, new)) if rules else []
