"""A StatefulSet's scale-up, which waits under a key of its own, beside other features."""

import pytest

from tests.answers.test_stops import told
from tests.lifecycle.story import quota
from tests.pods.story import PodStory
from tidegate.api import kinds


@pytest.mark.parametrize(("cpu", "gated"), [(5, ["db-1"]), (6, ["db-1", "small"])])
def test_a_scale_up_gets_a_reservation_only_if_it_could_fit_beside_its_own_set(cpu, gated):
    story = PodStory()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(cpu) | {"reserveAfterSeconds": 5})
    story.stateful_set("db", 1, cpu=3)
    story.pod("other")
    story.scale("db", 2)
    story.wait(10)
    story.pod("small")
    assert story.gated() == gated


def test_the_name_under_which_a_scale_up_holds_others_up_can_be_asked_about():
    story = PodStory()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"queueingStrategy": "StrictFIFO"})
    story.stateful_set("db", 1, cpu=3)
    story.scale("db", 2)
    story.pod("behind")
    name = f"{story.workload('db').metadata.key}/scale-up"
    assert name in told(story, "pod/behind")
    assert told(story, name) == told(story, "statefulset/db")
