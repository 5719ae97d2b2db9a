import contextlib
import os
import select
import signal
import sys

import pytest

from tests.support.children import PATIENCE, child
from tidegate.sandbox.processes import Processes, SandboxError

# The child holds the FIFO open, so a reader sees its end exactly when the child is gone.
PARENT = """
import pathlib, sys, time
from tidegate.sandbox.processes import Processes
processes = Processes(pathlib.Path(sys.argv[1]))
processes.start("child", "sh", "-c", 'exec > "$0"; echo started; exec sleep 600', sys.argv[1] + "/fifo")
time.sleep(600)
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
async def test_no_child_outlives_its_parent(tmp_path, ending):
    os.mkfifo(tmp_path / "fifo")
    with os.fdopen(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)) as fifo:
        async with child(sys.executable, "-c", PARENT, tmp_path) as parent:
            assert select.select([fifo], [], [], PATIENCE)[0]
            assert fifo.readline() == "started\n"
            parent.send_signal(ending)
            assert select.select([fifo], [], [], 30)[0]
            assert fifo.read() == ""


async def test_a_child_that_ends_while_starting_is_reported_with_its_last_words(tmp_path):
    async def never():
        return False

    with contextlib.closing(Processes(tmp_path)) as processes:
        processes.start("broken", "sh", "-c", "echo no such flag; exit 3")
        with pytest.raises(SandboxError, match="broken ended with status 3\nno such flag"):
            await processes.until(never, "broken")


def test_a_restart_replaces_the_process(tmp_path):
    with contextlib.closing(Processes(tmp_path)) as processes:
        processes.start("child", "sleep", "600")
        first = processes["child"]
        processes.restart("child")
        assert (first.returncode, processes["child"].poll()) == (-signal.SIGKILL, None)
    assert processes["child"].returncode == -signal.SIGKILL
