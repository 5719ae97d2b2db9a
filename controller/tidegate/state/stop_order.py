"""Tells the scheduler which of a Workload's places a shrink would give up, as far as that is known."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from tidegate.integrations.generic import StopChoice, rank_of
from tidegate.lifecycle.choosing import places_to_keep, pod_of_index_0
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.on_nodes import GatedPod, PodsOnNodes
from tidegate.scheduling import ANY_NODE, PlacedPods


def with_stop_order(context: ReconcileContext, placed: PlacedPods, seen: PodsOnNodes) -> PlacedPods:
    """The places of the elastic pod set, with those that are `leaving`, and whether a preemptor may choose."""
    job = context.job
    if job is None or job.stop_choice not in (StopChoice.OURS, StopChoice.HIGHEST_INDEXES):
        return placed
    vacated = Counter({name: pods - context.resize.most_on_nodes.get(name, pods) for name, pods in placed.nodes})
    placed = placed._replace(leaving=tuple((+vacated).items()))
    if job.stop_choice is StopChoice.HIGHEST_INDEXES:
        later = list(_by_falling_rank(context, seen, min(context.target, placed.total)))
    elif context.slice_size > 1:
        later = [seen.node_of(domain) for domain in reversed(places_to_keep(context, seen)[: context.target])]
    else:
        first = pod_of_index_0(context, seen)
        return placed._replace(is_choosable=True, anchor=_node(first, seen))
    runs = tuple((name, len(list(same))) for name, same in groupby(later))
    return placed.then_leaving(context.target, runs)


def _by_falling_rank(context: ReconcileContext, seen: PodsOnNodes, count: int) -> Iterator[str]:
    """The node of each rank below that count, from the highest down."""
    assert context.job
    pods = context.elastic
    first_index = context.job.first_index(pods)
    by_rank = {rank_of(pod.metadata, pods, first_index): pod for pod in seen.pods if not pod.stopping}
    for rank in reversed(range(count)):
        yield _node(by_rank.get(rank), seen)


def _node(pod: GatedPod | None, seen: PodsOnNodes) -> str:
    return seen.destination(pod) if pod else ANY_NODE
