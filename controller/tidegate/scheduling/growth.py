"""How far a running Job can grow right now."""

from tidegate.scheduling.entry import Entry
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.rules import Policy


def next_growth(entry: Entry, queue: Queue, policy: Policy) -> int:
    """The pods to add in one turn: first those that fit the queue's own quota, and borrowed ones in later turns."""
    grant = entry.granted
    (pods,) = entry.demand.pod_sets
    lacking = pods.wanted - grant.held
    least = max(1, pods.minimum - grant.held)  # its owner may have taken it below its minimum
    if not queue.active:
        return 0
    for slot, amount in grant.unit.items():
        if slot not in queue.quotas or queue.available(slot, PLANNED) < least * amount:
            return 0
    room = min((queue.free(slot) // amount for slot, amount in grant.unit.items()), default=lacking)
    if room < least:
        return 0
    own = min((-queue.borrowed(slot) // amount for slot, amount in grant.unit.items()), default=lacking)
    rivals = len(queue.tree.growers)
    if own > 0:
        room = min(room, own)
    elif policy.fair_strategies and rivals > 1:
        room = max(1, room // (2 * rivals))  # small turns keep the shares level; their number grows as log(room)
    return min(lacking, max(least, room))
