import shutil
import signal
import subprocess
import sys

import pytest

from tests.release.world import TARGET, branch_for, text
from tidegate_release.picking.store import PlanStore

ALL = ["Add one (#1)", "Fix line five (#3)", "Add four (#4)"]
BRANCH = branch_for(1, 3, 4)


@pytest.fixture
def stopped(world, pick):
    world.conflict()
    assert pick(1, 3, 4).status == 3


def test_status_shows_the_plan_the_cause_and_the_worktree(world, stopped, run):
    shown = run("status").out
    for part in ("picked    #1", "conflict  #3", "to pick   #4", "#2 changed the same lines", str(world.worktree)):
        assert part in shown


def test_skip_leaves_one_commit_out_of_reruns_too(world, stopped, run, pick):
    assert (run("skip").status, pick(1, 3, 4).status) == (0, 0)
    assert world.subjects(BRANCH) == [ALL[0], ALL[2]]
    assert pick(1, 3, 4, "--fresh").status == 3


def test_gits_leftover_record_of_a_finished_pick_is_ignored(world, stopped, run):
    picking = world.in_worktree("rev-parse", "CHERRY_PICK_HEAD")
    world.resolve()
    world.in_worktree("commit", "--no-edit")
    world.in_worktree("update-ref", "CHERRY_PICK_HEAD", picking)
    assert run("continue").status == 0
    assert world.subjects(BRANCH) == ALL


def test_abort_leaves_nothing_behind(world, stopped, run):
    assert run("abort").status == 0
    assert world.git("branch", "--list", "automated-*") == ""
    assert len(world.git("worktree", "list").splitlines()) == 1
    assert "No pick is in progress" in run("status").out
    assert [run(command).status for command in ("continue", "skip", "abort")] == [1, 1, 0]


@pytest.mark.parametrize("command", [["cherry-pick", "--continue"], ["commit", "-m", "wip"], ["cherry-pick", "--quit"]])
def test_a_resolution_finished_with_git_gets_its_whole_message(world, stopped, run, command):
    world.resolve()
    world.in_worktree(*command)
    assert run("continue").status == 0
    assert world.subjects(BRANCH) == ALL
    original = world.git("rev-parse", "upstream/main~1")
    message = f"{ALL[1]}\n\n# Why\n\n#2 was wrong.\n\n(cherry picked from commit {original})"
    assert world.git("log", "-1", "--format=%an %B", f"{BRANCH}~1") == f"Zoë Author {message}"


@pytest.mark.parametrize("command", [["cherry-pick", "--abort"], ["reset", "--hard", "HEAD~1"], None])
def test_a_pick_undone_with_git_or_a_deleted_worktree_is_set_up_again(world, stopped, run, command):
    if command:
        world.in_worktree(*command)
    else:
        shutil.rmtree(world.worktree)
    assert "No conflict is open" in run("status").out
    assert run("continue").status == 3
    world.resolve()
    assert run("continue").status == 0
    assert world.subjects(BRANCH) == ALL


def test_the_missing_pr_may_be_picked_by_hand(world, stopped, run):
    world.in_worktree("cherry-pick", "--abort")
    world.in_worktree("cherry-pick", "upstream/main~2")
    assert run("continue").status == 0
    assert world.subjects(BRANCH) == [ALL[0], "Reword line five (#2)", *ALL[1:]]


def test_a_worktree_that_was_switched_elsewhere_is_not_taken_for_the_backport(world, stopped, run):
    world.in_worktree("checkout", "--force", "--detach", "upstream/main")
    assert "has left the backport" in run("continue").err


def test_an_open_conflict_holds_off_other_picks_but_a_stale_run_does_not(world, stopped, pick):
    assert "is in progress" in pick(4).err
    world.in_worktree("cherry-pick", "--abort")
    assert pick(4).status == 0
    assert world.subjects(branch_for(4)) == [ALL[2]]


def test_the_same_pick_again_keeps_the_resolution(world, stopped, pick):
    world.resolve()
    assert pick(4, 3, 1).status == 0
    assert world.git("show", f"{BRANCH}:app.txt") + "\n" == text(l5="resolved")


def test_a_damaged_plan_can_be_aborted(world, stopped, run):
    (world.worktree.parent / "plan.json").write_text("{")
    assert "`abort` clears it" in run("continue").err
    assert run("abort").status == 0
    assert not world.worktree.exists()


def test_two_runs_never_share_the_worktree(world, run):
    with PlanStore(world.worktree.parent).locked():
        assert "another tidegate-release is at work" in run("abort").err


@pytest.mark.parametrize(
    ("after", "how"),
    [("worktree add", signal.SIGKILL), ("cherry-pick", signal.SIGKILL), ("cherry-pick", signal.SIGINT)],
)
def test_a_run_goes_on_after_a_signal(world, run, after, how):
    world.conflict()
    real_git = (world.root / "bin/git").readlink()
    world.install("git", f'"{real_git}" "$@" || exit\ncase "$*" in *" {after} "*) kill -{how.value} $PPID;; esac')
    command = [sys.executable, "-m", "tidegate_release", "pick", TARGET, "1", "4", "--dry-run"]
    killed = subprocess.run(command, capture_output=True, timeout=120)
    assert killed.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[how]

    world.install("git", f'exec "{real_git}" "$@"')
    (world.clone / ".git/worktrees/worktree/index.lock").touch()
    assert run("status").status == 0
    assert run("continue").status == 0
    assert world.subjects(branch_for(1, 4)) == [ALL[0], ALL[2]]
