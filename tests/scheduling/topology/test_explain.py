import pytest

from tests.scheduling.topology.racks import HOST, RACK, Racks, on_nodes, pods, required
from tidegate.api.pod import Taint
from tidegate.scheduling import NodeInfo


@pytest.mark.parametrize(
    ("pod_sets", "cause"),
    [
        ([pods(1, cpu=8)], "it needs 8 cpu on one node; the most on any is 3, on ab1"),
        ([pods(6, required(RACK))], "it needs room for 6 pods of 1 cpu in one rack; the most in any is 4, in a/aa"),
        ([pods(9)], "it needs room for 9 pods of 1 cpu; the nodes have room for 7"),
        ([pods(6, required("block", (HOST, 3)))], f"3 to a {HOST} in one block; the most in any is 3, in a"),
        ([pods(4), pods(4)], "its pod sets have room one by one, but not together: they need 8 cpu; the nodes have 7"),
        ([pods(n, required(RACK, group="g")) for n in (1, 4)], "5 cpu in one rack; the most in any is 4, in a/aa"),
        ([pods(1, cpu=3), pods(1, on="ab1")], "but not together, as they would need the same nodes"),
        ([pods(1, on="elsewhere")], "no node has the labels that the flavor and the pods select"),
    ],
)
def test_the_reason_has_the_numbers_of_the_domain_that_comes_closest(pod_sets, cause):
    racks = Racks({"aa1": 2, "aa2": 2, "ab1": 3})
    racks.submit("job", *pod_sets)
    assert racks.why("job").reason == "TopologyPlacementFailed"
    assert racks.why("job").message.endswith(cause)


def test_nodes_that_cannot_be_used_are_counted_by_cause():
    racks = Racks({})
    racks.node("aa1", 4, schedulable=False)
    racks.node("aa2", 4, taints=(Taint(key="repair", effect="NoExecute"),))
    racks.nodes.put(NodeInfo("bare", {"block": "a"}, {}))
    racks.submit("job", pods(1))
    causes = "1 cordoned or not Ready, 1 with a taint that the pods do not tolerate, 1 without the label rack"
    assert racks.why("job").message.endswith(causes)


def test_a_lack_of_quota_is_the_reason_where_both_lack():
    racks = Racks({"aa1": 4}, q=on_nodes(4))
    racks.submit("first", pods(3))
    racks.submit("job", pods(2))
    assert racks.why("job").reason == "WaitingForQuota"
    assert "the nodes have room for 1" in racks.why("job").message


def test_a_job_that_no_empty_node_holds_is_told_that_and_not_that_quota_is_short():
    racks = Racks({"aa1": 4, "aa2": 4}, q=on_nodes(8))
    racks.submit("first", pods(8))
    racks.submit("job", pods(1, cpu=5))
    cause = "even with no Job on them: it needs 5 cpu on one node; the most on any is 4, on aa1"
    assert racks.why("job") == ("TopologyPlacementFailed", f"The nodes of flavor any lack room for 1 pod, {cause}")


def test_the_end_of_another_pod_wakes_the_queues_only_if_it_frees_something_scarce():
    racks, cpu, memory = Racks({"aa1": 2}), (("cpu", 1000),), (("memory", 1000), ("pods", 1000))
    for requests in (cpu, memory):
        racks.nodes.add_other_pods("aa1", requests, +1)
    racks.submit("job", pods(2))
    racks.nodes.add_other_pods("aa1", memory, -1)
    assert racks.scheduler.next_wake > 100
    racks.nodes.add_other_pods("aa1", cpu, -1)
    assert racks.decide() == {"job": 2}
