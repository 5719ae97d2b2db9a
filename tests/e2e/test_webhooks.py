"""What the API server refuses or changes on our word."""

import pytest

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


async def test_with_the_controller_down_only_jobs_with_a_queue_are_blocked(team, controller):
    controller.kill()
    await team.start("free", queue=None)
    with pytest.raises(ApiError, match="failed calling webhook"):
        await team.submit("queued")
