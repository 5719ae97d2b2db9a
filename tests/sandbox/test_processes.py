import contextlib
import select
import signal
import subprocess
import sys

import pytest

from tidegate.sandbox.processes import Processes, SandboxError

# The child holds the FIFO open, so a reader sees its end exactly when the child is gone.
PARENT = """
import pathlib, sys, time
from tidegate.sandbox.processes import Processes
processes = Processes(pathlib.Path(sys.argv[1]))
processes.start("child", "sh", "-c", 'exec sleep 600 > "$0"', sys.argv[1] + "/fifo")
time.sleep(600)
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_its_parent(tmp_path, ending):
    subprocess.run(["mkfifo", tmp_path / "fifo"], check=True)
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path]) as parent, (tmp_path / "fifo").open() as fifo:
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
