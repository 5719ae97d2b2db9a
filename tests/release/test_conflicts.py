import pytest

from tests.release.world import RELEASE, branch_for, text

EDITED = text(l1="Guide", l5="fixed")


def test_only_the_missing_prs_that_changed_the_contested_lines_are_named(world, pick):
    world.squash(1, "Far away", {"app.txt": text(l25="far")})
    world.squash(2, "Next to it", {"app.txt": text(l25="far", l6="near")})
    world.squash(3, "Requested too", {"app.txt": text(l25="far", l6="near", l15="asked")})
    world.squash(4, "Fix", {"app.txt": text(l25="far", l6="near", l15="again", l5="fixed")})
    result = pick(3, 4)
    assert result.status == 3
    assert f"app.txt: changed on both sides\n  #2 changed the same lines and is missing from {RELEASE}" in result.out
    assert "add this to the pick: 2\n" in result.out


def test_when_the_branch_itself_changed_the_lines_no_missing_pr_is_blamed(world, pick):
    world.squash(1, "Far away", {"app.txt": text(l25="far")})
    world.squash(2, "Fix", {"app.txt": text(l25="far", l5="fixed")})
    world.backport("Only here (#50)", {"app.txt": text(l5="ours")})
    world.backport("Elsewhere (#51)", {"app.txt": text(l5="ours", l15="other")})
    assert pick(2).out.endswith(f"sides\n  #50 changed the same lines and is on {RELEASE}: Only here\n")


def test_a_merged_pr_is_named_as_the_cause_rather_than_its_commits(world, pick):
    world.merge(1, "Reword", [("Step", {"app.txt": text(l5="reworded")})])
    world.squash(2, "Fix", {"app.txt": text(l5="fixed")})
    assert "#1 changed the same lines" in pick(2).out


def test_a_file_that_the_branch_lacks_is_traced_to_the_pr_that_moved_it(world, pick, run):
    world.squash(1, "Move and rewrite", {"docs/guide.txt": None, "manual/é [1].txt": "new\n"})
    world.squash(2, "Fix", {"manual/é [1].txt": "fixed\n"})
    assert "manual/é [1].txt: changed by the pick, absent from the branch\n  #1 created or moved" in pick(2).out
    assert run("continue").status == 3


def test_a_conflict_in_a_renamed_file_is_traced_under_its_name_on_main(world, pick):
    world.squash(1, "Reword", {"docs/guide.txt": text(l1="Guide", l5="reworded")})
    world.squash(2, "Move", {"docs/guide.txt": None, "manual.txt": text(l1="Guide", l5="reworded")})
    world.squash(3, "Fix", {"manual.txt": EDITED})
    assert "docs/guide.txt: changed on both sides\n  #1 changed the same lines" in pick(3).out


@pytest.mark.parametrize(
    ("on_main", "on_branch", "kind"),
    [
        ({"docs/guide.txt": None}, {"docs/guide.txt": EDITED}, "deleted by the pick, changed on the branch"),
        ({"docs/guide.txt": EDITED}, {"docs/guide.txt": None}, "changed by the pick, absent from the branch"),
        ({"new": "main\n"}, {"new": "branch\n"}, "added on both sides"),
        ({"app.txt": b"\0main"}, {"app.txt": b"\0branch"}, "changed on both sides"),
    ],
)
def test_every_kind_of_conflict_stops_and_the_branchs_own_commit_is_named(world, pick, on_main, on_branch, kind):
    world.squash(1, "Fix", on_main)
    world.backport("Only here (#50)", on_branch)
    result = pick(1)
    assert result.status == 3
    assert f"{kind}\n  #50 changed this file and is on {RELEASE}" in result.out


def test_markers_and_unstaged_work_are_refused_until_mended(world, pick, run):
    world.conflict()
    pick(3)
    world.in_worktree("add", "app.txt")
    staged_markers = run("continue")
    world.resolve()
    (world.worktree / "forgotten.txt").write_text("x\n")
    unstaged = run("continue")
    assert (staged_markers.status, unstaged.status) == (3, 3)
    assert "app.txt:5" in staged_markers.err
    assert "forgotten.txt" in unstaged.err
    world.in_worktree("add", ".")
    assert run("continue").status == 0
    assert "# Why\n\n#2 was wrong." in world.git("log", "-1", "--format=%B", branch_for(3))


def test_markers_are_found_in_crlf_files_and_in_a_commit_made_with_git(world, pick, run):
    world.conflict()
    pick(3)
    world.resolve("one\r\n>>>>>>> theirs\r\n")
    world.in_worktree("commit", "--no-edit")
    assert "app.txt:2" in run("continue").err
    world.resolve()
    world.in_worktree("commit", "--amend", "--no-edit")
    assert run("continue").status == 0


def test_a_line_that_only_looks_like_a_marker_passes(world, pick, run):
    world.squash(1, "Reword", {"app.txt": text(l5="reworded")})
    world.squash(2, "Add a heading", {"app.txt": text(l5="Heading\n=======")})
    pick(2)
    world.resolve(text(l5="Heading\n======="))
    assert run("continue").status == 0


@pytest.mark.parametrize(
    ("mover", "added", "place"), [("main", "manual", "is missing from"), (RELEASE, "docs", "is on")]
)
def test_a_file_added_to_a_moved_folder_is_traced_to_the_move(world, pick, mover, added, place):
    world.commit(mover, "Move (#1)", {"docs/guide.txt": None, "manual/guide.txt": text(l1="Guide")})
    world.squash(2, "Add a page", {f"{added}/new.txt": "new\n"})
    result = pick(2)
    assert f"#1 moved this folder and {place} {RELEASE}" in result.out
    assert ("needed by #2" in result.out) == (mover == "main")


def test_a_sparse_checkout_does_not_reach_the_worktree(world, pick, run):
    world.squash(1, "Fix", {"docs/guide.txt": EDITED})
    world.backport("Only here (#50)", {"docs/guide.txt": text(l1="Guide", l5="ours")})
    world.git("sparse-checkout", "set", "src")
    assert pick(1).status == 3
    (world.worktree / "docs/guide.txt").write_text(EDITED)
    world.in_worktree("add", "docs/guide.txt")
    assert run("continue").status == 0
    assert world.git("sparse-checkout", "list") == "src"


@pytest.mark.parametrize(("where", "driver"), [("branch", "union"), ("branch", "script"), ("checkout", "union")])
def test_the_trial_merges_with_the_attributes_of_the_real_pick(world, pick, audit, where, driver):
    world.squash(1, "Fix", {"docs/guide.txt": EDITED})
    attributes = {"docs/.gitattributes": f"guide.txt merge={driver}\n", "merge.sh": 'echo merged > "$1"\n'}
    world.backport(
        "Only here", {"docs/guide.txt": text(l1="Guide", l5="ours")} | (attributes if where == "branch" else {})
    )
    if where == "checkout":
        (world.clone / "docs/.gitattributes").write_text(attributes["docs/.gitattributes"])
    if driver == "script":
        world.git("config", "merge.script.driver", "/bin/sh merge.sh %A")
    assert (audit()[1]["trial"], pick(1).status) == (("clean", 0) if where == "branch" else ("conflict", 3))
