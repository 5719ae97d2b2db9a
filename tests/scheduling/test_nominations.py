"""Quota that is kept for a Workload that cannot start yet."""

import pytest

from tests.scheduling.bench import LOWER, NOW, RECLAIM, Bench, preempt, queue
from tidegate.scheduling.view import View


@pytest.fixture
def reclaiming():
    bench = Bench(q=queue(4, preemption=preempt("LowerPriority", "Any")), other=queue(0))
    bench.runs("quick", 2, "other", priority=9)
    bench.runs("slow", 2, "other", priority=9)
    bench.waits("owner", 4)
    assert bench.decide() == {"quick": 0, "slow": 0}
    return bench


@pytest.mark.parametrize("reconfigured", [False, True])
def test_freed_quota_is_kept_until_the_last_victim_has_stopped(reclaiming, reconfigured):
    reclaiming.pods_stop("quick")
    if reconfigured:
        reclaiming.configure(third=queue(0))
    assert (reclaiming.decide(), reclaiming.why("owner").reason) == ({}, "WaitingForPreemptedWorkloads")
    reclaiming.pods_stop("slow")
    assert reclaiming.decide() == {"owner": 4}


def test_kept_quota_is_let_go_when_its_workload_leaves(reclaiming):
    reclaiming.pods_stop("quick")
    reclaiming.scheduler.remove("owner")
    assert reclaiming.decide() == {"quick": 2}


def test_kept_quota_goes_to_a_workload_that_could_preempt_its_claimant(reclaiming):
    reclaiming.waits("urgent", 4, priority=5)
    assert reclaiming.decide() == {}
    reclaiming.pods_stop("quick", "slow")
    assert reclaiming.decide() == {"urgent": 4}


def test_two_preemptors_do_not_count_on_the_same_pods():
    bench = Bench(q=queue(8, preemption=LOWER))
    bench.runs("wide", 8, least=1)
    bench.waits("first", 2, priority=9)
    assert bench.decide() == {"wide": 6}
    bench.waits("second", 3, priority=9)
    assert bench.decide() == {"wide": 3}


def test_after_a_restart_a_preemptor_goes_before_a_better_one():
    bench = Bench(q=queue(2))
    bench.waits("better", 2, priority=9)
    bench.waits("preemptor", 2)
    bench.scheduler.mark_preemptor("preemptor")
    assert bench.decide() == {"preemptor": 2}


def test_quota_that_was_freed_for_nobody_goes_to_the_best_workload_once_it_is_free():
    bench = Bench(q=queue(2))
    bench.runs("deleted", 2, staying=0)
    bench.waits("low", 2)
    assert bench.decide() == {}
    bench.waits("high", 2, priority=9)
    assert bench.decide() == {}
    bench.scheduler.remove("deleted")
    assert bench.decide() == {"high": 2}


@pytest.mark.parametrize(
    ("rules", "pods", "admitted"),
    [
        pytest.param({"strict": True}, 2, False, id="kept"),
        pytest.param({"strict": True}, 1, True, id="a third queue's quota is not kept"),
        pytest.param({"strict": True, "preemption": RECLAIM}, 2, True, id="it can always be taken back"),
        pytest.param({}, 2, True, id="no head blocks a best-effort queue"),
    ],
)
def test_a_blocked_head_keeps_its_unused_nominal_quota_from_borrowers(rules, pods, admitted):
    bench = Bench(q=queue(4, **rules), other=queue(0), third=queue(1))
    bench.runs("running", 2)
    bench.waits("head", 4)
    bench.waits("borrower", pods, "other")
    assert bench.decide() == ({"borrower": pods} if admitted else {})


@pytest.mark.parametrize(("spare", "decided"), [(0, {}), (1, {"grown": 3, "borrower": 1})])
def test_a_borrower_cannot_get_the_kept_quota_by_taking_over_a_loan_of_it(spare, decided):
    bench = Bench(q=queue(4, strict=True), other=queue(1), third=queue(spare))
    bench.runs("running", 2)
    bench.runs("grown", 3 + spare, "other", wanted=9, least=1, floor=1)
    bench.waits("head", 4)
    bench.waits("borrower", 3, "other", least=1, priority=9, resizable=False)
    assert {key: pods for key, pods in bench.settle().items() if key in ("borrower", "grown")} == {"grown": 3} | decided
    assert spare or "kept for the head of ClusterQueue q" in bench.why("borrower").message
    bench.scheduler.remove("running")
    assert bench.settle()["head"] == 4


def test_a_loan_of_kept_quota_does_not_shield_a_workload_from_a_higher_priority_in_its_queue():
    bench = Bench(q=queue(4, strict=True), other=queue(2, preemption=LOWER))
    bench.runs("running", 2)
    bench.runs("grown", 4, "other", least=2, floor=2)
    bench.waits("head", 4)
    bench.waits("urgent", 2, "other", priority=9)
    assert bench.settle()["urgent"] == 2


def test_a_strict_head_that_loses_its_room_in_a_cycle_keeps_its_quota_from_the_next_borrower():
    bench = Bench(q=queue(5, strict=True), other=queue(2))
    bench.runs("running", 2)
    bench.waits("head", 4)
    bench.waits("owner", 2, "other", priority=9)
    bench.waits("borrower", 3, "other", priority=9)
    assert bench.decide() == {"owner": 2}


def test_a_strict_head_behind_a_nominated_workload_keeps_its_quota_from_borrowers():
    bench = Bench(q=queue(5, strict=True), other=queue(0))
    bench.runs("leaving", 3, staying=0)
    bench.waits("nominated", 3)
    bench.waits("head", 5)
    bench.waits("borrower", 1, "other")
    assert bench.decide() == {}


@pytest.mark.parametrize(
    ("nominal", "lent", "decided"), [(8, 6, {"large": 0}), (6, 1, {"large": 0, "wide": 2, "first": 1, "second": 3})]
)
def test_a_victim_is_spared_with_its_queues_own_quota_but_not_with_what_a_blocked_head_keeps(nominal, lent, decided):
    bench = Bench(strict=queue(14 - nominal, strict=True), q=queue(nominal, preemption=LOWER), greedy=queue(0))
    bench.runs("borrower", lent, "greedy")
    bench.runs("wide", 3, least=1)
    bench.runs("large", 5, priority=1)
    bench.waits("head", 14 - nominal, "strict")
    assert bench.decide() == {}
    bench.waits("first", 1, priority=9)
    bench.waits("second", 3, priority=8)
    assert bench.decide() == decided


def test_a_blocked_head_keeps_nothing_of_another_queues_own_quota():
    bench = Bench(q=queue(6, strict=True), other=queue(2), greedy=queue(0))
    bench.runs("borrower", 4, "greedy")
    bench.waits("head", 6)
    bench.decide()
    bench.waits("owner", 4, "other", least=1, resizable=False)
    assert bench.decide() == {"owner": 2}


def test_quota_that_waits_for_a_preemptor_is_not_shown_as_used():
    bench = Bench(q=queue(8, "", preemption=LOWER))
    bench.runs("wide", 6, least=2)
    bench.waits("urgent", 3, priority=1)
    assert bench.decide() == {"wide": 5}
    view = View(bench.scheduler, NOW)
    assert view.quota_tree(view.queue("q").tree).used == {("any", "cpu"): 6000}
