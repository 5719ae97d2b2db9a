"""Stopping queues and Workloads, admission checks, and Workloads that users make."""

import pytest

from tests.support.team import container
from tidegate.api.names import MAX_EXEC_TIME_LABEL, PREBUILT_WORKLOAD_LABEL

SOME_TIME = "2026-01-01T00:00:00Z"
TEMPLATE = {"spec": {"restartPolicy": "Never", "containers": [container(cpu=1)]}}


@pytest.mark.parametrize("kind", ["ClusterQueue", "LocalQueue"])
async def test_a_held_queue_admits_nobody_and_a_drained_one_stops_its_jobs(team, kind):
    await team.queue(cpu=2)
    await team.start("early")
    await team.edit(kind, "main", spec={"stopPolicy": "Hold"})
    await team.is_active(kind=kind, status="False", reason="Stopped")
    await team.enqueue("late")
    await team.runs(early=1, late=0)

    await team.edit(kind, "main", spec={"stopPolicy": "HoldAndDrain"})
    await team.has("early", "Evicted", reason=f"{kind}Stopped")
    await team.runs(early=0)
    await team.edit(kind, "main", spec={"stopPolicy": "None"})
    await team.runs(early=1, late=1)


async def test_a_deleted_queue_stays_until_its_last_job_is_done(team):
    await team.queue(cpu=1)
    await team.start("work", completions=1)
    await team.until(lambda: team.get("ClusterQueue", "main").metadata.finalizers, "a finalizer")
    await team.delete("main", "ClusterQueue")
    await team.is_active(kind="ClusterQueue", status="False", reason="Terminating")
    await team.end_pods("work", 1)
    await team.until(lambda: not team.get("ClusterQueue", "main"), "the queue to go")


async def test_a_job_is_deactivated_at_its_time_limit(team):
    await team.queue(cpu=1)
    await team.submit("slow", labels={MAX_EXEC_TIME_LABEL: "2"})
    await team.is_told("slow", "Stopped", "maximum", "2 s")
    await team.runs(slow=0)
    await team.until(lambda: team.workload("slow").spec["active"] is False, "deactivation")


@pytest.fixture
async def answer(team):
    """A queue behind an admission check, and a way to answer for it."""
    active = {"type": "Active", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": SOME_TIME}
    await team.create("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"})
    await team.edit("AdmissionCheck", "budget", status={"conditions": [active]})
    await team.queue(cpu=2, admissionChecksStrategy={"admissionChecks": [{"name": team.own("budget")}]})

    def asked(job):
        checks = team.workload(job).status.get("admissionChecks", ())
        return team.granted(job) and [check["state"] for check in checks] == ["Pending"]

    async def answer(job, state, **more):
        await team.until(lambda: team.workload(job) and asked(job), f"{job} to hold quota and await its check")
        check = {"name": team.own("budget"), "state": state, "message": "", "lastTransitionTime": SOME_TIME} | more
        await team.edit("Workload", job, status={"admissionChecks": [check]})

    return answer


async def test_a_job_holds_its_quota_until_its_check_is_ready_and_gets_the_checks_updates(team, answer):
    await team.submit("checked", 2)
    await team.has("checked", "QuotaReserved")
    await team.enqueue("behind")
    assert team.pods_ever("checked") == 0
    await answer("checked", "Ready", podSetUpdates=[{"name": "main", "labels": {"paid-by": "lab"}}])
    await team.runs(checked=2)
    assert team.pods("checked")[0].metadata.labels["paid-by"] == "lab"


async def test_a_check_that_says_retry_is_asked_again(team, answer):
    await team.submit("checked")
    await answer("checked", "Retry", requeueAfterSeconds=1)
    await team.until(lambda: team.workload("checked").status.get("schedulingStats"), "an eviction")
    await answer("checked", "Ready")
    await team.runs(checked=1)


async def test_a_check_that_rejects_deactivates_the_workload(team, answer):
    await team.submit("checked")
    await answer("checked", "Rejected")
    await team.until(lambda: not team.workload("checked").spec["active"] and not team.granted("checked"), "rejection")
    assert team.pods_ever("checked") == 0


async def test_a_workload_without_a_job_gets_quota_for_each_pod_set(team):
    await team.queue(cpu=5)
    pod_sets = [{"name": "driver", "count": 2}, {"name": "workers", "count": 6, "minCount": 1}]
    await team.create(
        "Workload", "bare", spec={"queueName": "main", "podSets": [each | {"template": TEMPLATE} for each in pod_sets]}
    )
    await team.has("bare", "Admitted")
    assignments = team.workload("bare").status["admission"]["podSetAssignments"]
    assert [(each["name"], each["count"]) for each in assignments] == [("driver", 2), ("workers", 3)]


@pytest.fixture
async def prebuilt(team):
    await team.queue(cpu=8)
    pod_set = {"name": "main", "count": 2, "template": TEMPLATE}
    await team.create("Workload", "ticket", spec={"queueName": "main", "podSets": [pod_set]})
    await team.has("ticket", "Admitted")
    return {PREBUILT_WORKLOAD_LABEL: "ticket"}


async def test_a_prebuilt_workload_serves_its_job_and_no_other(team, prebuilt):
    await team.start("holder", 2, labels=prebuilt)
    await team.submit("stowaway", 2, labels=prebuilt)
    await team.until(lambda: any("ticket" in event.message for event in team.events("stowaway")), "an Event")
    assert (team.pods_ever("stowaway"), len(team.all("workloads"))) == (0, 1)


async def test_a_job_larger_than_its_prebuilt_workload_does_not_start(team, prebuilt):
    await team.submit("greedy", 5, labels=prebuilt)
    await team.has("ticket", "Finished", reason="OutOfSync")
    assert team.pods_ever("greedy") == 0


async def test_a_deleted_workload_is_made_again_with_the_whole_template(team):
    await team.queue(cpu=0)
    env = [{"name": "DATA", "value": "/data"}]
    await team.enqueue("job", pod={"containers": [container(cpu=1) | {"env": env}]})
    first = team.workload("job").metadata.uid
    await team.delete("job", "Workload")
    await team.until(lambda: (found := team.workload("job")) and found.metadata.uid != first, "a new Workload")
    assert team.workload("job").spec["podSets"][0]["template"]["spec"]["containers"][0]["env"] == env
