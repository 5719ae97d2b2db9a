"""Finds the fields of a manifest that its kind does not have."""

import dataclasses
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any, get_args, get_origin, get_type_hints

from pydantic.alias_generators import to_camel

from tidegate.api import core, job, meta, pod, v1beta1
from tidegate.api.admission_check import AdmissionCheckSpec
from tidegate.api.cluster_queue import ClusterQueueSpec
from tidegate.api.codec import field_path
from tidegate.api.fields import Quantity
from tidegate.api.spelling import nearest
from tidegate.manifests.documents import Document, Finding

# The modules whose models are slim copies of Kubernetes' own types, and the models that have another name there.
_KUBERNETES_MODULES = {module.__name__ for module in (core, job, meta, pod)}
_KUBERNETES_NAMES: dict[type, str] = {
    job.PodFailureRule: "PodFailurePolicyRule",
    job.SuccessRule: "SuccessPolicyRule",
    meta.Requirement: "LabelSelectorRequirement",
    pod.PodTemplate: "PodTemplateSpec",
    pod.SchedulingGate: "PodSchedulingGate",
    pod.TemplateMeta: "ObjectMeta",
}
# Kubernetes adds fields to these from one release to the next.
_GROWING = (job.JobSpec, pod.PodSpec, pod.Container)


@cache
def fields_of(model: Any, old: bool = False) -> dict[str, Any]:
    """The type of each field, by its name in JSON, or with `old` in v1beta1. It is None if it is not looked into."""
    return dict.fromkeys(_kubernetes_fields(model)) | _read_fields(model, old)


def _kubernetes_fields(model: type) -> list[str]:
    """All the fields of one of Kubernetes' own types, which includes those that our model leaves out."""
    if model.__module__ not in _KUBERNETES_MODULES:
        return []
    from kubernetes_asyncio import client  # late, because it loads every model of the Kubernetes API

    name = _KUBERNETES_NAMES.get(model, model.__name__)
    return list(getattr(client, f"V1{name}").attribute_map.values())


def _kubernetes_version() -> str:
    """The release that the library's models describe: its own version 37 is for Kubernetes 1.37."""
    major, _, _ = version("kubernetes_asyncio").partition(".")
    return f"1.{major}"


@cache
def _read_fields(model: Any, old: bool) -> dict[str, Any]:
    """The type of each field that our model has."""
    hints = get_type_hints(model, include_extras=True)
    fields = {to_camel(name): _inner_model(hint) for name, hint in hints.items()}
    if model is job.JobSpec:
        fields["template"] = pod.PodTemplate
    if issubclass(model, meta.Object):
        fields |= dict.fromkeys(("apiVersion", "kind", "status"))
    if old and model is ClusterQueueSpec:
        fields["cohort"] = fields.pop("cohortName")
        fields["admissionChecks"] = None
    if old and model is AdmissionCheckSpec:
        fields["retryDelayMinutes"] = None
    return fields


def _inner_model(hint: Any) -> Any:
    """The model or Quantity inside optionals, lists and annotations, or None."""
    if hint == Quantity:
        return Quantity
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return hint
    if get_origin(hint) is dict:
        return None
    for argument in get_args(hint):
        model = _inner_model(argument)
        if model:
            return model
    return None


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
        old = document.api_version == v1beta1.API_VERSION
        read = _read_fields(model, old)
        for name, inner in value.items():
            if read.get(name):
                yield from _walk(document, read[name], inner, (*steps, name))
            elif name not in read and name not in fields_of(model, old):  # `read` first, to spare the library's import
                yield _unknown(document, model, fields_of(model, old), (*steps, name))


def _unknown(document: Document, model: Any, fields: dict[str, Any], steps: tuple[str | int, ...]) -> Finding:
    name = str(steps[-1])
    path = field_path(steps)
    homes = [field for field, inner in fields.items() if inner not in (None, Quantity) and name in fields_of(inner)]
    if homes:
        return document.error(f"{path}: unknown field here; it belongs under {homes[0]!r}")
    match = nearest(name, fields, likeness=0.75 if model in _GROWING else 0.6)
    if match:
        return document.error(f"{path}: unknown field; did you mean {match!r}?")
    if model in _GROWING:
        return document.warning(f"{path}: unknown field, unless your Kubernetes is newer than {_kubernetes_version()}")
    return document.error(f"{path}: unknown field; those here are {', '.join(fields)}")
