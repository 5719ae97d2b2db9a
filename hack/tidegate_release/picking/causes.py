"""Explains why a pick conflicts. Mostly it builds on changes that the branch never got."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git, literal
from tidegate_release.repo.trial import Conflict
from tidegate_release.tracing.presence import ReleaseBranch, State

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ", re.MULTILINE)
_SAME_LINES, _SAME_FILE, _MOVED_FOLDER = "changed the same lines", "changed this file", "moved this folder"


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
    """A commit that lies behind a conflict."""

    commit: Commit
    deed: str  # what it did, such as "changed the same lines"
    is_missing: bool  # else it is on the release branch


class ConflictAnalyzer:
    """Finds the commits behind the conflicts of one pick."""

    def __init__(self, worktree: Git, release: ReleaseBranch, commit: Commit, applied: set[str]) -> None:
        """`applied` are the commits that this run has picked already."""
        self._git = worktree
        self._release = release
        self._commit = commit
        self._applied = applied
        self._parent = commit.parents[0] if commit.parents else commit.sha

    def causes(self, conflict: Conflict) -> list[Cause]:
        """The most exact explanation that there is: by line before by file, missing PRs before the branch's own."""
        path = self._path_on_main(conflict)
        return (
            self._exact_missing(conflict, path)
            or self._exact_own(conflict, path)
            or self._missing(_SAME_FILE, *_whole(path))
            or self._own(_SAME_FILE, *_whole(conflict.path))
        )

    def prerequisites(self, conflict: Conflict) -> list[Cause]:
        """The missing changes that may end the conflict. Unlike `causes`, this needs no checkout of the branch."""
        path = self._path_on_main(conflict)
        exact = self._exact_missing(conflict, path)
        return exact if exact or self._contested(conflict)[0] else self._missing(_SAME_FILE, *_whole(path))

    def _exact_missing(self, conflict: Conflict, path: str) -> list[Cause]:
        if _is_in_moved_folder(conflict, path):
            return self._missing(_MOVED_FOLDER, "--diff-filter=D", *_whole(_folder(conflict.path, unlike=path)))
        if 2 not in conflict.blobs:
            return self._missing("created or moved this file", "--diff-filter=A", *_whole(path))
        spans, _ = self._contested(conflict)
        return self._missing(_SAME_LINES, *self._lines(conflict.blobs[1], path, spans)) if spans else []

    def _exact_own(self, conflict: Conflict, path: str) -> list[Cause]:
        if _is_in_moved_folder(conflict, path):
            return self._own(_MOVED_FOLDER, "--diff-filter=D", *_whole(_folder(path, unlike=conflict.path)))
        _, spans = self._contested(conflict)
        return self._own(_SAME_LINES, *self._lines(conflict.blobs[2], conflict.path, spans)) if spans else []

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
        """The file's name on main. Git follows renames, so the conflict may be under another."""
        fields = self._git.fields("diff-tree", "-r", "--no-renames", self._parent, self._commit.sha)
        column, blob = (2, conflict.blobs[1]) if 1 in conflict.blobs else (3, conflict.blobs.get(3))
        paths = [path for info, path in zip(fields[::2], fields[1::2], strict=True) if info.split()[column] == blob]
        paths.sort(key=lambda path: PurePosixPath(path).name != PurePosixPath(conflict.path).name)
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


def _is_in_moved_folder(conflict: Conflict, path_on_main: str) -> bool:
    """Whether the pick adds a file, and git proposes another folder for it."""
    return set(conflict.blobs) == {3} and PurePosixPath(conflict.path).parent != PurePosixPath(path_on_main).parent


def _folder(path: str, unlike: str) -> str:
    """The path without the ending that it shares with the other: `old` for `old/a/b` and `new/a/b`."""
    ours, theirs = PurePosixPath(path), PurePosixPath(unlike)
    while ours.name == theirs.name and len(ours.parts) > 1:
        ours, theirs = ours.parent, theirs.parent
    return str(ours)


def _whole(path: str) -> tuple[str, ...]:
    """Options for `git log` that follow a whole file or folder."""
    return "--no-renames", "--", literal(path)
