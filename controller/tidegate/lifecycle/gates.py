"""The rules for jobs whose pods are held by a scheduling gate: pods arrive and leave while the Workload stays."""

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.kinds import WORKLOAD
from tidegate.api.workload import PodSet, Workload
from tidegate.api.writes import Write, delete, patch, set_status
from tidegate.integrations.pods.group import PodGroup
from tidegate.integrations.pods.member import QUEUED_POD, Member
from tidegate.integrations.pods.stateful_set import StatefulSetPods
from tidegate.lifecycle import admission, eviction, group_record, replicas, running, workload_sync
from tidegate.lifecycle.conditions import ConditionUpdate, changed_at, true_condition
from tidegate.lifecycle.context import ReconcileContext, Step

IDLE_PATIENCE = 60.0  # for which a group with no running pod keeps its quota for replacements
FIRST_PAUSE, LONGEST_PAUSE = 5, 1800  # after a rejection; it doubles with each

_REJECTED = "DeactivatedDueToAdmissionCheck"
_AWAITING = "WaitingForReplacementPods"
_OUTGROWN = "It needs more pods than it has quota for, so it queues again"


def follow_grant(context: ReconcileContext, job: PodGroup) -> Step | None:
    """Ungate as many pods as the admitted Workload is charged for, beyond those that run or are still stopping."""
    if not job.gated:
        return None
    if isinstance(job, StatefulSetPods):
        return _follow_ordinals(context, job)
    pod_sets = context.workload.spec.pod_sets
    if job.suspended and any(job.work_left(0, index) > context.charged(pods) for index, pods in enumerate(pod_sets)):
        return eviction.evict(context, "OutOfSync", _OUTGROWN)
    if job.lacking and not job.has_run:
        return None
    if write := eviction.enforce_readiness(context) or eviction.refuse_conflict(context) or _own(context, job):
        return write
    return _ungate(context, job, [_room(context, pods) for pods in pod_sets])


def _follow_ordinals(context: ReconcileContext, job: StatefulSetPods) -> Step | None:
    """Ungate the pods whose ordinals the grant covers."""
    pods = context.elastic
    charged = context.charged(pods)
    if job.suspended and charged < min(context.granted, job.size):  # it gave quota back while it was scaled to 0
        return eviction.evict(context, "OutOfSync", _OUTGROWN)
    if job.unplaced and job.has_been_ready and not job.ready_pods:  # no timeout would end this, and nothing is lost
        return eviction.evict(context, "OutOfSync", "Its pod template has changed, so it queues again")
    timeout = None if job.has_been_ready else eviction.enforce_readiness(context)
    if write := timeout or eviction.refuse_conflict(context):
        return write
    covered = job.waiting_below(min(charged, context.target))
    return _ungate(context, job, [min(covered, _room(context, pods))])


def _room(context: ReconcileContext, pods: PodSet) -> int:
    return max(0, context.charged(pods) - context.live(context.pods, pods))


def _ungate(context: ReconcileContext, job: PodGroup, counts: list[int]) -> list[Write]:
    """Start that many more pods of each pod set."""
    pairs = zip(context.workload.spec.pod_sets, counts, strict=True)
    infos = [running.pod_set_info(context, pods)._replace(granted=count) for pods, count in pairs]
    writes = [write._replace(adds_pods=True) for write in job.start(infos)]
    if writes and job.suspended:
        writes[0] = writes[0]._replace(events=(running.started_event(context, job),))
    return writes


def follow_members(context: ReconcileContext, job: PodGroup) -> Step | None:
    """Keep the members and the Workload true to each other, and tell of a pod that cannot start."""
    step = replicas.follow(context, job) if isinstance(job, StatefulSetPods) else _follow_group(context, job)
    if step or not (job.running and job.unplaced):
        return step
    cause = "asks for other resources or nodes than were admitted"
    if job.is_group:
        cause = f"has no place in its group: that is full, or the pod {cause}"
    message = f"The pod {job.unplaced[0].metadata.name} {cause}"
    return context.event("Pending", message, warning=True, topic="stuck")


def _follow_group(context: ReconcileContext, job: PodGroup) -> Step | None:
    """Delete the pods that are too many, let go of those that were replaced, and tell of those that are missing."""
    writes = [_delete_surplus(context, pod) for pod in job.surplus]
    writes += [pod.drop_finalizer() for pod in job.replaced if pod.has_finalizer]
    return (
        writes
        or _own(context, job)
        or _report_missing(context, job)
        or _release_idle(context, job)
        or _ask_again(context, job)
    )


def _release_idle(context: ReconcileContext, job: PodGroup) -> Write | None:
    """Evict a group in which nothing runs, once its owner has had time to replace its pods."""
    if not (job.is_group and job.lacking and context.has_quota) or job.running or context.has("Evicted"):
        return None
    idle_since = max(job.ended_at, changed_at(context.has(_AWAITING)), changed_at(context.has("QuotaReserved")))
    if not context.check_timer(idle_since + IDLE_PATIENCE):
        return None
    return eviction.evict(context, "PodsFailed", "None of its pods runs, so it queues again once they are replaced")


def _ask_again(context: ReconcileContext, job: PodGroup) -> Write | None:
    """Reactivate a Deployment's pod that an admission check has rejected. Nothing would ever replace it."""
    rejection = context.has("Evicted")
    if context.workload.spec.active or context.has_quota or not rejection or rejection.reason != _REJECTED:
        return None
    if job.metadata.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) != "deployment":
        return None
    times = admission.evictions_for(context.status, "Deactivated") if context.status.scheduling_stats else 1
    pause = admission.doubled(FIRST_PAUSE, times - 1, LONGEST_PAUSE)
    if not context.check_timer(changed_at(rejection) + pause):
        return None
    told = context.event("Pending", "It queues again, as its Deployment still wants it")
    return patch(WORKLOAD, context.workload.metadata, {"spec": {"active": True}}, told)


def _delete_surplus(context: ReconcileContext, pod: Member) -> Write:
    message = f"Deleted the pod {pod.metadata.name}: the group has no place for it, or it is unlike the other pods"
    return delete(QUEUED_POD, pod.metadata, context.event("ExcessPodDeleted", message))


def _own(context: ReconcileContext, job: PodGroup) -> Write | None:
    """Add new members to the Workload's owners, or the garbage collector would delete it with the last old one."""
    if group_record.is_kept(context):
        return None
    metadata = context.workload.metadata
    owners = {owner.uid for owner in metadata.owner_references}
    if new := [member for member in job.members if member.uid not in owners]:
        references = [*map(dump, metadata.owner_references), *workload_sync.owner_references(job, new)]
        return patch(WORKLOAD, metadata, {"metadata": {"ownerReferences": references}})
    return None


def _report_missing(context: ReconcileContext, job: PodGroup) -> Write | None:
    if job.awaits_replacements:
        cause = context.has("Evicted")
        update = ConditionUpdate(_AWAITING, True, cause.reason if cause else "PodsFailed", job.lacking)
    elif context.has(_AWAITING):
        update = ConditionUpdate(_AWAITING, False, "PodsReady", "No pod needs to be replaced")
    else:
        return None
    return set_status(context.workload, context.with_conditions(update))


def let_go(job: PodGroup, workload: Workload | None, is_child: bool | None) -> list[Write]:
    """Drop the finalizers that keep no record of use. This also runs for pods that no Workload serves."""
    if is_child:  # its parent was too new for the webhook to know
        return [pod.disown() for pod in job.pods]
    settled = workload is None or job.is_gone or true_condition(workload.status.conditions, "Finished") is not None
    return [pod.drop_finalizer() for pod in job.pods if pod.has_finalizer and _is_spent(pod, settled)]


def _is_spent(pod: Member, settled: bool) -> bool:
    """A deleted pod is kept only if its group's outcome depends on it, so that another can take its name."""
    if settled:
        return pod.has_ended or pod.deleted
    decides = pod.state == "succeeded" or (pod.ends_its_group and pod.state != "retired")
    return pod.deleted and not decides
