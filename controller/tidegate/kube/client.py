"""Requests to the API server: bytes out, bytes in, and a deadline on each."""

import asyncio
import contextlib
import copy
import dataclasses
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from email.utils import parsedate_to_datetime
from functools import lru_cache, partial
from pathlib import Path

import aiohttp
from pydantic_core import to_json

from tidegate.api.fields import Json
from tidegate.api.nesting import load_json
from tidegate.kube.credentials import Authorization, Credentials, find_cluster, find_credentials
from tidegate.kube.errors import Unreachable, error_from_answer

Params = Mapping[str, str]

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

FIELD_MANAGER = "tidegate"
TIMEOUT = 30.0
CONNECT_TIMEOUT = 5.0
STREAM_START_TIMEOUT = 10.0
POOL_SIZE = 100

# The API server takes the field manager from the User-Agent. Compression costs both sides more CPU than it saves.
_HEADERS = {"User-Agent": FIELD_MANAGER, "Accept": JSON, "Accept-Encoding": "identity"}
_PASSWORD = re.compile(r"://[^/\s]*@")  # in the URL of a proxy
_NO_ANSWER = (aiohttp.ClientError, TimeoutError, OSError)


class RateLimit:
    """A token bucket that serves callers in the order in which they came."""

    def __init__(self, qps: float, burst: int) -> None:
        self._interval = 1 / qps
        self._allowance = (burst - 1) * self._interval
        self._next_turn = 0.0

    def reserve(self, now: float) -> float:
        """Take a turn, and return the seconds to wait for it."""
        turn = max(self._next_turn, now - self._allowance)
        self._next_turn = turn + self._interval
        return max(0.0, turn - now)

    def allows(self, now: float) -> bool:
        """Take a turn if that needs no wait, and return whether it did."""
        if self._next_turn > now:
            return False
        self.reserve(now)
        return True


class ServerClock:
    """The API server's time: the monotonic clock, plus an offset that the `Date` of each answer corrects.

    `Date` has whole seconds, so it only bounds the offset, which starts as that of this machine's wall clock.
    """

    def __init__(self) -> None:
        self.offset = time.time() - time.monotonic()

    def now(self) -> float:
        return time.monotonic() + self.offset

    def observe(self, date: str, sent_at: float, received_at: float) -> None:
        """Take in an answer's `Date`, with the monotonic times of its request. An unreadable one is ignored."""
        with contextlib.suppress(ValueError):
            seconds = _seconds_of(date)
            self.offset = min(max(self.offset, seconds - received_at), seconds + 1 - sent_at)


@lru_cache(4)  # all answers of one second have the same
def _seconds_of(date: str) -> float:
    return parsedate_to_datetime(date).timestamp()


class Client:
    """One identity with one pool of connections. Get one from `connect`."""

    def __init__(self, credentials: Credentials, limit: RateLimit | None = None) -> None:
        self.server = credentials.server
        self.namespace = credentials.namespace
        self.clock = ServerClock()
        self.before_write: Callable[[], None] | None = None
        """Called right before each write is sent. It stops the write by raising."""
        self._credentials = credentials
        self._limit = limit
        self._derived: list[Client] = []
        # Requests queue here rather than in the pool, so that `before_write` comes after all waiting.
        self._slots = asyncio.Semaphore(POOL_SIZE)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=credentials.tls, limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=[*_HEADERS.items(), *credentials.impersonation],
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            proxy=credentials.proxy,
        )

    def with_token(self, token: str | Callable[[], Awaitable[str]]) -> "Client":
        """A client that acts as the token's owner. A function is asked for a token about once a minute."""

        async def fetch() -> str:
            current = token if isinstance(token, str) else await token()
            return f"Bearer {current}"

        tls = self._credentials.anonymous_tls()
        credentials = dataclasses.replace(
            self._credentials, tls=tls, authorization=Authorization(fetch), impersonation=()
        )
        return self._derive(Client(credentials, self._limit))

    def separate(self) -> "Client":
        """A client of the same identity that never waits behind this one: no shared pool, limit or `before_write`."""
        return self._derive(Client(self._credentials))

    def _derive(self, client: "Client") -> "Client":
        client.clock = self.clock
        self._derived.append(client)
        return client

    async def close(self) -> None:
        """Close this client and those made from it."""
        for client in self._derived:
            await client.close()
        await self._session.close()

    async def get(self, path: str, *, params: Params | None = None, timeout: float = TIMEOUT) -> Json:
        return load_json(await self.request("GET", path, params=params, timeout=timeout))

    async def create(self, path: str, body: Json, *, params: Params | None = None, timeout: float = TIMEOUT) -> Json:
        return load_json(await self.request("POST", path, body, params=params, timeout=timeout))

    async def patch(self, path: str, body: Json, *, params: Params | None = None, timeout: float = TIMEOUT) -> Json:
        """Send a JSON merge patch."""
        return load_json(await self.request("PATCH", path, body, params=params, timeout=timeout))

    async def apply(self, path: str, body: Json, *, timeout: float = TIMEOUT) -> Json:
        """Server-side apply, taking over any field that someone else manages."""
        params = {"fieldManager": FIELD_MANAGER, "force": "true"}
        answer = await self.request("PATCH", path, body, params=params, content_type=APPLY_PATCH, timeout=timeout)
        return load_json(answer)

    async def delete(
        self, path: str, body: Json | None = None, *, params: Params | None = None, timeout: float = TIMEOUT
    ) -> Json:
        """Delete an object. `body` holds DeleteOptions, such as `preconditions` and `propagationPolicy`."""
        return load_json(await self.request("DELETE", path, body, params=params, timeout=timeout))

    async def request(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | bytes | None = None,
        *,
        params: Params | None = None,
        content_type: str | None = None,
        timeout: float = TIMEOUT,
    ) -> bytes:
        """The body of a successful answer. The content type defaults to JSON, and to a merge patch for PATCH.

        A 429 is retried for as long as `timeout` allows, and a 401 once with a fresh token; nothing else is, since
        only the caller knows whether a write is still wanted.
        """
        data = body if body is None or isinstance(body, bytes) else to_json(body)
        if content_type is None:
            content_type = MERGE_PATCH if method == "PATCH" else JSON
        if self._limit:
            wait = self._limit.reserve(time.monotonic())
            if wait:
                await asyncio.sleep(wait)
        deadline = asyncio.get_running_loop().time() + timeout
        try:
            async with asyncio.timeout_at(deadline), self._slots:
                response = await self._answer(method, path, params, data, content_type, deadline)
                async with response:
                    return await response.read()
        except _NO_ANSWER as error:
            raise self._unreachable(error, timeout) from error

    async def stream(self, path: str, params: Params, *, idle_limit: float) -> AsyncGenerator[bytes, None]:
        """The answer to a GET, in pieces as they arrive. Silence for `idle_limit` seconds is `Unreachable`."""
        patience = min(STREAM_START_TIMEOUT, idle_limit)
        deadline = asyncio.get_running_loop().time() + patience
        try:
            async with asyncio.timeout_at(deadline):
                response = await self._answer("GET", path, params, None, JSON, deadline)
            patience = idle_limit
            async with response:
                while True:
                    async with asyncio.timeout(idle_limit):
                        piece = await response.content.readany()
                    if not piece:
                        return
                    yield piece
        except _NO_ANSWER as error:
            raise self._unreachable(error, patience) from error

    async def _answer(
        self, method: str, path: str, params: Params | None, data: bytes | None, content_type: str, deadline: float
    ) -> aiohttp.ClientResponse:
        token_is_fresh = False
        headers = {"Content-Type": content_type}
        send = partial(self._session.request, allow_redirects=False, server_hostname=self._credentials.tls_server_name)
        while True:
            authorization = await self._credentials.authorization.header()
            if authorization:
                headers["Authorization"] = authorization
            if self.before_write and method != "GET":
                self.before_write()
            sent_at = time.monotonic()
            response = await send(method, self.server + path, params=params, data=data, headers=headers)
            self.clock.observe(response.headers.get("Date", ""), sent_at, time.monotonic())
            if response.status < 300:
                return response
            async with response:
                error = error_from_answer(response.status, await response.read())
            pause = _retry_after(response)
            if error.status == 401 and not token_is_fresh:
                self._credentials.authorization.expire()
                token_is_fresh = True
            elif error.status == 429 and asyncio.get_running_loop().time() + pause < deadline:
                await asyncio.sleep(pause)
            else:
                raise error

    def _unreachable(self, error: Exception, timeout: float) -> Unreachable:
        cause = _PASSWORD.sub("://", " ".join(str(error).split()))
        if not cause and isinstance(error, TimeoutError):
            cause = f"no answer within {timeout:g} s"
        return Unreachable(f"cannot reach the API server at {self.server}: {cause or type(error).__name__}")


class AnonymousClient(Client):
    """A pool of connections with no identity, for asking in others' names. Get one from `connect_anonymously`."""

    def as_bearer(self, token: str) -> Client:
        """Return a client that sends this token over the same pool. Drop it after use: closing it closes the pool."""
        bearer = copy.copy(self)
        authorization = Authorization.fixed(f"Bearer {token}")
        bearer._credentials = dataclasses.replace(self._credentials, authorization=authorization)
        return bearer


def _retry_after(response: aiohttp.ClientResponse) -> float:
    seconds = response.headers.get("Retry-After", "")
    return max(float(seconds), 0.1) if seconds.isdecimal() else 1.0


@contextlib.asynccontextmanager
async def connect(
    kubeconfig: Path | None = None, context: str | None = None, *, qps: float | None = None, burst: int | None = None
) -> AsyncIterator[Client]:
    """A client with kubectl's credentials, or the pod's. Without a positive `qps` there is no rate limit."""
    limit = None
    if qps and qps > 0:
        limit = RateLimit(qps, max(1, burst or int(qps)))
    client = Client(await find_credentials(kubeconfig, context), limit)
    try:
        yield client
    finally:
        await client.close()


@contextlib.asynccontextmanager
async def connect_anonymously(
    kubeconfig: Path | None = None, context: str | None = None
) -> AsyncIterator[AnonymousClient]:
    """Connect to kubectl's cluster, or the pod's, with none of their credentials."""
    client = AnonymousClient(await find_cluster(kubeconfig, context))
    try:
        yield client
    finally:
        await client.close()
