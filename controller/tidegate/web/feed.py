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

BUSY = "The controller is short of CPU, so this page is updated less often."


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
            asked_at = time.monotonic()
            state, renewed_in = await self._state_now()
            if state["version"] != seen:
                return state
            next_at = max(asked_at + POLL, time.monotonic() + renewed_in)
            await asyncio.sleep(max(0, min(next_at, give_up_at) - time.monotonic()))
            if next_at >= give_up_at:
                return state

    async def view(self, name: str, query: Mapping[str, str]) -> Json:
        view: Json = (await self._ask(name, query))["status"]
        if name != "job":
            return view
        if view["subject"] is None:
            return with_history(view, None)
        events, fault = await self._events_of(ObjectMeta(**view["subject"]))
        return with_history(view, events) | {"historyFault": fault}

    async def _state_now(self) -> tuple[Json, float]:
        """Return the state, and the seconds before which it will not change."""
        try:
            frame = await self._ask("frame", {})
        except KubeError as error:
            return {"version": "trouble", "trouble": str(error)}, 0
        state = {"version": frame["metadata"]["resourceVersion"], **frame["status"]}
        renewed_in = frame["renewedInSeconds"]
        if renewed_in > LONGEST_WAIT:
            state["notes"] = [*state["notes"], BUSY]
        return state, renewed_in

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
