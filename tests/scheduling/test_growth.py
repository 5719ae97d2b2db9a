"""Growing, and returning what was grown."""

import pytest

from tests.scheduling.bench import LOWER, Bench, queue


@pytest.mark.parametrize(
    ("nodes", "sizes"),
    [
        pytest.param({"q": queue(5)}, {"job": 5}, id="into free quota"),
        pytest.param({"q": queue(20)}, {"job": 8}, id="no further than wanted"),
        pytest.param({"q": queue(3, borrow=3), "lender": queue(9)}, {"job": 6}, id="by borrowing"),
        pytest.param({"q": queue(20, active=False)}, {}, id="not in a held queue"),
        pytest.param({"q": queue({"any": 2, "other": 20})}, {}, id="not into another flavor"),
    ],
)
def test_a_job_grows(nodes, sizes):
    bench = Bench(**nodes)
    bench.runs("job", 2, wanted=8, least=2)
    assert bench.decide() == sizes


@pytest.mark.parametrize("staying", [2, 0])
def test_growth_neither_preempts_nor_uses_the_quota_of_stopping_pods(staying):
    bench = Bench(q=queue(4, preemption=LOWER))
    bench.runs("low", 2, staying=staying)
    bench.runs("job", 2, wanted=4, least=2, priority=9)
    assert bench.decide() == {}


@pytest.mark.parametrize(("priority", "sizes"), [(5, {"waits": 2, "job": 3}), (4, {"job": 5})])
def test_a_waiting_workload_of_no_lower_rank_goes_before_growth(priority, sizes):
    bench = Bench(q=queue(5))
    bench.runs("job", 2, wanted=8, least=2, priority=5)
    bench.waits("waits", 2, priority=priority)
    assert bench.decide() == sizes


def test_a_blocked_strict_head_does_not_stop_growth():
    bench = Bench(q=queue(5, strict=True))
    bench.runs("job", 2, wanted=8, least=2)
    bench.waits("head", 4, priority=9)
    assert bench.decide() == {"job": 5}


def test_growers_go_by_priority_and_then_by_age():
    bench = Bench(q=queue(7))
    for key, priority in ("old", 0), ("new", 0), ("urgent", 1):
        bench.runs(key, 1, wanted=4, least=1, priority=priority)
    assert bench.decide() == {"urgent": 4, "old": 2}


@pytest.mark.parametrize(
    ("priority", "least", "sizes"),
    [
        pytest.param(6, 2, {"debtor": 3, "job": 5}, id="higher: all that it can use"),
        pytest.param(5, 2, {"debtor": 6, "job": 2}, id="equal: its minimum"),
        pytest.param(4, 2, {"debtor": 8}, id="lower: nothing"),
        pytest.param(6, 6, {"debtor": 8}, id="nothing if it still could not start"),
    ],
)
def test_a_loan_is_returned_by_rank_whatever_the_policies(priority, least, sizes):
    bench = Bench(q=queue(8))
    bench.runs("debtor", 8, least=1, floor=3, priority=5)
    bench.waits("job", 8, least=least, priority=priority)
    assert bench.settle() == sizes


def test_a_borrowed_loan_goes_to_any_rank_as_far_as_its_nominal_quota():
    bench = Bench(q=queue(3), other=queue(1), lender=queue(4))
    bench.runs("debtor", 8, "other", least=1, floor=1, priority=9)
    bench.waits("job", 8, least=1)
    assert bench.settle() == {"debtor": 5, "job": 3}


def test_another_queue_gets_only_the_borrowed_part_of_a_loan():
    bench = Bench(q=queue(2), other=queue(6))
    bench.runs("debtor", 8, "other", least=1, floor=1)
    bench.waits("job", 8, least=1, priority=9)
    assert bench.settle() == {"debtor": 6, "job": 2}


def test_what_a_victim_grows_back_is_a_loan():
    bench = Bench(q=queue(8, preemption=LOWER))
    bench.runs("wide", 8, least=2)
    bench.waits("urgent", 3, priority=9)
    assert bench.settle() == {"wide": 5, "urgent": 3}
    bench.scheduler.remove("urgent")
    assert bench.settle() == {"wide": 8}
    bench.waits("peer", 3)
    assert bench.settle() == {"wide": 5, "peer": 3}
