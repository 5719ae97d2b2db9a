"""Places on nodes, while pods are turned down, do not stop, or are larger than their template."""

import pytest

from tests.lifecycle.story import TEMPLATE
from tests.lifecycle.test_placing import MAIN, Refusing, RefusingPods, requesting
from tests.lifecycle.test_topology import HOST, RACK, OnNodes
from tests.pods.story import PodStory
from tests.pods.test_groups import URGENT
from tidegate.api import kinds
from tidegate.lifecycle.refused_places import LONGEST_WAIT, PATIENCE, REMEMBERED


def test_a_replica_keeps_its_place_on_a_node_that_has_turned_another_down():
    story = RefusingPods({"a1": 2})
    story.stateful_set("db", 2)
    story.bind(**{"db-0": "a1"})
    story.node("a2", 1)
    story.refuse("db-1")
    story.wait(PATIENCE)
    story.wait()
    story.bind(**{"db-1": "a2"})
    assert story.sent() == {"db-0": "a1", "db-1": "a2"}
    story.delete("db-0", kind=kinds.ANY_POD)
    assert (story.sent(), story.condition("db", "Evicted")) == ({"db-0": "a1", "db-1": "a2"}, None)


def test_of_two_that_are_turned_down_with_one_place_to_spare_neither_is_stopped():
    story = RefusingPods({"a1": 4})
    for name in ("db", "kv"):
        story.stateful_set(name, 2)
        story.bind(**{f"{name}-0": "a1"})
    story.node("a2", 1)
    story.refuse("db-1")
    story.refuse("kv-1")
    story.api.now += PATIENCE
    story.wait()
    assert (story.stopping(), sorted(story.sent().values())) == ([], ["a1", "a1", "a1", "a2"])
    story.node("a3", 1)
    story.wait()
    assert sorted(story.sent().values()) == ["a1", "a1", "a2", "a3"]


@pytest.mark.parametrize("least", [None, 1])
def test_a_preemptor_takes_another_node_once_a_stop_is_overdue(least):
    story = OnNodes({"a1": 2, "b1": 2})
    story.submit("obeys", 2)
    story.submit("deaf", 2, least=least)
    sync = story.sync_job
    story.sync_job = lambda name: name == "deaf" or sync(name)
    story.refuses = lambda write: write.kind is kinds.POD
    story.submit("urgent", 1, urgent=True)
    assert story.condition("obeys", "Evicted") is None
    story.wait(60)
    story.restart()
    story.wait(60)  # a shrink that is ignored is tried as an eviction first
    story.pods_stop()
    assert (story.places("urgent"), story.places("deaf")) == ({"a1": 1}, {"b1": 2})


def test_a_container_that_the_cluster_adds_takes_room_though_no_quota_counts_it():
    story = OnNodes({"a1": 4}, resources={"excludeResourcePrefixes": ["memory"]})
    story.admit("job", 1)
    story.add_pods("job", x={})
    mesh = {"name": "mesh", "resources": {"requests": {"memory": "1Ti"}}}
    story.edit(kinds.ANY_POD, "x", spec={"containers": [MAIN, mesh], "nodeName": "a1"})
    story.admit("next", 1, template=requesting(TEMPLATE, cpu="1", memory="1Gi"))
    assert story.places("next") == {}
    story.end("x")
    assert story.places("next") == {"a1": 1}


def test_a_container_that_is_charged_takes_its_room_once():
    story = OnNodes({"a1": 4})
    story.admit("job", 1)
    story.add_pods("job", x={})
    story.edit(kinds.ANY_POD, "x", spec={"containers": [MAIN, MAIN | {"name": "mesh"}], "nodeName": "a1"})
    story.edit_workload("job", status={"extraRequests": [{"name": "main", "resources": {"cpu": "1"}}]})
    story.admit("next", 9, minCount=1)
    assert story.places("next") == {"a1": 2}


@pytest.mark.parametrize("levels", [[RACK], [RACK, HOST]])
def test_a_pod_that_cannot_be_tried_elsewhere_does_not_keep_the_quota_for_good(levels):
    story = Refusing({"a1": 1}, levels, wait_for_pods_ready=None)
    story.admit("job", 1)
    story.add_pods("job", bare={})
    story.refuse("bare")
    story.wait(LONGEST_WAIT / 2)
    assert story.condition("job", "Evicted") is None
    story.wait(LONGEST_WAIT / 2)
    assert story.condition("job", "Evicted") == ("True", "NodeFailures")


def test_a_longer_timeout_for_its_pods_is_waited_for():
    story = Refusing({"a1": 1}, waitForPodsReady={"timeout": "2h"})
    story.admit("job", 1)
    story.add_pods("job", bare={})
    story.refuse("bare")
    story.wait(LONGEST_WAIT)
    assert story.condition("job", "Evicted") is None


def test_a_plain_pod_that_is_turned_down_is_deleted_in_the_end():
    story = RefusingPods({"a1": 1}, wait_for_pods_ready=None)
    story.pods_get_ready = False
    story.pod("lone")
    story.refuse("lone")
    story.wait(LONGEST_WAIT)
    assert story.stopping() == ["lone"]


def drained():
    """db-2 has lost its node to a drain, and no other has room."""
    story = RefusingPods({"a1": 2, "a2": 1})
    story.stateful_set("db", 3)
    story.bind(**story.sent())
    story.edit(kinds.NODE, "a2", spec={"unschedulable": True})
    story.delete("db-2", kind=kinds.ANY_POD)
    story.restart()
    story.wait(86400)
    return story


def test_the_replicas_that_run_outlast_a_drain_that_leaves_one_no_room():
    story = drained()
    assert (story.sent(), story.stopping()) == ({"db-0": "a1", "db-1": "a1"}, [])
    story.edit(kinds.NODE, "a2", spec={"unschedulable": False})
    assert story.sent() == {"db-0": "a1", "db-1": "a1", "db-2": "a2"}


def test_a_set_that_lacks_a_node_can_be_scaled_down_and_preempted():
    story = drained()
    story.scale("db", 2)
    PodStory.end(story, *story.stopping(), phase="Failed")
    assert (story.places("db"), story.workload("db").status.unhealthy_nodes) == ({"a1": 2}, ())
    story = drained()
    story.pod("urgent", labels=URGENT)
    assert story.condition("db", "Evicted") == ("True", "Preempted")


def test_a_set_with_no_replica_left_on_a_node_gives_its_quota_back():
    story = drained()
    story.lose("a1")
    assert story.condition("db", "Evicted") == ("True", "NodeFailures")


def test_a_replica_that_waits_for_a_node_is_tried_again_on_one_that_turned_it_down_long_ago():
    story = RefusingPods({"a1": 1, "a2": 1})
    story.stateful_set("db", 2)
    story.bind(**{"db-0": "a1"})
    story.node("a3", 1)
    story.refuse("db-1")
    story.wait(PATIENCE)
    story.wait()
    story.bind(**{"db-1": "a3"})
    story.edit(kinds.NODE, "a3", spec={"unschedulable": True})
    story.delete("db-1", kind=kinds.ANY_POD)
    assert story.sent() == {"db-0": "a1"}
    story.wait(REMEMBERED)
    assert story.sent() == {"db-0": "a1", "db-1": "a2"}


def test_a_job_whose_pods_in_the_way_cannot_be_deleted_is_evicted():
    story = OnNodes({"a1": 2, "a2": 2})
    story.submit("job", 4, least=2)
    for number, name in enumerate(story.api.objects[kinds.POD]):
        story.api.patch(kinds.POD, name, {"spec": {"nodeName": f"a{number % 2 + 1}"}})
        story.add_pods(story.workload("job").metadata.name, **{name: {}})
        story.bind(**{name: f"a{number % 2 + 1}"})
    story.refuses = lambda write: write.kind is kinds.POD
    large = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]}}
    story.submit("urgent", 1, urgent=True, template=large)
    assert story.workload("job").status.resize.target == 2
    story.wait(35)
    assert "could not be stopped, so all are" in story.told("job")[-1]


def test_a_job_without_pods_yet_gives_up_the_node_that_was_promised():
    story = OnNodes({"a1": 3, "a2": 2})
    story.job_controller_runs = False
    story.submit("job", 5, least=2)
    large = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}]}}
    story.submit("urgent", 1, urgent=True, template=large)
    story.wait(40)
    assert (story.places("job"), story.places("urgent")) == ({"a2": 2}, {"a1": 1})
