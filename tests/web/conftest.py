import asyncio
import contextlib
import itertools
import socket
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.async_api import expect

from tests.web.browser import chromium
from tidegate.answers.snapshot import ClusterReading
from tidegate.cli.live.alone import Latest
from tidegate.web.feed import Feed
from tidegate.web.server import HOST, serving

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as running:
        yield running


@pytest.fixture
async def page(browser):
    """A tab that must neither throw, nor break its security policy, nor ask any other server for anything."""
    context, faults = await browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    context.on("request", lambda sent: sent.url.startswith((f"http://{HOST}:", "file:")) or faults.append(sent.url))
    yield await context.new_page()
    await context.close()
    assert faults == []


PHONE = {"width": 390, "height": 800}


def row(page, words):
    return page.locator(".row", has_text=words)


def reading(model):
    """What a reader would find in a cluster that has the model's queues and Jobs."""
    jobs = (job.source for job in model.jobs.by_key.values())
    return ClusterReading(replace(model.snapshot, objects=[*model.snapshot.objects, *jobs]), [])


@pytest.fixture
async def serve(monkeypatch):
    """Serves a model. What is put in `news` is the next reading, and `at` makes the link to a view."""

    monkeypatch.setattr("tidegate.web.feed.POLL", 0.05)

    async def start(model, events=()):
        async def history(job):
            if site.events_fault:
                raise site.events_fault
            return list(events)

        async def readings():
            for number in itertools.count():
                found = await news.get()
                if isinstance(found, ClusterReading):  # a reading's time is its version
                    found = found._replace(snapshot=replace(found.snapshot, now=found.snapshot.now + number / 1000))
                yield found

        news = asyncio.Queue()
        news.put_nowait(reading(model))
        latest = Latest(readings())
        stack.push_async_callback(latest.close)
        feed = Feed(latest.ask, history, "default")
        link = await stack.enter_async_context(serving(feed, socket.create_server((HOST, 0))))
        address = link.partition("#")[0]
        site = SimpleNamespace(link=link, address=address, token=link.partition("=")[2], news=news, events_fault=None)
        site.at = lambda view="", **choices: f"{address}#/{view}?{urlencode(choices | {'token': site.token})}"
        return site

    async with contextlib.AsyncExitStack() as stack:
        yield start
