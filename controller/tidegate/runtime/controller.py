"""The loop: take in the news, let the pure core run one round, and send off what it asks for."""

import asyncio
import time
from collections import deque
from collections.abc import Coroutine, Iterable
from typing import Any, NoReturn

import structlog

from tidegate.api import kinds
from tidegate.api.configuration import Configuration
from tidegate.api.names import POD_SET_LABEL
from tidegate.kube.client import Client
from tidegate.kube.watch import watch
from tidegate.runtime.chores import Chores
from tidegate.runtime.inbox import Feed, Inbox
from tidegate.runtime.metrics import Metrics
from tidegate.runtime.requests import TIMEOUT, Outcome, Requests
from tidegate.state.agenda import Agenda, Mishap, Task
from tidegate.state.cluster import ClusterState
from tidegate.state.statuses import reports

REQUESTS_AT_ONCE = 32
LONGEST_STALL = 0.01  # before the webhooks and the Lease get a turn
LONGEST_SLEEP = 10.0  # timers are set by the wall clock, which can jump
FRESH_FOR = 1.0

log = structlog.get_logger()


class Controller:
    def __init__(self, client: Client, configuration: Configuration, metrics: Metrics) -> None:
        self.state = ClusterState(configuration)
        self.synced = asyncio.Event()
        self.leading = asyncio.Event()
        self._client = client
        self._metrics = metrics
        self._agenda = Agenda(self.state)
        self._inbox = Inbox()
        self._requests = Requests(client, self._agenda, metrics)
        self._chores = Chores(self._agenda, self._requests)
        self._feeds: list[Feed] = []
        self._watches: list[asyncio.Task[NoReturn]] = []
        self._synced_at = 0.0
        self._watching: asyncio.TaskGroup | None = None
        self._may_write = False
        self._sent: set[asyncio.Task[None]] = set()
        self._backlog: deque[Task] = deque()
        self._senders = 0
        self._rested_at = 0.0
        metrics.queues = lambda: reports(self.state)

    def stalled_for(self) -> float:
        since = self._inbox.unattended_since
        return 0.0 if since is None else time.monotonic() - since

    async def watch(self) -> NoReturn:
        async with asyncio.TaskGroup() as self._watching:
            self._start_watches()
            while True:
                await self._inbox.wait(min(self._next_wake() - time.time(), LONGEST_SLEEP))
                await self._round()

    async def lead(self) -> NoReturn:
        await self.synced.wait()
        if time.monotonic() - self._synced_at > FRESH_FOR:
            self._start_watches()  # a standby cannot know that it has seen the old leader's last writes
        self._may_write = True
        self._inbox.ring()
        try:
            never: asyncio.Future[NoReturn] = asyncio.Future()
            await never
        finally:
            self._may_write = False
            self.leading.clear()
            # A request that is dropped can still take effect, after the next leader has taken stock.
            if self._sent:
                await asyncio.wait(self._sent, timeout=TIMEOUT)
            for request in self._sent:
                request.cancel()

    def _start_watches(self) -> None:
        assert self._watching
        for old in self._watches:
            old.cancel()
        self._feeds = [Feed(kind, self._inbox, self._agenda) for kind in kinds.KINDS]
        self._watches = [
            self._watching.create_task(
                watch(self._client, kind, feed, label_selector=POD_SET_LABEL if kind is kinds.POD else "")
            )
            for kind, feed in zip(kinds.KINDS, self._feeds, strict=True)
        ]

    def _next_wake(self) -> float:
        store = self.state.store
        if not self.leading.is_set():
            return self.state.next_wake if self._has_listed() else float("inf")
        return 0.0 if store.dirty else min(self.state.next_wake, self._chores.due_at)

    def _has_listed(self) -> bool:
        return all(feed.has_listed for feed in self._feeds)

    async def _round(self) -> None:
        self._rested_at = time.monotonic()
        news = self._inbox.news
        await self._work_through(news.popleft()(time.time()) for _ in range(len(news)))
        if not self.leading.is_set() and not await self._take_over():
            return
        scheduler, began = self.state.scheduler, time.monotonic()
        attempts = scheduler.cycles
        admitted = await self._work_through(self._agenda.advance(time.time()))
        if scheduler.cycles != attempts:
            self._metrics.attempt(time.monotonic() - began, admitted)
        if self._senders:
            self._chores.pace.note_urgent_work(time.time())
        while self._may_write and (chore := self._chores.next(time.time())):
            self._spawn(self._deliver(chore)).add_done_callback(self._inbox.ring)

    async def _take_over(self) -> bool:
        """Keep the model warm, and say whether it is time to lead."""
        if not self._has_listed():
            return False
        await self._work_through(self._agenda.follow(time.time()))
        if not self.synced.is_set():
            self._synced_at = time.monotonic()
            self.synced.set()
        if not self._may_write or not self._has_listed():
            return False
        self._agenda.take_over()
        self.leading.set()
        return True

    async def _work_through(self, steps: Iterable[Task | Mishap | None]) -> bool:
        """Returns whether anything was decided."""
        decided = False
        for step in steps:
            if isinstance(step, Task):
                decided |= bool(step.decisions)
                self._send(step)
            elif step:
                log.error("cannot judge a Workload", workload=step.key, exc_info=step.error)
            if time.monotonic() - self._rested_at > LONGEST_STALL:
                await asyncio.sleep(0)
                self._rested_at = time.monotonic()
        return decided

    def _send(self, task: Task) -> None:
        self._backlog.append(task)
        if self._may_write and self._senders < REQUESTS_AT_ONCE:
            self._senders += 1
            self._spawn(self._sender())

    def _spawn(self, sending: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        assert self._watching
        task = self._watching.create_task(sending)
        self._sent.add(task)
        task.add_done_callback(self._sent.discard)
        return task

    async def _sender(self) -> None:
        try:
            while self._backlog and self._may_write:
                await self._deliver(self._requests.perform(self._backlog.popleft()))
        finally:
            self._senders -= 1

    async def _deliver(self, request: Coroutine[Any, Any, Outcome | None]) -> None:
        if outcome := await request:
            self._inbox.post(outcome)
