"""What the quota rules allow, written for plainness and with no regard for speed."""

from collections import Counter
from dataclasses import dataclass


@dataclass
class Model:
    """`usage` is always a Counter by (queue name, slot)."""

    queues: dict
    cohorts: dict

    def rules(self, node):
        return self.queues.get(node) or self.cohorts[node]

    def parent(self, node):
        return self.queues[node].cohort if node in self.queues else self.cohorts[node].parent

    def children(self, node):
        return [other for other in (*self.queues, *self.cohorts) if self.parent(other) == node]

    def quota(self, node, slot):
        own = self.rules(node).quotas.get(slot)
        return (own.nominal if own else 0) + sum(self.lent(child, slot) for child in self.children(node))

    def lent(self, node, slot):
        own, quota = self.rules(node).quotas.get(slot), self.quota(node, slot)
        return quota if own is None or own.lending_limit is None else min(quota, own.lending_limit)

    def used(self, usage, node, slot):
        return usage[node, slot] + sum(self.drawn(usage, child, slot) for child in self.children(node))

    def drawn(self, usage, node, slot):
        kept = self.quota(node, slot) - self.lent(node, slot)
        return max(0, self.used(usage, node, slot) - kept)

    def excess(self, usage, node, slot):
        own = self.rules(node).quotas.get(slot)
        if self.parent(node) and (own is None or own.borrowing_limit is None):
            return 0
        limit = self.quota(node, slot) + (own.borrowing_limit if self.parent(node) else 0)
        return max(0, self.used(usage, node, slot) - limit)

    def allows(self, usage, queue, extra):
        """Whether the queue can take `extra` on top without crossing a limit, or crossing one further."""
        after = usage + booked(queue, extra)
        nodes = (*self.queues, *self.cohorts)
        return all(self.excess(after, node, slot) <= self.excess(usage, node, slot) for node in nodes for slot in extra)

    def path(self, node):
        return [node, *self.path(self.parent(node))] if node else []

    def branch(self, queue, *, apart_from):
        """The queue, and the cohorts above it that are not above the other queue too."""
        return [node for node in self.path(queue) if node not in self.path(apart_from)]

    def borrows(self, usage, queue, slots):
        return any(usage[queue, slot] > self.quota(queue, slot) for slot in slots)


def booked(queue, unit, times=1):
    return Counter({(queue, slot): amount * times for slot, amount in unit.items()})


class NodeModel:
    """What the nodes allow. Each level takes one more letter of a node's name."""

    def __init__(self, levels):
        self.levels = levels
        self.sizes = {}  # by node
        self.others = []  # pods outside the queues, as (node, requests)

    def domain(self, node, level):
        return node[: self.levels.index(level) + 1] if level else ""

    def labels(self, node):
        return {level: self.domain(node, level) for level in self.levels}

    def free(self, grants, node):
        pods = [(each.needs.requests, dict(each.nodes).get(node, 0)) for grant in grants for each in grant.places]
        free = Counter(self.sizes.get(node))
        for requests, count in pods + [(requests, name == node) for name, requests in self.others]:
            free.subtract({resource: amount * count for resource, amount in requests})
        return free

    def rooms(self, grants, requests, level, labels):
        """For how many such pods each domain of the level has room, on nodes with these labels."""
        rooms = Counter()
        for node in self.sizes:
            if labels.items() <= self.labels(node).items():
                free = self.free(grants, node)
                fitting = min(free[resource] // amount for resource, amount in (*requests, ("pods", 1000)))
                rooms[self.domain(node, level)] += max(0, fitting)
        return rooms
