"""The manifests of docs/kinds.md, and stand-ins for their operators that know nothing of the descriptions."""

import base64
import copy
import json
import re
from pathlib import Path

import yaml

from tests.lifecycle.story import Story, quota
from tests.properties.world import NAMESPACE, merged
from tidegate.api import kinds, names
from tidegate.api.configuration import Configuration
from tidegate.integrations.frameworks import Frameworks
from tidegate.webhooks.reviews import Reviewer

_PAGE = (Path(__file__).parents[2] / "docs" / "kinds.md").read_text(encoding="utf-8")
_DOCUMENTS = [each for block in re.findall(r"```yaml\n(.*?)```", _PAGE, re.S) for each in yaml.safe_load_all(block)]
MANIFESTS = {each["kind"]: json.loads(json.dumps(each)) for each in reversed(_DOCUMENTS)}
INTEGRATIONS = MANIFESTS["Configuration"]["integrations"]
_ENABLED = Frameworks(Configuration(integrations=INTEGRATIONS).integrations).enabled
KINDS = {each.kind.kind: each.kind for each in _ENABLED if each.makes_jobs}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def manifest(kind, name="train", queue="q", **patch):
    metadata = {"name": name, "labels": {names.QUEUE_LABEL: queue}}
    return copy.deepcopy(merged(merged(MANIFESTS[kind], {"metadata": metadata}), patch))


def roles(kind, spec):
    """Each role's name, pod count and template, and whether the object is suspended."""
    if kind == "JobSet":
        jobs = ((each["name"], each.get("replicas", 1), each["template"]["spec"]) for each in spec["replicatedJobs"])
        return [(name, n * job.get("parallelism", 1), job["template"]) for name, n, job in jobs], spec.get("suspend")
    if kind == "Render":
        return [(n, spec[n].get("count", 1), spec[n]["template"]) for n in ("manager", "painters")], spec.get("paused")
    if kind.startswith("Ray"):
        cluster = spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec
        found = [("head", 1, cluster["headGroupSpec"]["template"])]
        for group in cluster["workerGroupSpecs"]:
            replicas = min(max(group["replicas"], group["minReplicas"]), group["maxReplicas"])
            count = 0 if group.get("suspend") else replicas * group.get("numOfHosts", 1)
            found.append((group["groupName"], count, group["template"]))
        found += [("submitter", 1, spec["submitterPodTemplate"])] if "submitterPodTemplate" in spec else []
        return found, spec.get("suspend") or cluster.get("suspend")
    (specs,) = (value for key, value in spec.items() if key.endswith("ReplicaSpecs"))
    found = [(role.lower(), each.get("replicas", 1), each["template"]) for role, each in specs.items()]
    return found, spec.get("runPolicy", {}).get("suspend")


def pods_of(api, uid, role=None, *, stopping=False):
    found = (pod["metadata"] for pod in api.objects[kinds.POD].values())
    ours = (pod for pod in found if pod.get("annotations", {}).get("parent") == uid)
    live = (pod for pod in ours if stopping or "deletionTimestamp" not in pod)
    return [pod["name"] for pod in live if role in (None, pod["annotations"]["role"])]


def run_operators(api, only=None):
    for kind in only or KINDS.values():
        for body in list(api.objects[kind].values()):
            (found, suspended), uid = roles(kind.kind, body["spec"]), body["metadata"]["uid"]
            status = body.get("status", {})
            if status.get("ended") or status.get("jobDeploymentStatus") == "Waiting":  # it then ignores suspend
                continue
            for role, count, template in found:
                running, due = pods_of(api, uid, role), 0 if suspended else count
                named = [pod for pod in running if pod in json.dumps(body["spec"]).split('"')]  # as KubeRay takes them
                for pod in named + [pod for pod in running if pod not in named][due:]:
                    api.delete(kinds.POD, pod)
                for _ in range(due - len(running)):
                    own = {"name": f"pod-{api.version}", "annotations": {"parent": uid, "role": role}}
                    api.create(kinds.POD, merged(template, {"metadata": own, "status": READY}))


def serve_kinds(api):
    for kind in KINDS.values():
        api.serve(kind)


def reviewed(state, kind, new, old=None):
    """The object as the webhook leaves it, or None if it is refused; and what its owner is told."""
    stored, told = json.loads(json.dumps(new)), []  # unlike deepcopy, this shares no template between roles
    for again in (False, True):
        request = {"uid": "1", "kind": {"group": kind.group, "kind": kind.kind}, "namespace": NAMESPACE}
        body = json.dumps({"request": request | {"object": stored, "oldObject": old}})
        response = json.loads(Reviewer(state, "us").review(body.encode()))["response"]
        if not response["allowed"]:
            assert not again, response
            return None, response["status"]["message"]
        assert not (again and "patch" in response), "a second review must change nothing"
        for operation in json.loads(base64.b64decode(response.get("patch", "W10="))):
            *parents, last = (key.replace("~1", "/") for key in operation["path"].split("/")[1:])
            target = stored
            for key in parents:
                target = target[int(key) if isinstance(target, list) else key]
            target.pop(last) if operation["op"] == "remove" else target.update({last: operation["value"]})
        told = told or response.get("warnings", [])
    return stored, " ".join(told)


def write(api, state, kind, new):
    """Create or replace an object by way of the webhook. Return whether that was allowed, and what was said."""
    old = api.objects[kind].get(new["metadata"]["name"])
    stored, told = reviewed(state, kind, new, old)
    if stored:
        api.replace(kind, stored) if old else api.create(kind, stored)
    return stored is not None, told


class KindsStory(Story):
    """A Story in which every described kind is served."""

    def __init__(self, cpu=8, **settings):
        super().__init__(cpu, **{"integrations": INTEGRATIONS} | settings)
        self.set_cpu(cpu)

    def restart(self):
        serve_kinds(self.api)
        super().restart()

    def set_cpu(self, cpu):
        spec = quota(cpu)
        spec["resourceGroups"][0]["coveredResources"].append("memory")
        spec["resourceGroups"][0]["flavors"][0]["resources"].append({"name": "memory", "nominalQuota": "1Ti"})
        self.edit(kinds.CLUSTER_QUEUE, "q", spec=spec)

    def send(self, kind, **patch):
        """Apply the page's manifest, with changes. It must be accepted. Returns the warnings."""
        self.kind = KINDS[kind]
        allowed, told = self.attempt(manifest(kind, **patch))
        assert allowed, told
        return told

    def attempt(self, body):
        """As with kubectl apply, maps are merged with what is stored, and lists are replaced."""
        kind = KINDS[body["kind"]]
        outcome = write(self.api, self.state, kind, merged(self.api.objects[kind].get(body["metadata"]["name"]), body))
        self.wait()
        return outcome

    def change(self, **patch):
        return self.attempt(merged(self.stored, patch))

    def report(self, **status):
        self.edit(self.kind, "train", status=status)

    @property
    def stored(self):
        return copy.deepcopy(self.api.objects[self.kind]["train"])

    def job(self, name):
        return self.api.get(self.kind, name) if name == "train" else super().job(name)

    def workload(self, name):
        every = [self.api.get(kinds.WORKLOAD, key) for key in self.api.objects[kinds.WORKLOAD]]
        return next(each for each in every if each.metadata.owner_references[0].name == name)

    def sizes(self):
        uid, (found, _) = self.stored["metadata"]["uid"], roles(self.kind.kind, self.stored["spec"])
        return {role: count for role, _, _ in found if (count := len(pods_of(self.api, uid, role)))}

    def run_job_controller(self):
        super().run_job_controller()
        if self.job_controller_runs:
            self.run_operators()

    def run_operators(self):
        run_operators(self.api)
