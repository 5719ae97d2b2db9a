"""Random cohort trees, limits, policies and demands."""

from fractions import Fraction

from tidegate.api.cluster_queue import BorrowWithinCohort, FlavorFungibility, Preemption
from tidegate.api.pod import Taint
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling import CohortRules, Demand, FlavorGroup, Placement, PodSet, Policy, QueueRules, Quota

STRATEGIES = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")
SEARCHES = ("MayStopSearch", "TryNextFlavor")


def policy(chance):
    return Policy(chance.choice([(), (), (), STRATEGIES, STRATEGIES, STRATEGIES[:1], STRATEGIES[1:]]))


def group(chance):
    flavors = chance.choice([("a",), ("a",), ("a", "b")])
    return FlavorGroup(chance.choice([("cpu",), ("cpu", "gpu")]), dict.fromkeys(flavors, ResourceFlavorSpec()))


def quotas(chance, group, most):
    def quota():
        nominal = chance.randint(0, most)
        borrowing, lending = chance.randint(0, 6), chance.randint(0, nominal)
        return Quota(nominal, chance.choice([None, None, borrowing]), chance.choice([None, None, lending]))

    return {(flavor, resource): quota() for flavor in group.flavors for resource in group.resources}


def weight(chance):
    return chance.choice([Fraction(1), Fraction(1), Fraction(2), Fraction(1, 3), Fraction(0)])


def cohorts(chance, group):
    made = {}
    for number in range(chance.randint(1, 3)):
        own = quotas(chance, group, 4) if chance.random() < 0.4 else {}
        made[f"cohort-{number}"] = CohortRules(parent=chance.choice([*made] or [""]), quotas=own, weight=weight(chance))
    return made


def queue(chance, group, cohorts):
    reclaim = chance.choice(["Never", "LowerPriority", "Any", "Any"])
    borrow = "Never" if reclaim == "Never" else chance.choice(["Never", "LowerPriority"])
    return QueueRules(
        cohort=chance.choice([*cohorts] or [""]),
        groups=(group,),
        quotas=quotas(chance, group, 10),
        weight=weight(chance),
        priority=chance.choice([0, 0, 0, 1]),
        max_wait=chance.choice([None, None, 5]),
        strict=chance.random() < 0.25,
        preemption=Preemption(
            within_cluster_queue=chance.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]),
            reclaim_within_cohort=reclaim,
            borrow_within_cohort=BorrowWithinCohort(policy=borrow, max_priority_threshold=chance.choice([None, 1])),
        ),
        fungibility=FlavorFungibility(
            when_can_borrow=chance.choice(SEARCHES), when_can_preempt=chance.choice(SEARCHES)
        ),
    )


def demand(chance, group):
    resources = sorted(chance.sample(group.resources, chance.randint(1, len(group.resources))))
    wanted = chance.randint(1, 8)
    minimum = chance.choice([wanted, chance.randint(1, wanted)])
    pods = PodSet(tuple((resource, chance.randint(1, 2)) for resource in resources), wanted, minimum)
    return Demand((pods,), chance.randint(0, 3), resizable=chance.random() < 0.6)


def in_steps(chance, demand):
    """The demand, most often with only a few sizes that it can use."""
    steps = chance.choice([(), (2, 4, 8), (1, 3, 7, 9), range(2, 99, 2), range(3, 99, 3)])
    pod_sets = list(demand.pod_sets)
    pod_sets[demand.elastic] = demand.elastic_pods.in_steps(steps)
    return demand._replace(pod_sets=tuple(pod_sets))


def some_sizes(chance, wanted):
    """A value for `tidegate.dev/sizes`."""
    sizes = {wanted, *chance.sample(range(1, wanted + 1), (wanted + 1) // 2)}
    return ",".join(map(str, sizes))


ZONES = ("east", "west")
SPOT = Taint(key="spot", effect="NoSchedule")


def wide_groups(chance):
    """Up to three flavors in each of one or two resource groups, some in a zone and some tainted."""

    def flavors(prefix):
        def spec():
            labels = {"zone": chance.choice(ZONES)} if chance.random() < 0.4 else {}
            return ResourceFlavorSpec(node_labels=labels, node_taints=(SPOT,) * (chance.random() < 0.2))

        return {f"{prefix}{n}": spec() for n in range(chance.randint(1, 3))}

    groups = FlavorGroup(("cpu", "memory"), flavors("c")), FlavorGroup(("gpu",), flavors("g"))
    return groups[: chance.randint(1, 2)]


def wide_demand(chance, groups):
    """One pod set, or a fixed one beside it. Requests vary enough that most demands differ."""

    def pod_set(wanted, minimum):
        resources = sorted(r for group in groups for r in group.resources if r == "cpu" or chance.random() < 0.6)
        selector = (("zone", chance.choice(ZONES)),) * (chance.random() < 0.15)
        placement = Placement(selector, tolerations=(("spot", "Exists", "", ""),) * (chance.random() < 0.6))
        return PodSet(tuple((name, chance.randint(1, 5)) for name in resources), wanted, minimum, placement)

    wanted = chance.randint(1, 8)
    pod_sets = [pod_set(wanted, chance.choice([wanted, chance.randint(1, wanted)]))]
    elastic = 0
    if chance.random() < 0.35:
        elastic = chance.randrange(2)
        pod_sets.insert(1 - elastic, pod_set(1, 1))
    return Demand(tuple(pod_sets), chance.randint(0, 3), resizable=chance.random() < 0.6, elastic=elastic)
