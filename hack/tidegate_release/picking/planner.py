"""Decides, before anything is changed, what a `pick` will do on each branch."""

import hashlib

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError, UsageError
from tidegate_release.picking.merges import split_merges
from tidegate_release.picking.plan import Backport, Outcome, Prerequisite, Step
from tidegate_release.picking.prerequisites import LONGEST_CHAIN, Chain, ChainFinder
from tidegate_release.picking.selection import Wanted, want
from tidegate_release.repo import diffs, messages
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.remotes import RemoteBranch, Remotes
from tidegate_release.repo.repository import Repository
from tidegate_release.repo.trial import simulate, try_pick
from tidegate_release.tracing.presence import BranchVerdict, Presence, ReleaseBranch
from tidegate_release.upstream import Upstream

_LONGEST_NAME_LIST = 120  # a ref is a file, and file names end at 255 bytes


def plan_backport(
    upstream: Upstream,
    target: RemoteBranch,
    wanted: list[Wanted],
    *,
    force: bool,
    fresh: bool,
    with_prerequisites: bool,
) -> Backport:
    """The steps that bring the wanted changes to one branch."""
    if target.ref == upstream.main_ref:
        raise UsageError(f"{target} is the main branch: name the release branch to pick onto")
    repo = upstream.repo
    release = ReleaseBranch(repo, upstream.main, Remotes(repo).tip(target))
    steps = [_step(item, _verdict(release, item), force=force) for item in wanted]
    backport = Backport(target=target, base=release.tip.sha, branch=branch_name(target, steps), steps=steps)
    if not backport.next_step:
        return backport
    with simulate(repo, release.tip) as simulation:
        # A rerun has the user's resolutions, so what the conflicts once pointed to is of no more interest.
        if with_prerequisites or fresh or not _earlier_commits(repo, backport):
            to_pick = [repo.commit(step.sha) for step in steps if step.is_open]
            chain = ChainFinder(simulation, release, to_pick).find()
            _plan_prerequisites(upstream, backport, chain, add=with_prerequisites)
        earlier = [] if fresh else _earlier_commits(repo, backport)
        picked_earlier = {_original(commit) for commit in earlier}
        backport.steps = list(split_merges(simulation, release.tip.tree, backport.steps, picked_earlier))
    _reuse_earlier_run(repo, backport, earlier)
    return backport


def branch_name(target: RemoteBranch, steps: list[Step]) -> str:
    """The backport's branch. It is the same for the same request in any order.

    That is how a rerun finds its branch and its PR.
    """
    names = "-".join(dict.fromkeys(step.name for step in steps))
    if len(names) > _LONGEST_NAME_LIST:
        digest = hashlib.sha256(names.encode()).hexdigest()[:8]
        names = f"{names[:_LONGEST_NAME_LIST].rpartition('-')[0]}-etc-{digest}"
    return f"automated-cherry-pick-of-{names}-{str(target).replace('/', '-')}"


def _verdict(release: ReleaseBranch, item: Wanted) -> BranchVerdict:
    """The item's state on the branch. A rebased PR's commits lack its number, so look for a backport that names it."""
    verdict = release.verdict(item.commit)
    if verdict.state is not Presence.MISSING or not item.pr or item.pr == item.commit.pr:
        return verdict
    backport = release.backport_naming(item.pr)
    if backport and release.may_be_backport(backport, item.commit):
        return BranchVerdict(Presence.PRESENT, f"{backport.citation} names #{item.pr}", backport)
    return verdict


def _step(item: Wanted, verdict: BranchVerdict, *, force: bool) -> Step:
    return Step(
        sha=item.commit.sha,
        pr=item.pr,
        title=terminal.printable(item.title),
        outcome=Outcome.PRESENT if verdict.state is Presence.PRESENT and not force else Outcome.PENDING,
        remark=verdict.evidence,
        was_reverted=verdict.state is Presence.REVERTED,
    )


def _plan_prerequisites(upstream: Upstream, backport: Backport, chain: Chain, *, add: bool) -> None:
    """Record the chain in the plan. With `add`, make steps of it too."""
    repo = upstream.repo
    if add and chain.is_cut_short:
        raise ReleaseError(f"{backport.target} lacks more than {LONGEST_CHAIN} prerequisites: --plan shows the nearest")
    backport.advice = chain.advice(is_added=add)
    for commit, by in chain.needs:
        step = _step(want(upstream, commit), BranchVerdict(Presence.MISSING, f"needed by {by.name}"), force=False)
        size = diffs.size(repo, commit)
        backport.prerequisites.append(Prerequisite(name=step.name, title=step.title, size=size, needed_by=by.name))
        if add:
            backport.steps.append(step)
    if add:
        backport.steps.sort(key=lambda step: upstream.main.order(repo.commit(step.sha)))
        backport.branch = branch_name(backport.target, backport.steps)


def _earlier_commits(repo: Repository, backport: Backport) -> list[Commit]:
    """What an earlier run left on the local branch."""
    tip = repo.resolve(f"refs/heads/{backport.branch}")
    if not tip:
        return []
    return repo.log("--first-parent", "--no-merges", f"{backport.base}..{tip}")


def _reuse_earlier_run(repo: Repository, backport: Backport, commits: list[Commit]) -> None:
    """Take over the commits on the local branch, with the user's resolutions and additions, in their order."""
    if not commits:
        return
    steps = {step.sha: step for step in backport.steps}
    if not any(_original(commit) in steps for commit in commits):
        raise ReleaseError(f"the branch {backport.branch} holds other work: rename it, or replace it with --fresh")

    replayed = []
    for commit in commits:
        step = steps.pop(_original(commit), None)
        if step is None:  # the user added this commit
            step = Step(sha=commit.sha, pr=None, title=terminal.printable(commit.title))
        if step.is_open:
            step.earlier = commit.sha
            step.remark = "taken from the existing local branch; --fresh starts again"
            plain_pick = try_pick(repo, repo.commit(step.sha), onto=repo.commit(f"{commit.sha}^"))
            step.was_resolved = plain_pick.result == "conflict"
        replayed.append(step)

    skipped = repo.config(backport.skipped_key).split()
    for step in steps.values():
        if step.is_open and step.sha in skipped:
            step.outcome = Outcome.SKIPPED
            step.remark = "as on the existing local branch; --fresh starts again"
    backport.steps = [*replayed, *steps.values()]


def _original(commit: Commit) -> str:
    """The commit that this one was last picked from, if its message says so."""
    origins = messages.picked_from(commit.message)
    return origins[-1] if origins else ""
