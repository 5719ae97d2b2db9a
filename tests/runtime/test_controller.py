"""The loop, in this process, so that a test can plant a bug in the core."""

import asyncio
import contextlib
from dataclasses import replace
from unittest.mock import AsyncMock, Mock

import pytest

from tests.runtime.test_metrics import scrape, values
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import LOCAL_QUEUE, WORKLOAD
from tidegate.api.meta import ObjectMeta
from tidegate.api.quantity import format_quantity
from tidegate.api.writes import Reread
from tidegate.runtime.controller import Controller
from tidegate.runtime.executor import Executor
from tidegate.runtime.install import Installer
from tidegate.runtime.metrics import Metrics, Origin
from tidegate.runtime.process import supervised
from tidegate.state.cluster import ClusterState
from tidegate.state.reconciler import Reconciler
from tidegate.state.store import WorkloadState
from tidegate.state.tasks import Task
from tidegate.status import queues


@contextlib.asynccontextmanager
async def leading(team, shared, **settings):
    """The queues must exist already, since the webhooks go down with the shared controller."""
    shared.kill()
    metrics = Metrics()
    loop = Controller(await Installer(team.client, Configuration()).prepare(), Configuration(**settings), metrics)
    async with supervised("watch", loop.watch), supervised("lead", loop.lead):
        await loop.leading.wait()
        yield loop, metrics


async def test_a_bug_that_one_object_sets_off_stops_no_other(team, controller, monkeypatch):
    def fussy(amount, resource):
        assert amount != 7000
        return format_quantity(amount, resource)

    await team.queue("odd", cpu=7)
    await team.queue(cpu=2)
    await team.start("first", 2, completions=2)
    monkeypatch.setattr("tidegate.runtime.controller.log", log := Mock())
    monkeypatch.setattr(queues, "format_quantity", fussy)
    async with leading(team, controller) as (loop, _):
        store, put = loop.state.store, loop.state.store.put
        monkeypatch.setattr(store, "put", lambda obj: 1 / 0 if obj.metadata.name == "bomb" else put(obj))
        await team.submit("bomb", queue=None, suspend=True)
        await team.end_pods("first", 2)
        await team.is_charged(0)
    assert {call.args[0] for call in log.exception.mock_calls} == {
        "cannot take in an object",
        "cannot work out a status",
    }


async def test_the_series_of_a_deleted_queue_go_with_it(team, controller):
    await team.queue(cpu=1)
    async with leading(team, controller) as (_, metrics):
        metrics.admitted(Origin(team.own("main"), "", ""), 1, None)
        assert values(await scrape(metrics), "kueue_admitted_workloads_total", cluster_queue=team.own("main")) == [1]
        await team.delete("main", "ClusterQueue")
        await team.is_active(status="False", reason="ClusterQueueDoesNotExist")
        assert team.own("main").encode() not in await scrape(metrics)


async def shows(metrics, expected, metric, **labels):
    async with asyncio.timeout(30):
        while values(await scrape(metrics), f"kueue_local_queue_{metric}", **labels) != expected:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def test_finished_workloads_are_counted_for_as_long_as_they_exist(team, controller):
    await team.queue(cpu=1)
    await team.start("job", 1, completions=1)
    async with leading(team, controller) as (_, metrics):
        await team.end_pods("job", 1)
        await shows(metrics, [1], "finished_workloads_total", namespace=team.namespace)
    async with leading(team, controller) as (_, metrics):
        await shows(metrics, [1], "finished_workloads", namespace=team.namespace)
        await team.client.delete(team.path("Workload"))
        await shows(metrics, [0], "finished_workloads", namespace=team.namespace)


async def test_the_series_of_a_deselected_local_queue_go_and_do_not_come_back(team, controller):
    await team.queue(cpu=1)
    await team.start("job", 1, completions=1)
    await team.shows("LocalQueue", "main", "status", reservingWorkloads=1)
    key = f"{team.namespace}/main"
    selector = {"matchExpressions": [{"key": "quiet", "operator": "DoesNotExist"}]}
    async with leading(team, controller, metrics={"localQueueMetrics": {"localQueueSelector": selector}}) as led:
        loop, metrics = led
        await team.end_pods("job", 1)
        await shows(metrics, [1], "finished_workloads_total", namespace=team.namespace)
        # The queue's own status write would undo the edit below, so wait until the watch has brought that back.
        store = loop.state.store
        async with asyncio.timeout(30):
            while store.catalog.local_queues[key].status.reserving_workloads or store._ahead:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        selected = loop.state.catalog.local_queues[key]
        deselected = replace(selected, metadata=replace(selected.metadata, labels={"quiet": "yes"}))
        watch = next(handler for handler in loop._handlers if handler._kind is LOCAL_QUEUE)
        watch.changed(deselected)  # no webhook is up to let a real edit through
        await shows(metrics, [], "status", namespace=team.namespace)
        watch.changed(selected)
        await shows(metrics, [1], "finished_workloads", namespace=team.namespace)
        await shows(metrics, [], "finished_workloads_total", namespace=team.namespace)


async def test_a_recursion_error_in_a_round_is_logged_and_the_work_is_taken_up_again(team, controller, monkeypatch):
    def fail_once(*_):
        del loop.state.scheduler.configure
        raise RecursionError

    await team.queue(cpu=2)
    await team.start("first", 2, completions=2)
    await team.enqueue("second", 2)
    monkeypatch.setattr("tidegate.runtime.controller.log", log := Mock())
    async with leading(team, controller) as (loop, _):
        loop.state.scheduler.configure = fail_once
        loop.state.store.redefined.add((ClusterQueue, team.own("main")))
        await team.end_pods("first", 2)
        await team.runs(second=2)
    assert log.exception.call_count == 1


async def test_an_answer_that_cannot_be_taken_in_still_ends_its_request(monkeypatch):
    reconciler, record = Reconciler(ClusterState(Configuration())), WorkloadState("team/odd", in_flight=1)
    monkeypatch.setattr(reconciler.state.store, "put_answer", Mock(side_effect=RecursionError))
    executor = Executor(Mock(request=AsyncMock(return_value=b"{}")), reconciler, Metrics())
    update = await executor.perform(Task(record, Reread(WORKLOAD, ObjectMeta(name="odd", namespace="team"))))
    with pytest.raises(RecursionError):
        update(100)
    assert (record.in_flight, record.retry_at > 100) == (0, True)
