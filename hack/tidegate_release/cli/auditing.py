"""`audit`."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tidegate_release import audit as auditing
from tidegate_release import terminal
from tidegate_release.cli.options import Fetch, Main
from tidegate_release.errors import UsageError
from tidegate_release.presence import ReleaseBranch, State
from tidegate_release.remotes import Remotes
from tidegate_release.repository import Repository
from tidegate_release.upstream import Upstream

_TRIAL_HELP = f"Try picking each PR that is not there. Unset: only if they are {auditing.FEW_ENOUGH_TO_TRY} or fewer."


def audit(
    branch: Annotated[str, Argument(metavar="REMOTE/BRANCH", help="The release branch.")],
    path: Annotated[list[str] | None, Option(help="Only PRs that touch this file, folder or glob.")] = None,
    title: Annotated[str | None, Option(metavar="REGEX", help="Only PRs whose title matches, in any case.")] = None,
    label: Annotated[list[str] | None, Option(help="Only PRs with this label. Needs gh.")] = None,
    state: Annotated[list[State] | None, Option(help="Only PRs in this state.")] = None,
    trial: Annotated[bool | None, Option("--trial/--no-trial", help=_TRIAL_HELP)] = None,
    commits: Annotated[bool, Option("--commits", help="Also list the commits that have no PR number.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a list of objects.")] = False,
    fetch: Fetch = True,
    main: Main = None,
) -> None:
    """List the PRs that a release branch has, lacks or reverted.

    It covers those merged since the branch point.
    """
    repo = Repository.discover()
    filters = auditing.Filters(
        [_from_top(repo, text) for text in path or []], _pattern(title), label or [], state or []
    )
    remotes = Remotes(repo)
    target = remotes.target(branch)
    remote = remotes.upstream(target.remote)
    if fetch:
        remotes.fetch([remote, target.remote], required=False)
    upstream = Upstream.read(repo, remote, main)
    release = ReleaseBranch(repo, upstream.main, remotes.tip(target), announce=terminal.note)
    everything = auditing.audit(upstream, release, filters)
    findings = [finding for finding in everything if finding.pr or commits]
    absent = [finding for finding in findings if finding.verdict.state is not State.PRESENT]
    is_too_many = trial is None and len(absent) > auditing.FEW_ENOUGH_TO_TRY
    if trial is not False and not is_too_many:
        auditing.try_picks(upstream, release, absent)
    if as_json:
        print(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        auditing.show(findings)
    if is_too_many:
        terminal.note("--trial also shows which of those that are not there would pick cleanly.")
    if unlisted := len(everything) - len(findings):
        terminal.note(f"--commits also lists {terminal.count(unlisted, 'commit')} without a PR number.")


def _pattern(text: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(text, re.IGNORECASE) if text else None
    except re.error as error:
        raise UsageError(f"--title {text!r} is not a regular expression: {error}") from None


def _from_top(repo: Repository, pathspec: str) -> str:
    """As in git, a path is relative to the current folder."""
    here = Path.cwd()
    is_relative = (
        not pathspec.startswith(":") and here.is_relative_to(repo.folder) and not here.is_relative_to(repo.home)
    )
    return str(here.relative_to(repo.folder) / pathspec) if is_relative else pathspec
