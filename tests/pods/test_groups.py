"""Plain Pods and pod groups, from their creation to their end."""

import hashlib

import pytest

from tests.lifecycle.story import TEMPLATE, job, quota
from tests.pods.cluster import owned_by, pod
from tests.pods.story import PodStory
from tests.properties.world import Process, merged
from tidegate.api import kinds, names
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.integrations.pods.serving import DEPLOYMENT
from tidegate.integrations.pods.webhook import Pods
from tidegate.state.accounts import usage_record

FAST, SERVING = {names.FAST_ADMISSION_ANNOTATION: "true"}, {names.GROUP_SERVING_ANNOTATION: "true"}
URGENT = {names.PRIORITY_CLASS_LABEL: "urgent"}


@pytest.fixture
def story():
    return PodStory()


def test_a_pod_starts_with_one_patch_that_keeps_other_gates_and_fields_that_we_do_not_know(story):
    story.pod("notebook", schedulingGates=[{"name": "example.com/theirs"}], fromTheFuture=1)
    spec = story.api.pods["notebook"]["spec"]
    assert (spec["schedulingGates"], spec["fromTheFuture"]) == ([{"name": "example.com/theirs"}], 1)
    assert spec["nodeSelector"] == {"pool": "any"}
    assert [write.verb for write in story.writes if write.kind is QUEUED_POD] == ["patch"]


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_a_pod_that_ends_frees_its_quota_and_loses_only_our_finalizer(story, phase):
    story.send(merged(pod("notebook"), {"metadata": {"finalizers": ["example.com/theirs"]}}))
    story.end("notebook", phase=phase)
    assert (story.condition("notebook", "Finished"), story.charged()) == (("True", phase), 0)
    assert story.api.pods["notebook"]["metadata"]["finalizers"] == ["example.com/theirs"]


def test_a_pod_that_is_deleted_just_after_its_success_is_not_stuck(story):
    story.pod("notebook")
    story.api.end("notebook", "Succeeded")
    story.delete("notebook")
    assert (story.api.pods, story.workloads()) == ({}, [])


def test_an_evicted_pod_is_told_why_holds_its_quota_until_it_stops_and_leaves_no_workload(story):
    story.pod("notebook", 4)
    story.pod("urgent", labels=URGENT)
    condition = story.api.pods["notebook"]["status"]["conditions"][-1]
    assert (condition["type"], condition["reason"]) == ("TerminationTarget", "WorkloadEvictedDueToPreempted")
    assert (story.stopping(), story.started()) == (["notebook"], [])
    story.pods_stop()
    assert (story.started(), len(story.workloads())) == (["urgent"], 1)


def test_a_pod_that_is_stuck_terminating_holds_quota_only_a_little_past_its_grace_period():
    story = PodStory(wait_for_pods_ready={"timeout": "9h", "recoveryTimeout": "9h"})
    story.group("ring", 4, annotations=SERVING)
    story.delete("ring-0")
    story.group("ring", 4, 4)
    assert story.gated() == ["ring-4"]
    story.wait(3600 + 30)
    assert (story.gated(), story.stopping()) == ([], ["ring-0"])


def test_an_eviction_spares_a_pod_that_has_not_started(story):
    story.require_check()
    story.pod("notebook")
    story.answer_check("notebook", "Retry")
    assert story.gated() == ["notebook"]
    story.answer_check("notebook", "Ready")
    assert story.started() == ["notebook"]


def test_a_toleration_from_an_admission_check_is_no_change_of_the_pod(story):
    story.require_check()
    story.group("ring", 2)
    update = {"name": story.workload("ring").spec.pod_sets[0].name, "tolerations": [{"key": "spot"}]}
    story.answer_check("ring", "Ready", podSetUpdates=[update])
    story.restart()
    story.wait()
    assert story.started() == ["ring-0", "ring-1"]
    assert story.api.pods["ring-0"]["spec"]["tolerations"] == [{"key": "spot"}]


def test_a_group_gets_a_workload_once_it_is_whole_with_a_pod_set_for_each_shape(story):
    story.group("ring", 3, 0, 1)
    assert story.workloads() == []
    assert "has 2 of its 3 pods" in story.events()[-1]["message"]
    story.group("ring", 3, 2, cpu=2)
    workload = story.workload("ring")
    assert sorted(pods.count for pods in workload.spec.pod_sets) == [1, 2]
    assert (
        [owner.name for owner in workload.metadata.owner_references]
        == story.started()
        == ["ring-0", "ring-1", "ring-2"]
    )


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"queue": "other"}, "differ in kueue.x-k8s.io/queue-name"),
        ({"of": 3}, "differ in kueue.x-k8s.io/pod-group-total-count"),
        ({"cpu": 4}, "have the role main, but other requests"),
    ],
)
def test_a_group_whose_pods_disagree_waits_and_says_so(story, second, cause):
    common = {"group": "ring", "of": 2, "annotations": {names.ROLE_ANNOTATION: "main"}}
    story.pod("ring-0", **common)
    story.pod("ring-1", **common | second)
    assert (story.workloads(), cause in story.events()[-1]["message"]) == ([], True)


def test_succeeded_members_give_their_quota_back_and_count_even_if_they_are_deleted(story):
    story.group("ring", 3)
    story.end("ring-0", "ring-1")
    story.delete("ring-0")
    assert story.charged() == 1
    story.end("ring-2")
    assert (story.condition("ring", "Finished"), story.finalized()) == (("True", "Succeeded"), [])
    assert [*story.api.pods] == ["ring-1", "ring-2"]


def test_a_failed_member_keeps_its_finalizer_and_quota_until_it_is_replaced(story):
    story.group("ring", 2)
    story.end("ring-0", phase="Failed")
    assert (story.charged(), story.finalized()) == (2, ["ring-0", "ring-1"])
    assert story.condition("ring", "WaitingForReplacementPods") == ("True", "PodsFailed")
    story.group("ring", 2, 2)
    assert story.started() == story.finalized() == ["ring-1", "ring-2"]
    assert story.condition("ring", "WaitingForReplacementPods")[0] == "False"


def test_a_replacement_may_have_the_name_of_the_pod_that_failed(story):
    story.group("ring", 2)
    story.end("ring-0", phase="Failed")
    story.delete("ring-0")
    story.group("ring", 2, 0)
    assert story.started() == ["ring-0", "ring-1"]


def test_the_workload_outlives_all_of_its_first_members(story):
    story.group("ring", 2)
    uid = story.workload("ring").metadata.uid
    for index in range(2):
        story.delete(f"ring-{index}")
        story.pods_stop()
        story.group("ring", 2, index + 2)
    assert (story.started(), story.workload("ring").metadata.uid) == (["ring-2", "ring-3"], uid)


def test_a_member_too_many_or_too_large_is_deleted(story):
    story.group("ring", 2, annotations={names.ROLE_ANNOTATION: "main"})
    story.group("ring", 2, 2)
    story.end("ring-0", phase="Failed")
    story.group("ring", 2, 3, cpu=2, annotations={names.ROLE_ANNOTATION: "main"})
    assert [*story.api.pods] == ["ring-0", "ring-1"]
    assert any("Deleted the pod ring-3" in message for message in story.told("ring-0"))


def test_a_group_fails_once_nothing_runs_and_a_member_is_not_retriable(story):
    story.group("ring", 2, annotations={names.RETRIABLE_ANNOTATION: "false"})
    story.end("ring-0", phase="Failed")
    assert story.condition("ring", "Finished") is None
    story.end("ring-1")
    assert (story.condition("ring", "Finished"), story.finalized()) == (("True", "Failed"), [])


def test_a_serving_group_never_ends_and_keeps_all_its_quota(story):
    story.group("ring", 2, annotations=SERVING)
    story.end("ring-0", "ring-1")
    assert (story.condition("ring", "Finished"), story.charged()) == (None, 2)
    story.group("ring", 2, 2, annotations=SERVING)
    assert story.started() == ["ring-2"]


def test_a_fast_group_is_admitted_whole_on_its_first_pod_but_ready_only_with_its_last(story):
    story.group("ring", 3, 0, annotations=FAST)
    assert (story.started(), story.charged(), story.condition("ring", "PodsReady")[0]) == (["ring-0"], 3, "False")
    story.group("ring", 3, 1, 2, annotations=FAST)
    assert story.condition("ring", "PodsReady")[0] == "True"


def test_a_group_whose_members_have_all_failed_gives_its_quota_back_after_a_minute_and_queues_again():
    story = PodStory(wait_for_pods_ready={"timeout": "9h"})
    story.group("ring", 2)
    story.end("ring-0", "ring-1", phase="Failed")
    assert story.charged() == 2
    story.wait(60)
    assert (story.charged(), story.condition("ring", "Evicted")) == (0, ("True", "PodsFailed"))
    story.group("ring", 2, 2, 3)
    assert story.started() == ["ring-2", "ring-3"]


def test_a_member_too_many_that_has_a_controller_waits_for_a_place(story):
    story.group("web", 2, annotations=SERVING)
    story.api.objects[DEPLOYMENT] = {"web": {"metadata": {"name": "web", "uid": "web"}}}
    owner = owned_by(DEPLOYMENT, story.api.objects[DEPLOYMENT]["web"])
    story.send(merged(pod("web-new", group="web", of=2, annotations=SERVING), owner))
    assert story.gated() == ["web-new"]
    assert any("web-new has no place in its group" in event["message"] for event in story.events())
    story.delete("web-0")
    story.pods_stop()
    assert story.started() == ["web-1", "web-new"]


def test_an_evicted_group_is_not_admitted_again_until_its_pods_are_replaced(story):
    story.group("ring", 3)
    story.end("ring-0")
    story.pod("urgent", 4, labels=URGENT)
    story.pods_stop("Succeeded")  # which is no success, since they were told to stop
    story.end("urgent")
    story.group("ring", 3, 3)
    assert (story.charged(), story.condition("ring", "WaitingForReplacementPods")) == (0, ("True", "Preempted"))
    story.group("ring", 3, 4)
    assert (story.started(), story.charged()) == (["ring-3", "ring-4"], 2)


def test_a_group_that_failed_can_be_sent_again_with_larger_pods(story):
    story.group("ring", 2)
    story.end("ring-0", "ring-1", phase="Failed")
    story.group("ring", 2, 2, 3, cpu=2)
    assert (story.started(), story.charged()) == (["ring-2", "ring-3"], 4)


def test_the_name_of_a_finished_group_can_be_used_again(story):
    story.group("ring", 2)
    story.end("ring-0", "ring-1")
    story.group("ring", 2, 2, 3)
    assert (story.started(), story.condition("ring", "Finished")) == (["ring-2", "ring-3"], None)


@pytest.mark.parametrize("cpu", [1, 9])
def test_deleting_the_workload_deletes_the_pods_whether_they_run_or_wait(story, cpu):
    story.group("ring", 2, cpu=cpu)
    story.delete("ring", kind=kinds.WORKLOAD)
    story.pods_stop()
    assert (story.api.pods, story.workloads()) == ({}, [])


def test_a_group_that_is_named_after_anothers_workload_does_not_run_on_its_quota(story):
    story.handmade("theirs", 2)
    story.group("theirs", 2)
    assert (story.started(), "is not its own" in story.events()[-1]["message"]) == ([], True)
    story.delete("theirs-0", "theirs-1")
    assert story.api.pods == {}


def test_a_group_takes_up_a_prebuilt_workload_of_its_name(story):
    story.handmade("ring", 2)
    story.group("ring", 2, labels={names.PREBUILT_WORKLOAD_LABEL: "ring"})
    assert (story.started(), len(story.workloads())) == (["ring-0", "ring-1"], 1)


ADDED_BY_KUBERNETES = [{"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}]


def prebuild_roles(story):
    roles = (("worker", 2), ("leader", 1))
    pod_sets = [{"name": name, "count": 1, "template": {"spec": pod(name, cpu)["spec"]}} for name, cpu in roles]
    metadata = {"annotations": {names.GROUP_WORKLOAD_ANNOTATION: "true"}}
    story.create(kinds.WORKLOAD, "ring", metadata=metadata, spec={"queueName": "q", "podSets": pod_sets})


def join_prebuilt(story, role, cpu):
    marks = {"labels": {names.PREBUILT_WORKLOAD_LABEL: "ring"}, "annotations": {names.ROLE_ANNOTATION: role}}
    story.pod(role, cpu, group="ring", of=2, tolerations=ADDED_BY_KUBERNETES, **marks)


def test_the_pods_of_a_prebuilt_group_start_as_they_come(story):
    prebuild_roles(story)
    join_prebuilt(story, "leader", 1)
    assert story.started() == ["leader"]
    join_prebuilt(story, "worker", 2)
    assert (story.started(), story.charged(), story.condition("ring", "Finished")) == (["leader", "worker"], 3, None)


def test_a_pod_that_is_larger_than_its_prebuilt_role_does_not_start_and_keeps_no_quota(story):
    prebuild_roles(story)
    join_prebuilt(story, "leader", 2)
    story.wait(60)
    assert (story.gated(), story.charged()) == (["leader"], 0)


def test_a_pod_takes_up_a_prebuilt_workload_that_lacks_the_tolerations_of_every_pod(story):
    story.handmade("ready", 1)
    story.pod("notebook", labels={names.PREBUILT_WORKLOAD_LABEL: "ready"}, tolerations=ADDED_BY_KUBERNETES)
    assert (story.started(), story.condition("ready", "Finished")) == (["notebook"], None)


def test_a_workload_has_the_name_that_kueue_gives_it_and_its_pods_provisioning_parameters(story):
    parameter = {names.PROVISIONING_PARAMETER_PREFIX + "maxRunDurationSeconds": "60"}
    story.pod("notebook", annotations=parameter)
    uid, metadata = story.api.pods["notebook"]["metadata"]["uid"], story.workload("notebook").metadata
    assert metadata.name == "pod-notebook-" + hashlib.sha1(f"Pod\n\nnotebook\n{uid}".encode()).hexdigest()[:5]
    assert metadata.annotations.items() >= parameter.items()


def test_a_workload_with_the_name_that_an_earlier_version_gave_it_goes_on(story):
    story.pod("notebook")
    (stored,) = story.api.objects[kinds.WORKLOAD].values()
    name = "pod-notebook-" + hashlib.sha256(stored["metadata"]["ownerReferences"][0]["uid"].encode()).hexdigest()[:5]
    story.api.objects[kinds.WORKLOAD] = {name: merged(stored, {"metadata": {"name": name}})}
    story.restart()
    story.wait()
    assert (story.started(), [each.metadata.name for each in story.workloads()]) == (["notebook"], [name])


def test_a_name_too_long_for_a_label_can_be_an_annotation(story):
    story.pod("only", of=1, annotations={names.POD_GROUP_LABEL: "x" * 100})
    assert (story.started(), story.workload("only").metadata.name) == (["only"], "x" * 100)


def test_a_hold_on_one_member_keeps_the_group_out_of_line(story):
    story.group("ring", 2, 0)
    story.group("ring", 2, 1, annotations={names.HOLD_ANNOTATION: "true"})
    assert story.started() == []
    story.amend("ring-1", metadata={"annotations": {names.HOLD_ANNOTATION: None}})
    assert story.started() == ["ring-0", "ring-1"]


@pytest.mark.parametrize("group", [{}, {"group": "ring", "of": 1}])
def test_a_pod_is_let_go_if_its_job_turns_out_to_be_queued(story, group):
    story.late, story.job_controller_runs = {kinds.JOB}, False
    story.api.create(kinds.JOB, job("parent"))
    story.send(merged(pod("child", **group), owned_by(kinds.JOB, story.api.objects[kinds.JOB]["parent"])))
    assert (story.gated(), story.workloads()) == (["child"], [])
    story.late = set()
    story.wait()
    assert (story.gated(), story.finalized(), len(story.workloads())) == ([], [], 1)


def test_a_pod_whose_owner_is_gone_does_not_run_and_can_be_deleted(story):
    story.send(merged(pod("child"), owned_by(kinds.JOB, {"metadata": {"name": "gone", "uid": "stale"}})))
    assert (story.api.pods, story.workloads()) == ({}, [])


def test_a_running_pod_is_left_alone_when_its_namespace_is_no_longer_managed():
    story = PodStory(managedJobsNamespaceSelector={"matchExpressions": [{"key": "off", "operator": "DoesNotExist"}]})
    story.pod("notebook")
    story.create(kinds.NAMESPACE, "team", metadata={"labels": {"off": "yes"}})
    assert (story.started(), story.charged()) == (["notebook"], 1)
    story.end("notebook")
    assert (story.finalized(), story.charged()) == ([], 0)


def test_a_pod_that_ran_before_pods_were_queued_is_left_alone(story):
    story.create(QUEUED_POD, "old", **pod("old", 9, labels={names.MANAGED_LABEL: "true"}))
    story.wait()
    assert (story.started(), story.workloads()) == (["old"], [])


def test_pods_that_an_uninstall_started_are_left_alone_though_their_workload_still_waits(story):
    story.group("ring", 2, cpu=9)
    for name in story.gated():
        freed = {"labels": {names.MANAGED_LABEL: None}, "finalizers": None}
        story.api.patch(QUEUED_POD, name, {"metadata": freed, "spec": {"schedulingGates": None}})
    story.restart()
    story.wait()
    assert (story.started(), story.workloads()) == (["ring-0", "ring-1"], [])


def test_a_group_that_kueue_started_goes_on_and_takes_replacements(story):
    labels = {names.MANAGED_LABEL: "true", names.POD_SET_LABEL: "0a1b2c3d"}
    for name in ("ring-0", "ring-1"):
        body = pod(name, group="ring", of=2, labels=labels, nodeSelector={"pool": "any"})
        story.api.create(QUEUED_POD, merged(body, {"metadata": {"finalizers": [names.POD_FINALIZER]}}))
    owners = [
        {"apiVersion": "v1", "kind": "Pod", "name": n, "uid": p["metadata"]["uid"]} for n, p in story.api.pods.items()
    ]
    metadata = {"name": "ring", "annotations": {names.GROUP_WORKLOAD_ANNOTATION: "true"}, "ownerReferences": owners}
    story.api.create(kinds.WORKLOAD, {"metadata": metadata} | admitted_by_kueue("0a1b2c3d", 2))
    story.restart()
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=quota(2))
    assert (story.started(), story.charged()) == (["ring-0", "ring-1"], 2)
    assert not [write for write in story.writes if write.kind is QUEUED_POD]
    story.end("ring-0", phase="Failed")
    story.group("ring", 2, 2)
    assert story.started() == ["ring-1", "ring-2"]


def admitted_by_kueue(pod_set, count):
    assignment = {"name": pod_set, "count": count, "flavors": {"cpu": "any"}, "resourceUsage": {"cpu": str(count)}}
    conditions = [{"type": type_, "status": "True"} for type_ in ("QuotaReserved", "Admitted", "PodsReady")]
    return {
        "spec": {"queueName": "q", "priority": 0, "podSets": [{"name": pod_set, "count": count, "template": TEMPLATE}]},
        "status": {"admission": {"clusterQueue": "q", "podSetAssignments": [assignment]}, "conditions": conditions},
    }


def test_a_groups_usage_is_recorded_under_its_name_and_not_its_first_pods(story):
    story.group("ring", 2)
    record = usage_record(story.workload("ring"), story.state.catalog)
    assert (record.kind, record.job) == ("Pod", "ring")


def test_a_group_is_not_read_again_for_each_pod_that_starts(monkeypatch):
    story = PodStory(cpu=0)
    story.group("ring", 20)
    story.api.patch(kinds.CLUSTER_QUEUE, "q", {"spec": quota(20)})
    readings, read_group = [], Pods.read_group
    process = Process(story.api, story.state.configuration)
    monkeypatch.setattr(Pods, "read_group", lambda *given: readings.append(read_group(*given)) or readings[-1])
    process.advance()
    while process.sent:
        process.serve(process.sent.pop())
        process.answers.pop()()
        process.advance()
    assert [len(job.running) for job in readings] == [19, 20]


@pytest.mark.parametrize(
    ("difference", "starts"), [({}, True), ({"nodeSelector": {"disk": "ssd"}}, False), ({"queue": "other"}, False)]
)
def test_a_replacement_starts_only_with_the_selector_and_the_queue_that_were_admitted(story, difference, starts):
    story.group("ring", 2)
    story.end("ring-1", phase="Failed")
    story.group("ring", 2, 2, **difference)
    assert story.started() == (["ring-0", "ring-2"] if starts else ["ring-0"])
