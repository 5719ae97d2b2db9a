"""`make image`: build the Dockerfile and run the result as the chart would, with no daemon and no registry.

The base image is a stand-in made from this machine's Python. With `--obstacle`, only print why that cannot work here.
"""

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
import tempfile
from pathlib import Path

from tests.chart.helm import HELM_4, ROOT
from tidegate.sandbox.processes import SandboxError
from tidegate.sandbox.programs import programs

NETAVARK = shutil.which("netavark", path=f"{os.environ['PATH']}:/usr/lib/podman:/usr/libexec/podman")


def run(*command, **options):
    done = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, timeout=1800, **options)
    return done.stdout.strip()


def obstacle():
    """What keeps this machine from it, if anything."""
    if sys.platform != "linux" or os.geteuid():
        return "it needs root on Linux"
    if missing := [name for name in ("chroot", "ip", "ldd", "unshare") if not shutil.which(name)]:
        return f"it needs {', '.join(missing)}"
    if not NETAVARK:
        return "buildah needs the program netavark, from the package of that name"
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

    def __init__(self, folder):
        for name, text in {
            "policy.json": '{"default": [{"type": "insecureAcceptAnything"}]}',
            "registries.conf": "",
            "containers.conf": f"[engine]\nhelper_binaries_dir = {json.dumps([str(Path(NETAVARK).parent)])}\n",
        }.items():
            (folder / name).write_text(text)
        programs_folder = asyncio.run(programs("buildah"))
        self.policy = f"--signature-policy={folder}/policy.json"
        self._command = programs_folder / "buildah", f"--root={folder}/images", f"--runroot={folder}/run"
        self._command += "--storage-driver=vfs", f"--registries-conf={folder}/registries.conf"
        self._environment = os.environ | {"BUILDAH_ISOLATION": "chroot", "CONTAINERS_CONF": f"{folder}/containers.conf"}

    def __call__(self, *words):
        return run(*self._command, *words, env=self._environment)


def commit_base(buildah, name):
    """Python, a shell, their libraries, and what pip needs to reach the index that this machine uses."""
    container = buildah("from", buildah.policy, "scratch")
    root = Path(buildah("mount", container))

    def place(path):
        (target := root / Path(path).relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        return target

    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    unused = shutil.ignore_patterns("site-packages", "test", "__pycache__", "*.a")
    shutil.copytree(library, place(library), ignore=unused)
    linked = run("ldd", python, "/bin/sh", *library.glob("lib-dynload/*.so"))
    for file in {python, "/bin/sh", *re.findall(r"(/\S+) \(0x", linked)}:
        shutil.copy(file, place(file))
    # Wheels count on these, as every distribution has them.
    for file in re.findall(r"lib(?:gcc_s|stdc\+\+|pthread|dl|rt|util)\.so\S* .* => (\S+)", run("/sbin/ldconfig", "-p")):
        shutil.copy(file, place(file))
    place("/stand-in/python").symlink_to(python)
    place("/tmp").mkdir()

    settings = dict(re.findall(r"\.([-\w]+)='(.*)'", run(sys.executable, "-m", "pip", "config", "list")))
    shutil.copy(settings.get("cert") or ssl.get_default_verify_paths().cafile, place("/stand-in/ca.crt"))
    index = f"index-url = {settings['index-url']}\n" if "index-url" in settings else ""
    place("/etc/pip.conf").write_text(f"[global]\ncert = /stand-in/ca.crt\n{index}")
    buildah("config", "--env=PATH=/stand-in:/bin", container)
    buildah("commit", buildah.policy, "--quiet", "--rm", container, name)


def build(buildah):
    """The image's files and its settings."""
    for base in set(re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)):
        commit_base(buildah, base)
    # By default buildah raises these limits, which root in a container may not do.
    limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    flags = ["--ulimit={}={}:{}".format(name, *resource.getrlimit(limit)) for name, limit in limits.items()]
    buildah("build", buildah.policy, "--pull-never", "--network=host", *flags, "--tag=tidegate", ROOT)
    root = buildah("mount", buildah("from", buildah.policy, "--pull-never", "tidegate"))
    return {"root": root} | json.loads(buildah("inspect", "--type=image", "tidegate"))["OCIv1"]["config"]


def main():
    cause = obstacle()
    if sys.argv[1:] == ["--obstacle"]:
        print(cause or "")
        return 0
    if cause:
        return f"The image cannot be tried here: {cause}."
    for specs in ((), (HELM_4,)):  # the test has no network
        asyncio.run(programs(*specs))
    with tempfile.TemporaryDirectory() as folder:
        image = json.dumps(build(Buildah(Path(folder))))
        test = sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("in_a_cluster.py")
        return subprocess.run(["unshare", "--net", *test], env=os.environ | {"TIDEGATE_IMAGE": image}).returncode


sys.exit(main())
