"""Fixtures for tests that need a real control plane. Each pytest process starts one when it is first asked for.

- `plane`: Kubernetes alone.
- `controller`: Tidegate, on a second plane. A module sets `CONFIGURATION = {...}` for settings of its own.
- `team`: a namespace on that second plane, with helpers; see support/team.py.
"""

import pytest

from tests.support.children import let_children_receive_signals
from tests.support.shared import SharedController
from tests.support.team import new_team
from tidegate.sandbox.plane import control_plane


def pytest_configure():
    let_children_receive_signals()


@pytest.fixture(scope="session")
async def plane(tmp_path_factory):
    async with control_plane(tmp_path_factory.mktemp("plane")) as running:
        yield running


@pytest.fixture(scope="session")
async def shared_controller(tmp_path_factory):
    async with control_plane(tmp_path_factory.mktemp("managed")) as running:
        shared = SharedController(running)
        yield shared
        await shared.close()


@pytest.fixture
async def controller(shared_controller, request):
    await shared_controller.ensure(getattr(request.module, "CONFIGURATION", {}))
    yield shared_controller
    shared_controller.assert_sound()


@pytest.fixture
async def team(controller):
    async with new_team(controller.world) as fresh:
        yield fresh
