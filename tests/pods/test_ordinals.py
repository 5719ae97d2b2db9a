"""A StatefulSet's grant covers ordinals, whatever its owner does to it."""

import pytest

from tests.lifecycle.story import TEMPLATE, quota
from tests.pods.cluster import review, serving
from tests.pods.story import PodStory
from tests.pods.test_groups import URGENT
from tests.pods.test_serving import NEW_IMAGE
from tests.properties.world import Process, merged
from tidegate.api import kinds, names
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.stateful_set import STATEFUL_SET
from tidegate.status.queue_writer import QueueStatusWriter

UNREADY = {"conditions": [{"type": "Ready", "status": "False"}]}


@pytest.fixture
def story():
    return PodStory()


def in_order(replicas, cpu=1, **spec):
    return merged(serving("db", replicas, cpu), {"spec": {"podManagementPolicy": "OrderedReady"} | spec})


def uids(story):
    return {name: body["metadata"]["uid"] for name, body in story.api.pods.items()}


def test_a_replica_that_is_no_longer_ready_never_stops_the_others(story):
    story.stateful_set("db", 3)
    story.edit(QUEUED_POD, "db-2", status=UNREADY)
    story.wait(86400)
    assert (story.started(), story.condition("db", "Evicted")) == (["db-0", "db-1", "db-2"], None)


def test_nor_does_one_for_whose_recovery_an_earlier_version_was_waiting(story):
    story.stateful_set("db", 3)
    story.api.patch(QUEUED_POD, "db-2", {"status": UNREADY})
    stored = story.api.objects[kinds.WORKLOAD][story.workload("db").metadata.name]
    conditions = [each for each in stored["status"]["conditions"] if each["type"] != "PodsReady"]
    recovery = {"type": "PodsReady", "status": "False", "reason": "WaitForRecovery"}
    story.edit_workload("db", status={"conditions": [*conditions, recovery]})
    story.wait(86400)
    assert (len(story.started()), story.condition("db", "Evicted")) == (3, None)


def test_a_set_that_was_never_ready_is_evicted_at_the_timeout(story):
    story.pods_get_ready = False
    story.stateful_set("db", 3)
    story.wait(86400)
    assert story.condition("db", "Evicted") == ("True", "PodsReadyTimeout")


def test_a_set_that_is_scaled_down_during_a_rollout_keeps_its_quota_until_the_highest_pod_stops(story):
    story.send(in_order(3), STATEFUL_SET)
    story.amend("db", STATEFUL_SET, **NEW_IMAGE)
    story.pods_stop()
    assert story.stopping() == ["db-1"]
    story.scale("db", 2)
    story.pods_stop()
    assert (story.started(), story.stopping(), story.charged()) == (["db-0", "db-1"], ["db-2"], 3)
    story.pods_stop()
    story.pods_stop()  # db-0, with which the rollout ends
    assert (story.charged(), story.workload("db").spec.pod_sets[0].count) == (2, 2)


def test_a_set_whose_ordinals_move_gets_quota_for_the_new_pods_beside_the_old(story):
    story.send(in_order(2), STATEFUL_SET)
    story.amend("db", STATEFUL_SET, spec={"ordinals": {"start": 5}})
    story.pods_stop()
    story.pods_stop()
    assert (story.started(), story.charged()) == (["db-5", "db-6"], 2)


def test_a_scale_up_is_granted_in_part_to_the_lowest_ordinals_and_the_old_pods_run_on(story):
    story.stateful_set("db", 2)
    story.pod("other")
    before = uids(story)
    story.scale("db", 5)
    assert (story.started(), story.gated()) == (["db-0", "db-1", "db-2", "other"], ["db-3", "db-4"])
    assert story.condition("db", "ScaleUpPending") == ("True", "WaitingForQuota")
    story.delete("db-0")
    story.pods_stop()
    assert story.gated() == ["db-3", "db-4"]
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(9))
    assert (story.gated(), story.charged(), story.condition("db", "ScaleUpPending")) == ([], 6, None)
    assert (uids(story)["db-1"], len(story.workloads())) == (before["db-1"], 2)


def test_a_scale_up_preempts_at_its_rank_and_gets_what_was_freed_after_a_restart(story):
    story.stateful_set("db", 2, labels=URGENT)
    story.pod("low", 2)
    story.scale("db", 4)
    assert (story.stopping(), story.gated()) == (["low"], ["db-2", "db-3"])
    story.restart()
    story.pods_stop()
    assert story.started() == ["db-0", "db-1", "db-2", "db-3"]


@pytest.mark.parametrize(
    ("kind", "name", "spec"),
    [(kinds.CLUSTER_QUEUE, "q", {"maxWaitSeconds": 999}), (kinds.RESOURCE_FLAVOR, "any", {"tolerations": []})],
)
def test_a_scale_up_that_waits_for_its_victims_outlasts_an_edit_of_the_rules(story, kind, name, spec):
    story.stateful_set("db", 2, labels=URGENT)
    story.pod("low", 2)
    story.scale("db", 4)
    story.edit(kind, name, spec=spec, metadata={"labels": {"edited": "yes"}})
    story.pods_stop()
    assert story.started() == ["db-0", "db-1", "db-2", "db-3"]


def test_a_scale_up_is_no_loan(story):
    story.stateful_set("db", 1)
    story.scale("db", 4)
    story.pod("later")
    assert (len(story.started()), story.gated()) == (4, ["later"])


def test_a_scale_up_waits_behind_those_that_came_before_it(story):
    story.stateful_set("db", 3)
    story.pod("first")
    story.pod("second")
    story.scale("db", 4)
    story.end("first")
    assert story.gated() == ["db-3"]


def test_a_scale_up_never_preempts_its_own_set(story):
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"preemption": {"withinClusterQueue": "LowerOrNewerEqualPriority"}})
    story.stateful_set("db", 4)
    story.scale("db", 6)
    assert (len(story.started()), story.condition("db", "Evicted")) == (4, None)


def test_a_scale_up_that_is_granted_but_not_yet_stored_is_no_victim_by_itself(story):
    story.stateful_set("db", 2)
    story.pod("other", 2)
    story.scale("db", 4)
    story.api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(6)})
    process = Process(story.api, story.state.configuration)
    process.advance()  # its write stays under way
    spec = {"queueName": "q", "priority": 9, "podSets": [{"count": 2, "template": TEMPLATE}]}
    story.api.create(kinds.WORKLOAD, {"metadata": {"name": "urgent"}, "spec": spec})
    process.see(kinds.WORKLOAD)
    process.advance()
    assert [decision.key for task in process.sent for decision in task.decisions] == [
        story.workload(name).metadata.key for name in ("db", "other")
    ]


def test_a_scale_up_stays_in_the_flavors_of_its_set(story):
    story.create(kinds.RESOURCE_FLAVOR, "other")
    spec = quota(2)
    spec["resourceGroups"][0]["flavors"].append({"name": "other", "resources": [{"name": "cpu", "nominalQuota": 9}]})
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=spec)
    story.stateful_set("db", 1)
    story.scale("db", 3)
    assert (story.gated(), story.charged()) == (["db-2"], 2)


def test_a_scale_up_that_is_taken_back_leaves_the_queue(story):
    story.stateful_set("db", 2)
    story.pod("other", 2)
    story.scale("db", 3)
    story.scale("db", 2)
    story.end("other")
    assert (story.charged(), len(story.state.scheduler.workloads)) == (2, 1)


def test_a_scale_up_does_not_pass_an_admission_check(story):
    story.require_check()
    story.stateful_set("db", 1)
    story.answer_check("db", "Ready")
    story.scale("db", 2)
    assert (story.gated(), story.condition("db", "ScaleUpPending")) == (["db-1"], ("True", "AdmissionChecks"))


def test_the_workload_of_a_scaled_set_keeps_its_whole_template(story):
    containers = [{"name": "main", "image": "db", "resources": {"requests": {"cpu": "1"}}}]
    story.stateful_set("db", 1, containers=containers)
    story.scale("db", 2)
    (stored,) = story.api.objects[kinds.WORKLOAD].values()
    assert stored["spec"]["podSets"][0]["template"]["spec"] == {"containers": containers}


@pytest.mark.parametrize("replicas", [2, 3, 4])
def test_a_set_that_an_earlier_version_scaled_down_by_reclaimable_pods_follows_its_replicas(story, replicas):
    story.stateful_set("db", 3)
    story.api.patch(STATEFUL_SET, "db", {"spec": {"replicas": replicas}})
    story.api.remove(QUEUED_POD, "db-2")
    reclaimable = {"reclaimablePods": [{"name": "main", "count": 1}]}
    story.api.patch(kinds.WORKLOAD, story.workload("db").metadata.name, {"status": reclaimable})
    story.restart()
    story.wait()
    assert (len(story.started()), story.charged(), story.condition("db", "Evicted")) == (replicas, replicas, None)


def test_a_waiting_set_follows_a_corrected_template(story):
    story.send(in_order(2, cpu=100), STATEFUL_SET)
    story.amend("db", STATEFUL_SET, spec=in_order(2)["spec"])
    assert (story.started(), story.charged()) == (["db-0", "db-1"], 2)


def test_a_set_whose_replicas_have_all_failed_queues_again_for_larger_ones(story):
    story.stateful_set("db", 2)
    for name in story.started():
        story.edit(QUEUED_POD, name, status=UNREADY)
    story.amend("db", STATEFUL_SET, spec=serving("db", 2, cpu=2)["spec"])
    story.pods_stop()
    story.pods_stop()
    assert (story.started(), story.charged()) == (["db-0", "db-1"], 4)


def test_a_pod_that_the_partition_keeps_at_the_old_template_is_not_deleted(story):
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}
    story.send(in_order(2, cpu=100, updateStrategy=strategy), STATEFUL_SET)
    before = uids(story)
    story.amend("db", STATEFUL_SET, **NEW_IMAGE)
    assert uids(story) == before


def test_a_corrected_template_of_a_set_without_a_partition_reaches_its_first_pod(story):
    old, _ = review(story.state, STATEFUL_SET, in_order(2, cpu=100, updateStrategy={"type": "RollingUpdate"}))
    new, _ = review(story.state, STATEFUL_SET, merged(old, NEW_IMAGE), old)
    assert new["spec"]["updateStrategy"]["rollingUpdate"] == {"partition": 0}


@pytest.mark.parametrize("missing", [(), ("db-1",)])
def test_a_new_set_takes_over_the_quota_of_the_orphans_that_it_adopts(story, missing):
    story.stateful_set("db", 4)
    workload, before = story.workload("db").metadata.uid, uids(story)
    story.api.orphan("db")
    story.delete(*missing)
    story.pods_stop()
    story.stateful_set("db", 4)
    story.delete("db-2")
    story.pods_stop()
    assert (len(story.started()), story.charged(), uids(story)["db-0"]) == (4, 4, before["db-0"])
    assert [each.metadata.uid for each in story.workloads()] == [workload]
    counted_under = {body["metadata"]["labels"][names.JOB_UID_LABEL] for body in story.api.pods.values()}
    assert counted_under == {story.api.get(STATEFUL_SET, "db").metadata.uid}


def test_a_flavor_that_is_deleted_stays_while_a_set_has_quota_of_it(story):
    story.stateful_set("db", 1)
    story.edit(kinds.RESOURCE_FLAVOR, "any", metadata={"finalizers": [names.FINALIZER]})
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"resourceGroups": []})
    story.delete("any", kind=kinds.RESOURCE_FLAVOR)
    writer = QueueStatusWriter(story.state, lambda _: None)

    def released():
        writes = [writer.next(story.api.now) for _ in range(9)]
        return any(write and write.kind is kinds.RESOURCE_FLAVOR for write in writes)

    assert not released()
    story.scale("db", 0)
    story.pods_stop()
    assert released()


def test_a_waiting_set_that_is_made_again_does_not_wait_for_the_quota_of_its_own_pods(story):
    story.pod("other", 2)
    story.stateful_set("db", 4)
    story.api.orphan("db")
    story.wait()
    assert "waits for a new one to adopt it" in story.events()[-1]["message"]
    story.stateful_set("db", 4)
    story.end("other")
    assert (story.started(), story.charged()) == (["db-0", "db-1", "db-2", "db-3"], 4)


def test_a_set_that_is_made_again_while_its_scale_up_waits_loses_no_replica(story):
    story.pod("other", 2)
    story.stateful_set("db", 2)
    story.scale("db", 4)
    story.api.orphan("db")
    story.end("other")
    story.stateful_set("db", 4)
    story.wait(10)
    assert (len(story.started()), story.condition("db", "Evicted")) == (4, None)


def test_a_set_that_was_ready_is_not_timed_out_for_a_recovery_that_kueue_awaited():
    story = PodStory(wait_for_pods_ready={"timeout": "1m", "recoveryTimeout": "1m"})
    story.stateful_set("db", 2)
    workload = story.api.objects[kinds.WORKLOAD][story.workload("db").metadata.name]
    others = [each for each in workload["status"]["conditions"] if each["type"] != "PodsReady"]
    since = workload["metadata"]["creationTimestamp"]
    awaited = {"type": "PodsReady", "status": "False", "reason": "WaitForRecovery", "lastTransitionTime": since}
    story.api.patch(kinds.WORKLOAD, workload["metadata"]["name"], {"status": {"conditions": [*others, awaited]}})
    story.api.remove(QUEUED_POD, "db-1")
    story.run_job_controller()  # the set makes it again, gated
    story.api.now += 120
    story.wait()
    assert (story.started(), story.condition("db", "Evicted")) == (["db-0", "db-1"], None)
