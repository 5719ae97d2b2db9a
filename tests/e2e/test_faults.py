"""Crashes of the controller and of the API server, and a network that loses, delays and refuses."""

import asyncio

from tests.support.proxy import expire, fault_proxy, forward, hang, lose_answer, refuse
from tests.support.team import PREEMPTING
from tidegate.sandbox.controller import CONTROLLER
from tidegate.sandbox.node import STOP_SECONDS
from tidegate.sandbox.plane import API_SERVER


async def test_a_restart_in_the_middle_of_a_shrink_keeps_the_quota_for_whom_it_was_freed(team, controller):
    await team.queue(cpu=5, **PREEMPTING)
    await team.start("train", 5, minimum=1, priority=10, behaviour={STOP_SECONDS: "600"})
    await team.submit("urgent", 2, priority=90)
    await team.runs(train=3)
    controller.kill()
    await controller.start()
    await team.enqueue("opportunist", 1, priority=10)
    assert team.granted("urgent") == 0

    for pod in team.all("pods"):
        if pod.metadata.deletion_timestamp:
            await team.client.delete(team.path("Pod", pod.metadata.name), {"gracePeriodSeconds": 0})
    await team.runs(train=3, urgent=2, opportunist=0)
    assert (team.pods_ever("train"), team.peak_cpu) == (5, 5)


async def test_what_finished_while_the_controller_was_down_is_noticed(team, controller):
    await team.queue(cpu=2)
    await team.start("finishes", completions=1)
    await team.start("deleted")
    await team.enqueue("next", 2)
    controller.kill()
    await team.end_pods("finishes", 1)
    await team.delete("deleted")
    await controller.start()
    await team.runs(next=2)
    await team.has("finishes", "Finished")


async def test_refused_writes_lost_answers_and_expired_watches_change_no_outcome(team, controller, tmp_path):
    async with fault_proxy(team.plane, tmp_path) as proxy:
        await controller.start(proxy.kubeconfig)
        await team.queue(cpu=4, **PREEMPTING)
        faults = [lose_answer, refuse(409), refuse(500), refuse(429, retry_after=0), lose_answer]
        writes = [("POST", "workloads"), ("PATCH|PUT", r"workloads/.*/status"), ("PATCH|PUT", "jobs/")]
        rules = [proxy.inject(fault, verb, f"{team.namespace}/{path}") for verb, path in writes for fault in faults]

        await team.start("train", 4, minimum=1, priority=10)
        rules.append(proxy.inject(expire, "WATCH", "/(jobs|workloads)", times=2))
        proxy.cut_watches()
        await team.start("urgent", 2, priority=90)
        await team.runs(train=2)
        assert len(team.all("workloads")) == 2
        await team.delete("urgent")
        await team.runs(train=4)

        assert (team.pods_ever("train"), team.pods_ever("urgent"), team.peak_cpu) == (4 + 2, 2, 4)
        assert [rule for rule in rules if rule.left] == []
        controller.kill()


async def test_a_hung_write_holds_up_no_other_job_and_is_sent_again(team, controller, tmp_path):
    async with fault_proxy(team.plane, tmp_path) as proxy:
        await controller.start(proxy.kubeconfig)
        await team.queue(cpu=2)
        hung = proxy.inject(hang, "PATCH|PUT", f"{team.namespace}/jobs/unlucky")
        await team.submit("unlucky")
        await hung.spent()
        await team.start("lucky")
        assert team.pods_ever("unlucky") == 0
        await team.runs(unlucky=1)
        controller.kill()


async def test_a_stop_waits_for_the_write_that_is_under_way(team, controller, tmp_path):
    async def slow(proxy, request):
        team.plane.processes[CONTROLLER].terminate()
        await asyncio.sleep(2)  # the proxy drops the request if its sender leaves meanwhile
        return await forward(proxy, request)

    async with fault_proxy(team.plane, tmp_path) as proxy:
        await controller.start(proxy.kubeconfig)
        await team.queue(cpu=1)
        proxy.inject(slow, "PATCH", f"{team.namespace}/jobs/last")
        await team.start("last")
        assert await asyncio.to_thread(team.plane.processes[CONTROLLER].wait, 30) == 0
        controller.kill()


async def test_admission_goes_on_after_the_api_server_restarts(team):
    await team.queue(cpu=2)
    await team.start("train", 3, minimum=1, gets=2)
    team.plane.processes.restart(API_SERVER)
    await team.plane.ready()
    await team.set_cpu(4)
    await team.start("later")
    await team.runs(train=3)
    assert team.pods_ever("train") == 3


async def test_a_clock_that_is_ahead_frees_no_quota_while_pods_stop(team, controller, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import time\nreal = time.time\ntime.time = lambda: real() + 90\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    await controller.start()
    await team.queue(cpu=2, **PREEMPTING)
    await team.start("low", 2, priority=10, behaviour={STOP_SECONDS: "4"})
    await team.start("high", 2, priority=90)
    assert team.peak_cpu == 2
    controller.kill()


async def test_nothing_waits_out_a_step_back_of_the_api_servers_clock(team, controller, tmp_path):
    async with fault_proxy(team.plane, tmp_path) as proxy:
        proxy.clock_ahead = 600
        await controller.start(proxy.kubeconfig)
        await team.queue(cpu=2, **PREEMPTING)
        await team.start("low", 2, priority=10)
        await team.is_charged(2)
        proxy.clock_ahead = 0
        await team.start("high", 1, priority=90)
        await team.is_charged(1)
        await team.enqueue("late", 2, priority=10)
        controller.kill()
