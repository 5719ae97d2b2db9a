"""Puts loads on a controller, each on a fresh control plane, and prints a line of JSON for each. Linux only."""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks import loads
from benchmarks.answers import answers
from benchmarks.rig import Figures, running
from tidegate.api.fields import Json
from tidegate.runtime.process import configure_logging

PYTHON = shlex.quote(sys.executable)
TIDEGATE = PYTHON + " -m tidegate run --install --kubeconfig {kubeconfig} --config {config}"
FLOOR = PYTHON + " -m benchmarks.floor {kubeconfig}"
LOADS = {
    "burst": loads.burst,
    "floor": loads.burst,
    "churn": loads.churn,
    "backlog": loads.backlog,
    "heavy": loads.heavy,
    "elastic": loads.elastic,
    "group": loads.group,
    "relist": loads.relist,
    "scrape": loads.scrape,
    "answers": answers,
}


async def measure(load: str, scale: float, command: str, settings: Json, folder: Path) -> Figures:
    if load == "floor":
        command = FLOOR
    async with running(folder, command, settings, pods=load == "elastic") as rig:
        return await LOADS[load](rig, scale)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"any of {', '.join(LOADS)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the Jobs and the Workloads")
    parser.add_argument("--controller", help="its command line, with {kubeconfig} and {config}; by default Tidegate")
    parser.add_argument("--config", type=json.loads, default={}, help="settings of its Configuration, as JSON")
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the logs")
    options = parser.parse_args()
    for load in options.loads:
        if load not in LOADS:
            parser.error(f"there is no load {load}; there are {', '.join(LOADS)}")
    configure_logging("error", as_json=False)  # a watch warns when a load restarts the API server
    for load in options.loads or LOADS:
        with tempfile.TemporaryDirectory(prefix=f"{load}-") as scratch:
            folder = Path(scratch)
            if options.logs:
                folder = Path(tempfile.mkdtemp(prefix=f"{load}-", dir=options.logs))
            figures = uvloop.run(measure(load, options.scale, options.controller or TIDEGATE, options.config, folder))
        print(json.dumps({"load": load} | {name: round(value, 2) for name, value in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
