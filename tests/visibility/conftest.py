import contextlib

import pytest

from tests.support.team import new_team
from tidegate.api.visibility.questions import STATUS, Question
from tidegate.kube.errors import ApiError
from tidegate.kube.questions import ask_controller


@pytest.fixture
async def neighbour(controller):
    async with new_team(controller.world) as fresh:
        yield fresh


@pytest.fixture
async def served(team):
    """Waits until the API server passes questions on, which takes a moment after the controller's start."""

    async def is_served():
        with contextlib.suppress(ApiError):
            return await ask_controller(team.client, Question(STATUS, team.namespace, "queues"))
        return None

    await team.plane.processes.until(is_served, "kube-apiserver")


async def share_queue(team, neighbour, name="main"):
    """Give the neighbour a LocalQueue that leads to the team's ClusterQueue."""
    await neighbour.create("LocalQueue", name, spec={"clusterQueue": team.own("main")})
