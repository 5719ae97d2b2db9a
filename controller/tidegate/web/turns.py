"""Bounds the requests of each viewer of the shared page, so that one cannot take the pool from the rest."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from aiohttp import web

from tidegate.kube.client import RateLimit

AT_ONCE = 24  # a tab that is in sight has up to three
PER_SECOND = 30
BURST = 60
AT_ONCE_IN_ALL = 2000
REMEMBERED = 10_000


class Turns:
    def __init__(self) -> None:
        self._under_way: Counter[str] = Counter()
        self._rate_of = lru_cache(REMEMBERED)(lambda _: RateLimit(PER_SECOND, BURST))

    @contextmanager
    def of(self, sender: str) -> Iterator[None]:
        """Count a request for as long as the block lasts, or refuse it with a 429."""
        is_full = self._under_way[sender] >= AT_ONCE or self._under_way.total() >= AT_ONCE_IN_ALL
        if is_full or not self._rate_of(sender).allows(time.monotonic()):
            raise web.HTTPTooManyRequests(text="the page has too many requests", headers={"Retry-After": "1"})
        self._under_way[sender] += 1
        try:
            yield
        finally:
            self._under_way[sender] -= 1
            if not self._under_way[sender]:
                del self._under_way[sender]
