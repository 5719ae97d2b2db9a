"""Merge patches that add an admission's labels, selectors and tolerations to a pod template, and remove them."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from pydantic import ValidationError

from tidegate.api import names
from tidegate.api.codec import describe_error, dump, parse
from tidegate.api.fields import Json
from tidegate.api.pod import PodTemplate
from tidegate.api.validation.syntax import unsupported
from tidegate.api.validation.templates import template_faults
from tidegate.api.workload import PodSetUpdate
from tidegate.api.writes import merge_patch

_OUR_LABELS = (names.POD_SET_LABEL, names.LOCAL_QUEUE_LABEL, names.CLUSTER_QUEUE_LABEL, names.JOB_UID_LABEL)
# Kubernetes adds these to a Job's template, and the Job's selector depends on them.
_SELECTOR_LABELS = ("controller-uid", "job-name", names.CONTROLLER_UID_LABEL, "batch.kubernetes.io/job-name")
_GATE = {"name": names.TOPOLOGY_GATE}
_EQUAL = {"operator": "Equal"}  # a toleration's default


class TopologyGate(PodSetUpdate):
    """An update that also holds the pods back, until each is given a place."""


requesting_parts = attrgetter("containers", "init_containers", "resources", "overhead", "runtime_class_name")


def parse_template(template: Json) -> tuple[PodTemplate, str]:
    """The template, or an empty one and why it cannot be read."""
    try:
        return parse(PodTemplate, template), ""
    except ValidationError as error:
        return PodTemplate(), describe_error(error)


def queued_template_faults(path: str, template: PodTemplate, raw: Json) -> Iterator[str]:
    if raw.get("spec", {}).get("resourceClaims"):  # the devices would go uncharged
        yield unsupported(f"{path}.spec.resourceClaims", "dynamic resource allocation")
    yield from template_faults(path, template)


def has_pod_set_info(template: PodTemplate) -> bool:
    """Whether the template has what a start adds to it."""
    return names.POD_SET_LABEL in template.metadata.labels


def inject_pod_set_info(template: PodTemplate, updates: Iterable[PodSetUpdate]) -> Json:
    parts = mutable_parts(template)
    for update in updates:
        parts["metadata"]["labels"] |= update.labels
        parts["metadata"]["annotations"] |= update.annotations
        parts["spec"]["nodeSelector"] |= update.node_selector
        for added in map(dump, update.tolerations):
            if all(_EQUAL | added != _EQUAL | present for present in parts["spec"]["tolerations"]):
                parts["spec"]["tolerations"].append(added)
        is_gated = isinstance(update, TopologyGate) and not template.spec.node_name  # no pod may have both
        if is_gated and _GATE not in parts["spec"]["schedulingGates"]:
            parts["spec"]["schedulingGates"].append(_GATE)
    return merge_patch(mutable_parts(template), parts)


def remove_pod_set_info(template: PodTemplate, original: PodTemplate | None) -> Json:
    parts = mutable_parts(original or template)
    labels = parts["metadata"]["labels"]
    labels |= {key: value for key, value in template.metadata.labels.items() if key in _SELECTOR_LABELS}
    parts["metadata"]["labels"] = {key: value for key, value in labels.items() if key not in _OUR_LABELS}
    gates = [*map(dump, template.spec.scheduling_gates)]
    parts["spec"]["schedulingGates"] = [gate for gate in gates if gate != _GATE]
    if (_GATE in gates or template.spec.node_name) and not original:  # it had places, so we added this
        parts["metadata"]["annotations"].pop(names.WORKLOAD_ANNOTATION, None)
    return merge_patch(mutable_parts(template), parts)


def mutable_parts(template: PodTemplate) -> Json:
    """A copy of the parts of a template that an admission changes."""
    metadata, spec = template.metadata, template.spec
    return {
        "metadata": {"labels": dict(metadata.labels), "annotations": dict(metadata.annotations)},
        "spec": {
            "nodeSelector": dict(spec.node_selector),
            "tolerations": list(map(dump, spec.tolerations)),
            "schedulingGates": list(map(dump, spec.scheduling_gates)),
        },
    }


def same_metadata(first: PodTemplate, second: PodTemplate) -> bool:
    """Whether the labels and annotations that the owner wrote are the same."""
    if first.metadata.annotations != second.metadata.annotations:
        return False
    differing = {key for key, _ in first.metadata.labels.items() ^ second.metadata.labels.items()}
    return not differing.difference(_SELECTOR_LABELS, _OUR_LABELS)


def pod_selector(templates: Iterable[PodTemplate], job_uid: str) -> str:
    """The narrowest label selector that surely selects all pods made from these templates."""
    labels = [template.metadata.labels for template in templates]
    if all(each.get(names.CONTROLLER_UID_LABEL) == job_uid for each in labels):
        return f"{names.CONTROLLER_UID_LABEL}={job_uid}"  # if it was found running, they have none of our labels
    if all(each.get(names.JOB_UID_LABEL) == job_uid for each in labels):
        return f"{names.POD_SET_LABEL},{names.JOB_UID_LABEL}={job_uid}"
    return names.POD_SET_LABEL
