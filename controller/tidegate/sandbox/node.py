"""Simulated nodes. kube-scheduler really places pods on them, but no container runs: only a pod's status moves."""

import asyncio
import contextlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import structlog

from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.names import RUN_SECONDS_ANNOTATION, STOP_SECONDS_ANNOTATION
from tidegate.kube.client import Client, Json
from tidegate.kube.errors import ApiError, Conflict, NotFound, Unreachable
from tidegate.kube.watch import watch
from tidegate.sandbox.hardware import node_for

RUN_SECONDS = RUN_SECONDS_ANNOTATION  # the pod succeeds after this long; without it, it runs for ever
STOP_SECONDS = STOP_SECONDS_ANNOTATION  # a deleted pod takes this long to stop
NEVER_READY = "tidegate.dev/never-ready"  # the pod stays Pending, as if its image could not be pulled

log = structlog.get_logger()


@dataclass(slots=True, kw_only=True)
class Pod(Object):
    spec: Json = field(default_factory=dict)
    status: Json = field(default_factory=dict)


_PODS = Kind(Pod, "pods", "v1", namespaced=True)
Step = Callable[[Pod], Coroutine[Any, Any, None]]


class SimulatedNodes:
    """Plays the kubelet for every pod, and adds a node whenever a pod asks for one of a new sort."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._nodes: set[str] = set()
        self._steps: dict[str, tuple[str, Step, asyncio.Task[None]]] = {}  # by key: uid, current step, its task

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._provide(Pod())
        watching = asyncio.create_task(watch(self._client, _PODS, self))
        try:
            yield
        finally:
            self.listed(set())
            watching.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await watching

    def changed(self, pod: Pod) -> None:
        key, uid, step = pod.metadata.key, pod.metadata.uid, self._step_for(pod)
        if self._steps.get(key, ())[:2] != (uid, step):
            self._forget(key)
            self._steps[key] = uid, step, asyncio.create_task(_attempt(step, pod))

    def deleted(self, metadata: ObjectMeta) -> None:
        self._forget(metadata.key)

    def listed(self, keys: set[str]) -> None:
        for key in self._steps.keys() - keys:
            self._forget(key)

    def unreadable(self, metadata: ObjectMeta, cause: str) -> None:
        log.warning("cannot simulate pod", pod=metadata.key, cause=cause)

    def _forget(self, key: str) -> None:
        if current := self._steps.pop(key, None):
            current[2].cancel()

    def _step_for(self, pod: Pod) -> Step:
        if "nodeName" not in pod.spec:
            return self._provide
        return self._stop if pod.metadata.deletion_timestamp else self._run

    async def _provide(self, pod: Pod) -> None:
        node = node_for(pod.spec)
        if (name := node["metadata"]["name"]) not in self._nodes:
            with contextlib.suppress(Conflict):
                await _insist(lambda: self._client.create("/api/v1/nodes", node))
            self._nodes.add(name)

    async def _run(self, pod: Pod) -> None:
        if pod.metadata.annotations.get(NEVER_READY, "false") != "false" or _has_ended(pod):
            return
        await self._enter(pod, "Running")
        if (seconds := _seconds(pod, RUN_SECONDS)) is not None:
            await asyncio.sleep(seconds)
            await self._enter(pod, "Succeeded")

    async def _stop(self, pod: Pod) -> None:
        if not _has_ended(pod):
            await asyncio.sleep(_seconds(pod, STOP_SECONDS) or 0)
            await self._enter(pod, "Failed")
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.metadata.uid}}
        await _insist(lambda: self._client.delete(_path(pod), options))

    async def _enter(self, pod: Pod, phase: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": now}
        status = {"phase": phase, "conditions": [ready]} | ({"startTime": now} if phase == "Running" else {})
        containers = [_container_status(each, phase, now) for each in pod.spec["containers"]]
        patch = {"metadata": {"uid": pod.metadata.uid}, "status": status | {"containerStatuses": containers}}
        path, merging = f"{_path(pod)}/status", "application/strategic-merge-patch+json"
        await _insist(lambda: self._client.request("PATCH", path, patch, content_type=merging))


def _container_status(container: Json, phase: str, now: str) -> Json:
    """For the columns of `kubectl get pods`."""
    ending = {"exitCode": 0, "reason": "Completed"} if phase == "Succeeded" else {"exitCode": 143, "reason": "Error"}
    state = {"running": {"startedAt": now}} if phase == "Running" else {"terminated": ending}
    return {"name": container["name"], "image": container["image"], "ready": phase == "Running", "state": state}


async def _attempt(step: Step, pod: Pod) -> None:
    try:
        await step(pod)
    except (NotFound, Conflict):
        pass  # the pod went away meanwhile
    except ApiError as error:
        log.warning("cannot simulate pod", pod=pod.metadata.key, cause=str(error))


async def _insist(request: Callable[[], Awaitable[object]]) -> None:
    """Ride out a restart of the API server."""
    while True:
        try:
            await request()
            return
        except (Unreachable, ApiError) as error:
            if isinstance(error, ApiError) and error.status < 500 and error.status != 429:
                raise
        await asyncio.sleep(0.5)


def _seconds(pod: Pod, annotation: str) -> float | None:
    if (text := pod.metadata.annotations.get(annotation)) is None:
        return None
    with contextlib.suppress(ValueError):
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    log.warning("ignoring an annotation that is no number of seconds", pod=pod.metadata.key, **{annotation: text})
    return None


def _has_ended(pod: Pod) -> bool:
    return pod.status.get("phase") in ("Succeeded", "Failed")


def _path(pod: Pod) -> str:
    return _PODS.path(pod.metadata.namespace, pod.metadata.name)
