"""Which running Workload grows next, and how far.

One that has a short `pause` grows in each cycle as if it had none, so that those behind it do not take the quota. That
is undone when the cycle ends, and only the time is noted. One that has a long pause lets the others go.
"""

import math
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.claims.order import reservations_over
from tidegate.scheduling.decisions import Pause
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.sizes import Counts, Sizes
from tidegate.scheduling.topology.placement import room_to_grow
from tidegate.scheduling.tree import CohortTree, GrowthGroup


class Growth(NamedTuple):
    entry: WorkloadInfo
    group: GrowthGroup
    size: Counts
    found_at: int  # the tree's version. In any later one it is stale, and must be found anew

    @property
    def queue(self) -> Queue:
        return self.group.queue

    @property
    def usage(self) -> Usage:
        """What the new pods take."""
        grant = self.entry.granted
        return grant.change(grant.held, self.size)


def next_growth(group: GrowthGroup) -> Growth | None:
    """The first of the group that can grow into free quota. A growth is a loan, so claimed quota will do."""
    queue = group.queue
    now = queue.tree.now
    in_quota = _pods_that_fit(group)
    if not in_quota:
        return None
    growers = queue.tree.growers.get(group, [])
    if queue.past_usage:
        growers = sorted(growers, key=queue.order)
    for entry in growers:
        if _stands_aside(entry, now):
            continue
        sizes = _sizes_in_reach(entry, queue, in_quota)
        if sizes:
            pods = entry.elastic_pods_in(entry.granted.held)
            size = sizes.rounded_down(pods + _step(group, in_quota))
            return Growth(entry, group, size, queue.tree.version)
    return None


def follow_pauses(cache: Cache, tree: CohortTree, undone: Iterable[WorkloadInfo], told: Container[str]) -> list[Pause]:
    """Begin and end the pauses once a cycle is committed. Those that were `told` of another size begin anew."""
    with_room = dict.fromkeys([*undone, *_aside_with_room(tree)])
    decisions = []
    for entry in list(with_room | tree.pausing):
        grant = entry.granted
        since = math.inf
        if entry in with_room and entry.key in told:
            tree.wake_by(tree.now + 1)  # nobody is told two things at once
        elif entry in with_room:
            since = min(grant.room_since, math.ceil(tree.now))  # a status keeps whole seconds
            tree.wake_by(entry.timing.pause.ends_at(since))
        if since != grant.room_since:
            cache.regrant(entry, grant._replace(room_since=since))
            if entry.key not in told:
                decisions.append(Pause(entry.key, since))
    return decisions


def _stands_aside(entry: WorkloadInfo, now: float) -> bool:
    return entry.is_pausing(now) and not entry.timing.pause.is_short(now)


def _aside_with_room(tree: CohortTree) -> Iterator[WorkloadInfo]:
    for group, growers in tree.growers.items():
        in_quota = _pods_that_fit(group)
        if not in_quota:
            continue
        for entry in growers:
            if _stands_aside(entry, tree.now) and _sizes_in_reach(entry, group.queue, in_quota):
                yield entry


def _sizes_in_reach(entry: WorkloadInfo, queue: Queue, in_quota: int) -> Sizes:
    """The larger sizes for which there is room, given that the quota holds that many more pods."""
    held = entry.granted.held
    room = min(in_quota, _room_on_nodes(entry, queue))
    return entry.resizes.above(held).at_most(entry.elastic_pods_in(held) + room)


def _pods_that_fit(group: GrowthGroup) -> int:
    queue = group.queue
    if not queue.active:
        return 0
    pods = INT32_MAX
    for slot, amount in group.unit:
        if slot not in queue.quotas:
            return 0
        pods = min(pods, queue.free(slot) // amount)
        if not pods:
            break
    return pods


def _room_on_nodes(entry: WorkloadInfo, queue: Queue) -> int:
    places = entry.granted.places
    if not places:
        return INT32_MAX
    if any(claim.queue.rules.topologies for claim in reservations_over(entry, queue)):
        return 0  # a reserved start does not count on a shrink to clear the nodes that are reserved
    return room_to_grow(queue.nodes, places, entry.demand.elastic)


def _step(group: GrowthGroup, room: int) -> int:
    """How many pods to add at once. Those in the queue's own quota come first, since borrowing has a later turn."""
    queue = group.queue
    own = min((-queue.borrowed(slot) // amount for slot, amount in group.unit), default=room)
    if own > 0:
        return own
    if not queue.tree.policy.fair_strategies:
        return room
    rivals = sum(map(len, queue.tree.growers.values()))
    if rivals == 1:
        return room
    return room // (2 * rivals)  # small additions keep the shares level; their number grows as log(room)
