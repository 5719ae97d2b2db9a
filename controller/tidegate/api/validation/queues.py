"""The rules for ClusterQueues, Cohorts, LocalQueues, AdmissionChecks and their settings."""

from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.cluster_queue import ClusterQueue, ClusterQueueSpec
from tidegate.api.cohort import Cohort
from tidegate.api.local_queue import LocalQueue
from tidegate.api.names import MULTIKUEUE_CONTROLLER
from tidegate.api.provisioning import ProvisioningRequestConfig
from tidegate.api.validation import quotas
from tidegate.api.validation.syntax import (
    Faults,
    key_faults,
    name_faults,
    optional_name_faults,
    repeat_faults,
    selector_faults,
    short_name_faults,
    unsupported,
)

# A Workload's status has room for no more.
MAX_CHECKS_ON_A_FLAVOR = 8

_CHECKS = "spec.admissionChecksStrategy.admissionChecks"


def cluster_queue_faults(queue: ClusterQueue) -> Faults:
    spec = queue.spec
    yield from quotas.group_faults(spec.resource_groups)
    for path, quota in quotas.quotas(spec.resource_groups):
        yield from quotas.queue_quota_faults(path, quota, in_cohort=bool(spec.cohort_name))
    yield from quotas.weight_faults(spec.fair_sharing)
    yield from optional_name_faults("spec.cohortName", spec.cohort_name)
    yield from optional_name_faults("spec.priorityClassName", spec.priority_class_name)
    if spec.namespace_selector:
        yield from selector_faults("spec.namespaceSelector", spec.namespace_selector)
    yield from _policy_faults(spec)
    yield from _check_rule_faults(spec)
    if spec.concurrent_admission_policy:
        yield unsupported("spec.concurrentAdmissionPolicy", "concurrent admission")


def _policy_faults(spec: ClusterQueueSpec) -> Faults:
    borrowing = spec.preemption.borrow_within_cohort.policy
    if borrowing != "Never" and spec.preemption.reclaim_within_cohort == "Never":
        yield f"spec.preemption.borrowWithinCohort.policy: {borrowing} needs a reclaimWithinCohort other than Never"
    search = spec.flavor_fungibility
    if search.preference and "MayStopSearch" in (search.when_can_borrow, search.when_can_preempt):
        yield (
            f"spec.flavorFungibility.preference: {search.preference} needs both whenCanBorrow and whenCanPreempt "
            "to be TryNextFlavor"
        )


def _check_rule_faults(spec: ClusterQueueSpec) -> Faults:
    if spec.admission_checks_strategy is None:
        return
    rules = spec.admission_checks_strategy.admission_checks
    flavors = [name for _, name in quotas.flavors(spec.resource_groups)]
    yield from repeat_faults((f"{_CHECKS}[{index}].name", rule.name) for index, rule in enumerate(rules))
    for index, rule in enumerate(rules):
        yield from name_faults(f"{_CHECKS}[{index}].name", rule.name)
        for flavor in rule.on_flavors:
            if flavor not in flavors:
                yield f"{_CHECKS}[{index}].onFlavors: {flavor!r} is not one of the queue's flavors {flavors}"
    for flavor in flavors:
        count = sum(not rule.on_flavors or flavor in rule.on_flavors for rule in rules)
        if count > MAX_CHECKS_ON_A_FLAVOR:
            yield f"{_CHECKS}: {count} checks apply to {flavor!r}, and the limit is {MAX_CHECKS_ON_A_FLAVOR}"


def cohort_faults(cohort: Cohort) -> Faults:
    spec = cohort.spec
    yield from quotas.group_faults(spec.resource_groups)
    for path, quota in quotas.quotas(spec.resource_groups):
        yield from quotas.cohort_quota_faults(path, quota, has_parent=bool(spec.parent_name))
    yield from quotas.weight_faults(spec.fair_sharing)
    yield from optional_name_faults("spec.parentName", spec.parent_name)


def local_queue_faults(queue: LocalQueue) -> Faults:
    yield from optional_name_faults("spec.clusterQueue", queue.spec.cluster_queue)
    yield from quotas.weight_faults(queue.spec.fair_sharing)


def local_queue_update_faults(old: LocalQueue, new: LocalQueue) -> Faults:
    before = old.spec.cluster_queue
    after = new.spec.cluster_queue
    if before and before != after:
        yield f"spec.clusterQueue: is immutable, and cannot change from {before!r} to {after!r}; make a new LocalQueue"


def admission_check_faults(check: AdmissionCheck) -> Faults:
    if not check.spec.controller_name:
        yield "spec.controllerName: is required"
    if check.spec.controller_name == MULTIKUEUE_CONTROLLER:
        yield unsupported("spec.controllerName", "MultiKueue")
    parameters = check.spec.parameters
    if parameters:
        yield from name_faults("spec.parameters.apiGroup", parameters.api_group)
        yield from short_name_faults("spec.parameters.kind", parameters.kind.lower())
        yield from short_name_faults("spec.parameters.name", parameters.name)


def provisioning_config_faults(config: ProvisioningRequestConfig) -> Faults:
    spec = config.spec
    yield from name_faults("spec.provisioningClassName", spec.provisioning_class_name)
    if spec.pod_set_updates is None:
        return
    for index, rule in enumerate(spec.pod_set_updates.node_selector):
        yield from key_faults(f"spec.podSetUpdates.nodeSelector[{index}].key", rule.key)


def admission_check_update_faults(old: AdmissionCheck, new: AdmissionCheck) -> Faults:
    before = old.spec.controller_name
    after = new.spec.controller_name
    if before and before != after:
        yield f"spec.controllerName: is immutable, and cannot change from {before!r} to {after!r}"
