"""The search for victims where a preemptor needs nodes as well as quota.

It is the usual search, in two stages. First it takes victims from one domain, until the preemptor can be placed there.
Then it takes victims from anywhere, until the quota fits too. That is too slow to try for every domain, so an estimate
picks the few that look cheapest.

Say that a preemptor needs room for 8 pods in one rack, and that all possible victims have one rank and cannot shrink:

- Rack A has room for 6. The rest is taken by 2 pods of a Job that has 10 in all. The estimate is 10 stopped pods.
- Rack B has room for 4. The rest is taken by two Jobs of 2 pods each. The estimate is 4 stopped pods.

Both racks are searched, B first, and B's result is taken since it stops fewer pods. If the Job in rack A had a lower
rank than those in B, A would win, however many pods that stops.

Where a victim lets us choose its pods, the estimate also says which are in the way, and its shrink takes those first.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum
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
from tidegate.scheduling.topology.capacity import Capacity
from tidegate.scheduling.topology.domains import Domain, NodeState, Room, pods_within
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.topology.model import PlacedPods, Places, PodsByNode, Requests
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.placement import can_place, place

DOMAINS_SEARCHED = 3
MANY_VICTIMS = 32  # a search that finds more is too slow to repeat for the next domain
FIRST_CANDIDATES = 1000  # the rest are looked at only if these are not enough


class _Source(IntEnum):
    """Where a victim's pods come from, in the order in which the search takes them."""

    NOBODY = 0
    LOAN = 1
    OTHER_QUEUE = 2
    OWN_QUEUE = 3


class _Harm(NamedTuple):
    """How bad it is to take a victim, whatever its size. The lowest is taken first."""

    source: _Source
    rank: Rank
    is_eviction: bool


_NO_HARM = _Harm(_Source.NOBODY, (0, 0), is_eviction=False)


class _PossibleVictim(NamedTuple):
    """What it would cost to take pods from one Workload."""

    harm: _Harm
    spare_pods: int  # that a shrink could take


_PossibleVictims = dict[WorkloadInfo, _PossibleVictim]
_Planned = list[dict[str, int]]  # for each of a victim's places, the pods that each node is planned with
_Scope = Mapping[WorkloadInfo, PodsByNode]  # the victims for room on nodes, each with its pods that are in the way


class _Stop(NamedTuple):
    """Pods of one Workload that could leave a node together."""

    harm: _Harm
    holder: WorkloadInfo
    pods: list[tuple[Requests, int]]
    chosen_pods: int = 0  # those of them that a shrink would be told to stop
    evicted_pods: int = 0  # if it takes an eviction: all that would stop, on any node


class _Offer(NamedTuple):
    """Room that one node would gain, beyond its earlier offers, if these victims left it."""

    harm: _Harm  # of the worst victim
    price: float  # how many pods stop for each pod of room
    gain: int
    node: str
    victims: dict[WorkloadInfo, int]  # with their chosen pods; those of the node's earlier offers included


class _Estimate(NamedTuple):
    """What it seems to cost to make room in one domain. The lowest is searched first."""

    falls_short: bool
    harm: _Harm
    stopped_pods: float
    path: tuple[str, ...]  # the domain's, which breaks ties


def find_victims_on_nodes(preemptor: Preemptor, places: Places) -> SearchResult | None:
    """The cheapest victims that give the preemptor both its quota and its places, or None."""
    nodes = preemptor.queue.nodes

    def search(scope: _Scope) -> SearchResult | None:
        """Search with only these Workloads as victims for room on nodes. Any may be a victim for quota."""
        return find_victims(preemptor, lambda ours: _NodeSimulation(ours, places, scope))

    if can_place(nodes, places, "later"):  # only quota is short
        return search({})
    if not can_place(nodes, places, "empty"):
        return None

    hardest = _hardest_to_place(nodes, places)
    for most in (FIRST_CANDIDATES, None):
        possible = _possible_victims(preemptor, places, most)
        if not possible:
            return None
        scopes = _victims_of_cheapest_domains(nodes, hardest, possible)
        results = []
        for scope in scopes:
            found = search(scope)
            if found:
                results.append(found)
                if len(found.cuts) > MANY_VICTIMS:
                    break
        if results:
            return min(results, key=partial(_cost, possible))
        if len(possible) < FIRST_CANDIDATES:  # there are no more to look at
            break

    # The estimate may have misled: it knows only one pod set, no slices, and not how much another queue borrows.
    if scopes or len(places) > 1:
        return search(dict.fromkeys(possible, ()))
    return None


def _hardest_to_place(nodes: Nodes, places: Places) -> PlacedPods:
    """The largest of the pod sets that do not fit even alone, or else the largest of all."""
    without_room = [placed for placed in places if not can_place(nodes, (placed,), "later")]
    return max(without_room or places, key=attrgetter("total"))


def _cost(possible: _PossibleVictims, found: SearchResult) -> tuple[_Harm, int]:
    """The sort key of a search's result: the harm to its worst victim, and then the pods that it stops on nodes."""
    worst = _NO_HARM
    stopped = 0
    for cut in found.cuts:
        if cut.holder in possible:
            worst = max(worst, possible[cut.holder].harm._replace(is_eviction=not cut.after))
        stopped += _placed_pods(cut.holder, cut.before) - _placed_pods(cut.holder, cut.after)
    return worst, stopped


def _placed_pods(holder: WorkloadInfo, size: Counts) -> int:
    """How many pods the holder has on nodes at that size."""
    return sum(pods_in(size, placed.pod_set) for placed in holder.granted.places)


def _possible_victims(preemptor: Preemptor, places: Places, most: int | None) -> _PossibleVictims:
    """The Workloads with places that the preemptor may take pods from: all with loans, and the first `most` others."""
    ours = preemptor.queue
    # Read these before the simulation adds the preemptor's usage.
    neighbours = [Neighbour.of(ours, queue) for queue in borrowers(ours.tree) if queue is not ours]
    loans = loans_near(ours.tree, ours)
    possible = {}
    with _NodeSimulation(preemptor, places, None) as simulation:
        in_each_neighbour = [possible_victims(preemptor, neighbour, simulation) for neighbour in neighbours]
        in_own_queue = possible_victims(preemptor, Neighbour.of(ours, ours), simulation)
        in_order = chain(heapq.merge(*in_each_neighbour, key=victim_order), in_own_queue)
        for holder, queue in islice(in_order, most):
            planned = holder.granted.planned
            smaller = holder.resizes.below(planned)
            source = _Source.OWN_QUEUE if queue is ours else _Source.OTHER_QUEUE
            harm = _Harm(source, queue.rank(holder), is_eviction=not smaller)
            possible[holder] = _PossibleVictim(harm, sum(planned) - sum(smaller[0]) if smaller else 0)

        for holder, queue in loans:
            on_loan = sum(holder.granted.planned) - sum(preemptor.size_left_to(holder, queue))
            if simulation.helps(holder) and on_loan:
                harm = _Harm(_Source.LOAN, queue.rank(holder), is_eviction=False)
                spare = possible[holder].spare_pods if holder in possible else 0
                possible[holder] = _PossibleVictim(harm, max(on_loan, spare))
    return possible


def _victims_of_cheapest_domains(nodes: Nodes, placed: PlacedPods, possible: _PossibleVictims) -> list[_Scope]:
    """For each of the few domains where room seems cheapest, the victims that would make it. Empty if none could."""
    room = nodes.room(placed.needs, "later")
    depth = Capacity(room, placed).required_depth
    offers: dict[Domain, list[_Offer]] = defaultdict(list)
    planned = {holder: _planned_pods(holder) for holder in possible}
    for name in _nodes_of(possible):
        node = nodes.by_name[name]
        domain = room.topology.domain_of(node, depth)
        if domain and room.may_use(node):
            offers[domain] += _offers(node, room, possible, planned)

    victims_by_estimate = {}
    for domain, in_domain in offers.items():
        lacking = placed.total - room.counts.get(domain, 0)
        estimate, victims = _take_cheapest(domain, in_domain, lacking)
        if not estimate.falls_short or nodes.shrinking:  # a shrink that is under way may free the rest
            victims_by_estimate[estimate] = victims
    cheapest = sorted(victims_by_estimate)[:DOMAINS_SEARCHED]
    return [victims_by_estimate[estimate] for estimate in cheapest]


def _nodes_of(possible: _PossibleVictims) -> dict[str, None]:
    """The names of the nodes on which these Workloads have places, as an ordered set."""
    names: dict[str, None] = {}
    for holder in possible:
        for placed in holder.granted.places:
            for name, _ in placed.nodes:
                names[name] = None
    return names


def _planned_pods(holder: WorkloadInfo) -> _Planned:
    grant = holder.granted
    return [placed.could_stay(pods_in(grant.planned, placed.pod_set)) for placed in grant.places]


def _take_cheapest(domain: Domain, offers: list[_Offer], lacking: int) -> tuple[_Estimate, _Scope]:
    """Take a domain's offers, the cheapest first, until they make room for the `lacking` pods."""
    in_the_way: dict[WorkloadInfo, Counter[str]] = {}
    harm = _NO_HARM
    stopped_pods = 0.0
    for offer in sorted(offers, key=attrgetter("harm", "price")):
        harm = offer.harm
        stopped_pods += offer.price * min(offer.gain, max(1, lacking))
        for victim, pods in offer.victims.items():
            on_nodes = in_the_way.setdefault(victim, Counter())
            on_nodes[offer.node] = max(on_nodes[offer.node], pods)
        lacking -= offer.gain
        if lacking <= 0:
            break
    scope = {victim: tuple(on_nodes.items()) for victim, on_nodes in in_the_way.items()}
    return _Estimate(lacking > 0, harm, stopped_pods, domain.path), scope


def _offers(
    node: NodeState, room: Room, possible: _PossibleVictims, planned: Mapping[WorkloadInfo, _Planned]
) -> Iterator[_Offer]:
    """Stop pods of the node's possible victims in order, and make an offer each time that this gives more room."""
    free = Free(node.free[PLANNED])
    room_so_far = pods_within(free, room.requests)
    victims = Counter[WorkloadInfo]()
    stopped = 0  # since the last offer
    stops: list[_Stop] = []
    for holder in node.holders:
        if holder in possible:
            stops += _stops(holder, node, possible[holder], planned[holder])
    for stop in sorted(stops, key=lambda each: (each.harm, each.evicted_pods, each.holder.victim_order())):
        for requests, pods in stop.pods:
            for resource, amount in requests:
                free[resource] += amount * pods
        victims[stop.holder] += stop.chosen_pods
        stopped += stop.evicted_pods or sum(pods for _, pods in stop.pods)
        gain = pods_within(free, room.requests) - room_so_far
        if gain:
            yield _Offer(stop.harm, stopped / gain, gain, node.name, dict(victims))
            room_so_far += gain
            stopped = 0


def _stops(holder: WorkloadInfo, node: NodeState, victim: _PossibleVictim, planned: _Planned) -> Iterator[_Stop]:
    """The steps in which the holder could leave the node: pod by pod where they can be chosen, then the rest."""
    grant = holder.granted
    harm = victim.harm
    rest = []
    for placed, by_node in zip(grant.places, planned, strict=True):
        pods = by_node.get(node.name, 0)
        if placed.is_choosable and victim.spare_pods:
            movable = pods - 1 if placed.anchor == node.name else pods
            for _ in range(min(victim.spare_pods, movable)):
                yield _Stop(victim.harm, holder, [(placed.needs.requests, 1)], chosen_pods=1)
                pods -= 1
            harm = harm._replace(is_eviction=True)
        if pods:
            rest.append((placed.needs.requests, pods))
    if rest:
        yield _Stop(harm, holder, rest, evicted_pods=_placed_pods(holder, grant.planned) if harm.is_eviction else 0)


class _NodeSimulation(PreemptionSimulation):
    """Makes the usual search, which knows only quota, look for room on nodes first.

    While the preemptor cannot be placed, all of its usage counts as short, so the search goes on cutting. In that first
    stage only the Workloads in `scope` count as helpful, or with no scope all that have places. The second stage is the
    plain search for quota.
    """

    def __init__(self, preemptor: Preemptor, places: Places, scope: _Scope | None) -> None:
        super().__init__(preemptor)
        self._places = places
        self._scope = scope
        self._is_placing = True

    def stages(self) -> Iterator[None]:
        yield None  # for room on nodes
        self._is_placing = False
        self._measure()
        yield None  # for quota

    def helps(self, holder: WorkloadInfo) -> bool:
        if not self._is_placing:
            return super().helps(holder)
        if self._scope is None:
            return holder.has_places and bool(holder.granted.planned)
        return holder in self._scope

    def places_of(self, holder: WorkloadInfo) -> Places:
        grant = holder.granted
        in_the_way = self._scope.get(holder) if self._scope else None
        if not in_the_way:
            return grant.places
        return tuple(
            placed.then_leaving(grant.planned[placed.pod_set], in_the_way) if placed.is_choosable else placed
            for placed in grant.places
        )

    def needed(self, holder: WorkloadInfo, unit: Usage) -> int:
        if not self._is_placing:
            return super().needed(holder, unit)
        # Take all that it can lose. The reprieve gives back what was not needed.
        return INT32_MAX if self.helps(holder) else 0

    def places(self) -> Places:
        found = place(self._preemptor.queue.nodes, self._places, "later")
        assert found is not None
        return found

    def _measure(self) -> None:
        super()._measure()
        # Once the quota fits, check the nodes again: a reprieve must not give back the room that was made there.
        if self._is_placing or not self.short:
            has_room = can_place(self._preemptor.queue.nodes, self._places, "later")
            self.short = {} if has_room else self._preemptor.usage
