import asyncio
import math

import pytest

from tests.support.proxy import hang, lose_answer, refuse
from tidegate.kube.client import POOL_SIZE, RateLimit, connect
from tidegate.kube.errors import ApiError, Conflict, Forbidden, NotFound, Unreachable, error_from_answer
from tidegate.sandbox.plane import free_ports, kubeconfig_for

A = {"metadata": {"name": "a"}, "data": {"x": "1"}}


class Fenced(Exception):
    pass


def fence():
    raise Fenced


async def test_an_object_is_created_patched_read_and_deleted(client, maps):
    await client.create(maps, A)
    await client.patch(f"{maps}/a", {"data": {"x": None, "y": "ü"}})
    stored = await client.get(f"{maps}/a")
    assert stored["data"] == {"y": "ü"}
    assert {entry["manager"] for entry in stored["metadata"]["managedFields"]} == {"tidegate"}

    await client.delete(f"{maps}/a")
    with pytest.raises(NotFound, match=r'configmaps "a" not found \(404 NotFound\)'):
        await client.get(f"{maps}/a")


async def test_apply_takes_over_a_field_from_another_manager(client, maps):
    await client.create(maps, A, params={"fieldManager": "someone"})
    applied = await client.apply(f"{maps}/a", A | {"apiVersion": "v1", "kind": "ConfigMap", "data": {"x": "2"}})
    assert applied["data"] == {"x": "2"}


async def test_a_stale_write_is_a_conflict(client, maps):
    old = (await client.create(maps, A))["metadata"]["resourceVersion"]
    await client.patch(f"{maps}/a", {"data": {"x": "2"}})
    with pytest.raises(Conflict):
        await client.patch(f"{maps}/a", {"metadata": {"resourceVersion": old}, "data": {"x": "3"}})


async def test_a_429_is_retried_and_the_write_happens_once(client, proxy, maps):
    proxy.inject(refuse(429, retry_after=0), "POST", times=2)
    await client.create(maps, A)
    assert proxy.requests == [("POST", maps)] * 3


async def test_a_429_that_asks_for_more_patience_than_we_have_is_raised(client, proxy, maps):
    proxy.inject(refuse(429, retry_after=60), "POST")
    with pytest.raises(ApiError) as refusal:
        await client.create(maps, A)
    assert refusal.value.status == 429
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("status", [409, 500, 503])
async def test_other_failures_are_left_to_the_caller(client, proxy, maps, status):
    proxy.inject(refuse(status), "POST")
    with pytest.raises(ApiError, match=f"injected {status}"):
        await client.create(maps, A)
    assert len(proxy.requests) == 1


async def test_a_hung_request_ends_and_the_next_one_works(client, proxy, maps):
    rule = proxy.inject(hang, times=math.inf)
    with pytest.raises(Unreachable, match=r"no answer within 0\.2 s"):
        await client.get(maps, timeout=0.2)
    rule.lift()
    assert (await client.get(maps))["items"] == []


async def test_a_write_whose_answer_is_lost_is_not_sent_again(client, proxy, maps):
    await client.get(maps)  # on a reused connection, HTTP clients are tempted to retry
    proxy.inject(lose_answer, "POST")
    with pytest.raises(Unreachable):
        await client.create(maps, A)
    assert (await client.get(f"{maps}/a"))["data"] == A["data"]
    assert proxy.requests.count(("POST", maps)) == 1


async def test_a_server_that_is_down_is_named(tmp_path):
    server = f"https://127.0.0.1:{free_ports(1)[0]}"
    (tmp_path / "config").write_text(kubeconfig_for({"server": server}, {"token": "x"}))
    async with connect(tmp_path / "config") as client:
        with pytest.raises(Unreachable, match=f"cannot reach the API server at {server}"):
            await client.get("/version")


async def test_the_fence_stops_writes_but_not_reads_nor_a_separate_client(client, proxy, maps):
    client.before_write = fence
    with pytest.raises(Fenced):
        await client.create(maps, A)
    assert proxy.requests == []
    await client.separate().create(maps, A)
    assert (await client.get(f"{maps}/a"))["data"] == A["data"]


async def test_the_fence_is_asked_again_before_a_retry(client, proxy, maps):
    proxy.inject(refuse(429, retry_after=0), "POST")
    client.before_write = lambda: proxy.requests and fence()
    with pytest.raises(Fenced):
        await client.create(maps, A)
    assert len(proxy.requests) == 1


async def test_a_separate_client_is_served_while_the_pool_is_full(client, proxy, maps):
    rule = proxy.inject(hang, times=POOL_SIZE)
    hung = asyncio.gather(*(client.get(maps) for _ in range(POOL_SIZE)))
    await rule.spent()
    assert (await client.separate().get(maps))["items"] == []
    assert not hung.done()
    hung.cancel()
    await asyncio.gather(hung, return_exceptions=True)


async def test_a_token_gives_its_owners_rights_and_is_fetched_again_when_refused(client, namespace, maps):
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    await client.create(accounts, {"metadata": {"name": "robot"}})
    tokens = iter(["expired", (await client.create(f"{accounts}/robot/token", {"spec": {}}))["status"]["token"]])

    async def next_token():
        return next(tokens)

    with pytest.raises(Forbidden, match=f"system:serviceaccount:{namespace}:robot"):
        await client.with_token(next_token).get(maps)


async def test_a_token_that_stays_wrong_is_a_401(client, maps):
    with pytest.raises(ApiError, match="401 Unauthorized"):
        await client.with_token("wrong").get(maps)


def test_the_rate_limit_lets_a_burst_through_then_spaces_requests():
    limit = RateLimit(qps=10, burst=3)
    assert [limit.reserve(100) for _ in range(5)] == pytest.approx([0, 0, 0, 0.1, 0.2])
    assert [limit.reserve(200) for _ in range(4)] == pytest.approx([0, 0, 0, 0.1])


def test_an_error_page_from_a_load_balancer_becomes_one_line():
    assert str(error_from_answer(502, b"<h1>\nno upstream\n</h1>")) == "<h1> no upstream </h1> (502 Bad Gateway)"
