"""Releases an admitted Workload's gated pods, each to one of its places. kube-scheduler still binds them."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Set
from itertools import chain

from tidegate.api import names
from tidegate.api.fields import INT32_MAX
from tidegate.api.kinds import ANY_POD
from tidegate.api.meta import ObjectMeta
from tidegate.api.topology import Domain, Domains, TopologyAssignment, TopologyRequest
from tidegate.api.workload import PodSet
from tidegate.api.writes import Write, delete, patch
from tidegate.integrations.generic import read_count
from tidegate.integrations.pods.group import PodGroup
from tidegate.lifecycle.conditions import changed_at, seconds_of
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes

# The first of these that a pod has is its index. A LeaderWorkerSet's pods also have a StatefulSet's.
_INDEX_LABELS = (
    "leaderworkerset.sigs.k8s.io/worker-index",
    "training.kubeflow.org/replica-index",
    "batch.kubernetes.io/job-completion-index",
    "apps.kubernetes.io/pod-index",
    f"{names.GROUP}/pod-group-pod-index",
)
_JOB_INDEX, _JOBS = "jobset.sigs.k8s.io/job-index", "jobset.sigs.k8s.io/replicatedjob-replicas"
_JOB_TRACKING = "batch.kubernetes.io/job-tracking"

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
    if stop := context.has("Evicted") or context.has("Finished") or (context.job and context.job.outcome):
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
    writes: list[Write] = []
    for pods in context.workload.spec.pod_sets if context.has("Admitted") else ():
        assignment, seen = context.assignment(pods), context.on_nodes.get(pods.name)
        if seen and assignment and (stored := assignment.topology_assignment) and not all(p.node for p in seen.pods):
            # Until a pod is deleted it may yet be bound, and the others must then be sent near it.
            writes += [*_deletions(context, stored.domains(), seen)] or _releases(context, pods, stored, seen)
    return writes


def _deletions(context: ReconcileContext, places: Domains, seen: PodsOnNodes) -> Iterator[Write]:
    """Delete the unbound pods that no node will take, since a node selector cannot be changed."""
    lost: Set[Domain] = set()
    if context.is_one_pod:  # its place stays. With nobody to make another pod, it waits for a node that may recover.
        lost = seen.unusable if context.job and context.job.metadata.controller else seen.gone
    vacant = seen.vacant(places) - lost
    for pod in seen.pods:
        if pod.domain and pod.domain not in vacant and not (pod.node or pod.stopping):
            yield _deletion(context, pod)


def _deletion(context: ReconcileContext, pod: GatedPod) -> Write:
    """Delete a pod that never ran. First its Job is made to forget it, or that would count as a failure."""
    if _JOB_TRACKING in pod.metadata.finalizers:
        others = [name for name in pod.metadata.finalizers if name != _JOB_TRACKING]
        return patch(ANY_POD, pod.metadata, {"metadata": {"finalizers": others}})
    message = f"Deleted the pod {pod.metadata.name}: it was sent to {pod.domain[-1]}, which cannot take it now"
    told = context.event("PodDeleted", message)
    return delete(ANY_POD, pod.metadata, told, if_unchanged=True)  # it may have been bound since


def _releases(
    context: ReconcileContext, pods: PodSet, stored: TopologyAssignment, seen: PodsOnNodes
) -> Iterator[Write]:
    if not (gated := [pod for pod in seen.pods if pod.is_gated and not pod.stopping]):
        return
    places, unhealthy = stored.domains(), {node.name for node in context.status.unhealthy_nodes}
    usable = Counter({key: n for key, n in places.items() if key not in seen.unusable and key[-1] not in unhealthy})
    released = [pod for pod in seen.pods if not pod.is_gated]
    free = usable - Counter(pod.domain for pod in released)
    freeing = usable - Counter(pod.domain for pod in released if not pod.stopping) - free
    by_rank, first = dict(enumerate(Counter(places).elements())), _first_index(context, pods)
    ranked = sorted(((_rank(pod.metadata, pods, first), pod.metadata.name), pod) for pod in gated)
    wishes = [(pod, by_rank.get(rank, ())) for (rank, _), pod in ranked]
    for pod, place in _nearest(wishes, [*free.elements(), *freeing.elements()], seen.path_of):
        if free[place] > 0:
            free[place] -= 1
            spec = {"schedulingGates": _other_gates(pod), "nodeSelector": dict(zip(stored.levels, place, strict=True))}
            yield patch(ANY_POD, pod.metadata, {"spec": spec})


def _nearest(
    wishes: list[tuple[GatedPod, Domain]], places: list[Domain], path_of: Callable[[Domain], Domain]
) -> Iterator[tuple[GatedPod, Domain]]:
    """Pair each pod with the place of its rank, or else with one in the narrowest domain around that place.

    A growth or a replaced node moves the ranks along the nodes, while the pods that run stay. This keeps slices whole.
    """
    paths = {place: path_of(place) if place else () for place in {*places, *(wish for _, wish in wishes)}}
    spare = Counter(places)
    for depth in range(max(map(len, paths.values())), -1, -1):
        within: dict[Domain, deque[Domain]] = defaultdict(deque)
        for place in places:
            if spare[place] > 0:
                spare[place] -= 1
                within[paths[place][:depth]].append(place)
        waiting, wishes = wishes, []
        for pod, wish in waiting:
            if near := within.get(paths[wish][:depth]):
                yield pod, near.popleft()
            else:
                wishes.append((pod, wish))
        spare = Counter(chain.from_iterable(within.values()))


def _first_index(context: ReconcileContext, pods: PodSet) -> int:
    """The index of the pod set's first pod. A pod group has one run of indexes for all its roles."""
    job = context.job
    if not (isinstance(job, PodGroup) and job.is_group):
        return job.first_index(pods.name) if job else 0
    indexes = (_index(pod.metadata, pods) or 0 for pod in job.pods if job.pod_set_of(pod) == pods.name)
    return max(0, max(indexes, default=0) + 1 - pods.count)


def _index(pod: ObjectMeta, pods: PodSet) -> int | None:
    asked = pods.topology_request and pods.topology_request.pod_index_label
    keys = (asked, pod.annotations.get(f"{names.GROUP}/pod-group-pod-index-label"), *_INDEX_LABELS)
    return read_count(next((pod.labels[key] for key in keys if key in pod.labels), None))


def _rank(pod: ObjectMeta, pods: PodSet, first_index: int) -> int:
    """The pod's number within its pod set. One without an index comes last."""
    if (index := _index(pod, pods)) is None:
        return INT32_MAX
    request = pods.topology_request or TopologyRequest()
    sub_group = read_count(pod.labels.get(request.sub_group_index_label or _JOB_INDEX)) or 0
    sub_groups = request.sub_group_count or read_count(pod.labels.get(_JOBS)) or 1
    offset = read_count(pod.annotations.get(f"{names.GROUP}/pod-index-offset"))
    return index + sub_group * (pods.count // sub_groups) - (first_index if offset is None else offset)
