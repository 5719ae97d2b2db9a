"""Installing, removing and installing again, with either Helm and without `--wait`."""

import pytest

from tests.chart.helm import HELM_3, HELM_4
from tests.chart.release import Release
from tests.chart.test_release import may
from tidegate.api.kinds import LOCAL_QUEUE
from tidegate.cli.live.reading import read_cluster
from tidegate.sandbox.plane import control_plane

STARTER = {"starterQueue": {"enabled": True}}


@pytest.mark.parametrize("version", [HELM_3, HELM_4])
async def test_the_chart_can_be_installed_again_and_leaves_the_starter_queue_as_it_is(version, tmp_path):
    async with control_plane(tmp_path) as plane:
        release = Release(plane, "tidegate", "ops", version)
        role = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{release.name}-batch-user"

        async def uids():
            paths = role, LOCAL_QUEUE.path("default", "starter")
            return [(await plane.client.get(path))["metadata"]["uid"] for path in paths]

        async def grants(anything):
            return bool((await plane.client.get(role)).get("rules")) == anything

        await release.helm("install", "--create-namespace", values=STARTER)
        await plane.processes.until(lambda: grants(True), "kube-controller-manager")
        first = await uids()
        assert "pause" not in str(await plane.client.get("/api/v1/namespaces/ops/configmaps"))
        await release.helm("uninstall")
        await release.helm("install", values=STARTER)
        await release.helm("upgrade", values=STARTER)
        await plane.processes.until(lambda: grants(True), "kube-controller-manager")
        assert await uids() == first

        # The role that reads everything leaves the commands nothing to hide or assume.
        viewer = await release.user_with("cluster-viewer")
        await plane.processes.until(lambda: may(viewer, "list", "", "pods"), "kube-apiserver")
        assert (await read_cluster(viewer, "default", None)).notes == []
        assert not await may(viewer, "get", "", "configmaps", namespace="ops", name="other")
