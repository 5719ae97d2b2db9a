"""An AdmissionReview in, a patch or a refusal out."""

import base64
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from tidegate.api import kinds, names
from tidegate.api.advice import warnings
from tidegate.api.codec import describe_error, parse
from tidegate.api.fields import Json
from tidegate.api.nesting import load_json
from tidegate.api.paths import Path, pointer, value_at
from tidegate.api.unqueued import outside_quota, unqueued_kind_warning
from tidegate.api.validation import faults, update_faults
from tidegate.integrations.integration import Verdict
from tidegate.state.advice import advice_for, known_in
from tidegate.state.cluster import ClusterState
from tidegate.webhooks import guards
from tidegate.webhooks.submitter import submitter_changes
from tidegate.webhooks.written_fields import is_applied

_STARTS_UNADMITTED = (
    "spec.suspend: must be true until the Job is admitted; "
    "a webhook that ran after Tidegate's has cleared it, or has added the queue label without setting it"
)


class Reviewer:
    def __init__(self, state: ClusterState, controller_username: str) -> None:
        self._state = state
        self._catalog = state.catalog
        self._known = known_in(state.catalog)
        self._controller = controller_username

    def review(self, body: bytes, final: bool = False) -> bytes:
        """Amend, accept or refuse a write. A `final` review is too late for a patch, so it refuses instead."""
        try:
            request = load_json(body)["request"]
            uid = request["uid"]
            kind = request["kind"]["kind"]
        except (ValueError, KeyError, TypeError):
            return _answer("", Verdict(faults=["the request is not an AdmissionReview"]), {})
        try:
            verdict = self._judge(kind, request)
        except ValidationError as error:
            verdict = Verdict(faults=[describe_error(error)])
        if final:
            verdict = _without_changes(verdict)
        elif request["kind"].get("group") != names.GROUP:
            labelled = ("metadata", "labels", names.QUEUE_LABEL) in verdict.changes
            everything = self._catalog.configuration.manage_jobs_without_queue_name
            verdict.changes.update(submitter_changes(request, labelled or everything).items())
        return _answer(uid, verdict, request["object"])

    def warn(self, body: bytes) -> bytes:
        """Accept a write to any labelled object, with a warning if it will run outside quota."""
        try:
            request = load_json(body)["request"]
            uid = request["uid"]
            data = request["object"]
            version = data["apiVersion"]
            kind = data["kind"]
        except (ValueError, KeyError, TypeError):
            return _answer("", Verdict(), {})
        warning = self._outside_quota_warning(data, version, kind, request.get("namespace", ""))
        return _answer(uid, Verdict(warnings=[warning] if warning else []), data)

    def _outside_quota_warning(self, data: Json, version: str, kind: str, namespace: str) -> str | None:
        if not value_at(data, ("metadata", "labels", names.QUEUE_LABEL)):
            return None
        catalog = self._catalog
        cause = catalog.frameworks.why_not_queued(version, kind)
        if cause:
            return unqueued_kind_warning(data, cause)
        if not catalog.configuration.managed_namespaces.matches(catalog.namespace_labels(namespace)):
            return outside_quota(kind, f"the namespace {namespace} is not managed")
        return None

    def _judge_scale(self, request: Json) -> Verdict:
        """Refuse to scale a job that has started: a Scale has no room for the amendments that its review makes."""
        resource = request["resource"]
        integration = self._catalog.frameworks.named(f"{resource['resource']}.{resource['group']}")
        key = f"{request['namespace']}/{request['name']}"
        job = self._state.store.jobs.job_of(integration.kind, key) if integration else None
        old = value_at(request, ("oldObject", "spec", "replicas"))
        new = value_at(request, ("object", "spec", "replicas"))
        if not job or not job.has_run or job.outcome or old == new or not self._catalog.manages(job):
            return Verdict()
        cause = f"a running {job.kind.kind} that is queued cannot be scaled through its scale subresource"
        return Verdict(faults=[f"spec.replicas: {cause}; change the replicas in the object itself"])

    def _judge(self, kind: str, request: Json) -> Verdict:
        if request.get("userInfo", {}).get("username") == self._controller:
            return Verdict()
        if request.get("subResource") == "scale":
            return self._judge_scale(request)
        verdict = guards.review(request, self._state)
        if verdict:
            return verdict
        known_kind = kinds.BY_NAME.get(kind)
        integration = self._catalog.frameworks.by_name.get((request["kind"].get("group", ""), kind))
        if integration and self._catalog.frameworks.queues(integration.kind):
            known_kind = integration.kind
        elif known_kind not in kinds.CUSTOM_KINDS:
            return Verdict()
        assert known_kind
        new = parse(known_kind.model, request["object"])
        old = _readable(known_kind.model, request.get("oldObject"))
        new.metadata.namespace = new.metadata.namespace or request.get("namespace", "")
        if integration:
            verdict = integration.review(old, new, self._catalog)
            for path, value in verdict.defaults.items():
                if not is_applied(request["object"], path):
                    verdict.changes[path] = value
            return self._with_advice(verdict)
        found = faults(new)
        if old:
            stored = faults(old)  # what is stored invalid can still be labelled, or mended step by step
            found = [fault for fault in found if fault not in stored] + update_faults(old, new)
        return Verdict(faults=found, warnings=warnings(new, self._known))

    def _with_advice(self, verdict: Verdict) -> Verdict:
        if not verdict.faults:
            verdict.warnings += advice_for(verdict.waiting, self._known, self._state)
        return verdict


def _without_changes(verdict: Verdict) -> Verdict:
    """Turn a verdict that would amend the object into a refusal."""
    if verdict.changes and not verdict.faults:
        return Verdict(faults=[_STARTS_UNADMITTED])
    return Verdict(faults=verdict.faults)


def _readable(model: type[Any], stored: Json | None) -> Any:
    try:
        return parse(model, stored) if stored else None
    except ValidationError:
        return None


def _answer(uid: str, verdict: Verdict, obj: Json) -> bytes:
    response: Json = {"uid": uid, "allowed": not verdict.faults}
    if verdict.faults:
        response["status"] = {"code": 403, "reason": "Forbidden", "message": "; ".join(verdict.faults)}
    elif verdict.changes:
        operations = [_operation(obj, path, value) for path, value in verdict.changes.items()]
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(to_json(operations)).decode()}
    if verdict.warnings and not verdict.faults:
        response["warnings"] = verdict.warnings
    return to_json({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})


def _operation(obj: Any, path: Path, value: Any) -> Json:
    """The JSON patch operation that sets a field. The first parent that is missing is added whole."""
    if value is None:
        return {"op": "remove", "path": pointer(path)}
    depth = 1
    while depth < len(path) and (isinstance(obj, list) or obj.get(path[depth - 1]) is not None):
        obj = obj[path[depth - 1]]
        depth += 1
    for key in reversed(path[depth:]):
        value = {key: value}
    obj[path[depth - 1]] = value  # for the operations that follow
    return {"op": "add", "path": pointer(path[:depth]), "value": value}
