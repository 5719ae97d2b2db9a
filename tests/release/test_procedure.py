"""Follows RELEASING.md by running its commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.release.world import git

MANUAL = (Path(__file__).parents[2] / "RELEASING.md").read_text()
BASH = shutil.which("bash")
PROJECT = {
    "pyproject.toml": '[project]\nname = "tool"\nversion = "0.1.0"\n',
    "docs/install.md": "docker run example.test/tool:0.1.0\n",
}


def follow(heading, version, prs=""):
    section = MANUAL.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    blocks = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    script = "\n".join(blocks).replace(" && ", "\n")  # so that -e sees each command fail
    env = os.environ | {"VERSION": version, "BRANCH": f"release-{version[:3]}", "PRS": prs}
    done = subprocess.run([BASH, "-ec", script], env=env, input="y\n", capture_output=True, text=True, timeout=120)
    assert (bool(blocks), done.returncode) == (True, 0), done.stdout + done.stderr


def test_from_the_first_release_through_a_candidate_and_a_patch_to_the_next_minor(world):
    world.install_gh()
    world.install("make", "")
    world.install("tidegate-release", f'exec "{sys.executable}" -m tidegate_release "$@"')
    world.git("config", "--unset", "remote.upstream.pushurl")

    def released(version, path="CHANGELOG.md"):
        return git(world.upstream, "show", f"v{version}:{path}")

    def announce(number, line):
        log = git(world.upstream, "show", "main:CHANGELOG.md").replace("## Unreleased\n\n", "")
        world.squash(number, line, {"CHANGELOG.md": log.replace("\n\n", f"\n\n## Unreleased\n\n- {line}\n", 1) + "\n"})

    def fix(number, version):
        world.squash(number, f"Fix {number}", labels=["kind/bug"])
        follow("Backport fixes", version, str(number))
        world.git("push", "upstream", f"{world.opened[-1]['headRefName']}:release-{version[:3]}")

    world.squash(1, "Begin", PROJECT)
    follow("Start a branch", "0.1.0")
    first = "## 0.1.0\n\n- Start ({})\n- Begin (#1)".format(world.git("rev-list", "--max-parents=0", "main")[:10])
    assert released("0.1.0") == f"# Changelog\n\n{first}"

    announce(2, "Two, by hand.")
    follow("Start a branch", "0.2.0-rc.1")
    fix(3, "0.2.0")
    follow("Release from the branch", "0.2.0")
    minor = f"## 0.2.0\n\n- Two, by hand.\n\n### Bug fixes\n\n- Fix 3 (#3)\n\n{first}"
    assert released("0.2.0") == f"# Changelog\n\n{minor}"

    fix(4, "0.2.1")
    follow("Release from the branch", "0.2.1")
    patch = f"## 0.2.1\n\n### Bug fixes\n\n- Fix 4 (#4)\n\n{minor}"
    assert released("0.2.1") == f"# Changelog\n\n{patch}"

    announce(5, "Five, by hand.")
    follow("Start a branch", "0.3.0")
    assert released("0.3.0") == f"# Changelog\n\n## 0.3.0\n\n- Five, by hand.\n\n{patch}"
    for version in ("0.1.0", "0.2.0-rc.1", "0.2.0", "0.2.1", "0.3.0"):
        assert released(version, "docs/install.md") == f"docker run example.test/tool:{version}"
