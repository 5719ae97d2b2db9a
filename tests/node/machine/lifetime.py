"""Starts the node from outside, enters it, and removes every trace of it."""

import asyncio
import contextlib
import fcntl
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.chart.helm import ROOT
from tests.image.build import build_obstacle
from tests.node.machine import cgroups, layout, packages
from tests.node.machine.images import build_images
from tidegate.sandbox.processes import Processes, SandboxError
from tidegate.sandbox.programs import cache_folder

_NAMESPACES = ("--cgroup", "--ipc", "--mount", "--net", "--pid", "--uts")
_CGROUPS = layout.HOME / "cgroups"  # lists them for the next run, in case this one is killed
_FIRST_PID = layout.HOME / "first.pid"
_SCRATCH = layout.HOME / "tmp"


def obstacle():
    """What keeps this machine from running the node, if anything."""
    return build_obstacle() or cgroups.cgroups_obstacle() or _system_obstacle() or packages.packages_obstacle()


def _system_obstacle():
    if not shutil.which("nsenter"):
        return "it needs nsenter"
    if subprocess.run(["unshare", *_NAMESPACES, "--fork", "true"], capture_output=True, timeout=60).returncode:
        return "this machine allows no new cgroup, IPC or UTS namespace"
    if not Path("/proc/sys/net/bridge").exists():
        return "it needs the kernel module br_netfilter, and loads none itself"
    if "overlay" not in Path("/proc/filesystems").read_text().split():
        return "it needs the kernel module overlay, and loads none itself"
    for needed in (ROOT, cache_folder(), Path(sys.prefix), Path(sys.base_prefix)):
        if any(needed.resolve().is_relative_to(folder) for folder in layout.COVERED):
            return f"the node would not see {needed}, as it has its own {', '.join(layout.COVERED)}"
    return None


@contextlib.asynccontextmanager
async def running_node():
    """Build the images and run the node. It ends with the block, or with this process if that is killed."""
    with _only_node(), _own_folder_and_cgroups() as groups:
        async with asyncio.TaskGroup() as preparations:
            preparations.create_task(build_images())
            preparations.create_task(packages.torch())
            variables = preparations.create_task(_variables())
        with contextlib.closing(Processes(layout.HOME)) as processes:
            processes.start(layout.NAME, *_boot_command(groups), env=variables.result())
            await processes.until(_is_ready, layout.NAME)
            _note_first_process(processes[layout.NAME].pid)
            yield
            processes.check()


async def entering(*command):
    """The command line that runs `command` in the node that is up."""
    if not _is_up():
        raise SandboxError("no node is up; start one with `python -m tests.node --stay`")
    assignments = [f"{name}={value}" for name, value in (await _variables()).items()]
    target = f"--target={_FIRST_PID.read_text()}"
    return "nsenter", target, *_NAMESPACES, "env", f"--chdir={Path.cwd()}", *assignments, *command


async def _variables():
    return await packages.environment() | {
        layout.INSIDE: "1",
        "KUBECONFIG": str(layout.KUBECONFIG),
        "CONTAINERD_NAMESPACE": "k8s.io",
        "TMPDIR": str(_SCRATCH),
        "KUBECACHEDIR": str(_SCRATCH / "kubectl"),
        "HELM_CACHE_HOME": str(_SCRATCH / "helm"),
        "PYTEST_ADDOPTS": "-p no:cacheprovider -p no:hypothesispytest",  # both would write in the checkout
    }


def _boot_command(groups):
    """Join the cgroups first, so that they become the roots of the new cgroup namespace."""
    steps = [f"echo $$ > {shlex.quote(str(group / 'cgroup.procs'))}" for group in groups]
    # When unshare is killed so is catatonit, and the kernel then kills all else in its process namespace.
    unshare = "unshare", *_NAMESPACES, "--propagation=private", "--mount-proc", "--kill-child"
    boot = "catatonit", "--", sys.executable, "-m", "tests.node.machine.boot"
    steps.append(shlex.join(["exec", *unshare, *boot]))
    return "sh", "-c", " && ".join(steps)


async def _is_ready():
    return layout.READY.exists()


def _note_first_process(unshare):
    children = Path(f"/proc/{unshare}/task/{unshare}/children")
    _FIRST_PID.write_text(children.read_text().strip())


def _is_up():
    """Whether the noted process is a node's. After a run that was killed, its number may be another's."""
    try:
        command = Path("/proc", _FIRST_PID.read_text(), "cmdline").read_text()
    except FileNotFoundError:
        return False
    return "tests.node.machine.boot" in command


@contextlib.contextmanager
def _only_node():
    layout.LOCK.parent.mkdir(parents=True, exist_ok=True)
    with layout.LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SandboxError("a node is up already; stop it, or use it with `--enter`") from None
        yield


@contextlib.contextmanager
def _own_folder_and_cgroups():
    _clean_up()
    groups = cgroups.planned()
    taken = [group for group in groups if group.exists()]
    if taken:
        raise SandboxError(f"the cgroup {taken[0]} belongs to a node with another cache folder")
    try:
        layout.HOME.mkdir(mode=0o700)
        _SCRATCH.mkdir()
        _CGROUPS.write_text("\n".join(map(str, groups)))
        for group in groups:
            cgroups.create(group)
        yield groups
    finally:
        _clean_up()


def _clean_up():
    """Remove the cgroups and the folder. Mounts and network links have gone with the namespaces."""
    if _CGROUPS.exists():
        for group in _CGROUPS.read_text().splitlines():
            cgroups.remove(Path(group))
    if layout.HOME.exists():
        shutil.rmtree(layout.HOME)
