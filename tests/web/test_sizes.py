"""The sizes that the page draws, as the controller writes them on Events."""

from tests.kinds.test_described import running
from tests.lifecycle.story import Story, quota
from tidegate.api import kinds
from tidegate.kube.events import turn_of
from tidegate.scheduling import MEETING


def sizes(story, name):
    turns = [turn_of(event) for event in story.events() if event["involvedObject"]["name"] == name]
    return [(turn["reason"], turn["pods"]) for turn in turns if turn["pods"] is not None]


def test_each_start_resize_and_stop_carries_the_size_of_all_pod_sets():
    story = running("PyTorchJob", cpu=3)
    story.set_cpu(5)
    story.wait(MEETING)
    story.submit("urgent", 2, urgent=True)
    story.pods_stop()
    story.submit("more", 3, urgent=True)
    assert sizes(story, "train") == [("Started", 3), ("Grew", 5), ("Shrunk", 3), ("Stopped", 0)]


def test_a_growth_that_is_refused_goes_back_to_the_size_before():
    story = Story(cpu=2)
    story.submit("train", 4, least=1)
    story.refuses = lambda write: write.kind is kinds.JOB
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(4))
    for _ in range(10):
        story.wait()
    assert sizes(story, "train") == [("Started", 2), ("Grew", 4), ("Shrunk", 2)]


def test_a_size_is_never_read_from_a_message():
    event = {"metadata": {}, "lastTimestamp": "2026-01-01T00:00:00Z", "reason": "Grew", "message": "Grew to 4 pods"}
    assert turn_of(event)["pods"] is None
