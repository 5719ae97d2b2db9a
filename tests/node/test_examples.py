"""The Pods and the Deployment that the examples and the manual show, as real containers."""

from tests.node.examples import apply, read_example, read_from_manual
from tests.node.machine.images import IDLE_IMAGE


async def run(team, **counts):
    """Wait until this many pods run for each name, and no other pod is left but those that wait for quota."""

    def look():
        started = [pod for pod in team.all("pods") if not pod.spec.get("schedulingGates")]
        running = [pod.metadata.name.split("-")[0] for pod in started if pod.status["phase"] == "Running"]
        return len(started) == sum(counts.values()) and {name: running.count(name) for name in counts} == counts

    await team.until(look, f"pods {counts}")


async def test_a_notebook_a_served_model_and_a_job_share_gpus_as_their_example_says(team):
    await apply(team, read_example("shared-gpus.yaml", IDLE_IMAGE))
    try:
        await run(team, notebook=1, model=2, training=5)
        await team.kubectl("scale", "deployment/model", "--replicas=4")
        await run(team, notebook=1, model=4, training=3)
        await team.kubectl("delete", "pod/notebook")
        await run(team, model=4, training=4)
        assert not team.get("Job", "training").status.get("failed")
    finally:
        await team.kubectl("delete", "deployments,jobs,pods", "--all", "--wait=false")


async def test_the_pod_group_of_the_manual_waits_whole_runs_and_gives_its_quota_back(team):
    pods = read_from_manual("pods.md", "A pod group", IDLE_IMAGE)
    for pod in pods:
        (container,) = pod["spec"]["containers"]
        container["command"] = ["true"]
        requests = container["resources"]["requests"]
        requests["cpu"] = f"{100 * requests['cpu']}m"  # a tenth, since the node may have only two cores

    await team.queue(cpu="200m")
    await apply(team, pods)
    await team.waits("ring")
    assert [bool(pod.spec.get("schedulingGates")) for pod in team.all("pods")] == [True, True]

    await team.set_cpu("300m")
    await team.has("ring", "Finished", reason="Succeeded")
    await team.shows("ClusterQueue", "main", "status", admittedWorkloads=0)
