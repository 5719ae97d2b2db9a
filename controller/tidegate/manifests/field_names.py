"""Finds the fields of a manifest that its kind does not have."""

import dataclasses
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from pydantic.alias_generators import to_camel

from tidegate.api import job, meta, pod, v1beta1
from tidegate.api.admission_check import AdmissionCheckSpec
from tidegate.api.cluster_queue import ClusterQueueSpec
from tidegate.api.codec import field_path
from tidegate.api.fields import Json, Quantity
from tidegate.api.spelling import nearest
from tidegate.manifests.documents import Document, Finding

# All the fields of Kubernetes' own types, of which our models have only some. `make generate` writes the file.
KUBERNETES_FIELDS = Path(__file__).with_name("kubernetes_fields.json")
# Kubernetes adds fields to these from one release to the next.
_GROWING = (job.JobSpec, pod.PodSpec, pod.Container)


@cache
def _kubernetes() -> Json:
    content: Json = json.loads(KUBERNETES_FIELDS.read_bytes())
    return content


@cache
def fields_of(model: Any, old: bool = False) -> dict[str, Any]:
    """The type of each field, by its name in JSON, or with `old` in v1beta1. It is None if it is not looked into."""
    fields = dict.fromkeys(_kubernetes()["fields"].get(f"{model.__module__}.{model.__name__}", ()))
    for name, hint in get_type_hints(model, include_extras=True).items():
        fields[to_camel(name)] = _inner_model(hint)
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
        fields = fields_of(model, document.api_version == v1beta1.API_VERSION)
        for name, inner in value.items():
            if name not in fields:
                yield _unknown(document, model, fields, (*steps, name))
            elif fields[name]:
                yield from _walk(document, fields[name], inner, (*steps, name))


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
        release = _kubernetes()["release"]
        return document.warning(f"{path}: unknown field, unless your Kubernetes is newer than {release}")
    return document.error(f"{path}: unknown field; those here are {', '.join(fields)}")
