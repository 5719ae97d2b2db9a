"""What the loads share: any controller beside the sandbox's control plane, ways to send it work, and meters."""

import asyncio
import contextlib
import json
import os
import re
import shlex
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import aiohttp

from tidegate.api import kinds, names
from tidegate.api.fields import Json
from tidegate.api.kinds import Kind
from tidegate.api.meta import ObjectMeta, Unstructured
from tidegate.kube.errors import KubeError
from tidegate.kube.watch import watch
from tidegate.sandbox.plane import API_SERVER, ETCD, Plane, control_plane
from tidegate.webhooks.certificates import issue

Figures = dict[str, float]

CONTROLLER = "controller"
NAMESPACE = "default"
SENDERS = 16
PATIENCE = 300.0  # seconds for a write, which may queue behind hundreds of others
QUIET = 2.0  # seconds without a write, after which none is still put off

_WRITES = (
    r'apiserver_request_total\{.*dry_run="".*resource="(?:jobs|workloads|events|\w+queues)".*'
    r'verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*'
)
_WEBHOOK_TIMES = "apiserver_admission_webhook_admission_duration_seconds"
_LOOP_LAGS = "tidegate_event_loop_lag_seconds"

# Indexes among the fields of /proc/PID/stat that follow the command's name.
_USER_TICKS = 11
_SYSTEM_TICKS = 12
_RESIDENT_PAGES = 21


def template(cpu: int = 1, annotations: Json | None = None, volumes: list[Json] | None = None, **more: object) -> Json:
    """A pod template. `more` are fields of its one container."""
    container = {"name": "main", "image": "none", "resources": {"requests": {"cpu": str(cpu)}}} | more
    spec: Json = {"restartPolicy": "Never", "containers": [container]}
    if volumes:
        spec["volumes"] = volumes
    return {"metadata": {"annotations": annotations or {}}, "spec": spec}


async def in_parallel(total: int, send: Callable[[int], Awaitable[object]], senders: int = SENDERS) -> None:
    async def sender(first: int) -> None:
        for n in range(first, total, senders):
            await send(n)

    await asyncio.gather(*map(sender, range(senders)))


class Changes:
    """A watch's sink that passes on each new version of an object."""

    def __init__(self, notify: Callable[[Any], None]) -> None:
        self._notify = notify

    def changed(self, obj: Any, /) -> None:
        self._notify(obj)

    def deleted(self, metadata: ObjectMeta, /) -> None: ...
    def listed(self, keys: set[str], /) -> None: ...
    def unreadable(self, metadata: ObjectMeta, cause: str, /) -> None: ...


class Rig:
    def __init__(self, plane: Plane, tasks: asyncio.TaskGroup, command: str, settings: Json) -> None:
        self.plane = plane
        self.client = plane.client
        self.tasks = tasks
        self._watches: list[asyncio.Task[None]] = []
        self._serial = count()
        self._own_writes = 0
        self.client.before_write = self._count_own_write
        config = plane.folder / "configuration.yaml"
        config.write_text(json.dumps({"apiVersion": f"config.{names.API_VERSION}", "kind": "Configuration"} | settings))
        self._command = [word.format(kubeconfig=plane.kubeconfig, config=config) for word in shlex.split(command)]
        pair = issue("127.0.0.1", datetime.now(UTC))  # for a controller that does not make its own
        for name, pem in {"ca.crt": pair.certificate, "tls.crt": pair.certificate, "tls.key": pair.key}.items():
            (plane.folder / name).write_bytes(pem)

    # The controller

    async def start(self) -> None:
        """Start the controller, and return once it has started a Job. It must install its own CRDs and webhooks."""
        self._launch()
        await self._retry(lambda: self.client.get(kinds.WORKLOAD.path()))
        await self._retry(lambda: self.create(kinds.RESOURCE_FLAVOR, "f0", {}))
        await self._retry(lambda: self.create(kinds.CLUSTER_QUEUE, "probe", queue_spec({"nominalQuota": 100})))
        await self._retry(lambda: self.create(kinds.LOCAL_QUEUE, "probe", {"clusterQueue": "probe"}))
        await self.probe()

    async def restart(self) -> float:
        """Kill and start the controller. Return the seconds until it has started a new Job."""
        self.plane.processes.kill(CONTROLLER)
        began = time.monotonic()
        self._launch()
        await self.probe()
        return time.monotonic() - began

    async def probe(self) -> None:
        """Send a Job that fits as soon as it is accepted, and wait for its start."""
        name = f"probe-{next(self._serial)}"
        await self._retry(lambda: self.job(name, "probe"))

        async def has_started() -> bool:
            return not (await self.client.get(kinds.JOB.path(NAMESPACE, name)))["spec"]["suspend"]

        await self.plane.processes.until(has_started, CONTROLLER)

    def _launch(self) -> None:
        self.plane.processes.start(CONTROLLER, *self._command, env={"KUBECONFIG": str(self.plane.kubeconfig)})

    async def _retry(self, request: Callable[[], Awaitable[object]]) -> None:
        async def is_accepted() -> bool:
            with contextlib.suppress(KubeError):
                await request()
                return True
            await asyncio.sleep(0.2)  # a refusal costs the API server CPU time that a starting controller needs
            return False

        await self.plane.processes.until(is_accepted, CONTROLLER)

    # Work

    async def create(self, kind: Kind[Any], name: str, spec: Json, **metadata: object) -> None:
        body = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name} | metadata, "spec": spec}
        await self.client.request("POST", kind.path(NAMESPACE), body, timeout=PATIENCE)

    async def queue(self, name: str, spec: Json) -> None:
        await self.create(kinds.CLUSTER_QUEUE, name, spec)
        await self.create(kinds.LOCAL_QUEUE, name, {"clusterQueue": name})

    async def job(
        self, name: str, queue: str, labels: Json | None = None, annotations: Json | None = None, **spec: object
    ) -> None:
        spec = {"suspend": True, "completions": 1000, "backoffLimit": 0, "template": template()} | spec
        labels = {names.QUEUE_LABEL: queue} | (labels or {})
        await self.create(kinds.JOB, name, spec, labels=labels, annotations=annotations)

    async def workload(self, name: str, queue: str, cpu: int, priority: int = 0) -> None:
        pod_sets = [{"name": "main", "count": 1, "template": template(cpu)}]
        await self.create(kinds.WORKLOAD, name, {"queueName": queue, "priority": priority, "podSets": pod_sets})

    def observe(self, kind: Kind[Any], notify: Callable[[Any], None]) -> None:
        self._watches.append(self.tasks.create_task(watch(self.client, kind, Changes(notify))))

    def stop_observing(self) -> None:
        for each in self._watches:
            each.cancel()

    async def until_counted(self, workloads: int) -> None:
        """Wait until the statuses of the LocalQueues, the probe's aside, add up to so many."""
        while True:
            queues = (await self.client.get(kinds.LOCAL_QUEUE.path()))["items"]
            statuses = [queue.get("status", {}) for queue in queues if queue["metadata"]["name"] != "probe"]
            if sum(s.get("pendingWorkloads", 0) + s.get("admittedWorkloads", 0) for s in statuses) >= workloads:
                return
            await asyncio.sleep(1)

    # Meters

    def resident_mib(self) -> float:
        pages = int(self._stat(CONTROLLER)[_RESIDENT_PAGES])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def cpu_seconds(self, process: str = CONTROLLER) -> float:
        fields = self._stat(process)
        ticks = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
        return ticks / os.sysconf("SC_CLK_TCK")

    def _stat(self, process: str) -> list[str]:
        return Path(f"/proc/{self.plane.processes[process].pid}/stat").read_text().rpartition(")")[2].split()

    def _count_own_write(self) -> None:
        self._own_writes += 1

    async def server_metrics(self) -> str:
        return (await self.client.request("GET", "/metrics")).decode()

    async def controller_metrics(self) -> str:
        """Tidegate's metrics, from the port that it has logged. Empty for any other controller."""
        ports = re.findall(r"serves='metrics'.* port=(\d+)", self.plane.processes.log(CONTROLLER).read_text())
        if not ports:
            return ""
        async with aiohttp.request("GET", f"http://127.0.0.1:{ports[-1]}/metrics") as answer:
            return await answer.text()

    async def writes_once_quiet(self) -> float:
        """The writes so far that are not the load's own."""
        before = -1.0
        while True:
            writes = total(await self.server_metrics(), _WRITES)
            if writes == before:
                return writes - self._own_writes
            before = writes
            await asyncio.sleep(QUIET)

    @contextlib.asynccontextmanager
    async def costs(self, items: int) -> AsyncIterator[Figures]:
        """Time a block, and count what it costs for each item, writes that were put off included."""
        figures = Figures()
        processes = {"cpu_ms": CONTROLLER, "apiserver_cpu_ms": API_SERVER, "etcd_cpu_ms": ETCD}
        writes = await self.writes_once_quiet()
        async with self.webhook_times(figures), self.stalls(figures):
            cpu = {name: self.cpu_seconds(process) for name, process in processes.items()}
            began = time.monotonic()
            yield figures
            figures["seconds"] = time.monotonic() - began
            figures["writes"] = (await self.writes_once_quiet() - writes) / items
            figures |= {name: 1000 * (self.cpu_seconds(each) - cpu[name]) / items for name, each in processes.items()}
            figures["resident_mib"] = self.resident_mib()

    @contextlib.asynccontextmanager
    async def webhook_times(self, figures: Figures) -> AsyncIterator[None]:
        """Add the times of a block's webhook calls, as the API server took them."""
        before = _buckets(await self.server_metrics(), _WEBHOOK_TIMES)
        yield
        calls = _buckets(await self.server_metrics(), _WEBHOOK_TIMES) - before
        if calls:
            figures |= {"webhook_calls": max(calls.values()), "webhook_p99_under_ms": _bound_ms(calls, 0.99)}

    @contextlib.asynccontextmanager
    async def stalls(self, figures: Figures, *, restarts: bool = False) -> AsyncIterator[None]:
        """Add how long Tidegate's event loop stood during a block, or since the restart in it."""
        before = Counter[float]()
        if not restarts:
            before = _buckets(await self.controller_metrics(), _LOOP_LAGS)
        yield
        lags = _buckets(await self.controller_metrics(), _LOOP_LAGS) - before
        if lags:
            figures |= {"stalls_under_ms": _bound_ms(lags, 1), "stalls_over_50_ms": max(lags.values()) - lags[0.05]}


def queue_spec(quota: Json, flavors: int = 1, **more: object) -> Json:
    """The spec of a ClusterQueue with that quota of cpu in each flavor."""
    quotas = [{"name": f"f{n}", "resources": [{"name": "cpu"} | quota]} for n in range(flavors)]
    return {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": quotas}]} | more


def holds(obj: Unstructured, condition: str) -> bool:
    return any((each["type"], each["status"]) == (condition, "True") for each in obj.status.get("conditions", ()))


def total(metrics: str, series: str) -> float:
    """The sum of the samples whose name and labels match a regular expression."""
    return sum(map(float, re.findall(rf"^{series} (\S+)$", metrics, re.MULTILINE)))


def _buckets(metrics: str, histogram: str) -> Counter[float]:
    """How many observations are within each bound, over all of a histogram's labels."""
    counts = Counter[float]()
    for bound, value in re.findall(rf'^{histogram}_bucket\{{.*le="(.+)"\}} (\S+)$', metrics, re.MULTILINE):
        counts[float(bound)] += int(float(value))
    return counts


def _bound_ms(buckets: Counter[float], quantile: float) -> float:
    return 1000 * min(bound for bound, within in buckets.items() if within >= quantile * max(buckets.values()))


@contextlib.asynccontextmanager
async def running(folder: Path, command: str, settings: Json, *, pods: bool) -> AsyncIterator[Rig]:
    """A fresh control plane with the controller at work. The block fails if any of their processes ends."""
    async with control_plane(folder, pods=pods) as plane, asyncio.TaskGroup() as tasks:

        async def supervise() -> None:
            while True:
                plane.processes.check()
                await asyncio.sleep(1)

        rig = Rig(plane, tasks, command, settings)
        supervisor = tasks.create_task(supervise())
        await rig.start()
        yield rig
        rig.stop_observing()
        supervisor.cancel()
