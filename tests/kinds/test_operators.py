"""What the real operators were seen to do that their fields do not suggest."""

import pytest

from tests.kinds.operators import MANIFESTS, KindsStory, pods_of
from tests.kinds.test_described import GROUP, POD_SETS, running, true
from tidegate.api import kinds, names

DRIVER, WORKERS = MANIFESTS["JobSet"]["spec"]["replicatedJobs"]
TIMEOUT = 600
IN_ORDER = {"startupPolicy": {"startupPolicyOrder": "InOrder"}}
NO_MINIMUM = {"annotations": None}


def after_driver(status):
    return {"replicatedJobs": [DRIVER, WORKERS | {"dependsOn": [{"name": "driver", "status": status}]}]}


def impatient(kind, **patch):
    story = KindsStory(wait_for_pods_ready={"timeout": f"{TIMEOUT}s", "recoveryTimeout": "60s"})
    story.send(kind, **patch)
    return story


def report_jobs(story, **counts):
    story.report(replicatedJobsStatus=[{"name": name} | each for name, each in counts.items()])


def is_evicted(story):
    return story.condition("train", "Evicted") == ("True", "PodsReadyTimeout")


@pytest.mark.parametrize(
    ("spec", "counts", "evicted"),
    [
        (after_driver("Complete"), {"driver": {"ready": 1}}, False),
        (after_driver("Complete"), {"driver": {"active": 1}}, True),
        (after_driver("Complete"), {"driver": {"succeeded": 1}}, True),
        (after_driver("Complete"), {"driver": {"ready": 1}, "workers": {"active": 2}}, True),
        (after_driver("Ready"), {"driver": {"ready": 1}}, True),
        (after_driver("Ready"), {"driver": {"ready": 1}, "workers": {"ready": 2}}, False),
        (IN_ORDER, {"driver": {"ready": 1}}, True),
        ({}, {"driver": {"ready": 1}}, True),
    ],
)
def test_only_the_stages_whose_turn_has_come_must_be_ready(spec, counts, evicted):
    story = impatient("JobSet", spec=spec)
    report_jobs(story, **counts)
    story.wait(TIMEOUT + 1)
    assert is_evicted(story) == evicted


@pytest.mark.parametrize(
    ("spec", "first", "then"),
    [
        (IN_ORDER, "active", "ready"),
        (after_driver("Ready"), "active", "ready"),
        (after_driver("Complete"), "ready", "succeeded"),
    ],
)
def test_each_stage_has_the_whole_timeout_from_its_turn(spec, first, then):
    story = impatient("JobSet", spec=spec)
    report_jobs(story, driver={first: 1})
    story.wait(TIMEOUT - 20)
    report_jobs(story, driver={then: 1}, workers={"active": 2})
    story.wait(TIMEOUT - 20)
    assert not is_evicted(story)
    story.wait(20)
    assert is_evicted(story)


@pytest.mark.parametrize(
    ("workers", "ready"),
    [
        ({}, "False"),
        ({"active": 5}, "False"),
        ({"active": 6}, "True"),
        ({"active": 4, "succeeded": 1, "failed": 1}, "True"),
    ],
)
def test_a_training_job_is_ready_by_its_pods_and_not_by_its_master(workers, ready):
    story = running("PyTorchJob")
    story.report(replicaStatuses={"Master": {"active": 1}, "Worker": workers}, **true("Running"))
    assert story.condition("train", "PodsReady")[0] == ready


def test_a_training_jobs_succeeded_pods_keep_their_quota():
    story = running("TFJob")
    story.job_controller_runs = False
    story.api.remove(kinds.POD, pods_of(story.api, story.stored["metadata"]["uid"], "worker")[0])
    story.report(replicaStatuses={"Worker": {"active": 1, "succeeded": 1}})
    assert story.charged() == 3


def test_a_job_that_is_deleted_after_its_success_runs_again_and_so_keeps_its_quota():
    fleeting = {"template": {"spec": DRIVER["template"]["spec"] | {"ttlSecondsAfterFinished": 0}}}
    story = running("JobSet", spec={"replicatedJobs": [DRIVER | fleeting, WORKERS]})
    story.job_controller_runs = False
    story.pods_stop(all_of_them=True)
    report_jobs(story, driver={"succeeded": 1}, workers={"succeeded": 2})
    assert story.charged() == 1


def test_an_interactive_ray_job_that_waits_for_its_job_id_is_preempted():
    story = running("RayJob", spec={"submissionMode": "InteractiveMode"})
    story.report(jobDeploymentStatus="Waiting")
    story.submit("urgent", 8, urgent=True)
    assert (story.stored["status"]["jobDeploymentStatus"], story.sizes()) == ("Suspending", {})
    story.pods_stop()
    story.report(jobDeploymentStatus="Suspended")
    assert story.running() == {"urgent": 8}


@pytest.mark.parametrize("state", ["Initializing", "Running"])
def test_a_ray_job_is_marked_as_stopping_so_that_kuberay_cannot_miss_its_eviction(state):
    story = running("RayJob")
    story.report(jobDeploymentStatus=state)
    story.job_controller_runs = False  # KubeRay is down
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.pods_stop(all_of_them=True)
    story.wait(60)
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "false"}})
    # Only from this state does KubeRay replace the cluster, which Tidegate has suspended, and submit the job again.
    assert (story.stored["spec"]["suspend"], story.stored["status"]["jobDeploymentStatus"]) == (False, "Suspending")


@pytest.mark.parametrize(("state", "evicted"), [("Waiting", False), ("Initializing", True)])
def test_an_interactive_ray_job_is_ready_while_it_waits_for_its_job_id(state, evicted):
    story = impatient("RayJob", spec={"submissionMode": "InteractiveMode"})
    story.report(jobDeploymentStatus=state)
    story.wait(TIMEOUT + 1)
    assert is_evicted(story) == evicted


def test_an_mpi_job_with_an_evicted_worker_has_not_ended():
    story = running("MPIJob", metadata=NO_MINIMUM)
    story.report(conditions=[{"type": "Failed", "status": "True", "reason": "MPIJobEvicted"}])
    assert story.sizes() == POD_SETS["MPIJob"]
    assert "is stopped" in story.change(spec={"mpiReplicaSpecs": {"Worker": {"replicas": 9}}})[1]
    story.pods_stop()
    assert (story.sizes(), story.condition("train", "Finished")) == ({}, None)
    story.report(completionTime="2026-01-01T00:00:00Z")
    assert story.condition("train", "Finished") == ("True", "Failed")


def groups(**first):
    return {"workerGroupSpecs": [GROUP | {"replicas": 6} | first, GROUP | {"groupName": "off", "suspend": True}]}


def test_ray_is_charged_for_no_more_workers_than_it_runs():
    story = KindsStory(cpu=3)
    assert story.send("RayCluster", metadata=NO_MINIMUM, spec=groups(maxReplicas=2)) == ""
    assert (story.sizes(), story.charged()) == ({"head": 1, "gpu": 2}, 3)
    # The counts are those that 0.2.0 and Kueue store, so that their Workloads still match.
    assert [pods.count for pods in story.workload("train").spec.pod_sets] == [1, 6, 4]


def test_a_lower_cap_frees_quota_and_a_higher_one_takes_a_new_admission():
    story = running("RayCluster", metadata=NO_MINIMUM, spec=groups())
    assert story.change(spec=groups(maxReplicas=2)) == (True, "")
    story.pods_stop()
    assert story.charged() == 3
    assert "[0].maxReplicas: cannot change while" in story.change(spec=groups(maxReplicas=5))[1]
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.pods_stop()
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "false"}}, spec=groups(maxReplicas=5))
    assert (story.sizes(), story.charged()) == ({"head": 1, "gpu": 5}, 6)


def test_an_elastic_group_grows_up_to_its_cap_and_follows_it():
    chosen = {"annotations": {names.ELASTIC_POD_SET_ANNOTATION: "gpu"}}
    story = running("RayCluster", cpu=2, metadata=chosen, spec=groups(maxReplicas=3))
    head = pods_of(story.api, story.stored["metadata"]["uid"], "head")
    story.set_cpu(20)
    assert (story.sizes(), story.charged()) == ({"head": 1, "gpu": 3}, 4)
    assert story.change(spec=groups(maxReplicas=5)) == (True, "")
    story.wait(60)
    assert (story.sizes(), story.charged()) == ({"head": 1, "gpu": 5}, 6)
    assert pods_of(story.api, story.stored["metadata"]["uid"], "head") == head
