"""Furnishes the node's new namespaces, so that nothing in them can change the machine or reach beyond it."""

import json
import os
import socket
import subprocess
from pathlib import Path

from tests.node.machine import cgroups, layout

# The kubelet writes these unless they have these values already, and ends if it cannot.
_KUBELET_EXPECTS = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}


def seal():
    _refuse_outside_new_namespaces()
    socket.sethostname(layout.NAME)
    _protect_files()
    _protect_kernel_settings()
    _show_own_cgroups()
    _connect_pods()
    # The kubelet wants shared mounts. They were made private first, so they are shared with no mount of the machine.
    _run("mount", "--make-rshared", "/")


def _run(*command):
    return subprocess.check_output(command, text=True, timeout=60)


def _refuse_outside_new_namespaces():
    routes = json.loads(_run("ip", "-json", "route", "show", "table", "all"))
    is_second_process = os.getppid() == 1 and Path("/proc/1/comm").read_text() == "catatonit\n"
    at_cgroup_root = set(cgroups.hierarchies().values()) == {"/"}
    if routes or not is_second_process or not at_cgroup_root:
        raise SystemExit("A kubelet must not run outside namespaces of its own. Use `make node`.")


def _bind(source, target, access):
    _run("mount", "--bind", source, target)
    _run("mount", "-o", f"remount,bind,{access}", target)


def _protect_files():
    """Make the root file system read-only, but for the node's folder and a few that are new and empty."""
    _bind(layout.HOME, layout.HOME, "rw")
    for folder in layout.COVERED:
        _run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    _run("mount", "-o", "remount,bind,ro", "/")


def _protect_kernel_settings():
    """Make all settings read-only but those of our own network, and show the kubelet the values that it expects."""
    _bind("/proc/sys", "/proc/sys", "ro")
    _bind("/proc/sys/net", "/proc/sys/net", "rw")
    _run("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    for setting, value in _KUBELET_EXPECTS.items():
        stand_in = Path("/run", setting.replace("/", "."))
        stand_in.write_text(f"{value}\n")
        _bind(stand_in, f"/proc/sys/{setting}", "ro")


def _show_own_cgroups():
    """Mount each hierarchy again. In our cgroup namespace, its root is then the node's cgroup."""
    _run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", cgroups.MOUNTS)
    for controllers in cgroups.hierarchies():
        options = controllers
        if controllers.startswith("name="):
            options = f"none,{controllers}"
        folder = cgroups.mount_point(controllers)
        folder.mkdir()
        _run("mount", "-t", "cgroup", "-o", options, "cgroup", folder)


def _connect_pods():
    """Make the bridge that pods join. It has no port to the outside, and there is no default route."""
    _run("ip", "link", "set", "lo", "up")
    # Without a MAC address of its own, a bridge takes that of a pod, and changes it when the pod goes.
    _run("ip", "link", "add", layout.BRIDGE, "address", "02:00:0a:c8:00:01", "up", "type", "bridge")
    _run("ip", "address", "add", f"{layout.ADDRESS}/24", "dev", layout.BRIDGE)
    # The kernel looks for a route to a Service before kube-proxy's rules can put a pod in its place.
    _run("ip", "route", "add", layout.SERVICE_RANGE, "dev", layout.BRIDGE)
    for setting in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", setting).write_text("1")
