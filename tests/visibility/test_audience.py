"""An administrator and a user of one namespace ask every question. The figures agree, and only the names differ."""

import json

import pytest

from tests.e2e.test_answers import tidegate
from tests.e2e.test_topology import ONE_RACK, RACK
from tests.support.team import PREEMPTING
from tests.support.users import user_of
from tests.visibility.conftest import share_queue
from tidegate.answers.usage import GROUPS
from tidegate.api.names import HOSTNAME_LABEL, MAX_EXEC_TIME_LABEL, PRIORITY_CLASS_LABEL
from tidegate.api.timestamps import to_seconds
from tidegate.api.visibility.questions import (
    FIT,
    LOCAL_QUEUE_LINE,
    PAGE,
    PAGE_FORMAT,
    RACKS,
    STATUS,
    USAGE,
    WHY,
    Question,
)
from tidegate.errors import HiddenError, NotFoundError
from tidegate.kube.errors import Forbidden
from tidegate.kube.questions import ask_controller
from tidegate.sandbox.node import STOP_SECONDS

CONFIGURATION = {"admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "1h"}}
GPU = "nvidia.com/gpu"
BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}

pytestmark = pytest.mark.usefixtures("served")


def gpu_job(limit=3600, queue="main", **options):
    container = {"name": "main", "image": "busybox", "resources": {"limits": {GPU: "1"}}}
    labels = {MAX_EXEC_TIME_LABEL: str(limit)} | options.pop("labels", {})
    return {"pod": {"containers": [container]}, "behaviour": ONE_RACK, "labels": labels, "queue": queue} | options


async def two_racks_of_gpus(team):
    for name in ("a1", "b1"):
        labels = {"pool": team.namespace, RACK: name[0], HOSTNAME_LABEL: team.own(name)}
        room = {GPU: "4", "cpu": "8", "pods": "110"}
        status = {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}]}
        spec = {"taints": [{"key": team.namespace, "effect": "NoSchedule"}]}
        await team.create("Node", name, metadata={"name": team.own(name), "labels": labels}, spec=spec, status=status)
    await team.create("Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOSTNAME_LABEL}]})
    flavor = {"nodeLabels": {"pool": team.namespace}, "tolerations": [{"key": team.namespace, "operator": "Exists"}]}
    await team.create("ResourceFlavor", "standard", spec=flavor | {"topologyName": team.own("racks")})
    await team.queue(resourceGroups=team.quota(standard={GPU: 8}), reserveAfterSeconds=1, **PREEMPTING, **BY_USAGE)


@pytest.fixture
async def busy(team, neighbour):
    """Of the team's Jobs, one has shrunk for the neighbour's, and one waits behind the neighbour's reservation."""
    await two_racks_of_gpus(team)
    await share_queue(team, neighbour, "secret-queue")
    await team.create("WorkloadPriorityClass", "top", value=100)
    await team.start("elastic", 4, **gpu_job(minimum=1))
    await neighbour.start("secret-first", 4, **gpu_job(7200, "secret-queue"))
    await neighbour.start("secret-urgent", 2, **gpu_job(5400, "secret-queue", priority=10))
    await team.runs(elastic=2)
    await share_queue(team, neighbour, "secret-unused")  # whose Jobs go first, by past usage
    await neighbour.submit("secret-wide", 4, **gpu_job(3600, "secret-unused"))
    await neighbour.until(lambda: neighbour.workload("secret-wide"), "its Workload")
    await neighbour.until(
        lambda: "reservation" in json.dumps(neighbour.workload("secret-wide").status), "a reservation"
    )
    await team.enqueue("mine", 3, **gpu_job(86400, priority=-1))
    yield
    await team.delete("standard", "ResourceFlavor")
    await team.delete("racks", "Topology")
    await team.delete("main", "ClusterQueue")
    for name in ("a1", "b1"):
        await team.delete(name, "Node")


def every_question(team):
    home = team.namespace
    everywhere = {"allNamespaces": "true"}
    top = team.manifest("big", 4, **gpu_job(labels={PRIORITY_CLASS_LABEL: team.own("top")}))
    questions = {
        "status": Question(STATUS, home, "jobs", everywhere),
        "quota": Question(STATUS, home, "queues"),
        "waits": Question(WHY, home, "mine"),
        "shrunk": Question(WHY, home, "elastic"),
        "fit": Question(FIT, home, body=json.dumps(top).encode()),
        "no fit": Question(FIT, home, body=json.dumps(team.manifest("wide", 4, **gpu_job())).encode()),
        "racks": Question(RACKS, home, "all"),
        "line": Question(LOCAL_QUEUE_LINE, home, "main"),
    }
    for group in GROUPS:
        questions[f"usage by {group}"] = Question(USAGE, home, group, everywhere)
        questions[f"page by {group}"] = Question(PAGE, home, "usage", {"format": PAGE_FORMAT, "by": group})
    for view in ("frame", "overview", "racks", "job"):
        questions[f"page {view}"] = Question(PAGE, home, view, {"format": PAGE_FORMAT, "name": f"{home}/mine"})
    return questions


def figures_of(why):
    """All of an answer that holds no name."""
    shortages = [
        shortage | {"holders": sum(int(holder["holds"]) for holder in shortage["holders"])}
        for shortage in why.get("shortages", ())
    ]
    standing = {
        key: value for key, value in why["standing"].items() if key not in ("message", "ageSeconds", "estimate")
    }
    outcomes = [remedy.partition(", by ")[0] for remedy in why.get("remedies", ())]
    return why["summary"], standing, shortages, outcomes


@pytest.mark.usefixtures("busy")
async def test_the_figures_agree_and_no_name_of_another_namespace_shows(team, neighbour):
    user = await user_of(team)
    whole = {}
    own = {}
    for name, question in every_question(team).items():
        whole[name] = await ask_controller(team.client, question)
        own[name] = await ask_controller(user.client, question)
    commands = [("status",), ("status", "-A", "--wide"), ("why", "mine", "--wide"), ("why", "elastic"), ("usage",)]
    printed = [await tidegate(team, *words, kubeconfig=user.kubeconfig) for words in commands]
    for words in (("status", "jobs"), ("why", "mine"), ("racks", "all"), ("usage", "job")):
        printed.append(await team.kubectl("get", *words, "-owide", f"--as={user.name}"))
    stored = await team.kubectl("get", "workloads,jobs,events,localqueues", "-ojson", f"--as={user.name}")

    for text in (json.dumps(own), *printed, stored):
        assert "secret" not in text
        assert neighbour.namespace not in text.replace(neighbour.own("p10"), "")  # a priority class has no namespace
        assert "cannot be asked" not in text
    assert "secret-wide" in whole["waits"]["status"]["line"]
    assert f"It was shrunk for {neighbour.namespace}/secret-urgent" in whole["shrunk"]["status"]["causes"]
    assert "It was shrunk for a Job of another namespace" in json.dumps(own["shrunk"])

    for name in ("waits", "shrunk"):
        assert figures_of(own[name]["status"]) == figures_of(whole[name]["status"])
    waits = own["waits"]["status"]
    assert (waits["standing"]["place"], waits["standing"]["user"]) == (2, "admin")
    assert waits["remedies"]
    starts = [to_seconds(each["waits"]["status"]["estimate"]["start"]) for each in (own, whole)]
    assert starts[0] == pytest.approx(starts[1], abs=5)
    for part in ("queues", "nodes"):
        assert own["quota"]["status"][part] == whole["quota"]["status"][part]
    assert own["line"]["items"] == whole["line"]["items"]
    assert [item["positionInClusterQueue"] for item in own["line"]["items"]] == [1]

    total = {"clusterQueue": team.own("main"), "running": 2, "waiting": 1, "requests": {GPU: "6"}}
    assert total in own["status"]["status"]["others"]
    assert "others" not in whole["status"]["status"]

    def verdict(answers, name):
        (job,) = answers[name]["status"]["jobs"]
        lost = sum(cost["podsBefore"] - cost["podsAfter"] for cost in job.get("costs", ()))
        return job["starts"], job["pods"], lost

    assert verdict(own, "fit") == verdict(whole, "fit") == ("yes", 4, 4)
    assert verdict(own, "no fit") == verdict(whole, "no fit") == ("no", 0, 0)

    def rooms(answers):
        return [
            (node["name"], node["free"], sum(node["pods"].values())) for node in answers["racks"]["status"]["nodes"]
        ]

    assert rooms(own) == rooms(whole)
    assert (team.own("a1"), "0", 4) in rooms(own)

    def workloads_counted(answers):
        rows = answers["usage by clusterqueue"]["status"]["rows"]
        return [row["workloads"] for row in rows if row["group"] == {"clusterqueue": team.own("main")}]

    assert workloads_counted(own) == workloads_counted(whole) == [3]
    users = [row["group"]["user"] for row in own["usage by user"]["status"]["rows"]]
    assert f"Jobs of other namespaces in {team.own('main')}" in users


async def test_what_is_hidden_is_not_told_from_what_is_missing(team, neighbour):
    await team.queue(cpu=0)
    await share_queue(team, neighbour)
    await neighbour.enqueue("train")
    user = await user_of(team)
    refusals = []
    for name in ("train", "absent"):
        with pytest.raises(HiddenError) as refusal:
            await ask_controller(user.client, Question(WHY, team.namespace, f"{neighbour.namespace}/{name}"))
        refusals.append(str(refusal.value))
    assert refusals[0] == refusals[1]
    with pytest.raises(NotFoundError, match=f"there is no Job 'train' in namespace {team.namespace}$"):
        await ask_controller(user.client, Question(WHY, team.namespace, "train"))
    with pytest.raises(Forbidden):
        await ask_controller(user.client, Question(WHY, neighbour.namespace, "train"))
    with pytest.raises(HiddenError):
        await ask_controller(
            user.client, Question(FIT, team.namespace, body=json.dumps(neighbour.manifest("x")).encode())
        )


async def test_rights_in_a_second_namespace_show_its_names(team, neighbour):
    await team.queue(cpu=1)
    await team.start("runs")
    await share_queue(team, neighbour)
    await neighbour.enqueue("theirs", priority=1)
    await team.enqueue("mine")
    user = await user_of(team)
    await user.grant(neighbour.namespace)
    answer = await ask_controller(user.client, Question(WHY, team.namespace, "mine"))
    assert answer["status"]["ahead"] == [f"{neighbour.namespace}/theirs"]


async def test_a_name_with_its_namespace_needs_no_rights_in_the_contexts(team, neighbour):
    await team.queue(cpu=0)
    await team.enqueue("mine")
    user = await user_of(team)
    told = await tidegate(neighbour, "why", f"{team.namespace}/mine", kubeconfig=user.kubeconfig)
    assert "waits for 1 pod" in told
    assert "cannot be asked" not in told


async def test_quota_that_is_freed_for_another_namespace_is_kept_for_it_through_a_restart(team, neighbour, controller):
    await team.queue(cpu=2, **PREEMPTING)
    await share_queue(team, neighbour)
    await team.start("victim", 2, behaviour={STOP_SECONDS: "3600"})
    await neighbour.submit("taker", 2, priority=5)
    await team.has("victim", "Evicted")
    assert team.workload("victim").status["resize"]["forWorkload"] == neighbour.workload("taker").metadata.uid
    user = await user_of(team)
    assert f"Preempted for {neighbour.namespace}/taker" in await tidegate(team, "why", "victim")
    assert "taker" not in await tidegate(team, "why", "victim", kubeconfig=user.kubeconfig)
    await controller.start()
    await team.enqueue("later", 2, priority=5)
    await team.client.delete(team.path("Pod"), {"gracePeriodSeconds": 0})
    await neighbour.runs(taker=2)
