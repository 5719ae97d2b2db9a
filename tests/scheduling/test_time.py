"""Reservations, backfill, minimum run time and past usage."""

import math
from dataclasses import replace

import pytest

from tests.scheduling.bench import LOWER, NOW, RECLAIM, Bench, preempt, queue
from tidegate.scheduling import Admit, Consumption, Timing, UsageRules
from tidegate.scheduling.view import Readout


class Timed(Bench):
    """Running Workloads were admitted at 0, and `now` can move."""

    now = NOW

    def waits(self, key, pods, queue="q", *, limit=math.inf, backfill=False, local="", since=None, **shape):
        super().waits(key, pods, queue, **shape)
        since = self.entries[key].waiting_since if since is None else since
        self._restate(key, timing=Timing(limit, backfill), local_queue=local, waiting_since=since)

    def runs(
        self, key, pods, queue="q", *, limit=math.inf, local="", loan=False, service=False, evictable=True, **shape
    ):
        super().runs(key, pods, queue, **shape)
        grant = self.entries[key].grant._replace(since=0, evictable=evictable)
        self._restate(
            key, timing=Timing(limit, is_service=service), local_queue=local, grant=grant.as_loan() if loan else grant
        )

    def _restate(self, key, **changes):
        self.scheduler.put(replace(self.entries[key], **changes))

    def decide(self, now=None):
        self.now = self.now if now is None else now
        self.decisions = list(filter(None, self.scheduler.decide(self.now)))
        return {d.key: sum(d.counts) if isinstance(d, Admit) else d.pods for d in self.decisions}

    def loans(self):
        return [decision.key for decision in self.decisions if isinstance(decision, Admit) and decision.loan]


def reserving(cpu=4, big=4, **first):
    """`first` holds 2, and `big` has the reservation."""
    bench = Timed(q=queue(cpu, reserve_after=10))
    bench.runs("first", 2, **first)
    bench.waits("big", big)
    assert bench.decide() == {}
    return bench


def test_without_limits_nothing_passes_a_reservation():
    bench = reserving()
    bench.waits("brief", 1, limit=1)
    assert bench.decide() == {}
    assert "It holds the reservation of ClusterQueue q, with no start time" in bench.why("big").message
    assert "reserved for Workload big" in bench.why("brief").message
    bench.scheduler.remove("big")
    assert bench.decide() == {"brief": 1}


def test_a_reservation_begins_only_after_the_wait():
    bench = Timed(q=queue(4, reserve_after=10))
    bench.runs("first", 2)
    bench.waits("big", 4, since=NOW - 9)
    bench.waits("early", 1, since=NOW)
    assert bench.decide() == {"early": 1}
    assert bench.scheduler.next_wake == NOW + 1
    bench.waits("late", 1, since=NOW)
    assert bench.decide(NOW + 1) == {}


def test_one_that_ends_in_time_passes_its_elders_of_the_same_shape():
    bench = reserving(limit=1000)
    for key, limit in (("unlimited", math.inf), ("long", 901), ("exact", 900), ("brief", 5), ("third", 5)):
        bench.waits(key, 1, limit=limit)
    assert list(bench.decide()) == ["exact", "brief"]
    assert "to start by 1970-01-01T00:16:40Z" in bench.why("long").message


def test_those_that_fit_beside_it_pass_until_they_do_not():
    bench = reserving(cpu=7, big=6, limit=1000)
    bench.waits("elastic", 3, least=1, resizable=False)
    bench.waits("extra", 1)
    assert bench.decide() == {"elastic": 1}


def test_the_next_reservation_begins_as_the_last_one_starts():
    bench = Timed(q=queue(4, reserve_after=10))
    for key, pods in (("a", 3), ("b", 4), ("small", 1)):
        bench.waits(key, pods)
    assert bench.decide() == {"a": 3}


def test_a_flavor_that_is_not_reserved_stays_open():
    bench = Timed(q=queue({"any": 4, "other": 1}, reserve_after=10))
    bench.runs("first", 2)
    bench.waits("big", 4)
    bench.waits("small", 1)
    assert bench.decide() == {"small": 1}
    assert bench.flavor_of("small") == "other"


def test_a_loan_is_returned_only_once_that_lets_the_reserved_workload_start():
    bench = reserving()
    bench.waits("filler", 2, backfill=True)
    bench.waits("second", 2, backfill=True)
    assert bench.decide() == {"filler": 2}
    assert bench.loans() == ["filler"]
    bench.scheduler.remove("first")
    assert bench.decide() == {"filler": 0}
    assert bench.reasons() == {"filler": "Loan"}
    assert bench.settle() == {"big": 4}


def test_one_that_passes_by_its_limit_takes_no_loan():
    bench = reserving(limit=1000)
    bench.waits("filler", 1, backfill=True, limit=5)
    assert (bench.decide(), bench.loans()) == ({"filler": 1}, [])


@pytest.mark.parametrize(("priority", "decided"), [(0, {}), (1, {"filler": 0})])
def test_without_a_reservation_it_takes_a_higher_rank_to_evict_a_loan(priority, decided):
    bench = Timed(q=queue(2, min_run=1000))
    bench.runs("filler", 2, loan=True)
    bench.waits("new", 2, priority=priority)
    assert bench.decide() == decided


def test_growth_takes_reserved_quota_and_does_not_move_the_start():
    bench = Timed(q=queue(6, reserve_after=10))
    bench.runs("first", 2, limit=1000)
    bench.runs("elastic", 1, wanted=3, least=1)
    bench.waits("big", 5)
    assert bench.decide() == {"elastic": 3}
    assert "to start by 1970-01-01T00:16:40Z" in bench.why("big").message


def test_rank_and_own_quota_pass_but_a_borrower_does_not():
    bench = Timed(q=queue(3, reserve_after=10), owner=queue(2), guest=queue(0))
    bench.runs("first", 1)
    bench.waits("big", 5)
    for key in ("guest", "owner"):
        bench.waits(key, 1, key)
    bench.waits("urgent", 1, priority=1)
    assert set(bench.decide()) == {"urgent", "owner"}


def test_two_reservations_do_not_wait_for_each_other():
    bench = Timed(a=queue(2, reserve_after=10), b=queue(2, reserve_after=10))
    bench.runs("first", 1, "a")
    bench.waits("older", 4, "b")
    bench.waits("newer", 3, "a")
    assert bench.decide() == {}
    bench.scheduler.remove("first")
    assert bench.decide() == {"older": 4}


def test_a_strict_head_that_waits_for_a_reservation_keeps_nothing_from_it():
    borrows = preempt(reclaim="LowerPriority", borrow="LowerPriority")
    bench = Timed(q=queue(2, reserve_after=10), strict=queue(2, strict=True, preemption=borrows))
    bench.runs("first", 1)
    bench.waits("big", 4)
    bench.waits("head", 3, "strict")
    assert bench.decide() == {}
    bench.scheduler.remove("first")
    assert bench.decide() == {"big": 4}


def test_what_can_never_fit_reserves_nothing_and_has_no_place():
    bench = Timed(q=queue(4, reserve_after=10))
    bench.waits("huge", 5)
    bench.waits("small", 1)
    assert bench.line() == ["small"]
    assert bench.decide() == {"small": 1}


@pytest.mark.parametrize("home", ["q", "owner"])
def test_a_preemptor_goes_on_when_the_minimum_run_time_is_up(home):
    bench = Timed(q=queue(0, preemption=preempt("LowerPriority", "Any", "LowerPriority"), min_run=150))
    bench.configure(owner=queue(2, preemption=RECLAIM))
    bench.runs("young", 2)
    bench.waits("high", 2, home, priority=1)
    assert (bench.decide(), bench.scheduler.next_wake) == ({}, 150)
    assert bench.decide(150) == {"young": 0}
    assert bench.scheduler.next_wake == math.inf


def test_an_older_victim_is_preempted_in_place_of_a_young_one():
    bench = Timed(q=queue(2, preemption=LOWER, min_run=50))
    bench.runs("old", 1, priority=1)
    bench.waits("young", 1)
    assert bench.decide() == {"young": 1}
    bench.waits("high", 1, priority=2)
    assert bench.decide() == {"old": 0}


def by_usage(cpu, stored=(), weights=(), **rules):
    usage = UsageRules(100, 10, {}, {"a": 1, "b": 1} | dict(weights), dict(stored))
    return Timed(q=queue(cpu, by_usage=usage, **rules))


@pytest.mark.parametrize("strict", [False, True])
def test_a_burst_cannot_outrun_the_samples(strict):
    bench = by_usage(4, strict=strict)
    for key in ("a1", "a2", "a3", "a4", "b1", "b2", "b3"):
        bench.waits(key, 1, local=key[0])
    assert bench.line()[:4] == ["a1", "b1", "a2", "b2"]
    assert list(bench.decide()) == ["a1", "b1", "a2", "b2"]


@pytest.mark.parametrize(("weights", "first"), [({}, "b"), ({"a": 3}, "a"), ({"b": 0}, "a")])
def test_the_lowest_weighted_usage_goes_before_any_priority(weights, first):
    bench = by_usage(1, {"a": Consumption({"cpu": 2000}, NOW), "b": Consumption({"cpu": 1000}, NOW)}, weights)
    bench.waits("a", 1, local="a", priority=9)
    bench.waits("b", 1, local="b")
    assert bench.decide() == {first: 1}


@pytest.mark.parametrize("cpu", [1, 2])
def test_the_lowest_usage_grows_first_whatever_the_size_of_its_pods(cpu):
    bench = by_usage(3 + cpu, {"a": Consumption({"cpu": 2000}, NOW)})
    bench.runs("a", 1, wanted=9, least=1, local="a")
    bench.runs("b", 1, wanted=9, least=1, local="b")
    bench._restate("b", grant=bench.entries["b"].grant._replace(units=({("any", "cpu"): 1000 * cpu},)))
    assert bench.decide() == {"b": 1 + 2 // cpu}


def test_usage_follows_the_half_life_though_nobody_is_awake_for_the_samples():
    bench = by_usage(2)
    bench.runs("first", 2, local="a")
    bench.decide()
    assert bench.scheduler.next_wake == math.inf
    bench.scheduler.remove("first")
    bench.decide(NOW + 205)
    bench.configure()
    assert Readout(bench.scheduler).consumption("q", "a", NOW + 300) == ({"cpu": pytest.approx(750)}, NOW + 300)


def test_a_strict_queue_gets_a_new_head_as_usage_builds_up():
    bench = by_usage(3, {"b": Consumption({"cpu": 500}, NOW)}, strict=True)
    bench.runs("first", 2, local="a")
    bench.waits("a", 2, local="a")
    bench.waits("b", 1, local="b")
    assert bench.decide() == {}
    assert bench.decide(NOW + 50) == {"b": 1}


def test_a_loan_preempts_nobody():
    bench = Timed(q=queue(6, reserve_after=10, preemption=LOWER))
    bench.runs("first", 3, priority=1)
    bench.runs("low", 2)
    bench.waits("big", 6, priority=1)
    bench.waits("eager", 3, priority=1, backfill=True)
    assert bench.decide() == {}


def test_the_limit_of_a_workload_that_cannot_be_evicted_gives_no_reserved_start():
    bench = reserving(limit=500, evictable=False)
    bench.waits("brief", 1, limit=1)
    assert bench.decide() == {}
    assert "with no start time" in bench.why("big").message


def test_an_admission_that_is_undone_within_its_cycle_counts_as_no_usage():
    by_usage = UsageRules(100, 10, {}, {"a": 1, "b": 1})
    bench = Timed(q=queue(2, by_usage=by_usage, preemption=LOWER))
    bench.waits("low", 2, local="a")
    bench.waits("high", 2, local="b", priority=1)
    bench.scheduler.mark_preemptor("low")  # so that it is admitted first
    assert bench.decide() == {"high": 2}
    ledger = bench.scheduler.queues["q"].past_usage
    assert ledger.score("a") == 0 < ledger.score("b")


@pytest.mark.parametrize(("limit", "evicted"), [(150, {"large"}), (math.inf, {"large", "peer"})])
def test_an_owners_victim_is_spared_with_reserved_quota_only_if_it_ends_by_the_reserved_start(limit, evicted):
    bench = Timed(q=queue(2, reserve_after=10), owner=queue(2, preemption=LOWER), third=queue(4, preemption=LOWER))
    bench.runs("first", 2, limit=200)
    bench.runs("peer", 2, "owner", limit=limit, priority=-1)
    bench.runs("large", 4, "third", priority=-1)
    bench.waits("reserved", 5)
    bench.waits("replaces-peer", 2, "owner")
    bench.waits("replaces-large", 1, "third")
    assert {key for key, pods in bench.decide().items() if not pods} == evicted


@pytest.mark.parametrize(("owned", "started"), [(2, {}), (3, {"small": 1})])
def test_a_reservation_counts_on_the_loan_of_another_queues_service_as_far_as_that_is_borrowed(owned, started):
    bench = Timed(q=queue(4, reserve_after=10), other=queue(owned), idle=queue(3 - owned))
    bench.runs("service", 3, "other", least=2, floor=2, service=True)
    bench.runs("first", 2, limit=NOW + 100)
    bench.waits("big", 5)
    bench.waits("small", 1)
    assert bench.decide() == started
