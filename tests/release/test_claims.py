"""What a message claims is checked against the content, and followed through other backports."""

import pytest

from tests.release.world import RELEASE, TARGET, text

BOTH = "Cherry pick of #1 #2 (#50)"


@pytest.fixture
def states(audit):
    return lambda: {pr: row["state"] for pr, row in audit("--no-trial").items()}


def test_an_empty_commit_proves_nothing_unless_the_change_was_there(world, audit, pick):
    originals = [world.squash(number, f"Add {number}") for number in (1, 2)]
    world.backport("Catch up", {"fix2.txt": "fix 2\n", "more": "x\n"})
    for original in originals:
        world.backport(f"Add it\n\n(cherry picked from commit {original})", {})
    rows = audit()
    assert (rows[1]["state"], rows[2]["state"]) == ("missing", "present")
    assert rows[1]["evidence"].endswith("but is empty")
    assert "picked    #1" in pick(1).out


@pytest.mark.parametrize(
    ("second", "squash", "state"),
    [
        ({"b": "b\n"}, {"app.txt": text(l5="one")}, "missing"),
        ({"b": "b\n"}, {"app.txt": text(l5="one"), "NEWS": "both\n"}, "missing"),
        ({"app.txt": text(l5="one", l25="two")}, {"app.txt": text(l5="one", l6="adapted")}, "missing"),
        ({"app.txt": text(l5="two")}, {"app.txt": text(l5="one")}, "missing"),
        ({"app.txt": text(l5="two")}, {"app.txt": text(l5="two")}, "present"),
        ({"b": "b\n"}, {"app.txt": text(l5="one"), "b": "adapted\n"}, "present"),
    ],
)
def test_a_squash_that_names_two_prs_counts_for_those_that_it_holds(world, states, second, squash, state):
    world.squash(1, "One", {"app.txt": text(l5="one")})
    world.squash(2, "Two", second)
    world.backport(BOTH, squash)
    assert states() == {1: "present", 2: state}


def test_a_wrong_number_yields_to_the_patch(world, states):
    world.squash(1, "One")
    world.squash(2, "Two")
    world.backport("Backport #1 (#50)", {"fix2.txt": "fix 2\n"})
    assert states() == {1: "missing", 2: "present"}


def test_a_backport_with_other_tests_is_still_one(world, states):
    world.squash(1, "One", {"app.txt": text(l5="one"), "docs/guide.txt": text(l1="Guide", l9="a\nb\nc\nd")})
    world.backport("One (#1) (#50)", {"app.txt": text(l5="one"), "docs/guide.txt": text(l1="Guide", l25="else")})
    assert states() == {1: "present"}


def test_a_revert_is_no_backport_of_what_it_quotes(world, states):
    world.squash(1, "One")
    world.backport("One (#1) (#50)", {"fix1.txt": "fix 1\n"})
    world.backport("Revert One (#1) (#51)", {"fix1.txt": None})
    assert states() == {1: "reverted"}


@pytest.mark.parametrize("claim", ["(cherry picked from commit {})", "Backport of #8", "Backport of {:.8} from 1.1"])
@pytest.mark.parametrize("is_merged_back", [False, True])
def test_a_backport_of_a_backport_leads_to_the_original(world, audit, claim, is_merged_back):
    world.cut("release-1.1")
    world.squash(1, "One")
    nearer = world.commit("release-1.1", "Adapted (#1) (#8)", {"other": "adapted\n"})
    world.backport(f"Reworded (#50)\n\n{claim.format(nearer)}", {"third": "adapted again\n"})
    if is_merged_back:
        world.merge_back("release-1.1")
    assert audit()[1]["evidence"].endswith(f"(#50) is a copy of {nearer[:10]} (#8), which names #1")


def test_a_sibling_that_was_merged_back_takes_no_credit(world, states, run):
    world.cut("release-1.1")
    for number in (1, 2):
        world.squash(number, f"Add {number}", {f"fix{number}": "a\nb\nc\n"})
        world.commit("release-1.1", f"[1.1] Add {number} (#4{number})", {f"fix{number}": "a\nb\n"})
        world.backport(f"[1.0] Add {number} (#5{number})", {f"fix{number}": "a\nb\n"})
    world.commit("release-1.1", "Only on 1.1 (#43)", {"only": "x\n"})
    world.merge_back("release-1.1", {"only": "x\n"})
    assert states() == {1: "present", 2: "present"}
    assert run("notes", f"main..{TARGET}").out == "## Unreleased\n\n- Add 1 (#1)\n- Add 2 (#2)\n"
    assert run("notes", "main..upstream/main").out.endswith("\n\n- Add 1 (#1)\n- Add 2 (#2)\n- Only on 1.1 (#43)\n")


@pytest.mark.parametrize("source", ["me/topic", "bot/backport-1-to-1.0"])
def test_one_commit_of_a_pr_is_not_the_pr_until_the_rest_follows(world, states, run, source):
    parts = [("Restore it", {"a": "1\n2\n3\n"}), ("Warn of it", {"b": "b\n"})]
    world.merge(1, "Deprecate it", parts)
    first, _ = world.merge(50, "Deprecate it", parts[:1], into=RELEASE, source=source)
    assert states() == {1: "missing"}
    assert run("notes", f"main..{TARGET}").out.endswith("\n\n- Restore it (part of #1)\n")
    world.backport(*parts[1])
    assert states() == {1: "present"}
    assert run("notes", f"{first}..{TARGET}").out.endswith("\n\n- Deprecate it (#1)\n")


def test_a_part_of_a_squashed_pr_is_not_announced_under_its_title(world, states, run):
    world.squash(1, "Deprecate it", {"a": "a\n", "b": "b\n"})
    world.backport("Deprecate it (#1) (#50)", {"a": "a\n"})
    assert states() == {1: "missing"}
    assert run("notes", f"main..{TARGET}").out.endswith("\n\n- Some of the changes, taken in #50 (part of #1)\n")
