"""Decides the ProvisioningRequest admission check: asks an autoscaler for nodes once a Workload has its quota.

    quota reserved -> a PodTemplate for each pod set -> the request -> its conditions -> the check's state

The rest is as for any admission check. The request and its templates are deleted when the quota is given up.
A Workload that can get no nodes gives its quota back: its check is inactive, its request is refused or not answered,
or the nodes do not come.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tidegate.api import kinds, names
from tidegate.api.evictions import doubled
from tidegate.api.meta import Object, find_condition
from tidegate.api.provisioning import ProvisioningRequest
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.workload import AdmissionCheckState, CheckState, PodSetUpdate, Workload
from tidegate.api.writes import Step, Write, delete, set_status
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import LONGEST_MESSAGE, true_condition
from tidegate.lifecycle.context import ClusterView, ReconcileContext, RefusedCreation
from tidegate.lifecycle.provisioning_requests import Config, MergedPodSets, creations, groups_of, request_name

REFUSED_FOR = 30  # seconds, after which a request that the API server does not take counts as failed
UNANSWERED_FOR = 3600  # seconds, after which a request that has no condition at all counts as failed
UNPLACED_FOR = 600  # seconds, after which a request counts as failed if its nodes give the pods no places


def provision(context: ReconcileContext) -> Step | None:
    """The next step for the Workload's provisioning checks, if it has any."""
    owned = context.cluster.provisioning_objects(context.workload)
    if not context.has_quota or context.has("Evicted") or context.has("Finished"):
        return _deletions(owned)
    for check in context.status.admission_checks:
        if check.state not in ("Pending", "Ready"):
            continue
        step = _follow(context, check, owned)
        if step:
            return step
    return None


def _follow(context: ReconcileContext, check: AdmissionCheckState, owned: Sequence[Object]) -> Step | None:
    is_asking = check.state == "Pending" and not context.has("Admitted")
    fault = context.cluster.provisioning_fault(check.name)
    if is_asking and fault:
        return _give_up(context, check, f"The admission check {check.name} is not active: {fault}")
    config = context.cluster.provisioning_config(check.name)
    if config is None:
        return None
    if is_asking:
        return _ask(context, check, config, owned)
    return _keep(context, check, config, owned)


def _give_up(context: ReconcileContext, check: AdmissionCheckState, message: str) -> Write | None:
    """Evict the Workload, which then waits for its queue to be active. That is no failure of its own to count."""
    status = admission.evicted(context, "AdmissionCheck", message)
    checks = tuple(
        replace(each, message=message[:LONGEST_MESSAGE]) if each.name == check.name else each
        for each in status.admission_checks
    )
    return set_status(context.workload, replace(status, admission_checks=checks), context.event("Stopped", message))


def refused_creation(context: ReconcileContext, write: Write, message: str) -> RefusedCreation | None:
    """What to remember of a write that has failed, and since when such writes do."""
    earlier = context.refused_creation
    if write.verb != "create":
        return earlier
    metadata = write.body["metadata"]
    if earlier and earlier.metadata["annotations"] == metadata["annotations"]:  # they hold the request's digest
        return RefusedCreation(metadata, message, earlier.since)
    return RefusedCreation(metadata, message, context.now)


def needs_templates(workload: Workload, cluster: ClusterView) -> bool:
    """Whether a request may be under way, which each step compares with the job's whole templates."""
    status = workload.status
    pending = (check.name for check in status.admission_checks if check.state == "Pending")
    return status.admission is not None and any(map(cluster.provisioning_config, pending))


def _ask(context: ReconcileContext, check: AdmissionCheckState, config: Config, owned: Sequence[Object]) -> Step | None:
    """Make the request, or replace one that is for something else, and follow what it says."""
    groups = groups_of(context, config)
    if not groups:
        return _answer(context, check, "Ready", "No nodes are needed: the pods ask for no managed resource")
    stored = {(type(obj), obj.metadata.name): obj for obj in owned}

    def made_by(write: Write) -> Object | None:
        return stored.get((write.kind.model, write.target.name))

    *templates, creation = creations(context, check, config, groups)
    stale = []
    for write in (*templates, creation):
        obj = made_by(write)
        if obj and not _is_as_written(obj, write):
            stale.append(obj)
    if stale:
        return _deletions(stale)
    request = made_by(creation)
    if not isinstance(request, ProvisioningRequest):
        lacking = [write for write in templates if made_by(write) is None] or [creation]  # the templates come first
        return _refusal(context, check, config, lacking) or lacking
    return (
        _failure(context, check, config, request)
        or _silence(context, check, config, request)
        or _progress(context, check, config, request, groups)
    )


def _progress(
    context: ReconcileContext,
    check: AdmissionCheckState,
    config: Config,
    request: ProvisioningRequest,
    groups: Sequence[MergedPodSets],
) -> Write | None:
    """Pass on what a request that has not failed says. The check is Ready once the nodes are there."""
    provisioned = find_condition(request.status.conditions, "Provisioned")
    if provisioned is None or provisioned.status != "True":
        message = f"ProvisioningRequest {request.metadata.name} asks for nodes"
        if provisioned and provisioned.message:
            message = provisioned.message
        return _answer(context, check, "Pending", message)
    if context.resize.checked and context.resize.checked != context.target:
        # It shrank while it waited, and has nodes for its new size only.
        status = replace(context.status, resize=replace(context.resize, checked=context.target))
        return set_status(context.workload, status)
    updates = []
    for group in groups:
        updates += [_pod_set_update(name, config, request) for name in group.names]
    return _answer(context, check, "Ready", provisioned.message, pod_set_updates=tuple(updates))


def _keep(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, owned: Sequence[Object]
) -> Step | None:
    """Watch a request that has been met for the loss of its nodes."""
    name = request_name(context, check)
    request = next((obj for obj in owned if isinstance(obj, ProvisioningRequest) and obj.metadata.name == name), None)
    failure = _failure(context, check, config, request) if request else None
    return failure or _without_places(context, check, config)


def _refusal(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, lacking: Sequence[Write]
) -> Write | None:
    """Say why the API server does not take one of these creations, and in the end stop trying."""
    refused = context.refused_creation
    if refused is None or all(write.body["metadata"] != refused.metadata for write in lacking):
        return None
    if context.check_timer(refused.since + REFUSED_FOR):
        return _retry(context, check, config, refused.message)
    return _answer(context, check, "Pending", refused.message)


def _silence(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, request: ProvisioningRequest
) -> Write | None:
    """Ask again if no autoscaler has looked at the request for too long."""
    created = seconds_of(request.metadata.creation_timestamp)
    if request.status.conditions or not context.check_timer(created + UNANSWERED_FOR):
        return None
    message = f"No autoscaler has answered ProvisioningRequest {request.metadata.name} in {UNANSWERED_FOR} s"
    return _retry(context, check, config, message)


def _without_places(context: ReconcileContext, check: AdmissionCheckState, config: Config) -> Write | None:
    """Ask again if every check has passed, and the pods still find no room in their Topology."""
    checks = context.status.admission_checks
    if context.has("Admitted") or any(each.state != "Ready" for each in checks):
        return None
    ready_at = max(seconds_of(each.last_transition_time) for each in checks)
    if not context.check_timer(ready_at + UNPLACED_FOR):
        return None
    return _retry(context, check, config, f"No nodes with room for the pods have come in {UNPLACED_FOR} s")


def _failure(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, request: ProvisioningRequest
) -> Write | None:
    conditions = request.status.conditions
    ending = true_condition(conditions, "CapacityRevoked") or true_condition(conditions, "Failed")
    if ending is None and not context.has("Admitted"):
        ending = true_condition(conditions, "BookingExpired")
    if ending is None:
        return None
    message = f"ProvisioningRequest {request.metadata.name} says {ending.type}: {ending.message}".removesuffix(": ")
    if ending.type == "CapacityRevoked":
        return _answer(context, check, "Rejected", message)
    return _retry(context, check, config, message)


def _retry(context: ReconcileContext, check: AdmissionCheckState, config: Config, message: str) -> Write | None:
    """Count a failure: the Workload queues again after a pause, or is rejected after too many."""
    strategy = config.retry_strategy
    retries = check.retry_count or 0
    if retries >= strategy.backoff_limit_count:
        return _answer(context, check, "Rejected", message)
    pause = doubled(strategy.backoff_base_seconds, retries, strategy.backoff_max_seconds)
    return _answer(context, check, "Retry", message, requeue_after_seconds=pause)


def _answer(
    context: ReconcileContext, check: AdmissionCheckState, state: CheckState, message: str, **more: Any
) -> Write | None:
    at = check.last_transition_time if state == check.state else from_seconds(context.now)
    new = replace(check, state=state, message=message[:LONGEST_MESSAGE], last_transition_time=at, **more)
    checks = tuple(new if each is check else each for each in context.status.admission_checks)
    return set_status(context.workload, replace(context.status, admission_checks=checks))


def _pod_set_update(name: str, config: Config, request: ProvisioningRequest) -> PodSetUpdate:
    details = request.status.provisioning_class_details
    selector = {}
    if config.pod_set_updates:
        for rule in config.pod_set_updates.node_selector:
            if rule.value_from_provisioning_class_detail in details:
                selector[rule.key] = details[rule.value_from_provisioning_class_detail]
    annotations = {
        names.CONSUME_REQUEST_ANNOTATION: request.metadata.name,
        names.PROVISIONING_CLASS_ANNOTATION: config.provisioning_class_name,
    }
    return PodSetUpdate(name=name, annotations=annotations, node_selector=selector)


def _deletions(objects: Sequence[Object]) -> list[Write]:
    live = (obj for obj in objects if not obj.metadata.deletion_timestamp)
    return [delete(kinds.BY_MODEL[type(obj)], obj.metadata) for obj in live]


def _is_as_written(obj: Object, write: Write) -> bool:
    """Whether the object is what the write would make. One that Kueue made has no digest, and is taken over."""
    digest: str = write.body["metadata"]["annotations"][names.REQUEST_DIGEST_ANNOTATION]
    return obj.metadata.annotations.get(names.REQUEST_DIGEST_ANNOTATION, digest) == digest
