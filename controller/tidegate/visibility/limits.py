"""Refuses a flood of questions before any work is done on them. One user cannot use up everybody's share."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidegate.kube.turns import FloodError, Turns

PER_SECOND = 200
AT_ONCE = 128
USER_PER_SECOND = 100
USER_AT_ONCE = 48


def _turns(whose: str, per_second: int, at_once: int) -> Turns:
    refusal = f"too many questions {whose}: the limits are {per_second} a second, and {at_once} at once"
    return Turns(refusal, at_once=at_once, per_second=per_second, burst=per_second)


class Limits:
    def __init__(self) -> None:
        self._of_all = _turns("from all users together", PER_SECOND, AT_ONCE)
        self._by_user = _turns("from you", USER_PER_SECOND, USER_AT_ONCE)
        self._with_a_long_one: set[str] = set()

    @contextmanager
    def turn_of(self, user: str, *, is_long: bool = False) -> Iterator[None]:
        """Count a question for as long as the block lasts, or raise FloodError. A user has one long one at a time."""
        if is_long and user in self._with_a_long_one:
            raise FloodError("your last fit has not been answered yet")
        with self._by_user.of(user), self._of_all.of(""):
            if is_long:
                self._with_a_long_one.add(user)
            try:
                yield
            finally:
                if is_long:
                    self._with_a_long_one.remove(user)
