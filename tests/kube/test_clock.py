import time

import pytest

from tidegate.kube.client import ServerClock

DATE, SECONDS = "Thu, 01 Jan 2026 00:00:00 GMT", 1767225600


@pytest.mark.parametrize(("before", "after"), [(90, 1), (-600, -0.25), (0.5, 0.5)])
def test_an_answer_moves_the_clock_no_further_than_it_must(before, after):
    clock = ServerClock()
    clock.offset = SECONDS + before
    clock.observe(DATE, sent_at=0, received_at=0.25)
    assert clock.offset == SECONDS + after


@pytest.mark.parametrize("date", ["", "soon"])
def test_an_answer_without_a_date_changes_nothing(date):
    clock = ServerClock()
    before = clock.offset
    clock.observe(date, 0, 1)
    assert clock.offset == before


def test_a_step_of_the_wall_clock_does_not_move_it(monkeypatch):
    clock = ServerClock()
    before = clock.now()
    monkeypatch.setattr(time, "time", lambda: before - 600)
    assert clock.now() >= before


async def test_a_client_follows_the_api_server(client, proxy):
    proxy.clock_ahead = -3600
    await client.get("/version")
    assert client.clock.now() - time.time() == pytest.approx(-3600, abs=60)
