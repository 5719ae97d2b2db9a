"""Picks the one next step for a Workload, from what is stored alone, so that a restart loses nothing.

Each change is first written as intent on the Workload's status, then carried out on the job, then settled:

    start    admission            -> unsuspend
    grow     higher count         -> raise the job's size
    shrink   resize.target        -> lower its size -> pods stop -> lower count
    evict    Evicted condition    -> suspend        -> pods stop -> no admission -> restore the job
    replace  unhealthyNodes       -> new topology assignment -> gated pods are sent there

Every rule returns a step, or nothing if it has no work. Rules are joined by `or`, so the first with work wins and
their order is their priority. The reconciler sends that step and asks again once it is answered, until none has work.
A rule that waits for a time calls `context.check_timer`; one that waits for pods is run again when they change.
The rules here hold for every kind. A job's `own_step` adds those of its own kind, after those that start and stop.
"""

from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import Condition, is_true
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Step, Write, set_finalizer, set_status
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.pod_templates import has_pod_set_info
from tidegate.lifecycle import (
    admission,
    eviction,
    excess,
    found_running,
    refused_places,
    removal,
    running,
    scale_up,
    stopping,
    topology,
    ungating,
    workload_sync,
)
from tidegate.lifecycle.context import ClusterView, ReconcileContext
from tidegate.lifecycle.counting import once_down_to
from tidegate.lifecycle.job_context import ContextForJob
from tidegate.lifecycle.metering import catch_up
from tidegate.lifecycle.provisioning import provision


def first_step(job: GenericJob, prebuilt: Workload | None, cluster: ClusterView) -> Step | None:
    """The next step for a job that has no Workload: stop it, and then create or adopt one."""
    if job.outcome or job.is_gone:
        return None
    if job.was_found_running and not job.faults():
        return workload_sync.create(job, cluster)
    writes = job.stop("It has no Workload")
    if writes or not job.resumable:
        return writes
    writes = job.restore(())
    if writes:
        return writes
    if job.lacking:
        if job.suspended and job.awaits_start:
            return Event(job.kind, job.subject, "Pending", job.lacking, topic="stuck")
        return None  # no pod waits for us: they are yet to be made, or have no gate
    faults = job.faults()
    if faults:
        cause = f"The {job.kind.kind} is invalid: {'; '.join(faults)}"
    elif not job.prebuilt_name:
        return workload_sync.create(job, cluster)
    elif prebuilt is None:
        cause = f"Its prebuilt Workload {job.prebuilt_name} does not exist"
    elif cluster.frameworks.job_uid_of(prebuilt) or is_true(prebuilt.status.conditions, "Finished"):
        cause = f"Its prebuilt Workload {job.prebuilt_name} has served another Job"
    else:
        return workload_sync.adopt(job, prebuilt, cluster)
    return Event(job.kind, job.subject, "Pending", cause, warning=True, topic="stuck")


def next_step(context: ReconcileContext) -> Step | None:
    """The next step for a Workload, or nothing if it and its job are as they should be."""
    return (
        ungating.release_strays(context)
        or refused_places.keep_current(context)
        or stopping.follow_stop(context)
        or _follow_job(context)
        or found_running.label_pods(context)
        or provision(context)
        or catch_up(context)
    )


def _follow_job(context: ReconcileContext) -> Step | None:
    job = context.job
    context.check_timer(context.pods.next_expiry)
    finished = context.has("Finished")
    if finished:
        return _finished(context, finished)
    step = removal.follow_kept(context)
    if step:
        return step
    if job is None:
        if context.job_uid:
            return removal.job_gone(context)
        return _without_job(context)
    if job.outcome:
        return removal.job_ended(context, job.outcome)
    if context.workload.metadata.deletion_timestamp or not context.workload.spec.pod_sets:
        return removal.discard(context, job)
    follow_quota = _with_quota if context.has_quota else _pending
    return (
        eviction.deactivate(context)
        or follow_quota(context, job)
        or scale_up.report(context, job)
        or job.own_step(ContextForJob(context))
    )


def _finished(context: ReconcileContext, finished: Condition) -> Step | None:
    job = context.job
    if job is None or job.outcome:
        return stopping.stop_children(context) or removal.clean_up_finished(context, finished)
    if job.prebuilt_name:
        return stopping.stop(context, job) or removal.clean_up_finished(context, finished)
    return removal.discard(context, job)  # its job goes on, and needs a new one


def _pending(context: ReconcileContext, job: GenericJob) -> Step | None:
    if found_running.may_run_on(context, job):
        return workload_sync.update(context, job) or running.report_progress(context, job)
    step = excess.charge_strays(context) or stopping.stop(context, job)
    if step:
        return step
    if not job.suspended:
        return None  # a stop would pass for its success, and it is about to end
    restoring = workload_sync.restore(context, job)
    if restoring and any(has_pod_set_info(pods.template) for pods in job.pod_sets):
        return restoring
    if restoring:  # it was found running, and only a Recount sees its pods
        return once_down_to(context, 0, lambda: restoring)
    return (
        excess.forget_extra_requests(context, job)
        or removal.finish_if_unlike(context, job)
        or workload_sync.update(context, job)
        or running.report_progress(context, job)
        or _requeue(context)
    )


def _with_quota(context: ReconcileContext, job: GenericJob) -> Step | None:
    write = running.save_wanted_size(context, job)
    if write:
        return write
    if context.has("Evicted"):
        return stopping.stop(context, job) or once_down_to(context, 0, lambda: _release(context))
    changed = workload_sync.difference(context, job)
    if changed:
        return eviction.evict(context, "OutOfSync", f"The Job's {changed} has changed, so it queues again")
    return (
        _cause_to_stop(context)
        or excess.enforce_grant(context, job)
        or running.shrink_to_wanted(context, job)
        or running.follow_scaling_back(context, job)
        or _follow_grant(context, job)
        or running.report_progress(context, job)
        or workload_sync.update(context, job)
        or eviction.enforce_readiness(context)
        or running.settle_shrink(context, job)
        or _follow_places(context)
    )


def _follow_grant(context: ReconcileContext, job: GenericJob) -> Step | None:
    if job.was_found_running:  # it runs on while its checks are decided
        return running.resize(context, job)
    if not context.has("Admitted"):
        return stopping.stop(context, job)
    if job.awaits_start:
        # The timeout comes first, so that a start that keeps being refused does not keep its quota for ever.
        return eviction.enforce_readiness(context) or eviction.refuse_conflict(context) or running.start(context, job)
    return running.resize(context, job)


def _without_job(context: ReconcileContext) -> Step | None:
    """The next step for a Workload whose owner runs its pods, and ends an eviction by clearing the admission."""
    if context.workload.metadata.deletion_timestamp and not context.has_quota:
        return set_finalizer(WORKLOAD, context.workload.metadata, False)
    write = eviction.deactivate(context) or workload_sync.follow_priority_class(context)
    if write:
        return write
    if not context.has_quota:
        if context.has("Evicted") and context.has("QuotaReserved"):  # its owner has cleared the admission
            return _release(context)
        return _requeue(context)
    if not context.has("Evicted"):
        return _cause_to_stop(context) or eviction.enforce_readiness(context) or _follow_places(context)
    if context.has("Admitted") and not context.quota_revoked:
        return None  # it may have pods, and only its owner knows when they have stopped
    return _release(context)


def _release(context: ReconcileContext) -> Write | None:
    return set_status(context.workload, admission.released(context))


def _cause_to_stop(context: ReconcileContext) -> Write | None:
    return eviction.obey_stops(context) or eviction.follow_checks(context) or eviction.enforce_time_limit(context)


def _follow_places(context: ReconcileContext) -> Step | None:
    if not context.on_nodes:
        return None
    return topology.follow_nodes(context) or refused_places.give_up(context) or ungating.release_pods(context)


def _requeue(context: ReconcileContext) -> Step | None:
    return eviction.requeue(context) or removal.clean_up_deactivated(context)
