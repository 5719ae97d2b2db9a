"""Today's controller carries on from the objects that release 0.1.0 stored, which are in stored-1.jsonl.

| Queue | Jobs |
|---|---|
| main | `running`; `shrunk` from 4 pods to 2 for it; `waiting`; `held` |
| borrower | `grown` from 1 pod to 3, on loan from the queue `lender` |
| evicting | `evicted`, whose pod is still stopping for `preemptor` |
| shrinking | `shrinking` from 2 pods to 1, whose pod is still stopping for `urgent` |
"""

import json
import re
import uuid

from tests.compatibility.stored import recording, restoring
from tidegate.api.names import HOLD_ANNOTATION

_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def recorded(team):
    """The objects in the team's namespace, with uids that no other test has."""
    text = recording("stored-1.jsonl").replace("TEAM", team.namespace)
    text = _UID.sub(lambda found: str(uuid.uuid5(uuid.UUID(found[0]), team.namespace)), text)
    return [json.loads(line) for line in text.splitlines()]


async def restore(team, objects):
    async with restoring(team.plane, objects):
        await team.runs(running=2, shrunk=2, grown=3, shrinking=1, evicted=0, held=0, waiting=0)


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
