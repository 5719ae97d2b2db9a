"""Chooses the next requests for one Workload: a step of its lifecycle, or the write of what was decided."""

from dataclasses import replace
from typing import NamedTuple

from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.kinds import CLUSTER_QUEUE, WORKLOAD
from tidegate.api.meta import OwnerReference
from tidegate.api.names import FINALIZER
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Recount, Reread, Step, Write, set_finalizer, set_status
from tidegate.integrations.generic import TemplateDropped
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.decisions import with_decisions
from tidegate.lifecycle.metering import metered
from tidegate.lifecycle.next_step import first_step, next_step
from tidegate.scheduling import Admit, Decision, Pause
from tidegate.state.accounts import Accounts
from tidegate.state.cluster import ClusterState
from tidegate.state.counters import pod_share
from tidegate.state.events import REPEAT_AFTER, EventRecorder
from tidegate.state.store import WorkloadState

OWNER_RECHECK = 1.0


class Task(NamedTuple):
    """A request to send. Each gets one answer: a call of `succeeded`, `outdated`, `failed` or `recounted`."""

    record: WorkloadState | None  # None for a queue or other catalogued object
    request: Write | Recount | Reread
    decisions: tuple[Decision, ...] = ()
    before: Workload | None = None


class TaskPlanner:
    def __init__(self, state: ClusterState, accounts: Accounts, events: EventRecorder) -> None:
        self._state = state
        self._store = state.store
        self._accounts = accounts
        self._events = events
        self._protecting: dict[str, list[str]] = {}  # by ClusterQueue: the Workloads that wait for its finalizer

    def tasks_for(self, record: WorkloadState, now: float) -> list[Task]:
        """The requests to send for a record that has none in flight."""
        try:
            return self._reconcile(record, now)
        except TemplateDropped as dropped:
            return [Task(record, Reread(dropped.job.kind, dropped.job.metadata))]

    def finalizer_answered(self, queue: str) -> None:
        """Mark the Workloads that waited for the write of that ClusterQueue's finalizer."""
        self._store.mark(self._protecting.pop(queue, ()))

    def _reconcile(self, record: WorkloadState, now: float) -> list[Task]:
        workload = record.workload
        if workload is None:
            return self._as_tasks(record, self._tidy(record, "", now) or self._first_step(record), now)
        if record.needs_reread:
            return [Task(record, Reread(WORKLOAD, workload.metadata))]
        context = self._state.context(record, workload, now)
        record.recounted = None
        if context.job is None and self._is_unlisted(context.owner):
            return []
        missed_end = self._accounts.missed_end(context, self._store.jobs.by_uid.get(context.job_uid))
        step = self._step(record, context)
        self._state.wake(record, context.wake_at)
        if isinstance(step, Write):
            step = metered(step, context, missed_end)
            if step.kind is WORKLOAD and _removes_finalizer(step):
                self._accounts.release(record.key, now)
        if step or not record.decisions:
            return self._as_tasks(record, step, now)
        queue = self._unprotected_queue(record.decisions[0])
        if queue:
            return self._protect(queue, record)
        return self._decided(record, context)

    def _step(self, record: WorkloadState, context: ReconcileContext) -> Step | None:
        """The step of the lifecycle. If there is none, the scheduler's decision is written."""
        if record.decisions:
            # Before an admission the Workload is made true to its job, which may void the decision.
            return next_step(context) if isinstance(record.decisions[0], Admit) else None
        step = next_step(context)
        if step and not isinstance(step, Event):
            return step
        return self._tidy(record, context.job_uid, context.now) or step or self._name_taken(record)

    def _unprotected_queue(self, decision: Decision) -> ClusterQueue | None:
        """The ClusterQueue of an admission, if it still lacks the finalizer that keeps it while it is in use."""
        if not isinstance(decision, Admit):
            return None
        queue = self._state.catalog.cluster_queues.get(decision.queue)
        if queue is None or FINALIZER in queue.metadata.finalizers:
            return None
        return queue

    def _protect(self, queue: ClusterQueue, record: WorkloadState) -> list[Task]:
        """Add the finalizer before the admission is written. One Workload does so, and the others wait for it."""
        waiting = self._protecting.setdefault(queue.metadata.name, [])
        waiting.append(record.key)
        write = set_finalizer(CLUSTER_QUEUE, queue.metadata, True)
        if write and len(waiting) == 1:
            return [Task(record, write)]
        return []

    def _tidy(self, record: WorkloadState, served: str, now: float) -> list[Write]:
        """The writes that the jobs under this key need of us, whether or not they are still queued."""
        jobs = self._store.jobs
        writes = []
        for job, workload in (
            (jobs.by_uid.get(served), record.workload),
            (jobs.job_without_workload(record.key), None),
        ):
            if job:
                is_child = self._state.catalog.is_child(job.kind, job.metadata)
                if is_child is None and job.is_group:
                    self._state.wake(record, now + OWNER_RECHECK)  # an owner that appears marks only single objects
                writes += job.tidy(workload, is_child, self._store.workloads_charged_for)
        return writes

    def _name_taken(self, record: WorkloadState) -> Step | None:
        """The step for a pod group that is named after an existing Workload, which only a prebuilt one may be."""
        job = self._store.jobs.job_without_workload(record.key)
        if job is None or not job.is_group:
            return None
        if job.prebuilt_name:
            return self._first_step(record)
        message = f"The pod group cannot be queued: the Workload {job.metadata.name} exists, and is not its own"
        return Event(job.kind, job.subject, "Pending", message, warning=True, topic="stuck")

    def _is_unlisted(self, owner: OwnerReference | None) -> bool:
        """Whether the owner's kind has not been listed yet, so that a missing job proves nothing."""
        if owner is None:
            return False
        integration = self._store.frameworks.of_owner(owner)
        return integration is not None and integration.kind in self._store.unlisted

    def _first_step(self, record: WorkloadState) -> Step | None:
        job = self._store.jobs.job_without_workload(record.key)
        if job is None or not self._state.catalog.manages(job):
            return None
        prebuilt = None
        if job.prebuilt_name:
            key = f"{job.metadata.namespace}/{job.prebuilt_name}"
            self._store.awaited.setdefault(key, set()).add(record.key)
            if key in self._store.records:
                prebuilt = self._store.records[key].workload
        return first_step(job, prebuilt, self._state.catalog)

    def _decided(self, record: WorkloadState, context: ReconcileContext) -> list[Task]:
        """The write that stores the scheduler's decisions in the Workload's status."""
        status, events = with_decisions(context, record.decisions)
        first = record.decisions[0]
        if isinstance(first, Admit):
            queue = self._state.readout.find_queue(first.queue)
            status = replace(status, pod_share=pod_share(self._state.shape(record, context.workload), queue))
        write = set_status(context.workload, status, *events)
        if write is None:
            assert isinstance(first, Pause), "only a pause can end before its beginning is stored"
            record.decisions = ()
            self._store.dirty[record.key] = None  # its lifecycle was put off for them
            return []
        return [Task(record, metered(write, context), record.decisions, context.workload)]

    def _as_tasks(self, record: WorkloadState, step: Step | None, now: float) -> list[Task]:
        if isinstance(step, Event):
            if record.note_event(step.message, now):
                self._events.add(step, now)
            self._state.wake(record, record.last_event.at + REPEAT_AFTER)
            return []
        if not step:
            return []
        requests = step if isinstance(step, list) else [step]
        return [Task(record, request, before=record.workload) for request in requests]


def _removes_finalizer(write: Write) -> bool:
    metadata = write.body.get("metadata", {})
    return "finalizers" in metadata and FINALIZER not in metadata["finalizers"]
