"""Jobs that were created while no webhook answered are charged, and stopped only if they do not fit."""

import pytest

from tests.lifecycle.story import Story, job
from tidegate.api import kinds, names


def create_in_an_outage(story, **sizes):
    story.api.now += 5
    for name, pods in sizes.items():
        story.api.create(kinds.JOB, job(name, pods, least=1, suspend=False, labels={names.QUEUE_LABEL: None}))
        story.api.now += 1
    story.run_job_controller()
    story.restart()
    for _ in range(10):
        story.wait(1)
    story.pods_stop()


def suspensions(story):
    return [write.target.name for write in story.writes if write.body.get("spec", {}).get("suspend")]


@pytest.mark.parametrize("everything", [False, True])
def test_they_join_the_default_queue_and_those_that_fit_are_not_disturbed(everything):
    story = Story(manage_jobs_without_queue_name=everything)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, fits=3, large=4)
    story.wait()
    assert (story.running(), story.charged(), suspensions(story)) == ({"fits": 3, "large": 1}, 4, ["large"])
    assert story.job("fits").metadata.labels[names.QUEUE_LABEL] == "default"


def test_the_oldest_keeps_running():
    story = Story()
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, old=4, new=4)
    assert (story.running(), suspensions(story)) == ({"old": 4}, ["new"])


def test_the_quota_of_one_that_was_found_running_moves_only_when_its_pods_have_stopped():
    story = Story()
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, found=4)
    story.submit("urgent", 4, urgent=True)
    assert story.running() == {}
    story.pods_stop()
    assert story.running() == {"urgent": 4}


def test_one_without_a_queue_is_stopped_where_every_job_needs_one():
    story = Story(manage_jobs_without_queue_name=True)
    create_in_an_outage(story, free=2)
    assert story.running() == {}


def test_one_from_before_the_default_queue_is_left_alone():
    story = Story()
    create_in_an_outage(story, early=9)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.restart()
    story.wait(10)
    assert (story.running(), story.writes) == ({"early": 9}, [])
