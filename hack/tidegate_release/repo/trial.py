"""Picks commits without a worktree, and without leaving objects in the repository."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tidegate_release.errors import ReleaseError
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git, Repository

_SETTINGS = (
    *("user.name=trial", "user.email=trial@localhost", f"core.hooksPath={os.devnull}", "submodule.recurse=false"),
    *("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false"),
)
# The stages of git's index: a file before the original change, on the branch, and after the change.
BEFORE = 1
ON_BRANCH = 2
AFTER = 3
_KINDS = {
    (BEFORE, ON_BRANCH, AFTER): "changed on both sides",
    (ON_BRANCH, AFTER): "added on both sides",
    (BEFORE, AFTER): "changed by the pick, absent from the branch",
    (BEFORE, ON_BRANCH): "deleted by the pick, changed on the branch",
    (AFTER,): "added by the pick, in a place that the branch moved or uses",
    (ON_BRANCH,): "moved on the branch, in the way of the pick",
    (BEFORE,): "moved or deleted on both sides",
}


@dataclass(frozen=True)
class PathConflict:
    """One path that git could not merge."""

    path: str
    blobs: dict[int, str]  # by stage of the index

    @property
    def kind(self) -> str:
        return _KINDS[tuple(sorted(self.blobs))]


def parse_conflicts(entries: list[str]) -> list[PathConflict]:
    """Read unmerged index entries, as `git ls-files` and `git merge-tree` print them."""
    stages: dict[str, dict[int, str]] = {}
    for entry in entries:
        info, _, path = entry.partition("\t")
        _, blob, stage = info.split()
        stages.setdefault(path, {})[int(stage)] = blob
    return [PathConflict(path, blobs) for path, blobs in stages.items()]


@dataclass(frozen=True)
class Trial:
    """How a pick would end. The tree and the blobs exist for as long as the simulation does."""

    result: Literal["clean", "empty", "conflict"]
    conflicts: tuple[str, ...] = ()
    tree: str = field(default="", compare=False)
    unmerged: list[PathConflict] = field(default_factory=list, compare=False)


class TrialPicker(Git):
    """Git with a scratch folder for its worktree and for the objects that it writes. `simulate` makes one."""

    def pick(self, commit: Commit, tree: str) -> Trial:
        # A pick is a merge whose base is the commit's parent, so give the branch's tree that parent too.
        parent = ("-p", commit.parents[0]) if commit.parents else ()
        ours = self.run("commit-tree", "--no-gpg-sign", "-m", "trial", *parent, tree)
        options = ("--write-tree", "--no-messages", "--allow-unrelated-histories", "-z")
        merge = self.attempt("merge-tree", *options, ours, commit.sha)
        if merge.status not in (0, 1) or not merge.output:
            raise ReleaseError(f"the trial pick of {commit.name} failed: {merge.errors}")
        merged, *entries = filter(None, merge.output.split("\0"))
        if merge.ok:
            return Trial("empty" if merged == tree else "clean", tree=merged)
        unmerged = parse_conflicts(entries)
        return Trial("conflict", tuple(conflict.path for conflict in unmerged), merged, unmerged)


@contextmanager
def simulate(repo: Repository, branch: Commit) -> Iterator[TrialPicker]:
    """Open a simulation that merges as a real pick on this branch would."""
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "files")
        objects = Path(scratch, "objects")
        files.mkdir()
        objects.mkdir()
        places = {
            "GIT_DIR": str(repo.objects.parent),
            "GIT_WORK_TREE": str(files),
            "GIT_INDEX_FILE": str(Path(scratch, "index")),
            "GIT_OBJECT_DIRECTORY": str(objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{repo.objects}"',
        }
        simulation = TrialPicker(files, *_SETTINGS, env=places)
        # Git reads merge attributes from the worktree, and a custom merge driver may be any file of the branch.
        needed = "." if repo.has_merge_drivers else ":(glob)**/.gitattributes"
        simulation.attempt("restore", f"--source={branch.tree}", "--", needed)
        yield simulation


def try_pick(repo: Repository, commit: Commit, onto: Commit) -> Trial:
    """How picking one commit onto another would end."""
    with simulate(repo, onto) as simulation:
        return simulation.pick(commit, onto.tree)
