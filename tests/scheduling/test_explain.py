"""What a waiting Workload is told."""

from dataclasses import replace

import pytest

from tests.scheduling.bench import LOWER, NOW, Bench, queue
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import Demand, Placement, PodSet
from tidegate.scheduling.view import Readout, View

CPU = (("cpu", 1000),)


@pytest.mark.parametrize(
    ("pods", "reason", "mentions"),
    [
        (PodSet(CPU, 10, 3), "WaitingForQuota", ["minimum of 3 pods", "needs 3 cpu", "1 free"]),
        (PodSet(CPU, 10, 7), "ExceedsMaxQuota", ["needs 7 cpu", "at most 6"]),
        (PodSet((("example.com/gpu", 1000),), 1, 1), "NoMatchingFlavor", ["example.com/gpu"]),
        (PodSet(CPU, 1, 1, Placement(selector=(("zone", "south"),))), "NoMatchingFlavor", ["zone=north", "south"]),
    ],
)
def test_it_is_told_what_its_minimum_lacks(pods, reason, mentions):
    bench = Bench(q=queue(4, specs={"any": ResourceFlavorSpec(node_labels={"zone": "north"})}), lender=queue(2))
    bench.runs("other", 5)
    bench.put("job", "q", Demand((pods,)))
    bench.decide()
    wait = bench.why("job")
    assert wait.reason == reason
    assert [words for words in mentions if words not in wait.message] == []


@pytest.mark.parametrize(("name", "mention"), [("q", "behind Workload head"), ("other", "head of ClusterQueue q")])
def test_one_that_would_fit_is_told_of_the_head_in_its_way(name, mention):
    bench = Bench(q=queue(4, strict=True), other=queue(0))
    bench.runs("running", 2)
    bench.waits("head", 4)
    bench.waits("job", 1, name)
    bench.decide()
    assert mention in bench.why("job").message


def test_one_that_has_quota_kept_for_it_is_not_told_that_it_can_never_fit():
    bench = Bench(q=queue({"a": 4, "b": 1}, preemption=LOWER))
    bench.runs("victim", 4, flavor="a")
    bench.put("job", "q", Demand((PodSet(CPU, 1, 1), PodSet(CPU, 4, 4)), priority=1))
    assert bench.decide() == {"victim": 0}
    assert bench.why("job").reason == "WaitingForPreemptedWorkloads"


@pytest.mark.parametrize(("priority", "returned"), [(0, 2), (1, 4)])
def test_a_whole_loan_is_said_to_come_back_only_as_far_as_it_would(priority, returned):
    bench = Bench(q=queue(4))
    bench.runs("backfill", 4, least=2)
    entry = bench.entries["backfill"]
    bench.scheduler.put(replace(entry, grant=entry.grant.as_loan()))
    bench.waits("job", 4, priority=priority)
    view = View(bench.scheduler, NOW)
    (need,) = view.needs("job")
    assert [holding.loan for holding in view.holdings("job", need)] == [returned]


def test_workloads_are_active_until_they_are_tried_and_again_once_quota_is_freed():
    bench = Bench(q=queue(2), other=queue(0))
    readout = Readout(bench.scheduler)
    bench.runs("small", 1)
    bench.runs("tiny", 1)
    bench.waits("job", 2)
    assert readout.untried("q") == 1
    bench.decide()
    assert readout.untried("q") == 0
    bench.waits("neighbour", 2, "other")
    assert (readout.untried("q"), readout.untried("other")) == (0, 1)
    bench.scheduler.remove("tiny")
    assert readout.untried("q") == 1
    bench.decide()
    assert readout.untried("q") == 0
