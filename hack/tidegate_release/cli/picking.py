"""`pick`, and the commands for a pick in progress."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Context, FileText, Option

from tidegate_release.cli.options import Fetch, Main, SkipFile, is_dry, read_skips
from tidegate_release.errors import UsageError
from tidegate_release.picking import lists, report
from tidegate_release.picking.plan import Backport, PickOptions, Plan, TitleStyle
from tidegate_release.picking.planner import plan_backport
from tidegate_release.picking.publish import find_destination
from tidegate_release.picking.runner import Runner
from tidegate_release.picking.selection import in_merge_order, select
from tidegate_release.repo.remotes import RemoteBranch, Remotes
from tidegate_release.repo.repository import Repository
from tidegate_release.upstream import Upstream

_STYLES = (
    "branch, the default: '[release-0.8] title'. "
    "automated, the default of cherry_pick_pull.py: 'Automated cherry pick of #N: title'."
)
DryRun = Annotated[bool, Option("--dry-run", help="Stop at the local branch; needs no gh. So does setting DRY_RUN.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Push and open the PR without asking.")]
Exec = Annotated[
    list[str] | None,
    Option("--exec", metavar="COMMAND", help="Verify the result with this shell command. A failure pauses the pick."),
]


def pick(
    context: Context,
    branch: Annotated[str, Argument(metavar="REMOTE/BRANCH...", help="One release branch, or several.")],
    changes: Annotated[
        list[str] | None, Argument(metavar="PR...", help="123, '#123', a PR's URL, a commit or FROM..TO.")
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    title_style: Annotated[TitleStyle, Option(help=_STYLES, show_default=False)] = TitleStyle.BRANCH,
    force: Annotated[bool, Option("--force", help="Pick even what seems to be on the branch already.")] = False,
    fresh: Annotated[bool, Option("--fresh", help="Start again instead of reusing an earlier run's branch.")] = False,
    fetch: Fetch = True,
    main: Main = None,
    issue: Annotated[
        list[int] | None, Option(metavar="N", min=1, help="Pick the PRs in this issue's checklist.")
    ] = None,
    checklist: Annotated[
        FileText | None,
        Option(metavar="FILE", encoding="utf-8-sig", errors="replace", help="The same from a file, or - for stdin."),
    ] = None,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Pick the merged PRs with this label.")] = None,
    skip_file: SkipFile = None,
    with_prerequisites: Annotated[
        bool, Option("--with-prerequisites", help="Also pick the missing changes that these build on.")
    ] = False,
    plan_only: Annotated[bool, Option("--plan", help="Show the plan and the prerequisites, and pick nothing.")] = False,
    signoff: Annotated[bool, Option("--signoff", "-s", help="Add your Signed-off-by to each commit.")] = False,
    commands: Exec = None,
) -> None:
    """Backport merged PRs to release branches, with a PR for each.

    Reads GITHUB_USER, DRY_RUN, UPSTREAM_REMOTE, FORK_REMOTE, MAIN_REPO_ORG and MAIN_REPO_NAME.
    Exits 0 when done or with nothing to do, 1 on an error, 2 on wrong usage, and 3 on a conflict or a failed --exec.
    """
    if not (changes or issue or checklist or label):
        raise UsageError("Missing argument 'PR...': name the changes, or give --issue, --checklist or --label")
    options = PickOptions(
        dry_run=is_dry(dry_run) or plan_only, yes=yes, title_style=title_style, signoff=signoff, commands=commands or []
    )
    repo = Repository.discover()
    remotes = Remotes(repo)
    targets, requests = _split(remotes, branch, changes or [])
    if not (requests or issue or checklist or label):
        raise UsageError("name at least one PR, commit or range after the branches")
    repo.check_identity()
    with _runner(context, repo) as runner:
        remote = remotes.upstream(targets[0].remote)
        if fetch:
            remotes.fetch([remote, *(target.remote for target in targets)], required=not options.dry_run)
        upstream = Upstream.read(repo, remote, main)
        texts = {f"issue #{number}": upstream.github.issue_text(number) for number in issue or []}
        if checklist:
            texts["the checklist"] = checklist.read()
        numbers = [*lists.on_checklists(upstream, texts), *lists.labelled(upstream, label or [], targets)]
        named = select(upstream, requests)
        listed = select(upstream, [], numbers)

        def plan_for(target: RemoteBranch) -> Backport:
            skips = read_skips(repo, skip_file, target)
            wanted = in_merge_order(upstream, [*named, *lists.unskipped(listed, skips, target)])
            backport = plan_backport(
                upstream, target, wanted, force=force, fresh=fresh, with_prerequisites=with_prerequisites
            )
            lists.warn_of_skipped(backport, skips)
            return backport

        backports = [plan_for(target) for target in targets]
        will_publish = not options.dry_run and any(backport.next_step for backport in backports)
        destination = find_destination(upstream) if will_publish else None
        plan = Plan(main=upstream.main.commits[-1].sha, options=options, destination=destination, backports=backports)
        if plan_only:
            report.show_plan(plan)
        else:
            runner.start(plan)


def resume(context: Context, dry_run: DryRun = False, yes: Yes = False, commands: Exec = None) -> None:
    """Go on after a conflict, an error or an interruption."""
    with _runner(context, Repository.discover()) as runner:
        plan = _amended(runner.saved(), dry_run=dry_run, yes=yes)
        if commands and plan.current:
            plan.options.commands = commands
            plan.current.built = False  # so that the new commands run
        runner.resume(plan)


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


def _split(remotes: Remotes, first: str, rest: list[str]) -> tuple[list[RemoteBranch], list[str]]:
    """Split the arguments into the branches, which come first, and the changes. `upstream/main~2` is a change."""
    names = first.split(",")
    requests = list(rest)
    while requests and remotes.split(requests[0]) and not re.search(r"\.\.|[~^]|@\{", requests[0]):
        names += requests.pop(0).split(",")
    return [remotes.target(name) for name in dict.fromkeys(names)], requests
