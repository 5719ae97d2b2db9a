"""The tests' own child processes."""

import asyncio
import signal
import sys
from pathlib import Path

import pytest

from tests.support import children
from tests.support.children import child, completed

INTERRUPTS_A_CHILD = """
import signal, subprocess
from tests.support.children import let_children_receive_signals
{inherited}
let_children_receive_signals()
sleeper = subprocess.Popen(["sleep", "10"])
sleeper.send_signal(signal.SIGINT)
print(sleeper.wait())
"""


@pytest.mark.parametrize(
    "inherited",
    [
        "signal.signal(signal.SIGINT, signal.SIG_IGN)",
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])",
    ],
)
async def test_a_child_can_be_interrupted_whatever_the_tests_inherited(inherited):
    program = INTERRUPTS_A_CHILD.format(inherited=inherited)
    done = await completed(sys.executable, "-c", program, cwd=Path(__file__).parents[1])
    assert int(done.stdout) == -signal.SIGINT


async def test_a_child_that_hangs_is_given_up_and_killed(monkeypatch):
    monkeypatch.setattr(children, "PATIENCE", 0.1)
    with pytest.raises(TimeoutError):
        async with child("sleep", "60", stdout=asyncio.subprocess.PIPE) as process:
            await children.printed_until(process, "ready")
    assert process.returncode == -signal.SIGKILL
