"""The search for victims where a preemptor needs nodes as well as quota.

It is the usual search, run twice over: first among the holders of one domain until the preemptor can be placed, and
then among all until its quota fits. An estimate picks the domains that are worth that.
"""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.model import Rank, WorkloadInfo
from tidegate.scheduling.preemption.candidates import borrowers, loans_near, victim_order
from tidegate.scheduling.preemption.policy import Neighbour, Preemptor
from tidegate.scheduling.preemption.search import PreemptionSimulation, SearchResult, find_victims, possible_victims
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.sizes import Counts, pods_in
from tidegate.scheduling.topology.domains import Domain, Node, Room, pods_within
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import PlacedPods, Places
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.placement import Capacity, can_place, place

DOMAINS_SEARCHED = 3
MANY_VICTIMS = 32  # a search that finds more is too slow to repeat for the next domain
FIRST_CANDIDATES = 1000  # the rest are looked at only if these are not enough

Tier = tuple[int, Rank, bool]  # the order of victims: loans, neighbours, own queue; by rank; shrinks before evictions


class _Reach(NamedTuple):
    """What could be taken of one holder."""

    tier: Tier
    pods: int  # that an eviction would stop; 0 if it can lose them one by one


class _Step(NamedTuple):
    """More victims on one node, for more room there."""

    tier: Tier
    price: float  # in pods that stop, for each that gains room
    gain: int
    victims: list[WorkloadInfo]


def find_victims_on_nodes(preemptor: Preemptor, places: Places) -> SearchResult | None:
    """The cheapest victims that give the preemptor both its quota and its places, or None."""
    nodes = preemptor.queue.nodes

    def search(scope: Container[WorkloadInfo]) -> SearchResult | None:
        return find_victims(preemptor, lambda ours: _NodeSimulation(ours, places, scope))

    if can_place(nodes, places, "later"):
        return search(())
    if not can_place(nodes, places, "empty"):
        return None
    hardest = max(places, key=lambda placed: (not can_place(nodes, (placed,), "later"), placed.total))
    for most in (FIRST_CANDIDATES, None):
        if not (reach := _within_reach(preemptor, places, most)):
            return None
        scopes, results = _cheapest_domains(nodes, hardest, reach), []
        for found in filter(None, map(search, scopes)):
            results.append(found)
            if len(found.cuts) > MANY_VICTIMS:
                break
        if results:
            return min(results, key=partial(_cost, reach))
        if len(reach) < FIRST_CANDIDATES:
            break
    # The estimate knows of one pod set, and not of slices, nor of how much of a neighbour's pods are borrowed.
    return search(reach) if scopes or len(places) > 1 else None


def _cost(reach: dict[WorkloadInfo, _Reach], found: SearchResult) -> tuple[Tier | tuple[()], int]:
    tiers = ((*reach[cut.holder].tier[:2], not cut.after) for cut in found.cuts if cut.holder in reach)
    stopped = (_pods(cut.holder, cut.before) - _pods(cut.holder, cut.after) for cut in found.cuts)
    return max(tiers, default=()), sum(stopped)


def _pods(holder: WorkloadInfo, size: Counts) -> int:
    """How many placed pods the holder has at that size."""
    return sum(pods_in(size, placed.pod_set) for placed in holder.granted.places)


def _within_reach(preemptor: Preemptor, places: Places, most: int | None) -> dict[WorkloadInfo, _Reach]:
    """The holders with places that the preemptor may take pods from: all with loans, and the first so many others."""
    ours = preemptor.queue
    queues = dict.fromkeys((ours, *borrowers(ours.tree)))
    loans = loans_near(ours.tree, ours)
    reach = {}
    with _NodeSimulation(preemptor, places, None) as simulation:
        own, *others = (possible_victims(preemptor, Neighbour.of(ours, queue), simulation) for queue in queues)
        for holder, queue in islice(chain(heapq.merge(*others, key=victim_order), own), most):
            planned = holder.granted.planned
            shrinks = bool(holder.resizes.below(planned))
            tier = 1 + (queue is ours), queue.rank(holder), not shrinks
            reach[holder] = _Reach(tier, 0 if shrinks else _pods(holder, planned))
        for holder, queue in loans:
            if simulation.helps(holder) and preemptor.for_any_loan(holder, queue):
                reach[holder] = _Reach((0, queue.rank(holder), False), 0)
    return reach


def _cheapest_domains(nodes: Nodes, placed: PlacedPods, reach: dict[WorkloadInfo, _Reach]) -> list[set[WorkloadInfo]]:
    """For the few domains where room seems cheapest, the holders that would make it. It is empty if none could."""
    room = nodes.room(placed.needs, "later")
    depth = Capacity(room, placed).required_depth
    steps: dict[Domain, list[_Step]] = defaultdict(list)
    for name in dict.fromkeys(name for holder in reach for each in holder.granted.places for name, _ in each.nodes):
        node = nodes.by_name[name]
        domain = room.topology.domain_of(node, depth)
        if domain and node.info and room.filter.allows(node.info):
            steps[domain] += _steps(node, room, reach)
    priced = []
    for domain, possible in steps.items():
        lacking, victims, tier, price = placed.total - room.counts.get(domain, 0), set[WorkloadInfo](), None, 0.0
        for step in sorted(possible, key=attrgetter("tier", "price")):
            tier, price = step.tier, price + step.price * min(step.gain, max(1, lacking))
            victims.update(step.victims)
            if (lacking := lacking - step.gain) <= 0:
                break
        if lacking <= 0 or nodes.shrinking:
            priced.append(((lacking > 0, tier or (), price, domain.path), victims))
    return [victims for _, victims in sorted(priced, key=lambda each: each[0])[:DOMAINS_SEARCHED]]


def _steps(node: Node, room: Room, reach: dict[WorkloadInfo, _Reach]) -> Iterator[_Step]:
    """Take the node's holders in order, and note each time that this makes room for more pods."""
    free, victims, stopped = Free(node.free[PLANNED]), [], 0
    has = pods_within(free, room.requests)
    for holder in sorted(filter(reach.get, node.holders), key=lambda each: (reach[each], each.victim_order())):
        here = [(placed, pods) for placed in holder.granted.places for name, pods in placed.nodes if name == node.name]
        for placed, pods in here:
            for resource, amount in placed.needs.requests:
                free[resource] += amount * pods
        victims.append(holder)
        stopped += reach[holder].pods or sum(pods for _, pods in here)
        if gain := pods_within(free, room.requests) - has:
            yield _Step(reach[holder].tier, stopped / gain, gain, [*victims])
            has, stopped = has + gain, 0


class _NodeSimulation(PreemptionSimulation):
    """While the preemptor cannot be placed, all of its usage counts as short, and only holders in `scope` help.

    With no scope, all that have places do.
    """

    def __init__(self, preemptor: Preemptor, places: Places, scope: Container[WorkloadInfo] | None) -> None:
        super().__init__(preemptor)
        self._places, self._scope = places, scope
        self._is_placing = True

    def stages(self) -> Iterator[None]:
        yield None
        self._is_placing = False
        self._measure()
        yield None

    def helps(self, holder: WorkloadInfo) -> bool:
        if not self._is_placing:
            return super().helps(holder)
        return holder.has_places and bool(holder.granted.planned) if self._scope is None else holder in self._scope

    def needed(self, holder: WorkloadInfo, unit: Usage) -> int:
        return INT32_MAX * self.helps(holder) if self._is_placing else super().needed(holder, unit)

    def places(self) -> Places:
        found = place(self._preemptor.queue.nodes, self._places, "later")
        assert found is not None
        return found

    def _measure(self) -> None:
        super()._measure()
        if self._is_placing or not self.short:
            self.short = {} if can_place(self._preemptor.queue.nodes, self._places, "later") else self._preemptor.usage
