"""How long each Workload is expected to run, from the best source that there is."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from statistics import median

from tidegate.answers.readiness import makes_no_progress
from tidegate.answers.snapshot import Model
from tidegate.api.names import RUN_SECONDS_ANNOTATION
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.conditions import changed_at, seconds_of
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.stopping import is_overdue
from tidegate.scheduling import SECOND, Duration, Work, WorkloadInfo

LONGEST_RUN = 10**10  # seconds


class DurationSources:
    def __init__(self, model: Model) -> None:
        self._model = model

    def of(self, entry: WorkloadInfo) -> Duration | None:
        record = self._model.store.records.get(entry.key)
        return next(self._all(entry, self._model.context(entry.key)), None) if record else None

    def _all(self, entry: WorkloadInfo, context: ReconcileContext) -> Iterator[Duration]:
        """Each source that has something to say, the best first. One that the job has outlasted has not."""
        if is_overdue(context) and context.is_leaving:
            return  # not even its limit would stop it
        admitted = context.has("Admitted")
        job = None if makes_no_progress(context) else context.job  # which leaves only its limit
        ran = max(0, context.now - changed_at(admitted)) if admitted else 0
        past = context.status.accumulated_past_execution_time_seconds or 0
        if isinstance(job, BatchJob) and ran and (run := _run_by_progress(job, context.granted, past + ran)):
            work = _work(job, entry, run)
            work.scale(sum(entry.granted.planned), round(context.now * SECOND))
            yield Duration("progress", work)
        if job and (run := _run_seconds(job)) > ran:
            if isinstance(job, BatchJob):
                yield Duration("run-seconds", _work(job, entry, run))
            yield Duration("run-seconds", total=run)
        if job and (took := self._earlier.get(_cron_job_of(job))) and median(took) > ran:
            yield Duration("earlier-jobs", total=median(took))
        if (limit := context.workload.spec.maximum_execution_time_seconds) and entry.timing.limit == math.inf:
            yield Duration("limit", total=limit - past)  # the scheduler does not count on it before the checks pass

    @cached_property
    def _earlier(self) -> dict[str, list[float]]:
        """What the completed Jobs of each CronJob took."""
        took = defaultdict(list)
        for job in self._model.store.jobs.by_uid.values():
            if isinstance(job, BatchJob) and job.succeeded and job.status.start_time and (owner := _cron_job_of(job)):
                took[owner].append(max(1, changed_at(job.outcome) - seconds_of(job.status.start_time)))
        return took


def _cron_job_of(job: GenericJob) -> str:
    return next((owner.uid for owner in job.metadata.owner_references if owner.kind == "CronJob"), "")


def _run_by_progress(job: BatchJob, pods: int, seconds: float) -> float:
    """How long one pod runs, or 0. A Job whose pods all run at once shows nothing before its end."""
    completions = 0 if job.completions_follow else job.spec.completions or 0
    done = completions - job.work_left(completions) if completions > pods else 0
    if not done:
        return 0
    # The present pods may have just begun, or be nearly through. An annotation that lies between says which.
    shortest, longest = seconds * pods / (done + pods), seconds * pods / done
    return stated if shortest < (stated := _run_seconds(job)) < longest else longest


def _run_seconds(job: GenericJob) -> float:
    """The annotation of its pods, or else its own, or 0."""
    for annotations in (*(pods.template.metadata.annotations for pods in job.pod_sets), job.metadata.annotations):
        try:
            if 0 < (seconds := float(annotations.get(RUN_SECONDS_ANNOTATION, 0))) <= LONGEST_RUN:
                return seconds
        except ValueError:
            continue
    return 0


def _work(job: BatchJob, entry: WorkloadInfo, run: float) -> Work:
    is_fixed = job.spec.completions is not None and not job.completions_follow
    size, left = entry.demand.elastic_pods.wanted, job.work_left(job.size) if is_fixed else None
    return Work(max(1, round(run * SECOND)), size, left, is_work_queue=job.spec.completions is None)
