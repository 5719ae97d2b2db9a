"""Who may be preempted, and who of them is."""

import pytest

from tests.scheduling.bench import LOWER, RECLAIM, Bench, cohort, preempt, queue


@pytest.mark.parametrize(
    ("policy", "priority", "evicts"),
    [
        ("Never", 9, False),
        ("LowerPriority", 6, True),
        ("LowerPriority", 5, False),
        ("LowerOrNewerEqualPriority", 5, True),
        ("LowerOrNewerEqualPriority", 4, False),
    ],
)
def test_within_a_queue_the_policy_says_whether_a_newer_workload_is_preempted(policy, priority, evicts):
    bench = Bench(q=queue(2, preemption=preempt(within=policy)))
    bench.waits("job", 2, priority=priority)
    bench.runs("newer", 2, priority=5)
    bench.decide()
    assert bench.reasons() == ({"newer": "InClusterQueue"} if evicts else {})


def test_an_older_workload_of_equal_priority_is_never_preempted():
    bench = Bench(q=queue(2, preemption=preempt(within="LowerOrNewerEqualPriority")))
    bench.runs("older", 2)
    bench.waits("job", 2)
    assert bench.decide() == {}


@pytest.mark.parametrize(
    ("policy", "priority", "pods", "evicts"),
    [
        ("Never", 9, 2, False),
        ("LowerPriority", 6, 2, True),
        ("LowerPriority", 5, 2, False),
        ("Any", 0, 2, True),
        pytest.param("Any", 9, 3, False, id="not in order to borrow"),
    ],
)
def test_lent_quota_is_reclaimed_as_the_policy_says_whatever_the_queues_priorities(policy, priority, pods, evicts):
    bench = Bench(q=queue(2, preemption=preempt(reclaim=policy)), other=queue(2, priority=100))
    bench.runs("borrower", 4, "other", priority=5)
    bench.waits("job", pods, priority=priority)
    bench.decide()
    assert bench.reasons() == ({"borrower": "InCohortReclamation"} if evicts else {})


def test_a_queue_within_its_own_quota_is_never_reclaimed_from():
    bench = Bench(q=queue(2, preemption=RECLAIM), modest=queue(2), greedy=queue(0))
    bench.runs("borrower", 2, "greedy", priority=9)
    bench.runs("owner", 2, "modest")
    bench.waits("job", 2)
    assert bench.decide() == {"borrower": 0}


def test_a_cohorts_quota_is_reclaimed_for_a_queue_below_it():
    bench = Bench(org=cohort(4, "all"), q=queue(0, "org", preemption=RECLAIM), outsider=queue(0))
    bench.runs("borrower", 4, "outsider", priority=9)
    bench.waits("job", 4)
    assert bench.settle() == {"job": 4}


@pytest.mark.parametrize(
    ("priority", "threshold", "evicts"), [(4, None, True), (5, None, False), (4, 4, True), (4, 3, False)]
)
def test_a_borrower_preempts_lower_borrowers_up_to_the_threshold(priority, threshold, evicts):
    policy = preempt(reclaim="Any", borrow="LowerPriority", threshold=threshold)
    bench = Bench(all=cohort(2), q=queue(0, preemption=policy), other=queue(0))
    bench.runs("borrower", 2, "other", priority=priority)
    bench.waits("job", 2, priority=5)
    bench.decide()
    assert bench.reasons() == ({"borrower": "InCohortReclaimWhileBorrowing"} if evicts else {})


@pytest.mark.parametrize("reclaim", ["Any", "LowerPriority"])
def test_borrowing_within_a_cohort_compares_ranks(reclaim):
    policy = preempt(reclaim=reclaim, borrow="LowerPriority")
    bench = Bench(all=cohort(2), high=queue(0, preemption=policy, priority=1), low=queue(0, preemption=policy))
    bench.runs("pushy", 2, "low", priority=9)
    bench.waits("plain", 2, "high")
    assert bench.settle() == {"plain": 2}


def test_a_job_is_tried_again_once_it_would_borrow_and_so_goes_by_rank():
    policy = preempt(reclaim="LowerPriority", borrow="LowerPriority")
    bench = Bench(all=cohort(1), q=queue(3, preemption=policy, priority=1), low=queue(0))
    bench.runs("borrower", 3, "low")
    bench.waits("job", 3)
    assert bench.decide() == {}
    bench.waits("small", 1)
    assert bench.settle() == {"small": 1, "job": 3}


@pytest.mark.parametrize(
    ("needed", "sizes"),
    [
        pytest.param(1, {"new": 3}, id="only the shortfall, from the newest"),
        pytest.param(3, {"new": 2, "old": 3}, id="two shrinks before an eviction"),
        pytest.param(5, {"new": 0, "old": 3}, id="an eviction before the next rank, and the rest given back"),
        pytest.param(9, {"new": 0, "old": 0, "higher": 3}, id="the next rank last"),
    ],
)
def test_victims_are_taken_rank_by_rank_shrinking_before_evicting(needed, sizes):
    bench = Bench(q=queue(12, preemption=LOWER))
    bench.runs("old", 4, least=2)
    bench.runs("new", 4, least=2)
    bench.runs("higher", 4, least=1, priority=1)
    bench.waits("job", needed, priority=9)
    assert bench.decide() == sizes


def test_a_victim_that_turns_out_not_to_be_needed_is_spared():
    bench = Bench(q=queue(5, preemption=LOWER))
    bench.runs("small", 1)
    bench.runs("big", 4, priority=1)
    bench.waits("job", 4, priority=9)
    assert bench.decide() == {"big": 0}


@pytest.mark.parametrize(
    ("needed", "sizes"),
    [
        (1, {}),
        (2, {"debtor": 1}),
        (3, {"debtor": 1, "borrower": 0}),
        (4, {"debtor": 1, "borrower": 0, "own": 0}),
    ],
)
def test_stopping_pods_count_first_then_loans_then_borrowers_then_the_own_queue(needed, sizes):
    bench = Bench(q=queue(5, preemption=preempt("LowerPriority", "Any")), other=queue(0))
    bench.runs("leaving", 1, staying=0)
    bench.runs("debtor", 2, least=1, floor=1, priority=3)
    bench.runs("borrower", 1, "other", priority=2)
    bench.runs("own", 1)
    bench.waits("job", needed, priority=9)
    assert bench.decide() == sizes


def test_victims_are_chosen_for_the_count_that_can_be_had():
    bench = Bench(q=queue(6, preemption=LOWER))
    bench.runs("top", 2, priority=9)
    bench.runs("low", 3)
    bench.waits("job", 10, least=3, priority=5)
    assert bench.settle() == {"top": 2, "job": 4}


def test_nobody_is_preempted_if_even_the_minimum_cannot_be_had():
    bench = Bench(q=queue(6, preemption=LOWER))
    bench.runs("top", 4, priority=9)
    bench.runs("low", 2, least=1)
    bench.waits("job", 10, least=3, priority=5)
    assert bench.decide() == {}


def test_a_workload_above_the_nominal_quota_preempts_nobody_at_home():
    bench = Bench(q=queue(2, preemption=LOWER), lender=queue(2))
    bench.runs("low", 2)
    bench.waits("job", 3, priority=9)
    assert bench.decide() == {}


def test_in_a_storm_what_one_eviction_frees_too_much_serves_the_next_preemptor():
    many = range(48)
    bench = Bench(q=queue(3 * len(many), preemption=LOWER))
    for n in many:
        bench.runs(f"victim-{n}", 3, priority=1)
    for n in many:
        bench.waits(f"urgent-{n}", 2, priority=9)
    assert len(bench.decide()) == 32
    assert sorted(bench.settle().values()) == [2] * len(many) + [3] * 16
