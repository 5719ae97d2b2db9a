"""Why does a pick conflict? Mostly because it builds on changes that the branch never got."""

import re
from dataclasses import dataclass

from tidegate_release.commit import Commit
from tidegate_release.presence import ReleaseBranch, State
from tidegate_release.repository import Git, literal
from tidegate_release.worktree import Conflict

Span = tuple[int, int]


@dataclass(frozen=True)
class Cause:
    commit: Commit
    deed: str
    is_missing: bool  # else it is on the release branch


class Detective:
    def __init__(self, git: Git, release: ReleaseBranch, commit: Commit, applied: set[str]) -> None:
        """`applied` are the commits of main that this run has picked already."""
        self._git = git
        self._release = release
        self._commit = commit
        self._applied = applied
        self._parent = commit.parents[0] if commit.parents else commit.sha
        self._before = f"{release.branch_point.sha}..{self._parent}"

    def causes(self, conflict: Conflict) -> list[Cause]:
        path = self._path_on_main(conflict)
        if 2 not in conflict.blobs:
            missing = self._missing("created or moved this file", "--diff-filter=A", "--", literal(path))
        elif len(conflict.blobs) == 3 and (ranges := self._line_ranges(conflict, path)):
            missing = self._missing("changed the same lines", *ranges)
        else:
            missing = self._missing("changed this file", "--", literal(path))
        return missing or self._on_branch(conflict) or self._missing("changed this file", "--", literal(path))

    def _missing(self, deed: str, *selection: str) -> list[Cause]:
        commits = self._log(self._before, *selection)
        return [Cause(commit, deed, is_missing=True) for commit in commits if self._is_missing(commit)]

    def _is_missing(self, commit: Commit) -> bool:
        return commit.sha not in self._applied and self._release.verdict(commit).state is not State.PRESENT

    def _on_branch(self, conflict: Conflict) -> list[Cause]:
        own = f"{self._release.branch_point.sha}..{self._release.tip.sha}"
        commits = self._log(own, "--", literal(conflict.path))
        # A faithful backport brings the branch closer to main, so look first at what the branch alone did.
        suspects = [commit for commit in commits if not self._release.origins.of(commit)] or commits
        return [Cause(commit, "changed this file", is_missing=False) for commit in suspects]

    def _log(self, revisions: str, *selection: str) -> list[Commit]:
        options = ("--first-parent", "--no-patch", "--format=%H")
        renames = () if selection[0].startswith("-L") else ("--no-renames",)
        output = self._git.attempt("log", *options, *renames, revisions, *selection).output
        shas = re.findall(r"^[0-9a-f]{40,64}$", output, re.MULTILINE)
        return self._git.log("--no-walk", *shas) if shas else []

    def _path_on_main(self, conflict: Conflict) -> str:
        """Git follows renames, so the conflict may be in a file that main knows under another name."""
        fields = self._git.fields("diff-tree", "-r", "--no-renames", self._parent, self._commit.sha)
        paths = [
            path
            for info, path in zip(fields[::2], fields[1::2], strict=True)
            if info.split()[2] == conflict.blobs.get(1)
        ]
        return paths[0] if paths and conflict.path not in paths else conflict.path

    def _line_ranges(self, conflict: Conflict, path: str) -> list[str]:
        """`git log -L` options for the places that both sides changed, with the neighbouring lines."""
        base = self._git.attempt("cat-file", "blob", conflict.blobs[1])
        if not base.ok or not base.output:
            return []
        length = base.output.count("\n") + 1
        ours, theirs = (self._spans(conflict.blobs[1], conflict.blobs[side]) for side in (2, 3))
        contested = [(a, b) for a, b in theirs if any(a <= d and c <= b for c, d in ours)]
        return [f"-L{max(start, 1)},{min(end + 1, length)}:{path}" for start, end in contested]

    def _spans(self, old: str, new: str) -> list[Span]:
        """What changed in `old`, as gaps: gap n lies after line n. Changes that share a gap conflict."""
        patch = self._git.run("diff", "--unified=0", "--inter-hunk-context=0", "--no-ext-diff", "--no-color", old, new)
        hunks = [(int(line), int(size or 1)) for line, size in re.findall(r"^@@ -(\d+)(?:,(\d+))? ", patch, re.M)]
        return [(line - 1, line + size - 1) if size else (line, line) for line, size in hunks]
