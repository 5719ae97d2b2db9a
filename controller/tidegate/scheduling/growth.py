"""How far a running Job can grow right now."""

from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Kin
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.rules import Policy


def next_growth(kin: Kin, policy: Policy) -> tuple[Entry, int] | None:
    """The first of them that can grow, and the pods to add in one turn.

    Those that fit the queue's own quota come first, and borrowed ones in later turns.
    """
    queue, unit = kin
    if not queue.active:
        return None
    for slot, amount in unit:
        if slot not in queue.quotas or queue.available(slot, PLANNED) < amount:
            return None
    for entry in queue.tree.kin.get(kin, ()):
        (pods,) = entry.demand.pod_sets
        lacking = pods.wanted - entry.granted.held
        least = max(1, pods.minimum - entry.granted.held)  # its owner may have taken it below its minimum
        room = min((queue.free(slot) // amount for slot, amount in unit), default=lacking)
        if not room:
            return None
        if room >= least:
            return entry, min(lacking, max(least, _in_one_turn(room, kin, policy)))
    return None


def _in_one_turn(room: int, kin: Kin, policy: Policy) -> int:
    queue, unit = kin
    own = min((-queue.borrowed(slot) // amount for slot, amount in unit), default=room)
    if own > 0:
        return min(room, own)
    rivals = len(queue.tree.growers)
    if policy.fair_strategies and rivals > 1:
        return room // (2 * rivals)  # small turns keep the shares level; their number grows as log(room)
    return room
