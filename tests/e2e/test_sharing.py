"""Preemption within a queue, and borrowing and reclaiming within a cohort."""

from tests.support.team import PREEMPTING
from tidegate.sandbox.node import STOP_SECONDS

RECLAIMING = {"preemption": {"reclaimWithinCohort": "Any"}}


async def test_the_lowest_priority_is_preempted_is_told_by_whom_and_comes_back(team):
    await team.queue(cpu=4, **PREEMPTING)
    await team.start("lowest", 2, priority=10, behaviour={STOP_SECONDS: "1.5"})
    await team.start("middle", 2, priority=20)
    await team.submit("urgent", 2, priority=90)
    await team.has("lowest", "Preempted", reason="InClusterQueue")
    await team.runs(lowest=0, middle=2, urgent=2)
    await team.is_told("lowest", "Stopped", "urgent")

    await team.delete("urgent")
    await team.runs(lowest=2, middle=2)
    assert (team.pods_ever("middle"), team.peak_cpu) == (2, 4)


async def test_without_a_policy_nobody_is_preempted(team):
    await team.queue(cpu=1)
    await team.start("low", priority=10)
    assert (await team.enqueue("urgent", priority=90))["reason"] == "WaitingForQuota"
    assert not team.workload("low").condition("Evicted")


async def test_a_queue_borrows_idle_quota_and_the_owner_reclaims_it(team):
    await team.queue("owner", cpu=3, cohort="both", **RECLAIMING)
    await team.queue("guest", cpu=1, cohort="both")
    await team.start("borrower", 4, queue="guest", priority=90)
    await team.submit("rightful", 2, queue="owner", priority=10)
    await team.has("borrower", "Preempted", reason="InCohortReclamation")
    await team.runs(borrower=0, rightful=2)
    assert team.peak_cpu == 4


async def test_a_guarantee_is_never_lent_and_a_capability_never_passed(team):
    await team.queue("lender", cpu={"nominalQuota": 6, "guarantee": 2}, cohort="all")
    await team.queue("capped", cpu={"nominalQuota": 1, "capability": 2}, cohort="all")
    await team.queue("greedy", cpu=0, cohort="all")
    await team.is_active("greedy")
    await team.start("first", 9, minimum=1, gets=2, queue="capped")
    await team.start("second", 9, minimum=1, gets=3, queue="greedy")
    await team.shows("ClusterQueue", "lender", "status", idle={"cpu": "2"})
    assert team.peak_cpu == 5


async def test_quota_flows_through_a_tree_of_cohorts_up_to_a_borrowing_limit(team):
    limited = team.quota(standard={"cpu": {"nominalQuota": 0, "borrowingLimit": 2}})
    await team.create("Cohort", "company", spec={"resourceGroups": team.quota(standard={"cpu": 10})})
    await team.create("Cohort", "lab", spec={"parentName": team.own("company"), "resourceGroups": limited})
    await team.queue(cpu=1, cohort="lab")
    await team.start("wide", 9, minimum=1, gets=3)
    await team.shows("ClusterQueue", "main", "status", allocated={"cpu": "3"}, idle={"cpu": "0"})


async def test_spare_quota_goes_to_the_queue_of_higher_priority(team):
    await team.create("WorkloadPriorityClass", "gold", value=100)
    await team.queue("pool", cpu=0, cohort="all")
    await team.queue("plain", cohort="all")
    await team.queue("gold", cohort="all", priorityClassName=team.own("gold"))
    await team.enqueue("older", queue="plain", priority=90)
    await team.enqueue("privileged", queue="gold", priority=10)
    await team.set_cpu(1, "pool")
    await team.runs(privileged=1, older=0)
