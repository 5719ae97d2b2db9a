"""Today's controller carries on from the objects that release 0.1.0 stored."""

from tests.compatibility.stored import recorded, restore
from tidegate.api.names import HOLD_ANNOTATION


async def test_every_job_carries_on_and_no_pod_is_restarted(team, controller):
    controller.kill()
    objects = recorded(team)
    await restore(team, objects)
    await controller.start()

    def uids(*jobs):
        return {pod.metadata.uid for job in jobs for pod in team.pods(job)}

    before = uids("running", "shrunk", "grown", "shrinking")
    await team.start("probe", queue="lender")  # it gets one pod of the loan back, so the controller is at work
    await team.runs(running=2, shrunk=2, grown=2, shrinking=1, preemptor=0, urgent=0, held=0, waiting=0)

    for pod in objects:
        if pod["kind"] == "Pod" and "deletionTimestamp" in pod["metadata"]:
            await team.client.delete(team.path("Pod", pod["metadata"]["name"]), {"gracePeriodSeconds": 0})
    await team.runs(preemptor=1, urgent=1, evicted=0, shrinking=1)
    await team.waits("evicted")
    assert uids("running", "shrunk", "grown", "shrinking") < before

    await team.set_cpu(8)
    await team.runs(running=2, waiting=2, shrunk=4, held=0)
    await team.edit("Job", "held", metadata={"annotations": {HOLD_ANNOTATION: None}})
    await team.set_cpu(14)
    await team.runs(running=2, waiting=2, shrunk=4, held=6)
    assert [team.pods_ever(job) for job in ("running", "grown", "shrinking", "evicted")] == [2, 3, 2, 1]
    assert len(before & uids("shrunk")) == 2
    stored = {obj["metadata"]["uid"] for obj in objects if obj["kind"] == "Workload"}
    assert stored < {workload.metadata.uid for workload in team.all("workloads")}
