"""Runs the script of the Backport workflow as GitHub's runner would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.release.world import RELEASE, git, text

ROOT = Path(__file__).parents[2]
WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/backport.yaml").read_text())
STEPS = WORKFLOW["jobs"]["backport"]["steps"]
BASH, ACTIONLINT = shutil.which("bash"), shutil.which("actionlint")
TITLE = "Fix $(echo > ran) `echo > ran` ``` '\""


@pytest.fixture
def workflow(world):
    world.install_gh()
    world.install("tidegate-release", f'exec "{sys.executable}" -m tidegate_release "$@"')
    world.git("remote", "remove", "origin")
    world.git("remote", "add", "origin", "https://github.com/acme/tool.js.git")

    def workflow(pr, *labels):
        env = os.environ | STEPS[-1]["env"] | {"PR": str(pr), "LABELS": ",".join(labels)}
        return subprocess.run(
            [BASH, "-e", "-c", STEPS[-1]["run"]], env=env, capture_output=True, text=True, timeout=120
        )

    return workflow


def test_each_labelled_branch_gets_a_pr_or_a_comment_with_the_cause(world, workflow):
    world.squash(1, "Reword", {"app.txt": text(l5="reworded")})
    world.cut("release-1.1")
    world.squash(2, TITLE, {"app.txt": text(l5="fixed")})
    done = workflow(2, "kind/bug", f"backport {RELEASE}", "backport release-1.1", "backport release-$(echo > ran)")
    assert (done.returncode, TITLE in done.stdout + done.stderr, (world.clone / "ran").exists()) == (1, False, False)

    [pull] = world.opened
    assert (pull["title"], pull["head"]) == (f"[release-1.1] {TITLE}", "automated-cherry-pick-of-#2-origin-release-1.1")
    assert git(world.upstream, "rev-parse", f"{pull['head']}^") == git(world.upstream, "rev-parse", "release-1.1")
    [comment] = json.loads(world.github.read_text())["pulls"][1]["comments"]
    assert f"\n      #1 changed the same lines and is missing from {RELEASE}" in comment
    assert [line for line in comment.splitlines() if line and not line.startswith("    ")] == [
        f"The backport to {RELEASE} stopped at a conflict.",
        "To do it by hand:",
    ]
    assert str(world.worktree) not in comment


def test_no_expression_is_expanded_into_a_script():
    assert not any("${{" in step.get("run", "") for step in STEPS)


@pytest.mark.skipif(not ACTIONLINT, reason="actionlint is not installed")
def test_actionlint_accepts_the_workflows():
    done = subprocess.run([ACTIONLINT], cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "")
