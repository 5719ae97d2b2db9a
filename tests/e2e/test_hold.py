"""`tidegate hold` on a job that has ended."""

from tests.e2e.test_answers import tidegate
from tests.e2e.test_kinds import install
from tests.kinds.operators import KINDS, manifest
from tidegate.api.crds import CRDS


async def test_a_hold_deletes_the_pods_that_outlive_their_job(team):
    kind = KINDS["MPIJob"]
    await team.queue(cpu=7)
    await install(team, kind)
    await team.kubectl("apply", "-f-", manifest=manifest("MPIJob", queue="main"))
    await team.kubectl("wait", "mpijob/train", "--for=jsonpath={.spec.runPolicy.suspend}=false")
    path = kind.path(team.namespace, "train")
    worker = (await team.client.get(path))["spec"]["mpiReplicaSpecs"]["Worker"]["template"]
    await team.client.create(team.path("Pod"), worker | {"metadata": worker["metadata"] | {"name": "worker"}})
    await team.until(lambda: team.all("pods"), "the worker")
    await team.client.patch(f"{path}/status", {"status": {"conditions": [{"type": "Failed", "status": "True"}]}})

    assert "the pods that outlived it will be deleted" in await tidegate(team, "hold", "mpijob/train")
    await team.kubectl("wait", "--for=condition=Finished", "workloads", "--all")
    await team.until(lambda: not team.all("pods"), "the worker to go")
    assert "nothing to hold" in await tidegate(team, "hold", "mpijob/train", status=1)
    await team.client.delete(f"{CRDS}/{kind.plural}.{kind.group}")
