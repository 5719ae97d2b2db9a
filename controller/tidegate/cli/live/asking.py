"""Asks the controller. If it is not heard, the answer is worked out from what the user may read, and says so."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tidegate.api.fields import Json
from tidegate.api.visibility.questions import PAGE, Question
from tidegate.kube.client import Client
from tidegate.kube.errors import KubeError
from tidegate.kube.questions import ask_where_allowed, why_unheard

if TYPE_CHECKING:  # it is imported late, as it takes the whole core with it
    from tidegate.cli.live.alone import Latest

ASK_AGAIN_AFTER = 15.0


async def ask(client: Client, question: Question, config: Path | None) -> Json:
    """Return the answer as an object of the API, or raise a CommandError."""
    try:
        return await ask_where_allowed(client, question)
    except KubeError as error:
        cause = why_unheard(error, question)
    from tidegate.cli.live.alone import work_out

    return _noted(await work_out(client, question, config), question, cause)


@asynccontextmanager
async def asking(client: Client, config: Path | None) -> AsyncIterator["Asker"]:
    asker = Asker(client, config)
    try:
        yield asker
    finally:
        await asker.stop_following()


class Asker:
    """Asks again and again, in one namespace. It watches the cluster only while the controller is not heard."""

    def __init__(self, client: Client, config: Path | None) -> None:
        self._client = client
        self._config = config
        self._following: Latest | None = None
        self._cause = ""
        self._ask_again_at = -math.inf

    async def ask(self, question: Question) -> Json:
        if time.monotonic() >= self._ask_again_at:
            try:
                answer = await ask_where_allowed(self._client, question)
            except KubeError as error:
                self._cause = why_unheard(error, question)
                self._ask_again_at = time.monotonic() + ASK_AGAIN_AFTER
            else:
                await self.stop_following()
                return answer
        from tidegate.cli.live.alone import Latest
        from tidegate.cli.live.following import follow

        if self._following is None or self._following.has_ended:
            self._following = Latest(follow(self._client, question.namespace, self._config))
        try:
            return _noted(await self._following.ask(question), question, self._cause)
        except KubeError:  # the API server is at fault, and the controller may be heard as soon as that is back
            self._ask_again_at = -math.inf
            raise

    async def stop_following(self) -> None:
        following = self._following
        self._following = None
        if following:
            await following.close()


def _noted(answer: Json, question: Question, cause: str) -> Json:
    if question.resource == PAGE and question.name != "frame":  # the notes of the frame stand under every view
        return answer
    note = f"Worked out from what you may read, since the controller cannot be asked: {cause}."
    return answer | {"status": answer["status"] | {"notes": [*answer["status"]["notes"], note]}}
