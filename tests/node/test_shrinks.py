"""Which pods a shrink stops, where a real kubelet reports their readiness."""

import asyncio
import contextlib

from tests.node.machine.images import IDLE_IMAGE
from tests.properties.world import INDEX_LABEL
from tests.support.team import PREEMPTING, container, new_team
from tests.support.view import Raw

SHRINKS_OF_EACH_JOB = 5
# The completions of each Job, and the seconds that its pods take to stop. They run side by side, to save time.
JOBS = ((4, 0), (4, 2), (8, 2), (100, 0))
URGENT_POD = {"containers": [container(cpu="20m") | {"image": IDLE_IMAGE}]}


def worker_pod(flags, stop_seconds):
    """A pod that is ready while the folder `flags` has the file INDEX/ready."""
    serve = "cd /flags; mkdir -p $JOB_COMPLETION_INDEX; cd $JOB_COMPLETION_INDEX; touch ready; httpd -p 8080"
    idle = f"trap 'sleep {stop_seconds}; exit 143' TERM; sleep 86400 & wait"
    worker = container(cpu="10m") | {
        "image": IDLE_IMAGE,
        "command": ["sh", "-c", f"{serve}; {idle}"],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 1, "failureThreshold": 1},
        "volumeMounts": [{"name": "flags", "mountPath": "/flags"}],
    }
    volume = {"name": "flags", "hostPath": {"path": str(flags), "type": "DirectoryOrCreate"}}
    return {"containers": [worker], "volumes": [volume]}


def by_index(team):
    return {int(pod.metadata.annotations[INDEX_LABEL]): pod for pod in team.pods("plain")}


def ready_since(team):
    """When each index that is ready became so."""
    conditions = {index: pod.condition("Ready") for index, pod in by_index(team).items()}
    return {index: each["lastTransitionTime"] for index, each in conditions.items() if each.get("status") == "True"}


async def make_index_0_the_last_to_get_ready(team, flags):
    """Kubernetes stops the pod first that has been ready for the shortest time, in whole seconds."""

    def is_last():
        times = ready_since(team)
        return all(times[0] > times[index] for index in times if index != 0)

    flag = flags / "0" / "ready"
    await team.until(lambda: len(ready_since(team)) == 4, "four ready pods")
    while not is_last():
        flag.unlink()
        await team.until(lambda: 0 not in ready_since(team), "index 0 not to be ready")
        flag.touch()
        await team.until(lambda: len(ready_since(team)) == 4, "index 0 to be ready")


async def shrink_and_grow(team, flags, completions, stop_seconds):
    """Have urgent Jobs take two of a Job's four pods again and again. Return how often index 0 was stopped."""
    await team.queue(cpu="40m", **PREEMPTING)
    pod = worker_pod(flags, stop_seconds)
    await team.start("plain", 4, minimum=1, completions=completions, completionMode="Indexed", pod=pod)
    stops_of_index_0 = 0
    for turn in range(SHRINKS_OF_EACH_JOB):
        await make_index_0_the_last_to_get_ready(team, flags)
        before = by_index(team)[0]

        urgent = f"urgent-{turn}"
        await team.submit(urgent, priority=10, pod=URGENT_POD)
        await team.runs(plain=2, **{urgent: 1})
        after = by_index(team).get(0, Raw())
        if after.metadata.uid != before.metadata.uid:
            stops_of_index_0 += 1

        await team.delete(urgent)
        await team.runs(plain=4)
    return stops_of_index_0


async def test_twenty_shrinks_never_stop_index_0_count_no_failure_and_replace_no_slow_pod(world, team, tmp_path):
    async with contextlib.AsyncExitStack() as stack:
        teams = [team] + [await stack.enter_async_context(new_team(world)) for _ in JOBS[1:]]
        async with asyncio.TaskGroup() as group:
            plays = [
                group.create_task(shrink_and_grow(each, tmp_path / each.namespace, *job))
                for each, job in zip(teams, JOBS, strict=True)
            ]

        for each, (_, stop_seconds) in zip(teams, JOBS, strict=True):
            assert not each.get("Job", "plain").status.get("failed")
            if stop_seconds:  # one that ends before the Job's controller has seen its deletion may be replaced
                assert each.pods_ever("plain") == 4 + 2 * SHRINKS_OF_EACH_JOB
        stops_of_index_0 = sum(play.result() for play in plays)
        assert stops_of_index_0 == 0
