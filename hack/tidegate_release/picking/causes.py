"""Explains why a pick conflicts. Mostly it builds on changes that the branch never got."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git, literal
from tidegate_release.repo.trial import AFTER, BEFORE, ON_BRANCH, PathConflict
from tidegate_release.tracing.presence import Presence, ReleaseBranch

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? ", re.MULTILINE)
_SAME_LINES = "changed the same lines"
_SAME_FILE = "changed this file"
_MOVED_FOLDER = "moved this folder"


@dataclass(frozen=True)
class Span:
    """A stretch of a file, in gaps: gap n lies after line n. Changes that share a gap conflict."""

    start: int
    end: int

    @classmethod
    def of_hunk(cls, line: str, size: str) -> Self:
        """The span of one side of a hunk's header, such as `-12,3`. A size of 0 is the gap after that line."""
        first = int(line)
        count = int(size or 1)
        if not count:
            return cls(first, first)
        return cls(first - 1, first + count - 1)

    def touches(self, other: Self) -> bool:
        return self.start <= other.end and other.start <= self.end


class _Hunk(NamedTuple):
    old: Span
    new: Span


class _Contested(NamedTuple):
    """The parts of a file that both the pick and the branch changed."""

    on_main: list[Span]  # as the file was before the picked commit
    on_branch: list[Span]


@dataclass(frozen=True)
class Cause:
    """A commit that causes a conflict."""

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

    def causes(self, conflict: PathConflict) -> list[Cause]:
        """The most exact explanation that there is: by line before by file, missing PRs before the branch's own."""
        path = self._path_on_main(conflict)
        return (
            self._exact_missing(conflict, path)
            or self._exact_own(conflict, path)
            or self._missing(_SAME_FILE, *_whole(path))
            or self._own(_SAME_FILE, *_whole(conflict.path))
        )

    def prerequisites(self, conflict: PathConflict) -> list[Cause]:
        """The missing changes that may end the conflict. Unlike `causes`, this needs no checkout of the branch."""
        path = self._path_on_main(conflict)
        exact = self._exact_missing(conflict, path)
        if exact or self._contested(conflict).on_main:
            return exact
        return self._missing(_SAME_FILE, *_whole(path))

    def _exact_missing(self, conflict: PathConflict, path: str) -> list[Cause]:
        if _is_in_moved_folder(conflict, path):
            return self._missing(_MOVED_FOLDER, "--diff-filter=D", *_whole(_folder(conflict.path, unlike=path)))
        if ON_BRANCH not in conflict.blobs:
            return self._missing("created or moved this file", "--diff-filter=A", *_whole(path))
        spans = self._contested(conflict).on_main
        if not spans:
            return []
        return self._missing(_SAME_LINES, *self._lines(conflict.blobs[BEFORE], path, spans))

    def _exact_own(self, conflict: PathConflict, path: str) -> list[Cause]:
        if _is_in_moved_folder(conflict, path):
            return self._own(_MOVED_FOLDER, "--diff-filter=D", *_whole(_folder(path, unlike=conflict.path)))
        spans = self._contested(conflict).on_branch
        if not spans:
            return []
        return self._own(_SAME_LINES, *self._lines(conflict.blobs[ON_BRANCH], conflict.path, spans))

    def _missing(self, deed: str, *selection: str) -> list[Cause]:
        """The commits of main that these options of `git log` select, and that the branch lacks."""
        commits = self._log(self._parent, *selection)
        return [Cause(commit, deed, is_missing=True) for commit in commits if self._is_missing(commit)]

    def _is_missing(self, commit: Commit) -> bool:
        return commit.sha not in self._applied and self._release.verdict(commit).state is not Presence.PRESENT

    def _own(self, deed: str, *selection: str) -> list[Cause]:
        """The branch's own commits that these options of `git log` select."""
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

    def _path_on_main(self, conflict: PathConflict) -> str:
        """The file's name on main. Git follows renames, so the conflict may be under another."""
        fields = self._git.fields("diff-tree", "-r", "--no-renames", self._parent, self._commit.sha)
        paths = []
        for info, path in zip(fields[::2], fields[1::2], strict=True):
            _, _, blob_before, blob_after, _ = info.split()
            if BEFORE in conflict.blobs:
                is_the_file = blob_before == conflict.blobs[BEFORE]
            else:
                is_the_file = blob_after == conflict.blobs.get(AFTER)
            if is_the_file:
                paths.append(path)
        if not paths or conflict.path in paths:
            return conflict.path
        same_name = [path for path in paths if PurePosixPath(path).name == PurePosixPath(conflict.path).name]
        return (same_name or paths)[0]

    def _contested(self, conflict: PathConflict) -> _Contested:
        contested = _Contested([], [])
        if conflict.blobs.keys() != {BEFORE, ON_BRANCH, AFTER}:
            return contested
        of_branch = self._hunks(conflict.blobs[BEFORE], conflict.blobs[ON_BRANCH])
        for picked in self._hunks(conflict.blobs[BEFORE], conflict.blobs[AFTER]):
            for other in of_branch:
                if picked.old.touches(other.old):
                    contested.on_main.append(picked.old)
                    contested.on_branch.append(other.new)
        return contested

    def _hunks(self, old: str, new: str) -> list[_Hunk]:
        options = ("--unified=0", "--inter-hunk-context=0", "--no-ext-diff", "--no-textconv", "--no-color")
        patch = self._git.attempt("diff", *options, old, new).output
        return [
            _Hunk(Span.of_hunk(old_line, old_size), Span.of_hunk(new_line, new_size))
            for old_line, old_size, new_line, new_size in _HUNK.findall(patch)
        ]

    def _lines(self, blob: str, path: str, spans: list[Span]) -> list[str]:
        """Options for `git log` that follow these places, with the line on either side of each."""
        length = self._git.run("cat-file", "blob", blob).count("\n") + 1
        return [f"-L{max(span.start, 1)},{min(span.end + 1, length)}:{path}" for span in spans]


def _is_in_moved_folder(conflict: PathConflict, path_on_main: str) -> bool:
    """Whether the pick adds a file, and git proposes another folder for it."""
    return set(conflict.blobs) == {AFTER} and PurePosixPath(conflict.path).parent != PurePosixPath(path_on_main).parent


def _folder(path: str, unlike: str) -> str:
    """The path without the ending that it shares with the other: `old` for `old/a/b` and `new/a/b`."""
    ours = PurePosixPath(path)
    theirs = PurePosixPath(unlike)
    while ours.name == theirs.name and len(ours.parts) > 1:
        ours = ours.parent
        theirs = theirs.parent
    return str(ours)


def _whole(path: str) -> tuple[str, ...]:
    """Options for `git log` that follow a whole file or folder."""
    return "--no-renames", "--", literal(path)
