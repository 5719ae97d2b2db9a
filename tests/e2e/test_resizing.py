"""Running Jobs grow and shrink, and only the pods at stake are touched."""

import re

import pytest

from tests.support.team import PREEMPTING
from tidegate.api.names import HOLD_ANNOTATION, RESIZE_ANNOTATION
from tidegate.kube.errors import ApiError
from tidegate.sandbox.node import STOP_SECONDS


async def test_a_job_starts_small_grows_shrinks_and_kubectl_tells_the_story(team):
    await team.queue(cpu=3, **PREEMPTING)
    await team.start("train", 8, minimum=2, gets=3, priority=10)
    assert re.search(r"\b3\s+8\b|\b3/8\b", await team.kubectl("get", "workloads"))

    await team.set_cpu(8)
    await team.runs(train=8)
    assert team.pods_ever("train") == 8

    await team.start("hotfix", 3, priority=90)
    await team.runs(train=5)
    await team.is_told("train", "Shrunk")
    story = await team.kubectl("describe", "job", "train")
    assert re.search(r"Started .*3 of 8", story)
    assert re.search(r"Grew .*8", story)
    assert re.search(r"Shrunk .*5.*hotfix", story)

    await team.delete("hotfix")
    await team.runs(train=8)
    assert (team.pods_ever("train"), team.peak_cpu) == (8 + 3, 8)


async def test_freed_quota_moves_only_once_the_pods_have_stopped_and_is_kept_for_its_job(team):
    await team.queue(cpu=5, **PREEMPTING)
    await team.start("train", 5, minimum=1, priority=10, behaviour={STOP_SECONDS: "2"})
    await team.submit("urgent", 2, priority=90)
    await team.runs(train=3)
    resize = team.workload("train").status["resize"]
    assert resize["target"] == 3
    assert "urgent" in resize["forWorkload"]
    await team.submit("opportunist", 1, priority=10)
    await team.runs(train=3, urgent=2, opportunist=0)
    assert (team.pods_ever("opportunist"), team.peak_cpu) == (0, 5)


async def test_a_job_is_evicted_only_when_shrinking_to_its_minimum_is_not_enough(team):
    await team.queue(cpu=6, **PREEMPTING)
    await team.start("train", 6, minimum=3, priority=10)
    await team.start("first", 3, priority=90)
    await team.runs(train=3)
    await team.start("second", 1, priority=90)
    await team.shows("Job", "train", "spec", suspend=True, parallelism=6)


async def test_a_job_grows_by_borrowing_and_returns_only_what_the_owner_needs(team):
    await team.queue(cpu=2, cohort="both")
    await team.start("train", 6, minimum=1, gets=2)
    await team.queue("owner", cpu=4, cohort="both")
    await team.runs(train=6)
    await team.start("rightful", 1, queue="owner")
    await team.runs(train=5)
    assert (team.pods_ever("train"), team.peak_cpu) == (6, 6)


async def test_growth_is_a_loan_that_a_waiting_equal_calls_in(team):
    await team.queue(cpu=2)
    await team.start("train", 9, minimum=2, gets=2)
    await team.enqueue("peer", 3)
    await team.set_cpu(4)
    await team.runs(train=4, peer=0)
    assert team.workload("train").status["resize"]["loanAbove"] == 2
    await team.set_cpu(5)
    await team.runs(train=2, peer=3)
    assert team.peak_cpu <= 5


async def test_a_job_that_opts_out_keeps_its_size(team):
    await team.queue(cpu=2)
    await team.start("fixed", 5, minimum=1, gets=2, annotations={RESIZE_ANNOTATION: "false"})
    await team.set_cpu(5)
    await team.shows("ClusterQueue", "main", "status", allocated={"cpu": "2"}, idle={"cpu": "3"})
    with pytest.raises(ApiError, match="parallelism"):
        await team.edit("Job", "fixed", spec={"parallelism": 4})


async def test_a_users_edit_changes_the_wanted_size_and_never_passes_the_quota(team):
    await team.queue(cpu=4)
    await team.start("train", 3, minimum=1)
    assert (await team.edit("Job", "train", spec={"parallelism": 10}))["spec"]["parallelism"] == 3
    await team.runs(train=4)
    assert team.workload("train").spec["podSets"][0]["count"] == 10
    assert (await team.edit("Job", "train", spec={"parallelism": 2}))["spec"]["parallelism"] == 2
    await team.is_charged(2)
    assert team.pods_ever("train") == 4


async def test_a_job_without_a_minimum_queues_again_at_its_new_size(team):
    await team.queue(cpu=3)
    await team.start("rigid", 2)
    assert (await team.edit("Job", "rigid", spec={"parallelism": 3}))["spec"]["suspend"] is True
    await team.runs(rigid=3)
    await team.is_charged(3)
    assert team.peak_cpu == 3


async def test_a_held_job_stops_leaves_its_quota_to_others_and_resumes(team):
    await team.queue(cpu=2)
    await team.start("train", 4, minimum=1, gets=2, priority=90)
    await team.edit("Job", "train", metadata={"annotations": {HOLD_ANNOTATION: "true"}})
    await team.start("other", 1, priority=10)
    await team.shows("Job", "train", "spec", suspend=True, parallelism=4)
    await team.edit("Job", "train", metadata={"annotations": {HOLD_ANNOTATION: None}})
    await team.runs(train=1, other=1)


@pytest.mark.parametrize("flags", [(), ("--server-side", "--force-conflicts")], ids=["client-side", "server-side"])
@pytest.mark.parametrize("suspend", [{}, {"suspend": True}], ids=["plain", "suspended"])
async def test_applying_the_manifest_again_restarts_no_pod(team, flags, suspend):
    await team.create("ResourceFlavor", "north", spec={"nodeLabels": {"zone": "north"}})
    await team.queue(resourceGroups=team.quota(north={"cpu": 3}))
    manifest = team.manifest("train", 6, minimum=2, **suspend)
    await team.kubectl("apply", "-f-", *flags, manifest=manifest)
    await team.runs(train=3)

    output = await team.kubectl("apply", "-f-", *flags, manifest=manifest)
    assert (HOLD_ANNOTATION in output) == bool(suspend)
    spec = (await team.client.get(team.path("Job", "train")))["spec"]
    assert (spec["parallelism"], spec["suspend"]) == (3, False)

    await team.edit("ClusterQueue", "main", spec={"resourceGroups": team.quota(north={"cpu": 9})})
    await team.runs(train=6)
    assert team.pods_ever("train") == 6
