"""How far a running Workload can grow right now."""

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.model import Policy, WorkloadInfo
from tidegate.scheduling.queue import GrowthGroup
from tidegate.scheduling.reservation import reservations_over
from tidegate.scheduling.topology.placement import room_to_grow


def first_growth(group: GrowthGroup, policy: Policy) -> tuple[WorkloadInfo, int] | None:
    """The first of the group that can grow, and the pods to add at once.

    Those that fit the queue's own quota come first, and borrowed ones later.
    """
    queue = group[0]
    room = _room(group) if queue.active else 0
    growers = queue.tree.growth_groups.get(group, ()) if room else ()
    for entry in sorted(growers, key=queue.order) if queue.ledger else growers:
        pods, held = entry.demand.elastic_pods, entry.granted.held
        least = max(1, pods.minimum - held)  # its owner may have taken it below its minimum
        if entry.granted.places and any(each.queue.rules.topologies for each in reservations_over(entry, queue)):
            continue  # the loan could not be taken back from the nodes that matter, as a shrink stops any pods
        on_nodes = room_to_grow(queue.nodes, entry.granted.places) if entry.granted.places else room
        if min(room, on_nodes) >= least:
            return entry, min(pods.wanted - held, on_nodes, max(least, _at_once(room, group, policy)))
    return None


def _room(group: GrowthGroup) -> int:
    queue, unit = group
    room = INT32_MAX
    for slot, amount in unit:
        if slot not in queue.quotas or not (room := min(room, queue.free(slot) // amount)):
            return 0
    return room


def _at_once(room: int, group: GrowthGroup, policy: Policy) -> int:
    queue, unit = group
    own = min((-queue.borrowed(slot) // amount for slot, amount in unit), default=room)
    if own > 0:
        return min(room, own)
    rivals = len(queue.tree.growers)
    if policy.fair_strategies and rivals > 1:
        return room // (2 * rivals)  # small additions keep the shares level; their number grows as log(room)
    return room
