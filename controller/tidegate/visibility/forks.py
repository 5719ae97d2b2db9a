"""A fork of this process that does work for it. It has all of our memory as it was, at next to no cost to us."""

import asyncio
import functools
import gc
import os
import pickle
import signal
import socket
import struct
import time
import traceback
from collections.abc import Callable
from typing import Generic, NoReturn, Self, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

NICENESS = 3  # where cores are short, it gets half of what the controller gets

_HEADER = struct.Struct("!Qd")  # the length of a reply, and the seconds for which its work waited for a core
_LAST_STANDARD_STREAM = 2
_COLLECTOR_THRESHOLDS = (200_000, 1, 1)  # few answers make that many objects, and a long one frees all that it can


class ForkError(Exception):
    """The work has raised an exception, whose traceback is the message."""


class Fork(Generic[In, Out]):
    """Does one piece of work at a time. It ends when it is closed, or when this process does."""

    def __init__(self, pid: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.starved_for = 0.0  # the seconds that it has waited for a core, over all its work
        self._pid = pid
        self._reader = reader
        self._writer = writer

    @classmethod
    async def start(cls, prepare: Callable[[], Callable[[In], Out]]) -> Self:
        """Fork at once. There, `prepare` is called, and returns the function that does the work."""
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                pid = os.fork()
            except OSError:
                ours.close()
                raise
            if pid == 0:
                _run(theirs, prepare)
        return cls(pid, *await asyncio.open_connection(sock=ours))

    async def call(self, request: In) -> Out:
        """Have the work done. After an exception of any kind, the fork is only good for closing."""
        self._writer.write(pickle.dumps(request))
        length, waited = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
        self.starved_for += waited
        reply: Out | ForkError = pickle.loads(await self._reader.readexactly(length))
        if isinstance(reply, ForkError):
            raise reply
        return reply

    def close(self) -> None:
        self._writer.close()
        os.kill(self._pid, signal.SIGKILL)
        asyncio.get_running_loop().run_in_executor(None, os.waitpid, self._pid, 0)


def _run(connection: socket.socket, prepare: Callable[[], Callable[[In], Out]]) -> NoReturn:
    """Serve the parent. This never returns into its event loop, and runs none of its clean-up."""
    try:
        _part_from_the_parent(keep=connection.fileno())
        _serve(connection, prepare)
    finally:
        os._exit(0)


def _part_from_the_parent(keep: int) -> None:
    gc.freeze()  # or a collection would write to every page of the parent's, and so copy it
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # A copy of a socket would keep its port taken, or its connection open, after the parent has closed it.
    os.closerange(_LAST_STANDARD_STREAM + 1, keep)
    os.closerange(keep + 1, max(map(int, os.listdir("/dev/fd"))) + 1)  # noqa: PTH208 - these are numbers
    os.nice(NICENESS)


def _serve(connection: socket.socket, prepare: Callable[[], Callable[[In], Out]]) -> None:
    requests = connection.makefile("rb")
    prepared = functools.cache(prepare)
    while requests.peek(1):
        request = pickle.load(requests)
        idle_before = _seconds_off_the_core()
        try:
            reply = pickle.dumps(prepared()(request))
        except Exception:
            reply = pickle.dumps(ForkError(traceback.format_exc()))
        connection.sendall(_HEADER.pack(len(reply), _seconds_off_the_core() - idle_before) + reply)


def _seconds_off_the_core() -> float:
    """Read a clock that runs only while this process does not."""
    return time.monotonic() - time.process_time()
