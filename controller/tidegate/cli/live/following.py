"""Keeps a reading of the cluster current. Each list is made once, and a watch brings the changes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import Any

from tidegate.api.configuration import Configuration
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.cli.live.reading import Reading, Source, read_from
from tidegate.kube.client import Client
from tidegate.kube.errors import Forbidden, KubeError, NotFound
from tidegate.kube.watch import watch

LEAST_PAUSE = 0.5  # between two readings
RETRY_PAUSE = 2.0
IDLE_PAUSE = 5.0  # after this long without a change there is a reading anyway, since ages and timers move on
REST_PER_SECOND_WORKED = 2  # a large cluster is read less often
ASK_AGAIN_AFTER = 60.0  # for the Configuration, and for what was forbidden or not served


async def follow(client: Client, namespace: str, config: Path | None) -> AsyncGenerator[Reading | KubeError, None]:
    """Yield a reading whenever the cluster has changed, or the error that prevents one. The first error is raised."""
    source, began = _Watches(client), time.monotonic()
    try:
        latest: Reading | KubeError = await read_from(source, namespace, config)
        while True:
            began = time.monotonic() if source.is_watching else began  # a list that is repeated counts as work
            yield latest
            rest = REST_PER_SECOND_WORKED * (time.monotonic() - began) if isinstance(latest, Reading) else 0
            await asyncio.sleep(max(rest, LEAST_PAUSE if source.is_watching else RETRY_PAUSE))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(source.changed.wait(), max(IDLE_PAUSE, 5 * rest) if source.is_watching else 0)
            source.begin_reading()
            began = time.monotonic()
            try:
                latest = await read_from(source, namespace, config)
            except KubeError as error:
                latest = error
    finally:
        await source.close()


class _Watch:
    """The objects of one list, until its watch fails."""

    def __init__(self, client: Client, kind: Kind[Any], namespace: str, selector: str, changed: asyncio.Event) -> None:
        self.objects: dict[str, Object] = {}
        self.was_listed, self.settled, self.began = False, asyncio.Event(), time.monotonic()
        self._changed = changed
        self.task = asyncio.create_task(
            watch(client, kind, self, namespace=namespace, label_selector=selector, retry=False)
        )
        self.task.add_done_callback(self._ended)

    def changed(self, obj: Object) -> None:
        self.objects[obj.metadata.key] = obj
        self._changed.set()

    def deleted(self, metadata: ObjectMeta) -> None:
        self.objects.pop(metadata.key, None)
        self._changed.set()

    def unreadable(self, metadata: ObjectMeta, cause: str) -> None:
        self.deleted(metadata)

    def listed(self, keys: set[str]) -> None:
        self.objects = {key: obj for key, obj in self.objects.items() if key in keys}
        self.was_listed = True
        self.settled.set()
        self._changed.set()

    @property
    def is_current(self) -> bool:
        """Whether it still watches, or was refused its list a short while ago."""
        if not self.task.done():
            return True
        refused = not self.was_listed and isinstance(self.task.exception(), Forbidden | NotFound)
        return refused and time.monotonic() - self.began < ASK_AGAIN_AFTER

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self.settled.set()
        if not task.cancelled() and task.exception():
            self._changed.set()


class _Watches(Source):
    """Answers from watches. One that has failed is listed again, so a user who may list but not watch is served too."""

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.changed = asyncio.Event()
        self._watches: dict[tuple[Kind[Any], str, str], _Watch] = {}
        self._settings: tuple[float, tuple[Configuration, str]] | None = None

    @property
    def is_watching(self) -> bool:
        return all(each.is_current for each in self._watches.values())

    def begin_reading(self) -> None:
        self.changed.clear()
        self._watches = {key: each for key, each in self._watches.items() if each.is_current}

    async def list(self, kind: Kind[Any], namespace: str, selector: str) -> list[Object]:
        if (key := (kind, namespace, selector)) not in self._watches:
            self._watches[key] = _Watch(self.client, *key, self.changed)
        found = self._watches[key]
        await found.settled.wait()
        if not found.was_listed:
            found.task.result()
        return [*found.objects.values()]

    async def configuration(self, file: Path | None, objects: Sequence[Object]) -> tuple[Configuration, str]:
        if self._settings is None or (not file and time.monotonic() - self._settings[0] > ASK_AGAIN_AFTER):
            self._settings = time.monotonic(), await super().configuration(file, objects)
        return self._settings[1]

    async def close(self) -> None:
        for each in self._watches.values():
            each.task.cancel()
        await asyncio.gather(*(each.task for each in self._watches.values()), return_exceptions=True)
