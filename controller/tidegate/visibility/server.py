"""The HTTPS end of the visibility API. It does only what needs the network, and never walks the state."""

import asyncio
import contextlib

import structlog
from aiohttp import web

from tidegate.answers.lookup import object_named
from tidegate.answers.snapshot import Audience
from tidegate.api.visibility.questions import FIT, KUEUE_GROUP, PAGE, PAGE_FORMAT, Question
from tidegate.kube.access import User
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, KubeError
from tidegate.kube.turns import FloodError
from tidegate.state.trimming import is_stub
from tidegate.visibility.audience import Rights
from tidegate.visibility.forks import ForkError
from tidegate.visibility.front_proxy import FrontProxy
from tidegate.visibility.frozen import FrozenController, Source
from tidegate.visibility.limits import Limits
from tidegate.visibility.replies import Asked, Reply, Subject, refusal
from tidegate.visibility.routes import discovery, question_at

MAX_BODY = 3 * 2**20  # as for any request to the API server
BODY_TIMEOUT = 10.0
READ_TIMEOUT = 5.0

_UNKNOWN_ASKER = (
    "Tidegate answers only requests that the API server passes on, and cannot tell that it has passed on this one; "
    "the controller's log says if the API server's --requestheader flags are missing"
)

log = structlog.get_logger()


class VisibilityServer:
    def __init__(self, source: Source, synced: asyncio.Event, client: Client) -> None:
        self.front_proxy = FrontProxy()
        self._catalog = source.state.catalog
        self._synced = synced
        self._client = client
        self._discovery = discovery()
        self._limits = Limits()
        self._rights = Rights(client)
        self._for_reading = FrozenController(source)
        self._for_trying = FrozenController(source)  # so that no other question waits behind a long `fit`
        self._records = source.state.store.records

    def close(self) -> None:
        self._for_reading.close()
        self._for_trying.close()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        document = self._discovery.get(request.path.rstrip("/"))
        if document:  # for anyone and at any time, since without it no namespace can be deleted
            return web.json_response(document)
        reply = await self._reply(request)
        response = web.Response(status=reply.status, body=reply.body, content_type="application/json")
        if reply.status == web.HTTPTooManyRequests.status_code:
            response.headers["Retry-After"] = "1"
        return response

    async def _reply(self, request: web.BaseRequest) -> Reply:
        question = question_at(request.path, dict(request.query))
        if question is None:
            return refusal(404, "NotFound", "the server could not find the requested resource")
        user = self.front_proxy.user_of(request)
        if user is None:
            return refusal(401, "Unauthorized", _UNKNOWN_ASKER)
        resource = question.resource
        if request.method != resource.method or bool(question.name) != (resource.verb == "get"):
            how = "with get, by name" if resource.verb == "get" else "with create"
            return refusal(405, "MethodNotAllowed", f"{resource.rbac_name} can only be asked for {how}")
        if resource == PAGE and question.query.get("format") != PAGE_FORMAT:
            return refusal(406, "NotAcceptable", "the controller's page is of another release of Tidegate")
        if not self._synced.is_set():
            return refusal(503, "ServiceUnavailable", "the controller is still reading the cluster")
        try:
            with self._limits.turn_of(user.name, is_long=resource == FIT):
                return await self._answer(question, user, request)
        except FloodError as error:
            return refusal(429, "TooManyRequests", str(error))
        except KubeError as error:
            return refusal(503, "ServiceUnavailable", f"the controller cannot check your rights: {error}")

    async def _answer(self, question: Question, user: User, request: web.BaseRequest) -> Reply:
        if not await self._rights.may_ask(user, question):
            return refusal(403, "Forbidden", f"{user.name} may not {question.resource.verb} {question.path}")
        if question.resource == FIT:
            body = await _body_of(request)
            if body is None:
                return refusal(413, "RequestEntityTooLarge", f"a question may have {MAX_BODY // 2**20} MiB at most")
            question = question._replace(body=body)
        audience = await self._audience(question, user)
        subject = await self._subject(question, audience)
        as_table = "as=Table" in request.headers.get("Accept", "")
        return await self._from_a_copy(Asked(question, audience, subject, as_table))

    async def _audience(self, question: Question, user: User) -> Audience:
        if question.resource.group == KUEUE_GROUP:  # the right to ask is the right to that queue's names
            return None
        namespaces = (queue.metadata.namespace for queue in self._catalog.local_queues.values())
        return await self._rights.audience(user, question.namespace, namespaces)

    async def _subject(self, question: Question, audience: Audience) -> Subject | None:
        """Read the object that is asked about. The controller keeps none that has ended, or that it does not queue."""
        named = object_named(question.job_name, question.namespace, self._catalog.frameworks)
        if named is None or (audience is not None and named.namespace not in audience):
            return None
        name = named.name
        record = self._records.get(f"{named.namespace}/{name}")
        if record and record.workload and is_stub(record.workload):  # the name is that of an ended Job's Workload
            name = record.workload.metadata.owner_references[0].name
        with contextlib.suppress(ApiError):
            path = named.kind.path(named.namespace, name)
            return Subject(named.kind.resource, await self._client.request("GET", path, timeout=READ_TIMEOUT))
        return None

    async def _from_a_copy(self, asked: Asked) -> Reply:
        frozen = self._for_trying if asked.changes_the_copy else self._for_reading
        try:
            return await frozen.ask(asked)
        except TimeoutError:
            return refusal(504, "Timeout", "the controller has not got to the end of this question in time")
        except (ForkError, EOFError, OSError) as error:
            log.error("cannot answer a question", path=asked.question.path, error=str(error))
            return refusal(500, "InternalError", "the answer could not be worked out; see the controller's log")


async def _body_of(request: web.BaseRequest) -> bytes | None:
    """Read the body, or return None if it is too long, or too slow."""
    body = bytearray()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(BODY_TIMEOUT):
            async for piece in request.content.iter_any():
                body += piece
                if len(body) > MAX_BODY:
                    return None
            return bytes(body)
    return None
