"""The benchmarks that need no API server run at a tiny size, and print their figures. No timing is asserted."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

HACK = Path(__file__).parents[1] / "hack"

# The lines that each command prints. `#` stands for any figure, and `+` for a count above 0.
PRINTED = {
    "core --scale 0.002": [
        "2 queues, 20 waiting: + admissions/s, arrival # ms, finish # ms, peak memory + MiB",
        "2 queues, 200 waiting: + admissions/s, arrival # ms, finish # ms, peak memory + MiB",
        "2 queues, 200 waiting, preemption and fair sharing in one cohort: + admissions by reclaiming in # s, "
        "longest step # ms, arrival # ms, finish # ms",
        "2 queues, + waiting, fair sharing without preemption: order in # s of CPU, + starts estimated in # s",
        "2 queues, + waiting, fair sharing with preemption: order in # s of CPU, + starts estimated in # s",
        "2 queues, 60 waiting, all different, in one cohort: + admissions, of which + stay, in # s",
        "2 queues, 60 waiting, all different, in one cohort with fair sharing: + admissions, of which + stay, in # s",
    ],
    "contested --queues 2 --seeds 1": ["2 queues, seed 1: 60 of 60 Jobs finish, with + evictions, in # s of CPU"],
    "state --scale 0.01": [
        "100 waiting Jobs with 10 KB templates: the process grows from + to + MiB; "
        "the longest collection took # ms, and a full one takes # ms",
        "100 waiting Jobs with 10 KB templates: # KiB, # ms of CPU and 1.0 requests each",
        "100 running Jobs with 10 KB templates: # KiB, # ms of CPU and 4.0 requests each",
        "100 finished Jobs with 10 KB templates: # KiB, # ms of CPU and 6.0 requests each",
        "3 queues of 30 flavors, in cohorts of 10: an edit takes # ms of CPU",
        "3 queues of 30 flavors, in cohorts of 300: an edit takes # ms of CPU",
    ],
    "nodes --nodes 250": [
        "250 nodes, 2,500 other pods: 512 pods placed in # ms (at most #), a node's change # ms, a pod's # ms, "
        "# MiB more, longest step # ms",
        "full, with 100 waiting: an admission # ms, a pod's end # ms, a reason # ms, longest step # ms",
        "for 512 pods: 64 victims chosen in # ms, longest step # ms",
        "for 8 to 4,096 pods: + victims chosen in # ms, longest step # ms",
    ],
}


def pattern_of(line):
    return re.escape(line).replace(r"\+", r"[1-9][\d,]*").replace(r"\#", r"\d+(\.\d+)?")


@pytest.mark.parametrize("command", PRINTED)
def test_a_benchmark_prints_its_figures(command):
    module, *options = command.split()
    path = os.pathsep.join([str(HACK), *sys.path])
    run = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{module}", *options],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr
    for line, expected in zip(run.stdout.splitlines(), PRINTED[command], strict=True):
        unpadded = " ".join(line.split())
        assert re.fullmatch(pattern_of(expected), unpadded)
