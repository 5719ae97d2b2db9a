"""The loop of rounds: apply the queued updates, let the pure core decide, and send what it asks for."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Coroutine, Iterable, Iterator
from typing import Any, NoReturn

import structlog

from tidegate.api import kinds
from tidegate.api.codec import dump
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import Kind
from tidegate.api.names import POD_SET_LABEL
from tidegate.api.usage import RECORD_EVENT
from tidegate.kube.client import Client
from tidegate.kube.watch import watch
from tidegate.runtime.background import BackgroundWrites
from tidegate.runtime.event_queue import EventQueue, WatchHandler
from tidegate.runtime.executor import TIMEOUT, Executor, Request
from tidegate.runtime.metrics import Metrics
from tidegate.runtime.provisioning import ProvisioningWatches
from tidegate.scheduling import CycleError
from tidegate.state.cluster import ClusterState
from tidegate.state.reconciler import ReconcileError, Reconciler
from tidegate.state.rehearsal import Rehearsal
from tidegate.state.tasks import Task
from tidegate.status.reporter import Reporter

REQUESTS_AT_ONCE = 32
LONGEST_STALL = 0.01  # before the webhooks and the Lease get a turn
LONGEST_SLEEP = 10.0  # before we look whether the API server's clock has jumped
SMALLEST_STEP = 2.0  # of that clock; less is only a better reading of it
PAUSE_AFTER_ERROR = 1.0
FRESH_FOR = 1.0  # a list this recent need not be repeated on becoming the leader

log = structlog.get_logger()


class Controller:
    def __init__(self, client: Client, configuration: Configuration, metrics: Metrics) -> None:
        self.state = ClusterState(configuration)
        self.synced = asyncio.Event()
        self.leading = asyncio.Event()
        self.in_round = asyncio.Lock()
        self._updates_applied = 0
        self._client = client
        self._metrics = metrics
        self._reconciler = Reconciler(self.state)
        self._queue = EventQueue()
        self._executor = Executor(client, self._reconciler, metrics)
        self._background = BackgroundWrites(self._reconciler, self._executor)
        self._provisioning = ProvisioningWatches(client, self._queue, self._reconciler)
        self._handlers: list[WatchHandler] = []
        self._watches: list[asyncio.Task[NoReturn]] = []
        self._node_watches = 0  # how many of the last handlers and watches are for a Topology
        self.state.store.nodes.unlisted.update(kinds.ON_NODES)
        self._synced_at = self._rested_at = 0.0
        self._watching: asyncio.TaskGroup | None = None
        self._may_write = False
        self._sent: set[asyncio.Task[None]] = set()
        self._backlog: deque[Task] = deque()
        self._senders = 0
        self._offset = client.clock.offset
        metrics.read_from(Reporter(self.state), self._now)
        metrics.usage = lambda: self._reconciler.accounts.totals(self._now())

    def stalled_for(self) -> float:
        """For how many seconds an update has waited for its round."""
        since = self._queue.unattended_since
        if since is None:
            return 0.0
        return time.monotonic() - since

    @property
    def changes(self) -> int:
        """A count that rises whenever the state may have changed."""
        return self._updates_applied + self.state.scheduler.cycles

    def use_up(self) -> Rehearsal:
        """Hand the state over for questions, which ruins it. Only a copy of this process may call this."""
        return Rehearsal.taking_over(self._reconciler, self._now())

    async def watch(self) -> NoReturn:
        """Watch the cluster and run rounds. Until `lead` runs too, they only keep the state current."""
        async with asyncio.TaskGroup() as self._watching:
            self._start_watches()
            while True:
                await self._queue.wait(min(self._next_wake() - self._now(), LONGEST_SLEEP))
                try:
                    async with self.in_round:
                        await self._round()
                except Exception:  # a restart would meet the same bug, and take the webhooks down with it
                    log.exception("cannot finish a round")
                    self._reconciler.recover()
                    await asyncio.sleep(PAUSE_AFTER_ERROR)
                    self._queue.wake()

    async def lead(self) -> NoReturn:
        """Let the rounds decide and write, until this is cancelled."""
        await self.synced.wait()
        if time.monotonic() - self._synced_at > FRESH_FOR:
            self._start_watches()  # a standby cannot know that it has seen the old leader's last writes
        self._may_write = True
        self._queue.wake()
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
        for old in self._watches:
            old.cancel()
        self._provisioning.stop()
        self._handlers = []
        self._watches = []
        for kind in kinds.KINDS:
            selector = POD_SET_LABEL if kind is kinds.POD else ""
            self._start_watch(kind, selector)
        for integration in self.state.catalog.frameworks.watched:
            if integration.kind is not kinds.JOB:
                self._start_watch(integration.kind, integration.label_selector, optional=True)
        self._node_watches = 0
        self._follow_topologies()

    def _follow_topologies(self) -> None:
        """Watch the nodes and all pods for as long as a Topology is in use."""
        if self.state.needs_nodes and not self._node_watches:
            self._node_watches = len(kinds.ON_NODES)
            for kind in kinds.ON_NODES:
                self._start_watch(kind, "", optional=True)
        elif self._node_watches and not self.state.needs_nodes:
            for _ in range(self._node_watches):
                self._handlers.pop()
                self._watches.pop().cancel()
            self._node_watches = 0
            self._queue.put(lambda _: self.state.store.forget_nodes())  # behind the last that they have delivered

    def _start_watch(self, kind: Kind[Any], selector: str, *, optional: bool = False) -> None:
        assert self._watching
        handler = WatchHandler(kind, self._queue, self._reconciler)
        self._handlers.append(handler)
        refused = handler.refused if optional else None
        watching = watch(self._client, kind, handler, label_selector=selector, refused=refused)
        self._watches.append(self._watching.create_task(watching))

    def _next_wake(self) -> float:
        """When the next round is due, if no update comes first."""
        state = self.state
        if not self.leading.is_set():
            return state.next_wake if self._has_listed() else math.inf
        if state.store.dirty:
            return 0.0
        return min(state.next_wake, state.scheduler.next_wake, state.store.unlabelled.due_at, self._background.due_at)

    def _has_listed(self) -> bool:
        return all(handler.has_listed for handler in self._handlers)

    async def _round(self) -> None:
        self._rested_at = time.monotonic()
        self._follow_the_clock()
        await self._work_through(self._apply_updates())
        assert self._watching
        self._provisioning.follow(self._watching)
        if not self.leading.is_set() and not await self._take_over():
            return
        scheduler = self.state.scheduler
        began = time.monotonic()
        attempts = scheduler.cycles
        admitted = await self._work_through(self._reconciler.advance(self._now()))
        self._follow_topologies()
        if scheduler.cycles != attempts:
            self._metrics.attempt(time.monotonic() - began, admitted)
        if self._senders:
            self._background.throttle.note_urgent_work(self._now())
        self._send_background_writes()

    def _send_background_writes(self) -> None:
        try:
            while self._may_write:
                request = self._background.next(self._now())
                if request is None:
                    break
                self._spawn(self._deliver(request)).add_done_callback(self._queue.wake)
        except Exception:  # that one object is skipped, and the next round goes on with the rest
            log.exception("cannot work out a status")

    def _now(self) -> float:
        """The API server's time. Within a round it runs as the monotonic clock does."""
        return time.monotonic() + self._offset

    def _follow_the_clock(self) -> None:
        offset = self._client.clock.offset
        step = offset - self._offset
        self._offset = offset
        if abs(step) >= SMALLEST_STEP:
            log.info("following the API server's clock", step_seconds=round(step))
            self.state.clock_stepped(step)
            self._background = BackgroundWrites(self._reconciler, self._executor)

    def _apply_updates(self) -> Iterator[None]:
        self._updates_applied += len(self._queue.updates)
        for _ in range(len(self._queue.updates)):
            try:
                self._queue.updates.popleft()(self._now())
            except Exception:
                log.exception("cannot take in an object")
            yield None
        for model, name in self.state.store.redefined:
            if model is kinds.CLUSTER_QUEUE.model and name not in self.state.catalog.cluster_queues:
                self._metrics.forget(name)
            elif model is kinds.LOCAL_QUEUE.model:
                self._metrics.local_queue_changed(name)

    async def _take_over(self) -> bool:
        """Keep the model warm, and say whether it is time to lead."""
        if not self._has_listed():
            return False
        await self._work_through(self._reconciler.follow(self._now()))
        self._follow_topologies()
        if not self.synced.is_set():
            self._synced_at = time.monotonic()
            self.synced.set()
        if not self._may_write or not self._has_listed():
            return False
        self._reconciler.take_over()
        self.leading.set()
        return True

    async def _work_through(self, steps: Iterable[Task | ReconcileError | CycleError | None]) -> bool:
        """Send each task, and let other work in now and then. Returns whether anything was decided."""
        decided = False
        for step in steps:
            ended = self._reconciler.accounts.records
            while ended:
                log.info(RECORD_EVENT, **dump(ended.pop()))
            if isinstance(step, Task):
                if step.decisions:
                    decided = True
                self._send(step)
            elif isinstance(step, CycleError):
                log.error("cannot schedule a cohort tree", root=step.key, exc_info=step.error)
                self._metrics.cycle_failed(step.key)
            elif step:
                log.error("cannot reconcile a Workload", workload=step.key, exc_info=step.error)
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
                await self._deliver(self._executor.perform(self._backlog.popleft()))
        finally:
            self._senders -= 1

    async def _deliver(self, request: Request) -> None:
        update = await request
        if update:
            self._queue.put(update)
