import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release import fake_gh
from tests.release.world import RELEASE, TARGET, branch_for, git

SCRIPT = Path(__file__).parents[2] / "hack/cherry_pick_pull.py"


@pytest.fixture
def ready(world):
    world.install_gh()
    world.squash(1, "Fix `it` $(now) ü", labels=["kind/bug", "lgtm"], body="```release-note\r\nFixed it.\r\n```")
    world.squash(2, "Add two", body="<!--\n/kind bug\n-->\n/kind cleanup\n```release-note\nNONE\n```")


def fork_branches(world):
    return git(world.fork, "for-each-ref", "--format=%(refname:short)").split()


def test_the_pr_carries_title_kinds_and_release_note(world, ready, run):
    assert run("pick", TARGET, 1, answer="y\n").status == 0
    [pull] = world.opened
    assert pull["title"] == f"[{RELEASE}] Fix `it` $(now) ü"
    assert (pull["baseRefName"], pull["headRepositoryOwner"]["login"]) == (RELEASE, "me")
    assert pull["url"].startswith("https://github.com/acme/tool.js/")
    assert pull["body"].endswith("/kind bug\n\n```release-note\nFixed it.\n```\n")
    assert pull["labels"] == [{"name": "kind/bug"}]
    assert fork_branches(world) == [pull["headRefName"]] == [branch_for(1)]


def test_the_script_takes_the_shell_scripts_variables_and_titles(world, ready, monkeypatch):
    world.git("remote", "rename", "origin", "mine")
    for name, value in {"GITHUB_USER": "you", "FORK_REMOTE": "mine", "MAIN_REPO_ORG": "org"}.items():
        monkeypatch.setenv(name, value)
    subprocess.run(
        [sys.executable, SCRIPT, TARGET, "2", "1"], input=b"y\n", check=True, capture_output=True, timeout=120
    )
    [pull] = world.opened
    assert pull["title"] == "Automated cherry pick of #1: Fix `it` $(now) ü #2: Add two"
    assert "/kind bug\n/kind cleanup\n\n```release-note\nFixed it.\n```" in pull["body"]
    assert (pull["headRepositoryOwner"]["login"], pull["url"].split("/")[3:5]) == ("you", ["org", "tool.js"])


def test_dry_run_needs_no_gh_and_no_fork(world, run, monkeypatch):
    world.squash(1, "Add one")
    world.git("remote", "remove", "origin")
    assert "gh, the GitHub CLI, is not installed" in run("pick", TARGET, 1).err
    monkeypatch.setenv("DRY_RUN", "1")
    assert run("pick", TARGET, 1, "--yes").status == 0
    assert world.subjects(branch_for(1)) == ["Add one (#1)"]


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_is_pushed_without_a_yes(world, ready, run, answer):
    assert run("pick", TARGET, 1, answer=answer).status == 1
    assert (fork_branches(world), world.opened) == ([], [])
    assert world.subjects(branch_for(1))


def test_a_rerun_updates_the_pr_and_never_opens_another(world, ready, run):
    run("pick", TARGET, 1, 2, "--yes")
    assert "already open" in run("pick", TARGET, 2, 1).out
    moved = world.backport("Unrelated (#50)", {"other": "x\n"})
    assert run("pick", TARGET, 1, 2, "--yes").status == 0
    assert git(world.fork, "rev-parse", f"{branch_for(1, 2)}~2") == moved
    world.edit_github(lambda github: github["pulls"][-1].update(state="CLOSED"))
    assert "is closed" in run("pick", TARGET, 1, 2, "--yes").out
    assert len(world.opened) == 1


def test_commits_that_others_pushed_to_the_pr_are_not_overwritten(world, ready, run):
    run("pick", TARGET, 1, "--yes")
    theirs = git(world.fork, "commit-tree", "-m", "Review fix", "-p", branch_for(1), f"{branch_for(1)}^{{tree}}")
    git(world.fork, "branch", "--force", branch_for(1), theirs)
    assert "left as it is" in run("pick", TARGET, 1, "--yes").out
    assert git(world.fork, "rev-parse", branch_for(1)) == theirs


def test_continue_finishes_after_github_failed_and_labels_are_optional(world, ready, run):
    world.break_gh("pr create")
    assert run("pick", TARGET, 1, "--yes").status == 1
    world.break_gh("pr edit")
    assert run("continue").status == 0
    assert len(world.opened) == 1


def test_options_outlive_a_conflict(world, run):
    world.install_gh()
    world.conflict()
    assert run("pick", TARGET, 1, 3, "--yes", "--title-style=automated").status == 3
    world.resolve()
    assert run("continue").status == 0
    assert world.opened[0]["title"] == "Automated cherry pick of #1: Add one #3: Fix line five"
    assert "resolved by hand in #3" in world.opened[0]["body"]


def test_a_dry_runs_resolution_is_published_and_owned_up_to(world, run, pick):
    world.install_gh()
    world.conflict()
    pick(3)
    world.resolve()
    run("continue")
    assert fork_branches(world) == []
    assert run("pick", TARGET, 3, "--yes").status == 0
    assert "resolved by hand in #3" in world.opened[0]["body"]


def test_no_push_setting_reaches_the_release_branch(world, ready, run, monkeypatch):
    monkeypatch.setenv("FORK_REMOTE", "upstream")
    assert "cannot reach the push URL" in run("pick", TARGET, 1, "--yes").err
    world.git("config", "--unset", "remote.upstream.pushurl")
    world.git("config", "remote.upstream.push", f"+refs/heads/{branch_for(1)}:refs/heads/{RELEASE}")
    before = git(world.upstream, "rev-parse", RELEASE)
    assert run("continue").status == 0
    assert git(world.upstream, "rev-parse", RELEASE, f"{branch_for(1)}^").split() == [before, before]


def test_a_title_too_long_for_github_still_names_the_prs(world, run):
    world.install_gh()
    for number in (1, 2):
        world.squash(number, f"{number} " + "long " * 40 + "title")
    run("pick", TARGET, 1, 2, "--yes")
    assert world.opened[0]["title"] == f"[{RELEASE}] Cherry pick of #1 #2"


def test_a_backport_of_a_backport_is_titled_for_its_own_branch_only(world, ready, run):
    world.cut("release-1.1")
    copy = world.commit("release-1.1", "[release-1.1] [api] Fix it (#8)", {"fix": "x\n"})
    assert run("pick", TARGET, copy, "--yes").status == 0
    assert world.opened[0]["title"] == f"[{RELEASE}] [api] Fix it"


def test_an_organizations_fork_is_named_in_full(world, ready, run):
    world.edit_github(lambda github: github.update(organizations=["me"]))
    assert run("pick", TARGET, 1, "--yes").status == 0
    assert "already open" in run("pick", TARGET, 1, "--yes").out
    [pull] = world.opened
    assert (pull["head"], pull["head_repo"]) == (f"me:{branch_for(1)}", "me/tool.js")


def test_an_account_that_cannot_read_the_project_fails_before_any_pick(world, ready, run):
    world.break_gh("pr list")
    assert "With --dry-run" in run("pick", TARGET, 1, "--yes").err
    assert world.git("branch", "--list", "automated-*") == ""


def test_without_gitpython_the_toolkit_says_what_to_install():
    code = "import sys; sys.modules['git'] = None; from tidegate_release.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "[release]" in done.stderr


@pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
@pytest.mark.parametrize("command", fake_gh.FLAGS)
def test_the_real_gh_documents_all_that_the_stand_in_accepts(command, monkeypatch):
    monkeypatch.setenv("GH_NO_UPDATE_NOTIFIER", "1")
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    manual = subprocess.run(
        ["gh", "help", *command.split()], capture_output=True, text=True, check=True, timeout=120
    ).stdout
    words = set(manual.replace(",", " ").split())
    assert {f"--{flag}" for flag in fake_gh.FLAGS[command]} <= words
    assert command not in ("pr view", "pr list") or words >= fake_gh.FIELDS
