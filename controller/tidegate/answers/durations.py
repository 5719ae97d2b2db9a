"""How long each Workload is expected to run, from the best source that there is."""

from functools import cached_property
from statistics import median

from tidegate.answers.readiness import makes_no_progress
from tidegate.answers.snapshot import Model
from tidegate.api.names import RUN_SECONDS_ANNOTATION
from tidegate.api.visibility.jobs import Basis
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.metering import reading_of
from tidegate.lifecycle.stopping import is_overdue
from tidegate.playback.clock import MAX_SECONDS, NEVER, SECOND, run_length
from tidegate.playback.forecast import Expectation, until_its_limit
from tidegate.playback.work import Completions, FixedTime, Work, work_of
from tidegate.playback.workload import Script, is_made_anew
from tidegate.scheduling import Grant
from tidegate.scheduling.view import WorkloadView
from tidegate.state.cron_runs import cron_job_of
from tidegate.state.workload_info import pending_info


class DurationSources:
    def __init__(self, model: Model) -> None:
        self._model = model

    def of(self, entry: WorkloadView) -> Expectation:
        """Say how a forecast is to play that Workload."""
        model = self._model
        if model.workload(entry.key) is None:  # a scale-up, or a stand-in for hidden Jobs
            return until_its_limit(entry)
        context = model.context(entry.key)
        if is_overdue(context) and context.is_leaving:  # its pods do not stop, whatever ends it
            return until_its_limit(entry)
        work, basis = self._work(context, entry.grant)
        waiting = pending_info(context, model.shape(entry.key), entry.queue)
        made_anew = context.job is not None and is_made_anew(context.job)
        timing = waiting.timing._replace(pause=entry.timing.pause)
        script = Script(work, waiting.demand, timing, context.time_left, is_made_anew=made_anew)
        if context.job:
            script = script._replace(stop_choice=context.job.stop_choice)
        return Expectation(script, basis)

    def _work(self, context: ReconcileContext, grant: Grant | None) -> tuple[Work, Basis]:
        """The work that is left, by the first source that has something to say and that the job has not outlasted."""
        job = context.job
        if job is None or makes_no_progress(context):
            return FixedTime(NEVER), "limit"
        if len(job.pod_sets) != len(context.workload.spec.pod_sets):  # its Workload has yet to follow an edit
            return FixedTime(NEVER), "limit"
        if work := _by_progress(job, context, grant):
            return work, "progress"
        if work := _by_run_seconds(job, context, grant):
            return work, "run-seconds"
        if work := self._by_earlier_jobs(job, context, grant):
            return work, "earlier-jobs"
        return FixedTime(NEVER), "limit"

    def _by_earlier_jobs(self, job: GenericJob, context: ReconcileContext, grant: Grant | None) -> Work | None:
        took = self._earlier_runs.get(cron_job_of(job))
        ran = _seconds_since_admission(context)
        if not took or median(took) <= ran:
            return None
        return _started(FixedTime(run_length(median(took))), grant, context.now - ran)

    @cached_property
    def _earlier_runs(self) -> dict[str, list[float]]:
        """The seconds that the completed Jobs of each CronJob took, by its uid."""
        return self._model.cron_runs.by_cron_job()


def _by_progress(job: GenericJob, context: ReconcileContext, grant: Grant | None) -> Work | None:
    """Go by the rate of a running Job's completions. One whose pods all run at once shows nothing before its end."""
    ran = _seconds_since_admission(context)
    if not ran or not isinstance(job, BatchJob) or job.completions_follow:
        return None
    completions = job.spec.completions or 0
    pods = context.granted
    done = completions - job.work_left(completions, 0)
    if completions <= pods or not done:
        return None
    pod_seconds = pods * (ran + (context.status.accumulated_past_execution_time_seconds or 0))
    # The present pods may be nearly through, or have just begun. An annotation that lies between says which.
    shortest = pod_seconds / (done + pods)
    longest = pod_seconds / done
    stated = _run_seconds(job)
    run = stated if shortest < stated < longest else longest
    return _started(work_of(job, run_length(run)), grant, context.now)


def _by_run_seconds(job: GenericJob, context: ReconcileContext, grant: Grant | None) -> Work | None:
    run = _run_seconds(job)
    if not run:
        return None
    work = work_of(job, run_length(run))
    if grant is None:
        return work
    ran = _seconds_since_admission(context)
    if isinstance(work, Completions):
        has_outlasted = ran >= run
        work = _started(work, grant, context.now - ran)
    else:
        work = _started(work, grant, context.now - _seconds_at_present_size(work, context, grant))
        has_outlasted = work.next_change <= context.now * SECOND
    return None if has_outlasted else work


def _started(work: Work, grant: Grant | None, since: float) -> Work:
    """The work, with the granted workers running since that time. Without a grant it has not begun."""
    if grant:
        work.scale(work.workers_in(grant.planned), round(since * SECOND))
    return work


def _seconds_at_present_size(work: Work, context: ReconcileContext, grant: Grant) -> float:
    """How long its present workers would have taken for the work that it has done since its admission.

    It may have been resized, and the quota that it has used says how many workers it has had. If that total includes
    an earlier admission, whose work was lost, it is taken to have had its present size throughout.
    """
    ran = _seconds_since_admission(context)
    reading = reading_of(context.workload)
    workers = work.workers_in(grant.planned)
    if work.pod_set is None or not workers or reading is None or reading.since < context.now - ran - 1:
        return ran
    totals = reading.changed(context.now, reading.held).totals
    charged_now = grant.usage(grant.planned)
    for slot, per_worker in grant.units[work.pod_set].items():
        if slot in totals:
            of_fixed_pods = (charged_now[slot] - workers * per_worker) * (int(context.now) - reading.since)
            return max(0, totals[slot] - of_fixed_pods) / per_worker / workers
    return ran


def _seconds_since_admission(context: ReconcileContext) -> float:
    admitted = context.has("Admitted")
    if admitted is None:
        return 0
    return max(0, context.now - changed_at(admitted))


def _run_seconds(job: GenericJob) -> float:
    """The annotation of its pods, or else its own, or 0. One that is no usable number is passed over."""
    of_templates = [pods.template.metadata.annotations for pods in job.pod_sets]
    for annotations in (*of_templates, job.metadata.annotations):
        try:
            seconds = float(annotations.get(RUN_SECONDS_ANNOTATION, 0))
        except ValueError:
            continue
        if 0 < seconds <= MAX_SECONDS:
            return seconds
    return 0
