"""The order in which waiting Workloads are offered quota."""

from collections import Counter, deque

from tidegate.answers.snapshot import Model
from tidegate.scheduling.demand import Slot, Usage, scaled
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.order import Turn, turn_of
from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.quota import PLANNED


def line_of(tree: Tree, model: Model) -> list[Entry]:
    """Those with a claim, and then the queues' heads by turns.

    A turn depends on what its queue uses by then, so each is taken to start at its minimum, and Workloads to end
    in the order in which they started.
    """
    line = [claim.entry for claim in model.books.claims.of(tree).values()]
    waiting = {queue: deque(_waiting_in(queue)) for queue in tree.queues if queue.lines}
    running = deque(_running_in(tree))
    turns: dict[Queue, tuple[Turn, Usage]] = {}
    booked = []

    def book(queue: Queue, usage: Usage, sign: int) -> None:
        queue.book(usage, sign, PLANNED)
        booked.append((queue, usage, sign))
        take_turn(queue)

    def take_turn(queue: Queue) -> None:
        turns.pop(queue, None)
        if entries := waiting.get(queue):
            usage = least_usage(entries[0], queue)
            height = queue.borrowing_height(usage)
            turns[queue] = turn_of(entries[0], queue, usage, height, model.books.policy, model.now), usage

    for queue in waiting:
        take_turn(queue)
    while turns:
        queue = min(turns, key=lambda queue: turns[queue][0])
        _, usage = turns[queue]
        if running and not queue.fits(usage, PLANNED):
            book(*running.popleft(), -1)
        else:
            line.append(waiting[queue].popleft())
            running.append((queue, usage))
            book(queue, usage, +1)
    for queue, usage, sign in booked:
        queue.book(usage, -sign, PLANNED)
    return line


def least_usage(entry: Entry, queue: Queue) -> Usage:
    """Of its minimum, on the first flavors that could ever hold it."""
    usage: Counter[Slot] = Counter()
    for pods in entry.demand.pod_sets:
        for options in queue.menu(pods).choices:
            needs = (scaled(option.unit, pods.minimum) for option in options)
            usage.update(next((need for need in needs if all(n <= queue.ceiling[s] for s, n in need.items())), {}))
    return dict(usage)


def _waiting_in(queue: Queue) -> list[Entry]:
    return sorted((entry for line in queue.lines for entry in line.entries), key=Entry.place_in_line)


def _running_in(tree: Tree) -> list[tuple[Queue, Usage]]:
    grants = [(queue, holder.granted) for queue in tree.queues for holder in queue.holders]
    grants.sort(key=lambda held: held[1].since)
    return [(queue, scaled(grant.unit, grant.planned)) for queue, grant in grants]
