"""Keeps a Workload's topology assignment true: it stores the scheduler's places, gives up those that no pod needs, and
reports nodes that have failed. `ungating` then sends the pods to their places.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.timestamps import seconds_of
from tidegate.api.topology import Domain, Domains, TopologyAssignment
from tidegate.api.workload import PodSetAssignment, UnhealthyNode, WorkloadStatus
from tidegate.api.writes import Write, set_status
from tidegate.lifecycle.conditions import changed_at
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.on_nodes import PodsOnNodes
from tidegate.scheduling import Places

MAX_UNHEALTHY_NODES = 8  # any more are reported once those are replaced


def with_places(context: ReconcileContext, status: WorkloadStatus, places: Places) -> WorkloadStatus:
    """The status with the scheduler's places."""
    assert status.admission
    by_name = {context.workload.spec.pod_sets[placed.pod_set].name: placed for placed in places if not placed.observed}

    def placed(old: PodSetAssignment) -> PodSetAssignment:
        new = by_name.get(old.name)
        if new is None:
            return old
        # A pod set that may grow keeps an assignment even with no pods, so that its templates get the gate.
        may_grow = context.resizable or len(context.workload.spec.pod_sets) == 1
        stored = None
        if new.total or (may_grow and old.name == context.elastic.name):
            stored = context.cluster.stored(new)
        if old.delayed_topology_request:
            return replace(old, topology_assignment=stored, delayed_topology_request="Ready")
        return replace(old, topology_assignment=stored)

    return _with_assignments(status, tuple(map(placed, status.admission.pod_set_assignments)))


def trimmed(context: ReconcileContext, status: WorkloadStatus) -> WorkloadStatus:
    """The status with no more places than it is charged for. Those stay where pods remain, whoever chose them."""
    if not (context.on_nodes and status.admission):
        return status
    after = context.with_status(status)
    charged = {pods.name: after.charged(pods) for pods in context.workload.spec.pod_sets}
    return _edited(context, status, lambda name, places, seen: _kept(context, places, charged[name], seen))


def _kept(context: ReconcileContext, places: Domains, count: int, seen: PodsOnNodes) -> Domains | None:
    """The `count` places to keep, or None if there are no more than that, or too many are still in use."""
    running = Counter(pod.domain for pod in seen.pods if not pod.stopping) & Counter(places)
    if sum(places.values()) <= count or running.total() > count:
        return None

    def best_first(place: tuple[Domain, int]) -> tuple[bool, bool]:
        domain, number = place
        is_promised = number >= context.resize.most_on_nodes.get(seen.node_of(domain), math.inf)
        return domain in seen.unusable, is_promised

    empty = [(domain, number) for domain, pods in places.items() for number in range(running[domain], pods)]
    spare = sorted(empty, key=best_first)[: count - running.total()]
    kept = running + Counter(domain for domain, _ in spare)
    return {domain: kept[domain] for domain in places if kept[domain]}


def _regained(context: ReconcileContext, places: Domains, seen: PodsOnNodes) -> Domains | None:
    """The places, if a pod has been bound to a node after its place there was replaced, and otherwise None.

    The empty places are left out, so that the scheduler finds them anew, near that pod.
    """
    living = [pod for pod in seen.pods if pod.domain and not pod.stopping]
    bound = [pod for pod in living if pod.node and pod.domain not in seen.gone]
    if not Counter(pod.domain for pod in bound) - Counter(places):
        return None
    # An older pod on a sound node may be of an earlier admission, and long gone behind a late watch.
    since = changed_at(context.has("QuotaReserved"))
    sure = (pod for pod in bound if pod.domain in seen.unusable or seconds_of(pod.metadata.creation_timestamp) >= since)
    without_place = Counter(pod.domain for pod in sure) - Counter(places)
    in_use = Counter(pod.domain for pod in living) & Counter(places)
    regained = Counter(islice(without_place.elements(), sum(places.values()) - in_use.total()))
    return dict(in_use + regained) if regained else None


def follow_nodes(context: ReconcileContext) -> Write | None:
    """Keep the places with the pods, and list the nodes that have failed, for the scheduler to replace."""
    status = trimmed(context, context.status)
    status = _edited(context, status, lambda _, places, seen: _regained(context, places, seen))
    assert status.admission
    failed = list(dict.fromkeys(_failed_hosts(context, status)))
    unhealthy = tuple(UnhealthyNode(name=host) for host in failed[:MAX_UNHEALTHY_NODES])
    return set_status(context.workload, replace(status, unhealthy_nodes=unhealthy))


def _failed_hosts(context: ReconcileContext, status: WorkloadStatus) -> Iterator[str]:
    assert status.admission
    known = {node.name for node in status.unhealthy_nodes}
    for assignment in status.admission.pod_set_assignments:
        stored = assignment.topology_assignment
        seen = context.on_nodes.get(assignment.name)
        if stored and stored.levels[-1] == HOSTNAME_LABEL and seen and (seen.unusable or known):
            for *_, host in _failed(context, stored.domains(), seen, known):
                yield host


def waits_for_room(context: ReconcileContext) -> bool:
    """Whether the pods that run go on, for as long as nothing can replace its unhealthy nodes.

    They do if each is of use without the others, or if those nodes have only turned other pods down.
    """
    unhealthy = {node.name for node in context.status.unhealthy_nodes}
    if not unhealthy or not any(map(_has_running_pods, context.on_nodes.values())):
        return False
    if context.replacement.others_go_on:
        return True
    refused = context.status.refused_places
    return refused is not None and unhealthy <= set(refused.hosts)


def _has_running_pods(seen: PodsOnNodes) -> bool:
    return any(pod.node and not pod.stopping and pod.domain not in seen.gone for pod in seen.pods)


def _failed(context: ReconcileContext, places: Domains, seen: PodsOnNodes, known: set[str]) -> list[Domain]:
    """The nodes that are gone, and those that take no new pod and have an empty place while a pod waits."""
    living = [pod for pod in seen.pods if not pod.stopping]
    if not context.replacement.in_workload and not any(pod.is_gated for pod in living):
        return []  # no later pod could use a new place
    vacant = seen.vacant(places)
    a_pod_waits = any(not pod.node for pod in living)
    failed = []
    for node in places:
        is_reported = node[-1] in known
        blocks_a_pod = a_pod_waits and node in seen.unusable
        if node in seen.gone or (node in vacant and (is_reported or blocks_a_pod)):
            failed.append(node)
    return failed


def _edited(
    context: ReconcileContext, status: WorkloadStatus, edit: Callable[[str, Domains, PodsOnNodes], Domains | None]
) -> WorkloadStatus:
    """The status with the places that `edit` returns for each pod set, given its name. None leaves them as they are."""

    def edited(old: PodSetAssignment) -> PodSetAssignment:
        stored = old.topology_assignment
        if not stored or old.name not in context.on_nodes:
            return old
        new = edit(old.name, stored.domains(), context.on_nodes[old.name])
        if new is None:
            return old
        return replace(old, topology_assignment=TopologyAssignment.of(stored.levels, new))

    assert status.admission
    return _with_assignments(status, tuple(map(edited, status.admission.pod_set_assignments)))


def _with_assignments(status: WorkloadStatus, assignments: tuple[PodSetAssignment, ...]) -> WorkloadStatus:
    assert status.admission
    return replace(status, admission=replace(status.admission, pod_set_assignments=assignments))
