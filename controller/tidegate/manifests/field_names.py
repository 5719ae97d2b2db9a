"""Finds the fields of a manifest that its kind does not have."""

import dataclasses
from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from pydantic.alias_generators import to_camel

from tidegate.api import core, job, meta, pod, v1beta1
from tidegate.api.admission_check import AdmissionCheckSpec
from tidegate.api.cluster_queue import ClusterQueueSpec
from tidegate.api.codec import field_path
from tidegate.api.fields import Quantity
from tidegate.api.spelling import nearest
from tidegate.manifests.documents import Document, Finding

_OBJECT_META = "selfLink managedFields"

# The fields of Kubernetes' own types that the slim models leave out. Their insides are not checked.
UNREAD_FIELDS: dict[type, str] = {
    meta.ObjectMeta: _OBJECT_META,
    pod.TemplateMeta: " ".join(
        [_OBJECT_META, *(to_camel(field.name) for field in dataclasses.fields(meta.ObjectMeta))]
    ),
    job.JobSpec: """activeDeadlineSeconds backoffLimit manualSelector maxFailedIndexes podReplacementPolicy selector
        successPolicy ttlSecondsAfterFinished""",
    job.PodFailureRule: "onExitCodes onPodConditions",
    pod.PodSpec: """activeDeadlineSeconds automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks
        ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride
        imagePullSecrets nodeName os preemptionPolicy priority readinessGates resourceClaims restartPolicy
        schedulerName schedulingGates securityContext serviceAccount serviceAccountName setHostnameAsFQDN
        shareProcessNamespace subdomain topologySpreadConstraints volumes""",
    pod.Container: """args command env envFrom image imagePullPolicy lifecycle livenessProbe ports readinessProbe
        resizePolicy restartPolicyRules securityContext startupProbe stdin stdinOnce terminationMessagePath
        terminationMessagePolicy tty volumeDevices volumeMounts workingDir""",
    pod.ResourceRequirements: "claims",
    pod.Affinity: "podAffinity podAntiAffinity",
    pod.NodeAffinity: "preferredDuringSchedulingIgnoredDuringExecution",
    core.Namespace: "spec",
    core.RuntimeClass: "handler scheduling",
    core.PriorityClass: "description preemptionPolicy",
}
# Kubernetes adds fields to these from one release to the next.
_GROWING = (job.JobSpec, pod.PodSpec, pod.Container)


@cache
def fields_of(model: Any, old: bool = False) -> dict[str, Any]:
    """The type of each field, by its name in JSON, or with `old` in v1beta1. It is None if it is not looked into."""
    read = {to_camel(name): hint for name, hint in get_type_hints(model, include_extras=True).items()}
    fields = dict.fromkeys(UNREAD_FIELDS.get(model, "").split()) | {name: _core(hint) for name, hint in read.items()}
    if model is job.JobSpec:
        fields["template"] = pod.PodTemplate
    if issubclass(model, meta.Object):
        fields |= dict.fromkeys(("apiVersion", "kind", "status"))
    if old and model is ClusterQueueSpec:
        fields |= {"cohort": fields.pop("cohortName"), "admissionChecks": None}
    if old and model is AdmissionCheckSpec:
        fields["retryDelayMinutes"] = None
    return fields


def _core(hint: Any) -> Any:
    """The model or Quantity inside optionals, lists and annotations."""
    if hint == Quantity:
        return Quantity
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return hint
    return None if get_origin(hint) is dict else next(filter(None, map(_core, get_args(hint))), None)


def field_findings(document: Document, model: type) -> list[Finding]:
    return list(_walk(document, model, document.data, ()))


def _walk(document: Document, model: Any, value: Any, steps: tuple[str | int, ...]) -> Iterator[Finding]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _walk(document, model, item, (*steps, index))
    elif model is Quantity:
        if isinstance(value, float):
            cause = f'the API server takes a fraction here only in quotes: write "{value}"'
            yield document.warning(f"{field_path(steps)}: {cause}")
    elif isinstance(value, dict):
        fields = fields_of(model, document.api_version == v1beta1.API_VERSION)
        for name, inner in value.items():
            if name not in fields:
                yield _unknown(document, model, fields, (*steps, name))
            elif fields[name]:
                yield from _walk(document, fields[name], inner, (*steps, name))


def _unknown(document: Document, model: Any, fields: dict[str, Any], steps: tuple[str | int, ...]) -> Finding:
    name, path = str(steps[-1]), field_path(steps)
    homes = [field for field, inner in fields.items() if inner not in (None, Quantity) and name in fields_of(inner)]
    if homes:
        return document.error(f"{path}: unknown field here; it belongs under {homes[0]!r}")
    if match := nearest(name, fields, likeness=0.75 if model in _GROWING else 0.6):
        return document.error(f"{path}: unknown field; did you mean {match!r}?")
    if model in _GROWING:
        return document.warning(f"{path}: unknown field, unless your Kubernetes is newer than 1.34")
    return document.error(f"{path}: unknown field; those here are {', '.join(fields)}")
