"""Usage, from the submitter's request to the report."""

from tests.e2e.test_answers import tidegate
from tests.support.team import next_second
from tidegate.api.names import QUEUE_LABEL, SUBMITTER_ANNOTATION
from tidegate.api.timestamps import to_seconds


async def test_the_submitter_cannot_be_forged(team):
    await team.queue(cpu=1)
    await team.kubectl("create", "role", "user", "--verb=*", "--resource=jobs")
    await team.kubectl("create", "rolebinding", "user", "--role=user", "--user=user1", "--user=user2")

    async def submitter_after(user, *words, **more):
        await team.kubectl(f"--as={user}", *words, **more)
        return (await team.client.get(team.path("Job", "job")))["metadata"]["annotations"].get(SUBMITTER_ANNOTATION)

    forged = team.manifest("job", 2, annotations={SUBMITTER_ANNOTATION: "other"})
    assert await submitter_after("user1", "create", "-f-", manifest=forged) == "user1"
    await team.until(lambda: team.workload("job"), "its Workload")
    assert team.workload("job").metadata.annotations[SUBMITTER_ANNOTATION] == "user1"
    forge = "annotate", "--overwrite", "job/job", f"{SUBMITTER_ANNOTATION}=other"
    assert await submitter_after("user2", *forge) == "user1"
    assert await submitter_after("user2", "annotate", "job/job", f"{SUBMITTER_ANNOTATION}-") == "user1"
    await submitter_after("user2", "label", "job/job", f"{QUEUE_LABEL}-")
    await submitter_after("user2", *forge)
    assert await submitter_after("user2", "label", "job/job", f"{QUEUE_LABEL}=main") == "user2"


async def test_a_finished_job_is_in_the_report_and_in_the_log(team, controller):
    await team.queue(cpu=2)
    await team.start("job", 2, completions=2)
    await next_second()
    await team.end_pods("job", 2)
    await team.has("job", "Finished")
    await team.until(lambda: not team.workload("job").metadata.finalizers, "its finalizer to go")
    usage = team.workload("job").status["usage"]
    seconds, lasted = int(usage["resources"][0]["seconds"]), to_seconds(usage["until"]) - to_seconds(usage["since"])
    assert 1 <= lasted <= seconds <= 2 * lasted
    (row,) = (await tidegate(team, "usage", "--since=1h", "--by=job,flavor", "-ojson"))["rows"]
    assert row["group"] == {"job": f"{team.namespace}/job", "flavor": team.own("standard")}
    assert row["resourceSeconds"] == {"cpu": seconds}
    (line,) = [line for line in controller.log().splitlines() if team.workload("job").metadata.uid in line]
    assert "workload usage" in line
    assert f"'seconds': '{seconds}'" in line
