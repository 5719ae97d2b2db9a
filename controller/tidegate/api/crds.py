"""The CustomResourceDefinitions, generated from the models."""

from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from tidegate.api import kinds, v1beta1
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.kinds import Kind
from tidegate.api.names import GROUP, VERSION

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CONVERSION_PATH = "/convert"
CONVERTED = [f"{kinds.BY_NAME[kind].plural}.{GROUP}" for kind in v1beta1.RENAMED]  # the CRDs that name the webhook


def _column(name: str, path: str, type: str = "string", *, wide: bool = False) -> Json:
    column: Json = {"name": name, "type": type, "jsonPath": path}
    if wide:
        column["priority"] = 1
    return column


def _condition(type: str, field: str = "status") -> str:
    return f".status.conditions[?(@.type=='{type}')].{field}"


_SHORT_NAMES: dict[Kind[Any], list[str]] = {
    kinds.RESOURCE_FLAVOR: ["rf", "flavor", "flavors"],
    kinds.CLUSTER_QUEUE: ["cq"],
    kinds.LOCAL_QUEUE: ["lq", "queue", "queues"],
    kinds.COHORT: ["co"],
    kinds.WORKLOAD: ["kwl"],
    kinds.WORKLOAD_PRIORITY_CLASS: ["wpc"],
    kinds.PROVISIONING_REQUEST_CONFIG: ["prc"],
    kinds.ADMISSION_CHECK: ["ac"],
    kinds.TOPOLOGY: ["topo"],
}

_AGE = _column("Age", ".metadata.creationTimestamp", "date")
_ACTIVE = _column("Active", _condition("Active"), wide=True)
_LOAD = [
    _column("Pending", ".status.pendingWorkloads", "integer"),
    _column("Admitted", ".status.admittedWorkloads", "integer"),
    _column("Allocated", ".status.summary.allocated"),
]
_COLUMNS: dict[Kind[Any], list[Json]] = {
    kinds.RESOURCE_FLAVOR: [_column("Node labels", ".spec.nodeLabels"), _AGE],
    kinds.CLUSTER_QUEUE: [
        _column("Cohort", ".spec.cohortName"),
        *_LOAD,
        _column("Idle", ".status.summary.idle"),
        _column("Share", ".status.summary.share"),
        _column("Strategy", ".spec.queueingStrategy", wide=True),
        _ACTIVE,
    ],
    kinds.LOCAL_QUEUE: [_column("ClusterQueue", ".spec.clusterQueue"), *_LOAD, _ACTIVE],
    kinds.COHORT: [_column("Parent", ".spec.parentName"), _AGE],
    kinds.WORKLOAD: [
        _column("Queue", ".spec.queueName"),
        _column("Reserved in", ".status.admission.clusterQueue"),
        _column("Admitted", _condition("Admitted")),
        # A column shows one value, so these two are about the first pod set.
        _column("Granted", ".status.admission.podSetAssignments[0].count", "integer"),
        _column("Wanted", ".spec.podSets[0].count", "integer"),
        _column("Finished", _condition("Finished")),
        _AGE,
        _column("Priority", ".spec.priority", "integer", wide=True),
        _column("Reason", _condition("QuotaReserved", "reason"), wide=True),
    ],
    kinds.WORKLOAD_PRIORITY_CLASS: [_column("Value", ".value", "integer"), _AGE],
    kinds.TOPOLOGY: [_column("Widest level", ".spec.levels[0].nodeLabel"), _AGE],
    kinds.ADMISSION_CHECK: [
        _column("Controller", ".spec.controllerName"),
        _column("Active", _condition("Active")),
        _AGE,
    ],
    kinds.PROVISIONING_REQUEST_CONFIG: [_column("Class", ".spec.provisioningClassName"), _AGE],
}


def custom_resource_definitions(webhook: Json | None = None) -> list[Json]:
    """The CRDs. `webhook` is the conversion webhook's clientConfig, by default that of the chart's usual Service."""
    return [_definition(kind, webhook or conversion_service()) for kind in kinds.CUSTOM_KINDS]


def conversion(client_config: Json) -> Json:
    """A CRD's `spec.conversion`."""
    return {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client_config}}


def conversion_service(namespace: str = "tidegate-system") -> Json:
    """The clientConfig for a release named `tidegate`. Its null removes the URL that `run --install` leaves."""
    service = {"namespace": namespace, "name": "tidegate-webhook", "port": 443, "path": CONVERSION_PATH}
    return {"service": service, "url": None}


def _definition(kind: Kind[Any], webhook: Json) -> Json:
    spec = {
        "group": GROUP,
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "names": {
            "kind": kind.kind,
            "listKind": f"{kind.kind}List",
            "plural": kind.plural,
            "singular": kind.kind.lower(),
            "shortNames": _SHORT_NAMES[kind],
        },
        "versions": _versions(kind),
    }
    if kind.kind in v1beta1.RENAMED:
        spec["conversion"] = conversion(webhook)
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{GROUP}"},
        "spec": spec,
    }


def _versions(kind: Kind[Any]) -> list[Json]:
    """The version that is stored and, for most kinds, v1beta1."""
    schema = structural_schema(kind.model)
    stored: Json = {"name": VERSION, "served": True, "storage": True, "additionalPrinterColumns": _COLUMNS[kind]}
    if kind is kinds.WORKLOAD:
        stored["selectableFields"] = [{"jsonPath": ".status.admission.clusterQueue"}]
    if "status" in schema["properties"]:
        stored["subresources"] = {"status": {}}
    stored["schema"] = {"openAPIV3Schema": schema}
    if not v1beta1.is_served(kind.kind):
        return [stored]
    columns = [each | {"jsonPath": each["jsonPath"].replace("cohortName", "cohort")} for each in _COLUMNS[kind]]
    old = stored | {
        "name": v1beta1.VERSION,
        "storage": False,
        "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": v1beta1.schema(kind.kind, schema)},
    }
    return [stored, old]


def structural_schema(model: Any) -> Json:
    config = ConfigDict(alias_generator=to_camel, use_attribute_docstrings=True)
    generated = TypeAdapter(model | None, config=config).json_schema(schema_generator=_OpenApi)
    definitions = generated.pop("$defs")
    schema = _inlined(generated, definitions)
    schema["properties"] |= {"apiVersion": {"type": "string"}, "kind": {"type": "string"}}
    schema["properties"]["metadata"] = {"type": "object"}  # the API server allows nothing more
    return schema


class _OpenApi(GenerateJsonSchema):
    """pydantic's JSON Schema, in the dialect of CRDs."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Json:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Json:
        generated = self.generate_inner(schema["schema"])
        default = schema.get("default")
        if not default or default == "0":  # it only stands in for an absent field, and is not worth storing
            return generated
        return generated | {"default": default}

    def int_schema(self, schema: core_schema.IntSchema) -> Json:
        # The format is for generated clients. The API server enforces only the minimum and the maximum.
        return super().int_schema(schema) | {"format": "int32" if schema.get("le") == INT32_MAX else "int64"}


def _inlined(schema: Json, definitions: Json) -> Json:
    """The schema with its references written out, since a structural schema may have none."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].removeprefix("#/$defs/")] | schema
    merged = {key: value for key, value in schema.items() if key not in ("$ref", "title")}
    if "properties" in merged:
        merged["properties"] = {name: _inlined(field, definitions) for name, field in merged["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in merged:
            merged[key] = _inlined(merged[key], definitions)
    return merged
