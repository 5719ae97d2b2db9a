"""What each of the chart's roles sees of the queues, under the API server's own RBAC."""

from tests.answers.plays import job, manifest, queue
from tests.chart.release import Release
from tests.chart.test_release import may
from tidegate.answers.snapshot import Model
from tidegate.answers.status import status
from tidegate.api.kinds import BY_NAME
from tidegate.cli.live.reading import read_cluster
from tidegate.sandbox.plane import control_plane

WEBHOOKS = "/apis/admissionregistration.k8s.io/v1"


async def two_teams(client):
    """A Job in each of two namespaces. The queue selects by labels, and a flavor has a Topology."""
    for kind in ("mutating", "validating"):  # no replica runs to answer them
        await client.request("DELETE", f"{WEBHOOKS}/{kind}webhookconfigurations")
    *shared, local = queue(1, namespaceSelector={"matchLabels": {"team": "true"}})
    shared.append(manifest("Topology", "hosts", spec={"levels": [{"nodeLabel": "kubernetes.io/hostname"}]}))
    shared.append(manifest("ResourceFlavor", "racks", spec={"topologyName": "hosts", "nodeLabels": {"pool": "a"}}))
    for each in shared:
        await client.create(BY_NAME[each["kind"]].path(), each)
    for team in ("a", "b"):
        await client.create("/api/v1/namespaces", {"metadata": {"name": team, "labels": {"team": "true"}}})
        for each in (local, job("train", suspend=True)):
            metadata = each["metadata"] | {"namespace": team}
            await client.create(BY_NAME[each["kind"]].path(team), each | {"metadata": metadata})


async def test_each_role_sees_every_job_that_it_may_read(tmp_path):
    async with control_plane(tmp_path) as plane:
        release = Release(plane, "tidegate", "ops")
        await release.helm("install", "--create-namespace")
        await two_teams(plane.client)

        async def seen_by(user, namespace):
            await plane.processes.until(lambda: may(user, "list", "", "pods", namespace="a"), "kube-controller-manager")
            snapshot, notes = await read_cluster(user, namespace, None)
            answer = status(Model(snapshot), None)
            return sorted(each.job for each in (*answer.running, *answer.waiting)), notes

        for role in ("batch-admin", "cluster-viewer"):
            assert await seen_by(await release.user_with(role), "default") == (["a/train", "b/train"], [])

        user = await release.user_with("batch-user", namespace="a")
        assert (await seen_by(user, "a"))[0] == ["a/train"]

        binding = await plane.client.get("/apis/rbac.authorization.k8s.io/v1/namespaces/a/rolebindings/batch-user")
        everywhere = {"metadata": {"name": "all"}, "roleRef": binding["roleRef"], "subjects": binding["subjects"]}
        await plane.client.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", everywhere)
        await plane.processes.until(lambda: may(user, "list", "", "pods"), "kube-apiserver")
        jobs, notes = await seen_by(user, "default")
        assert jobs == ["a/train", "b/train"]
        assert notes[0].startswith("Hidden from you: the ClusterQueues. So places")
