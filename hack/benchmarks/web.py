"""Times the web page in Chromium, with a cluster that is made up in memory. `make bench` runs it."""

import argparse
import asyncio
import os
import shutil
import socket
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

from playwright.async_api import Page, async_playwright
from tidegate.web.live import Live

from tidegate.answers.snapshot import ClusterReading, Model, Snapshot
from tidegate.api import kinds, names
from tidegate.api.codec import parse
from tidegate.api.configuration import Configuration
from tidegate.api.fields import Json
from tidegate.api.meta import Object, ObjectMeta
from tidegate.web.server import HOST, serving

TEAMS = 20
GPUS_EACH = 32
TRIES = 5
GPU = "nvidia.com/gpu"
CHROMIUM = shutil.which(os.environ.get("TIDEGATE_CHROMIUM", "chromium"))  # None means Playwright's own
ONLY_LOOPBACK = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"


def objects(jobs: int) -> Iterator[Object]:
    """One cohort. Half the Jobs are in sweeps, and the others have names that do not fold."""

    def made(kind: kinds.Kind[Any], name: str, spec: Json, **metadata: object) -> Any:
        return parse(kind.model, {"metadata": {"name": name} | metadata, "spec": spec})

    yield made(kinds.RESOURCE_FLAVOR, "a100", {})
    flavors = [{"name": "a100", "resources": [{"name": GPU, "nominalQuota": GPUS_EACH}]}]
    groups = [{"coveredResources": [GPU], "flavors": flavors}]
    for team in (f"team-{n}" for n in range(TEAMS)):
        yield made(kinds.CLUSTER_QUEUE, team, {"cohortName": "all", "namespaceSelector": {}, "resourceGroups": groups})
        yield made(kinds.LOCAL_QUEUE, "gpu", {"clusterQueue": team}, namespace=team)
    for n in range(jobs):
        container = {"name": "main", "image": "none", "resources": {"limits": {GPU: 1 + n % 3}}}
        yield made(
            kinds.JOB,
            f"sweep-{n}" if n < jobs / 2 else f"run{n}x",
            {"suspend": True, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}},
            namespace=f"team-{n % TEAMS}",
            uid=str(n),
            creationTimestamp="2026-01-01T00:00:00Z",
            labels={names.QUEUE_LABEL: "gpu", names.MAX_EXEC_TIME_LABEL: str(600 + n)},
        )


def snapshot(jobs: int) -> Snapshot:
    """With each Job's Workload, as the controller would have made it."""
    bare = Snapshot([*objects(jobs)], Configuration(), time.time())
    workloads = (record.workload for record in Model(bare).records.values() if record.workload)
    return Snapshot([*bare.objects, *workloads], bare.configuration, bare.now)


async def no_history(_: ObjectMeta) -> list[Json]:
    return []


async def load(page: Page, link: str, shown: str) -> str:
    """What it takes from loading the link afresh until the page shows something."""
    wall = []
    cpu = []
    for _ in range(TRIES):
        await page.goto("about:blank")
        began = time.monotonic()
        used = time.process_time()
        await page.goto(link)
        await page.wait_for_selector(shown)
        wall.append(time.monotonic() - began)
        cpu.append(time.process_time() - used)
    return f"{median(wall):.2f} s, with {median(cpu):.2f} s of the server's CPU"


async def measure(jobs: int) -> None:
    cluster = snapshot(jobs)
    began = time.process_time()
    live = Live(ClusterReading(cluster, []))
    await live.show("overview", {})
    print(f"web: a reading of {jobs:,} Jobs takes {time.process_time() - began:.1f} s of CPU")
    async with serving(live, no_history, socket.create_server((HOST, 0))) as link, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=[ONLY_LOOPBACK])
        page = await browser.new_page()
        last = f"team-{(jobs - 1) % TEAMS}/run{jobs - 1}x"
        for what, query, shown in (
            ("the overview", "", ".row"),
            ("a search", f"&search={last}", ".row"),
            ("the last Job's why", f"&job={last}", ".headline"),
        ):
            print(f"web: {what} loads in {await load(page, link + query, shown)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the Jobs")
    asyncio.run(measure(round(10_000 * parser.parse_args().scale)))


if __name__ == "__main__":
    main()
