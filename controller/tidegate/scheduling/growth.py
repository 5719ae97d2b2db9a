"""How far a running Job can grow right now."""

from tidegate.api.fields import INT32_MAX
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Kin
from tidegate.scheduling.rules import Policy


def next_growth(kin: Kin, policy: Policy) -> tuple[Entry, int] | None:
    """The first of them that can grow, and the pods to add in one turn.

    Those that fit the queue's own quota come first, and borrowed ones in later turns.
    """
    queue = kin[0]
    room = _room(kin) if queue.active else 0
    for entry in queue.tree.kin.get(kin, ()) if room else ():
        (pods,) = entry.demand.pod_sets
        least = max(1, pods.minimum - entry.granted.held)  # its owner may have taken it below its minimum
        if room >= least:
            return entry, min(pods.wanted - entry.granted.held, max(least, _in_one_turn(room, kin, policy)))
    return None


def _room(kin: Kin) -> int:
    queue, unit = kin
    room = INT32_MAX
    for slot, amount in unit:
        if slot not in queue.quotas or not (room := min(room, queue.free(slot) // amount)):
            return 0
    return room


def _in_one_turn(room: int, kin: Kin, policy: Policy) -> int:
    queue, unit = kin
    own = min((-queue.borrowed(slot) // amount for slot, amount in unit), default=room)
    if own > 0:
        return min(room, own)
    rivals = len(queue.tree.growers)
    if policy.fair_strategies and rivals > 1:
        return room // (2 * rivals)  # small turns keep the shares level; their number grows as log(room)
    return room
