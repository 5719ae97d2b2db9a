"""The node's own cgroups: one in each version 1 hierarchy, below the one that we are in."""

import contextlib
import os
import time
from pathlib import Path

from tidegate.sandbox.processes import SandboxError

MOUNTS = Path("/sys/fs/cgroup")
_NAME = "tidegate-node"
_NEEDED = {"cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids"}
_LIMITS = {"memory.limit_in_bytes": "8G", "pids.max": "4096"}
_REMOVAL_PATIENCE = 60


def hierarchies():
    """Our cgroup in each hierarchy, by the controllers of that hierarchy, such as `cpu,cpuacct` or `name=systemd`."""
    found = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers:  # the hierarchy of version 2 lists none
            found[controllers] = path
    return found


def mount_point(controllers):
    return MOUNTS / controllers.removeprefix("name=")


def planned():
    """The folders of the cgroups that a node would get."""
    return [mount_point(controllers) / path.lstrip("/") / _NAME for controllers, path in hierarchies().items()]


def cgroups_obstacle():
    """Why the node cannot have its cgroups here, if it cannot."""
    present = set(",".join(hierarchies()).split(","))
    missing = sorted(_NEEDED - present)
    if missing:
        return f"it needs cgroup v1, with the controllers {', '.join(missing)}"
    for group in planned():
        if not os.access(group.parent, os.W_OK):
            return f"it may not create a cgroup in {group.parent}"
    return None


def create(group):
    group.mkdir()
    for name, limit in _LIMITS.items():
        if (group / name).exists():
            (group / name).write_text(limit)
    # A new cpuset has no CPU and no memory, and takes no process until it has both.
    for name in ("cpuset.cpus", "cpuset.mems"):
        if (group / name).exists():
            (group / name).write_text((group.parent / name).read_text())


def remove(group):
    """Remove a cgroup and those below it, waiting for their killed processes to be gone."""
    deadline = time.monotonic() + _REMOVAL_PATIENCE
    while group.exists():
        if time.monotonic() > deadline:
            raise SandboxError(f"the cgroup {group} still has processes")
        for folder, _, _ in os.walk(group, topdown=False):
            with contextlib.suppress(OSError):
                Path(folder).rmdir()
        time.sleep(0.05)
