import pytest

from tests.scheduling.bench import FINAL, LOWER, RECLAIM
from tests.scheduling.topology.racks import RACK, Racks, on_nodes, pods, required
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import Demand


def contested(sizes, cpu=100):
    return Racks(sizes, q=on_nodes(cpu, preemption=LOWER))


def test_one_node_is_cleared_and_not_half_of_each():
    racks = contested({"aa1": 4, "aa2": 4})
    for key, node in zip("wxyz", ["aa1", "aa2"] * 2, strict=True):
        racks.submit(key, pods(1, cpu=2, on=node))
    assert racks.submit("wide", pods(1, cpu=4), priority=9) == {"x": 0, "z": 0}
    racks.pods_stop("x")
    assert racks.decide() == {}
    racks.pods_stop("z")
    assert racks.decide() == {"wide": 1}
    assert racks.where("wide") == {"aa2": 1}


def test_a_resizable_preemptor_lets_the_caller_pause_between_the_sizes_that_it_tries():
    racks = contested({"aa1": 40})
    racks.submit("low", pods(40))
    racks.put("job", "q", Demand((pods(64, least=1),), 9, True))
    steps = list(racks.scheduler.decide(100.0))
    assert steps.count(None) >= 7
    assert [(each.key, each.pods) for each in steps if each] == [("low", 0)]


def test_nobody_is_preempted_unless_the_preemptor_can_then_be_placed():
    racks = contested({"aa1": 4, "aa2": 4})
    for node in ("aa1", "aa2"):
        racks.submit(f"low-{node}", pods(3, on=node))
        racks.submit(f"high-{node}", pods(1, on=node), priority=9)
    assert racks.submit("wide", pods(1, cpu=4), priority=5) == {}


def test_the_cheapest_rack_is_that_of_the_lowest_rank_and_then_the_fewest_pods():
    racks = contested({"aa1": 4, "ab1": 4, "ac1": 4})
    racks.submit("ranked", pods(1, cpu=4, on="aa1"), priority=1)
    racks.submit("few", pods(2, cpu=2, on="ab1"))
    racks.submit("many", pods(4, on="ac1"))
    assert racks.submit("job", pods(4, required(RACK)), priority=9) == {"few": 0}


def test_victims_free_both_the_nodes_and_the_quota():
    racks = contested({"aa1": 4, "ab1": 3}, cpu=5)
    racks.submit("on-the-node", pods(2, on="aa1"))
    racks.submit("on-the-quota", pods(2, on="ab1"))
    racks.submit("spared", pods(1, on="ab1"), priority=1)
    assert racks.submit("wide", pods(1, cpu=4), priority=9) == {"on-the-node": 0, "on-the-quota": 0}


def test_a_victim_of_another_flavor_gives_up_a_node_that_both_have():
    specs = {name: ResourceFlavorSpec(node_labels={name: "yes"}) for name in ("x", "y")}
    racks = Racks({}, q=on_nodes({"x": 2, "y": 4}, preemption=LOWER, specs=specs))
    racks.node("aa1", 4, labels={"x": "yes", "y": "yes"})
    racks.submit("low", pods(2))
    assert racks.submit("high", pods(4), priority=9) == {"low": 0}


def test_a_neighbour_gives_up_a_node_only_if_it_borrows():
    for fair in ((), (FINAL,)):
        racks = Racks({"aa1": 4}, fair=fair, q=on_nodes(9, preemption=RECLAIM), r=on_nodes(2))
        racks.submit("own", pods(2), queue="r")
        assert racks.submit("wide", pods(1, cpu=3)) == {}
        racks.submit("borrowed", pods(2), queue="r")
        racks.scheduler.remove("wide")
        assert racks.submit("narrow", pods(1, cpu=2)) == {"borrowed": 0}


def test_a_shrink_is_small_where_any_choice_of_pods_would_do():
    racks = contested({"aa1": 3, "aa2": 3})
    racks.submit("low", pods(6, least=1))
    assert racks.submit("high", pods(2), priority=9) == {"low": 4}
    assert racks.leave("low", aa1=3, aa2=1) == {"high": 2}
    assert racks.where("high") == {"aa2": 2}


def test_a_shrink_is_large_enough_for_the_worst_choice_of_pods():
    racks = contested({"aa1": 4, "aa2": 4})
    racks.submit("low", pods(8, least=1))
    assert racks.submit("high", pods(1, cpu=2), priority=9) == {"low": 5}  # with 6, one could stop on each node


def test_a_job_is_evicted_where_no_shrink_is_sure_to_clear_the_rack():
    racks = contested({"aa1": 4, "ab1": 4})
    racks.submit("low", pods(8, least=2))
    assert racks.submit("high", pods(4, required(RACK)), priority=9) == {"low": 0}


def test_two_preemptors_do_not_count_on_the_same_pods():
    racks = contested({"aa1": 3, "aa2": 3})
    racks.submit("low", pods(6, least=1))
    racks.submit("first", pods(2), priority=9)
    assert racks.submit("second", pods(1), priority=9) == {"low": 3}
    assert racks.leave("low", aa1=2, aa2=1) == {"first": 2, "second": 1}


def test_another_tree_does_not_take_what_a_shrink_frees():
    racks = Racks({"aa1": 3, "aa2": 3}, a=on_nodes(parent=""), q=on_nodes(parent="", preemption=LOWER))
    racks.submit("low", pods(6, least=1))
    racks.submit("high", pods(2), priority=9)
    assert racks.submit("stranger", pods(1), queue="a") == {}
    assert racks.leave("low", aa1=2, aa2=2) == {"high": 2}


def test_a_loan_is_returned_for_a_place_as_it_is_for_quota():
    racks = Racks({"aa1": 2})
    racks.submit("elastic", pods(4, least=2))
    racks.node("aa2", 2)
    assert racks.decide() == {"elastic": 4}
    assert racks.submit("peer", pods(1)) == {"elastic": 3}
    assert racks.reasons() == {"elastic": "Loan"}


@pytest.mark.parametrize(("priority_in_a", "victims"), [(1, {"b-one": 0, "b-two": 0}), (0, {"spread": 0})])
def test_an_eviction_costs_its_pods_in_other_racks_too_but_rank_comes_first(priority_in_a, victims):
    """The example at the top of topology/preemption.py."""
    racks = contested({"aa1": 8, "ab1": 8, "ac1": 4, "ad1": 4})
    racks.submit("spread", pods(2, on="aa1"), pods(4, on="ac1"), pods(4, on="ad1"), priority=priority_in_a)
    racks.submit("b-one", pods(2, on="ab1"), priority=1)
    racks.submit("b-two", pods(2, on="ab1"), priority=1)
    assert racks.submit("job", pods(8, required(RACK)), priority=9) == victims
