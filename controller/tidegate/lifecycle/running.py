"""Starts and resizes a job as its Workload's status says, and reports the job's progress there.

A pod set is charged min(grant, spec count - reclaimable pods). The count and the reclaimable pods cannot change in one
write, so the rules here keep the charge from jumping, either way, between the two.
"""

from dataclasses import replace

from tidegate.api import names
from tidegate.api.workload import PodSet, PodSetUpdate
from tidegate.api.writes import Event, Write, patch, set_status
from tidegate.integrations.generic import GenericJob, PodSetInfo, wanted_parallelism_patch
from tidegate.integrations.pod_templates import TopologyGate
from tidegate.lifecycle import admission, leftovers, topology, workload_sync
from tidegate.lifecycle.conditions import ConditionUpdate
from tidegate.lifecycle.context import ReconcileContext, Step, once_counted, once_down_to
from tidegate.scheduling import pods_text

_LONGEST_LABEL = 63


def start(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Start a suspended job, once all that is left of an earlier run is gone."""
    if context.pods.live:
        return None
    if context.refusal or context.is_unwritable:
        return _give_up_start(context)
    if restoring := workload_sync.restore(context, job):
        return once_down_to(context, 0, lambda: restoring)
    infos = [pod_set_info(context, pods) for pods in context.workload.spec.pod_sets]
    if renewals := leftovers.renew_children(context, job, infos):
        return renewals
    event = started_event(context, job)
    return [write._replace(adds_pods=True, events=() if n else (event,)) for n, write in enumerate(job.start(infos))]


def _give_up_start(context: ReconcileContext) -> Write | None:
    """Evict with a backoff, so that a job that cannot start does not keep its quota."""
    cause = f"The API server refuses to start it: {context.refusal}" if context.refusal else "Its start keeps failing"
    message = f"{cause}; it queues again after a pause"
    status = admission.backed_off(context, "StartRefused", message)
    return set_status(context.workload, status, context.event("Stopped", message, warning=True))


def started_event(context: ReconcileContext, job: GenericJob) -> Event:
    assert context.status.admission
    granted = sum(_to_run(context, pods) for pods in context.workload.spec.pod_sets)
    wanted = sum(pods.wanted for pods in job.pod_sets)
    size = pods_text(wanted) if granted == wanted else f"{granted} of {pods_text(wanted)}"
    where = context.status.admission.cluster_queue + (", all on loan" if context.resize.backfill else "")
    return context.event("Started", f"Started with {size} in ClusterQueue {where}")._replace(pods=granted)


def _to_run(context: ReconcileContext, pods: PodSet) -> int:
    return context.target if pods is context.elastic else context.granted_to(pods)


def pod_set_info(context: ReconcileContext, pods: PodSet) -> PodSetInfo:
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
    if (assignment := context.assignment(pods)) and assignment.topology_assignment:
        updates.append(TopologyGate(name="", annotations={names.WORKLOAD_ANNOTATION: context.workload.metadata.name}))
    return PodSetInfo(_to_run(context, pods), updates)


def resize(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Give a running job its target size. It grows only while no pod is stopping, as each still occupies quota."""
    writes = job.resize(context.target)
    if not writes:
        return None
    current = job.pod_sets[job.elastic].current
    grows = any(write.adds_pods for write in writes)
    if context.refusal or job.size_is_final:
        return _give_up_growth(context, current) if grows else _give_up_shrink(context)
    if not grows:
        return writes
    pods = context.elastic
    return once_counted(context, lambda seen: not seen.stopping and context.live(seen, pods) <= current, lambda: writes)


def _give_up_growth(context: ReconcileContext, current: int) -> Write | None:
    """Hand back the quota that the job was to grow into."""
    status = admission.shrinking(context, current, context.resize.for_workload)
    assert status.resize
    status = replace(status, resize=replace(status.resize, refused_above=current))
    cause = f"the API server refuses more: {context.refusal}" if context.refusal else "one of its pods has succeeded"
    event = context.resize_event("Shrunk", f"It stays at {pods_text(current)}, as {cause}", current)
    return set_status(context.workload, status, event)


def _give_up_shrink(context: ReconcileContext) -> Write | None:
    """Evict in place of a shrink that is refused. Call off one that has come too late, and the scheduler goes on."""
    if not context.refusal:
        return set_status(context.workload, replace(context.status, resize=replace(context.resize, target=None)))
    message = f"The API server refuses to shrink it to {pods_text(context.target)}, so it is stopped: {context.refusal}"
    status = admission.evicted(context, "Preempted", message, cause="ShrinkRefused")
    return set_status(context.workload, status, context.event("Stopped", message, warning=True))


def save_wanted_size(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Annotate a running job with its wanted size, which it lacks if Kueue started it or its minimum came later."""
    if job.suspended or job.wanted_parallelism is not None:
        return None
    current, count = job.pod_sets[job.elastic].current, context.elastic.count
    started_small = current == context.granted < count
    body = wanted_parallelism_patch(count if started_small else current)
    return patch(job.kind, job.metadata, body) if job.minimum or started_small else None


def shrink_to_wanted(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Begin a shrink if the job's owner wants fewer pods than it is granted."""
    if job.size_is_final or job.size >= context.target:
        return None
    for_workload = None if context.resize.target is None else context.resize.for_workload
    event = context.resize_event("Shrunk", f"Shrunk to {pods_text(job.size)}, as its owner asked", job.size)
    return set_status(context.workload, admission.shrinking(context, job.size, for_workload), event)


def settle_shrink(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Lower the grant to the shrink's target, once the pods above it have stopped."""
    target, settled = context.resize.target, replace(context.resize, target=None)
    if target is None or not (assignment := context.assignment(context.elastic)):
        return None
    if job.winding_down:  # it now ignores its size, so the shrink may never happen; its charge falls with its pods
        return set_status(context.workload, replace(context.status, resize=settled))
    status = admission.regranted(context, target, admission.unit_of(assignment, max(1, context.granted)), settled)
    status = topology.trimmed(context, status)
    return once_down_to(context, target, lambda: set_status(context.workload, status), of=context.elastic)


def report_progress(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Bring `reclaimablePods` and the PodsReady condition up to date."""
    status = context.status
    for index, pods in enumerate(context.workload.spec.pod_sets):
        granted, charged = context.granted_to(pods), context.charged(pods)
        count = min(pods.count, workload_sync.count_in_spec(context, job)) if index == job.elastic else pods.count
        left = job.work_left(granted if job.winding_down and context.has_quota else count, index)
        left = max(left, min(context.live(context.pods, pods), charged))
        if index == job.elastic and context.resize.target is not None:
            left = max(left, charged)  # pods are stopping, which the work left omits and the watch may not show yet
        if charged < granted:
            left = min(left, charged)  # only the scheduler raises a charge
        if max(0, count - left) != pods.count - context.unreclaimed(pods):
            status = admission.with_work_left(status, pods.name, count, left)
    if readiness := _readiness(context, job):
        status = context.with_conditions(readiness, status=status)
    return None if status is context.status else set_status(context.workload, status)


def _readiness(context: ReconcileContext, job: GenericJob) -> ConditionUpdate | None:
    if context.cluster.configuration.wait_for_pods_ready is None or not context.has("Admitted"):
        return None
    if job.suspended and not job.lacking:
        return None
    # Pods on loan are left out, so that growing cannot trip the timeout.
    ready = job.pods_ready(min(context.granted, job.size, context.loan_above))
    if ready == bool(context.has("PodsReady")):
        return None
    if not ready:
        return ConditionUpdate("PodsReady", False, "WaitForRecovery", "A pod is no longer ready")
    recovered = any(c.type == "PodsReady" and c.reason == "WaitForRecovery" for c in context.status.conditions)
    return ConditionUpdate("PodsReady", True, "Recovered" if recovered else "Started", "The pods are ready")
