"""The demo: submit the example Jobs on time, and read what happens to them off the real objects and Events."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.kinds import BY_NAME, JOB, POD, WORKLOAD, Kind
from tidegate.api.meta import Object, OwnerReference, is_true
from tidegate.api.names import ARRIVAL_SECONDS_ANNOTATION, PRIORITY_CLASS_LABEL
from tidegate.api.workload import Workload
from tidegate.kube.client import Client
from tidegate.sandbox.informers import Informers, informers
from tidegate.sandbox.processes import SandboxError

_PACKAGE = Path(__file__).parents[1]
EXAMPLES = _PACKAGE / "examples"  # in a wheel
if not EXAMPLES.is_dir():
    EXAMPLES = _PACKAGE.parents[1] / "examples"  # in a checkout

FRAME_SECONDS = 0.25
CLOSING_SECONDS = 3.0  # Events may lag behind what they tell of
TIME_LIMIT = 180.0
REASONS_SHOWN = ("Pending", "Started", "Grew", "Shrunk", "Stopped", "Completed")  # the last is the Job controller's


@dataclass(slots=True, kw_only=True)
class Event(Object):
    involved_object: OwnerReference
    reason: str = ""
    message: str = ""
    count: int = 1


EVENT = Kind(Event, "events", "v1", namespaced=True)


@dataclass(frozen=True)
class EventLine:
    seconds: float
    job: str
    reason: str
    message: str


class Frame(NamedTuple):
    """One Job at one moment."""

    seconds: float
    pods: int
    state: str


@dataclass
class JobRow:
    """One Job, as it is now."""

    name: str
    priority: str
    wanted: int = 0
    pods: int = 0
    state: str = ""
    history: list[Frame] = field(default_factory=list)

    @property
    def settled(self) -> bool:
        return self.state == "finished" or (self.state == "running" and self.pods == self.wanted)


@dataclass
class DemoState:
    rows: dict[str, JobRow]
    events: list[EventLine] = field(default_factory=list)
    seconds: float = 0.0


def manifests(name: str) -> list[Json]:
    return list(filter(None, yaml.safe_load_all((EXAMPLES / name).read_text())))


async def submit(client: Client, manifest: Json) -> None:
    await client.create(BY_NAME[manifest["kind"]].path(manifest["metadata"].get("namespace", "")), manifest)


async def play(client: Client, show: Callable[[DemoState], None]) -> DemoState:
    """Call `show` a few times a second, until every Job has finished or has all its pods."""
    for manifest in manifests("demo/queues.yaml"):
        await submit(client, manifest)
    to_come = sorted(manifests("demo/jobs.yaml"), key=_arrival)
    demo = DemoState({row.name: row for row in map(_row, to_come)})
    async with informers(client) as cluster:
        observer = _Observer(cluster, demo)
        began = time.monotonic()
        unsettled_at = 0.0
        while demo.seconds < unsettled_at + CLOSING_SECONDS:
            demo.seconds = time.monotonic() - began
            while to_come and _arrival(to_come[0]) <= demo.seconds:
                await submit(client, to_come.pop(0))
            observer.look()
            show(demo)
            unsettled = [row.name for row in demo.rows.values() if not row.settled]
            if unsettled:
                unsettled_at = demo.seconds
            if unsettled_at > TIME_LIMIT:
                raise SandboxError(f"the demo is stuck: {', '.join(unsettled)} did not get to run in full")
            await asyncio.sleep(FRAME_SECONDS)
    return demo


def _arrival(job: Json) -> float:
    return float(job["metadata"]["annotations"][ARRIVAL_SECONDS_ANNOTATION])


def _row(job: Json) -> JobRow:
    return JobRow(job["metadata"]["name"], job["metadata"]["labels"][PRIORITY_CLASS_LABEL])


class _Observer:
    def __init__(self, cluster: Informers, demo: DemoState) -> None:
        self._scene = demo
        self._jobs = cluster.follow(JOB)
        self._workloads = cluster.follow(WORKLOAD)
        self._pods = cluster.follow(POD)
        self._events = cluster.follow(EVENT)
        self._seen: set[tuple[str, int]] = set()

    def look(self) -> None:
        jobs = {job.metadata.name: job for job in self._jobs.values()}
        workloads = {_owner(workload): workload for workload in self._workloads.values()}
        running = Counter(_owner(pod) for pod in self._pods.values() if pod.status.phase == "Running")
        for name, row in self._scene.rows.items():
            if name in jobs and name in workloads:
                row.wanted = workloads[name].spec.pod_sets[0].count
                row.state = _state(jobs[name], workloads[name])
            row.pods = running[name]
            row.history.append(Frame(self._scene.seconds, row.pods, row.state))
        self._add_events()

    def _add_events(self) -> None:
        for key, event in self._events.items():
            about = event.involved_object
            if about.kind == "Job" and event.reason in REASONS_SHOWN and (key, event.count) not in self._seen:
                self._seen.add((key, event.count))
                self._scene.events.append(EventLine(self._scene.seconds, about.name, event.reason, event.message))


def _owner(obj: Object) -> str:
    return next((owner.name for owner in obj.metadata.owner_references), "")


def _state(job: Job, workload: Workload) -> str:
    if is_true(workload.status.conditions, "Finished"):
        return "finished"
    if not job.spec.suspend:
        return "running"
    return "preempted" if is_true(workload.status.conditions, "Preempted") else "waiting"
