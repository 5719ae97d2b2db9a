"""The index of jobs, with the Workloads that serve each."""

from collections.abc import Callable, Iterator
from typing import Any

from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.api.workload import Workload
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob, earlier_job_uids, job_key
from tidegate.integrations.integration import Integration
from tidegate.lifecycle.workload_sync import name_for


def workload_key_for(job: GenericJob) -> str:
    """The key that the job's Workload will have. Until it has one, the job is reconciled under this key."""
    return f"{job.metadata.namespace}/{name_for(job)}"


class JobIndex:
    """The jobs and their Workloads. Each method that changes it returns the keys of the Workloads to reconcile."""

    def __init__(self, frameworks: Frameworks) -> None:
        self.frameworks = frameworks
        self.by_key: dict[str, GenericJob] = {}  # by `job_key`
        self.by_uid: dict[str, GenericJob] = {}
        self._uid_for: dict[str, str] = {}  # by the result of `workload_key_for`
        self._workloads: dict[str, list[str]] = {}  # by uid, whether or not the job is known
        self._heirs: dict[str, str] = {}  # by the uid of a job that is gone: the Workload that has taken over its pods
        self._group_of: dict[str, str] = {}  # by a member's key: its group's
        self._members: dict[str, dict[str, Object]] = {}  # by a group's key, then by a member's
        self._stale_groups: dict[str, Integration] = {}

    def source(self, kind: Kind[Any], key: str) -> Object | None:
        """The object of that kind and namespace/name, whether it is a job or a member of one."""
        key = job_key(kind, key)
        if key in self._group_of:
            return self._members[self._group_of[key]][key]
        job = self.by_key.get(key)
        if job is None or key in self._members:  # the reading of a StatefulSet outlasts the set while it has pods
            return None
        return job.source

    def sources(self) -> Iterator[Object]:
        """Yield each object that is a job, or a member of one."""
        for key, job in self.by_key.items():
            if key in self._members:
                yield from self._members[key].values()
            else:
                yield job.source

    def job_of(self, kind: Kind[Any], key: str) -> GenericJob | None:
        """The job that the object of that kind and namespace/name is, or is a member of."""
        key = job_key(kind, key)
        return self.by_key.get(self._group_of.get(key, key))

    def put(self, source: Object) -> list[str]:
        """Take in an object. If it is a member of a group, that takes effect with `read_groups`."""
        integration = self.frameworks.by_model[type(source)]
        key = job_key(integration.kind, source.metadata.key)
        group = integration.group_of(source)
        if not group:
            self._leave_group(key)
            return self._replace(key, integration.read(source, self.by_key.get(key)))
        affected = []
        if self._group_of.get(key) != group:
            affected = self.remove(key)
        self._members.setdefault(group, {})[key] = source
        self._group_of[key] = group
        self._stale_groups[group] = integration
        return affected

    def remove(self, key: str) -> list[str]:
        self._leave_group(key)
        if key in self._members:  # a StatefulSet has the key of the group that it is in, which is read again without it
            return []
        return self._drop(key)

    def _drop(self, key: str) -> list[str]:
        job = self.by_key.pop(key, None)
        if job is None:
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
            job = self.by_key.get(key)
            if job and any(map(can_wait, self.workloads_of(job.metadata.uid))):
                continue
            integration = self._stale_groups.pop(key)
            members = self._members.get(key)
            if members:
                affected += self._replace(key, integration.read_group([*members.values()], self.by_key.get(key)))
            else:
                affected += self._drop(key)
        return affected

    def _replace(self, key: str, job: GenericJob) -> list[str]:
        uid = job.metadata.uid
        old = self.by_key.get(key)
        affected = []
        if old is None or old.metadata.uid != uid:
            affected = self._drop(key)
            self._uid_for[workload_key_for(job)] = uid
        self.by_key[key] = self.by_uid[uid] = job
        return affected + self.keys_of(uid)

    def _leave_group(self, key: str) -> None:
        group = self._group_of.pop(key, None)
        if group is None:
            return
        member = self._members[group].pop(key)
        self._stale_groups[group] = self.frameworks.by_model[type(member)]
        if not self._members[group]:
            del self._members[group]

    def relink(self, key: str, old: Workload | None, new: Workload | None) -> list[str]:
        """Note which job a changed Workload serves."""
        for uid in earlier_job_uids(old):
            self._heirs.pop(uid, None)
        for uid in earlier_job_uids(new):
            self._heirs[uid] = key
        before = self.frameworks.job_uid_of(old) if old else ""
        after = self.frameworks.job_uid_of(new) if new else ""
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
        if uid in self._workloads:
            return [*self._workloads[uid]]
        if uid in self.by_uid:
            return [workload_key_for(self.by_uid[uid])]
        return []

    def workloads_of(self, uid: str) -> list[str]:
        return self._workloads.get(uid, [])

    def charged_for(self, uid: str) -> list[str]:
        """The keys of the Workloads that are charged for the pods with this uid."""
        if uid in self._heirs:
            return [*self.workloads_of(uid), self._heirs[uid]]
        return [*self.workloads_of(uid)]

    def job_without_workload(self, key: str) -> GenericJob | None:
        uid = self._uid_for.get(key)
        if uid is None or uid in self._workloads:
            return None
        return self.by_uid[uid]
