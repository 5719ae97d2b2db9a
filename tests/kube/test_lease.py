import asyncio
import time

import pytest

from tests.support.proxy import forward, hang, lose_answer, refuse
from tidegate.kube.lease import Lease, LeaseLost

FOR_EVER = float("inf")


@pytest.fixture
def path(namespace):
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/lead"


@pytest.fixture
def first(client, namespace):
    """Behind the fault proxy, and slow to give up."""
    return Lease(client, namespace, "lead", "first", duration=600, renew_deadline=6, retry_period=0.05)


@pytest.fixture
def second(plane, namespace):
    return Lease(plane.client, namespace, "lead", "second", duration=600, renew_deadline=6, retry_period=0.05)


@pytest.fixture
async def background():
    tasks = []
    yield lambda work: tasks.append(asyncio.create_task(work)) or tasks[-1]
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def impatient(lease):
    lease.duration, lease.renew_deadline = 2, 1.5
    return lease


async def test_nothing_may_be_written_before_the_lease_is_held(first):
    with pytest.raises(LeaseLost):
        first.check()
    await first.acquire()
    first.check()


async def test_of_two_that_start_together_one_wins(first, second, background):
    _, waiting = await asyncio.wait([background(first.acquire()), background(second.acquire())], timeout=1.5)
    assert len(waiting) == 1


async def test_a_lease_that_is_renewed_is_never_taken(first, second, background):
    await impatient(first).acquire()
    keeping = background(first.keep())
    done, _ = await asyncio.wait([keeping, background(second.acquire())], timeout=2.5)
    assert not done


async def test_a_release_hands_over_without_waiting_for_the_lease_to_run_out(plane, path, first, second, background):
    await first.acquire()
    standing_by = background(second.acquire())
    await first.release()
    await asyncio.wait_for(standing_by, 30)
    spec = (await plane.client.get(path))["spec"]
    assert (spec["holderIdentity"], spec["leaseTransitions"]) == ("second", 1)
    with pytest.raises(LeaseLost):
        first.check()


async def test_a_leader_that_is_cut_off_stops_before_a_standby_starts(proxy, first, second, background):
    await impatient(first).acquire()
    proxy.inject(hang, times=FOR_EVER)
    keeping = background(first.keep())
    await second.acquire()
    with pytest.raises(LeaseLost, match=r"not renewed within 1\.5 s"):
        keeping.result()


async def test_a_leader_that_was_frozen_writes_nothing_on_waking(proxy, first):
    await impatient(first).acquire()
    proxy.requests.clear()
    time.sleep(first.renew_deadline)  # noqa: ASYNC251 - the whole loop stands still, as under SIGSTOP
    with pytest.raises(LeaseLost):
        await first.keep()
    await first.release()
    assert proxy.requests == []


@pytest.mark.parametrize("fault", [refuse(409), refuse(429), refuse(500), hang, lose_answer])
async def test_a_failed_renewal_is_tried_again(proxy, first, background, fault):
    await first.acquire()
    proxy.inject(fault, "PATCH")
    later = proxy.inject(refuse(503), "PATCH", times=2)
    keeping = background(first.keep())
    await later.spent()
    assert not keeping.done()
    first.check()


async def test_a_claim_whose_answer_was_lost_still_counts(proxy, first):
    rule = proxy.inject(lose_answer, "PATCH", r"lead$")
    await asyncio.wait_for(first.acquire(), 30)
    assert rule.hits == 1


async def test_a_holders_clock_is_not_believed(plane, path, first, second, background):
    await first.acquire()
    await plane.client.patch(path, {"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}})
    done, _ = await asyncio.wait([background(second.acquire())], timeout=0.5)
    assert not done


async def test_a_lease_given_to_another_is_not_released(plane, path, first):
    await first.acquire()
    await plane.client.patch(path, {"spec": {"holderIdentity": "other"}})
    await first.release()
    assert (await plane.client.get(path))["spec"]["holderIdentity"] == "other"


async def test_a_lease_given_to_another_is_lost(plane, path, first):
    await first.acquire()
    await plane.client.patch(path, {"spec": {"holderIdentity": "other"}})
    with pytest.raises(LeaseLost, match="held by other"):
        await first.keep()


async def test_deleting_the_lease_does_not_let_a_standby_in_at_once(plane, proxy, path, first, second, background):
    await second.acquire()
    looks = proxy.inject(forward, "GET", times=2)
    standing_by = background(first.acquire())
    await looks.spent()
    await plane.client.delete(path)
    await proxy.inject(forward, "GET", times=4).spent()
    assert not standing_by.done()
