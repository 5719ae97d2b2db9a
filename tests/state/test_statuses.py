"""What queues show, and what keeps a Workload out of its queue."""

import pytest

from tests.lifecycle.story import Story, quota
from tidegate.api import kinds, names
from tidegate.state import queue_rules
from tidegate.status.queues import cluster_queue_status, local_queue_status


def status_of(story, name="q"):
    return cluster_queue_status(story.api.get(kinds.CLUSTER_QUEUE, name), story.state, story.api.now)


def test_a_queue_shows_what_it_holds_and_what_it_could_still_borrow():
    story = Story(cpu=20)
    story.queue("small", quota(2, capability=8))
    assert status_of(story, "small").allocated == {"cpu": "0"}
    story.submit("runs", 6, labels={names.QUEUE_LABEL: "small"})
    story.submit("waits", 6, labels={names.QUEUE_LABEL: "small"})
    status = status_of(story, "small")
    assert (status.allocated, status.idle, status.share) == ({"cpu": "6"}, {"cpu": "2"}, "750m")
    assert (status.pending_workloads, status.admitted_workloads) == (1, 1)
    assert status.flavors_usage[0].resources[0].borrowed == "4"
    assert story.workload("runs").status.pod_share == "125m"
    local = local_queue_status(story.api.get(kinds.LOCAL_QUEUE, "small"), story.state, story.api.now)
    assert (local.allocated, local.pending_workloads) == ({"cpu": "6"}, 1)


def test_a_guarantee_is_not_idle_for_anyone_else():
    story = Story(cpu=1)
    story.queue("guarded", quota(5, guarantee=3))
    assert (status_of(story).idle, status_of(story, "guarded").idle) == ({"cpu": "3"}, {"cpu": "6"})


def test_only_the_share_is_clamped_when_quota_is_cut():
    story = Story()
    story.submit("job", 4)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(1))
    status = status_of(story)
    assert (status.allocated, status.idle, status.share, story.running()) == (
        {"cpu": "4"},
        {"cpu": "0"},
        "1",
        {"job": 4},
    )


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"stopPolicy": "Hold"}, "Stopped"),
        ({"admissionChecksStrategy": {"admissionChecks": [{"name": "nowhere"}]}}, "AdmissionCheckNotFound"),
        (quota(2, guarantee=4, capability=1), "Invalid"),
        ({"concurrentAdmissionPolicy": {"migration": {"mode": "TryPreferredFlavors"}}}, "Invalid"),
    ],
)
def test_a_queue_in_trouble_goes_inactive_alone(spec, reason):
    story = Story()
    story.queue("troubled", quota(2) | spec)
    story.submit("stuck", 1, labels={names.QUEUE_LABEL: "troubled"})
    story.submit("fine", 1)
    (active,) = status_of(story, "troubled").conditions
    assert (active.status, active.reason, story.running()) == ("False", reason, {"fine": 1})


def test_a_missing_queue_priority_class_is_reported_and_stops_nothing():
    story = Story()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"priorityClassName": "gold"})
    story.submit("job", 1)
    assert story.running() == {"job": 1}
    assert any("gold" in condition.message for condition in status_of(story).conditions)


@pytest.mark.parametrize(
    ("label", "kind", "body"),
    [
        (names.QUEUE_LABEL, kinds.LOCAL_QUEUE, {"spec": {"clusterQueue": "q"}}),
        (names.PRIORITY_CLASS_LABEL, kinds.WORKLOAD_PRIORITY_CLASS, {"value": 1}),
    ],
)
def test_a_job_is_told_what_is_missing_and_starts_when_that_appears(label, kind, body):
    story = Story()
    story.submit("job", 1, labels={label: "late"})
    obstacle = story.state.store.records[story.workload("job").metadata.key].obstacle
    assert (obstacle.reason, f"no {kind.kind} late" in obstacle.message) == ("Misconfigured", True)
    story.create(kind, "late", **body)
    assert story.running() == {"job": 1}


def test_a_namespace_is_served_once_its_labels_match_the_selector():
    story = Story()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"namespaceSelector": {"matchLabels": {"paid": "yes"}}})
    story.submit("job", 1)
    assert story.running() == {}
    story.create(kinds.NAMESPACE, "team", metadata={"labels": {"paid": "yes"}})
    assert story.running() == {"job": 1}


def test_the_workloads_of_a_held_local_queue_are_not_pending():
    story = Story()
    story.edit(kinds.LOCAL_QUEUE, "q", spec={"stopPolicy": "Hold"})
    story.submit("job", 1)
    assert status_of(story).pending_workloads == 0


def test_flavors_are_listed_in_the_order_of_the_spec():
    story = Story()
    flavors = [{"name": name, "resources": [{"name": "cpu", "nominalQuota": 1}]} for name in ("spot", "any")]
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}]})
    assert [flavor.name for flavor in status_of(story).flavors_usage] == ["spot", "any"]


@pytest.mark.parametrize(("kind", "reader"), [(kinds.CLUSTER_QUEUE, "queue_rules"), (kinds.COHORT, "cohort_rules")])
def test_a_bug_in_reading_the_rules_of_one_object_stops_no_other(monkeypatch, kind, reader):
    def bottomless(obj, *more):
        return (bottomless if obj.metadata.name == "odd" else sound)(obj, *more)

    sound, story = getattr(queue_rules, reader), Story()
    monkeypatch.setattr(queue_rules, reader, bottomless)
    story.create(kinds.COHORT, "odd" if kind is kinds.COHORT else "even", spec={})
    story.queue("odd", quota(1) | {"cohortName": "odd"})
    story.submit("job", 4)
    assert story.running() == {"job": 4}
    assert "RecursionError" in status_of(story, "odd").conditions[0].message


@pytest.mark.parametrize(("name", "rebuilt"), [("unrelated", False), ("of-the-queue", True)])
def test_a_priority_class_rebuilds_the_trees_only_if_a_queue_names_it(name, rebuilt):
    story = Story()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"priorityClassName": "of-the-queue"})
    tree = story.state.scheduler.queues["q"].tree
    story.create(kinds.WORKLOAD_PRIORITY_CLASS, name, value=7)
    queue = story.state.scheduler.queues["q"]
    assert (queue.tree is not tree, queue.rules.priority) == (rebuilt, 7 * rebuilt)
