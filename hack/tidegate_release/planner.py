"""Decides, before anything is changed, what a `pick` will do on each branch."""

import hashlib
import os

from tidegate_release import messages, terminal
from tidegate_release.commit import Commit
from tidegate_release.errors import ReleaseError, UsageError
from tidegate_release.plan import Backport, Destination, Outcome, Step
from tidegate_release.presence import ReleaseBranch, State, Verdict
from tidegate_release.remotes import Remotes, Target
from tidegate_release.repository import Repository
from tidegate_release.selection import Wanted
from tidegate_release.trial import try_pick
from tidegate_release.upstream import Upstream

_LONGEST_NAME_LIST = 120  # a ref is a file, and file names end at 255 bytes


def plan_backport(upstream: Upstream, target: Target, wanted: list[Wanted], *, force: bool, fresh: bool) -> Backport:
    if target.ref == upstream.main_ref:
        raise UsageError(f"{target} is the main branch: name the release branch to pick onto")
    repo = upstream.repo
    release = ReleaseBranch(repo, upstream.main, Remotes(repo).tip(target))
    steps = [_step(item, _verdict(release, item), force=force) for item in wanted]
    backport = Backport(target=target, base=release.tip.sha, branch=branch_name(target, steps), steps=steps)
    if backport.next_step and not fresh:
        _reuse_earlier_run(repo, backport)
    return backport


def branch_name(target: Target, steps: list[Step]) -> str:
    """The same for the same request in any order, which is how a rerun finds its branch and its PR."""
    names = "-".join(dict.fromkeys(step.name for step in steps))
    if len(names) > _LONGEST_NAME_LIST:
        digest = hashlib.sha256(names.encode()).hexdigest()[:8]
        names = f"{names[:_LONGEST_NAME_LIST].rpartition('-')[0]}-etc-{digest}"
    return f"automated-cherry-pick-of-{names}-{str(target).replace('/', '-')}"


def find_destination(upstream: Upstream) -> Destination:
    remotes = Remotes(upstream.repo)
    try:
        upstream.github.check()
        fork = remotes.require(os.environ.get("FORK_REMOTE") or "origin", "FORK_REMOTE")
    except ReleaseError as error:
        raise ReleaseError(f"{error}\nWith --dry-run, the picks need neither GitHub nor a fork.") from None
    fork_project = remotes.project(fork)
    owner = os.environ.get("GITHUB_USER") or (fork_project and fork_project.owner)
    if not owner:
        raise ReleaseError(f"the URL of {fork} does not say who owns the fork: set GITHUB_USER")
    return Destination(project=upstream.github.require(), fork_remote=fork, fork_owner=owner)


def _verdict(release: ReleaseBranch, item: Wanted) -> Verdict:
    verdict = release.verdict(item.commit)
    is_unmarked = item.pr != item.commit.pr
    if verdict.state is State.MISSING and item.pr and is_unmarked and (backport := release.claimant(item.pr)):
        return Verdict(State.PRESENT, f"{backport.citation} names #{item.pr}", backport)
    return verdict


def _step(item: Wanted, verdict: Verdict, *, force: bool) -> Step:
    return Step(
        sha=item.commit.sha,
        pr=item.pr,
        title=terminal.printable(item.title),
        outcome=Outcome.PRESENT if verdict.state is State.PRESENT and not force else Outcome.PENDING,
        remark=verdict.evidence,
        was_reverted=verdict.state is State.REVERTED,
    )


def _reuse_earlier_run(repo: Repository, backport: Backport) -> None:
    """Takes over the commits on the local branch, with the user's resolutions and additions, in their order."""
    tip = repo.resolve(f"refs/heads/{backport.branch}")
    commits = repo.log("--first-parent", "--no-merges", f"{backport.base}..{tip}") if tip else []
    steps = {step.sha: step for step in backport.steps}
    if commits and not any(_original(commit) in steps for commit in commits):
        raise ReleaseError(f"the branch {backport.branch} holds other work: rename it, or replace it with --fresh")
    replayed = []
    for commit in commits:
        step = steps.pop(_original(commit), None) or Step(
            sha=commit.sha, pr=None, title=terminal.printable(commit.title)
        )
        if step.is_open:
            step.earlier, step.remark = commit.sha, "taken from the existing local branch; --fresh starts again"
            step.was_resolved = (
                try_pick(repo, repo.commit(step.sha), repo.commit(f"{commit.sha}^")).result == "conflict"
            )
        replayed.append(step)
    skipped = repo.config(backport.skipped_key).split() if commits else []
    for step in steps.values():
        if step.is_open and step.sha in skipped:
            step.outcome, step.remark = Outcome.SKIPPED, "as on the existing local branch; --fresh starts again"
    backport.steps = [*replayed, *steps.values()]


def _original(commit: Commit) -> str:
    return next(reversed(messages.picked_from(commit.message)), "")
