"""Builds a Workload's ProvisioningRequest and its PodTemplates."""

import copy
import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from tidegate.api import kinds, names
from tidegate.api.codec import dump
from tidegate.api.evictions import total_evictions
from tidegate.api.fields import Json
from tidegate.api.kinds import Kind
from tidegate.api.meta import ObjectMeta
from tidegate.api.provisioning import ProvisioningRequestConfigSpec
from tidegate.api.workload import AdmissionCheckState, PodSet
from tidegate.api.writes import Write
from tidegate.integrations.pod_templates import inject_pod_set_info
from tidegate.lifecycle import admission
from tidegate.lifecycle.context import ReconcileContext

Config = ProvisioningRequestConfigSpec

_LONGEST_NAME = 253
_NO_IMAGE = "unspecified"  # the API server wants one, and the autoscaler does not look at it
_SCHEDULING_FIELDS = ("resources", "nodeSelector", "tolerations", "affinity", "resourceClaims")


class MergedPodSets(NamedTuple):
    """Pod sets that are requested as one."""

    names: tuple[str, ...]
    pods: int
    template: Json


def creations(
    context: ReconcileContext, check: AdmissionCheckState, config: Config, groups: Sequence[MergedPodSets]
) -> list[Write]:
    """The writes that make the templates and, last, the request."""
    workload = context.workload.metadata
    name = request_name(context, check)
    template_names = [_shortened(f"ppt-{name}-{group.names[0]}") for group in groups]
    given = dict(workload.annotations)
    if context.job:
        given |= context.job.metadata.annotations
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
    digest = _digest([workload.uid, total_evictions(context.status), spec])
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


def groups_of(context: ReconcileContext, config: Config) -> list[MergedPodSets]:
    """The pod sets that need nodes, each at its granted size."""
    groups: dict[str, MergedPodSets] = {}
    for index, pods in enumerate(context.workload.spec.pod_sets):
        count = context.charged(pods)
        if pods is context.elastic:
            count = min(count, context.target)
        template = _template(context, index, pods)
        if count and _is_managed(template, config):
            key = _digest(_likeness(pods, template, config))
            group = groups.get(key) or MergedPodSets((), 0, template)
            groups[key] = MergedPodSets((*group.names, pods.name), group.pods + count, group.template)
    return list(groups.values())


def _is_managed(template: Json, config: Config) -> bool:
    """Whether the pods request a resource for which nodes are to be provisioned."""
    if not config.managed_resources:
        return True
    for resources in _resources(template):
        if any(name in config.managed_resources for name in resources.get("requests", ())):
            return True
    return False


def _likeness(pods: PodSet, template: Json, config: Config) -> object:
    """What two pod sets must have in common to be requested as one."""
    if config.pod_set_merge_policy == "IdenticalPodTemplates":
        return template
    if config.pod_set_merge_policy == "IdenticalWorkloadSchedulingRequirements":
        return [_resources(template), *map(template["spec"].get, _SCHEDULING_FIELDS)]
    return pods.name


def _resources(template: Json) -> list[Json]:
    return [container.get("resources", {}) for container in _containers(template)]


def _template(context: ReconcileContext, index: int, pods: PodSet) -> Json:
    """The pods as they will be: on the nodes of their flavors, and with limits standing in for missing requests."""
    job = context.job
    if job:
        template = copy.deepcopy(job.whole_template(job.pod_sets[index]))
    else:
        template = copy.deepcopy(dump(pods.template))
    spec = template.setdefault("spec", {})
    added = inject_pod_set_info(pods.template, admission.flavor_updates(context, pods)).get("spec", {})
    spec |= added | {"nodeSelector": (spec.get("nodeSelector") or {}) | added.get("nodeSelector", {})}
    spec.pop("schedulingGates", None)
    for container in _containers(template):
        container["image"] = container.get("image") or _NO_IMAGE
        limits = container.get("resources", {}).get("limits")
        if limits:
            container["resources"]["requests"] = limits | (container["resources"].get("requests") or {})
    return template


def _containers(template: Json) -> list[Json]:
    return [*(template["spec"].get("initContainers") or ()), *(template["spec"].get("containers") or ())]


def request_name(context: ReconcileContext, check: AdmissionCheckState) -> str:
    return _shortened(f"{context.workload.metadata.name}-{check.name}-{(check.retry_count or 0) + 1}")


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    ending = f"-{_digest(name)}"
    return name[: _LONGEST_NAME - len(ending)].rstrip(".-") + ending


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
