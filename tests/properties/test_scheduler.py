"""The scheduler, under random arrivals, finishes, slow stops and quota changes, against the plain model."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from tests.properties import generators
from tests.properties.model import Model, booked
from tidegate.scheduling.decisions import Admit, GiveWay, Grow
from tidegate.scheduling.demand import scaled
from tidegate.scheduling.entry import Entry, Grant
from tidegate.scheduling.scheduler import Scheduler

SEEDS_PER_TEST = 40
ROUNDS_TO_REST = 40


class Game:
    """Keeps its own record of every Workload, and checks each decision against that."""

    def __init__(self, seed, queue_count):
        chance = self.chance = random.Random(seed)
        self.group, self.policy = generators.group(chance), generators.policy(chance)
        cohorts = generators.cohorts(chance, self.group) if queue_count > 1 else {}
        self.model = Model(
            {f"q{n}": generators.queue(chance, self.group, cohorts) for n in range(queue_count)}, cohorts
        )
        self.entries, self.now, self.owed = {}, 0, set()
        self.restart()

    def restart(self):
        self.scheduler = Scheduler(self.policy)
        self.scheduler.configure(self.model.queues, self.model.cohorts)
        for entry in self.entries.values():
            self.scheduler.put(replace(entry))

    def state(self, entry, grant):
        entry.grant = grant
        self.scheduler.put(replace(entry))

    def arrive(self):
        queue, key = self.chance.choice([*self.model.queues]), f"w{self.now}"
        self.entries[key] = Entry(key, queue, generators.demand(self.chance, self.group), self.now, self.now)
        self.state(self.entries[key], None)

    def finish(self):
        if self.entries:
            self.scheduler.remove(self.entries.pop(self.chance.choice([*self.entries])).key)

    def change_quota(self):
        name = self.chance.choice([*self.model.queues])
        self.model.queues[name] = replace(
            self.model.queues[name], quotas=generators.quotas(self.chance, self.group, 10)
        )
        self.scheduler.configure(self.model.queues, self.model.cohorts)

    def stop_pods(self):
        stopping = [entry for entry in self.entries.values() if entry.grant and entry.grant.planned < entry.grant.held]
        if stopping:
            entry = self.chance.choice(stopping)
            grant = entry.grant
            self.state(entry, grant._replace(held=grant.planned, freed_for="") if grant.planned else None)
        return bool(stopping)

    def held(self):
        return sum((booked(e.queue, e.grant.unit, e.grant.held) for e in self.entries.values() if e.grant), Counter())

    def decide(self):
        self.now += 1
        decisions = []
        for decision in filter(None, self.scheduler.decide(self.now)):
            entry = self.entries[decision.key]
            decisions.append(decision)
            match decision:
                case Admit(counts=(count,), units=(unit,)):
                    self.check_grant(entry, unit, count, added=count)
                    entry.grant = Grant(unit, count, count, count, self.now)
                    self.owed.discard(entry.key)
                case Grow(pods=count):
                    assert entry.demand.resizable
                    self.check_grant(entry, entry.grant.unit, count, added=count - entry.grant.held)
                    entry.grant = entry.grant._replace(held=count, planned=count)
                case GiveWay(pods=left):
                    self.check_victim(entry, decision)
                    entry.grant = entry.grant._replace(
                        planned=left, floor=min(left, entry.grant.floor), freed_for=decision.for_key
                    )
                    self.owed.add(decision.for_key)
        return decisions

    def check_grant(self, entry, unit, count, added):
        (pods,) = entry.demand.pod_sets
        assert added > 0
        assert pods.minimum <= count <= pods.wanted
        assert self.model.allows(self.held(), entry.queue, scaled(unit, added))

    def check_victim(self, victim, decision):
        preemptor = self.entries[decision.for_key]
        policy = self.model.queues[preemptor.queue].preemption
        assert decision.pods < victim.grant.planned
        assert decision.pods == 0 or (victim.demand.resizable and decision.pods >= victim.demand.pod_sets[0].minimum)
        if decision.reason == "Loan":
            assert decision.pods >= victim.grant.floor
        elif victim.queue == preemptor.queue:
            assert policy.within_cluster_queue != "Never"
            assert (victim.priority, -victim.queued_at) < (preemptor.priority, -preemptor.queued_at)
            assert victim.priority < preemptor.priority or policy.within_cluster_queue == "LowerOrNewerEqualPriority"
        elif decision.reason == "InCohortReclaimWhileBorrowing":
            theirs, ours = ((self.model.queues[entry.queue].priority, entry.priority) for entry in (victim, preemptor))
            assert policy.borrow_within_cohort.policy == "LowerPriority"
            assert theirs < ours
        else:
            assert policy.reclaim_within_cohort != "Never"
            assert policy.reclaim_within_cohort == "Any" or victim.priority < preemptor.priority

    def play(self, steps):
        moves = [self.arrive] * 5 + [self.finish] * 2 + [self.stop_pods] * 3 + [self.change_quota]
        for _ in range(steps):
            self.chance.choice(moves)()
            self.decide()

    def come_to_rest(self):
        for _ in range(ROUNDS_TO_REST):
            if not self.decide() and not self.stop_pods():
                return
        pytest.fail("with no new input, Workloads still give way to each other")

    def check_nothing_is_idle(self):
        held, queues = self.held(), self.model.queues
        waiting = sorted((entry for entry in self.entries.values() if not entry.grant), key=Entry.place_in_line)
        blocked = {entry.queue for entry in waiting if queues[entry.queue].strict}
        for entry in self.entries.values():
            (pods,) = entry.demand.pod_sets
            if entry.grant:
                could_grow = entry.demand.resizable and entry.grant.held < pods.wanted
                assert not (could_grow and self.model.allows(held, entry.queue, entry.grant.unit))
            elif not queues[entry.queue].strict or entry is next(e for e in waiting if e.queue == entry.queue):
                for flavor in self.group.flavors:
                    need = {(flavor, resource): amount * pods.minimum for resource, amount in pods.requests}
                    borrows = self.model.borrows(held + booked(entry.queue, need), entry.queue, need)
                    kept_from_it = borrows and blocked - {entry.queue}
                    assert kept_from_it or not self.model.allows(held, entry.queue, need)


def games(batch, queue_count):
    for seed in range(batch * SEEDS_PER_TEST, (batch + 1) * SEEDS_PER_TEST):
        print("seed", seed)
        yield Game(seed, queue_count)


@pytest.mark.parametrize("queue_count", [1, 2, 4])
@pytest.mark.parametrize("batch", range(3))
def test_no_limit_is_crossed_and_the_cluster_comes_to_rest_with_nothing_idle(batch, queue_count):
    for game in games(batch, queue_count):
        for _ in range(3):
            game.play(15)
            game.come_to_rest()
            game.check_nothing_is_idle()
        if not any(queue.tree.feuds for queue in game.scheduler.books.queues.values()):
            game.restart()
            assert game.decide() == [], "the incremental books missed something that a fresh look finds"


@pytest.mark.parametrize("queue_count", [1, 3])
@pytest.mark.parametrize("batch", range(3))
def test_victims_are_minimal_and_nobody_gives_way_in_vain(batch, queue_count):
    for game in games(batch, queue_count):
        for _ in range(25):
            game.come_to_rest()
            game.owed.clear()
            before = {key: entry.grant for key, entry in game.entries.items()}
            game.arrive()
            decisions = game.decide()
            if len(game.owed) == 1 and all(isinstance(decision, GiveWay) for decision in decisions):
                check_minimal(game, decisions, before)
            game.come_to_rest()
            assert not game.owed or queue_count > 1  # in a cohort, one with a better right may take the claim over


def check_minimal(game, decisions, before):
    """No victim could keep one more pod, or be spared its eviction."""
    preemptor = game.entries[decisions[0].for_key]
    claim = game.scheduler.books.entries[preemptor.key].grant
    if claim is None or any(rules.strict for name, rules in game.model.queues.items() if name != preemptor.queue):
        return  # its claim was taken over, or a blocked head may be keeping quota from it
    holders = [entry for entry in game.entries.values() if entry.grant]
    planned = sum((booked(entry.queue, entry.grant.unit, entry.grant.planned) for entry in holders), Counter())
    need = scaled(claim.unit, claim.planned)
    assert game.model.allows(planned, preemptor.queue, need)
    reaches_out = any(game.entries[decision.key].queue != preemptor.queue for decision in decisions)
    for decision in decisions:
        victim = game.entries[decision.key]
        if victim.queue == preemptor.queue and reaches_out:
            continue  # giving way at home can be what earns the right to take from others
        spared = booked(victim.queue, victim.grant.unit, 1 if decision.pods else before[victim.key].planned)
        assert not game.model.allows(planned + spared, preemptor.queue, need)
