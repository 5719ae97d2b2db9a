"""What one viewer's page is sent: the views, and word of each change."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from tidegate.answers.page import with_history
from tidegate.api.fields import Json
from tidegate.api.meta import ObjectMeta
from tidegate.api.visibility.questions import PAGE, PAGE_FORMAT, RECENT, Question
from tidegate.kube.errors import Forbidden, KubeError

POLL = 0.5
LONGEST_WAIT = 4.0  # the page takes a much longer silence for an outage
EVENTS_TIMEOUT = 5.0


@dataclass(frozen=True)
class Feed:
    """It keeps nothing between two requests. A CommandError is a refusal, and a KubeError an outage."""

    ask: Callable[[Question], Awaitable[Json]]
    history: Callable[[ObjectMeta], Awaitable[list[Json]]]  # reads a job's Events
    namespace: str  # where the viewer may ask

    async def state(self, seen: str) -> Json:
        """Return what surrounds every view, once its version is not the one seen, or after a while."""
        give_up_at = time.monotonic() + LONGEST_WAIT
        while True:
            next_at = time.monotonic() + POLL
            state = await self._state_now()
            if state["version"] != seen or next_at > give_up_at:
                return state
            await asyncio.sleep(max(0, next_at - time.monotonic()))

    async def view(self, name: str, query: Mapping[str, str]) -> Json:
        view: Json = (await self._ask(name, query))["status"]
        if name != "job":
            return view
        if view["subject"] is None:
            return with_history(view, None)
        events, fault = await self._events_of(ObjectMeta(**view["subject"]))
        return with_history(view, events) | {"historyFault": fault}

    async def _state_now(self) -> Json:
        try:
            frame = await self._ask("frame", {})
        except KubeError as error:
            return {"version": "trouble", "trouble": str(error)}
        return {"version": frame["metadata"]["resourceVersion"], **frame["status"]}

    async def _ask(self, view: str, query: Mapping[str, str]) -> Json:
        return await self.ask(Question(PAGE, self.namespace, view, {**query, **RECENT, "format": PAGE_FORMAT}))

    async def _events_of(self, subject: ObjectMeta) -> tuple[list[Json] | None, str]:
        """Return the Events, or None and why: they are "hidden", or for now "unreachable"."""
        try:
            return await asyncio.wait_for(self.history(subject), EVENTS_TIMEOUT), ""
        except Forbidden:
            return None, "hidden"
        except (KubeError, TimeoutError):
            return None, "unreachable"
