"""Jobs that were created while no webhook answered are charged, and stopped only if they do not fit."""

import pytest

from tests.lifecycle.story import Story, job
from tests.lifecycle.test_misbehaviour import outcome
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


@pytest.mark.parametrize("obstacle", ["blockAdmission", "check"])
def test_one_that_is_found_running_and_fits_is_not_stopped(obstacle):
    story = Story(
        cpu=100,
        **({"wait_for_pods_ready": {"timeout": "5m", "blockAdmission": True}} if obstacle == "blockAdmission" else {}),
    )
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    if obstacle == "check":
        story.require_check()
    else:
        story.handmade("starting", 1)
    create_in_an_outage(story, found=2)
    assert suspensions(story) == []


def test_a_work_queue_that_is_found_running_and_fits_is_not_failed_for_a_check():
    story = Story(cpu=100)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.require_check()
    story.api.create(kinds.JOB, job("drain", 3, completions=None, suspend=False, labels={names.QUEUE_LABEL: None}))
    story.run_job_controller()
    story.api.remove(kinds.POD, next(iter(story.api.objects[kinds.POD])))
    story.api.patch(kinds.JOB, "drain", {"status": {"succeeded": 1}})
    story.restart()
    story.wait(1)
    assert outcome(story, "drain") == []


def watch_as_the_controller_does(story):
    """Its watch of pods has the selector kueue.x-k8s.io/podset."""

    class Selected(type(story.api.unseen[kinds.POD])):
        def append(self, event):
            if names.POD_SET_LABEL in getattr(event, "metadata", event).labels:
                super().append(event)

    story.api.unseen[kinds.POD] = Selected()
    restart = story.restart

    def restart_with_selector():
        pods = story.api.objects[kinds.POD]
        story.api.objects[kinds.POD] = {n: p for n, p in pods.items() if names.POD_SET_LABEL in p["metadata"]["labels"]}
        restart()
        story.api.objects[kinds.POD] = pods
        story.api.unseen[kinds.POD] = Selected(story.api.unseen[kinds.POD])

    story.restart = restart_with_selector


def test_the_pods_of_a_found_job_keep_their_quota_when_it_is_deleted():
    story = Story()
    watch_as_the_controller_does(story)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    create_in_an_outage(story, found=4)
    story.submit("next", 4)
    story.api.remove(kinds.JOB, "found")  # --cascade=orphan, or a long grace period
    story.wait(60)
    assert len(story.api.objects[kinds.POD]) <= 4


def test_a_found_job_that_does_not_fit_does_not_start_beside_its_old_pods():
    story = Story()
    watch_as_the_controller_does(story)
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.pods_stop = lambda: None
    create_in_an_outage(story, found=6)
    story.wait(10)
    assert len(story.api.objects[kinds.POD]) == 6
