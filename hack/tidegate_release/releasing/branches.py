"""Checks that the checkout is the branch that a version is released from, no more and no less."""

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError
from tidegate_release.releasing.versions import Version
from tidegate_release.repo.remotes import RemoteBranch, Remotes
from tidegate_release.repo.repository import Repository


def check_branch(repo: Repository, version: Version, on: RemoteBranch, main_branch: str | None) -> None:
    """`on` is the checked-out branch, with the remote that the release will be pushed to."""
    if not on.branch:
        raise ReleaseError("HEAD is detached: switch to the branch that you release from")
    release = RemoteBranch(on.remote, version.branch)
    if on != release:
        is_main = Remotes(repo).main_branch(on.remote, main_branch) in (on.ref, f"refs/heads/{on.branch}")
        if not version.patch and not is_main:
            raise ReleaseError(f"{version} is a minor release: prepare it on the main branch, not on {on.branch}")
        if version.patch and (is_main or not _adds_only_the_release(repo, release)):
            raise ReleaseError(f"{version} is a patch release: prepare it on {version.branch}, not on {on.branch}")
    source = release if version.patch else on
    if not repo.resolve(source.ref):
        return
    behind = repo.log(f"HEAD..{source.ref}")
    if behind:
        commits = terminal.count(len(behind), "commit")
        raise ReleaseError(f"{on.branch} is {commits} behind {source}: run `git pull {source.remote} {source.branch}`")


def _adds_only_the_release(repo: Repository, release: RemoteBranch) -> bool:
    """Whether the checkout is a branch made to carry the release's commit, where release branches take only PRs."""
    tip = repo.resolve(release.ref) or repo.resolve(f"refs/heads/{release.branch}")
    if not (tip and repo.is_ancestor(tip, "HEAD")):
        return False
    return all(commit.is_release for commit in repo.log(f"{tip}..HEAD"))
