"""The aggregated server behind a real API server: whom it believes, what it refuses, and when it is not there."""

import asyncio
import json
import re
import signal
import ssl
from collections import Counter
from datetime import UTC, datetime

import aiohttp
import pytest

from tests.e2e.test_answers import tidegate
from tests.support.users import user_of
from tests.visibility.conftest import share_queue
from tidegate.api.names import QUEUE_LABEL
from tidegate.api.visibility.questions import (
    CLUSTER_QUEUE_LINE,
    FIT,
    LOCAL_QUEUE_LINE,
    PAGE,
    STATUS,
    USAGE,
    WHY,
    Question,
)
from tidegate.errors import CommandError
from tidegate.kube.errors import ApiError, NotFound
from tidegate.kube.questions import ask_controller
from tidegate.sandbox.controller import CONTROLLER
from tidegate.sandbox.plane import FRONT_PROXY
from tidegate.visibility.registration import API_SERVICES
from tidegate.visibility.server import MAX_BODY
from tidegate.webhooks.certificates import issue_for_client

AS_ADMIN = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}

pytestmark = pytest.mark.usefixtures("served")


def directly(controller, certificate=None, key=None):
    """A session that goes to the controller's own port, with that client certificate."""
    port = re.findall(r"serves='visibility'.* port=(\d+)", controller.log())[-1]
    tls = ssl.create_default_context()
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    if certificate:
        tls.load_cert_chain(certificate, key)
    return aiohttp.ClientSession(f"https://127.0.0.1:{port}", connector=aiohttp.TCPConnector(ssl=tls, limit=0))


def as_the_api_server(controller):
    folder = controller.plane.folder
    return directly(controller, folder / "front-proxy.crt", folder / "front-proxy.key")


async def test_headers_count_only_with_the_api_servers_certificate(team, controller, tmp_path):
    path = Question(STATUS, team.namespace, "jobs").path
    async with as_the_api_server(controller) as session:
        assert (await session.get(path, headers=AS_ADMIN)).status == 200
        assert (await session.get(path)).status == 401
        assert (await session.get(path, headers={"X-Remote-User": "nobody"})).status == 403

    async with directly(controller) as session:
        assert (await session.get(path, headers=AS_ADMIN)).status == 401
        assert (await session.get("/apis/visibility.tidegate.dev/v1beta1")).status == 200

    namesake = issue_for_client(FRONT_PROXY, datetime.now(UTC))
    (tmp_path / "pair").write_bytes(namesake.certificate + namesake.key)
    async with directly(controller, tmp_path / "pair") as session:
        with pytest.raises(aiohttp.ClientError):
            await session.get(path, headers=AS_ADMIN)


async def test_one_users_flood_is_refused_while_others_are_answered_and_jobs_start(team, controller):
    await team.queue(cpu=1)
    path = Question(STATUS, team.namespace, "jobs").path
    statuses = Counter()

    async def flood(session):
        while True:
            async with session.get(path, headers=AS_ADMIN | {"X-Remote-User": "flooder"}) as answer:
                statuses[answer.status, answer.headers.get("Retry-After")] += 1

    async with as_the_api_server(controller) as session:
        flooders = [asyncio.create_task(flood(session)) for _ in range(64)]
        try:
            await team.start("job")
            assert "with 1 of 1 pod" in await team.kubectl("get", "why", "job")
        finally:
            for flooder in flooders:
                flooder.cancel()
            await asyncio.gather(*flooders, return_exceptions=True)
    assert (429, "1") in statuses
    assert set(statuses) <= {(200, None), (429, "1")}


async def test_kueues_line_has_every_pending_workload_in_the_queues_order(team, neighbour):
    await team.queue(cpu=1)
    await share_queue(team, neighbour)
    await team.start("runs")
    await team.enqueue("too-large", 2, priority=9)
    await neighbour.enqueue("theirs", priority=5)
    await team.enqueue("mine")
    await team.enqueue("held", annotations={"tidegate.dev/hold": "true"})

    async def line(resource, name, version="", **query):
        items = (await ask_controller(team.client, Question(resource, team.namespace, name, query, version=version)))[
            "items"
        ]
        places = ("positionInClusterQueue", "positionInLocalQueue")
        return [(item["metadata"]["ownerReferences"][0]["name"], *map(item.get, places)) for item in items]

    whole = [("theirs", 0, 0), ("mine", 1, 0), ("too-large", 2, 1)]
    assert await line(CLUSTER_QUEUE_LINE, team.own("main")) == whole
    assert await line(CLUSTER_QUEUE_LINE, team.own("main"), "v1beta1", limit="2") == whole[:2]
    assert await line(LOCAL_QUEUE_LINE, "main", offset="1", limit=str(2**62)) == whole[2:]
    with pytest.raises(CommandError, match="limit: must be a whole number"):
        await line(LOCAL_QUEUE_LINE, "main", limit="-1")
    with pytest.raises(NotFound, match="no LocalQueue 'absent'"):
        await line(LOCAL_QUEUE_LINE, "absent")


async def test_it_answers_about_what_it_does_not_keep(team):
    await team.queue(cpu=2)
    await team.start("ended", completions=1)
    await asyncio.sleep(1.1)  # usage counts whole seconds
    await team.end_pods("ended", 1)
    await team.has("ended", "Finished")
    await team.until(lambda: not team.workload("ended").metadata.finalizers, "its finalizer gone")
    await team.submit("unqueued", 0, queue=None)
    template = team.manifest("web")["spec"]["template"]
    template = {"metadata": {"labels": {"app": "web"}}, "spec": template["spec"] | {"restartPolicy": "Always"}}
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    deployments = f"/apis/apps/v1/namespaces/{team.namespace}/deployments"
    await team.client.create(deployments, {"metadata": {"name": "web", "labels": {QUEUE_LABEL: "main"}}, "spec": spec})
    await team.shows("LocalQueue", "main", "status", admittedWorkloads=2, pendingWorkloads=1)

    async def summary(name):
        return (await ask_controller(team.client, Question(WHY, team.namespace, name)))["status"]["summary"]

    workload = team.workload("ended").metadata.name
    for name in ("ended", workload, f"workload/{workload}"):
        assert await summary(name) == "has completed"
    for name, hint in (("endet", "'ended'"), ("web", "deployment/web")):
        with pytest.raises(CommandError, match=f"did you mean {hint}"):
            await summary(name)
    assert (await summary("unqueued")).startswith("is not queued")
    assert (await summary("deployment/web")).startswith("has quota for 2 of 3 pods")
    usage = await ask_controller(team.client, Question(USAGE, team.namespace, "job,user,queue,clusterqueue,outcome"))
    named = {"job": f"{team.namespace}/ended", "user": "admin", "queue": "main", "clusterqueue": team.own("main")}
    assert named | {"outcome": "Succeeded"} in [row["group"] for row in usage["status"]["rows"]]
    await team.client.delete(f"{deployments}/web")


@pytest.mark.parametrize(
    ("resource", "name", "query", "body", "words"),
    [
        (STATUS, "all", {}, b"", "ask for jobs, or for queues"),
        (STATUS, "jobs", {"states": "asleep"}, b"", "'asleep' is none of"),
        (STATUS, "jobs", {"labelSelector": "a in b"}, b"", "cannot read"),
        (STATUS, "", {}, b"", "only be asked for with get, by name"),
        (WHY, "a:b:c:d", {}, b"", "names no Job"),
        (WHY, "workload:absent", {}, b"", "there is no Workload 'absent'"),
        (WHY, "deployment:absent", {}, b"", "there is no Deployment 'absent'"),
        (USAGE, "users", {}, b"", "did you mean 'user'"),
        (USAGE, "user", {"since": "yesterday"}, b"", "must be like 7d"),
        (PAGE, "frame", {"format": "0"}, b"", "another release"),
        (FIT, "", {}, b"\xff\x00\x01", "not UTF-8"),
        (FIT, "", {}, b"[" * 5000, "the request"),
        (FIT, "", {}, b"apiVersion: batch/v1\nkind: Job\nmetadata: {name: x}\nspec: {parallelism: x}", "parallelism"),
        (FIT, "", {}, b"apiVersion: visibility.tidegate.dev/v1beta1\nkind: Fit", "must be a list of manifests"),
        (FIT, "", {}, b" " * (MAX_BODY + 1), "3 MiB at most"),
    ],
    ids=range(15),
)
async def test_a_bad_question_is_refused_with_its_cause(team, resource, name, query, body, words):
    with pytest.raises((CommandError, ApiError), match=words):
        await ask_controller(team.client, Question(resource, team.namespace, name, query, body))


async def test_a_fit_leaves_no_trace_in_later_answers(team):
    await team.queue(cpu=1)
    question = Question(FIT, team.namespace, body=json.dumps(team.manifest("job")).encode())
    for _ in range(2):
        assert (await ask_controller(team.client, question))["status"]["jobs"][0]["starts"] == "yes"
    assert (await ask_controller(team.client, Question(STATUS, team.namespace, "jobs")))["status"]["running"] == []


async def test_the_commands_say_why_they_work_alone(team, controller):
    await team.queue(cpu=0)
    await team.enqueue("job")
    reading = [
        {"apiGroups": ["batch", "kueue.x-k8s.io"], "resources": ["jobs", "workloads", "localqueues"], "verbs": ["list"]}
    ]
    user = await user_of(team, reading)
    told = await tidegate(team, "why", "job", kubeconfig=user.kubeconfig)
    assert f"cannot be asked: you may not get whys.visibility.tidegate.dev in namespace {team.namespace}" in told

    asked = await tidegate(team, "status", "-ojson")
    controller.kill()
    alone = await tidegate(team, "status", "-ojson")
    assert asked["notes"] == []
    assert "cannot be asked: it does not answer the API server" in alone["notes"][-1]
    assert alone["queues"] == asked["queues"]
    assert [job["message"] for job in alone["waiting"]] == [job["message"] for job in asked["waiting"]]


async def test_the_api_services_go_with_a_stop_and_when_they_are_switched_off(team, controller):
    async def ours():
        listed = await team.client.get(API_SERVICES)
        return [each["metadata"]["name"] for each in listed["items"] if "visibility" in each["metadata"]["name"]]

    assert len(await ours()) == 3
    controller.kill()
    await controller.ensure({"featureGates": {"VisibilityOnDemand": False}})
    assert await ours() == []
    assert "the cluster does not serve visibility.tidegate.dev" in await tidegate(team, "status")

    await controller.ensure({})
    process = team.plane.processes[CONTROLLER]
    process.send_signal(signal.SIGTERM)
    assert await asyncio.to_thread(process.wait, 30) == 0
    controller.kill()
    assert await ours() == []
