"""Child processes of tests. They obey signals however the tests were started, and no wait for one is without end."""

import asyncio
import contextlib
import signal
import subprocess

PATIENCE = 120  # seconds for a command that is meant to end by itself
_SIGNALS_THAT_TESTS_NEED = (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)


def let_children_receive_signals():
    """Keep children from inheriting a signal that is blocked or ignored, as SIGINT is in a shell's background job.

    An ignored signal stays ignored in a child, while a handled one gets its default action back. So a handler that
    does nothing changes only the children.
    """
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS_THAT_TESTS_NEED)
    for number in _SIGNALS_THAT_TESTS_NEED:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@contextlib.asynccontextmanager
async def child(*command, **options):
    """Start a process, and kill it at the end of the block if it still runs."""
    process = await asyncio.create_subprocess_exec(*command, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
            await exit_status(process)


async def exit_status(process):
    """Wait for a process that was told to end."""
    return await asyncio.wait_for(process.wait(), 30)


async def printed_until(process, ending):
    """Read what a process prints, up to and including `ending`."""
    output = await asyncio.wait_for(process.stdout.readuntil(ending.encode()), PATIENCE)
    return output.decode()


async def completed(*command, given=b"", stderr=subprocess.PIPE, patience=PATIENCE, **options):
    """Run a command to its end, with `given` as its input. Its output is text."""
    async with child(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, **options) as process:
        output, errors = await asyncio.wait_for(process.communicate(given), patience)
    return subprocess.CompletedProcess(command, process.returncode, output.decode(), (errors or b"").decode())
