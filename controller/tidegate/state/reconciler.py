"""Turns the state into requests, and their answers back into state. The runtime only sends them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.kinds import CLUSTER_QUEUE, PROVISIONING, WORKLOAD
from tidegate.api.live_pod import Pod
from tidegate.api.meta import Object, OwnerReference
from tidegate.api.names import FINALIZER
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Recount, Reread, Step, Write, set_finalizer, set_status, undone_field
from tidegate.integrations.generic import TemplateDropped, earlier_job_uids
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.decisions import with_decisions
from tidegate.lifecycle.metering import metered
from tidegate.lifecycle.next_step import first_step, next_step
from tidegate.lifecycle.provisioning import needs_templates, refused_creation
from tidegate.scheduling import Admit, CycleError, Decision, as_stored
from tidegate.state.accounts import Accounts
from tidegate.state.cluster import ClusterState
from tidegate.state.counters import pod_share
from tidegate.state.events import REPEAT_AFTER, EventRecorder
from tidegate.state.store import WorkloadState

FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 60.0
FREE_RETRIES = 4  # conflicts in a row before they count as failures
LONGEST_PAUSE_IN_A_RACE = 1.0
OWNER_RECHECK = 1.0


def backoff(failures: int) -> float:
    return min(FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF)


class Task(NamedTuple):
    """A request to send. Each gets one answer: a call of `succeeded`, `outdated`, `failed` or `recounted`."""

    record: WorkloadState | None  # None for a queue or other catalogued object
    request: Write | Recount | Reread
    decisions: tuple[Decision, ...] = ()
    before: Workload | None = None


class ReconcileError(NamedTuple):
    """An exception that one Workload caused. It is tried again later, and the others go on."""

    key: str
    error: Exception


class Reconciler:
    def __init__(self, state: ClusterState) -> None:
        self.state, self._store, self.events = state, state.store, EventRecorder()
        self.accounts = Accounts(state.catalog)
        self._store.trims_on_arrival = True
        self._protecting: dict[str, list[str]] = {}  # by ClusterQueue: the Workloads that wait for its finalizer

    def take_over(self) -> None:
        """Begin to lead. Call it once the state has caught up."""
        self.state.restore_usage()
        self.state.restore_preemptors()
        self.accounts.leading, self._store.trims_on_arrival = True, False
        self._store.mark(self._store.records)

    def recover(self) -> None:
        """After a round that raised half-way, drop the decisions that were not sent, and read every Workload again."""
        for record in self._store.records.values():
            record.facts = None
        self._store.mark(self._store.records)
        for uid in self._store.jobs.by_uid:
            self._store.mark(self._store.jobs.keys_of(uid))

    def follow(self, now: float) -> Iterator[ReconcileError | None]:
        """Keep the model current without deciding anything, as a standby does."""
        for record in self.state.changes(now):
            yield (error := self._sync(record, now))
            if not error:
                self._trim(record, now)
            self._drop_if_empty(record)

    def advance(self, now: float) -> Iterator[Task | ReconcileError | CycleError | None]:
        """Run one round: catch up, decide, and yield what to request. None lets the caller run other work.

        Nothing else may touch the state until the round ends.
        """
        changed: dict[WorkloadState, None] = {}
        for record in self.state.changes(now):
            changed[record] = None
            yield self._sync(record, now)
        for write in self._store.unlabelled.writes(now):
            yield Task(None, write)
        # A reservation that begins changes why others wait.
        self.state.counters.changed_cluster_queues.update(self.state.scheduler.woken_by_time(now))
        for decision in self.state.scheduler.take_turns(now):
            if isinstance(decision, CycleError):
                yield decision
            elif decision:
                stored = as_stored(decision, self.state.scheduler.workloads)
                record = self._store.records[stored.key]
                record.decisions += (stored,)
                changed.pop(record, None)
                yield from self._next_tasks(record, now)
            yield None
        for record in changed:
            yield from self._next_tasks(record, now)
            yield None
            self._drop_if_empty(record)

    def succeeded(self, task: Task, result: Object | None, now: float) -> None:
        assert isinstance(task.request, Write)
        if result:
            self._store.put_answer(result)
            if field := undone_field(task.request, result):
                self._undone(task, field, now)
                return
        for event in task.request.events:
            self.events.add(event, now)
        if record := self._close(task, now):
            record.failures = 0
            if task.request.status or task.request.adds_pods:
                record.forget_job_failures()
            if task.request.verb == "delete":
                record.retry_at = now + backoff(1)  # the watch will say what became of it

    def _undone(self, task: Task, field: str, now: float) -> None:
        if (record := task.record) and record.in_flight == 1:
            # Other writes may succeed in between, so `failures` alone would never grow.
            record.failures = record.undone if now < record.retry_at + LONGEST_BACKOFF else 0
            record.undone = record.failures + 1
        self.failed(
            task, f"the write was accepted, but did not change {field}; another webhook may undo it", now, refused=True
        )

    def outdated(self, task: Task, latest: Object | None, now: float) -> None:
        """Take in the object as it now is, after a write that found it changed or gone, or after a `Reread`."""
        assert not isinstance(task.request, Recount)
        if latest:
            self._store.put_answer(latest)
        else:
            self._store.remove(task.request.kind, task.request.target)
        if record := self._close(task, now):
            record.needs_reread = False
            record.failures += 1
            if record.failures > FREE_RETRIES:
                pause = backoff(record.failures - FREE_RETRIES)
                record.retry_at = now + (min(pause, LONGEST_PAUSE_IN_A_RACE) if latest else pause)

    def failed(self, task: Task, cause: str, now: float, *, refused: bool = False) -> None:
        """Take note of a request that failed. If it was `refused`, sending it again would not help."""
        if task.record and self._is_for_a_job(task):
            task.record.note_job_failure(cause, now, refused=refused)
        elif task.record:
            task.record.job_failing_since = math.inf  # so that the pause holds for every request
        if record := self._close(task, now):
            self._back_off(record, now)
        if isinstance(write := task.request, Write):
            job = self._store.jobs.job_without_workload(record.key) if record else None
            kind, about = (job.kind, job.subject) if job else (write.kind, write.target)
            if write.kind in PROVISIONING and record and record.workload:
                context = self.state.context(record, record.workload, now)
                message = f"Cannot {write.verb} {write.kind.kind} {write.target.name}: {cause}"
                record.refused_creation = refused_creation(context, write, message)
                self.events.add(context.event("WriteFailed", message, warning=True, topic="failed"), now)
                return
            message = f"Cannot {'create its Workload' if write.verb == 'create' else 'write to it'}: {cause}"
            self.events.add(Event(kind, about, "WriteFailed", message, warning=True, topic="failed"), now)

    def recounted(self, task: Task, job: Object | None, pods: Sequence[Pod], now: float) -> None:
        assert isinstance(task.request, Recount)
        if job:
            self._store.put_answer(job)
        known = job and self._store.jobs.by_uid.get(job.metadata.uid)
        edited_since = job and known and job.metadata.generation != known.metadata.generation  # so the count is stale
        if (record := self._close(task, now)) and not edited_since:
            uid = task.request.job_uid
            others = (*earlier_job_uids(record.workload), *self._owners_of_unlabelled_pods(uid))
            record.recounted = self._store.pods.count(pods, record.key, uid, now, others)

    def _owners_of_unlabelled_pods(self, uid: str) -> list[str]:
        """The uids of the children of a job that was found running. Nothing else ties their pods to it."""
        job = self._store.jobs.by_uid.get(uid)
        if job is None or not job.makes_unlabelled_pods:
            return []
        return [child.metadata.uid for child in self._store.children.of(job.metadata)]

    def _close(self, task: Task, now: float) -> WorkloadState | None:
        """Note that a request is answered. Return its record if that ends the step, which counts once."""
        if (record := task.record) is None:
            return None
        if task.request.kind is CLUSTER_QUEUE and isinstance(task.request, Write):
            self._store.mark(self._protecting.pop(task.request.target.name, ()))
        record.in_flight, record.writing_decisions = max(0, record.in_flight - 1), False
        if task.decisions:  # whatever came of them, the stored status now says what holds
            record.facts, record.decisions = None, ()
        if isinstance(task.request, Write) and task.request.adds_pods:
            record.pods_added_at = now
        self._store.dirty[record.key] = None
        return None if record.in_flight else record

    def _back_off(self, record: WorkloadState, now: float) -> None:
        record.failures += 1
        record.retry_at = now + backoff(record.failures)
        record.facts, record.decisions = None, ()
        self.state.wake(record, record.retry_at)

    def _sync(self, record: WorkloadState, now: float) -> ReconcileError | None:
        try:
            self.state.sync(record, now)
            self.accounts.follow(record.key, record.workload, now)
        except Exception as error:
            self._back_off(record, now)
            return ReconcileError(record.key, error)
        return None

    def _next_tasks(self, record: WorkloadState, now: float) -> Sequence[Task | ReconcileError]:
        if record.in_flight:
            return []
        is_paused = record.retry_at > now and not record.decisions
        if is_paused:
            self.state.wake(record, record.retry_at)
            if record.job_failing_since == math.inf:
                return []
        try:
            tasks = self._reconcile_or_reread(record, now)
        except Exception as error:
            self._back_off(record, now)
            self._store.dirty[record.key] = None
            return [ReconcileError(record.key, error)]
        if is_paused:  # the job takes no writes, but its Workload must go on telling the truth
            tasks = [task for task in tasks if not self._is_for_a_job(task)]
        record.in_flight, record.writing_decisions = len(tasks), any(task.decisions for task in tasks)
        if record.workload or not tasks:  # a create that fails is sent again
            self._trim(record, now)
        return tasks

    def _is_for_a_job(self, task: Task) -> bool:
        return isinstance(task.request, Write) and task.request.kind in self._store.frameworks.by_kind

    def _reconcile_or_reread(self, record: WorkloadState, now: float) -> list[Task]:
        try:
            return self._reconcile(record, now)
        except TemplateDropped as dropped:
            return [Task(record, Reread(dropped.job.kind, dropped.job.metadata))]

    def _trim(self, record: WorkloadState, now: float) -> None:
        workload = record.workload
        if workload and needs_templates(workload, self.state.catalog):
            return
        self._store.trim(record)
        if record.workload is not workload:
            self.accounts.follow(record.key, record.workload, now)

    def _reconcile(self, record: WorkloadState, now: float) -> list[Task]:
        if (workload := record.workload) is None:
            return self._as_tasks(record, self._tidy(record, "", now) or self._first_step(record), now)
        if record.needs_reread:
            return [Task(record, Reread(WORKLOAD, workload.metadata))]
        context = self.state.context(record, workload, now)
        record.recounted = None
        if context.job is None and (owner := context.owner) and self._is_unlisted(owner):
            return []
        missed_end = self.accounts.missed_end(context, self._store.jobs.by_uid.get(context.job_uid))
        # Before an admission the Workload is made true to its job, which may void the decision.
        step = next_step(context) if not record.decisions or isinstance(record.decisions[0], Admit) else None
        self.state.wake(record, context.wake_at)
        if not record.decisions and (not step or isinstance(step, Event)):
            step = self._tidy(record, context.job_uid, now) or step or self._name_taken(record)
        if isinstance(step, Write):
            step = metered(step, context, missed_end)
            if step.kind is WORKLOAD and FINALIZER not in step.body.get("metadata", {}).get("finalizers", [FINALIZER]):
                self.accounts.release(record.key, now)
        if step or not record.decisions:
            return self._as_tasks(record, step, now)
        if queue := self._unprotected_queue(record.decisions[0]):
            return self._protect(queue, record)
        return [self._decided(record, context)]

    def _unprotected_queue(self, decision: Decision) -> ClusterQueue | None:
        """The ClusterQueue of an admission, if it still lacks the finalizer that keeps it while it is in use."""
        queue = self.state.catalog.cluster_queues.get(decision.queue) if isinstance(decision, Admit) else None
        return queue if queue and FINALIZER not in queue.metadata.finalizers else None

    def _protect(self, queue: ClusterQueue, record: WorkloadState) -> list[Task]:
        """Add the finalizer before the admission is written. One Workload does so, and the others wait for it."""
        waiting = self._protecting.setdefault(queue.metadata.name, [])
        waiting.append(record.key)
        write = set_finalizer(CLUSTER_QUEUE, queue.metadata, True)
        return [Task(record, write)] if write and len(waiting) == 1 else []

    def _tidy(self, record: WorkloadState, served: str, now: float) -> list[Write]:
        """The writes that the jobs under this key need of us, whether or not they are still queued."""
        jobs, writes = self._store.jobs, []
        for job, workload in (
            (jobs.by_uid.get(served), record.workload),
            (jobs.job_without_workload(record.key), None),
        ):
            if job:
                is_child = self.state.catalog.is_child(job.kind, job.metadata)
                if is_child is None and job.is_group:
                    self.state.wake(record, now + OWNER_RECHECK)  # an owner that appears marks only single objects
                writes += job.tidy(workload, is_child, self._store.workloads_charged_for)
        return writes

    def _name_taken(self, record: WorkloadState) -> Step | None:
        """The step for a pod group that is named after an existing Workload, which only a prebuilt one may be."""
        if (job := self._store.jobs.job_without_workload(record.key)) is None or not job.is_group:
            return None
        if job.prebuilt_name:
            return self._first_step(record)
        message = f"The pod group cannot be queued: the Workload {job.metadata.name} exists, and is not its own"
        return Event(job.kind, job.subject, "Pending", message, warning=True, topic="stuck")

    def _is_unlisted(self, owner: OwnerReference) -> bool:
        integration = self._store.frameworks.of_owner(owner)
        return integration is not None and integration.kind in self._store.unlisted

    def _first_step(self, record: WorkloadState) -> Step | None:
        job = self._store.jobs.job_without_workload(record.key)
        if job is None or not self.state.catalog.manages(job):
            return None
        prebuilt = self._store.records.get(key := f"{job.metadata.namespace}/{job.prebuilt_name}")
        if job.prebuilt_name:
            self._store.awaited.setdefault(key, set()).add(record.key)
        return first_step(job, prebuilt.workload if prebuilt else None, self.state.catalog)

    def _decided(self, record: WorkloadState, context: ReconcileContext) -> Task:
        status, events = with_decisions(context, record.decisions)
        if isinstance(admit := record.decisions[0], Admit):
            queue = self.state.readout.find_queue(admit.queue)
            status = replace(status, pod_share=pod_share(self.state.shape(record, context.workload), queue))
        write = set_status(context.workload, status, *events)
        assert write, "a decision always changes the status"
        return Task(record, metered(write, context), record.decisions, context.workload)

    def _as_tasks(self, record: WorkloadState, step: Step | None, now: float) -> list[Task]:
        if isinstance(step, Event):
            if record.note_event(step.message, now):
                self.events.add(step, now)
            self.state.wake(record, record.last_event.at + REPEAT_AFTER)
            return []
        requests = step if isinstance(step, list) else [step] if step else []
        return [Task(record, request, before=record.workload) for request in requests]

    def _drop_if_empty(self, record: WorkloadState) -> None:
        if record.workload is None and not record.in_flight and not self._store.jobs.job_without_workload(record.key):
            del self._store.records[record.key]
