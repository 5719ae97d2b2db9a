"""Releases an admitted Workload's gated pods, each to one of its places. kube-scheduler still binds them."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Set
from itertools import chain

from tidegate.api import names
from tidegate.api.kinds import ANY_POD
from tidegate.api.timestamps import seconds_of
from tidegate.api.topology import Domain, Domains, TopologyAssignment
from tidegate.api.workload import PodSet
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.generic import rank_of, untracked
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes

STRAY_AFTER = 5  # seconds in which an operator deletes a pod that it made only for not having seen the stop yet


def release_strays(context: ReconcileContext) -> list[Write]:
    """Leave to kube-scheduler the gated pods that will get no place."""
    strays = [pod for pod in context.gated_pods if pod.is_gated and _is_stray(context, pod)]
    return [patch(ANY_POD, pod.metadata, {"spec": {"schedulingGates": _other_gates(pod)}}) for pod in strays]


def _is_stray(context: ReconcileContext, pod: GatedPod) -> bool:
    """Whether the pod has the gate only because its operator copied an earlier template.

    A JobSet's Jobs keep the gate on a flavor with no Topology, and KubeRay makes a pod to clean up after a stop.
    """
    if pod.stopping or names.MANAGED_LABEL in pod.metadata.labels or not context.job_uid:
        return False
    stop = context.has("Evicted") or context.has("Finished")
    if stop is None and context.job:
        stop = context.job.outcome
    if stop:
        created = seconds_of(pod.metadata.creation_timestamp)
        is_of_the_run = created < changed_at(stop) and context.has("Admitted")
        return not is_of_the_run and context.check_timer(created + STRAY_AFTER)
    admission = context.status.admission
    if not (admission and context.has("Admitted")):
        return False
    return any(each.name == pod.pod_set and not each.has_topology for each in admission.pod_set_assignments)


def _other_gates(pod: GatedPod) -> list[dict[str, str]]:
    return [{"name": gate} for gate in pod.gates if gate != names.TOPOLOGY_GATE]


def release_pods(context: ReconcileContext) -> list[Write]:
    """Delete the pods that were sent to a node since lost, and then patch each gated pod that has a free place."""
    if not context.has("Admitted"):
        return []
    writes: list[Write] = []
    for pods in context.workload.spec.pod_sets:
        assignment = context.assignment(pods)
        stored = assignment.topology_assignment if assignment else None
        seen = context.on_nodes.get(pods.name)
        if stored and seen and not all(pod.node for pod in seen.pods):
            # Until a pod is deleted it may yet be bound, and the others must then be sent near it.
            writes += [*_deletions(context, stored.domains(), seen)] or _releases(context, pods, stored, seen)
    return writes


def _deletions(context: ReconcileContext, places: Domains, seen: PodsOnNodes) -> Iterator[Write]:
    """Delete the unbound pods that no node will take, since a node selector cannot be changed."""
    lost: Set[Domain] = set()
    if not context.replacement.in_workload:  # so its place stays
        has_owner = context.job and context.job.metadata.controller
        lost = seen.unusable if has_owner else seen.gone  # without one, it waits for its node to recover
    vacant = seen.vacant(places) - lost
    for pod in seen.pods:
        if pod.domain and pod.domain not in vacant and not (pod.node or pod.stopping):
            yield _deletion(context, pod)


def _deletion(context: ReconcileContext, pod: GatedPod) -> Write:
    """Delete a pod that never ran. First its Job is made to forget it."""
    message = f"Deleted the pod {pod.metadata.name}: it was sent to {pod.domain[-1]}, which cannot take it now"
    told = context.event("PodDeleted", message)
    deletion = delete(ANY_POD, pod.metadata, told, if_unchanged=True)  # it may have been bound since
    return untracked(ANY_POD, pod.metadata) or deletion


def _releases(
    context: ReconcileContext, pods: PodSet, stored: TopologyAssignment, seen: PodsOnNodes
) -> Iterator[Write]:
    """Send each gated pod to a free place. A pod whose nearest place has a stopping pod on it waits for that one."""
    gated = [pod for pod in seen.pods if pod.is_gated and not pod.stopping]
    is_making_room = pods is context.elastic and context.resize.most_on_nodes  # a free place may be promised
    if not gated or is_making_room:
        return
    places = stored.domains()
    unhealthy = {node.name for node in context.status.unhealthy_nodes}
    usable = Counter({key: n for key, n in places.items() if key not in seen.unusable and key[-1] not in unhealthy})
    released = [pod for pod in seen.pods if not pod.is_gated]
    free = usable - Counter(pod.domain for pod in released)
    freeing = usable - Counter(pod.domain for pod in released if not pod.stopping) - free
    wishes = _wishes(context, pods, gated, places)
    for pod, place in _nearest(wishes, [*free.elements(), *freeing.elements()], seen.path_of):
        if free[place] > 0:
            free[place] -= 1
            spec = {"schedulingGates": _other_gates(pod), "nodeSelector": dict(zip(stored.levels, place, strict=True))}
            yield patch(ANY_POD, pod.metadata, {"spec": spec})


def _wishes(
    context: ReconcileContext, pods: PodSet, gated: list[GatedPod], places: Domains
) -> list[tuple[GatedPod, Domain]]:
    """The pods in the order of their ranks, each with the place that has its rank, if there is one."""
    first_index = context.job.first_index(pods) if context.job else 0
    ranks = {pod.metadata.name: rank_of(pod.metadata, pods, first_index) for pod in gated}
    in_order = sorted(gated, key=lambda pod: (ranks[pod.metadata.name], pod.metadata.name))
    place_by_rank = dict(enumerate(Counter(places).elements()))
    return [(pod, place_by_rank.get(ranks[pod.metadata.name], ())) for pod in in_order]


def _nearest(
    wishes: list[tuple[GatedPod, Domain]], places: list[Domain], path_of: Callable[[Domain], Domain]
) -> Iterator[tuple[GatedPod, Domain]]:
    """Pair each pod with the place of its rank, or else with one in the narrowest domain around that place.

    A growth or a replaced node moves the ranks along the nodes, while the pods that run stay. This keeps slices whole.
    """
    paths: dict[Domain, Domain] = {(): ()}  # a pod without a rank wishes for no place
    for place in {*places, *(wish for _, wish in wishes)} - {()}:
        paths[place] = path_of(place)
    spare = Counter(places)
    deepest = max(map(len, paths.values()))
    for depth in reversed(range(deepest + 1)):
        within: dict[Domain, deque[Domain]] = defaultdict(deque)
        for place in places:
            if spare[place] > 0:
                spare[place] -= 1
                within[paths[place][:depth]].append(place)
        unmet = []
        for pod, wish in wishes:
            near = within.get(paths[wish][:depth])
            if near:
                yield pod, near.popleft()
            else:
                unmet.append((pod, wish))
        wishes = unmet
        spare = Counter(chain.from_iterable(within.values()))
