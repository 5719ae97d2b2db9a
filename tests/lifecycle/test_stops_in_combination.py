"""Lingering pods and overdue stops beside the other features."""

import pytest

from tests.kinds.operators import KindsStory, pods_of
from tests.lifecycle.story import Story
from tests.lifecycle.test_misbehaviour import copy_a_pod, pass_time
from tidegate.api import kinds, names

BLOCK = {"wait_for_pods_ready": {"timeout": "5m", "blockAdmission": True}}


def end_tf_job(story):
    for pod in pods_of(story.api, story.stored["metadata"]["uid"], "worker"):
        story.api.remove(kinds.POD, pod)
    story.report(ended=True, conditions=[{"type": "Succeeded", "status": "True"}])


def test_an_ended_job_with_lingering_pods_does_not_block_admission():
    story = KindsStory(cpu=100, **BLOCK)
    story.send("TFJob")
    end_tf_job(story)
    story.submit("next", 1)
    story.wait(3600)
    story.wait(3600)
    assert story.running() == {"next": 1}


def test_an_overdue_stop_does_not_block_admission():
    story = Story(cpu=100, **BLOCK)
    story.submit("job", 2)
    original = next(iter(story.api.objects[kinds.POD].values()))
    story.edit(kinds.JOB, "job", metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.pods_stop()
    copy_a_pod(story, "late", original)
    story.job_controller_runs = True
    sync_job = story.sync_job
    story.sync_job = lambda name: name == "job" or sync_job(name)
    story.submit("next", 1)
    story.wait(3600)
    story.wait(3600)
    assert story.running() == {"next": 1}


def test_pods_that_outlive_a_job_whose_stop_was_overdue_are_deleted():
    story = KindsStory(cpu=4)
    story.send("TFJob")
    story.run_operators = lambda: None
    story.submit("urgent", 4, urgent=True)
    story.wait(70)
    assert story.condition("train", "StopOverdue")
    end_tf_job(story)
    for _ in range(4):
        story.wait(1000)
        story.pods_stop()
    assert story.running() == {"urgent": 4}


def with_lingering_pods(**settings):
    story = KindsStory(cpu=4, **settings)
    story.send("TFJob")
    end_tf_job(story)
    story.wait(10)
    return story


@pytest.mark.parametrize("case", ["strict", "fair", "check", "restart", "reserve", "backfill"])
def test_lingering_pods_give_way(case):
    story = with_lingering_pods(
        **({"fair_sharing": {"preemptionStrategies": ["LessThanInitialShare"]}} if case == "fair" else {})
    )
    spec = {"strict": {"queueingStrategy": "StrictFIFO"}, "reserve": {"reserveAfterSeconds": 1}}.get(case, {})
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=spec)
    if case == "check":
        story.require_check()
    annotations = {names.BACKFILL_ANNOTATION: "true"} if case == "backfill" else None
    story.submit("next", 4, annotations=annotations)
    if case == "restart":
        story.restart()
    pass_time(story, 60)
    if case == "check":
        story.answer_check("next", "Ready")
    assert story.running() == {"next": 4}
