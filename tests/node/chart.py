"""The chart on the node, installed as the manual says, on the Dockerfile's image."""

from tests.chart.helm import CHART, helm, run
from tests.image.build import TIDEGATE_IMAGE

RELEASE = "tidegate"
NAMESPACE = "tidegate-system"


class Chart:
    def __init__(self, plane):
        self._where = f"--namespace={NAMESPACE}", f"--kubeconfig={plane.kubeconfig}"

    async def is_installed(self):
        releases = await helm("list", "--short", *self._where)
        return RELEASE in releases.split()

    async def install(self, **values):
        repository, tag = TIDEGATE_IMAGE.split(":")
        image = {"repository": repository, "tag": tag, "pullPolicy": "Never"}
        # Two replicas would otherwise ask for half of a node with two cores.
        resources = {"requests": {"cpu": "200m"}}
        values = {"image": image, "resources": resources} | values
        await helm("install", RELEASE, CHART, *self._where, "--create-namespace", "--wait", values=values)

    async def upgrade(self, **values):
        await helm("upgrade", RELEASE, CHART, *self._where, "--reuse-values", "--wait", values=values)

    async def logs(self):
        """What the replicas have logged."""
        replicas = f"--selector=app.kubernetes.io/instance={RELEASE}"
        return await run("kubectl", "logs", *self._where, replicas, "--tail=-1", "--ignore-errors")

    async def uninstall(self):
        await helm("uninstall", RELEASE, *self._where, "--ignore-not-found", "--wait", "--cascade=foreground")
