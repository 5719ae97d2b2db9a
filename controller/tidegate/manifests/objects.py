"""Turns documents into models, as strictly as the API server would."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from tidegate.api import kinds, names, v1beta1
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import adapter, error_lines
from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.api.node import Node
from tidegate.api.pod import PodTemplate
from tidegate.api.spelling import nearest, suggestion
from tidegate.api.validation import faults
from tidegate.api.validation.syntax import annotation_faults, label_faults, name_faults, short_name_faults
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.manifests.documents import NOT_AN_OBJECT, Document, Finding, Report, stop_at_errors
from tidegate.manifests.field_names import field_findings
from tidegate.manifests.files import collector_paused, read_manifests
from tidegate.manifests.nodes import as_registered, node_faults

T = TypeVar("T")

VOLCANO_QUEUE = ("scheduling.volcano.sh", "Queue")
OLD_API_VERSIONS = (v1beta1.API_VERSION, f"{names.GROUP}/v1alpha1")
UNSUPPORTED_KINDS = {
    "MultiKueueCluster": "MultiKueue",
    "MultiKueueConfig": "MultiKueue",
}

_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_READ = {
    kind.kind: kind for kind in (*kinds.KINDS, kinds.NODE, kinds.PROVISIONING_REQUEST_CONFIG) if kind is not kinds.POD
}


@collector_paused()
def read_objects(
    paths: Sequence[Path | str], namespace: str = "default", frameworks: Frameworks | None = None
) -> list[tuple[Document, Object]]:
    """The objects of the kinds that Tidegate knows, for commands that cannot go on if any is faulty."""
    findings: list[Finding] = []
    return load_all(read_manifests(paths, findings.append), findings, namespace, frameworks)


def load_all(
    documents: Sequence[Document], findings: list[Finding], namespace: str, frameworks: Frameworks | None = None
) -> list[tuple[Document, Object]]:
    """The objects in the documents. It raises the first error, be it in them or among the `findings` so far."""
    objects = []
    for document in documents:
        obj = load(document, findings.append, namespace, frameworks)
        if obj:
            findings += map(document.error, faults(obj))
            objects.append((document, obj))
    errors = [finding for finding in findings if finding.severity == "error"]
    if errors:
        more = f" (and {len(errors) - 1} more; `tidegate check` lists them)" if len(errors) > 1 else ""
        raise CommandError(f"{errors[0].place}: {errors[0].text}{more}")
    return objects


def load(
    document: Document,
    report: Report = stop_at_errors,
    namespace: str = "default",
    frameworks: Frameworks | None = None,
) -> Object | None:
    """The object, or None if it is of a kind that Tidegate does not read, or too faulty to be built.

    Queued kinds other than Job are read only if the `frameworks` are given. Their operators check their fields.
    """
    obj: Object | None
    kind = _other_queued_kind(document, frameworks) if frameworks else None
    if frameworks and kind:
        obj = _parse_other_kind(document, kind, frameworks, report)
    elif document.kind in _READ and _is_served(document):
        kind = _READ[document.kind]
        obj = _node(document, report) if kind is kinds.NODE else parse_strictly(document, kind.model, report)
    else:
        fault = kind_fault(document)
        if fault:
            report(document.error(fault))
        return None
    if obj is None:
        return None
    namespace = obj.metadata.namespace or namespace
    metadata = replace(obj.metadata, namespace=namespace if kind.namespaced else "")
    if isinstance(obj, Job):
        template = _parse(document, PodTemplate, obj.spec.template, report, under=("spec", "template"))
        if template is None:
            return None
        # The API server does this before any webhook sees the Job.
        metadata = replace(metadata, labels=metadata.labels or template.metadata.labels)
    obj.metadata = metadata
    for fault in _metadata_faults(obj):
        report(document.error(fault))
    return obj


def _other_queued_kind(document: Document, frameworks: Frameworks) -> Kind[Any] | None:
    integration = frameworks.by_name.get((document.group, document.kind))
    if integration is None or integration.kind is kinds.JOB or integration.kind.api_version != document.api_version:
        return None
    # Most Pods and Deployments in a folder have nothing to do with queues.
    asks = document.get("metadata", "labels", names.QUEUE_LABEL) or integration.kind in frameworks.listed
    return integration.kind if integration.makes_jobs or asks else None


def _parse_other_kind(document: Document, kind: Kind[Any], frameworks: Frameworks, report: Report) -> Object | None:
    """Read a queued kind other than Job. Only the fields that are in its outline, if it has one, are checked."""
    data = _without_status(document.data)
    outline = frameworks.by_kind[kind].outline
    if outline and not _parse(document, outline, data, report):
        return None
    return _parse(document, kind.model, data, report)


def _without_status(data: Json) -> Json:
    return {key: value for key, value in data.items() if key != "status"}


def _node(document: Document, report: Report) -> Node | None:
    """Read a Node. Unlike in other kinds, its status counts, and fields that our model lacks are not checked."""
    node = _parse(document, Node, document.data, report)
    if node is None:
        return None
    faults = list(node_faults(node))
    for fault in faults:
        report(document.error(fault))
    return None if faults else as_registered(node)


def parse_strictly(document: Document, model: type[T], report: Report) -> T | None:
    for finding in field_findings(document, model):
        report(finding)
    data = _without_status(document.data)  # ignored, as on creation
    if document.api_version == v1beta1.API_VERSION:
        data = v1beta1.upgraded(data)
        if document.get("spec", "admissionChecks") and "admissionChecks" in data["spec"] and model is ClusterQueue:
            report(document.error("spec.admissionChecks: must be a list, and not come with admissionChecksStrategy"))
    return _parse(document, model, data, report)


def _is_served(document: Document) -> bool:
    """Whether the API server has this kind, which must be one that Tidegate reads, in this version."""
    version = _READ[document.kind].api_version
    has_old = version == names.API_VERSION and v1beta1.is_served(document.kind)
    return document.api_version == version or (has_old and document.api_version == v1beta1.API_VERSION)


def _parse(document: Document, model: type[T], data: Any, report: Report, under: tuple[str, ...] = ()) -> T | None:
    try:
        return adapter(model, strict=True).validate_json(json.dumps(data))
    except ValidationError as error:
        for fault in error_lines(error, under):
            report(document.error(fault))
    return None


def kind_fault(document: Document) -> str | None:
    """What is wrong with a document's kind and version. Others' kinds are left alone."""
    if document.is_kustomization:
        return None
    if not document.data.keys() & {"apiVersion", "kind"}:
        return NOT_AN_OBJECT
    for field in ("apiVersion", "kind"):
        if field not in document.data:
            typo = nearest(field, document.data, likeness=0.75)
            if typo:
                return f"{typo}: unknown field; did you mean {field!r}?"
            return f"{field}: is required"
    kind = document.kind
    version = document.api_version
    if (document.group, kind) == VOLCANO_QUEUE:
        return "kind: this is a Volcano Queue; `tidegate convert` translates it"
    if document.group == names.GROUP and kind in UNSUPPORTED_KINDS:
        return f"kind: Tidegate does not support {UNSUPPORTED_KINDS[kind]}"
    if kind in _READ and not _is_served(document):
        return _version_fault(version, _READ[kind].api_version)
    served = [name for name, known in _READ.items() if known.group == document.group]
    if kind not in served and (document.group == names.GROUP or nearest(kind, served, likeness=0.85)):
        return f"kind: there is no {kind!r} in {version}{suggestion(kind, served)}"
    return None


def _version_fault(version: str, served: str) -> str | None:
    if version in OLD_API_VERSIONS and served == names.API_VERSION:
        return f"apiVersion: this kind is not served in {version}; `tidegate convert` translates it to {served}"
    if "." not in version or "kueue" in version or "tidegate" in version or nearest(version, [served], likeness=0.85):
        return f"apiVersion: must be {served}, not {version!r}"
    return None


def _metadata_faults(obj: Object) -> Iterator[str]:
    metadata = obj.metadata
    if metadata.name:
        yield from name_faults("metadata.name", metadata.name)
    elif not metadata.generate_name:
        yield "metadata.name: is required"
    if metadata.namespace:
        yield from short_name_faults("metadata.namespace", metadata.namespace)
    yield from label_faults("metadata.labels", metadata.labels)
    yield from annotation_faults("metadata.annotations", metadata.annotations)


def without_server_fields(data: Json) -> Json:
    """The manifest without the status and metadata that the API server adds, so that it can be applied elsewhere."""
    cleaned = _without_status(data)
    if not isinstance(data.get("metadata"), dict):
        return cleaned
    metadata = {key: value for key, value in data["metadata"].items() if key not in _SET_BY_SERVER}
    annotations = metadata.pop("annotations", None)
    if isinstance(annotations, dict):
        annotations = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
    if annotations:
        metadata["annotations"] = annotations
    return cleaned | {"metadata": metadata}
