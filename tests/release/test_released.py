"""What version 0.1.0 stored still works."""

import json

import pytest

from tests.release.world import RELEASE, TARGET, branch_for

# A plan.json of version 0.1.0, with the commit ids left open.
PLAN = """{
  "main": "%(4)s",
  "options": {"dry_run": false, "yes": true, "title_style": "automated"},
  "destination": {
    "project": {"owner": "acme", "name": "tool.js", "host": "github.com"}, "fork_remote": "origin", "fork_owner": "me"
  },
  "backports": [{
    "target": {"remote": "upstream", "branch": "release-1.0"},
    "base": "%(base)s",
    "branch": "automated-cherry-pick-of-#1-#3-#4-upstream-release-1.0",
    "steps": [
      {"sha": "%(1)s", "pr": 1, "title": "Add one", "outcome": "picked",
       "remark": "", "earlier": null, "was_reverted": false, "was_resolved": false},
      {"sha": "%(3)s", "pr": 3, "title": "Fix line five", "outcome": "conflict",
       "remark": "", "earlier": null, "was_reverted": false, "was_resolved": false},
      {"sha": "%(4)s", "pr": 4, "title": "Add four", "outcome": "to pick",
       "remark": "", "earlier": null, "was_reverted": false, "was_resolved": false}
    ],
    "tip": "%(tip)s", "built": false, "finished": false
  }]
}"""


@pytest.fixture
def paused(world):
    """`pick 1 3 4` as version 0.1.0 left it at the conflict in #3, made with git alone. Returns the commit for #1."""
    world.install_gh()
    world.conflict()
    world.git("fetch", "upstream")
    ids = {str(number): world.git("rev-parse", f"upstream/main~{4 - number}") for number in (1, 3, 4)}
    world.git("worktree", "add", "--detach", world.worktree, TARGET)
    world.in_worktree("cherry-pick", "-x", ids["1"])
    world.in_worktree("cherry-pick", "-x", "--no-commit", ids["3"], check=False)
    world.in_worktree("update-ref", "CHERRY_PICK_HEAD", ids["3"])
    ids |= {"base": world.git("rev-parse", TARGET), "tip": world.in_worktree("rev-parse", "HEAD")}
    (world.worktree.parent / "plan.json").write_text(json.dumps(json.loads(PLAN % ids), indent=2))
    (world.worktree.parent / "lock").touch()
    return ids["tip"]


def test_a_paused_backport_is_shown_and_continued_with_its_options(world, paused, run):
    assert f"#2 changed the same lines and is missing from {RELEASE}" in run("status").out
    world.resolve()
    assert run("continue").status == 0
    assert world.git("rev-parse", f"{branch_for(1, 3, 4)}~2") == paused
    [pull] = world.opened
    assert pull["title"] == "Automated cherry pick of #1: Add one #3: Fix line five #4: Add four"
    assert "resolved by hand in #3" in pull["body"]


def test_a_paused_backport_can_be_skipped_past(world, paused, run):
    assert run("skip", "--dry-run").status == 0
    assert world.subjects(branch_for(1, 3, 4)) == ["Add one (#1)", "Add four (#4)"]
