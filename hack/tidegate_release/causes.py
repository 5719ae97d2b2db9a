"""Why does a pick conflict? Mostly because it builds on changes that the branch never got."""

import re
from dataclasses import dataclass
from typing import Self

from tidegate_release.commit import Commit
from tidegate_release.presence import ReleaseBranch, State
from tidegate_release.repository import literal
from tidegate_release.worktree import Conflict, Worktree

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ", re.MULTILINE)
_SAME_LINES, _SAME_FILE = "changed the same lines", "changed this file"


@dataclass(frozen=True)
class Span:
    """A stretch of a file, in gaps: gap n lies after line n. Changes that share a gap conflict."""

    start: int
    end: int

    @classmethod
    def of_hunk(cls, line: str, size: str) -> Self:
        first, count = int(line), int(size or 1)
        return cls(first - 1, first + count - 1) if count else cls(first, first)

    def touches(self, other: Self) -> bool:
        return self.start <= other.end and other.start <= self.end


@dataclass(frozen=True)
class Cause:
    commit: Commit
    deed: str
    is_missing: bool  # else it is on the release branch


class Detective:
    def __init__(self, worktree: Worktree, release: ReleaseBranch, commit: Commit, applied: set[str]) -> None:
        """`applied` are the commits that this run has picked already."""
        self._git = worktree
        self._release = release
        self._commit = commit
        self._applied = applied
        self._parent = commit.parents[0] if commit.parents else commit.sha

    def causes(self, conflict: Conflict) -> list[Cause]:
        """The most exact explanation that there is: by line before by file, missing PRs before the branch's own."""
        path = self._path_on_main(conflict)
        on_main, on_branch = self._contested(conflict)
        if 2 not in conflict.blobs:
            exact = self._missing("created or moved this file", "--diff-filter=A", *_whole(path))
        elif on_main:
            exact = self._missing(_SAME_LINES, *self._lines(conflict.blobs[1], path, on_main))
            exact = exact or self._own(_SAME_LINES, *self._lines(conflict.blobs[2], conflict.path, on_branch))
        else:
            exact = []
        return exact or self._missing(_SAME_FILE, *_whole(path)) or self._own(_SAME_FILE, *_whole(conflict.path))

    def _missing(self, deed: str, *selection: str) -> list[Cause]:
        commits = self._log(self._parent, *selection)
        return [Cause(commit, deed, is_missing=True) for commit in commits if self._is_missing(commit)]

    def _is_missing(self, commit: Commit) -> bool:
        return commit.sha not in self._applied and self._release.verdict(commit).state is not State.PRESENT

    def _own(self, deed: str, *selection: str) -> list[Cause]:
        commits = [commit for commit in self._log("HEAD", *selection) if commit.sha in self._release.own.by_sha]
        # A faithful backport brings the branch closer to main, so look first at what the branch alone did.
        suspects = [commit for commit in commits if not self._release.origins.of(commit)] or commits
        return [Cause(commit, deed, is_missing=False) for commit in suspects]

    def _log(self, tip: str, *selection: str) -> list[Commit]:
        options = ("--first-parent", "--no-patch", "--format=%H", f"{self._release.branch_point.sha}..{tip}")
        # A query that git rejects costs one explanation, never the pick.
        output = self._git.attempt("log", *options, *selection).output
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

    def _contested(self, conflict: Conflict) -> tuple[list[Span], list[Span]]:
        """The places that both sides changed: as they lie on main before the commit, and on the branch."""
        if len(conflict.blobs) < 3:
            return [], []
        ours, theirs = (self._hunks(conflict.blobs[1], conflict.blobs[side]) for side in (2, 3))
        clashes = [(wanted, now) for wanted, _ in theirs for before, now in ours if wanted.touches(before)]
        return [wanted for wanted, _ in clashes], [now for _, now in clashes]

    def _hunks(self, old: str, new: str) -> list[tuple[Span, Span]]:
        options = ("--unified=0", "--inter-hunk-context=0", "--no-ext-diff", "--no-textconv", "--no-color")
        patch = self._git.attempt("diff", *options, old, new).output
        return [(Span.of_hunk(*hunk[:2]), Span.of_hunk(*hunk[2:])) for hunk in _HUNK.findall(patch)]

    def _lines(self, blob: str, path: str, spans: list[Span]) -> list[str]:
        """Options for `git log` that follow these places, with the line on either side of each."""
        length = self._git.run("cat-file", "blob", blob).count("\n") + 1
        return [f"-L{max(span.start, 1)},{min(span.end + 1, length)}:{path}" for span in spans]


def _whole(path: str) -> tuple[str, ...]:
    return "--no-renames", "--", literal(path)
