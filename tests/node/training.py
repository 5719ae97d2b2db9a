"""Runs examples/training on the node, and reads its progress."""

import asyncio
import itertools
import time
from typing import NamedTuple

from tests.chart.helm import run
from tests.node.examples import EXAMPLES, apply, pod_spec, read_example
from tests.node.machine import packages
from tests.node.machine.images import TORCH_IMAGE, TORCH_MOUNT

PATIENCE = 150  # four workers may have to import torch on two busy cores


class Step(NamedTuple):
    time: float
    number: int
    workers: int
    loss: float


class Training:
    def __init__(self, team, output):
        self._team = team
        self._output = output

    async def submit(self):
        """Apply the example as its comment says. Only the image and the volumes differ."""
        objects = read_example("training/training.yaml", TORCH_IMAGE)
        (pod,) = [pod_spec(each) for each in objects if each["kind"] == "Job"]
        (output,) = [volume for volume in pod["volumes"] if volume["name"] == "output"]
        del output["persistentVolumeClaim"]
        output["hostPath"] = {"path": str(self._output)}
        pod["volumes"].append({"name": "torch", "hostPath": {"path": str(await packages.torch())}})
        pod["containers"][0]["volumeMounts"].append({"name": "torch", "mountPath": TORCH_MOUNT, "readOnly": True})

        await self._team.kubectl("create", "configmap", "trainer-code", f"--from-file={EXAMPLES}/training/train.py")
        await apply(self._team, objects)

    def steps(self):
        """Every step so far, in the order in which they were done."""
        file = self._output / "progress.csv"
        if not file.exists():
            return []
        *lines, _unfinished = file.read_text().split("\n")
        rows = [line.split(",") for line in lines]
        return [Step(float(at), int(number), int(workers), float(loss)) for at, number, workers, loss in rows]

    def repeated_steps(self):
        """How many steps were done again. None may have been left out."""
        numbers = [step.number for step in self.steps()]
        assert set(numbers) == set(range(1, max(numbers) + 1))
        return len(numbers) - len(set(numbers))

    async def advances(self, workers, steps=5):
        """Wait until it has done this many new steps with that many workers. Return the first of them."""
        started = time.time()
        while time.time() < started + PATIENCE:
            new = [step for step in self.steps() if step.time > started and step.workers == workers]
            if len(new) >= steps:
                return new[0]
            await asyncio.sleep(0.1)
        raise AssertionError(f"waited in vain for steps with {workers} workers; the last were {self.steps()[-3:]}")

    def stall(self, since, until):
        """The seconds between two steps that were lost to pauses, which are gaps of more than a second."""
        times = [step.time for step in self.steps() if since.time <= step.time <= until.time]
        gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
        return sum(gap for gap in gaps if gap > 1)

    async def kill(self, index):
        """End a worker's container without warning, as running out of memory would."""
        (pod,) = [pod for pod in self._team.pods("trainer") if pod.spec["hostname"] == f"trainer-{index}"]
        (status,) = pod.status["containerStatuses"]
        await run("ctr", "tasks", "kill", "--all", "--signal=SIGKILL", status["containerID"].split("://")[1])

    async def end_at(self, step):
        """Change the number of steps for the pods that start from now on."""
        path = f"/api/v1/namespaces/{self._team.namespace}/configmaps/trainer-settings"
        await self._team.client.patch(path, {"data": {"STEPS": str(step)}})
