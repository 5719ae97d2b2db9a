import json
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from tidegate.cli.main import COMMANDS, app, reported
from tidegate.errors import CommandError
from tidegate.kube.errors import Unreachable
from tidegate.sandbox.demo import EXAMPLES


def test_help_loads_no_command():
    traced = [sys.executable, "-X", "importtime", "-m", "tidegate", "--help"]
    done = subprocess.run(traced, capture_output=True, text=True, check=True, timeout=60)
    assert all(name in done.stdout for name in COMMANDS)
    assert not any(heavy in done.stderr for heavy in ("pydantic", "aiohttp", "rich.console"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists(name):
    result = CliRunner().invoke(app, [name, "--help"], prog_name="tidegate", catch_exceptions=False)
    assert f"Usage: tidegate {name}" in result.output


def test_a_short_option_may_take_its_value_after_an_equals_sign():
    result = CliRunner().invoke(app, ["simulate", str(EXAMPLES / "demo"), "-o=json"])
    assert result.exit_code == 0
    assert json.loads(result.output)


def test_the_version_is_the_packages():
    assert CliRunner().invoke(app, ["--version"]).output == f"tidegate {version('tidegate')}\n"


@pytest.mark.parametrize(("typed", "offered"), [("tidegate uni", "uninstall"), ("tidegate run --ins", "--install")])
def test_the_shell_completes_commands_and_their_options(typed, offered):
    asking = {"_TIDEGATE_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert CliRunner().invoke(app, env=asking, prog_name="tidegate").output.split() == [offered]


@pytest.mark.parametrize("kind", [CommandError, Unreachable])
def test_a_failure_is_one_line_that_cannot_drive_the_terminal(kind):
    with pytest.raises(SystemExit) as ended, reported():
        raise kind("no\nsuch \x1b[31mJob")
    assert ended.value.code == "error: no such \\x1b[31mJob"


def test_a_bug_keeps_its_traceback():
    with pytest.raises(KeyError), reported():
        raise KeyError


def test_running_out_of_memory_is_one_line_too():
    with pytest.raises(SystemExit, match="error: out of memory"), reported():
        raise MemoryError


@pytest.mark.parametrize("command", ["why", "status"])
def test_a_command_that_asks_the_controller_imports_nothing_of_the_core(command):
    code = f"import sys, tidegate.cli.{command}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert f"tidegate.cli.{command}" in imported
    assert not {"tidegate.scheduling", "tidegate.integrations", "tidegate.api.kinds"} & set(imported)
