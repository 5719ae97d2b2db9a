"""Times topology-aware scheduling in CPU time, from a watch's bytes to the writes, with no API server."""

import argparse
import gc
import json
import resource
import time
from collections.abc import Callable, Iterable, Iterator
from statistics import mean, median
from typing import Any

from tidegate.api import kinds, names
from tidegate.api.codec import parse, parse_json
from tidegate.api.configuration import Configuration
from tidegate.api.fields import Json
from tidegate.api.kinds import Kind
from tidegate.api.meta import ObjectMeta
from tidegate.api.writes import Write
from tidegate.runtime.process import COLLECTOR_THRESHOLDS
from tidegate.scheduling.view import Readout
from tidegate.state.cluster import ClusterState
from tidegate.state.reconciler import Reconciler
from tidegate.state.tasks import Task

GPU = "nvidia.com/gpu"
LEVELS = ("block", "rack", names.HOSTNAME_LABEL)
REQUESTS: tuple[Json, ...] = ({"required": "block"}, {"preferred": "rack"}, {"unconstrained": True})


def node(number: int, cpu: int = 96) -> Json:
    """One of 8 GPUs, in racks of 25 and blocks of 250, with as many labels as a cloud gives it."""
    labels = dict(zip(LEVELS, (f"b{number // 250}", f"r{number // 25}", f"node-{number}"), strict=True))
    labels |= {"pool": "gpu"} | {f"cloud.example.com/label-{n}": f"value-{n}" for n in range(25)}
    room = {"cpu": cpu, "memory": "768Gi", "ephemeral-storage": "1Ti", "pods": 110, GPU: 8}
    status = {"allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": f"node-{number}", "labels": labels}, "status": status}


def pod_spec(**requests: object) -> Json:
    return {"containers": [{"name": "main", "resources": {"requests": requests}}]}


class Cluster:
    """One queue with quota for everything, so that only the nodes limit it. Every write succeeds."""

    def __init__(self, nodes: int) -> None:
        self.nodes = nodes
        self.longest_step = 0.0
        self.version = 0
        self.reconciler = Reconciler(ClusterState(Configuration()))
        self.store = self.reconciler.state.store
        self.scheduler = self.reconciler.state.scheduler
        self.workloads: dict[str, Json] = {}
        quotas = [{"name": name, "nominalQuota": "1E"} for name in ("cpu", GPU)]
        groups = [{"coveredResources": ["cpu", GPU], "flavors": [{"name": "gpu", "resources": quotas}]}]
        queue = {"namespaceSelector": {}, "resourceGroups": groups}
        self.put(kinds.TOPOLOGY, "racks", spec={"levels": [{"nodeLabel": level} for level in LEVELS]})
        self.put(kinds.RESOURCE_FLAVOR, "gpu", spec={"nodeLabels": {"pool": "gpu"}, "topologyName": "racks"})
        self.put(kinds.CLUSTER_QUEUE, "q", spec=queue | {"preemption": {"withinClusterQueue": "LowerPriority"}})
        self.put(kinds.LOCAL_QUEUE, "q", spec={"clusterQueue": "q"})
        self.store.nodes.unlisted.update(kinds.ON_NODES)

    def put(self, kind: Kind[Any], name: str, **body: Any) -> None:
        self.version += 1
        namespace = "team" if kind.namespaced else ""
        metadata: Json = {"name": name, "namespace": namespace, "resourceVersion": str(self.version)}
        if kind is kinds.CLUSTER_QUEUE:  # without it, the queue admits nothing
            metadata["finalizers"] = [names.FINALIZER]
        self.store.put(parse(kind.model, body | {"metadata": metadata}))

    def see(self, kind: Kind[Any], events: Iterable[str]) -> None:
        self.timed(map(self.store.put, (parse_json(kind.model, event) for event in events)))

    def other_pod(self, number: int) -> str:
        metadata = {"name": f"agent-{number:08}-7f9c4", "namespace": "system", "labels": {"app": "agent"}}
        spec = pod_spec(cpu=f"{100 + number % 7}m", memory="200Mi") | {"nodeName": f"node-{number % self.nodes}"}
        return json.dumps({"metadata": metadata, "spec": spec, "status": {"phase": "Running"}})

    def list_all(self) -> None:
        self.see(kinds.NODE, (json.dumps(node(number)) for number in range(self.nodes)))
        self.see(kinds.ANY_POD, map(self.other_pod, range(10 * self.nodes)))
        self.timed(map(self.store.retain, kinds.ON_NODES, [{*self.store.nodes.keys(kind)} for kind in kinds.ON_NODES]))
        self.settle()

    def submit(self, name: str, pods: int, request: Json, requests: Json, priority: int = 0, **more: int) -> None:
        pod_set = {"count": pods, "template": {"spec": pod_spec(**requests)}, "topologyRequest": request} | more
        self.workloads[name] = {"spec": {"queueName": "q", "priority": priority, "podSets": [pod_set]}}
        self.put(kinds.WORKLOAD, name, **self.workloads[name])

    def timed(self, steps: Iterator[object]) -> list[Task]:
        """Run the steps, between any two of which the event loop has a turn."""
        tasks = []
        began = time.process_time()
        for step in steps:
            if isinstance(step, Task):
                tasks.append(step)
            self.longest_step = max(self.longest_step, time.process_time() - began)
            began = time.process_time()
        return tasks

    def round(self) -> list[Task]:
        return self.timed(self.reconciler.advance(1.0))

    def settle(self, tasks: Iterable[Task] = ()) -> None:
        """Answer the tasks, and go on until there are no more."""
        while tasks or self.store.dirty or self.store.redefined or self.scheduler.next_wake <= 1:
            for task in tasks:
                assert isinstance(task.request, Write)
                name = task.request.target.name
                stored = self.workloads[name]
                stored["status"] = stored.get("status", {}) | task.request.body["status"]
                self.put(kinds.WORKLOAD, name, **stored)
                self.reconciler.succeeded(task, None, 1.0)
            tasks = self.round()


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    began = time.process_time()
    action(*arguments)
    return 1000 * (time.process_time() - began)


def measure(nodes: int) -> None:
    memory_before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    cluster = Cluster(nodes)
    cluster.list_all()
    gc.freeze()  # as the controller does after its first list

    def place(number: int) -> float:
        """Each has pods of a new size, for which no room has been counted yet."""
        cluster.submit(f"large-{number}", 512, REQUESTS[number % 3], {"cpu": f"{1000 + number}m", GPU: 1})
        began = time.process_time()
        tasks = cluster.round()
        took = 1000 * (time.process_time() - began)
        assert tasks[0].decisions
        cluster.settle(tasks)
        cluster.store.remove(kinds.WORKLOAD, ObjectMeta(name=f"large-{number}", namespace="team"))
        cluster.settle()
        return took

    def change(kind: Kind[Any], event: str, ends: bool = False) -> None:
        if ends:
            event = event.replace("Running", "Succeeded")
        cluster.see(kind, [event])
        cluster.round()

    placing = [place(number) for number in range(9)]
    of_node = mean(milliseconds(change, kinds.NODE, json.dumps(node(n % nodes, 95 - n // nodes))) for n in range(2000))
    of_pod = mean(milliseconds(change, kinds.ANY_POD, cluster.other_pod(n // 2), n % 2 == 0) for n in range(2000))
    memory = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory_before) / 1024
    print(
        f"{nodes:>6,} nodes, {10 * nodes:>7,} other pods: 512 pods placed in {median(placing):.0f} ms "
        f"(at most {max(placing):.0f}), a node's change {of_node:.3f} ms, a pod's {of_pod:.3f} ms, "
        f"{memory:.0f} MiB more, longest step {1000 * cluster.longest_step:.0f} ms"
    )
    contend(cluster)


def contend(cluster: Cluster) -> None:
    """Fill every node with a Workload of its own, let 100 more wait, and then preempt."""
    for number in range(cluster.nodes + 100):
        pods = 1
        if number >= cluster.nodes:  # those that wait are of ten sizes
            pods += number % 10
        cluster.submit(f"small-{number}", pods, REQUESTS[0], {GPU: 8})
    cluster.longest_step = 0
    filling = milliseconds(cluster.settle) / cluster.nodes

    def pod_ends(number: int) -> None:
        cluster.see(kinds.ANY_POD, [cluster.other_pod(number).replace("Running", "Succeeded")])
        cluster.round()

    of_pod = mean(milliseconds(pod_ends, number) for number in range(200))
    reason = milliseconds(Readout(cluster.scheduler).why_waiting, f"team/small-{cluster.nodes + 99}")
    print(
        f"{'':>6} full, with 100 waiting: an admission {filling:.1f} ms, a pod's end {of_pod:.2f} ms, "
        f"a reason {reason:.0f} ms, longest step {1000 * cluster.longest_step:.0f} ms"
    )
    preempt(cluster, "512 pods", 512, 1)
    preempt(cluster, "8 to 4,096 pods", 4096, 2, minCount=8)


def preempt(cluster: Cluster, size: str, pods: int, cpu: int, **more: int) -> None:
    """Time a preemptor that needs one block, with pods of a size not seen before."""
    cluster.submit(f"urgent-{pods}", pods, REQUESTS[0], {GPU: 1, "cpu": cpu}, priority=9, **more)
    cluster.longest_step = 0
    began = time.process_time()
    tasks = cluster.round()
    print(
        f"{'':>6} for {size}: {len(tasks)} victims chosen in {1000 * (time.process_time() - began):.0f} ms, "
        f"longest step {1000 * cluster.longest_step:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000, help="at least 250; there are ten other pods on each")
    gc.set_threshold(*COLLECTOR_THRESHOLDS)
    measure(parser.parse_args().nodes)


if __name__ == "__main__":
    main()
