"""Gives up the places that kube-scheduler turns down, for a reason that Tidegate cannot see, such as a volume.

The node is noted in `status.refusedPlaces` and replaced like one that has failed. The note outlasts an eviction, so
that no node is tried twice, and is dropped once nothing has been added for a while. Where each pod has a
Workload of its own, the pod is deleted, and the note passes to the Workload of the next that its owner makes.
"""

from collections.abc import Iterator
from dataclasses import replace

from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.timestamps import from_seconds, seconds_of
from tidegate.api.workload import MAX_REFUSED_HOSTS, RefusedPlaces, UnhealthyNode, WorkloadStatus
from tidegate.api.writes import Write, set_status
from tidegate.lifecycle import admission
from tidegate.lifecycle.conditions import LONGEST_MESSAGE, changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.on_nodes import GatedPod
from tidegate.lifecycle.topology import MAX_UNHEALTHY_NODES
from tidegate.scheduling import PodSet

PATIENCE = 30  # seconds for which a pod may be turned down, as while another makes way for it
REMEMBERED = 600  # seconds for which a note is kept
LONGEST_SEARCH = 600  # after this long with no pod on a node, the Workload gives its quota back
LONGEST_WAIT = 1800  # it also does after this long, if its pods cannot be tried on another node
PAUSE = 300  # seconds for which it then stays out of its queue

# kube-scheduler names this kind only where no other node would help: the claim is missing, unbound or in use.
_ABOUT_A_CLAIM = "persistentvolumeclaim"


def avoiding(status: WorkloadStatus, pod_sets: tuple[PodSet, ...]) -> tuple[PodSet, ...]:
    """The pod sets, kept off the nodes that were refused."""
    if status.refused_places is None:
        return pod_sets
    hosts = status.refused_places.hosts
    return tuple(pods._replace(placement=pods.placement._replace(refused_by=hosts)) for pods in pod_sets)


def keep_current(context: ReconcileContext) -> Write | None:
    """Drop a note that has run out, and give a pod that waits the note of the pods that came before it."""
    refused = context.status.refused_places
    if not context.has_quota:
        refused = context.cluster.refused_places_of(context.replacement.maker) or refused
    if refused and not _is_being_replaced(context, refused) and context.check_timer(seconds_of(refused.until)):
        refused = None
    if refused == context.status.refused_places:
        return None
    return set_status(context.workload, replace(context.status, refused_places=refused))


def _is_being_replaced(context: ReconcileContext, refused: RefusedPlaces) -> bool:
    """Whether one of its nodes awaits a replacement. Without the note, that node would pass for one that has failed."""
    return any(node.name in refused.hosts for node in context.status.unhealthy_nodes)


def _has_bound_pods(context: ReconcileContext) -> bool:
    return any(pod.node for pod in context.gated_pods)


def give_up(context: ReconcileContext) -> Write | None:
    """Try other nodes for the pods that are turned down, or else give the quota back in the end."""
    return _try_elsewhere(context) or _end_wait(context)


def _end_wait(context: ReconcileContext) -> Write | None:
    """Evict a Workload none of whose pods has got a node, long after one was turned down."""
    if context.cluster.configuration.wait_for_pods_ready:
        return None  # its timeout says how long to wait
    refusals = [pod.refusal for pod in context.gated_pods if pod.refusal and not pod.stopping]
    if not refusals or _has_bound_pods(context):
        return None
    first = min(refusals, key=lambda refusal: seconds_of(refusal.last_transition_time))
    if not context.check_timer(seconds_of(first.last_transition_time) + LONGEST_WAIT):
        return None
    message = f"kube-scheduler has turned its pods down for {LONGEST_WAIT} s, so it is stopped: {first.message}"
    status = _paused(context, message[:LONGEST_MESSAGE])
    return set_status(context.workload, status, context.event("PlaceRefused", message, warning=True))


def _paused(context: ReconcileContext, message: str) -> WorkloadStatus:
    """The status of a Workload that is evicted, and stays out of its queue for a while."""
    return admission.paused(context, "NodeFailures", message, PAUSE)


def _try_elsewhere(context: ReconcileContext) -> Write | None:
    """Note the nodes on which pods have been turned down for too long, so that they are replaced."""
    if not (context.replacement.in_workload or context.replacement.maker):
        return None  # its owner may take the loss of its pod for a failure
    if context.status.unhealthy_nodes:
        return None
    causes = _turned_down(context)
    if not causes:
        return None
    status = _noted(context, causes)
    refused = status.refused_places
    assert refused
    message = f"kube-scheduler turns its pods down on {', '.join(causes)}: {refused.message}"
    if _has_bound_pods(context):
        # Pods that run are worth more than one that waits, so nothing is stopped for it.
        if not any(seen.has_room(status) for seen in context.on_nodes.values()):
            context.check_timer(context.now + PATIENCE)
            return None
    elif context.now >= max(seconds_of(refused.since), changed_at(context.has("Admitted"))) + LONGEST_SEARCH:
        message = f"{message}; it queues again in {PAUSE} s"
        status = replace(_paused(context, message), refused_places=refused)
    return set_status(context.workload, status, context.event("PlaceRefused", message, warning=True))


def _turned_down(context: ReconcileContext) -> dict[str, str]:
    """By host, what kube-scheduler says of a pod that was sent there."""
    causes: dict[str, str] = {}
    for pod in _movable(context):
        if not pod.refusal or _ABOUT_A_CLAIM in pod.refusal.message.lower():
            continue
        is_due = context.check_timer(seconds_of(pod.refusal.last_transition_time) + PATIENCE)
        if is_due and len(causes) < MAX_UNHEALTHY_NODES:
            causes[pod.domain[-1]] = pod.refusal.message
    return causes


def _movable(context: ReconcileContext) -> Iterator[GatedPod]:
    """The pods that are turned down on a host that is still their place, and whose owner would make others."""
    assert context.status.admission
    for assignment in context.status.admission.pod_set_assignments:
        seen = context.on_nodes.get(assignment.name)
        stored = assignment.topology_assignment
        if not (seen and stored and stored.levels[-1] == HOSTNAME_LABEL):
            continue
        refused = [pod for pod in seen.pods if pod.refusal and pod.has_owner and not pod.stopping]
        if refused:
            awaited = seen.vacant(stored.domains()) - seen.unusable
            yield from (pod for pod in refused if pod.domain in awaited)


def _noted(context: ReconcileContext, causes: dict[str, str]) -> WorkloadStatus:
    """The status with these hosts noted as refused, and as nodes to replace."""
    earlier = context.status.refused_places
    earlier_hosts = earlier.hosts if earlier else ()
    hosts = tuple(dict.fromkeys((*earlier_hosts, *causes)))
    *_, last_said = causes.values()
    refused = RefusedPlaces(
        hosts=hosts[-MAX_REFUSED_HOSTS:],
        message=last_said[:LONGEST_MESSAGE],
        since=earlier.since if earlier else from_seconds(context.now),
        until=from_seconds(context.now + REMEMBERED),
    )
    unhealthy: tuple[UnhealthyNode, ...] = ()
    if context.replacement.in_workload:
        unhealthy = tuple(UnhealthyNode(name=host) for host in causes)
    return replace(context.status, refused_places=refused, unhealthy_nodes=unhealthy)
