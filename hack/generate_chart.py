"""Write the parts of the chart that come from the Python source: `python hack/generate_chart.py`."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from tidegate.api.configuration import Configuration
from tidegate.api.crds import custom_resource_definitions
from tidegate.api.description import Description
from tidegate.api.fields import Json
from tidegate.api.kinds import JOB
from tidegate.integrations.described_webhook import Described
from tidegate.integrations.frameworks import built_in
from tidegate.integrations.integration import Integration
from tidegate.runtime import rbac
from tidegate.visibility.registration import api_services
from tidegate.webhooks import registration

CHART = Path(__file__).resolve().parent.parent / "charts" / "tidegate"
NOTICE = "Written by hack/generate_chart.py. Do not edit."
# The chart puts each description's own names in place of these.
_PLACEHOLDERS: Any = {"api_version": "$API.GROUP/$VERSION", "kind": "Any", "plural": "$PLURAL"}
_ANY_DESCRIBED = Described(Description.model_construct(**_PLACEHOLDERS))
# An APIService that no replica serves would keep every namespace from being deleted.
_IF_VISIBLE = '{{- if and (include "tidegate.visibilityPort" .) .Values.replicas }}'
_EXPRESSION = re.compile(r"'(\{\{ .*? \}\})'")


def generated_files() -> dict[str, str]:
    """The content of each generated file, by its path within the chart."""
    crds = {
        f"generated/crds/{crd['spec']['names']['plural']}.yaml": _yaml(crd) for crd in custom_resource_definitions()
    }
    return crds | {
        "generated/kinds.yaml": _yaml(
            {"builtIn": [*map(_kind, built_in().values())], "described": _kind(_ANY_DESCRIBED)}
        ),
        "generated/rules.yaml": _template(_rules()),
        "templates/webhooks.yaml": _template(*_webhooks()),
        "templates/visibility.yaml": f"{_IF_VISIBLE}\n{_template(*_api_services())}{{{{- end }}}}\n",
        "values.schema.json": json.dumps(_values_schema(), indent=2) + "\n",
    }


def _yaml(*documents: Json) -> str:
    unshared = json.loads(json.dumps(documents))  # or PyYAML would write anchors
    return f"# {NOTICE}\n{yaml.safe_dump_all(unshared, sort_keys=False, width=1000)}"


def _template(*documents: Json) -> str:
    """Write documents as a Helm template. A value that is one whole expression renders as JSON, so it is unquoted."""
    return _EXPRESSION.sub(r"\1", _yaml(*documents))


def _text(helper: str) -> str:
    """The Helm expression for a helper that gives a string."""
    return f'{{{{ include "tidegate.{helper}" . | toJson }}}}'


def _data(helper: str) -> str:
    """The Helm expression for a helper that gives YAML."""
    return f'{{{{ include "tidegate.{helper}" . | fromYaml | toJson }}}}'


def _kind(integration: Integration) -> Json:
    """What the chart needs to know of a kind, if it is enabled."""
    rights = {} if integration.kind is JOB else rbac.kind_rules(integration)
    rule = registration.kind_rule(integration.kind)
    scale = [registration.scale_rule(integration.kind)] if integration.guards_scale else []
    return {
        "framework": integration.framework,
        "needs": integration.needs,
        "children": integration.child_frameworks,
        "webhook": rule,
        "scale": scale,
        "rights": rights,
    }


def _rules() -> Json:
    return {
        "controller": rbac.CONTROLLER,
        "lease": rbac.lease_rules(_text("leaseName")),
        "secret": rbac.secret_rules(_text("secretName")),
        "trust": rbac.trust_rules(_text("webhookName")),
        "metricsGuard": rbac.METRICS_GUARD,
        "visibilityServer": rbac.VISIBILITY_SERVER,
        "metricsReader": rbac.METRICS_READER,
        "batchAdmin": rbac.batch_admin_rules(_text("name")),
        "batchUser": rbac.BATCH_USER,
        "namespaceViewer": rbac.NAMESPACE_VIEWER,
        "clusterViewer": rbac.cluster_viewer_rules(_text("name")),
        "queueViewer": rbac.QUEUE_VIEWER,
    }


def _service(port: str) -> Json:
    return {"name": _text("webhookName"), "namespace": "{{ .Release.Namespace | toJson }}", "port": port}


def _api_services() -> list[Json]:
    metadata = {"labels": _data("labels"), "annotations": _data("trustAnnotations")}
    return api_services(metadata, {"service": _service('{{ include "tidegate.visibilityPort" . }}')})


def _webhooks() -> tuple[Json, Json]:
    """The mutating and the validating webhook configuration, with Helm expressions for what the values decide."""
    metadata = {"name": _text("webhookName"), "labels": _data("labels"), "annotations": _data("webhookAnnotations")}
    service = _service("{{ .Values.webhookService.port | toJson }}")
    parts = registration.JobRules._fields
    rules: list[Any] = [f'{{{{ (include "tidegate.jobRules" . | fromYaml).{part} | toJson }}}}' for part in parts]
    rules[-1] = '{{ include "tidegate.unmanagedNamespace" . }}'
    selector: Any = _data("namespaceSelector")
    mutating, validating = registration.webhook_configurations(
        metadata,
        lambda path: {"service": service | {"path": path}},
        'system:serviceaccount:{{ .Release.Namespace }}:{{ include "tidegate.name" . }}',
        selector,
        registration.JobRules(*rules),
    )
    exemption = {"name": "not-the-starter-queue", "expression": _text("starterExemption")}
    validating["webhooks"][0]["matchConditions"].append(exemption)
    _make_unqueued_warning_optional(validating)
    return mutating, validating


def _make_unqueued_warning_optional(validating: Json) -> None:
    """Leave the webhook that warns of unqueued kinds without rules if `webhooks.warnOfUnqueuedKinds` is false."""
    (unqueued,) = (each for each in validating["webhooks"] if each["name"].startswith("unqueued."))
    quoted_rules = json.dumps(json.dumps(unqueued["rules"]))
    is_wanted = '(dig "warnOfUnqueuedKinds" true (.Values.webhooks | default dict))'  # `--reuse-values` may lack it
    unqueued["rules"] = f'{{{{ ternary {quoted_rules} "[]" {is_wanted} }}}}'


def _closed(**properties: Json) -> Json:
    """The schema of an object that has no other properties than these."""
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _values_schema() -> Json:
    text = {"type": "string"}
    flag = {"type": "boolean"}
    anything = {"type": "object"}
    labels = anything | {"additionalProperties": text}
    objects = {"type": "array", "items": anything}
    name = text | {"pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", "maxLength": 63}
    quantity = {"type": ["string", "number"], "minimum": 0, "pattern": r"^[0-9]+(\.[0-9]+)?([KMGTPE]i|[mkMGTPE])?$"}
    optional = _closed(enabled=flag, labels=labels)
    account = _closed(name=text | {"minLength": 1}, namespace=name) | {"required": ["name", "namespace"]}
    count = {"type": "integer", "minimum": 0}
    of_pods: Json = {
        "resources": anything,
        "priorityClassName": text,
        "nodeSelector": labels,
        "tolerations": objects,
        "affinity": anything,
        "podAnnotations": labels,
        "podLabels": labels,
    }
    configuration = Configuration.model_json_schema()
    definitions = configuration.pop("$defs")
    return (
        {"$schema": "https://json-schema.org/draft/2020-12/schema", "$comment": NOTICE}
        | _closed(
            replicas=count,
            image=_closed(
                repository=text,
                tag=text,
                digest=text | {"pattern": "^(sha256:[0-9a-f]{64})?$"},
                pullPolicy={"enum": ["Always", "IfNotPresent", "Never"]},
            ),
            imagePullSecrets=objects,
            log=_closed(level={"enum": ["debug", "info", "warning", "error"]}, format={"enum": ["json", "text"]}),
            configuration=configuration,
            managerConfig=_closed(controllerManagerConfigYaml=text),
            hostNetwork=flag,
            env={"type": "array", "items": anything | {"required": ["name"], "properties": {"value": text}}},
            **of_pods,
            podSecurityContext=anything,
            crds=_closed(enabled=flag),
            webhookService=_closed(port={"type": "integer", "minimum": 1, "maximum": 65535}),
            webhooks=_closed(warnOfUnqueuedKinds=flag),
            certManager=_closed(enabled=flag),
            metricsReaders={"type": "array", "items": account, "uniqueItems": True},
            serviceMonitor=_closed(enabled=flag, labels=labels, tokenSecret=text),
            alerts=optional,
            dashboard=optional,
            web=_closed(
                enabled=flag,
                replicas=count,
                tlsSecret=text,
                plainHttp=flag,
                service=_closed(type={"enum": ["ClusterIP", "NodePort", "LoadBalancer"]}, annotations=labels),
                topologySpreadConstraints=objects,
                **of_pods,
            ),
            starterQueue=_closed(
                enabled=flag,
                name=name,
                namespaces={"type": "array", "items": name, "uniqueItems": True},
                quota=anything | {"additionalProperties": quantity, "minProperties": 1},
            ),
            **{"global": anything},
        )
        | {"$defs": definitions}
    )


def main() -> None:
    for name, content in generated_files().items():
        (CHART / name).parent.mkdir(exist_ok=True)
        (CHART / name).write_text(content)


if __name__ == "__main__":
    main()
