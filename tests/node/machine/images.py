"""The images that the node has: Tidegate's, and two that stand in for those of the examples."""

import json
import shutil

from tests.chart.helm import run
from tests.image.build import TIDEGATE_IMAGE, Buildah, build_tidegate, copy_python, place
from tests.node.machine import layout, packages

IDLE_IMAGE = "localhost/idle:test"
TORCH_IMAGE = "localhost/torch:test"
TORCH_MOUNT = "/opt/torch"  # torch is mounted there, since copying it into an image at every run takes too long
IDLE = "trap 'exit 143' TERM; sleep 86400 & wait"


async def build_images():
    """Leave an archive of each image in `layout.IMAGES`."""
    debian = await packages.debian()
    storage = layout.HOME / "buildah"
    storage.mkdir()
    buildah = Buildah(storage, debian / "usr/lib/podman/netavark")
    await _build_idle(buildah, debian / "bin/busybox")
    await _build_torch(buildah)
    await build_tidegate(buildah)

    layout.IMAGES.mkdir()
    for number, image in enumerate((IDLE_IMAGE, TORCH_IMAGE, TIDEGATE_IMAGE)):
        await buildah.save(image, layout.IMAGES / f"{number}.tar")


async def _build_idle(buildah, busybox):
    """Build an image of BusyBox that waits to be stopped. It also serves as each pod's pause container."""
    container, root = await buildah.open("scratch")
    shutil.copy(busybox, place(root, "/bin/busybox"))
    commands = await run(busybox, "--list")
    for name in set(commands.split()) - {"busybox"}:
        place(root, f"/bin/{name}").symlink_to("busybox")
    command = json.dumps(["sh", "-c", IDLE])
    await buildah.commit(container, IDLE_IMAGE, "--env=PATH=/bin", f"--cmd={command}")


async def _build_torch(buildah):
    container, root = await buildah.open("scratch")
    await copy_python(root)
    torchrun = place(root, "/stand-in/torchrun")
    torchrun.write_text('#!/bin/sh\nexec python -m torch.distributed.run "$@"\n')
    torchrun.chmod(0o755)
    place(root, "/etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")  # torch asks for the user's name
    await buildah.commit(container, TORCH_IMAGE, "--env=PATH=/stand-in:/bin", f"--env=PYTHONPATH={TORCH_MOUNT}")
