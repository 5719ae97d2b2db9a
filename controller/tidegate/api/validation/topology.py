"""The rules for Topologies, and for the requests that pods make of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from pydantic import ValidationError

from tidegate.api import names
from tidegate.api.codec import describe_error
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodTemplate, Toleration
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.topology import REQUEST_ANNOTATIONS, Topology, TopologyRequest, requested_by
from tidegate.api.validation.syntax import Faults, key_faults, repeat_faults

MISPLACED_REQUEST = "has an effect only as an annotation of the pod template"

_FIXED_BY_TOPOLOGY = "is immutable once topologyName is set; make another ResourceFlavor for other nodes"
_ANNOTATION_OF = {field: key for key, field in REQUEST_ANNOTATIONS.items()}
_SLICE_LEVEL = "podSetSliceRequiredTopology"
_SLICE_SIZE = "podSetSliceSize"
_LAYERS = "podsetSliceRequiredTopologyConstraints"
_GROUP = "podSetGroupName"


def topology_faults(topology: Topology) -> Faults:
    levels = {f"spec.levels[{index}].nodeLabel": label for index, label in enumerate(topology.levels)}
    for path, label in levels.items():
        yield from key_faults(path, label)
    yield from repeat_faults(levels.items())
    if names.HOSTNAME_LABEL in topology.levels[:-1]:
        yield f"spec.levels: {names.HOSTNAME_LABEL} can only be the last level"


def topology_update_faults(old: Topology, new: Topology) -> Faults:
    # An assignment that names hosts means the same under any levels.
    both_end_in_hosts = old.levels[-1:] == new.levels[-1:] == (names.HOSTNAME_LABEL,)
    if old.levels != new.levels and not both_end_in_hosts:
        yield f"spec.levels: can change only if the old and the new levels both end in {names.HOSTNAME_LABEL}"


def flavor_update_faults(old: ResourceFlavor, new: ResourceFlavor) -> Faults:
    if not old.spec.topology_name:
        return
    if old.spec.topology_name != new.spec.topology_name:
        yield f"spec.topologyName: is immutable once set, so it must stay {old.spec.topology_name!r}"
    # Admitted Workloads would be left with places on nodes that the flavor no longer has.
    if old.spec.node_labels != new.spec.node_labels:
        yield f"spec.nodeLabels: {_FIXED_BY_TOPOLOGY}"
    if _tolerated(old) != _tolerated(new):
        yield f"spec.tolerations: {_FIXED_BY_TOPOLOGY}"


def _tolerated(flavor: ResourceFlavor) -> list[Toleration]:
    return [replace(each, operator=each.operator or "Equal") for each in flavor.spec.tolerations]


def annotated_request_faults(path: str, annotations: Mapping[str, str]) -> Faults:
    """The faults of the request in a pod template's annotations, which are at `path`."""
    try:
        request = requested_by(annotations)
    except ValidationError as error:
        yield "; ".join(_as_annotation_fault(path, fault) for fault in describe_error(error).split("; "))
        return
    if request:
        yield from _request_faults(request, _ANNOTATION_OF, f"{path}[{{}}]")


def _as_annotation_fault(path: str, fault: str) -> str:
    """Reword a fault that begins with a field of `topologyRequest`, so that it names that field's annotation."""
    for field, key in _ANNOTATION_OF.items():
        if fault.startswith(field):
            return f"{path}[{key}]{fault.removeprefix(field)}"
    return fault


def request_faults(path: str, request: TopologyRequest) -> Faults:
    return _request_faults(request, {field: field for field in _ANNOTATION_OF}, f"{path}.{{}}")


def _request_faults(request: TopologyRequest, name: Mapping[str, str], path: str) -> Faults:
    """The faults of a request. `name` has what the user calls each field, and `path` has a {} for that name."""

    def at(field: str) -> str:
        return path.format(name[field])

    modes = {"required": request.required, "preferred": request.preferred, "unconstrained": request.unconstrained}
    given = [field for field, value in modes.items() if value not in (None, False)]
    if len(given) > 1:
        yield f"{at(given[1])}: cannot be set together with {name[given[0]]}"
    layers = request.podset_slice_required_topology_constraints
    slice_level = request.pod_set_slice_required_topology
    size = request.pod_set_slice_size
    levels = [("required", request.required), ("preferred", request.preferred), (_SLICE_LEVEL, slice_level)]
    levels += [(_LAYERS, layer.topology) for layer in layers]
    for field, level in levels:
        if level is not None:
            yield from key_faults(at(field), level)
    if slice_level is not None and size is None:
        yield f"{at(_SLICE_SIZE)}: is required along with {name[_SLICE_LEVEL]}"
    if slice_level is None and size is not None:
        yield f"{at(_SLICE_LEVEL)}: is required along with {name[_SLICE_SIZE]}"
    if size is not None and size < 1:
        yield f"{at(_SLICE_SIZE)}: must be at least 1, not {size}"
    if layers and size is not None:
        yield f"{at(_LAYERS)}: cannot be set together with {name[_SLICE_SIZE]}"
    for outer, inner in pairwise(layers):
        if outer.size % inner.size or outer.topology == inner.topology:
            yield f"{at(_LAYERS)}: each layer needs its own level, and a size that divides the {outer.size} before it"
    if request.pod_set_group_name and request.slices:
        yield f"{at(_GROUP)}: cannot be set together with slices"
    if request.pod_set_group_name and not (request.required or request.preferred):
        yield f"{at(_GROUP)}: needs {name['required']} or {name['preferred']}"


def pod_sets_faults(metadata: ObjectMeta, templates: Mapping[str, PodTemplate]) -> Faults:
    """What is wrong with a job's requests taken together. The templates are by pod set."""
    given = (metadata.annotations, *(template.metadata.annotations for template in templates.values()))
    if all(each.keys().isdisjoint(REQUEST_ANNOTATIONS) for each in given):
        return
    annotations = {f"pod set {name}": template.metadata.annotations for name, template in templates.items()}
    for key in REQUEST_ANNOTATIONS:
        if metadata.annotations.get(key, "false") != "false" and all(key not in each for each in annotations.values()):
            yield f"metadata.annotations[{key}]: {MISPLACED_REQUEST}"
    with suppress(ValidationError):  # that is a fault of the template
        yield from group_faults([(path, requested_by(each)) for path, each in annotations.items()])


def group_faults(requests: Sequence[tuple[str, TopologyRequest | None]]) -> Faults:
    """Takes each pod set's path and request, and faults those that ask for another level than the rest of a group."""
    first: dict[str, tuple[str, object]] = {}
    for path, request in requests:
        if not request or not request.pod_set_group_name:
            continue
        group = request.pod_set_group_name
        asked = (request.required, request.preferred)
        first_path, first_asked = first.setdefault(group, (path, asked))
        if asked != first_asked:
            yield f"{path}: must ask for the same topology as {first_path}, which is in the group {group!r} too"
