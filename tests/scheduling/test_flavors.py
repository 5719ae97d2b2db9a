"""Which flavor a Workload gets."""

import pytest

from tests.scheduling.bench import LOWER, RECLAIM, Bench, queue
from tidegate.api.cluster_queue import FlavorFungibility
from tidegate.api.codec import parse
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import Demand, FlavorGroup, Placement, PodSet, QueueRules, Quota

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


def two_groups(cpu, gpu):
    """Flavors are named KIND-ZONE, and given with their quotas."""

    def group(resource, quotas):
        return FlavorGroup((resource,), {n: ResourceFlavorSpec(node_labels={"zone": n[4:]}) for n in quotas})

    quotas = {(name, name[:3]): Quota(amount) for name, amount in (cpu | gpu).items()}
    bench = Bench(q=QueueRules(groups=(group("cpu", cpu), group("gpu", gpu)), quotas=quotas))
    bench.put("job", "q", Demand((PodSet((("cpu", 1), ("gpu", 1)), 1, 1),)))
    bench.decide()
    return bench


@pytest.mark.parametrize("gpu", [{"gpu-west": 1}, {"gpu-east": 0, "gpu-west": 1}])
def test_the_flavors_of_two_resource_groups_agree_on_their_labels(gpu):
    bench = two_groups({"cpu-east": 1, "cpu-west": 1}, gpu)
    assert {flavor for flavor, _ in bench.entries["job"].elastic_unit} == {"cpu-west", "gpu-west"}


@pytest.mark.parametrize(
    ("cpu", "reason", "words"),
    [({}, "NoMatchingFlavor", "node labels go together"), ({"cpu-west": 0}, "ExceedsMaxQuota", "cpu-west")],
)
def test_a_workload_is_told_when_only_contradicting_flavors_have_room(cpu, reason, words):
    wait = two_groups({"cpu-east": 1} | cpu, {"gpu-west": 1}).why("job")
    assert (wait.reason, words in wait.message) == (reason, True)


def test_a_workload_does_not_borrow_in_one_resource_group_if_that_keeps_it_from_reclaiming_in_another():
    def rules(cpu, theirs, ours):
        flavors = dict.fromkeys(("theirs", "ours"), ResourceFlavorSpec())
        groups = FlavorGroup(("cpu",), {"any": ResourceFlavorSpec()}), FlavorGroup(("gpu",), flavors)
        quotas = {("any", "cpu"): Quota(cpu), ("theirs", "gpu"): Quota(theirs), ("ours", "gpu"): Quota(ours)}
        return QueueRules(cohort="all", groups=groups, quotas=quotas, preemption=RECLAIM)

    bench = Bench(q=rules(1000, 0, 1), other=rules(0, 1, 0))
    bench.runs("borrower", 1, "other")
    bench.put("job", "q", Demand((PodSet((("cpu", 1000), ("gpu", 1)), 1, 1),)))
    assert bench.settle() == {"job": 1}
    assert ("ours", "gpu") in bench.entries["job"].elastic_unit


def test_a_workload_takes_a_free_flavor_if_it_may_not_preempt_for_an_earlier_one_beside_what_it_borrows():
    def rules(cpu, ours, theirs):
        flavors = dict.fromkeys(("ours", "theirs"), ResourceFlavorSpec())
        groups = FlavorGroup(("gpu",), flavors), FlavorGroup(("cpu",), {"any": ResourceFlavorSpec()})
        quotas = {("ours", "gpu"): Quota(ours), ("theirs", "gpu"): Quota(theirs), ("any", "cpu"): Quota(cpu)}
        eager = FlavorFungibility(when_can_preempt="MayStopSearch")
        return QueueRules(cohort="all", groups=groups, quotas=quotas, preemption=RECLAIM, fungibility=eager)

    bench, demand = Bench(q=rules(0, 1, 0), other=rules(2, 0, 1)), Demand((PodSet((("cpu", 1), ("gpu", 1)), 1, 1),))
    bench.put("borrower", "other", demand)
    bench.decide()
    bench.put("job", "q", demand)
    assert bench.decide() == {"job": 1}
    assert ("theirs", "gpu") in bench.entries["job"].elastic_unit
