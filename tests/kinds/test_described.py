"""The described kinds, from their creation to their end, with the traps that are known from Kueue."""

import pytest

from tests.kinds.operators import KINDS, MANIFESTS, KindsStory, manifest, pods_of, reviewed, roles
from tests.lifecycle.story import job
from tests.properties.world import merged
from tidegate.api import kinds, names
from tidegate.api.paths import with_value
from tidegate.scheduling import MEETING

MINIMUM, RESIZE = names.MIN_PARALLELISM_ANNOTATION, names.RESIZE_ANNOTATION
POD_SETS = {
    "JobSet": {"driver": 1, "workers": 4},
    "PyTorchJob": {"master": 1, "worker": 6},
    "TFJob": {"ps": 1, "worker": 2},
    "XGBoostJob": {"master": 1, "worker": 2},
    "PaddleJob": {"worker": 2},
    "JAXJob": {"worker": 2},
    "MPIJob": {"launcher": 1, "worker": 6},
    "RayCluster": {"head": 1, "gpu": 4},
    "RayJob": {"head": 1, "gpu": 2, "submitter": 1},
    "RayService": {"head": 1, "gpu": 2},
    "Render": {"manager": 1, "painters": 3},
}
GROUP = MANIFESTS["RayCluster"]["spec"]["workerGroupSpecs"][0]


def annotated(**more):
    return {"annotations": more}


def true(type_, message=""):
    return {"conditions": [{"type": type_, "status": "True", "message": message}]}


def workers(count):
    return {"pytorchReplicaSpecs": {"Worker": {"replicas": count}}}


def running(kind, cpu=8, **patch):
    story = KindsStory(cpu)
    story.send(kind, **patch)
    return story


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_waits_runs_whole_is_evicted_and_starts_again_as_it_was(kind):
    story = running(kind, cpu=0)
    assert [(pods.name, pods.count) for pods in story.workload("train").spec.pod_sets] == [*POD_SETS[kind].items()]
    waiting = story.stored["spec"]
    assert story.sizes() == {}
    story.set_cpu(8)
    started = story.stored
    assert story.sizes() == POD_SETS[kind]
    assert all(pod["spec"]["nodeSelector"] == {"pool": "any"} for _, _, pod in roles(kind, started["spec"])[0])
    assert (story.send(kind), story.stored["spec"]) == ("", started["spec"])
    story.submit("urgent", 8, urgent=True)
    assert (story.sizes(), story.running()) == ({}, {})
    story.pods_stop()
    assert story.running() == {"urgent": 8}
    assert merged(story.stored["spec"], {"submitterPodTemplate": None}) == waiting
    story.api.delete(kinds.JOB, "urgent")
    story.pods_stop(all_of_them=True)
    assert story.stored["spec"] == started["spec"]


@pytest.mark.parametrize(
    ("kind", "fixed", "elastic"),
    [("PyTorchJob", "master", "worker"), ("MPIJob", "launcher", "worker"), ("RayCluster", "head", "gpu")],
)
def test_workers_start_few_grow_and_shrink_around_the_same_master(kind, fixed, elastic):
    story = running(kind, cpu=3)
    master = pods_of(story.api, uid := story.stored["metadata"]["uid"], fixed)
    assert (story.send(kind), story.sizes()) == ("", {fixed: 1, elastic: 2})
    story.set_cpu(5)
    assert story.sizes() == {fixed: 1, elastic: 4}
    story.wait(MEETING)
    story.submit("urgent", 2, urgent=True)
    assert (story.sizes(), story.running()) == ({fixed: 1, elastic: 2}, {})
    story.pods_stop()
    assert (story.running(), pods_of(story.api, uid, fixed)) == ({"urgent": 2}, master)


@pytest.mark.parametrize(
    ("kind", "spec", "size"),
    [
        ("RayJob", {}, 2.5),
        ("RayService", {}, 2),
        ("PyTorchJob", {"elasticPolicy": None}, 2),
        ("PyTorchJob", {"elasticPolicy": {"minReplicas": None, "maxReplicas": None, "maxRestarts": 3}}, 2),
    ],
)
def test_where_the_operator_cannot_resize_it_starts_small_and_stays_so(kind, spec, size):
    story = running(kind, cpu=str(size), metadata={"annotations": {MINIMUM: "1"}}, spec=spec)
    story.set_cpu(9)
    assert set(story.sizes().values()) == {1}


@pytest.mark.parametrize(
    ("kind", "status", "reason"),
    [
        ("JobSet", true("Completed"), "Succeeded"),
        ("JobSet", true("Failed"), "Failed"),
        ("MPIJob", true("Succeeded"), "Succeeded"),
        ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}, "Succeeded"),
        ("RayJob", {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}, "Failed"),
        ("RayJob", {"jobDeploymentStatus": "ValidationFailed"}, "Failed"),
        ("Render", {"phase": "Done"}, "Succeeded"),
    ],
)
def test_its_end_frees_its_quota(kind, status, reason):
    story = running(kind)
    story.report(ended=True, **status)
    story.pods_stop(all_of_them=True)
    assert (story.condition("train", "Finished"), story.charged()) == (("True", reason), 0)


@pytest.mark.parametrize(("spec", "charged"), [({}, 3), ({"failurePolicy": {"maxRestarts": 1}}, 5)])
def test_a_job_sets_succeeded_jobs_give_quota_back_unless_they_may_run_again(spec, charged):
    story = running("JobSet", spec=spec)
    story.job_controller_runs = False
    for pod in pods_of(story.api, story.stored["metadata"]["uid"], "workers")[:2]:
        story.api.remove(kinds.POD, pod)
    story.report(replicatedJobsStatus=[{"name": "workers", "succeeded": 1, "ready": 1}])
    assert (story.charged(), story.condition("train", "PodsReady")[0]) == (charged, "False")
    story.report(replicatedJobsStatus=[{"name": "workers", "succeeded": 1, "ready": 1}, {"name": "driver", "ready": 1}])
    assert story.condition("train", "PodsReady")[0] == "True"


def test_quota_waits_while_the_operator_says_that_it_may_still_make_pods():
    story = running("RayJob")
    story.report(jobDeploymentStatus="Initializing")
    story.submit("urgent", 8, urgent=True)
    story.pods_stop()
    assert story.running() == {}
    story.report(jobDeploymentStatus="Suspended")
    assert story.running() == {"urgent": 8}


@pytest.mark.parametrize(
    ("patch", "milli_cpu"),
    [
        ({}, 3500),
        ({"spec": {"submissionMode": "SidecarMode"}}, 3500),
        ({"spec": {"submissionMode": "HTTPMode"}}, 3000),
        ({"spec": {"rayClusterSpec": {"workerGroupSpecs": [GROUP | {"numOfHosts": 2, "replicas": 3}]}}}, 7500),
        ({"spec": {"rayClusterSpec": {"workerGroupSpecs": [GROUP | {"minReplicas": 5}]}}}, 6500),
    ],
)
def test_rays_hidden_pods_are_charged(patch, milli_cpu):
    assert running("RayJob", **patch).state.counters.of_cluster_queue["q"].reserved["any", "cpu"] == milli_cpu


def test_the_head_is_charged_for_the_redis_cleanup_which_is_not_written_into_it():
    story = running("RayCluster", metadata={"annotations": {"ray.io/ft-enabled": "true"}})
    head = story.workload("train").status.admission.pod_set_assignments[0]
    assert head.resource_usage == {"cpu": "1", "memory": "256Mi"}
    assert "initContainers" not in story.stored["spec"]["headGroupSpec"]["template"]["spec"]


def test_a_role_in_lower_case_is_charged_as_the_operator_runs_it():
    given = MANIFESTS["TFJob"]["spec"]["tfReplicaSpecs"]
    assert running("TFJob", spec={"tfReplicaSpecs": {"Worker": None, "worker": given["Worker"]}}).charged() == 3


def test_the_scheduling_policy_gives_the_priority():
    story = KindsStory()
    story.create(kinds.PRIORITY_CLASS, "high", value=7)
    story.send("MPIJob", spec={"runPolicy": {"schedulingPolicy": {"priorityClass": "high"}}})
    assert story.workload("train").spec.priority == 7


@pytest.mark.parametrize(
    ("kind", "patch", "words"),
    [
        ("RayCluster", {"spec": {"enableInTreeAutoscaling": True}}, "spec.enableInTreeAutoscaling: Ray's autoscaler"),
        ("RayJob", {"spec": {"shutdownAfterJobFinishes": None}}, "spec.shutdownAfterJobFinishes: must be true"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP | {"groupName": "head"}]}}, "'head' is already listed"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP | {"groupName": "a_b"}]}}, "workerGroupSpecs[0].groupName"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP | {"replicas": "4"}]}}, "[0].replicas: must be a whole"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP | {"numOfHosts": 2}]}}, "several pods each"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP | {"minReplicas": 2}]}}, "1 is below the 2 of"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP, GROUP | {"groupName": "b"}]}}, "is for: gpu, b"),
        ("RayCluster", {"spec": {"workerGroupSpecs": [GROUP | {"groupName": f"g{n}"} for n in range(18)]}}, "not 19"),
        (
            "RayCluster",
            {"spec": {"workerGroupSpecs": [7], "headGroupSpec": {"template": []}}},
            "must be a pod template",
        ),
        ("RayCluster", {"metadata": {"annotations": {names.ELASTIC_POD_SET_ANNOTATION: "head"}}}, "elastic: gpu"),
        ("RayJob", {"metadata": {"annotations": {MINIMUM: "1", RESIZE: "true"}}}, "does not resize it"),
        ("JobSet", {"metadata": {"annotations": {MINIMUM: "1"}}}, "no pod set of this JobSet"),
        ("JobSet", {"spec": {"replicatedJobs": {}}}, "spec.replicatedJobs: must be a list"),
        ("JobSet", {"spec": {"managedBy": names.MULTIKUEUE_CONTROLLER}}, "MultiKueue"),
        ("PyTorchJob", {"metadata": {"annotations": {MINIMUM: "1"}}}, "below the 2 of spec.elasticPolicy.minReplicas"),
        ("PyTorchJob", {"metadata": {"annotations": {MINIMUM: "7"}}}, "above the replicas of 6"),
        (
            "PyTorchJob",
            {"spec": {"elasticPolicy": {"minReplicas": None}}},
            "2 is below the 7 of spec.elasticPolicy.max",
        ),
        ("PyTorchJob", {"spec": {"elasticPolicy": {"maxReplicas": None}}}, "set spec.elasticPolicy.maxReplicas too"),
        ("PyTorchJob", {"spec": workers(8)}, "Worker.replicas: must not be above the 7 of spec.elasticPolicy.max"),
        ("RayJob", {"spec": {"rayClusterSpec": None}}, "spec.rayClusterSpec.headGroupSpec: must be given"),
        ("PyTorchJob", {"spec": {"elasticPolicy": {"metrics": [{}]}}}, "an autoscaler"),
    ],
)
def test_what_cannot_be_queued_is_refused_with_its_field_and_stops_nothing_if_it_is_stored(kind, patch, words):
    story = KindsStory()
    allowed, told = story.attempt(manifest(kind, **patch))
    assert not allowed and words in told
    story.job_controller_runs = False
    story.api.create(KINDS[kind], manifest(kind, **patch))
    story.submit("other", 1)
    assert story.condition("other", "Admitted")[0] == "True"


def test_the_annotation_says_which_worker_group_is_elastic():
    chosen = {"annotations": {names.ELASTIC_POD_SET_ANNOTATION: "b"}}
    story = running("RayCluster", 7, metadata=chosen, spec={"workerGroupSpecs": [GROUP, GROUP | {"groupName": "b"}]})
    assert story.sizes() == {"head": 1, "gpu": 4, "b": 2}
    assert not story.change(metadata={"annotations": {names.ELASTIC_POD_SET_ANNOTATION: "gpu"}})[0]


def test_a_ray_job_on_an_existing_cluster_is_left_alone_with_a_warning():
    story = KindsStory()
    story.job_controller_runs = False
    assert "is not queued" in story.send("RayJob", spec={"clusterSelector": {"a": "b"}, "rayClusterSpec": None})
    assert "suspend" not in story.stored["spec"] and not story.api.objects[kinds.WORKLOAD]


def test_an_owners_replicas_are_the_wanted_size():
    story = running("PyTorchJob", cpu=5, spec={"elasticPolicy": {"maxReplicas": 9}})
    assert "must not be above the 9" in story.change(spec=workers(10))[1]
    assert story.change(spec=workers(9))[0] and story.sizes()["worker"] == 4
    story.set_cpu(20)
    assert story.sizes()["worker"] == 9
    assert story.change(spec=workers(3))[0] and story.sizes()["worker"] == 3
    assert "to or from 0" in story.change(spec=workers(0))[1]


@pytest.mark.parametrize(
    ("kind", "path", "value", "sizes"),
    [
        ("TFJob", ("tfReplicaSpecs", "Worker", "replicas"), 5, {"ps": 1, "worker": 5}),
        (
            "PyTorchJob",
            ("pytorchReplicaSpecs", "Master", "template", "spec", "containers", 0, "resources", "requests", "cpu"),
            5,
            {"master": 1, "worker": 3},
        ),
        ("RayService", ("rayClusterConfig", "rayVersion"), "3", {"head": 1, "gpu": 2}),
    ],
)
def test_an_edit_that_needs_more_quota_stops_it_in_the_same_write(kind, path, value, sizes):
    story = running(kind)
    assert "is stopped" in story.attempt(with_value(story.stored, ("spec", *path), value))[1]
    assert story.sizes() == {}
    story.pods_stop()
    assert story.sizes() == sizes


def test_an_operators_update_that_only_respells_the_spec_stops_nothing():
    story = running("RayService")
    container = ("spec", "rayClusterConfig", "headGroupSpec", "template", "spec", "containers", 0)
    respelt = with_value(story.stored, (*container, "resources"), {"requests": {"cpu": "1000m"}, "limits": {}})
    assert story.attempt(respelt) == (True, "")
    assert story.sizes() == POD_SETS["RayService"]


def test_a_worker_group_that_is_added_while_it_runs_is_queued_with_its_own_template():
    story = running("RayCluster", metadata={"annotations": None})
    added = merged(GROUP, {"groupName": "new", "replicas": 1, "template": {"spec": {"nodeSelector": {"disk": "ssd"}}}})
    story.change(spec={"workerGroupSpecs": [added, GROUP]})
    story.pods_stop()
    selectors = [group["template"]["spec"]["nodeSelector"] for group in story.stored["spec"]["workerGroupSpecs"]]
    assert (story.sizes(), selectors) == (
        {"head": 1, "new": 1, "gpu": 4},
        [{"disk": "ssd", "pool": "any"}, {"pool": "any"}],
    )


@pytest.mark.parametrize(
    "patch",
    [
        {"metadata": {"labels": {names.QUEUE_LABEL: ""}}},
        {
            "metadata": {
                "ownerReferences": [{"apiVersion": "ray.io/v1", "kind": "RayJob", "uid": "x", "controller": True}]
            }
        },
        {"spec": {"headGroupSpec": {"template": {"spec": {"nodeSelector": {"pool": "other"}}}}}},
    ],
)
def test_a_running_one_cannot_leave_its_queue_or_its_flavor(patch):
    assert "cannot change while the RayCluster runs" in running("RayCluster").change(**patch)[1]


def test_a_toleration_from_an_admission_check_is_added_once_and_is_no_change():
    story = KindsStory()
    story.require_check()
    story.send("JobSet")
    story.answer_check("train", "Ready", podSetUpdates=[{"name": "workers", "tolerations": [{"key": "spot"}]}])
    story.restart()
    story.wait()
    assert [pod["spec"].get("tolerations") for _, _, pod in roles("JobSet", story.stored["spec"])[0]] == [
        None,
        [{"key": "spot"}],
    ]
    assert story.sizes() == POD_SETS["JobSet"]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "Render"])
def test_kueues_workload_is_adopted_and_its_pods_are_counted(kind):
    story = running(kind, metadata={"annotations": None})
    api, uid = story.api, story.stored["metadata"]["uid"]
    (ours,) = api.objects[kinds.WORKLOAD]
    theirs = f"{kind.lower()}-train-kueue"
    api.create(kinds.WORKLOAD, merged(api.objects[kinds.WORKLOAD].pop(ours), {"metadata": {"name": theirs}}))
    as_kueue_does = {"labels": {names.JOB_UID_LABEL: None}, "annotations": {names.WORKLOAD_ANNOTATION: theirs}}
    for _, _, template in roles(kind, api.objects[story.kind]["train"]["spec"])[0]:
        template["metadata"] = merged(template["metadata"], as_kueue_does)
    for pod in (pods := pods_of(api, uid)):
        api.patch(kinds.POD, pod, {"metadata": as_kueue_does})
    story.restart()
    story.wait()
    assert (pods_of(api, uid), [*api.objects[kinds.WORKLOAD]]) == (pods, [theirs])
    story.submit("urgent", 8, urgent=True)
    story.wait(60)
    assert story.running() == {}
    story.pods_stop()
    assert story.running() == {"urgent": 8}


def child_of(parent, body=None):
    owner = {"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": "train", "controller": True}
    return merged(
        body or job("child", 1, suspend=False),
        {"metadata": {"ownerReferences": [owner | {"uid": parent["metadata"]["uid"]}]}},
    )


def test_a_child_is_neither_suspended_nor_queued_nor_given_the_default_queue():
    story = running("JobSet")
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    for child in child_of(story.stored), child_of(story.stored, job("bare", labels={names.QUEUE_LABEL: None})):
        assert reviewed(story.state, kinds.JOB, child) == (child, "")
        story.api.create(kinds.JOB, child)
    story.wait()
    assert len(story.api.objects[kinds.WORKLOAD]) == 1


def test_a_forged_or_stale_owner_lets_nothing_run():
    story = running("JobSet")
    stored, _ = reviewed(story.state, kinds.JOB, child_of(merged(story.stored, {"metadata": {"uid": "another"}})))
    story.api.create(kinds.JOB, stored)
    story.wait()
    assert story.running() == {}
    freed = merged(stored, {"metadata": {"ownerReferences": None}, "spec": {"suspend": False}})
    assert reviewed(story.state, kinds.JOB, freed, stored)[0]["spec"]["suspend"]


def test_the_labelled_child_of_an_unqueued_parent_is_queued_once_the_parent_is_seen():
    story = KindsStory()
    story.late, story.job_controller_runs = {KINDS["JobSet"]}, False
    story.send("JobSet", queue=None)
    story.api.create(kinds.JOB, child_of(story.stored, job("child", 1)))
    story.wait()
    assert not story.api.objects[kinds.WORKLOAD]
    story.late = set()
    story.wait()
    assert story.condition("child", "Admitted")[0] == "True"


def test_the_garbage_collector_may_orphan_a_running_child():
    story = running("JobSet")
    child = child_of(story.stored)
    story.api.delete(story.kind, "train")
    story.wait()
    orphan = merged(child, {"metadata": {"ownerReferences": None}})
    assert reviewed(story.state, kinds.JOB, orphan, child) == (orphan, "")


def test_a_grandchild_is_known_although_the_kind_between_is_not_enabled():
    story = KindsStory(integrations={"frameworks": ["batch/job", "ray.io/rayjob"]})
    story.late = set(KINDS.values()) - {KINDS["RayJob"]}
    story.send("RayJob")
    labels = story.stored["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["metadata"]["labels"]
    child = child_of(manifest("RayCluster", metadata={"uid": "between"}), job("child", labels=labels, suspend=False))
    assert reviewed(story.state, kinds.JOB, child) == (child, "")


def test_the_cleanup_job_of_a_deleted_ray_service_is_not_suspended():
    story = running("RayService")
    story.job_controller_runs = False
    going = {"name": "between", "deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["ray.io/cleanup"]}
    story.api.create(KINDS["RayCluster"], child_of(story.stored, manifest("RayCluster", queue=None, metadata=going)))
    story.api.delete(story.kind, "train")
    story.wait()
    cleanup = child_of(story.api.objects[KINDS["RayCluster"]]["between"])
    assert reviewed(story.state, kinds.JOB, cleanup) == (cleanup, "")


def test_a_workload_is_not_taken_for_an_orphan_while_its_owner_is_unseen():
    story = running("JobSet", cpu=0)
    uid = story.workload("train").metadata.uid
    story.state.store.retain(story.kind, set())
    story.wait()
    assert story.workload("train").metadata.uid == uid


@pytest.mark.parametrize(("listed", "queued"), [(None, False), (["batch/job", "jobset.x-k8s.io/jobset"], True)])
def test_the_default_queue_reaches_only_the_listed_kinds(listed, queued):
    story = KindsStory(integrations={"frameworks": listed} if listed else {})
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    assert ("suspend" in reviewed(story.state, KINDS["JobSet"], manifest("JobSet", queue=None))[0]["spec"]) == queued


def test_the_child_of_a_version_that_is_not_watched_is_queued_by_itself():
    story = KindsStory()
    parent = {"apiVersion": "kubeflow.org/v1", "kind": "MPIJob", "metadata": {"uid": "unseen"}}
    story.api.create(kinds.JOB, child_of(parent, job("child", 1)))
    story.wait()
    assert story.running() == {"child": 1}


def test_a_kind_that_cannot_be_listed_keeps_its_workloads_and_holds_up_no_other():
    story = running("JobSet")
    story.state.store.retain(story.kind, set())
    story.state.store.unlisted.add(story.kind)
    story.job_controller_runs, written = False, len(story.writes)
    story.pods_stop(all_of_them=True)
    assert (story.writes[written:], story.charged()) == ([], 5)
    story.submit("other", 3)
    assert story.condition("other", "Admitted")[0] == "True"
