"""Every way to lose quota, and the way back."""

import pytest

from tests.lifecycle.story import TEMPLATE, Story, quota
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.workload import RequeueState


def test_an_evicted_job_is_given_back_as_its_owner_wrote_it():
    story = Story()
    story.submit("wide", 8, least=3)
    story.submit("urgent", 4, urgent=True)
    story.pods_stop()
    job = story.job("wide")
    assert (job.spec.suspend, job.spec.parallelism, job.status.start_time) == (True, 8, None)
    assert not job.spec.template["spec"].get("nodeSelector")
    assert not job.spec.template["metadata"].get("labels")
    assert names.WANTED_PARALLELISM_ANNOTATION not in job.metadata.annotations
    conditions = [story.condition("wide", type_) for type_ in ("Preempted", "Requeued", "Admitted")]
    assert conditions == [("True", "InClusterQueue"), ("True", "Preempted"), ("False", "NoReservation")]


def stop_policy(kind):
    return lambda story, on: story.edit(kind, "q", spec={"stopPolicy": "HoldAndDrain" if on else "None"})


def deactivation(story, on):
    story.edit_workload("job", spec={"active": not on})


def hold(story, on):
    story.edit(kinds.JOB, "job", metadata={"annotations": {names.HOLD_ANNOTATION: "true" if on else None}})


@pytest.mark.parametrize(
    ("switch", "evicted", "requeued"),
    [
        (stop_policy(kinds.CLUSTER_QUEUE), "ClusterQueueStopped", "ClusterQueueRestarted"),
        (stop_policy(kinds.LOCAL_QUEUE), "LocalQueueStopped", "LocalQueueRestarted"),
        (deactivation, "Deactivated", "Reactivated"),
        (hold, "Deactivated", "Reactivated"),
    ],
)
def test_a_stopped_job_frees_its_quota_with_its_pods_and_returns_when_it_may(switch, evicted, requeued):
    story = Story()
    story.submit("job", 4)
    switch(story, True)
    assert (story.condition("job", "Evicted"), story.charged()) == (("True", evicted), 4)
    story.pods_stop()
    assert (story.running(), story.charged()) == ({}, 0)
    switch(story, False)
    assert (story.running(), story.condition("job", "Requeued")) == ({"job": 4}, ("True", requeued))


def test_the_time_limit_counts_every_admission_and_no_time_between():
    story = Story()
    story.submit("job", 4, labels={names.MAX_EXEC_TIME_LABEL: "100"})
    story.wait(60)
    hold(story, True)
    story.pods_stop()
    story.wait(500)
    hold(story, False)
    assert story.running() == {"job": 4}
    story.wait(40)
    assert (story.running(), story.workload("job").spec.active) == ({}, False)


def test_a_job_that_never_gets_ready_backs_off_for_twice_as_long_and_is_then_deactivated():
    strategy = {"backoffLimitCount": 2, "backoffBaseSeconds": 100}
    story = Story(wait_for_pods_ready={"timeout": "10s", "requeuingStrategy": strategy})
    story.pods_get_ready = False
    story.submit("job", 4)
    for backoff in 100, 200:
        story.wait(10)
        story.wait(backoff - 1)
        assert (story.condition("job", "Evicted"), story.charged()) == (("True", "PodsReadyTimeout"), 0)
        story.wait(1)
        assert story.charged() == 4
    story.wait(10)
    assert not story.workload("job").spec.active


def test_a_job_that_loses_a_ready_pod_has_the_recovery_timeout():
    story = Story(wait_for_pods_ready={"timeout": "1h", "recoveryTimeout": "10s"})
    story.submit("job", 4)
    story.pods_get_ready = False
    story.edit(kinds.JOB, "job", status={"ready": 3})
    assert story.condition("job", "PodsReady") == ("False", "WaitForRecovery")
    story.wait(10)
    assert story.condition("job", "Evicted") == ("True", "PodsReadyTimeout")


@pytest.fixture
def checked():
    story = Story()
    story.require_check()
    story.submit("job", 4, template=merged(TEMPLATE, {"metadata": {"labels": {"team": "vision"}}}))
    assert (story.running(), story.charged()) == ({}, 4)
    return story


def test_a_check_adds_to_the_pods_of_the_pod_set_that_it_names(checked):
    updates = [
        {"name": name, "nodeSelector": {"zone": name}, "labels": {"team": "vision"}} for name in ("main", "other")
    ]
    checked.answer_check("job", "Ready", podSetUpdates=updates)
    assert checked.job("job").spec.template["spec"]["nodeSelector"] == {"pool": "any", "zone": "main"}


@pytest.mark.parametrize(
    ("update", "key"), [({"labels": {"team": "x"}}, "team"), ({"nodeSelector": {"pool": "x"}}, "pool")]
)
def test_a_check_cannot_overwrite_what_the_owner_or_the_flavor_set(checked, update, key):
    checked.answer_check("job", "Ready", podSetUpdates=[{"name": "main"} | update])
    assert (checked.running(), checked.charged(), checked.workload("job").spec.active) == ({}, 0, False)
    assert key in checked.told("job")[-1]


def test_a_retry_frees_the_quota_for_its_delay_and_asks_again(checked):
    checked.answer_check("job", "Retry", requeueAfterSeconds=60)
    assert (checked.charged(), checked.condition("job", "Evicted")) == (0, ("True", "AdmissionCheck"))
    checked.wait(60)
    (check,) = checked.workload("job").status.admission_checks
    assert (checked.charged(), check.state, check.retry_count) == (4, "Pending", 1)


def test_a_rejection_deactivates(checked):
    checked.answer_check("job", "Rejected")
    assert (checked.charged(), checked.workload("job").spec.active) == (0, False)
    assert checked.condition("job", "Evicted") == ("True", "DeactivatedDueToAdmissionCheck")
    assert evictions(checked) == [("Deactivated", "AdmissionCheck", 1)]
    deactivation(checked, False)
    assert (checked.charged(), checked.condition("job", "Requeued")) == (4, ("True", "Reactivated"))


def evictions(story):
    counts = story.workload("job").status.scheduling_stats.evictions
    return [(entry.reason, entry.underlying_cause, entry.count) for entry in counts]


@pytest.mark.parametrize("while_waiting", [False, True])
@pytest.mark.parametrize(("answer", "active"), [("Rejected", False), ("Retry", True)])
def test_a_checks_answer_counts_during_an_eviction_and_after_it(checked, answer, active, while_waiting):
    checked.answer_check("job", "Ready")
    checked.submit("urgent", 4, urgent=True)
    if while_waiting:
        checked.pods_stop()
    checked.answer_check("job", answer, requeueAfterSeconds=60)
    checked.pods_stop()
    checked.api.delete(kinds.JOB, "urgent")
    checked.wait()
    assert (checked.charged(), checked.workload("job").spec.active) == (0, active)
    checked.wait(60)
    assert checked.charged() == (4 if active else 0)


def test_a_queue_that_is_deleted_does_not_wait_for_a_check(checked):
    checked.edit(kinds.CLUSTER_QUEUE, "q", metadata={"finalizers": [names.FINALIZER]})
    checked.api.delete(kinds.CLUSTER_QUEUE, "q")
    checked.wait()
    assert checked.charged() == 0


def test_a_job_stops_when_somebody_else_sets_quota_reserved_to_false():
    story = Story()
    story.submit("job", 4)
    stored = story.api.objects[kinds.WORKLOAD][story.workload("job").metadata.name]["status"]["conditions"]
    conditions = [c | {"status": "False"} if c["type"] == "QuotaReserved" else c for c in stored]
    story.edit_workload("job", status={"conditions": conditions})
    assert (story.running(), story.charged()) == ({}, 4)
    story.pods_stop()
    assert (story.running(), evictions(story)) == ({"job": 4}, [("OutOfSync", "", 1)])


def test_block_admission_lifts_only_when_the_unready_job_has_given_its_quota_back():
    story = Story(cpu=8, wait_for_pods_ready={"timeout": "10s", "blockAdmission": True})
    story.api.mutate = lambda kind, body: merged(body, {"status": {"ready": 0}}) if kind is kinds.JOB else body
    story.submit("job", 4)
    story.submit("next", 4)
    story.wait(5)
    assert (evictions(story), story.running()) == ([("PodsReadyTimeout", "WaitForStart", 1)], {})
    story.pods_stop()
    assert story.running() == {"next": 4}


def test_the_time_of_a_backoff_is_cleared_when_it_is_over():
    story = Story(wait_for_pods_ready={"timeout": "10s"})
    story.pods_get_ready = False
    story.submit("job", 4)
    assert story.condition("job", "PodsReady") == ("False", "WaitForStart")
    story.wait(10)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(0))
    story.wait(60)
    assert story.workload("job").status.requeue_state == RequeueState(count=1)


def test_holding_a_queue_cancels_a_reservation_that_is_not_admitted_yet(checked):
    checked.edit(kinds.CLUSTER_QUEUE, "q", spec={"stopPolicy": "Hold"})
    assert checked.charged() == 0


def test_the_owner_of_a_workload_without_a_job_ends_its_eviction_by_clearing_the_admission():
    story = Story()
    story.handmade("bare", 4)
    story.submit("urgent", 4, urgent=True)
    assert (story.condition("bare", "Evicted"), story.running()) == (("True", "Preempted"), {})
    story.edit_workload("bare", status={"admission": None})
    assert (story.condition("bare", "Admitted"), story.running()) == (("False", "NoReservation"), {"urgent": 4})
