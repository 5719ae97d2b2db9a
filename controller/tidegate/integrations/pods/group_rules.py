"""The rules that a pod group adds to the lifecycle's, as its pods arrive and leave while its Workload stays."""

from typing import TYPE_CHECKING

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.evictions import doubled, evictions_for
from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import is_true
from tidegate.api.timestamps import latest
from tidegate.api.workload import Workload
from tidegate.api.writes import Event, Step, Write, delete, patch
from tidegate.integrations.generic import JobContext, owner_references
from tidegate.integrations.pods import group_record
from tidegate.integrations.pods.member import DEPLOYMENT_FRAMEWORK, QUEUED_POD, Member

if TYPE_CHECKING:
    from tidegate.integrations.pods.group import PodGroup

IDLE_PATIENCE = 60.0  # for which a group with no running pod keeps its quota for replacements
FIRST_PAUSE = 5  # after a rejection; it doubles with each
LONGEST_PAUSE = 1800
OUTGROWN = "It needs more pods than it has quota for, so it queues again"

_REJECTED = "DeactivatedDueToAdmissionCheck"
_AWAITING = "WaitingForReplacementPods"


def follow_members(context: JobContext, group: "PodGroup") -> Step | None:
    """Keep the members and the Workload true to each other. The first rule with work wins."""
    return (
        _drop_members(context, group)
        or add_owners(context, group)
        or _report_missing(context, group)
        or _release_idle(context, group)
        or _ask_again(context, group)
        or report_unmatched(context, group)
    )


def _drop_members(context: JobContext, group: "PodGroup") -> list[Write]:
    """Delete the pods that are too many, and let go of those that were replaced."""
    writes = []
    for pod in group.surplus:
        message = f"Deleted the pod {pod.metadata.name}: the group has no place for it, or it is unlike the other pods"
        writes.append(delete(QUEUED_POD, pod.metadata, context.event("ExcessPodDeleted", message)))
    return writes + [pod.drop_finalizer() for pod in group.replaced if pod.has_finalizer]


def add_owners(context: JobContext, group: "PodGroup") -> Write | None:
    """Add new members to the Workload's owners, or the garbage collector would delete it with the last old one."""
    if group_record.is_kept(context.workload, context.now):
        return None
    metadata = context.workload.metadata
    owners = {owner.uid for owner in metadata.owner_references}
    new = [member for member in group.members if member.uid not in owners]
    if not new:
        return None
    references = [*map(dump, metadata.owner_references), *owner_references(group, new)]
    return patch(WORKLOAD, metadata, {"metadata": {"ownerReferences": references}})


def _report_missing(context: JobContext, group: "PodGroup") -> Write | None:
    if group.awaits_replacements:
        eviction = context.has("Evicted")
        reason = eviction.reason if eviction else "PodsFailed"
        return context.set_condition(_AWAITING, True, reason, group.lacking)
    if context.has(_AWAITING):
        return context.set_condition(_AWAITING, False, "PodsReady", "No pod needs to be replaced")
    return None


def _release_idle(context: JobContext, group: "PodGroup") -> Write | None:
    """Evict a group in which nothing runs, once its owner has had time to replace its pods."""
    is_idle = group.is_group and group.lacking and not group.running
    if not is_idle or context.workload.status.admission is None or context.has("Evicted"):
        return None
    conditions = (context.has(_AWAITING), context.has("QuotaReserved"))
    idle_since = max(group.ended_at, latest(each.last_transition_time for each in conditions if each))
    if not context.check_timer(idle_since + IDLE_PATIENCE):
        return None
    return context.evict("PodsFailed", "None of its pods runs, so it queues again once they are replaced")


def _ask_again(context: JobContext, group: "PodGroup") -> Write | None:
    """Reactivate a Deployment's pod that an admission check has rejected. Nothing would ever replace it."""
    workload = context.workload
    rejection = context.has("Evicted")
    if workload.spec.active or workload.status.admission or not rejection or rejection.reason != _REJECTED:
        return None
    if group.metadata.annotations.get(names.SUSPENDING_PARENT_ANNOTATION) != DEPLOYMENT_FRAMEWORK:
        return None
    earlier_rejections = max(0, evictions_for(workload.status, "Deactivated") - 1)
    pause = doubled(FIRST_PAUSE, earlier_rejections, LONGEST_PAUSE)
    if not context.check_timer(latest([rejection.last_transition_time]) + pause):
        return None
    told = context.event("Pending", "It queues again, as its Deployment still wants it")
    return patch(WORKLOAD, workload.metadata, {"spec": {"active": True}}, told)


def report_unmatched(context: JobContext, group: "PodGroup") -> Event | None:
    """Tell of a gated pod that cannot start while the others run."""
    if not (group.running and group.unmatched):
        return None
    cause = "asks for other resources or nodes than were admitted"
    if group.is_group:
        cause = f"has no place in its group: that is full, or the pod {cause}"
    message = f"The pod {group.unmatched[0].metadata.name} {cause}"
    return context.event("Pending", message, warning=True, topic="stuck")


def drop_spent_finalizers(group: "PodGroup", workload: Workload | None) -> list[Write]:
    """Drop the finalizers of the pods whose end no longer needs to be on record."""
    is_over = workload is None or group.is_gone or is_true(workload.status.conditions, "Finished")
    return [pod.drop_finalizer() for pod in group.pods if pod.has_finalizer and _is_spent(pod, is_over)]


def _is_spent(pod: Member, group_is_over: bool) -> bool:
    """Whether the pod may go. A deleted one goes, and frees its name, unless its group's outcome depends on it."""
    if group_is_over:
        return pod.has_ended or pod.deleted
    decides_outcome = pod.state == "succeeded" or (pod.ends_its_group and pod.state != "retired")
    return pod.deleted and not decides_outcome
