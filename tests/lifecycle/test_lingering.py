"""Pods that outlive their ended job are charged until anyone needs their quota. Then they are deleted."""

import pytest

from tests.kinds.operators import KindsStory, pods_of
from tests.lifecycle.story import quota
from tests.lifecycle.test_topology import KindsOnNodes
from tidegate.api import kinds, names


def end_with_the_server_running(story):
    story.send("TFJob")
    for pod in pods_of(story.api, story.stored["metadata"]["uid"], "worker"):
        story.api.remove(kinds.POD, pod)
    story.report(ended=True, conditions=[{"type": "Succeeded", "status": "True"}])
    story.wait(10)


@pytest.fixture
def story():
    """A TFJob has succeeded, and its parameter server of 1 cpu runs on, in a queue of 4 that never preempts."""
    story = KindsStory(cpu=4)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"preemption": {"withinClusterQueue": "Never"}})
    end_with_the_server_running(story)
    return story


def test_they_run_on_while_nobody_needs_their_quota(story):
    story.submit("other", 3)
    story.wait(3600)
    assert (story.sizes(), story.running(), story.charged()) == ({"ps": 1}, {"other": 3}, 4)


def test_they_are_not_deleted_for_one_that_could_not_start_anyway(story):
    story.submit("other", 2)
    story.submit("large", 3)
    assert story.sizes() == {"ps": 1}


def test_they_give_way_under_any_policy_and_only_then_is_their_quota_moved(story):
    story.submit("other", 4)
    assert (story.sizes(), story.running(), story.charged()) == ({}, {}, 1)
    story.pods_stop()
    assert story.running() == {"other": 4}
    assert story.condition("train", "Finished") == ("True", "Succeeded")


def test_they_give_way_to_a_borrower(story):
    story.queue("poor", quota(0))
    story.submit("other", 4, labels={names.QUEUE_LABEL: "poor"})
    story.pods_stop()
    assert story.running() == {"other": 4}


def test_they_go_before_a_job_that_still_works(story):
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"preemption": {"withinClusterQueue": "LowerPriority"}})
    story.submit("other", 3)
    story.submit("urgent", 1, urgent=True)
    story.pods_stop()
    assert (story.sizes(), story.running()) == ({}, {"other": 3, "urgent": 1})


def test_a_drain_deletes_them(story):
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"stopPolicy": "HoldAndDrain"})
    story.pods_stop()
    assert (story.sizes(), story.charged()) == ({}, 0)


@pytest.mark.parametrize("cohort", ["all", "another"])
@pytest.mark.parametrize(("pods", "left"), [(3, {"ps": 1}), (4, {})])
def test_they_give_up_their_node_to_any_cohort_that_needs_it(cohort, pods, left):
    story = KindsOnNodes({"a1": 4})
    story.queue("far", quota(9) | {"cohortName": cohort})
    end_with_the_server_running(story)
    story.submit("other", pods, labels={names.QUEUE_LABEL: "far"})
    story.pods_stop()
    assert (story.sizes(), story.running()) == (left, {"other": pods})


def test_they_give_way_to_a_job_that_could_start_small_beside_them(story):
    story.submit("other", 4, least=1)
    assert story.sizes() == {}
    story.pods_stop()
    assert story.running() == {"other": 4}


def test_they_give_up_their_node_to_a_job_that_could_start_small_beside_them():
    story = KindsOnNodes({"a1": 4})
    end_with_the_server_running(story)
    story.submit("other", 4, least=1)
    assert story.sizes() == {}


def test_a_job_starts_small_at_once_beside_stopping_pods_if_it_needs_none_of_theirs(story):
    story.submit("leaving", 2)
    story.edit(kinds.JOB, "leaving", metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.submit("other", 3, least=1)
    assert (story.sizes(), story.running()) == ({"ps": 1}, {"other": 1})
