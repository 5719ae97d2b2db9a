import pytest

from tests.release.world import TARGET, branch_for, git

NEEDS_MENDING = "--exec=echo x > litter; test -f fix1.txt && test -f mended"


@pytest.fixture
def failed(world, run):
    world.install_gh()
    world.squash(1, "Add one")
    world.squash(2, "Add two")
    result = run("pick", TARGET, 1, "--yes", "--exec=true", NEEDS_MENDING)
    assert (result.status, "exited with 1" in result.err, git(world.fork, "for-each-ref")) == (3, True, "")


def test_a_failure_pauses_until_a_commit_mends_it(world, failed, run, pick):
    assert "test -f mended` failed" in run("status").out
    assert "is in progress" in pick(2).err
    assert (run("continue").status, run("pick", TARGET, 1, "--yes").status) == (3, 3)
    (world.worktree / "mended").touch()
    assert "in no commit" in run("continue").err
    world.in_worktree("add", ".")
    world.in_worktree("commit", "--message=Mend it")
    assert run("continue").status == 0
    assert git(world.fork, "diff", "--name-only", f"{branch_for(1)}~2", branch_for(1)).split() == ["fix1.txt", "mended"]


def test_continue_takes_another_command(world, failed, run):
    assert (run("continue", "--exec=true").status, len(world.opened)) == (0, 1)


def test_a_command_that_changes_the_result_has_not_verified_it(world, pick):
    world.squash(1, "Add one")
    result = pick(1, "--exec=echo formatted > fix1.txt")
    assert (result.status, "changed the result" in result.err) == (3, True)
    assert (world.worktree / "fix1.txt").read_text() == "formatted\n"
