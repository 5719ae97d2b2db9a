"""Chooses the pods that a shrink stops, where the job lets us.

The first to go have lost their place, or are in a preemptor's way. Then come those that are not ready, and then the
highest index or the newest. Index 0 stays unless its node has failed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from tidegate.api import names
from tidegate.api.kinds import ANY_POD
from tidegate.api.meta import ObjectMeta
from tidegate.api.topology import Domain
from tidegate.api.writes import Step, Write, delete
from tidegate.integrations.generic import ChosenPods, GenericJob, PodCounts, RunningPod, StopChoice, index_of, untracked
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import RECOUNT_INTERVAL, once_counted
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes


def has_pods_to_stop(context: ReconcileContext) -> bool:
    """Whether the job is in a shrink, and some of its pods have yet to be told to stop."""
    if context.job is None or context.resize.target is None:
        return False
    return bool(context.job.resize(context.target)) or must_clear_nodes(context)


def must_clear_nodes(context: ReconcileContext) -> bool:
    """Whether more of the job's pods were sent to some node than the shrink may leave there, and we may choose them.

    Its size may be right even so, as when a growth is taken back before it has begun.
    """
    most = context.resize.most_on_nodes
    seen = context.on_nodes.get(context.elastic.name)
    if not (most and seen and context.job and context.job.stop_choice is StopChoice.OURS):
        return False
    running = Counter(seen.destination(pod) for pod in seen.pods if not pod.stopping)
    return any(running[node] > pods for node, pods in most.items())


def stop_chosen_pods(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Take the next step of a shrink in which we choose the pods."""

    def step(counts: PodCounts) -> Step | None:
        context.check_timer(context.now + RECOUNT_INTERVAL)  # the pods may have changed since this count
        own = [pod for pod in counts.running_pods if _is_elastic(context, pod.metadata)]
        best_first = sorted(own, key=partial(_worth, context, _on_unusable_nodes(context)))
        staying = [*_out_of_the_way(context, _with_a_place(context, best_first))][: context.target]
        kept = {pod.metadata.name for pod in staying}
        chosen = [pod for pod in own if pod.metadata.name not in kept]
        stopping = [pod for pod in counts.stopping_pods if _is_elastic(context, pod)]
        return job.shrink(ChosenPods(context.target, chosen, staying, stopping))

    return once_counted(context, lambda _: True, step)


def stop_lost_ranks(context: ReconcileContext) -> list[Write]:
    """In a shrink of ranks, delete those whose node is gone. They are made again where the highest indexes were."""
    seen = context.on_nodes.get(context.elastic.name)
    if seen is None or context.resize.target is None:
        return []
    lost = [pod.metadata for pod in seen.pods if pod.domain in seen.gone and not pod.stopping]
    return [untracked(ANY_POD, pod) or delete(ANY_POD, pod) for pod in lost]


def _is_elastic(context: ReconcileContext, pod: ObjectMeta) -> bool:
    is_the_only_set = len(context.workload.spec.pod_sets) == 1
    return is_the_only_set or pod.labels.get(names.POD_SET_LABEL) == context.elastic.name


def _index(context: ReconcileContext, pod: ObjectMeta) -> int | None:
    return index_of(pod, context.elastic.topology_request)


def _on_unusable_nodes(context: ReconcileContext) -> set[str]:
    """The names of the elastic pods whose nodes take no new pod. Only a Topology tells of those."""
    seen = context.on_nodes.get(context.elastic.name)
    return {pod.metadata.name for pod in seen.pods if pod.domain in seen.unusable} if seen else set()


def _worth(context: ReconcileContext, on_unusable_nodes: set[str], pod: RunningPod) -> tuple[object, ...]:
    """A sort key. The pod that should be the last to stop comes first."""
    index = _index(context, pod.metadata)
    return (
        pod.metadata.name in on_unusable_nodes and not pod.is_ready,
        index != 0,
        names.JOB_TRACKING_FINALIZER not in pod.metadata.finalizers,  # we have begun to stop it
        not pod.is_ready,
        not pod.node,
        index or 0,
        pod.metadata.creation_timestamp,
    )


def _with_a_place(context: ReconcileContext, pods: Iterable[RunningPod]) -> Iterator[RunningPod]:
    """The pods, in order, without those for which no place is left. A gated pod can have any on a usable node."""
    seen = context.on_nodes.get(context.elastic.name)
    if seen is None:
        yield from pods
        return
    places = places_to_keep(context, seen)
    if context.slice_size > 1:  # only the first are sure to make whole slices
        places = places[: context.target]
    room = Counter(places)
    usable_places = sum(place not in seen.unusable for place in places)
    domains = {pod.metadata.name: pod.domain for pod in seen.pods}
    for pod in pods:
        domain = domains.get(pod.metadata.name, ())
        room[domain] -= 1
        if domain and room[domain] < 0:
            continue
        if domain in seen.unusable:
            yield pod
        elif usable_places:
            usable_places -= 1
            yield pod


def _out_of_the_way(context: ReconcileContext, pods: Iterable[RunningPod]) -> Iterator[RunningPod]:
    """The pods, in order, without those that a preemptor needs to leave their node."""
    most = context.resize.most_on_nodes
    if not most:
        yield from pods
        return
    seen = context.on_nodes.get(context.elastic.name)
    sent_to = {pod.metadata.name: seen.destination(pod) for pod in seen.pods} if seen else {}
    on_node = Counter[str]()
    for pod in pods:
        node = pod.node or sent_to.get(pod.metadata.name, "")
        on_node[node] += 1
        is_in_the_way = node in most and on_node[node] > most[node]
        if not is_in_the_way or _index(context, pod.metadata) == 0:
            yield pod


def places_to_keep(context: ReconcileContext, seen: PodsOnNodes) -> list[Domain]:
    """The elastic pod set's places, one for each pod. Whole slices come first, and of those the nearest to index 0."""
    assignment = context.assignment(context.elastic)
    assert assignment
    assert assignment.topology_assignment
    places = assignment.topology_assignment.domains()
    request = context.elastic.topology_request
    levels = context.cluster.levels_of(assignment.flavors.values())
    if not (request and request.slices and request.slices[0][0] in levels):
        return [*Counter(places).elements()]

    first = pod_of_index_0(context, seen)
    anchor = seen.path_of(first.domain) if first and first.domain else ()
    paths = {domain: seen.path_of(domain) for domain in places}
    depth = levels.index(request.slices[0][0]) + 1
    by_slice_domain: dict[Domain, list[Domain]] = defaultdict(list)
    for domain in sorted(places, key=lambda each: _nearest_first(paths[each], anchor)):
        by_slice_domain[paths[domain][:depth]] += [domain] * places[domain]
    whole: list[Domain] = []
    broken: list[Domain] = []
    for together in by_slice_domain.values():
        in_whole_slices = len(together) - len(together) % context.slice_size
        whole += together[:in_whole_slices]
        broken += together[in_whole_slices:]
    return whole + broken


def _nearest_first(path: Domain, anchor: Domain) -> list[tuple[bool, str]]:
    """A sort key that keeps each domain's places together, and begins with those around the anchor."""
    return [(path[:depth] != anchor[:depth], value) for depth, value in enumerate(path, start=1)]


def pod_of_index_0(context: ReconcileContext, seen: PodsOnNodes) -> GatedPod | None:
    return next((pod for pod in seen.pods if not pod.stopping and _index(context, pod.metadata) == 0), None)
