"""The least that a controller can do for a Job: create its Workload, admit that and unsuspend it, with no check."""

import asyncio
import sys
import time
from pathlib import Path

import uvloop

from benchmarks.rig import Changes
from tidegate.api import kinds, names
from tidegate.api.crds import CRDS, custom_resource_definitions
from tidegate.api.meta import Unstructured
from tidegate.api.timestamps import from_seconds
from tidegate.kube.client import Client, connect
from tidegate.kube.watch import watch
from tidegate.runtime.controller import REQUESTS_AT_ONCE

RAW_JOB = kinds.unstructured("batch/v1", "Job", "jobs")


async def admit(client: Client, job: Unstructured) -> None:
    namespace = job.metadata.namespace
    name = job.metadata.name
    queue = job.metadata.labels[names.QUEUE_LABEL]
    spec = {"queueName": queue, "podSets": [{"name": "main", "count": 1, "template": job.spec["template"]}]}
    workload = {"apiVersion": names.API_VERSION, "kind": "Workload", "metadata": {"name": name}, "spec": spec}
    true = {"status": "True", "reason": "Admitted", "message": "", "lastTransitionTime": from_seconds(time.time())}
    assignment = {"name": "main", "count": 1, "flavors": {"cpu": "f0"}, "resourceUsage": {"cpu": "1"}}
    status = {
        "admission": {"clusterQueue": queue, "podSetAssignments": [assignment]},
        "conditions": [true | {"type": "QuotaReserved"}, true | {"type": "Admitted"}],
    }
    await client.request("POST", kinds.WORKLOAD.path(namespace), workload)
    await client.request("PATCH", f"{kinds.WORKLOAD.path(namespace, name)}/status", {"status": status})
    await client.request("PATCH", RAW_JOB.path(namespace, name), {"spec": {"suspend": False}})


async def run(kubeconfig: Path) -> None:
    async with connect(kubeconfig) as client, asyncio.TaskGroup() as tasks:
        for crd in custom_resource_definitions():
            crd["spec"].pop("conversion", None)
            await client.create(CRDS, crd)
        jobs = asyncio.Queue[Unstructured]()

        async def work() -> None:
            while True:
                await admit(client, await jobs.get())

        def enqueue_if_suspended(job: Unstructured) -> None:
            if job.spec["suspend"]:
                jobs.put_nowait(job)

        for _ in range(REQUESTS_AT_ONCE):
            tasks.create_task(work())
        await watch(client, RAW_JOB, Changes(enqueue_if_suspended))


if __name__ == "__main__":
    uvloop.run(run(Path(sys.argv[1])))
