"""Operators and the API server do not always do as they are asked. No quota is passed, and nobody waits for good."""

import pytest

from tests.lifecycle.story import Story, job, quota
from tests.properties.world import merged
from tidegate.api import kinds, names

RANKS = {
    "completionMode": "Indexed",
    "completions": 4,
    "annotations": {names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "true", names.RESIZE_ANNOTATION: "true"},
}


def container(name, **requests):
    return {"name": name, "resources": {"requests": requests}}


def copy_a_pod(story, name, of=None):
    """Make one more pod, which the Job controller does not know of."""
    story.job_controller_runs = False
    original = of or next(iter(story.api.objects[kinds.POD].values()))
    labels = original["metadata"]["labels"]
    story.create(kinds.POD, name, metadata={"labels": labels}, spec=original["spec"])


def add_to_each_pod(story, *containers):
    create = story.api.create

    def create_with_more(kind, body):
        if kind is kinds.POD:
            body = merged(body, {"spec": {"containers": list(containers)}})
        return create(kind, body)

    story.api.create = create_with_more


def evictions(story, name):
    stats = story.workload(name).status.scheduling_stats
    return {entry.reason: entry.count for entry in stats.evictions} if stats else {}


def pass_time(story, seconds):
    for _ in range(seconds // 3):
        story.pods_stop()


# The pods are the truth


def test_one_pod_too_many_is_charged_at_once_and_then_evicts():
    story = Story()
    story.submit("job", 2)
    copy_a_pod(story, "extra")
    assert (story.charged(), evictions(story, "job")) == (3, {})
    story.wait(5)
    assert story.condition("job", "Evicted") == ("True", "PodsExceedGrant")
    assert "Its 3 pods request 1 cpu more than it has quota for" in story.told("job")[-1]
    story.job_controller_runs = True
    pass_time(story, 15)
    assert (story.running(), story.charged()) == ({"job": 2}, 2)


def test_an_excess_that_only_a_late_watch_shows_evicts_nobody():
    story = Story()
    story.submit("job", 2)
    copy_a_pod(story, "extra")
    story.late = {kinds.POD}
    story.api.remove(kinds.POD, "extra")
    story.wait(10)
    assert evictions(story, "job") == {}


def test_a_pod_that_is_resized_in_place_is_charged_and_its_successor_is_not():
    story = Story()
    story.submit("job", 1)
    story.edit(kinds.POD, next(iter(story.api.objects[kinds.POD])), spec={"containers": [container("main", cpu="8")]})
    assert story.charged() == 8
    pass_time(story, 21)
    assert (story.running(), story.charged(), evictions(story, "job")) == ({"job": 1}, 1, {"PodsExceedGrant": 1})


def test_a_stopping_pod_beside_its_replacement_is_charged_and_evicts_nobody():
    story = Story()
    story.submit("job", 2)
    story.api.delete(kinds.POD, next(iter(story.api.objects[kinds.POD])))
    story.submit("low", 1)
    story.submit("urgent", 1, urgent=True)
    story.wait(30)
    assert (story.running(), story.charged()) == ({"job": 2, "low": 1}, 4)
    story.pods_stop()
    assert story.running() == {"job": 2, "low": 1, "urgent": 1}
    assert evictions(story, "job") == evictions(story, "low") == {}


def test_an_added_container_is_charged_without_a_stop_if_there_is_room():
    story = Story()
    add_to_each_pod(story, container("main", cpu="1"), container("mesh", cpu="1", memory="1Gi"))
    story.submit("job", 2)
    story.wait(6)
    story.restart()
    story.wait(30)
    assert (story.running(), story.charged(), evictions(story, "job")) == ({"job": 2}, 4, {})
    assert story.workload("job").status.admission.pod_set_assignments[0].resource_usage == {"cpu": "4"}


def test_a_job_whose_added_containers_do_not_fit_starts_again_at_a_size_that_does():
    story = Story()
    add_to_each_pod(story, container("main", cpu="1"), container("mesh", cpu="1"))
    story.submit("job", 4, least=1)
    pass_time(story, 120)
    assert (story.running(), story.charged(), evictions(story, "job")) == ({"job": 2}, 4, {"PodsExceedGrant": 1})


def test_pods_that_are_always_larger_than_their_template_end_up_asking_for_that():
    story = Story()
    add_to_each_pod(story, container("main", cpu="12"))
    story.submit("job", 1)
    pass_time(story, 300)
    assert (story.running(), story.charged(), evictions(story, "job")) == ({}, 0, {"PodsExceedGrant": 2})
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(12))
    assert (story.running(), story.charged()) == ({"job": 1}, 12)


def test_a_pod_that_is_made_after_the_eviction_is_charged_until_it_stops():
    story = Story()
    story.submit("job", 2)
    original = next(iter(story.api.objects[kinds.POD].values()))
    story.edit(kinds.JOB, "job", metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.pods_stop()
    copy_a_pod(story, "late", original)
    assert story.charged() == 1
    story.pods_stop(all_of_them=True)
    assert (story.charged(), story.workload("job").status.admission) == (0, None)


# No stop is waited for without end


def preempt_one_that_does_not_stop(**options):
    story = Story()
    story.submit("old", 2)
    story.submit("deaf", 2, **options)
    sync_job = story.sync_job
    story.sync_job = lambda name: name == "deaf" or sync_job(name)
    story.submit("urgent", 1, urgent=True)
    return story, sync_job


def test_a_stop_that_deletes_no_pod_in_a_minute_stays_charged_and_the_preemptor_takes_another_victim():
    story, sync_job = preempt_one_that_does_not_stop()
    pass_time(story, 54)
    assert story.running() == {"old": 2, "deaf": 2}
    pass_time(story, 12)
    assert (story.running(), story.charged()) == ({"deaf": 2, "urgent": 1}, 3)
    assert story.condition("deaf", "StopOverdue") == ("True", "NoPodStopped")
    assert "does not stop" in story.told("urgent")[0]

    story.restart()
    story.wait()
    assert story.condition("deaf", "StopOverdue") == ("True", "NoPodStopped")
    story.sync_job = sync_job
    pass_time(story, 6)
    assert story.condition("deaf", "StopOverdue") is None


def test_a_shrink_that_is_ignored_is_followed_by_other_victims():
    story, _ = preempt_one_that_does_not_stop(least=1)
    pass_time(story, 135)
    assert story.running()["urgent"] == 1


def test_a_stop_that_has_not_ended_in_ten_minutes_is_no_longer_counted_on():
    story = Story()
    story.submit("old", 2)
    story.submit("slow", 2)
    story.submit("urgent", 2, urgent=True)
    story.wait(590)
    assert evictions(story, "old") == {}
    story.wait(10)
    assert (story.condition("slow", "StopOverdue"), evictions(story, "old")) == (
        ("True", "TookTooLong"),
        {"Preempted": 1},
    )


def test_our_own_outage_makes_no_stop_overdue():
    story, _ = preempt_one_that_does_not_stop()
    story.api.now += 3600
    story.restart()
    story.wait()
    assert story.condition("deaf", "StopOverdue") is None


def refusing(story, test):
    story.refuses = lambda write: write.kind is kinds.JOB and test(write.body.get("spec", {}))


def test_a_shrink_that_is_refused_becomes_an_eviction():
    story = Story()
    story.submit("job", 4, least=1)
    refusing(story, lambda spec: spec.get("parallelism") == 2 and "suspend" not in spec)
    story.submit("urgent", 2, urgent=True)
    pass_time(story, 12)
    assert story.running() == {"urgent": 2, "job": 2}
    assert any("refuses to shrink it to 2 pods" in message for message in story.told("job"))


def test_a_start_that_is_refused_gives_its_quota_to_the_next():
    story = Story()
    refusing(story, lambda spec: spec.get("parallelism") == 4)
    story.submit("job", 6, least=1)
    story.submit("next", 4)
    pass_time(story, 12)
    assert (story.running(), evictions(story, "job")) == ({"next": 4}, {"StartRefused": 1})


def test_a_growth_that_is_refused_is_handed_back_and_not_tried_again():
    story = Story(cpu=2)
    story.submit("job", 4, least=1)
    refusing(story, lambda spec: spec.get("parallelism") == 4)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(4))
    pass_time(story, 60)
    assert (story.running(), story.charged()) == ({"job": 2}, 2)
    assert sum(message.startswith("Grew") for message in story.told("job")) == 1


def test_a_stop_that_is_refused_is_overdue_at_once():
    story = Story()
    story.submit("old", 2)
    story.submit("guarded", 2)
    story.refuses = lambda write: write.target.name == "guarded"
    story.submit("urgent", 2, urgent=True)
    pass_time(story, 18)
    assert story.running() == {"guarded": 2, "urgent": 2}
    assert story.condition("guarded", "StopOverdue") == ("True", "Refused")


@pytest.mark.parametrize(
    "policy",
    [
        {"maxFailedIndexes": 3},
        {"successPolicy": {"rules": [{"succeededCount": 3}]}},
        {"successPolicy": {"rules": [{"succeededIndexes": "0,1-2"}]}},
    ],
)
def test_ranks_start_no_smaller_than_the_api_server_allows(policy):
    story = Story(cpu=2)
    story.submit("job", 4, least=1, **RANKS, **policy)
    assert story.running() == {}
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(3))
    assert story.running() == {"job": 3}


# Stopping work never passes for finishing it


def outcome(story, name):
    return [(each.type, each.reason) for each in story.job(name).status.conditions][:1]


def test_a_work_queue_with_a_success_is_the_last_victim_of_its_rank():
    story = Story(cpu=5)
    story.submit("old", 2)
    story.submit("drain", 3, completions=None)
    story.succeed("drain", 1)
    story.submit("urgent", 3, urgent=True)
    story.pods_stop()
    assert story.running() == {"drain": 2, "urgent": 3}


def test_a_work_queue_with_a_success_that_must_go_fails_with_the_reason():
    story = Story()
    story.submit("drain", 4, completions=None)
    story.succeed("drain", 1)
    story.submit("urgent", 2, urgent=True)
    story.pods_stop()
    assert story.running() == {"urgent": 2}
    assert not story.job("drain").spec.suspend
    assert story.condition("drain", "Finished") == ("True", "Failed")
    assert any("Preempted for Workload" in str(write.body) for write in story.writes if write.kind is kinds.JOB)


def test_a_success_that_the_jobs_status_does_not_show_yet_is_seen_before_the_stop():
    story = Story()
    story.submit("drain", 4, completions=None)
    story.job_controller_runs = False
    story.edit(kinds.POD, next(iter(story.api.objects[kinds.POD])), status={"phase": "Succeeded"})
    story.submit("urgent", 2, urgent=True)
    assert outcome(story, "drain") == [("FailureTarget", "Evicted")]


def test_a_work_queue_without_a_success_is_suspended_as_any_job():
    story = Story()
    story.submit("drain", 4, completions=None)
    story.submit("urgent", 2, urgent=True)
    assert (story.job("drain").spec.suspend, outcome(story, "drain")) == (True, [])


def test_ranks_are_not_resized_once_one_has_succeeded():
    story = Story()
    story.submit("train", 4, least=1, **RANKS)
    story.api.patch(kinds.JOB, "train", {"status": {"completedIndexes": "0-1"}})
    story.succeed("train", 2)
    story.submit("urgent", 3, urgent=True)
    pass_time(story, 9)
    assert story.running() == {"urgent": 3}
    assert not any("completions" in write.body.get("spec", {}) for write in story.writes)


# The ClusterQueue's finalizer


def test_a_cluster_queue_has_its_finalizer_before_anything_is_admitted_in_it():
    story = Story()
    story.edit(kinds.CLUSTER_QUEUE, "q", metadata={"finalizers": None})
    for name in ("first", "second"):
        story.api.create(kinds.JOB, job(name, 1))
    story.wait()
    assert story.running() == {"first": 1, "second": 1}
    order = [write.kind for write in story.writes if write.kind is kinds.CLUSTER_QUEUE or write.status]
    assert order[:2] == [kinds.CLUSTER_QUEUE, kinds.WORKLOAD]
    assert story.api.get(kinds.CLUSTER_QUEUE, "q").metadata.finalizers == (names.FINALIZER,)


# Other writers of Workloads


def test_pods_stay_charged_and_are_no_longer_called_ready_when_somebody_clears_the_admission():
    story = Story(wait_for_pods_ready={"timeout": "1h"})
    story.submit("job", 4)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"stopPolicy": "Hold"})
    story.edit_workload("job", status={"admission": None})
    assert (story.running(), story.charged()) == ({}, 4)
    story.pods_stop()
    assert (story.charged(), story.condition("job", "PodsReady")) == (0, ("False", "WaitForStart"))


def test_a_workload_with_no_pods_is_not_called_ready_once_its_admission_is_cleared():
    story = Story(wait_for_pods_ready={"timeout": "1h"})
    story.submit("job", 4)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"stopPolicy": "Hold"})
    story.job_controller_runs = False
    story.pods_stop(all_of_them=True)
    story.edit_workload("job", status={"admission": None})
    assert story.condition("job", "PodsReady") == ("False", "WaitForStart")


def test_of_two_workloads_for_one_job_the_one_that_matches_stays():
    story = Story(cpu=0)
    story.api.create(kinds.JOB, job("job", 4))
    story.wait(0)
    ((name, right),) = story.api.objects[kinds.WORKLOAD].items()
    wrong = [right["spec"]["podSets"][0] | {"count": 9}]
    story.api.create(kinds.WORKLOAD, merged(right, {"metadata": {"name": "a-wrong"}, "spec": {"podSets": wrong}}))
    story.wait()
    assert list(story.api.objects[kinds.WORKLOAD]) == [name]


def test_a_work_queue_is_not_failed_for_a_pod_that_kubernetes_will_not_replace():
    story = Story()  # the default settings
    story.submit("drain", 4, completions=None)
    story.succeed("drain", 1)
    story.api.remove(kinds.POD, next(iter(story.api.objects[kinds.POD])))  # it failed, or its node was drained
    story.wait()
    story.wait(1900)
    assert outcome(story, "drain") == []


def test_a_work_queue_whose_last_pod_has_just_succeeded_is_not_failed():
    story = Story()
    story.submit("drain", 2, completions=None)
    story.succeed("drain", 1)
    story.job_controller_runs = False
    story.late = {kinds.POD}
    story.edit(kinds.POD, next(iter(story.api.objects[kinds.POD])), status={"phase": "Succeeded"})
    story.submit("urgent", 4, urgent=True)
    assert outcome(story, "drain") == []
