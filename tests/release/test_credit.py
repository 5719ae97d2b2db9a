"""A backport keeps the writers, messages and trailers of a PR that was merged with a merge commit."""

import pytest

from tests.release.world import RELEASE, ZOE, branch_for, text

YAN = "Yan Helper <yan@example.com>"
MINE = "Signed-off-by: Maintainer <maintainer@example.com>"


def signed(message, who):
    return f"{message}\n\nSigned-off-by: {who}"


def commits(world, branch):
    log = world.git("log", "--reverse", "-z", "--format=%an <%ae>%n%B", f"upstream/{RELEASE}..{branch}")
    return [tuple(record.strip().split("\n", 1)) for record in log.split("\0") if record]


@pytest.fixture
def merged(world):
    """#2 has two writers, and the second changes the first's line."""
    first = (signed("First\n\nWhy.", ZOE), {"app.txt": text(l5="draft")})
    return world.merge(2, "Fix five", [first, (signed("Second", YAN), {"app.txt": text(l5="fixed")}, YAN)])


def test_each_commit_keeps_its_writer_and_a_rerun_changes_nothing(world, merged, pick, audit):
    _, (first, second) = merged
    assert pick(2).status == 0
    assert commits(world, branch_for(2)) == [
        (ZOE, signed("First\n\nWhy.", ZOE) + f"\n(cherry picked from commit {first})"),
        (YAN, signed("Second", YAN) + f"\n(cherry picked from commit {second})"),
    ]
    tip = world.git("rev-parse", branch_for(2))
    assert (pick(2).status, world.git("rev-parse", branch_for(2))) == (0, tip)
    world.git("push", world.upstream, f"{tip}:{RELEASE}")
    assert audit()[2]["state"] == "present"


@pytest.mark.parametrize("with_git", [False, True])
def test_a_conflicting_pr_is_resolved_once_and_credits_everyone(world, merged, pick, run, with_git):
    world.backport("Only here (#50)", {"app.txt": text(l5="ours")})
    assert pick(2).status == 3
    world.resolve()
    if with_git:
        world.in_worktree("cherry-pick", "--continue")
    assert (run("continue").status, pick(2).status) == (0, 0)
    trailers = f"Signed-off-by: {ZOE}\nSigned-off-by: {YAN}\nCo-authored-by: {YAN}"
    message = f"Fix five\n\n* First\n\nWhy.\n\n* Second\n\n{trailers}\n(cherry picked from commit {merged[0]})"
    assert commits(world, branch_for(2)) == [(ZOE, message)]


def test_what_the_merge_itself_changed_is_not_lost(world, pick):
    part = world.commit("topic", signed("Add a", YAN), {"a": "a\n"}, ["refs/heads/main^0"], YAN)
    merge = world.commit(
        "main", "Merge PR #2 from branch 'topic'", {"a": "a\n", "b": "b\n"}, ["refs/heads/main^0", part]
    )
    assert "#2 Add a" in pick(2).out
    assert world.git("diff", "--name-only", f"upstream/{RELEASE}", branch_for(2)).split() == ["a", "b"]
    assert commits(world, branch_for(2)) == [(YAN, signed("Add a", YAN) + f"\n(cherry picked from commit {merge})")]


def test_the_rest_of_a_half_backported_pr_is_picked_and_a_rerun_keeps_it(world, pick):
    parts = [("First", {"a": "a\n"}), ("Second", {"b": "b\n"})]
    world.merge(2, "Merge the configs", parts)
    world.backport(*parts[0])
    assert "#2 Merge the configs" in pick(2).out
    assert (pick(2).status, world.subjects(branch_for(2))) == (0, ["Second"])


def test_signoff_outlives_a_conflict_and_is_added_once(world, pick, run):
    world.conflict()
    assert pick(1, 3, "--signoff").status == 3
    world.resolve()
    assert (run("continue").status, pick(1, 3, "--signoff").status) == (0, 0)
    assert [(m.count(MINE), m.endswith(f")\n{MINE}")) for _, m in commits(world, branch_for(1, 3))] == [(1, True)] * 2


def test_a_rerun_can_add_the_signoff(world, pick):
    world.squash(1, "Add one")
    assert (pick(1).status, pick(1, "--signoff").status) == (0, 0)
    assert commits(world, branch_for(1))[0][1].endswith(MINE)
