"""Documents to models, as strictly as the API server would read them."""

import json
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import ValidationError

from tidegate.api import kinds, names
from tidegate.api.codec import adapter, error_lines
from tidegate.api.job import Job
from tidegate.api.meta import Object
from tidegate.api.pod import PodTemplate
from tidegate.api.spelling import nearest, suggestion
from tidegate.api.validation.syntax import annotation_faults, label_faults, name_faults, short_name_faults
from tidegate.cli.manifests.documents import NOT_AN_OBJECT, Document, Report, stop_at_errors
from tidegate.cli.manifests.field_names import field_findings

T = TypeVar("T")

VOLCANO_QUEUE = ("scheduling.volcano.sh", "Queue")
OLD_API_VERSIONS = (f"{names.GROUP}/v1beta1", f"{names.GROUP}/v1alpha1")
UNSUPPORTED_KINDS = {
    "Topology": "topology-aware scheduling",
    "MultiKueueCluster": "MultiKueue",
    "MultiKueueConfig": "MultiKueue",
    "ProvisioningRequestConfig": "provisioning requests",
}

_READ = {kind.kind: kind for kind in kinds.KINDS if kind is not kinds.POD}


def load(document: Document, report: Report = stop_at_errors, namespace: str = "default") -> Object | None:
    """The object, or None if it is of a kind that Tidegate does not read, or too faulty to be built."""
    kind = _READ.get(document.kind)
    if kind is None or kind.api_version != document.api_version:
        if fault := kind_fault(document):
            report(document.error(fault))
        return None
    obj: Object | None = parse_strictly(document, kind.model, report)
    if obj is None:
        return None
    metadata = replace(obj.metadata, namespace=(obj.metadata.namespace or namespace) if kind.namespaced else "")
    if isinstance(obj, Job):
        template = _parse(document, PodTemplate, obj.spec.template, report, under=("spec", "template"))
        if template is None:
            return None
        # The API server does this before any webhook sees the Job.
        metadata = replace(metadata, labels=metadata.labels or template.metadata.labels)
    obj = replace(obj, metadata=metadata)
    for fault in _metadata_faults(obj):
        report(document.error(fault))
    return obj


def parse_strictly(document: Document, model: type[T], report: Report) -> T | None:
    for finding in field_findings(document, model):
        report(finding)
    # As on creation, the status does not count.
    return _parse(document, model, {key: value for key, value in document.data.items() if key != "status"}, report)


def _parse(document: Document, model: type[T], data: Any, report: Report, under: tuple[str, ...] = ()) -> T | None:
    try:
        return adapter(model, strict=True).validate_json(json.dumps(data))
    except ValidationError as error:
        faults = error_lines(error, under)
    for fault in faults:
        report(document.error(fault))
    return None


def kind_fault(document: Document) -> str | None:
    """What is wrong with a document's kind and version. Others' kinds are left alone."""
    if not document.data.keys() & {"apiVersion", "kind"}:
        return NOT_AN_OBJECT
    for field in ("apiVersion", "kind"):
        if field not in document.data:
            typo = nearest(field, document.data, likeness=0.75)
            return f"{typo}: unknown field; did you mean {field!r}?" if typo else f"{field}: is required"
    kind, version = document.kind, document.api_version
    if (document.group, kind) == VOLCANO_QUEUE:
        return "kind: this is a Volcano Queue; `tidegate convert` translates it"
    if document.group == names.GROUP and kind in UNSUPPORTED_KINDS:
        return f"kind: Tidegate does not support {UNSUPPORTED_KINDS[kind]}"
    if kind in _READ and version != _READ[kind].api_version:
        return _version_fault(version, _READ[kind].api_version)
    served = [name for name, known in _READ.items() if known.group == document.group]
    if kind not in served and (document.group == names.GROUP or nearest(kind, served, likeness=0.85)):
        return f"kind: there is no {kind!r} in {version}{suggestion(kind, served)}"
    return None


def _version_fault(version: str, served: str) -> str | None:
    if version in OLD_API_VERSIONS and served == names.API_VERSION:
        return f"apiVersion: only {served} is served; `tidegate convert` translates {version}"
    if "." not in version or "kueue" in version or "tidegate" in version or nearest(version, [served], likeness=0.85):
        return f"apiVersion: must be {served}, not {version!r}"
    return None


def _metadata_faults(obj: Object) -> list[str]:
    metadata = obj.metadata
    if metadata.name:
        faults = list(name_faults("metadata.name", metadata.name))
    else:
        faults = [] if metadata.generate_name else ["metadata.name: is required"]
    if metadata.namespace:
        faults += short_name_faults("metadata.namespace", metadata.namespace)
    faults += label_faults("metadata.labels", metadata.labels)
    return [*faults, *annotation_faults("metadata.annotations", metadata.annotations)]
