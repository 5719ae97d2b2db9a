"""The rules for Workloads."""

from tidegate.api.meta import is_true
from tidegate.api.names import GROUP
from tidegate.api.validation.syntax import (
    Faults,
    amount_faults,
    annotation_faults,
    label_faults,
    name_faults,
    optional_name_faults,
    repeat_faults,
    short_name_faults,
    unsupported,
)
from tidegate.api.validation.templates import template_faults, toleration_faults, unsupported_key_faults
from tidegate.api.validation.topology import group_faults, request_faults
from tidegate.api.workload import PodSet, PodSetUpdate, Workload, WorkloadSpec, WorkloadStatus

_WHILE_RESERVED = "is immutable while the Workload holds quota"


def workload_faults(workload: Workload) -> Faults:
    spec = workload.spec
    yield from unsupported_key_faults("metadata", workload.metadata)
    yield from optional_name_faults("spec.queueName", spec.queue_name)
    yield from _pod_sets_faults(spec.pod_sets)
    yield from _priority_faults(spec)
    if spec.preemption_gates:
        yield unsupported("spec.preemptionGates", "preemption gates")
    if workload.status.cluster_name or workload.status.nominated_cluster_names:
        yield unsupported("status.clusterName", "MultiKueue")


def _pod_sets_faults(pod_sets: tuple[PodSet, ...]) -> Faults:
    if not pod_sets:
        yield "spec.podSets: there must be at least one"
    for index, pod_set in enumerate(pod_sets):
        yield from _pod_set_faults(f"spec.podSets[{index}]", pod_set)
    yield from repeat_faults((f"spec.podSets[{index}].name", pod_set.name) for index, pod_set in enumerate(pod_sets))
    if len(pod_sets) > 1:
        yield from group_faults([(f"spec.podSets[{n}]", each.topology_request) for n, each in enumerate(pod_sets)])
    elastic = [pod_set.name for pod_set in pod_sets if pod_set.min_count is not None]
    if len(elastic) > 1:
        yield f"spec.podSets: only one may have a minCount, but {elastic} do"


def _pod_set_faults(path: str, pod_set: PodSet) -> Faults:
    yield from short_name_faults(f"{path}.name", pod_set.name)
    if pod_set.min_count is not None and pod_set.min_count > pod_set.count:
        yield f"{path}.minCount: {pod_set.min_count} is above the count {pod_set.count}"
    yield from template_faults(f"{path}.template", pod_set.template)
    if pod_set.topology_request:
        yield from request_faults(f"{path}.topologyRequest", pod_set.topology_request)


def _priority_faults(spec: WorkloadSpec) -> Faults:
    reference = spec.priority_class_ref
    if reference is None:
        return
    yield from name_faults("spec.priorityClassRef.name", reference.name)
    if (reference.group == GROUP) != (reference.kind == "WorkloadPriorityClass"):
        yield f"spec.priorityClassRef.kind: there is no {reference.kind} in the group {reference.group}"
    if spec.priority is None:
        yield "spec.priority: is required along with a priorityClassRef"


def workload_update_faults(old: Workload, new: Workload) -> Faults:
    if is_true(old.status.conditions, "QuotaReserved"):
        yield from _reserved_spec_faults(old.spec, new.spec)
        if is_true(new.status.conditions, "QuotaReserved"):
            yield from _still_reserved_faults(old, new)
    if old.status.admission and new.status.admission and old.status.admission != new.status.admission:
        yield "status.admission: is immutable once set, although it can be cleared"
    yield from _ready_check_faults(old.status, new.status)
    # A status that was stored faulty must not block the edits that mend or remove its Workload.
    stored = set(_status_faults(old))
    yield from (fault for fault in _status_faults(new) if fault not in stored)


def _reserved_spec_faults(old: WorkloadSpec, new: WorkloadSpec) -> Faults:
    if old.pod_sets != new.pod_sets:
        yield f"spec.podSets: {_WHILE_RESERVED}"
    before = old.priority_class_ref
    after = new.priority_class_ref
    swappable = before and after and before.kind == after.kind == "WorkloadPriorityClass"
    if before != after and not swappable:
        yield f"spec.priorityClassRef: {_WHILE_RESERVED}, except from one WorkloadPriorityClass to another"


def _still_reserved_faults(old: Workload, new: Workload) -> Faults:
    if old.spec.queue_name != new.spec.queue_name:
        yield f"spec.queueName: {_WHILE_RESERVED}, so {old.spec.queue_name!r} cannot become {new.spec.queue_name!r}"
    admitted = is_true(old.status.conditions, "Admitted") and is_true(new.status.conditions, "Admitted")
    if admitted and old.spec.maximum_execution_time_seconds != new.spec.maximum_execution_time_seconds:
        yield "spec.maximumExecutionTimeSeconds: is immutable while the Workload is admitted"
    now = {pods.name: pods.count for pods in new.status.reclaimable_pods}
    for pods in old.status.reclaimable_pods:
        if new.status.admission and now.get(pods.name, 0) < pods.count:
            yield f"status.reclaimablePods: {pods.name!r} cannot fall below {pods.count} while the Workload holds quota"


def _ready_check_faults(old: WorkloadStatus, new: WorkloadStatus) -> Faults:
    settled = {check.name: check.pod_set_updates for check in old.admission_checks if check.state == "Ready"}
    for index, check in enumerate(new.admission_checks):
        if check.state == "Ready" and check.name in settled and check.pod_set_updates != settled[check.name]:
            yield f"status.admissionChecks[{index}].podSetUpdates: is immutable while the check is Ready"


def _status_faults(workload: Workload) -> Faults:
    status = workload.status
    counts = {pod_set.name: pod_set.count for pod_set in workload.spec.pod_sets}
    yield from _admission_faults(status, sorted(counts))
    for index, pods in enumerate(status.reclaimable_pods):
        path = f"status.reclaimablePods[{index}]"
        if pods.name not in counts:
            yield f"{path}.name: {pods.name!r} is not one of the pod sets {list(counts)}"
        elif pods.count > counts[pods.name]:
            yield f"{path}.count: {pods.count} is above the pod set's count {counts[pods.name]}"
    for c, check in enumerate(status.admission_checks):
        for u, update in enumerate(check.pod_set_updates):
            yield from _pod_set_update_faults(f"status.admissionChecks[{c}].podSetUpdates[{u}]", update, list(counts))


def _admission_faults(status: WorkloadStatus, pod_sets: list[str]) -> Faults:
    if status.admission is None or not is_true(status.conditions, "QuotaReserved"):
        return
    path = "status.admission.podSetAssignments"
    assignments = status.admission.pod_set_assignments
    assigned = sorted(assignment.name for assignment in assignments)
    if assigned != pod_sets:
        yield f"{path}: must cover the pod sets {pod_sets}, not {assigned}"
    for index, assignment in enumerate(assignments):
        for resource, amount in assignment.resource_usage.items():
            yield from amount_faults(f"{path}[{index}].resourceUsage[{resource}]", amount)


def _pod_set_update_faults(path: str, update: PodSetUpdate, pod_sets: list[str]) -> Faults:
    if update.name not in pod_sets:
        yield f"{path}.name: {update.name!r} is not one of the pod sets {pod_sets}"
    yield from label_faults(f"{path}.labels", update.labels)
    yield from label_faults(f"{path}.nodeSelector", update.node_selector)
    yield from annotation_faults(f"{path}.annotations", update.annotations)
    for index, toleration in enumerate(update.tolerations):
        yield from toleration_faults(f"{path}.tolerations[{index}]", toleration)
