"""The order in which waiting Workloads are offered quota."""

import heapq
from collections import Counter, deque

from tidegate.answers.snapshot import Model
from tidegate.scheduling.demand import Slot, Usage, scaled
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.order import Turn, turn_of
from tidegate.scheduling.queue import Queue, Tree
from tidegate.scheduling.quota import PLANNED


def line_of(tree: Tree, model: Model) -> list[Entry]:
    """Those with a claim, and then the queues' heads by turns, each taken to start at its minimum."""
    line = [claim.entry for claim in model.books.claims.of(tree).values()]
    waiting = {queue: deque(_waiting_in(queue)) for queue in tree.queues if queue.lines}
    booked = []

    def head(queue: Queue) -> tuple[Turn, Queue, Usage]:
        entry = waiting[queue][0]
        usage = least_usage(entry, queue)
        return turn_of(entry, queue, usage, queue.borrowing_height(usage), model.books.policy, model.now), queue, usage

    heads = sorted(map(head, waiting))
    while heads:
        turn, queue, usage = heapq.heappop(heads)
        if head(queue)[0] == turn:  # else those before it have changed its turn
            line.append(waiting[queue].popleft())
            queue.book(usage, +1, PLANNED)
            booked.append((queue, usage))
        if waiting[queue]:
            heapq.heappush(heads, head(queue))
    for queue, usage in booked:
        queue.book(usage, -1, PLANNED)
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
