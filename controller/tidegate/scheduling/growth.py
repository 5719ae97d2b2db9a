"""Which running Workload grows next, and how far."""

from typing import NamedTuple

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.claims.order import reservations_over
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.sizes import Counts
from tidegate.scheduling.topology.placement import room_to_grow
from tidegate.scheduling.tree import GrowthGroup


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
    in_quota = _pods_that_fit(group)
    if not (in_quota and queue.active):
        return None
    growers = queue.tree.growers.get(group, [])
    if queue.past_usage:
        growers = sorted(growers, key=queue.order)
    for entry in growers:
        held = entry.granted.held
        pods = entry.elastic_pods_in(held)
        room = min(in_quota, _room_on_nodes(entry, queue))
        sizes = entry.resizes.above(held).at_most(pods + room)
        if sizes:
            size = sizes.rounded_down(pods + _step(group, in_quota))
            return Growth(entry, group, size, queue.tree.version)
    return None


def _pods_that_fit(group: GrowthGroup) -> int:
    queue = group.queue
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
        return 0  # a shrink stops any pods, so the loan could not be taken back from the nodes that are reserved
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
