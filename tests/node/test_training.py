"""examples/training, with a real torchrun in real containers."""

import time

from tests.node.machine.images import IDLE_IMAGE
from tests.node.training import Training
from tests.support.team import PREEMPTING, container

SAVE_EVERY = 25  # as in train.py


async def set_room(team, workers):
    """Give the queue quota for this many workers of the example."""
    quota = team.quota(standard={"cpu": f"{250 * workers}m", "memory": "8Gi"})
    await team.edit("ClusterQueue", "main", spec={"resourceGroups": quota})


async def take_room(team, name, workers):
    """Start an urgent Job that needs the quota of this many workers."""
    pod = {"containers": [container(cpu=f"{250 * workers}m") | {"image": IDLE_IMAGE}]}
    await team.start(name, priority=10, pod=pod)


def failed_pods(team):
    status = team.get("Job", "trainer").status
    not_yet_counted = status.get("uncountedTerminatedPods", {}).get("failed", [])
    return status.get("failed", 0) + len(not_yet_counted)


async def test_the_training_starts_small_grows_shrinks_outlives_a_lost_pod_and_an_eviction_and_ends(
    team, tmp_path, capsys
):
    training = Training(team, tmp_path)
    await team.queue(**PREEMPTING)
    await set_room(team, 2)
    await training.submit()
    small = await training.advances(workers=2)

    await set_room(team, 4)
    grown = await training.advances(workers=4)

    await take_room(team, "urgent", workers=2)
    shrunk = await training.advances(workers=2)
    assert training.repeated_steps() == 0
    assert failed_pods(team) == 0
    assert team.pods_ever("trainer") == 4

    # A pod that is killed cannot save, so the others go back to the last checkpoint.
    await training.kill(index=1)
    await team.until(lambda: team.pods_ever("trainer") == 5, "a pod in place of the lost one")
    recovered = await training.advances(workers=2)
    lost_steps = training.repeated_steps()
    assert lost_steps <= SAVE_EVERY
    assert failed_pods(team) == 1

    # Another urgent Job leaves less than the minimum. The pods that come afterwards have only a few steps left.
    await take_room(team, "more-urgent", workers=2)
    await team.runs(trainer=0)
    last_step = training.steps()[-1].number + 10
    await training.end_at(last_step)
    freed_at = time.time()
    await team.delete("more-urgent")
    restarted = await training.advances(workers=2)
    assert failed_pods(team) == 1

    await team.until(lambda: team.get("Job", "trainer").condition("Complete"), "the Job to complete")
    await team.has("trainer", "Finished", reason="Succeeded")
    assert training.steps()[-1].number == last_step
    assert training.repeated_steps() == lost_steps

    with capsys.disabled():
        print(
            f"\nStalls: growth {training.stall(small, grown):.1f} s, shrink {training.stall(grown, shrunk):.1f} s,"
            f" lost pod {training.stall(shrunk, recovered):.1f} s and {lost_steps} steps,"
            f" eviction {restarted.time - freed_at:.1f} s after the quota is free again"
        )


async def test_a_worker_that_is_stopped_before_torchrun_handles_signals_does_not_join(team, tmp_path):
    training = Training(team, tmp_path)
    await team.queue(**PREEMPTING)
    await set_room(team, 2)
    await training.submit()
    await training.advances(workers=2)

    await set_room(team, 3)
    await team.until(lambda: [pod.status["phase"] for pod in team.pods("trainer")] == ["Running"] * 3, "a third pod")
    await team.edit("Job", "trainer", spec={"parallelism": 2, "completions": 2})  # a preemptor would have to wait
    await team.until(lambda: team.granted("trainer") == 2, "the shrink")
    await training.advances(workers=2)
    assert {step.workers for step in training.steps()} == {2}
    assert (training.repeated_steps(), failed_pods(team)) == (0, 0)
