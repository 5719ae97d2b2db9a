"""Keeps a live copy of some kinds of object, for the demo and the tests."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.kube.client import Client
from tidegate.kube.watch import watch

T = TypeVar("T", bound=Object)
R = TypeVar("R")


class ObjectsByKey(dict[str, T]):
    """The objects of one kind, by key, in the order in which they appeared."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify

    def changed(self, obj: T) -> None:
        self[obj.metadata.key] = obj
        self._notify()

    def deleted(self, metadata: ObjectMeta) -> None:
        self.pop(metadata.key, None)
        self._notify()

    def listed(self, keys: set[str]) -> None:
        for key in self.keys() - keys:
            del self[key]
        self._notify()

    def unreadable(self, metadata: ObjectMeta, cause: str) -> None:
        self.deleted(metadata)


class Informers:
    def __init__(self, client: Client) -> None:
        self.observers: list[Callable[[], None]] = []  # called after every single change
        self._client = client
        self._changed = asyncio.Event()
        self._watches: list[asyncio.Task[None]] = []

    def follow(self, kind: Kind[T]) -> ObjectsByKey[T]:
        table: ObjectsByKey[T] = ObjectsByKey(self._notify)
        self._watches.append(asyncio.create_task(watch(self._client, kind, table)))
        return table

    async def until(self, look: Callable[[], R]) -> R:
        """The first true value of `look`, which is asked again after changes."""
        while not (seen := look()):
            await self._changed.wait()
        return seen

    async def close(self) -> None:
        for task in self._watches:
            task.cancel()
        for task in self._watches:
            with contextlib.suppress(asyncio.CancelledError):
                await task

    def _notify(self) -> None:
        for observer in self.observers:
            observer()
        self._changed.set()
        self._changed.clear()


@contextlib.asynccontextmanager
async def informers(client: Client) -> AsyncIterator[Informers]:
    copy = Informers(client)
    try:
        yield copy
    finally:
        await copy.close()
