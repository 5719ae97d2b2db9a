"""Sends the core's requests to the API server, repeats them until the result is known, and records what changed."""

import asyncio
import itertools
from collections.abc import Coroutine
from typing import Any

import structlog
from pydantic import ValidationError

from tidegate.api.codec import describe_error, parse_json
from tidegate.api.fields import Json
from tidegate.api.kinds import POD, Kind
from tidegate.api.meta import Object
from tidegate.api.writes import Event, Recount, Reread, Write
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Conflict, KubeError, NotFound
from tidegate.kube.watch import list_all
from tidegate.runtime.event_queue import Update
from tidegate.runtime.metrics import Metrics
from tidegate.runtime.write_reports import report_changes
from tidegate.state.reconciler import Reconciler
from tidegate.state.tasks import Task

Request = Coroutine[Any, Any, Update | None]

TIMEOUT = 15.0
SERVER_ERRORS_RETRIED = 3
LONGEST_PAUSE = 2.0
REFUSALS = (400, 403, 422)  # by validation, a policy or a webhook

log = structlog.get_logger()


class Executor:
    def __init__(self, client: Client, reconciler: Reconciler, metrics: Metrics) -> None:
        self._client = client
        self._reconciler = reconciler
        self._metrics = metrics

    async def perform(self, task: Task) -> Update:
        """Carry out the task, and return the update that tells the core how it ended."""
        update = await self._carry_out(task)

        def answer(now: float) -> None:
            try:
                update(now)
            except Exception as error:  # or its Workload would wait for this answer for ever
                self._reconciler.failed(task, f"its answer cannot be read: {error!r}", now)
                raise

        return answer

    async def _carry_out(self, task: Task) -> Update:
        request = task.request
        refused = False
        try:
            match request:
                case Write():
                    return await self._write(task, request)
                case Recount():
                    return await self._recount(task, request)
                case Reread():
                    return await self._reread(task, request)
        except KubeError as error:
            cause = str(error)
            refused = isinstance(error, ApiError) and error.status in REFUSALS
        except ValidationError as error:
            cause = describe_error(error)
        except Exception as error:
            log.exception("cannot carry out a request", object=task.record and task.record.key)
            cause = repr(error)
        if isinstance(request, Write):
            self._metrics.write_failed(request.kind.kind)
            log.warning("write failed", kind=request.kind.kind, object=request.target.key, cause=cause)
        return lambda now: self._reconciler.failed(task, cause, now, refused=refused)

    async def publish(self, event: Event, body: Json) -> None:
        """Write an Event. After a few failures it is dropped."""
        path = f"/api/v1/namespaces/{body['metadata']['namespace']}/events"
        for attempt in range(SERVER_ERRORS_RETRIED):
            try:
                if event.topic:
                    await self._client.apply(f"{path}/{body['metadata']['name']}", body, timeout=TIMEOUT)
                else:
                    await self._client.request("POST", path, body, timeout=TIMEOUT)
                return
            except KubeError as error:
                if _is_final(error):
                    if not isinstance(error, (Conflict, NotFound)):
                        log.warning("event refused", object=event.about.key, cause=str(error))
                    return
                await _pause(attempt + 2)
        self._metrics.write_failed("Event")

    async def _write(self, task: Task, write: Write) -> Update:
        """Send the write until an answer comes, since an attempt without one may still take effect.

        That is safe, since each write either names the version that it was made for or is right for any version.
        """
        server_errors = 0
        for attempt in itertools.count():
            try:
                result = await self._send(write)
                break
            except (Conflict, NotFound):
                return await self._reread(task, write)
            except KubeError as error:
                if isinstance(error, ApiError):
                    server_errors += 1
                if _is_final(error) or server_errors > SERVER_ERRORS_RETRIED:
                    if attempt and await self._has_changed(write):  # perhaps by an earlier attempt
                        return await self._reread(task, write)
                    raise
                await _pause(attempt)
        report_changes(task, result, self._metrics, self._client.clock.now())
        return lambda now: self._reconciler.succeeded(task, result, now)

    async def _send(self, write: Write) -> Object | None:
        kind: Kind[Object] = write.kind
        path = kind.path(write.target.namespace, write.target.name)
        if write.verb == "delete":
            await self._client.request("DELETE", path, write.body, timeout=TIMEOUT)
            return None
        if write.verb == "create":
            answer = await self._client.request("POST", kind.path(write.target.namespace), write.body, timeout=TIMEOUT)
        elif write.verb == "status":
            answer = await self._client.request("PATCH", f"{path}/status", write.body, timeout=TIMEOUT)
        else:
            answer = await self._client.request("PATCH", path, write.body, timeout=TIMEOUT)
        return parse_json(kind.model, answer)

    async def _reread(self, task: Task, request: Write | Reread) -> Update:
        latest = await self._read(request.kind, request.target.namespace, request.target.name)
        return lambda now: self._reconciler.outdated(task, latest, now)

    async def _has_changed(self, write: Write) -> bool:
        latest = await self._read(write.kind, write.target.namespace, write.target.name)
        version = latest.metadata.resource_version if latest else ""
        return version != write.target.resource_version

    async def _recount(self, task: Task, request: Recount) -> Update:
        job = None
        if request.kind:
            job = await self._read(request.kind, request.namespace, request.job_name)
        pods = await list_all(self._client, POD, namespace=request.namespace, label_selector=request.pod_selector)
        return lambda now: self._reconciler.recounted(task, job, pods, now)

    async def _read(self, kind: Kind[Any], namespace: str, name: str) -> Any:
        """The object, or None. It waits out an outage: until then, nobody knows what became of the write before."""
        attempts = itertools.count()
        while True:
            try:
                return parse_json(
                    kind.model, await self._client.request("GET", kind.path(namespace, name), timeout=TIMEOUT)
                )
            except NotFound:
                return None
            except KubeError as error:
                if _is_final(error):
                    raise
                await _pause(next(attempts))


def _is_final(error: KubeError) -> bool:
    return isinstance(error, ApiError) and error.status < 500 and error.status not in (408, 429)


async def _pause(attempt: int) -> None:
    await asyncio.sleep(min(0.1 * 2 ** min(attempt, 8), LONGEST_PAUSE))
