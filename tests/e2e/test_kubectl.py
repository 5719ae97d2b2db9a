"""What people see and do with kubectl, and with `hold` and `resume`."""

from tests.e2e.test_answers import tidegate
from tests.support.team import container


async def test_the_columns_of_a_gpu_queue_are_short_and_rounded(team):
    await team.queue(resourceGroups=team.quota(standard={"cpu": 512, "memory": "4Ti", "nvidia.com/gpu": 32}))
    gpus = {"requests": {"cpu": "7500m", "memory": "61001Mi"}, "limits": {"nvidia.com/gpu": 8}}
    await team.start("train", 3, pod={"containers": [container() | {"resources": gpus}]})
    summary = {"allocated": "24 gpu, 22.5 cpu, 179Gi", "idle": "8 gpu, 490 cpu, 3.83Ti", "share": "75%"}
    await team.shows("ClusterQueue", "main", "status", summary=summary)
    await team.shows("LocalQueue", "main", "status", summary={"allocated": summary["allocated"]})
    row = (await team.kubectl("get", "cq", team.own("main"))).splitlines()[1]
    assert len(row) <= 120 and all(cell in row for cell in summary.values())


async def test_sending_to_a_stopped_queue_warns(team):
    await team.queue(cpu=1, stopPolicy="Hold")
    await team.is_active(status="False", reason="ClusterQueueIsInactive")
    output = await team.kubectl("create", "-f-", manifest=team.manifest("train"))
    assert f"Warning: the Job will wait: ClusterQueue {team.own('main')} is stopped" in output


async def test_a_sweep_is_held_and_resumed_by_its_label(team):
    await team.queue(cpu=2)
    await team.start("done", completions=1, labels={"sweep": "lr"})
    await team.end_pods("done", 1)
    await team.has("done", "Finished")
    await team.start("first", labels={"sweep": "lr"})
    await team.start("other")
    await team.enqueue("second", labels={"sweep": "lr"})

    assert "job.batch/done has ended" in await tidegate(team, "hold", "-l", "sweep=lr")
    await team.is_charged(1)
    await team.runs(first=0, second=0, other=1)
    assert team.pods_ever("second") == 0
    assert "matches sweep=typo" in await tidegate(team, "resume", "-l", "sweep=typo", status=1)
    assert "either" in await tidegate(team, "resume", "-l", "", status=2)

    await team.set_cpu(3)
    await tidegate(team, "resume", "-l=sweep in (lr)")
    await team.runs(first=1, second=1, other=1)
