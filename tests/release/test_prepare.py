import pytest

from tidegate_release.releasing.changelog import catch_up, release_changelog
from tidegate_release.releasing.versions import Version, set_project_version

PYPROJECT = '[tool.x]\nversion = "7"\n\n[project]\nname = "tool"\nversion = "{}" # why\n'
CHART = 'version: {0}\r\nappVersion: "v{0}" # why\r\ndependencies:\r\n  - name: db\r\n    version: 9.9.9\r\n'
CHANGELOG = "# Changelog\n\n## {}\n\n- Written by hand.\n\n## 1.0.0\n\n- First.\n"


def files(version, heading):
    return {
        "pyproject.toml": PYPROJECT.format(version),
        "charts/tool/Chart.yaml": CHART.format(version),
        "CHANGELOG.md": CHANGELOG.format(heading),
    }


def read(world):
    return {path: (world.clone / path).read_bytes().decode() for path in files("", "")}


@pytest.fixture(autouse=True)
def project(world):
    world.commit("main", "Add the project", files("1.0.0", "Unreleased"))
    world.git("pull", "upstream", "main")
    world.git("tag", "v1.0.0")


def test_a_minor_release_commits_only_its_edits_and_makes_the_branch_once(world, run):
    (world.clone / "app.txt").write_text("staged\n")
    world.git("add", "app.txt")
    assert run("prepare", "v1.1.0").status == 0
    assert read(world) == files("1.1.0", "1.1.0")
    assert world.git("status", "--short") == "M  app.txt"
    assert run("prepare", "1.1.0").status == 0
    assert world.git("log", "--format=%s%d", "v1.0.0..") == "Prepare release v1.1.0 (HEAD -> main, release-1.1)"


def test_a_patch_release_gets_generated_notes_on_its_branch(world, run):
    run("prepare", "1.1.0")
    world.git("tag", "v1.1.0")
    assert "prepare it on release-1.1, not on main" in run("prepare", "1.1.1").err
    world.git("switch", "release-1.1")
    (world.clone / "app.txt").write_text("fixed\n")
    world.git("commit", "--all", "--message=Fix it (#7)")
    assert run("prepare", "1.1.1").status == 0
    assert read(world)["CHANGELOG.md"].startswith("# Changelog\n\n## 1.1.1\n\n- Fix it (#7)\n\n## 1.1.0\n")
    assert "prepare it on the main branch" in run("prepare", "1.2.0").err


def test_a_candidate_makes_the_branch_and_leaves_the_changelog_to_the_release(world, run):
    assert run("prepare", "1.1.0-rc.1").status == 0
    assert read(world) == files("1.1.0-rc.1", "Unreleased")
    world.git("switch", "release-1.1")
    assert run("prepare", "1.1.0").status == 0
    assert read(world) == files("1.1.0", "1.1.0")
    assert "older than 1.1.0" in run("prepare", "1.1.0-rc.2").err


def test_a_dry_run_shows_the_diff_and_changes_nothing(world, run):
    assert "+## 1.1.0" in run("prepare", "1.1.0", "--dry-run").out
    assert (read(world), world.git("branch")) == (files("1.0.0", "Unreleased"), "* main")


@pytest.mark.parametrize(
    ("version", "complaint"), [("1.1", "not a version"), ("1.0.0", "released already"), ("0.9.0", "older than 1.0.0")]
)
def test_a_wrong_version_is_refused(run, version, complaint):
    assert complaint in run("prepare", version).err


def test_uncommitted_or_broken_files_stop_it_before_any_edit(world, run):
    (world.clone / "charts/tool/Chart.yaml").write_text("name: tool\n")
    assert "your changes to charts/tool/Chart.yaml" in run("prepare", "1.1.0").err
    world.git("commit", "--all", "--message=Break the chart")
    assert "Chart.yaml: it has no version" in run("prepare", "1.1.0").err
    assert world.git("status", "--short") == ""


def test_a_refused_commit_puts_the_files_back(world, run):
    world.install("pre-commit", "exit 1")
    world.git("config", "core.hooksPath", str(world.root / "bin"))
    assert run("prepare", "1.1.0").status == 1
    assert world.git("status", "--short") == ""


def test_another_tables_version_is_kept_when_the_projects_is_right_already():
    assert set_project_version(PYPROJECT.format("1.1.0"), Version(1, 1, 0)) == PYPROJECT.format("1.1.0")


def test_a_changelog_is_started_if_absent_and_keeps_its_line_ends():
    assert (
        release_changelog("", Version(1, 1, 0), lambda: "- New", lambda _: "") == "# Changelog\n\n## 1.1.0\n\n- New\n"
    )
    before, after = (CHANGELOG.format(heading).replace("\n", "\r\n") for heading in ("Unreleased", "1.1.0"))
    assert release_changelog(before, Version(1, 1, 0), lambda: "- Unused", lambda _: "") == after


def test_unreleased_entries_join_a_section_that_the_version_has_already():
    merged = "# Changelog\n\n## 1.0.0\n\n- First.\n- Written by hand.\n"
    assert (
        release_changelog(CHANGELOG.format("Unreleased"), Version(1, 0, 0), lambda: "- Unused", lambda _: "") == merged
    )


def commit(world, message, path="app.txt", content="changed\n"):
    (world.clone / path).write_text(content)
    world.git("add", path)
    world.git("commit", f"--message={message}")


@pytest.fixture
def released(world, run):
    """1.1.0 is out, and the checkout is on its branch."""
    run("prepare", "1.1.0")
    world.git("tag", "v1.1.0")
    world.git("push", world.upstream, "main", "release-1.1", "v1.1.0")
    world.git("switch", "release-1.1")


@pytest.mark.parametrize(("branch", "version"), [("main", "1.2.0"), ("release-1.1", "1.1.1")])
def test_a_branch_that_is_behind_is_refused(world, released, run, branch, version):
    world.git("switch", branch)
    world.commit(branch, "Fix it (#7)", {"fix": "x\n"})
    result = run("prepare", version)
    assert (result.status, f"is 1 commit behind upstream/{branch}" in result.err) == (1, True)


def test_a_topic_branch_is_refused_unless_it_only_carries_a_patch_release(world, released, run):
    world.git("switch", "--create", "topic")
    assert "prepare it on the main branch, not on topic" in run("prepare", "1.2.0").err
    assert "Merge topic into release-1.1" in run("prepare", "1.1.1").out
    commit(world, "Unreviewed")
    assert "prepare it on release-1.1, not on topic" in run("prepare", "1.1.1").err


@pytest.mark.parametrize(("branch", "version"), [("main", "1.2.0"), ("release-1.1", "1.1.1")])
@pytest.mark.parametrize("fetch", ["--fetch", "--no-fetch"])
def test_a_missing_previous_tag_is_refused(world, released, run, branch, version, fetch):
    world.git("switch", branch)
    world.git("tag", "--delete", "v1.1.0")
    assert "the tag v1.1.0 of the previous release is missing" in run("prepare", version, fetch).err


def test_a_version_that_only_the_remote_has_tagged_is_refused(world, released, run):
    world.git("push", world.upstream, "HEAD:refs/tags/v1.1.1")
    assert "released already" in run("prepare", "1.1.1").err


def test_a_backport_with_a_line_of_its_own_does_not_hide_the_others(world, released, run):
    commit(world, "Fix it (#7)")
    log = read(world)["CHANGELOG.md"]
    commit(world, "Fix that (#8)", "CHANGELOG.md", log.replace("## ", "## Unreleased\n\n- That.\n\n## ", 1))
    assert (run("prepare", "1.1.1").status, run("prepare", "1.1.1").status) == (0, 0)
    assert read(world)["CHANGELOG.md"] == log.replace("## ", "## 1.1.1\n\n- That.\n- Fix it (#7)\n\n## ", 1)


def test_the_docs_follow_where_they_name_the_projects_own_artifacts(world, run):
    page = "tool:{0} tool-{0}.tgz 'tool[x]=={0}'\nhelm install tool --version {0}\nSince 1.0.0, db:1.0.0 tool:1.0.01\n"
    commit(world, "Document it", "README.md", page.format("1.0.0"))
    assert "1.0.0 is still mentioned in README.md" in run("prepare", "1.1.0").err
    assert world.git("show", "HEAD:README.md") + "\n" == page.format("1.1.0")


def test_a_sparse_checkout_that_lacks_the_chart_is_refused(world, run):
    world.git("sparse-checkout", "set", "docs")
    assert "sparse checkout lacks charts/tool/Chart.yaml" in run("prepare", "1.1.0").err


def test_main_catches_up_even_if_every_release_has_a_candidate(world, run):
    run("prepare", "1.1.0-rc.1")
    world.git("switch", "release-1.1")
    run("prepare", "1.1.0")
    world.git("tag", "v1.1.0")
    world.git("switch", "main")
    world.git("push", world.upstream, "main")
    assert run("prepare", "1.2.0-rc.1").status == 0
    assert read(world)["CHANGELOG.md"] == CHANGELOG.format("Unreleased\n\n## 1.1.0")


def test_catching_up_drops_shipped_entries_and_the_headings_that_they_leave_empty():
    log = "# Log\n\n## Unreleased\n\n{}### Features\n\n- New.\n\n{}## [v0.9.0] - May\n\n- A.\n"
    main, branch = log.format("### Fixes\n\n- Old,\n  wrapped.\n\n", ""), "## 1.0.0\n\n- Old.\n\n## 0.9.0\n\n- A.\n"
    assert catch_up(main, branch, {"- Old, wrapped."}) == log.format("", "## 1.0.0\n\n- Old.\n\n")
