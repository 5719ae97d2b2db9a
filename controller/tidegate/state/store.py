"""The latest known version of every object, and a note of which Workloads each change bears on.

Objects come from two sources that race: watches, and the answers to our own requests.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tidegate.api import kinds
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.configuration import Configuration
from tidegate.api.job import Job
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object, ObjectMeta, is_true
from tidegate.api.names import QUEUE_LABEL
from tidegate.api.pod import Pod
from tidegate.api.workload import Workload
from tidegate.state.catalog import Catalog
from tidegate.state.jobs import JobIndex
from tidegate.state.pods import PodIndex
from tidegate.state.record import Record

DELETIONS_REMEMBERED = 8192

Identity = tuple[type[Object], str]


@dataclass
class Store:
    configuration: Configuration
    records: dict[str, Record] = field(default_factory=dict)
    jobs: JobIndex = field(default_factory=JobIndex)
    dirty: dict[str, None] = field(default_factory=dict)  # keys of records
    touched: set[Identity] = field(default_factory=set)  # catalogued objects that changed in any way
    redefined: set[Identity] = field(default_factory=set)  # those of them whose meaning changed
    awaited: dict[str, set[str]] = field(default_factory=dict)  # prebuilt Workloads, and the records that wait for them

    def __post_init__(self) -> None:
        self.catalog = Catalog(self.configuration)
        self.pods = PodIndex(self.configuration.pod_stop_timeout)
        self._ahead: dict[Identity, int] = {}  # versions from answers, which the watch has yet to reach
        self._deleted: dict[str, None] = {}

    def put(self, obj: Object) -> None:
        """From a watch or its list."""
        if isinstance(obj, Pod):
            self._mark_jobs(self.pods.put(obj))
            return
        identity = type(obj), obj.metadata.key
        if (ahead := self._ahead.get(identity)) is not None:
            version = _version(obj.metadata)
            if version >= ahead:
                del self._ahead[identity]
            if version <= ahead:
                return
        if obj.metadata.uid not in self._deleted:
            self._replace(kinds.BY_MODEL[type(obj)], identity[1], obj)

    def learn(self, obj: Object) -> None:
        """From the answer to a request."""
        kind, key, version = kinds.BY_MODEL[type(obj)], obj.metadata.key, _version(obj.metadata)
        known = self.get(kind, key)
        if obj.metadata.uid not in self._deleted and (known is None or _version(known.metadata) < version):
            self._replace(kind, key, obj)
            if self.get(kind, key):
                self._ahead[kind.model, key] = version

    def remove(self, kind: Kind[Any], metadata: ObjectMeta) -> None:
        if kind is kinds.POD:
            self._mark_jobs(self.pods.remove(metadata.key))
            return
        if metadata.uid:
            self._deleted[metadata.uid] = None
        if len(self._deleted) > 2 * DELETIONS_REMEMBERED:
            self._deleted = dict.fromkeys(list(self._deleted)[DELETIONS_REMEMBERED:])
        known = self.get(kind, metadata.key)
        if known and known.metadata.uid == metadata.uid:
            self._forget(kind, metadata.key)

    def retain(self, kind: Kind[Any], keys: set[str]) -> None:
        """After a full list: drop what it did not have."""
        for key in [key for key in self._keys(kind) if key not in keys]:
            if kind is kinds.POD:
                self._mark_jobs(self.pods.remove(key))
            elif kind is kinds.WORKLOAD and (Workload, key) in self._ahead:
                self.records[key].doubted = True  # we may have made it while the list was under way
                self.dirty[key] = None
            else:
                self._forget(kind, key)

    def get(self, kind: Kind[Any], key: str) -> Object | None:
        if kind is kinds.WORKLOAD:
            return record.workload if (record := self.records.get(key)) else None
        if kind is kinds.JOB:
            return job.source if (job := self.jobs.by_key.get(key)) else None
        return self.catalog.all(kind).get(key)

    def mark(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.dirty[key] = None

    def _keys(self, kind: Kind[Any]) -> Iterable[str]:
        if kind is kinds.WORKLOAD:
            return (key for key, record in self.records.items() if record.workload)
        if kind is kinds.JOB:
            return self.jobs.by_key
        return self.pods.keys() if kind is kinds.POD else self.catalog.all(kind)

    def _forget(self, kind: Kind[Any], key: str) -> None:
        self._ahead.pop((kind.model, key), None)
        self._replace(kind, key, None)

    def _replace(self, kind: Kind[Any], key: str, obj: Any) -> None:
        if kind is kinds.WORKLOAD:
            self._replace_workload(key, obj)
        elif kind is kinds.JOB:
            self.mark(self.jobs.put(obj) if obj and self._may_be_ours(obj) else self.jobs.remove(key))
        else:
            self.touched.add((kind.model, key))
            if _meaning(self.catalog.replace(kind, key, obj)) != _meaning(obj):
                self.redefined.add((kind.model, key))

    def _replace_workload(self, key: str, new: Workload | None) -> None:
        record = self.records.get(key) or self.records.setdefault(key, Record(key))
        old, record.workload = record.workload, new
        if not (old and new and (old.metadata.uid, old.spec) == (new.metadata.uid, new.spec)):
            record.shape = None
        self.dirty[key] = None
        self.mark(self.jobs.relink(key, old, new))
        self.mark(self.awaited.pop(key, ()))

    def _may_be_ours(self, job: Job) -> bool:
        return QUEUE_LABEL in job.metadata.labels or self.configuration.manage_jobs_without_queue_name

    def _mark_jobs(self, uids: set[str]) -> None:
        for uid in uids:
            self.mark(self.jobs.workloads_of(uid))


def _version(metadata: ObjectMeta) -> int:
    return int(metadata.resource_version or 0)


def _meaning(obj: Object | None) -> object:
    """All of a catalogued object that decisions depend on."""
    if obj is None:
        return None
    content = [getattr(obj, name, None) for name in ("spec", "value", "global_default", "overhead")]
    active = isinstance(obj, AdmissionCheck) and is_true(obj.status.conditions, "Active")
    return content, active, obj.metadata.labels, obj.metadata.deletion_timestamp
