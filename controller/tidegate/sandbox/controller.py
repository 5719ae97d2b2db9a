"""Tidegate itself, as a process beside the sandbox's control plane."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from tidegate.kube.client import Json
from tidegate.sandbox.plane import Plane

CONTROLLER = "tidegate"
_READY = re.compile(rb"^\S+ \[info *\] ready\s", re.MULTILINE)


@dataclass(frozen=True)
class Controller:
    plane: Plane

    @property
    def log(self) -> Path:
        return self.plane.processes.log(CONTROLLER)

    async def start(self, config: Path | Json | None = None, *, kubeconfig: Path | None = None) -> None:
        """Start it, in place of one that runs, and wait until it admits. `config` is a file, or its settings."""
        command: list[str | Path] = [sys.executable, "-m", "tidegate", "run", "--install", "--log-format=text"]
        command += ["--kubeconfig", kubeconfig or self.plane.kubeconfig]
        if config:
            command += ["--config", config if isinstance(config, Path) else self._write(config)]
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
