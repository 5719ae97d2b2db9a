CONFIGURATION = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}
RECLAIMING = {"preemption": {"reclaimWithinCohort": "Any"}}


async def test_a_borrower_shrinks_to_leave_another_its_fair_share(team):
    await team.queue("pool", cpu=6, cohort="all")
    await team.queue("left", cohort="all", **RECLAIMING)
    await team.queue("right", cohort="all", **RECLAIMING)
    await team.is_active("right")
    await team.start("first", 6, minimum=1, queue="left")
    await team.submit("second", 3, queue="right")
    await team.runs(first=3, second=3)
    assert (team.pods_ever("first"), team.peak_cpu) == (6, 6)


async def test_a_heavier_queue_preempts_a_lighter_one(team):
    await team.queue("pool", cpu=3, cohort="all")
    await team.queue("light", cohort="all", fairSharing={"weight": 1})
    await team.queue("heavy", cohort="all", fairSharing={"weight": 10}, **RECLAIMING)
    await team.start("first", 2, queue="light")
    await team.submit("second", 3, queue="heavy")
    await team.has("first", "Preempted", reason="InCohortFairSharing")
    await team.runs(first=0, second=3)
