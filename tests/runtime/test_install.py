"""`tidegate run --install`, and the way out of it."""

import re
import sys
from types import SimpleNamespace

import aiohttp
import pytest

from tests.chart.helm import Failed, run
from tests.runtime.test_metrics import values
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import WORKLOAD
from tidegate.api.names import (
    FINALIZER,
    HOLD_ANNOTATION,
    JOB_UID_LABEL,
    SHRINKING_ANNOTATION,
    WANTED_PARALLELISM_ANNOTATION,
)
from tidegate.kube.errors import ApiError
from tidegate.runtime.install import NAME, Installer, InstallError
from tidegate.sandbox.controller import CONTROLLER
from tidegate.webhooks.registration import COLLECTIONS

TIDEGATE = sys.executable, "-m", "tidegate"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


async def uninstall(team, *flags):
    return await run(*TIDEGATE, "uninstall", "--kubeconfig", team.plane.kubeconfig, *flags)


async def unregister(team):
    """Remove the webhooks of a controller that is down, and wait until the API server has noticed."""

    async def takes_jobs():
        try:
            return await team.client.create(team.path("Job"), team.manifest("probe"), params={"dryRun": "All"})
        except ApiError:
            return False

    for collection in COLLECTIONS:
        await team.client.delete(f"{collection}/{NAME}")
    await team.plane.processes.until(takes_jobs, "kube-apiserver")


async def test_a_remote_cluster_is_refused_before_any_request():
    with pytest.raises(InstallError, match="use the Helm chart"):
        await Installer(SimpleNamespace(server="https://cluster.invalid"), Configuration()).prepare()


async def test_a_bad_configuration_is_one_line(tmp_path):
    (tmp_path / "bad.yaml").write_text("resize: {enable: true}")
    with pytest.raises(Failed, match=r"\Aerror: \S*bad\.yaml: resize: unknown field 'enable' .*\n\Z"):
        await run(*TIDEGATE, "run", "--config", tmp_path / "bad.yaml", "--kubeconfig", tmp_path / "none")


async def test_it_listens_on_loopback_alone_and_serves_metrics_there(controller, team):
    await team.queue(cpu=2)
    await team.start("small", 3, minimum=1, gets=2)
    log = controller.plane.processes.log(CONTROLLER).read_text()
    ports = dict(re.findall(r"serves='(\w+)' host='127\.0\.0\.1' port=(\d+)", log))
    assert set(ports) == {"webhooks", "probes", "metrics", "visibility"}
    async with aiohttp.request("GET", f"http://127.0.0.1:{ports['metrics']}/metrics") as answer:
        text = await answer.read()
    assert values(text, "kueue_admitted_workloads_total", cluster_queue=team.own("main")) == [1]
    assert values(text, "tidegate_cluster_queue_allocated", cluster_queue=team.own("main"), resource="cpu") == [2]


async def test_a_review_past_the_size_limit_is_refused_in_plain_words(team):
    job = team.manifest("huge")
    job["spec"]["template"]["spec"]["containers"][0]["args"] = ["<" * 1_450_000]  # Go sends each as six bytes
    with pytest.raises(ApiError, match="too large for Tidegate"):
        await team.client.create(team.path("Job"), job)


async def test_a_restart_leaves_current_crds_alone_and_replaces_others(controller):
    async def versions():
        crds = (await controller.plane.client.get(CRDS))["items"]
        return {crd["spec"]["names"]["plural"]: crd["metadata"]["resourceVersion"] for crd in crds}

    outdated = {"metadata": {"annotations": {"tidegate.dev/digest": "older"}}}
    await controller.plane.client.patch(f"{CRDS}/cohorts.kueue.x-k8s.io", outdated)
    before = await versions()
    await controller.start()
    changed = {name for name, version in (await versions()).items() if version != before[name]}
    assert changed - {"clusterqueues", "localqueues"} == {"cohorts"}  # those two name the conversion webhook's port


async def test_workloads_that_kueue_admitted_are_adopted_and_their_pods_keep_running(controller, team):
    await team.queue(cpu=3)
    controller.kill()
    await unregister(team)
    # As Kueue leaves a Job of five pods that it started with three.
    job = await team.submit("theirs", 3, minimum=2)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "theirs", "uid": job["metadata"]["uid"]}
    workload = {
        "apiVersion": WORKLOAD.api_version,
        "kind": "Workload",
        "metadata": {
            "name": "job-theirs-0ab1c",
            "labels": {JOB_UID_LABEL: owner["uid"]},
            "finalizers": [FINALIZER],
            "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
        },
        "spec": {
            "active": True,
            "queueName": "main",
            "priority": 0,
            "podSets": [
                {
                    "name": "main",
                    "count": 5,
                    "minCount": 2,
                    "template": {"metadata": {}, "spec": job["spec"]["template"]["spec"]},
                    "topologyRequest": {"podIndexLabel": "batch.kubernetes.io/job-completion-index"},
                }
            ],
        },
    }
    assignment = {"name": "main", "count": 3, "flavors": {"cpu": team.own("standard")}, "resourceUsage": {"cpu": "3"}}
    since = {"status": "True", "message": "", "lastTransitionTime": job["metadata"]["creationTimestamp"]}
    status = {
        "admission": {"clusterQueue": team.own("main"), "podSetAssignments": [assignment]},
        "conditions": [since | {"type": name, "reason": name} for name in ("QuotaReserved", "Admitted")],
    }
    await team.client.create(team.path("Workload"), workload)
    await team.edit("Workload", "job-theirs-0ab1c", status=status)
    await team.runs(theirs=3)
    original = {pod.metadata.uid for pod in team.pods("theirs")}

    await controller.start()
    await team.enqueue("ours", 3)
    await team.set_cpu(5)
    await team.runs(theirs=5, ours=0)
    assert original < {pod.metadata.uid for pod in team.pods("theirs")}
    assert team.workload("theirs").metadata.name == "job-theirs-0ab1c"

    await team.delete("theirs")
    await team.until(lambda: not team.workload("theirs"), "Kueue's finalizer to be released")


async def test_uninstall_undoes_what_a_shrink_has_set(controller, team):
    await team.queue(cpu=2)
    await team.start("train", 2, minimum=1)
    controller.kill()
    await unregister(team)
    note = {"annotations": {SHRINKING_ANNOTATION: "TerminatingOrFailed"}}
    await team.edit("Job", "train", metadata=note, spec={"podReplacementPolicy": "Failed"})
    await uninstall(team)
    job = await team.client.get(team.path("Job", "train"))
    assert job["spec"]["podReplacementPolicy"] == "TerminatingOrFailed"
    assert SHRINKING_ANNOTATION not in job["metadata"]["annotations"]


async def test_uninstall_restores_sizes_and_starts_waiting_jobs_only_if_asked(controller, team):
    await team.queue(cpu=2)
    await team.start("small", 4, minimum=1, gets=2)
    await team.enqueue("waiting", 3)
    await team.submit("held", annotations={HOLD_ANNOTATION: "true"})
    await team.until(lambda: team.workload("held"), "the held Job's Workload")
    controller.kill()

    planned = await uninstall(team, "--dry-run")
    assert f"Job {team.namespace}/small: restore parallelism from 2 to 4" in planned
    assert (await uninstall(team)).replace("Made", "Would make") == planned
    await team.runs(small=4, waiting=0)
    assert WANTED_PARALLELISM_ANNOTATION not in team.get("Job", "small").metadata.annotations
    assert await uninstall(team) == "Nothing is left to undo.\n"

    assert "/held" not in await uninstall(team, "--start-waiting")
    await team.runs(waiting=3, held=0)
    await team.delete("main", "ClusterQueue")
    await team.until(lambda: not team.get("ClusterQueue", "main"), "the queue to go")
