"""The stand-in cluster of the property tests, with whole pods, the webhook, and Kubernetes' controllers."""

import base64
import copy
import json
import re
import zlib
from pathlib import Path

import yaml

from tests.properties.world import NAMESPACE, Api, merged
from tidegate.api import kinds, names
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.integrations.pods.stateful_set import STATEFUL_SET
from tidegate.webhooks.reviews import Reviewer

_PAGE = (Path(__file__).parents[2] / "docs" / "pods.md").read_text(encoding="utf-8")
_DOCUMENTS = [each for block in re.findall(r"```yaml\n(.*?)```", _PAGE, re.S) for each in yaml.safe_load_all(block)]
MANIFESTS = {each["metadata"]["name"]: each for each in _DOCUMENTS}
GRACE = 3600
REVISION = "controller-revision-hash"


class Refused(Exception):
    pass


def pod(name, cpu=1, *, queue="q", group=None, of=None, labels=None, annotations=None, **spec):
    labels = {names.QUEUE_LABEL: queue, names.POD_GROUP_LABEL: group} | (labels or {})
    annotations = {names.GROUP_TOTAL_ANNOTATION: of and str(of)} | (annotations or {})
    spec = {"containers": [{"name": "main", "resources": {"requests": {"cpu": str(cpu)}}}]} | spec
    metadata = {"name": name, "namespace": NAMESPACE, "labels": labels, "annotations": annotations}
    return merged({}, {"metadata": metadata, "spec": spec})


def serving(name, replicas, cpu=1, **options):
    """A Deployment or a StatefulSet."""
    whole = pod(name, cpu, **options)
    return whole | {"spec": {"replicas": replicas, "template": {"spec": whole["spec"]}}}


def owned_by(kind, owner):
    reference = {"apiVersion": kind.api_version, "kind": kind.kind, "controller": True}
    return {"metadata": {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}}


def is_gated(body):
    return {"name": names.ADMISSION_GATE} in body["spec"].get("schedulingGates", ())


def has_ended(body):
    return body.get("status", {}).get("phase") in ("Succeeded", "Failed")


def is_deleted(body):
    return "deletionTimestamp" in body["metadata"]


def is_ready(body):
    ready = {"type": "Ready", "status": "True"} in body.get("status", {}).get("conditions", ())
    return ready and not is_deleted(body) and not has_ended(body)


def revision_of(owner):
    return str(zlib.crc32(json.dumps(owner["spec"]["template"], sort_keys=True).encode()))


def occupies_a_node(body):
    return not is_gated(body) and not has_ended(body)


def review(state, kind, new, old=None):
    """The object as the webhook amends it, and its warnings."""
    new = copy.deepcopy(new)
    request = {"uid": "1", "kind": {"group": kind.group, "kind": kind.kind}, "object": new, "oldObject": old}
    response = json.loads(Reviewer(state, "us").review(json.dumps({"request": request}).encode()))["response"]
    if not response["allowed"]:
        raise Refused(response["status"]["message"])
    for operation in json.loads(base64.b64decode(response.get("patch", "W10="))):
        *parents, last = (key.replace("~1", "/") for key in operation["path"].split("/")[1:])
        target = new
        for key in parents:
            target = target[key]
        target.pop(last) if operation["op"] == "remove" else target.update({last: operation["value"]})
    return new, response.get("warnings", [])


class PodApi(Api):
    """It serves each pod to both of the controller's watches, which are late independently."""

    def __init__(self):
        super().__init__()
        for kind in (QUEUED_POD, STATEFUL_SET, DEPLOYMENT):
            self.serve(kind)
        del self.unseen[DEPLOYMENT], self.objects[DEPLOYMENT]  # it is not watched
        self.pods = self.objects[QUEUED_POD]

    def send(self, state, kind, body):
        """Create or replace an object, as a user."""
        old = self.objects[kind].get(body["metadata"]["name"])
        new, _ = review(state, kind, body, old)
        return self.replace(kind, new) if old else self.create(kind, new)

    def patch(self, kind, name, patch):
        if kind is not QUEUED_POD:
            return super().patch(kind, name, patch)
        obj = self._store(kind, body := merged(self.pods[name], patch))
        if is_deleted(body) and not obj.metadata.finalizers and not occupies_a_node(body):
            self.remove(kind, name)
        return obj

    def delete(self, kind, name):
        if kind is not QUEUED_POD:
            super().delete(kind, name)
        elif not is_deleted(self.pods[name]):
            deletion = {"deletionTimestamp": from_seconds(self.now + GRACE), "deletionGracePeriodSeconds": GRACE}
            self.patch(kind, name, {"metadata": deletion})

    def remove(self, kind, name):
        super().remove(kind, name)
        if kind is QUEUED_POD and name in self.objects[kinds.POD]:
            super().remove(kinds.POD, name)

    def _store(self, kind, body):
        obj = super()._store(kind, body)
        if kind is QUEUED_POD and names.POD_SET_LABEL in obj.metadata.labels and not has_ended(body):
            super()._store(kinds.POD, {"metadata": body["metadata"], "spec": body["spec"]})
        elif kind is QUEUED_POD and obj.metadata.name in self.objects[kinds.POD]:
            super().remove(kinds.POD, obj.metadata.name)
        return obj

    def end(self, name, phase):
        self.patch(QUEUED_POD, name, {"status": {"phase": phase}})

    def run_kubelet(self):
        for name, body in list(self.pods.items()):
            if occupies_a_node(body) and "phase" not in body.get("status", {}):
                conditions = [*body.get("status", {}).get("conditions", ()), {"type": "Ready", "status": "True"}]
                self.patch(QUEUED_POD, name, {"status": {"phase": "Running", "conditions": conditions}})

    def run_stateful_sets(self, state):
        """Their podManagementPolicy is Parallel, unless they name another."""
        for name in list(self.objects[STATEFUL_SET]):
            self._note_revision(name)
            self._run_stateful_set(state, self.objects[STATEFUL_SET][name])

    def _note_revision(self, name):
        owner = self.objects[STATEFUL_SET][name]
        status = {"updateRevision": revision_of(owner), "observedGeneration": owner["metadata"]["generation"]}
        self.patch(STATEFUL_SET, name, {"status": status})

    def _run_stateful_set(self, state, owner):
        name, spec = owner["metadata"]["name"], owner["spec"]
        in_order, first = spec.get("podManagementPolicy") == "OrderedReady", spec.get("ordinals", {}).get("start", 0)
        wanted = [f"{name}-{first + index}" for index in range(spec["replicas"])]
        own = sorted(each for each in self.pods if each.rpartition("-")[0] == name)
        for each in own:
            if not self.pods[each]["metadata"].get("ownerReferences"):
                self.patch(QUEUED_POD, each, owned_by(STATEFUL_SET, owner))
        for each in wanted:
            if each in self.pods and has_ended(self.pods[each]):
                self.delete(QUEUED_POD, each)
            if each not in self.pods:
                metadata = {"name": each, "namespace": NAMESPACE, "labels": {REVISION: revision_of(owner)}}
                body = merged(spec["template"], {"metadata": metadata})
                self.send(state, QUEUED_POD, merged(body, owned_by(STATEFUL_SET, owner)))
            if in_order and not is_ready(self.pods[each]):
                return
        for each in reversed(own):
            if each not in wanted:
                self.delete(QUEUED_POD, each)
                if in_order:
                    return
        for each in reversed(wanted):
            if self.pods[each]["metadata"]["labels"].get(REVISION, revision_of(owner)) != revision_of(owner):
                self.delete(QUEUED_POD, each)
            if each not in self.pods or not is_ready(self.pods[each]):
                return

    def orphan(self, name):
        """Delete a StatefulSet, and leave its pods and its Workload."""
        uid = self.objects[STATEFUL_SET][name]["metadata"]["uid"]
        self.remove(STATEFUL_SET, name)
        for kind in (kinds.WORKLOAD, QUEUED_POD):
            for each, body in list(self.objects[kind].items()):
                if any(owner["uid"] == uid for owner in body["metadata"].get("ownerReferences", ())):
                    self.patch(kind, each, {"metadata": {"ownerReferences": None}})

    def collect_garbage(self):
        uids = {body["metadata"]["uid"] for objects in self.objects.values() for body in objects.values()}
        for kind in (kinds.WORKLOAD, QUEUED_POD):
            for name, body in list(self.objects[kind].items()):
                owners = {owner["uid"] for owner in body["metadata"].get("ownerReferences", ())}
                if owners and owners.isdisjoint(uids) and not is_deleted(body):
                    self.delete(kind, name)
