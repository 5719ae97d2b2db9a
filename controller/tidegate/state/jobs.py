"""The index of jobs, with the Workloads that serve each."""

from collections.abc import Callable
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

    def __init__(self) -> None:
        self.frameworks = Frameworks()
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
        for uid in earlier_job_uids(old):
            self._heirs.pop(uid, None)
        for uid in earlier_job_uids(new):
            self._heirs[uid] = key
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

    def charged_for(self, uid: str) -> list[str]:
        """The keys of the Workloads that are charged for the pods with this uid."""
        heirs = [self._heirs[uid]] if uid in self._heirs else []
        return self.workloads_of(uid) + heirs

    def job_without_workload(self, key: str) -> GenericJob | None:
        uid = self._uid_for.get(key)
        return self.by_uid[uid] if uid and uid not in self._workloads else None
