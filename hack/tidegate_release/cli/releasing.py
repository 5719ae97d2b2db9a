"""`notes` and `prepare`."""

from typing import Annotated

from typer import Argument, Option

from tidegate_release import terminal
from tidegate_release.cli.options import AskGitHub, Fetch, Main, is_dry
from tidegate_release.errors import UsageError
from tidegate_release.picking.selection import split_range
from tidegate_release.releasing.changelog import NO_CHANGES
from tidegate_release.releasing.notes import write_notes
from tidegate_release.releasing.prepare import Preparation
from tidegate_release.releasing.releases import Releases
from tidegate_release.releasing.versions import Version
from tidegate_release.repo.remotes import Remotes
from tidegate_release.repo.repository import Repository
from tidegate_release.upstream import Upstream

_SPAN_HELP = "For example v0.8.0..upstream/release-0.8. Unset: what HEAD has gained since the last minor release."


def notes(
    span: Annotated[str | None, Argument(metavar="[FROM..TO]", help=_SPAN_HELP)] = None,
    heading: Annotated[str | None, Option(help="Unset: TO if that is a version, else Unreleased.")] = None,
    github: AskGitHub = True,
    main: Main = None,
) -> None:
    """Print a changelog section from the PRs' release notes or titles. A backport is credited to its original."""
    start = None
    end = "HEAD"
    if span is not None:
        start, end = split_range(span)
    repo = Repository.discover()
    remote = Remotes(repo).upstream("origin")
    if not start:
        start = Releases(repo, remote, ask_remote=False).latest_minor_tag()
    elif _is_older(end, than=start):
        raise UsageError(f"the range is the wrong way round: {end} is older than {start}")
    upstream = Upstream.read(repo, remote, main)
    start_commit = repo.require(start) if start else None
    section = write_notes(upstream, start_commit, repo.require(end), ask_github=github)
    terminal.say(f"## {heading or Version.parse(end) or 'Unreleased'}\n\n{section or NO_CHANGES}")


def _is_older(revision: str, *, than: str) -> bool:
    """Whether both revisions are versions, and the first is the older."""
    version = Version.parse(revision)
    other = Version.parse(than)
    return version is not None and other is not None and version < other


def prepare(
    version: Annotated[str, Argument(metavar="VERSION", help="X.Y.Z or X.Y.Z-rc.N")],
    dry_run: Annotated[bool, Option("--dry-run", help="Show the edits and change nothing. So does DRY_RUN.")] = False,
    github: AskGitHub = True,
    main: Main = None,
    fetch: Fetch = True,
) -> None:
    """Commit a new version, and make its release branch.

    It edits pyproject.toml, the charts, CHANGELOG.md and the docs. Only X.Y.0 gets a branch. Nothing is pushed.
    """
    parsed = Version.parse(version)
    if not parsed:
        raise UsageError(f"{version!r} is not a version: write X.Y.Z or X.Y.Z-rc.N")
    preparation = Preparation(Repository.discover(), parsed, main, ask_github=github, fetch=fetch)
    if is_dry(dry_run):
        preparation.show()
    else:
        preparation.carry_out()
