"""Writes statuses, pending reasons and Events: freely while the API server has time, slowly while it has not."""

import math
import time
from collections import deque
from collections.abc import Callable

from tidegate.runtime.event_queue import Update
from tidegate.runtime.executor import Executor, Request
from tidegate.state.reconciler import Reconciler
from tidegate.state.tasks import Task
from tidegate.status.pending import PendingReasonWriter
from tidegate.status.queue_writer import QueueStatusWriter

AT_ONCE = 4
QUICK = 0.05  # the least that a write costs, so 20 a second while busy
SLOW = 0.1  # an answer that took longer shows that the API server is busy, whoever keeps it so
SLOWEST = 0.5  # the most that a write costs, so that one that hangs does not stop the rest
CREDIT = 1.0  # seconds of writes that may go at once, so that a quiet cluster's few never wait
BUSY_FOR = 0.1  # after an urgent request


class BackgroundWrites:
    """Takes the three sorts of write in turns, so that none starves the others."""

    def __init__(self, reconciler: Reconciler, executor: Executor) -> None:
        self.throttle = Throttle()
        self._events = reconciler.events
        self._executor = executor
        self._reasons = PendingReasonWriter(reconciler)
        self._queue_statuses = QueueStatusWriter(reconciler.state, self._reasons.refresh)
        self._turns: deque[Callable[[float], Request | None]] = deque((self._status, self._event, self._reason))

    @property
    def due_at(self) -> float:
        if self._events:
            return self.throttle.next_at
        work_at = min(self._queue_statuses.due_at, self._reasons.due_at)
        return max(work_at, self.throttle.next_at)

    def next(self, now: float) -> Request | None:
        """The write to send now, if one is due."""
        if now < self.due_at:
            return None
        for _ in range(len(self._turns)):
            self._turns.rotate(-1)
            request = self._turns[0](now)
            if request:
                self.throttle.began(now)
                return self._timed(request, now)
        return None

    async def _timed(self, request: Request, began: float) -> Update | None:
        started = time.monotonic()
        try:
            return await request
        finally:
            self.throttle.ended(began, began + time.monotonic() - started)

    def _status(self, now: float) -> Request | None:
        write = self._queue_statuses.next(now)
        return self._executor.perform(Task(None, write)) if write else None

    def _event(self, _: float) -> Request | None:
        return self._executor.publish(*self._events.pop()) if self._events else None

    def _reason(self, now: float) -> Request | None:
        task = self._reasons.next(now)
        return self._executor.perform(task) if task else None


class Throttle:
    """Says when the next background write may go.

    While the API server is idle, at once. While it is busy, each write puts the following ones off: by QUICK, or by
    the time that it took if that was slow. They start to wait once those delays add up to more than CREDIT.
    """

    def __init__(self) -> None:
        self._under_way = 0
        self._busy_until = self._paid_until = -math.inf

    @property
    def next_at(self) -> float:
        if self._under_way >= AT_ONCE:
            return math.inf
        return min(self._busy_until, self._paid_until - CREDIT)

    def note_urgent_work(self, now: float) -> None:
        self._busy_until = max(self._busy_until, now + BUSY_FOR)

    def began(self, now: float) -> None:
        self._under_way += 1
        if now < self._busy_until:
            self._pay(QUICK, now)

    def ended(self, began: float, now: float) -> None:
        self._under_way -= 1
        took = min(now - began, SLOWEST)
        if took > SLOW:
            self._busy_until = max(self._busy_until, now + CREDIT)
            self._pay(took - QUICK, now)

    def _pay(self, seconds: float, now: float) -> None:
        self._paid_until = max(self._paid_until, now) + seconds
