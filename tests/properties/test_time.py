"""Promises about time, on random clusters: a reserved start is kept, and an estimate comes true."""

import heapq
import math
import os
import random
from dataclasses import replace
from unittest.mock import patch

from tests.properties import generators
from tidegate.scheduling import Admit, Preempt, Scheduler, Timing, UsageRules, WorkloadInfo
from tidegate.scheduling.claims.order import claims_of
from tidegate.scheduling.transaction import Transaction

FIRST, LAST = map(int, os.environ.get("TIDEGATE_SEEDS", "0-149").split("-"))
SEEDS = range(FIRST, LAST + 1)


class Cluster:
    """A scheduler whose Workloads end within their limits, and whose pods stop at once."""

    def __init__(self, chance):
        self.chance, self.group = chance, generators.group(chance)
        cohorts = generators.cohorts(chance, self.group) if chance.random() < 0.7 else {}
        self.rules = {f"q{n}": self._queue(cohorts) for n in range(chance.randint(1, 3) if cohorts else 1)}
        self.scheduler = Scheduler(generators.policy(chance))
        self.scheduler.configure(self.rules, cohorts)
        self.now, self.ends = 0, []
        self.promised = {}  # the earliest reserved start that each holder of a reservation was given
        self.kept = 0

    def _queue(self, cohorts):
        chance = self.chance
        usage = UsageRules(50, 5, {}, {"a": 1, "b": 2}) if chance.random() < 0.2 else None
        rules = generators.queue(chance, self.group, cohorts)
        return replace(
            rules, reserve_after=chance.choice([None, 0, 5, 5]), min_run=chance.choice([0, 0, 8]), by_usage=usage
        )

    def arrive(self, key):
        chance = self.chance
        demand = generators.demand(chance, self.group)._replace(priority=chance.choice([0, 0, 0, 0, 0, 1]))
        timing = Timing(chance.choice([math.inf, *range(3, 40, 4)]), backfill=chance.random() < 0.25)
        queue, local = chance.choice([*self.rules]), chance.choice("ab")
        self.scheduler.put(WorkloadInfo(key, queue, demand, self.now, self.now, timing=timing, local_queue=local))

    def tick(self):
        self.now += 1
        while self.ends and self.ends[0][0] <= self.now:
            _, key, since = heapq.heappop(self.ends)
            if (entry := self.scheduler.workloads.get(key)) and entry.grant and entry.grant.since == since:
                self.scheduler.remove(key)
        self._forget_promises_of_kept_quota()  # a borrower that starts in this second would hide them

    def settle(self):
        for _ in range(100):
            if not (decisions := list(filter(None, self.scheduler.decide(self.now)))):
                return
            for decision in decisions:
                self._carry_out(decision)
        raise AssertionError("it never comes to rest")

    def _carry_out(self, decision):
        entry = self.scheduler.workloads[decision.key]
        if isinstance(decision, Preempt):
            grant = entry.grant.released(entry.grant.planned) if entry.grant.planned else None
            age = self.now - entry.grant.since
            assert decision.reason == "Loan" or age >= self.rules[entry.queue].min_run
            self.scheduler.put(replace(entry, grant=grant, waiting_since=self.now))
            return
        if isinstance(decision, Admit):
            ends_after = min(entry.timing.limit, self.chance.randint(1, 60))
            heapq.heappush(self.ends, (self.now + ends_after, entry.key, self.now))
            self.kept += self.promised.pop(entry.key, math.inf) < math.inf

    def note_start(self, entry):
        """One that is ahead in the queue, or in another, may have had a reservation that goes first."""
        theirs = self.scheduler.queues[entry.queue]
        for holder in map(self.scheduler.workloads.get, self.promised.keys() - {entry.key}):
            may_be_ahead = entry.queue_order() < holder.queue_order() or (theirs.ledger and holder.queue == entry.queue)
            if may_be_ahead and theirs.rules.reserve_after is not None and entry.grant.floor:
                del self.promised[holder.key]
        self.note_gain(entry)

    def note_gain(self, entry):
        """Forget the promises that it passes by rank, or by right to its own quota."""
        theirs, usage = self.scheduler.queues[entry.queue], entry.grant.usage(entry.grant.planned)
        is_owner = any(theirs.borrowed(slot) < amount for slot, amount in usage.items())
        for holder in map(self.scheduler.workloads.get, [*self.promised]):
            ours = self.scheduler.queues[holder.queue]
            loan_stays = entry in theirs.with_loans and is_owned_by(self.promised[holder.key], entry, theirs, ours)
            if theirs.rank(entry) > ours.rank(holder) or (is_owner and theirs is not ours) or loan_stays:
                del self.promised[holder.key]

    def check(self):
        trees = {queue.tree for queue in self.scheduler.queues.values()}
        self.promised = {
            each.entry.key: min(each.start, self.promised.get(each.entry.key, math.inf))
            for tree in trees
            for each in [claim for claim in claims_of(tree) if claim.lends][:1]
        }
        self._forget_promises_of_kept_quota()
        assert all(at > self.now for at in self.promised.values()), (self.now, self.promised)

    def _forget_promises_of_kept_quota(self):
        for key in [*self.promised]:
            ours = self.scheduler.queues[self.scheduler.workloads[key].queue]
            if any(keeps_its_own(queue, ours) for queue in ours.tree.queues if queue is not ours):
                del self.promised[key]


def keeps_its_own(queue, reserved):
    """A StrictFIFO head keeps its queue's quota from borrowers, and a loan stays once it is no longer borrowed.

    That is so where its queue owns the quota, or a cohort that is above its queue and not above the holder's.
    """
    loans = [(holder.elastic_unit, sum(holder.grant.planned) - sum(holder.grant.floor)) for holder in queue.with_loans]
    branch = queue.branches_to(reserved)[0]
    is_owned = (node.borrowed(slot) < unit[slot] * pods for node in branch for unit, pods in loans for slot in unit)
    return queue.rules.strict or any(is_owned)


def is_owned_by(moment, entry, queue, reserved):
    """Whether so much ends by then that a loan which is borrowed now stays, as its own branch's quota."""
    if entry.grant.since + entry.timing.limit <= moment:
        return False
    ended = [(holder.grant, other) for deadline, _, holder, other in queue.tree.deadlines if deadline <= moment]
    for node in queue.branches_to(reserved)[0]:
        for slot, amount in entry.elastic_unit.items():
            freed = sum(grant.usage(grant.planned).get(slot, 0) for grant, other in ended if node in other.path)
            if node.borrowed(slot) - freed < amount * (sum(entry.grant.planned) - sum(entry.grant.floor)):
                return True
    return False


def play_reservations(seed):
    """Who may pass is judged at each step of a cycle, since its decisions show only the net change."""
    cluster = Cluster(chance := random.Random(seed))

    def followed(method, note):
        def step(transaction, entry, *more):
            method(transaction, entry, *more)
            note(entry)

        return step

    with patch.multiple(
        Transaction,
        admit=followed(Transaction.admit, cluster.note_start),
        nominate=followed(Transaction.nominate, cluster.note_start),
        grow=followed(Transaction.grow, cluster.note_gain),
        _displace=followed(Transaction._displace, lambda entry: cluster.promised.pop(entry.key, None)),  # by a policy
    ):
        return _play(cluster, chance)


def _play(cluster, chance):
    for number in range(150):
        cluster.tick()
        if number < 80 and chance.random() < 0.5:
            cluster.arrive(f"w{number}")
        cluster.settle()
        cluster.check()
    return cluster.kept


def test_a_reserved_workload_starts_by_its_reserved_start():
    kept = 0
    for seed in (*SEEDS, 1229201356, 1229202057, 1230100943):
        try:
            kept += play_reservations(seed)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}") from error
    assert kept > len(SEEDS), "too few reservations were put to the test"


def test_a_cycle_leaves_nothing_that_a_fresh_look_would_start():
    for seed in (*SEEDS[: len(SEEDS) // 3], 1230200206):
        cluster = Cluster(chance := random.Random(seed))
        for number in range(60):
            cluster.tick()
            if chance.random() < 0.6:
                cluster.arrive(f"w{number}")
            cluster.settle()
            for queue in cluster.scheduler.queues.values():
                cluster.scheduler._wake(queue.tree)
            assert not any(cluster.scheduler.decide(cluster.now)), (seed, cluster.now)
