"""Bounds each sender's requests: how many are under way, and how many come in a second."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from tidegate.kube.client import RateLimit

SENDERS_REMEMBERED = 10_000


class FloodError(Exception):
    """A request was refused. The message says by which limit."""


class Turns:
    def __init__(
        self, refusal: str, *, at_once: int, per_second: int, burst: int, at_once_in_all: float = math.inf
    ) -> None:
        self._refusal = refusal
        self._at_once = at_once
        self._at_once_in_all = at_once_in_all
        self._under_way: Counter[str] = Counter()
        self._rate_of = lru_cache(SENDERS_REMEMBERED)(lambda _: RateLimit(per_second, burst))

    @contextmanager
    def of(self, sender: str) -> Iterator[None]:
        """Count a request for as long as the block lasts, or raise FloodError."""
        is_full = self._under_way[sender] >= self._at_once or self._under_way.total() >= self._at_once_in_all
        if is_full or not self._rate_of(sender).allows(time.monotonic()):
            raise FloodError(self._refusal)
        self._under_way[sender] += 1
        try:
            yield
        finally:
            self._under_way[sender] -= 1
            if not self._under_way[sender]:
                del self._under_way[sender]
