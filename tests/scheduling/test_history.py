"""The bars that end a ring of preemptions: whom they hold back, and when they are lifted."""

from dataclasses import replace

import pytest

from tests.scheduling.bench import RECLAIM, Bench, preempt, queue
from tidegate.scheduling.scale_up import scale_up_key


@pytest.fixture
def bench():
    """`barred` has preempted in order to borrow, and was then evicted. Now `borrower` has the cohort's 4 cpu."""
    borrowing = preempt(reclaim="Any", borrow="LowerPriority")
    bench = Bench(a=queue(0, preemption=borrowing), b=queue(0), c=queue(4, preemption=RECLAIM), d=queue({"other": 9}))
    bench.runs("ns/elsewhere", 1, "d", flavor="other")
    bench.runs("first", 4, "b")
    bench.waits("barred", 4, "a", priority=5)
    bench.settle()
    bench.waits("owner", 4, "c")
    assert bench.settle() == {"ns/elsewhere": 1, "owner": 4}
    bench.scheduler.keep_out("owner")
    bench.scheduler.remove("first")
    bench.runs("borrower", 4, "b")
    assert bench.decide() == {}
    return bench


def test_a_barred_workload_does_not_hold_back_a_later_one_that_asks_for_the_same(bench):
    bench.waits("fresh", 4, "a", priority=5)
    assert bench.decide() == {"borrower": 0}
    assert bench.decisions[0].for_key == "fresh"


def test_a_bar_is_lifted_when_a_workload_ends(bench):
    bench.scheduler.remove("ns/elsewhere")
    assert bench.decide() == {"borrower": 0}


def test_a_bar_is_lifted_when_a_job_ends_and_its_pods_linger(bench):
    entry = bench.entries["ns/elsewhere"]
    bench.scheduler.put(replace(entry, grant=entry.grant._replace(planned=(), floor=(), lingers=True)))
    assert bench.decide() == {"borrower": 0}


@pytest.mark.parametrize(("what", "decided"), [("keep_out", {}), ("remove", {"borrower": 0})])
def test_a_victim_that_leaves_lifts_a_bar_only_if_it_has_ended(bench, what, decided):
    entry = bench.entries["ns/elsewhere"]
    bench.scheduler.put(replace(entry, grant=entry.grant.preempted((), "somebody")))
    getattr(bench.scheduler, what)("ns/elsewhere")
    assert "ns/elsewhere" not in bench.entries
    assert bench.decide() == decided


def test_a_bar_stays_when_a_scale_up_becomes_a_part_of_its_workload(bench):
    bench.runs(scale_up_key("ns/elsewhere"), 1, "d", flavor="other")
    bench.scheduler.put_scale_up("ns/elsewhere", None)
    assert bench.decide() == {}
