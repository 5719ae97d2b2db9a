"""Chooses nodes for pods, level by level from the top. Nothing is booked.

Pods that have a place keep it, so the same rules start a Workload, grow it, and replace a lost node.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.amounts import units_to_cover
from tidegate.scheduling.topology.apart import needs_of_more, rooms_apart
from tidegate.scheduling.topology.domains import Counts, Domain, Node, Room, When
from tidegate.scheduling.topology.model import PlacedPods, Places
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.shrinks import domains_with_shrinks, least_gain

T = TypeVar("T")

DOMAINS_TRIED = 32  # for a group: so many of the tightest that hold each pod set alone, and of the roomiest


def place(nodes: Nodes, places: Places, when: When = "now") -> Places | None:
    """The places with one for every pod that is missing, or None."""
    groups: dict[object, list[PlacedPods]] = {}
    for placed in places:
        groups.setdefault(placed.request.group or placed.pod_set, []).append(placed)
    placer = _Placer(nodes, when)
    if (found := placer.in_turn(list(groups.values()), placer.place_group, is_last=True)) is None:
        return None
    return tuple(_joined(nodes, placed, [new for new in found if new.pod_set == placed.pod_set]) for placed in places)


def _joined(nodes: Nodes, placed: PlacedPods, added: list[PlacedPods]) -> PlacedPods:
    pods = Counter(dict(placed.nodes))
    for each in added:
        pods.update(dict(each.nodes))
    awaits = tuple(name for each in added for name in each.awaits)
    return placed._replace(nodes=nodes.in_order(placed.needs.levels, pods), awaits=awaits)


def can_place(nodes: Nodes, places: Places, when: When) -> bool:
    """Whether `place` would succeed. For one pod set, that takes no choice of nodes."""
    if len(places) != 1 or places[0].nodes or places[0].request.slices or places[0].needs.apart:
        return place(nodes, places, when) is not None
    (placed,) = places
    capacity = Capacity(nodes.room(placed.needs, when), placed)
    domains = capacity.topology.at_depth[capacity.required_depth].values()
    if capacity.of(capacity.topology.root) >= placed.total and any(capacity.of(d) >= placed.total for d in domains):
        return True
    return when == "later" and bool(nodes.shrinking) and place(nodes, places, "later") is not None


def room_to_grow(nodes: Nodes, places: Places, elastic: int) -> int:
    """For how many more pods of the elastic pod set the nodes have room now."""
    if (placed := next((each for each in places if each.pod_set == elastic), None)) is None:
        return INT32_MAX
    capacity = Capacity(nodes.room(needs_of_more(nodes, placed), "now"), placed)
    if placed.observed:  # those of its pods that are not bound yet will take some of that room
        unbound = max(0, placed.total - placed.placed)
        return max(0, capacity.of(capacity.topology.root) - unbound)
    name = placed.request.group
    group = [each for each in places if each.request.group == name] if name else [placed]
    domain = domain_around(nodes, group, capacity.required_depth)
    return capacity.of(domain) if domain and not any(each.missing for each in places) else 0


def grown(nodes: Nodes, places: Places, counts: Sequence[int]) -> Places:
    """The places with that many pods in each pod set, for which there is room."""
    found = place(nodes, tuple(each._replace(total=counts[each.pod_set]) for each in places))
    assert found is not None
    return found


class Capacity:
    """For how many of a pod set's pods each domain has room, in whole slices."""

    def __init__(self, room: Room, placed: PlacedPods, gain: Counts | None = None) -> None:
        self.topology, self._request = room.topology, placed.request
        self.required_depth = self.topology.depth_of(placed.request.level) if placed.request.required else 0
        self._slices = {self.topology.depth_of(level): size for level, size in reversed(placed.request.slices)}
        self._counts, self._gain = room.counts, gain or {}
        self._deepest_slice = max(self._slices, default=-1)
        self._in_slices: dict[Domain, int] = {}
        self._apart = placed.needs.apart

    def of(self, part: Domain | Node) -> int:
        if self._apart and isinstance(part, Domain):
            return sum(room for room, _ in rooms_apart(part, self._counts, self._apart))
        pods = self._counts.get(part, 0) + self._gain.get(part, 0)
        if not (pods and isinstance(part, Domain) and (depth := len(part.path)) <= self._deepest_slice):
            return pods
        if part not in self._in_slices:
            pods = pods if depth == self._deepest_slice else sum(map(self.of, part.children.values()))
            self._in_slices[part] = pods - pods % self._slices.get(depth, 1)
        return self._in_slices[part]

    def spread(self, part: Domain | Node, pods: int) -> Iterator[tuple[str, int]]:
        """Spread pods over the nodes of a domain that holds them, in the order of the nodes' paths."""
        if isinstance(part, Node):
            yield part.name, pods
            return
        if self._apart:
            yield from _least_room_first([*rooms_apart(part, self._counts, self._apart)], pods)
            return
        rooms = sorted((room, name) for name, child in part.children.items() if (room := self.of(child)))
        choose = _fewest_domains if self._request.level else _least_room_first
        for name, share in sorted(choose(rooms, pods)):
            yield from self.spread(part.children[name], share)


def _fewest_domains(rooms: list[tuple[int, str]], pods: int) -> Iterator[tuple[str, int]]:
    """Fill the roomiest, but for the remainder take the tightest that holds it."""
    rooms.sort(key=lambda each: -each[0])
    for index, (room, name) in enumerate(rooms):
        if room >= pods:
            yield min(each for each in rooms[index:] if each[0] >= pods)[1], pods
            return
        yield name, room
        pods -= room


def _least_room_first(rooms: list[tuple[int, str]], pods: int) -> Iterator[tuple[str, int]]:
    for room, name in rooms:
        yield name, min(room, pods)
        if (pods := pods - room) <= 0:
            return


def domain_around(nodes: Nodes, group: Sequence[PlacedPods], depth: int) -> Domain | None:
    """The domain of that depth that has the most of the group's places."""
    topology, pods = nodes.topology(group[0].needs.levels), Counter[Domain]()
    for name, count in (place for placed in group for place in placed.nodes):
        if (node := nodes.by_name.get(name)) and (domain := topology.domain_of(node, depth)):
            pods[domain] += count
    return max(pods, key=pods.__getitem__, default=None)


class _Placer:
    """Its methods return only the new places. `is_last` says that no more pods are placed afterwards."""

    def __init__(self, nodes: Nodes, when: When) -> None:
        self._nodes, self._when = nodes, when

    def in_turn(self, items: Sequence[T], step: Callable[[T, bool], Places | None], is_last: bool) -> Places | None:
        """Place the items one after another, and if that fails, backwards."""
        for order in (items, items[::-1]) if len(items) > 1 else (items,):
            found: Places = ()
            for number, item in enumerate(order, 1):
                with self._nodes.taking(found):
                    more = step(item, is_last and number == len(order))
                if more is None:
                    break
                found += more
            else:
                return found
        return None

    def place_group(self, group: list[PlacedPods], is_last: bool) -> Places | None:
        if not (unplaced := sorted((each for each in group if each.missing > 0), key=lambda each: -each.missing)):
            return ()
        for domain in self._domains(group, unplaced):
            parts = [part for placed in unplaced for part in self._parts(placed, domain)]
            if (found := self.in_turn(parts, self._fill, is_last)) is not None:
                return found
        return None

    def _domains(self, group: list[PlacedPods], unplaced: list[PlacedPods]) -> Iterator[Domain]:
        """The domains to try: at each level from the requested one up, the tightest first."""
        request, needs = unplaced[0].request, unplaced[0].needs
        topology = self._nodes.topology(needs.levels)
        narrowest = topology.depth_of(request.level)
        widest = narrowest if request.required else 0
        for depth in range(narrowest, widest - 1, -1):
            if around := domain_around(self._nodes, group, depth):
                yield around
                continue
            domains = list(topology.at_depth[depth].values())
            for placed in reversed(unplaced):
                capacity = Capacity(self._nodes.room(placed.needs, self._when), placed)
                domains = [domain for domain in domains if capacity.of(domain) >= placed.total]
            domains.sort(key=lambda domain: (capacity.of(domain), domain.path))
            yield from domains[:DOMAINS_TRIED] + domains[DOMAINS_TRIED:][-DOMAINS_TRIED:]
        if self._when == "later" and not any(each.nodes for each in group):
            yield from domains_with_shrinks(self._nodes, topology, widest)

    def _parts(self, placed: PlacedPods, domain: Domain) -> Iterator[tuple[Domain, PlacedPods]]:
        """The missing pods, and where they go: first to the slices that have lost some, and the rest to the domain."""
        topology, slices, missing = self._nodes.topology(placed.needs.levels), placed.request.slices, placed.missing
        pods = Counter[Domain]()
        for name, count in placed.nodes if slices else ():
            pods.update(dict.fromkeys(topology.domains_of(self._nodes.by_name[name]), count))
        for index, (level, size) in reversed(list(enumerate(slices))):
            narrower = placed.request._replace(slices=slices[index + 1 :])
            used = sorted((each for each in pods if len(each.path) == topology.depth_of(level)), key=lambda d: d.path)
            for each in used:
                is_the_short_one = each is used[-1] and pods[each] % size == placed.total % size
                if (lost := min(missing, -pods[each] % size)) and not is_the_short_one:
                    yield each, placed._replace(total=lost, nodes=(), request=narrower)
                    missing -= lost
                    pods.update({other: lost for other in pods if other.path == each.path[: len(other.path)]})
        if missing:
            yield domain, placed._replace(total=missing, nodes=(), needs=needs_of_more(self._nodes, placed))

    def _fill(self, part: tuple[Domain, PlacedPods], is_last: bool) -> Places | None:
        domain, placed = part
        room, slices = self._nodes.room(placed.needs, self._when), placed.request.slices
        size = slices[0][1] if slices else 1
        pods = units_to_cover(placed.total, size) * size  # a last slice that is short needs the room of a whole one
        capacity, awaits = Capacity(room, placed), tuple[str, ...]()
        if capacity.of(domain) < pods and self._when == "later" and is_last and not (slices or placed.needs.apart):
            gain, awaits = least_gain(self._nodes, room, domain)
            capacity = Capacity(room, placed, gain)
        if capacity.of(domain) < pods:
            return None
        return (placed._replace(nodes=tuple(capacity.spread(domain, pods)), awaits=awaits).trimmed(placed.total),)
