import pytest

from tests.scheduling.topology.racks import BLOCK, HOST, LEVELS, RACK, Racks, on_nodes, pods, preferred, required
from tidegate.api.pod import Taint, Toleration
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import Demand, TopologyRequest

UNEVEN = {"aa1": 4, "aa2": 4, "aa3": 2, "aa4": 1}
TWO_BLOCKS = {"aa1": 2, "ab1": 2, "ba1": 3, "ba2": 3, "bb1": 1}


@pytest.mark.parametrize(
    ("sizes", "pod_set", "expected"),
    [
        (UNEVEN, pods(6, required(RACK)), {"aa1": 4, "aa3": 2}),
        (UNEVEN, pods(6, TopologyRequest()), {"aa1": 3, "aa3": 2, "aa4": 1}),
        (UNEVEN, pods(6), {"aa1": 3, "aa3": 2, "aa4": 1}),
        (UNEVEN, pods(1, cpu=5), {}),
        (UNEVEN, pods(2, required(HOST)), {"aa3": 2}),
        (TWO_BLOCKS, pods(2, required(RACK)), {"aa1": 2}),
        (TWO_BLOCKS, pods(7, required(RACK)), {}),
        (TWO_BLOCKS, pods(7, preferred(RACK)), {"ba1": 3, "ba2": 3, "bb1": 1}),
        (TWO_BLOCKS, pods(9, preferred(RACK)), {"aa1": 2, "ba1": 3, "ba2": 3, "bb1": 1}),
        (TWO_BLOCKS, pods(9, required(RACK), least=2), {"ba1": 3, "ba2": 3}),
        (TWO_BLOCKS, pods(4, required(BLOCK, (HOST, 2))), {"aa1": 2, "ab1": 2}),
        (TWO_BLOCKS, pods(6, required(BLOCK, (HOST, 2))), {}),
        (TWO_BLOCKS, pods(8, TopologyRequest(slices=((HOST, 2),))), {"aa1": 2, "ab1": 2, "ba1": 2, "ba2": 2}),
        (TWO_BLOCKS, pods(4, required(BLOCK, (RACK, 4), (HOST, 2))), {"ba1": 2, "ba2": 2}),
        (TWO_BLOCKS, pods(3, required(RACK, (HOST, 2))), {"ba1": 2, "ba2": 1}),
    ],
)
def test_pods_go_where_their_request_says(sizes, pod_set, expected):
    racks = Racks(sizes)
    racks.submit("job", pod_set)
    assert racks.where("job") == expected


def test_a_rack_of_one_name_in_two_blocks_is_two_racks():
    racks = Racks({})
    racks.node("aa1", 2, labels={RACK: "one"})
    racks.node("ba1", 2, labels={RACK: "one"})
    assert racks.submit("job", pods(3, required(RACK))) == {}


def test_many_small_pods_pass_one_large_pod_that_no_node_holds():
    racks = Racks({"aa1": 4, "aa2": 4})
    racks.put("wide", "q", Demand((pods(1, cpu=6),)))
    assert racks.submit("small", pods(2, cpu=4)) == {"small": 2}
    racks.node("ab1", 8)
    assert racks.decide() == {"wide": 1}


def test_other_pods_take_room_until_they_end():
    racks = Racks({})
    racks.nodes.add_other_pods("aa1", (("cpu", 2000),), +1)
    racks.node("aa1", 4)
    assert racks.submit("job", pods(3)) == {}
    racks.nodes.add_other_pods("aa1", (("cpu", 2000),), -1)
    assert racks.decide() == {"job": 3}


def test_a_node_holds_no_more_than_its_number_of_pods():
    racks = Racks({"aa1": 200}, q=on_nodes(200))
    assert racks.submit("job", pods(200, least=1)) == {"job": 110}


def test_cordons_taints_and_affinity_rule_nodes_out():
    racks = Racks({"aa4": 1, "aa5": 1})
    racks.node("aa1", 1, schedulable=False)
    racks.node("aa2", 1, taints=(Taint(key="repair", effect="NoSchedule"),))
    racks.node("aa3", 1, taints=(Taint(key="slow", effect="PreferNoSchedule"),))
    racks.submit("job", pods(9, least=1, affinity=((("metadata.name", "NotIn", ("aa4",)),),)))
    assert racks.where("job") == {"aa3": 1, "aa5": 1}
    racks.submit("tolerant", pods(9, least=1, tolerations=(("repair", "Exists", "", ""),)))
    assert racks.where("tolerant") == {"aa2": 1, "aa4": 1}


def test_a_flavor_selects_nodes_and_the_next_is_tried_when_they_are_full():
    spot = ResourceFlavorSpec(node_labels={RACK: "aa"}, tolerations=(Toleration(key="spot", operator="Exists"),))
    specs = {"spot": spot, "steady": ResourceFlavorSpec(node_labels={RACK: "ab"})}
    racks = Racks({"ab1": 4}, q=on_nodes({"spot": 9, "steady": 9}, specs=specs))
    racks.node("aa1", 2, taints=(Taint(key="spot", effect="NoSchedule"),))
    racks.submit("first", pods(2))
    racks.submit("second", pods(2))
    assert (racks.flavor_of("first"), racks.flavor_of("second")) == ("spot", "steady")


def test_flavors_and_trees_that_share_a_node_see_and_wake_each_other():
    racks = Racks({"aa1": 4}, q=on_nodes(parent=""), r=on_nodes({"other": 9}, "", topologies={"other": (HOST,)}))
    racks.submit("first", pods(3))
    assert racks.submit("second", pods(3), queue="r") == {}
    racks.scheduler.remove("first")
    assert racks.decide() == {"second": 3}


def test_a_request_picks_among_flavors_with_and_without_a_topology():
    racks = Racks({"aa1": 4}, q=on_nodes({"placed": 9, "plain": 9}, topologies={"placed": LEVELS}))
    racks.submit("asks", pods(1, required(RACK)))
    racks.submit("does-not", pods(1))
    assert (racks.flavor_of("asks"), racks.flavor_of("does-not")) == ("placed", "plain")
    racks.submit("odd", pods(1, required("zone")))
    assert "placed has no level zone in its Topology; plain has no Topology" in racks.why("odd").message


def test_a_leader_shares_a_domain_with_its_workers():
    racks = Racks({"aa1": 2, "aa2": 2, "ab1": 2, "ab2": 2, "ab3": 1, "ac1": 1})
    request = required(RACK, group="ring")
    racks.submit("job", pods(1, request), pods(2, request, cpu=2))
    assert (racks.where("job", 0), racks.where("job", 1)) == ({"ab3": 1}, {"ab1": 1, "ab2": 1})


def test_a_leader_takes_the_flavor_that_holds_its_workers():
    specs = {rack: ResourceFlavorSpec(node_labels={RACK: rack}) for rack in ("aa", "ab")}
    racks = Racks({"aa1": 1, "ab1": 4}, q=on_nodes({"aa": 9, "ab": 9}, specs=specs))
    request = preferred(RACK, group="ring")
    racks.submit("job", pods(1, request), pods(3, request))
    assert (racks.where("job", 0), racks.where("job", 1)) == ({"ab1": 1}, {"ab1": 3})


def test_a_job_grows_only_in_its_rack_and_its_pods_stay():
    racks = Racks({"aa1": 3, "ab1": 2})
    assert racks.submit("job", pods(6, required(RACK), least=2)) == {"job": 3}
    racks.node("ab2", 9)
    assert racks.decide() == {}
    racks.node("aa2", 2)
    assert racks.decide() == {"job": 5}
    assert racks.where("job") == {"aa1": 3, "aa2": 2}


def test_a_preferred_rack_is_filled_before_a_job_grows_beyond_it():
    racks = Racks({"ab1": 2})
    racks.submit("job", pods(4, preferred(RACK), least=2))
    racks.node("aa1", 2)
    racks.node("ab2", 4)
    racks.decide()
    assert racks.where("job") == {"ab1": 2, "ab2": 2}


def test_a_lost_node_is_replaced_in_the_same_rack_or_not_at_all():
    racks = Racks({"aa1": 2, "aa2": 2, "aa3": 2, "ab1": 9})
    racks.submit("job", pods(2, required(RACK), cpu=2))
    racks.nodes.remove("aa1")
    racks.leave("job", aa2=1)
    assert racks.where("job") == {"aa2": 1, "aa3": 1}
    racks.nodes.remove("aa2")
    racks.leave("job", aa3=1)
    assert [placed.missing for decision in racks.decisions for placed in decision.places] == [1]


def test_a_lost_part_of_a_slice_returns_to_the_rest_of_it():
    racks = Racks({"aa1": 1, "aa2": 1, "ab1": 1, "ab2": 1})
    racks.submit("job", pods(4, required(BLOCK, (RACK, 2))))
    for name in ("aa3", "ab3", "ac1"):
        racks.node(name, 2)
    racks.nodes.remove("ab1")
    racks.leave("job", aa1=1, aa2=1, ab2=1)
    assert racks.where("job") == {"aa1": 1, "aa2": 1, "ab2": 1, "ab3": 1}
