"""What ends while no controller runs is counted up to its own end, whatever its kind."""

import pytest

from tests.kinds.operators import KindsStory
from tests.lifecycle.story import Story
from tests.pods.story import PodStory
from tidegate.api import kinds
from tidegate.api.timestamps import from_seconds, to_seconds
from tidegate.integrations.pods.member import QUEUED_POD

OUTAGE = 1000


def come_back(story):
    story.api.now += OUTAGE
    story.restart()
    story.wait()
    story.wait()


def counted_until(story):
    (record,) = story.accounts.records
    return to_seconds(record.usage.until)


def remove_pods(story):
    for name in list(story.api.objects[kinds.POD]):
        story.api.remove(kinds.POD, name)


def condition(type_, moment):
    return {"conditions": [{"type": type_, "status": "True", "lastTransitionTime": from_seconds(moment)}]}


def terminated(moment):
    return {"containerStatuses": [{"name": "main", "state": {"terminated": {"finishedAt": from_seconds(moment)}}}]}


@pytest.mark.parametrize(
    ("kind", "status_at"),
    [
        ("JobSet", lambda end: condition("Completed", end)),
        ("PyTorchJob", lambda end: condition("Succeeded", end)),
        ("MPIJob", lambda end: condition("Failed", end)),
        ("RayJob", lambda end: {"jobDeploymentStatus": "Failed", "endTime": from_seconds(end)}),
    ],
)
def test_a_described_kind_is_counted_up_to_its_end(kind, status_at):
    story = KindsStory()
    story.send(kind)
    end = story.api.now + 7
    story.api.patch(story.kind, "train", {"status": {"ended": True} | status_at(end)})
    remove_pods(story)
    come_back(story)
    assert counted_until(story) == end


@pytest.mark.parametrize("given", ["yesterday", 5, None, "2999-01-01T00:00:00Z"])
def test_an_end_that_makes_no_sense_is_taken_to_be_now(given):
    story = KindsStory()
    story.send("RayJob")
    back_at = story.api.now + OUTAGE
    story.api.patch(story.kind, "train", {"status": {"ended": True, "jobDeploymentStatus": "Failed", "endTime": given}})
    remove_pods(story)
    come_back(story)
    assert back_at <= counted_until(story) <= story.api.now


@pytest.mark.parametrize("outage", [False, True])
def test_pods_that_outlive_their_job_are_counted_until_they_stop(outage):
    story = KindsStory()
    story.send("MPIJob")
    story.api.patch(story.kind, "train", {"status": {"ended": True} | condition("Succeeded", story.api.now)})
    if outage:
        come_back(story)
    story.wait(10)
    stopped_at = story.api.now
    story.pods_stop(all_of_them=True)
    assert stopped_at <= counted_until(story) <= story.api.now


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("status_at", [terminated, lambda end: condition("DisruptionTarget", end)])
def test_a_pod_is_counted_up_to_its_end(status_at, deleted):
    story = PodStory()
    story.pod("one")
    end = story.api.now + 7
    if deleted:
        story.api.delete(QUEUED_POD, "one")
    story.api.patch(QUEUED_POD, "one", {"status": {"phase": "Failed"} | status_at(end)})
    come_back(story)
    assert counted_until(story) == end


def test_a_group_is_counted_up_to_the_end_of_its_last_pod():
    story = PodStory()
    story.group("g", 2)
    end = story.api.now + 7
    story.api.patch(QUEUED_POD, "g-0", {"status": {"phase": "Succeeded"} | terminated(end)})
    story.api.patch(QUEUED_POD, "g-1", {"status": {"phase": "Succeeded"} | terminated(end - 5)})
    come_back(story)
    assert counted_until(story) == end


def test_a_job_that_is_deleted_is_counted_up_to_then():
    story = Story()
    story.submit("job", 2)
    end, workload = story.api.now + 7, story.workload("job").metadata.name
    story.api.remove(kinds.JOB, "job")
    story.api.patch(kinds.WORKLOAD, workload, {"metadata": {"deletionTimestamp": from_seconds(end)}})
    remove_pods(story)
    come_back(story)
    assert counted_until(story) == end
