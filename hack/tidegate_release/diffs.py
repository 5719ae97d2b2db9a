"""What commits change. A merge counts as its difference from its first parent. Many commits take one git call."""

from collections.abc import Collection, Iterable

from tidegate_release.commit import Commit
from tidegate_release.repository import Git

_DIFF_TREE = ("diff-tree", "--stdin", "--root", "-r", "--no-renames")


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
    if not commits:
        return {}
    # Without prefixes, a reversed patch reads as its revert does. The full index line tells binary files apart.
    patches = git.run(*_DIFF_TREE, "--patch", "--no-prefix", "--full-index", *options, stdin=_pairs(commits))
    lines = git.run("patch-id", "--stable", stdin=patches + "\n").splitlines()
    return {sha: patch_id for patch_id, sha in map(str.split, lines)}


def changed_lines(git: Git, commit: Commit) -> set[str]:
    patch = git.run(*_DIFF_TREE, "--patch", "--unified=0", stdin=_pairs([commit]))
    lines = (
        line for line in patch.split("\n") if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))
    )
    return {line[0] + line[1:].strip() for line in lines if line[1:].strip()}
