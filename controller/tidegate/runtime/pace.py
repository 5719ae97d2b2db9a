"""How fast chores may be written: freely while the API server has time, and slowly while it has not."""

import math

AT_ONCE = 4
QUICK = 0.05  # what a chore counts as at the least, so 20 a second while busy
SLOW = 0.1  # an answer that took longer shows that the API server is busy, whoever keeps it so
SLOWEST = 0.5  # what a chore counts as at the most, so that one that hangs does not stop the rest
CREDIT = 1.0  # seconds of chores that may go at once, so that a quiet cluster's few never wait
BUSY_FOR = 0.1  # after an urgent request


class Pace:
    """While busy, each chore is paid for with the time that it took: about one is under way at a time."""

    def __init__(self) -> None:
        self._under_way = 0
        self._busy_until = self._paid_until = -math.inf

    @property
    def next_at(self) -> float:
        return math.inf if self._under_way >= AT_ONCE else min(self._busy_until, self._paid_until - CREDIT)

    def note_urgent_work(self, now: float) -> None:
        self._busy_until = max(self._busy_until, now + BUSY_FOR)

    def began(self, now: float) -> None:
        self._under_way += 1
        if now < self._busy_until:
            self._pay(QUICK, now)

    def ended(self, began: float, now: float) -> None:
        self._under_way -= 1
        if (took := min(now - began, SLOWEST)) > SLOW:
            self._busy_until = max(self._busy_until, now + CREDIT)
            self._pay(took - QUICK, now)

    def _pay(self, seconds: float, now: float) -> None:
        self._paid_until = max(self._paid_until, now) + seconds
