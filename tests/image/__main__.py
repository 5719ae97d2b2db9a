"""`make image`: build the Dockerfile and run the result as the chart would, on a machine that cannot run `make node`.

With `--obstacle`, only print why that cannot work here.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.chart.helm import HELM_4
from tests.image.build import TIDEGATE_IMAGE, Buildah, build_obstacle, build_tidegate
from tidegate.sandbox.programs import programs

NETAVARK = shutil.which("netavark", path=f"{os.environ['PATH']}:/usr/lib/podman:/usr/libexec/podman")


def obstacle():
    """What keeps this machine from it, if anything."""
    if not NETAVARK:
        return "buildah needs the program netavark, from the package of that name"
    return build_obstacle()


async def prepare(folder):
    """Fetch what the test needs, as it has no network, and build the image. Return its files and its settings."""
    await programs()
    await programs(HELM_4)
    buildah = Buildah(folder, NETAVARK)
    await build_tidegate(buildah)
    _, root = await buildah.open(TIDEGATE_IMAGE)
    return {"root": str(root)} | await buildah.settings(TIDEGATE_IMAGE)


def main():
    cause = obstacle()
    if sys.argv[1:] == ["--obstacle"]:
        print(cause or "")
        return 0
    if cause:
        return f"The image cannot be tried here: {cause}."
    with tempfile.TemporaryDirectory() as folder:
        image = json.dumps(asyncio.run(prepare(Path(folder))))
        test = sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("in_a_cluster.py")
        return subprocess.run(["unshare", "--net", *test], env=os.environ | {"TIDEGATE_IMAGE": image}).returncode


sys.exit(main())
