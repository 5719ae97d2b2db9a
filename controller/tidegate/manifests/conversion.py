"""Converts Volcano's Queues and Kueue's objects to the manifests that Tidegate takes."""

import re
from dataclasses import replace

from tidegate.api import names, v1beta1
from tidegate.api.fields import Json
from tidegate.api.spelling import nearest
from tidegate.api.validation import faults
from tidegate.manifests.configuration import FoundConfiguration, in_manifest, is_old
from tidegate.manifests.documents import Document, Finding, Report
from tidegate.manifests.objects import (
    OLD_API_VERSIONS,
    UNSUPPORTED_KINDS,
    VOLCANO_QUEUE,
    kind_fault,
    load,
    without_server_fields,
)
from tidegate.manifests.volcano import Options, convert_volcano
from tidegate.manifests.yaml_io import quote_fractions, to_yaml

_PLACEHOLDER = re.compile(r"\$\{[^}]+\}|\$\(\w+\)|\$[A-Za-z_]\w*|\{\{.*?\}\}")  # for envsubst and its like
_VOLCANO_QUEUE_KEY = "scheduling.volcano.sh/queue-name"
_PRIORITY_SOURCES = {
    f"{names.GROUP}/workloadpriorityclass": {"group": names.GROUP, "kind": "WorkloadPriorityClass"},
    "scheduling.k8s.io/priorityclass": {"group": "scheduling.k8s.io", "kind": "PriorityClass"},
}
_NO_EQUIVALENT = {
    "ClusterQueue": {"concurrentAdmissionPolicy": "concurrent admission"},
    "AdmissionCheck": {"retryDelayMinutes": "a fixed retry delay"},
}


def convert(documents: list[Document], options: Options, report: Report) -> list[Json]:
    """The manifests to apply in place of these. Whatever is left out or changes its meaning is reported."""
    queues = [document for document in documents if (document.group, document.kind) == VOLCANO_QUEUE]
    others = (
        _convert_one(document, len(documents) == 1, report)
        for document in documents
        if (document.group, document.kind) != VOLCANO_QUEUE
    )
    return [*convert_volcano(queues, options, report), *filter(None, others)]


def _convert_one(document: Document, alone: bool, report: Report) -> Json | None:
    if document.group == names.GROUP:
        return convert_kueue(document, report)
    configurations = list(in_manifest(document))
    if configurations:
        if alone or document.kind == "ConfigMap":
            return _convert_configurations(document, configurations, report)
        report(document.warning("left out: kubectl cannot apply a Configuration; convert this file by itself"))
    elif document.is_kustomization:
        cure = "to convert what it builds, run `kubectl kustomize FOLDER | tidegate convert -`"
        report(document.warning(f"left out, and not applied to the other files; {cure}"))
    elif nearest(f"{document.group}/{document.kind}", ["/".join(VOLCANO_QUEUE)], likeness=0.93):
        report(document.error(f"kind: a Volcano queue has the kind Queue and the group {VOLCANO_QUEUE[0]}"))
    elif document.group.endswith("volcano.sh"):
        cause = f"a Volcano {document.kind} has no equivalent; Tidegate queues batch/v1 Jobs"
        report(document.warning(f"left out: {cause}"))
    elif fault := kind_fault(document):
        report(document.error(fault))
    else:
        _warn_of_volcano_annotations(document, report)
        return document.data
    return None


def _warn_of_volcano_annotations(document: Document, report: Report) -> None:
    for path in (("metadata",), ("spec", "template", "metadata")):
        if document.get(*path, "annotations", _VOLCANO_QUEUE_KEY):
            field = f"{'.'.join(path)}.annotations[{_VOLCANO_QUEUE_KEY}]"
            report(document.warning(f"{field}: is not converted; Tidegate reads a Job's label {names.QUEUE_LABEL}"))


def _convert_configurations(document: Document, found: list[FoundConfiguration], report: Report) -> Json | None:
    """A Configuration, or an object that holds some, with each in v1beta2."""
    if not _passes([finding for each in found for finding in each.findings], report):
        return None
    converted = document.data
    for each in found:
        if not each.data or not is_old(each.data):
            continue
        upgraded, _notes = v1beta1.upgraded_configuration(each.data)
        if each.place:
            section, key = each.place
            converted = converted | {section: converted[section] | {key: to_yaml([upgraded])}}
        else:
            converted = upgraded
    return converted


def convert_kueue(document: Document, report: Report) -> Json | None:
    """One of Kueue's objects in v1beta2, without what Tidegate does not support. None if it is left out."""
    cause = _cause_to_leave_out(document)
    if cause:
        report(document.warning(f"left out: {cause}"))
        return None
    data = without_server_fields(document.data)
    is_old_version = document.api_version in OLD_API_VERSIONS
    if "spec" in data:
        data["spec"] = quote_fractions(data["spec"])
    if is_old_version:
        data = v1beta1.upgraded(data)
    spec = data.get("spec")
    if isinstance(spec, dict):
        if is_old_version and document.kind == "Cohort":
            v1beta1.rename(spec, "parent", "parentName")  # as it was in v1alpha1
        if is_old_version and document.kind == "Workload":
            _upgrade_priority_class(spec, document, report)
        for field, feature in _NO_EQUIVALENT.get(document.kind, {}).items():
            if spec.pop(field, None) is not None:
                report(document.warning(f"spec.{field}: left out: Tidegate has no equivalent of {feature}"))
    if document.get("status", "admission"):
        report(document.warning("status.admission: left out, so a Workload made from this manifest queues again"))
    return data if _passes(_findings(data, document), report) else None


def _cause_to_leave_out(document: Document) -> str | None:
    if document.kind in UNSUPPORTED_KINDS:
        return f"Tidegate has no equivalent of {UNSUPPORTED_KINDS[document.kind]}"
    if document.kind == "Workload" and document.get("metadata", "labels", names.JOB_UID_LABEL):
        return "the controller makes a Job's Workload by itself"
    return None


def _findings(data: Json, source: Document) -> list[Finding]:
    """What is wrong with a converted object, placed on the lines of its source."""
    found: list[Finding] = []
    converted = Document(source.file, source.line, data, {})
    obj = load(converted, found.append)
    if obj:
        found += map(converted.error, faults(obj))
    return [source.finding(finding.message, finding.severity) for finding in found]


def _passes(findings: list[Finding], report: Report) -> bool:
    """Report the findings, and say whether none is an error. One about a placeholder is only a warning."""
    passes = True
    for finding in findings:
        placeholder = _PLACEHOLDER.search(finding.message)
        if placeholder:
            field = finding.message.partition(": ")[0]
            message = f"{field}: {placeholder[0]} is kept as a placeholder; run `tidegate check` once it is filled in"
            report(replace(finding, severity="warning", message=message))
        else:
            report(finding)
            if finding.severity == "error":
                passes = False
    return passes


def _upgrade_priority_class(spec: Json, document: Document, report: Report) -> None:
    """Give a Workload its priorityClassRef, in place, or warn that its class cannot be referred to."""
    name = spec.pop("priorityClassName", "")
    source = str(spec.pop("priorityClassSource", ""))
    if name and source in _PRIORITY_SOURCES:
        spec["priorityClassRef"] = _PRIORITY_SOURCES[source] | {"name": name}
    elif name:
        report(document.warning(f"spec.priorityClassName: left out: {str(name)!r} has no known priorityClassSource"))
