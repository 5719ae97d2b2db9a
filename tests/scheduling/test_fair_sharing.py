"""Spare quota under fair sharing."""

from fractions import Fraction

import pytest

from tests.scheduling.bench import FINAL, INITIAL, RECLAIM, Bench, cohort, queue
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import CohortRules, Demand, FlavorGroup, PodSet, QueueRules, Quota

BOTH = (FINAL, INITIAL)


def sharing(pool, strategies=BOTH, **nodes):
    equals = {name: queue(0, preemption=RECLAIM) for name in "abc"}
    return Bench(fair=strategies, all=cohort(pool), **equals | nodes)


@pytest.mark.parametrize(("weights", "split"), [((1, 1), (6, 6)), ((1, 3), (3, 9)), ((0, 1), (0, 12))])
def test_spare_quota_is_split_by_weight(weights, split):
    bench = sharing(12, a=queue(0, weight=weights[0]), b=queue(0, weight=weights[1]))
    for name in "ab":
        for number in range(12):
            bench.waits(f"{name}{number}", 1, name)
    admitted = [key[0] for key in bench.decide()]
    assert (admitted.count("a"), admitted.count("b")) == split


@pytest.mark.parametrize("weights", [(0, 0), (10**9, 10**9), (1, 1)])
def test_the_queue_that_borrows_less_goes_first_at_any_equal_weight(weights):
    bench = sharing(4, a=queue(0, weight=weights[0]), b=queue(0, weight=weights[1]))
    bench.runs("much", 2, "a")
    bench.runs("little", 1, "b")
    bench.waits("older", 1, "a", priority=9)
    bench.waits("newer", 1, "b")
    assert bench.decide() == {"newer": 1}


def test_shares_are_compared_exactly():
    bench = sharing(1, b=queue(0, weight=1 + Fraction(1, 10**30)))
    bench.waits("older", 1, "a")
    bench.waits("newer", 1, "b")
    assert bench.decide() == {"newer": 1}


def test_cohorts_are_weighed_before_the_queues_in_them():
    bench = sharing(4, org=cohort(0, "all"), a=queue(0, "org"), b=queue(0, "org"))
    bench.runs("sibling", 2, "a")
    bench.runs("outside", 1, "c")
    bench.waits("in org", 1, "b")
    bench.waits("alone", 1, "c")
    assert bench.decide() == {"alone": 1}


def test_a_cohorts_weight_counts_from_the_first_admission():
    bench = sharing(
        4, light=cohort(0, "all"), heavy=cohort(0, "all", weight=3), a=queue(0, "light"), b=queue(0, "heavy")
    )
    bench.waits("older", 4, "a")
    bench.waits("newer", 4, "b")
    assert bench.decide() == {"newer": 4}


def test_queue_priority_comes_before_the_share():
    bench = sharing(4, a=queue(0, priority=1))
    bench.runs("much", 3, "a")
    bench.waits("poor", 1, "b")
    bench.waits("high", 1, "a")
    assert bench.decide() == {"high": 1}


@pytest.mark.parametrize(
    ("strategies", "pods", "evicts"),
    [((FINAL,), 2, False), ((INITIAL,), 2, True), (BOTH, 2, True), (BOTH, 4, False)],
)
def test_only_the_second_strategy_leaves_the_victim_poorer_than_the_preemptor(strategies, pods, evicts):
    bench = sharing(4, strategies)
    bench.runs("hog", 4, "a")
    bench.waits("job", pods, "b")
    bench.decide()
    assert bench.reasons() == ({"hog": "InCohortFairSharing"} if evicts else {})


def test_the_highest_share_is_preempted_first_whatever_its_priority():
    bench = sharing(7)
    bench.runs("rich", 4, "a", least=1, priority=9)
    bench.runs("modest", 3, "b", least=1)
    bench.waits("job", 1, "c")
    assert bench.decide() == {"rich": 3}


def test_resizable_jobs_are_levelled_as_they_come_and_go():
    bench = sharing(12)
    for name, sizes in ("a", {"a": 12}), ("b", {"a": 6, "b": 6}), ("c", {"a": 4, "b": 4, "c": 4}):
        bench.waits(name, 12, name, least=1)
        assert bench.settle() == sizes
    bench.scheduler.remove("a")
    assert bench.settle() == {"b": 6, "c": 6}


@pytest.mark.parametrize(("nominal", "sizes"), [(0, {}), (2, {"hog": 4})])
def test_a_higher_queue_is_preempted_for_an_owner_but_never_to_a_borrower(nominal, sizes):
    bench = sharing(6 - nominal, a=queue(0, priority=1), b=queue(nominal, preemption=RECLAIM))
    bench.runs("hog", 6, "a", least=1)
    bench.waits("job", 2, "b")
    assert bench.decide() == sizes


def test_fairness_takes_nothing_for_a_queue_that_does_not_reclaim():
    bench = sharing(4, b=queue(0))
    bench.runs("hog", 4, "a", least=1)
    bench.waits("job", 1, "b")
    assert bench.decide() == {}


@pytest.mark.parametrize(("priorities", "victim"), [((1000, 1), "b"), ((1, 1000), "a"), ((5, 5), "b")])
def test_between_equal_shares_the_lower_rank_is_preempted_and_then_the_newer(priorities, victim):
    bench = sharing(0, c=queue(4, preemption=RECLAIM))
    for name, priority in zip("ab", priorities, strict=True):
        bench.runs(name, 2, name, priority=priority)
    bench.waits("owner", 2, "c")
    assert bench.decide() == {victim: 0}


def test_a_queue_takes_back_its_own_gpus_though_it_borrows_cpu():
    def rules(cpu, gpu):
        return {("any", "cpu"): Quota(cpu), ("any", "gpu"): Quota(gpu)}

    def job(cpu, pods):
        return Demand((PodSet((("cpu", cpu), ("gpu", 1)), pods, pods),))

    groups = (FlavorGroup(("cpu", "gpu"), {"any": ResourceFlavorSpec()}),)
    each = QueueRules(cohort="all", groups=groups, quotas=rules(0, 2), preemption=RECLAIM)
    bench = Bench(fair=BOTH, all=CohortRules(quotas=rules(80, 0)), x=each, y=each)
    bench.put("within", "y", job(1, 2))
    bench.put("beyond", "y", job(1, 1))
    bench.decide()
    bench.put("train", "x", job(20, 2))
    assert bench.settle() == {"within": 2, "train": 2}


@pytest.mark.parametrize(("east", "winner"), [(4, "east"), (0, "west")])
def test_borrowing_is_compared_where_two_branches_meet(east, winner):
    nodes = {"e": queue(0, "east"), "w": queue(2, "west"), "hog": queue(0, "west")}
    bench = Bench(fair=BOTH, all=cohort(4 - east), east=cohort(east, "all"), west=cohort(0, "all", weight=9), **nodes)
    bench.runs("hog", 4, "hog")
    bench.waits("west", 2, "w")
    bench.waits("east", 2, "e")
    assert bench.decide() == {winner: 2}
