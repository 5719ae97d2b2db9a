"""Keeps a reading of the cluster current. Each list is made once, and a watch brings the changes."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import Any

from tidegate.answers.snapshot import ClusterReading
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.cli.live.reading import Source, read_from
from tidegate.kube.client import Client
from tidegate.kube.errors import Forbidden, KubeError, NotFound
from tidegate.kube.watch import watch

LEAST_PAUSE = 0.5  # between two readings
RETRY_PAUSE = 2.0
IDLE_PAUSE = 5.0  # after this long without a change there is a reading anyway, since ages and timers move on
REST_PER_SECOND_WORKED = 2  # a large cluster is read less often
ASK_AGAIN_AFTER = 60.0  # for the Configuration, and for what was forbidden or not served


async def follow(
    client: Client, namespace: str, config: Path | None
) -> AsyncGenerator[ClusterReading | KubeError, None]:
    """Yield a reading whenever the cluster has changed, or the error that prevents one. The first error is raised."""
    source = _Watches(client)
    began = time.monotonic()
    try:
        latest: ClusterReading | KubeError = await read_from(source, namespace, config)
        while True:
            if source.is_watching:  # without watches, the time to list everything again counts as work too
                began = time.monotonic()
            yield latest
            worked = time.monotonic() - began if isinstance(latest, ClusterReading) else 0
            await _wait_for_next_reading(source, rest=REST_PER_SECOND_WORKED * worked)
            source.begin_reading()
            began = time.monotonic()
            try:
                latest = await read_from(source, namespace, config)
            except KubeError as error:
                latest = error
    finally:
        await source.close()


async def _wait_for_next_reading(source: "_Watches", rest: float) -> None:
    """Rest, and then wait for a change, if there are watches to tell of one."""
    least_pause = LEAST_PAUSE if source.is_watching else RETRY_PAUSE
    await asyncio.sleep(max(rest, least_pause))
    if source.is_watching:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(source.changed.wait(), max(IDLE_PAUSE, 5 * rest))


class _Watch:
    """The objects of one list, until its watch fails."""

    def __init__(self, client: Client, kind: Kind[Any], namespace: str, selector: str, changed: asyncio.Event) -> None:
        self.objects: dict[str, Object] = {}
        self.was_listed = False
        self.settled = asyncio.Event()  # set once the list has come, or has failed
        self.began = time.monotonic()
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
        self._configuration: tuple[Configuration, str] | None = None
        self._configuration_read_at = -math.inf

    @property
    def is_watching(self) -> bool:
        return all(each.is_current for each in self._watches.values())

    def begin_reading(self) -> None:
        self.changed.clear()
        self._watches = {key: each for key, each in self._watches.items() if each.is_current}

    async def list(self, kind: Kind[Any], namespace: str, selector: str) -> list[Object]:
        key = (kind, namespace, selector)
        if key not in self._watches:
            self._watches[key] = _Watch(self.client, kind, namespace, selector, self.changed)
        found = self._watches[key]
        await found.settled.wait()
        if not found.was_listed:
            found.task.result()  # raises the error of the list
        return [*found.objects.values()]

    async def configuration(self, file: Path | None, objects: Sequence[Object]) -> tuple[Configuration, str]:
        now = time.monotonic()
        is_stale = not file and now - self._configuration_read_at > ASK_AGAIN_AFTER
        if self._configuration is None or is_stale:
            self._configuration = await super().configuration(file, objects)
            self._configuration_read_at = now
        return self._configuration

    async def close(self) -> None:
        for each in self._watches.values():
            each.task.cancel()
        await asyncio.gather(*(each.task for each in self._watches.values()), return_exceptions=True)
