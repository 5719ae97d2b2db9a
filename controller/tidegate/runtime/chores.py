"""Statuses, pending reasons and Events: written in turns, and slowly while admissions need the API server."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from tidegate.runtime.requests import Outcome, Requests
from tidegate.state.agenda import Agenda, Task
from tidegate.state.reasons import Reasons
from tidegate.state.upkeep import Upkeep

Chore = Coroutine[Any, Any, Outcome | None]

AT_ONCE = 4
PER_SECOND_WHILE_BUSY = 20
BURST = 20  # so that a quiet cluster's few chores never wait
BUSY_FOR = 0.1  # after an urgent request has ended


class Chores:
    def __init__(self, agenda: Agenda, requests: Requests) -> None:
        self._notices = agenda.notices
        self._requests = requests
        self._reasons = Reasons(agenda)
        self._upkeep = Upkeep(agenda.state, self._reasons.refresh)
        self._turns: deque[Callable[[float], Chore | None]] = deque((self._status, self._event, self._reason))
        self._under_way = 0
        self._paid_until = -math.inf
        self.busy_until = -math.inf

    @property
    def due_at(self) -> float:
        if self._under_way >= AT_ONCE:
            return math.inf
        work_at = -math.inf if self._notices else min(self._upkeep.due_at, self._reasons.due_at)
        return max(work_at, min(self.busy_until, self._paid_until - BURST / PER_SECOND_WHILE_BUSY))

    def next(self, now: float) -> Chore | None:
        for _ in self._turns.copy() if now >= self.due_at else ():
            self._turns.rotate(-1)
            if chore := self._turns[0](now):
                self._under_way += 1
                if now < self.busy_until:
                    self._paid_until = max(self._paid_until, now) + 1 / PER_SECOND_WHILE_BUSY
                return chore
        return None

    def finished(self, _: asyncio.Task[Any]) -> None:
        self._under_way -= 1

    def _status(self, now: float) -> Chore | None:
        write = self._upkeep.next(now)
        return self._requests.perform(Task(None, write)) if write else None

    def _event(self, _: float) -> Chore | None:
        return self._requests.publish(*self._notices.pop()) if self._notices else None

    def _reason(self, now: float) -> Chore | None:
        task = self._reasons.next(now)
        return self._requests.perform(task) if task else None
