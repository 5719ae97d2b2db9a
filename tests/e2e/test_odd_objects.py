"""Objects that the API server stores and a JSON parser refuses."""

import json
import sys

from tests.api.test_nesting import ODD
from tests.chart.helm import run


async def submit_odd(team, name, queue):
    job = team.manifest(name, queue=queue)
    entry = {"manager": "m", "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": "HERE"}
    job["spec"]["template"]["metadata"]["managedFields"] = [entry]
    await team.client.request("POST", team.path("Job"), json.dumps(job).encode().replace(b'"HERE"', ODD[name]))


async def test_odd_jobs_are_queued_and_shown_like_any_other(team, controller):
    names = ["deep-lists", "nearly-too-deep", "lone-surrogate", "not-utf8"]
    await team.queue(cpu=len(names))
    await submit_odd(team, "deep", queue=None)
    for name in names:
        await submit_odd(team, name, "main")
    await team.runs(**dict.fromkeys(names, 1))

    await controller.start()
    await team.enqueue("plain")
    command = sys.executable, "-m", "tidegate"
    where = "--kubeconfig", team.plane.kubeconfig, "-n", team.namespace
    assert "deep-lists" in await run(*command, "status", *where)
    await run(*command, "hold", "deep-lists", *where)
    await team.runs(plain=1)
