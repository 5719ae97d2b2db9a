"""Options that several commands share."""

import os
from typing import Annotated

from typer import Option

Main = Annotated[
    str | None,
    Option("--main", metavar="BRANCH", help="The branch that PRs merge into. Unset: the remote's default branch."),
]
Fetch = Annotated[bool, Option("--fetch/--no-fetch", help="Fetch the remote first.")]
AskGitHub = Annotated[bool, Option("--github/--no-github", help="Read release notes and kinds from the PRs, with gh.")]


def is_dry(flag: bool) -> bool:
    """Any value of DRY_RUN counts, as it does for cherry_pick_pull.sh."""
    return flag or bool(os.environ.get("DRY_RUN"))
