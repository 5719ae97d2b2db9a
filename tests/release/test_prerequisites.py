import pytest

from tests.release.world import RELEASE, branch_for, text


@pytest.fixture
def chain(world):
    """#5 builds on #3 and #4, and #3 on #1, in another file. #2 has nothing to do with them."""
    world.squash(1, "Reword the guide", {"docs/guide.txt": text(l1="Guide", l9="one")})
    world.squash(2, "Far away", {"app.txt": text(l25="far")})
    world.squash(3, "Both", {"app.txt": text(l25="far", l5="three"), "docs/guide.txt": text(l1="Guide", l9="three")})
    world.merge(4, "Add a file", [("Add it", {"new": "a\nb\n"})])
    world.squash(5, "Fix", {"app.txt": text(l25="far", l5="five"), "new": "a\nc\n"})


def test_the_plan_shows_the_whole_chain_with_sizes_and_picks_nothing(world, chain, pick):
    result = pick(5, "--plan")
    assert result.out.splitlines()[2:] == [
        f"Prerequisites that {RELEASE} lacks, oldest first:",
        "  #1 Reword the guide (1 file, +1 -1), needed by #3",
        "  #3 Both (2 files, +2 -2), needed by #5",
        "  #4 Add a file (1 file, +2 -0), needed by #5",
        "With them, everything picks cleanly. --with-prerequisites adds them.",
    ]
    assert (result.status, world.worktree.exists(), world.git("branch", "--list", "automated-*")) == (0, False, "")


def test_they_are_shown_before_the_picks_and_added_only_on_request(world, chain, pick, run):
    stopped = pick(5)
    assert (stopped.status, stopped.out.index("#1 Reword") < stopped.out.index("Picking onto")) == (3, True)
    run("abort")
    assert pick(5, "--with-prerequisites").status == 0
    assert world.subjects(branch_for(1, 3, 4, 5)) == ["Reword the guide (#1)", "Both (#3)", "Add it", "Fix (#5)"]


def test_a_conflict_with_the_branchs_own_change_is_foretold(world, chain, pick):
    world.backport("Only here (#50)", {"docs/guide.txt": text(l1="Guide", l9="ours")})
    assert "Even with them, expect a conflict in #1, #3, #5." in pick(5, "--plan").out
    assert "Expect a conflict in #1. No missing change" in pick(1, "--plan").out


def test_a_chain_past_the_limit_is_shown_in_part_and_never_added(world, pick):
    for number in range(1, 23):
        world.squash(number, f"Step {number}", {"app.txt": text(l5=f"step {number}")})
    shown = pick(22, "--plan").out
    assert (shown.count("needed by"), "#21 Step" in shown, "there are more" in shown) == (20, True, True)
    assert "more than 20 prerequisites" in pick(22, "--with-prerequisites").err
