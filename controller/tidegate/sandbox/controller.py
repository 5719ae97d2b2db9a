"""Runs Tidegate as a process beside the sandbox's control plane."""

import asyncio
import contextlib
import json
import os
import re
import signal
import sys
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tidegate.api.fields import Json
from tidegate.api.names import CONFIGURATION_KEY, INSTALLED_LABELS
from tidegate.api.node import Node
from tidegate.manifests.configuration import parse_data, read_configuration
from tidegate.sandbox.plane import Plane, control_plane
from tidegate.sandbox.processes import SandboxError

R = TypeVar("R")

CONTROLLER = "tidegate"
_READY = re.compile(rb"^\S+ \[info *\] ready\s", re.MULTILINE)


@dataclass(frozen=True)
class ControllerProcess:
    plane: Plane

    @property
    def log(self) -> Path:
        return self.plane.processes.log(CONTROLLER)

    async def start(self, config: Path | Json | None = None, *, kubeconfig: Path | None = None) -> None:
        """Start it, in place of one that runs, and wait until it admits. `config` is a file, or its settings."""
        command: list[str | Path] = [sys.executable, "-m", "tidegate", "run", "--install", "--log-format=text"]
        command += ["--kubeconfig", kubeconfig or self.plane.kubeconfig]
        if config:
            file = config if isinstance(config, Path) else self._write(config)
            command += ["--config", file]
        self.kill()
        self.log.touch()
        earlier_runs = self.log.stat().st_size

        async def admits() -> bool:
            return _READY.search(self.log.read_bytes(), earlier_runs) is not None

        self.plane.processes.start(CONTROLLER, *command)
        await self.plane.processes.until(admits, CONTROLLER)

    def kill(self) -> None:
        self.plane.processes.kill(CONTROLLER)

    def _write(self, settings: Json) -> Path:
        file = self.plane.folder / "configuration.yaml"
        file.write_text(json.dumps({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration"} | settings))
        return file


def in_sandbox(
    action: Callable[[Plane], Awaitable[R]], config: Path | None = None, nodes: Sequence[Node] = ()
) -> R | None:
    """Run `action` beside a control plane and the controller, then remove both. None if a signal ended it."""
    if os.name != "posix":
        raise SandboxError("the sandbox needs a POSIX system; on Windows, run it in WSL 2")
    with tempfile.TemporaryDirectory(prefix="tidegate-") as folder, contextlib.suppress(asyncio.CancelledError):
        return asyncio.run(_supervise(action, Path(folder), config, nodes))
    return None


async def _supervise(
    action: Callable[[Plane], Awaitable[R]], folder: Path, config: Path | None, nodes: Sequence[Node]
) -> R:
    _cancel_on_signals()
    config_map = _config_map(config)  # first, so that a faulty file starts nothing
    async with control_plane(folder, nodes=nodes) as plane:
        await ControllerProcess(plane).start(config)
        await plane.client.create(f"/api/v1/namespaces/{config_map['metadata']['namespace']}/configmaps", config_map)
        acting = asyncio.ensure_future(action(plane))
        try:
            while not acting.done():
                plane.processes.check()
                await asyncio.wait([acting], timeout=0.5)
            return acting.result()
        finally:
            acting.cancel()
            await asyncio.wait([acting])


def _config_map(config: Path | None) -> Json:
    """The Configuration as the chart stores it, so that `why` and `status` need not assume it."""
    metadata = {"name": "tidegate-sandbox", "namespace": read_configuration(config).namespace}
    settings = parse_data(config.read_bytes(), str(config)) if config else {}
    return {"metadata": metadata | {"labels": INSTALLED_LABELS}, "data": {CONFIGURATION_KEY: json.dumps(settings)}}


def _cancel_on_signals() -> None:
    task = asyncio.current_task()
    assert task is not None
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
