"""Jobs that start with fewer pods than they want. Most opt out of resizing, so that only admission is at work."""

import pytest

from tests.support.team import PREEMPTING
from tidegate.api.names import COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION, MIN_PARALLELISM_ANNOTATION, RESIZE_ANNOTATION
from tidegate.kube.errors import ApiError

FIXED = {RESIZE_ANNOTATION: "false"}


async def test_victims_are_chosen_for_the_reduced_count(team):
    await team.queue(cpu=7, **PREEMPTING)
    await team.start("untouchable", 2, priority=90)
    await team.start("victim", 4, priority=10)
    await team.submit("wide", 12, minimum=2, priority=50)
    await team.runs(untouchable=2, victim=0, wide=5)
    await team.is_told("wide", "Started", "5", "12")
    assert (team.pods_ever("untouchable"), team.peak_cpu) == (2, 7)


async def test_nobody_is_preempted_for_a_job_whose_minimum_cannot_be_had(team):
    await team.queue(cpu=5, **PREEMPTING)
    await team.start("untouchable", 3, priority=90)
    await team.start("spared", 2, priority=10)
    assert (await team.enqueue("wide", 12, minimum=3, priority=50))["reason"] == "WaitingForQuota"
    assert not team.workload("spared").condition("Evicted")


async def test_a_job_starts_at_exactly_its_minimum_and_restarts_below_it_when_less_work_is_left(team):
    await team.queue(cpu=3)
    await team.start("wide", 5, minimum=3, gets=3, completions=5, annotations=FIXED)
    await team.end_pods("wide", 3)
    await team.is_charged(2)
    await team.edit("Workload", "wide", spec={"active": False})
    await team.runs(wide=0)
    await team.set_cpu(2)
    await team.is_charged(0)
    await team.edit("Workload", "wide", spec={"active": True})
    await team.runs(wide=2)

    # The minimum is now above the parallelism, which matters only to an edit of the minimum itself.
    await team.edit("Job", "wide", metadata={"labels": {"owner": "vision"}})
    with pytest.raises(ApiError, match="job-min-parallelism"):
        await team.edit("Job", "wide", metadata={"annotations": {MIN_PARALLELISM_ANNOTATION: "6"}})


async def test_a_partly_admitted_job_is_charged_the_lesser_of_its_count_and_the_work_left(team):
    await team.queue(cpu=4)
    await team.start("wide", 7, minimum=2, gets=4, completions=7, annotations=FIXED)
    await team.set_cpu(5)
    await team.end_pods("wide", 2)  # 5 left to do, which is more than its count
    await team.shows("Job", "wide", "status", succeeded=2)
    await team.start("beside", 1)
    await team.runs(wide=4)
    await team.is_charged(4 + 1)
    await team.end_pods("wide", 4)
    await team.is_charged(1 + 1)


async def test_a_suspended_job_gets_its_parallelism_back_and_returns_at_any_size(team):
    await team.queue(cpu=3, **PREEMPTING)
    await team.start("wide", 9, minimum=2, gets=3, priority=10, annotations=FIXED)
    await team.start("urgent", 3, priority=90)
    await team.shows("Job", "wide", "spec", suspend=True, parallelism=9)
    await team.set_cpu(10)
    await team.runs(wide=7, urgent=3)


async def test_completions_follow_the_admitted_count_and_are_restored(team):
    await team.queue(cpu=3)
    follow = {COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true"}
    await team.submit("ranks", 5, minimum=2, completions=5, completionMode="Indexed", annotations=follow)
    await team.shows("Job", "ranks", "spec", suspend=False, parallelism=3, completions=3)
    await team.edit("Workload", "ranks", spec={"active": False})
    await team.shows("Job", "ranks", "spec", suspend=True, parallelism=5, completions=5)
