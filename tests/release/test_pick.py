import pytest

from tests.release.world import RELEASE, TARGET, branch_for, git, text


def test_prs_are_picked_in_merge_order_however_they_are_written(world, pick):
    for number in (7, 3, 5):
        world.squash(number, f"Add {number}")
    assert pick("#5", "https://github.com/acme/tool.js/pull/3/files", 7, 5).status == 0
    assert world.subjects(branch_for(7, 3, 5)) == ["Add 7 (#7)", "Add 3 (#3)", "Add 5 (#5)"]
    assert not world.worktree.exists()


def test_author_message_and_crlf_bytes_survive_and_the_origin_is_added(world, pick):
    world.commit("main", "Add a script", {"run.bat": "a\r\nb\r\n"})
    world.cut(RELEASE)
    sha = world.squash(1, "[win] 修复 $(it) `now`", {"run.bat": "a\r\nc\r\n"}, message="# Heading\n\n#12 is related.")
    pick(1)
    who_and_what = "--format=%an %ae %ai %T%n%B"
    expected = f"{world.git('log', '-1', who_and_what, sha)}\n\n(cherry picked from commit {sha})"
    assert world.git("log", "-1", who_and_what, branch_for(1)) == expected


def test_a_merged_pr_is_picked_whole(world, pick):
    world.squash(1, "Unrelated")
    world.merge(2, "Add both", [("First", {"a": "a\n"}), ("Second", {"b": "b\n"})])
    assert "#2 Add both" in pick(2).out
    assert world.git("diff", "--name-only", TARGET, branch_for(2)).split() == ["a", "b"]


def test_of_several_commits_with_one_number_the_one_with_changes_is_the_pr(world, pick):
    world.squash(1, "Add one")
    world.commit("main", "Add one (#1)")
    world.squash(2, "Follow up #1")
    world.commit("main", 'Revert "Add one (#1)"', {"fix1.txt": None})
    assert "reverted on the main branch" in pick(1).out
    assert world.git("diff", "--name-status", TARGET, branch_for(1)) == "A\tfix1.txt"


def test_a_rebased_pr_takes_github_or_a_range(world, pick):
    world.commit("main", "Before", {"before": "x\n"})
    first = world.commit("main", "A long first subject", {"a": "a\n"})
    last = world.commit("main", "Second", {"b": "b\n"})
    without_gh = pick(8)
    assert without_gh.status == 1
    assert "give its commits as a range" in without_gh.err

    assert pick(f"{first}^..{last}").status == 0
    by_range = f"automated-cherry-pick-of-{first[:10]}-{last[:10]}-upstream-{RELEASE}"
    world.install_gh()
    headlines = [{"messageHeadline": line} for line in ("A long fi…", "Dropped as empty", "Second")]
    world.describe(8, title="Both", mergeCommit={"oid": last}, commits=headlines)
    assert pick(8).status == 0
    assert world.subjects(by_range) == world.subjects(branch_for(8)) == ["A long first subject", "Second"]


def test_an_open_pr_is_refused(world, pick):
    world.install_gh()
    world.describe(8, state="OPEN")
    assert "#8 is open, not merged" in pick(8).err


def test_what_is_there_is_skipped_with_its_evidence_unless_forced(world, pick):
    world.squash(1, "Add one")
    copy = world.backport("Add one (#1) (#50)", {"other.txt": "adapted\n"})
    result = pick(1)
    assert (result.status, world.git("branch", "--list", "automated-*")) == (0, "")
    assert f"{copy[:10]} (#50) names #1" in result.out
    assert "Nothing to do" in result.out
    pick(1, "--force")
    assert world.subjects(branch_for(1)) == ["Add one (#1)"]


def test_an_empty_pick_is_no_conflict(world, pick):
    world.squash(1, "Add one")
    world.squash(2, "Add two")
    world.backport("Catch up", {"fix1.txt": "fix 1\n", "more": "x\n"})
    result = pick(1, 2)
    assert (result.status, world.subjects(branch_for(1, 2))) == (0, ["Add two (#2)"])
    assert "empty     #1" in result.out


def test_a_reverted_backport_is_picked_again(world, pick):
    world.squash(1, "Add one")
    copy = world.backport("Add one (#50)", {"fix1.txt": "fix 1\n"})
    world.backport(f"Back out (#51)\n\nThis reverts commit {copy}.", {"fix1.txt": None})
    assert "(#51) reverted it" in pick(1).out
    assert world.subjects(branch_for(1)) == ["Add one (#1)"]


def test_a_pr_from_before_the_branch_point_is_present(world, pick):
    world.squash(1, "Add one")
    world.cut(RELEASE)
    assert "itself is in the branch's history" in pick(1).out


def test_several_branches_are_served_in_one_run_across_a_conflict(world, run):
    world.conflict()
    git(world.upstream, "branch", "release-1.1", "main~2")
    assert run("pick", TARGET, "upstream/release-1.1", 1, 3, "--dry-run").status == 3
    world.resolve()
    assert run("continue").status == 0
    assert world.subjects(branch_for(1, 3)) == ["Add one (#1)", "Fix line five (#3)"]
    assert world.subjects(branch_for(1, 3, release="release-1.1"), "release-1.1") == ["Fix line five (#3)"]


def test_a_dirty_checkout_is_untouched_even_from_a_subfolder_under_a_hooks_variables(world, pick, monkeypatch):
    world.conflict()
    (world.clone / "app.txt").write_text("staged\n")
    world.git("add", "app.txt")
    (world.clone / "app.txt").write_text("unstaged\n")
    (world.clone / "fix1.txt").write_text("untracked\n")

    def checkout():
        return [world.git(*args) for args in (["status", "-sb"], ["diff"], ["diff", "--cached"], ["reflog"])]

    before = checkout()
    monkeypatch.chdir(world.clone / "docs")
    monkeypatch.setenv("GIT_DIR", str(world.clone / ".git"))
    monkeypatch.setenv("GIT_WORK_TREE", str(world.clone))
    assert pick(1, 3).status == 3
    assert [checkout()[0].partition("\n")[2], *checkout()[1:]] == [before[0].partition("\n")[2], *before[1:]]


def test_a_run_begun_in_a_linked_worktree_ends_from_inside_the_toolkits_own(world, run, pick, monkeypatch):
    world.conflict()
    world.git("worktree", "add", "../linked")
    monkeypatch.chdir(world.root / "linked")
    assert pick(3).status == 3
    world.resolve()
    monkeypatch.chdir(world.worktree / "docs")
    assert run("continue").status == 0
    assert world.subjects(branch_for(3)) == ["Fix line five (#3)"]


def test_a_rerun_keeps_resolutions_and_additions_when_the_branch_has_moved(world, run, pick):
    world.conflict()
    pick(3)
    world.resolve()
    run("continue")
    first = world.git("rev-parse", branch_for(3))
    assert (pick(3).status, world.git("rev-parse", branch_for(3))) == (0, first)

    world.git("switch", branch_for(3))
    (world.clone / "docs/guide.txt").write_text("by hand\n")
    world.git("commit", "--all", "--message=Adapt the guide")
    moved = world.backport("Unrelated (#50)", {"other": "x\n"})
    assert "checked out" in pick(3).err.replace("used by worktree", "checked out")
    world.git("switch", "main")
    assert run("continue").status == 0
    assert world.subjects(branch_for(3)) == ["Fix line five (#3)", "Adapt the guide"]
    assert world.git("rev-parse", f"{branch_for(3)}~2") == moved
    assert pick(3, "--fresh").status == 3


def test_a_branch_of_that_name_with_other_work_is_left_alone(world, pick):
    other = world.squash(1, "Add one")
    world.squash(2, "Add two")
    world.git("fetch", "upstream")
    world.git("branch", branch_for(2), other)
    assert "holds other work" in pick(2).err
    assert world.git("rev-parse", branch_for(2)) == other


def test_without_a_network_a_dry_run_uses_what_was_fetched_and_a_real_one_stops(world, run, pick):
    world.squash(1, "Add one")
    world.git("fetch", "upstream")
    world.upstream.rename(world.root / "gone")
    dry, real = pick(1), run("pick", TARGET, 1)
    assert (dry.status, real.status) == (0, 1)
    assert "warning: cannot fetch upstream" in dry.err
    assert "error: cannot fetch upstream" in real.err


def test_a_title_cannot_steer_the_terminal(world, pick):
    world.squash(1, "[bold]Fix[/x] \x1b[2J\x07")
    assert "[bold]Fix[/x] \ufffd[2J\ufffd" in pick(1).out


def test_many_prs_still_make_a_valid_branch_name(world, pick):
    shas = [world.commit("main", f"Change {number}", {"app.txt": text(l1=str(number))}) for number in range(24)]
    assert pick(f"{shas[0]}^..upstream/main").status == 0
    assert len(world.subjects(world.git("branch", "--list", "automated-*").strip())) == 24


@pytest.mark.parametrize(
    ("args", "status", "complaint"),
    [
        ([TARGET], 2, "Missing argument"),
        ([TARGET, "upstream/release-1.1"], 2, "name at least one PR"),
        ([RELEASE, 1], 2, "is not REMOTE/BRANCH"),
        (["upstream/main", 1], 2, "is the main branch"),
        ([TARGET, "12x"], 2, "is not a PR number"),
        ([TARGET, "upstream/main..main"], 2, "is empty"),
        ([TARGET, "https://github.com/other/tool/pull/1"], 2, "is not a PR of acme/tool.js"),
        (["upstream/release-1", 1], 1, f"the closest are {TARGET}"),
        ([TARGET, 1, 99], 1, "no commit on upstream/main is marked as #99"),
    ],
)
def test_bad_input_is_named_and_starts_nothing(world, run, args, status, complaint):
    world.squash(1, "Add one")
    result = run("pick", "--dry-run", *args)
    assert result.status == status
    assert complaint in result.err
    assert not world.worktree.exists()
