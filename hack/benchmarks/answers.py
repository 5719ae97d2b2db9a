"""The load `answers`: the commands and the page on a cluster with 10,000 Jobs, and what open pages cost a burst."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import mean, median
from typing import Any

from playwright.async_api import async_playwright

from benchmarks.loads import scaled
from benchmarks.rig import CONTROLLER, NAMESPACE, PATIENCE, Figures, Rig, in_parallel, queue_spec, template
from tidegate.api import kinds, names
from tidegate.api.fields import Json
from tidegate.kube.client import Client
from tidegate.kube.errors import KubeError
from tidegate.kube.events import history_of
from tidegate.kube.questions import ask_controller
from tidegate.runtime import rbac
from tidegate.sandbox.plane import kubeconfig_for
from tidegate.web.feed import Feed

TEAMS = [f"team-{n}" for n in range(20)]
TRIES = 7
PAGES = 20
ADMINISTRATORS_PAGES = 2
SETTLING = 8.0  # seconds, in which the pages are first drawn
CHROMIUM = shutil.which(os.environ.get("TIDEGATE_CHROMIUM", "chromium"))  # None means Playwright's own
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

_RBAC = "rbac.authorization.k8s.io"
_serial = count()


async def answers(rig: Rig, scale: float) -> Figures:
    """20 teams in one cohort. Half of their Jobs are in sweeps, and the others have names that do not fold."""
    jobs = scaled(10_000, scale)
    tokens = await _set_up_teams(rig)

    async def send(n: int) -> None:
        name = f"sweep-{n}" if n < jobs / 2 else f"run{n}x"
        await _send_job(rig, TEAMS[n % len(TEAMS)], name, 1 + n % 3, {names.MAX_EXEC_TIME_LABEL: str(7200 + n)})

    await in_parallel(jobs, send)
    await rig.until_counted(jobs)
    await rig.writes_once_quiet()
    figures: Figures = {"jobs": jobs}
    figures |= await _time_the_commands(rig, tokens)
    figures |= {"resident_mib": rig.resident_mib(), "copy_mib": _mib_of_copies(rig)}
    figures |= await _time_the_page(rig)
    return figures | await _time_bursts(rig, tokens, scaled(2000, scale))


async def _set_up_teams(rig: Rig) -> dict[str, str]:
    """Give each team a namespace, a queue and a user. Return the users' tokens."""
    create = rig.client.create
    await create(f"/apis/{_RBAC}/v1/clusterroles", {"metadata": {"name": "user"}, "rules": rbac.BATCH_USER})
    urgent = {"apiVersion": names.API_VERSION, "kind": "WorkloadPriorityClass", "value": 10}
    await create(kinds.WORKLOAD_PRIORITY_CLASS.path(), urgent | {"metadata": {"name": "urgent"}})
    tokens = {}
    for team in TEAMS:
        named: Json = {"metadata": {"name": team}}
        await create("/api/v1/namespaces", named)
        await rig.create(kinds.CLUSTER_QUEUE, team, queue_spec({"nominalQuota": 32}, cohortName="all"))
        queue = {"apiVersion": names.API_VERSION, "kind": "LocalQueue", "spec": {"clusterQueue": team}}
        await create(kinds.LOCAL_QUEUE.path(team), queue | named)
        await create(f"/api/v1/namespaces/{team}/serviceaccounts", named)
        role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "user"}
        binding = {"roleRef": role, "subjects": [{"kind": "ServiceAccount", "name": team}]}
        await create(f"/apis/{_RBAC}/v1/namespaces/{team}/rolebindings", binding | named)
        issued = await create(f"/api/v1/namespaces/{team}/serviceaccounts/{team}/token", {"spec": {}})
        tokens[team] = issued["status"]["token"]
    return tokens


async def _send_job(rig: Rig, team: str, name: str, cpu: int, labels: Json) -> None:
    metadata = {"name": name, "labels": {names.QUEUE_LABEL: team} | labels}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template(cpu)}}
    await rig.client.request("POST", kinds.JOB.path(team), job, timeout=PATIENCE)


async def _change_something(rig: Rig) -> str:
    """Send a Job that goes to the front of the line, so that no earlier answer holds. Return its name."""
    name = f"news{next(_serial)}x"
    await _send_job(rig, TEAMS[0], name, 3, {names.PRIORITY_CLASS_LABEL: "urgent"})
    return name


async def _start_command(rig: Rig, kubeconfig: Path, *words: str) -> asyncio.subprocess.Process:
    """Start `tidegate` with compiled modules, as an installed one has them."""
    compiled = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(rig.plane.folder / "compiled")}
    command = (sys.executable, "-m", "tidegate", *words, f"--kubeconfig={kubeconfig}")
    return await asyncio.create_subprocess_exec(*command, env=os.environ | compiled, stdout=asyncio.subprocess.PIPE)


async def _time_the_commands(rig: Rig, tokens: dict[str, str]) -> Figures:
    """Time each command from its start to its exit, right after a change."""
    team = TEAMS[-1]
    as_admin = rig.plane.kubeconfig
    as_user = rig.plane.folder / "user"
    cluster = json.loads(as_admin.read_text())["clusters"][0]["cluster"]
    as_user.write_text(kubeconfig_for(cluster, {"token": tokens[team]}))
    await _send_job(rig, team, "last", 2, {})
    commands = {
        "why_seconds": (as_user, ["why", "last"]),
        "why_as_admin_seconds": (as_admin, ["why", "last"]),
        "status_seconds": (as_user, ["status"]),
        "status_of_all_seconds": (as_admin, ["status", "-A"]),
    }
    figures = Figures()
    for figure, (kubeconfig, words) in commands.items():
        times = []
        for _ in range(1 + TRIES):
            await _change_something(rig)
            began = time.monotonic()
            process = await _start_command(rig, kubeconfig, *words, f"--namespace={team}")
            printed, _ = await process.communicate()
            times.append(time.monotonic() - began)
            if process.returncode or b"cannot be asked" in printed:
                raise RuntimeError(f"the controller has not answered {words}: {printed.decode()[-300:]}")
        figures[figure] = median(times[1:])  # the first has compiled the modules
    return figures


def _mib_of_copies(rig: Rig) -> float:
    """The memory that the controller's copies do not share with it."""
    pid = rig.plane.processes[CONTROLLER].pid
    kib = 0
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        totals = Path(f"/proc/{child}/smaps_rollup").read_text()
        kib += sum(map(int, re.findall(r"Private_Dirty: +(\d+)", totals)))
    return kib / 1024


async def _time_the_page(rig: Rig) -> Figures:
    """Time how long a new Job takes to show on an administrator's page, which lists every Job."""
    server = await _start_command(rig, rig.plane.kubeconfig, "web", "--no-open", "--port=0")
    assert server.stdout
    link = (await server.stdout.readline()).split()[-1].decode()
    delays = []
    try:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=[ONLY_LOOPBACK])
            page = await browser.new_page()
            await page.goto(link + "&limit=100")
            await page.wait_for_selector(".row")
            for attempt in range(TRIES):
                await asyncio.sleep(attempt / TRIES)  # so that the changes fall at all points of the page's rhythm
                name = await _change_something(rig)
                began = time.monotonic()
                await page.wait_for_function("name => document.body.textContent.includes(name)", arg=name)
                delays.append(time.monotonic() - began)
    finally:
        server.terminate()
        await server.wait()
    return {"page_change_seconds": median(delays), "page_change_most_seconds": max(delays)}


async def _time_bursts(rig: Rig, tokens: dict[str, str], jobs: int) -> Figures:
    """Time four bursts, of which the middle two have pages open, so that a drift counts for both alike."""
    started = defaultdict[str, asyncio.Event](asyncio.Event)

    def note_start(job: Any) -> None:
        if not job.spec.suspend:
            started[job.metadata.name].set()

    rig.observe(kinds.JOB, note_start)
    await rig.queue("wide", queue_spec({"nominalQuota": 4 * jobs}))
    seconds = defaultdict(list)
    redraws = 0
    for number, pages in enumerate((0, PAGES, PAGES, 0)):
        await rig.writes_once_quiet()
        burst = [f"burst{number}-{n}" for n in range(jobs)]
        async with _pages_open(rig, tokens, pages) as drawn:
            began = time.monotonic()
            await in_parallel(jobs, partial(_send_one_of, burst, rig))
            for name in burst:
                await started[name].wait()
            seconds[pages].append(time.monotonic() - began)
            redraws += len(drawn)
    return {
        "burst_seconds": mean(seconds[0]),
        "burst_with_pages_seconds": mean(seconds[PAGES]),
        "seconds_between_redraws": PAGES * sum(seconds[PAGES]) / max(1, redraws),
    }


async def _send_one_of(burst: list[str], rig: Rig, n: int) -> None:
    await rig.job(burst[n], "wide")


@contextlib.asynccontextmanager
async def _pages_open(rig: Rig, tokens: dict[str, str], pages: int) -> AsyncIterator[list[str]]:
    """Ask as open pages do, and list the versions that they get. No browser would run on the control plane."""
    redraws: list[str] = []
    viewers = [(rig.client.separate(), NAMESPACE) for _ in range(ADMINISTRATORS_PAGES)]
    viewers += [(rig.client.with_token(token), team) for team, token in tokens.items()]
    tasks = [asyncio.create_task(_follow(client, namespace, redraws)) for client, namespace in viewers[:pages]]
    await asyncio.sleep(SETTLING)
    redraws.clear()
    yield redraws
    for task in tasks:
        if task.done():
            task.result()
        task.cancel()


async def _follow(client: Client, namespace: str, redraws: list[str]) -> None:
    feed = Feed(partial(ask_controller, client), partial(history_of, client), namespace)
    seen = drawn = ""
    while True:
        seen = (await feed.state(seen))["version"]
        if seen == drawn:
            continue
        with contextlib.suppress(KubeError):
            await feed.view("overview", {})
            drawn = seen
            redraws.append(drawn)
