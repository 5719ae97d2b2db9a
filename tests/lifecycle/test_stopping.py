"""Quota moves, and pods are added, only when the pods that were told to stop have stopped."""

import pytest

from tests.lifecycle.story import Story, job
from tidegate.api import kinds, names

HOLD = {"annotations": {names.HOLD_ANNOTATION: "true"}}


def live_pods(story):
    return len(story.api.objects[kinds.POD])


def test_quota_is_kept_for_two_seconds_after_a_start_in_which_pods_may_still_appear():
    story = Story()
    story.pods_get_ready = False
    story.api.create(kinds.JOB, job())
    story.wait(0)
    story.api.patch(kinds.JOB, "job", {"metadata": HOLD})
    story.wait(1.9)
    assert story.charged() == 4
    story.wait(0.2)
    assert story.charged() == 0


def test_quota_is_kept_for_a_while_if_the_jobs_status_counts_pods_that_we_do_not_see():
    story = Story()
    story.submit("job", 4)
    story.job_controller_runs = False
    story.edit(kinds.JOB, "job", metadata=HOLD)
    story.pods_stop(all_of_them=True)
    assert story.charged() == 4
    story.wait(30)
    assert story.charged() == 0


@pytest.mark.parametrize("late", [set(), {kinds.POD}])
def test_a_job_that_its_owner_shrinks_and_at_once_grows_again_waits_for_its_stopping_pods(late):
    story = Story(cpu=5)
    story.late = late
    story.submit("job", 5, least=1)
    story.api.patch(kinds.JOB, "job", {"spec": {"parallelism": 2}})  # its wanted size is 5 again before we look
    story.run_job_controller()
    for pod in story.api.pods_of(story.job("job").metadata.uid, stopping=False):
        story.api.remove(kinds.POD, pod)
    story.wait()
    assert (story.running(), live_pods(story)) == ({"job": 2}, 5)
    story.pods_stop()
    assert (story.running(), live_pods(story)) == ({"job": 5}, 5)


def test_a_job_that_was_suspended_behind_our_back_starts_again_only_when_its_pods_have_stopped():
    story = Story()
    story.late = {kinds.POD}
    story.submit("job", 4)
    story.edit(kinds.JOB, "job", spec={"suspend": True})
    assert (story.running(), live_pods(story)) == ({}, 4)
    story.pods_stop()
    assert story.running() == {"job": 4}


@pytest.mark.parametrize("manual_selector", [False, True])
def test_orphaned_pods_are_charged_after_a_restart(manual_selector):
    story = Story()
    story.submit("orphaning", 4, manualSelector=manual_selector)
    story.submit("next", 4)
    story.api.patch(kinds.WORKLOAD, story.workload("orphaning").metadata.name, {"metadata": {"ownerReferences": None}})
    story.api.delete(kinds.JOB, "orphaning")
    story.restart()
    story.wait(60)
    assert (story.running(), story.charged()) == ({}, 4)
    story.pods_stop(all_of_them=True)
    assert story.running() == {"next": 4}


def test_a_workload_whose_job_is_gone_is_not_preempted_since_nothing_would_stop_its_pods():
    story = Story(cpu=4)
    story.submit("other", 2)
    story.submit("orphaning", 2)
    orphan = story.workload("orphaning").metadata.name
    story.api.delete(kinds.JOB, "orphaning")
    story.submit("urgent", 2, urgent=True)
    story.pods_stop()
    assert (story.condition(orphan, "Evicted"), story.running()) == (None, {"urgent": 2})


@pytest.mark.parametrize(("settled", "reason"), [("FailureTarget", "Failed"), ("SuccessCriteriaMet", "Succeeded")])
@pytest.mark.parametrize("cause", ["preemption", "hold", "deleted Workload"])
def test_a_job_whose_outcome_is_settled_is_only_waited_for(settled, reason, cause):
    story = Story()
    story.submit("ending", 4, least=1)
    story.edit(kinds.JOB, "ending", status={"conditions": [{"type": settled, "status": "True"}]})
    story.writes.clear()
    story.submit("next", 4, urgent=cause == "preemption")
    if cause == "hold":
        story.edit(kinds.JOB, "ending", metadata=HOLD)
    elif cause == "deleted Workload":
        story.api.delete(kinds.WORKLOAD, story.workload("ending").metadata.name)
    story.wait()
    assert (story.running(), story.condition("ending", "Evicted")) == ({}, None)
    story.pods_stop()
    assert story.running() == {"next": 4}
    assert [write for write in story.writes if write.target.name == "ending"] == []
    assert cause == "deleted Workload" or story.condition("ending", "Finished") == ("True", reason)
