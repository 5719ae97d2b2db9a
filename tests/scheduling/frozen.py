"""A view of a copy of a scheduler, for tests that go on with the original."""

from copy import copy, deepcopy
from dataclasses import replace

from tidegate.scheduling.memo import Memo
from tidegate.scheduling.topology.exclusive import Free
from tidegate.scheduling.view import View


def frozen_view(scheduler, now):
    return View(_copy_of(scheduler), now)


def _copy_of(scheduler):
    """Copy all that can change. Rules, demands and grants are only ever replaced, so the copy shares them."""
    copies = {}  # what `deepcopy` takes in place of the object with that id

    def share(*values):
        for value in values:
            copies[id(value)] = value

    for entry in scheduler.workloads.values():
        copies[id(entry)] = replace(entry)
        share(entry.demand, entry.grant, *entry.demand.pod_sets)
    for queue in scheduler.queues.values():
        share(queue.rules, queue.quotas)
        copies[id(queue.memo)] = Memo()
        copies[id(queue.tree.memo)] = Memo()
    for node in scheduler.nodes.by_name.values():
        twin = copies[id(node)] = copy(node)  # by hand, since `deepcopy` takes ten times as long for each
        twin.free = tuple(Free(book) for book in node.free)
        twin.holders = {copies[id(holder)]: None for holder in node.holders}
    return deepcopy(scheduler, copies)
