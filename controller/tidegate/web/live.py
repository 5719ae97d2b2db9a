"""Keeps the latest reading of the cluster, and works out its views only while somebody looks."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import structlog

from tidegate.answers.snapshot import Snapshot
from tidegate.kube.errors import KubeError
from tidegate.web.views import Views

T = TypeVar("T")
Reading = tuple[Snapshot, list[str]]

LONGEST_POLL = 20.0

log = structlog.get_logger()


class Live:
    """The slow work is done in threads, so that watches and requests go on meanwhile."""

    def __init__(self, first: Reading) -> None:
        self.version = 1  # rises with anything that the page should show
        self.trouble = ""  # why the views are out of date
        self._reading, self._views = first, Views(*first)
        self._asked_at = -math.inf
        self._news = asyncio.Event()
        self._building, self._asking = asyncio.Lock(), asyncio.Lock()

    async def follow(self, readings: AsyncIterator[Reading | KubeError]) -> None:
        async for reading in readings:
            if isinstance(reading, KubeError):
                self.trouble = str(reading)
            else:
                self._reading, self.trouble = reading, ""
                if self._is_watched:
                    await self._build()
            self.version += 1
            self._news.set()
            self._news.clear()

    async def wait(self, seen: int) -> None:
        """Return once there is a version other than the one seen, or after a while."""
        if seen == self.version:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), LONGEST_POLL)

    async def ask(self, question: Callable[[Views], T]) -> T:
        if not self._is_watched:
            await self._build()
        self._asked_at = time.monotonic()
        async with self._asking:
            return await asyncio.to_thread(question, self._views)

    @property
    def _is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < 2 * LONGEST_POLL

    async def _build(self) -> None:
        async with self._building:
            if self._views.snapshot is not self._reading[0]:
                try:
                    self._views = await asyncio.to_thread(Views, *self._reading)
                except Exception as error:  # the next reading may lack whatever caused it
                    log.exception("cannot work out the page")
                    self.trouble = f"the latest state could not be worked out: {error!r}"
