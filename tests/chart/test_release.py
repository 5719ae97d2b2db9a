"""The real `helm install`, `upgrade` and `uninstall`, with controllers that run as the chart says."""

import asyncio
import contextlib
import signal
import sys

import pytest

from tests.chart.helm import Failed, run
from tests.chart.release import Release
from tests.runtime.test_metrics import values
from tests.support.team import PREEMPTING, new_team
from tests.support.view import World
from tidegate.api.kinds import CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD
from tidegate.api.visibility.questions import KUEUE_GROUP, WHY, Question
from tidegate.kube.errors import ApiError, Forbidden
from tidegate.kube.questions import ask_controller
from tidegate.sandbox.plane import control_plane
from tidegate.visibility.registration import API_SERVICES
from tidegate.webhooks.registration import COLLECTIONS

STARTER = {"starterQueue": {"enabled": True, "quota": {"cpu": 0.5}}}
SHORT_LEASE = {"leaderElection": {"leaseDuration": "5s", "renewDeadline": "4s", "retryPeriod": "500ms"}}


@pytest.fixture(scope="module")
async def release(tmp_path_factory):
    async with control_plane(tmp_path_factory.mktemp("helm")) as plane:
        strict = {"pod-security.kubernetes.io/enforce": "restricted"}
        await plane.client.create("/api/v1/namespaces", {"metadata": {"name": "ops", "labels": strict}})
        release = Release(plane, "queues", "ops")
        await release.helm("install", values=STARTER)
        async with release.service():
            yield release


@pytest.fixture
async def team(release):
    world = World(release.plane)
    async with new_team(world) as fresh:
        yield fresh
    await world.close()


async def reviewed(team):
    """Wait until the API server gets an answer from the webhooks."""
    async with asyncio.timeout(30):
        while True:
            with contextlib.suppress(ApiError):
                return await team.client.create(team.path("Job"), team.manifest("probe"), params={"dryRun": "All"})
            await asyncio.sleep(0.1)


async def answered(client, question):
    """Wait until the API server passes the question on, and return the answer."""
    async with asyncio.timeout(60):
        while True:
            with contextlib.suppress(ApiError):
                return await ask_controller(client, question)
            await asyncio.sleep(0.2)


async def may(client, verb, group, resource, **where):
    asked = {"spec": {"resourceAttributes": {"verb": verb, "group": group, "resource": resource} | where}}
    return (await client.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", asked))["status"]["allowed"]


async def test_the_starter_queue_is_created_before_any_replica_is_up(release):
    (group,) = (await release.client.get(CLUSTER_QUEUE.path(name="starter")))["spec"]["resourceGroups"]
    assert {"name": "cpu", "nominalQuota": "0.5"} in group["flavors"][0]["resources"]
    assert (await release.client.get(LOCAL_QUEUE.path("default", "starter")))["spec"]["clusterQueue"] == "starter"


async def test_the_pods_meet_the_restricted_security_standard(release):
    pod = await release.pod()
    pod["metadata"]["name"] = "replica"
    created = await release.client.create("/api/v1/namespaces/ops/pods", pod, params={"dryRun": "All"})
    assert created["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]


async def test_the_controller_can_reach_no_secret_or_webhook_but_its_own(release):
    client = release.client.with_token(await release.as_account(release.name))
    assert await may(client, "patch", "", "secrets", namespace="ops", name=f"{release.name}-webhook-cert")
    assert not await may(client, "get", "", "secrets", namespace="ops", name="other")
    assert not await may(client, "create", "", "secrets", namespace="ops")
    assert not await may(client, "patch", "admissionregistration.k8s.io", "mutatingwebhookconfigurations", name="other")
    assert not await may(client, "patch", "apiregistration.k8s.io", "apiservices", name="v1.apps")
    assert not await may(client, "get", "", "configmaps", namespace="kube-system", name="other")
    assert not await may(client, "create", "batch", "jobs", namespace="default")


async def test_the_queue_viewer_reads_both_kinds_of_priority_class(release):
    user = await release.user_with("queue-viewer")
    await release.plane.processes.until(
        lambda: may(user, "list", "scheduling.k8s.io", "priorityclasses"), "kube-controller-manager"
    )
    assert await may(user, "list", "kueue.x-k8s.io", "workloadpriorityclasses")
    assert not await may(user, "get", KUEUE_GROUP, "clusterqueues", subresource="pendingworkloads")  # with all names


async def test_those_who_send_jobs_read_events_and_workloads_and_cannot_write_workloads(release):
    user = await release.user_with("batch-user", namespace="default")
    await release.plane.processes.until(
        lambda: may(user, "create", "batch", "jobs", namespace="default"), "kube-controller-manager"
    )
    assert (await user.get(WORKLOAD.path("default")))["items"] == []
    assert await may(user, "list", "", "events", namespace="default")
    for part in ("", "/status"):
        with pytest.raises(Forbidden):
            await user.patch(WORKLOAD.path("default", "any") + part, {})


async def test_jobs_are_admitted_shrunk_and_grown_through_an_upgrade_and_failovers(release, team):
    with pytest.raises(ApiError, match="failed calling webhook"):
        await team.submit("early")
    first, second = await release.start("first"), await release.start("second")
    await reviewed(team)
    await team.queue(cpu=6, **PREEMPTING)
    await team.start("elastic", 8, minimum=2, gets=6)
    assert "ready" not in second.events()
    assert [values(await release.metrics(each), "tidegate_leader") for each in (first, second)] == [[1], [0]]
    assert values(await release.metrics(first), "tidegate_pods_short", cluster_queue=team.own("main")) == [2]
    assert (await release.scrape(second, await release.as_account(release.name)))[0] == 403
    assert await first.get("metrics", "/metrics") is None  # over plain HTTP

    # Both replicas give the same answer, and the built-in role `view` may ask for it.
    why = Question(WHY, team.namespace, "elastic")
    of_leader, of_standby = [(await release.ask(each, why))["status"] for each in (first, second)]
    assert (of_standby["summary"], of_standby["shortages"]) == (of_leader["summary"], of_leader["shortages"])
    viewer = await release.user_with("view", team.namespace, built_in=True)
    assert "with 6 of 8 pods" in (await answered(viewer, why))["status"]["summary"]

    # An upgrade keeps the certificate trusted, and puts back a CRD that had drifted.
    crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/cohorts.kueue.x-k8s.io"
    await release.client.patch(crd, {"spec": {"names": {"shortNames": None}}})
    before = await release.pod()
    await release.helm("upgrade", values=STARTER | {"configuration": SHORT_LEASE})
    assert await release.pod() != before
    assert (await release.client.get(crd))["spec"]["names"]["shortNames"] == ["co"]
    old = await release.client.get(team.path("ClusterQueue", "main").replace("v1beta2", "v1beta1"))
    assert old["apiVersion"] == "kueue.x-k8s.io/v1beta1"

    # The rollout: the old leader hands over in the middle of a shrink.
    release.signal(second, signal.SIGTERM)
    third = await release.start("third")
    await team.submit("urgent", 3, priority=10)
    release.signal(first, signal.SIGTERM)
    assert (await first.exit_status(), await second.exit_status()) == (0, 0)
    await team.runs(elastic=3, urgent=3)
    assert (await release.get("leases", api="/apis/coordination.k8s.io/v1"))["spec"]["leaseTransitions"] == 1

    # A frozen leader is replaced, and ends when it wakes.
    fourth = await release.start("fourth")
    release.signal(third, signal.SIGSTOP)
    await team.delete("urgent")
    await team.runs(elastic=6)
    release.signal(third, signal.SIGCONT)
    assert await third.exit_status() == 1
    assert "lost the Lease" in release.plane.processes.log("third").read_text()
    assert "ready" in fourth.events()
    assert team.peak_cpu == 6

    # After an uninstall nothing is blocked and nothing is lost.
    clean_up = sys.executable, "-m", "tidegate", "uninstall", "--kubeconfig", release.plane.kubeconfig
    with pytest.raises(Failed, match="run `helm uninstall` first"):
        await run(*clean_up)
    release.signal(fourth, signal.SIGTERM)
    await release.helm("uninstall")
    assert [(await release.client.get(collection))["items"] for collection in COLLECTIONS] == [[], []]
    assert "visibility" not in str(await release.client.get(API_SERVICES))
    await run(*clean_up)
    await team.runs(elastic=8)
    roles = await release.client.get("/apis/rbac.authorization.k8s.io/v1/clusterroles")
    assert [role["metadata"]["name"] for role in roles["items"] if "tidegate" in role["metadata"]["name"]] == []
    assert (await release.client.get(team.path("ClusterQueue", "main")))["metadata"].get("finalizers") is None
