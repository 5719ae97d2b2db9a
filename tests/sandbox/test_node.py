import pytest

from tests.support.team import container, new_team
from tests.support.view import World
from tidegate.sandbox.node import NEVER_READY, RUN_SECONDS, STOP_SECONDS


@pytest.fixture
async def team(plane):
    world = World(plane, queues=False)
    async with new_team(world) as fresh:
        yield fresh
    await world.close()


async def test_pods_are_scheduled_run_for_their_time_and_complete_their_job(team):
    await team.submit("work", 2, completions=2, queue=None, behaviour={RUN_SECONDS: "0.1"})
    await team.shows("Job", "work", "status", succeeded=2)
    await team.until(lambda: any(event.reason == "Scheduled" for event in team.all("events")), "the scheduler's word")


async def test_a_pod_gets_a_node_with_the_labels_and_devices_that_it_asks_for(team):
    on_spot = {"matchExpressions": [{"key": "market", "operator": "In", "values": ["spot"]}]}
    devices = {"nvidia.com/gpu": 8, "example.com/fpga": 1}
    pod = {
        "nodeSelector": {"zone": "north"},
        "affinity": {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_spot]}}
        },
        "containers": [container() | {"resources": {"limits": devices}}],
    }
    await team.start("picky", queue=None, pod=pod)
    node = await team.client.get(f"/api/v1/nodes/{team.pods('picky')[0].spec['nodeName']}")
    assert {"zone": "north", "market": "spot"}.items() <= node["metadata"]["labels"].items()


async def test_annotations_keep_a_pod_pending_or_slow_to_stop(team):
    await team.submit("stuck", queue=None, behaviour={NEVER_READY: "true"})
    await team.start("slow", queue=None, behaviour={STOP_SECONDS: "600"})
    await team.start("quick", queue=None, behaviour={RUN_SECONDS: "not a number"})
    await team.delete("slow")
    await team.runs(quick=1)
    await team.until(lambda: not team.pods("slow"), "slow's pod to be deleted")
    await team.delete("quick")
    await team.until(lambda: len(team.all("pods")) == 2, "quick's pod to go")
    phases = {pod.metadata.labels["job-name"]: pod.status["phase"] for pod in team.all("pods")}
    assert phases == {"stuck": "Pending", "slow": "Running"}


async def test_kubectl_shows_a_running_pod_as_ready(team):
    await team.start("work", queue=None)
    await team.until(lambda: team.pods("work")[0].status["phase"] == "Running", "its pod to run")
    assert (await team.kubectl("get", "pods", "--no-headers")).split()[1:3] == ["1/1", "Running"]


async def test_a_gated_pod_gets_a_node_for_the_selector_that_it_is_started_with(team):
    gated = {"containers": [container()], "schedulingGates": [{"name": "example.com/wait"}]}
    await team.client.create(team.path("Pod"), {"metadata": {"name": "late"}, "spec": gated})
    await team.edit("Pod", "late", spec={"schedulingGates": None, "nodeSelector": {"zone": "south"}})
    await team.until(lambda: [pod.status["phase"] for pod in team.all("pods")] == ["Running"], "the pod to run")
