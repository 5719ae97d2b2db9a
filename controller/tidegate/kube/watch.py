"""List, then watch, for ever: every change of a kind reaches a sink, whatever happens to the connection."""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator
from typing import Generic, NoReturn, Protocol, TypeVar

import structlog

from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.kube.client import Client
from tidegate.kube.errors import Gone, KubeError, Unreachable
from tidegate.kube.parsing import Page, Parser, Unreadable

T = TypeVar("T", bound=Object)
T_contra = TypeVar("T_contra", bound=Object, contravariant=True)

PAGE_SIZE = 250
IDLE_LIMIT = 45.0  # the API server is asked to end each watch well before this, so silence means a dead connection
LONGEST_STALL = 0.01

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
    async for page in _pages(client, kind.path(namespace), Parser(kind.model), _selecting(label_selector)):
        for item in page.items or ():
            if isinstance(item, Unreadable):
                log.warning("unreadable object", kind=kind.kind, object=item.metadata.key, cause=item.cause)
            else:
                found.append(item)
    return found


async def watch(
    client: Client, kind: Kind[T], sink: Sink[T], *, label_selector: str = "", idle_limit: float = IDLE_LIMIT
) -> NoReturn:
    """Feed `sink` until cancelled. Only an exception from the sink ends it."""
    feed, backoff = _Feed(client, kind, sink, _selecting(label_selector), idle_limit), _Backoff()
    while True:
        try:
            if not feed.version:
                await feed.list()
            backoff.begin()
            await feed.follow()
            await backoff.pause()
        except Gone:
            feed.version = ""
            await backoff.pause()
        except KubeError as error:
            if backoff.is_news(error):
                log.warning("watch interrupted, retrying", kind=kind.kind, cause=str(error))
            await backoff.pause()


class _Backoff:
    """Jittered pauses that double while attempts keep failing in the same way."""

    FIRST = 0.1
    LONGEST_IF_UNREACHABLE = 1.0  # trying costs a server that is down nothing, and we want to see it return
    LONGEST = 8.0
    STEADY = 2.0  # a watch that lasted this long was a success

    def __init__(self) -> None:
        self._seconds = self.FIRST
        self._failure: type[KubeError] | None = None
        self._began: float | None = None

    def begin(self) -> None:
        self._began = time.monotonic()

    def is_news(self, error: KubeError) -> bool:
        self._forget_after_success()
        if news := type(error) is not self._failure:
            self._seconds, self._failure = self.FIRST, type(error)
        return news

    async def pause(self) -> None:
        self._forget_after_success()
        await asyncio.sleep(self._seconds * random.uniform(0.5, 1))
        longest = self.LONGEST_IF_UNREACHABLE if self._failure is Unreachable else self.LONGEST
        self._seconds = min(self._seconds * 2, longest)

    def _forget_after_success(self) -> None:
        if self._began is not None and time.monotonic() - self._began > self.STEADY:
            self._seconds, self._failure = self.FIRST, None
        self._began = None


class _Feed(Generic[T]):
    def __init__(self, client: Client, kind: Kind[T], sink: Sink[T], params: dict[str, str], idle_limit: float) -> None:
        self.version = ""  # the sink has seen everything up to this resourceVersion
        self._client, self._path, self._params, self._idle_limit = client, kind.path(), params, idle_limit
        self._parser, self._sink = Parser(kind.model), sink

    async def list(self) -> None:
        keys = set()
        async for page in _pages(self._client, self._path, self._parser, self._params):
            rested = time.monotonic()
            for item in page.items or ():
                keys.add(item.metadata.key)
                self._deliver(item)
                if time.monotonic() - rested > LONGEST_STALL:
                    await asyncio.sleep(0)
                    rested = time.monotonic()
        self._sink.listed(keys)
        self.version = page.metadata["resourceVersion"]

    async def follow(self) -> None:
        params = self._params | {
            "watch": "true",
            "resourceVersion": self.version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(max(1, int(self._idle_limit * random.uniform(0.5, 0.75)))),
        }
        async with contextlib.aclosing(self._client.stream(self._path, params, idle_limit=self._idle_limit)) as pieces:
            unfinished: list[bytes] = []
            async for piece in pieces:
                unfinished.append(piece)
                if b"\n" in piece:
                    *lines, rest = b"".join(unfinished).split(b"\n")
                    unfinished = [rest] if rest else []
                    for line in filter(None, lines):
                        self._receive(line)

    def _receive(self, line: bytes) -> None:
        event = self._parser.event(line)
        metadata = event.object.metadata
        self.version = metadata.resource_version
        if event.type == "DELETED":
            self._sink.deleted(metadata)
        elif event.type != "BOOKMARK":
            self._deliver(event.object)

    def _deliver(self, item: T | Unreadable) -> None:
        if isinstance(item, Unreadable):
            self._sink.unreadable(item.metadata, item.cause)
        else:
            self._sink.changed(item)


async def _pages(
    client: Client, path: str, parser: Parser[T], params: dict[str, str]
) -> AsyncIterator[Page[T | Unreadable]]:
    params = params | {"limit": str(PAGE_SIZE)}
    while True:
        page = parser.page(await client.request("GET", path, params=params))
        yield page
        if not page.metadata.get("continue"):
            return
        params["continue"] = page.metadata["continue"]


def _selecting(label_selector: str) -> dict[str, str]:
    return {"labelSelector": label_selector} if label_selector else {}
