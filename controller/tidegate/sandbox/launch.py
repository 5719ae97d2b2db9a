"""A whole sandbox for the length of one command."""

import asyncio
import contextlib
import os
import signal
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from tidegate.sandbox.controller import Controller
from tidegate.sandbox.errors import SandboxError
from tidegate.sandbox.plane import Plane, control_plane

R = TypeVar("R")


def in_sandbox(action: Callable[[Plane], Awaitable[R]], config: Path | None = None) -> R | None:
    """Run `action` beside a control plane and the controller, then remove both. None if a signal ended it."""
    if os.name != "posix":
        raise SandboxError("the sandbox needs a POSIX system; on Windows, run it in WSL 2")
    with tempfile.TemporaryDirectory(prefix="tidegate-") as folder, contextlib.suppress(asyncio.CancelledError):
        return asyncio.run(_supervise(action, Path(folder), config))
    return None


async def _supervise(action: Callable[[Plane], Awaitable[R]], folder: Path, config: Path | None) -> R:
    _cancel_on_signals()
    async with control_plane(folder) as plane:
        await Controller(plane).start(config)
        acting = asyncio.ensure_future(action(plane))
        try:
            while not acting.done():
                plane.processes.check()
                await asyncio.wait([acting], timeout=0.5)
            return acting.result()
        finally:
            acting.cancel()
            await asyncio.wait([acting])


def _cancel_on_signals() -> None:
    task = asyncio.current_task()
    assert task is not None
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(ending, task.cancel)
