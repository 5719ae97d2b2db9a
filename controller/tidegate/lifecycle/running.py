"""Starts and resizes a job as its Workload's status says, and reports the job's progress there.

A pod set is charged min(grant, spec count - reclaimable pods). The count and the reclaimable pods cannot change in one
write, so the rules here keep the charge from jumping, either way, between the two.
"""

from dataclasses import replace

from tidegate.api import names
from tidegate.api.workload import PodSet, PodSetUpdate
from tidegate.api.writes import Event, Step, Write, patch, set_status
from tidegate.integrations.generic import (
    GenericJob,
    PodCounts,
    PodSetInfo,
    SizeChange,
    StopChoice,
    SuspendableJob,
    wanted_parallelism_patch,
)
from tidegate.integrations.pod_templates import TopologyGate
from tidegate.lifecycle import admission, choosing, topology, workload_sync
from tidegate.lifecycle.charge import unit_of
from tidegate.lifecycle.conditions import ConditionUpdate
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import once_counted, once_down_to
from tidegate.lifecycle.growth_pause import pause_of, with_pause
from tidegate.lifecycle.job_context import ContextForJob
from tidegate.scheduling import pods_text

CHOICE_PATIENCE = 30.0  # seconds. A policy may refuse our writes to the pods
_LONGEST_LABEL = 63


def start(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Let an admitted job's waiting pods run."""
    if isinstance(job, SuspendableJob):
        # One write starts all its pods, so nothing may be left of an earlier run.
        if context.pods.live:
            return None
        if context.refusal or context.is_unwritable:
            return _give_up_start(context)
        restoring = workload_sync.restore(context, job)
        if restoring:
            return once_down_to(context, 0, lambda: restoring)
    infos = [_pod_set_info(context, pods) for pods in context.workload.spec.pod_sets]
    step = job.start(ContextForJob(context), infos)
    if job.suspended and isinstance(step, list) and step and step[0].adds_pods:
        first, *others = step
        return [first._replace(events=(_started_event(context, job),)), *others]
    return step


def _give_up_start(context: ReconcileContext) -> Write | None:
    """Evict with a backoff, so that a job that cannot start does not keep its quota."""
    cause = "Its start keeps failing"
    if context.refusal:
        cause = f"The API server refuses to start it: {context.refusal}"
    message = f"{cause}; it queues again after a pause"
    status = admission.backed_off(context, "StartRefused", message)
    return set_status(context.workload, status, context.event("Stopped", message, warning=True))


def _started_event(context: ReconcileContext, job: GenericJob) -> Event:
    assert context.status.admission
    granted = sum(_to_run(context, pods) for pods in context.workload.spec.pod_sets)
    size = pods_text(job.total)
    if granted != job.total:
        size = f"{granted} of {size}"
    where = context.status.admission.cluster_queue
    if context.resize.backfill:
        where += ", all on loan"
    return context.event("Started", f"Started with {size} in ClusterQueue {where}")._replace(pods=granted)


def _to_run(context: ReconcileContext, pods: PodSet) -> int:
    return context.target if pods is context.elastic else context.granted_to(pods)


def _pod_set_info(context: ReconcileContext, pods: PodSet) -> PodSetInfo:
    assert context.status.admission
    labels = {
        names.POD_SET_LABEL: pods.name,
        names.LOCAL_QUEUE_LABEL: context.workload.spec.queue_name,
        names.CLUSTER_QUEUE_LABEL: context.status.admission.cluster_queue,
    }
    if context.job and context.job.needs_uid_label:
        labels[names.JOB_UID_LABEL] = context.job.metadata.uid
    ours = PodSetUpdate(name="", labels={key: name for key, name in labels.items() if len(name) <= _LONGEST_LABEL})
    updates = [*admission.flavor_updates(context, pods), *admission.check_updates(context, pods), ours]
    assignment = context.assignment(pods)
    if assignment and assignment.topology_assignment:
        updates.append(TopologyGate(name="", annotations={names.WORKLOAD_ANNOTATION: context.workload.metadata.name}))
    return PodSetInfo(_to_run(context, pods), context.charged(pods), context.live(context.pods, pods), updates)


def resize(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Give a running job its target size. It grows only while no pod is stopping, as each still occupies quota."""
    writes = job.resize(context.target)
    if not (writes or choosing.must_clear_nodes(context)):
        return choosing.stop_lost_ranks(context) if job.has_ranks else None
    current = job.pod_sets[job.elastic].current
    grows = any(write.adds_pods for write in writes)
    if context.refusal or job.size_is_final:
        if grows:
            return _give_up_growth(context, current)
        return _give_up_shrink(context)
    if not grows:
        return _shrink(context, job, writes)

    def may_grow(counts: PodCounts) -> bool:
        if job.has_ranks and counts.has_new_success:
            return False
        return not counts.stopping and context.live(counts, context.elastic) <= current

    return once_counted(context, may_grow, lambda _: writes)


def _shrink(context: ReconcileContext, job: GenericJob, writes: list[Write]) -> Step | None:
    if job.stop_choice is StopChoice.OURS:
        return _shrink_by_choice(context, job)
    if job.has_ranks:
        return once_counted(context, lambda counts: not counts.has_new_success, lambda _: writes)
    return writes


def _shrink_by_choice(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Stop the pods that we choose. If that keeps failing, any will do, unless a preemptor needs certain nodes."""
    if not context.has_lasted("choosing", (context.target, context.resize.since), CHOICE_PATIENCE):
        return choosing.stop_chosen_pods(context, job)
    if choosing.must_clear_nodes(context):
        return _evict_unshrunk(context, "Its pods on the nodes that are needed could not be stopped, so all are")
    return job.resize(context.target)


def _give_up_growth(context: ReconcileContext, current: int) -> Write | None:
    """Hand back the quota that the job was to grow into."""
    status = admission.shrinking(context, current, context.resize.for_workload)
    assert status.resize
    status = replace(status, resize=replace(status.resize, refused_above=current))
    cause = "one of its pods has succeeded"
    if context.refusal:
        cause = f"the API server refuses more: {context.refusal}"
    told = context.resize_event("Shrunk", f"It stays at {pods_text(current)}, as {cause}", current)
    return set_status(context.workload, status, told)


def _give_up_shrink(context: ReconcileContext) -> Write | None:
    """Evict in place of a shrink that is refused. Call off one that has come too late, and the scheduler goes on."""
    if not context.refusal:
        return set_status(context.workload, replace(context.status, resize=context.resize.settled()))
    message = f"The API server refuses to shrink it to {pods_text(context.target)}, so it is stopped: {context.refusal}"
    return _evict_unshrunk(context, message)


def _evict_unshrunk(context: ReconcileContext, message: str) -> Write | None:
    status = admission.evicted(context, "Preempted", message, cause="ShrinkRefused")
    return set_status(context.workload, status, context.event("Stopped", message, warning=True))


def save_wanted_size(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Annotate a running job with its wanted size, which it lacks if Kueue started it or its minimum came later."""
    if not isinstance(job, SuspendableJob) or job.suspended or job.wanted_parallelism is not None:
        return None
    current = job.pod_sets[job.elastic].current
    count = context.elastic.count
    if current == context.granted < count:  # it was started small
        return patch(job.kind, job.metadata, wanted_parallelism_patch(count))
    if job.minimum:
        return patch(job.kind, job.metadata, wanted_parallelism_patch(current))
    return None


def shrink_to_wanted(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Begin a shrink if the job's owner wants fewer pods than it is granted."""
    if job.size_is_final or job.size >= context.target:
        return None
    for_workload = None
    if context.resize.target is not None:  # the pods that are stopping already were promised
        for_workload = context.resize.for_workload
    event = context.resize_event("Shrunk", f"Shrunk to {pods_text(job.size)}, as its owner asked", job.size)
    return set_status(context.workload, admission.shrinking(context, job.size, for_workload), event)


def follow_scaling_back(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Raise a shrink's target if the owner has scaled the job up again, since nothing will stop those pods now."""
    target = context.resize.target
    if target is None or job.size_change is not SizeChange.SCALES:
        return None
    staying = min(job.size, context.pods.running, context.granted)
    if staying <= target:
        return None
    resize = replace(context.resize, target=staying, loan_above=staying)
    return set_status(context.workload, replace(context.status, resize=resize))


def settle_shrink(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Lower the grant to the shrink's target, once the pods above it have stopped."""
    target = context.resize.target
    if target is None:
        return None
    assignment = context.assignment(context.elastic)
    if assignment is None:
        return None
    settled = context.resize.settled()
    if job.winding_down:  # it now ignores its size, so the shrink may never happen; its charge falls with its pods
        return set_status(context.workload, replace(context.status, resize=settled))
    status = admission.regranted(context, target, unit_of(assignment, max(1, context.granted)), settled)
    status = topology.trimmed(context, status)
    status = with_pause(status, pause_of(context).after_shrink(context.now))
    return once_down_to(context, target, lambda: set_status(context.workload, status), of=context.elastic)


def report_progress(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Bring `reclaimablePods` and the PodsReady condition up to date."""
    status = context.status
    for index, pods in enumerate(context.workload.spec.pod_sets):
        count = pods.count
        if index == job.elastic:
            count = min(count, workload_sync.count_in_spec(context, job))
        left = _pods_left(context, job, index, count)
        stored_reclaimable = pods.count - context.unreclaimed(pods)
        if max(0, count - left) != stored_reclaimable:
            status = admission.with_work_left(status, pods.name, count, left)
    readiness = _readiness(context, job)
    if readiness:
        status = context.with_conditions(readiness, status=status)
    if status is context.status:
        return None
    return set_status(context.workload, status)


def _pods_left(context: ReconcileContext, job: GenericJob, index: int, count: int) -> int:
    """For how many of its `count` pods the pod set with that index still needs quota."""
    pods = context.workload.spec.pod_sets[index]
    granted = context.granted_to(pods)
    charged = context.charged(pods)
    if job.winding_down and context.has_quota:
        count = granted
    left = max(job.work_left(count, index), min(context.live(context.pods, pods), charged))
    if index == job.elastic and context.resize.target is not None:
        left = max(left, charged)  # pods are stopping, which the work left omits and the watch may not show yet
    if charged < granted:
        left = min(left, charged)  # only the scheduler raises a charge
    return left


def _readiness(context: ReconcileContext, job: GenericJob) -> ConditionUpdate | None:
    if context.cluster.configuration.wait_for_pods_ready is None or not context.has("Admitted"):
        return None
    if job.suspended and not job.lacking:
        return None
    ready = job.pods_ready(context.pods_needed)
    if ready == bool(context.has("PodsReady")):
        return None
    if not ready:
        return ConditionUpdate("PodsReady", False, "WaitForRecovery", "A pod is no longer ready")
    recovered = any(c.type == "PodsReady" and c.reason == "WaitForRecovery" for c in context.status.conditions)
    return ConditionUpdate("PodsReady", True, "Recovered" if recovered else "Started", "The pods are ready")
