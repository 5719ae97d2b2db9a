"""The latest known version of every object, and a note of which Workloads each change bears on.

Objects come from two sources that race: watches, and the answers to our own requests.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tidegate.api import kinds, node
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.configuration import Configuration
from tidegate.api.job import Job
from tidegate.api.kinds import Kind
from tidegate.api.live_pod import Pod
from tidegate.api.meta import Object, ObjectMeta, is_true
from tidegate.api.workload import Workload
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob, PodCounts, job_key
from tidegate.lifecycle.context import Noticed, RefusedCreation
from tidegate.scheduling import Decision, workload_key
from tidegate.scheduling.view import Wait
from tidegate.state.catalog import Catalog
from tidegate.state.counters import Contribution
from tidegate.state.cron_runs import CronRuns
from tidegate.state.events import REPEAT_AFTER
from tidegate.state.jobs import JobIndex
from tidegate.state.pods import PodIndex
from tidegate.state.shape import Shape
from tidegate.state.trimming import is_stub, share_templates, stub_of, trimmed_job
from tidegate.state.unlabelled import UnlabelledJobs

DELETIONS_REMEMBERED = 8192
REFUSALS_TRIED = 3

Identity = tuple[type[Object], str]


class LastEvent(NamedTuple):
    """The last Event about a Workload's wait."""

    message: str = ""
    at: float = 0.0


_NO_EVENT = LastEvent()


@dataclass(slots=True, eq=False)
class WorkloadState:
    """The record of one Workload, or of a job that has none yet. A restart rebuilds all that matters of it."""

    key: str
    workload: Workload | None = None
    shape: Shape | None = None  # cached until the spec changes

    # What was last read from it: for the scheduler (None forces the next `sync` to tell it again), and for statuses.
    facts: tuple[object, ...] | None = None
    obstacle: Wait | None = None  # what keeps it out of the queue
    contribution: Contribution | None = None

    # Requests. It has one step under way at a time, so that each step is chosen on the answer to the last.
    # `decisions` are assumed by the scheduler and not yet stored. They wait here while another step is under way, and
    # are void if the Workload's facts change meanwhile. Once they are sent, `sync` leaves the record alone, since the
    # stored status would undo the assumption. Any answer clears them, and `sync` then tells the scheduler what holds.
    decisions: tuple[Decision, ...] = ()
    in_flight: int = 0  # requests that are not yet answered
    writing_decisions: bool = False
    recounted: PodCounts | None = None  # the answer to a Recount, good for the next step only
    needs_reread: bool = False  # a list lacked it, but we may have made it while that list was under way
    pods_added_at: float = 0.0

    wake_at: float = math.inf
    failures: int = 0  # in a row
    retry_at: float = 0.0  # until then only decisions are written, and the scheduler does not count on it
    last_event: LastEvent = _NO_EVENT
    refused_creation: RefusedCreation | None = None
    undone: int = 0  # recent writes that were accepted but had no effect
    noticed: dict[str, Noticed] = field(default_factory=dict)  # see `ReconcileContext.has_lasted`

    # Writes to its job that fail. They are forgotten once it has started or grown, or the status has moved on.
    job_failing_since: float = math.inf
    refusals: int = 0
    refusal: str = ""  # the cause, once there have been too many for chance

    def note_job_failure(self, cause: str, now: float, *, refused: bool) -> None:
        self.job_failing_since = min(self.job_failing_since, now)
        if refused:
            self.refusals += 1
            if self.refusals >= REFUSALS_TRIED:
                self.refusal = cause

    def forget_job_failures(self) -> None:
        self.job_failing_since = math.inf
        self.refusals = 0
        self.refusal = ""

    def note_event(self, message: str, now: float) -> bool:
        """Make this the last Event, and return True, unless the same was said a short while ago."""
        if message == self.last_event.message and now < self.last_event.at + REPEAT_AFTER:
            return False
        self.last_event = LastEvent(message, now)
        return True

    def keep_only_stub(self) -> None:
        """Replace the Workload by its stub, if no more of it can be needed."""
        stub = stub_of(self.workload) if self.workload else None
        if stub:
            self.workload = stub
            self.shape = None
            self.last_event = _NO_EVENT


@dataclass
class Store:
    configuration: Configuration
    records: dict[str, WorkloadState] = field(default_factory=dict)
    dirty: dict[str, None] = field(default_factory=dict)  # the keys of the records to reconcile
    touched: set[Identity] = field(default_factory=set)  # catalogued objects that changed in any way
    redefined: set[Identity] = field(default_factory=set)  # those of them whose meaning changed
    awaited: dict[str, set[str]] = field(default_factory=dict)  # prebuilt Workloads, and the records that wait for them

    def __post_init__(self) -> None:
        self.catalog = Catalog(self.configuration)
        self.frameworks = self.catalog.frameworks
        self.jobs = JobIndex(self.frameworks)
        self.cron_runs = CronRuns()
        self.unlisted: set[Kind[Any]] = set()  # enabled kinds that cannot be read; their Workloads are left as they are
        self.pods = PodIndex(self.configuration.pod_stop_timeout, self.catalog.owners)
        self.nodes = self.catalog.nodes
        self.children = self.catalog.children
        self.unlabelled = UnlabelledJobs(self.catalog)
        self.trims_on_arrival = False  # in a controller that does not lead, which takes no step
        self._has_listed_workloads = False
        self._ahead: dict[Identity, int] = {}  # versions from answers, which the watch has yet to reach
        self._deleted: dict[str, None] = {}

    def put(self, obj: Object) -> None:
        """Take in an object from a watch or its list."""
        if isinstance(obj, Pod):
            self._mark_jobs(self.pods.put(obj))
            return
        if isinstance(obj, node.Node | node.Pod):
            self.mark(self.nodes.put(obj))
            return
        key = obj.metadata.key
        ahead = self._ahead.get((type(obj), key))
        if ahead is not None:
            if obj.metadata.version >= ahead:
                del self._ahead[type(obj), key]
            if obj.metadata.version <= ahead:
                return
        if obj.metadata.uid in self._deleted:
            return
        self._replace(kinds.BY_MODEL[type(obj)], key, obj)
        if self.trims_on_arrival and isinstance(obj, Job) and key in self.jobs.by_key:
            self._trim_job(self.jobs.by_key[key])

    def put_answer(self, obj: Object) -> None:
        """Take in an object from the answer to a request, which may be ahead of the watch."""
        if isinstance(obj, Pod):
            return  # pods are counted from the watch, and from a Recount
        if isinstance(obj, node.Pod):
            self.mark(self.nodes.put_answer(obj))
            return
        kind = kinds.BY_MODEL[type(obj)]
        key = obj.metadata.key
        version = obj.metadata.version
        known = self.get(kind, key)
        job = self.jobs.by_uid.get(obj.metadata.uid)
        if isinstance(job, BatchJob) and job.is_trimmed and job.metadata.version == version:
            self._replace(kind, key, obj)
        elif obj.metadata.uid not in self._deleted and (known is None or known.metadata.version < version):
            self._replace(kind, key, obj)
            if self.get(kind, key):
                self._ahead[kind.model, key] = version

    def remove(self, kind: Kind[Any], metadata: ObjectMeta) -> None:
        if kind is kinds.POD:
            self._mark_jobs(self.pods.remove(metadata.key))
            return
        if kind in kinds.ON_NODES:
            self.mark(self.nodes.remove(kind, metadata.key, metadata.uid))
            return
        if metadata.uid:
            self._deleted[metadata.uid] = None
        if len(self._deleted) > 2 * DELETIONS_REMEMBERED:
            self._deleted = dict.fromkeys(list(self._deleted)[DELETIONS_REMEMBERED:])
        if self._uid_of(kind, metadata.key) == metadata.uid:
            self._forget(kind, metadata.key)

    def _uid_of(self, kind: Kind[Any], key: str) -> str | None:
        """The uid of the object that is known by that key. Only the index of owners knows an unqueued job."""
        known = self.get(kind, key)
        if known:
            return known.metadata.uid
        if kind.model in self.frameworks.by_model:
            return self.catalog.owners.uid_of(kind, key)
        return None

    def retain(self, kind: Kind[Any], keys: set[str]) -> None:
        """Drop the objects that a full list did not have."""
        if kind is kinds.WORKLOAD:
            self._has_listed_workloads = True
        if kind in self.unlisted:
            self.unlisted.remove(kind)
            self.mark(self.records)
        if kind in self.nodes.unlisted:
            self.nodes.unlisted.remove(kind)
            self.redefined.add((kind.model, ""))
            self.mark(self.nodes.placed)
        if kind in kinds.PROVISIONING:
            self.set_listable(kind, True)
        for key in [key for key in self._keys(kind) if key not in keys]:
            if kind is kinds.POD:
                self._mark_jobs(self.pods.remove(key))
            elif kind in kinds.ON_NODES:
                self.mark(self.nodes.remove(kind, key))
            elif kind is kinds.WORKLOAD and (Workload, key) in self._ahead:
                self.records[key].needs_reread = True
                self.dirty[key] = None
            else:
                self._forget(kind, key)

    def forget_nodes(self) -> None:
        """Drop the nodes and their pods, which are no longer watched."""
        for kind in kinds.ON_NODES:
            self.retain(kind, set())
            self.nodes.unlisted.add(kind)
            self.redefined.add((kind.model, ""))

    def set_listable(self, kind: Kind[Any], listable: bool) -> None:
        """Say whether one of kinds.PROVISIONING can be read."""
        if self.catalog.provisioning.listable.get(kind) != listable:
            self.catalog.provisioning.listable[kind] = listable
            self._mark_checked()

    def get(self, kind: Kind[Any], key: str) -> Object | None:
        if kind is kinds.WORKLOAD:
            record = self.records.get(key)
            return record.workload if record else None
        if kind.model in self.frameworks.by_model:
            return self.jobs.source(kind, key)
        return self._others(kind).get(key)

    def workloads_charged_for(self, uid: str) -> list[Workload]:
        """The Workloads that are charged for the pods with this uid."""
        records = (self.records[key] for key in self.jobs.charged_for(uid))
        return [record.workload for record in records if record.workload]

    def mark(self, keys: Iterable[str]) -> None:
        """Have these Workloads reconciled. A scale-up has no record, so its key stands for its Workload."""
        self.dirty.update(dict.fromkeys(map(workload_key, keys)))

    def trim(self, record: WorkloadState) -> None:
        """Drop what is no longer needed of a Workload and its Job. Call it once both have been reconciled."""
        workload = record.workload
        if workload is None:
            job = self.jobs.job_without_workload(record.key)
        else:
            job = self.jobs.by_uid.get(self.frameworks.job_uid_of(workload))
            is_in_use = record.in_flight or (job and not job.outcome)
            if not is_in_use and not is_stub(workload):
                record.keep_only_stub()
        if job and not record.workload and job.outcome and job.kind is kinds.JOB:
            self.jobs.remove(job.key)  # it will get no Workload
        elif job:
            self._trim_job(job)

    def _trim_job(self, job: GenericJob) -> None:
        if not isinstance(job, BatchJob) or (job.is_trimmed and not job.outcome):
            return
        workloads = [self.records[key].workload for key in self.jobs.workloads_of(job.metadata.uid)]
        if job.outcome and workloads and all(map(is_stub, workloads)):
            self.jobs.remove(job.key)  # the index of owners still knows it
        elif not job.is_trimmed:
            self.jobs.exchange(trimmed_job(job, workloads[0] if workloads else None))

    def _keys(self, kind: Kind[Any]) -> Iterable[str]:
        if kind is kinds.WORKLOAD:
            return (key for key, record in self.records.items() if record.workload)
        if kind.model in self.frameworks.by_model:
            return self.catalog.owners.keys(kind)
        if kind in kinds.ON_NODES:
            return self.nodes.keys(kind)
        if kind is kinds.POD:
            return self.pods.keys()
        return self._others(kind)

    def _others(self, kind: Kind[Any]) -> Mapping[str, Object]:
        provisioned = self.catalog.provisioning.objects
        if kind in provisioned:
            return provisioned[kind]
        return self.catalog.all(kind)

    def _forget(self, kind: Kind[Any], key: str) -> None:
        self._ahead.pop((kind.model, key), None)
        self._replace(kind, key, None)

    def _replace(self, kind: Kind[Any], key: str, obj: Any) -> None:
        if kind is kinds.WORKLOAD:
            self._replace_workload(key, obj)
        elif kind.model in self.frameworks.by_model:
            self._replace_job(kind, key, obj)
        elif kind in self.catalog.provisioning.objects:
            self.mark(self.catalog.provisioning.replace(kind, key, obj))
        else:
            self.touched.add((kind.model, key))
            if _meaning(self.catalog.replace(kind, key, obj)) != _meaning(obj):
                self.redefined.add((kind.model, key))
                if kind in (kinds.ADMISSION_CHECK, kinds.PROVISIONING_REQUEST_CONFIG):
                    self._mark_checked()

    def _replace_job(self, kind: Kind[Any], key: str, new: Object | None) -> None:
        integration = self.frameworks.by_model[kind.model]
        if new is None or not integration.is_selected(new.metadata):  # an answer may be about one that is not ours
            self._remove_job(kind, key)
            return
        owners = self.catalog.owners
        asks = self.catalog.asks(kind, new.metadata)
        self.unlabelled.put(integration, new, is_new=owners.uid_of(kind, key) != new.metadata.uid)
        self._mark_descendants(owners.put(kind, new.metadata, asks))
        if not integration.label_selector and self._is_made_by_an_operator(new):
            self._mark_parents(self.children.put(integration.read(new)))
        else:
            self._mark_parents(self.children.remove(job_key(kind, key)))
        if asks or integration.label_selector:
            self.mark(self.jobs.put(new))
        else:
            self.mark(self.jobs.remove(job_key(kind, key)))
        if kind is kinds.JOB:
            self.cron_runs.replace(key, self.jobs.by_key.get(key))

    def _remove_job(self, kind: Kind[Any], key: str) -> None:
        self.cron_runs.replace(job_key(kind, key), None)
        self.unlabelled.remove(job_key(kind, key))
        self._mark_descendants(self.catalog.owners.remove(kind, key))
        self._mark_parents(self.children.remove(job_key(kind, key)))
        self.mark(self.jobs.remove(job_key(kind, key)))

    def _is_made_by_an_operator(self, obj: Object) -> bool:
        owner = obj.metadata.controller
        parent = self.frameworks.of_owner(owner) if owner else None
        return parent is not None and parent.makes_jobs

    def _mark_descendants(self, uids: list[str]) -> None:
        for uid in uids:
            self.mark(self.jobs.keys_of(uid))

    def _mark_parents(self, uids: list[str]) -> None:
        for uid in uids:
            self.mark(self.jobs.workloads_of(uid))

    def _replace_workload(self, key: str, new: Workload | None) -> None:
        record = self.records.get(key) or self.records.setdefault(key, WorkloadState(key))
        old = record.workload
        record.workload = new
        self.catalog.references.replace(key, new)
        if old and new and (old.metadata.uid, old.spec) == (new.metadata.uid, new.spec):
            new.spec = old.spec
            if old.status.extra_requests != new.status.extra_requests:
                record.shape = None
        else:
            record.shape = None
            if new:
                share_templates(new)
        self.dirty[key] = None
        self.mark(self.jobs.relink(key, old, new))
        self.mark(self.awaited.pop(key, ()))
        # What ended before this process began is not accounted for, so the first list need not be held whole.
        is_in_first_list = old is None and not self._has_listed_workloads
        if new and self.trims_on_arrival and (is_stub(old) or is_in_first_list):
            self.trim(record)

    def _mark_checked(self) -> None:
        """Mark the admission checks, and the Workloads that are behind one."""
        self.touched.update((AdmissionCheck, name) for name in self.catalog.all(kinds.ADMISSION_CHECK))
        self.mark(
            key for key, record in self.records.items() if record.workload and record.workload.status.admission_checks
        )

    def _mark_jobs(self, counted_under: set[str]) -> None:
        for each in counted_under:
            if each in self.records:  # the pods name a Workload, and not a job
                self.mark([each])
            else:
                self.mark(self.jobs.charged_for(each))


def _meaning(obj: Object | None) -> object:
    """All of a catalogued object that decisions depend on."""
    if obj is None:
        return None
    content = [getattr(obj, name, None) for name in ("spec", "value", "global_default", "overhead", "scheduling")]
    active = isinstance(obj, AdmissionCheck) and is_true(obj.status.conditions, "Active")
    return content, active, obj.metadata.labels, obj.metadata.deletion_timestamp
