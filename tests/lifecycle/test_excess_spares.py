"""Comparing the pods with the grant stops no healthy work, and no more than it must."""

import pytest

from tests.kinds.operators import KINDS, KindsStory, manifest, pods_of
from tests.lifecycle.story import Story, quota
from tests.lifecycle.test_misbehaviour import add_to_each_pod, container, evictions, outcome, pass_time
from tests.pods.story import PodStory
from tidegate.api import kinds
from tidegate.api.configuration import Configuration


def with_pods(cpu, pods):
    spec = quota(cpu)
    spec["resourceGroups"][0]["coveredResources"].append("pods")
    spec["resourceGroups"][0]["flavors"][0]["resources"].append({"name": "pods", "nominalQuota": pods})
    return spec


def reconfigure(story, **settings):
    story._configuration = Configuration(pod_stop_timeout=1e6, **settings)
    story.restart()


def test_a_new_quota_of_pods_evicts_nobody():
    story = Story(cpu=100)
    story.submit("job", 2)
    story.submit("drain", 3, completions=None)
    story.succeed("drain", 1)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=with_pods(100, 1000))
    pass_time(story, 30)
    assert (evictions(story, "job"), outcome(story, "drain")) == ({}, [])


def test_a_new_transformation_evicts_nobody():
    story = Story(cpu=100)
    story.submit("job", 2)
    reconfigure(
        story, resources={"transformations": [{"input": "cpu", "strategy": "Replace", "outputs": {"cpu": "2"}}]}
    )
    pass_time(story, 30)
    assert evictions(story, "job") == {}


def test_a_raised_limit_range_default_evicts_nobody_in_an_empty_queue():
    story = Story(cpu=100)

    def limits(cpu):
        return {"limits": [{"type": "Container", "defaultRequest": {"cpu": cpu}}]}

    story.create(kinds.LIMIT_RANGE, "defaults", spec=limits("1"))
    add_to_each_pod(story, container("main", cpu="1"))
    story.submit("job", 4, template={"spec": {"containers": [{"name": "main"}]}})
    story.edit(kinds.LIMIT_RANGE, "defaults", spec=limits("1100m"))
    del story.api.create
    add_to_each_pod(story, container("main", cpu="1100m"))
    story.succeed("job", 1)
    pass_time(story, 30)
    assert evictions(story, "job") == {}


def test_sidecars_in_a_full_queue_evict_only_the_shortfall_after_an_upgrade():
    story = Story(cpu=8)
    for n in range(8):
        story.submit(f"job{n}", 1)
    for name in story.api.objects[kinds.POD]:
        story.api.patch(
            kinds.POD, name, {"spec": {"containers": [container("main", cpu="1"), container("mesh", cpu="100m")]}}
        )
    add_to_each_pod(story, container("main", cpu="1"), container("mesh", cpu="100m"))
    story.restart()
    pass_time(story, 60)
    assert sum(bool(evictions(story, f"job{n}")) for n in range(8)) == 1


def test_taking_in_a_sidecar_does_not_pass_the_quota():
    story = Story(cpu=6)
    story.job_controller_runs = False
    add_to_each_pod(story, container("main", cpu="1"), container("mesh", cpu="1"))
    story.submit("job", 4)
    story.sync_job("job")
    story.api.remove(kinds.POD, next(iter(story.api.objects[kinds.POD])))  # in back-off, or a later stage
    story.wait(6)
    story.job_controller_runs = True
    pass_time(story, 60)
    assert story.charged() <= 6


def test_extra_requests_go_when_the_template_is_corrected():
    story = Story(cpu=4)
    add_to_each_pod(story, container("main", cpu="1"), container("mesh", cpu="4"))
    story.submit("job", 1)
    pass_time(story, 60)
    assert story.running() == {}
    del story.api.create
    opt_out = {"metadata": {"annotations": {"sidecar.istio.io/inject": "false"}}}
    story.edit(kinds.JOB, "job", spec={"template": opt_out})
    pass_time(story, 600)
    assert story.running() == {"job": 1}


def test_listing_a_framework_stops_nothing_that_runs():
    story = KindsStory(cpu=100, integrations={"frameworks": ["batch/job"]})
    story.create(kinds.LOCAL_QUEUE, "default", spec={"clusterQueue": "q"})
    story.wait(10)
    story.kind = KINDS["JobSet"]
    story.api.create(story.kind, manifest("JobSet", queue=None))
    story.run_operators()
    before = set(story.api.objects[kinds.POD])
    story.api.now += 86400
    reconfigure(story, integrations={"frameworks": ["batch/job", "jobset.x-k8s.io/jobset"]})
    pass_time(story, 30)
    assert before and set(story.api.objects[kinds.POD]) == before


def test_a_passing_excess_makes_no_other_victim():
    story = Story(cpu=6)
    story.submit("swollen", 1)
    story.submit("healthy", 2)
    story.edit(kinds.POD, next(iter(story.api.objects[kinds.POD])), spec={"containers": [container("main", cpu="4")]})
    story.submit("urgent", 2, urgent=True)
    pass_time(story, 30)
    assert evictions(story, "healthy") == {}


def test_a_copy_of_a_running_job_does_not_get_the_original_evicted():
    story = KindsStory(cpu=100)
    story.send("JobSet")
    copy = story.api.create(story.kind, {"metadata": {"name": "copy"}, "spec": story.stored["spec"]}).metadata
    story.job_controller_runs = False
    owner = {"apiVersion": story.kind.api_version, "kind": "JobSet", "name": "copy", "uid": copy.uid}
    original = next(iter(story.api.objects[kinds.POD].values()))
    metadata = {"labels": original["metadata"]["labels"], "ownerReferences": [owner | {"controller": True}]}
    story.wait(0)
    story.create(kinds.POD, "of-the-copy", metadata=metadata, spec=original["spec"])
    pass_time(story, 60)
    assert evictions(story, "train") == {}


@pytest.mark.parametrize("kind", ["pod", "group", "set"])
def test_a_new_quota_of_pods_deletes_no_pod(kind):
    story = PodStory(cpu=100)
    if kind == "pod":
        story.pod("one")
    elif kind == "group":
        story.group("g", 2)
    else:
        story.stateful_set("db", 2)
    story.edit(kinds.CLUSTER_QUEUE, "q", spec=with_pods(100, 1000))
    story.wait(10)
    assert story.stopping() == []


def test_a_set_that_is_scaled_across_restarts_is_never_above_its_grant():
    story = PodStory(cpu=4)
    story.stateful_set("db", 2)
    for replicas in (4, 1, 6, 3):
        story.scale("db", replicas)
        story.wait(10)
        story.restart()
        story.wait(10)
    pass_time(story, 30)
    assert (evictions(story, "db"), len(story.started())) == ({}, 3)


@pytest.mark.parametrize("kind", ["PyTorchJob", "TFJob"])
def test_a_finished_worker_that_its_operator_makes_again_evicts_nobody(kind):
    """The training operator makes a pod for each index that has none, as after a drain or a node's scale-down."""
    story = KindsStory(cpu=100)
    story.send(kind)
    sizes = story.sizes()
    statuses = {"PS" if role == "ps" else role.title(): {"active": count} for role, count in sizes.items()}
    story.report(replicaStatuses=statuses)
    story.job_controller_runs = False
    story.api.remove(kinds.POD, pods_of(story.api, story.stored["metadata"]["uid"], "worker")[0])
    story.report(replicaStatuses={"Worker": {"active": sizes["worker"] - 1, "succeeded": 1}})
    story.job_controller_runs = True
    story.report(replicaStatuses={"Worker": {"active": sizes["worker"], "succeeded": 0}})
    pass_time(story, 30)
    assert evictions(story, "train") == {}
