"""The chart on the Dockerfile's image, with a real kubelet and kube-proxy."""

import contextlib
import os
import signal
import uuid

import pytest

from tests.node.chart import NAMESPACE, RELEASE, Chart
from tests.node.machine import layout
from tests.node.machine.images import IDLE_IMAGE
from tests.support.team import container
from tidegate.api.kinds import CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR
from tidegate.kube.errors import ApiError

SMALL_POD = {"containers": [container(cpu="50m") | {"image": IDLE_IMAGE}]}


@contextlib.contextmanager
def frozen_proxy():
    """Keep kube-proxy from learning of any Service or pod. The rules that it has written stay."""
    pid = int(layout.PROXY_PID.read_text())
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


async def test_the_starter_queue_is_installed_before_kube_proxy_knows_the_webhooks(plane):
    chart = Chart(plane)
    await chart.uninstall()
    name = f"starter-{uuid.uuid4().hex[:8]}"  # one from an earlier run would be left as it is
    flavor = {"apiVersion": RESOURCE_FLAVOR.api_version, "kind": "ResourceFlavor", "metadata": {"name": "other"}}

    with frozen_proxy():
        await chart.install(starterQueue={"enabled": True, "name": name})
        with pytest.raises(ApiError, match=r"failed calling webhook.*(no route to host|deadline exceeded|refused)"):
            await plane.client.create(RESOURCE_FLAVOR.path(), flavor, params={"dryRun": "All"})

    cluster_queue = await plane.client.get(CLUSTER_QUEUE.path(name=name))
    local_queue = await plane.client.get(LOCAL_QUEUE.path("default", name))
    assert cluster_queue["spec"]["resourceGroups"][0]["flavors"][0]["name"] == name
    assert local_queue["spec"]["clusterQueue"] == name


async def test_a_deleted_leader_stops_cleanly_and_the_next_one_grows_its_job(world, team):
    await team.queue(cpu="100m")
    await team.start("elastic", 4, minimum=1, gets=2, pod=SMALL_POD)
    lease = await team.client.get(f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/{RELEASE}")
    pods = world.tables["pods"]
    (leader,) = [pod for pod in pods.values() if lease["spec"]["holderIdentity"].startswith(pod.metadata.name)]
    path = f"/api/v1/namespaces/{NAMESPACE}/pods/{leader.metadata.name}"
    over_tls = f"/api/v1/namespaces/{NAMESPACE}/pods/https:{leader.metadata.name}:8080/proxy/metrics"
    with pytest.raises(ApiError, match="send a bearer token"):  # the API server's proxy passes none on
        await team.client.request("GET", over_tls)

    await team.client.patch(path, {"metadata": {"finalizers": ["tidegate.dev/test"]}})  # keeps its status readable
    await team.client.delete(path)

    def ending():
        (status,) = pods[leader.metadata.key].status["containerStatuses"]
        return status["state"].get("terminated")

    ended = await team.until(ending, "the leader to stop")
    await team.client.patch(path, {"metadata": {"finalizers": None}})
    assert ended["exitCode"] == 0

    await team.set_cpu("200m")
    await team.runs(elastic=4)
    assert team.pods_ever("elastic") == 4
