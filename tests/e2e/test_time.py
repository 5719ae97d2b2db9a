from tests.e2e.test_answers import tidegate
from tests.support.team import PREEMPTING
from tidegate.api.names import BACKFILL_ANNOTATION, MAX_EXEC_TIME_LABEL

CONFIGURATION = {"admissionFairSharing": {"usageHalfLifeTime": "10s", "usageSamplingInterval": "1s"}}


async def test_a_reservation_is_told_lent_and_kept(team):
    await team.queue(cpu=4, reserveAfterSeconds=2)
    await team.start("first", 2, completions=2, labels={MAX_EXEC_TIME_LABEL: "3600"})
    await team.enqueue("big", 4)

    def reason():
        return next(each["message"] for each in team.workload("big").status["conditions"] if each["status"] == "False")

    await team.until(lambda: "It holds the reservation" in reason(), "the condition to follow the time")
    await team.start("filler", 2, annotations={BACKFILL_ANNOTATION: "true"})
    estimate = (await tidegate(team, "why", "big", "-ojson"))["estimate"]
    assert (estimate["restsOn"], f"to start by {estimate['start']}" in reason()) == (["limit"], True)
    await team.end_pods("first", 2)
    await team.runs(big=4, filler=0)
    assert team.peak_cpu == 4


async def test_a_preemptor_goes_on_by_itself_and_usage_shows_in_the_status(team):
    by_usage = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    await team.queue(cpu=1, minRunSeconds=3, admissionScope=by_usage, **PREEMPTING)
    await team.start("low", priority=-1)
    await team.start("high")
    stated = (await team.client.get(team.path("LocalQueue", "main")))["status"]["fairSharing"]
    assert stated["admissionFairSharingStatus"]["consumedResources"]["cpu"].endswith("m")
