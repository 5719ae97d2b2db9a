"""Builds the Dockerfile with buildah, with no daemon and no registry. The base is made from this machine's Python."""

import asyncio
import json
import os
import re
import resource
import shutil
import ssl
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.chart.helm import ROOT, run
from tidegate.sandbox.processes import SandboxError
from tidegate.sandbox.programs import programs

BUILD_PATIENCE = 1800
# A name under `localhost` can be pulled from nowhere else.
TIDEGATE_IMAGE = "localhost/tidegate:test"
_PYTHON = Path(sys.executable).resolve()
_LIBRARY = Path(sysconfig.get_path("stdlib"))
_EXTENSIONS = list(_LIBRARY.glob("lib-dynload/*.so"))


def build_obstacle():
    """What keeps this machine from building an image and running it in namespaces of its own, if anything."""
    if sys.platform != "linux" or os.geteuid():
        return "it needs root on Linux"
    missing = [name for name in ("chroot", "ip", "ldd", "unshare") if not shutil.which(name)]
    if missing:
        return f"it needs {', '.join(missing)}"
    trial = "unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "ip", "link", "set", "lo", "up"
    if subprocess.run(trial, capture_output=True, timeout=60).returncode:
        return "this machine allows no new network, mount or process namespace"
    try:
        asyncio.run(programs("buildah"))
    except SandboxError as error:
        return str(error)
    return None


class Buildah:
    """Keeps its images and settings in one folder, and reads none of the machine's."""

    def __init__(self, folder, netavark):
        self._folder = folder
        self._policy = f"--signature-policy={folder}/policy.json"
        (folder / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
        (folder / "registries.conf").write_text("")
        helpers = json.dumps([str(Path(netavark).parent)])
        (folder / "containers.conf").write_text(f"[engine]\nhelper_binaries_dir = {helpers}\n")

    async def _run(self, *words):
        folder = self._folder
        program = await programs("buildah") / "buildah"
        storage = f"--root={folder}/images", f"--runroot={folder}/run", "--storage-driver=vfs"
        settings = {
            "BUILDAH_ISOLATION": "chroot",
            "CONTAINERS_CONF": f"{folder}/containers.conf",
            "TMPDIR": str(folder),
        }
        command = program, *storage, f"--registries-conf={folder}/registries.conf", *words
        output = await run(*command, env=os.environ | settings, patience=BUILD_PATIENCE)
        return output.strip()

    async def open(self, image):
        """Make a working container from an image. Return its name, and the folder with its files."""
        container = await self._run("from", self._policy, "--pull-never", image)
        return container, Path(await self._run("mount", container))

    async def commit(self, container, image, *settings):
        """Turn a working container into an image. `settings` are flags of `buildah config`."""
        await self._run("config", *settings, container)
        await self._run("commit", self._policy, "--quiet", "--rm", container, image)

    async def build(self, image):
        # By default buildah raises these limits, which root in a container may not do.
        limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
        flags = ["--ulimit={}={}:{}".format(name, *resource.getrlimit(limit)) for name, limit in limits.items()]
        await self._run("build", self._policy, "--pull-never", "--network=host", *flags, f"--tag={image}", ROOT)

    async def settings(self, image):
        """The image's user, entry point and environment."""
        described = json.loads(await self._run("inspect", "--type=image", image))
        return described["OCIv1"]["config"]

    async def save(self, image, archive):
        await self._run("push", self._policy, "--quiet", image, f"docker-archive:{archive}:{image}")


async def build_tidegate(buildah):
    """Build the Dockerfile as `TIDEGATE_IMAGE`."""
    bases = re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for base in set(bases):
        container, root = await buildah.open("scratch")
        await copy_python(root)
        await _copy_pip_settings(root)
        await buildah.commit(container, base, "--env=PATH=/stand-in:/bin")
    await buildah.build(TIDEGATE_IMAGE)


def place(root, path):
    """Where `path` lies in an image whose files are in `root`. Its folder is created."""
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


async def copy_python(root):
    """Copy in this machine's Python as /stand-in/python, a shell, and their libraries."""
    unused = shutil.ignore_patterns("site-packages", "test", "__pycache__", "*.a")
    shutil.copytree(_LIBRARY, place(root, _LIBRARY), ignore=unused)

    linked = await run("ldd", _PYTHON, "/bin/sh", *_EXTENSIONS)
    needed = re.findall(r"(/\S+) \(0x", linked)
    # Wheels count on these, as every distribution has them.
    known = await run("/sbin/ldconfig", "-p")
    common = re.findall(r"lib(?:gcc_s|stdc\+\+|pthread|dl|rt|util)\.so\S* .* => (\S+)", known)
    for file in {_PYTHON, "/bin/sh", *needed, *common}:
        shutil.copy(file, place(root, file))
    place(root, "/stand-in/python").symlink_to(_PYTHON)
    place(root, "/tmp").mkdir()


async def _copy_pip_settings(root):
    """Copy in what pip needs to reach the index that this machine uses."""
    listed = await run(sys.executable, "-m", "pip", "config", "list")
    settings = dict(re.findall(r"\.([-\w]+)='(.*)'", listed))
    authorities = settings.get("cert") or ssl.get_default_verify_paths().cafile
    shutil.copy(authorities, place(root, "/stand-in/ca.crt"))
    text = "[global]\ncert = /stand-in/ca.crt\n"
    if "index-url" in settings:
        text += f"index-url = {settings['index-url']}\n"
    place(root, "/etc/pip.conf").write_text(text)
