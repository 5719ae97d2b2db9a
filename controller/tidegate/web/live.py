"""Keeps the latest reading of the cluster, and works out its views only while somebody looks."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import structlog

from tidegate.answers.snapshot import ClusterReading
from tidegate.kube.errors import KubeError
from tidegate.web.views import Views

T = TypeVar("T")

LONGEST_POLL = 20.0

log = structlog.get_logger()


class Live:
    """The latest reading and its views. Slow work is done in threads, so that watches and requests go on."""

    def __init__(self, first: ClusterReading) -> None:
        self.version = 1  # rises with anything that the page should show
        self.trouble = ""  # why the views are out of date
        self._reading = first
        self._views = Views(first.snapshot, first.notes)
        self._asked_at = -math.inf
        self._news = asyncio.Event()
        self._building = asyncio.Lock()
        self._asking = asyncio.Lock()

    async def follow(self, readings: AsyncIterator[ClusterReading | KubeError]) -> None:
        async for reading in readings:
            if isinstance(reading, KubeError):
                self.trouble = str(reading)
            else:
                self._reading = reading
                self.trouble = ""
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
            if self._views.snapshot is not self._reading.snapshot:
                try:
                    self._views = await asyncio.to_thread(Views, self._reading.snapshot, self._reading.notes)
                except Exception as error:  # the next reading may lack whatever caused it
                    log.exception("cannot work out the page")
                    self.trouble = f"the latest state could not be worked out: {error!r}"
