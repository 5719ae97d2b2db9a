"""How much fits, and who goes first."""

import pytest

from tests.scheduling.bench import Bench, cohort, queue
from tidegate.scheduling import Demand, PodSet


@pytest.mark.parametrize(("quota", "admitted"), [(12, {"job": 10}), (7, {"job": 7}), (4, {"job": 4}), (3, {})])
def test_a_workload_gets_the_largest_count_that_fits_down_to_its_minimum(quota, admitted):
    bench = Bench(q=queue(quota))
    bench.waits("job", 10, least=4)
    assert bench.decide() == admitted


def test_of_several_pod_sets_only_the_one_with_a_minimum_is_cut():
    bench = Bench(q=queue(6))
    bench.put("job", "q", Demand((PodSet((("cpu", 2000),), 1, 1), PodSet((("cpu", 1000),), 8, 2)), elastic=1))
    bench.decide()
    assert [decision.counts for decision in bench.decisions] == [(1, 4)]


@pytest.mark.parametrize(
    ("nodes", "most"),
    [
        pytest.param({"q": queue(2, ""), "other": queue(8, "")}, 2, id="no cohort"),
        pytest.param({"q": queue(2), "other": queue(8)}, 10, id="no limit"),
        pytest.param({"q": queue(2, borrow=3), "other": queue(8)}, 5, id="borrowing limit"),
        pytest.param({"q": queue(2), "other": queue(8, lend=1)}, 3, id="lending limit"),
        pytest.param({"q": queue(2, lend=0), "other": queue(8)}, 10, id="one that lends nothing still borrows"),
        pytest.param({"q": queue(2), "all": cohort(5)}, 7, id="the cohort's own quota"),
        pytest.param({"q": queue(2, "org"), "org": cohort(1, "all", borrow=2), "other": queue(8)}, 5, id="org borrows"),
        pytest.param({"q": queue(2), "org": cohort(1, "all", lend=4), "other": queue(8, "org")}, 6, id="org lends"),
    ],
)
def test_a_queue_gets_what_the_limits_of_its_tree_allow(nodes, most):
    bench = Bench(**nodes)
    bench.waits("job", 99, least=1)
    assert bench.decide() == {"job": most}


def test_a_cycle_of_cohorts_stops_its_own_tree_until_it_is_mended():
    bench = Bench(q=queue(2, "x"), x=cohort(0, "y"), y=cohort(0, "x"), other=queue(2))
    bench.waits("caught", 1)
    bench.waits("free", 1, "other")
    assert bench.decide() == {"free": 1}
    assert "x -> y -> x" in bench.scheduler.queues["q"].fault
    bench.configure(y=cohort())
    assert bench.decide() == {"caught": 1}


def test_a_queue_admits_by_priority_and_then_by_age():
    bench = Bench(q=queue(3))
    for key, priority in ("old", 0), ("new", 0), ("newest", 0), ("urgent", 1):
        bench.waits(key, 1, priority=priority)
    assert list(bench.decide()) == ["urgent", "old", "new"]


@pytest.mark.parametrize(("strict", "admitted"), [(False, {"small": 1}), (True, {})])
def test_a_head_that_does_not_fit_blocks_only_a_strict_queue(strict, admitted):
    bench = Bench(q=queue(2, strict=strict))
    bench.waits("big", 3)
    bench.waits("small", 1)
    assert bench.decide() == admitted


def test_a_strict_queue_moves_on_when_its_head_leaves():
    bench = Bench(q=queue(2, strict=True))
    bench.waits("big", 3)
    bench.waits("small", 1)
    bench.decide()
    bench.scheduler.remove("big")
    assert bench.decide() == {"small": 1}


@pytest.mark.parametrize(
    ("low", "winner"),
    [
        pytest.param(queue(0, priority=5), "pushy", id="equal queues: Workload priority"),
        pytest.param(queue(0), "plain", id="queue priority before Workload priority"),
        pytest.param(queue(0, max_wait=500), "plain", id="not overdue yet"),
        pytest.param(queue(0, max_wait=50), "pushy", id="overdue before queue priority"),
    ],
)
def test_spare_quota_goes_to_the_first_head(low, winner):
    bench = Bench(all=cohort(2), high=queue(0, priority=5), low=low)
    bench.waits("plain", 2, "high")
    bench.waits("pushy", 2, "low", priority=9)
    assert bench.decide() == {winner: 2}


def test_a_head_within_its_own_quota_goes_before_any_borrower():
    bench = Bench(high=queue(0, priority=5, max_wait=1), low=queue(2))
    bench.waits("borrower", 2, "high", priority=9)
    bench.waits("owner", 2, "low")
    assert bench.decide() == {"owner": 2}


def test_nothing_starts_beside_a_workload_that_is_not_ready_if_that_blocks_admission():
    bench = Bench(blocking=True, q=queue(4, ""), other=queue(4, ""))
    bench.waits("first", 1)
    assert bench.decide() == {"first": 1}
    bench.waits("second", 1, "other")
    assert (bench.decide(), bench.why("second").reason) == ({}, "WaitingForPodsReady")
    bench.gets_ready("first")
    assert bench.decide() == {"second": 1}
