"""Which pods of each Job still occupy quota."""

import math
from collections.abc import Iterable

from tidegate.api.kinds import JOB
from tidegate.api.pod import Pod
from tidegate.lifecycle.case import Pods
from tidegate.lifecycle.conditions import moment

JOB_UID_LABEL = "batch.kubernetes.io/controller-uid"  # unlike the owner reference, it survives orphaning
OVERDUE_AFTER = 30.0  # seconds past its grace period, after which a pod is taken to have stopped

_NONE = Pods()


class PodIndex:
    def __init__(self, stop_timeout: float) -> None:
        self._stop_timeout = stop_timeout
        self._job_of: dict[str, str] = {}
        self._running: dict[str, int] = {}
        self._stopping: dict[str, dict[str, float]] = {}  # by Job, each pod with the time at which we give up on it

    def keys(self) -> Iterable[str]:
        return self._job_of.keys()

    def put(self, pod: Pod) -> set[str]:
        """Returns the uids of the Jobs that this changes."""
        key, metadata = pod.metadata.key, pod.metadata
        owners = (owner.uid for owner in metadata.owner_references if owner.kind == JOB.kind)
        job = next(owners, None) or metadata.labels.get(JOB_UID_LABEL) or self._job_of.get(key)
        if not job or pod.status.phase in ("Succeeded", "Failed"):
            return self.remove(key)
        if self._job_of.get(key) == job and not metadata.deletion_timestamp and key not in self._stopping.get(job, ()):
            return set()
        changed = self.remove(key) | {job}
        self._job_of[key] = job
        if metadata.deletion_timestamp:
            grace_ends = moment(metadata.deletion_timestamp)
            told_at = grace_ends - (metadata.deletion_grace_period_seconds or 0)
            self._stopping.setdefault(job, {})[key] = min(grace_ends + OVERDUE_AFTER, told_at + self._stop_timeout)
        else:
            self._running[job] = self._running.get(job, 0) + 1
        return changed

    def remove(self, key: str) -> set[str]:
        job = self._job_of.pop(key, None)
        if job is None:
            return set()
        if self._stopping.get(job, {}).pop(key, None) is None:
            self._running[job] -= 1
            if not self._running[job]:
                del self._running[job]
        elif not self._stopping[job]:
            del self._stopping[job]
        return {job}

    def of(self, job_uid: str, now: float) -> Pods:
        if job_uid not in self._running and job_uid not in self._stopping:
            return _NONE
        expiries = [expiry for expiry in self._stopping.get(job_uid, {}).values() if expiry > now]
        return Pods(self._running.get(job_uid, 0), len(expiries), min(expiries, default=math.inf))

    def count(self, pods: Iterable[Pod], job_uid: str, now: float) -> Pods:
        """The same for a fresh list of pods, which is not kept."""
        index = PodIndex(self._stop_timeout)
        for pod in pods:
            index.put(pod)
        return index.of(job_uid, now)
