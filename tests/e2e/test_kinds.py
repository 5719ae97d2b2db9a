"""Other kinds on the real API server. Their CRDs are stand-ins, with no operator."""

import contextlib

import pytest

from tests.e2e.test_answers import tidegate
from tests.kinds.operators import KINDS, manifest
from tests.support.team import container
from tidegate.api.crds import CRDS
from tidegate.api.names import QUEUE_LABEL, WANTED_PARALLELISM_ANNOTATION
from tidegate.integrations.frameworks import Frameworks
from tidegate.kube.errors import ApiError, Conflict
from tidegate.runtime.uninstall import plan

WORKERS = ".spec.pytorchReplicaSpecs.Worker.replicas"


async def install(team, kind):
    subresources = {"status": {}, "scale": {"specReplicasPath": WORKERS, "statusReplicasPath": ".status.replicas"}}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": kind.api_version.partition("/")[2], "served": True, "storage": True, "schema": schema}
    spec = {"group": kind.group, "scope": "Namespaced", "names": {"kind": kind.kind, "plural": kind.plural}}
    name = f"{kind.plural}.{kind.group}"
    with contextlib.suppress(Conflict):
        versions = [version | {"subresources": subresources}]
        await team.client.create(CRDS, {"metadata": {"name": name}, "spec": spec | {"versions": versions}})
    await team.kubectl("wait", "--for=condition=Established", f"crd/{name}")


async def test_a_crd_may_come_and_go_and_the_commands_name_its_objects(team):
    kind = KINDS["PyTorchJob"]
    await team.queue(cpu=4)
    await install(team, kind)
    await team.kubectl("apply", "-f-", manifest=manifest("PyTorchJob", queue="main"))
    await team.kubectl("wait", "pytorchjob/train", f"--for=jsonpath={{{WORKERS}}}=3")
    with pytest.raises(ApiError, match="scale subresource"):
        await team.client.patch(kind.path(team.namespace, "train") + "/scale", {"spec": {"replicas": 9}})
    assert "with 4 of 7 pods" in await tidegate(team, "why", "pytorchjob/train")
    (cleanup,) = (
        step
        for step in await plan(team.client, start_waiting=True, frameworks=Frameworks())
        if step.subject.startswith(kind.kind)
    )
    assert cleanup.change == "restore replicas from 3 to 6, drop the record of its wanted size"
    assert "pytorchjob.kubeflow.org/train held" in await tidegate(team, "hold", "pytorchjobs.kubeflow.org/train")
    await team.kubectl("wait", "pytorchjob/train", f"--for=jsonpath={{{WORKERS}}}=6")
    stored = await team.client.get(kind.path(team.namespace, "train"))
    assert (
        stored["spec"]["runPolicy"]["suspend"]
        and WANTED_PARALLELISM_ANNOTATION not in stored["metadata"]["annotations"]
    )
    await team.client.delete(f"{CRDS}/{kind.plural}.{kind.group}")
    await team.until(lambda: not team.workload("train"), "the Workload to go")
    await team.start("after")
    assert not [event.message for event in team.all("events") if event.reason == "WriteFailed"]


async def test_a_labelled_object_is_queued_or_warned_of(team):
    pod = {"spec": {"restartPolicy": "Never", "containers": [container()]}}
    metadata = {"name": "nightly", "labels": {QUEUE_LABEL: "main"}}
    spec = {"schedule": "@daily", "suspend": True, "jobTemplate": {"spec": {"template": pod}}}
    cron_job = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": spec}
    assert "Warning" not in await team.kubectl("apply", "-f-", manifest=cron_job)
    await team.kubectl("create", "job", "now", "--from=cronjob/nightly")
    await team.waits("now")
    job = team.manifest("system")
    job["metadata"]["namespace"] = "kube-system"
    told = await team.kubectl("create", "-f-", "-n=kube-system", "--dry-run=server", manifest=job)
    assert "the namespace kube-system is not managed" in told
