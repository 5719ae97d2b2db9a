"""Gives up the places that kube-scheduler turns down, for a reason that Tidegate cannot see, such as a volume.

The node is noted in `status.refusedPlaces` and replaced like one that has failed. The note outlasts an eviction, so
that no node is tried twice, and is dropped once nothing has been added for a while. A ReplicaSet's pod cannot
move, so it is deleted, and the note passes to the Workload of the next.
"""

from dataclasses import replace

from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.timestamps import from_seconds
from tidegate.api.workload import MAX_REFUSED_HOSTS, RefusedPlaces, RequeueState, UnhealthyNode, WorkloadStatus
from tidegate.api.writes import Write, set_status
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import LONGEST_MESSAGE, changed_at, seconds_of
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.topology import MAX_UNHEALTHY_NODES
from tidegate.scheduling import PodSet

PATIENCE = 30  # seconds for which a pod may be turned down, as while another makes way for it
REMEMBERED = 600
LONGEST_SEARCH = 600  # after this long with no pod on a node, the Workload gives its quota back
PAUSE = 300

# kube-scheduler names this kind only where no other node would help: the claim is missing, unbound or in use.
_ABOUT_A_CLAIM = "persistentvolumeclaim"


def avoiding(status: WorkloadStatus, pod_sets: tuple[PodSet, ...]) -> tuple[PodSet, ...]:
    """The pod sets, kept off the nodes that were refused."""
    if status.refused_places is None:
        return pod_sets
    hosts = status.refused_places.hosts
    return tuple(pods._replace(placement=pods.placement._replace(refused_by=hosts)) for pods in pod_sets)


def replica_set_of(context: ReconcileContext) -> str:
    """The uid of the ReplicaSet whose pod this Workload is for, or ""."""
    owner = context.job.metadata.controller if context.job and context.is_one_pod else None
    return owner.uid if owner and owner.kind == "ReplicaSet" else ""


def keep_current(context: ReconcileContext) -> Write | None:
    """Drop a note that has run out, and give a pod that waits the note of the pods that came before it."""
    refused = context.status.refused_places
    if not context.has_quota:
        refused = context.cluster.refused_places_of(replica_set_of(context)) or refused
    if refused and context.check_timer(seconds_of(refused.until)):
        refused = None
    if refused == context.status.refused_places:
        return None
    return set_status(context.workload, replace(context.status, refused_places=refused))


def give_up(context: ReconcileContext) -> Write | None:
    """Note the nodes on which pods have been turned down for too long, so that they are replaced."""
    if context.is_one_pod and not replica_set_of(context):
        return None  # its owner may take the loss of its pod for a failure
    if context.status.unhealthy_nodes or not (causes := _turned_down(context)):
        return None
    status = _noted(context, causes)
    refused = status.refused_places
    assert refused
    message = f"kube-scheduler turns its pods down on {', '.join(causes)}: {refused.message}"
    if any(pod.node for pod in context.gated_pods):
        # Pods that run are worth more than one that waits, so nothing is stopped for it.
        if not any(seen.has_room(status) for seen in context.on_nodes.values()):
            context.check_timer(context.now + PATIENCE)
            return None
    elif context.now >= max(seconds_of(refused.since), changed_at(context.has("Admitted"))) + LONGEST_SEARCH:
        message = f"{message}; it queues again in {PAUSE} s"
        pause = replace(status.requeue_state or RequeueState(), requeue_at=from_seconds(context.now + PAUSE))
        evicted = admission.evicted(context, "NodeFailures", message)
        status = replace(evicted, refused_places=refused, requeue_state=pause)
    return set_status(context.workload, status, context.event("PlaceRefused", message, warning=True))


def _turned_down(context: ReconcileContext) -> dict[str, str]:
    """By host, what kube-scheduler says of a pod that was sent there."""
    causes: dict[str, str] = {}
    for seen in context.on_nodes.values():
        for pod in seen.pods:
            host = pod.selector.get(HOSTNAME_LABEL, "")
            is_pinned = pod.domain[-1:] == (host,) and pod.domain not in seen.unusable
            if not (pod.refusal and is_pinned) or pod.stopping or _ABOUT_A_CLAIM in pod.refusal.message.lower():
                continue
            is_due = context.check_timer(seconds_of(pod.refusal.last_transition_time) + PATIENCE)
            if is_due and len(causes) < MAX_UNHEALTHY_NODES:
                causes[host] = pod.refusal.message
    return causes


def _noted(context: ReconcileContext, causes: dict[str, str]) -> WorkloadStatus:
    earlier = context.status.refused_places
    hosts = (*(earlier.hosts if earlier else ()), *causes)
    *_, last_said = causes.values()
    refused = RefusedPlaces(
        hosts=hosts[-MAX_REFUSED_HOSTS:],
        message=last_said[:LONGEST_MESSAGE],
        since=earlier.since if earlier else from_seconds(context.now),
        until=from_seconds(context.now + REMEMBERED),
    )
    unhealthy = () if context.is_one_pod else tuple(UnhealthyNode(name=host) for host in causes)
    return replace(context.status, refused_places=refused, unhealthy_nodes=unhealthy)
