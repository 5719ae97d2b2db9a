import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate_release.github import release_note
from tidegate_release.repo import messages
from tidegate_release.repo.remotes import parse_url


@pytest.mark.parametrize(
    ("message", "number", "title"),
    [
        ("Fix it (#12)\n\nBody (#13)", 12, "Fix it"),
        ("Fix it (#12)\r\n\r\nBody", 12, "Fix it"),
        ("Fix it (#12) (#34)", 34, "Fix it (#12)"),
        ("Fix it\nover two lines (#12)", 12, "Fix it over two lines"),
        ("Merge pull request #12 from me/topic\n\nFix it", 12, "Fix it"),
        ("Merge PR #12 from branch 'topic'\n\nFix it", 12, "Fix it"),
        ("Merge acme/tool#12: Fix it\n\nWhy", 12, "Fix it"),
        ("Auto merge of #12 - me:topic, r=you\n\nFix it", 12, "Fix it"),
        ("Merge #12 and #13 into one test", None, "Merge #12 and #13 into one test"),
        ("Fix it (GH-12)", 12, "Fix it"),
        ("Merge commit from fork\n\n* Fix it\n\n* Test it", None, "Fix it"),
        ("Merge pull request from GHSA-2222-3333-4444\n\nFix it", None, "Fix it"),
        ("Merge commit from fork\n\nSigned-off-by: A <a@b>", None, "Merge commit from fork"),
        ("Follow up #12", None, "Follow up #12"),
        ('Revert "Fix it (#12)"', None, 'Revert "Fix it (#12)"'),
        ("", None, ""),
    ],
)
def test_only_the_closing_mark_or_a_merge_subject_is_a_commits_own_pr(message, number, title):
    assert (messages.own_number(message), messages.title(message)) == (number, title)


@pytest.mark.parametrize(
    ("message", "numbers"),
    [
        ("Fix it (#12) (#34)", {12}),
        ("Fix it (#34)", set()),
        ("Automated cherry pick of #1: One #2: Two (#34)", {1, 2}),
        ("[release-1.0] Semi-automated cherry pick of #1: One (#34)", {1}),
        ("Cherry pick #1 and #2 to 0.8 (#34)", {1, 2}),
        ("manually cherry pick of 7771 to release 0.14 (#34)", {7771}),
        ("Cherry pick 2 fixes (#34)", set()),
        ("Merge pull request #34 from me/automated-cherry-pick-of-#1-#2-upstream-release-1.0", {1, 2}),
        ("[PR #1/1a2b3c4d backport][3.13] Fix #2 (#34)", {1}),
        ("PR #1 backport][3.13] Fix it (#34)", {1}),
        ("Fix it (#34)\n\n**This is a backport of PR #1 as merged into master", {1}),
        ("Fix both (#34)\n\nCherry-pick of PRs #1, #2 and PR #3 onto release-1.0.", {1, 2, 3}),
        ("Backport PR #1: Fix it (#34)", {1}),
        ("fix: backport #1 to v3 (#34)", {1}),
        ("Fix it (backport #1) (#34)", {1}),
        ("[3.12] gh-99: Fix it (GH-1) (#34)", {1}),
        ("Fix it\n\nBackport of https://github.com/acme/tool/pull/1", {1}),
        ("Fix it\n\nCherry-pick of Acme/tool#1", {1}),
        ("Fix it\n\nBackport of https://github.com/other/tool/pull/1", set()),
        ("Fix it\n\nWe should backport #1 as well.", set()),
        ("Merge pull request #1 from me/topic (#34)", {1}),
        ("Merge pull request #34 from bot/patchback/backports/8.4.x/1a2b3c4d/pr-1", {1}),
        ("Merge pull request #34 from bot/backport-1-to-7.4.x", {1}),
        ("Merge pull request #34 from me/cherry-pick-1.14", set()),
        ("Follow up #12 (#34)", set()),
        ('Revert "Automated cherry pick of #1: One (#33)" (#34)', set()),
    ],
)
def test_a_backport_names_its_originals_and_never_its_own_pr(message, numbers):
    assert messages.backported_numbers(message, ["acme/tool"]) == numbers


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("Backport of 1a2b3c4 from main.", ["1a2b3c4"]),
        ("Backport of 1a2b3c4 and 5d6e7f8 from main.", ["1a2b3c4", "5d6e7f8"]),
        ("(cherry-picked from commit 1a2b3c4)", ["1a2b3c4"]),
        ("(manual cherry-pick of commit 1a2b3c4, PR #1)", ["1a2b3c4"]),
        ("[PR #1/1a2b3c4 backport][3.13] Fix it", ["1a2b3c4"]),
        ("commit 1a2b3c4 upstream.", ["1a2b3c4"]),
        ("[ Upstream commit 1a2b3c4 ]", ["1a2b3c4"]),
        ("Rebased-From: 1a2b3c4", ["1a2b3c4"]),
        ("commit 1a2b3c4 broke this", []),
        ("Fixes: 1a2b3c4", []),
    ],
)
def test_a_backport_names_its_original_by_id(line, named):
    assert messages.backported_commits(f"Fix it\n\n{line}") == named


@pytest.mark.parametrize(
    "marks",
    [
        "[release-1.1] ",
        "[1.1.x][v1.2] ",
        "[PR #7/1a2b3c4 backport][3.13] ",
        "[release-1.1] Automated cherry pick of #7: ",
    ],
)
def test_only_the_marks_of_a_backport_are_taken_off_a_title(marks):
    assert messages.without_backport_marks(f"{marks}[Python 3.12] Fix it") == "[Python 3.12] Fix it"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text("abcÉß修", min_size=1), min_size=1).map(" ".join))
def test_no_way_of_titling_a_backport_changes_its_title_key(title):
    forms = [f"[release-1.0] [api] {title}.", f"Automated cherry pick of #1: {title}", f"{title.upper()} (#1)"]
    assert {messages.title_key(form) for form in forms} == {messages.title_key(title)}


@pytest.mark.parametrize(
    ("message", "gap"), [("fix: it", "\n\n"), ("Fix\n\nBecause.", "\n\n"), ("Fix\n\nSigned-off-by: A <a@b>", "\n")]
)
def test_the_origin_line_joins_trailers_and_stands_apart_from_prose(message, gap):
    assert messages.with_origin(f"{message}\n", "abc") == f"{message}{gap}(cherry picked from commit abc)\n"


@pytest.mark.parametrize(
    ("url", "project"),
    [
        ("git@github.com:acme/tool.git", "acme/tool"),
        ("github.com:acme/tool", "acme/tool"),
        ("git@github.com-work:acme/tool.js", "acme/tool.js"),
        ("ssh://git@ssh.github.com:443/acme/tool.js.git", "acme/tool.js"),
        ("https://user:secret@github.com/acme/acme.github.io/", "acme/acme.github.io"),
        ("https://git.example.com/acme/tool.git", "git.example.com/acme/tool"),
        ("no_push", "None"),
        ("/srv/git/tool.git", "None"),
        ("file:///srv/tool.git", "None"),
    ],
)
def test_every_form_of_remote_url_gives_its_project(url, project):
    assert str(parse_url(url)) == project


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("Intro\r\n```release-note\r\nOne.\r\nTwo.\r\n```\r\n", "One.\nTwo."),
        ("<!--\n```release-note\nExample\n```\n-->\n```release-note\nReal\n```", "Real"),
        ("````release-note\nRun:\n```\nx\n```\n````", "Run:\n```\nx\n```"),
        ("```release-note\nNONE\n```", ""),
        ("```release-note\n\n```", None),
        ("No block", None),
    ],
)
def test_a_release_note_is_read_from_its_block(body, note):
    assert release_note(body) == note
