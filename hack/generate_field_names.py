"""Write the field names of Kubernetes' own types, for `tidegate check`: `python hack/generate_field_names.py`.

They come from kubernetes-asyncio's models. Importing those at run time would slow every command that reads a manifest.
"""

import dataclasses
import json

import kubernetes_asyncio

from tidegate.api import core, job, meta, pod
from tidegate.manifests.field_names import KUBERNETES_FIELDS

# Our models of Kubernetes' types are in these modules, and have Kubernetes' names, but for these.
_MODULES = (core, job, meta, pod)
_OTHER_NAMES: dict[type, str] = {
    job.PodFailureRule: "PodFailurePolicyRule",
    job.SuccessRule: "SuccessPolicyRule",
    meta.Requirement: "LabelSelectorRequirement",
    pod.PodTemplate: "PodTemplateSpec",
    pod.SchedulingGate: "PodSchedulingGate",
    pod.TemplateMeta: "ObjectMeta",
}
_OUR_OWN = (meta.Object, meta.Unstructured)


def generated_text() -> str:
    """The release of Kubernetes, and all the fields of each type, by the qualified name of our model of it."""
    fields = {}
    for model in _models():
        theirs = getattr(kubernetes_asyncio.client, f"V1{_OTHER_NAMES.get(model, model.__name__)}")
        fields[f"{model.__module__}.{model.__name__}"] = sorted(theirs.attribute_map.values())
    major, _, _ = kubernetes_asyncio.__version__.partition(".")  # its version 37 is for Kubernetes 1.37
    return json.dumps({"release": f"1.{major}", "fields": fields}, indent=1, sort_keys=True) + "\n"


def _models() -> list[type]:
    models: list[type] = []
    for module in _MODULES:
        for value in vars(module).values():
            if isinstance(value, type) and dataclasses.is_dataclass(value) and value.__module__ == module.__name__:
                models.append(value)
    return [model for model in models if model not in _OUR_OWN]


if __name__ == "__main__":
    KUBERNETES_FIELDS.write_text(generated_text())
