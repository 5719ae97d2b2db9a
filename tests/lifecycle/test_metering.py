"""Resource-seconds, from the Workload's status to the counters and the record."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.lifecycle.story import Story, job, quota
from tidegate.api import kinds, names
from tidegate.api.timestamps import from_seconds
from tidegate.api.usage import from_amount, to_amount
from tidegate.lifecycle.metering import reading_of

CPU = "any", "cpu"


def used(story, name):
    return reading_of(story.workload(name)).changed(story.api.now, {}).totals[CPU] // 1000


def counted(story):
    return dict(story.accounts.totals(story.api.now)).get(("team", "q", *CPU), 0)


def recorded(story):
    return [(each.job, each.outcome, each.usage and each.usage.resources[0].seconds) for each in story.accounts.records]


@pytest.mark.parametrize("restarts", [False, True])
def test_the_count_is_the_charge_summed_over_every_second(restarts):
    story, expected = Story(cpu=6), 0

    def pass_time(seconds=50):
        nonlocal expected
        for _ in range(seconds // 10):
            expected += story.charged() * 10
            story.api.now += 10
            if restarts:
                story.restart()
            story.wait(0)

    def send(name, pods, **options):
        story.api.create(kinds.JOB, job(name, pods, **options))
        story.wait(0)
        pass_time()

    def stop_pods():
        for name, pod in list(story.api.objects[kinds.POD].items()):
            if "deletionTimestamp" in pod["metadata"]:
                story.api.remove(kinds.POD, name)
        story.wait(0)
        pass_time()

    urgent = {"labels": {names.PRIORITY_CLASS_LABEL: "urgent"}}
    send("train", 6, least=2)
    send("small", 3, **urgent)
    stop_pods()
    assert story.running() == {"train": 3, "small": 3}
    send("large", 3, **urgent)
    stop_pods()
    assert story.running() == {"small": 3, "large": 3}
    story.api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(9)})
    story.wait(0)
    pass_time()
    story.api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(12)})
    story.wait(0)
    pass_time()
    assert story.running() == {"train": 6, "small": 3, "large": 3}
    assert sum(used(story, name) for name in story.running()) == expected
    assert restarts or counted(story) == expected


def test_no_write_is_made_for_the_count_alone():
    story = Story()
    story.submit("job", 4, completions=4)
    story.wait(100)
    story.succeed("job", 3)
    story.wait(100)
    story.succeed("job", 1)
    statuses = [write.body["status"].keys() for write in story.writes if "usage" in write.body.get("status", {})]
    assert len(statuses) == 3
    assert all(fields & {"admission", "reclaimablePods", "conditions"} for fields in statuses)
    assert recorded(story) == [("job", "Succeeded", str(4 * 103 + 103))]
    story.wait(100)
    assert counted(story) == 4 * 103 + 103


def test_a_wait_for_an_admission_check_is_not_counted():
    story = Story()
    story.require_check()
    story.submit("job", 2)
    story.wait(500)
    story.answer_check("job", "Ready")
    assert used(story, "job") == 2 * 3


def test_a_job_that_ends_while_no_controller_runs_is_counted_to_its_own_end():
    story = Story()
    story.submit("job", 2, completions=2)
    for pod in list(story.api.objects[kinds.POD]):
        story.api.remove(kinds.POD, pod)
    ended = {"type": "Complete", "status": "True", "lastTransitionTime": from_seconds(story.api.now + 7)}
    story.api.patch(kinds.JOB, "job", {"status": {"succeeded": 2, "active": 0, "conditions": [ended]}})
    story.api.now += 1000
    story.restart()
    story.wait()
    assert recorded(story) == [("job", "Succeeded", "20")]


def test_a_deleted_job_is_counted_until_its_pods_stop_and_has_one_record():
    story = Story()
    story.submit("job", 2, annotations={names.SUBMITTER_ANNOTATION: "user1"})
    story.submit("waits", 4)
    for name in ("job", "waits"):
        story.api.remove(kinds.JOB, name)
    story.wait(0)
    story.wait(10)
    for pod in list(story.api.objects[kinds.POD]):
        story.api.remove(kinds.POD, pod)
    story.wait(0.5)
    story.wait()
    assert recorded(story) == [("waits", "Deleted", None), ("job", "Deleted", "32")]
    assert story.accounts.records[1].user == "user1"
    assert counted(story) == 32


def test_a_workload_that_its_owner_finishes_is_counted_to_then():
    story = Story()
    story.handmade("own", 3)
    story.wait(10)
    conditions = story.api.objects[kinds.WORKLOAD]["own"]["status"]["conditions"]
    finished = {
        "type": "Finished",
        "status": "True",
        "reason": "Done",
        "lastTransitionTime": from_seconds(story.api.now),
    }
    story.edit_workload("own", status={"conditions": [*conditions, finished]})
    assert recorded(story) == [("", "Done", "30")]
    assert counted(story) == 30


def test_a_charge_that_falls_without_a_status_write_of_ours_is_counted():
    story = Story()
    story.handmade("own", 3)
    story.wait(10)
    story.edit_workload("own", status={"reclaimablePods": [{"name": "main", "count": 2}]})
    story.wait(7)
    assert (story.charged(), used(story, "own")) == (1, 3 * 10 + 1 * 10)


def test_a_workload_that_an_older_release_admitted_is_estimated():
    story = Story()
    story.submit("job", 2)
    story.edit_workload("job", status={"usage": None})
    assert (used(story, "job"), reading_of(story.workload("job")).estimated) == (12, True)


def test_a_counter_starts_with_its_process():
    story = Story()
    story.submit("job", 2)
    story.wait(100)
    story.restart()
    story.wait(10)
    assert counted(story) == 20


@given(st.integers(0, 10**30))
def test_amounts_are_exact_at_any_size(thousandths):
    assert from_amount(to_amount(thousandths)) == thousandths
