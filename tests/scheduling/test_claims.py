"""Reservations and blocked StrictFIFO heads are in one order, and only a claim that can be met keeps quota."""

import pytest

from tests.scheduling.bench import LOWER, RECLAIM, preempt, queue
from tests.scheduling.test_time import Timed


@pytest.mark.parametrize("arrivals", [("big", "head"), ("head", "big")])
def test_a_reservation_and_a_head_that_must_both_borrow_do_not_wait_for_each_other(arrivals):
    bench = Timed(strict=queue(4, strict=True), other=queue(1, reserve_after=1))
    bench.runs("running", 1, "strict")
    bench.runs("brief", 1, "other")
    for key in arrivals:
        bench.waits(key, 4, "strict" if key == "head" else "other")
    assert bench.decide() == {}
    bench.scheduler.remove("brief")
    assert list(bench.decide().values()) == [4]


def test_a_head_keeps_its_own_quota_from_an_older_reservation_of_a_higher_rank():
    bench = Timed(strict=queue(4, strict=True), other=queue(0, reserve_after=1, priority=1))
    bench.runs("borrower", 2, "other")
    bench.waits("reserved", 2, "other")
    bench.waits("head", 4, "strict")
    assert bench.decide() == {}
    bench.scheduler.remove("borrower")
    assert bench.decide() == {"head": 4}


def passes_beside_a_service(home, **rules):
    """`big` needs all of its queue, where a Job runs too. Returns whether `small` may start on the rest."""
    bench = Timed(q=queue(4, reserve_after=1, **rules), other=queue(0))
    bench.runs("service", 1, home, service=True)
    bench.runs("job", 1, priority=1)
    bench.waits("big", 4, priority=1)
    bench.waits("small", 2, priority=1)
    return bench.decide() == {"small": 2}


@pytest.mark.parametrize("home", ["q", "other"])
def test_no_reservation_is_held_for_quota_that_a_service_never_gives_back(home):
    assert passes_beside_a_service(home)


@pytest.mark.parametrize(("home", "policy"), [("q", LOWER), ("other", RECLAIM)])
def test_a_reservation_counts_on_a_service_that_it_may_preempt(home, policy):
    assert not passes_beside_a_service(home, preemption=policy)


def test_the_reservation_goes_to_the_next_that_fits_beside_the_services():
    bench = Timed(q=queue(4, reserve_after=1))
    bench.runs("service", 1, service=True)
    bench.runs("job", 1)
    bench.waits("hopeless", 4)
    bench.waits("big", 3)
    bench.waits("small", 1)
    assert bench.decide() == {}
    assert "reserved for Workload big" in bench.why("small").message


@pytest.mark.parametrize(("service", "decided"), [(True, {"borrower": 3}), (False, {})])
def test_a_head_that_can_never_start_beside_a_service_keeps_nothing_from_borrowers(service, decided):
    bench = Timed(strict=queue(4, strict=True), other=queue(0))
    bench.runs("running", 1, "strict", service=service)
    bench.waits("head", 4, "strict")
    bench.waits("borrower", 3, "other")
    assert bench.decide() == decided


@pytest.mark.parametrize(("home", "loans"), [("owner", []), ("guest", ["lent"])])
def test_nothing_starts_as_a_loan_that_would_lie_in_its_queues_own_quota_by_the_reserved_start(home, loans):
    bench = Timed(q=queue(4, reserve_after=1), owner=queue(2), guest=queue(0))
    bench.runs("first", 2, limit=1000)
    bench.runs("brief", 2, "owner", limit=500)
    bench.waits("big", 6)
    bench.waits("lent", 2, home, backfill=True)
    assert list(bench.decide()) == loans
    assert bench.loans() == loans


def test_the_reserved_start_of_an_owner_counts_on_a_loan_of_a_higher_rank():
    bench = Timed(q=queue(4, reserve_after=1), other=queue(2, priority=1))
    bench.runs("wide", 4, "other", least=1, floor=1)
    bench.runs("first", 1, limit=1000)
    bench.waits("big", 4)
    bench.waits("brief", 1, limit=5)
    assert bench.decide() == {"brief": 1}
    assert "1970-01-01T00:16:40Z" in bench.why("big").message


def test_a_loan_that_cannot_shrink_starts_if_any_of_it_is_borrowed_and_comes_back_whole():
    """`lent` wants the 3 that are free, and its queue will own 2 of those by the reserved start."""
    bench = Timed(q=queue(5, reserve_after=1), owner=queue(2))
    bench.runs("first", 4, limit=1000)
    bench.waits("big", 7)
    bench.waits("lent", 3, "owner", backfill=True)
    assert bench.decide() == {"lent": 3}
    bench.scheduler.remove("first")
    assert bench.decide() == {"lent": 0}


def test_why_offers_no_loan_that_would_be_refused():
    bench = Timed(q=queue(4, reserve_after=1), owner=queue(2))
    bench.runs("first", 2, limit=1000)
    bench.runs("brief", 2, "owner", limit=500)
    bench.waits("big", 6)
    bench.waits("plain", 2, "owner")
    bench.waits("lent", 2, "owner", backfill=True)
    assert bench.decide() == {}
    for key in ("plain", "lent"):
        assert bench.why(key).message.endswith("A loan would by then lie in that quota, and could not be taken back")


def test_an_owner_counts_on_no_loan_of_a_higher_rank_in_a_flavor_that_it_would_borrow():
    bench = Timed(
        q=queue({"a": 4, "b": 0}, reserve_after=1),
        other=queue({"a": 0, "b": 1}, priority=1),
        idle=queue({"a": 0, "b": 4}),
    )
    bench.runs("borrower", 2, "idle", flavor="a", limit=1000)
    bench.runs("wide", 5, "other", least=1, floor=1, flavor="b")
    bench.waits("big", 4)
    assert bench.decide() == {}
    assert "to start by 1970-01-01T00:16:40Z" in bench.why("big").message


def test_an_undone_preemption_takes_nothing_from_one_that_started_in_its_queues_own_quota():
    lower = "LowerPriority"
    bench = Timed(
        q=queue(2, preemption=preempt(lower, lower, lower), reserve_after=1),
        busy=queue(2, preemption=preempt(lower, "Any", lower)),
        reclaiming=queue(2, preemption=preempt(lower, "Any")),
        borrowing=queue(1, preemption=preempt(reclaim=lower)),
        meek=queue(1, preemption=LOWER),
    )
    bench.runs("r1", 1, "busy", priority=2, limit=1000)
    bench.runs("r2", 2, "busy", priority=2, limit=500)
    bench.runs("r3", 1, limit=500)
    bench.runs("r4", 1, priority=1, limit=1000)
    bench.waits("big", 4, priority=3)
    bench.waits("owner", 1, "meek", priority=2, limit=5000)
    bench.waits("reclaimer", 2, "reclaiming", limit=5)
    bench.waits("urgent", 1, "busy", priority=3, limit=5000)
    bench.waits("borrower", 2, "borrowing", priority=2, limit=5)
    assert bench.decide() == {"owner": 1, "reclaimer": 2, "r2": 0}
