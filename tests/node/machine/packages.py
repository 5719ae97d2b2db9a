"""The node's programs and torch. Each is fetched once into the user's cache, and none is installed on the machine."""

import os
import shutil
import subprocess
import sys
import sysconfig

from tests.chart.helm import HELM_4, run
from tidegate.sandbox.programs import cached, programs

DOWNLOAD_PATIENCE = 1800
TORCH = ("torch==2.13.0", "numpy")
_IPTABLES = (
    "iptables",
    "libip4tc2",
    "libip6tc2",
    "libmnl0",
    "libnetfilter-conntrack3",
    "libnfnetlink0",
    "libnftnl11",
    "libxtables12",
)
_RUNTIME = ("containerd", "containernetworking-plugins", "libseccomp2", "runc")
DEBIAN = ("busybox-static", "catatonit", "netavark", *_RUNTIME, *_IPTABLES)


def packages_obstacle():
    """Why Debian's packages cannot be had here, if they cannot."""
    if not shutil.which("apt-get"):
        return "it takes containerd and iptables from Debian's packages, and there is no apt-get"
    lookup = subprocess.run(["apt-get", "download", "--print-uris", *DEBIAN], capture_output=True, timeout=60)
    if lookup.returncode:
        return f"apt does not know all of {', '.join(DEBIAN)}; `apt-get update` may help"
    return None


async def debian():
    """The folder into which Debian's packages are unpacked."""
    return await cached(DEBIAN, _unpack_debian)


async def _unpack_debian(folder, _):
    await run("apt-get", "download", *DEBIAN, cwd=folder, patience=DOWNLOAD_PATIENCE)
    for package in list(folder.glob("*.deb")):
        await run("dpkg-deb", "--extract", package, folder)
        package.unlink()
    # Installing the package would make these links.
    for family in ("iptables", "ip6tables"):
        for suffix in ("", "-save", "-restore"):
            (folder / "usr/sbin" / f"{family}{suffix}").symlink_to("xtables-nft-multi")


async def torch():
    """The folder from which this Python can import torch."""
    return await cached((*TORCH, sys.implementation.cache_tag), _install_torch)


async def _install_torch(folder, _):
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"
    await run(*pip, f"--target={folder}", *TORCH, patience=DOWNLOAD_PATIENCE)
    # Pods cannot write there. An import compiles only the modules that they use, where pip would compile all.
    warm_up = "import torch.distributed.run, torch._dynamo"
    await run(sys.executable, "-E", "-S", "-c", warm_up, cwd=folder)


async def environment():
    """The variables with which the node's programs find each other and their libraries."""
    root = await debian()
    libraries = root / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
    from_conda = [await programs(), await programs(HELM_4), await programs("coredns")]
    folders = [*from_conda, root / "usr/bin", root / "usr/sbin", os.environ["PATH"]]
    return {
        "PATH": os.pathsep.join(map(str, folders)),
        "LD_LIBRARY_PATH": str(libraries),
        "XTABLES_LIBDIR": str(libraries / "xtables"),
    }
