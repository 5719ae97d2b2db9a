"""Would a commit pick cleanly? Answered without a worktree, and without leaving objects in the repository."""

import tempfile
from dataclasses import dataclass
from typing import Literal

from tidegate_release.commit import Commit
from tidegate_release.errors import ReleaseError
from tidegate_release.repository import Git, Repository

_NOBODY = ("user.name=trial", "user.email=trial@localhost")


@dataclass(frozen=True)
class Trial:
    result: Literal["clean", "empty", "conflict"]
    conflicts: tuple[str, ...] = ()


def try_pick(repo: Repository, commit: Commit, onto: Commit) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        stores = {"GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{repo.objects}"'}
        git = Git(repo.folder, *_NOBODY, env=stores)
        # A pick is a merge whose base is the commit's parent, so give the branch's tree that parent too.
        parent = ("-p", commit.parents[0]) if commit.parents else ()
        ours = git.run("commit-tree", "--no-gpg-sign", "-m", "trial", *parent, onto.tree)
        options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z")
        merge = git.attempt("merge-tree", *options, ours, commit.sha)
    if merge.status not in (0, 1) or not merge.output:
        raise ReleaseError(f"the trial pick of {commit.name} failed: {merge.errors}")
    tree, *conflicts = filter(None, merge.output.split("\0"))
    if not merge.ok:
        return Trial("conflict", tuple(conflicts))
    return Trial("empty" if tree == onto.tree else "clean")
