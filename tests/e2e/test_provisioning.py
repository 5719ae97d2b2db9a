"""The ProvisioningRequest admission check. The test stands in for the autoscaler, and sets the conditions."""

import asyncio
import contextlib
import re

import pytest

from tests.support.team import container
from tidegate.api import names
from tidegate.api.crds import CRDS
from tidegate.kube.errors import NotFound

OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
CRD = {
    "metadata": {"name": "provisioningrequests.autoscaling.x-k8s.io"},
    "spec": {
        "group": "autoscaling.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "ProvisioningRequest", "plural": "provisioningrequests"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": OPEN},
            }
        ],
    },
}
CRD_PATH = f"{CRDS}/{CRD['metadata']['name']}"


async def eventually(look):
    async with asyncio.timeout(45):
        while not (found := await look()):  # noqa: ASYNC110 (the test watches none of these kinds)
            await asyncio.sleep(0.1)
    return found


async def items(team, kind):
    return (await team.client.get(team.path(kind)))["items"]


async def check_says(team, reason):
    async def look():
        status = (await team.client.get(team.path("AdmissionCheck", "nodes"))).get("status", {})
        return [each["reason"] for each in status.get("conditions", ())] == [reason]

    await eventually(look)


async def attempt(team, number):
    async def look():
        return [each for each in await items(team, "ProvisioningRequest") if each["metadata"]["name"][-1] == number]

    return (await eventually(look))[0]


async def say(team, request, type_, status="True", message="", **more):
    conditions = [{"type": type_, "status": status, "message": message}]
    await team.edit("ProvisioningRequest", request["metadata"]["name"], status={"conditions": conditions} | more)


async def watches(team):
    metrics = (await team.client.request("GET", "/metrics")).decode()
    pattern = r'^apiserver_longrunning_requests\{.*resource="provisioningrequestconfigs".*verb="WATCH".*\} (\d+)'
    return sum(map(int, re.findall(pattern, metrics, re.MULTILINE)))


@pytest.fixture
async def check(team):
    """Yields how many watches of the settings there were before it."""
    before = await watches(team)
    parameters = {"apiGroup": names.GROUP, "kind": "ProvisioningRequestConfig", "name": team.own("config")}
    spec = {"controllerName": names.PROVISIONING_CONTROLLER, "parameters": parameters}
    await team.create("AdmissionCheck", "nodes", spec=spec)
    yield before
    await team.edit("ClusterQueue", "main", spec={"admissionChecksStrategy": None})
    await team.delete("nodes", "AdmissionCheck")
    with contextlib.suppress(NotFound):
        await team.client.delete(CRD_PATH)


async def test_a_job_waits_for_the_nodes_of_its_granted_size(team, check, controller):
    await team.create("ResourceFlavor", "standard", spec={"tolerations": [{"key": "new", "operator": "Exists"}]})
    await team.queue(cpu=3, admissionChecksStrategy={"admissionChecks": [{"name": team.own("nodes")}]})
    await check_says(team, "NotServed")
    assert await watches(team) > check
    await team.client.create(CRDS, CRD)
    await check_says(team, "BadParametersRef")
    spec = {
        "provisioningClassName": "queued",
        "parameters": {"a": "1", "b": "2"},
        "retryStrategy": {"backoffBaseSeconds": 1},
        "podSetUpdates": {"nodeSelector": [{"key": "kubernetes.io/os", "valueFromProvisioningClassDetail": "OS"}]},
    }
    old = {"apiVersion": f"{names.GROUP}/v1beta1", "kind": "ProvisioningRequestConfig", "spec": spec}
    await team.kubectl("create", "-f-", manifest=old | {"metadata": {"name": team.own("config")}})
    await team.is_active()

    limited = container() | {"resources": {"limits": {"cpu": 1}}}
    parameter = {f"{names.PROVISIONING_PARAMETER_PREFIX}b": "own"}
    await team.submit("job", 5, minimum=2, annotations=parameter, pod={"containers": [limited]})
    await say(team, await attempt(team, "1"), "Failed", message="out of stock")
    await team.is_told("job", "Stopped", "out of stock")
    request = await attempt(team, "2")
    name = request["metadata"]["name"]
    assert request["spec"] == {
        "provisioningClassName": "queued",
        "parameters": {"a": "1", "b": "own"},
        "podSets": [{"count": 3, "podTemplateRef": {"name": f"ppt-{name}-main"}}],
    }
    pod = (await team.client.get(team.path("PodTemplate", f"ppt-{name}-main")))["template"]["spec"]
    assert (pod["containers"][0]["resources"]["requests"], pod["tolerations"][0]["key"]) == ({"cpu": "1"}, "new")

    await say(team, request, "Provisioned", "False", "in ten minutes")
    await team.until(lambda: team.workload("job").status["admissionChecks"][0]["message"] == "in ten minutes", "news")
    assert team.pods_ever("job") == 0
    controller.kill()
    await say(team, request, "Provisioned", provisioningClassDetails={"OS": "linux"})
    await controller.start()
    await team.runs(job=3)
    started = team.pods("job")[0]
    assert started.metadata.annotations[names.CONSUME_REQUEST_ANNOTATION] == name
    assert started.spec["nodeSelector"] == {"kubernetes.io/os": "linux"}

    await say(team, request, "CapacityRevoked")
    await team.runs(job=0)

    async def nothing_is_left():
        return not await items(team, "ProvisioningRequest") and not await items(team, "PodTemplate")

    await eventually(nothing_is_left)

    await team.submit("next")
    await attempt(team, "1")
    await team.client.delete(CRD_PATH)
    await check_says(team, "NotServed")
    await team.is_told("next", "Stopped", "is not active: Cannot list provisioningrequests")
    await team.until(lambda: not team.granted("next"), "its quota to be free")
