"""Kueue's objects in the API version that Tidegate serves, without what it does not support."""

import json
from collections.abc import Callable
from typing import Any

from tidegate.api import names
from tidegate.api.validation import faults
from tidegate.api.validation.templates import TOPOLOGY
from tidegate.cli.manifests import Document, Finding, load
from tidegate.cli.manifests.documents import Json, Report
from tidegate.cli.manifests.objects import OLD_API_VERSIONS, UNSUPPORTED_KINDS

_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_PRIORITY_SOURCES = {
    f"{names.GROUP}/workloadpriorityclass": {"group": names.GROUP, "kind": "WorkloadPriorityClass"},
    "scheduling.k8s.io/priorityclass": {"group": "scheduling.k8s.io", "kind": "PriorityClass"},
}
_NO_EQUIVALENT = {
    "ClusterQueue": {"admissionScope": "usage-based fair sharing", "concurrentAdmissionPolicy": "concurrent admission"},
    "LocalQueue": {"fairSharing": "usage-based fair sharing"},
    "ResourceFlavor": {"topologyName": TOPOLOGY},
    "AdmissionCheck": {"retryDelayMinutes": "a fixed retry delay"},
}


def convert_kueue(document: Document, report: Report) -> Json | None:
    if cause := _cause_to_leave_out(document):
        report(document.warning(f"left out: {cause}"))
        return None
    # A copy, in which YAML aliases share nothing.
    data = without_server_fields(json.loads(json.dumps(document.data)))
    if document.api_version in OLD_API_VERSIONS:
        data["apiVersion"] = names.API_VERSION
    if isinstance(spec := data.get("spec"), dict):
        if document.api_version in OLD_API_VERSIONS and document.kind in _UPGRADES:
            _UPGRADES[document.kind](spec)
        for field, feature in _NO_EQUIVALENT.get(document.kind, {}).items():
            if spec.pop(field, None) not in (None, {"admissionMode": "NoAdmissionFairSharing"}, {"weight": 1}):
                report(document.warning(f"spec.{field}: left out: Tidegate has no equivalent of {feature}"))
    _quote_fractions(data.get("spec"))
    return data if _is_valid(data, document, report) else None


def without_server_fields(data: Json) -> Json:
    """What `kubectl get` adds would keep the object from being applied elsewhere."""
    cleaned = {key: value for key, value in data.items() if key != "status"}
    if isinstance(metadata := data.get("metadata"), dict):
        cleaned["metadata"] = metadata = {key: value for key, value in metadata.items() if key not in _SET_BY_SERVER}
        if isinstance(annotations := metadata.pop("annotations", None), dict):
            annotations = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
        if annotations:
            metadata["annotations"] = annotations
    return cleaned


def _cause_to_leave_out(document: Document) -> str | None:
    if document.kind in UNSUPPORTED_KINDS:
        return f"Tidegate has no equivalent of {UNSUPPORTED_KINDS[document.kind]}"
    if document.kind == "Workload" and document.get("metadata", "labels", names.JOB_UID_LABEL):
        return "the controller makes a Job's Workload by itself"
    return None


def _is_valid(data: Json, source: Document, report: Report) -> bool:
    found: list[Finding] = []
    converted = Document(source.file, source.line, data, {})
    if obj := load(converted, found.append):
        found += map(converted.error, faults(obj))
    for finding in found:
        report(source.error(finding.message) if finding.severity == "error" else source.warning(finding.message))
    return all(finding.severity != "error" for finding in found)


def _quote_fractions(value: Any) -> None:
    """Every fraction in these kinds is a quantity, which the API server takes only as a string."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if isinstance(inner, float):
            value[key] = str(inner)
        _quote_fractions(inner)


def _rename(spec: Json, old: str, new: str) -> None:
    if old in spec and new not in spec:
        spec[new] = spec.pop(old)


def _upgrade_cluster_queue(spec: Json) -> None:
    _rename(spec, "cohort", "cohortName")
    if spec.get("admissionChecks") == []:
        del spec["admissionChecks"]
    if isinstance(spec.get("admissionChecks"), list) and "admissionChecksStrategy" not in spec:
        spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name} for name in spec.pop("admissionChecks")]}
    if isinstance(search := spec.get("flavorFungibility"), dict):
        for field, old in (("whenCanBorrow", "Borrow"), ("whenCanPreempt", "Preempt")):
            if search.get(field) == old:
                search[field] = "MayStopSearch"


def _upgrade_workload(spec: Json) -> None:
    name, source = spec.pop("priorityClassName", ""), spec.pop("priorityClassSource", "")
    if name and str(source) in _PRIORITY_SOURCES:
        spec["priorityClassRef"] = _PRIORITY_SOURCES[source] | {"name": name}


_UPGRADES: dict[str, Callable[[Json], None]] = {
    "ClusterQueue": _upgrade_cluster_queue,
    "Cohort": lambda spec: _rename(spec, "parent", "parentName"),
    "Workload": _upgrade_workload,
}
