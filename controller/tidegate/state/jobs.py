"""Jobs, and which Workload belongs to which."""

from tidegate.api.job import Job
from tidegate.api.workload import Workload
from tidegate.lifecycle.case import job_uid_of
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.mirror import workload_name


def home_of(job: ManagedJob) -> str:
    """The key that its Workload will have. The Job is looked after under this key until it has one."""
    return f"{job.metadata.namespace}/{workload_name(job.metadata)}"


class JobIndex:
    def __init__(self) -> None:
        self.by_key: dict[str, ManagedJob] = {}
        self.by_uid: dict[str, ManagedJob] = {}
        self._home: dict[str, str] = {}  # by uid
        self._lodger: dict[str, str] = {}  # the other way round
        self._workloads: dict[str, list[str]] = {}  # by uid, whether or not the Job is known

    def put(self, source: Job) -> list[str]:
        """This and the other changes return the keys that need another look."""
        uid, old = source.metadata.uid, self.by_key.get(source.metadata.key)
        affected = self.remove(source.metadata.key) if old and old.metadata.uid != uid else []
        job = self.by_key[source.metadata.key] = self.by_uid[uid] = ManagedJob(source, old)
        if uid not in self._home:
            self._lodger[self._home.setdefault(uid, home_of(job))] = uid
        return affected + self.keys_of(uid)

    def remove(self, key: str) -> list[str]:
        job = self.by_key.pop(key, None)
        if job is None:
            return []
        affected = self.keys_of(job.metadata.uid)
        del self.by_uid[job.metadata.uid], self._lodger[self._home.pop(job.metadata.uid)]
        return affected

    def relink(self, key: str, old: Workload | None, new: Workload | None) -> list[str]:
        before, after = (job_uid_of(workload) if workload else "" for workload in (old, new))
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
        return [*self._workloads.get(uid, ())] or ([self._home[uid]] if uid in self._home else [])

    def workloads_of(self, uid: str) -> list[str]:
        return self._workloads.get(uid, [])

    def homeless_at(self, key: str) -> ManagedJob | None:
        uid = self._lodger.get(key)
        return self.by_uid[uid] if uid and uid not in self._workloads else None
