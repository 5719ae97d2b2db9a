"""No question leaves a trace, on random trees with reservations, minimum run times, past usage and nodes."""

import random
from dataclasses import is_dataclass, replace
from functools import partial
from math import inf

import pytest

from tests.properties import generators
from tests.properties.test_scheduler import FIRST, LAST
from tests.scheduling.bench import Bench
from tests.scheduling.bench import queue as bench_queue
from tests.scheduling.frozen import frozen_view
from tidegate.scheduling import (
    Demand,
    NodeInfo,
    Placement,
    PodSet,
    Scheduler,
    Timing,
    TopologyRequest,
    UsageRules,
    WorkloadInfo,
)
from tidegate.scheduling.view import Readout, View, fork

LEVELS = ("rack", "host")
STEPS = 24
LARGE = Demand((PodSet((("cpu", 3),), wanted=3, minimum=3),))
SEEDS = range(FIRST, FIRST + (LAST - FIRST + 1) // 4)  # each seed asks thousands of questions


class Cluster:
    """Two that have the same seed get the same facts, as long as they make the same decisions."""

    def __init__(self, seed, on_nodes):
        self.chance = chance = random.Random(seed)
        self.on_nodes = on_nodes
        self.group = generators.group(chance)
        self.cohorts = generators.cohorts(chance, self.group)
        self.queues = {f"q{n}": self._queue() for n in range(3)}
        self.scheduler = Scheduler(generators.policy(chance))
        self.scheduler.configure(self.queues, self.cohorts)
        self.now = 0
        for number in range(4 if on_nodes else 0):
            self._put_node(number)

    def _queue(self):
        chance = self.chance
        return replace(
            generators.queue(chance, self.group, self.cohorts),
            reserve_after=chance.choice([None, 0, 4]),
            min_run=chance.choice([0, 0, 6]),
            by_usage=chance.choice([None, None, UsageRules(20, 5, {}, {"a": 1, "b": 2})]),
            topologies=dict.fromkeys(self.group.flavors, LEVELS) if self.on_nodes else {},
        )

    def _put_node(self, number):
        sizes = {"cpu": self.chance.randint(2, 8), "gpu": self.chance.randint(1, 6), "pods": 9000}
        self.scheduler.nodes.put(NodeInfo(f"n{number}", {"rack": f"r{number % 2}", "host": f"n{number}"}, sizes))

    def _arrive(self):
        chance = self.chance
        demand = generators.demand(chance, self.group)
        if self.on_nodes:
            placement = Placement(topology=TopologyRequest("rack", required=chance.random() < 0.5))
            demand = demand._replace(pod_sets=(demand.elastic_pods._replace(placement=placement),))
        timing = Timing(chance.choice([inf, 5, 30]), backfill=chance.random() < 0.2)
        queue = chance.choice([*self.queues])
        self.scheduler.put(
            WorkloadInfo(f"w{self.now}", queue, demand, self.now, self.now, None, timing, chance.choice("ab"))
        )

    def state_facts(self):
        chance, scheduler = self.chance, self.scheduler
        self.now += chance.randint(1, 3)
        self._arrive()
        for _, entry in sorted(scheduler.workloads.items()):
            grant = entry.grant
            if grant and grant.planned < grant.held and chance.random() < 0.6:
                scheduler.put(replace(entry, grant=grant.released(grant.planned) if grant.planned else None))
            elif grant and grant.held and chance.random() < 0.1:
                scheduler.remove(entry.key)
        if self.on_nodes and chance.random() < 0.1:
            self._put_node(chance.randrange(4, 6))
        if chance.random() < 0.05:
            self.queues = self.queues | {"q0": self._queue()}
            scheduler.configure(self.queues, self.cohorts)

    def decide(self):
        return [decision for decision in self.scheduler.decide(self.now) if decision], self.scheduler.next_wake


def readout_questions(readout, queues, keys, now):
    """Each question by a name, which starts with that of its method."""
    asked = {("queues_in_trees_of",): lambda: sorted(readout.queues_in_trees_of(queues))}
    for queue in queues:
        for method in ("queue", "find_queue", "free", "share", "untried", "has_holders", "is_deciding"):
            asked[method, queue] = partial(getattr(readout, method), queue)
        asked["why_never", queue] = partial(readout.why_never, queue, LARGE)
        asked["consumption", queue] = partial(readout.consumption, queue, "a", now)
        asked["usage_score", queue] = partial(readout.usage_score, queue, "a", now)
    asked["cohort_quota",] = partial(readout.cohort_quota, "cohort-0")
    asked["cohort_share",] = partial(readout.cohort_share, "cohort-0")
    for key in keys:
        asked["uses_nodes", key] = partial(readout.uses_nodes, key)
        asked["why_waiting", key] = partial(readout.why_waiting, key)
    return asked


def view_questions(view):
    def holdings(key):
        return [view.holdings(key, need) for need in view.needs(key)]

    def played_forward(queue):
        scheduler = fork(view, queue)
        for key in sorted(scheduler.workloads)[::2]:
            scheduler.remove(key)
        return [decision for decision in scheduler.decide(view.now + 10) if decision]

    waiting = [entry for entry in view.workloads() if not entry.held_pods]
    queues = [queue.name for queue in view.queues()]
    asked = readout_questions(view, queues, [entry.key for entry in waiting], view.now)
    asked |= {("queues",): view.queues, ("workloads",): view.workloads, ("nodes",): partial(view.nodes, LEVELS)}
    asked["fork",] = partial(played_forward, queues[0])
    for queue in view.queues():
        for method in ("quota_tree", "line", "losing_pods"):
            asked[method, queue.tree] = partial(getattr(view, method), queue.tree)
    for entry in view.workloads():
        key = entry.key
        for method in ("workload", "possible_flavors", "never_fits", "never_fits_nodes", "needs", "lacks_on_nodes"):
            asked[method, key] = partial(getattr(view, method), key)
        asked["holdings", key] = partial(holdings, key)
        if entry.grant:
            asked["borrows", key] = partial(view.borrows, key)
        else:
            asked["waits_for_ranks", key] = partial(view.waits_for_ranks, key)
            asked["gap_before_reservations", key] = partial(view.gap_before_reservations, key)
            asked["what_if", key, "priority"] = partial(view.what_if, key, demand=entry.demand._replace(priority=9))
            asked["what_if", key, "loan"] = partial(view.what_if, key, timing=Timing(backfill=True))
            asked["what_if", key, "queue"] = partial(view.what_if, key, queue=queues[0])
    return asked


def answers(questions, order):
    return {name: questions[name]() for name in order.sample(list(questions), len(questions))}


def classes_in(value):
    yield type(value)
    if is_dataclass(value):
        value = [getattr(value, name) for name in value.__dataclass_fields__]
    elif hasattr(value, "items"):
        value = list(value.items())
    if isinstance(value, tuple | list):
        for part in value:
            yield from classes_in(part)


@pytest.mark.parametrize("on_nodes", [False, True])
def test_the_questions_of_a_view_change_no_decision(on_nodes):
    for seed in SEEDS:
        asked, left_alone, order = Cluster(seed, on_nodes), Cluster(seed, on_nodes), random.Random(seed)
        for step in range(STEPS):
            asked.state_facts()
            left_alone.state_facts()
            decisions, _ = asked.decide()
            assert decisions == left_alone.decide()[0], f"seed {seed}"
            if step % 8 == 6:
                answers(view_questions(View(asked.scheduler, asked.now)), order)


@pytest.mark.parametrize("on_nodes", [False, True])
def test_the_questions_of_a_readout_change_no_decision_and_no_timer(on_nodes):
    for seed in SEEDS:
        asked, left_alone, order = Cluster(seed, on_nodes), Cluster(seed, on_nodes), random.Random(seed)

        def ask_the_readout(cluster=asked, order=order):
            waiting = [
                key for key, entry in cluster.scheduler.workloads.items() if not (entry.grant and entry.grant.held)
            ]
            questions = readout_questions(Readout(cluster.scheduler), cluster.queues, waiting, cluster.now)
            assert answers(questions, order) == answers(questions, order)

        for _ in range(STEPS):
            asked.state_facts()
            left_alone.state_facts()
            ask_the_readout()
            assert asked.decide() == left_alone.decide(), f"seed {seed}"
            ask_the_readout()


@pytest.mark.parametrize("on_nodes", [False, True])
def test_a_view_gives_the_same_answers_in_any_order_and_whatever_happens_later(on_nodes):
    methods, classes = set(), set()
    for seed in SEEDS:
        cluster, order = Cluster(seed, on_nodes), random.Random(seed)

        def play(steps, cluster=cluster):
            for _ in range(steps):
                cluster.state_facts()
                cluster.decide()

        play(STEPS)
        now = cluster.now + order.choice([0, 7])
        first, twin = frozen_view(cluster.scheduler, now), frozen_view(cluster.scheduler, now)
        expected = answers(view_questions(first), order)
        as_text = repr(expected)
        play(8)
        assert repr(expected) == as_text, f"seed {seed}: a later fact has changed an answer that was given"
        assert answers(view_questions(first), order) == expected, f"seed {seed}"
        assert answers(view_questions(twin), order) == expected, f"seed {seed}"
        methods |= {method for method, *_ in expected}
        classes.update(classes_in(expected))

    assert methods == {name for name in dir(View) if not name.startswith("_")} | {"fork"}
    names = {each.__name__ for each in classes}
    assert not names & {
        "Scheduler",
        "Cache",
        "Queue",
        "QuotaNode",
        "CohortTree",
        "WorkloadInfo",
        "Nodes",
        "Node",
        "Domain",
    }
    assert names >= {"WorkloadView", "QuotaView", "Holding", "Start", "Wait"}
    assert not on_nodes or names >= {"NodeView", "LackOnNodes"}


def test_a_view_says_what_the_scheduler_says():
    for seed in SEEDS:
        cluster = Cluster(seed, on_nodes=seed % 2)
        for _ in range(STEPS):
            cluster.state_facts()
            cluster.decide()
        readout, view = Readout(cluster.scheduler), View(cluster.scheduler, cluster.now)
        for entry in view.workloads():
            if not entry.held_pods:
                assert view.why_waiting(entry.key) == readout.why_waiting(entry.key), f"seed {seed}"
        assert [view.free(queue) for queue in cluster.queues] == [readout.free(queue) for queue in cluster.queues]


def test_no_view_is_made_in_the_middle_of_a_cycle(monkeypatch):
    monkeypatch.setattr("tidegate.scheduling.scheduler.TRIES_IN_A_TURN", 1)
    bench = Bench(q=bench_queue(4))
    for number in range(4):
        bench.waits(f"w{number}", 1)
    list(bench.scheduler.take_turns(0))
    with pytest.raises(ValueError, match="middle of a cycle"):
        View(bench.scheduler, 0)
    bench.decide()
    assert [entry.held_pods for entry in View(bench.scheduler, 0).workloads()] == [1, 1, 1, 1]
