import pytest

from tests.release.world import RELEASE, TARGET, branch_for
from tidegate_release.picking.lists import read_checklist

URL = "https://github.com/acme/tool/pull"


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("See #9.\r\n\r\n- [ ] #1\r\n  * [X] #2 needs #8\r\n1. [x] #3, #4 and #5 -> #50\r\n- #9", [1, 2, 3, 4, 5]),
        (f"- [ ] {URL}/1/files\n- [ ] [Fix #9]({URL}/2)\n- [ ] acme/tool#3\n- [ ] **PR 4**", [1, 2, 3, 4]),
        ("- [ ] Fix #9 at last (#1)\n- [ ] #2 Follow up (#9)\n- [ ] ~~#9~~ not needed, see #8", [1, 2]),
        ("- [ ] Fix #9 (#1) @someone\n- [x] Undo (#9) (#2), done", [1, 2]),
        ("<!--\n- [ ] #9\n-->\n```\n- [ ] #9\n```\n- [ ] #1\n- [ ] #1", [1]),
        ("As #9 says, these:\n- #1\nFix it #2\n#3 Fix that\n4", [1, 2, 3, 4]),
        ("- [ ] other/tool#9\n- [ ] https://github.com/other/tool/pull/9\n- [ ] Tag it", []),
    ],
)
def test_a_checklist_gives_the_prs_that_its_items_are_about(text, numbers):
    assert read_checklist(text, ["acme/tool"]).numbers == numbers


@pytest.fixture
def merged(world):
    world.install_gh()
    for number in (1, 2, 3):
        world.squash(number, f"Add {number}", labels=["backport"] if number > 1 else [])


def test_an_issues_checklist_is_picked_without_what_is_not_merged(world, merged, pick):
    world.describe(8, state="OPEN")
    world.edit_github(lambda github: github.update(issues={"20": "- [ ] #3\n- [ ] #8\n- [ ] #20\n- [x] #1\n- [ ] Tag"}))
    result = pick("--issue=20")
    assert (result.status, world.subjects(branch_for(1, 3))) == (0, ["Add 1 (#1)", "Add 3 (#3)"])
    assert all(warning in result.err for warning in ("#8 is open", "#20, and it is no PR", "- [ ] Tag"))


def test_a_pasted_checklist_needs_no_gh_and_is_never_cut_short_in_silence(world, pick):
    world.squash(1, "Add one")
    pasted = world.root / "pasted.md"
    pasted.write_text("- [ ] #1\n- [ ] #99", encoding="utf-8-sig")
    assert "marked as #99, and GitHub could not be asked" in pick("--checklist", pasted).err
    pasted.write_text("Nothing yet")
    assert "lists no PR" in pick("--checklist", pasted).err
    pasted.write_text("- [ ] #1", encoding="utf-8-sig")
    assert (pick("--checklist", pasted).status, world.subjects(branch_for(1))) == (0, ["Add one (#1)"])


def test_a_label_is_picked_without_what_the_skip_file_names(world, merged, pick):
    (world.clone / ".backport-skip").write_text(f"{RELEASE} #1 Risky.\n{RELEASE} #3 A feature.\n")
    result = pick(1, "--label=backport")
    assert (result.status, world.subjects(branch_for(1, 2))) == (0, ["Add 1 (#1)", "Add 2 (#2)"])
    assert "left out: #3 is in the skip file" in result.err
    assert "#1 is to be picked, but is in the skip file" in result.err


def test_a_label_that_nothing_has_is_nothing_to_do(merged, run):
    result = run("pick", TARGET, "--label=typo")
    assert (result.status, "has the label 'typo'" in result.err, "Nothing to do" in result.out) == (0, True, True)
