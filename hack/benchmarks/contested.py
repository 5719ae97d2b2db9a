"""Times `tidegate simulate` on a contested cohort: fair sharing, three flavors, and 30 unlike Jobs for each queue."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from tidegate.api import names
from tidegate.api.fields import Json

FAIR_SHARING = {"apiVersion": f"config.{names.API_VERSION}", "kind": "Configuration", "fairSharing": {}}


def manifest(kind: str, name: str, **more: object) -> Json:
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": {"name": name}, **more}


def cohort(queues: int) -> Iterator[Json]:
    quota = [{"name": "cpu", "nominalQuota": 16}, {"name": "memory", "nominalQuota": "64Gi"}]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": name, "resources": quota} for name in "abc"]}
    preemption = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    spec = {"cohortName": "all", "namespaceSelector": {}, "preemption": preemption, "resourceGroups": [group]}
    yield from (manifest("ResourceFlavor", name) for name in "abc")
    yield from (manifest("WorkloadPriorityClass", f"p{value}", value=value) for value in range(3))
    for number in range(queues):
        yield manifest("ClusterQueue", f"q{number}", spec=spec)
        yield manifest("LocalQueue", f"q{number}", spec={"clusterQueue": f"q{number}"})


def job(name: str, queues: int, chance: random.Random) -> Json:
    pods = chance.choice((1, 2, 4, 8))
    queue = chance.randrange(queues)
    priority = chance.randrange(3)
    labels = {names.QUEUE_LABEL: f"q{queue}", names.PRIORITY_CLASS_LABEL: f"p{priority}"}
    annotations = {names.RUN_SECONDS_ANNOTATION: "60"}
    if pods == 8:
        annotations[names.MIN_PARALLELISM_ANNOTATION] = "2"
    requests = {"cpu": f"{chance.randrange(1000, 6000)}m", "memory": f"{chance.randrange(2000, 30000)}Mi"}
    pod = {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "x", "resources": {"requests": requests}}],
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"parallelism": pods, "completions": pods, "template": {"spec": pod}},
    }


def play(queues: int, seed: int) -> None:
    chance = random.Random(seed)
    objects = [*cohort(queues), *(job(f"w{number}", queues, chance) for number in range(30 * queues))]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cohort.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
        Path(folder, "config.yaml").write_text(json.dumps(FAIR_SHARING))
        command = [sys.executable, "-m", "tidegate", "simulate", "cohort.yaml", "--config=config.yaml", "-ojson"]
        began = os.times().children_user
        printed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    total = json.loads(printed)["scenarios"][0]["total"]
    print(
        f"{queues:>6,} queues, seed {seed}: {total['finished']} of {total['jobs']} Jobs finish, "
        f"with {total['preemptions']} evictions, in {os.times().children_user - began:.1f} s of CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queues", type=int, nargs="+", default=[6, 10, 30], help="the sizes of the cohort")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="each gives other Jobs")
    options = parser.parse_args()
    for queues, seed in product(options.queues, options.seeds):
        play(queues, seed)


if __name__ == "__main__":
    main()
