import pytest

from tidegate_release.versions import Version, release_changelog, set_project_version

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
    assert release_changelog("", Version(1, 1, 0), lambda: "- New") == "# Changelog\n\n## 1.1.0\n\n- New\n"
    before, after = (CHANGELOG.format(heading).replace("\n", "\r\n") for heading in ("Unreleased", "1.1.0"))
    assert release_changelog(before, Version(1, 1, 0), lambda: "- Unused") == after


def test_unreleased_entries_join_a_section_that_the_version_has_already():
    merged = "# Changelog\n\n## 1.0.0\n\n- First.\n- Written by hand.\n"
    assert release_changelog(CHANGELOG.format("Unreleased"), Version(1, 0, 0), lambda: "- Unused") == merged
