"""Counts a domain's room for one pod set, and spreads the pods over the domain's nodes."""

from collections.abc import Iterator
from operator import attrgetter

from tidegate.scheduling.topology.apart import rooms_apart
from tidegate.scheduling.topology.domains import Domain, NodeState, Opening, Room, RoomCounts
from tidegate.scheduling.topology.model import PlacedPods


class Capacity:
    """For how many of a pod set's pods each domain has room.

    A `Room` counts single pods. This also applies the pod set's slices and anti-affinity: with slices of 4 to a rack, a
    block whose two racks have room for 7 and 6 pods has a capacity of 8. `gain` is room that shrinks will add.
    """

    def __init__(self, room: Room, placed: PlacedPods, gain: RoomCounts | None = None) -> None:
        self.topology = room.topology
        self._request = placed.request
        self._apart = placed.needs.apart
        self._counts = room.counts
        self._gain = gain or {}
        # The depth of the one domain that must have all the pods. Unless a level is required, that is the root.
        self.required_depth = 0
        if placed.request.required:
            self.required_depth = self.topology.depth_of(placed.request.level)
        self._slice_size_at = {self.topology.depth_of(level): size for level, size in reversed(placed.request.slices)}
        self._deepest_slice = max(self._slice_size_at, default=-1)
        self._in_slices: dict[Domain, int] = {}  # the answers so far

    def of(self, part: Domain | NodeState) -> int:
        """For how many of the pods this domain or node has room."""
        if self._apart and isinstance(part, Domain):
            return sum(opening.room for opening in rooms_apart(part, self._counts, self._apart))
        pods = self._counts.get(part, 0) + self._gain.get(part, 0)
        if pods and isinstance(part, Domain) and len(part.path) <= self._deepest_slice:
            return self._in_whole_slices(part, pods)
        return pods

    def _in_whole_slices(self, domain: Domain, pods: int) -> int:
        """Round a domain's room for `pods` down to whole slices, at its own level and at those below."""
        if domain not in self._in_slices:
            depth = len(domain.path)
            if depth < self._deepest_slice:
                pods = sum(map(self.of, domain.children.values()))
            size = self._slice_size_at.get(depth, 1)
            self._in_slices[domain] = pods - pods % size
        return self._in_slices[domain]

    def spread(self, part: Domain | NodeState, pods: int) -> Iterator[tuple[str, int]]:
        """Spread pods over a domain that has room for them. Yields (node name, pods)."""
        if isinstance(part, NodeState):
            yield part.name, pods
            return
        if self._apart:
            yield from _least_room_first(list(rooms_apart(part, self._counts, self._apart)), pods).items()
            return

        openings = []
        for name, child in part.children.items():
            room = self.of(child)
            if room:
                openings.append(Opening(room, name))
        openings.sort()
        if self._request.level:
            shares = _fewest_openings(openings, pods)
        else:
            shares = _least_room_first(openings, pods)
        for name in sorted(shares):
            yield from self.spread(part.children[name], shares[name])


def _fewest_openings(openings: list[Opening], pods: int) -> dict[str, int]:
    """Keep pods together: fill the largest openings, and give the remainder to the smallest that it fits.

    6 pods in openings of 1, 2, 4 and 4 go 4 + 2.
    """
    shares = {}
    largest_first = sorted(openings, key=attrgetter("room"), reverse=True)
    for index, opening in enumerate(largest_first):
        if opening.room >= pods:
            smallest = min(other for other in largest_first[index:] if other.room >= pods)
            shares[smallest.name] = pods
            break
        shares[opening.name] = opening.room
        pods -= opening.room
    return shares


def _least_room_first(openings: list[Opening], pods: int) -> dict[str, int]:
    """Keep large openings free: fill them in the order given, which is the smallest first.

    6 pods in openings of 1, 2, 4 and 4 go 1 + 2 + 3.
    """
    shares = {}
    for opening in openings:
        shares[opening.name] = min(opening.room, pods)
        pods -= opening.room
        if pods <= 0:
            break
    return shares
