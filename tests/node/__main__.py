"""`make node`: bring up a one-node cluster with a real kubelet, run the tests of this folder on it, and remove it."""

import argparse
import asyncio
import os
import signal
import sys
import time
from pathlib import Path

from tests.node.machine import layout
from tests.node.machine.lifetime import entering, obstacle, running_node
from tests.support.children import child, let_children_receive_signals
from tidegate.sandbox.processes import SandboxError

FOLDER = Path(__file__).parent
INTERRUPTED = 130


def parse_arguments():
    parser = argparse.ArgumentParser(
        "python -m tests.node", description=__doc__, epilog="Other flags go to pytest.", allow_abbrev=False
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--obstacle", action="store_true", help="only print why this machine cannot run the node")
    mode.add_argument("--stay", action="store_true", help="run no test, and keep the node until Ctrl-C")
    mode.add_argument("--enter", nargs=argparse.REMAINDER, help="run a command in the node that is up")
    return parser.parse_known_args()


async def use_node(stay, pytest_flags):
    # Cancelling unwinds the blocks below, and so removes the node.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, asyncio.current_task().cancel)
    print("Building the images and starting the node.", flush=True)
    started = time.monotonic()
    async with running_node():
        print(f"The node is up after {time.monotonic() - started:.0f} s. Its logs are in {layout.HOME}.", flush=True)
        if stay:
            await asyncio.Event().wait()
        command = await entering(sys.executable, "-m", "pytest", "--verbose", FOLDER, *pytest_flags)
        async with child(*command) as tests:
            return await tests.wait()


def main():
    options, pytest_flags = parse_arguments()
    if options.enter:
        command = asyncio.run(entering(*options.enter))
        os.execvp(command[0], command)
    cause = obstacle()
    if options.obstacle:
        print(cause or "")
        return 0
    if cause:
        return f"The node cannot run here: {cause}."
    let_children_receive_signals()
    return asyncio.run(use_node(options.stay, pytest_flags))


try:
    sys.exit(main())
except SandboxError as error:
    sys.exit(f"The node failed: {error}")
except asyncio.CancelledError:
    sys.exit(INTERRUPTED)
