"""Turns the state into requests, and their outcomes back into state. The runtime only carries them out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from tidegate.api.job import Job
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.meta import Object
from tidegate.api.pod import Pod
from tidegate.api.workload import Workload
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.decided import with_decisions
from tidegate.lifecycle.steps import first_step, next_step
from tidegate.lifecycle.writes import Notice, Recheck, Reread, Step, Write, set_status
from tidegate.scheduling.decisions import Admit, Decision
from tidegate.state.cluster import ClusterState
from tidegate.state.notices import RETELL_AFTER, Notices
from tidegate.state.record import Record, backoff
from tidegate.state.shares import pod_share

FREE_RETRIES = 4  # conflicts in a row before they count as failures
LONGEST_PAUSE_IN_A_RACE = 1.0


class Task(NamedTuple):
    record: Record | None  # None for a queue or other catalogued object
    request: Write | Recheck | Reread
    decisions: tuple[Decision, ...] = ()
    before: Workload | None = None


class Mishap(NamedTuple):
    """Judging one object raised. It is retried later, and the others go on."""

    key: str
    error: Exception


class Agenda:
    def __init__(self, state: ClusterState) -> None:
        self.state = state
        self.notices = Notices()
        self._store = state.store

    def take_over(self) -> None:
        """Begin to lead. Call it once the state has caught up."""
        self.state.favour_preemptors()
        self._store.mark(self._store.records)

    def follow(self, now: float) -> Iterator[Mishap | None]:
        """Keep the model current without deciding anything, as a standby does."""
        for record in self.state.changes(now):
            yield self._sync(record, now)
            self._drop_if_empty(record)

    def advance(self, now: float) -> Iterator[Task | Mishap | None]:
        """One round: catch up, decide, and say what to request. Nothing else may touch the state until it ends."""
        changed: dict[Record, None] = {}
        for record in self.state.changes(now):
            changed[record] = None
            yield self._sync(record, now)
        for decision in self.state.scheduler.decide(now):
            if decision:
                record = self._store.records[decision.key]
                record.decisions += (decision,)
                changed.pop(record, None)
            yield self._next_task(record, now) if decision else None
        for record in changed:
            yield self._next_task(record, now)
            self._drop_if_empty(record)

    def succeeded(self, task: Task, result: Object | None, now: float) -> None:
        assert isinstance(task.request, Write)
        if result:
            self._store.learn(result)
        for notice in task.request.notices:
            self.notices.add(notice, now)
        if record := self._close(task, now):
            record.failures = 0
            if task.request.verb == "delete":
                record.retry_at = now + backoff(1)  # the watch will say what became of it

    def outdated(self, task: Task, latest: Object | None, now: float) -> None:
        """The write found the object changed or gone, or a `Reread` is answered."""
        assert not isinstance(task.request, Recheck)
        if latest:
            self._store.learn(latest)
        else:
            self._store.remove(task.request.kind, task.request.target)
        if record := self._close(task, now):
            record.doubted = False
            record.failures += 1
            if record.failures > FREE_RETRIES:
                pause = backoff(record.failures - FREE_RETRIES)
                record.retry_at = now + (min(pause, LONGEST_PAUSE_IN_A_RACE) if latest else pause)

    def failed(self, task: Task, cause: str, now: float) -> None:
        if record := self._close(task, now):
            self._back_off(record, now)
        if isinstance(write := task.request, Write):
            job = self._store.jobs.homeless_at(record.key) if record else None
            kind, about = (JOB, job.metadata) if job else (write.kind, write.target)
            message = f"Cannot {'create its Workload' if write.verb == 'create' else 'write to it'}: {cause}"
            self.notices.add(Notice(kind, about, "WriteFailed", message, warning=True, topic="failed"), now)

    def rechecked(self, task: Task, job: Job | None, pods: Sequence[Pod], now: float) -> None:
        assert isinstance(task.request, Recheck)
        if job:
            self._store.learn(job)
        if record := self._close(task, now):
            record.rechecked = self._store.pods.count(pods, task.request.job_uid, now)

    def _close(self, task: Task, now: float) -> Record | None:
        record = task.record
        if record:
            record.busy = record.deciding = False
            if task.decisions:  # whatever came of them, the stored status now says what holds
                record.facts, record.decisions = None, ()
            if isinstance(task.request, Write) and task.request.adds_pods:
                record.pods_added_at = now
            self._store.dirty[record.key] = None
        return record

    def _back_off(self, record: Record, now: float) -> None:
        record.failures += 1
        record.retry_at = now + backoff(record.failures)
        record.facts, record.decisions = None, ()
        self.state.wake(record, record.retry_at)

    def _sync(self, record: Record, now: float) -> Mishap | None:
        try:
            self.state.sync(record, now)
        except Exception as error:
            self._back_off(record, now)
            return Mishap(record.key, error)
        return None

    def _next_task(self, record: Record, now: float) -> Task | Mishap | None:
        if record.busy:
            return None
        if record.retry_at > now and not record.decisions:
            self.state.wake(record, record.retry_at)
            return None
        try:
            task = self._judge(record, now)
        except Exception as error:
            self._back_off(record, now)
            self._store.dirty[record.key] = None
            return Mishap(record.key, error)
        if task:
            record.busy, record.deciding = True, bool(task.decisions)
        return task

    def _judge(self, record: Record, now: float) -> Task | None:
        workload = record.workload
        if workload is None:
            return self._as_task(record, self._first_step(record), now)
        if record.doubted:
            return Task(record, Reread(WORKLOAD, workload.metadata))
        case = self.state.case(record, workload, now)
        record.rechecked = None
        # Before an admission the Workload is made true to its Job, which may void the decision.
        step = next_step(case) if not record.decisions or isinstance(record.decisions[0], Admit) else None
        self.state.wake(record, case.wake_at)
        return self._decided(record, case) if record.decisions and not step else self._as_task(record, step, now)

    def _first_step(self, record: Record) -> Step | None:
        job = self._store.jobs.homeless_at(record.key)
        if job is None or not self.state.catalog.manages(job):
            return None
        prebuilt = None
        if job.prebuilt_name:
            key = f"{job.metadata.namespace}/{job.prebuilt_name}"
            self._store.awaited.setdefault(key, set()).add(record.key)
            prebuilt = other.workload if (other := self._store.records.get(key)) else None
        return first_step(job, prebuilt, self.state.catalog)

    def _decided(self, record: Record, case: Case) -> Task | None:
        status, notices = with_decisions(case, record.decisions)
        if isinstance(admit := record.decisions[0], Admit):
            queue = self.state.scheduler.books.queues.get(admit.queue)
            status = replace(status, pod_share=pod_share(self.state.shape(record, case.workload), queue))
        write = set_status(case.workload, status, *notices)
        assert write, "a decision always changes the status"
        return Task(record, write, record.decisions, case.workload)

    def _as_task(self, record: Record, step: Step | None, now: float) -> Task | None:
        if isinstance(step, Notice):
            if step.message != record.told[0] or now >= record.told[1] + RETELL_AFTER:
                record.told = step.message, now
                self.notices.add(step, now)
            self.state.wake(record, record.told[1] + RETELL_AFTER)
            return None
        return Task(record, step, before=record.workload) if step else None

    def _drop_if_empty(self, record: Record) -> None:
        if record.workload is None and not record.busy and not self._store.jobs.homeless_at(record.key):
            del self._store.records[record.key]
