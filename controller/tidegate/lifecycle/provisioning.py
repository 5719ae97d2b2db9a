"""Decides the ProvisioningRequest admission check: asks an autoscaler for nodes once a Workload has its quota.

    quota reserved -> a PodTemplate for each pod set -> the request -> its conditions -> the check's state

The rest is as for any admission check. The request and its templates are deleted when the quota is given up.
"""

import copy
import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tidegate.api import kinds, names
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta, find_condition
from tidegate.api.provisioning import ProvisioningRequest, ProvisioningRequestConfigSpec
from tidegate.api.timestamps import from_seconds
from tidegate.api.workload import AdmissionCheckState, CheckState, PodSet, PodSetUpdate, Workload
from tidegate.api.writes import Write, delete, set_status
from tidegate.integrations.pod_templates import inject_pod_set_info
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import LONGEST_MESSAGE, true_condition
from tidegate.lifecycle.context import ClusterView, ReconcileContext, Step

Config = ProvisioningRequestConfigSpec

_LONGEST_NAME = 253
_NO_IMAGE = "unspecified"  # the API server wants one, and the autoscaler does not look at it
_SCHEDULING_FIELDS = ("resources", "nodeSelector", "tolerations", "affinity", "resourceClaims")


class _Group(NamedTuple):
    """Pod sets that are requested as one."""

    names: tuple[str, ...]
    pods: int
    template: Json


def provision(context: ReconcileContext) -> Step | None:
    """The next step for the Workload's provisioning checks, if it has any."""
    owned = context.cluster.provisioning_objects(context.workload)
    if not context.has_quota or context.has("Evicted") or context.has("Finished"):
        return _deletions(owned)
    for check in context.status.admission_checks:
        if check.state in ("Pending", "Ready") and (config := context.cluster.provisioning_config(check.name)):
            is_asking = check.state == "Pending" and not context.has("Admitted")
            if step := (_ask if is_asking else _keep)(context, check, config, owned):
                return step
    return None


def needs_templates(workload: Workload, cluster: ClusterView) -> bool:
    """Whether a request may be under way, which each step compares with the job's whole templates."""
    status = workload.status
    pending = (check.name for check in status.admission_checks if check.state == "Pending")
    return status.admission is not None and any(map(cluster.provisioning_config, pending))


def _ask(context: ReconcileContext, check: AdmissionCheckState, config: Config, owned: Sequence[Object]) -> Step | None:
    """Make the request, or replace one that is for something else, and follow what it says."""
    groups = _groups(context, config)
    if not groups:
        return _answer(context, check, "Ready", "No nodes are needed: the pods ask for no managed resource")
    *templates, request = wanted = _creations(context, check, config, groups)
    stored = {(type(obj), obj.metadata.name): obj for obj in owned}
    found = [stored.get((write.kind.model, write.target.name)) for write in wanted]
    if stale := [obj for obj, write in zip(found, wanted, strict=True) if obj and not _is_as_written(obj, write)]:
        return _deletions(stale)
    if not isinstance(current := found[-1], ProvisioningRequest):
        return [write for write, obj in zip(templates, found, strict=False) if obj is None] or request
    if step := _failure(context, check, config, current):
        return step
    provisioned = find_condition(current.status.conditions, "Provisioned")
    message = (provisioned and provisioned.message) or f"ProvisioningRequest {current.metadata.name} asks for nodes"
    if provisioned is None or provisioned.status != "True":
        return _answer(context, check, "Pending", message)
    if context.resize.checked:  # it shrank while it waited, and has nodes for its new size only
        status = replace(context.status, resize=replace(context.resize, checked=context.target))
        if write := set_status(context.workload, status):
            return write
    updates = tuple(_pod_set_update(name, config, current) for group in groups for name in group.names)
    return _answer(context, check, "Ready", provisioned.message, pod_set_updates=updates)


def _keep(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, owned: Sequence[Object]
) -> Step | None:
    """Watch a request that has been met for the loss of its nodes."""
    name = _request_name(context, check)
    request = next((obj for obj in owned if isinstance(obj, ProvisioningRequest) and obj.metadata.name == name), None)
    return _failure(context, check, config, request) if request else None


def _failure(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, request: ProvisioningRequest
) -> Write | None:
    conditions, strategy, retries = request.status.conditions, config.retry_strategy, check.retry_count or 0
    expired = None if context.has("Admitted") else true_condition(conditions, "BookingExpired")
    ending = true_condition(conditions, "CapacityRevoked") or true_condition(conditions, "Failed") or expired
    if ending is None:
        return None
    message = f"ProvisioningRequest {request.metadata.name} says {ending.type}: {ending.message}".removesuffix(": ")
    if ending.type == "CapacityRevoked" or retries >= strategy.backoff_limit_count:
        return _answer(context, check, "Rejected", message)
    pause = min(strategy.backoff_base_seconds * 2 ** min(retries, 32), strategy.backoff_max_seconds)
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
    selector = {
        rule.key: details[rule.value_from_provisioning_class_detail]
        for rule in (config.pod_set_updates.node_selector if config.pod_set_updates else ())
        if rule.value_from_provisioning_class_detail in details
    }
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


def _creations(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, groups: Sequence[_Group]
) -> list[Write]:
    """The writes that make the templates and, last, the request."""
    workload, name = context.workload.metadata, _request_name(context, check)
    template_names = [_shortened(f"ppt-{name}-{group.names[0]}") for group in groups]
    given = workload.annotations | (context.job.metadata.annotations if context.job else {})
    prefix = names.PROVISIONING_PARAMETER_PREFIX
    overrides = {key.removeprefix(prefix): value for key, value in given.items() if key.startswith(prefix)}
    spec = {
        "provisioningClassName": config.provisioning_class_name,
        "parameters": config.parameters | overrides,
        "podSets": [
            {"podTemplateRef": {"name": ref}, "count": group.pods}
            for ref, group in zip(template_names, groups, strict=True)
        ],
    }
    # Names recur after a preemption. Its eviction counts in the digest, so that an old answer is not taken for a new.
    stats = context.status.scheduling_stats
    digest = _digest([workload.uid, sum(each.count for each in stats.evictions) if stats else 0, spec])
    owner = {"apiVersion": names.API_VERSION, "kind": "Workload", "name": workload.name, "uid": workload.uid}
    marks = {
        "labels": {names.MANAGED_LABEL: "true"},
        "annotations": {names.REQUEST_DIGEST_ANNOTATION: digest},
        "ownerReferences": [owner | {"controller": True}],
    }

    def creation(kind: Kind[Any], name: str, body: Json) -> Write:
        head = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name} | marks}
        return Write("create", kind, ObjectMeta(name=name, namespace=workload.namespace), head | body)

    event = context.event("Provisioning", f"Asked for nodes with ProvisioningRequest {name}")
    return [
        *(
            creation(kinds.POD_TEMPLATE, ref, {"template": group.template})
            for ref, group in zip(template_names, groups, strict=True)
        ),
        creation(kinds.PROVISIONING_REQUEST, name, {"spec": spec})._replace(events=(event,)),
    ]


def _groups(context: ReconcileContext, config: Config) -> list[_Group]:
    """The pod sets that need nodes, each at its granted size."""
    groups: dict[str, _Group] = {}
    for index, pods in enumerate(context.workload.spec.pod_sets):
        count = min(context.charged(pods), context.target) if pods is context.elastic else context.charged(pods)
        template = _template(context, index, pods)
        resources = [container.get("resources", {}) for container in _containers(template)]
        asked = {name for each in resources for name in each.get("requests", ())}
        if count and (not config.managed_resources or asked.intersection(config.managed_resources)):
            likeness = {
                None: pods.name,
                "IdenticalPodTemplates": template,
                "IdenticalWorkloadSchedulingRequirements": [resources, *map(template["spec"].get, _SCHEDULING_FIELDS)],
            }
            key = _digest(likeness[config.pod_set_merge_policy])
            group = groups.get(key) or _Group((), 0, template)
            groups[key] = _Group((*group.names, pods.name), group.pods + count, group.template)
    return list(groups.values())


def _template(context: ReconcileContext, index: int, pods: PodSet) -> Json:
    """The pods as they will be: on the nodes of their flavors, and with limits standing in for missing requests."""
    job = context.job
    template = copy.deepcopy(job.whole_template(job.pod_sets[index]) if job else dump(pods.template))
    spec = template.setdefault("spec", {})
    added = inject_pod_set_info(pods.template, admission.flavor_updates(context, pods)).get("spec", {})
    spec |= added | {"nodeSelector": (spec.get("nodeSelector") or {}) | added.get("nodeSelector", {})}
    spec.pop("schedulingGates", None)
    for container in _containers(template):
        container["image"] = container.get("image") or _NO_IMAGE
        if limits := container.get("resources", {}).get("limits"):
            container["resources"]["requests"] = limits | (container["resources"].get("requests") or {})
    return template


def _containers(template: Json) -> list[Json]:
    return [*(template["spec"].get("initContainers") or ()), *(template["spec"].get("containers") or ())]


def _request_name(context: ReconcileContext, check: AdmissionCheckState) -> str:
    return _shortened(f"{context.workload.metadata.name}-{check.name}-{(check.retry_count or 0) + 1}")


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 17].rstrip('.-')}-{_digest(name)}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
