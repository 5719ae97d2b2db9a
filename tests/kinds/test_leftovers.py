"""Pods and children that an operator leaves behind from an earlier spec or run."""

import pytest

from tests.kinds.operators import KINDS, pods_of
from tests.kinds.parents import ParentsStory, owned_by
from tests.kinds.test_operators import NO_MINIMUM
from tests.lifecycle.story import job
from tidegate.api import kinds, names


def started(kind, cpu=8, **patch):
    story = ParentsStory(cpu)
    story.send(kind, **patch)
    return story


def launcher(cpu):
    container = {"name": "launcher", "resources": {"requests": {"cpu": cpu}}}
    return {"mpiReplicaSpecs": {"Launcher": {"template": {"spec": {"containers": [container]}}}}}


def hold(story):
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "true"}})
    story.wait()
    story.pods_stop()


def resume(story):
    story.change(metadata={"annotations": {names.HOLD_ANNOTATION: "false"}})
    story.wait(10)


def test_an_mpi_job_whose_workers_are_lowered_stops_them_all():
    story = started("MPIJob", metadata=NO_MINIMUM)
    story.change(spec={"mpiReplicaSpecs": {"Worker": {"replicas": 2}}})
    assert story.cpus() == []
    story.pods_stop()
    assert (story.cpus(), story.charged()) == ([1, 1, 1], 3)


def test_a_launcher_with_its_old_requests_is_made_again_before_the_start():
    story = started("MPIJob", spec=launcher(12))
    assert story.cpus() == []
    story.change(spec=launcher(2))
    story.wait(60)
    assert (story.cpus(), story.evictions()) == ([1] * 6 + [2], 0)


def test_a_launcher_that_is_up_to_date_is_kept():
    story = started("MPIJob")
    uid = story.job("launcher").metadata.uid
    hold(story)
    resume(story)
    assert (story.job("launcher").metadata.uid, len(story.cpus())) == (uid, 7)


def test_a_launcher_that_a_webhook_changes_is_replaced_only_once_for_an_admission():
    story = started("MPIJob", cpu=0)
    create = story.api.create
    changed = {"template": launcher(0)["mpiReplicaSpecs"]["Launcher"]["template"]}

    def create_changed(kind, body):
        story.api.now += 1
        return create(kind, body | {"spec": body["spec"] | changed} if kind is kinds.JOB else body)

    story.api.create = create_changed
    story.api.delete(kinds.JOB, "launcher")
    story.wait()
    story.set_cpu(8)
    story.wait()
    assert story.cpus() == [0] + [1] * 6
    assert sum(write.verb == "delete" for write in story.writes) == 1


def test_a_job_sets_child_that_was_scaled_up_runs_again_at_its_size_and_keeps_its_progress():
    story = started("JobSet")
    story.edit(kinds.JOB, "driver-0", spec={"parallelism": 9, "completions": 99}, status={"succeeded": 3})
    story.wait(10)
    story.pods_stop()
    story.wait(60)
    assert (story.cpus(), story.evictions()) == ([1] * 5, 1)
    assert story.job("driver-0").status.succeeded == 3


def test_a_job_sets_children_lose_the_node_selector_of_an_earlier_flavor():
    story = started("JobSet")
    hold(story)
    story.create(kinds.RESOURCE_FLAVOR, "other", spec={"nodeLabels": {"zone": "b"}})
    flavor = {"name": "other", "resources": [{"name": "cpu", "nominalQuota": 8}]}
    groups = [{"coveredResources": ["cpu"], "flavors": [flavor]}]
    story.edit(kinds.CLUSTER_QUEUE, "q", spec={"resourceGroups": groups})
    resume(story)
    selectors = [story.job(name).spec.template["spec"]["nodeSelector"] for name in story.running()]
    assert selectors == [{"zone": "b"}] * 3


def test_a_job_sets_children_lose_the_gate_of_an_earlier_topology_and_keep_their_own():
    story = started("JobSet")
    hold(story)
    gates = [{"name": "example.com/own"}, {"name": names.TOPOLOGY_GATE}]
    story.edit(kinds.JOB, "driver-0", spec={"template": {"spec": {"schedulingGates": gates}}})
    resume(story)
    assert story.job("driver-0").spec.template["spec"]["schedulingGates"] == gates[:1]


def test_a_start_on_the_same_flavor_writes_to_no_child():
    story = started("JobSet")
    hold(story)
    resume(story)
    assert len(story.cpus()) == 5
    assert not [write for write in story.writes if write.kind is kinds.JOB]


@pytest.mark.parametrize("waits_first", [True, False])
def test_a_ray_service_starts_and_stops_although_its_operator_passes_no_suspend_on(waits_first):
    story = started("RayService", cpu=0 if waits_first else 8)
    story.set_cpu(8)
    story.wait(10)
    assert story.cpus() == [1, 1, 1]
    hold(story)
    assert (story.cpus(), story.charged()) == ([], 0)
    resume(story)
    uid = story.api.get(KINDS["RayCluster"], "cluster").metadata.uid
    story.wait(60)
    assert (story.cpus(), story.charged()) == ([1, 1, 1], 3)
    assert story.api.get(KINDS["RayCluster"], "cluster").metadata.uid == uid


@pytest.mark.parametrize("pods_crash", [False, True])
def test_the_cluster_of_an_ended_ray_job_is_suspended_before_its_quota_moves(pods_crash):
    story = started("RayJob", spec={"submissionMode": "HTTPMode"})
    story.api.create(KINDS["RayCluster"], owned_by(story.stored, "cluster", story.stored["spec"]["rayClusterSpec"]))
    story.report(jobDeploymentStatus="ValidationFailed")
    story.wait(60)
    story.job_controller_runs = False  # KubeRay is slow to make the pods again
    if pods_crash:
        story.pods_stop(all_of_them=True)
    story.api.create(kinds.JOB, job("other", 8))
    for _ in range(10):
        story.wait(0.5)
        for name in pods_of(story.api, story.api.get(KINDS["RayCluster"], "cluster").metadata.uid, stopping=True):
            if story.api.get(kinds.POD, name).metadata.deletion_timestamp:
                story.api.remove(kinds.POD, name)
    story.job_controller_runs = True
    story.wait()
    assert (story.running(), len(story.cpus())) == ({"other": 8}, 8)
