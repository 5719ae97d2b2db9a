"""Fixtures for the tests on the real node. `plane` and `team` replace those of the sandbox."""

import contextlib
import os

import pytest

from tests.chart.test_release import reviewed
from tests.node.chart import Chart
from tests.node.machine import layout
from tests.support.team import new_team
from tests.support.view import World
from tidegate.kube.client import connect
from tidegate.sandbox.plane import Plane
from tidegate.sandbox.processes import Processes
from tidegate.sandbox.programs import programs

_IS_INSIDE = layout.INSIDE in os.environ

if not _IS_INSIDE:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
async def plane():
    if not _IS_INSIDE:
        pytest.fail("These tests run only in the node's namespaces. Use `make node`.", pytrace=False)
    async with connect(layout.KUBECONFIG) as client:
        with contextlib.closing(Processes(layout.HOME)) as processes:
            yield Plane(layout.HOME, await programs(), layout.KUBECONFIG, client, processes)


@pytest.fixture
async def world(plane):
    """The cluster, with the chart installed."""
    chart = Chart(plane)
    if not await chart.is_installed():
        await chart.install()
    running = World(plane)
    yield running
    await running.close()
    logs = await chart.logs()
    print(logs[-4000:])
    assert "Traceback" not in logs


@pytest.fixture
async def team(world):
    async with new_team(world) as fresh:
        await reviewed(fresh)
        yield fresh
        # pytest shows these only if the test has failed.
        print(await fresh.kubectl("get", "pods"))
        print(await fresh.kubectl("events", "--types=Warning"))
        for pod in fresh.all("pods"):
            with contextlib.suppress(AssertionError):  # the pod may be gone, or not have started
                print(await fresh.kubectl("logs", "--prefix", "--timestamps", "--tail=60", pod.metadata.name))
