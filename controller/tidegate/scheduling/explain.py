"""Why a Workload waits: what it lacks, who holds that, and whether they may be preempted."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tidegate.api.names import BACKFILL_ANNOTATION, MAX_EXEC_TIME_LABEL
from tidegate.api.quantity import by_scarcity, format_quantity, rounded
from tidegate.api.timestamps import from_seconds
from tidegate.scheduling.amounts import FlavorResource
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.claims.claim import SetAside
from tidegate.scheduling.claims.head import BlockedHead
from tidegate.scheduling.claims.order import claims_in, claims_over
from tidegate.scheduling.claims.reservation import Reservation, has_reservation
from tidegate.scheduling.flavors import eligible_flavors
from tidegate.scheduling.heads import strictly_ahead
from tidegate.scheduling.minimum import minimum_on_nodes, minimum_usage
from tidegate.scheduling.model import Demand, PodSet, WorkloadInfo, pods_text
from tidegate.scheduling.preemption.policy import Allowed, Neighbour, Preemptor, Refused, may_preempt
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.rules import FlavorGroup
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.domains import When
from tidegate.scheduling.topology.explain import NodeShortage, node_shortage


class Wait(NamedTuple):
    reason: str  # of the QuotaReserved condition
    message: str


class Need(NamedTuple):
    """What a Workload's minimum, or its next pod, takes of one resource in one flavor."""

    slot: FlavorResource
    amount: int
    free: int
    ceiling: int


class Holding(NamedTuple):
    """What another Workload has of something that is needed."""

    holder: WorkloadInfo
    amount: int
    verdict: Allowed | Refused
    loan: int  # pods that it would return whatever the verdict


def wait_of(entry: WorkloadInfo, cache: Cache) -> Wait:
    queue = cache.queues[entry.queue]
    nomination = cache.nominations.of(queue.tree).get(entry.key)
    # Pod sets choose flavors one after another, so they can fit a busy queue in a way that they miss in an empty one.
    if not nomination and (hopeless := never_fits(entry.demand, queue)):
        return hopeless
    if queue.tree.failed_at > -math.inf:
        return Wait("Pending", f"Scheduling in {queue.tree.root.name} fails: see the controller's log")
    if not cache.may_start:
        return Wait("WaitingForPodsReady", "Waiting for the pods of the admitted Workloads to be ready")
    if nomination:
        size = pods_text(sum(nomination.assignment.counts))
        if entry.key in cache.nominations.preemptors:
            return Wait("WaitingForPreemptedWorkloads", f"Quota is kept for {size}; the preempted pods are stopping")
        return Wait("WaitingForQuota", f"There is room for {size} once the pods that are stopping have stopped")
    if ahead := strictly_ahead(entry, queue, cache.nominations):
        return Wait("WaitingForQuota", f"Waiting behind Workload {ahead.key} in StrictFIFO ClusterQueue {queue.name}")
    lacks = _lacking(entry.demand, queue, ever=False)
    causes = [f"ClusterQueue {queue.name} lacks quota for {_least(entry.demand)}: {lacks}"] if lacks else []
    on_nodes = list(about_nodes(entry.demand, queue))
    if on_nodes and (ever := ". ".join(about_nodes(entry.demand, queue, "empty"))):
        return Wait("TopologyPlacementFailed", ever)  # whatever else it lacks now is beside the point
    heads = [claim for claim in claims_over(entry, queue) if isinstance(claim, BlockedHead)]
    keepers = ", ".join(head.queue.name for head in heads)
    if lacks and any(head.loans({}) for head in heads):
        causes.append(f"Quota that is on loan is kept for the head of ClusterQueue {keepers}")
    if causes := [*causes, *on_nodes, *_about_reservations(entry, queue)]:
        return Wait("TopologyPlacementFailed" if on_nodes and not lacks else "WaitingForQuota", ". ".join(causes))
    if keepers:
        return Wait("WaitingForQuota", f"The quota that it would borrow is kept for the head of ClusterQueue {keepers}")
    return Wait("WaitingForQuota", f"Waiting for its turn in ClusterQueue {queue.name}")


def node_shortages(demand: Demand, queue: Queue, when: When = "now") -> dict[str, NodeShortage]:
    """By flavor, why the nodes do not hold the minimum. It is empty if those of one flavor do, or none has a Topology.

    Where some flavors have the quota free, only those count.
    """
    ways = list(minimum_on_nodes(demand, queue)) if queue.rules.topologies else []
    limit = queue.free if when == "now" else queue.ceiling.__getitem__
    found = {}
    for usage, places in [way for way in ways if all(n <= limit(slot) for slot, n in way[0].items())] or ways:
        if not (shortage := places and node_shortage(queue.nodes, places, when)):
            return {}
        found[" and ".join(sorted({flavor for flavor, _ in usage}))] = shortage
    return found


def about_nodes(demand: Demand, queue: Queue, when: When = "now") -> Iterator[str]:
    for flavor, shortage in node_shortages(demand, queue, when).items():
        even = "" if when == "now" else ", even with no Job on them"
        yield f"The nodes of flavor {flavor} lack room for {_least(demand)}{even}: {shortage.message}"


def growth_shortage(entry: WorkloadInfo, queue: Queue) -> NodeShortage | None:
    """Why the nodes do not hold one more pod of a running Workload, or those that have no place yet."""
    places = entry.granted.places
    if not any(placed.missing > 0 for placed in places):
        places = tuple(
            placed._replace(total=placed.total + (placed.pod_set == entry.demand.elastic)) for placed in places
        )
    return node_shortage(queue.nodes, places) if places else None


def _reservations_over(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    return [claim for claim in claims_over(entry, queue) if isinstance(claim, Reservation)]


def in_the_way(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    """The reservations that would refuse a pending Workload's minimum, if that were free."""
    if not (reservations := _reservations_over(entry, queue)):
        return []
    pod_sets = entry.demand.pod_sets
    usage = minimum_usage(pod_sets, queue, queue.free).usage
    usage = usage or minimum_usage(pod_sets, queue, queue.ceiling.__getitem__).usage
    borrows = queue.borrowing_height(usage) > 0
    return [each for each in reservations if not each.allows(entry, queue, usage, borrows)]


def _about_reservations(entry: WorkloadInfo, queue: Queue) -> Iterator[str]:
    """Sentences that do not change as time passes, since each change costs a write."""
    for own in claims_in(queue.tree, queue):
        if own.entry is entry and isinstance(own, Reservation):
            yield f"It holds the reservation of ClusterQueue {queue.name}, {_reserved_start(own)}"
    refusing = in_the_way(entry, queue)
    for other in [] if refusing else _kept_nodes(entry, queue)[:1]:
        first, *more = sorted(other.spare_on_nodes)
        where = f"{first} and {len(more)} more nodes, which are" if more else f"{first}, which is"
        yield f"It would need {where} reserved for Workload {other.entry.key}, {_reserved_start(other)}"
    for other in refusing[:1]:
        yield (
            f"The quota that it needs is reserved for Workload {other.entry.key} in ClusterQueue {other.queue.name}, "
            f"{_reserved_start(other)}"
        )
        if entry.timing.backfill:
            yield "It may take any of that as a loan once it is free"
            return
        ways = [f"with a limit ({MAX_EXEC_TIME_LABEL}) that ends by then"] if other.gap >= 1 else []
        ways += ["with a higher priority"] if queue.rules.priority == other.queue.rules.priority else []
        ways += ["within its own queue's nominal quota"] if queue is not other.queue else []
        yield f'It could pass {", ".join(ways)}, or as a loan ({BACKFILL_ANNOTATION}: "true")'


def _kept_nodes(entry: WorkloadInfo, queue: Queue) -> list[Reservation]:
    """The reservations whose nodes a Workload must keep off, if it has room only with those."""
    outlasted = [each for each in _reservations_over(entry, queue) if each.keeps_off_its_nodes(entry)]
    if not outlasted or node_shortages(entry.demand, queue):
        return []
    with SetAside(outlasted, entry, queue):
        return outlasted if node_shortages(entry.demand, queue) else []


def _reserved_start(reservation: Reservation) -> str:
    if reservation.start == math.inf:
        return "with no start time, since what runs has too few limits"
    return f"to start by {from_seconds(reservation.start)}" if reservation.gap >= 1 else "to start as soon as it may"


def never_fits(demand: Demand, queue: Queue) -> Wait | None:
    """Why the demand could not be met even in an empty cohort, or None."""
    for pods in demand.pod_sets:
        if misfit := queue.flavors_for(pods).misfit or _ruled_out(pods, queue):
            return Wait("NoMatchingFlavor", f"ClusterQueue {queue.name} {misfit}")
    if lacks := _lacking(demand, queue, ever=True):
        return Wait("ExceedsMaxQuota", f"ClusterQueue {queue.name} can never fit {_least(demand)}: {lacks}")
    return None


def possible_flavors(demand: Demand, queue: Queue) -> list[str]:
    """The flavors that suit the pods, and could ever hold a pod set's minimum."""
    return sorted(
        {
            option.flavor
            for pods in demand.pod_sets
            for options in queue.flavors_for(pods).choices
            for option in options
            if all(amount * pods.minimum <= queue.ceiling[slot] for slot, amount in option.unit.items())
        }
    )


def main_needs(needs: list[Need]) -> list[Need]:
    """The needs that are the real cause: the scarcest of each flavor, among the flavors that come closest.

    A flavor that is only full comes closer than one that is too small, and that closer than one with none at all.
    """
    by_flavor: dict[str, list[tuple[int, Need]]] = defaultdict(list)
    for need in sorted(needs, key=lambda need: by_scarcity(need.slot[1])):
        by_flavor[need.slot[0]].append(((need.amount > need.ceiling) + (need.ceiling == 0), need))
    worst = [max(each, key=lambda found: found[0]) for _, each in sorted(by_flavor.items())]
    closest = min((distance for distance, _ in worst), default=0)
    return [need for distance, need in worst if distance == closest]


def shortfalls(demand: Demand, queue: Queue, *, ever: bool) -> list[Need]:
    """What each flavor lacks, in the first resource group where no flavor has enough: now, or `ever`."""
    limit = queue.ceiling.__getitem__ if ever else queue.free
    # `lacking` stops counting at the first pod set that does not fit.
    return [
        Need(slot, max(amount, _bound_to(slot, demand, queue, limit)), queue.free(slot), queue.ceiling[slot])
        for slot, amount in minimum_usage(demand.pod_sets, queue, limit).lacking.items()
    ]


def _bound_to(slot: FlavorResource, demand: Demand, queue: Queue, limit: Callable[[FlavorResource], int]) -> int:
    """What the pod sets that fit no other flavor would take of this one."""
    total = 0
    for pods in demand.pod_sets if len(demand.pod_sets) > 1 else ():
        for options in queue.flavors_for(pods).choices:
            others = (option.unit for option in options if option.flavor != slot[0])
            if not any(all(n * pods.minimum <= limit(each) for each, n in unit.items()) for unit in others):
                total += pods.minimum * sum(option.unit.get(slot, 0) for option in options)
    return total


def needs_of(entry: WorkloadInfo, queue: Queue) -> list[Need]:
    """What a pending Workload lacks to start, or one with a grant to add a pod."""
    if entry.grant is None:
        return shortfalls(entry.demand, queue, ever=False)
    needs = (Need(slot, n, queue.free(slot), queue.ceiling.get(slot, 0)) for slot, n in entry.elastic_unit.items())
    return [need for need in needs if need.amount > need.free]


def holdings(entry: WorkloadInfo, queue: Queue, need: Need) -> list[Holding]:
    """Who has what the Workload needs, the largest first. Nobody is in its way if the need is above its ceiling."""
    preemptor, found = (
        Preemptor(
            entry, queue, {need.slot: need.amount}, at_minimum=True, has_reservation=has_reservation(entry, queue)
        ),
        [],
    )
    with Simulation() as simulation:
        simulation.add(queue, preemptor.usage)
        for other in queue.tree.queues if need.amount <= need.ceiling else ():
            theirs = Neighbour.of(queue, other)
            for holder in other.holders:
                grant = holder.granted
                if holder is not entry and (amount := grant.usage(max(grant.held, grant.planned)).get(need.slot)):
                    returns = holder in other.with_loans and preemptor.for_any_loan(holder, other)
                    verdict = may_preempt(preemptor, holder, theirs, preemptor.usage)
                    loan = (
                        sum(grant.planned) - sum(grant.floor) if returns and verdict is not Refused.NOT_BORROWING else 0
                    )
                    found.append(Holding(holder, amount, verdict, loan))
    return sorted(found, key=lambda each: (-each.amount, each.holder.key))


def _least(demand: Demand) -> str:
    pods = pods_text(sum(pods.minimum for pods in demand.pod_sets))
    return f"its minimum of {pods}" if len(demand.sizes) > 1 else pods


def _ruled_out(pods: PodSet, queue: Queue) -> str:
    """Why the pods suit none of the flavors that have any of a resource that they ask for, or ""."""
    for request in sorted(pods.requests, key=lambda request: by_scarcity(request[0])):
        resource = request[0]
        group = next(group for group in queue.rules.groups if resource in group.resources)
        having = {name: spec for name, spec in group.flavors.items() if queue.ceiling[name, resource]}
        if 0 < len(having) < len(group.flavors):
            alone = pods._replace(requests=(request,))
            if misfit := eligible_flavors(alone, (FlavorGroup((resource,), having),), queue.rules.topologies).misfit:
                return misfit
    return ""


def _lacking(demand: Demand, queue: Queue, *, ever: bool) -> str:
    """Such as "it needs 32 nvidia.com/gpu, and flavor a100 has 0 free, h100 has 8 free"."""
    alike: dict[tuple[str, int], list[Need]] = defaultdict(list)
    for need in main_needs(shortfalls(demand, queue, ever=ever)):
        alike[need.slot[1], need.amount].append(need)
    return "; ".join(_sentence(*asked, needs, ever) for asked, needs in alike.items())


def _sentence(resource: str, amount: int, needs: list[Need], ever: bool) -> str:
    has = {need.slot[0]: need.ceiling if ever else need.free for need in needs}
    too_close = any(rounded(each, resource) == rounded(amount, resource) for each in has.values())
    show, words = format_quantity if too_close else rounded, "{} offers at most {}" if ever else "{} has {} free"
    flavors = ", ".join(words.format(flavor, show(each, resource)) for flavor, each in has.items())
    return f"it needs {show(amount, resource)} {resource}, and flavor {flavors}"
