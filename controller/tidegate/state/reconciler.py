"""Turns the state into requests, and their answers back into state. The runtime only sends them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tidegate.api.kinds import CLUSTER_QUEUE, POD, PROVISIONING
from tidegate.api.live_pod import Pod
from tidegate.api.meta import Object
from tidegate.api.writes import Event, Recount, Write, undone_field
from tidegate.integrations.generic import earlier_job_uids
from tidegate.lifecycle.provisioning import needs_templates, refused_creation
from tidegate.scheduling import CycleError, as_stored
from tidegate.state.accounts import Accounts
from tidegate.state.cluster import ClusterState
from tidegate.state.events import EventRecorder
from tidegate.state.store import WorkloadState
from tidegate.state.tasks import Task, TaskPlanner

FIRST_BACKOFF = 0.25
LONGEST_BACKOFF = 60.0
FREE_RETRIES = 4  # conflicts in a row before they count as failures
LONGEST_PAUSE_IN_A_RACE = 1.0


def backoff(failures: int) -> float:
    return min(FIRST_BACKOFF * 2.0 ** min(failures - 1, 16), LONGEST_BACKOFF)


class ReconcileError(NamedTuple):
    """An exception that one Workload caused. It is tried again later, and the others go on."""

    key: str
    error: Exception


def _drop_decisions(record: WorkloadState) -> None:
    """Forget what was decided, and have the next sync tell the scheduler what is stored."""
    record.facts = None
    record.decisions = ()


class Reconciler:
    """Runs the rounds, and keeps count of each Workload's requests, failures and pauses."""

    def __init__(self, state: ClusterState) -> None:
        self.state = state
        self.events = EventRecorder()
        self.accounts = Accounts(state.catalog)
        self._planner = TaskPlanner(state, self.accounts, self.events)
        self._store = state.store
        self._store.trims_on_arrival = True

    def take_over(self) -> None:
        """Begin to lead. Call it once the state has caught up."""
        self.state.restore_usage()
        self.state.restore_preemptors()
        self.accounts.leading = True
        self._store.trims_on_arrival = False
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
            error = self._sync(record, now)
            yield error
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
            field = undone_field(task.request, result)
            if field:
                self._undone(task, field, now)
                return
        for event in task.request.events:
            self.events.add(event, now)
        record = self._close(task, now)
        if record:
            record.failures = 0
            if task.request.status or task.request.adds_pods:
                record.forget_job_failures()
            # A job's pods are counted afresh before each deletion, and a shrink must go on before they are replaced.
            if task.request.verb == "delete" and task.request.kind is not POD:
                record.retry_at = now + backoff(1)  # the watch will say what became of it

    def _undone(self, task: Task, field: str, now: float) -> None:
        """Count a write as refused, since the field that it set came back unchanged."""
        record = task.record
        if record and record.in_flight == 1:
            # Other writes may succeed in between, so `failures` alone would never grow.
            is_a_repeat = now < record.retry_at + LONGEST_BACKOFF
            record.failures = record.undone if is_a_repeat else 0
            record.undone = record.failures + 1
        cause = f"the write was accepted, but did not change {field}; another webhook may undo it"
        self.failed(task, cause, now, refused=True)

    def outdated(self, task: Task, latest: Object | None, now: float) -> None:
        """Take in the object as it now is, after a write that found it changed or gone, or after a `Reread`."""
        assert not isinstance(task.request, Recount)
        if latest:
            self._store.put_answer(latest)
        else:
            self._store.remove(task.request.kind, task.request.target)
        record = self._close(task, now)
        if record:
            record.needs_reread = False
            record.failures += 1
            if record.failures > FREE_RETRIES:
                pause = backoff(record.failures - FREE_RETRIES)
                if latest:
                    pause = min(pause, LONGEST_PAUSE_IN_A_RACE)
                record.retry_at = now + pause

    def failed(self, task: Task, cause: str, now: float, *, refused: bool = False) -> None:
        """Take note of a request that failed. If it was `refused`, sending it again would not help."""
        if task.record and self._is_for_a_job(task):
            task.record.note_job_failure(cause, now, refused=refused)
        elif task.record:
            task.record.job_failing_since = math.inf  # so that the pause holds for every request
        record = self._close(task, now)
        if record:
            self._back_off(record, now)
        if isinstance(task.request, Write):
            self._report_failure(task.request, record, cause, now)

    def _report_failure(self, write: Write, record: WorkloadState | None, cause: str, now: float) -> None:
        """Record an Event about the failed write, on the object where its user will look."""
        if write.kind in PROVISIONING and record and record.workload:
            context = self.state.context(record, record.workload, now)
            message = f"Cannot {write.verb} {write.kind.kind} {write.target.name}: {cause}"
            record.refused_creation = refused_creation(context, write, message)
            self.events.add(context.event("WriteFailed", message, warning=True, topic="failed"), now)
            return
        action = "create its Workload" if write.verb == "create" else "write to it"
        message = f"Cannot {action}: {cause}"
        job = None
        if record:
            job = self._store.jobs.job_without_workload(record.key)
        if job:
            event = Event(job.kind, job.subject, "WriteFailed", message, warning=True, topic="failed")
        else:
            event = Event(write.kind, write.target, "WriteFailed", message, warning=True, topic="failed")
        self.events.add(event, now)

    def recounted(self, task: Task, job: Object | None, pods: Sequence[Pod], now: float) -> None:
        assert isinstance(task.request, Recount)
        is_stale = False
        if job:
            self._store.put_answer(job)
            known = self._store.jobs.by_uid.get(job.metadata.uid)
            is_stale = known is not None and known.metadata.generation != job.metadata.generation  # edited since
        record = self._close(task, now)
        if record and not is_stale:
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
        record = task.record
        if record is None:
            return None
        if task.request.kind is CLUSTER_QUEUE and isinstance(task.request, Write):
            self._planner.finalizer_answered(task.request.target.name)
        record.in_flight = max(0, record.in_flight - 1)
        record.writing_decisions = False
        if task.decisions:  # whatever came of them, the stored status now says what holds
            _drop_decisions(record)
        if isinstance(task.request, Write) and task.request.adds_pods:
            record.pods_added_at = now
        self._store.dirty[record.key] = None
        return None if record.in_flight else record

    def _back_off(self, record: WorkloadState, now: float) -> None:
        record.failures += 1
        record.retry_at = now + backoff(record.failures)
        _drop_decisions(record)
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
            tasks = self._planner.tasks_for(record, now)
        except Exception as error:
            self._back_off(record, now)
            self._store.dirty[record.key] = None
            return [ReconcileError(record.key, error)]
        if is_paused:  # the job takes no writes, but its Workload must go on telling the truth
            tasks = [task for task in tasks if not self._is_for_a_job(task)]
        if record.workload or not tasks:  # a create that fails is sent again
            self._trim(record, now)
        record.in_flight = len(tasks)
        record.writing_decisions = any(task.decisions for task in tasks)
        return tasks

    def _is_for_a_job(self, task: Task) -> bool:
        return isinstance(task.request, Write) and task.request.kind in self._store.frameworks.by_kind

    def _trim(self, record: WorkloadState, now: float) -> None:
        workload = record.workload
        if workload and needs_templates(workload, self.state.catalog):
            return
        self._store.trim(record)
        if record.workload is not workload:
            self.accounts.follow(record.key, record.workload, now)

    def _drop_if_empty(self, record: WorkloadState) -> None:
        if record.workload is None and not record.in_flight and not self._store.jobs.job_without_workload(record.key):
            del self._store.records[record.key]
