"""When a copy of the controller is made, what it sees, and that none is left behind."""

import asyncio
import os
import signal
import socket

import pytest

from tests.lifecycle.story import Story, job
from tests.properties.world import NAMESPACE
from tidegate.api import kinds
from tidegate.api.nesting import load_json
from tidegate.api.visibility.questions import PAGE, RECENT, STATUS, Question
from tidegate.kube.turns import FloodError
from tidegate.state.rehearsal import Rehearsal
from tidegate.visibility import frozen
from tidegate.visibility.forks import Fork, ForkError
from tidegate.visibility.frozen import FrozenController
from tidegate.visibility.limits import PER_SECOND, USER_AT_ONCE, USER_PER_SECOND, Limits
from tidegate.visibility.replies import Asked

# Other tests leave threads behind. The controller has few, and its copies take none of their locks.
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


class Source:
    """A story, as the running controller."""

    def __init__(self):
        self.story = Story(cpu=1)
        self.state = self.story.state
        self.changes = 0
        self.in_round = asyncio.Lock()

    def send(self, name):
        self.story.api.create(kinds.JOB, job(name, 1))
        self.story.wait(0)
        self.changes += 1

    def use_up(self):
        return Rehearsal.taking_over(self.story._process.reconciler, self.story.api.now)


@pytest.fixture
async def copies(monkeypatch):
    """Yields a source, its FrozenController, and the list of the forks that it makes."""
    made = []
    start = Fork.start

    async def counted(prepare):
        made.append(await start(prepare))
        return made[-1]

    monkeypatch.setattr(Fork, "start", counted)
    monkeypatch.setattr(frozen, "REST_PER_SECOND_FORKING", 0)
    monkeypatch.setattr(frozen, "RECENT", 60)
    monkeypatch.setattr(frozen, "LONGEST_LIFE", 60)
    source = Source()
    controller = FrozenController(source)
    yield source, controller, made
    controller.close()


async def jobs_in(controller, query=()):
    reply = await controller.ask(Asked(Question(STATUS, NAMESPACE, "jobs", dict(query)), None))
    status = load_json(reply.body)["status"]
    return len(status["running"] + status["waiting"])


async def has_ended(pid):
    async with asyncio.timeout(10):
        while True:
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                return True
            await asyncio.sleep(0.01)


async def test_an_answer_has_every_change_before_it_unless_a_recent_one_will_do(copies):
    source, controller, made = copies
    assert made == []
    source.send("a")
    assert [await jobs_in(controller) for _ in range(3)] == [1, 1, 1]
    assert len(made) == 1
    source.send("b")
    assert await jobs_in(controller, RECENT) == 1
    assert await jobs_in(controller) == 2
    assert len(made) == 2
    assert await has_ended(made[0]._pid)


async def test_a_copy_that_was_short_of_cores_serves_pages_for_longer_and_tells_them(copies, monkeypatch):
    source, controller, made = copies
    monkeypatch.setattr(frozen, "RECENT", 0)
    await jobs_in(controller)
    made[0].starved_for = 1000
    source.send("a")
    assert await jobs_in(controller, RECENT) == 0
    frame = await controller.ask(Asked(Question(PAGE, NAMESPACE, "frame", dict(RECENT)), None))
    assert 0 < load_json(frame.body)["renewedInSeconds"] <= frozen.OLDEST
    assert await jobs_in(controller) == 1


async def test_questions_that_come_during_a_round_wait_for_its_end_and_share_one_copy(copies):
    source, controller, made = copies
    async with source.in_round:
        asking = asyncio.gather(*(jobs_in(controller) for _ in range(10)))
        await asyncio.sleep(0.01)
        source.send("a")
        assert made == []
    assert await asking == [1] * 10
    assert len(made) == 1


async def test_a_copy_ends_once_nobody_asks(copies, monkeypatch):
    _, controller, made = copies
    monkeypatch.setattr(frozen, "LONGEST_LIFE", 0)
    await jobs_in(controller)
    assert await has_ended(made[0]._pid)


@pytest.mark.parametrize(("fate", "errors"), [(signal.SIGKILL, (EOFError, OSError)), (signal.SIGSTOP, TimeoutError)])
async def test_a_copy_that_dies_or_hangs_is_replaced(copies, monkeypatch, fate, errors):
    _, controller, made = copies
    await jobs_in(controller)
    os.kill(made[0]._pid, fate)
    with monkeypatch.context() as patch:
        patch.setattr(frozen, "LONGEST_ANSWER", 0.05 if fate == signal.SIGSTOP else 20)
        with pytest.raises(errors):
            await jobs_in(controller)
    assert await jobs_in(controller) == 0
    assert await has_ended(made[0]._pid)


async def test_a_fork_reports_an_exception_and_keeps_no_port_of_its_parent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        fork = await Fork.start(lambda: lambda number: 1 / number)
        assert await fork.call(2) == 0.5
    socket.create_server(address).close()
    with pytest.raises(ForkError, match="ZeroDivisionError"):
        await fork.call(0)
    fork.close()


def test_a_flood_uses_up_its_own_share_first(monkeypatch):
    monkeypatch.setattr("tidegate.kube.turns.time.monotonic", lambda: 1000.0)
    limits = Limits()

    def answered(user):
        count = 0
        for _ in range(2 * PER_SECOND):
            try:
                with limits.turn_of(user):
                    count += 1
            except FloodError:
                pass
        return count

    counts = [answered(user) for user in ("flooder", "second", "third")]
    assert counts == pytest.approx([USER_PER_SECOND, PER_SECOND - USER_PER_SECOND, 0], abs=1)


def test_only_so_many_questions_wait():
    limits = Limits()
    waiting = [limits.turn_of("user") for _ in range(USER_AT_ONCE)]
    for turn in waiting:
        turn.__enter__()
    with pytest.raises(FloodError, match=f"{USER_AT_ONCE} at once"), limits.turn_of("user"):
        pass
    waiting[0].__exit__(None, None, None)
    with limits.turn_of("user"):
        pass


def test_a_user_has_one_fit_at_a_time():
    limits = Limits()
    with limits.turn_of("user", is_long=True):
        with limits.turn_of("user"), limits.turn_of("other", is_long=True):
            pass
        with pytest.raises(FloodError, match="your last fit"), limits.turn_of("user", is_long=True):
            pass
    with limits.turn_of("user", is_long=True):
        pass


async def test_no_work_is_done_for_a_question_that_has_waited_too_long(copies, monkeypatch):
    _, controller, made = copies
    monkeypatch.setattr(frozen, "LONGEST_WAIT", -1)
    with pytest.raises(TimeoutError):
        await jobs_in(controller)
    assert made == []
