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
        return Line(self.file, ("-" if self.text[0] == "+" else "+") + self.text[1:])


def _pairs(commits: Iterable[Commit]) -> str:
    return "".join(" ".join((commit.sha, *commit.parents[:1])) + "\n" for commit in commits)


def changed_paths(git: Git, commits: Collection[Commit], *pathspecs: str) -> dict[str, frozenset[str]]:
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
    found: dict[str, set[Line]] = {commit.sha: set() for commit in commits}
    output = git.run(*_DIFF_TREE, "--patch", "--unified=0", stdin=_pairs(commits)) if commits else ""
    _, *pieces = re.split(r"^([0-9a-f]{40,64})$", output, flags=re.MULTILINE)
    for sha, patch in zip(pieces[::2], pieces[1::2], strict=True):
        for file_patch in patch.split("\ndiff --git ")[1:]:
            name = file_patch.partition("\n")[0].rpartition("/")[2]
            hunks = file_patch.partition("\n@@")[2]
            texts = {sign + text.strip() for sign, text in re.findall(r"^([+-])(.*\S)", hunks, re.MULTILINE)}
            found[sha].update(Line(name, text) for text in texts or [f"={name}"])
    return {sha: frozenset(lines) for sha, lines in found.items()}


def changed_lines(git: Git, commit: Commit) -> set[str]:
    """The lines that a commit adds and removes, each after its `+` or `-`."""
    return {line.text for line in lines_by_commit(git, [commit])[commit.sha] if line.text[0] in "+-"}


def size(git: Git, commit: Commit) -> str:
    """The size of a change in words, such as "2 files, +10 -3"."""
    rows = git.run(*_DIFF_TREE, "--find-renames", "--numstat", "--no-commit-id", stdin=_pairs([commit])).splitlines()
    counts = [row.replace("-", "0").split("\t") for row in rows]  # a binary file has dashes
    added, removed = (sum(int(row[column]) for row in counts) for column in (0, 1))
    return f"{terminal.count(len(rows), 'file')}, +{added} -{removed}"
