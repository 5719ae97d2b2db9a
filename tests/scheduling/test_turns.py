"""A long cycle takes several turns, and what happens between them does no harm."""

import math
from dataclasses import replace

import pytest

from tests.scheduling.bench import LOWER, NOW, Bench, queue
from tests.scheduling.test_cycle import contested
from tests.scheduling.topology.racks import Racks, on_nodes, pods
from tidegate.scheduling import Demand, scheduler


def test_a_busy_tree_gets_one_bounded_turn_and_then_the_others_get_theirs(monkeypatch):
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", 10)
    bench = Bench(busy=queue(100, ""), quiet=queue(1, ""))
    for number in range(100):
        bench.waits(f"w{number}", 1, "busy")
    bench.waits("bystander", 1, "quiet")
    assert [decision.key for decision in bench.scheduler.take_turns(NOW) if decision] == ["bystander"]
    assert (bench.scheduler.is_deciding("busy"), bench.scheduler.is_deciding("quiet")) == (True, False)
    assert len(bench.decide()) == 100


def test_with_30_contested_queues_the_cut_of_a_turn_changes_no_decision(monkeypatch):
    def decisions(tries):
        monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", tries)
        bench = contested(30, seed=1)
        bench.decide()
        return bench.decisions

    assert decisions(100) == decisions(math.inf)


def test_constant_arrivals_cannot_starve_a_tree_whose_cycle_outlasts_a_turn(monkeypatch):
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", 1)
    bench = Bench(q=queue(3))
    decided = []
    for number in range(12):
        bench.waits(f"w{number}", 1)
        decided += (decision.key for decision in bench.scheduler.take_turns(NOW) if decision)
    assert decided == ["w0", "w1", "w2"]


def in_mid_cycle(monkeypatch):
    """`first` has been admitted, and nobody has been told."""
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", 3)
    bench = Bench(q=queue(2), other=queue(1, ""))
    for key in ("first", "second", "third"):
        bench.waits(key, 1)
    assert not any(bench.scheduler.take_turns(NOW))
    assert bench.entries["first"].grant
    return bench


def test_a_workload_that_goes_in_mid_cycle_is_told_nothing_and_its_quota_goes_to_the_next(monkeypatch):
    bench = in_mid_cycle(monkeypatch)
    bench.scheduler.remove("first")
    assert bench.decide() == {"second": 1, "third": 1}


def test_a_workload_that_moves_to_another_tree_in_mid_cycle_is_admitted_only_there(monkeypatch):
    bench = in_mid_cycle(monkeypatch)
    bench.waits("first", 1, "other")
    bench.decide()
    assert sorted((each.key, each.queue) for each in bench.decisions) == [
        ("first", "other"),
        ("second", "q"),
        ("third", "q"),
    ]


def test_new_rules_in_mid_cycle_void_what_was_decided_under_the_old(monkeypatch):
    bench = in_mid_cycle(monkeypatch)
    bench.waits("urgent", 1, priority=9)
    bench.configure(q=queue(1))
    assert bench.decide() == {"urgent": 1}


@pytest.mark.parametrize("tries", range(1, 8))
def test_a_job_that_starts_small_grows_wherever_its_turn_is_cut(monkeypatch, tries):
    bench = Bench(a=queue(4, strict=True, borrow=0), peer=queue(2))
    bench.runs("running", 2, "a")
    bench.waits("head", 4, "a")
    bench.decide()
    bench.waits("job", 4, "peer", least=1)
    bench.waits("next", 1, "peer", priority=-1)
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", tries)
    assert bench.settle() == {"running": 2, "job": 4}


def test_a_preemptor_keeps_its_quota_when_its_fact_is_repeated_in_mid_cycle(monkeypatch):
    bench = Bench(q=queue(2), other=queue(0))
    bench.waits("older", 2)
    bench.waits("preemptor", 2)
    bench.waits("third", 2, "other")
    fact = replace(bench.entries["preemptor"])
    bench.scheduler.mark_preemptor("preemptor")
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", 1)
    told = [each.key for each in bench.scheduler.take_turns(NOW) if each]
    if not told:
        bench.scheduler.put(fact)
    assert [*told, *bench.decide()] == ["preemptor"]


def test_nobody_is_evicted_for_a_workload_that_was_deleted_in_mid_cycle(monkeypatch):
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", 3)
    bench = Bench(q=queue(14, preemption=LOWER))
    bench.runs("victim", 4)
    for number in range(10):
        bench.waits(f"small{number}", 1, priority=9)
    bench.waits("preemptor", 4, priority=5)
    list(bench.scheduler.take_turns(NOW))
    assert bench.entries["preemptor"].grant is None  # it has not even been tried yet
    bench.scheduler.remove("preemptor")
    assert "victim" not in bench.decide()


@pytest.mark.parametrize("tries", [1, 3, 7])
def test_a_cycle_on_nodes_ends_wherever_it_is_cut_though_the_nodes_keep_changing(monkeypatch, tries):
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", tries)
    racks = Racks({"a11": 37})
    racks.put("job", "q", Demand((pods(100, least=1),), 0, True))
    told = []
    for turn in range(200):
        racks.node("b11", 0, labels={"turn": str(turn)})
        told += filter(None, racks.scheduler.take_turns(NOW))
    assert [decision.counts for decision in told] == [(37,)]


def test_a_running_workload_gets_the_spare_node_before_a_resumed_cycle_takes_it(monkeypatch):
    racks = Racks({"a11": 4})
    racks.submit("running", pods(1, cpu=4))
    racks.node("a12", 4)
    racks.node("b11", 3)
    racks.decide()
    for number in range(3):
        racks.put(f"small{number}", "q", Demand((pods(1, on="b11"),), 9))
    racks.put("newcomer", "q", Demand((pods(1, cpu=4),)))
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", 2)
    list(racks.scheduler.take_turns(NOW))
    assert racks.entries["newcomer"].grant is None  # a12 is still free
    racks.nodes.remove("a11")
    entry = racks.entries["running"]
    lost = entry.grant.places[0]._replace(nodes=())
    racks.scheduler.put(replace(entry, grant=entry.grant._replace(places=(lost,))))
    racks.decide()
    assert (racks.where("running"), racks.where("newcomer")) == ({"a12": 1}, {})


@pytest.mark.parametrize("tries", range(1, 5))
def test_two_trees_that_take_turns_give_no_node_twice(monkeypatch, tries):
    monkeypatch.setattr(scheduler, "TRIES_IN_A_TURN", tries)
    racks = Racks({"a11": 4}, q=on_nodes(parent=""), other=on_nodes(parent=""))
    racks.put("ours", "q", Demand((pods(4),)))
    racks.put("theirs", "other", Demand((pods(4),)))
    assert list(racks.decide().values()) == [4]
