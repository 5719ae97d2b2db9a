"""Words why a Workload waits, for its QuotaReserved condition. `needs` finds the figures.

No sentence changes merely because time passes, since each change costs a write.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from tidegate.api.names import BACKFILL_ANNOTATION, MAX_EXEC_TIME_LABEL
from tidegate.api.quantity import by_scarcity, format_quantity, rounded
from tidegate.api.timestamps import from_seconds
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.claims.claim import SetAside
from tidegate.scheduling.claims.head import BlockedHead
from tidegate.scheduling.claims.order import claims_in, claims_over, reservations_over
from tidegate.scheduling.claims.reservation import Reservation
from tidegate.scheduling.flavors import eligible_flavors
from tidegate.scheduling.heads import strictly_ahead
from tidegate.scheduling.model import Demand, PodSet, WorkloadInfo, mention, pods_text
from tidegate.scheduling.needs import (
    Need,
    lacks_of_room,
    main_needs,
    reservations_in_the_way,
    shortfalls,
    would_lend,
)
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.rules import FlavorGroup
from tidegate.scheduling.topology.domains import When

MayName = Callable[[str], bool]  # whether the reader may know the name of the Workload with this key


class Wait(NamedTuple):
    reason: str  # of the QuotaReserved condition
    message: str


class Lacks:
    """What a demand lacks in a queue. Each part is worked out once, when it is first needed."""

    def __init__(self, demand: Demand, queue: Queue) -> None:
        self._demand = demand
        self._queue = queue

    @cached_property
    def for_ever(self) -> Wait | None:
        return never_fits(self._demand, self._queue)

    @cached_property
    def of_quota(self) -> str:
        lacking = _lacking_quota(self._demand, self._queue, ever=False)
        return lacking and f"ClusterQueue {self._queue.name} lacks quota for {_least(self._demand)}: {lacking}"

    @cached_property
    def on_nodes(self) -> list[str]:
        return _about_nodes(self._demand, self._queue, "now")

    @cached_property
    def on_empty_nodes(self) -> list[str]:
        return _about_nodes(self._demand, self._queue, "empty")


def wait_of(entry: WorkloadInfo, cache: Cache, lacks: Lacks, may_name: MayName) -> Wait:
    """Give the first reason that holds, the most lasting first."""
    queue = cache.queues[entry.queue]
    nomination = cache.nominations.of(queue.tree).get(entry.key)
    # Pod sets choose flavors one after another, so they can fit a busy queue in a way that they miss in an empty one.
    if not nomination and lacks.for_ever:
        return lacks.for_ever
    if queue.tree.failed_at > -math.inf:
        return Wait("Pending", f"Scheduling in {queue.tree.root.name} fails: see the controller's log")
    if not cache.may_start:
        return Wait("WaitingForPodsReady", "Waiting for the pods of the admitted Workloads to be ready")
    if nomination:
        size = pods_text(sum(nomination.assignment.counts))
        if entry.key in cache.nominations.preemptors:
            return Wait("WaitingForPreemptedWorkloads", f"Quota is kept for {size}; the preempted pods are stopping")
        return Wait("WaitingForQuota", f"There is room for {size} once the pods that are stopping have stopped")
    if met_at := queue.tree.waiting_for_ranks.get(entry.key):
        cause = "It needs pods of ranks that have only just been resized"
        return Wait("WaitingForQuota", f"{cause}. They are left to meet, and are shrunk at {from_seconds(met_at)}")
    if ahead := strictly_ahead(entry, queue):
        head = _mentioned(ahead, may_name)
        return Wait("WaitingForQuota", f"Waiting behind {head} in StrictFIFO ClusterQueue {queue.name}")
    return _wait_for_room(entry, queue, lacks, may_name)


def _mentioned(other: WorkloadInfo, may_name: MayName) -> str:
    return mention(other.key, is_named=may_name(other.key))


def _wait_for_room(entry: WorkloadInfo, queue: Queue, lacks: Lacks, may_name: MayName) -> Wait:
    """Name all that keeps out a Workload whose turn it could be: quota, nodes and the claims of others."""
    if lacks.on_nodes and lacks.on_empty_nodes:  # what else it lacks is beside the point
        return Wait("TopologyPlacementFailed", ". ".join(lacks.on_empty_nodes))

    heads = [claim for claim in claims_over(entry, queue) if isinstance(claim, BlockedHead)]
    keepers = ", ".join(head.queue.name for head in heads)
    causes = []
    if lacks.of_quota:
        causes.append(lacks.of_quota)
        if any(head.loans({}) for head in heads):
            causes.append(f"Quota that is on loan is kept for the head of ClusterQueue {keepers}")
    causes += lacks.on_nodes
    causes += _about_reservations(entry, queue, may_name)

    if causes:
        reason = "TopologyPlacementFailed" if lacks.on_nodes and not lacks.of_quota else "WaitingForQuota"
        return Wait(reason, ". ".join(causes))
    if keepers:
        return Wait("WaitingForQuota", f"The quota that it would borrow is kept for the head of ClusterQueue {keepers}")
    return Wait("WaitingForQuota", f"Waiting for its turn in ClusterQueue {queue.name}")


def why_never(demand: Demand, queue: Queue) -> str:
    """Say why neither an empty cohort nor empty nodes would do, or return "". With no node known, only quota counts."""
    if hopeless := never_fits(demand, queue):
        return hopeless.message
    if not queue.nodes.by_name:
        return ""
    return ". ".join(_about_nodes(demand, queue, "empty"))


def never_fits(demand: Demand, queue: Queue) -> Wait | None:
    """Say why the demand could not be met even in an empty cohort, or return None."""
    for pods in demand.pod_sets:
        misfit = queue.flavors_for(pods).misfit or _misfit_where_there_is_quota(pods, queue)
        if misfit:
            return Wait("NoMatchingFlavor", f"ClusterQueue {queue.name} {misfit}")
    if lacking := _lacking_quota(demand, queue, ever=True):
        return Wait("ExceedsMaxQuota", f"ClusterQueue {queue.name} can never fit {_least(demand)}: {lacking}")
    return None


def _misfit_where_there_is_quota(pods: PodSet, queue: Queue) -> str:
    """Say why the pods suit none of the flavors that have quota for one of their resources, or "".

    GPU pods may suit a flavor with a GPU quota of 0. The real cause is then what keeps them off the GPU flavors.
    """
    for resource, amount in sorted(pods.requests, key=lambda request: by_scarcity(request[0])):
        group = next(group for group in queue.rules.groups if resource in group.resources)
        with_quota = {name: spec for name, spec in group.flavors.items() if queue.ceiling[name, resource]}
        if 0 < len(with_quota) < len(group.flavors):
            one_request = pods._replace(requests=((resource, amount),))
            one_group = (FlavorGroup((resource,), with_quota),)
            if misfit := eligible_flavors(one_request, one_group, queue.rules.topologies).misfit:
                return misfit
    return ""


def _least(demand: Demand) -> str:
    pods = pods_text(sum(pods.minimum for pods in demand.pod_sets))
    return f"its minimum of {pods}" if len(demand.sizes) > 1 else pods


def _lacking_quota(demand: Demand, queue: Queue, *, ever: bool) -> str:
    """Word what lacks now, or `ever`: "it needs 32 nvidia.com/gpu, and flavor a100 has 0 free, h100 has 8 free"."""
    limit = queue.ceiling.__getitem__ if ever else queue.free
    alike: dict[tuple[str, int], list[Need]] = defaultdict(list)
    for need in main_needs(shortfalls(demand, queue, limit)):
        alike[need.resource, need.amount].append(need)
    return "; ".join(_clause(resource, amount, needs, ever) for (resource, amount), needs in alike.items())


def _clause(resource: str, amount: int, needs: list[Need], ever: bool) -> str:
    offers = {need.flavor: need.ceiling if ever else need.free for need in needs}
    is_too_close_to_round = any(rounded(offer, resource) == rounded(amount, resource) for offer in offers.values())
    show = format_quantity if is_too_close_to_round else rounded
    wording = "{} offers at most {}" if ever else "{} has {} free"
    flavors = ", ".join(wording.format(flavor, show(offer, resource)) for flavor, offer in offers.items())
    return f"it needs {show(amount, resource)} {resource}, and flavor {flavors}"


def _about_nodes(demand: Demand, queue: Queue, when: When) -> list[str]:
    even = "" if when == "now" else ", even with no Job on them"
    return [
        f"The nodes of flavor {flavor} lack room for {_least(demand)}{even}: {lack.message}"
        for flavor, lack in lacks_of_room(demand, queue, when).items()
    ]


def _about_reservations(entry: WorkloadInfo, queue: Queue, may_name: MayName) -> Iterator[str]:
    """Yield sentences on its own reservation, and on the first of another Workload that is in its way."""
    for claim in claims_in(queue.tree, queue):
        if claim.entry is entry and isinstance(claim, Reservation):
            yield f"It holds the reservation of ClusterQueue {queue.name}, {_reserved_start(claim)}"

    if refusing := reservations_in_the_way(entry, queue):
        other = refusing[0]
        holder = f"{_mentioned(other.entry, may_name)} in ClusterQueue {other.queue.name}"
        yield f"The quota that it needs is reserved for {holder}, {_reserved_start(other)}"
        yield _ways_past(other, entry, queue)
    elif keeping := _reservations_keeping_its_nodes(entry, queue):
        other = keeping[0]
        first, *more = sorted(other.spare_on_nodes)
        where = f"{first} and {len(more)} more nodes, which are" if more else f"{first}, which is"
        yield f"It would need {where} reserved for {_mentioned(other.entry, may_name)}, {_reserved_start(other)}"


def _ways_past(reservation: Reservation, entry: WorkloadInfo, queue: Queue) -> str:
    is_lent = would_lend(reservation, entry, queue)
    if is_lent and entry.timing.backfill:
        return "It may take any of that as a loan once it is free"
    ways = []
    if reservation.gap >= 1:
        ways.append(f"with a limit ({MAX_EXEC_TIME_LABEL}) that ends by then")
    if queue.rules.priority == reservation.queue.rules.priority:
        ways.append("with a higher priority")
    if queue is not reservation.queue:
        ways.append("within its own queue's nominal quota")
    if not is_lent:
        return f"It could pass {', '.join(ways)}. A loan would by then lie in that quota, and could not be taken back"
    return f'It could pass {", ".join(ways)}, or as a loan ({BACKFILL_ANNOTATION}: "true")'


def _reservations_keeping_its_nodes(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    """List the reservations whose nodes a Workload must keep off, if it would have room but for those."""
    outlasted = [each for each in reservations_over(entry, queue) if each.keeps_off_its_nodes(entry)]
    if not outlasted or lacks_of_room(entry.demand, queue, "now"):
        return []
    with SetAside(outlasted, entry, queue):
        return outlasted if lacks_of_room(entry.demand, queue, "now") else []


def _reserved_start(reservation: Reservation) -> str:
    if reservation.start == math.inf:
        return "with no start time, since what runs has too few limits"
    if reservation.gap < 1:
        return "to start as soon as it may"
    return f"to start by {from_seconds(reservation.start)}"
