"""Chooses the pods that a shrink stops, where the job lets us.

The first to go have lost their place, or are in a preemptor's way. Then come those that are not ready, and then the
highest index or the newest. Index 0 stays unless its node has failed.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tidegate.api import names
from tidegate.api.topology import Domain
from tidegate.api.writes import Step
from tidegate.integrations.generic import GenericJob, PodCounts, RunningPod, index_of
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.counting import RECOUNT_INTERVAL, once_counted
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes


def has_pods_in_the_way(context: ReconcileContext) -> bool:
    """Whether more of the job's pods run on some node than the shrink may leave there."""
    most = context.resize.most_on_nodes
    seen = context.on_nodes.get(context.elastic.name)
    if not (most and seen):
        return False
    running = Counter(pod.node for pod in seen.pods if not pod.stopping)
    return any(running[node] > pods for node, pods in most.items())


def stop_chosen_pods(context: ReconcileContext, job: GenericJob) -> Step | None:
    """Take the next step of a shrink in which we choose the pods."""

    def step(counts: PodCounts) -> Step | None:
        context.check_timer(context.now + RECOUNT_INTERVAL)  # the pods may have changed since this count
        own = [pod for pod in counts.running_pods if _is_elastic(context, pod)]
        staying = _staying(context, own)
        kept = {pod.metadata.name for pod in staying}
        chosen = [pod for pod in own if pod.metadata.name not in kept]
        return job.shrink(context.target, chosen, staying, counts.stopping)

    return once_counted(context, lambda _: True, step)


def _is_elastic(context: ReconcileContext, pod: RunningPod) -> bool:
    is_the_only_set = len(context.workload.spec.pod_sets) == 1
    return is_the_only_set or pod.metadata.labels.get(names.POD_SET_LABEL) == context.elastic.name


def _staying(context: ReconcileContext, pods: Sequence[RunningPod]) -> list[RunningPod]:
    """The best pods for which there is room, up to the shrink's target."""
    request = context.elastic.topology_request
    indexes = {pod.metadata.name: index_of(pod.metadata, request) for pod in pods}

    def best_first(pod: RunningPod) -> tuple[object, ...]:
        metadata = pod.metadata
        index = indexes[metadata.name]
        is_untracked = names.JOB_TRACKING_FINALIZER not in metadata.finalizers  # we have begun to stop it
        return index != 0, is_untracked, not pod.is_ready, not pod.node, index or 0, metadata.creation_timestamp

    seen = context.on_nodes.get(context.elastic.name)
    domains = {pod.metadata.name: pod.domain for pod in seen.pods} if seen else {}
    places = Counter(places_to_keep(context, seen)[: _places_kept(context)] if seen else ())
    room_on_nodes = dict(context.resize.most_on_nodes)
    staying = []
    for pod in sorted(pods, key=best_first):
        domain = domains.get(pod.metadata.name)
        has_no_place = domain and places[domain] <= 0
        is_in_the_way = room_on_nodes.get(pod.node, 1) <= 0 and indexes[pod.metadata.name] != 0
        if has_no_place or is_in_the_way:
            continue
        staying.append(pod)
        if domain:
            places[domain] -= 1
        if pod.node in room_on_nodes:
            room_on_nodes[pod.node] -= 1
    return staying[: context.target]


def _places_kept(context: ReconcileContext) -> int:
    """How many of the `places_to_keep` are open to the pods that stay. Only slices must have the first ones."""
    return context.target if context.slice_size > 1 else context.granted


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
    request = context.elastic.topology_request
    return next((pod for pod in seen.pods if not pod.stopping and index_of(pod.metadata, request) == 0), None)
