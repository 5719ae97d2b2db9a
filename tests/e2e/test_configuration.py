"""Settings of the Configuration file, on one controller that has them all."""

from tests.support.team import PREEMPTING, container
from tidegate.sandbox.node import NEVER_READY, STOP_SECONDS

CONFIGURATION = {
    "waitForPodsReady": {"timeout": "5s", "requeuingStrategy": {"backoffLimitCount": 1, "backoffBaseSeconds": 1}},
    "resize": {"enabled": False},
    "podStopTimeout": "2s",
    "manageJobsWithoutQueueName": True,
    "resources": {"excludeResourcePrefixes": ["ephemeral-storage"]},
    "objectRetentionPolicies": {"workloads": {"afterFinished": "1s"}},
}


async def test_a_job_whose_pods_never_get_ready_is_retried_and_then_deactivated(team):
    await team.queue(cpu=2)
    await team.submit("stuck", behaviour={NEVER_READY: "true"})
    await team.start("sound")
    await team.has("stuck", "Evicted", reason="PodsReadyTimeout")
    await team.until(lambda: team.workload("stuck").spec["active"] is False, "deactivation")
    await team.has("sound", "PodsReady")
    assert (team.pods_ever("stuck"), team.pods_ever("sound")) == (2, 1)


async def test_with_resizing_off_a_job_neither_grows_nor_shrinks(team):
    await team.queue(cpu=3, **PREEMPTING)
    await team.start("wide", 6, minimum=1, gets=3, priority=10)
    await team.set_cpu(4)
    await team.shows("ClusterQueue", "main", "status", idle={"cpu": "1"})
    assert team.granted("wide") == 3
    await team.submit("urgent", 2, priority=90)
    await team.is_told("wide", "Stopped", "urgent")
    await team.runs(wide=2, urgent=2)
    assert team.pods_ever("wide") == 3 + 2


async def test_a_pod_that_will_not_stop_holds_quota_only_until_the_timeout(team):
    await team.queue(cpu=1, **PREEMPTING)
    await team.start("stubborn", priority=10, behaviour={STOP_SECONDS: "600"})
    await team.start("urgent", priority=90)
    assert len(team.all("pods")) == 2


async def test_a_job_without_a_queue_is_held_back(team):
    assert (await team.submit("anonymous", queue=None))["spec"]["suspend"] is True


async def test_an_excluded_resource_needs_no_quota_and_a_finished_workload_is_removed(team):
    await team.queue(cpu=1)
    await team.start("work", completions=1, pod={"containers": [container(cpu=1, **{"ephemeral-storage": "1Gi"})]})
    await team.end_pods("work", 1)
    await team.has("work", "Finished")
    await team.until(lambda: not team.workload("work"), "the Workload to be removed")
    assert team.get("Job", "work").status["succeeded"] == 1
