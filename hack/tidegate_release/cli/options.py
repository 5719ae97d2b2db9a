"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from tidegate_release.repo.remotes import RemoteBranch
from tidegate_release.repo.repository import Repository
from tidegate_release.tracing.skips import SKIP_FILE, Skips

Main = Annotated[
    str | None,
    Option("--main", metavar="BRANCH", help="The branch that PRs merge into. Unset: the remote's default branch."),
]
Fetch = Annotated[bool, Option("--fetch/--no-fetch", help="Fetch the remote first.")]
AskGitHub = Annotated[bool, Option("--github/--no-github", help="Read release notes and kinds from the PRs, with gh.")]
SkipFile = Annotated[
    Path | None, Option(help=f"Records what is not to be backported. Unset: {SKIP_FILE}, if the checkout has one.")
]


def read_skips(repo: Repository, file: Path | None, target: RemoteBranch) -> Skips:
    usual = repo.folder / SKIP_FILE
    if file:
        return Skips.read(file, target)
    if usual.exists():
        return Skips.read(usual, target)
    return Skips()


def is_dry(flag: bool) -> bool:
    """Whether this is a dry run. Any value of DRY_RUN counts, as it does for cherry_pick_pull.sh."""
    return flag or bool(os.environ.get("DRY_RUN"))
