"""Holds watch events and the results of requests until the next round, so that no round sees the state change."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import structlog

from tidegate.api.kinds import ANY_POD, POD, Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.writes import Event
from tidegate.state.reconciler import Reconciler

Update = Callable[[float], None]  # changes the state, given the time

log = structlog.get_logger()


class EventQueue:
    def __init__(self) -> None:
        self.updates: deque[Update] = deque()
        self.unattended_since: float | None = None
        self._woken = asyncio.Event()

    def put(self, update: Update) -> None:
        self.updates.append(update)
        self.wake()

    def wake(self, _: object = None) -> None:
        """Ask for a round."""
        self.unattended_since = self.unattended_since or time.monotonic()
        self._woken.set()

    async def wait(self, seconds: float) -> None:
        """Sleep until woken, or for that long."""
        if seconds <= 0 or self._woken.is_set():
            await asyncio.sleep(0)
        else:
            timer = asyncio.get_running_loop().call_later(seconds, self._woken.set)
            await self._woken.wait()
            timer.cancel()
        self._woken.clear()
        self.unattended_since = None


class WatchHandler:
    """The sink of one kind's watch. It queues each event as an update of the store."""

    def __init__(self, kind: Kind[Any], queue: EventQueue, reconciler: Reconciler) -> None:
        self.has_listed = False
        self._kind = kind
        self._queue = queue
        self._reconciler = reconciler
        self._store = reconciler.state.store

    def changed(self, obj: Object, /) -> None:
        self._queue.put(lambda _: self._store.put(obj))

    def deleted(self, metadata: ObjectMeta, /) -> None:
        self._queue.put(lambda _: self._store.remove(self._kind, metadata))

    def listed(self, keys: set[str], /) -> None:
        def apply(_: float) -> None:
            self.has_listed = True
            self._store.retain(self._kind, keys)

        self._queue.put(apply)

    def refused(self) -> None:
        """Go on without this kind, which cannot be listed, so that it does not hold up the others."""

        def apply(_: float) -> None:
            self.has_listed = True
            self._store.unlisted.add(self._kind)

        self._queue.put(apply)

    def unreadable(self, metadata: ObjectMeta, cause: str, /) -> None:
        """Report the object. Its last readable version, if any, stays in force."""
        log.warning("unreadable object", kind=self._kind.kind, object=metadata.key, cause=cause)
        if self._kind not in (POD, ANY_POD):
            event = Event(self._kind, metadata, "Unreadable", f"Cannot read it: {cause}", True, "unreadable")
            self._queue.put(lambda now: self._reconciler.events.add(event, now))
