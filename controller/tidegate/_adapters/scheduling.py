"""Released functions of `scheduling` and `answers.line` that are now folded into others."""

from collections.abc import Iterator
from contextlib import contextmanager

from tidegate.answers.snapshot import Model
from tidegate.scheduling.assign import Assignment, minimum_usage
from tidegate.scheduling.cache import Cache, Nominations
from tidegate.scheduling.heads import keeping
from tidegate.scheduling.model import Demand, Grant, Usage, WorkloadInfo
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.topology.nodes import Nodes

STORM = 16
shares = property(list)


def give_way(self: Cache, holder: WorkloadInfo, left: int, for_key: str) -> bool:
    grant = holder.granted
    if grant.held:
        self.regrant(holder, grant.preempted(left, for_key))
    else:
        self.nominations.close(holder, self.queues[holder.queue])
        self.nominations.preemptors.pop(holder.key, None)
    return grant.held > 0


def grant_for(plan: Assignment, now: float) -> Grant:
    return Grant.of(Demand(()), plan.counts, plan.units, now)


def claimant_ahead(entry: WorkloadInfo, queue: Queue, claims: Nominations) -> WorkloadInfo | None:
    ours = (each.entry for each in claims.of(queue.tree).values() if each.queue is queue)
    return next((other for other in ours if other.queue_order() < entry.queue_order()), None)


def line_of(tree: CohortTree, model: Model) -> list[WorkloadInfo]:
    return model.scheduler.pending(tree.queues[0].name, model.now)


def least_usage(entry: WorkloadInfo, queue: Queue) -> Usage:
    return minimum_usage(entry.demand.pod_sets, queue, queue.ceiling.__getitem__).usage


@contextmanager
def set_aside(kept: dict[Queue, Usage]) -> Iterator[None]:
    try:
        with keeping(kept, Queue("", Nodes())):
            yield
    finally:
        for queue in kept:
            queue.tree.bounds = None
