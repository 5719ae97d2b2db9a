"""Refuses a flood of questions before any work is done on them. One user cannot use up everybody's share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from tidegate.kube.client import RateLimit

PER_SECOND = 200
AT_ONCE = 128
USER_PER_SECOND = 100
USER_AT_ONCE = 48
USERS_REMEMBERED = 10_000


class FloodError(Exception):
    """A question was refused. The message says by which limit."""


class _Allowance:
    def __init__(self, whose: str, per_second: int, at_once: int) -> None:
        self.under_way = 0
        self._at_once = at_once
        self._rate = RateLimit(per_second, burst=per_second)
        self._refusal = f"too many questions {whose}: the limits are {per_second} a second, and {at_once} at once"

    def take(self, now: float) -> None:
        if self.under_way >= self._at_once or not self._rate.allows(now):
            raise FloodError(self._refusal)


class Limits:
    def __init__(self) -> None:
        self._of_all = _Allowance("from all users together", PER_SECOND, AT_ONCE)
        self._of_user: dict[str, _Allowance] = {}
        self._with_a_long_one: set[str] = set()

    @contextmanager
    def turn_of(self, user: str, *, is_long: bool = False) -> Iterator[None]:
        """Count a question for as long as the block lasts, or raise FloodError. A user has one long one at a time."""
        if is_long and user in self._with_a_long_one:
            raise FloodError("your last fit has not been answered yet")
        allowances = (self._allowance_of(user), self._of_all)
        for allowance in allowances:
            allowance.take(time.monotonic())
        for allowance in allowances:
            allowance.under_way += 1
        if is_long:
            self._with_a_long_one.add(user)
        try:
            yield
        finally:
            if is_long:
                self._with_a_long_one.remove(user)
            for allowance in allowances:
                allowance.under_way -= 1

    def _allowance_of(self, user: str) -> _Allowance:
        if user not in self._of_user:
            if len(self._of_user) >= USERS_REMEMBERED:
                self._of_user.clear()
            self._of_user[user] = _Allowance("from you", USER_PER_SECOND, USER_AT_ONCE)
        return self._of_user[user]
