"""Times the controller on the sandbox's API server. `make bench` runs it. Linux only."""

import argparse
import asyncio
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from typing import Any

from tidegate.api import kinds, names
from tidegate.api.job import Job
from tidegate.api.meta import ObjectMeta
from tidegate.kube.client import Json
from tidegate.kube.watch import watch
from tidegate.sandbox.controller import CONTROLLER, Controller
from tidegate.sandbox.plane import Plane, control_plane

SENDERS = 16
SINGLES = 50
WRITES = re.compile(
    r'^apiserver_request_total\{.*resource="(?:jobs|workloads|events|\w+queues)".*verb="(?:POST|PATCH|APPLY)".* (\S+)$',
    re.M,
)
TEMPLATE = {
    "spec": {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "1"}}}],
    }
}


class Starts:
    """A watch's sink that tells when each Job is unsuspended."""

    def __init__(self) -> None:
        self.of: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def changed(self, job: Job, /) -> None:
        if not job.spec.suspend:
            self.of[job.metadata.name].set()

    def deleted(self, metadata: ObjectMeta, /) -> None: ...
    def listed(self, keys: set[str], /) -> None: ...
    def unreadable(self, metadata: ObjectMeta, cause: str, /) -> None: ...


class Bench:
    def __init__(self, plane: Plane) -> None:
        self.plane, self.controller, self.starts = plane, Controller(plane), Starts()

    async def create(self, kind: kinds.Kind[Any], name: str, spec: Json, **metadata: Json) -> None:
        body = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name} | metadata, "spec": spec}
        await self.plane.client.request("POST", kind.path("default"), body)

    async def queue(self, name: str, cpu: int) -> None:
        flavors = [{"name": "any", "resources": [{"name": "cpu", "nominalQuota": cpu}]}]
        groups = [{"coveredResources": ["cpu"], "flavors": flavors}]
        await self.create(kinds.CLUSTER_QUEUE, name, {"namespaceSelector": {}, "resourceGroups": groups})
        await self.create(kinds.LOCAL_QUEUE, name, {"clusterQueue": name})

    async def submit(self, name: str) -> None:
        await self.create(kinds.JOB, name, {"template": TEMPLATE}, labels={names.QUEUE_LABEL: "wide"})

    async def delay(self, name: str) -> float:
        began = time.monotonic()
        await self.submit(name)
        await self.starts.of[name].wait()
        return time.monotonic() - began

    async def writes(self) -> float:
        return sum(map(float, WRITES.findall((await self.plane.client.request("GET", "/metrics")).decode())))

    async def writes_once_quiet(self) -> float:
        before = -1.0
        while (now := await self.writes()) != before:
            before = now
            await asyncio.sleep(2)
        return now

    def process(self) -> tuple[float, float]:
        """The controller's CPU seconds and resident MiB."""
        fields = Path(f"/proc/{self.plane.processes[CONTROLLER].pid}/stat").read_text().rpartition(")")[2].split()
        seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    async def burst(self, jobs: int) -> None:
        await self.queue("wide", jobs + SINGLES + 1)
        delays = [await self.delay(f"single-{n}") for n in range(SINGLES)]
        writes, (cpu, _), began = await self.writes_once_quiet(), self.process(), time.monotonic()
        await in_parallel(jobs, lambda n: self.submit(f"burst-{n}"))
        for n in range(jobs):
            await self.starts.of[f"burst-{n}"].wait()
        wall = time.monotonic() - began
        writes_each = (await self.writes_once_quiet() - writes - jobs) / jobs
        cpu_each = (self.process()[0] - cpu) / jobs
        print(
            f"burst: {jobs:,} Jobs start in {wall:.1f} s; each takes {writes_each:.2f} writes and "
            f"{1000 * cpu_each:.1f} ms of CPU; a single Job starts in {1000 * median(delays):.0f} ms"
        )

    async def backlog(self, workloads: int) -> None:
        await self.queue("narrow", 1)
        spec = {"queueName": "narrow", "podSets": [{"name": "main", "template": TEMPLATE}]}
        await in_parallel(workloads, lambda n: self.create(kinds.WORKLOAD, f"waiting-{n}", spec))
        began = time.monotonic()
        await self.controller.start()
        await self.delay("after-restart")
        print(
            f"backlog: with those Jobs and {workloads:,} waiting Workloads, the first admission comes "
            f"{time.monotonic() - began:.1f} s after a restart, in {self.process()[1]:.0f} MiB"
        )


async def in_parallel(count: int, send: Callable[[int], Awaitable[None]]) -> None:
    async def sender(first: int) -> None:
        for n in range(first, count, SENDERS):
            await send(n)

    await asyncio.gather(*map(sender, range(SENDERS)))


async def measure(folder: Path, scale: float) -> None:
    async with control_plane(folder, pods=False) as plane:
        bench = Bench(plane)
        await bench.controller.start()
        await bench.create(kinds.RESOURCE_FLAVOR, "any", {})
        watching = asyncio.create_task(watch(plane.client, kinds.JOB, bench.starts))
        await bench.burst(round(2000 * scale))
        await bench.backlog(round(10_000 * scale))
        watching.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the Jobs and the Workloads")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), parser.parse_args().scale))


if __name__ == "__main__":
    main()
