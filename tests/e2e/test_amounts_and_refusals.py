"""How the API server and kubectl pass on an outsized quota and a refusal."""

import pytest

from tests.e2e.test_answers import tidegate
from tests.support.team import container
from tidegate.kube.errors import Forbidden


async def test_quotas_beyond_64_bits_admit_and_are_shown(team):
    endless = team.quota(standard={"cpu": 1, "ephemeral-storage": "2000000000Ti"})
    await team.queue("other", resourceGroups=endless, cohortName=team.own("all"))
    await team.queue(resourceGroups=endless, cohortName=team.own("all"))
    await team.start("train", pod={"containers": [container(cpu=1, **{"ephemeral-storage": "1Ti"})]})
    await team.shows("ClusterQueue", "main", "status", allocated={"cpu": "1", "ephemeral-storage": "1Ti"})
    assert "8Ei" in await tidegate(team, "status", "--wide")


async def test_a_refusal_is_forbidden_and_names_its_cause(team):
    with pytest.raises(Forbidden, match="queue-name") as refusal:
        await team.submit("train", queue="a_b")
    assert refusal.value.reason == "Forbidden"
