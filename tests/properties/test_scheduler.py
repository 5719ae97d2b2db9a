"""The scheduler, under random arrivals, finishes, slow stops and quota changes, against the plain model.

TIDEGATE_SEEDS=FIRST-LAST plays other seeds.
"""

import math
import os
import random
from collections import Counter
from dataclasses import replace

import pytest

from tests.properties import generators
from tests.properties.model import Model, booked
from tidegate.scheduling import (
    Admit,
    CycleError,
    Grant,
    Grow,
    GrowthPause,
    Pause,
    Preempt,
    Scheduler,
    Timing,
    WorkloadInfo,
    scaled,
    with_pods,
)

FIRST, LAST = map(int, os.environ.get("TIDEGATE_SEEDS", "0-79").split("-"))
ONCE_FAILED = (241, 663, 847, 854, 1276, 4146, 4209, 4852, 10441, 20106, 20461, 21206, 21939)
ONCE_FAILED += (1229100236, 1229201148, 1229203386, 1242000002)
WIDE_ONCE_FAILED = (1229000100, 1229100092, 1240000100)
ROUNDS_TO_REST = 100


class Game:
    """Keeps its own record of every Workload, and checks each decision against that."""

    tries_for_each_workload = 40  # the most that a whole cycle may take

    def __init__(self, seed, queue_count):
        self.chance = random.Random(seed)
        self.set_up(queue_count)
        self.entries, self.now, self.starting, self.log = {}, 0, set(), []
        self.restart()

    def set_up(self, queue_count):
        chance = self.chance
        self.groups, self.policy = (generators.group(chance),), generators.policy(chance)
        cohorts = generators.cohorts(chance, self.groups[0]) if queue_count > 1 else {}
        queues = {f"q{n}": generators.queue(chance, self.groups[0], cohorts) for n in range(queue_count)}
        self.model = Model(queues, cohorts)

    def demand(self):
        return generators.demand(self.chance, self.groups[0])

    def timing(self):
        return Timing()

    def quotas(self, most=10):
        return {slot: q for group in self.groups for slot, q in generators.quotas(self.chance, group, most).items()}

    def restart(self):
        self.scheduler = Scheduler(self.policy)
        self.scheduler.configure(self.model.queues, self.model.cohorts)
        for entry in self.entries.values():
            self.scheduler.put(replace(entry))

    def state(self, entry, grant):
        entry.grant = grant
        if grant is None:
            self.starting.discard(entry.key)
        self.scheduler.put(replace(entry))

    def arrive(self):
        queue, key = self.chance.choice([*self.model.queues]), f"w{self.now}"
        key += "+" * sum(other.rstrip("+") == key for other in self.entries)
        self.entries[key] = WorkloadInfo(key, queue, self.demand(), self.now, self.now, timing=self.timing())
        self.state(self.entries[key], None)

    def finish(self):
        if self.entries:
            key = self.chance.choice([*self.entries])
            del self.entries[key]
            self.starting.discard(key)
            self.scheduler.remove(key)

    def change_quota(self):
        name = self.chance.choice([*self.model.queues])
        self.model.queues[name] = replace(self.model.queues[name], quotas=self.quotas())
        self.scheduler.configure(self.model.queues, self.model.cohorts)

    def stop_pods(self):
        stopping = [entry for entry in self.entries.values() if entry.grant and entry.grant.planned < entry.grant.held]
        if stopping:
            entry = self.chance.choice(stopping)
            grant = entry.grant
            self.state(entry, grant._replace(held=grant.planned, freed_for="") if grant.planned else None)
        return bool(stopping)

    def get_ready(self):
        was_starting = bool(self.starting)
        while self.starting:
            entry = self.entries.get(self.starting.pop())
            if entry and entry.grant:
                self.state(entry, entry.grant._replace(is_starting=False))
        return was_starting

    def usage(self, count):
        return sum((charge(entry, count(entry.grant)) for entry in self.entries.values() if entry.grant), Counter())

    def held(self):
        return self.usage(lambda grant: grant.held)

    def decide(self):
        self.now += 1
        decisions = []
        self.tries = 0
        while self.scheduler.next_wake <= self.now:
            decisions += self.take_turn()
        return decisions

    def take_turn(self):
        turn = list(self.scheduler.take_turns(self.now))
        self.tries += turn.count(None)
        assert self.tries <= self.tries_for_each_workload * len(self.entries), "the cycle does not converge"
        decisions = [decision for decision in turn if decision]
        assert len(decisions) == len({each.key for each in decisions}), "a Workload is told two things at once"
        for decision in decisions:
            self.carry_out(decision)
        self.log += decisions
        return decisions

    def carry_out(self, decision):
        if isinstance(decision, CycleError):
            raise decision.error
        entry, held = self.entries[decision.key], self.held()
        match decision:
            case Admit():
                self.check_admission(entry, decision)
                entry.grant = Grant.of(decision.counts, decision.units, self.now)._replace(
                    is_starting=self.policy.one_start_at_a_time
                )
                usage = sum(map(booked, [entry.queue] * 2, decision.units, decision.counts), Counter())
                assert charge(entry, entry.grant.held) == usage
                assert self.model.allows(held, entry.queue, {slot: amount for (_, slot), amount in usage.items()})
            case Grow(pods=count):
                assert entry.demand.resizable
                more = count - elastic_pods(entry, entry.grant.held)
                assert more > 0
                assert count in counts_of(entry.demand.elastic_pods)
                assert entry.timing.pause.least <= max(0, self.now - entry.grant.room_since), "its pause is not over"
                assert self.model.allows(held, entry.queue, scaled(entry.elastic_unit, more))
                entry.grant = entry.grant.running_at(sized(entry, count))._replace(room_since=math.inf)
            case Pause(room_since=since):
                assert since in (self.now, math.inf)
                entry.grant = entry.grant._replace(room_since=since)
            case Preempt(pods=left, for_key=key):
                self.check_victim(entry, decision)
                entry.grant = entry.grant.preempted(sized(entry, left), key)._replace(room_since=math.inf)

    def check_admission(self, entry, decision):
        assert not self.starting
        if self.policy.one_start_at_a_time:
            self.starting.add(entry.key)
        for pods, count, unit in zip(entry.demand.pod_sets, decision.counts, decision.units, strict=True):
            assert count in counts_of(pods)
            assert {flavor for flavor, _ in unit} in self.usable_flavors(pods)

    def usable_flavors(self, pods):
        """Every set of flavors, one for each resource group that the pods draw on, that a node could satisfy."""
        found = [(set(), set(pods.placement.selector))]
        for group in self.groups:
            if any(resource in group.resources for resource, _ in pods.requests):
                usable = {n: f for n, f in group.flavors.items() if pods.placement.tolerations or not f.node_taints}
                found = [(names | {n}, has | f.node_labels.items()) for names, has in found for n, f in usable.items()]
        return [names for names, labels in found if len(labels) == len(dict(labels))]

    def check_victim(self, victim, decision):
        preemptor = self.entries[decision.for_key]
        policy = self.model.queues[preemptor.queue].preemption
        assert self.scheduler.workloads[preemptor.key].grant, "its preemptor has lost the quota already"
        assert decision.pods < elastic_pods(victim, victim.grant.planned)
        assert decision.pods == 0 or (
            victim.demand.resizable and decision.pods in counts_of(victim.demand.elastic_pods)
        )
        if decision.reason == "Loan":
            assert decision.pods >= elastic_pods(victim, victim.grant.floor)
        elif victim.queue == preemptor.queue:
            assert policy.within_cluster_queue != "Never"
            assert outranks(preemptor, victim)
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
            if not self.decide() and not self.stop_pods() and not self.get_ready() and not self.anyone_pauses():
                return
        pytest.fail("with no new input, Workloads still preempt each other")

    def anyone_pauses(self):
        return any(entry.grant and entry.grant.room_since < math.inf for entry in self.entries.values())

    def check_nothing_is_idle(self):
        held, queues = self.held(), self.model.queues
        waiting = sorted((entry for entry in self.entries.values() if not entry.grant), key=WorkloadInfo.queue_order)
        blocked = {entry.queue for entry in waiting if queues[entry.queue].strict}
        for entry in self.entries.values():
            pods, *others = entry.demand.pod_sets
            if entry.grant:
                more = next_step(entry, elastic_pods(entry, entry.grant.held))
                assert not (more and self.model.allows(held, entry.queue, scaled(entry.elastic_unit, more)))
            elif not queues[entry.queue].strict or entry is next(e for e in waiting if e.queue == entry.queue):
                # Several pod sets take their flavors one after another, as in Kueue, and can miss a fit.
                for flavors in () if others else self.usable_flavors(pods):
                    slots = (slot for slot in queues[entry.queue].quotas if slot[0] in flavors)
                    need = {slot: n * pods.minimum for slot in slots if (n := dict(pods.requests).get(slot[1]))}
                    borrows = self.model.borrows(held + booked(entry.queue, need), entry.queue, need)
                    kept_from_it = borrows and blocked - {entry.queue}
                    assert kept_from_it or not self.model.allows(held, entry.queue, need)


class WideGame(Game):
    """Larger trees with many flavors and shapes, several pod sets, taints, bursts, and sometimes `blockAdmission`."""

    def set_up(self, queue_count):
        chance = self.chance
        self.groups = generators.wide_groups(chance)
        self.policy = generators.policy(chance)._replace(one_start_at_a_time=chance.random() < 0.15)
        cohorts = generators.cohorts(chance, self.groups[0])
        queues = {f"q{n}": generators.queue(chance, self.groups[0], cohorts) for n in range(queue_count)}
        self.model = Model(
            {n: replace(q, groups=self.groups, quotas=self.quotas(20)) for n, q in queues.items()}, cohorts
        )

    def demand(self):
        return generators.wide_demand(self.chance, self.groups)

    def play(self, steps):
        for _ in range(steps):
            self.arrive()
        super().play(steps)
        self.get_ready()


class InSteps:
    """Some Workloads can use only a few sizes, and some grow only after a pause, which may be a long one."""

    def demand(self):
        return generators.in_steps(self.chance, super().demand())

    def timing(self):
        return Timing(pause=GrowthPause(self.chance.choice([0, 0, 3, 3, 6])))


class SteppedGame(InSteps, Game):
    pass


def counts_of(pods):
    between = range(pods.minimum, pods.wanted)
    return [*(count for count in between if not pods.steps or count in pods.steps), pods.wanted]


def next_step(entry, pods):
    """How many more pods its next size has, or 0 if it cannot grow from that many."""
    larger = [count for count in counts_of(entry.demand.elastic_pods) if count > pods]
    return larger[0] - pods if larger and entry.demand.resizable else 0


def charge(entry, counts):
    pod_sets = zip(entry.grant.units, counts, strict=False)
    return sum((booked(entry.queue, unit, pods) for unit, pods in pod_sets), Counter())


def elastic_pods(entry, counts):
    return counts[entry.demand.elastic] if counts else 0


def sized(entry, pods):
    """The Workload's size with that many elastic pods. With none it is evicted."""
    return with_pods(entry.grant.held, entry.demand.elastic, pods) if pods else ()


def outranks(ours, theirs):
    return (theirs.priority, -theirs.queued_at) < (ours.priority, -ours.queued_at)


def games(kind, queue_count):
    """A wide game costs several plain ones, so every fourth seed gets one."""
    every_fourth = range(FIRST + -FIRST % 4, LAST + 1, 4)
    for seed in (*range(FIRST, LAST + 1), *ONCE_FAILED) if kind is not WideGame else (*every_fourth, *WIDE_ONCE_FAILED):
        print("seed", seed)
        yield kind(seed, queue_count)


@pytest.mark.parametrize(("kind", "queue_count"), [(Game, 1), (Game, 2), (Game, 4), (WideGame, 6), (SteppedGame, 3)])
def test_no_limit_is_crossed_and_the_cluster_comes_to_rest_with_nothing_idle(kind, queue_count):
    for game in games(kind, queue_count):
        for _ in range(3):
            game.play(15)
            game.come_to_rest()
            game.check_nothing_is_idle()
        if not any(queue.tree.history for queue in game.scheduler.queues.values()):
            game.restart()
            assert game.decide() == [], "the incremental cache missed something that a fresh look finds"


@pytest.mark.parametrize(
    ("kind", "queue_count"), [(Game, 1), (Game, 3), (WideGame, 3), (SteppedGame, 1), (SteppedGame, 3)]
)
def test_victims_are_minimal_and_nobody_is_preempted_in_vain(kind, queue_count):
    for game in games(kind, queue_count):
        for _ in range(25):
            game.come_to_rest()
            game.log.clear()
            before = {key: entry.grant for key, entry in game.entries.items()}
            game.arrive()
            decisions = game.take_turn()
            check_minimal(game, [each for each in decisions if isinstance(each, Preempt)], before)
            game.come_to_rest()
            if queue_count == 1:  # in a cohort, one with a better right of another kind may take the quota over
                check_freed_quota_is_used(game)


def check_freed_quota_is_used(game):
    """It ends with its preemptor, or with one that outranks it."""
    for number, decision in enumerate(game.log):
        if isinstance(decision, Preempt):
            preemptor = game.entries[decision.for_key]
            started = (game.entries[later.key] for later in game.log[number:] if isinstance(later, Admit))
            assert preemptor.grant or any(entry is preemptor or outranks(entry, preemptor) for entry in started)


def check_minimal(game, decisions, before):
    """No victim could keep one more pod, or be spared its eviction, beside the preemptors."""
    if not decisions:
        return
    model = game.model
    promised = game.scheduler.cache.nominations.preemptors
    preemptors = [entry for key, entry in game.scheduler.workloads.items() if key in promised and entry.grant]
    planned = sum((charge(entry, entry.grant.planned) for entry in preemptors), game.usage(lambda grant: grant.planned))
    for entry in preemptors:
        others = planned - charge(entry, entry.grant.planned)
        assert model.allows(others, entry.queue, entry.grant.usage(entry.grant.planned))
    for decision in decisions:
        victim = game.entries[decision.key]
        least = before[victim.key].planned
        if victim.demand.resizable:
            least = sized(victim, victim.demand.elastic_pods.minimum)
        spared = victim.grant.usage(least)
        if decision.pods:
            spared = scaled(victim.elastic_unit, next_step(victim, decision.pods))
        if model.allows(planned, victim.queue, spared):
            usage = planned + booked(victim.queue, spared)
            assert costs_a_right(game, decisions, usage, victim, spared) or takes_kept_quota(
                game, usage, victim, spared
            )


def costs_a_right(game, decisions, usage, victim, spared):
    """Whether sparing the victim makes a preemptor's side of the tree borrow more, where it takes from another side."""
    model = game.model
    for decision in decisions:
        side = model.branch(decision.for_queue, apart_from=game.entries[decision.key].queue)
        for node in set(side) & set(model.path(victim.queue)):
            if any(model.used(usage, node, slot) > model.quota(node, slot) for slot in spared):
                return True
    return False


def takes_kept_quota(game, usage, victim, spared):
    """Whether the spared victim would borrow own quota that the head of a StrictFIFO queue waits for."""
    model = game.model
    kept = Counter()
    for name, rules in model.queues.items():
        waiting = [entry for entry in game.entries.values() if entry.queue == name and not entry.grant]
        if rules.strict and waiting and name != victim.queue and rules.preemption.reclaim_within_cohort != "Any":
            for slot in spared:
                wants = max(
                    sum(dict(pods.requests).get(slot[1], 0) * pods.minimum for pods in each.demand.pod_sets)
                    for each in waiting
                )
                kept[name, slot] = min(wants, model.quota(name, slot) - usage[name, slot])
    others = usage - booked(victim.queue, spared)
    return model.borrows(usage, victim.queue, spared) and not model.allows(others + +kept, victim.queue, spared)
