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
from tidegate.kube.parsing import Page, Parser, Unreadable

T = TypeVar("T", bound=Object)
T_contra = TypeVar("T_contra", bound=Object, contravariant=True)

PAGE_SIZE = 250  # at most
FIRST_PAGE_SIZE = 50
PAGE_BYTES = 2**20  # a page is parsed in one step, so large objects come in shorter pages
IDLE_LIMIT = 45.0  # the API server is asked to end each watch well before this, so silence means a dead connection
LONGEST_STALL = 0.01  # of any long task, before the webhooks and the Lease get a turn
FIRST_PAUSE = 0.1  # it doubles while attempts keep failing in the same way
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
    path, parser = kind.path(namespace), Parser(kind.model)
    params = {"watch": "true", "allowWatchBookmarks": "true", "labelSelector": label_selector}
    version = ""  # the sink has seen everything up to this resourceVersion
    pause, last_failure = FIRST_PAUSE, None
    while True:
        failure, began = None, math.inf
        try:
            version = version or await _list(client, path, parser, label_selector, sink)
            began, seconds = time.monotonic(), max(1, int(idle_limit * random.uniform(0.5, 0.75)))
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
            version, failure, pause = "", None, LONGEST_PAUSE / 2
        elif refused and isinstance(failure, ApiError) and not version:
            refused()
        if failure and not _can_resume_after(failure):
            version = ""
        if time.monotonic() - began > STEADY:
            pause, last_failure = FIRST_PAUSE, None
        if failure and type(failure) is not last_failure:
            log.warning("watch interrupted, retrying", kind=kind.kind, cause=str(failure))
            pause, last_failure = FIRST_PAUSE, type(failure)
        await asyncio.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, LONGEST_PAUSE_IF_UNREACHABLE if last_failure is Unreachable else LONGEST_PAUSE)


def _can_resume_after(failure: KubeError) -> bool:
    """Whether a watch can go on from its resourceVersion. If not, the kind is listed again, as client-go does.

    Any other answer may be about that version, as after etcd is restored from a backup, and would then come for good.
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


async def _pages(client: Client, path: str, parser: Parser[T], selector: str) -> AsyncIterator[Page[T | Unreadable]]:
    params = {"labelSelector": selector, "limit": str(min(FIRST_PAGE_SIZE, PAGE_SIZE))}
    while True:
        raw = await client.request("GET", path, params=params)
        yield (page := parser.page(raw))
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
