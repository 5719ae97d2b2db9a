"""Works answers out without the controller, with its code, from what the user may read."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from pathlib import Path

from tidegate.answers.lookup import split_name
from tidegate.answers.snapshot import ClusterReading
from tidegate.api.fields import Json
from tidegate.api.visibility.questions import WHY, Question
from tidegate.cli.live.reading import read_cluster
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.client import Client
from tidegate.kube.errors import KubeError
from tidegate.visibility.answering import Answerer

Readings = AsyncGenerator[ClusterReading | KubeError, None]


async def work_out(client: Client, question: Question, config: Path | None) -> Json:
    """Read the cluster once, and answer."""
    snapshot, notes = await read_cluster(client, question.namespace, config)
    if question.resource == WHY and not snapshot.has_every_job:
        home, _, _ = split_name(question.job_name, Frameworks(snapshot.configuration.integrations))
        if home not in ("", question.namespace):
            question = question._replace(namespace=home)
            snapshot, notes = await read_cluster(client, home, config)
    return Answerer(snapshot, notes).answer(question).document()


class Latest:
    """Answers from the latest of a series of readings. It works in a thread, so that watches and requests go on."""

    def __init__(self, readings: Readings) -> None:
        self._latest: Answerer | Exception = KubeError("the cluster has not been read")
        self._has_read = asyncio.Event()
        self._working = asyncio.Lock()
        self._task = asyncio.create_task(self._follow(readings))
        self._task.add_done_callback(lambda _: self._has_read.set())

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    async def ask(self, question: Question) -> Json:
        """Return the answer, or raise the error that prevents a reading."""
        await self._has_read.wait()
        async with self._working:
            latest = self._latest
            if isinstance(latest, Exception):
                raise latest.with_traceback(None)
            return await asyncio.to_thread(lambda: latest.answer(question).document())

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _follow(self, readings: Readings) -> None:
        try:
            async with contextlib.aclosing(readings):
                async for reading in readings:
                    async with self._working:  # so the time that questions take lengthens the rest between readings
                        self._latest = reading if isinstance(reading, KubeError) else Answerer(*reading)
                    self._has_read.set()
        except Exception as error:
            self._latest = error
