"""`notes` and `prepare`."""

from typing import Annotated

from typer import Argument, Option

from tidegate_release import terminal
from tidegate_release.cli.options import AskGitHub, Main, is_dry
from tidegate_release.errors import UsageError
from tidegate_release.notes import write_notes
from tidegate_release.prepare import Preparation
from tidegate_release.remotes import Remotes
from tidegate_release.repository import Repository
from tidegate_release.selection import split_range
from tidegate_release.upstream import Upstream
from tidegate_release.versions import NO_CHANGES, Version


def notes(
    span: Annotated[str, Argument(metavar="FROM..TO", help="For example v0.8.0..upstream/release-0.8.")],
    heading: Annotated[str | None, Option(help="Unset: TO if that is a version, else Unreleased.")] = None,
    github: AskGitHub = True,
    main: Main = None,
) -> None:
    """Print a changelog section from the PRs' release notes or titles. A backport is credited to its original."""
    start, end = split_range(span)
    repo = Repository.discover()
    upstream = Upstream.read(repo, Remotes(repo).upstream("origin"), main)
    section = write_notes(upstream, repo.require(start), repo.require(end), ask_github=github)
    terminal.say(f"## {heading or Version.parse(end) or 'Unreleased'}\n\n{section or NO_CHANGES}")


def prepare(
    version: Annotated[str, Argument(metavar="VERSION", help="X.Y.Z or X.Y.Z-rc.N")],
    dry_run: Annotated[bool, Option("--dry-run", help="Show the edits and change nothing. So does DRY_RUN.")] = False,
    github: AskGitHub = True,
    main: Main = None,
) -> None:
    """Commit a new version, and make its release branch.

    It edits pyproject.toml, charts/*/Chart.yaml and CHANGELOG.md. Only X.Y.0 gets a branch. Nothing is pushed.
    """
    parsed = Version.parse(version)
    if not parsed:
        raise UsageError(f"{version!r} is not a version: write X.Y.Z or X.Y.Z-rc.N")
    preparation = Preparation(Repository.discover(), parsed, main, ask_github=github)
    if is_dry(dry_run):
        preparation.show()
    else:
        preparation.carry_out()
