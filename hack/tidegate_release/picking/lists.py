"""Takes the PRs to pick from a list: a tracking issue's checklist, or a label."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from tidegate_release import terminal
from tidegate_release.errors import ReleaseError
from tidegate_release.github import without_comments
from tidegate_release.picking.plan import Backport
from tidegate_release.picking.selection import Wanted
from tidegate_release.repo import messages
from tidegate_release.repo.remotes import RemoteBranch, Remotes
from tidegate_release.tracing.presence import ReleaseBranch
from tidegate_release.tracing.skips import Skips
from tidegate_release.upstream import Upstream

_BULLET = r"[\s>]*(?:[-*+•]|\d+[.)])\s+"
_TASK = re.compile(rf"(?:{_BULLET}|\s*)\[[ xX]?\]\s*(.*)")
_LIST_ITEM = re.compile(rf"{_BULLET}(.*)")
_BARE_LINE = re.compile(r"\s*(#\d.*|.*#\d+\)?|\d+)")  # as a list reads when it is copied from the rendered page
_CODE_BLOCK = re.compile(r"^ *(```|~~~).*?^ *\1", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\[([^\[\]]*)\]\(([^()\s]*)\)")


@dataclass(frozen=True)
class Checklist:
    numbers: list[int]
    unread: list[str]  # the items that name no PR of the project


def on_checklists(upstream: Upstream, texts: Mapping[str, str]) -> list[int]:
    """The PRs in these texts, which are keyed by what to call them in a message."""
    numbers = []
    for source, text in texts.items():
        checklist = read_checklist(text, Remotes(upstream.repo).project_names())
        for item in checklist.unread:
            terminal.warn(f"left out: this item of {source} names no PR of the project: {item}")
        if not checklist.numbers:
            raise ReleaseError(f"{source} lists no PR: it should be UTF-8 text with lines such as `- [ ] #123`")
        numbers += checklist.numbers
    return numbers


def labelled(upstream: Upstream, labels: list[str], targets: list[RemoteBranch]) -> list[int]:
    """The PRs with any of the labels that were merged since the oldest of the branches began."""
    numbers: set[int] = set()
    for label in labels:
        tips = map(Remotes(upstream.repo).tip, targets)
        since = min(ReleaseBranch(upstream.repo, upstream.main, tip).branch_point.time for tip in tips)
        found = upstream.github.labelled(label, since)
        if not found:
            terminal.warn(f"no PR that was merged since the branch point has the label {label!r}")
        numbers |= found
    return sorted(numbers)


def unskipped(listed: list[Wanted], skips: Skips, target: RemoteBranch) -> list[Wanted]:
    """The listed PRs without those that the skip file keeps from this branch."""
    kept = []
    for item in dict.fromkeys(listed):
        why = skips.reason(item.pr, item.commit.sha)
        if why:
            terminal.warn(f"left out: #{item.pr} is in the skip file for {target.branch}: {why}")
        else:
            kept.append(item)
    return kept


def warn_of_skipped(backport: Backport, skips: Skips) -> None:
    """Point out what is picked against the skip file, because the user named it or it is a prerequisite."""
    reasons = {step.name: skips.reason(step.pr, step.part_of or step.sha) for step in backport.steps if step.is_open}
    for name, why in reasons.items():
        if why:
            terminal.warn(f"{name} is to be picked, but is in the skip file for {backport.target.branch}: {why}")


def read_checklist(text: str, projects: Collection[str]) -> Checklist:
    """The PRs that the text's tasks name, ticked or not. A text without tasks is read as a plain list."""
    lines = _CODE_BLOCK.sub("", without_comments(text)).splitlines()
    plain = [messages.with_plain_numbers(_LINK.sub(_link_target, line), projects).rstrip() for line in lines]
    has_tasks = any(map(_TASK.fullmatch, plain))
    forms = [_TASK] if has_tasks else [_LIST_ITEM, _BARE_LINE]
    numbers = []
    unread = []
    for written, line in zip(lines, plain, strict=True):
        item = _item_in(line, forms)
        if not item or item.startswith("~~"):  # struck through
            continue
        named = _named_by(re.sub("~~.*?~~", "", item).strip(" *_`"))
        if named:
            numbers += named
        else:
            unread.append(written.strip())
    return Checklist(list(dict.fromkeys(numbers)), unread)


def _item_in(line: str, forms: list[re.Pattern[str]]) -> str:
    """The line without its bullet or box, or "" if it has none of these forms."""
    for form in forms:
        if match := form.fullmatch(line):
            return match[1]
    return ""


def _link_target(link: re.Match[str]) -> str:
    """A link to a PR stands for that PR, whatever its text says."""
    return link[2] if "/pull/" in link[2] else link[1]


def _named_by(item: str) -> list[int]:
    """The PRs that an item opens with, else its last `(#7)`, else the first that it names. Others are remarks."""
    if item.isdecimal():
        return [int(item)]
    if not item.startswith("#"):
        last_in_brackets = re.search(r"\(#\d+\)(?!.*\(#\d+\))", item)
        if last_in_brackets:
            return messages.numbers_in(last_in_brackets[0])
    first_named = re.search(messages.NUMBER_LIST, item)
    return messages.numbers_in(first_named[0]) if first_named else []
