"""A Job's way from its creation to its end."""

import pytest

from tests.lifecycle.story import TEMPLATE, Story, quota
from tests.properties.world import merged
from tidegate.api import kinds, names

PREBUILT = {names.PREBUILT_WORKLOAD_LABEL: "prebuilt"}


def test_a_job_that_fits_starts_in_three_writes():
    story = Story()
    story.submit("job", 4)
    first = [(write.verb, write.kind.kind) for write in story.writes[:3]]
    assert first == [("create", "Workload"), ("status", "Workload"), ("patch", "Job")]
    assert story.writes[2].body["spec"]["suspend"] is False
    assert "resourceVersion" in story.writes[2].body["metadata"]


def test_its_pods_are_sent_to_their_flavor_and_name_their_queues():
    story = Story()
    story.submit("job", 1)
    template = story.job("job").spec.template
    assert template["spec"]["nodeSelector"] == {"pool": "any"}
    labels = {names.POD_SET_LABEL: "main", names.LOCAL_QUEUE_LABEL: "q", names.CLUSTER_QUEUE_LABEL: "q"}
    assert template["metadata"]["labels"] == labels


@pytest.mark.parametrize(("succeeded", "charge"), [(1, 3), (3, 3), (4, 2)])
def test_it_is_charged_the_lesser_of_its_grant_and_the_work_left(succeeded, charge):
    story = Story(cpu=3)
    story.submit("job", 6, least=2, completions=6)
    for _ in range(succeeded):
        story.succeed("job", 1)
    assert story.charged() == charge


def test_it_restarts_below_its_minimum_when_less_work_is_left():
    story = Story(cpu=6)
    story.submit("job", 6, least=4, completions=6)
    story.succeed("job", 4)
    story.submit("urgent", 6, urgent=True, completions=6)
    story.pods_stop()
    story.succeed("urgent", 2)
    assert story.running() == {"urgent": 4, "job": 2}


def test_a_finished_workload_is_kept_for_as_long_as_the_configuration_says():
    story = Story(object_retention_policies={"workloads": {"afterFinished": "1m"}})
    story.submit("job", 2, completions=2)
    story.succeed("job", 2)
    assert story.condition("job", "Finished") == ("True", "Succeeded")
    assert (story.charged(), story.workload("job").metadata.finalizers) == (0, ())
    story.wait(60)
    assert story.api.objects[kinds.WORKLOAD] == {}


@pytest.mark.parametrize("ending", ["deleted", "failed"])
def test_a_job_that_has_ended_holds_its_quota_while_its_pods_live(ending):
    story = Story()
    story.submit("first", 4)
    story.submit("next", 4)
    if ending == "deleted":
        story.api.delete(kinds.JOB, "first")
    else:
        story.edit(kinds.JOB, "first", status={"active": 0, "conditions": [{"type": "Failed", "status": "True"}]})
    story.wait(60)
    assert story.job("next").spec.suspend
    story.pods_stop(all_of_them=True)
    assert story.running() == {"next": 4}


def test_a_job_whose_workload_is_deleted_stops_and_gets_a_new_one_at_its_full_size():
    story = Story()
    story.submit("job", 8, least=2)
    first = story.workload("job").metadata
    story.api.delete(kinds.WORKLOAD, first.name)
    story.wait()
    assert (story.running(), story.charged()) == ({}, 4)
    story.pods_stop()
    assert story.workload("job").metadata.uid != first.uid
    assert (story.workload("job").spec.pod_sets[0].count, story.running()) == (8, {"job": 4})


def test_a_waiting_workload_follows_its_jobs_queue_size_and_priority():
    story = Story()
    story.queue("empty", quota(0, capability=0))
    story.submit("job", 9)
    labels = {names.QUEUE_LABEL: "empty", names.PRIORITY_CLASS_LABEL: "urgent"}
    story.edit(kinds.JOB, "job", metadata={"labels": labels}, spec={"parallelism": 2})
    spec = story.workload("job").spec
    assert (spec.queue_name, spec.pod_sets[0].count, spec.priority) == ("empty", 2, 9)


def test_a_prebuilt_workload_serves_one_job():
    story = Story(cpu=9)
    story.handmade("prebuilt", 2)
    story.submit("first", 2, labels=PREBUILT)
    story.submit("second", 2, labels=PREBUILT)
    assert (story.running(), [*story.api.objects[kinds.WORKLOAD]]) == ({"first": 2}, ["prebuilt"])


@pytest.mark.parametrize(
    "difference",
    [
        {"pods": 3},
        {"pods": 3, "least": 2},
        {"pods": 2, "template": {"spec": {"containers": TEMPLATE["spec"]["containers"] * 2}}},
    ],
)
def test_a_job_that_differs_from_its_prebuilt_workload_never_starts(difference):
    story = Story(cpu=9)
    story.handmade("prebuilt", 2)
    story.submit("job", labels=PREBUILT, **difference)
    assert (story.running(), story.condition("job", "Finished")) == ({}, ("True", "OutOfSync"))


def test_a_resizable_job_can_be_given_a_new_size_once_its_prebuilt_workload_runs():
    story = Story(cpu=9)
    story.handmade("prebuilt", 2)
    story.submit("job", 2, least=1, labels=PREBUILT)
    story.edit(kinds.JOB, "job", metadata={"annotations": {names.WANTED_PARALLELISM_ANNOTATION: "5"}})
    assert story.running() == {"job": 5}


def test_an_annotation_may_name_a_prebuilt_workload_which_may_leave_the_queue_to_its_job():
    story = Story()
    story.create(kinds.WORKLOAD, "prebuilt", spec={"podSets": [{"count": 2, "template": TEMPLATE}]})
    story.submit("job", 2, annotations=PREBUILT)
    assert (story.running(), [*story.api.objects[kinds.WORKLOAD]]) == ({"job": 2}, ["prebuilt"])


def test_a_workload_without_a_job_keeps_its_priority_until_its_class_changes():
    story = Story()
    story.handmade("bare", 9)
    ref = {"group": names.GROUP, "kind": "WorkloadPriorityClass", "name": "urgent"}
    story.edit_workload("bare", spec={"priorityClassRef": ref, "priority": 5})
    assert story.workload("bare").spec.priority == 5
    story.edit(kinds.WORKLOAD_PRIORITY_CLASS, "urgent", value=7)
    assert story.workload("bare").spec.priority == 7


def test_a_toleration_that_the_pods_have_is_not_added_again():
    story = Story()
    story.edit(kinds.RESOURCE_FLAVOR, "any", spec={"tolerations": [{"key": "spot", "operator": "Equal"}]})
    story.submit("job", 1, template=merged(TEMPLATE, {"spec": {"tolerations": [{"key": "spot"}]}}))
    assert story.job("job").spec.template["spec"]["tolerations"] == [{"key": "spot"}]


@pytest.mark.parametrize(
    ("scheduling", "selector", "runs"),
    [
        ({}, {}, False),
        ({"tolerations": [{"key": "vm"}]}, {}, True),
        ({"tolerations": [{"key": "vm"}], "nodeSelector": {"pool": "other"}}, {}, False),
        ({"tolerations": [{"key": "vm"}], "nodeSelector": {"zone": "a"}}, {"zone": "b"}, False),
    ],
)
def test_a_runtime_classes_selector_and_tolerations_count_in_the_choice_of_flavors(scheduling, selector, runs):
    story = Story()
    story.edit(kinds.RESOURCE_FLAVOR, "any", spec={"nodeTaints": [{"key": "vm", "effect": "NoSchedule"}]})
    story.create(kinds.RUNTIME_CLASS, "vm")
    story.submit("job", 1, template=merged(TEMPLATE, {"spec": {"runtimeClassName": "vm", "nodeSelector": selector}}))
    story.edit(kinds.RUNTIME_CLASS, "vm", scheduling=scheduling)
    assert bool(story.running()) == runs


@pytest.mark.parametrize("whole", [False, True])
def test_a_write_that_another_webhook_undoes_is_reported_and_repeated_ever_more_slowly(whole):
    story = Story()

    def freeze(kind, body):
        if kind is not kinds.JOB or body["spec"]["suspend"]:
            return body
        return story.api.objects[kind]["job"] if whole else merged(body, {"spec": {"suspend": True}})

    story.api.mutate = freeze
    story.submit("job", 4)
    for _ in range(240):
        story.wait(0.5)
    assert sum(write.adds_pods for write in story.writes) <= 3 * 5  # three tries in each admission
    assert story.workload("job").status.scheduling_stats.evictions[0].reason == "StartRefused"
    assert any("another webhook" in message for message in story.told("job"))
    story.api.mutate = lambda _kind, body: body
    for _ in range(30):
        story.wait(10)
    assert story.running() == {"job": 4}
