"""All that `answers`, `status` and `web` can read of the scheduler. Every answer is one of the `view_values`.

A `View` answers any question about a scheduler that stands still: a reader's own, or the one in a frozen copy of the
controller. For the statuses that it writes, the controller has a `Readout`, which takes single values off the running
scheduler, at the cost of that value alone, and which tries nothing out.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from tidegate.scheduling import explain, needs, scale_up
from tidegate.scheduling.amounts import FlavorResource, Usage
from tidegate.scheduling.assign import completed
from tidegate.scheduling.claims.respect import assign
from tidegate.scheduling.explain import Lacks, MayName, Wait
from tidegate.scheduling.heads import strictly_ahead
from tidegate.scheduling.model import Demand, Timing, WorkloadInfo, share_a_namespace
from tidegate.scheduling.needs import Holding, Need, main_needs
from tidegate.scheduling.preemption.policy import Refused
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, QuotaNode, Share
from tidegate.scheduling.rules import Consumption
from tidegate.scheduling.scheduler import Scheduler
from tidegate.scheduling.topology.domains import NodeState, free_of
from tidegate.scheduling.topology.explain import ONE_NODE, LackOfRoom
from tidegate.scheduling.topology.model import Levels
from tidegate.scheduling.tree import CohortTree
from tidegate.scheduling.view_values import (
    LackOnNodes,
    NodeView,
    QueueView,
    QuotaView,
    Start,
    TreeName,
    WorkloadView,
)
from tidegate.scheduling.waiting_order import pending_order

__all__ = [
    "ONE_NODE", "Holding", "LackOnNodes", "Need", "NodeView", "QueueView", "QuotaView", "Readout", "Refused", "Share",
    "Start", "TreeName", "View", "Wait", "WorkloadView", "fork", "main_needs",
]  # fmt: skip


class Readout:
    """Reads single values off a scheduler as it is now. No question changes what the scheduler will decide."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def queue(self, name: str) -> QueueView:
        return _queue_view(self._scheduler.queues[name])

    def find_queue(self, name: str) -> QueueView | None:
        return self.queue(name) if name in self._scheduler.queues else None

    def queues_in_trees_of(self, names: Iterable[str]) -> tuple[QueueView, ...]:
        """List these queues, and all that share quota with one of them. Unknown names are skipped."""
        queues = self._scheduler.queues
        trees = {queues[name].tree for name in names if name in queues}
        return tuple(_queue_view(queue) for tree in trees for queue in tree.queues)

    def free(self, queue: str) -> Usage:
        """Return what a newcomer to the queue can have at once, of each of its quotas."""
        found = self._scheduler.queues[queue]
        return {slot: found.free(slot) for slot in found.quotas}

    def share(self, queue: str) -> Share:
        return self._scheduler.queues[queue].share()

    def cohort_share(self, cohort: str) -> Share | None:
        node = self._scheduler.cohorts.get(cohort)
        return node.share() if node else None

    def untried(self, queue: str) -> int:
        """Count the pending Workloads that have not been turned down since the queue's tree last changed."""
        return self._scheduler.queues[queue].untried(is_due=self._scheduler.is_due(queue))

    def has_holders(self, queue: str) -> bool:
        return bool(self._scheduler.queues[queue].holders)

    def consumption(self, queue: str, local_queue: str, now: float) -> Consumption | None:
        """Return a LocalQueue's past usage, if its ClusterQueue goes by that."""
        found = self._scheduler.queues.get(queue)
        if found is None or found.past_usage is None:
            return None
        return found.past_usage.consumption(local_queue, now)

    def usage_score(self, queue: str, local_queue: str, now: float) -> float | None:
        """Return the figure by which a LocalQueue is ordered, if its ClusterQueue goes by past usage."""
        ledger = self._scheduler.queues[queue].past_usage
        return ledger.score_in_whole_units(local_queue, now) if ledger else None

    def cohort_quota(self, cohort: str) -> Usage:
        """Return a cohort's own quota with what its members lend."""
        node = self._scheduler.cohorts.get(cohort)
        return dict(node.total) if node else {}

    def is_deciding(self, queue: str) -> bool:
        """Whether the queue's tree is in the middle of a cycle, so that `why_waiting` should be put off."""
        return self._scheduler.is_deciding(queue)

    def uses_nodes(self, key: str) -> bool:
        """Whether the Workload is in a queue that has a flavor with a Topology."""
        entry = self._scheduler.workloads.get(key)
        return entry is not None and bool(self._scheduler.queues[entry.queue].rules.topologies)

    def why_never(self, queue: str, demand: Demand) -> str:
        """Say why a demand could not start in the queue even if nothing else ran, or return ""."""
        return explain.why_never(demand, self._scheduler.queues[queue])

    def why_waiting(self, key: str, may_name: MayName | None = None) -> Wait | None:
        """Say why a Workload waits, or return None if it is unknown. By default only its namespace's are named."""
        entry = self._scheduler.workloads.get(key)
        if entry is None:
            return None
        may_name = may_name or partial(share_a_namespace, key)
        return explain.wait_of(entry, self._scheduler.cache, self._lacks(entry), may_name)

    def _lacks(self, entry: WorkloadInfo) -> Lacks:
        return Lacks(entry.demand, self._scheduler.queues[entry.queue])


class View(Readout):
    """A scheduler at one moment between two cycles. It holds until the scheduler is told anything.

    A question may try something out, and undoes that before it returns. So only one thread at a time may ask.
    """

    def __init__(self, scheduler: Scheduler, now: float) -> None:
        if any(map(scheduler.is_deciding, scheduler.queues)):
            raise ValueError("a view cannot be made in the middle of a cycle")
        super().__init__(scheduler)
        self.now = now
        for tree in {queue.tree for queue in self._scheduler.queues.values()}:
            tree.advance_to(now)
        self._known_lacks: dict[tuple[str, Demand], Lacks] = {}  # a sweep asks the same thousands of times
        self._lines: dict[TreeName, tuple[str, ...]] = {}
        self._queues: dict[str, QueueView] = {}

    def queue(self, name: str) -> QueueView:
        if name not in self._queues:
            self._queues[name] = super().queue(name)
        return self._queues[name]

    def queues(self) -> tuple[QueueView, ...]:
        return tuple(map(self.queue, self._scheduler.queues))

    def quota_tree(self, tree: TreeName) -> QuotaView:
        return _quota_view(self._tree(tree).root)

    def line(self, tree: TreeName) -> tuple[str, ...]:
        """List the keys of the Workloads that wait in the tree, in the order in which they would be offered quota."""
        if tree not in self._lines:
            found = self._tree(tree)
            nominated = list(self._scheduler.cache.nominations.of(found))
            pending = [entry.key for entry in pending_order(found, self.now)]
            self._lines[tree] = tuple(key for key in nominated + pending if not scale_up.is_request(key))
        return self._lines[tree]

    def losing_pods(self, tree: TreeName) -> tuple[WorkloadView, ...]:
        """List the tree's Workloads that are expected to give up quota."""
        holders = (holder for queue in self._tree(tree).queues for holder in queue.holders)
        return tuple(WorkloadView.of(holder) for holder in holders if holder.granted.planned < holder.granted.held)

    def nodes(self, levels: Levels) -> tuple[NodeView, ...]:
        """List the nodes that have a label for each of a Topology's levels."""
        leaves = self._scheduler.nodes.topology(levels).leaf_of
        return tuple(_node_view(node, leaf.path) for node, leaf in leaves.items())

    def workloads(self) -> tuple[WorkloadView, ...]:
        return tuple(map(WorkloadView.of, self._scheduler.workloads.values()))

    def workload(self, key: str) -> WorkloadView | None:
        entry = self._scheduler.workloads.get(key)
        return WorkloadView.of(entry) if entry else None

    # The questions below are about a Workload that the view has.

    def borrows(self, key: str) -> bool:
        """Whether its queue is above its own quota in something that it was granted."""
        entry, queue = self._entry_and_queue(key)
        return any(queue.borrowed(slot) > 0 for slot in entry.granted.usage(entry.granted.planned))

    def waits_for_ranks(self, key: str) -> bool:
        """Whether it only waits for the ranks that it will shrink to meet."""
        _, queue = self._entry_and_queue(key)
        return key in queue.tree.waiting_for_ranks

    def possible_flavors(self, key: str) -> tuple[str, ...]:
        entry, queue = self._entry_and_queue(key)
        return needs.possible_flavors(entry.demand, queue)

    def never_fits(self, key: str) -> bool:
        """Whether its queue could not give it quota even in an empty cohort."""
        return self._lacks(self._scheduler.workloads[key]).for_ever is not None

    def never_fits_nodes(self, key: str) -> bool:
        """Whether the present nodes could not hold it even with no Workload on them."""
        return bool(self._lacks(self._scheduler.workloads[key]).on_empty_nodes)

    def needs(self, key: str) -> tuple[Need, ...]:
        """List the quota that a pending Workload lacks to start, or a running one to grow."""
        return tuple(needs.needs_of(*self._entry_and_queue(key)))

    def holdings(self, key: str, need: Need) -> tuple[Holding, ...]:
        """List who has what it needs, the largest first, and whether it may preempt them."""
        entry, queue = self._entry_and_queue(key)
        return tuple(needs.holdings(entry, queue, need))

    def lacks_on_nodes(self, key: str) -> tuple[LackOnNodes, ...]:
        """Say for each flavor why the nodes do not let a pending Workload start, or a running one grow."""
        entry, queue = self._entry_and_queue(key)
        if entry.grant:
            lacks = needs.lacks_of_room_to_grow(entry, queue)
        else:
            lacks = needs.lacks_of_room(entry.demand, queue, "empty") or needs.lacks_of_room(entry.demand, queue, "now")
        return tuple(_lack_on_nodes(flavor, lack) for flavor, lack in lacks.items())

    def gap_before_reservations(self, key: str) -> float | None:
        """Return the longest limit with which it passes the reservations in its way, or None if none is."""
        reservations = needs.reservations_in_the_way(*self._entry_and_queue(key))
        return min((reservation.gap for reservation in reservations), default=None)

    def what_if(
        self, key: str, *, queue: str | None = None, demand: Demand | None = None, timing: Timing | None = None
    ) -> Start | None:
        """Say how a pending Workload would start now with these changes, or return None if it would not."""
        cache = self._scheduler.cache
        real = cache.workloads[key]
        entry = replace(real, queue=queue or real.queue, demand=demand or real.demand, timing=timing or real.timing)
        target = cache.queues[entry.queue]
        if not cache.may_start or not target.active or strictly_ahead(entry, target):
            return None
        assignment = completed(assign(entry, target))
        if assignment is None:
            return None
        # A victim may be cut more than once, and its last cut says what it keeps.
        kept = {cut.holder.key: cut.holder.elastic_pods_in(cut.after) for cut in assignment.fit.cuts}
        evicted = tuple(key for key, pods in kept.items() if not pods)
        shrunk = tuple((key, pods) for key, pods in kept.items() if pods)
        return Start(assignment.counts, evicted, shrunk)

    def _lacks(self, entry: WorkloadInfo) -> Lacks:
        asked = (entry.queue, entry.demand)
        known = self._known_lacks.get(asked)
        if known is None:
            known = self._known_lacks[asked] = super()._lacks(entry)
        return known

    def _tree(self, name: TreeName) -> CohortTree:
        return self._scheduler.queues[name.first_queue].tree

    def _entry_and_queue(self, key: str) -> tuple[WorkloadInfo, Queue]:
        entry = self._scheduler.workloads[key]
        return entry, self._scheduler.queues[entry.queue]


def fork(view: View, queue: str) -> Scheduler:
    """Make a new scheduler of the queue's tree, for `playback` to run forward. The view does not change."""
    return view._scheduler.fork(queue, view.now)


def _queue_view(queue: Queue) -> QueueView:
    return QueueView(
        name=queue.name,
        tree=TreeName(queue.tree.root.name, queue.tree.queues[0].name),
        rules=queue.rules,
        cohorts=tuple(cohort.name for cohort in queue.path[1:]),
        active=queue.active,
        ceiling=MappingProxyType(queue.ceiling),  # new rules give the queue a new dict
    )


def _quota_view(node: QuotaNode) -> QuotaView:
    members = tuple(_quota_view(child) for child in node.children)
    nominal = Counter({slot: quota.nominal for slot, quota in node.quotas.items()})
    for member in members:
        nominal.update(member.nominal)
    held = _held_by_queues(node)
    return QuotaView(
        name=node.name,
        is_queue=isinstance(node, Queue),
        has_parent=node.parent is not None,
        active=node.active if isinstance(node, Queue) else True,
        members=members,
        quotas=MappingProxyType(node.quotas),
        total=MappingProxyType(node.total),
        ceiling=MappingProxyType(node.ceiling),
        nominal=dict(nominal),
        used={slot: held[slot] for slot in nominal},
        free={slot: node.free(slot) for slot in nominal},
    )


def _held_by_queues(node: QuotaNode) -> Counter[FlavorResource]:
    """Sum what the queues below hold. A cohort's own count leaves out the quota that its members do not lend."""
    if isinstance(node, Queue):
        held = Counter(node.used[HELD])
        held.subtract(node.secured)  # no pod is on that yet
        return held
    held = Counter[FlavorResource]()
    for child in node.children:
        held.update(_held_by_queues(child))
    return held


def _node_view(node: NodeState, path: tuple[str, ...]) -> NodeView:
    assert node.info  # or it would have no labels
    allocatable = node.info.allocatable
    return NodeView(
        info=node.info,
        path=path,
        used={resource: amount - node.free[HELD][resource] for resource, amount in allocatable.items()},
        free={resource: free_of(node, resource, "now") for resource in allocatable},
        free_without_workloads={resource: free_of(node, resource, "empty") for resource in allocatable},
    )


def _lack_on_nodes(flavor: str, lack: LackOfRoom) -> LackOnNodes:
    return LackOnNodes(
        flavor=flavor,
        message=lack.message,
        level=lack.level,
        domain=lack.domain,
        pods=lack.pods,
        room=lack.room,
        resource=lack.resource,
        needed=lack.needed,
        free=lack.free("now"),
        holders=lack.holders(),
        of_other_pods=lack.of_other_pods(),
    )
