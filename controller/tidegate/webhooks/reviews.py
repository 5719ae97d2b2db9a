"""An AdmissionReview in, a patch or a refusal out."""

import base64
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from tidegate.api import kinds, names
from tidegate.api.advice import warnings
from tidegate.api.codec import describe_error, parse
from tidegate.api.job import Job
from tidegate.api.validation import faults, update_faults
from tidegate.lifecycle.job_edits import Path, Verdict, identity_faults, review_update
from tidegate.lifecycle.job_rules import label
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.writes import Json
from tidegate.state.advice import known_in, never_fits
from tidegate.state.cluster import ClusterState


class Reviewer:
    def __init__(self, state: ClusterState, controller_username: str) -> None:
        self._state = state
        self._catalog = state.catalog
        self._known = known_in(state.catalog)
        self._controller = controller_username

    def review(self, body: bytes) -> bytes:
        try:
            request = from_json(body)["request"]
            uid, kind = request["uid"], request["kind"]["kind"]
        except (ValueError, KeyError, TypeError):
            return _answer("", Verdict(faults=["the request is not an AdmissionReview"]), {})
        try:
            verdict = self._judge(kind, request)
        except ValidationError as error:
            verdict = Verdict(faults=[describe_error(error)])
        return _answer(uid, verdict, request["object"])

    def _judge(self, kind: str, request: Json) -> Verdict:
        if kind not in kinds.BY_NAME or request.get("userInfo", {}).get("username") == self._controller:
            return Verdict()
        model = kinds.BY_NAME[kind].model
        new, old = parse(model, request["object"]), _readable(model, request.get("oldObject"))
        new.metadata.namespace = new.metadata.namespace or request.get("namespace", "")
        if isinstance(new, Job):
            return self._judge_job(new, old)
        known = faults(old) if old else []  # what is stored invalid can still be labelled, or mended step by step
        found = [fault for fault in faults(new) if fault not in known] + (update_faults(old, new) if old else [])
        return Verdict(faults=found, warnings=warnings(new, self._known))

    def _judge_job(self, source: Job, old_source: Job | None) -> Verdict:
        old = ManagedJob(old_source) if old_source else None
        old = old if old and self._catalog.manages(old) else None
        defaults = self._default_queue(source) if old or not old_source else {}
        new = ManagedJob(source, old)
        if self._catalog.manages(new):
            verdict = review_update(old, new, self._state.configuration.resize.enabled)
            if old_source and not old and not (old_source.spec.suspend or new.spec.suspend or new.outcome):
                verdict.faults.append(f"{label(names.QUEUE_LABEL)}: a running Job must be suspended to join a queue")
        else:
            running = old is not None and not old.spec.suspend and not old.outcome
            verdict = Verdict(faults=identity_faults(old, new) if old and running else [])
        verdict.changes |= defaults
        if not verdict.faults and (old is None or old.spec.suspend):
            verdict.warnings += warnings(source, self._known) + never_fits(source, self._state)
        return verdict

    def _default_queue(self, job: Job) -> dict[Path, Any]:
        """Gives the Job the label, and returns that change."""
        added = self._catalog.default_labels(job.metadata)
        job.metadata.labels.update(added)
        return {("metadata", "labels", key): value for key, value in added.items()}


def _readable(model: type[Any], stored: Json | None) -> Any:
    try:
        return parse(model, stored) if stored else None
    except ValidationError:
        return None


def _answer(uid: str, verdict: Verdict, obj: Json) -> bytes:
    response: Json = {"uid": uid, "allowed": not verdict.faults}
    if verdict.faults:
        response["status"] = {"code": 422, "message": "; ".join(verdict.faults)}
    elif verdict.changes:
        operations = [_operation(obj, path, value) for path, value in verdict.changes.items()]
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(to_json(operations)).decode()}
    if verdict.warnings and not verdict.faults:
        response["warnings"] = verdict.warnings
    return to_json({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})


def _operation(obj: Json, path: Path, value: Any) -> Json:
    """JSON patch cannot add below a missing parent, so the first one that is missing is added whole."""
    if value is None:
        return {"op": "remove", "path": _pointer(path)}
    depth = 1
    while depth < len(path) and obj.get(path[depth - 1]) is not None:
        obj, depth = obj[path[depth - 1]], depth + 1
    for key in reversed(path[depth:]):
        value = {key: value}
    obj[path[depth - 1]] = value  # for the operations that follow
    return {"op": "add", "path": _pointer(path[:depth]), "value": value}


def _pointer(path: Path) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
