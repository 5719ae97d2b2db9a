"""Has questions answered by a frozen copy of the controller, and decides when a new copy is made.

An answer shows all that the controller knew when the question came. Questions wait in line, and those that have come
meanwhile share the next copy. No copy exists while nobody asks.
"""

import asyncio
import math
import time
from typing import Protocol

from tidegate.answers.snapshot import Snapshot
from tidegate.state.cluster import ClusterState
from tidegate.state.rehearsal import Rehearsal
from tidegate.visibility.forks import Fork
from tidegate.visibility.replies import Asked, Reply, Responder

LONGEST_LIFE = 5.0  # even if nothing changes, since ages and estimates move on
RECENT = 0.5  # how old a copy may be for a question that allows that
OLDER_PER_SECOND_STARVED = 5  # where cores are short, open pages leave them to the controller
OLDEST = 30.0
REST_PER_SECOND_FORKING = 50  # so that forks take a fiftieth of the controller's time at most
LONGEST_WAIT = 12.0  # in line
LONGEST_ANSWER = 12.0


class Source(Protocol):
    """The running controller."""

    state: ClusterState
    in_round: asyncio.Lock  # the state is whole only while no round has this

    @property
    def changes(self) -> int: ...
    def use_up(self) -> Rehearsal: ...


class FrozenController:
    """At most one copy at a time, and the line of questions for it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._line = asyncio.Lock()
        self._copy: Fork[Asked, Reply] | None = None
        self._made_at = -math.inf
        self._changes = 0  # of the source, when the copy was made
        self._may_fork_at = -math.inf
        self._expiry: asyncio.TimerHandle | None = None

    async def ask(self, asked: Asked) -> Reply:
        """Return the reply. Raises TimeoutError if the line, or the work on it, takes too long."""
        came_at = time.monotonic()
        async with self._line:
            if time.monotonic() - came_at > LONGEST_WAIT:  # its asker has given up, or would before the end
                raise TimeoutError
            if self._expiry:
                self._expiry.cancel()
            is_kept = False
            try:
                copy = self._copy_for(asked, came_at) or await self._new_copy()
                renewed_in = self._made_at + _recent_for(copy) - time.monotonic()
                async with asyncio.timeout(LONGEST_ANSWER):
                    reply = await copy.call(asked._replace(renewed_in=max(0, renewed_in)))
                is_kept = not asked.changes_the_copy
                return reply
            finally:
                if is_kept:
                    self._expiry = asyncio.get_running_loop().call_later(LONGEST_LIFE, self.close)
                else:
                    self.close()

    def close(self) -> None:
        if self._copy:
            self._copy.close()
            self._copy = None

    def _copy_for(self, asked: Asked, came_at: float) -> Fork[Asked, Reply] | None:
        """Return the copy, if it is fresh enough for the question."""
        if self._copy is None:
            return None
        may_be_older_by = 0.0
        if asked.question.may_be_old:
            may_be_older_by = _recent_for(self._copy)
        if self._changes == self._source.changes:
            may_be_older_by = max(may_be_older_by, LONGEST_LIFE)
        return self._copy if came_at - self._made_at <= may_be_older_by else None

    async def _new_copy(self) -> Fork[Asked, Reply]:
        self.close()
        await asyncio.sleep(max(0, self._may_fork_at - time.monotonic()))
        async with self._source.in_round:
            self._made_at = time.monotonic()
            self._changes = self._source.changes
            worked = time.thread_time()
            self._copy = await Fork.start(self._prepare)
            self._may_fork_at = self._made_at + REST_PER_SECOND_FORKING * (time.thread_time() - worked)
        return self._copy

    def _prepare(self) -> Responder:
        """Run in the copy."""
        rehearsal = self._source.use_up()
        snapshot = Snapshot(rehearsal.objects(), rehearsal.catalog.configuration, rehearsal.now, pods_read="all")
        return Responder(snapshot, rehearsal)


def _recent_for(copy: Fork[Asked, Reply]) -> float:
    """Return the age up to which the copy will do for a question that may be old."""
    return min(RECENT + OLDER_PER_SECOND_STARVED * copy.starved_for, OLDEST)
