"""The index of the pods that occupy quota, by the job that they belong to."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar

from tidegate.api import names
from tidegate.api.live_pod import Pod, PodStatus, Terminated
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodSpec
from tidegate.api.timestamps import seconds_of
from tidegate.integrations.generic import PodCounts, PodSize, RunningPod, Trouble
from tidegate.integrations.pods.group import PodGroup
from tidegate.integrations.pods.member import group_uid
from tidegate.integrations.pods.stateful_set import set_of
from tidegate.state.owners import OwnerIndex
from tidegate.state.pod_requests import effective_requests

T = TypeVar("T")

OVERDUE_AFTER = 30.0  # seconds past its grace period, after which a pod is taken to have stopped

_ENDED = ("Succeeded", "Failed")
_LONGEST_MESSAGE = 300
_NO_PODS = PodCounts()
_shared_size = lru_cache(4096)(PodSize)
_shared_trouble = lru_cache(4096)(Trouble)


class _Stop(NamedTuple):
    since: float
    counts_until: float


class _Counted(NamedTuple):
    under: str  # see `counted_under`
    size: PodSize
    stop: _Stop | None
    trouble: Trouble | None


@dataclass(slots=True)
class _JobPods:
    running: Counter[PodSize] = field(default_factory=Counter)
    troubles: Counter[Trouble] = field(default_factory=Counter)
    stopping: dict[str, tuple[PodSize, _Stop]] = field(default_factory=dict)  # by the pod's key


class PodIndex:
    """Each change returns what the pods are counted under: their jobs' uids, or their Workloads' keys.

    A pod counts only for a job in its own namespace, whatever its labels claim.
    """

    def __init__(self, stop_timeout: float | None, owners: OwnerIndex) -> None:
        self._owners = owners
        self._stop_timeout = stop_timeout
        self._pods: dict[str, _Counted] = {}
        self._jobs: dict[tuple[str, str], _JobPods] = {}  # by namespace, and what they are counted under

    def keys(self) -> Iterable[str]:
        return self._pods.keys()

    def put(self, pod: Pod) -> set[str]:
        metadata = pod.metadata
        old = self._pods.get(metadata.key)
        under = counted_under(metadata)
        if not under and old:  # it has lost its owner and its labels, and still runs
            under = old.under
        changed = self.remove(metadata.key)
        if not under or pod.status.phase in _ENDED:
            return changed
        if names.MANAGED_LABEL not in metadata.labels and self._owners.is_of_another(metadata, under):
            return changed

        new = _Counted(under, _size_of(pod), self._stop_of(metadata), _trouble_of(pod.status))
        self._add(metadata, new)
        if old is None or old._replace(trouble=new.trouble) != new:
            return changed | {under}
        if bool(old.trouble) == bool(new.trouble):
            return set()
        # A job with no ready pod does not grow, so the first to be ready matters, and the last.
        pods = self._jobs[metadata.namespace, under]
        ready = pods.running.total() - pods.troubles.total()
        is_the_only_one = ready == (0 if new.trouble else 1)
        return {under} if is_the_only_one else set()

    def _add(self, metadata: ObjectMeta, pod: _Counted) -> None:
        self._pods[metadata.key] = pod
        job = metadata.namespace, pod.under
        if job not in self._jobs:
            self._jobs[job] = _JobPods()
        pods = self._jobs[job]
        if pod.stop:
            pods.stopping[metadata.key] = pod.size, pod.stop
            return
        pods.running[pod.size] += 1
        if pod.trouble:
            pods.troubles[pod.trouble] += 1

    def remove(self, key: str) -> set[str]:
        pod = self._pods.pop(key, None)
        if pod is None:
            return set()
        job = _namespace_of(key), pod.under
        pods = self._jobs[job]
        if pod.stop:
            del pods.stopping[key]
        else:
            _count_down(pods.running, pod.size)
            if pod.trouble:
                _count_down(pods.troubles, pod.trouble)
        if not pods.running and not pods.stopping:
            del self._jobs[job]
        return {pod.under}

    def of(self, workload_key: str, job_uid: str, now: float, earlier_uids: Sequence[str]) -> PodCounts:
        """Count a job's pods, with those that name its Workload, or an earlier job whose pods it has adopted."""
        namespace = _namespace_of(workload_key)
        candidates = [self._jobs.get((namespace, under)) for under in (job_uid, workload_key, *earlier_uids)]
        found = [pods for pods in candidates if pods]
        if not found or not job_uid:
            return _NO_PODS

        running: dict[PodSize, int] = {}
        troubles: dict[Trouble, int] = {}
        stopping: dict[PodSize, int] = {}
        stops = []
        for pods in found:
            _add_up(running, pods.running)
            _add_up(troubles, pods.troubles)
            for size, stop in pods.stopping.values():
                if stop.counts_until > now:
                    stopping[size] = stopping.get(size, 0) + 1
                    stops.append(stop)
        by_pod_set: dict[str, int] = {}
        for size, count in (*running.items(), *stopping.items()):
            by_pod_set[size.pod_set] = by_pod_set.get(size.pod_set, 0) + count
        return PodCounts(
            running=sum(running.values()),
            stopping=len(stops),
            next_expiry=min([stop.counts_until for stop in stops], default=math.inf),
            by_pod_set=by_pod_set,
            running_sizes=running,
            stopping_sizes=stopping,
            stopping_since=min([stop.since for stop in stops], default=math.inf),
            troubles=troubles,
        )

    def with_members(self, counts: PodCounts, job: PodGroup, now: float) -> PodCounts:
        """The larger of these counts and the group's own. They come from two watches, and either may be behind."""
        live = job.count("running")
        expiry = counts.next_expiry
        for pod in job.by_state["stopping"]:
            stop = self._stop_of(pod.metadata)
            if stop and stop.counts_until > now:
                live = live + Counter([job.pod_set_of(pod)])
                expiry = min(expiry, stop.counts_until)
        running = max(counts.running, len(job.running))
        stopping = max(counts.live, live.total()) - running
        by_pod_set = live | Counter(counts.by_pod_set)
        return counts._replace(running=running, stopping=stopping, next_expiry=expiry, by_pod_set=by_pod_set)

    def count(
        self, pods: Sequence[Pod], workload_key: str, job_uid: str, now: float, earlier_uids: Sequence[str]
    ) -> PodCounts:
        """Count a job's pods in a fresh list, which is not kept."""
        own = [pod for pod in pods if counted_under(pod.metadata) in (job_uid, workload_key, *earlier_uids)]
        index = PodIndex(self._stop_timeout, self._owners)
        for pod in own:
            index.put(pod)
        not_deleted = [pod for pod in own if not pod.metadata.deletion_timestamp]
        running = []
        for pod in not_deleted:
            counted = index._pods.get(pod.metadata.key)
            if counted:
                running.append(RunningPod(pod.metadata, pod.spec.node_name, is_ready=counted.trouble is None))
        succeeded = [pod.metadata for pod in not_deleted if pod.status.phase == "Succeeded"]
        stopping = [pod.metadata for pod in own if pod.metadata.deletion_timestamp and pod.metadata.key in index._pods]
        counts = index.of(workload_key, job_uid, now, earlier_uids)
        return counts._replace(running_pods=running, stopping_pods=stopping, succeeded_pods=succeeded)

    def _stop_of(self, pod: ObjectMeta) -> _Stop | None:
        if not pod.deletion_timestamp:
            return None
        grace = pod.deletion_grace_period_seconds or 0
        deleted_at = seconds_of(pod.deletion_timestamp) - grace  # the timestamp is the end of the grace period
        return _Stop(deleted_at, deleted_at + longest_charged_stop(grace, self._stop_timeout))


def longest_charged_stop(grace: float, stop_timeout: float | None) -> float:
    """The seconds after which a pod that is being deleted counts as stopped, even if it is still there."""
    if stop_timeout is None:
        return grace + OVERDUE_AFTER
    return min(grace + OVERDUE_AFTER, stop_timeout)


def _namespace_of(key: str) -> str:
    return key.rpartition("/")[0]


def _count_down(counts: Counter[T], key: T) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]


def _add_up(totals: dict[T, int], counts: Counter[T]) -> None:
    for key, count in counts.items():
        totals[key] = totals.get(key, 0) + count


def _size_of(pod: Pod) -> PodSize:
    live = pod.spec
    spec = PodSpec(containers=live.containers, init_containers=live.init_containers, resources=live.resources)
    requests = effective_requests(spec, (), live.overhead)
    pod_set = pod.metadata.labels.get(names.POD_SET_LABEL, "")
    return _shared_size(pod_set, tuple(sorted(requests.items())), len(live.containers) + len(live.init_containers))


def _exit_of(ended: Terminated) -> str:
    return f"{ended.reason or 'Error'}, exit code {ended.exit_code}"


def _trouble_of(status: PodStatus) -> Trouble | None:
    """Why the pod is not ready, or None if it is."""
    conditions = {condition.type: condition for condition in status.conditions}
    if "Ready" in conditions and conditions["Ready"].status == "True":
        return None
    scheduled = conditions.get("PodScheduled")
    if scheduled and scheduled.status == "False":
        return _shared_trouble(scheduled.reason or "Unschedulable", scheduled.message[:_LONGEST_MESSAGE])
    for container in (*status.init_container_statuses, *status.container_statuses):
        waiting = container.state.waiting
        ended = container.state.terminated
        if ended and ended.exit_code:  # as between two back-offs
            return _shared_trouble(ended.reason or "Error", _exit_of(ended))
        if waiting and waiting.reason == "CrashLoopBackOff":  # its own message only names the pod
            last = container.last_state.terminated if container.last_state else None
            return _shared_trouble(waiting.reason, _exit_of(last) if last else "")
        if waiting and waiting.reason:
            return _shared_trouble(waiting.reason, waiting.message[:_LONGEST_MESSAGE])
    return _shared_trouble("NotReady" if status.phase == "Running" else "Pending")


def counted_under(pod: ObjectMeta) -> str:
    """The uid of a pod's job, or else the key of its Workload, or "".

    Most pods that we start carry the label that their Workload has. The rest is for a Job's, and for Kueue's.
    """
    labels = pod.labels
    annotations = pod.annotations
    if labels.get(names.JOB_UID_LABEL):
        return labels[names.JOB_UID_LABEL]
    group = labels.get(names.POD_GROUP_LABEL) or annotations.get(names.POD_GROUP_LABEL)
    if names.MANAGED_LABEL in labels:
        stateful_set = set_of(pod)
        if stateful_set:
            return stateful_set.uid
        if group:
            return group_uid(pod.namespace, group)
        return pod.uid
    workload = annotations.get(names.WORKLOAD_ANNOTATION)
    if workload and not workload.startswith("job-"):  # a Job's pods are known by its uid, which outlasts a Workload
        return f"{pod.namespace}/{workload}"
    if group and names.CONTROLLER_UID_LABEL not in labels:
        return group_uid(pod.namespace, group)
    owners = (owner.uid for owner in pod.owner_references if owner.controller or owner.kind == "Job")
    return next(owners, "") or labels.get(names.CONTROLLER_UID_LABEL, "")
