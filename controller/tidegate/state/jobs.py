"""Indexes of jobs, with the Workloads that serve each, and of their pods that still occupy quota."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from tidegate.api import names
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.pod import Pod
from tidegate.api.workload import Workload
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob, group_uid, job_key
from tidegate.integrations.integration import Integration
from tidegate.integrations.pods.group import PodGroup
from tidegate.integrations.pods.stateful_set import set_of
from tidegate.lifecycle.conditions import seconds_of
from tidegate.lifecycle.context import PodCounts
from tidegate.lifecycle.workload_sync import name_for

OVERDUE_AFTER = 30.0  # seconds past its grace period, after which a pod is taken to have stopped

_NO_PODS = PodCounts()
_NONE_RUNNING: Counter[str] = Counter()


def workload_key_for(job: GenericJob) -> str:
    """The key that the job's Workload will have. Until it has one, the job is reconciled under this key."""
    return f"{job.metadata.namespace}/{name_for(job)}"


class JobIndex:
    """The jobs and their Workloads. Each method that changes it returns the keys of the Workloads to reconcile."""

    def __init__(self) -> None:
        self.frameworks = Frameworks()
        self.by_key: dict[str, GenericJob] = {}  # by `job_key`
        self.by_uid: dict[str, GenericJob] = {}
        self._uid_for: dict[str, str] = {}  # by the result of `workload_key_for`
        self._workloads: dict[str, list[str]] = {}  # by uid, whether or not the job is known
        self._group_of: dict[str, str] = {}  # by a member's key: its group's
        self._members: dict[str, dict[str, Object]] = {}  # by a group's key, then by a member's
        self._stale_groups: dict[str, Integration] = {}

    def source(self, kind: Kind[Any], key: str) -> Object | None:
        """The object of that kind and namespace/name, whether it is a job or a member of one."""
        if (key := job_key(kind, key)) in self._group_of:
            return self._members[self._group_of[key]][key]
        return job.source if (job := self.by_key.get(key)) and key not in self._members else None

    def job_of(self, kind: Kind[Any], key: str) -> GenericJob | None:
        """The job that the object of that kind and namespace/name is, or is a member of."""
        key = job_key(kind, key)
        return self.by_key.get(self._group_of.get(key, key))

    def put(self, source: Object) -> list[str]:
        """Take in an object. If it is a member of a group, that takes effect with `read_groups`."""
        integration, metadata = self.frameworks.by_model[type(source)], source.metadata
        key = job_key(integration.kind, metadata.key)
        if not (group := integration.group_of(source)):
            self._leave_group(key)
            return self._replace(key, integration.read(source, self.by_key.get(key)))
        affected = self.remove(key) if self._group_of.get(key) != group else []
        self._members.setdefault(group, {})[key] = source
        self._group_of[key], self._stale_groups[group] = group, integration
        return affected

    def remove(self, key: str) -> list[str]:
        self._leave_group(key)
        # A StatefulSet has the key of the group that it is in, which is read again without it.
        return [] if key in self._members else self._drop(key)

    def _drop(self, key: str) -> list[str]:
        if (job := self.by_key.pop(key, None)) is None:
            return []
        affected = self.keys_of(job.metadata.uid)
        del self.by_uid[job.metadata.uid]
        self._uid_for.pop(workload_key_for(job), None)
        return affected

    def exchange(self, job: GenericJob) -> None:
        """Keep this reading instead of one that says the same."""
        self.by_key[job.key] = self.by_uid[job.metadata.uid] = job

    def read_groups(self, can_wait: Callable[[str], bool] = lambda _: False) -> list[str]:
        """Read each group whose members have changed, once however many have, unless its Workload's key `can_wait`."""
        affected = []
        for key in [*reversed(self._stale_groups)]:
            if (job := self.by_key.get(key)) and any(map(can_wait, self.workloads_of(job.metadata.uid))):
                continue
            integration = self._stale_groups.pop(key)
            if members := self._members.get(key):
                affected += self._replace(key, integration.read_group([*members.values()], self.by_key.get(key)))
            else:
                affected += self._drop(key)
        return affected

    def _replace(self, key: str, job: GenericJob) -> list[str]:
        uid, old = job.metadata.uid, self.by_key.get(key)
        affected = self._drop(key) if old and old.metadata.uid != uid else []
        self.by_key[key] = self.by_uid[uid] = job
        if not old or old.metadata.uid != uid:
            self._uid_for[workload_key_for(job)] = uid
        return affected + self.keys_of(uid)

    def _leave_group(self, key: str) -> None:
        if (group := self._group_of.pop(key, None)) is not None:
            self._stale_groups[group] = self.frameworks.by_model[type(self._members[group].pop(key))]
            if not self._members[group]:
                del self._members[group]

    def relink(self, key: str, old: Workload | None, new: Workload | None) -> list[str]:
        """Note which job a changed Workload serves."""
        before, after = (self.frameworks.job_uid_of(workload) if workload else "" for workload in (old, new))
        if before == after:
            return []
        affected = self.keys_of(before) + self.keys_of(after)
        if before:
            self._workloads[before].remove(key)
            if not self._workloads[before]:
                del self._workloads[before]
        if after:
            self._workloads.setdefault(after, []).append(key)
        return affected + self.keys_of(before)

    def keys_of(self, uid: str) -> list[str]:
        """The keys under which the job is reconciled."""
        return [*self._workloads.get(uid, ())] or ([workload_key_for(self.by_uid[uid])] if uid in self.by_uid else [])

    def workloads_of(self, uid: str) -> list[str]:
        return self._workloads.get(uid, [])

    def job_without_workload(self, key: str) -> GenericJob | None:
        uid = self._uid_for.get(key)
        return self.by_uid[uid] if uid and uid not in self._workloads else None


class PodIndex:
    """The pods that occupy quota. Each change returns what they are counted under: uids, or Workloads' keys."""

    def __init__(self, stop_timeout: float) -> None:
        self._stop_timeout = stop_timeout
        self._owners: dict[str, tuple[str, str]] = {}  # by pod: its job's uid, and its pod set
        self._running: dict[str, Counter[str]] = {}  # by job, then by pod set
        self._stopping: dict[str, dict[str, float]] = {}  # by job, then by pod: when it no longer counts

    def keys(self) -> Iterable[str]:
        return self._owners.keys()

    def put(self, pod: Pod) -> set[str]:
        key, metadata, labels = pod.metadata.key, pod.metadata, pod.metadata.labels
        known, pod_set = self._owners.get(key), sys.intern(labels.get(names.POD_SET_LABEL, ""))
        job = _counted_under(metadata) or (known and known[0])
        if not job or pod.status.phase in ("Succeeded", "Failed"):
            return self.remove(key)
        if known == (job, pod_set) and not metadata.deletion_timestamp and key not in self._stopping.get(job, ()):
            return set()
        changed = self.remove(key) | {job}
        self._owners[key] = job, pod_set
        if metadata.deletion_timestamp:
            self._stopping.setdefault(job, {})[key] = self._counts_until(metadata)
        else:
            self._running.setdefault(job, Counter())[pod_set] += 1
        return changed

    def remove(self, key: str) -> set[str]:
        if key not in self._owners:
            return set()
        job, pod_set = self._owners.pop(key)
        if self._stopping.get(job, {}).pop(key, None) is None:
            self._running[job][pod_set] -= 1
            if not self._running[job].total():
                del self._running[job]
        elif not self._stopping[job]:
            del self._stopping[job]
        return {job}

    def of(self, job_uid: str, now: float, workload_key: str = "") -> PodCounts:
        """Count a job's pods, with those that name its Workload."""
        found = [job for job in (job_uid, workload_key) if job in self._running or job in self._stopping]
        if not found:
            return _NO_PODS
        live: dict[str, int] = {}
        for job in found:
            for pod_set, count in self._running.get(job, _NONE_RUNNING).items():
                live[pod_set] = live.get(pod_set, 0) + count
        running = sum(live.values())
        stopping = {key: at for job in found for key, at in self._stopping.get(job, {}).items() if at > now}
        for _, pod_set in map(self._owners.__getitem__, stopping):
            live[pod_set] = live.get(pod_set, 0) + 1
        return PodCounts(running, len(stopping), min(stopping.values(), default=math.inf), live)

    def with_members(self, counts: PodCounts, job: PodGroup, now: float) -> PodCounts:
        """The larger of these counts and the group's own. They come from two watches, and either may be behind."""
        stopping = [(pod, at) for pod in job.by_state["stopping"] if (at := self._counts_until(pod.metadata)) > now]
        live = job.count("running") + Counter(job.pod_set_of(pod) for pod, _ in stopping)
        running, expiry = max(counts.running, len(job.running)), min([counts.next_expiry, *(at for _, at in stopping)])
        return PodCounts(running, max(counts.live, live.total()) - running, expiry, live | Counter(counts.by_pod_set))

    def _counts_until(self, deleted: ObjectMeta) -> float:
        grace_ends = seconds_of(deleted.deletion_timestamp)
        told_at = grace_ends - (deleted.deletion_grace_period_seconds or 0)
        return min(grace_ends + OVERDUE_AFTER, told_at + self._stop_timeout)

    def count(self, pods: Iterable[Pod], job_uid: str, now: float, workload_key: str = "") -> PodCounts:
        """Count a job's pods in a fresh list, which is not kept."""
        index = PodIndex(self._stop_timeout)
        for pod in pods:
            index.put(pod)
        return index.of(job_uid, now, workload_key)


def _counted_under(pod: ObjectMeta) -> str:
    """The uid of a pod's job, or else the key of its Workload, or "".

    Most pods that we start carry the label that their Workload has. The rest is for a Job's, and for Kueue's.
    """
    labels, annotations = pod.labels, pod.annotations
    if uid := labels.get(names.JOB_UID_LABEL):
        return uid
    group = labels.get(names.POD_GROUP_LABEL) or annotations.get(names.POD_GROUP_LABEL)
    if names.MANAGED_LABEL in labels:
        return owner.uid if (owner := set_of(pod)) else group_uid(pod.namespace, group) if group else pod.uid
    # A Job's own pods are known by its uid, which outlasts any one Workload.
    if (workload := annotations.get(names.WORKLOAD_ANNOTATION)) and not workload.startswith("job-"):
        return f"{pod.namespace}/{workload}"
    if group and names.CONTROLLER_UID_LABEL not in labels:
        return group_uid(pod.namespace, group)
    owners = (owner.uid for owner in pod.owner_references if owner.controller or owner.kind == "Job")
    return next(owners, "") or labels.get(names.CONTROLLER_UID_LABEL, "")
