"""etcd and the Kubernetes programs, fetched from conda-forge once."""

import asyncio
import hashlib
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from tidegate.sandbox.processes import SandboxError

CONTROL_PLANE = ("kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd")
NEEDED = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
OWN_PROGRAMS = "TIDEGATE_KUBE_BIN"
_ALTERNATIVES = (
    f"Set {OWN_PROGRAMS} to a folder that holds {', '.join(NEEDED)}; "
    "or skip the sandbox, and use `tidegate run --install` beside a local cluster."
)

Installer = Callable[[Path, Path], Awaitable[None]]
"""Takes the folder to fill, and the path that it will have afterwards."""


async def programs(*specs: str) -> Path:
    """The folder with the programs of these conda-forge packages; by default, the control plane's."""
    given = os.environ.get(OWN_PROGRAMS)
    if given and not specs:
        return _checked(Path(given))
    specs = specs or CONTROL_PLANE
    prefix = await cached(specs, partial(_install, specs))
    return prefix / "bin"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidegate"


async def cached(specs: tuple[str, ...], install: Installer) -> Path:
    """The folder that holds these packages. `install` fills it the first time."""
    name = hashlib.sha256(repr((sorted(specs), platform.machine())).encode()).hexdigest()[:12]
    prefix = cache_folder() / "programs" / name
    if not prefix.exists():
        await _fetch(install, prefix)
    return prefix


def _checked(folder: Path) -> Path:
    missing = [name for name in NEEDED if not os.access(folder / name, os.X_OK)]
    if missing:
        raise SandboxError(f"{OWN_PROGRAMS} names {folder}, which lacks {', '.join(missing)}")
    return folder.absolute()


async def _fetch(install: Installer, prefix: Path) -> None:
    """Install beside `prefix` and rename, so that it is complete or absent, whoever else is fetching too."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix="fetching-", dir=prefix.parent))
    try:
        await install(staging, prefix)
        await asyncio.to_thread(_publish, staging, prefix)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _publish(staging: Path, prefix: Path) -> None:
    try:
        staging.rename(prefix)
    except OSError:
        if not prefix.exists():  # else another process got there first
            raise


async def _install(specs: tuple[str, ...], staging: Path, prefix: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise SandboxError("the sandbox needs py-rattler: pip install 'tidegate[sandbox]'") from None
    print(f"Fetching {', '.join(specs)} from conda-forge into {prefix}, once.", file=sys.stderr)
    try:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, staging, alternative_target_prefix=prefix, show_progress=True)
    except Exception as error:  # rattler's errors share no narrower base
        cause = " ".join(str(error).split()).rstrip(".")
        problem = f"cannot fetch {', '.join(specs)} for {platform.system()} {platform.machine()}: {cause}."
        if specs == CONTROL_PLANE:
            problem += f" {_ALTERNATIVES}"
        raise SandboxError(problem) from error
