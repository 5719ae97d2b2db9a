"""A random cluster in which time passes. Workloads end within their limits, services never, and pods stop at once."""

import math
import os
import random
from collections import Counter
from dataclasses import replace

from tests.properties import generators
from tests.properties.model import Model, booked
from tests.scheduling.bench import learn_pause
from tidegate.scheduling import Admit, GrowthPause, Preempt, Scheduler, Timing, UsageRules, WorkloadInfo

FIRST, LAST = map(int, os.environ.get("TIDEGATE_SEEDS", "0-149").split("-"))
SEEDS = range(FIRST, LAST + 1)


class Cluster:
    def __init__(self, seed):
        print("seed", seed)
        self.chance = chance = random.Random(seed)
        self.group = generators.group(chance)
        cohorts = generators.cohorts(chance, self.group) if chance.random() < 0.7 else {}
        self.rules = {f"q{n}": self._queue(cohorts) for n in range(chance.randint(1, 3) if cohorts else 1)}
        self.model = Model(self.rules, cohorts)
        self.scheduler = Scheduler(generators.policy(chance))
        self.scheduler.configure(self.rules, cohorts)
        self.entries = self.scheduler.workloads
        self.share_of_services = chance.choice([0, 0, 0.1])
        self.now = 0
        self.ends = {}  # by key
        self.log = []

    def _queue(self, cohorts):
        chance = self.chance
        usage = UsageRules(50, 5, {}, {"a": 1, "b": 2}) if chance.random() < 0.2 else None
        rules = generators.queue(chance, self.group, cohorts)
        reserve_after = chance.choice([None, 0, 5, 5])
        return replace(rules, reserve_after=reserve_after, min_run=chance.choice([0, 0, 8]), by_usage=usage)

    def job(self):
        """The demand and the timing of a new Workload."""
        chance = self.chance
        demand = generators.demand(chance, self.group)._replace(priority=chance.choice([0, 0, 0, 0, 0, 1]))
        timing = Timing(chance.choice([math.inf, *range(3, 40, 4)]), backfill=chance.random() < 0.25)
        if chance.random() < self.share_of_services:
            timing = Timing(is_service=True)
        return demand, timing

    def arrive(self):
        chance = self.chance
        demand, timing = self.job()
        queue = chance.choice([*self.rules])
        entry = WorkloadInfo(f"w{self.now}", queue, demand, self.now, self.now, None, timing, chance.choice("ab"))
        self.scheduler.put(entry)

    def tick(self):
        self.now += 1
        for key in [key for key, end in self.ends.items() if end <= self.now]:
            del self.ends[key]
            self.scheduler.remove(key)

    def settle(self):
        """Decide until nothing changes, and return the decisions."""
        began = len(self.log)
        for _ in range(100):
            decisions = list(filter(None, self.scheduler.decide(self.now)))
            if not decisions:
                return self.log[began:]
            self.log += decisions
            for decision in decisions:
                self._carry_out(decision)
        raise AssertionError("it never comes to rest")

    def play(self, seconds, *, arrivals):
        """Yield the decisions of each second."""
        for _ in range(seconds):
            self.tick()
            if arrivals and self.chance.random() < 0.5:
                self.arrive()
            yield self.settle()

    def _carry_out(self, decision):
        entry = self.entries[decision.key]
        if isinstance(decision, Preempt) and entry.grant:
            grant = entry.grant.released(entry.grant.planned) if entry.grant.planned else None
            assert decision.reason == "Loan" or self.now - entry.grant.since >= self.rules[entry.queue].min_run
            self.scheduler.put(replace(entry, grant=grant, waiting_since=self.now))
            if grant is None:
                self.ends.pop(entry.key, None)
        elif isinstance(decision, Admit) and not entry.timing.is_service:
            self.ends[entry.key] = self.now + min(entry.timing.limit, self.chance.randint(1, 60))

    def holders(self):
        return [entry for entry in self.entries.values() if entry.grant]

    def usage(self, holders, size=lambda grant: grant.held):
        return sum((booked(each.queue, each.grant.usage(size(each.grant))) for each in holders), Counter())

    def rank(self, entry):
        return self.rules[entry.queue].priority, entry.priority

    def minimums(self, entry):
        """What its minimum would take, in each flavor."""
        (pods,) = entry.demand.pod_sets
        return [{(flavor, name): n * pods.minimum for name, n in pods.requests} for flavor in self.group.flavors]


class ClusterOfRanks(Cluster):
    """Most Workloads can use only a few sizes, and grow after a pause that learns from being taken back."""

    def job(self):
        demand, timing = super().job()
        pause = GrowthPause(self.chance.choice([0, 3, 3, 6]), learns=self.chance.random() < 0.7)
        return generators.in_steps(self.chance, demand), timing._replace(pause=pause)

    def _carry_out(self, decision):
        if isinstance(decision, Preempt) and decision.pods:
            assert self.now >= self.entries[decision.key].met_at
        super()._carry_out(decision)
        learn_pause(self.scheduler, decision, self.now)
