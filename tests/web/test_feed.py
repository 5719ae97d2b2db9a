"""How often a page asks the controller."""

import pytest

from tidegate.web import feed
from tidegate.web.feed import BUSY, Feed


@pytest.mark.parametrize(("renewed_in", "asks_again", "notes"), [(0, True, []), (20, False, [BUSY])])
async def test_a_page_does_not_poll_a_controller_that_will_have_no_news(monkeypatch, renewed_in, asks_again, notes):
    monkeypatch.setattr(feed, "POLL", 0.001)
    monkeypatch.setattr(feed, "LONGEST_WAIT", 0.3)
    asked = []

    async def ask(question):
        asked.append(question)
        return {"metadata": {"resourceVersion": "1"}, "status": {"notes": []}, "renewedInSeconds": renewed_in}

    state = await Feed(ask, None, "default").state("1")
    assert (len(asked) > 1, state["notes"]) == (asks_again, notes)
