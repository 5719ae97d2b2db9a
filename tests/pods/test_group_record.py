"""A group's deactivation and its backoff outlast the pods that they stop."""

from tests.pods.story import PodStory
from tidegate.integrations.pods.group_record import KEPT_FOR


def deactivated_group():
    story = PodStory()
    story.group("ring", 2)
    story.edit_workload("ring", spec={"active": False})
    story.pods_stop()
    assert (story.api.pods, story.charged()) == ({}, 0)
    return story


def test_the_new_pods_of_a_deactivated_group_wait_until_it_is_reactivated():
    story = deactivated_group()
    story.restart()
    story.group("ring", 2)
    story.wait(2 * KEPT_FOR)
    assert (story.gated(), story.workload("ring").spec.active) == (["ring-0", "ring-1"], False)
    story.edit_workload("ring", spec={"active": True})
    assert story.started() == [owner.name for owner in story.workload("ring").metadata.owner_references]
    assert story.gated() == []


def test_the_workload_goes_if_no_new_pod_comes():
    story = deactivated_group()
    story.wait(KEPT_FOR)
    story.wait()
    assert story.workloads() == []


def test_a_group_that_is_never_ready_pauses_and_then_reaches_its_limit():
    strategy = {"backoffBaseSeconds": 100, "backoffLimitCount": 1}
    story = PodStory(wait_for_pods_ready={"timeout": "30s", "requeuingStrategy": strategy})
    story.pods_get_ready = False

    def time_out():
        story.wait(30)
        story.pods_stop()
        story.group("ring", 2)

    story.group("ring", 2)
    time_out()
    assert story.started() == []
    story.wait(100)
    assert story.started() == ["ring-0", "ring-1"]
    time_out()
    assert (story.started(), story.workload("ring").spec.active) == ([], False)
