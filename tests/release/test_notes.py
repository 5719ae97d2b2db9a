import pytest

from tests.release.world import RELEASE, TARGET, git


def note(text):
    return f"```release-note\n{text}\n```"


def test_notes_are_grouped_by_kind_and_none_is_left_out(world, run):
    world.install_gh()
    world.squash(1, "One", labels=["kind/bug"], body=note("Fixed one.\nIt was bad."))
    world.squash(2, "Two", labels=["kind/feature"])
    world.squash(3, "Three", body=note("NONE"))
    world.squash(4, "Four", labels=["kind/bug"], body=note("ACTION REQUIRED: rename it."))
    world.commit("main", "Unknown to GitHub (#5)", {"five": "5\n"})
    world.git("fetch", "upstream")
    assert run("notes", f"{TARGET}..upstream/main").out.split("\n\n") == [
        "## Unreleased",
        "### Action required",
        "- ACTION REQUIRED: rename it. (#4)",
        "### Features",
        "- Two (#2)",
        "### Bug fixes",
        "- Fixed one.\n  It was bad. (#1)",
        "### Other changes",
        "- Unknown to GitHub (#5)\n",
    ]


def test_without_gh_backports_are_credited_to_their_originals_and_reverts_cancel(world, run):
    world.squash(1, "One", message=note("From the message."))
    world.merge(2, "Two", [("Step", {"two": "2\n"})])
    world.squash(3, "Three")
    world.backport("Automated cherry pick of #1: One #2: Two (#50)", {"a": "a\n"})
    world.backport(f"[{RELEASE}] Three (#51)", {"fix3.txt": "fix 3\n"})
    world.backport('Revert "Three (#3)" (#52)', {"fix3.txt": None})
    world.backport("Only here (#53)", {"b": "b\n"})
    world.backport("Prepare release v1.0.1", {"version": "1.0.1\n"})
    git(world.upstream, "tag", "v1.0.1", RELEASE)
    world.git("fetch", "--tags", "upstream")
    result = run("notes", "main..v1.0.1")
    assert result.out == "## 1.0.1\n\n- From the message. (#1)\n- Two (#2)\n- Only here (#53)\n"
    assert "not installed" in result.err


def test_a_bad_range_is_named(run):
    assert run("notes", "v1").status == 2
    assert "no commit, branch or tag 'v1'" in run("notes", "v1..main").err


@pytest.mark.parametrize("span", ["upstream/main..main", "v1.1.0..v1.0.1"])
def test_a_reversed_range_is_refused(world, run, span):
    git(world.upstream, "tag", "v1.1.0", world.squash(1, "One"))
    git(world.upstream, "tag", "v1.0.1", world.backport("Only here (#50)", {"a": "a\n"}))
    world.git("fetch", "--tags", "upstream")
    result = run("notes", span)
    assert (result.status, result.out, "wrong way round" in result.err) == (2, "", True)


def test_a_range_of_main_leaves_out_what_the_older_release_had(world, run):
    world.squash(1, "One")
    world.squash(2, "Two")
    world.backport("One (#1) (#50)", {"fix1.txt": "fix 1\n"})
    world.git("fetch", "upstream")
    assert run("notes", f"{TARGET}..upstream/main").out == "## Unreleased\n\n- Two (#2)\n"


def test_a_shallow_clone_is_refused_only_where_it_lacks_commits(world, run, monkeypatch):
    for number in (1, 2, 3):
        world.squash(number, f"Add {number}")
    git(world.root, "clone", "--depth=2", "--no-single-branch", "--origin=upstream", world.upstream.as_uri(), "shallow")
    monkeypatch.chdir(world.root / "shallow")
    for command in (["notes", f"{TARGET}..main"], ["notes"], ["audit", TARGET], ["pick", TARGET, 2, "--dry-run"]):
        result = run(*command)
        assert (result.status, result.out, "git fetch --unshallow" in result.err) == (1, "", True)
    assert run("notes", "main~1..main").out == "## Unreleased\n\n- Add 3 (#3)\n"
