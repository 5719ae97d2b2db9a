import asyncio
import contextlib
from dataclasses import dataclass, field

import pytest
from aiohttp import web

from tests.support.proxy import expire, fall_silent, hang, refuse, send_event, status
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.kube import watch as watching
from tidegate.kube.errors import Unreachable
from tidegate.kube.parsing import Parser
from tidegate.kube.watch import list_all, watch


@dataclass(slots=True, kw_only=True)
class Numbers(Object):
    """A ConfigMap, read so strictly that a test can store one that does not parse."""

    data: dict[str, int] = field(default_factory=dict)


NUMBERS = Kind(Numbers, "configmaps", "v1", namespaced=True)


class Recorder:
    def __init__(self):
        self.calls = asyncio.Queue()

    def changed(self, obj):
        self.calls.put_nowait(("changed", obj.metadata.name, obj.data))

    def deleted(self, metadata):
        self.calls.put_nowait(("deleted", metadata.name))

    def listed(self, keys):
        self.calls.put_nowait(("listed", {key.partition("/")[2] for key in keys}))

    def unreadable(self, metadata, cause):
        self.calls.put_nowait(("unreadable", metadata.name, cause.partition(":")[0]))

    async def gets(self, *calls):
        assert [await asyncio.wait_for(self.calls.get(), 30) for _ in calls] == list(calls)


@pytest.fixture
def put(plane, namespace, maps):
    async def put(name, **data):
        metadata = {"name": name, "labels": {"test": namespace}}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        await plane.client.apply(f"{maps}/{name}", body)

    return put


@pytest.fixture
async def start(client, namespace):
    tasks = []

    def start(**options):
        sink = Recorder()
        tasks.append(asyncio.create_task(watch(client, NUMBERS, sink, label_selector=f"test={namespace}", **options)))
        return sink

    yield start
    for task in tasks:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def lists(proxy):
    return sum(method == "GET" for method, _ in proxy.requests)


async def test_a_sink_gets_what_exists_then_each_change(plane, maps, put, start):
    await put("a", n="1")
    sink = start()
    await sink.gets(("changed", "a", {"n": 1}), ("listed", {"a"}))
    await put("a", n="2")
    await plane.client.delete(f"{maps}/a")
    await sink.gets(("changed", "a", {"n": 2}), ("deleted", "a"))


async def test_an_unreadable_object_stops_neither_a_list_nor_a_watch(plane, maps, put, start):
    await put("a", n="one")
    await put("b", n="2")
    sink = start()
    await sink.gets(("unreadable", "a", "data.n"), ("changed", "b", {"n": 2}), ("listed", {"a", "b"}))
    await put("b", m="two")
    await plane.client.delete(f"{maps}/a")
    await put("c")
    await sink.gets(("unreadable", "b", "data.m"), ("deleted", "a"), ("changed", "c", {}))


async def test_list_all_reads_every_page_and_skips_the_unreadable(client, proxy, namespace, put, monkeypatch):
    monkeypatch.setattr(watching, "PAGE_SIZE", 2)
    for name in "abcde":
        await put(name, n="bad" if name == "c" else "1")
    assert [found.metadata.name for found in await list_all(client, NUMBERS, namespace=namespace)] == list("abde")
    assert lists(proxy) == 3


async def test_pages_shrink_to_a_size_in_bytes(client, proxy, namespace, put, monkeypatch):
    monkeypatch.setattr(watching, "FIRST_PAGE_SIZE", 3)
    monkeypatch.setattr(watching, "PAGE_BYTES", 100)
    for name in "abcde":
        await put(name)
    assert [found.metadata.name for found in await list_all(client, NUMBERS, namespace=namespace)] == list("abcde")
    assert lists(proxy) == 3


async def test_a_list_whose_continuation_expired_starts_over(proxy, put, start, monkeypatch):
    monkeypatch.setattr(watching, "PAGE_SIZE", 1)
    await put("a")
    await put("b")
    proxy.inject(refuse(410), "GET", "continue=")
    await start().gets(("changed", "a", {}), ("changed", "a", {}), ("changed", "b", {}), ("listed", {"a", "b"}))


async def test_an_event_of_several_megabytes_arrives(plane, maps, namespace, start):
    sink = start()
    await sink.gets(("listed", set()))
    big = {"name": "big", "labels": {"test": namespace}, "annotations": {"text": "<" * 250_000}}  # 6 bytes each in JSON
    await plane.client.create(maps, {"metadata": big, "data": {"n": "<" * 400_000}})
    await sink.gets(("unreadable", "big", "data.n"))


async def test_after_a_410_the_list_tells_what_was_deleted_meanwhile(plane, proxy, maps, put, start):
    await put("a")
    await put("b")
    stuck = proxy.inject(hang, "WATCH")
    proxy.inject(expire, "WATCH")
    sink = start()
    await sink.gets(("changed", "a", {}), ("changed", "b", {}), ("listed", {"a", "b"}))
    await stuck.spent()
    await plane.client.delete(f"{maps}/a")
    proxy.cut_watches()
    await sink.gets(("changed", "b", {}), ("listed", {"b"}))


@pytest.mark.parametrize("fault", [refuse(429, retry_after=0), send_event("ERROR", status(429))], ids=["429", "event"])
async def test_a_broken_watch_resumes_where_it_was_without_listing(proxy, put, start, fault):
    sink = start()
    await sink.gets(("listed", set()))
    await put("a")
    await sink.gets(("changed", "a", {}))
    refusals = proxy.inject(fault, "WATCH", times=2)
    proxy.cut_watches()
    await put("b")
    await refusals.spent()
    await put("c")
    await sink.gets(("changed", "b", {}), ("changed", "c", {}))
    assert lists(proxy) == 1


async def garble(proxy, request):
    return web.Response(text="<html>\n")


@pytest.mark.parametrize("fault", [refuse(500), send_event("ERROR", status(504)), garble], ids=["500", "504", "junk"])
async def test_a_watch_that_fails_in_any_other_way_lists_again(proxy, put, start, fault):
    await put("a")
    proxy.inject(fault, "WATCH")
    listing = ("changed", "a", {}), ("listed", {"a"})
    await start().gets(*listing, *listing)


async def test_a_failed_list_is_tried_again(proxy, start):
    proxy.inject(refuse(503), "GET", times=2)
    await start().gets(("listed", set()))
    assert lists(proxy) == 3


@pytest.mark.parametrize("headers_sent", [False, True])
async def test_a_silent_watch_is_given_up(proxy, put, start, headers_sent):
    proxy.inject(fall_silent if headers_sent else hang, "WATCH")
    sink = start(idle_limit=0.5)
    await sink.gets(("listed", set()))
    await put("a")
    await sink.gets(("changed", "a", {}))


async def test_a_bookmark_moves_the_watch_on_and_stays_hidden_from_the_sink(plane, proxy, maps, put, start):
    bookmarked = asyncio.get_running_loop().create_future()

    async def bookmark(proxy, request):
        version = (await plane.client.create(maps, {"metadata": {"name": "unwatched"}}))["metadata"]["resourceVersion"]
        bookmarked.set_result(version)
        return await send_event("BOOKMARK", {"metadata": {"resourceVersion": version}})(proxy, request)

    proxy.inject(bookmark, "WATCH")
    sink = start()
    version = await bookmarked
    await put("a")
    await sink.gets(("listed", set()), ("changed", "a", {}))
    assert f"resourceVersion={version}&" in proxy.requests[-1][1]


async def test_a_sink_that_raises_ends_the_watch(client):
    sink = Recorder()
    sink.listed = lambda keys: 1 / 0
    with pytest.raises(ZeroDivisionError):
        await watch(client, NUMBERS, sink, label_selector="no=match")


def test_an_answer_that_is_not_json_counts_as_a_broken_connection():
    with pytest.raises(Unreachable, match="garbled"):
        Parser(Numbers).page(b"<html>")
