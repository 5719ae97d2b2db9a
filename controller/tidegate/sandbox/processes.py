"""Child processes that cannot outlive us."""

import asyncio
import os
import subprocess
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

START_TIMEOUT = 120.0

# The watchdog leads the children's process group, and waits on a pipe that only we hold. However we end, even by
# SIGKILL, the pipe closes and it kills its own group. A Ctrl-C in the terminal does not reach that group.
_WATCHDOG = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")


class SandboxError(Exception):
    """The sandbox could not be set up. Its text says why, and what to do."""

    def __init__(self, problem: str, log: str = "") -> None:
        super().__init__(f"{problem}\n{log}".rstrip())
        self.problem = problem
        self.log = log  # the last lines of the program at fault


class Processes:
    """Named children, each with a log file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._launches: dict[str, tuple[tuple[str | Path, ...], Mapping[str, str] | None]] = {}
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)

    def __getitem__(self, name: str) -> subprocess.Popen[bytes]:
        return self._children[name]

    def log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def start(self, name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        """Start `command`, in place of any process of that name. `env` adds to our environment."""
        self.kill(name)
        self._launches[name] = command, env
        with self.log(name).open("ab") as log:
            self._children[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                process_group=self._watchdog.pid,
            )

    def kill(self, name: str) -> None:
        """End it as a crash would."""
        child = self._children.get(name)
        if child:
            child.kill()
            child.wait()

    def restart(self, name: str) -> None:
        command, env = self._launches[name]
        self.start(name, *command, env=env)

    def check(self, *names: str) -> None:
        """Raise, with the end of its log, if one of these has ended; by default, if any has."""
        for name in names or self._children:
            status = self._children[name].poll()
            if status is not None:
                raise SandboxError(f"{name} ended with status {status}", self._tail(name))

    async def until(self, ready: Callable[[], Awaitable[bool]], name: str, *needs: str) -> None:
        """Wait for `name` to be ready, failing at once if it ends, or one that it needs."""
        deadline = time.monotonic() + START_TIMEOUT
        while not await ready():
            self.check(*needs, name)
            if time.monotonic() > deadline:
                raise SandboxError(f"{name} was not ready after {START_TIMEOUT:g} s", self._tail(name))
            await asyncio.sleep(0.05)

    def close(self) -> None:
        for name in reversed(self._children):
            self.kill(name)
        self._watchdog.communicate()

    def _tail(self, name: str) -> str:
        return "\n".join(self.log(name).read_text(errors="replace").splitlines()[-15:])
