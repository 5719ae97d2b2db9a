"""Quota that is kept for a waiter ends up with somebody, and a reserved start is kept."""

import math

import pytest

from tests.properties.model import booked
from tests.properties.timed import SEEDS, Cluster, ClusterOfRanks
from tidegate.scheduling import SHORTEST_PAUSE, Admit, Grow
from tidegate.scheduling.claims.order import claims_of

ONCE_FAILED = (441, 1293, 1240000090, 1240000242, 1240000484, 1249000105, 1249001271, 1250001480)
ONCE_FAILED += (1251000066, 1251001007, 1251001413, 1252000153, 1252004810, 1252006433, 1252006438, 1257000288)


pytestmark = pytest.mark.parametrize("kind", [Cluster, ClusterOfRanks])


def contenders(cluster):
    """The waiting Workloads, but for those behind the head of a StrictFIFO queue."""
    for name, queue in cluster.scheduler.queues.items():
        waiting = sorted(queue.pending, key=queue.order)
        yield from waiting[:1] if cluster.rules[name].strict else waiting


def fitting(cluster, entry, usage):
    """The Workload's minimum in each flavor where it fits beside that usage."""
    return [need for need in cluster.minimums(entry) if cluster.model.allows(usage, entry.queue, need)]


def may_preempt(cluster, entry, holder):
    policy = cluster.rules[entry.queue].preemption
    if holder.queue == entry.queue:
        if policy.within_cluster_queue == "LowerOrNewerEqualPriority":
            return entry.queue_order() < holder.queue_order()
        return policy.within_cluster_queue == "LowerPriority" and holder.priority < entry.priority
    if policy.reclaim_within_cohort == "LowerPriority":
        return holder.priority < entry.priority or cluster.rank(holder) < cluster.rank(entry)
    return policy.reclaim_within_cohort == "Any"


def can_be_met(cluster, entry):
    """Whether it fits beside the services that it could not preempt."""
    staying = [each for each in cluster.holders() if each.timing.is_service and not may_preempt(cluster, entry, each)]
    return bool(fitting(cluster, entry, cluster.usage(staying, lambda grant: grant.floor)))


def could_keep(cluster, claimant, entry, need):
    """Whether the rules let the claimant keep that quota from the Workload."""
    if claimant is entry or not can_be_met(cluster, claimant):
        return False
    (pods,) = claimant.demand.pod_sets
    if {name for name, _ in pods.requests}.isdisjoint(name for _, name in need):
        return False
    held = cluster.usage(cluster.holders())
    borrows = cluster.model.borrows(held + booked(entry.queue, need), entry.queue, need)
    rules = cluster.rules[claimant.queue]
    is_neighbour = claimant.queue != entry.queue
    if rules.strict and is_neighbour and borrows and rules.preemption.reclaim_within_cohort != "Any":
        return True
    if rules.reserve_after is None or cluster.now < claimant.waiting_since + rules.reserve_after:
        return False
    return cluster.rank(entry) <= cluster.rank(claimant) and (borrows or not is_neighbour)


def is_in_a_short_pause(holder, now):
    """Whether it is about to grow, so that those behind it wait."""
    return now < holder.grant.room_since + SHORTEST_PAUSE < math.inf and holder.timing.pause.is_short(now)


def anyone_waits_for_ranks(cluster):
    """Whether a preemptor waits for ranks to meet, and with it those behind it. The time must be that of some ranks."""
    times = {moment for queue in cluster.scheduler.queues.values() for moment in queue.tree.waiting_for_ranks.values()}
    assert times <= {holder.met_at for holder in cluster.holders() if cluster.now < holder.met_at}
    return bool(times)


def check_somebody_starts(cluster):
    """Each Workload that fits waits for a claim, and one of those claims is of a Workload that does not fit."""
    held = cluster.usage(cluster.holders())
    waiting = list(contenders(cluster))
    fits = {entry: fitting(cluster, entry, held) for entry in waiting}
    excused = [entry for entry in waiting if not fits[entry]]
    for claimant in excused:  # it grows as it is gone through
        for entry in waiting:
            if entry not in excused and any(could_keep(cluster, claimant, entry, need) for need in fits[entry]):
                excused.append(entry)
    assert [entry.key for entry in waiting if entry not in excused] == []


def test_whenever_a_waiting_workload_fits_somebody_starts_unless_a_claim_that_can_be_met_keeps_the_quota(kind):
    for seed in (*SEEDS[::2], *ONCE_FAILED):
        cluster = kind(seed)
        for _ in cluster.play(60, arrivals=True):
            is_pausing = any(is_in_a_short_pause(holder, cluster.now) for holder in cluster.holders())
            if not (is_pausing or anyone_waits_for_ranks(cluster)):
                check_somebody_starts(cluster)


def test_once_only_services_run_no_claim_keeps_anyone_waiting(kind):
    for seed in (*SEEDS, *ONCE_FAILED):
        cluster = kind(seed)
        cluster.share_of_services = 0.3
        list(cluster.play(30, arrivals=True))
        while any(list(cluster.play(10, arrivals=False))) or cluster.ends or anyone_waits_for_ranks(cluster):
            pass
        held = cluster.usage(cluster.holders())
        assert [entry.key for entry in contenders(cluster) if fitting(cluster, entry, held)] == []


class Promise:
    """The reserved start of a tree's first reservation, and what may put it off. It sees only what users would."""

    def __init__(self, cluster, reservation):
        self.cluster = cluster
        self.entry = reservation.entry
        self.start = reservation.start
        self.slots = reservation.usage.keys()

    def may_be_put_off(self, decisions):
        cluster = self.cluster
        admitted = [cluster.entries[each.key] for each in decisions if isinstance(each, Admit)]
        grown = [cluster.entries[each.key] for each in decisions if isinstance(each, Grow)]
        grown += [each for each in cluster.holders() if is_in_a_short_pause(each, cluster.now)]
        started = admitted + self.outbid_by(admitted)
        return (
            any(cluster.rank(each) > cluster.rank(self.entry) for each in started + grown)
            or any(each is self.entry or self.is_owner(each) or self.is_ahead(each) for each in started)
            or any(self.keeps_its_loan(each) for each in cluster.holders() if self.had_a_loan(each, admitted, grown))
            or self.is_behind_a_head()
            or anyone_waits_for_ranks(cluster)
        )

    def outbid_by(self, admitted):
        """Those that had room in this second, and may have been preempted before they were told of their start."""
        cluster = self.cluster
        usage = self.usage_before()
        had_room = [each for each in cluster.entries.values() if not each.grant and fitting(cluster, each, usage)]
        takers = list(admitted)
        for taker in takers:  # it grows, since one that took the room may have lost it in turn
            takers += [each for each in had_room if each not in takers and self.may_take_from(taker, each)]
        return takers[len(admitted) :]

    def may_take_from(self, entry, holder):
        may_call_in_a_loan = entry.queue != holder.queue or entry.priority > holder.priority
        return may_preempt(self.cluster, entry, holder) or (holder.timing.backfill and may_call_in_a_loan)

    def is_owner(self, entry):
        """Whether it is of another queue, and fits in that queue's own quota beside what ran there before.

        A victim does not count if it was spared only because it ends first.
        """
        cluster = self.cluster
        peers = (each for each in self.older_holders() if each.queue == entry.queue)
        end = max(self.start, cluster.now + entry.timing.limit)
        staying = [each for each in peers if each.deadline > end or not may_preempt(cluster, entry, each)]
        usage = cluster.usage(staying, lambda grant: grant.floor)
        owns = (
            not cluster.model.borrows(usage + booked(entry.queue, need), entry.queue, need)
            for need in cluster.minimums(entry)
        )
        return entry.queue != self.entry.queue and any(owns)

    def is_ahead(self, entry):
        """Whether it may have had a reservation that goes first."""
        rules = self.cluster.rules[entry.queue]
        if rules.reserve_after is None:
            return False
        if rules.by_usage and entry.queue == self.entry.queue and entry.local_queue != self.entry.local_queue:
            return True
        return self.cluster.rank(entry) == self.cluster.rank(self.entry) and entry.queued_at < self.entry.queued_at

    def usage_before(self):
        return self.cluster.usage(self.older_holders(), lambda grant: grant.floor)

    def older_holders(self):
        """Those that were admitted before this second."""
        return [each for each in self.cluster.holders() if each.grant.since < self.cluster.now]

    def had_a_loan(self, holder, admitted, grown):
        """Whether it has a loan, or had room to grow in this second and may have lost that to one that started."""
        grant = holder.grant
        has_just_started = holder in admitted and holder not in grown  # nothing starts as a loan that would stay
        has_loan = grant.planned > grant.floor and not has_just_started
        others_started = any(each is not holder for each in admitted)
        could_grow = holder.demand.resizable and grant.held[0] < holder.demand.elastic_pods.wanted
        had_room = self.cluster.model.allows(self.usage_before(), holder.queue, holder.elastic_unit)
        return has_loan or (could_grow and had_room and others_started)

    def keeps_its_loan(self, holder):
        """Whether a loan in another queue will by then fit in the quota of that queue, or of its side of the tree."""
        cluster = self.cluster
        staying = [each for each in self.older_holders() if each.deadline > self.start]
        usage = cluster.usage(staying, lambda grant: grant.floor)
        model = cluster.model
        nodes = model.branch(holder.queue, apart_from=self.entry.queue)
        return any(model.used(usage, node, slot) < model.quota(node, slot) for node in nodes for slot in self.slots)

    def is_behind_a_head(self):
        """Whether a StrictFIFO head keeps any of the reserved quota, by a claim that comes before the reservation."""
        for claim in claims_of(self.cluster.scheduler.queues[self.entry.queue].tree):
            if claim.entry.key == self.entry.key:
                break
            if not claim.lends and claim.queue.name != self.entry.queue and self.slots & claim.kept().keys():
                return True
        return False


def first_reservation(cluster):
    reservations = (claim for claim in claims_of(cluster.scheduler.queues["q0"].tree) if claim.lends)
    return next(reservations, None)


def play_reservations(kind, seed):
    """Returns how many Workloads started by their reserved start, and how many were put off for a good reason."""
    cluster = kind(seed)
    kept = excused = 0
    promise = None
    for second in range(150):
        (decisions,) = cluster.play(1, arrivals=second < 80)
        reservation = first_reservation(cluster)
        if promise and promise.start < math.inf:
            kept += any(isinstance(each, Admit) and each.key == promise.entry.key for each in decisions)
            still_waits = reservation and reservation.entry is promise.entry
            if still_waits and (reservation.start > promise.start or cluster.now >= promise.start):
                assert promise.may_be_put_off(decisions), (cluster.now, promise.entry.key)
                excused += 1
        promise = reservation and Promise(cluster, reservation)
    return kept, excused


def test_a_reserved_start_is_put_off_only_by_what_may_pass_the_reservation(kind):
    played = [play_reservations(kind, seed) for seed in (*SEEDS, *ONCE_FAILED)]
    print("kept, and put off:", *map(sum, zip(*played, strict=True)))
    assert sum(kept for kept, _ in played) > len(SEEDS), "too few reservations were put to the test"
