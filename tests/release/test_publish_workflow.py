"""The Publish workflow's last step, against a stand-in for gh whose releases are immutable."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

WORKFLOW = Path(__file__).parents[2] / ".github" / "workflows" / "publish.yaml"
GH = """
import json, pathlib, sys

store = pathlib.Path("releases.json")
releases = json.loads(store.read_text())
_, _, command, tag, *rest = sys.argv
if command == "list":
    print("\\n".join(name for name, release in releases.items() if not release["draft"] and "-" not in name))
elif command == "create":
    releases[tag] = {"draft": "--draft" in rest, "files": 0}
elif command == "view":
    print(json.dumps(releases[tag]["draft" if "isDraft" in rest else "files"]))
elif command == "upload":
    assert releases[tag]["draft"], "the release is immutable"
    releases[tag]["files"] = len(rest) - 1
elif command == "edit":
    releases[tag] |= {"draft": "--draft=false" not in rest, "latest": "--latest=false" not in rest}
store.write_text(json.dumps(releases))
"""
PUBLISHED = {"draft": False, "files": 2}


def publish(folder, version, releases):
    """Run the step, and return the release as it leaves it."""
    (folder / "dist").mkdir()
    (folder / "dist" / "wheel").touch()
    (folder / "dist" / "chart").touch()
    (folder / "releases.json").write_text(json.dumps(releases))
    (folder / "gh").write_text(f"#!{sys.executable}{GH}")
    (folder / "gh").chmod(0o755)
    script = yaml.safe_load(WORKFLOW.read_text())["jobs"]["publish"]["steps"][-1]["run"]
    environment = {"PATH": f"{folder}:{os.environ['PATH']}", "VERSION": version, "GITHUB_REF_NAME": f"v{version}"}
    subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True, timeout=120)
    return json.loads((folder / "releases.json").read_text())[f"v{version}"]


@pytest.mark.parametrize(("version", "latest"), [("0.10.0", True), ("0.8.1", False), ("0.10.0-rc.1", False)])
def test_a_release_is_published_with_its_files_and_is_the_latest_only_if_it_is_the_highest(tmp_path, version, latest):
    assert publish(tmp_path, version, {"v0.9.0": PUBLISHED}) == PUBLISHED | {"latest": latest}


@pytest.mark.parametrize("left", [{"draft": True, "files": 1}, PUBLISHED | {"latest": True}])
def test_a_second_run_ends_as_a_first_would_have(tmp_path, left):
    assert publish(tmp_path, "0.1.0", {"v0.1.0": left}) == PUBLISHED | {"latest": True}
