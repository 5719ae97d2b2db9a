"""An unkind stand-in for a cluster, in virtual time: late watches, failing writes and slow pods.

It knows only as much of Kubernetes as the properties need. tests/e2e checks the controller against the real thing.
"""

import copy
from collections import deque

from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.api.timestamps import from_seconds
from tidegate.api.writes import Recount, Write
from tidegate.integrations.frameworks import Frameworks
from tidegate.scheduling import CycleError
from tidegate.state.cluster import ClusterState
from tidegate.state.reconciler import ReconcileError, Reconciler

NAMESPACE = "team"
INDEX_LABEL = "batch.kubernetes.io/job-completion-index"
job_uid_of = Frameworks().job_uid_of


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


class Api:
    def __init__(self):
        self.now, self.version = 1_000_000.0, 0
        self.objects = {kind: {} for kind in (*kinds.KINDS, *kinds.PROVISIONING)}
        self.unseen = {kind: deque() for kind in self.objects}
        self.mutate = lambda _kind, body: body  # somebody else's webhook

    def serve(self, kind):
        """Install a CRD."""
        self.objects.setdefault(kind, {})
        self.unseen.setdefault(kind, deque())

    def replace(self, kind, body):
        return self._store(kind, body)

    def create(self, kind, body):
        metadata = {"uid": f"uid-{self.version}", "creationTimestamp": from_seconds(self.now)}
        return self._store(kind, merged(body, {"metadata": metadata | {"namespace": NAMESPACE * kind.namespaced}}))

    def patch(self, kind, name, patch):
        body = self.mutate(kind, merged(self.objects[kind][name], patch))
        obj = self.get(kind, name) if body == self.objects[kind][name] else self._store(kind, body)
        if obj.metadata.deletion_timestamp and not obj.metadata.finalizers and kind is not kinds.POD:
            self.remove(kind, name)
        return obj

    def delete(self, kind, name):
        if self.objects[kind][name]["metadata"].get("finalizers") or kind is kinds.POD:
            deletion = {"deletionTimestamp": from_seconds(self.now + 3600), "deletionGracePeriodSeconds": 3600}
            self.patch(kind, name, {"metadata": deletion})
        else:
            self.remove(kind, name)

    def outlive_grace(self, pod):
        """Make a deleted pod one that should have stopped a minute ago."""
        self.patch(kinds.POD, pod, {"metadata": {"deletionTimestamp": from_seconds(self.now - 60)}})

    def remove(self, kind, name):
        self.unseen[kind].append(parse(kind.model, self.objects[kind].pop(name)).metadata)

    def get(self, kind, name):
        return parse(kind.model, self.objects[kind][name]) if name in self.objects[kind] else None

    def _store(self, kind, body):
        self.version += 1
        old = self.objects[kind].get(body["metadata"]["name"], {})
        generation = body["metadata"].get("generation", 0) + (body.get("spec") != old.get("spec"))
        body = merged(body, {"metadata": {"resourceVersion": str(self.version), "generation": generation}})
        self.objects[kind][body["metadata"]["name"]] = body
        self.unseen[kind].append(obj := parse(kind.model, body))
        return obj

    def pods_of(self, uid, *, stopping=True):
        """The names of its pods that have not ended."""
        return [
            name
            for name, pod in self.objects[kinds.POD].items()
            if job_of(pod) == uid and (stopping or "deletionTimestamp" not in pod["metadata"])
        ]


def sync_job(api, name):
    """What the Job controller does."""
    job = api.get(kinds.JOB, name)
    running = api.pods_of(job.metadata.uid, stopping=False)
    if job.status.conditions:
        _end_job(api, job, running)
        return
    is_indexed = job.spec.completion_mode == "Indexed"
    if is_indexed:
        done = job.status.completed_indexes.split(",")
        to_do = [str(index) for index in range(job.spec.completions) if str(index) not in done]
        left = len(to_do)
        _stop(api, [pod for pod in running if index_of(api, pod) not in to_do])
        running = api.pods_of(job.metadata.uid, stopping=False)
    elif job.spec.completions is not None:
        left = job.spec.completions - job.status.succeeded
    else:  # once a pod has succeeded, no other is made, and the Job is complete when none runs
        left = len(running) if job.status.succeeded else job.spec.parallelism
    due = 0 if job.spec.suspend else min(job.spec.parallelism, left)
    _stop(api, running[due:])
    replaces_stopping = job.spec.pod_replacement_policy != "Failed"
    counted = api.pods_of(job.metadata.uid, stopping=not replaces_stopping)
    lacking = range(due - len(counted))
    if is_indexed:
        taken = {index_of(api, pod) for pod in counted}
        for index in [index for index in to_do if index not in taken][: len(lacking)]:
            _make_pod(api, job, {"labels": {INDEX_LABEL: index}, "finalizers": [names.JOB_TRACKING_FINALIZER]})
    else:
        for _ in lacking:
            _make_pod(api, job, {})
    active = len(api.pods_of(job.metadata.uid, stopping=False))
    status = {"active": active, "ready": active}
    if not job.spec.suspend and not job.status.start_time:
        status["startTime"] = from_seconds(api.now)
    if not left and not api.pods_of(job.metadata.uid):
        status["conditions"] = [{"type": "Complete", "status": "True"}]
    if not status.items() <= api.objects[kinds.JOB][name].get("status", {}).items():
        api.patch(kinds.JOB, name, {"status": status})


def _make_pod(api, job, metadata):
    labels = job.spec.template.get("metadata", {}).get("labels", {})
    labels = labels if job.spec.manual_selector else labels | {names.CONTROLLER_UID_LABEL: job.metadata.uid}
    metadata = merged({"name": f"{job.metadata.name}-{api.version}", "labels": labels}, metadata)
    api.create(kinds.POD, {"metadata": metadata, "spec": {"containers": job.spec.template["spec"]["containers"]}})


def _stop(api, pods):
    """Delete the pods. Without the Job's finalizer, they count as no failure."""
    for pod in pods:
        api.patch(kinds.POD, pod, {"metadata": {"finalizers": None}})
        api.delete(kinds.POD, pod)


def index_of(api, pod):
    return api.objects[kinds.POD][pod]["metadata"]["labels"].get(INDEX_LABEL)


def _end_job(api, job, running):
    """Its outcome is settled. The last condition follows when its pods have stopped, and needs its start time."""
    settled = job.status.conditions[-1].type
    if final := {"FailureTarget": "Failed", "SuccessCriteriaMet": "Complete"}.get(settled):
        _stop(api, running)
        status = {"active": 0, "ready": 0}
        if job.status.start_time and not api.pods_of(job.metadata.uid):
            status["conditions"] = [{"type": type_, "status": "True"} for type_ in (settled, final)]
        if job.status.active or "conditions" in status:
            api.patch(kinds.JOB, job.metadata.name, {"status": status})


def job_of(pod):
    labels = pod["metadata"]["labels"]
    return labels.get(names.CONTROLLER_UID_LABEL) or labels.get(names.JOB_UID_LABEL)


class Process:
    """The controller's pure core, with its requests and their answers held until chance lets them through."""

    def __init__(self, api, configuration):
        self.api, self.reconciler = api, Reconciler(ClusterState(configuration))
        self.store = self.reconciler.state.store
        self.sent, self.answers = [], []
        for kind, objects in api.objects.items():
            api.unseen[kind].clear()
            for name in objects:
                self.store.put(api.get(kind, name))
        for kind in kinds.PROVISIONING:
            self.store.set_listable(kind, True)
        self.reconciler.state.catch_up(api.now)
        self.reconciler.take_over()

    def see(self, kind):
        event = self.api.unseen[kind].popleft()
        self.store.put(event) if isinstance(event, kind.model) else self.store.remove(kind, event)

    def advance(self):
        for task in filter(None, self.reconciler.advance(self.api.now)):
            if isinstance(task, ReconcileError | CycleError):
                raise task.error
            self.sent.append(task)

    def serve(self, task, *, refuse=False, for_good=False, lose_answer=False):
        api, reconciler, request = self.api, self.reconciler, task.request
        if refuse or for_good:
            self.answers.append(lambda: reconciler.failed(task, "refused", api.now, refused=for_good))
        elif isinstance(request, Recount):
            job = api.get(request.kind, request.job_name) if request.kind else None
            listed = api.pods_of(request.job_uid) if request.kind is kinds.JOB else api.objects[kinds.POD]
            pods = [api.get(kinds.POD, name) for name in listed]
            self.answers.append(lambda: reconciler.recounted(task, job, pods, api.now))
        elif isinstance(request, Write) and self._apply(request) and not lose_answer:
            result = api.get(request.kind, request.target.name) if request.verb != "delete" else None
            self.answers.append(lambda: reconciler.succeeded(task, result, api.now))
        else:  # a write whose answer was lost is repeated, conflicts with itself, and is followed by a read
            latest = api.get(request.kind, request.target.name)
            self.answers.append(lambda: reconciler.outdated(task, latest, api.now))

    def _apply(self, write):
        api, kind, name = self.api, write.kind, write.target.name
        stored = api.objects[kind].get(name)
        if write.verb == "create":
            return stored is None and api.create(kind, copy.deepcopy(write.body))
        required = write.body.get("preconditions") or write.body["metadata"]
        if stored is None or any(
            stored["metadata"][f] != required[f] for f in ("uid", "resourceVersion") if f in required
        ):
            return False
        api.delete(kind, name) if write.verb == "delete" else api.patch(kind, name, write.body)
        return True
