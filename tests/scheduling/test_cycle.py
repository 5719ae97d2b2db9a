"""A cycle is a transaction, it ends, and a tree's turn is bounded."""

import random
from dataclasses import replace

import pytest

from tests.scheduling.bench import FINAL, INITIAL, LOWER, NOW, RECLAIM, Bench, cohort, preempt, queue
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import Admit, CycleError, Demand, FlavorGroup, PodSet, QueueRules, Quota
from tidegate.scheduling.cycle import Cycle
from tidegate.scheduling.transaction import Transaction


def test_a_shrink_is_taken_back_when_a_later_eviction_frees_enough_for_both():
    bench = Bench(q=queue(9, preemption=LOWER))
    bench.runs("elastic", 3, least=2)
    bench.runs("big", 6, priority=1)
    bench.waits("first", 1, priority=9)
    bench.waits("second", 4, priority=8)
    assert bench.decide() == {"big": 0}
    assert bench.settle() == {"elastic": 3, "first": 1, "second": 4}


def test_an_eviction_becomes_a_shrink_when_a_later_one_frees_part_of_it():
    bench = Bench(q=queue(9, preemption=LOWER))
    bench.runs("elastic", 3, least=2)
    bench.runs("big", 6, priority=1)
    bench.waits("first", 3, priority=9)
    bench.waits("second", 4, priority=8)
    assert bench.decide() == {"elastic": 2, "big": 0}


def test_nobody_is_evicted_for_a_preemptor_that_loses_its_quota_in_the_same_cycle():
    policy = preempt("LowerPriority", "Any")
    bench = Bench(q=queue({"a": 2, "b": 2}, preemption=policy), other=queue({"a": 0, "b": 0}))
    bench.runs("on a", 2, "other", flavor="a")
    bench.runs("on b", 2, "other", flavor="b")
    bench.waits("low", 2)
    bench.scheduler.mark_preemptor("low")  # so that it has the first go
    bench.waits("high", 2, priority=9)
    bench.decide()
    assert {d.key: d.for_key for d in bench.decisions} == {"on a": "low", "on b": "high"}
    assert bench.settle() == {"low": 2, "high": 2}


def test_a_workload_that_would_be_preempted_at_once_is_never_admitted():
    bench = Bench(q=queue(2, preemption=LOWER))
    bench.runs("victim", 2)
    bench.waits("middle", 2, priority=5)
    bench.decide()
    bench.pods_stop("victim")
    bench.waits("top", 2, priority=9)
    assert bench.decide() == {"top": 2}


def test_a_job_that_starts_small_beside_a_blocked_strict_head_grows_on_loan():
    bench = Bench(a=queue(4, strict=True, borrow=0), peer=queue(1))
    bench.runs("running", 2, "a")
    bench.waits("head", 4, "a")
    bench.decide()
    bench.waits("job", 3, "peer", least=1)
    assert bench.decide() == {"job": 3}
    assert bench.entries["job"].grant.floor == (1,)


def contested(queues, seed):
    """Three flavors of two resources under fair sharing, and 30 Workloads of distinct shapes in each queue."""
    chance, flavors = random.Random(seed), dict.fromkeys("abc", ResourceFlavorSpec())
    quotas = {(flavor, name): Quota(n) for flavor in flavors for name, n in (("cpu", 16_000), ("memory", 64_000))}
    groups, policy = (FlavorGroup(("cpu", "memory"), flavors),), preempt("LowerPriority", "Any")
    rules = QueueRules(cohort="all", groups=groups, quotas=quotas, preemption=policy)
    bench = Bench(fair=(FINAL, INITIAL), **{f"q{n}": rules for n in range(queues)})
    for number in range(30 * queues):
        pods = chance.choice((1, 2, 4, 8))
        requests = ("cpu", chance.randrange(1000, 6000)), ("memory", chance.randrange(2000, 30000))
        demand = Demand((PodSet(requests, pods, 2 if pods == 8 else pods),), chance.randrange(3), pods == 8)
        bench.put(f"w{number}", f"q{chance.randrange(queues)}", demand)
    return bench


@pytest.mark.parametrize(("queues", "seed"), [(6, 1), (6, 2), (6, 3), (10, 4)])
def test_a_contested_cohort_comes_to_rest_with_work_in_proportion_to_its_workloads(queues, seed):
    bench = contested(queues, seed)
    tries = list(bench.scheduler.decide(NOW)).count(None)
    assert tries < 8 * len(bench.entries)
    assert len(bench.settle()) > 3 * queues


def after_two_rounds_each():
    """Each Workload is smaller than the one that runs, which gives its queue the lower share. `late` is still to go."""
    bench = Bench(fair=(INITIAL,), all=cohort(12), a=queue(0, preemption=RECLAIM), b=queue(0, preemption=RECLAIM))
    bench.runs("a12", 12, "a")
    for name, pods in ("b", 11), ("a", 10), ("b", 9):
        bench.waits(f"{name}{pods}", pods, name)
        assert bench.settle() == {f"{name}{pods}": pods}
    bench.waits("late", 7, "b")
    bench.waits("a8", 8, "a")
    assert bench.settle() == {"a8": 8}
    return bench


def test_a_queue_that_has_twice_taken_and_lost_sends_no_more_until_a_workload_ends():
    bench = after_two_rounds_each()
    bench.runs("small", 1, "a")
    assert bench.decide() == {}
    bench.scheduler.remove("small")
    assert bench.settle() == {"late": 7}


def test_a_workload_that_arrives_after_those_rounds_may_preempt():
    bench = after_two_rounds_each()
    bench.waits("new", 6, "b")
    assert bench.settle() == {"new": 6}


def test_an_error_stops_its_own_tree_alone_and_leaves_nothing_half_done(monkeypatch):
    bench = Bench(q=queue(4, "", preemption=LOWER), other=queue(1, ""))
    bench.runs("victim", 3)
    bench.waits("small", 1, priority=9)
    bench.waits("preemptor", 3, priority=5)
    bench.waits("bystander", 1, "other")
    before = {key: replace(entry).grant for key, entry in bench.entries.items() if entry.queue == "q"}
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "reprieve", lambda self: 1 / (not self._cuts))
        found = [each for each in bench.scheduler.take_turns(NOW - 10) if each]
    assert {each.key: type(each) for each in found} == {"q": CycleError, "bystander": Admit}
    assert {key: bench.entries[key].grant for key in before} == before
    assert "see the controller's log" in bench.why("preemptor").message
    assert (bench.scheduler.next_wake, list(bench.scheduler.take_turns(NOW - 1))) == (NOW, [])
    assert bench.decide() == {"small": 1, "victim": 0}


@pytest.mark.parametrize(("needed", "sizes"), [(2, {"training": 2}), (3, {"training": 1}), (4, {"training": 0})])
def test_only_an_eviction_frees_the_fixed_part(needed, sizes):
    bench = Bench(q=queue(6, preemption=RECLAIM), other=queue(0))
    leader, workers = PodSet((("cpu", 2000),), 1, 1), PodSet((("cpu", 1000),), 8, 1)
    bench.put("training", "other", Demand((leader, workers), resizable=True, elastic=1))
    assert (bench.decide(), bench.decisions[0].counts) == ({"training": 5}, (1, 4))
    bench.waits("owner", needed)
    assert bench.decide() == sizes


@pytest.mark.parametrize("broken", ["_set_alarms", "has_held_anyone_back"])
def test_a_cycle_that_fails_after_its_last_try_keeps_no_quota_and_no_preemptor_loses_its_place(monkeypatch, broken):
    def fail_once_admitted(cycle, *_):
        assert not cycle.transaction.admitted

    bench = Bench(q=queue(2))
    bench.waits("older", 2)
    bench.waits("preemptor", 2)
    bench.scheduler.mark_preemptor("preemptor")
    with monkeypatch.context() as patch:
        patch.setattr(Cycle, broken, fail_once_admitted)
        assert [type(each) for each in bench.scheduler.take_turns(NOW - 10) if each] == [CycleError]
    assert bench.decide() == {"preemptor": 2}


def test_a_preemptor_that_moves_to_another_queue_waits_there_like_any_other():
    bench = Bench(q=queue(2, "", preemption=LOWER), other=queue(2, "", strict=True))
    bench.runs("victim", 2)
    bench.runs("running", 1, "other")
    bench.waits("head", 2, "other", priority=9)
    bench.waits("mover", 1, priority=5)
    assert bench.decide() == {"victim": 0}
    bench.waits("mover", 1, "other", priority=5)
    bench.runs("idle", 0, "other")
    assert bench.decide() == {}


@pytest.mark.parametrize(("policy", "sizes"), [(preempt(), {"job": 2, "low": 1}), (LOWER, {"job": 3})])
def test_quota_that_is_kept_from_borrowers_is_not_kept_from_a_job_that_can_do_with_its_own(policy, sizes):
    bench = Bench(strict=queue(4, strict=True, borrow=0), q=queue(3, preemption=policy), borrower=queue(0))
    bench.runs("running", 2, "strict")
    bench.runs("borrowing", 1, "borrower")
    bench.runs("low", 1)
    bench.waits("head", 4, "strict")
    bench.decide()
    bench.waits("job", 3, least=2, priority=5, resizable=False)
    assert bench.settle() == {"running": 2, "borrowing": 1} | sizes
