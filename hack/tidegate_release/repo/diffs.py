"""Reads what commits change, many with one call of git. A merge counts as its difference from its first parent."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from tidegate_release import terminal
from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git

_DIFF_TREE = ("diff-tree", "--stdin", "--root", "-r", "--no-renames")


class Line(NamedTuple):
    """A changed line."""

    file: str  # the name without its folder, which may differ between branches
    text: str  # `+` or `-`, then the line without its indentation

    @property
    def inverse(self) -> "Line":
        """The line that undoes this one."""
        opposite_sign = "-" if self.text.startswith("+") else "+"
        return Line(self.file, opposite_sign + self.text[1:])


def _pairs(commits: Iterable[Commit]) -> str:
    """The input of `git diff-tree --stdin`: a line with each commit and its first parent."""
    return "".join(" ".join((commit.sha, *commit.parents[:1])) + "\n" for commit in commits)


def changed_paths(git: Git, commits: Collection[Commit], *pathspecs: str) -> dict[str, frozenset[str]]:
    """The paths that each commit changes, by its id."""
    paths: dict[str, list[str]] = {commit.sha: [] for commit in commits}
    current: list[str] = []
    for field in git.fields(*_DIFF_TREE, "--name-only", "--", *pathspecs, stdin=_pairs(commits)):
        if field in paths:
            current = paths[field]
        else:
            current.append(field)
    return {sha: frozenset(found) for sha, found in paths.items()}


def patch_ids(git: Git, commits: Collection[Commit], *options: str) -> dict[str, str]:
    """For each commit that changes something, an id that equal patches share."""
    if not commits:
        return {}
    # Without prefixes, a reversed patch reads as its revert does. The full index line tells binary files apart.
    patches = git.run(*_DIFF_TREE, "--patch", "--no-prefix", "--full-index", *options, stdin=_pairs(commits))
    lines = git.run("patch-id", "--stable", stdin=patches + "\n").splitlines()
    return {sha: patch_id for patch_id, sha in map(str.split, lines)}


def lines_by_commit(git: Git, commits: Collection[Commit]) -> dict[str, frozenset[Line]]:
    """The lines that each commit adds and removes. A file that changes without any, as a binary does, counts as one."""
    if not commits:
        return {}
    found: dict[str, set[Line]] = {commit.sha: set() for commit in commits}
    output = git.run(*_DIFF_TREE, "--patch", "--unified=0", stdin=_pairs(commits))
    _, *pieces = re.split(r"^([0-9a-f]{40,64})$", output, flags=re.MULTILINE)  # an id, its patch, the next id...
    for sha, patch in zip(pieces[::2], pieces[1::2], strict=True):
        for file_patch in patch.split("\ndiff --git ")[1:]:
            found[sha].update(_lines_of_file(file_patch))
    return {sha: frozenset(lines) for sha, lines in found.items()}


def _lines_of_file(patch: str) -> set[Line]:
    header = patch.partition("\n")[0]
    name = header.rpartition("/")[2]
    hunks = patch.partition("\n@@")[2]
    lines = {Line(name, sign + text.strip()) for sign, text in re.findall(r"^([+-])(.*\S)", hunks, re.MULTILINE)}
    return lines or {Line(name, f"={name}")}


def size(git: Git, commit: Commit) -> str:
    """The size of a change in words, such as "2 files, +10 -3"."""
    rows = git.run(*_DIFF_TREE, "--find-renames", "--numstat", "--no-commit-id", stdin=_pairs([commit])).splitlines()
    counts = [row.replace("-", "0").split("\t") for row in rows]  # a binary file has dashes
    added = sum(int(plus) for plus, _, _ in counts)
    removed = sum(int(minus) for _, minus, _ in counts)
    return f"{terminal.count(len(rows), 'file')}, +{added} -{removed}"
