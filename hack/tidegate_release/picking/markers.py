"""Finds conflict markers that a resolution left behind."""

import re
from collections import Counter

from tidegate_release.repo.commit import Commit
from tidegate_release.repo.repository import Git, literal

_MARKER = "^((<{7,}|>{7,}|[|]{7,})( .*)?|={7})\r?$"


def leftover_markers(git: Git, before: str, after: str, original: Commit) -> list[str]:
    """The `path:line` of each marker that neither the branch nor the original commit accounts for.

    Lines that look like markers can be real content, as under a heading or in a page about git.
    """
    changed = _changed(git, before, after)
    found = _grep(git, after, changed)
    if not found:
        return []
    parent = original.parents[0] if original.parents else original.sha
    theirs = _changed(git, parent, original.sha)
    on_the_branch = _texts(git, before, changed)
    added_by_original = _texts(git, original.sha, theirs) - _texts(git, parent, theirs)
    surplus = Counter(text for _, text in found) - (on_the_branch + added_by_original)
    return [place for place, text in found if text in surplus]


def _changed(git: Git, old: str, new: str) -> list[str]:
    return git.fields("diff-tree", "-r", "--no-renames", "--name-only", old, new)


def _texts(git: Git, tree: str, paths: list[str]) -> Counter[str]:
    return Counter(text for _, text in _grep(git, tree, paths))


def _grep(git: Git, tree: str, paths: list[str]) -> list[tuple[str, str]]:
    """The `path:line` and the text of each line in these files that looks like a marker."""
    if not paths:
        return []
    options = ("-z", "-I", "--line-number", "--no-column", "--no-color", "--extended-regexp")
    output = git.attempt("grep", *options, _MARKER, tree, "--", *map(literal, paths)).output
    hits = re.findall(rf"{tree}:([^\0]*)\0(\d+)\0([^\r\n]*)", output)
    return [(f"{path}:{line}", text) for path, line, text in hits]
