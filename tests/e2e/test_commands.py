"""`tidegate demo` and `tidegate sandbox`, as a user runs them, and the examples that they point to."""

import os
import re
import signal
import subprocess
import sys

from tests.support.children import PATIENCE, child, completed, exit_status, printed_until
from tidegate.sandbox.demo import EXAMPLES

TIDEGATE = [sys.executable, "-m", "tidegate"]


def test_the_demo_tells_of_queueing_growing_shrinking_and_preemption():
    output = subprocess.run([*TIDEGATE, "demo"], capture_output=True, text=True, timeout=400, check=True).stdout
    story = re.findall(r"^ *\d+s  (\w+) +(\w+) ", output, re.MULTILINE)
    train = " ".join(reason for job, reason in story if job == "train" and reason != "Pending")
    assert re.fullmatch(r"Started( Grew)+ Shrunk( Grew)+ Stopped Started( Grew)*", train), output
    assert story.index(("evaluate", "Pending")) < story.index(("evaluate", "Started"))
    assert "\x1b" not in output


async def test_the_sandboxs_instructions_work_and_ctrl_c_leaves_nothing_behind(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    async with child(*TIDEGATE, "sandbox", stdout=subprocess.PIPE, env=environment) as sandbox:
        instructions = await printed_until(sandbox, "\nCtrl-C")
        script = "\n".join(line for line in instructions.splitlines() if line.startswith("  "))
        script = script.removesuffix("\n  tidegate web")  # it runs until it is stopped
        script += "\nkubectl wait job/elastic --for=jsonpath={.status.ready}=4 --timeout=60s"
        script += "\ntidegate why elastic > answer"
        done = await completed("sh", "-ec", script, cwd=tmp_path, env={"PATH": os.defpath, "HOME": str(tmp_path)})
        assert done.returncode == 0, done.stderr
        answer = (tmp_path / "answer").read_text()
        assert "with 4 of 6 pods" in answer
        assert "Assumed" not in answer  # it found the sandbox's Configuration
        assert _processes_using(tmp_path) in (5, 6)  # the copy that has answered stays for some seconds
        sandbox.send_signal(signal.SIGINT)
        assert await exit_status(sandbox) == 0
    assert "No container really runs" in instructions
    assert _processes_using(tmp_path) == 0
    assert list(tmp_path.glob("tidegate-*")) == []


def _processes_using(folder):
    commands = subprocess.check_output(["ps", "-A", "-ww", "-o", "args="], text=True, timeout=PATIENCE).splitlines()
    return sum(f"{folder}/tidegate-" in command for command in commands)


async def test_every_example_is_accepted(team):
    files = sorted(EXAMPLES.rglob("*.yaml"))
    output = await team.kubectl("create", "--dry-run=server", "-n=default", *(f"-f={file}" for file in files))
    assert output.count("created") == sum(len(re.findall("^kind:", file.read_text(), re.MULTILINE)) for file in files)
