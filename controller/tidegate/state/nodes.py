"""Tells the scheduler's ledger of the nodes and of every pod on them, and keeps the pods that have places."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from tidegate.api import kinds, names
from tidegate.api.kinds import Kind
from tidegate.api.meta import ObjectMeta
from tidegate.api.node import Node, Pod
from tidegate.api.quantity import parse_quantity
from tidegate.api.topology import TopologyAssignment
from tidegate.lifecycle.on_nodes import GatedPod
from tidegate.scheduling import ONE_POD, NodeInfo, Nodes, PlacedPods, Requests
from tidegate.state.exclusion import port_requests
from tidegate.state.pod_requests import effective_requests
from tidegate.state.pods import counted_under
from tidegate.state.refusals import Refusals

_shared: Callable[[tuple[str, Requests]], tuple[str, Requests]] = lru_cache(4096)(lambda room: room)
_shared_requests: Callable[[Requests], Requests] = lru_cache(4096)(lambda requests: requests)


@lru_cache(4096)
def _beyond(requests: Requests, place: Requests) -> Requests:
    """What a pod requests beyond its place, as when a webhook has added a container."""
    return tuple((Counter(dict(requests)) - Counter(dict(place))).items())


def _says_the_same(old: GatedPod, new: GatedPod) -> bool:
    """Whether two versions of a pod differ only in metadata that no rule waits for."""
    return old.stopping == new.stopping and old._replace(metadata=new.metadata) == new


class BoundPod(NamedTuple):
    pod_set: str
    node: str
    requests: Requests


class NodeIndex:
    """The nodes and their pods. Each method that changes it returns the keys of the Workloads to reconcile.

    A pod that names a Workload takes room through that Workload's places, and only otherwise by itself.
    """

    def __init__(self) -> None:
        self.ledger = Nodes()  # ClusterState replaces it by the scheduler's
        self.unlisted: set[Kind[Any]] = set()  # while there are any, nothing is placed
        self.placed: set[str] = set()  # the Workloads with quota on a flavor that has or had a Topology
        self.refusals = Refusals()
        self._others: dict[str, tuple[str, Requests]] = {}  # by pod: its node and its requests
        self._workload_of: dict[str, str] = {}  # by pod
        self._pods: dict[str, dict[str, GatedPod]] = {}  # by Workload, then by pod
        self._unplaced: dict[str, Counter[tuple[str, Requests]]] = {}  # by Workload: its pods beyond its places
        # The other pods that belong to a queued job. A job's key here is namespace/uid.
        self._job_of: dict[str, str] = {}  # by pod
        self._of_job: dict[str, dict[str, BoundPod]] = {}  # by job, then by pod
        self._observed_job: dict[str, str] = {}  # by Workload: the job whose pods it gets its places from
        self._observer: dict[str, str] = {}  # by job: the Workload that gets its places from its pods

    def keys(self, kind: Kind[Any]) -> Iterable[str]:
        if kind is kinds.NODE:
            return [name for name, node in self.ledger.by_name.items() if node.info]
        return [*self._others, *self._workload_of]

    def put(self, obj: Node | Pod) -> list[str]:
        if isinstance(obj, Pod):
            return self._put_pod(obj)
        name = obj.metadata.name
        labels = obj.metadata.labels
        allocatable = {resource: parse_quantity(amount) for resource, amount in obj.status.allocatable.items()}
        schedulable = obj.is_ready and not obj.spec.unschedulable
        info = NodeInfo(name, labels, allocatable, obj.spec.taints, schedulable, obj.is_ready)
        if not self.ledger.put(info):
            return []
        return self._holders_of(name, labels.get(names.HOSTNAME_LABEL, name))

    def put_answer(self, pod: Pod) -> list[str]:
        """Take in the answer to a patch, unless the watch has already seen the pod go."""
        known = self._known(pod.metadata.key)
        if known is None or known.metadata.uid != pod.metadata.uid:
            return []
        return self._put_pod(pod)

    def remove(self, kind: Kind[Any], key: str, uid: str = "") -> list[str]:
        """Drop a node or a pod. With a uid, another pod that has its name by now stays."""
        known = self._known(key)
        if uid and known and known.metadata.uid != uid:
            return []  # a late answer, about an earlier pod of that name
        if kind is kinds.NODE:
            self.ledger.remove(key)
            return self._holders_of(key)
        room = self._others.pop(key, None)
        if room:
            self.ledger.add_other_pods(*room, -1)
        job = self._job_of.pop(key, None)
        if job:
            del self._of_job[job][key]
            if not self._of_job[job]:
                del self._of_job[job]
            return self._observers_of(job)
        workload = self._workload_of.pop(key, None)
        if workload is None:
            return []
        del self._pods[workload][key]
        if not self._pods[workload]:
            del self._pods[workload]
        return [workload]

    def pods_of(self, workload: str) -> Collection[GatedPod]:
        if workload not in self._pods:
            return ()
        return self._pods[workload].values()

    def bound_pods(self, workload: str, job: str) -> list[BoundPod]:
        """The pods on nodes that name the Workload, and those of the job that do not."""
        named = [BoundPod(pod.pod_set, pod.node, pod.requests) for pod in self.pods_of(workload) if pod.node]
        return [*named, *self._of_job.get(job, {}).values()]

    def _turned_down_pods(self, workload: str, places: Mapping[str, PlacedPods]) -> Iterator[BoundPod]:
        """The pods that still wait for a node that has refused them. They may be bound there until they are deleted."""
        for pod in self.pods_of(workload):
            placed = places.get(pod.pod_set)
            if placed is None or pod.node or pod.is_gated or pod.stopping:
                continue
            host = pod.selector.get(names.HOSTNAME_LABEL, "")
            if (names.HOSTNAME_LABEL, host) in placed.needs.avoided:
                for node in self.ledger.topology((names.HOSTNAME_LABEL,)).members((host,))[:1]:
                    yield BoundPod(pod.pod_set, node.name, placed.needs.requests)

    def drop_places(self, workload: str) -> None:
        self.placed.discard(workload)
        self.count_unplaced(workload, {})

    def count_unplaced(self, workload: str, places: Mapping[str, PlacedPods], job: str = "") -> None:
        """Let the Workload's pods take room by themselves where its places, given by pod set, do not cover them.

        With a `job`, the places also cover its pods that name no Workload, and change with those.
        """
        self._observer.pop(self._observed_job.pop(workload, ""), None)
        if job:
            self._observed_job[workload] = job
            self._observer[job] = workload
        elif workload not in self._pods and workload not in self._unplaced:
            return
        before = self._unplaced.pop(workload, Counter())
        after = self._beyond_places(workload, places, job)
        if after:
            self._unplaced[workload] = after
        for room in before.keys() | after.keys():
            change = after[room] - before[room]
            if change:
                self.ledger.add_other_pods(*room, change)

    def _beyond_places(
        self, workload: str, places: Mapping[str, PlacedPods], job: str
    ) -> Counter[tuple[str, Requests]]:
        """By node and requests, how many pods must be booked for the Workload besides its places."""
        spare = Counter[tuple[str, str]]()
        for pod_set, placed in places.items():
            for node, count in placed.nodes:
                spare[pod_set, node] = count
        beyond = Counter[tuple[str, Requests]]()
        for pod in self._of_job.get(job, {}).values():
            beyond[pod.node, pod.requests] -= 1  # it was booked as one of the others
        for pod in (*self.bound_pods(workload, job), *self._turned_down_pods(workload, places)):
            if spare[pod.pod_set, pod.node] <= 0:
                beyond[pod.node, pod.requests] += 1
                continue
            spare[pod.pod_set, pod.node] -= 1
            more = _beyond(pod.requests, places[pod.pod_set].needs.requests)
            if more:
                beyond[pod.node, more] += 1
        return beyond

    def stored(self, placed: PlacedPods) -> TopologyAssignment:
        """The places as a status keeps them. Those on a node that has just gone are left out, and so are missing."""
        levels = placed.needs.levels
        first = 0
        if levels[-1] == names.HOSTNAME_LABEL:  # that alone names the node
            first = len(levels) - 1
        domains = Counter[tuple[str, ...]]()
        for name, pods in placed.nodes:
            path = self.ledger.path_of(levels, name)
            if path:
                domains[path[first:]] += pods
        return TopologyAssignment.of(levels[first:], domains)

    def _known(self, key: str) -> GatedPod | None:
        if key not in self._workload_of:
            return None
        return self._pods[self._workload_of[key]][key]

    def _observers_of(self, job: str) -> list[str]:
        return [self._observer[job]] if job in self._observer else []

    def _holders_of(self, *names: str) -> list[str]:
        keys = []
        for name in names:
            node = self.ledger.by_name.get(name)
            if node:
                keys += [holder.key for holder in node.holders]
        return keys

    def _put_pod(self, pod: Pod) -> list[str]:
        metadata = pod.metadata
        spec = pod.spec
        key = metadata.key
        known = self._known(key)
        workload = metadata.annotations.get(names.WORKLOAD_ANNOTATION)
        if known and known.metadata.uid == metadata.uid and known.metadata.version > metadata.version:
            return []  # the watch is behind an answer
        if pod.status.phase in ("Succeeded", "Failed") or not (workload or spec.node_name):
            return self.remove(kinds.ANY_POD, key)
        amounts = effective_requests(spec, (), {}) | port_requests(spec) | {names.PODS_RESOURCE: ONE_POD}
        requests = _shared_requests(tuple(amounts.items()))
        if not workload:
            return self._put_other(metadata, spec.node_name, requests)
        workload = f"{metadata.namespace}/{workload}"
        affected = self.remove(kinds.ANY_POD, key)
        gates = tuple(gate.name for gate in spec.scheduling_gates)
        slim = replace(metadata, owner_references=())
        refusal = pod.status.refusal if not spec.node_name else None
        has_owner = metadata.controller is not None
        new = GatedPod(slim, gates, spec.node_selector, spec.node_name, requests, refusal, has_owner)
        self._pods.setdefault(workload, {})[key] = new
        self._workload_of[key] = workload
        if known and affected == [workload] and _says_the_same(known, new):
            return []
        return [*affected, workload]

    def _put_other(self, metadata: ObjectMeta, node: str, requests: Requests) -> list[str]:
        key = metadata.key
        pod_set = metadata.labels.get(names.POD_SET_LABEL)
        job = f"{metadata.namespace}/{counted_under(metadata)}" if pod_set else None
        if self._others.get(key) == (node, requests) and self._job_of.get(key) == job:
            return []
        affected = self.remove(kinds.ANY_POD, key)
        self._others[key] = _shared((node, requests))
        self.ledger.add_other_pods(node, requests, +1)
        if job and pod_set:
            self._job_of[key] = job
            self._of_job.setdefault(job, {})[key] = BoundPod(pod_set, node, requests)
            affected += self._observers_of(job)
        return affected
