"""Growing and shrinking, as they are carried out on a Job."""

import pytest

from tests.lifecycle.story import Story, job, quota
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.api.job import Job
from tidegate.integrations.batch_job import BatchJob

FOLLOW = {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true"}
OPT_IN, OPT_OUT = {names.RESIZE_ANNOTATION: "true"}, {names.RESIZE_ANNOTATION: "false"}
RANKED = {"completionMode": "Indexed", "completions": 4}
FAIL_JOB = {"podFailurePolicy": {"rules": [{"action": "FailJob"}]}}


@pytest.mark.parametrize(
    ("manifest", "resizable"),
    [
        (job(), False),
        (job(least=2), True),
        (job(least=2, annotations=OPT_OUT), False),
        (job(least=2, annotations=FOLLOW, **RANKED), False),
        (job(least=2, annotations=FOLLOW | OPT_IN, **RANKED), True),
        (job(least=2, **FAIL_JOB), False),
        (job(least=2, annotations=OPT_IN, **FAIL_JOB), True),
        (job(least=2, podFailurePolicy={"rules": [{"action": "Ignore"}]}), True),
        (job(least=2, completions=None), True),
        (job(least=2, completions=None, annotations=OPT_IN) | {"status": {"succeeded": 1}}, False),
    ],
)
def test_only_a_job_that_can_bear_it_is_resized(manifest, resizable):
    assert BatchJob(parse(Job, manifest)).resizable == resizable


@pytest.mark.parametrize(
    ("manifest", "status", "left"),
    [
        (job(completions=10), {"succeeded": 3, "failed": 2}, 7),
        (job(completions=None), {"succeeded": 1}, 3),
        (job(completions=10, completionMode="Indexed"), {"completedIndexes": "0,2-4", "failedIndexes": "9"}, 5),
        (job(pods=2, completions=2, completionMode="Indexed", annotations=FOLLOW), {"completedIndexes": "0,3-6"}, 2),
    ],
)
def test_work_left_is_what_is_neither_done_nor_failed_for_good(manifest, status, left):
    assert BatchJob(parse(Job, manifest | {"status": status})).work_left(4) == left


def test_the_events_tell_the_story():
    story = Story(cpu=3)
    story.submit("wide", 8, least=2)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(8))
    story.submit("urgent", 3, urgent=True)
    started, grew, shrunk = story.told("wide")
    assert "Started with 3 of 8" in started
    assert "Grew to 8" in grew
    assert f"Shrunk to 5 of 8 pods for Workload {story.workload('urgent').metadata.key}" in shrunk


@pytest.mark.parametrize("restart", [False, True])
def test_the_grant_falls_only_when_the_shrunk_pods_have_stopped(restart):
    story = Story(cpu=6)
    story.submit("wide", 6, least=2)
    story.submit("urgent", 4, urgent=True)
    if restart:
        story.restart()
    story.wait(60)
    assert (story.running(), story.charged()) == ({"wide": 2}, 6)
    story.pods_stop()
    assert (story.running(), story.charged()) == ({"wide": 2, "urgent": 4}, 6)


def test_the_grant_does_not_fall_while_a_pod_stops_and_a_finished_one_is_yet_to_be_replaced():
    story = Story(cpu=6)
    story.submit("wide", 6, least=2)
    story.submit("urgent", 1, urgent=True)
    story.job_controller_runs = False
    story.succeed("wide", 1)
    story.wait(60)
    assert (story.running(), story.condition("urgent", "Admitted")) == ({"wide": 5}, None)
    story.job_controller_runs = True
    story.pods_stop()
    assert (story.running(), story.charged()) == ({"wide": 5, "urgent": 1}, 6)


def test_with_resizing_off_a_job_keeps_the_size_that_it_started_with():
    story = Story(cpu=3, resize={"enabled": False})
    story.submit("wide", 8, least=2)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(8))
    assert story.running() == {"wide": 3}


def test_a_job_in_a_held_local_queue_does_not_grow():
    story = Story(cpu=3)
    story.submit("wide", 8, least=2)
    story.edit(kinds.LOCAL_QUEUE, "q", spec={"stopPolicy": "Hold"})
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(8))
    assert story.running() == {"wide": 3}


def test_a_job_behind_a_check_grows_back_only_to_the_size_that_was_checked():
    story = Story(cpu=5)
    story.require_check()
    story.submit("wide", 8, least=2)
    story.answer_check("wide", "Ready")
    story.submit("urgent", 2, urgent=True)
    story.pods_stop()
    assert story.running() == {"wide": 3}
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(20))
    assert story.running() == {"wide": 5}


def test_pods_that_were_added_by_growing_need_not_be_ready():
    story = Story(cpu=2, wait_for_pods_ready={"timeout": "1m"})
    story.submit("wide", 8, least=2)
    story.pods_get_ready = False
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(8))
    story.wait(600)
    assert (story.charged(), story.condition("wide", "Evicted")) == (8, None)


def test_a_chosen_pod_that_stays_after_all_is_tracked_again_before_another_is_deleted():
    story = Story()
    story.submit("train", 4, least=1, completionMode="Indexed")
    first, *_ = story.api.objects[kinds.POD]
    for name in story.api.objects[kinds.POD]:
        story.api.patch(kinds.POD, name, {"spec": {"nodeName": "node"}})
    story.api.patch(kinds.POD, first, {"metadata": {"finalizers": None}})
    story.submit("urgent", 1, urgent=True)
    assert story.api.get(kinds.POD, first).metadata.finalizers == (names.JOB_TRACKING_FINALIZER,)
    assert next(write for write in story.writes if write.kind is kinds.POD).target.name == first


def test_the_size_is_lowered_with_no_pause_after_the_chosen_pods_are_deleted():
    story = Story()
    story.submit("train", 4, least=1, completionMode="Indexed")
    for name in story.api.objects[kinds.POD]:
        story.api.patch(kinds.POD, name, {"spec": {"nodeName": "node"}})
    story.api.create(kinds.JOB, job("urgent", 1, labels={names.PRIORITY_CLASS_LABEL: "urgent"}))
    story.wait(0)
    assert [write.verb for write in story.writes if write.kind is kinds.POD] == ["patch", "delete"]
    assert story.job("train").spec.parallelism == 3
