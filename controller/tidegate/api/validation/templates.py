"""The rules for pod templates, and for what a ResourceFlavor adds to them."""

from collections.abc import Iterator, Mapping

from tidegate.api.meta import ObjectMeta
from tidegate.api.names import GROUP, PODS_RESOURCE
from tidegate.api.pod import PodSpec, PodTemplate, TemplateMeta, Toleration
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.topology import REQUEST_ANNOTATIONS
from tidegate.api.validation.syntax import (
    Faults,
    amount_faults,
    annotation_faults,
    choice_faults,
    key_faults,
    label_faults,
    optional_name_faults,
    repeat_faults,
    unsupported,
    value_faults,
)
from tidegate.api.validation.topology import MISPLACED_REQUEST, annotated_request_faults

# Kueue's labels and annotations that ask for a feature.
UNSUPPORTED_KEYS = {
    f"{GROUP}/elastic-job": "workload slices; a Job with a minimum parallelism is resized without them",
    f"{GROUP}/admission-gated-by": "admission gates",
    f"{GROUP}/priority-boost": "priority boosts",
    f"{GROUP}/multikueue-origin": "MultiKueue",
    f"{GROUP}/concurrent-admission-parent": "concurrent admission",
    f"{GROUP}/workload-allowed-resource-flavors": "concurrent admission",
}

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def unsupported_key_faults(path: str, metadata: ObjectMeta | TemplateMeta) -> Faults:
    for field, pairs in (("labels", metadata.labels), ("annotations", metadata.annotations)):
        for key, value in pairs.items():
            if key in UNSUPPORTED_KEYS and value != "false":
                yield unsupported(f"{path}.{field}[{key}]", UNSUPPORTED_KEYS[key])
            elif key in REQUEST_ANNOTATIONS and value != "false" and field == "labels":
                yield f"{path}.labels[{key}]: {MISPLACED_REQUEST}"


def resource_lists(path: str, spec: PodSpec) -> Iterator[tuple[str, Mapping[str, str]]]:
    """Every map of resources in a pod's spec, with its path."""
    owners = [(f"{path}.initContainers[{i}]", container.resources) for i, container in enumerate(spec.init_containers)]
    owners += [(f"{path}.containers[{i}]", container.resources) for i, container in enumerate(spec.containers)]
    if spec.resources:
        owners.append((path, spec.resources))
    for at, resources in owners:
        yield f"{at}.resources.requests", resources.requests
        yield f"{at}.resources.limits", resources.limits
    yield f"{path}.overhead", spec.overhead


def template_faults(path: str, template: PodTemplate) -> Faults:
    yield from label_faults(f"{path}.metadata.labels", template.metadata.labels)
    yield from annotation_faults(f"{path}.metadata.annotations", template.metadata.annotations)
    yield from unsupported_key_faults(f"{path}.metadata", template.metadata)
    yield from annotated_request_faults(f"{path}.metadata.annotations", template.metadata.annotations)
    for at, resources in resource_lists(f"{path}.spec", template.spec):
        for resource, amount in resources.items():
            yield from amount_faults(f"{at}[{resource}]", amount)
        if PODS_RESOURCE in resources:
            yield f"{at}[{PODS_RESOURCE}]: cannot be requested; every pod is counted as one"


def flavor_faults(flavor: ResourceFlavor) -> Faults:
    spec = flavor.spec
    yield from label_faults("spec.nodeLabels", spec.node_labels)
    taints = {f"spec.nodeTaints[{index}]": taint for index, taint in enumerate(spec.node_taints)}
    for path, taint in taints.items():
        yield from key_faults(f"{path}.key", taint.key)
        yield from value_faults(f"{path}.value", taint.value)
        yield from choice_faults(f"{path}.effect", taint.effect, _EFFECTS)
    yield from repeat_faults((path, f"{taint.key}:{taint.effect}") for path, taint in taints.items())
    for index, toleration in enumerate(spec.tolerations):
        yield from toleration_faults(f"spec.tolerations[{index}]", toleration)
    yield from optional_name_faults("spec.topologyName", spec.topology_name)
    if spec.topology_name and not spec.node_labels:
        yield "spec.nodeLabels: at least one is required along with topologyName, to select the flavor's nodes"


def toleration_faults(path: str, toleration: Toleration) -> Faults:
    if toleration.key:
        yield from key_faults(f"{path}.key", toleration.key)
    elif toleration.operator != "Exists":
        yield f"{path}.operator: must be Exists when there is no key"
    yield from choice_faults(f"{path}.operator", toleration.operator or "Equal", ("Equal", "Exists"))
    if toleration.operator == "Exists" and toleration.value:
        yield f"{path}.value: the operator Exists takes no value, but has {toleration.value!r}"
    if toleration.effect:
        yield from choice_faults(f"{path}.effect", toleration.effect, _EFFECTS)
    if toleration.toleration_seconds is not None and toleration.effect != "NoExecute":
        yield f"{path}.tolerationSeconds: needs the effect NoExecute"
