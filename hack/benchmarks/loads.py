"""The loads, as docs/performance.md describes them. They reach the controller through the API server alone."""

import asyncio
import contextlib
import json
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count
from operator import sub
from statistics import mean, median
from typing import Any, NamedTuple

from benchmarks.rig import NAMESPACE, PATIENCE, Figures, Rig, holds, in_parallel, queue_spec, template, total
from tidegate.api import kinds, names
from tidegate.api.fields import Json
from tidegate.api.meta import Unstructured
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.kube.errors import Conflict
from tidegate.sandbox.plane import API_SERVER

SETTLING = 20.0  # seconds from a restart until memory is read
RAW_WORKLOAD = kinds.unstructured(names.API_VERSION, "Workload", "workloads")


def scaled(number: int, scale: float) -> int:
    return max(1, round(number * scale))


async def burst(rig: Rig, scale: float) -> Figures:
    """100 Jobs one by one, then 2,000 at once. All fit."""
    singles = scaled(100, scale)
    jobs = scaled(2000, scale)
    delays = []
    started = defaultdict[str, asyncio.Event](asyncio.Event)

    def note_start(job: Any) -> None:
        if not job.spec.suspend:
            started[job.metadata.name].set()

    rig.observe(kinds.JOB, note_start)
    await rig.queue("wide", queue_spec({"nominalQuota": singles + jobs}))
    for n in range(singles):
        await asyncio.sleep(0.1)
        began = time.monotonic()
        await rig.job(f"single-{n}", "wide")
        await started[f"single-{n}"].wait()
        delays.append(time.monotonic() - began)
    async with rig.costs(jobs) as figures:
        await in_parallel(jobs, lambda n: rig.job(f"burst-{n}", "wide"))
        for n in range(jobs):
            await started[f"burst-{n}"].wait()
    return {"jobs": jobs, "single_job_ms": 1000 * median(delays)} | figures


class Size(NamedTuple):
    per_queue: int
    cpu: int
    priority: int
    runs_for: float
    arrives_every: float


SIZES = {
    "small": Size(per_queue=350, cpu=1, priority=50, runs_for=0.2, arrives_every=0.1),
    "medium": Size(per_queue=100, cpu=5, priority=100, runs_for=0.5, arrives_every=0.5),
    "large": Size(per_queue=50, cpu=20, priority=200, runs_for=1.0, arrives_every=1.2),
}


class Owner:
    """Plays the owner of Workloads that have no Job: it finishes those that have run, and stops the evicted."""

    def __init__(self, rig: Rig, workloads: int) -> None:
        self.admitted_at: dict[str, float] = {}  # for the last time
        self.evictions = 0
        self.all_finished = asyncio.Event()
        self._rig = rig
        self._workloads = workloads
        self._finished: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def changed(self, workload: Unstructured) -> None:
        name = workload.metadata.name
        now = time.monotonic()
        timer = self._timers.pop(name, None)
        if timer:
            timer.cancel()
        size = SIZES.get(name.partition("-")[0])
        if size is None:
            return
        if holds(workload, "Finished"):
            self._finished.add(name)
            if len(self._finished) == self._workloads:
                self.all_finished.set()
        elif holds(workload, "Evicted") and holds(workload, "QuotaReserved"):
            if name in self.admitted_at:
                del self.admitted_at[name]
                self.evictions += 1
            released = {"QuotaReserved": ("False", "Pending"), "Admitted": ("False", "NoReservation")}
            self._set(workload, released, admission=None)
        elif holds(workload, "Admitted"):
            left = self.admitted_at.setdefault(name, now) + size.runs_for - now
            finish = partial(self._set, workload, {"Finished": ("True", "Succeeded")})
            self._timers[name] = asyncio.get_running_loop().call_later(left, finish)

    def _set(self, workload: Unstructured, conditions: dict[str, tuple[str, str]], **status: object) -> None:
        stamp = {"message": "", "lastTransitionTime": from_seconds(time.time())}
        kept = [each for each in workload.status["conditions"] if each["type"] not in conditions]
        new = [{"type": name, "status": value, "reason": why} | stamp for name, (value, why) in conditions.items()]
        version = {"resourceVersion": workload.metadata.resource_version}
        body = {"metadata": version, "status": status | {"conditions": kept + new}}
        path = RAW_WORKLOAD.path(NAMESPACE, workload.metadata.name) + "/status"

        async def send() -> None:
            with contextlib.suppress(Conflict):  # the watch brings the newer version
                await self._rig.client.request("PATCH", path, body, timeout=PATIENCE)

        self._rig.tasks.create_task(send())


async def churn(rig: Rig, scale: float) -> Figures:
    """15,000 Workloads of three sizes arrive within a minute, in 5 cohorts of 6 queues that borrow and preempt."""
    queues = [f"q{n}" for n in range(30)]
    due = defaultdict[str, dict[str, float]](dict)
    quota = {"nominalQuota": 20, "borrowingLimit": 100}
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}
    for n, queue in enumerate(queues):
        await rig.queue(queue, queue_spec(quota, cohortName=f"c{n // 6}", preemption=preemption))
    workloads = len(queues) * sum(scaled(size.per_queue, scale) for size in SIZES.values())
    owner = Owner(rig, workloads)
    rig.observe(RAW_WORKLOAD, owner.changed)

    async def send(queue: str, label: str, size: Size) -> None:
        began = time.monotonic()
        for n in range(scaled(size.per_queue, scale)):
            name = f"{label}-{queue}-{n}"
            at = began + n * size.arrives_every
            due[label][name] = at  # a wait counts from here, so holding up the sender gains nothing
            await asyncio.sleep(at - time.monotonic())
            await rig.workload(name, queue, size.cpu, size.priority)

    async with rig.costs(workloads) as figures:
        await asyncio.gather(*(send(queue, label, size) for queue in queues for label, size in SIZES.items()))
        await owner.all_finished.wait()
    for label, times in due.items():
        figures[f"{label}_wait_seconds"] = mean(owner.admitted_at[name] - at for name, at in times.items())
    return {"workloads": workloads, "evictions": owner.evictions} | figures


async def backlog(rig: Rig, scale: float) -> Figures:
    """10,000 Workloads wait in 100 queues, and the controller is killed and started."""
    workloads = scaled(10_000, scale)
    for n in range(100):
        await rig.queue(f"q{n}", queue_spec({"nominalQuota": 8}, cohortName=f"c{n // 10}"))
    await in_parallel(workloads, lambda n: rig.workload(f"waiting-{n}", f"q{n % 100}", cpu=1 + n % 7))
    await rig.until_counted(workloads)
    return {"workloads": workloads} | await _restart(rig)


async def heavy(rig: Rig, scale: float) -> Figures:
    """3,000 Jobs with templates of 10 KB wait, and the controller is killed and started."""
    return {"jobs": await _send_heavy_jobs(rig, scale)} | await _restart(rig)


async def relist(rig: Rig, scale: float) -> Figures:
    """The Jobs of `heavy` wait, and the API server restarts. More Jobs come while the controller lists all again."""
    figures: Figures = {"jobs": await _send_heavy_jobs(rig, scale)}
    watching = r'apiserver_longrunning_requests\{.*resource="(?:jobs|workloads)".*verb="WATCH".*'
    listed = r'apiserver_request_total\{code="200".*resource="jobs".*verb="LIST".*'
    cpu = rig.cpu_seconds()
    serial = count()
    async with rig.stalls(figures):
        rig.plane.processes.restart(API_SERVER)
        await rig.plane.ready()
        async with rig.webhook_times(figures):
            watches = 0.0
            while watches < 2:  # each begins when its list has ended
                for _ in range(20):
                    await asyncio.gather(rig.job(f"late-{next(serial)}", "full"), asyncio.sleep(0.1))
                watches = total(await rig.server_metrics(), watching)
            await rig.probe()
    figures |= {"pages_of_jobs": total(await rig.server_metrics(), listed), "cpu_seconds": rig.cpu_seconds() - cpu}
    return figures | {"resident_mib": rig.resident_mib()}


async def _send_heavy_jobs(rig: Rig, scale: float) -> int:
    async def send(n: int) -> None:
        pod = template(
            env=[{"name": f"OPTION_{k}", "value": f"/datasets/training/run-{n}/part-{k}.bin"} for k in range(100)],
            volumeMounts=[{"name": f"input-{k}", "mountPath": f"/inputs/{k}"} for k in range(20)],
            volumes=[{"name": f"input-{k}", "persistentVolumeClaim": {"claimName": f"input-{k}"}} for k in range(20)],
        )
        applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(pod)}
        await rig.job(f"heavy-{n}", "full", annotations=applied, template=pod)

    await rig.queue("full", queue_spec({"nominalQuota": 0}))
    jobs = scaled(3000, scale)
    await in_parallel(jobs, send, senders=8)
    await rig.until_counted(jobs)
    return jobs


async def _restart(rig: Rig) -> Figures:
    figures = Figures()
    async with rig.stalls(figures, restarts=True):
        figures |= {"restart_seconds": await rig.restart(), "restart_cpu_seconds": rig.cpu_seconds()}
        await asyncio.sleep(SETTLING)
        figures["resident_mib"] = rig.resident_mib()
    return figures


async def scrape(rig: Rig, scale: float) -> Figures:
    """Tidegate's metrics are read five times, with 300 queues of 30 flavors."""
    for n in range(1, 30):
        await rig.create(kinds.RESOURCE_FLAVOR, f"f{n}", {})
    spec = partial(queue_spec, {"nominalQuota": 8}, flavors=30)
    queues = scaled(300, scale)
    await in_parallel(queues, lambda n: rig.queue(f"q{n}", spec(cohortName=f"c{n // 10}")))
    await rig.writes_once_quiet()
    figures = Figures()
    async with rig.stalls(figures):
        cpu = rig.cpu_seconds()
        sizes = [len(await rig.controller_metrics()) for _ in range(5)]
        figures |= {"mib": max(sizes) / 2**20, "cpu_seconds": (rig.cpu_seconds() - cpu) / len(sizes)}
    return {"queues": queues} | figures | {"resident_mib": rig.resident_mib()}


async def elastic(rig: Rig, scale: float) -> Figures:
    """Four wide Jobs that can do with fewer pods share 40 cpu with eight urgent ones."""
    cpu = 40
    completions = max(24, scaled(48, scale))
    chance = random.Random(7)
    await rig.queue("shared", queue_spec({"nominalQuota": cpu}, preemption={"withinClusterQueue": "LowerPriority"}))
    for name, value in ("wide", 1), ("urgent", 9):
        head = {"apiVersion": names.API_VERSION, "kind": "WorkloadPriorityClass", "metadata": {"name": name}}
        await rig.client.create(kinds.WORKLOAD_PRIORITY_CLASS.path(), head | {"value": value})
    running_since: dict[str, float] = {}
    lifetimes: dict[str, list[float]] = {"Succeeded": [], "Failed": []}

    def follow(pod: Unstructured) -> None:
        uid = pod.metadata.uid
        phase = pod.status["phase"]
        if phase == "Running" and pod.metadata.labels["job-name"].startswith(("wide", "urgent")):
            running_since.setdefault(uid, time.monotonic())
        elif phase in lifetimes and uid in running_since:
            lifetimes[phase].append(time.monotonic() - running_since.pop(uid))

    async def send(priority: str, n: int, pods: int, work: int, seconds: int, annotations: Json) -> int:
        pod = template(annotations={names.RUN_SECONDS_ANNOTATION: str(seconds)})
        labels = {names.PRIORITY_CLASS_LABEL: priority}
        await rig.job(
            f"{priority}-{n}", "shared", labels, annotations, parallelism=pods, completions=work, template=pod
        )
        return work

    rig.observe(QUEUED_POD, follow)
    began = time.monotonic()
    least = {names.MIN_PARALLELISM_ANNOTATION: "2"}
    wanted = sum([await send("wide", n, pods=24, work=completions, seconds=20, annotations=least) for n in range(4)])
    for n in range(scaled(8, scale)):
        await asyncio.sleep(chance.uniform(8, 16))
        pods = chance.randint(3, 10)
        wanted += await send("urgent", n, pods=pods, work=pods, seconds=6, annotations={})
    while len(lifetimes["Succeeded"]) < wanted:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    seconds = time.monotonic() - began
    useful = sum(lifetimes["Succeeded"]) / (cpu * seconds)
    return {"seconds": seconds, "useful_share": useful, "pods_killed": len(lifetimes["Failed"])}


async def group(rig: Rig, scale: float) -> Figures:
    """A waiting group of 500 pods gets its queue, in turns with a script that only ungates as many."""
    pods = scaled(500, scale)
    spec = template()["spec"]
    ungated = defaultdict[str, asyncio.Event](asyncio.Event)

    def note_ungating(pod: Unstructured) -> None:
        if "schedulingGates" not in pod.spec:
            ungated[pod.metadata.name].set()

    rig.observe(QUEUED_POD, note_ungating)

    def meters() -> list[float]:
        return [time.monotonic(), rig.cpu_seconds(), rig.cpu_seconds(API_SERVER)]

    async def cost_of_ungating(name: str, begin: Callable[[], Awaitable[object]]) -> list[float]:
        await rig.writes_once_quiet()
        before = meters()
        await begin()
        for n in range(pods):
            await ungated[f"{name}-{n}"].wait()
        return [*map(sub, meters(), before)]

    async def by_script(name: str) -> list[float]:
        gated = spec | {"schedulingGates": [{"name": names.ADMISSION_GATE}]}
        await in_parallel(pods, lambda n: rig.create(QUEUED_POD, f"{name}-{n}", gated))
        patch = {"metadata": {"labels": {"started": "true"}}, "spec": {"schedulingGates": None}}
        paths = [QUEUED_POD.path(NAMESPACE, f"{name}-{n}") for n in range(pods)]
        return await cost_of_ungating(name, lambda: in_parallel(pods, lambda n: rig.client.patch(paths[n], patch), 32))

    async def by_controller(name: str) -> list[float]:
        labels = {names.QUEUE_LABEL: name, names.POD_GROUP_LABEL: name}
        size = {names.GROUP_TOTAL_ANNOTATION: str(pods)}
        await in_parallel(pods, lambda n: rig.create(QUEUED_POD, f"{name}-{n}", spec, labels=labels, annotations=size))
        return await cost_of_ungating(name, lambda: rig.queue(name, queue_spec({"nominalQuota": pods})))

    turns = [await by_script(f"script{turn}") + await by_controller(f"group{turn}") for turn in range(5)]
    script, _, script_apiserver, seconds, controller, apiserver = map(median, zip(*turns, strict=True))
    return {
        "pods": pods,
        "seconds": seconds,
        "script_seconds": script,
        "times_the_script": seconds / script,
        "cpu_ms": 1000 * controller / pods,
        "apiserver_cpu_ms": 1000 * apiserver / pods,
        "script_apiserver_cpu_ms": 1000 * script_apiserver / pods,
    }
