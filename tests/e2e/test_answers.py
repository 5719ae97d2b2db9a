"""What `status`, `why` and `fit` say is what the live controller then does."""

import asyncio
import contextlib
import json
import os
import shlex
import subprocess
import sys

import yaml

from tests.support.children import completed
from tests.support.team import PREEMPTING, next_second
from tidegate.api.job import Job
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.names import MAX_EXEC_TIME_LABEL, MIN_PARALLELISM_ANNOTATION
from tidegate.cli.live import following
from tidegate.kube.errors import Unreachable
from tidegate.sandbox.node import NEVER_READY
from tidegate.sandbox.plane import kubeconfig_for


async def tidegate(team, *words, manifest=None, kubeconfig=None, status=0):
    flags = "--kubeconfig", kubeconfig or team.plane.kubeconfig, "-n", team.namespace
    environment = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "FORCE_COLOR")}
    command = sys.executable, "-m", "tidegate", *words, *flags
    done = await completed(*command, given=json.dumps(manifest).encode(), env=environment, stderr=subprocess.STDOUT)
    output = done.stdout
    assert done.returncode == status, output
    assert "\x1b" not in output
    assert "Traceback" not in output
    return json.loads(output) if "-ojson" in words else output


async def test_fit_predicts_the_size_and_the_victim_and_writes_nothing(team):
    await team.queue(cpu=6, **PREEMPTING)
    await team.start("train", 6, minimum=2, priority=-10)
    job = team.manifest("urgent", 5, minimum=3)
    (answer,) = (await tidegate(team, "fit", "-f-", "-ojson", manifest=job))["jobs"]
    (cost,) = answer["costs"]
    assert (answer["pods"], answer["flavors"], cost["podsAfter"]) == (5, [team.own("standard")], 0)
    job = team.manifest("urgent", 3)
    (answer,) = (await tidegate(team, "fit", "-f-", "-ojson", manifest=job))["jobs"]
    assert len(team.all("workloads")) == len(team.all("jobs")) == 1

    await team.client.create(team.path("Job"), job)
    await team.runs(urgent=answer["pods"], train=answer["costs"][0]["podsAfter"])
    await team.is_told("train", "Shrunk")
    told = await tidegate(team, "why", "job/train")
    assert "with 3 of 6 pods" in told
    assert "urgent" in told.partition("Lately")[2]

    assert "can never fit" in await tidegate(team, "fit", "-f-", manifest=team.manifest("huge", 7), status=1)


async def test_jobs_start_in_the_order_that_status_shows(team):
    await team.queue("a", cpu=0, cohort="both")
    await team.queue("b", cpu=0, cohort="both")
    await team.queue("lender", cpu=1, cohort="both")
    await team.start("blocker", queue="lender")
    await team.submit("old", queue="b")
    await team.until(lambda: team.workload("old"), "its Workload")
    await next_second()
    await team.submit("new", queue="a")
    await team.submit("urgent", queue="a", priority=5)
    await team.enqueue("owner", queue="lender")
    shown = [job["job"].partition("/")[2] for job in (await tidegate(team, "status", "-ojson"))["waiting"]]
    assert shown == ["owner", "urgent", "old", "new"]
    for ending, starting in zip(["blocker", *shown], shown, strict=False):
        await team.delete(ending)
        await team.runs(**{starting: 1})


async def test_the_minimum_that_why_suggests_gets_the_job_in_and_hold_takes_it_out(team):
    await team.queue(cpu=5)
    await team.start("first", 3)
    await team.enqueue("second", 4)
    told = await tidegate(team, "why", "second")
    assert "withinClusterQueue is Never" in told
    assert f'{MIN_PARALLELISM_ANNOTATION}: "2"' in told
    await team.edit("Job", "second", metadata={"annotations": {MIN_PARALLELISM_ANNOTATION: "2"}})
    await team.runs(second=2)

    assert "did you mean 'first'" in await tidegate(team, "hold", "frist", "first", status=1)
    await team.runs(first=0, second=4)
    told = await tidegate(team, "resume", "cronjob/first", f"{team.namespace}/first", status=1)
    assert "If 'cronjob' is a kind, it is not queued" in told
    await team.runs(first=3, second=2)


async def test_why_takes_the_names_that_it_prints_and_its_advice_revives_a_job_that_ran_out_of_time(team):
    await team.queue(cpu=1)
    await team.submit("slow", labels={MAX_EXEC_TIME_LABEL: "1"})
    await team.until(lambda: (found := team.workload("slow")) and found.spec.get("active") is False, "its deactivation")
    await team.until(lambda: not team.workload("slow").status.get("admission"), "its eviction")
    told = await tidegate(team, "why", team.workload("slow").metadata.key)
    assert told.startswith(f"Job {team.namespace}/slow is not in line.")
    assert f"{MAX_EXEC_TIME_LABEL}=2" in told
    await team.kubectl("label", "--overwrite", "job/slow", f"{MAX_EXEC_TIME_LABEL}=600")
    await team.kubectl(*shlex.split(told.partition(" kubectl ")[2].splitlines()[0]))
    await team.runs(slow=1)


async def test_following_lists_each_kind_once_and_recovers_from_a_lost_watch(team, monkeypatch):
    await team.queue(cpu=1)
    client, lists = team.client.separate(), []
    request, stream = client.request, client.stream
    monkeypatch.setattr(following, "RETRY_PAUSE", 0.1)
    client.request = lambda method, path, **more: lists.append(path) or request(method, path, **more)
    client.stream = lambda path, *given, **more: breaking(path, stream(path, *given, **more))
    broken = set()

    async def breaking(path, pieces):
        async with contextlib.aclosing(pieces):
            async for piece in pieces:
                if path in broken:
                    broken.remove(path)
                    raise Unreachable("the connection was lost")
                yield piece

    async def until_shown(name):
        await team.submit(name)
        key = f"{team.namespace}/{name}"
        async for reading in readings:
            if any(isinstance(obj, Job) and obj.metadata.key == key for obj in reading.snapshot.objects):
                return

    async with contextlib.aclosing(following.follow(client, team.namespace, None)) as readings:
        await anext(readings)
        lists.clear()
        await until_shown("first")
        assert lists.count(JOB.path()) == lists.count(WORKLOAD.path()) == 0
        broken.add(JOB.path())
        await until_shown("second")
        assert (JOB.path() in lists, WORKLOAD.path() in lists) == (True, False)
    await client.close()


async def test_a_user_of_one_namespace_gets_what_can_be_known_and_is_told_what_is_hidden(team, tmp_path):
    await team.queue(cpu=3)
    await team.start("first", 2)
    await team.enqueue("second", 2)
    await team.kubectl("create", "serviceaccount", "user")
    account = f"--serviceaccount={team.namespace}:user"
    await team.kubectl("create", "role", "user", "--verb=get,list", "--resource=jobs,workloads,localqueues")
    await team.kubectl("create", "rolebinding", "user", "--role=user", account)
    cluster = yaml.safe_load(team.plane.kubeconfig.read_text())["clusters"][0]["cluster"]
    token = (await team.kubectl("create", "token", "user")).strip()
    (user := tmp_path / "kubeconfig").write_text(kubeconfig_for(cluster, {"token": token}))
    small = team.manifest("small")

    why, status, fit = await asyncio.gather(
        tidegate(team, "why", "second", kubeconfig=user),
        tidegate(team, "status", kubeconfig=user),
        tidegate(team, "fit", "-f-", manifest=small, kubeconfig=user, status=3),
    )
    assert "it needs 2 cpu" in why
    assert "2/2" in status
    assert all("Hidden from you: the ClusterQueues" in output for output in (why, status, fit))

    await team.submit("stuck", behaviour={NEVER_READY: "true"})
    await team.until(lambda: any(pod.metadata.name.startswith("stuck") for pod in team.all("pods")), "its pod")
    assert "Its pods, which would say why, are hidden" in await tidegate(team, "why", "stuck", kubeconfig=user)
    await team.kubectl("create", "role", "pods", "--verb=list", "--resource=pods")
    await team.kubectl("create", "rolebinding", "pods", "--role=pods", account)
    told = await tidegate(team, "why", "stuck", "-ojson", kubeconfig=user)
    assert (told["ready"], told["notReady"][0]["pods"]) == (0, 1)
    await team.delete("stuck")
    await team.until(lambda: len(team.all("workloads")) == 2, "its quota to be free")
    await team.is_charged(2)  # this user learns it from the queue's status, which comes later

    queues = "--resource=clusterqueues,cohorts,resourceflavors,admissionchecks"
    await team.kubectl("create", "clusterrole", team.own("viewer"), "--verb=list", queues)
    await team.kubectl(
        "create", "clusterrolebinding", team.own("viewer"), f"--clusterrole={team.own('viewer')}", account
    )
    assert "would start with 1 of 1 pod" in await tidegate(team, "fit", "-f-", manifest=small, kubeconfig=user)
