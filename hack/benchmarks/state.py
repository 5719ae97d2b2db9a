"""Measures the controller's state in process: the memory and CPU time of a Job, and the cost of editing a queue."""

import argparse
import gc
import json
import math
import resource
import sys
import time
import uuid
from itertools import count
from statistics import median
from types import FunctionType, ModuleType
from typing import Any

from tidegate.api import kinds, names
from tidegate.api.codec import parse_json
from tidegate.api.configuration import Configuration
from tidegate.api.fields import Json
from tidegate.api.kinds import Kind
from tidegate.api.timestamps import from_seconds
from tidegate.api.writes import Write, merged
from tidegate.runtime.process import COLLECTOR_THRESHOLDS
from tidegate.state.cluster import ClusterState
from tidegate.state.reconciler import Reconciler
from tidegate.state.tasks import Task

NOW = 1_800_000_000.0
BATCH = 100  # Jobs that arrive together


class Cluster:
    """The controller's core, and an API server that accepts every write and remembers only the latest Jobs."""

    def __init__(self) -> None:
        self.reconciler = Reconciler(ClusterState(Configuration()))
        self.reconciler.take_over()
        self.objects: dict[tuple[Kind[Any], str], Json] = {}
        self.requests = 0
        self.seconds = 0.0  # the core's alone, with its parsing
        self._versions = count(1)

    def store(self, kind: Kind[Any], name: str, changes: Json, answering: Task | None = None) -> None:
        namespace = "team" if kind.namespaced else ""
        metadata = {"name": name, "namespace": namespace, "creationTimestamp": from_seconds(NOW)}
        old = self.objects.get((kind, name)) or {"metadata": metadata | {"uid": str(uuid.uuid4())}}
        new = merged(merged(old, changes), {"metadata": {"resourceVersion": str(next(self._versions))}})
        self.objects[kind, name] = new
        raw = json.dumps(new)
        began = time.process_time()
        if answering:
            self.reconciler.succeeded(answering, parse_json(kind.model, raw), NOW)
        self.reconciler.state.store.put(parse_json(kind.model, raw))
        self.seconds += time.process_time() - began

    def settle(self) -> None:
        while self.reconciler.state.store.dirty or self.reconciler.state.store.redefined:
            began = time.process_time()
            tasks = [task for task in self.reconciler.advance(NOW) if task]
            self.seconds += time.process_time() - began
            for task in tasks:
                assert isinstance(task, Task), task
                assert isinstance(task.request, Write), "nothing is read on the usual path"
                self.requests += 1
                self.store(task.request.kind, task.request.target.name, task.request.body, task)
        # The runtime would write these out.
        self.reconciler.accounts.records.clear()
        self.reconciler.state.newly_waiting.clear()
        while len(self.reconciler.events):
            self.reconciler.events.pop()

    def add_queue(self, name: str, cohort: str, flavors: int, cpu: int) -> None:
        resources = [{"name": "cpu", "nominalQuota": cpu}, {"name": "memory", "nominalQuota": f"{4 * cpu}Gi"}]
        quotas = [{"name": f"f{n}", "resources": resources} for n in range(flavors)]
        groups = [{"coveredResources": ["cpu", "memory"], "flavors": quotas}]
        spec = {"cohortName": cohort, "namespaceSelector": {}, "resourceGroups": groups}
        self.store(kinds.CLUSTER_QUEUE, name, {"spec": spec})
        self.store(kinds.LOCAL_QUEUE, name, {"spec": {"clusterQueue": name}})


def heavy_job(name: str) -> Json:
    """A Job with a template of 10 KB that no other has, and kubectl's copy of it."""
    uid = str(uuid.uuid4())
    container = {
        "name": "main",
        "image": "trainer",
        "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
        "env": [{"name": f"OPTION_{n}", "value": f"/datasets/{name}/{uid}/{n}"} for n in range(100)],
        "volumeMounts": [{"name": f"input-{n}", "mountPath": f"/inputs/{n}"} for n in range(20)],
    }
    volumes = [{"name": f"input-{n}", "persistentVolumeClaim": {"claimName": f"input-{n}"}} for n in range(20)]
    labels = {"controller-uid": uid, "job-name": name}
    labels |= {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container], "volumes": volumes}}
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(template)}
    applied[names.SUBMITTER_ANNOTATION] = "system:serviceaccount:team:pipelines"
    return {
        "metadata": {"uid": uid, "labels": {names.QUEUE_LABEL: "q"}, "annotations": applied},
        "spec": {"suspend": True, "completions": 1, "template": template},
    }


def size_of(root: object) -> int:
    """The bytes of all data that it leads to, each object counted once and rounded up as Python's allocator does."""
    seen = set()
    unvisited = [root]
    total = 0
    while unvisited:
        obj = unvisited.pop()
        if id(obj) in seen or isinstance(obj, type | ModuleType | FunctionType):
            continue
        seen.add(id(obj))
        total += 16 * math.ceil(sys.getsizeof(obj) / 16)
        unvisited += gc.get_referents(obj)
        if isinstance(obj, dict):  # keys that are strings are not among its referents
            unvisited += obj.keys()
    return total


def cost_of_a_job(jobs: int, phase: str) -> None:
    cluster = Cluster()
    cluster.store(kinds.RESOURCE_FLAVOR, "f0", {})
    cluster.add_queue("q", "", flavors=1, cpu=0 if phase == "waiting" else jobs)
    cluster.settle()
    empty = size_of(cluster.reconciler)
    cluster.seconds = 0
    complete = {"type": "Complete", "status": "True", "lastTransitionTime": from_seconds(NOW)}
    resumed = complete | {"type": "Suspended", "status": "False", "reason": "JobResumed", "message": "Job resumed"}
    started = {"active": 1, "startTime": from_seconds(NOW), "conditions": [resumed]}
    statuses: list[Json] = []
    if phase != "waiting":
        statuses += [started, {"ready": 1}]
    if phase == "finished":
        statuses.append({"active": 0, "ready": 0, "succeeded": 1, "conditions": [complete]})
    for first in range(0, jobs, BATCH):
        batch = [f"train-{number}" for number in range(first, first + BATCH)]
        for name in batch:
            cluster.store(kinds.JOB, name, heavy_job(name))
        cluster.settle()
        for status in statuses:
            for name in batch:
                cluster.store(kinds.JOB, name, {"status": status})
            cluster.settle()
        cluster.objects.clear()
    print(
        f"{jobs:>9,} {phase} Jobs with 10 KB templates: {(size_of(cluster.reconciler) - empty) / jobs / 1024:.2f} KiB, "
        f"{1000 * cluster.seconds / jobs:.2f} ms of CPU and {cluster.requests / jobs:.1f} requests each"
    )


def hold_a_backlog(jobs: int) -> None:
    def peak_mib() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    cluster = Cluster()
    empty = peak_mib()
    cluster.store(kinds.RESOURCE_FLAVOR, "f0", {})
    cluster.add_queue("q", "", flavors=1, cpu=0)
    marks: list[float] = []  # the start and the stop of each collection
    gc.callbacks.append(lambda *_: marks.append(time.process_time()))
    for first in range(0, jobs, BATCH):
        for name in (f"train-{number}" for number in range(first, first + BATCH)):
            cluster.store(kinds.JOB, name, heavy_job(name))
        cluster.settle()
        cluster.objects.clear()
    gc.callbacks.pop()
    longest = max((stop - start for start, stop in zip(marks[::2], marks[1::2], strict=True)), default=0)
    peak = peak_mib()
    began = time.process_time()
    gc.collect()
    print(
        f"{jobs:>9,} waiting Jobs with 10 KB templates: the process grows from {empty:.0f} to {peak:.0f} MiB; "
        f"the longest collection took {1000 * longest:.0f} ms, "
        f"and a full one takes {1000 * (time.process_time() - began):.0f} ms",
        flush=True,
    )


def edit_a_queue(queues: int, cohort_size: int) -> None:
    cluster = Cluster()
    times = []
    for number in range(30):
        cluster.store(kinds.RESOURCE_FLAVOR, f"f{number}", {})
    for number in range(queues):
        cluster.add_queue(f"q{number}", f"c{number // cohort_size}", flavors=30, cpu=8)
    cluster.settle()
    for cpu in range(9, 18):
        cluster.seconds = 0
        cluster.add_queue("q0", "c0", flavors=30, cpu=cpu)
        cluster.settle()
        times.append(1000 * cluster.seconds)
    print(
        f"{queues:>9,} queues of 30 flavors, in cohorts of {cohort_size}: an edit takes {median(times):.1f} ms of CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the Jobs and the queues")
    scale = parser.parse_args().scale
    gc.set_threshold(*COLLECTOR_THRESHOLDS)
    hold_a_backlog(BATCH * max(1, round(100 * scale)))  # first, since it reads the peak of the process
    for phase in ("waiting", "running", "finished"):
        cost_of_a_job(BATCH * max(1, round(10 * scale)), phase)
    for cohort_size in (10, 300):
        edit_a_queue(max(1, round(300 * scale)), cohort_size)


if __name__ == "__main__":
    main()
