"""Carries out one task against the API server, and says how it ended."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any

import structlog
from pydantic import ValidationError

from tidegate.api.codec import describe_error, parse_json
from tidegate.api.kinds import JOB, POD, Kind
from tidegate.api.meta import Object
from tidegate.api.names import POD_SET_LABEL
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Conflict, KubeError, NotFound
from tidegate.kube.watch import list_all
from tidegate.lifecycle.writes import Json, Notice, Recheck, Reread, Write
from tidegate.runtime.metrics import Metrics
from tidegate.runtime.observations import observe
from tidegate.state.agenda import Agenda, Task
from tidegate.state.pods import JOB_UID_LABEL

Outcome = Callable[[float], None]  # applied between rounds, with the time

TIMEOUT = 15.0
SERVER_ERRORS_RETRIED = 3
LONGEST_PAUSE = 2.0

log = structlog.get_logger()


class Requests:
    def __init__(self, client: Client, agenda: Agenda, metrics: Metrics) -> None:
        self._client = client
        self._agenda = agenda
        self._metrics = metrics

    async def perform(self, task: Task) -> Outcome:
        request = task.request
        try:
            match request:
                case Write():
                    return await self._write(task, request)
                case Recheck():
                    return await self._recheck(task, request)
                case Reread():
                    return await self._reread(task, request)
        except (KubeError, ValidationError) as error:
            cause = describe_error(error) if isinstance(error, ValidationError) else str(error)
        if isinstance(request, Write):
            self._metrics.write_failed(request.kind.kind)
            log.warning("write failed", kind=request.kind.kind, object=request.target.key, cause=cause)
        return lambda now: self._agenda.failed(task, cause, now)

    async def publish(self, notice: Notice, event: Json) -> None:
        path = f"/api/v1/namespaces/{event['metadata']['namespace']}/events"
        for attempt in range(SERVER_ERRORS_RETRIED):
            try:
                if notice.topic:
                    await self._client.apply(f"{path}/{event['metadata']['name']}", event, timeout=TIMEOUT)
                else:
                    await self._client.request("POST", path, event, timeout=TIMEOUT)
                return
            except KubeError as error:
                if _is_final(error):
                    if not isinstance(error, (Conflict, NotFound)):
                        log.warning("event refused", object=notice.about.key, cause=str(error))
                    return
                await _pause(attempt + 2)
        self._metrics.write_failed("Event")

    async def _write(self, task: Task, write: Write) -> Outcome:
        """An attempt without a clear answer may still take effect, so it is repeated until there is one.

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
                server_errors += isinstance(error, ApiError)
                if _is_final(error) or server_errors > SERVER_ERRORS_RETRIED:
                    if attempt and (outcome := await self._if_changed(task, write)):
                        return outcome
                    raise
                await _pause(attempt)
        observe(task, result, self._metrics)
        return lambda now: self._agenda.succeeded(task, result, now)

    async def _send(self, write: Write) -> Object | None:
        kind, target = write.kind, write.target
        if write.verb == "create":
            method, path = "POST", kind.path(target.namespace)
        else:
            method = "DELETE" if write.verb == "delete" else "PATCH"
            path = kind.path(target.namespace, target.name) + ("/status" if write.verb == "status" else "")
        answer = await self._client.request(method, path, write.body, timeout=TIMEOUT)
        return None if write.verb == "delete" else parse_json(kind.model, answer)

    async def _reread(self, task: Task, request: Write | Reread) -> Outcome:
        latest = await self._read(request.kind, request.target.namespace, request.target.name)
        return lambda now: self._agenda.outdated(task, latest, now)

    async def _if_changed(self, task: Task, write: Write) -> Outcome | None:
        latest = await self._read(write.kind, write.target.namespace, write.target.name)
        if (latest.metadata.resource_version if latest else "") == write.target.resource_version:
            return None
        return lambda now: self._agenda.outdated(task, latest, now)

    async def _recheck(self, task: Task, request: Recheck) -> Outcome:
        job = await self._read(JOB, request.namespace, request.job_name) if request.job_name else None
        selector = f"{POD_SET_LABEL},{JOB_UID_LABEL}={request.job_uid}"
        pods = await list_all(self._client, POD, namespace=request.namespace, label_selector=selector)
        return lambda now: self._agenda.rechecked(task, job, pods, now)

    async def _read(self, kind: Kind[Any], namespace: str, name: str) -> Any:
        """Waits out an outage: until this is answered, nobody knows what became of the write before it."""
        attempts = itertools.count()
        while True:
            try:
                answer = await self._client.request("GET", kind.path(namespace, name), timeout=TIMEOUT)
            except NotFound:
                return None
            except KubeError as error:
                if _is_final(error):
                    raise
                await _pause(next(attempts))
            else:
                return parse_json(kind.model, answer)


def _is_final(error: KubeError) -> bool:
    return isinstance(error, ApiError) and error.status < 500 and error.status not in (408, 429)


async def _pause(attempt: int) -> None:
    await asyncio.sleep(min(0.1 * 2 ** min(attempt, 8), LONGEST_PAUSE))
