"""Where news waits while a round is under way, so that the state changes only between rounds."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import structlog

from tidegate.api.kinds import POD, Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.lifecycle.writes import Notice
from tidegate.state.agenda import Agenda

News = Callable[[float], None]

log = structlog.get_logger()


class Inbox:
    def __init__(self) -> None:
        self.news: deque[News] = deque()
        self.unattended_since: float | None = None
        self._bell = asyncio.Event()

    def post(self, news: News) -> None:
        self.news.append(news)
        self.ring()

    def ring(self, _: object = None) -> None:
        if self.unattended_since is None:
            self.unattended_since = time.monotonic()
        self._bell.set()

    async def wait(self, seconds: float) -> None:
        if seconds <= 0 or self._bell.is_set():
            await asyncio.sleep(0)
        else:
            alarm = asyncio.get_running_loop().call_later(seconds, self._bell.set)
            try:
                await self._bell.wait()
            finally:
                alarm.cancel()
        self._bell.clear()
        self.unattended_since = None


class Feed:
    """The sink of one kind's watch."""

    def __init__(self, kind: Kind[Any], inbox: Inbox, agenda: Agenda) -> None:
        self.has_listed = False
        self._kind = kind
        self._inbox = inbox
        self._agenda = agenda
        self._store = agenda.state.store

    def changed(self, obj: Object, /) -> None:
        self._inbox.post(lambda _: self._store.put(obj))

    def deleted(self, metadata: ObjectMeta, /) -> None:
        self._inbox.post(lambda _: self._store.remove(self._kind, metadata))

    def listed(self, keys: set[str], /) -> None:
        def apply(_: float) -> None:
            self._store.retain(self._kind, keys)
            self.has_listed = True

        self._inbox.post(apply)

    def unreadable(self, metadata: ObjectMeta, cause: str, /) -> None:
        """Its last readable version, if any, stays in force."""
        log.warning("unreadable object", kind=self._kind.kind, object=metadata.key, cause=cause)
        if self._kind is not POD:
            notice = Notice(self._kind, metadata, "Unreadable", f"Cannot read it: {cause}", True, "unreadable")
            self._inbox.post(lambda now: self._agenda.notices.add(notice, now))
