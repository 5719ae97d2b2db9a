"""Keeps the latest reading of the cluster, and works out its views only while somebody looks."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable, Mapping

import structlog

from tidegate.answers.page import Views
from tidegate.answers.snapshot import ClusterReading, Model
from tidegate.api.fields import Json
from tidegate.errors import CommandError
from tidegate.kube.errors import KubeError

LONGEST_POLL = 5.0  # the page takes a much longer silence for an outage
WATCHED_FOR = 40.0  # seconds after a view was last asked for

log = structlog.get_logger()


class Live:
    """The latest reading and its views. Slow work is done in threads, so that watches and requests go on."""

    def __init__(self, first: ClusterReading) -> None:
        self.version = 1  # rises with anything that the page should show
        self.trouble = ""  # why the views are out of date
        self._reading = first
        self._shown = first  # the reading that the views are of
        self._views = _views_of(first, ())
        self._asked_at: dict[str, float] = {}  # by view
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
                if self._watched_views():
                    await self._build()
            self.version += 1
            self._news.set()
            self._news.clear()

    async def wait(self, seen: int) -> None:
        """Return once there is a version other than the one seen, or after a while."""
        if seen == self.version:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), LONGEST_POLL)

    async def show(self, view: str, query: Mapping[str, str]) -> Json:
        """Return what the view shows, or raise a CommandError."""
        if not self._watched_views():
            await self._build()
        async with self._asking:
            answer = await asyncio.to_thread(self._views.show, view, query)
        self._asked_at[view] = time.monotonic()
        return answer

    def _watched_views(self) -> list[str]:
        now = time.monotonic()
        return [view for view, asked_at in self._asked_at.items() if now - asked_at < WATCHED_FOR]

    async def _build(self) -> None:
        async with self._building:
            reading = self._reading
            if reading is self._shown:
                return
            try:
                self._views = await asyncio.to_thread(_views_of, reading, self._watched_views())
                self._shown = reading
            except Exception as error:  # the next reading may lack whatever caused it
                log.exception("cannot work out the page")
                self.trouble = f"the latest state could not be worked out: {error!r}"


def _views_of(reading: ClusterReading, watched: Iterable[str]) -> Views:
    """Make a reading's views, and work out the watched ones now, so that no request has to wait for that."""
    views = Views(Model(reading.snapshot), reading.notes)
    for view in watched:
        with contextlib.suppress(CommandError):  # the job view shows nothing without a name
            views.show(view, {})
    return views
