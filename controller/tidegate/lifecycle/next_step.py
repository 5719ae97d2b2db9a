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
"""

from tidegate.api.kinds import POD, WORKLOAD
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Write, set_finalizer, set_status
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.pods.group import PodGroup
from tidegate.lifecycle import (
    admission,
    eviction,
    excess,
    found_running,
    gates,
    group_record,
    leftovers,
    refused_places,
    removal,
    running,
    stopping,
    topology,
    ungating,
    workload_sync,
)
from tidegate.lifecycle.conditions import true_condition
from tidegate.lifecycle.context import ClusterView, ReconcileContext, Step, once_down_to
from tidegate.lifecycle.metering import catch_up
from tidegate.lifecycle.provisioning import provision


def first_step(job: GenericJob, prebuilt: Workload | None, cluster: ClusterView) -> Step | None:
    """The next step for a job that has no Workload: stop it, and then create or adopt one."""
    if job.outcome or job.is_gone:
        return None
    if job.was_found_running and not job.faults():
        return workload_sync.create(job, cluster)
    if not job.resumable:
        return stopping.fail(job, "It has no Workload")
    if writes := job.stop() or job.restore(()):
        return writes
    if job.lacking:
        has_waiting_pods = job.kind.kind == POD.kind and job.suspended  # others are yet to be made, or have no gate
        return Event(job.kind, job.subject, "Pending", job.lacking, topic="stuck") if has_waiting_pods else None
    if faults := job.faults():
        cause = f"The {job.kind.kind} is invalid: {'; '.join(faults)}"
    elif not job.prebuilt_name:
        return workload_sync.create(job, cluster)
    elif prebuilt is None:
        cause = f"Its prebuilt Workload {job.prebuilt_name} does not exist"
    elif cluster.frameworks.job_uid_of(prebuilt) or true_condition(prebuilt.status.conditions, "Finished"):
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
    if finished := context.has("Finished"):
        if job is None or job.outcome:
            return stopping.stop_children(context) or removal.clean_up_finished(context, finished)
        if job.prebuilt_name:
            return stopping.stop(context, job) or removal.clean_up_finished(context, finished)
        return removal.discard(context, job)
    if step := group_record.follow(context):
        return step
    if job is None and group_record.is_kept(context):
        return None
    if job is None:
        return removal.job_gone(context) if context.job_uid else _without_job(context)
    if job.outcome:
        return removal.job_ended(context, job.outcome)
    if context.workload.metadata.deletion_timestamp or not context.workload.spec.pod_sets:
        return removal.discard(context, job)
    step = eviction.deactivate(context) or (_with_quota if context.has_quota else _pending)(context, job)
    return gates.follow_members(context, job) if not step and isinstance(job, PodGroup) else step


def _pending(context: ReconcileContext, job: GenericJob) -> Step | None:
    if found_running.may_run_on(context, job):
        return workload_sync.update(context, job) or running.report_progress(context, job)
    if step := excess.charge_strays(context) or stopping.stop(context, job):
        return step
    if not job.suspended:
        return None  # a stop would pass for its success, and it is about to end
    if writes := workload_sync.restore(context, job):
        # Only a Recount sees the pods of a job that was found running.
        return writes if job.has_pod_set_info else once_down_to(context, 0, lambda: writes)
    if write := excess.forget_extra_requests(context, job):
        return write
    if job.prebuilt_name and (changed := workload_sync.difference(context, job)):
        message = f"The prebuilt Workload {context.workload.metadata.name} does not match the Job's {changed}"
        return removal.finish(context, "OutOfSync", message, context.event("Stopped", message, warning=True))
    return workload_sync.update(context, job) or running.report_progress(context, job) or _requeue(context)


def _with_quota(context: ReconcileContext, job: GenericJob) -> Step | None:
    if write := running.save_wanted_size(context, job):
        return write
    if context.has("Evicted"):
        return stopping.stop(context, job) or once_down_to(context, 0, lambda: _release(context))
    if changed := workload_sync.difference(context, job):
        return eviction.evict(context, "OutOfSync", f"The Job's {changed} has changed, so it queues again")
    return (
        _cause_to_stop(context)
        or excess.enforce_grant(context, job)
        or running.shrink_to_wanted(context, job)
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
    if isinstance(job, PodGroup):
        return gates.follow_grant(context, job)
    if job.suspended:
        # The timeout comes first, so that a start that keeps being refused does not keep its quota for ever.
        return eviction.enforce_readiness(context) or eviction.refuse_conflict(context) or running.start(context, job)
    return running.resize(context, job) or leftovers.replace_suspended_children(context, job)


def _without_job(context: ReconcileContext) -> Step | None:
    """The next step for a Workload whose owner runs its pods, and ends an eviction by clearing the admission."""
    if context.workload.metadata.deletion_timestamp and not context.has_quota:
        return set_finalizer(WORKLOAD, context.workload.metadata, False)
    if write := eviction.deactivate(context) or workload_sync.follow_priority_class(context):
        return write
    if not context.has_quota:
        cleared_by_owner = context.has("Evicted") and context.has("QuotaReserved")
        return _release(context) if cleared_by_owner else _requeue(context)
    if not context.has("Evicted"):
        return _cause_to_stop(context) or eviction.enforce_readiness(context) or _follow_places(context)
    may_have_pods = context.has("Admitted") and not context.quota_revoked
    return None if may_have_pods else _release(context)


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
