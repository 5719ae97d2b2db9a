"""`audit`."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tidegate_release import terminal
from tidegate_release.cli.options import Fetch, Main, SkipFile, read_skips
from tidegate_release.errors import IncompleteError, UsageError
from tidegate_release.repo.remotes import Remotes
from tidegate_release.repo.repository import Repository
from tidegate_release.tracing import audit as auditing
from tidegate_release.tracing.presence import Presence, ReleaseBranch
from tidegate_release.tracing.skips import SKIP_FILE
from tidegate_release.upstream import Upstream

_TRIAL_HELP = f"Try picking each PR that is not there. Unset: only if they are {auditing.FEW_ENOUGH_TO_TRY} or fewer."


def audit(
    branch: Annotated[str, Argument(metavar="REMOTE/BRANCH", help="The release branch.")],
    path: Annotated[list[str] | None, Option(help="Only PRs that touch this file, folder or glob.")] = None,
    title: Annotated[str | None, Option(metavar="REGEX", help="Only PRs whose title matches, in any case.")] = None,
    label: Annotated[list[str] | None, Option(help="Only PRs with this label. Needs gh.")] = None,
    state: Annotated[list[Presence] | None, Option(help="Only PRs in this state.")] = None,
    trial: Annotated[bool | None, Option("--trial/--no-trial", help=_TRIAL_HELP)] = None,
    commits: Annotated[bool, Option("--commits", help="List every commit that has no PR number.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a list of objects.")] = False,
    fetch: Fetch = True,
    main: Main = None,
    check: Annotated[bool, Option("--check", help="Exit with 4 while anything is missing or reverted.")] = False,
    skip_file: SkipFile = None,
) -> None:
    """List the PRs that a release branch has, lacks or reverted.

    It covers those merged since the branch point.
    """
    repo = Repository.discover()
    filters = auditing.Filters([_from_top(repo, text) for text in path or []], _pattern(title), label or [])
    remotes = Remotes(repo)
    target = remotes.target(branch)
    skips = read_skips(repo, skip_file, target)
    remote = remotes.upstream(target.remote)
    if fetch:
        remotes.fetch([remote, target.remote], required=check)
    upstream = Upstream.read(repo, remote, main)
    release = ReleaseBranch(repo, upstream.main, remotes.tip(target), announce=terminal.note)
    everything = auditing.audit(upstream, release, filters, skips)

    # A commit without a PR number is listed if the branch lacks it, but not in plain JSON, where each row has a `pr`.
    is_plain_json = as_json and not (state or check)
    selected = [finding for finding in everything if not state or finding.verdict.state in state]
    findings = [row for row in selected if row.pr or commits or (row.is_notable and not is_plain_json)]
    absent = [finding for finding in findings if finding.is_absent]
    is_too_many = trial is None and len(absent) > auditing.FEW_ENOUGH_TO_TRY
    if trial is not False and not is_too_many:
        auditing.try_picks(upstream, release, absent)
    if as_json:
        print(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        auditing.show(findings)

    if is_too_many:
        terminal.note("--trial also shows which of those that are not there would pick cleanly.")
    unlisted = len(selected) - len(findings)
    if unlisted:
        note = f"--commits also lists {terminal.count(unlisted, 'commit')} without a PR number"
        hidden = [row for row in selected if not row.pr and row.is_absent and row.is_notable]
        if is_plain_json and hidden:
            note += f", of which the branch lacks {len(hidden)}"
        terminal.note(f"{note}.")
    lacking = [row for row in everything if row.is_absent and row.is_notable]
    if check and lacking:
        raise IncompleteError(
            f"{target} lacks {terminal.count(len(lacking), 'change')}: "
            f"backport each, or record why not in {skip_file or SKIP_FILE}"
        )


def _pattern(text: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(text, re.IGNORECASE) if text else None
    except re.error as error:
        raise UsageError(f"--title {text!r} is not a regular expression: {error}") from None


def _from_top(repo: Repository, pathspec: str) -> str:
    """The pathspec as seen from the top of the checkout. As in git, the user's is relative to the current folder."""
    here = Path.cwd()
    is_in_checkout = here.is_relative_to(repo.folder) and not here.is_relative_to(repo.home)
    if pathspec.startswith(":") or not is_in_checkout:
        return pathspec
    return str(here.relative_to(repo.folder) / pathspec)
