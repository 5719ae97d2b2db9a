"""Pods, groups, Deployments and StatefulSets on a real control plane, from the manifests of the manual."""

import asyncio

import pytest

from tests.e2e.test_answers import tidegate
from tests.pods.cluster import MANIFESTS
from tests.properties.world import merged
from tests.runtime.test_install import uninstall, unregister
from tests.support.team import PREEMPTING, container
from tidegate.api import names
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.errors import ApiError
from tidegate.runtime.uninstall import plan
from tidegate.sandbox.demo import EXAMPLES


def listed(*manifests):
    return {"apiVersion": "v1", "kind": "List", "items": manifests}


async def apply(team, *given):
    return await team.kubectl("apply", "-f-", manifest=listed(*(MANIFESTS[name] for name in given)))


def pods(team, stem, phase="Running"):
    alike = (pod for pod in team.all("pods") if pod.metadata.name.startswith(stem) and pod.status["phase"] == phase)
    return [pod for pod in alike if not pod.metadata.deletion_timestamp]


async def run(team, **counts):
    await team.until(lambda: all(len(pods(team, stem)) == n for stem, n in counts.items()), f"running pods {counts}")


async def test_a_pod_keeps_its_gate_and_its_size_and_a_group_starts_whole(team):
    await team.queue(cpu=0)
    await apply(team, "notebook", "ring-driver", "ring-worker")
    await team.waits("ring")
    with pytest.raises(ApiError, match="only Tidegate removes"):
        await team.edit("Pod", "notebook", spec={"schedulingGates": None})
    assert "podgroup/ring held" in await tidegate(team, "hold", "pod/ring-worker")
    assert f"tidegate resume podgroup/ring -n {team.namespace}" in await tidegate(team, "why", "pod/ring-driver")

    await team.set_cpu(4)
    await run(team, notebook=1, ring=0)
    with pytest.raises(ApiError, match="cannot be resized"):
        await team.client.patch(team.path("Pod", "notebook") + "/resize", {"spec": {"containers": [container(cpu=3)]}})
    assert "nothing would bring it back" in await tidegate(team, "hold", "pod/notebook", status=1)
    await tidegate(team, "resume", "podgroup/ring")
    await run(team, ring=2)
    await apply(team, "notebook")
    await team.kubectl("delete", "pods", "--all")
    await team.until(lambda: not team.all("workloads"), "no Workload")


async def test_a_stateful_set_rolls_within_its_quota_and_comes_back_after_an_eviction(team):
    await team.queue(cpu=3, **PREEMPTING)
    await apply(team, "shards")
    await run(team, shards=3)
    await team.kubectl("set", "image", "statefulset/shards", "main=httpd")
    await team.kubectl("rollout", "status", "statefulset/shards", "--timeout=45s")
    assert team.workload("shards").condition("Evicted") == {}
    await team.start("urgent", priority=9)
    await run(team, shards=0)
    assert "waits for 3 pods" in await tidegate(team, "why", "statefulset/shards")
    await team.delete("urgent")
    await run(team, shards=3)
    await team.kubectl("scale", "statefulset/shards", "--replicas=5")
    await team.set_cpu(4)
    await run(team, shards=4)
    assert "waits in its queue for quota for 1 pod more" in await tidegate(team, "why", "statefulset/shards")
    await team.kubectl("scale", "statefulset/shards", "--replicas=0")
    await team.is_charged(0)


async def test_a_deployment_runs_the_replicas_that_fit_and_can_be_held(team):
    await team.queue(cpu=2)
    await apply(team, "model")
    await run(team, model=2)
    assert "has quota for 2 of 3 pods" in await tidegate(team, "why", "deployment/model")
    await tidegate(team, "hold", "deployment/model")
    await team.is_charged(0)
    await team.set_cpu(3)
    await tidegate(team, "resume", "deployment/model")
    await run(team, model=3)
    await team.kubectl("delete", "deployment/model")


async def test_the_example_of_shared_gpus_goes_as_its_comment_says(team):
    await team.kubectl("apply", f"-f={EXAMPLES / 'shared-gpus.yaml'}")
    await run(team, notebook=1, model=2, training=5)
    await team.kubectl("scale", "deployment/model", "--replicas=4")
    await run(team, model=4, training=3)
    await team.kubectl("delete", "pod/notebook")
    await run(team, training=4)
    await team.kubectl("delete", "--ignore-not-found", "--wait=false", f"-f={EXAMPLES / 'shared-gpus.yaml'}")


async def test_an_outage_blocks_only_what_has_the_label(team, controller):
    controller.kill()
    for name in ("notebook", "model", "shards"):
        await team.kubectl("create", "-f-", manifest=merged(MANIFESTS[name], {"metadata": {"labels": None}}))
    await run(team, notebook=1, model=3, shards=3)
    with pytest.raises(ApiError, match="failed calling webhook"):
        await team.client.create(team.path("Pod"), MANIFESTS["ring-driver"])
    await team.kubectl("delete", "deployment/model", "statefulset/shards")


async def test_the_new_pods_of_a_set_that_kueue_has_queued_wait_for_quota(team, controller):
    await team.queue(cpu=0)
    controller.kill()
    await unregister(team)
    marked = {"metadata": {"annotations": {names.SUSPENDING_PARENT_ANNOTATION: "statefulset"}}}
    theirs = merged(MANIFESTS["shards"], {"spec": {"replicas": 0, "template": marked}})
    await team.kubectl("create", "-f-", manifest=theirs)
    await controller.start()
    await team.kubectl("scale", "statefulset/shards", "--replicas=2")
    await team.waits("shards")
    await team.set_cpu(9)
    await run(team, shards=2)
    await team.is_charged(2)
    assert not any(names.QUEUE_LABEL in pod.metadata.labels for pod in team.all("pods"))
    await team.kubectl("delete", "statefulset/shards")


async def test_uninstall_leaves_no_gate_and_no_finalizer_and_a_new_installation_stops_no_pod(team, controller):
    await team.queue(cpu=1)
    await apply(team, "notebook")
    await run(team, notebook=1)
    await apply(team, "ring-driver", "ring-worker")
    await team.waits("ring")
    controller.kill()
    assert "/ring-worker: remove its gate, which starts it" in await uninstall(team)
    await run(team, ring=2)
    assert [pod.metadata.finalizers for pod in team.all("pods")] == [(), (), ()]
    await controller.start()
    await team.until(lambda: team.workload("ring") is None, "the waiting Workload to go")
    await team.is_charged(1)
    await run(team, notebook=1, ring=2)


async def test_uninstall_starts_the_pods_of_a_job_on_a_topology_until_it_has_ended(team, controller):
    controller.kill()
    await team.submit("placed", queue=None, suspend=True, pod={"schedulingGates": [{"name": names.TOPOLOGY_GATE}]})
    started = {"suspend": False, "template": {"metadata": {"labels": {names.POD_SET_LABEL: "main"}}}}
    await team.edit("Job", "placed", spec=started)
    await team.until(lambda: team.all("pods"), "its pod")
    told = [
        f"{step.subject}: {step.change}"
        for step in await plan(team.client, start_waiting=False, frameworks=Frameworks())
    ]
    assert any(line.startswith(f"Job {team.namespace}/placed: its template has the gate") for line in told)
    uninstalling = asyncio.create_task(uninstall(team))
    await run(team, placed=1)
    await team.edit("Job", "placed", spec={"parallelism": 2})
    try:
        await run(team, placed=2)
    finally:
        assert not uninstalling.done(), await uninstalling
    await team.delete("placed")
    assert (await uninstalling).endswith("Nothing is left to undo.\n")


async def test_pods_are_let_go_once_their_kind_is_no_longer_queued(team, controller):
    await team.queue(cpu=0)
    await apply(team, "notebook", "shards")
    await team.until(lambda: len(team.all("workloads")) == 2, "their Workloads")
    await controller.ensure({"integrations": {"frameworks": ["batch/job"]}})
    await run(team, notebook=1, shards=3)
    await team.until(lambda: not team.all("workloads"), "no Workload")
    assert not any(pod.metadata.finalizers for pod in team.all("pods"))
    await team.kubectl("delete", "statefulset/shards")


async def test_uninstall_warns_of_a_kind_whose_description_it_was_not_given(team):
    owner = {"apiVersion": "example.com/v1", "kind": "Render", "name": "film", "uid": "1", "controller": True}
    metadata = {"name": "film", "ownerReferences": [owner]}
    pod_sets = [{"name": "main", "template": {"spec": {"containers": [container()]}}}]
    await team.create("Workload", "film", metadata=metadata, spec={"podSets": pod_sets})
    (warning,) = (
        step
        for step in await plan(team.client, start_waiting=True, frameworks=Frameworks())
        if step.subject == "Render.example.com"
    )
    assert "--config" in warning.change and not warning.path
