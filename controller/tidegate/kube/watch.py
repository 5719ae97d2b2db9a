"""List, then watch, for ever: every change of a kind reaches a sink, whatever happens to the connection."""

import asyncio
import contextlib
import math
import random
import time
from collections.abc import AsyncIterator, Callable
from typing import NoReturn, Protocol, TypeVar

import structlog

from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Garbled, Gone, KubeError, NotFound, TooManyRequests, Unreachable
from tidegate.kube.parsing import ListPage, Parser, Unreadable

T = TypeVar("T", bound=Object)
T_contra = TypeVar("T_contra", bound=Object, contravariant=True)

PAGE_SIZE = 250  # at most
FIRST_PAGE_SIZE = 50
PAGE_BYTES = 2**20  # a page is parsed in one step, so large objects come in shorter pages
IDLE_LIMIT = 45.0  # the API server is asked to end each watch well before this, so silence means a dead connection
LONGEST_STALL = 0.01  # of any long task, before the webhooks and the Lease get a turn
FIRST_PAUSE = 0.1
LONGEST_PAUSE = 8.0
LONGEST_PAUSE_IF_UNREACHABLE = 1.0  # trying costs a server that is down nothing, and we want to see it return
STEADY = 2.0  # a watch that lasted this long was a success

log = structlog.get_logger()


class Sink(Protocol[T_contra]):
    def changed(self, obj: T_contra, /) -> None:
        """It was added or modified, or listed again. A new uid under a known key means that the old object is gone."""

    def deleted(self, metadata: ObjectMeta, /) -> None:
        """It is gone, or no longer matches the label selector."""

    def listed(self, keys: set[str], /) -> None:
        """A full list has gone through `changed` and `unreadable`. Whatever is not in `keys` is gone."""

    def unreadable(self, metadata: ObjectMeta, cause: str, /) -> None:
        """It exists, but does not fit the model."""


async def list_all(client: Client, kind: Kind[T], *, namespace: str = "", label_selector: str = "") -> list[T]:
    """The objects of a kind. One that does not fit the model is left out, with a warning."""
    found = []
    async for page in _pages(client, kind.path(namespace), Parser(kind.model), label_selector):
        for item in page.items or ():
            if isinstance(item, Unreadable):
                log.warning("unreadable object", kind=kind.kind, object=item.metadata.key, cause=item.cause)
            else:
                found.append(item)
    return found


async def watch(
    client: Client,
    kind: Kind[T],
    sink: Sink[T],
    *,
    namespace: str = "",
    label_selector: str = "",
    idle_limit: float = IDLE_LIMIT,
    refused: Callable[[], None] | None = None,
    retry: bool = True,
) -> NoReturn:
    """Feed `sink` until cancelled. Only an exception from the sink ends it or, without `retry`, a failed request.

    Giving `refused` makes the kind optional: without its CRD it has no objects, and any other refusal is passed on.
    """
    path = kind.path(namespace)
    parser = Parser(kind.model)
    params = {"watch": "true", "allowWatchBookmarks": "true", "labelSelector": label_selector}
    version = ""  # the sink has seen everything up to this resourceVersion
    backoff = _Backoff(kind.kind)
    while True:
        failure = None
        began = math.inf
        try:
            if not version:
                version = await _list(client, path, parser, label_selector, sink)
            began = time.monotonic()
            seconds = max(1, int(idle_limit * random.uniform(0.5, 0.75)))
            query = {"resourceVersion": version, "timeoutSeconds": str(seconds), **params}
            async with contextlib.aclosing(client.stream(path, query, idle_limit=idle_limit)) as pieces:
                async for line in _lines(pieces):
                    event = parser.event(line)
                    version = event.object.metadata.resource_version
                    if event.type == "DELETED":
                        sink.deleted(event.object.metadata)
                    elif event.type != "BOOKMARK":
                        _deliver(event.object, sink)
        except Gone:
            version = ""
        except KubeError as error:
            if not retry:
                raise
            failure = error
        if refused and isinstance(failure, NotFound):
            sink.listed(set())
            version = ""
            failure = None
            backoff.pause = LONGEST_PAUSE / 2
        elif refused and isinstance(failure, ApiError) and not version:
            refused()
        if failure and not _can_resume_after(failure):
            version = ""
        if time.monotonic() - began > STEADY:
            backoff.reset()
        await backoff.wait(failure)


class _Backoff:
    """The pause between two attempts to watch. It doubles while they keep failing in the same way."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.pause = FIRST_PAUSE
        self._last_failure: type[KubeError] | None = None

    def reset(self) -> None:
        self.pause = FIRST_PAUSE
        self._last_failure = None

    async def wait(self, failure: KubeError | None) -> None:
        if failure and type(failure) is not self._last_failure:
            log.warning("watch interrupted, retrying", kind=self._kind, cause=str(failure))
            self.pause = FIRST_PAUSE
            self._last_failure = type(failure)
        await asyncio.sleep(self.pause * random.uniform(0.5, 1))
        longest = LONGEST_PAUSE_IF_UNREACHABLE if self._last_failure is Unreachable else LONGEST_PAUSE
        self.pause = min(2 * self.pause, longest)


def _can_resume_after(failure: KubeError) -> bool:
    """Whether a watch can go on from its resourceVersion. If not, the kind is listed again, as client-go does.

    Only a lost connection or a 429 allows it. Another error may be caused by the version itself, as after etcd is
    restored from a backup, and would then repeat for ever.
    """
    return isinstance(failure, Unreachable | TooManyRequests) and not isinstance(failure, Garbled)


async def _list(client: Client, path: str, parser: Parser[T], label_selector: str, sink: Sink[T]) -> str:
    """Deliver a full list, and return its resourceVersion."""
    keys = set()
    async for page in _pages(client, path, parser, label_selector):
        rested = time.monotonic()
        for item in page.items or ():
            keys.add(item.metadata.key)
            _deliver(item, sink)
            if time.monotonic() - rested > LONGEST_STALL:
                await asyncio.sleep(0)
                rested = time.monotonic()
    sink.listed(keys)
    return str(page.metadata["resourceVersion"])


def _deliver(item: T | Unreadable, sink: Sink[T]) -> None:
    if isinstance(item, Unreadable):
        sink.unreadable(item.metadata, item.cause)
    else:
        sink.changed(item)


async def _pages(
    client: Client, path: str, parser: Parser[T], selector: str
) -> AsyncIterator[ListPage[T | Unreadable]]:
    params = {"labelSelector": selector, "limit": str(min(FIRST_PAGE_SIZE, PAGE_SIZE))}
    while True:
        raw = await client.request("GET", path, params=params)
        page = parser.page(raw)
        yield page
        if not page.metadata.get("continue"):
            return
        params["continue"] = page.metadata["continue"]
        if page.items:
            params["limit"] = str(min(math.ceil(len(page.items) * PAGE_BYTES / len(raw)), PAGE_SIZE))


async def _lines(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    unfinished: list[bytes] = []
    async for piece in pieces:
        unfinished.append(piece)
        if b"\n" in piece:
            *lines, rest = b"".join(unfinished).split(b"\n")
            unfinished = [rest] if rest else []
            for line in filter(None, lines):
                yield line
