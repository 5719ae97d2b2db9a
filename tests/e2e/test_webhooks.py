"""What the API server refuses or changes on our word."""

import asyncio
import re

import pytest

from tests.support.policy import later_webhook
from tidegate.api.names import QUEUE_LABEL
from tidegate.kube.errors import ApiError


def refused(cause):
    return pytest.raises(ApiError, match=f"denied the request.*{cause}")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"minimum": "few"}, "job-min-parallelism.*few"),
        ({"minimum": 0}, "job-min-parallelism"),
        ({"minimum": 5}, "job-min-parallelism.*4"),
        ({"queue": "Not_A_Name"}, "queue-name"),
        ({"annotations": {"tidegate.dev/resize": "maybe"}}, "resize.*maybe"),
        ({"annotations": {"kueue.x-k8s.io/job-completions-equal-parallelism": "true"}}, "Indexed"),
        ({"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "soon"}}, "max-exec-time-seconds"),
    ],
)
async def test_a_bad_job_is_refused_with_the_cause(team, options, cause):
    with refused(cause):
        await team.submit("bad", 4, **options)


async def test_a_user_cannot_start_a_waiting_job(team):
    await team.queue(cpu=1)
    await team.enqueue("big", 2)
    try:
        assert (await team.edit("Job", "big", spec={"suspend": False}))["spec"]["suspend"] is True
    except ApiError as refusal:
        assert "denied the request" in refusal.message
    await team.start("small")
    assert team.pods_ever("big") == 0


@pytest.mark.parametrize("queue", ["other", None])
async def test_a_running_job_cannot_leave_its_queue(team, queue):
    await team.queue(cpu=1)
    await team.start("work")
    with refused("queue-name"):
        await team.edit("Job", "work", metadata={"labels": {QUEUE_LABEL: queue}})


async def test_a_waiting_job_can_move_to_another_queue(team):
    await team.queue(cpu=0)
    await team.queue("roomy", cpu=1)
    await team.enqueue("work")
    await team.edit("Job", "work", metadata={"labels": {QUEUE_LABEL: "roomy"}})
    await team.runs(work=1)
    await team.is_charged(1, "roomy")


async def test_a_guarantee_above_the_capability_is_refused_on_create_and_update(team):
    def groups(guarantee):
        return team.quota(standard={"cpu": {"nominalQuota": 1, "guarantee": guarantee, "capability": 1}})

    with refused("guarantee.*4.*capability.*1"):
        await team.queue(resourceGroups=groups(4))
    await team.queue(resourceGroups=groups(1))
    with refused("guarantee.*4.*capability.*1"):
        await team.edit("ClusterQueue", "main", spec={"resourceGroups": groups(4)})


async def test_kubectl_warns_of_a_misspelt_queue(team):
    await team.queue("training", cpu=1)
    await team.is_active("training")
    output = await team.kubectl("create", "-f-", manifest=team.manifest("work", queue="trainig"))
    assert "Warning" in output
    assert "training" in output


async def test_an_empty_label_gets_the_default_queue(team):
    await team.queue("default", cpu=1)
    await team.is_active("default")
    job = await team.submit("blank", 2, queue=None, labels={QUEUE_LABEL: ""})
    assert (job["metadata"]["labels"][QUEUE_LABEL], job["spec"]["suspend"]) == ("default", True)


async def test_a_job_that_a_later_webhook_labels_is_queued(team):
    await team.queue(cpu=0)
    async with later_webhook(team, {"op": "add", "path": "/metadata/labels", "value": {QUEUE_LABEL: "main"}}):
        assert (await team.submit("work", 5, queue=None))["spec"]["suspend"] is True
        await team.waits("work")
        with refused("above the parallelism"):
            await team.submit("bad", minimum=2, queue=None, suspend=True)


async def test_a_later_webhook_cannot_bring_a_running_job_into_a_queue(team):
    await team.start("work", queue=None)
    async with later_webhook(team, {"op": "add", "path": "/metadata/labels", "value": {QUEUE_LABEL: "main"}}):
        with refused("must be suspended to join a queue"):
            await team.edit("Job", "work", metadata={"annotations": {"any": "edit"}})


async def test_a_later_webhook_cannot_start_a_job(team):
    async with later_webhook(team, {"op": "add", "path": "/spec/suspend", "value": False}, again=True):
        with refused("spec.suspend: must be true until the Job is admitted"):
            await team.submit("work")


async def test_a_mistake_in_a_workloads_status_is_refused(team):
    await team.enqueue("work")
    with refused("reclaimablePods.*'mian' is not one of the pod sets"):
        await team.edit("Workload", "work", status={"reclaimablePods": [{"name": "mian", "count": 1}]})


async def test_a_status_is_reviewed_only_if_something_in_it_is_checked(team):
    async def calls():
        metrics = (await team.client.request("GET", "/metrics")).decode()
        return re.findall(r'^apiserver_admission_webhook_request_total.*"workload-status.*', metrics, re.MULTILINE)

    async def is_reviewed(job, **status):
        before = await calls()
        await team.client.patch(team.path("Workload", job) + "/status", {"status": status}, params={"dryRun": "All"})
        return await calls() != before

    def only(type):
        return [{"type": type, "status": "True", "reason": "Any", "lastTransitionTime": "2026-01-01T00:00:00Z"}]

    await team.queue(cpu=3)
    await team.start("running")
    await team.start("ending", 2, completions=2)
    await team.enqueue("waiting", 3)
    assert not await is_reviewed("running", conditions=only("Finished"), admission=None)
    assert not await is_reviewed("running", conditions=only("QuotaReserved"))
    assert await is_reviewed("waiting", conditions=only("QuotaReserved"))
    with refused("status.admission: is immutable"):
        await is_reviewed("running", admission={"clusterQueue": "other"})
    await team.end_pods("ending", 1)
    await team.until(lambda: team.workload("ending").status.get("reclaimablePods"), "a reclaimable pod")
    with refused("reclaimablePods.*cannot fall"):
        await is_reviewed("ending", reclaimablePods=None)


async def test_with_the_controller_down_only_jobs_with_a_queue_are_blocked(team, controller):
    await team.enqueue("work")
    controller.kill()
    finished = {"type": "Finished", "status": "True", "reason": "Succeeded", "message": ""}
    await team.edit(
        "Workload", "work", status={"conditions": [finished | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    )
    await asyncio.gather(team.start("free", queue=None), team.start("blank", queue=None, labels={QUEUE_LABEL: ""}))
    with pytest.raises(ApiError, match="failed calling webhook"):
        await team.submit("queued")
