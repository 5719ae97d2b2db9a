"""`audit` as a gate: fixes without a number, --check and the skip file."""

import pytest

from tests.release.world import RELEASE, TARGET
from tidegate_release.errors import ReleaseError
from tidegate_release.repo.remotes import RemoteBranch
from tidegate_release.tracing.skips import Skips


@pytest.mark.parametrize("title", ["Stop the escape", ""])
def test_a_security_fix_is_listed_and_counted_under_its_real_title(world, run, title):
    world.install_gh()
    world.squash(1, "Add one", labels=["kind/feature"])
    fix, _ = world.merge(0, title, [("Stop the escape", {"a": "a\n"})], subject="Merge commit from fork")
    world.commit("main", "Prepare release v1.1.0", {"version": "1.1.0\n"})
    listed = run("audit", TARGET, "--no-trial", "--label=kind/bug").out
    assert listed == f"missing   {fix[:10]} Stop the escape\n0 present, 1 missing, 0 reverted\n"
    assert "of which the branch lacks 1" in run("audit", TARGET, "--json").err


def test_check_fails_until_each_change_is_backported_or_excused(world, run, audit):
    world.squash(1, "Add one")
    world.squash(2, "Add two")
    direct = world.commit("main", "Pushed directly", {"direct": "x\n"})
    world.backport("Add one (#50)", {"fix1.txt": "fix 1\n"})
    failed = run("audit", TARGET, "--check", "--state=present")
    assert (failed.status, f"{TARGET} lacks 2 changes" in failed.err) == (4, True)

    skips = world.clone / ".backport-skip"
    skips.write_text(f"release-* #2 A feature.\nrelease-0.9 {direct} Not for that one.\n")
    assert run("audit", TARGET, "--check").status == 4
    skips.write_text(f"release-* #2 A feature.\n{RELEASE} {direct[:8]} Only CI.\n")
    passed = run("audit", TARGET, "--check")
    assert (passed.status, passed.out.splitlines()[-1]) == (0, "1 present, 0 missing, 0 reverted, 2 skipped")
    assert (audit()[2]["state"], audit()[2]["evidence"]) == ("skipped", "A feature.")


def test_check_does_not_pass_on_what_it_could_not_fetch(world, run):
    world.upstream.rename(world.root / "gone")
    assert run("audit", TARGET, "--check").status == 1


def read(tmp_path, content):
    (tmp_path / "skips").write_bytes(content)
    return Skips.read(tmp_path / "skips", RemoteBranch("upstream", RELEASE)).reasons


def test_the_skip_file_is_read_as_people_write_it(tmp_path):
    lines = [
        "\ufeff# Why not",
        "",
        "  release-1.0\t#1:\u00a0One, é ",
        "upstream/release-1.0 https://github.com/acme/tool/pull/2 Two",
        "* 3 Three",
        "release-1.? ABCDEF0 Four",
    ]
    assert read(tmp_path, "\r\n".join(lines).encode()) == {
        "#1": "One, é",
        "#2": "Two",
        "#3": "Three",
        "abcdef0": "Four",
    }


@pytest.mark.parametrize("line", ["release-1.0 #1", "#1 No branch", "release-1.0 one Why", "release-1.0 #1 #2 Two"])
def test_a_faulty_line_of_the_skip_file_is_named(tmp_path, line):
    with pytest.raises(ReleaseError, match=f"line 2: {line}"):
        read(tmp_path, f"# Why not\n{line}\n".encode())
