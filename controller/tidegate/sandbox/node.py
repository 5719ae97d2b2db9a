"""Simulated nodes. kube-scheduler really places pods on them, but no container runs: only a pod's status moves."""

import asyncio
import contextlib
import hashlib
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import structlog

from tidegate.api.fields import Json
from tidegate.api.kinds import NODE, Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.names import HOSTNAME_LABEL, RUN_SECONDS_ANNOTATION, STOP_SECONDS_ANNOTATION, WORKLOAD_ANNOTATION
from tidegate.api.node import Node
from tidegate.api.timestamps import from_seconds
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Conflict, NotFound, Unreachable
from tidegate.kube.watch import watch
from tidegate.sandbox.processes import SandboxError

RUN_SECONDS = RUN_SECONDS_ANNOTATION  # the pod succeeds after this long; without it, it runs for ever
STOP_SECONDS = STOP_SECONDS_ANNOTATION  # a deleted pod takes this long to stop
NEVER_READY = "tidegate.dev/never-ready"  # the pod stays Pending, as if its image could not be pulled

_PLENTY = "1M"
_CAPACITY = {"cpu": _PLENTY, "memory": "1Pi", "ephemeral-storage": "1Pi", "pods": _PLENTY, "nvidia.com/gpu": _PLENTY}

log = structlog.get_logger()


@dataclass(slots=True, kw_only=True)
class Pod(Object):
    spec: Json = field(default_factory=dict)
    status: Json = field(default_factory=dict)


_PODS = Kind(Pod, "pods", "v1", namespaced=True)
Step = Callable[[Pod], Coroutine[Any, Any, None]]


class _Activity(NamedTuple):
    """What is being done to one pod."""

    uid: str
    step: Step
    task: asyncio.Task[None]


class SimulatedNodes:
    """Plays the kubelet for every pod. Unless nodes are given, it adds one whenever a pod asks for a new sort."""

    def __init__(self, client: Client, given: Sequence[Node] = ()) -> None:
        self._client = client
        self._given = given
        self._nodes: set[str] = set()
        self._activities: dict[str, _Activity] = {}  # by the pod's key

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for node in self._given:
            # An exported Node has another cluster's ids, so only its name and labels are kept.
            bare = ObjectMeta(name=node.metadata.name, labels=node.metadata.labels)
            manifest = NODE.manifest(replace(node, metadata=bare))
            manifest["status"]["capacity"] = node.status.allocatable
            try:
                await self._client.create(NODE.path(), manifest)
            except ApiError as error:
                raise SandboxError(f"cannot add the node {bare.name}: {error}") from error
        await self._add_node(Pod())
        watching = asyncio.create_task(watch(self._client, _PODS, self))
        try:
            yield
        finally:
            self.listed(set())
            watching.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await watching

    def changed(self, pod: Pod) -> None:
        key = pod.metadata.key
        step = self._step_for(pod)
        current = self._activities.get(key)
        if current and current.uid == pod.metadata.uid and current.step == step:
            return
        self._forget(key)
        self._activities[key] = _Activity(pod.metadata.uid, step, asyncio.create_task(_attempt(step, pod)))

    def deleted(self, metadata: ObjectMeta) -> None:
        self._forget(metadata.key)

    def listed(self, keys: set[str]) -> None:
        for key in self._activities.keys() - keys:
            self._forget(key)

    def unreadable(self, metadata: ObjectMeta, cause: str) -> None:
        log.warning("cannot simulate pod", pod=metadata.key, cause=cause)

    def _forget(self, key: str) -> None:
        current = self._activities.pop(key, None)
        if current:
            current.task.cancel()

    def _step_for(self, pod: Pod) -> Step:
        is_bound = "nodeName" in pod.spec
        if is_bound and pod.metadata.deletion_timestamp:
            return self._stop
        if is_bound:
            return self._run
        if pod.spec.get("schedulingGates"):
            return self._wait
        return self._add_node

    async def _wait(self, pod: Pod) -> None:
        """A gated pod needs no node yet, and its selector may still change."""

    async def _add_node(self, pod: Pod) -> None:
        if self._given or WORKLOAD_ANNOTATION in pod.metadata.annotations:  # it has a place on a node that exists
            return
        node = node_for(pod.spec)
        name = node["metadata"]["name"]
        if name not in self._nodes:
            with contextlib.suppress(Conflict):
                await _retry(lambda: self._client.create("/api/v1/nodes", node))
            self._nodes.add(name)

    async def _run(self, pod: Pod) -> None:
        if pod.metadata.annotations.get(NEVER_READY, "false") != "false" or _has_ended(pod):
            return
        await self._enter(pod, "Running")
        seconds = _seconds(pod, RUN_SECONDS)
        if seconds is not None:
            await asyncio.sleep(seconds)
            await self._enter(pod, "Succeeded")

    async def _stop(self, pod: Pod) -> None:
        if not _has_ended(pod):
            await asyncio.sleep(_seconds(pod, STOP_SECONDS) or 0)
            await self._enter(pod, "Failed")
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.metadata.uid}}
        await _retry(lambda: self._client.delete(_path(pod), options))

    async def _enter(self, pod: Pod, phase: str) -> None:
        now = from_seconds(time.time())
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": now}
        containers = [_container_status(each, phase, now) for each in pod.spec["containers"]]
        status = {"phase": phase, "conditions": [ready], "containerStatuses": containers}
        if phase == "Running":
            status["startTime"] = now
        patch = {"metadata": {"uid": pod.metadata.uid}, "status": status}
        path = f"{_path(pod)}/status"
        merging = "application/strategic-merge-patch+json"
        await _retry(lambda: self._client.request("PATCH", path, patch, content_type=merging))


def _container_status(container: Json, phase: str, now: str) -> Json:
    """A container's status, for the columns of `kubectl get pods`."""
    state = {
        "Running": {"running": {"startedAt": now}},
        "Succeeded": {"terminated": {"exitCode": 0, "reason": "Completed"}},
        "Failed": {"terminated": {"exitCode": 143, "reason": "Error"}},
    }[phase]
    return {"name": container["name"], "image": container["image"], "ready": phase == "Running", "state": state}


async def _attempt(step: Step, pod: Pod) -> None:
    try:
        await step(pod)
    except (NotFound, Conflict):
        pass  # the pod went away meanwhile
    except ApiError as error:
        log.warning("cannot simulate pod", pod=pod.metadata.key, cause=str(error))


async def _retry(request: Callable[[], Awaitable[object]]) -> None:
    """Repeat a request while the API server is away or overloaded."""
    while True:
        try:
            await request()
            return
        except (Unreachable, ApiError) as error:
            if isinstance(error, ApiError) and error.status < 500 and error.status != 429:
                raise
        await asyncio.sleep(0.5)


def _seconds(pod: Pod, annotation: str) -> float | None:
    text = pod.metadata.annotations.get(annotation)
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        seconds = float(text)
        if 0 <= seconds < math.inf:
            return seconds
    log.warning("ignoring an annotation that is no number of seconds", pod=pod.metadata.key, **{annotation: text})
    return None


def _has_ended(pod: Pod) -> bool:
    return pod.status.get("phase") in ("Succeeded", "Failed")


def _path(pod: Pod) -> str:
    return _PODS.path(pod.metadata.namespace, pod.metadata.name)


def node_for(pod_spec: Json) -> Json:
    """A Node with the labels that a pod selects and plenty of what it requests. Similar pods get the same Node."""
    labels = _affinity_labels(pod_spec) | pod_spec.get("nodeSelector", {})
    extras = sorted(_resource_names(pod_spec) - _CAPACITY.keys())
    digest = hashlib.sha256(repr((sorted(labels.items()), extras)).encode()).hexdigest()[:8]
    name = f"simulated-{digest}" if labels or extras else "simulated"
    capacity = _CAPACITY | dict.fromkeys(extras, "1Ti")
    return {
        "metadata": {"name": name, "labels": {HOSTNAME_LABEL: name} | labels},
        "status": {"capacity": capacity, "allocatable": capacity, "conditions": [{"type": "Ready", "status": "True"}]},
    }


def _affinity_labels(pod_spec: Json) -> dict[str, str]:
    """Labels that satisfy the first required term; any one term is enough."""
    affinity = pod_spec.get("affinity", {}).get("nodeAffinity", {})
    terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms") or [{}]
    return {
        test["key"]: test.get("values", ["true"])[0]
        for test in terms[0].get("matchExpressions", ())
        if test["operator"] in ("In", "Exists")
    }


def _resource_names(pod_spec: Json) -> set[str]:
    containers = pod_spec.get("containers", []) + pod_spec.get("initContainers", [])
    return {name for container in containers for name in container.get("resources", {}).get("requests", ())}
