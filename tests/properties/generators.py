"""Random cohort trees, limits, policies and demands."""

from fractions import Fraction

from tidegate.api.cluster_queue import BorrowWithinCohort, FlavorFungibility, Preemption
from tidegate.api.resource_flavor import ResourceFlavorSpec
from tidegate.scheduling.demand import Demand, PodSet
from tidegate.scheduling.quota import Quota
from tidegate.scheduling.rules import CohortRules, Group, Policy, QueueRules

STRATEGIES = ("LessThanOrEqualToFinalShare", "LessThanInitialShare")
SEARCHES = ("MayStopSearch", "TryNextFlavor")


def policy(chance):
    return Policy(chance.choice([(), (), (), STRATEGIES, STRATEGIES, STRATEGIES[:1], STRATEGIES[1:]]))


def group(chance):
    flavors = chance.choice([("a",), ("a",), ("a", "b")])
    return Group(chance.choice([("cpu",), ("cpu", "gpu")]), dict.fromkeys(flavors, ResourceFlavorSpec()))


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
