import asyncio

import pytest
from aiohttp.test_utils import make_mocked_request

from tidegate.api.settings import Health
from tidegate.runtime.process import supervised
from tidegate.runtime.serving import STALL_LIMIT, Probes


async def fails():
    raise KeyError("bug")


async def returns():
    pass


async def is_cancelled_from_within():
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("work", "error"), [(fails, KeyError), (returns, RuntimeError), (is_cancelled_from_within, RuntimeError)]
)
async def test_a_task_that_ends_in_any_way_ends_the_program(work, error):
    with pytest.RaisesGroup(error):
        async with supervised("work", work):
            await asyncio.Event().wait()


async def test_the_task_started_last_has_stopped_before_the_one_before_it_is_cancelled():
    stopped, running = [], asyncio.Event()

    async def work(name, winding_down):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(winding_down)
            stopped.append(name)

    async def program():
        async with supervised("lease", lambda: work("lease", 0)), supervised("lead", lambda: work("lead", 0.05)):
            running.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(program())
    await running.wait()
    task.cancel()
    await asyncio.wait([task])
    assert stopped == ["lead", "lease"]


@pytest.mark.parametrize(
    ("path", "missing", "stalled", "status", "text"),
    [
        ("/readyz", None, 0, 200, "ok"),
        ("/readyz", "a list", 0, 503, "waiting for a list"),
        ("/healthz", "a list", STALL_LIMIT, 200, "ok"),
        ("/healthz", None, STALL_LIMIT + 1, 503, "unattended for 121 s"),
        ("/other", None, 0, 404, "no such probe"),
    ],
)
async def test_a_probe_says_what_is_wrong(path, missing, stalled, status, text):
    answer = await Probes(Health(), lambda: missing, lambda: stalled).handle(make_mocked_request("GET", path))
    assert (answer.status, text in answer.text) == (status, True)
