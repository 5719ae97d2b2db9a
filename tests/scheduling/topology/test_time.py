"""Reservations, minimum run time and forecasts on nodes. The bench decides at the time 100."""

from tests.scheduling.bench import LOWER
from tests.scheduling.topology.racks import Racks, on_nodes, pods
from tidegate.playback.forecast import EFFORT, forecast, until_its_limit
from tidegate.scheduling import Demand, Timing, WorkloadInfo
from tidegate.scheduling.view import View


def submit(racks, key, pod_set, **timing):
    racks.scheduler.put(WorkloadInfo(key, "q", Demand((pod_set,)), 100, 100, timing=Timing(**timing)))
    return racks.decide()


def reserved():
    """`wide` needs all of a node, and `aa1` is the first to be free, at 150."""
    racks = Racks({"aa1": 4, "aa2": 4}, q=on_nodes(reserve_after=10))
    submit(racks, "short", pods(3, on="aa1"), limit=50)
    submit(racks, "long", pods(2, on="aa2"), limit=500)
    racks.submit("wide", pods(1, cpu=4))
    return racks


def test_the_reserved_start_is_when_a_node_is_free_and_not_when_quota_is():
    assert "to start by 1970-01-01T00:02:30Z" in reserved().why("wide").message


def test_a_job_passes_a_reservation_on_other_nodes_or_by_ending_in_time():
    racks = reserved()
    assert submit(racks, "endless", pods(1)) == {"endless": 1}
    assert racks.where("endless") == {"aa2": 1}
    assert submit(racks, "too-many", pods(2)) == {}
    assert "aa1, which is reserved for Workload wide" in racks.why("too-many").message
    assert submit(racks, "brief", pods(2), limit=20) == {"brief": 2}


def test_a_job_that_no_empty_node_holds_gets_no_reservation():
    racks = Racks({"aa1": 4}, q=on_nodes(reserve_after=10))
    racks.submit("huge", pods(1, cpu=5))
    assert submit(racks, "small", pods(1)) == {"small": 1}


def test_nothing_grows_onto_nodes_while_a_reservation_waits_for_them():
    racks = Racks({"aa1": 3}, q=on_nodes(reserve_after=10))
    submit(racks, "other", pods(1))
    racks.submit("elastic", pods(4, least=1))
    racks.submit("wide", pods(1, cpu=3))
    racks.scheduler.remove("other")
    assert racks.decide() == {}
    racks.scheduler.remove("wide")
    assert racks.decide() == {"elastic": 3}


def test_a_preemptor_is_woken_when_a_nodes_holder_has_had_its_minimum_run_time():
    racks = Racks({"aa1": 4}, q=on_nodes(preemption=LOWER, min_run=30))
    racks.submit("low", pods(1))
    assert racks.submit("wide", pods(1, cpu=4), priority=9) == {}
    assert [each.key for each in racks.scheduler.decide(racks.scheduler.next_wake) if each] == ["low"]


def test_a_forecast_waits_for_a_node_and_leaves_the_nodes_as_they_are():
    racks = Racks({"aa1": 4, "aa2": 4})
    racks.nodes.add_other_pods("aa1", (("cpu", 1000),), +1)
    submit(racks, "short", pods(1, on="aa1"), limit=50)
    submit(racks, "long", pods(1, on="aa2"), limit=500)
    racks.submit("wide", pods(1, cpu=4))
    found = forecast(View(racks.scheduler, 100), "q", until_its_limit, lambda *_: (), EFFORT)
    assert found.times["wide"].start == 600
    assert submit(racks, "rest", pods(9, least=1)) == {"rest": 5}
