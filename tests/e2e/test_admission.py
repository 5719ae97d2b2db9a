"""Jobs wait for quota, get it in order, and give it back."""

from tests.support.team import container, next_second


async def test_a_job_is_suspended_admitted_and_finished_with_one_workload(team):
    await team.queue(cpu=2)
    created = await team.submit("work", 2, completions=2)
    assert created["spec"]["suspend"] is True

    await team.runs(work=2)
    await team.has("work", "Admitted")
    assert team.pods("work")[0].metadata.labels["kueue.x-k8s.io/cluster-queue-name"] == team.own("main")
    await team.is_charged(2)

    await team.end_pods("work", 2)
    await team.has("work", "Finished", reason="Succeeded")
    await team.is_charged(0)
    (workload,) = team.all("workloads")
    assert workload.metadata.labels["kueue.x-k8s.io/job-uid"] == created["metadata"]["uid"]
    await team.is_told("work", "Started", team.own("main"))


async def test_a_waiting_job_is_told_what_it_lacks_and_starts_as_pods_finish(team):
    await team.queue(cpu=9)
    await team.start("first", 6, completions=6)
    reason = await team.enqueue("second", 7)
    assert reason["reason"] == "WaitingForQuota"
    assert all(word in reason["message"] for word in ("cpu", "7", "3"))
    await team.is_told("second", "Pending", reason["message"])
    assert reason["message"] in await team.kubectl("describe", "job", "second")
    for kind in ("ClusterQueue", "LocalQueue"):
        await team.shows(kind, "main", "status", pendingWorkloads=1, admittedWorkloads=1, allocated={"cpu": "6"})
    await team.shows("ClusterQueue", "main", "status", idle={"cpu": "3"})

    await team.end_pods("first", 4)
    await team.runs(first=2, second=7)
    assert team.peak_cpu == 9


async def test_a_failed_job_and_a_deleted_one_give_their_quota_back(team):
    await team.queue(cpu=1)
    await team.start("fails", backoffLimit=0)
    await team.submit("deleted")
    await team.end_pods("fails", 1, "Failed")
    await team.has("fails", "Finished", reason="Failed")
    await team.runs(deleted=1)

    await team.submit("last")
    await team.delete("deleted")
    await team.runs(last=1)
    await team.until(lambda: not team.workload("deleted"), "the deleted Job's Workload to go")
    assert team.peak_cpu == 1


async def test_the_higher_priority_goes_first_from_either_kind_of_class(team):
    await team.queue(cpu=0)
    await team.create("PriorityClass", "pods-high", value=50, preemptionPolicy="Never")
    await team.submit("low", priority=1)
    await team.submit("high", priority=90)
    await team.submit("middle", pod={"priorityClassName": team.own("pods-high")})
    for job in ("low", "high", "middle"):
        await team.waits(job)
    await team.set_cpu(1)
    await team.runs(high=1, middle=0, low=0)
    await team.set_cpu(2)
    await team.runs(high=1, middle=1, low=0)


async def test_strict_fifo_holds_a_small_job_back_and_best_effort_lets_it_pass(team):
    await team.queue(cpu=3, queueingStrategy="StrictFIFO")
    await team.start("running", 2)
    await team.enqueue("big", 3)
    await next_second()
    await team.submit("small", 1)
    await team.shows("ClusterQueue", "main", "status", pendingWorkloads=2, admittedWorkloads=1)
    assert team.granted("small") == 0
    await team.edit("ClusterQueue", "main", spec={"queueingStrategy": "BestEffortFIFO"})
    await team.runs(running=2, big=0, small=1)


async def test_a_pod_is_charged_as_the_scheduler_would_count_it(team):
    await team.queue(cpu=20)
    await team.create("LimitRange", "defaults", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": 2}}]})
    await team.create("RuntimeClass", "vm", handler="vm", overhead={"podFixed": {"cpu": "500m"}})
    await team.is_active()
    pod = {
        "runtimeClassName": team.own("vm"),
        "initContainers": [container("fetch", cpu=4), container("sidecar", cpu=1) | {"restartPolicy": "Always"}],
        "containers": [container("defaulted"), container("limited") | {"resources": {"limits": {"cpu": 3}}}],
    }
    await team.start("work", 2, pod=pod)
    await team.is_charged(13)  # twice (1 + 2 + 3, which is more than 4, + 0.5)


async def test_a_job_waits_for_its_missing_queue_and_says_so(team):
    await team.submit("early", queue="late")
    await team.is_told("early", "Pending", "LocalQueue", "late")
    await team.queue("late", cpu=1)
    await team.runs(early=1)


async def test_a_job_waits_for_its_missing_priority_class_and_says_so(team):
    await team.queue(cpu=1)
    await team.submit("early", labels={"kueue.x-k8s.io/priority-class": team.own("late")})
    await team.until(lambda: any(team.own("late") in event.message for event in team.events("early")), "an Event")
    await team.runs(early=0)
    await team.create("WorkloadPriorityClass", "late", value=7)
    await team.runs(early=1)
    assert team.workload("early").spec["priority"] == 7


async def test_a_queue_admits_only_the_namespaces_that_it_selects(team):
    await team.queue(cpu=1, namespaceSelector={"matchLabels": {"paid": "true"}})
    assert "namespace" in (await team.enqueue("work"))["message"].lower()
    await team.client.patch(f"/api/v1/namespaces/{team.namespace}", {"metadata": {"labels": {"paid": "true"}}})
    await team.runs(work=1)


async def test_the_default_local_queue_takes_jobs_that_name_none(team):
    await team.queue("default", cpu=1)
    await team.is_active("default")
    await team.submit("anonymous", 2, minimum=1, queue=None)
    await team.runs(anonymous=1)
    assert team.workload("anonymous").spec["queueName"] == "default"


async def test_jobs_spill_to_the_next_flavor_and_lose_its_labels_when_stopped(team):
    spot = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
    await team.create("ResourceFlavor", "reserved", spec={"nodeLabels": {"market": "reserved"}})
    await team.create("ResourceFlavor", "spot", spec={"nodeLabels": {"market": "spot"}, "tolerations": [spot]})
    await team.queue(resourceGroups=team.quota(reserved={"cpu": 2}, spot={"cpu": 2}))
    await team.start("first", 2)
    await team.start("second", 2)
    assert team.pods("first")[0].spec["nodeSelector"] == {"market": "reserved"}
    assert team.pods("second")[0].spec["nodeSelector"] == {"market": "spot"}
    assert spot in team.pods("second")[0].spec["tolerations"]

    await team.edit("Workload", "second", spec={"active": False})

    def restored():
        return not any(map(team.get("Job", "second").spec["template"]["spec"].get, ("nodeSelector", "tolerations")))

    await team.until(restored, "the template to be as its user wrote it")


async def test_a_queue_with_a_missing_flavor_is_inactive_until_it_exists(team):
    await team.queue(resourceGroups=team.quota(late={"cpu": 1}))
    await team.submit("work")
    await team.is_active(kind="ClusterQueue", status="False", reason="FlavorNotFound")
    await team.create("ResourceFlavor", "late")
    await team.runs(work=1)


async def test_workloads_can_be_selected_by_cluster_queue(team):
    await team.queue(cpu=1)
    await team.start("runs")
    await team.enqueue("waits")
    selector = {"fieldSelector": f"status.admission.clusterQueue={team.own('main')}"}
    (found,) = (await team.client.get(team.path("Workload"), params=selector))["items"]
    assert found["metadata"]["name"] == team.workload("runs").metadata.name
