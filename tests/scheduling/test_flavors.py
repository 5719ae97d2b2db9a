"""Which flavor a Workload gets."""

import pytest

from tests.scheduling.bench import LOWER, Bench, queue
from tidegate.api.codec import parse
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.demand import Demand, Placement, PodSet

NORTH = {"nodeLabels": {"zone": "north"}}
TAINTED = {"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]}
IN_NORTH, IN_SOUTH = (("zone", "In", ("north",)),), (("zone", "In", ("south",)),)
TRY_ON = {"when_can_borrow": "TryNextFlavor"}


@pytest.mark.parametrize(
    ("first", "placement", "flavor"),
    [
        (NORTH, Placement(), "first"),
        (NORTH, Placement(selector=(("zone", "south"),)), "second"),
        (NORTH, Placement(selector=(("disk", "ssd"),)), "first"),
        (NORTH, Placement(affinity=(IN_SOUTH,)), "second"),
        (NORTH, Placement(affinity=(IN_SOUTH, IN_NORTH)), "first"),
        (TAINTED, Placement(), "second"),
        (TAINTED, Placement(tolerations=(("spot", "Exists", "", ""),)), "first"),
        (TAINTED | {"tolerations": [{"key": "spot", "operator": "Exists"}]}, Placement(), "first"),
        ({"nodeTaints": [{"key": "spot", "effect": "PreferNoSchedule"}]}, Placement(), "first"),
    ],
)
def test_pods_get_the_first_flavor_that_they_can_run_on(first, placement, flavor):
    bench = Bench(q=queue({"first": 1, "second": 1}, specs={"first": parse(ResourceFlavorSpec, first)}))
    bench.waits("job", 1, placement=placement)
    bench.decide()
    assert bench.flavor_of("job") == flavor


def test_a_later_flavor_at_full_size_beats_an_earlier_one_at_less():
    bench = Bench(q=queue({"first": 3, "second": 8}))
    bench.waits("job", 8, least=2)
    assert (bench.decide(), bench.flavor_of("job")) == ({"job": 8}, "second")


def test_pod_sets_that_do_not_fit_one_flavor_together_take_one_each():
    bench = Bench(q=queue({"first": 3, "second": 3}))
    bench.put("job", "q", Demand((PodSet((("cpu", 1000),), 2, 2),) * 2))
    bench.decide()
    assert bench.decisions[0].units == ({("first", "cpu"): 1000}, {("second", "cpu"): 1000})


@pytest.mark.parametrize(
    ("first", "second", "search", "flavor"),
    [
        ("borrow", "free", {}, "first"),
        ("borrow", "free", TRY_ON, "second"),
        ("borrow", "borrow", TRY_ON, "first"),
        ("preempt", "free", {}, "second"),
        ("preempt", "borrow", {}, "second"),
        ("preempt", "preempt", {}, "first"),
        ("preempt", "free", {"when_can_preempt": "MayStopSearch"}, "first"),
        ("full", "free", {"when_can_preempt": "MayStopSearch"}, "second"),
        ("preempt", "borrow", TRY_ON, "second"),
        ("borrow", "preempt", TRY_ON | {"preference": "BorrowingOverPreemption"}, "first"),
        ("borrow", "preempt", TRY_ON | {"preference": "PreemptionOverBorrowing"}, "second"),
    ],
)
def test_fungibility_says_how_far_to_look(first, second, search, flavor):
    ways = {"first": first, "second": second}
    own = {name: 0 if way == "borrow" else 2 for name, way in ways.items()}
    bench = Bench(q=queue(own, search=search, preemption=LOWER), lender=queue({n: 2 - own[n] for n in own}))
    for name, way in ways.items():
        if way in ("preempt", "full"):
            bench.runs(f"on {name}", 2, flavor=name, priority=9 if way == "full" else 0)
    bench.waits("job", 2, priority=5)
    bench.decide()
    assert bench.flavor_of("job") == flavor
