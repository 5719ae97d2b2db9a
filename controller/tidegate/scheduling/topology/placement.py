"""Chooses nodes for pods, level by level from the top. Nothing is booked.

Pods that have a place keep it, so the same rules start a Workload, grow it, and replace a lost node. `place` works in
three steps, for each group of pod sets that share a domain. Most groups are a single pod set.

1. `_domains` lists the domains to try, the one with the least room first.
2. `_batches` splits the missing pods into those that refill a slice, and the rest.
3. `_fill` spreads each batch over the nodes of its domain, as `Capacity` says.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.amounts import units_to_cover
from tidegate.scheduling.topology.apart import needs_of_more
from tidegate.scheduling.topology.capacity import Capacity
from tidegate.scheduling.topology.domains import Domain, When
from tidegate.scheduling.topology.model import PlacedPods, Places
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.shrinks import domains_with_shrinks, least_gain

T = TypeVar("T")

DOMAINS_TRIED = 32  # for a group: so many with the least room, and as many with the most


def place(nodes: Nodes, places: Places, when: When = "now") -> Places | None:
    """Give every missing pod a place. Returns the old places with the new, or None if some pod gets none."""
    groups: dict[str | int, list[PlacedPods]] = {}
    for placed in places:
        groups.setdefault(placed.request.group or placed.pod_set, []).append(placed)
    added = _Placer(nodes, when).place_groups(list(groups.values()))
    if added is None:
        return None
    return tuple(_with_added(nodes, placed, added) for placed in places)


def _with_added(nodes: Nodes, placed: PlacedPods, added: Places) -> PlacedPods:
    """Join a pod set's places with those of the new ones that are for it."""
    pods = Counter(dict(placed.nodes))
    awaits: tuple[str, ...] = ()
    for new in added:
        if new.pod_set == placed.pod_set:
            pods.update(dict(new.nodes))
            awaits += new.awaits
    return placed._replace(nodes=nodes.in_order(placed.needs.levels, pods), awaits=awaits)


def can_place(nodes: Nodes, places: Places, when: When) -> bool:
    """Whether `place` would succeed. In the common case the counts tell, and no nodes need be chosen."""
    if len(places) != 1 or not _is_plain(places[0]):
        return place(nodes, places, when) is not None
    (placed,) = places
    capacity = Capacity(nodes.room(placed.needs, when), placed)
    domains = capacity.topology.at_depth[capacity.required_depth].values()
    if capacity.of(capacity.topology.root) >= placed.total and any(capacity.of(d) >= placed.total for d in domains):
        return True
    if when == "later" and nodes.shrinking:  # the shrinks may free more than the counts show
        return place(nodes, places, "later") is not None
    return False


def _is_plain(placed: PlacedPods) -> bool:
    """Whether the pods have no places yet, no slices, and need not be kept apart."""
    return not (placed.nodes or placed.request.slices or placed.needs.apart)


def room_to_grow(nodes: Nodes, places: Places, elastic: int) -> int:
    """For how many more pods the nodes have room now, of the pod set with the index `elastic`."""
    placed = next((each for each in places if each.pod_set == elastic), None)
    if placed is None:  # its flavor has no Topology
        return INT32_MAX
    capacity = Capacity(nodes.room(needs_of_more(nodes, placed), "now"), placed)
    if placed.observed:  # those of its pods that are not bound yet will take some of that room
        unbound = max(0, placed.total - placed.placed)
        return max(0, capacity.of(capacity.topology.root) - unbound)
    if any(each.missing for each in places):
        return 0
    lacking = -placed.total % placed.request.slice_size
    if lacking:  # a short slice is filled first, and only where it is
        return lacking if can_place(nodes, (placed._replace(total=placed.total + lacking),), "now") else 0
    group = [placed]
    if placed.request.group:
        group = [each for each in places if each.request.group == placed.request.group]
    domain = domain_around(nodes, group, capacity.required_depth)
    return capacity.of(domain) if domain else 0


def grown(nodes: Nodes, places: Places, counts: Sequence[int]) -> Places:
    """Add places until each pod set has its number in `counts`. `room_to_grow` must have said that there is room."""
    # A cut in the same cycle takes the new places back first, so no other order is sure until the next fact.
    unordered = (each._replace(leaving=(), is_choosable=False) for each in places)
    found = place(nodes, tuple(each._replace(total=counts[each.pod_set]) for each in unordered))
    assert found is not None
    return found


def domain_around(nodes: Nodes, group: Sequence[PlacedPods], depth: int) -> Domain | None:
    """The domain of that depth that has the most of the group's places, or None if it has none yet."""
    topology = nodes.topology(group[0].needs.levels)
    pods = Counter[Domain]()
    for placed in group:
        for name, count in placed.nodes:
            node = nodes.by_name.get(name)
            domain = topology.domain_of(node, depth) if node else None
            if domain:
                pods[domain] += count
    return max(pods, key=pods.__getitem__, default=None)


class _Batch(NamedTuple):
    """Pods of one pod set that have no place yet, and the domain that they must go to."""

    domain: Domain
    pods: PlacedPods


class _Placer:
    """One run of `place`. Its methods return only the new places, or None if there is no room.

    `is_last` says that no more pods are placed afterwards. Only then may pods count on the room that shrinks free,
    since it is not known on which nodes that room will be.
    """

    def __init__(self, nodes: Nodes, when: When) -> None:
        self._nodes = nodes
        self._when = when

    def place_groups(self, groups: list[list[PlacedPods]]) -> Places | None:
        return self._in_either_order(groups, self._place_group, is_last=True)

    def _in_either_order(
        self, items: Sequence[T], place_one: Callable[[T, bool], Places | None], is_last: bool
    ) -> Places | None:
        """Place the items one after another, and if that fails, backwards."""
        found = self._in_order(items, place_one, is_last)
        if found is None and len(items) > 1:
            found = self._in_order(items[::-1], place_one, is_last)
        return found

    def _in_order(
        self, items: Sequence[T], place_one: Callable[[T, bool], Places | None], is_last: bool
    ) -> Places | None:
        """Place each item in the room that those before it have left."""
        found: Places = ()
        for number, item in enumerate(items, 1):
            with self._nodes.taking(found):
                more = place_one(item, is_last and number == len(items))
            if more is None:
                return None
            found += more
        return found

    def _place_group(self, group: list[PlacedPods], is_last: bool) -> Places | None:
        """Place the missing pods of pod sets that share a domain, those of the largest pod set first."""
        unplaced = [placed for placed in group if placed.missing > 0]
        if not unplaced:
            return ()
        unplaced.sort(key=attrgetter("missing"), reverse=True)
        for domain in self._domains(group, unplaced):
            batches = [batch for placed in unplaced for batch in self._batches(placed, domain)]
            found = self._in_either_order(batches, self._fill, is_last)
            if found is not None:
                return found
        return None

    def _domains(self, group: list[PlacedPods], unplaced: list[PlacedPods]) -> Iterator[Domain]:
        """The domains to try: those of the requested level and, if that is only preferred, of each wider one."""
        largest = unplaced[0]
        topology = self._nodes.topology(largest.needs.levels)
        narrowest = topology.depth_of(largest.request.level)
        widest = narrowest if largest.request.required else 0
        for depth in range(narrowest, widest - 1, -1):
            own = domain_around(self._nodes, group, depth)
            if own:
                yield own
            else:
                yield from self._with_room(list(topology.at_depth[depth].values()), unplaced)
        if self._when == "later" and not any(placed.nodes for placed in group):
            yield from domains_with_shrinks(self._nodes, topology, widest)

    def _with_room(self, domains: list[Domain], unplaced: list[PlacedPods]) -> list[Domain]:
        """Those of the domains that have room for each pod set alone, by the least room for the largest pod set."""
        for placed in reversed(unplaced):  # so that `capacity` is the largest one's after the loop
            capacity = Capacity(self._nodes.room(placed.needs, self._when), placed)
            domains = [domain for domain in domains if capacity.of(domain) >= placed.total]
        domains.sort(key=lambda domain: (capacity.of(domain), domain.path))
        tightest = domains[:DOMAINS_TRIED]
        others = domains[DOMAINS_TRIED:]
        return tightest + others[-DOMAINS_TRIED:]

    def _batches(self, placed: PlacedPods, domain: Domain) -> Iterator[_Batch]:
        """Split the missing pods: those that refill slices, and the rest, which go anywhere in the domain."""
        missing = placed.missing
        if placed.request.slices:
            for batch in self._refills(placed):
                missing -= batch.pods.total
                yield batch
        if missing:
            needs = needs_of_more(self._nodes, placed)
            yield _Batch(domain, placed._replace(total=missing, nodes=(), needs=needs))

    def _refills(self, placed: PlacedPods) -> Iterator[_Batch]:
        """The pods that make the slices whole again, the narrowest layer of slices first.

        With slices of 4 to a rack, a rack that has 7 of the pods has lost one, which must go back to that rack.
        """
        topology = self._nodes.topology(placed.needs.levels)
        pods_in = Counter[Domain]()
        for name, count in placed.nodes:
            for domain in topology.domains_of(self._nodes.by_name[name]):
                pods_in[domain] += count

        missing = placed.missing
        slices = placed.request.slices
        for layer in reversed(range(len(slices))):
            level, size = slices[layer]
            inner_request = placed.request._replace(slices=slices[layer + 1 :])
            depth = topology.depth_of(level)
            used = sorted((domain for domain in pods_in if len(domain.path) == depth), key=attrgetter("path"))
            for domain in used:
                if domain is used[-1] and pods_in[domain] % size == placed.total % size:
                    continue  # the last slice is short because the count is no multiple of the size
                short_of_whole = -pods_in[domain] % size
                lost = min(missing, short_of_whole)
                if not lost:
                    continue
                yield _Batch(domain, placed._replace(total=lost, nodes=(), request=inner_request))
                missing -= lost
                enclosing: Domain | None = domain
                while enclosing:  # the wider layers must count these pods too
                    pods_in[enclosing] += lost
                    enclosing = enclosing.parent

    def _fill(self, batch: _Batch, is_last: bool) -> Places | None:
        """Spread a batch over the nodes of its domain."""
        domain, placed = batch
        size = placed.request.slice_size
        needed = units_to_cover(placed.total, size) * size  # a last slice that is short needs the room of a whole one

        room = self._nodes.room(placed.needs, self._when)
        capacity = Capacity(room, placed)
        awaits: tuple[str, ...] = ()
        if capacity.of(domain) < needed and self._when == "later" and is_last and _is_plain(placed):
            gain = least_gain(self._nodes, room, domain)
            capacity = Capacity(room, placed, gain.counts)
            awaits = gain.sources
        if capacity.of(domain) < needed:
            return None
        spread = placed._replace(nodes=tuple(capacity.spread(domain, needed)), awaits=awaits)
        return (spread.trimmed(placed.total),)
