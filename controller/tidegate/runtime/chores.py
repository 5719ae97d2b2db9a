"""Statuses, pending reasons and Events: written in turns, and slowly while admissions need the API server."""

import math
import time
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from tidegate.runtime.pace import Pace
from tidegate.runtime.requests import Outcome, Requests
from tidegate.state.agenda import Agenda, Task
from tidegate.state.reasons import Reasons
from tidegate.state.upkeep import Upkeep

Chore = Coroutine[Any, Any, Outcome | None]


class Chores:
    def __init__(self, agenda: Agenda, requests: Requests) -> None:
        self._notices = agenda.notices
        self._requests = requests
        self._reasons = Reasons(agenda)
        self._upkeep = Upkeep(agenda.state, self._reasons.refresh)
        self._turns: deque[Callable[[float], Chore | None]] = deque((self._status, self._event, self._reason))
        self.pace = Pace()

    @property
    def due_at(self) -> float:
        work_at = -math.inf if self._notices else min(self._upkeep.due_at, self._reasons.due_at)
        return max(work_at, self.pace.next_at)

    def next(self, now: float) -> Chore | None:
        for _ in self._turns.copy() if now >= self.due_at else ():
            self._turns.rotate(-1)
            if chore := self._turns[0](now):
                self.pace.began(now)
                return self._timed(chore, now)
        return None

    async def _timed(self, chore: Chore, began: float) -> Outcome | None:
        try:
            return await chore
        finally:
            self.pace.ended(began, time.time())

    def _status(self, now: float) -> Chore | None:
        write = self._upkeep.next(now)
        return self._requests.perform(Task(None, write)) if write else None

    def _event(self, _: float) -> Chore | None:
        return self._requests.publish(*self._notices.pop()) if self._notices else None

    def _reason(self, now: float) -> Chore | None:
        task = self._reasons.next(now)
        return self._requests.perform(task) if task else None
