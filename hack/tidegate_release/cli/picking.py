"""`pick`, and the commands for a pick in progress."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Context, Option

from tidegate_release.cli.options import Fetch, Main, is_dry
from tidegate_release.errors import UsageError
from tidegate_release.plan import Options, Plan, TitleStyle
from tidegate_release.planner import find_destination, plan_backport
from tidegate_release.remotes import Remotes, Target
from tidegate_release.repository import Repository
from tidegate_release.runner import Runner
from tidegate_release.selection import select
from tidegate_release.upstream import Upstream

_STYLES = (
    "branch, the default: '[release-0.8] title'. "
    "automated, the default of cherry_pick_pull.py: 'Automated cherry pick of #N: title'."
)
DryRun = Annotated[bool, Option("--dry-run", help="Stop at the local branch; needs no gh. So does setting DRY_RUN.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Push and open the PR without asking.")]


def pick(
    context: Context,
    branch: Annotated[str, Argument(metavar="REMOTE/BRANCH...", help="One release branch, or several.")],
    changes: Annotated[list[str], Argument(metavar="PR...", help="123, '#123', a PR's URL, a commit or FROM..TO.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    title_style: Annotated[TitleStyle, Option(help=_STYLES, show_default=False)] = TitleStyle.BRANCH,
    force: Annotated[bool, Option("--force", help="Pick even what seems to be on the branch already.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Start again instead of reusing an earlier run's branch.")] = False,
    fetch: Fetch = True,
    main: Main = None,
) -> None:
    """Backport merged PRs to release branches, with a PR for each.

    Reads GITHUB_USER, DRY_RUN, UPSTREAM_REMOTE, FORK_REMOTE, MAIN_REPO_ORG and MAIN_REPO_NAME.
    Exits 0 when done or with nothing to do, 1 on an error, 2 on wrong usage and 3 on a conflict.
    """
    options = Options(dry_run=is_dry(dry_run), yes=yes, title_style=title_style)
    repo = Repository.discover()
    remotes = Remotes(repo)
    targets, requests = _split(remotes, branch, changes)
    repo.check_identity()
    with _runner(context, repo) as runner:
        remote = remotes.upstream(targets[0].remote)
        if fetch:
            remotes.fetch([remote, *(target.remote for target in targets)], required=not options.dry_run)
        upstream = Upstream.read(repo, remote, main)
        wanted = select(upstream, requests)
        backports = [plan_backport(upstream, target, wanted, force=force, fresh=fresh) for target in targets]
        will_publish = not options.dry_run and any(backport.next_step for backport in backports)
        destination = find_destination(upstream) if will_publish else None
        main_tip = upstream.main.commits[-1].sha
        runner.start(Plan(main=main_tip, options=options, destination=destination, backports=backports))


def resume(context: Context, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Go on after a conflict, an error or an interruption."""
    with _runner(context, Repository.discover()) as runner:
        runner.resume(_amended(runner.saved(), dry_run=dry_run, yes=yes))


def skip(context: Context, dry_run: DryRun = False, yes: Yes = False) -> None:
    """Leave out the commit at which the pick stopped, and go on."""
    with _runner(context, Repository.discover()) as runner:
        runner.skip(_amended(runner.saved(), dry_run=dry_run, yes=yes))


def abort(context: Context) -> None:
    """Give up the pick in progress. Branches that are finished stay."""
    with _runner(context, Repository.discover()) as runner:
        runner.abort()


def status(context: Context) -> None:
    """Show the pick in progress, and why it stopped."""
    Runner(Repository.discover(), context.find_root().command_path).status()


@contextmanager
def _runner(context: Context, repo: Repository) -> Iterator[Runner]:
    runner = Runner(repo, context.find_root().command_path)
    with runner.store.locked():
        yield runner


def _amended(plan: Plan, *, dry_run: bool, yes: bool) -> Plan:
    plan.options.dry_run |= is_dry(dry_run)
    plan.options.yes |= yes
    return plan


def _split(remotes: Remotes, first: str, rest: list[str]) -> tuple[list[Target], list[str]]:
    """The branches come first, with spaces or commas between them. `upstream/main~2` is a commit, not a branch."""
    names, requests = first.split(","), list(rest)
    while requests and remotes.split(requests[0]) and not re.search(r"\.\.|[~^]|@\{", requests[0]):
        names += requests.pop(0).split(",")
    targets = [remotes.target(name) for name in dict.fromkeys(names)]
    if not requests:
        raise UsageError("name at least one PR, commit or range after the branches")
    return targets, requests
